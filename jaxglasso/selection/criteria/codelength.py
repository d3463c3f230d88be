"""The `codelength` criterion: Modular GLASSO (Neuman et al. 2024)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.networks.map_equation import compute_codelength_savings
from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import find_partition, has_modules
from jaxglasso.selection import module_evidence
from jaxglasso.selection.criterion import ModuleCriterion
from jaxglasso.selection.criterion_types import CriterionResult, CurveLabels, SweepStatistics
from jaxglasso.sweep.scorer import Scorer
from jaxglasso.utils.array_types import Labels, LamGrid

if TYPE_CHECKING:
    from jaxglasso.sweep.dataset import PreparedDataset

MIN_CODELENGTH_SAVINGS = 0.01  # savings up to this are no evidence of modules
MIN_LINKED_FRACTION = 0.5  # of the variables; a network with fewer has disintegrated


@dataclass(frozen=True)
class Codelength(ModuleCriterion):
    """The λ at which the modules of a training half best compress the network of the test half."""

    name = "codelength"
    default_options = {"covariance": "pearson"}

    def create_split_scorer(self, dataset: "PreparedDataset") -> Scorer:
        return Scorer(score_networks=score_held_out_savings, solves_test=True)

    def choose_lam(self, statistics: SweepStatistics) -> CriterionResult:
        savings = statistics.splits["savings"]
        mean_savings = curve = statistics.compute_mean(savings)
        peak_index, eligible_indices = (
            find_first_peak(curve),
            np.flatnonzero(statistics.is_eligible),
        )
        # Savings also increase as variables become isolated.
        linked = statistics.splits["linked"]
        is_last = peak_index == eligible_indices[-1] and len(eligible_indices) > 1
        is_disintegrated = (
            peak_index is not None
            and statistics.compute_mean(linked)[peak_index] < MIN_LINKED_FRACTION
        )
        weighted_curve = statistics.compute_mean(savings * linked**2)
        weighted_peak_index = find_first_peak(weighted_curve)
        if is_last or (is_disintegrated and weighted_peak_index is not None):
            curve, peak_index = weighted_curve, weighted_peak_index
        index = int(np.nanargmax(mean_savings)) if peak_index is None else peak_index
        scores = statistics.mask_unconverged(savings)
        return CriterionResult(index, peak_index is not None, scores, curve)

    def verify_modules(self, dataset: "PreparedDataset", labels: Labels) -> bool:
        # Random halves of a time series share its trends, so they agree for independent columns.
        if not module_evidence.is_time_series(dataset):
            return True
        evidence = module_evidence.create_difference_evidence(dataset)
        return has_modules(module_evidence.remove_explained_modules(labels, evidence))

    def get_curve_labels(self) -> CurveLabels:
        return CurveLabels("held-out codelength savings", "savings × (fraction with edges)²")

    def format_identity(self) -> str:
        return "Codelength()"


def score_held_out_savings(networks: Sequence[Network], seed: int) -> dict[str, Any]:
    """Return the test "savings", and as "linked" the training network's non-isolated fraction."""
    train, test = networks
    return {
        "savings": compute_codelength_savings(test, find_partition(train, seed)),
        "linked": np.mean(train.compute_strength() > 0),
    }


def find_first_peak(curve: LamGrid) -> int | None:
    """Return the index of the first local maximum above the minimum savings. NaN is skipped."""
    indices = np.flatnonzero(~np.isnan(curve))
    values = curve[indices]
    is_peak = (values > MIN_CODELENGTH_SAVINGS) & (values >= np.append(values[1:], -np.inf))
    return int(indices[is_peak.argmax()]) if is_peak.any() else None

"""The `bayes` criterion, after Neuman, Smiljanić and Rosvall (arXiv 2510.15013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import FINAL_TRIAL_COUNT, find_regularized_partition
from jaxglasso.selection.criteria.codelength import MIN_CODELENGTH_SAVINGS
from jaxglasso.selection.criterion import ModuleCriterion
from jaxglasso.selection.criterion_types import CriterionResult, CurveLabels, SweepStatistics
from jaxglasso.sweep.scorer import Scorer
from jaxglasso.utils.array_types import Labels

if TYPE_CHECKING:
    from jaxglasso.sweep.dataset import PreparedDataset

TRIAL_COUNT = 3


@dataclass(frozen=True)
class Bayes(ModuleCriterion):
    """The largest savings of regularized Infomap on the unweighted edges of all rows.

    With weighted edges it would find modules in noise.
    """

    name = "bayes"

    def create_full_data_scorer(self, dataset: "PreparedDataset") -> Scorer:
        return Scorer(score_networks=score_regularized_savings)

    def choose_lam(self, statistics: SweepStatistics) -> CriterionResult:
        curve = statistics.mask_ineligible(statistics.full_data["savings"])
        supported = bool(np.nanmax(curve) > MIN_CODELENGTH_SAVINGS)
        return CriterionResult(int(np.nanargmax(curve)), supported, curve[None], curve)

    def find_modules(self, network: Network, result: CriterionResult, seed: int) -> Labels:
        if result.supported:
            return find_regularized_partition(network, seed, FINAL_TRIAL_COUNT)[0]
        return super().find_modules(network, result, seed)

    def get_curve_labels(self) -> CurveLabels:
        return CurveLabels("regularized codelength savings", "regularized codelength savings")

    def format_identity(self) -> str:
        return "Bayes()"


def score_regularized_savings(networks: Sequence[Network], seed: int) -> dict[str, Any]:
    """Return the "savings" of regularized Infomap."""
    return {"savings": find_regularized_partition(networks[0], seed, TRIAL_COUNT)[1]}

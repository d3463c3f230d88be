"""The `contrast` criterion, which is the default. docs/method.md has its rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.covariance.samples import MAX_SERIAL_DEPENDENCE
from jaxglasso.networks import contrast
from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import find_partition, has_modules, relabel_by_size
from jaxglasso.networks.pruning import PartitionPruner
from jaxglasso.networks.worker import partition_training_network
from jaxglasso.selection import module_evidence
from jaxglasso.selection.criteria.ebic import EBIC
from jaxglasso.selection.criterion import ModuleCriterion, find_last_index
from jaxglasso.selection.criterion_types import CriterionResult, CurveLabels, SweepStatistics
from jaxglasso.selection.grids import round_lams
from jaxglasso.selection.module_evidence import Evidence
from jaxglasso.sweep.scorer import Scorer
from jaxglasso.sweep.splitters import HalfSplitter, Splitter
from jaxglasso.utils.array_types import AnyArray, Indices, LamGrid, SquareMatrix

if TYPE_CHECKING:
    from jaxglasso.sweep.dataset import PreparedDataset

INFOMAP_SEED = 0  # not the caller's, so that the result depends on the data alone
LAM_COUNT = 20
MIN_LAM_FRACTION = 0.15  # of the median of the variables' largest correlations
MAX_LAM_QUANTILE = 0.95  # of those correlations


@dataclass(frozen=True)
class Contrast(ModuleCriterion):
    """The pruned partition with the largest contrast, if the data support its modules."""

    name = "contrast"
    max_serial_dependence = MAX_SERIAL_DEPENDENCE
    former_identity = {"criteria": ["Contrast()"], "splits": ["Halves()", "Scheme()"]}

    def create_grid(self, dataset: "PreparedDataset") -> LamGrid:
        lam_max = dataset.compute_lam_max_per_variable()
        median_lam, max_lam = np.quantile(lam_max, [0.5, MAX_LAM_QUANTILE])
        roots = np.linspace(np.sqrt(MIN_LAM_FRACTION * median_lam), np.sqrt(max_lam), LAM_COUNT)
        return round_lams(roots**2)

    def create_splitter(
        self, dataset: "PreparedDataset", n_splits: int | None
    ) -> tuple[Splitter, int]:
        return HalfSplitter(), n_splits or 0

    def create_split_scorer(self, dataset: "PreparedDataset") -> Scorer:
        return Scorer(score_networks=partition_training_network, score_partitions=score_z)

    def create_full_data_scorer(self, dataset: "PreparedDataset") -> Scorer:
        scorer = EBIC().create_full_data_scorer(dataset)
        order = compute_canonical_order(dataset.S)
        return scorer._replace(score_networks=find_candidates, variable_order=order)

    def choose_lam(self, statistics: SweepStatistics) -> CriterionResult:
        order = compute_canonical_order(statistics.dataset.S)
        evidence = [
            item.reorder_variables(order)
            for item in module_evidence.collect_evidence(statistics.dataset)
        ]
        partitions, contrasts = _prune_candidates(statistics.full_data["candidates"], evidence)
        curve = statistics.mask_ineligible(contrasts.max(axis=1))
        is_eligible = statistics.is_eligible
        candidate, labels = module_evidence.find_supported_modules(
            partitions[is_eligible].reshape(-1, len(order)),
            contrasts[is_eligible].ravel(),
            evidence,
        )
        is_tied = is_eligible & (partitions == candidate).all(axis=2).any(axis=1)
        ebic = np.where(
            is_tied if is_tied.any() else is_eligible, statistics.full_data["score"], np.inf
        )
        scores = statistics.mask_unconverged(statistics.splits["z"]) if statistics.splits else None
        return CriterionResult(
            lam_index=find_last_index(ebic == ebic.min()),
            supported=has_modules(labels),
            scores=curve[None] if scores is None else scores,
            curve=curve,
            labels=relabel_by_size(labels[np.argsort(order)]),
        )

    def get_curve_labels(self) -> CurveLabels:
        return CurveLabels("held-out significance (z)", "contrast", True)

    def format_identity(self) -> str:
        return "Contrast(revision=2)"


def compute_canonical_order(R: SquareMatrix) -> Indices:
    """Return an order of the variables that does not depend on the order of the columns."""
    return np.argsort(-np.abs(R).sum(axis=0), kind="stable")


def find_candidates(networks: Sequence[Network], seed: int) -> dict[str, Any]:
    """Return as "candidates" Infomap's partition at each Markov time."""
    partitions = [
        find_partition(networks[0], INFOMAP_SEED, markov_time=time)
        for time in contrast.MARKOV_TIMES
    ]
    return {"candidates": np.array(partitions, np.int32)}


def score_z(labels: AnyArray, test_correlation: AnyArray) -> dict[str, AnyArray]:
    """Return the "z" of each training partition on the test half."""
    excess = contrast.compute_excess_correlation(test_correlation)
    return {"z": contrast.compute_z_score(excess, labels)}


def _prune_candidates(
    candidates: np.ndarray, evidence: list[Evidence]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pruned partitions, of shape (n_lams, count, p), and their contrasts."""
    lam_count, _, p = candidates.shape
    excess = contrast.compute_excess_correlation(evidence[0].R)
    pruners = [PartitionPruner(*item) for item in evidence]
    results = {}
    for labels in candidates.reshape(-1, p):
        if labels.tobytes() not in results:
            assigned = contrast.assign_singletons(excess, labels)
            pruned = [pruner.prune_partition(assigned) for pruner in pruners]
            results[labels.tobytes()] = (
                pruned,
                [contrast.compute_contrast(excess, x) for x in pruned],
            )
    rows = [results[labels.tobytes()] for labels in candidates.reshape(-1, p)]
    partitions, contrasts = (np.array(column) for column in zip(*rows, strict=True))
    return partitions.reshape(lam_count, -1, p), contrasts.reshape(lam_count, -1)

"""The `stars` criterion (Liu, Roeder and Wasserman 2010)."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.covariance.samples import STRONG_SERIAL_DEPENDENCE
from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.selection.criterion import GeometricGridCriterion, find_last_index, format_call
from jaxglasso.selection.criterion_types import CriterionResult, CurveLabels, SweepStatistics
from jaxglasso.sweep.scorer import Scorer
from jaxglasso.sweep.splitters import Splitter, SubsampleSplitter
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import compute_partial_correlation, get_namespace
from jaxglasso.utils.validation import validate_integer

if TYPE_CHECKING:
    from jaxglasso.sweep.dataset import PreparedDataset

DEFAULT_SUBSAMPLE_COUNT = 20


@dataclass(frozen=True)
class StARS(GeometricGridCriterion):
    """Stability selection: the smallest λ whose edges are stable across subsamples.

    This is the criterion "stars" (Liu, Roeder and Wasserman 2010). Instability is the mean over
    pairs of 2·f·(1 − f), where f is the fraction of subsamples that have the edge. A subsample's
    score is its mean distance from f, and the scores average to the instability.

    Parameters
    ----------
    beta : float, default 0.05
        The largest instability allowed at the chosen λ and above it, in (0, 0.5). R's huge doubles
        the instability, so 0.05 corresponds to its `stars.thresh = 0.1`.

    Raises
    ------
    ValueError
        If `beta` is out of range.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> selection = jg.select(X, jg.StARS(beta=0.1), n_splits=5)
    >>> bool(selection.curve[selection.lams >= selection.lam].max() <= 0.1)
    True
    """

    name = "stars"
    max_serial_dependence = STRONG_SERIAL_DEPENDENCE

    beta: float = 0.05

    def __post_init__(self) -> None:
        if not 0 < self.beta < 0.5:
            raise ValueError(f"beta must lie between 0 and 0.5, not {self.beta}.")

    def count_decades(self, dataset: "PreparedDataset") -> int:
        return 1

    def create_splitter(
        self, dataset: "PreparedDataset", n_splits: int | None
    ) -> tuple[Splitter, int]:
        count = n_splits or DEFAULT_SUBSAMPLE_COUNT
        return SubsampleSplitter(), validate_integer(count, "For StARS, n_splits", minimum=2)

    def create_split_scorer(self, dataset: "PreparedDataset") -> Scorer:
        pair_indices = np.flatnonzero(np.tri(dataset.p, k=-1, dtype=bool)).astype(np.uint32)
        return Scorer(score_fits=partial(pack_edges, pair_indices, np.float64(dataset.threshold)))

    def choose_lam(self, statistics: SweepStatistics) -> CriterionResult:
        graphs, is_converged = statistics.splits["links"], statistics.splits["converged"]
        pair_count = math.comb(statistics.dataset.p, 2)
        scores = np.full(is_converged.shape, np.nan)
        for index in np.flatnonzero(statistics.is_eligible):
            splits = is_converged[:, index]
            scores[splits, index] = _compute_distances(graphs[splits, index]) / pair_count
        instability = statistics.compute_mean(scores)
        curve = statistics.mask_ineligible(np.fmax.accumulate(instability[::-1])[::-1])
        is_stable = curve <= self.beta
        supported = bool(is_stable.any())
        index = int(is_stable.argmax()) if supported else find_last_index(statistics.is_eligible)
        return CriterionResult(index, supported, scores, curve)

    def get_curve_labels(self) -> CurveLabels:
        return CurveLabels("instability", "largest instability at or above λ")

    def get_parameters(self) -> dict[str, Any]:
        return {"beta": self.beta}

    def format_identity(self) -> str:
        return format_call("StARS", self.get_parameters())


def pack_edges(pair_indices: AnyArray, threshold: AnyArray, fits: FitBatch) -> dict[str, AnyArray]:
    """Return as "links" one bit for each pair of variables, which is set if they have an edge."""
    xp = get_namespace(fits.precision)
    is_edge = xp.abs(compute_partial_correlation(fits.precision)) > threshold
    return {"links": xp.packbits(is_edge.reshape(len(is_edge), -1)[:, pair_indices], axis=1)}


def _compute_distances(graphs: np.ndarray) -> np.ndarray:
    """Return Σ|A − f| for each packed adjacency A, where f is their mean."""
    counts = np.zeros(8 * graphs.shape[1], np.int32)
    for graph in graphs:
        counts += np.unpackbits(graph)
    frequency = counts / len(graphs)
    edge_terms = [(1 - 2 * frequency[np.unpackbits(graph).view(bool)]).sum() for graph in graphs]
    return frequency.sum() + np.array(edge_terms)

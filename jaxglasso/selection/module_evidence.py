"""Which modules the data support. docs/method.md states the tests. JAX is not imported."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxglasso.covariance import estimation, pearson, ranks
from jaxglasso.covariance.compositions import remove_closure_bias
from jaxglasso.covariance.effective_samples import compute_method_inflation, count_effective_rows
from jaxglasso.covariance.robustness import choose_method
from jaxglasso.covariance.samples import MAX_SERIAL_DEPENDENCE
from jaxglasso.networks import description_length as dl
from jaxglasso.networks.direct_edges import find_graph_partition
from jaxglasso.networks.general_factor import compute_residual_blocks
from jaxglasso.networks.partition import has_modules
from jaxglasso.networks.pruning import PartitionPruner
from jaxglasso.networks.sparse_graph import compute_separation, rejects_sparse_graph
from jaxglasso.utils.array_types import Indices, Labels, Samples, SquareMatrix

if TYPE_CHECKING:
    from jaxglasso.sweep.dataset import PreparedDataset

MIN_SINGLE_MODULE_SEPARATION = 1.5
MAX_SINGLE_MODULE_FRACTION = 6 / 7  # the few other variables can be those with weak loadings


class Evidence(NamedTuple):
    """Correlations, and the number of independent rows that they are worth."""

    R: SquareMatrix
    n: float

    def reorder_variables(self, order: Indices) -> "Evidence":
        """Return the evidence for the variables in `order`."""
        return Evidence(self.R[order[:, None], order], self.n)


def collect_evidence(dataset: "PreparedDataset") -> list[Evidence]:
    """Return the evidence of the rows, followed by that of their differences for a time series."""
    if len(dataset.X) == 0:
        return [Evidence(dataset.S, dataset.n_samples)]
    n = count_effective_rows(
        _get_correlated_values(dataset.residuals, dataset.method),
        dataset.S,
        dataset.units.row_units,
        is_time_series(dataset),
        dataset.n_samples / len(dataset.X),
        compute_method_inflation(dataset.X, dataset.method),
    )
    evidence = [Evidence(dataset.S, n)]
    return [*evidence, create_difference_evidence(dataset)] if is_time_series(dataset) else evidence


def create_difference_evidence(dataset: "PreparedDataset") -> Evidence:
    """Use the differences of successive rows, in which trends and shifts correlate no columns."""
    differences = np.diff(dataset.residuals, axis=0)
    method = "pearson" if dataset.method == "clr" else choose_method(differences)
    R = estimation.estimate_correlation(estimation.prepare_columns(differences, method), method)
    if dataset.method == "clr":
        R = pearson.repair_correlation(remove_closure_bias(R, differences))
    values, row_units = _get_correlated_values(differences, method), np.arange(len(differences))
    residual_fraction = dataset.n_samples / len(dataset.X)
    return Evidence(R, count_effective_rows(values, R, row_units, True, residual_fraction))


def is_time_series(dataset: "PreparedDataset") -> bool:
    """Return whether successive rows are dependent, other than through the caller's groups."""
    return dataset.serial_dependence > MAX_SERIAL_DEPENDENCE and not dataset.units.has_groups


def remove_explained_modules(labels: Labels, evidence: Evidence) -> Labels:
    """Dissolve the modules that a general factor, or sampling error, explains."""
    (R, n), modules, p = evidence, dl.list_modules(labels), len(labels)
    net_gains = [dl.compute_net_gain(item, n, p) for item in compute_residual_blocks(R, modules, n)]
    return dl.convert_to_labels(dl.select_modules(modules, net_gains, p), p)


def find_supported_modules(
    candidates: np.ndarray, contrasts: np.ndarray, evidence: list[Evidence]
) -> tuple[Labels | None, Labels]:
    """Return the chosen row of `candidates`, if any, and the modules that pass every test."""
    candidate = candidates[contrasts.argmax()]
    labels = remove_explained_modules(candidate, evidence[-1])
    if not has_modules(labels):
        candidate, labels = None, _find_single_module(evidence[-1])
    sizes, p = np.bincount(labels), len(labels)
    is_one_factor = (
        np.count_nonzero(sizes > 1) == 1 and sizes.max() > MAX_SINGLE_MODULE_FRACTION * p
    )
    if has_modules(labels) and not is_one_factor:
        if any(rejects_sparse_graph(R, n, labels) for R, n in evidence):
            return candidate, labels
        for R, n in evidence:
            if (candidate := find_graph_partition(R, n, np.unique(candidates, axis=0))) is not None:
                return candidate, remove_explained_modules(candidate, evidence[-1])
    return None, np.arange(p)


def _find_single_module(evidence: Evidence) -> Labels:
    """Find one module among independent columns. One factor leaves no excess, and no contrast."""
    (R, n), p = evidence, len(evidence.R)
    labels = PartitionPruner(R, n, allows_trees=False).prune_partition(np.zeros(p, int))
    labels = remove_explained_modules(labels, evidence)
    is_separated = compute_separation(R, n, dl.list_modules(labels)) > MIN_SINGLE_MODULE_SEPARATION
    return labels if is_separated else np.arange(p)


def _get_correlated_values(X: Samples, method: estimation.CorrelationMethod) -> Samples:
    return ranks.rank_columns(X) if method in estimation.RANK_METHOD_NAMES else X

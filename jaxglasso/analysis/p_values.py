"""Permutation p-values. Row 0 holds the observed statistics, and counts as a permutation."""

import numpy as np
from scipy.sparse import csr_array

from jaxglasso.utils.array_types import Indices, Vector

ENTRIES_PER_CHUNK = 2**20  # of the dense permutations x pairs matrix


def compute_p_value(statistics: Vector, tol: float) -> float:
    """Return the fraction of `statistics` that reach the first one, within `tol`."""
    return float(np.mean(statistics >= statistics[0] - tol))


def compute_edge_p_values(
    statistics: csr_array, columns: Indices, tol: float
) -> tuple[Vector, Vector]:
    """Return the p-values of `columns`, and those adjusted by step-down max-T.

    `statistics` is non-negative, and its first row is zero outside `columns`. The family of
    hypotheses is that of all columns (Westfall and Young 1993).
    """
    order = np.argsort(statistics[:1][:, columns].toarray()[0], kind="stable")
    tested = statistics[:, columns[order]]
    thresholds, row_count = tested[:1].toarray() - tol, len(statistics.indptr) - 1
    untested = statistics.copy()
    untested.data[np.isin(untested.indices, columns)] = 0
    untested_maxima = compute_row_maxima(untested)
    counts, step = np.zeros((2, len(columns))), max(ENTRIES_PER_CHUNK // max(len(columns), 1), 1)
    for start in range(0, row_count, step):
        values = tested[start : start + step].toarray()
        maxima = np.maximum.accumulate(values, axis=1)
        maxima = np.maximum(maxima, untested_maxima[start : start + step, None])
        counts += [(item >= thresholds).sum(axis=0) for item in (values, maxima)]
    counts[1] = np.maximum.accumulate(counts[1, ::-1])[::-1]
    p_values, adjusted_p_values = counts[:, np.argsort(order)] / row_count
    return p_values, adjusted_p_values


def compute_row_maxima(statistics: csr_array) -> Vector:
    """Return the largest entry of each row, zeros included."""
    return statistics.max(axis=1).toarray().ravel()

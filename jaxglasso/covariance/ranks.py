"""Ranks within any subset of the rows, from one sort of each column."""

from typing import NamedTuple

import numpy as np

from jaxglasso.covariance import normal
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import get_namespace


class RankIndex(NamedTuple):
    """The sorted order of each column. All fields have the shape (n, p) of the samples."""

    order: AnyArray  # the row indices in ascending order of value, missing cells last
    smaller_count: AnyArray  # of the column's values below a cell's own; −1 for a missing cell
    not_larger_count: AnyArray


def create_rank_index(X: AnyArray) -> RankIndex:
    """Sort the columns of `X`."""
    xp, columns = get_namespace(X), X.T.copy()
    order = xp.argsort(columns, axis=1).astype("int32")
    sorted_columns = xp.take_along_axis(columns, order, axis=1)
    if isinstance(X, np.ndarray):  # sorted queries are several times faster
        counts = np.empty((2, *columns.shape), np.int32)
        for index, column in enumerate(sorted_columns):
            counts[0, index, order[index]] = np.searchsorted(column, column, "left")
            counts[1, index, order[index]] = np.searchsorted(column, column, "right")
    else:
        search = xp.vectorize(xp.searchsorted, excluded={2}, signature="(n),(n)->(n)")
        counts = [search(sorted_columns, columns, side) for side in ("left", "right")]
    fields = order, xp.where(xp.isnan(columns), -1, counts[0]), counts[1]
    return RankIndex(*(field.T.copy() for field in fields))


def compute_ranks(index: RankIndex, rows: AnyArray | None, row_counts: AnyArray | None) -> AnyArray:
    """Return the ranks from 1 within `rows`, or all rows. Ties are averaged; missing cells are NaN.

    `rows` has the shape (..., k), and `row_counts`, of shape (..., n), says how often each row
    occurs in it.
    """
    xp = get_namespace(index.order)
    lower, upper = index.smaller_count, index.not_larger_count
    if rows is None or row_counts is None:
        return xp.where(lower < 0, np.nan, (lower + upper + 1).astype(float) / 2)
    prefix_counts = xp.cumulative_sum(
        row_counts[..., index.order], axis=-2, dtype="int32", include_initial=True
    )
    lower, upper = lower[rows], upper[rows]
    lower_count, upper_count = (
        xp.take_along_axis(prefix_counts, end, axis=-2) for end in (lower, upper)
    )
    return xp.where(lower < 0, np.nan, (lower_count + upper_count + 1).astype(float) / 2)


def rank_columns(X: AnyArray) -> AnyArray:
    """Return the ranks of all rows, as in `compute_ranks`."""
    return compute_ranks(create_rank_index(X), None, None)


def compute_tie_probability(index: RankIndex, cell_count: int) -> AnyArray:
    """Return the probability that `cell_count` random cells of a column are equal."""
    xp, is_observed = get_namespace(index.order), index.smaller_count >= 0
    counts = xp.maximum(is_observed.sum(axis=0), 1)
    fractions = is_observed * (index.not_larger_count - index.smaller_count - 1) / counts
    return (fractions ** (cell_count - 1)).sum(axis=0) / counts


def compute_normal_scores(ranks: AnyArray, is_observed: AnyArray) -> AnyArray:
    """Return Φ⁻¹(rank / (n + 1)), where n counts the column's observed cells."""
    return normal.compute_quantile(ranks / (is_observed.sum(axis=-2, keepdims=True) + 1))

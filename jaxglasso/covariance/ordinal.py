"""Ordinal columns: their detection, and the thresholds that cut a normal variable into them."""

from typing import NamedTuple

import numpy as np

from jaxglasso.covariance import normal
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import get_namespace

MAX_LEVELS = 11  # a scale from 0 to 10
MAX_INTEGER_LEVELS = 7  # as in qgraph, so few integers are ordinal even if they do not repeat
MIN_CELLS_PER_LEVEL = 2  # on average; it separates other codes from a short continuous column
INFINITE_THRESHOLD = 100.0


class MixedColumns(NamedTuple):
    """A table of q ordinal and c continuous columns."""

    codes: AnyArray  # (n, q): the index of each cell's level, or −1 for a missing cell
    continuous: AnyArray  # (n, c)
    levels: AnyArray  # arange of the largest number of levels, which a compiled shape needs
    order: AnyArray  # (p,): the index of each column among the ordinal, then the continuous ones

    def take_rows(self, rows: AnyArray) -> "MixedColumns":
        """Return the subset `rows`, with missing cells for the index −1."""
        xp, is_used = get_namespace(self.codes), rows[:, None] >= 0
        return self._replace(
            codes=xp.where(is_used, self.codes[rows], -1),
            continuous=xp.where(is_used, self.continuous[rows], np.nan),
        )


class Margins(NamedTuple):
    """The latent normal model of each ordinal column. The columns are on the last axis."""

    proportions: AnyArray  # (levels, q)
    thresholds: AnyArray  # (levels + 1, q); the two of an empty level are equal
    scores: AnyArray  # (levels, q): the mean of the latent variable within each level

    def compute_reliability(self) -> AnyArray:
        """Return the fraction of each latent variable's variance that its levels explain."""
        return (self.proportions * self.scores**2).sum(axis=0)


def separate_columns(X: AnyArray) -> MixedColumns:
    """Encode the columns of `X` that have few distinct values.

    A traced table has every column in both parts, and missing cells in the part that is not its.
    """
    xp, columns = get_namespace(X), X.T.copy()
    ordered = xp.sort(columns, axis=1)
    is_level = xp.concatenate([~xp.isnan(ordered[:, :1]), ordered[:, 1:] > ordered[:, :-1]], axis=1)
    counts, is_missing = is_level.sum(axis=1), xp.isnan(columns)
    is_integer = (is_missing | (columns == xp.round(columns))).all(axis=1)
    is_ordinal = (is_integer & (counts <= MAX_INTEGER_LEVELS)) | (
        (counts <= MAX_LEVELS) & (MIN_CELLS_PER_LEVEL * counts <= (~is_missing).sum(axis=1))
    )
    if isinstance(X, np.ndarray):
        columns, continuous = columns[is_ordinal], X[:, ~is_ordinal]
        level_count = max(counts[is_ordinal].max(initial=0), 2)
        order = np.argsort(np.argsort(~is_ordinal, kind="stable"))
    else:
        columns, continuous = xp.where(is_ordinal, X, np.nan).T, xp.where(is_ordinal, np.nan, X)
        level_count, order = MAX_LEVELS, xp.arange(len(counts)) + len(counts) * ~is_ordinal
    codes, is_remaining = xp.full(columns.shape, -1, "int8"), ~xp.isnan(columns)
    for _ in range(level_count):
        codes += is_remaining
        is_remaining &= columns > xp.where(is_remaining, columns, np.inf).min(axis=1, keepdims=True)
    return MixedColumns(codes.T.copy(), continuous, xp.arange(level_count, dtype="int8"), order)


def estimate_margins(columns: MixedColumns) -> Margins:
    """Estimate each column's thresholds from all its observed cells."""
    xp, dtype = get_namespace(columns.codes), columns.continuous.dtype
    counts = (columns.codes.T.copy() == columns.levels[:, None, None]).sum(axis=-1)
    cumulative = xp.cumulative_sum(counts, axis=0, include_initial=True).astype(dtype)
    total = xp.maximum(cumulative[-1], 1)
    quantiles = xp.where(cumulative < total, normal.compute_quantile(cumulative / total), np.inf)
    thresholds = xp.clip(quantiles, -INFINITE_THRESHOLD, INFINITE_THRESHOLD)
    scores = normal.compute_interval_mean(thresholds[:-1], thresholds[1:])
    return Margins(counts.astype(dtype) / total, thresholds, scores)


def look_up_levels(table: AnyArray, codes: AnyArray) -> AnyArray:
    """Return table[codes[i, j], j] for each cell, and the first level's entry if it is missing."""
    xp = get_namespace(table)
    return xp.take_along_axis(table, xp.maximum(codes, 0).astype("int32"), axis=0)

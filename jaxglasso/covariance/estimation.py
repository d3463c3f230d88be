"""The two stages of every method: the work that all subsets of the rows share, and the rest."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jaxglasso.covariance import compositions, pearson, ranks
from jaxglasso.covariance.conditional_polychoric import TERM_COUNT, compute_conditional_correlation
from jaxglasso.covariance.contingency import TILE_SIZE
from jaxglasso.covariance.kendall import CELLS_PER_CHUNK, MIN_ROW_PAIRS_PER_CHUNK, compute_kendall
from jaxglasso.covariance.ordinal import MixedColumns, separate_columns
from jaxglasso.covariance.partial_ranks import compute_partial_rank_correlation
from jaxglasso.covariance.polychoric import compute_mixed_correlation
from jaxglasso.covariance.ranks import RankIndex
from jaxglasso.covariance.regression import Design, compute_residuals, create_design
from jaxglasso.covariance.user_function import call_covariance_function
from jaxglasso.utils.array_types import AnyArray, Samples, SquareMatrix
from jaxglasso.utils.loops import map_subsets
from jaxglasso.utils.matrices import get_namespace

CorrelationMethod = str | Callable[[Samples], Any]

RANK_METHOD_NAMES = ("spearman", "nonparanormal", "kendall")
# Down to this fraction of the most complete pair's rows, polychoric correlations are lavaan's.
MIN_UNSHRUNK_POLYCHORIC_FRACTION = 0.25
SAMPLE_COPY_COUNT = 5  # temporaries of each array while correlations are computed


class AdjustedColumns(NamedTuple):
    """Columns from which covariates are regressed out within each subset."""

    values: AnyArray | MixedColumns
    design: Design


class CorrectedLogRatios(AdjustedColumns):
    """Centered log-ratios, from whose correlations the bias of the centering is removed."""


PreparedColumns = AnyArray | RankIndex | MixedColumns | AdjustedColumns


def prepare_columns(
    X: AnyArray, method: CorrelationMethod, design: Design | None = None
) -> PreparedColumns:
    """Do the part of the estimate that all subsets of the rows share."""
    values = compositions.compute_log_ratios(X)[0] if method == "clr" else X
    if method == "polychoric":
        columns = separate_columns(X)
        values = columns if columns.codes.shape[1] else X
    if design is not None:
        return AdjustedColumns(values, design)
    if method == "kendall":
        return ranks.create_rank_index(X).smaller_count
    return ranks.create_rank_index(X) if method in RANK_METHOD_NAMES else values


def prepare_corrected_log_ratios(X: Samples, design: Design | None) -> CorrectedLogRatios:
    """Prepare "clr" without the biases from the centering and from the replaced zeros."""
    log_ratios, log_depths = compositions.compute_log_ratios(X)
    design = create_design(np.zeros(len(X), int)) if design is None else design
    return CorrectedLogRatios(
        log_ratios, design.append_terms(compositions.create_depth_terms(X, log_depths))
    )


def estimate_full_data(
    X: Samples, method: CorrelationMethod, design: Design | None
) -> tuple[PreparedColumns, SquareMatrix]:
    """Return the columns and the correlations from which networks are estimated.

    Log-ratios are corrected if their biases exceed the sampling error of a correlation.
    """
    columns = prepare_columns(X, method, design)
    R = estimate_correlation(columns, method)
    if method == "clr":
        corrected_columns = prepare_corrected_log_ratios(X, design)
        corrected = estimate_correlation(corrected_columns, method)
        if ((corrected - R) ** 2).sum() > np.count_nonzero(R - np.eye(len(R))) / len(X):
            return corrected_columns, corrected
    return columns, R


def count_workspace_cells(
    columns: PreparedColumns, method: CorrelationMethod, row_count: int
) -> int:
    """Estimate the float64 cells that a device needs for one subset of `row_count` rows."""
    if isinstance(columns, RankIndex):
        row_count = len(columns.order)
    values, design = columns if isinstance(columns, AdjustedColumns) else (columns, None)
    p = values.order.shape[-1] if isinstance(values, RankIndex | MixedColumns) else values.shape[1]
    cell_count, width = 0, p
    if design is not None:
        width = 2 * p + design.terms.shape[1]
    if isinstance(values, MixedColumns):
        level_count, tile_size = len(values.levels), min(p, TILE_SIZE)
        width += p + level_count
        depth = level_count * tile_size + row_count
        cell_count = tile_size * depth * (level_count if design is None else TERM_COUNT)
    elif method == "kendall":
        cell_count = 2 * max(CELLS_PER_CHUNK, MIN_ROW_PAIRS_PER_CHUNK * p)
    return SAMPLE_COPY_COUNT * (cell_count + width * (row_count + width))


def estimate_correlation(
    columns: PreparedColumns,
    method: CorrelationMethod,
    rows: AnyArray | None = None,
    row_counts: AnyArray | None = None,
    has_missing_cells: bool = True,
) -> AnyArray:
    """Return the correlations within `rows`, or all rows, of the result of `prepare_columns`.

    On the host, `rows` is one subset. On a device it is a stack of subsets that are padded with −1,
    and `has_missing_cells=False` selects the faster formula. `row_counts` is as in `compute_ranks`.
    """
    if isinstance(columns, RankIndex):
        X = ranks.compute_ranks(columns, rows, row_counts)
        return _estimate_pearson(X, method, rows, has_missing_cells)
    if not isinstance(columns, AdjustedColumns | MixedColumns) and method != "kendall":
        X = columns if rows is None else columns[rows]
        return _estimate_pearson(X, method, rows, has_missing_cells)
    estimate_subset = partial(_estimate_subset, columns, method, has_missing_cells)
    is_stack = rows is not None and rows.ndim > 1
    R = map_subsets(estimate_subset, rows) if is_stack else estimate_subset(rows)
    return pearson.repair_correlation(R)


def _estimate_pearson(
    X: AnyArray, method: CorrelationMethod, rows: AnyArray | None, has_missing_cells: bool
) -> AnyArray:
    """Correlate values or ranks. On a device, one computation serves the entire stack."""
    if callable(method):
        return pearson.repair_correlation(call_covariance_function(X, method))
    is_on_host = isinstance(X, np.ndarray)
    is_observed = None if rows is None or is_on_host else (rows >= 0)[..., None]
    has_missing_cells = bool(np.isnan(X.sum())) if is_on_host else has_missing_cells
    if has_missing_cells or method == "nonparanormal":
        is_not_nan = ~get_namespace(X).isnan(X)
        is_observed = is_not_nan if is_observed is None else is_observed & is_not_nan
    if method == "nonparanormal":
        X = ranks.compute_normal_scores(X, is_observed)
    if has_missing_cells:
        return pearson.repair_correlation(
            pearson.compute_pairwise_pearson(X, is_observed, shrinks=method != "pairwise")
        )
    return pearson.compute_pearson(X, None if is_on_host else is_observed)


def _estimate_subset(
    columns: PreparedColumns,
    method: CorrelationMethod,
    has_missing_cells: bool,
    rows: AnyArray | None,
) -> AnyArray:
    """Return the correlations of one subset, which can be indefinite."""
    values, design = columns if isinstance(columns, AdjustedColumns) else (columns, None)
    if rows is not None:
        design = None if design is None else design.take_rows(rows)
    if isinstance(values, MixedColumns):
        values = values if rows is None else values.take_rows(rows)
        return _estimate_mixed_subset(values, design, has_missing_cells)

    assert not isinstance(values, RankIndex)
    xp = get_namespace(values)
    if rows is not None:
        values = xp.where(rows[:, None] >= 0, values[rows], -1 if design is None else np.nan)
    is_observed = values >= 0 if design is None else ~xp.isnan(values)
    has_missing_cells = not is_observed.all() if xp is np else has_missing_cells
    if design is None:
        R = compute_kendall(values, has_missing_cells)
    elif isinstance(method, str) and method in RANK_METHOD_NAMES:
        R = compute_partial_rank_correlation(values, design, method, has_missing_cells)
    else:
        residuals = compute_residuals(values, design, has_missing_cells)
        if callable(method):
            return call_covariance_function(residuals, method)
        R = pearson.compute_observed_pearson(residuals, has_missing_cells)
        if isinstance(columns, CorrectedLogRatios):
            R = compositions.remove_closure_bias(R, residuals)
    shrinks = has_missing_cells and method != "pairwise"
    return pearson.shrink_sparse_pairs(R, is_observed) if shrinks else R


def _estimate_mixed_subset(
    columns: MixedColumns, design: Design | None, has_missing_cells: bool
) -> AnyArray:
    xp = get_namespace(columns.codes)
    is_observed = xp.hstack([columns.codes >= 0, ~xp.isnan(columns.continuous)])
    has_missing_cells = not is_observed.all() if xp is np else has_missing_cells
    if design is None:
        R = compute_mixed_correlation(columns, has_missing_cells)
    else:
        R = compute_conditional_correlation(columns, design, has_missing_cells)
    if has_missing_cells:
        R = pearson.shrink_sparse_pairs(R, is_observed, MIN_UNSHRUNK_POLYCHORIC_FRACTION)
    return R[columns.order[:, None], columns.order]

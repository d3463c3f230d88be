"""Centered log-ratios of counts or proportions, and the removal of the biases that they have."""

from collections.abc import Sequence

import numpy as np

from jaxglasso.covariance import pearson
from jaxglasso.utils.array_types import AnyArray, Samples, VariableName
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.loops import run_while_loop
from jaxglasso.utils.matrices import (
    compute_outer_product,
    get_diagonal_mask,
    get_namespace,
)

ZERO_REPLACEMENT = 0.5
COUNT_RTOL = 1e-6
# The search for a row's smallest positive count stops here; a row with zeros has a small one.
MAX_SMALLEST_COUNT, MAX_SMALLEST_COUNT_WITH_ZEROS = 256, 32
CLOSURE_ITERATIONS = 30
MIN_VARIANCE_FRACTION = 0.1  # of a log-ratio's variance, that remains after the correction
MAX_DEPTH_DEGREE, ROWS_PER_DEPTH_TERM = 3, 50


def validate_composition(X: Samples, names: Sequence[VariableName]) -> None:
    """Check that the rows of `X` are counts or proportions."""
    if (has_negative := (X < 0).any(axis=0)).any():
        raise ValueError(
            '"clr" needs counts or proportions, but these columns have negative values: '
            f"{format_names([names[int(i)] for i in np.flatnonzero(has_negative)])}. Mark a "
            'missing-value code as NaN; for values that are already logarithms, use "pearson".'
        )
    if (is_empty := (X == 0).any(axis=1) & ~(X > 0).any(axis=1)).any():
        raise ValueError(
            '"clr" needs a positive total in each row, but these rows have only zeros: '
            f"{format_names(np.flatnonzero(is_empty).tolist())}. Drop them."
        )


def compute_log_ratios(X: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Return the centered log-ratios, and each row's log depth, which is 0 if it is unknown.

    A zero becomes half a count. Constant columns are no parts of the composition, and become 0.
    """
    xp, is_missing = get_namespace(X), get_namespace(X).isnan(X)
    highest = xp.where(is_missing, -np.inf, X).max(axis=0)
    is_part = ~is_missing & (highest > xp.where(is_missing, np.inf, X).min(axis=0))
    counts, has_counts = _recover_counts(xp.where(is_part, X, np.nan))
    logs = xp.log(xp.where(is_part, xp.where(counts == 0, ZERO_REPLACEMENT, counts), 1))
    means = logs.sum(axis=1, keepdims=True) / xp.maximum(is_part.sum(axis=1, keepdims=True), 1)
    return xp.where(is_missing, np.nan, is_part * (logs - means)), has_counts * means


def _recover_counts(X: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Scale each row of proportions to its smallest integers, and return whether that succeeded.

    Otherwise the smallest positive value of each row counts as 1.
    """
    xp, has_zeros = get_namespace(X), (X == 0).any(axis=1, keepdims=True)
    is_integer = ~(xp.abs(X - xp.round(X)) > 0).any()
    ratios = X / xp.where(X > 0, X, np.inf).min(axis=1, keepdims=True)

    def has_majority(is_found: AnyArray) -> AnyArray:
        return 2 * (is_found & has_zeros).sum() > has_zeros.sum()

    def cond_fun(state: tuple[AnyArray, AnyArray]) -> AnyArray:
        is_found, count = state[0] < MAX_SMALLEST_COUNT, state[1]
        limit = xp.where(has_majority(is_found), MAX_SMALLEST_COUNT, MAX_SMALLEST_COUNT_WITH_ZEROS)
        return ~is_integer & has_zeros.any() & ~is_found.all() & (count < limit)

    def body_fun(state: tuple[AnyArray, AnyArray]) -> tuple[AnyArray, AnyArray]:
        smallest_counts, count = state
        scaled = count * ratios
        has_fraction = xp.abs(scaled - xp.round(scaled)) > COUNT_RTOL * scaled
        is_found = ~has_fraction.any(axis=1, keepdims=True) & (count < smallest_counts)
        return xp.where(is_found, count, smallest_counts), count + 1

    state = xp.full(has_zeros.shape, MAX_SMALLEST_COUNT, "int32"), 1
    smallest_counts = run_while_loop(cond_fun, body_fun, state)[0]
    is_recovered = has_majority(smallest_counts < MAX_SMALLEST_COUNT)
    counts = xp.where(is_integer, X, ratios * xp.where(is_recovered, smallest_counts, 1))
    return counts, is_integer | is_recovered


def create_depth_terms(X: Samples, log_depths: Samples) -> Samples:
    """Return a polynomial in the rows' depth, on which the log-ratio of a replaced zero depends."""
    has_zeros = ((X == 0).any(axis=0) & (X > 0).any(axis=0)).any()
    degree = min(MAX_DEPTH_DEGREE, len(X) // ROWS_PER_DEPTH_TERM) if has_zeros else 0
    return pearson.standardize_columns(log_depths) ** np.arange(1, degree + 1)


def remove_closure_bias(R: AnyArray, log_ratios: AnyArray) -> AnyArray:
    """Estimate the correlations of the log-abundances from those of their centered log-ratios.

    Centering adds −ai − aj to each covariance, for an unknown vector a. If most pairs of each
    variable are uncorrelated, a minimizes the sum of the absolute correlations. That sum is
    smoothed within the sampling error, and minimized by reweighted least squares.
    """
    xp, is_observed = get_namespace(R), ~get_namespace(R).isnan(log_ratios)
    counts = xp.maximum(is_observed.sum(axis=0), 1).astype(R.dtype)
    variances = (pearson.center_columns(log_ratios, is_observed) ** 2).sum(axis=0) / counts
    scale = compute_outer_product(xp.sqrt(variances))
    covariance, is_pair = R * scale, (R != 0) & ~get_diagonal_mask(R)
    inverse_scale = 1 / xp.where(is_pair, scale, np.inf)

    def body_fun(state: tuple[AnyArray, AnyArray]) -> tuple[AnyArray, AnyArray]:
        offsets, iteration = state
        correlations = (covariance + offsets[:, None] + offsets) * inverse_scale
        weights = inverse_scale / xp.sqrt(correlations**2 + 1 / counts.max())
        curvature = (weights * inverse_scale).sum(axis=1)
        step = (weights * correlations).sum(axis=1) / xp.where(curvature > 0, 2 * curvature, 1)
        return xp.maximum(
            offsets - step, (MIN_VARIANCE_FRACTION - 1) / 2 * variances
        ), iteration + 1

    state = xp.zeros_like(variances), 0
    offsets = run_while_loop(lambda state: state[1] < CLOSURE_ITERATIONS, body_fun, state)[0]
    corrected = covariance + (offsets[:, None] + offsets)
    corrected = xp.where(is_pair | get_diagonal_mask(R), corrected, 0)
    return xp.clip(pearson.convert_to_correlation(corrected), -1, 1)

"""Correlations of the latent variables of ordinal columns, given covariates.

An ordinal probit regression gives each cell a residual, the expected latent error given its level.
Conditionally independent columns have uncorrelated residuals. By Mehler's expansion, the expected
product of two residuals is Σk ρᵏ·ak·bk, with their Hermite coefficients ak and bk, and each pair's
ρ is the one at which that matches the observed correlation.
"""

import math

import numpy as np

from jaxglasso.covariance import normal, pair_likelihood, pearson
from jaxglasso.covariance.contingency import MAX_CORRELATION, TILE_SIZE
from jaxglasso.covariance.ordinal import MixedColumns, estimate_margins, look_up_levels
from jaxglasso.covariance.probit import fit_probit
from jaxglasso.covariance.regression import Design, compute_residuals
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.loops import map_items, map_tiles
from jaxglasso.utils.matrices import get_namespace, matmul_highest_precision

TERM_COUNT = 24
MAX_EXPANSION_ROWS = 4096  # over which the coefficients, smooth in the covariates, are averaged
MIN_RESIDUAL_FRACTION = 0.05  # of the variance without covariates; less means separated levels
PRIOR_PRECISION = 2.0  # of z; it keeps a pair of rare levels with an empty cell away from ρ = −1
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def compute_conditional_correlation(
    columns: MixedColumns, design: Design, has_missing_cells: bool
) -> AnyArray:
    """Return the correlations of the ordinal columns, followed by the continuous ones."""
    xp, (n, q) = get_namespace(columns.codes), columns.codes.shape
    # A low-discrepancy sample, which a periodic covariate cannot alias.
    sample = np.sort(np.argsort(np.arange(n) * GOLDEN_RATIO % 1)[:MAX_EXPANSION_ROWS])
    residuals, limits = _fit_ordinal_columns(columns, design, sample)
    if columns.continuous.shape[1]:
        continuous = compute_residuals(columns.continuous, design, has_missing_cells)
        residuals = xp.hstack([residuals, continuous])
    is_observed = ~xp.isnan(residuals)
    R = pearson.compute_pairwise_pearson(residuals, is_observed, shrinks=False)
    mask = is_observed[sample].T.astype(R.dtype)

    def expand_columns(indices: AnyArray) -> AnyArray:
        coefficients = _compute_hermite_coefficients(limits[xp.minimum(indices, q - 1)])
        is_linear = (xp.arange(TERM_COUNT) == 0)[:, None, None]
        return xp.where((indices < q)[:, None], coefficients, is_linear) * mask[indices]

    def compute_tile(left: AnyArray, right: AnyArray) -> AnyArray:
        first, observed = expand_columns(left), R[left[:, None], right]
        second = first if xp is np and left[0] == right[0] else expand_columns(right)
        # The first coefficient of a residual equals its variance.
        variances = matmul_highest_precision(first[0], mask[right].T)
        variances *= matmul_highest_precision(mask[left], second[0].T)
        series = matmul_highest_precision(first, second.mT).reshape(TERM_COUNT, -1)
        is_active = (left[:, None] < xp.minimum(right, q)) & (observed != 0)
        correlations = pair_likelihood.maximize_likelihoods(
            _differentiate_moment_equation,
            (
                series * (n / len(sample)),
                (observed * xp.sqrt(variances)).ravel() * (n / len(sample)),
            ),
            xp.zeros(observed.size, R.dtype),
            is_active.ravel(),
            MAX_CORRELATION,
        )
        return xp.where(is_active, correlations.reshape(observed.shape), observed)

    return map_tiles(compute_tile, xp.arange(len(R)), TILE_SIZE)


def _fit_ordinal_columns(
    columns: MixedColumns, design: Design, sample: np.ndarray
) -> tuple[AnyArray, AnyArray]:
    """Return the residuals, and the limits of the rows in `sample`, of shape (q, levels + 1, k)."""
    xp, (n, q) = get_namespace(columns.codes), columns.codes.shape
    positions = (estimate_margins(columns).proportions > 0).cumsum(axis=0) - 1
    codes = xp.where(columns.codes < 0, -1, look_up_levels(positions, columns.codes))
    margins = estimate_margins(columns._replace(codes=codes))
    design = design._replace(terms=design.create_basis() * (design.codes >= 0).sum() ** 0.5)

    def fit_column(index: AnyArray) -> AnyArray:
        limits = fit_probit(codes[:, index], margins.thresholds[:, index], design)
        lower, upper = (
            look_up_levels(table, codes[:, index][None])[0] for table in (limits, limits[1:])
        )
        return xp.concatenate(
            [normal.compute_interval_mean(lower, upper), limits[:, sample].ravel()]
        )

    fits = map_items(fit_column, xp.arange(q))
    residuals = xp.where(codes < 0, 0, fits[:, :n].T)
    marginal_squares = margins.compute_reliability() * (codes >= 0).sum(axis=0)
    residuals *= (residuals**2).sum(axis=0) > MIN_RESIDUAL_FRACTION * marginal_squares
    return xp.where(codes < 0, np.nan, residuals), fits[:, n:].reshape(q, -1, len(sample))


def _compute_hermite_coefficients(limits: AnyArray) -> AnyArray:
    """Expand each row's residual, a step function of its latent error, in Hermite polynomials."""
    xp, steps = get_namespace(limits), limits[:, 1:-1]
    heights = xp.diff(normal.compute_interval_mean(limits[:, :-1], limits[:, 1:]), axis=1)
    previous, current, coefficients = 0, heights * normal.compute_density(steps), []
    for k in range(1, TERM_COUNT + 1):
        coefficients.append(current.sum(axis=1) / math.sqrt(k))
        previous, current = current, (steps * current - math.sqrt(k - 1) * previous) / math.sqrt(k)
    return xp.stack(coefficients)


def _differentiate_moment_equation(data: tuple, z: AnyArray) -> tuple[AnyArray, AnyArray, tuple]:
    xp, (series, observed) = get_namespace(z), data
    rho, powers = xp.tanh(z), xp.arange(TERM_COUNT, dtype=z.dtype)[:, None]
    terms = series * rho**powers
    slope = ((powers + 1) * terms).sum(axis=0) * (1 - rho**2) + PRIOR_PRECISION
    return observed - rho * terms.sum(axis=0) - PRIOR_PRECISION * z, -slope, data

"""Two-step correlations of ordinal and continuous columns, with lavaan's conventions.

The first step fits each column to all its observed cells. The second maximizes each pair's
likelihood on its complete rows.
"""

import numpy as np

from jaxglasso.covariance import normal, pair_likelihood, pearson
from jaxglasso.covariance.contingency import MAX_CORRELATION, compute_polychoric
from jaxglasso.covariance.ordinal import Margins, MixedColumns, estimate_margins, look_up_levels
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.loops import map_items
from jaxglasso.utils.matrices import get_diagonal_mask, get_namespace, matmul_highest_precision

MAX_POLYSERIAL_CORRELATION = 0.995
MAX_START_CORRELATION = 0.9


def compute_mixed_correlation(columns: MixedColumns, has_missing_cells: bool) -> AnyArray:
    """Return the correlations of the ordinal columns, followed by the continuous ones."""
    xp, margins = get_namespace(columns.codes), estimate_margins(columns)
    ordinal_block = compute_polychoric(columns, margins)
    if columns.continuous.shape[1] == 0:
        return ordinal_block
    Z, is_observed = pearson.standardize_columns(columns.continuous), ~xp.isnan(columns.continuous)
    continuous_block = pearson.compute_pairwise_pearson(Z, is_observed, shrinks=False)
    if has_missing_cells:
        continuous_block = _fit_with_known_margins(continuous_block, Z, is_observed)
    mixed_block = _compute_polyserial(columns.codes, margins, Z, is_observed)
    return xp.block([[ordinal_block, mixed_block.T], [mixed_block, continuous_block]])


def _compute_polyserial(
    codes: AnyArray, margins: Margins, Z: AnyArray, is_observed: AnyArray
) -> AnyArray:
    """Return the correlations of the standardized columns `Z` with the ordinal ones."""
    xp, reliability = get_namespace(Z), margins.compute_reliability()
    lower, upper, scores = (
        look_up_levels(table, codes)
        for table in (margins.thresholds[:-1], margins.thresholds[1:], margins.scores)
    )

    def correlate_column(index: AnyArray) -> AnyArray:
        x, is_complete = Z[:, index, None], is_observed[:, index, None] & (codes >= 0)

        def differentiate_likelihood(data: tuple, z: AnyArray) -> tuple[AnyArray, AnyArray, tuple]:
            weights, *thresholds = data
            cosh, sinh, terms = xp.cosh(z), xp.sinh(z), []
            for threshold in thresholds:  # u is the threshold's z-score, given x
                u, slope = threshold * cosh - x * sinh, threshold * sinh - x * cosh
                density = normal.compute_density(u)
                terms.append((normal.compute_cdf(u), density * slope, density * u * (1 - slope**2)))
            differences = (high - low for low, high in zip(*terms, strict=True))
            return *pair_likelihood.differentiate_log_probability(weights, *differences), data

        is_active = _has_variation(x, is_complete) & _has_variation(scores, is_complete)
        information = xp.where(is_active, is_complete.sum(axis=0) * reliability, 1)
        start = (is_complete * x * scores).sum(axis=0) / information
        return pair_likelihood.maximize_likelihoods(
            differentiate_likelihood,
            (is_complete, lower, upper),
            xp.arctanh(xp.clip(start, -MAX_START_CORRELATION, MAX_START_CORRELATION)),
            is_active,
            MAX_POLYSERIAL_CORRELATION,
        )

    return map_items(correlate_column, xp.arange(Z.shape[1]))


def _has_variation(values: AnyArray, mask: AnyArray) -> AnyArray:
    xp = get_namespace(values)
    return xp.where(mask, values, -np.inf).max(axis=0) > xp.where(mask, values, np.inf).min(axis=0)


def _fit_with_known_margins(R: AnyArray, Z: AnyArray, is_observed: AnyArray) -> AnyArray:
    """Refit the pairwise correlations `R`, given each column's mean and variance from all rows."""
    xp, mask = get_namespace(Z), is_observed.astype(Z.dtype)

    def differentiate_likelihood(data: tuple, z: AnyArray) -> tuple[AnyArray, AnyArray, tuple]:
        (counts, squares, products), cosh, sinh = data, xp.cosh(2 * z), xp.sinh(2 * z)
        score = counts * xp.tanh(z) - squares * sinh / 2 + products * cosh
        return score, counts / xp.cosh(z) ** 2 - squares * cosh + 2 * products * sinh, data

    squares = matmul_highest_precision((Z * Z).T, mask)
    sums = pearson.compute_gram_matrix(mask), squares + squares.T, pearson.compute_gram_matrix(Z)
    is_active = (R != 0) & (xp.abs(R) < MAX_CORRELATION) & ~get_diagonal_mask(R)
    correlations = pair_likelihood.maximize_likelihoods(
        differentiate_likelihood,
        tuple(matrix.ravel() for matrix in sums),
        xp.arctanh(xp.where(is_active, R, 0)).ravel(),
        is_active.ravel(),
        MAX_CORRELATION,
    )
    return xp.where(is_active, correlations.reshape(R.shape), R)

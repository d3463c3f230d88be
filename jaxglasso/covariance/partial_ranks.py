"""Rank correlations given covariates.

Ranks bend a linear effect, which a regression of the ranks then misses. Residuals of skewed values
keep an effect in their ranks. So a column is regressed, ranked, and regressed again.
"""

import math

import numpy as np

from jaxglasso.covariance import pearson, ranks
from jaxglasso.covariance.kendall import compute_kendall
from jaxglasso.covariance.regression import Design, compute_residuals
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import compute_outer_product, get_diagonal_mask, get_namespace

# Residuals would order the tied cells of every column by the same covariates, and so correlate the
# columns. Above this probability of a tie, the first regression is skipped.
MAX_TIE_PROBABILITY = 0.05
RESIDUAL_DECIMALS = 9  # rounding errors must not break ties


def compute_partial_rank_correlation(
    X: AnyArray, design: Design, method: str, has_missing_cells: bool
) -> AnyArray:
    """Return the correlations of "spearman", "nonparanormal" or "kendall". Padding is NaN."""
    xp, is_observed = get_namespace(X), ~get_namespace(X).isnan(X)

    def regress_columns(values: AnyArray) -> AnyArray:
        standardized = xp.where(is_observed, pearson.standardize_columns(values), np.nan)
        residuals = compute_residuals(standardized, design, has_missing_cells)
        return xp.round(residuals, RESIDUAL_DECIMALS)

    index = ranks.create_rank_index(X)
    is_tied = ranks.compute_tie_probability(index, 2) > MAX_TIE_PROBABILITY
    scores = ranks.compute_normal_scores(ranks.compute_ranks(index, None, None), is_observed)
    # The covariates act on the values or on their normal scores, whichever they explain better.
    candidates = regress_columns(X), regress_columns(scores)
    errors = [xp.nansum(residuals**2, axis=0) for residuals in candidates]
    values = xp.where(errors[0] < errors[1], *candidates)
    values = ranks.rank_columns(xp.where(is_tied & (errors[0] > 0), X, values))
    if method == "nonparanormal":
        values = ranks.compute_normal_scores(values, is_observed)
    residuals = regress_columns(values)
    R = pearson.compute_observed_pearson(residuals, has_missing_cells)
    if method != "kendall":
        return R
    kendall = compute_kendall(ranks.create_rank_index(residuals).smaller_count, has_missing_cells)
    # Both transforms estimate the correlation of a Gaussian copula.
    return xp.where(
        compute_outer_product(~is_tied) | get_diagonal_mask(R), kendall, 2 * xp.sin(math.pi / 6 * R)
    )

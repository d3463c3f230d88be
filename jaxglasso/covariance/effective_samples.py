"""The number of independent Gaussian rows that would estimate correlations as precisely."""

import numpy as np

from jaxglasso.covariance import ordinal, ranks
from jaxglasso.covariance.pearson import standardize_columns
from jaxglasso.utils.array_types import Indices, Samples, SquareMatrix

MIN_EFFECTIVE_ROWS = 0.5
SMALL_SAMPLE_CORRECTION = 25  # a few rows give correlations near ±1 more often than a gain assumes
MAX_ROWS = 5000  # from which the inflation factors are estimated
OBSERVED_QUANTILE = 0.1  # of the columns' observed fractions
MIN_COMPLETE_FRACTION = 0.5  # sparser pairs have their correlations shrunk to this noise level


def count_effective_rows(
    X: Samples,
    R: SquareMatrix,
    row_units: Indices,
    is_time_series: bool,
    residual_fraction: float = 1.0,
    method_inflation: float = 1.0,
) -> float:
    """Divide the row count by the variance inflation of a correlation between independent columns.

    `X` holds the values that `R` correlates, which are ranks for a rank correlation.
    `residual_fraction` of the degrees of freedom remain after covariates, and `method_inflation` is
    the result of `compute_method_inflation`.
    """
    observed = (~np.isnan(X)).mean(axis=0)
    complete_fraction = max(
        np.quantile(observed, OBSERVED_QUANTILE) ** 2, MIN_COMPLETE_FRACTION * observed.max() ** 2
    )
    Z = standardize_columns(X[:MAX_ROWS])
    inflation = _compute_scale_inflation(Z, R) * max(
        _compute_group_inflation(Z, row_units[:MAX_ROWS]),
        _compute_serial_inflation(Z) if is_time_series else 1,
        1
        / residual_fraction,  # a regression makes the rows dependent, which the others measure too
    )
    n = max(len(X) * complete_fraction / (inflation * method_inflation), 1)
    return max(n - SMALL_SAMPLE_CORRECTION / n, MIN_EFFECTIVE_ROWS)


def compute_method_inflation(X: Samples, method: object) -> float:
    """Return the variance of a correlation between independent columns, relative to Pearson's.

    It is a product of a factor for each column, which grows as the column has fewer levels.
    """
    if method == "kendall":
        index = ranks.create_rank_index(X[:MAX_ROWS])
        pair, triple = (ranks.compute_tie_probability(index, count) for count in (2, 3))
        factors = np.pi / 3 * (1 - triple) / (1 - pair)
    elif method == "polychoric":
        columns = ordinal.separate_columns(X)
        reliability = ordinal.estimate_margins(columns).compute_reliability()
        factors = np.append(1 / reliability[reliability > 0], np.ones(columns.continuous.shape[1]))
    else:
        return 1
    return float(np.quantile(np.append(factors, 1), 1 - OBSERVED_QUANTILE) ** 2)


def _compute_scale_inflation(Z: Samples, R: SquareMatrix) -> float:
    """Return E[z_i²·z_j²] over its Gaussian value, which exceeds 1 if rows differ in scale."""
    squares = Z * Z
    variances = squares.mean(axis=0)
    observed = np.mean(squares.sum(axis=1) ** 2) - np.vdot(squares, squares) / len(Z)
    expected = (
        variances.sum() ** 2 + 2 * variances @ (R * R) @ variances - 3 * variances @ variances
    )
    return max(float(observed / expected), 1) if expected > 0 else 1


def _compute_group_inflation(Z: Samples, row_units: Indices) -> float:
    """Return 1 + (m − 1)·ρ², for groups of m rows with the intraclass correlation ρ."""
    sizes = np.bincount(row_units)
    pair_count, total = sizes @ (sizes - 1), np.vdot(Z, Z)
    if pair_count == 0 or total == 0:
        return 1
    sums = np.zeros((len(sizes), Z.shape[1]))
    np.add.at(sums, row_units, Z)
    intraclass_correlation = (np.vdot(sums, sums) / total - 1) * len(Z) / pair_count
    return float(1 + pair_count / len(Z) * intraclass_correlation**2)


def _compute_serial_inflation(Z: Samples) -> float:
    """Return Bartlett's 1 + 2·Σρ², over the lags before the first insignificant one."""
    power = (np.abs(np.fft.rfft(Z, 2 * len(Z), axis=0)) ** 2).sum(axis=1)
    autocovariance = np.fft.irfft(power)[: len(Z)]
    if autocovariance[0] == 0:
        return 1
    squares = (autocovariance[1:] / autocovariance[0]) ** 2
    return 1 + 2 * squares[np.logical_and.accumulate(squares > 1 / len(Z))].sum()

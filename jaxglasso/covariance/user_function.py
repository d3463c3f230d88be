"""A covariance estimator that the caller supplies."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxglasso.covariance import pearson
from jaxglasso.utils.array_types import Samples, SquareMatrix
from jaxglasso.utils.matrices import compute_outer_product, symmetrize_matrices
from jaxglasso.utils.validation import SYMMETRY_TOL


def call_covariance_function(X: Samples, function: Callable[[Samples], Any]) -> SquareMatrix:
    """Scale the result of `function` to correlations, ignoring its entries for constant columns."""
    if not isinstance(X, np.ndarray):
        raise TypeError("A covariance function cannot be traced. Call it directly instead.")
    is_nonconstant, p = pearson.find_nonconstant_columns(X), X.shape[1]
    if is_nonconstant.sum() < 2:
        return np.eye(p)
    with np.errstate(divide="ignore", invalid="ignore"):  # 0 / 0 for a constant column
        estimate = np.asarray(function(X.copy()), float)
    if estimate.shape == (p, p):
        estimate = np.where(compute_outer_product(is_nonconstant), estimate, 0)
    if estimate.shape != (p, p) or not np.isfinite(estimate).all():
        raise ValueError(
            f"The covariance function must return a finite {p} x {p} matrix for {p} columns; it "
            f"returned {estimate.shape} with {np.sum(~np.isfinite(estimate))} NaN or infinities."
        )
    scaled = pearson.convert_to_correlation(estimate)
    if not np.allclose(scaled, scaled.T, atol=SYMMETRY_TOL):
        raise ValueError("The covariance function must return a symmetric matrix.")
    return symmetrize_matrices(scaled)

"""A covariance matrix that a caller gives in place of samples."""

import numpy as np

from jaxglasso.covariance.correlation import nearest_correlation
from jaxglasso.utils import validation
from jaxglasso.utils.array_types import SquareMatrix, VariableName
from jaxglasso.utils.errors import format_names

SYMMETRY_RTOL = 1e-8


def convert_matrix_input(matrix: np.ndarray, names: list[VariableName]) -> SquareMatrix:
    """Validate a covariance matrix, or one triangle of it, and return its correlations."""
    validation.validate_square_shape(matrix.shape, allow_stack=False)
    S = complete_triangle(matrix)
    lacks_variance = (np.nan_to_num(S.diagonal()) == 0) & np.nan_to_num(S).any(axis=0)
    if lacks_variance.any():
        raise ValueError(
            "The diagonal of the matrix is zero or missing for "
            f"{format_names([names[i] for i in np.flatnonzero(lacks_variance)])}. It must hold the "
            "variances, which are 1 in a correlation matrix: use np.fill_diagonal(S, 1). A matrix "
            "of distances or of edge weights is not a covariance matrix."
        )
    validation.validate_covariance(S)
    return nearest_correlation(S)


def complete_triangle(matrix: SquareMatrix) -> SquareMatrix:
    """If one triangle holds only zeros and NaN, replace it by the transpose of the other."""
    is_lower = np.tri(len(matrix), k=-1, dtype=bool)
    for candidate in (matrix, matrix.T):
        lower, upper = candidate[is_lower], candidate.T[is_lower]
        if np.isfinite(lower).all() and not np.nan_to_num(upper).any():
            return np.where(is_lower.T, candidate.T, candidate)
    return matrix


def is_covariance_like(X: np.ndarray) -> bool:
    """Return whether `X` is a symmetric matrix, or one triangle of one."""
    if X.shape[0] != X.shape[1]:
        return False
    S = complete_triangle(X)
    return np.allclose(S, S.T, atol=SYMMETRY_RTOL * np.nan_to_num(np.abs(S)).max(), equal_nan=True)

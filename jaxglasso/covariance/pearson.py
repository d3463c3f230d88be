"""Pearson correlations of stacks of samples, for NumPy and JAX arrays alike."""

import math

import numpy as np

from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import (
    call_lapack,
    compute_outer_product,
    expand_to_matrix,
    get_diagonal,
    get_diagonal_mask,
    get_namespace,
    is_positive_definite,
    matmul_highest_precision,
)

MIN_COMPLETE_PAIRS = 3
REFERENCE_COUNT_FRACTION = 0.5  # of the complete rows of the most complete pair
MIN_REPAIRED_EIGENVALUE = 1e-4
DEFINITENESS_TOL = 1e-8  # the negative eigenvalue that counts as rounding error
MIN_RELATIVE_VARIANCE = 1e-12  # of a sum of squares; less than this is cancellation error
MAX_UNSCALED_VARIANCE = 1e200
VARIANCE_EPS_FACTOR = 100  # replaces MIN_RELATIVE_VARIANCE in float32


def convert_to_correlation(S: AnyArray) -> AnyArray:
    """Scale covariances to a unit diagonal. A variable without variance has no correlations."""
    xp, variance = get_namespace(S), get_diagonal(S)
    inverse_deviation = xp.where(variance > 0, variance, np.inf) ** -0.5
    return xp.where(get_diagonal_mask(S), 1, S * compute_outer_product(inverse_deviation))


def center_columns(X: AnyArray, is_observed: AnyArray | None = None) -> AnyArray:
    """Subtract the column means. A constant column, and any cell not observed, is exactly zero."""
    xp = get_namespace(X)
    if is_observed is None:
        shifted = X - X[..., :1, :]
        shifted -= shifted.mean(axis=-2, keepdims=True)
        return shifted
    first_row = is_observed.argmax(axis=-2, keepdims=True)
    shifted = xp.where(is_observed, X - xp.take_along_axis(X, first_row, axis=-2), 0)
    count = xp.maximum(is_observed.sum(axis=-2, keepdims=True), 1)
    return xp.where(is_observed, shifted - shifted.sum(axis=-2, keepdims=True) / count, 0)


def standardize_columns(X: AnyArray) -> AnyArray:
    """Return columns with zero mean and unit variance. Missing cells and constant columns are 0."""
    xp, is_observed = get_namespace(X), ~get_namespace(X).isnan(X)
    Z = scale_by_max_abs(center_columns(X, None if xp is np and is_observed.all() else is_observed))
    variance = (Z * Z).sum(axis=0) / xp.maximum(is_observed.sum(axis=0), 1)
    Z /= xp.sqrt(xp.where(variance > 0, variance, 1))
    return Z


def find_nonconstant_columns(X: np.ndarray) -> np.ndarray:
    """Return the mask of the columns that hold two different values."""
    return np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0)


def compute_gram_matrix(Z: AnyArray) -> AnyArray:
    """Return ZᵀZ."""
    return matmul_highest_precision(Z.mT, Z)


def count_common_rows(first: AnyArray, second: AnyArray) -> AnyArray:
    """Return the product first·secondᵀ of two Boolean matrices, whose last axis is the rows.

    The host counts bits, which is as fast as BLAS and does not wait for threads on a busy machine.
    """
    if not isinstance(first, np.ndarray):
        return matmul_highest_precision(first.astype("float32"), second.astype("float32").T)
    packed = (np.packbits(matrix, axis=1) for matrix in (first, second))
    words = [
        np.ascontiguousarray(np.pad(item, [(0, 0), (0, -item.shape[1] % 8)]))
        .view(np.uint64)
        .T.copy()
        for item in packed
    ]
    counts = np.zeros((len(first), len(second)), np.int32)
    for first_words, second_words in zip(*words, strict=True):
        counts += np.bitwise_count(first_words[:, None] & second_words)
    return counts


def compute_pearson(X: AnyArray, row_mask: AnyArray | None = None) -> AnyArray:
    """Return the correlations of samples without missing cells. `row_mask` excludes padding."""
    Z = center_columns(X, row_mask)
    if isinstance(Z, np.ndarray):  # on the host, scaling is skipped unless it is necessary
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            gram = compute_gram_matrix(Z)
        variance = get_diagonal(gram)
        if ((variance > 1 / MAX_UNSCALED_VARIANCE) & (variance < MAX_UNSCALED_VARIANCE)).all():
            return convert_to_correlation(gram)
    return convert_to_correlation(compute_gram_matrix(scale_by_max_abs(Z)))


def compute_pairwise_pearson(X: AnyArray, is_observed: AnyArray, shrinks: bool) -> AnyArray:
    """Return each pair's correlation on the rows in which both of its cells are observed."""
    xp, Z = get_namespace(X), scale_by_max_abs(center_columns(X, is_observed))
    mask = is_observed.astype(Z.dtype)
    counts = xp.maximum(compute_gram_matrix(mask), 1)
    sums, squares = (matmul_highest_precision(terms.mT, mask) for terms in (Z, Z * Z))
    variance = squares - sums**2 / counts
    tol = max(MIN_RELATIVE_VARIANCE, VARIANCE_EPS_FACTOR * float(xp.finfo(Z.dtype).eps))
    is_defined = (variance > tol * squares) & (counts >= MIN_COMPLETE_PAIRS)
    scale = xp.where(is_defined & is_defined.mT, variance * variance.mT, np.inf) ** -0.5
    R = xp.clip((compute_gram_matrix(Z) - sums * sums.mT / counts) * scale, -1, 1)
    return xp.where(get_diagonal_mask(R), 1, _remove_excess_noise(R, counts) if shrinks else R)


def compute_observed_pearson(X: AnyArray, has_missing_cells: bool) -> AnyArray:
    """Return the correlations of one subset in which missing cells and padding are NaN."""
    is_observed = ~get_namespace(X).isnan(X)
    if has_missing_cells:
        return compute_pairwise_pearson(X, is_observed, shrinks=False)
    return compute_pearson(X, None if isinstance(X, np.ndarray) else is_observed)


def shrink_sparse_pairs(
    R: AnyArray, is_observed: AnyArray, min_fraction: float = REFERENCE_COUNT_FRACTION
) -> AnyArray:
    """Shrink the pairs with less than `min_fraction` of the most complete pair's rows."""
    xp, counts = get_namespace(R), count_common_rows(is_observed.T, is_observed.T).astype(R.dtype)
    R = xp.where(counts >= MIN_COMPLETE_PAIRS, _remove_excess_noise(R, counts, min_fraction), 0)
    return xp.where(get_diagonal_mask(R), 1, R)


def _remove_excess_noise(
    R: AnyArray, counts: AnyArray, min_fraction: float = REFERENCE_COUNT_FRACTION
) -> AnyArray:
    """Shrink the correlations of pairs with few complete rows, which would otherwise be hubs.

    The largest of p null correlations from m rows has a square of about 2·log(p) / (m − 1). Each r²
    loses the amount by which that exceeds its value at the reference count.
    """
    xp = get_namespace(R)
    max_count = xp.where(get_diagonal_mask(R), 0, counts).max(axis=(-2, -1), keepdims=True)
    variance, reference_variance = (
        1 / xp.maximum(count - 1, 1) for count in (counts, REFERENCE_COUNT_FRACTION * max_count)
    )
    excess = 2 * math.log(R.shape[-1]) * (variance - reference_variance)
    is_zero, is_shrunk = excess >= R**2, (excess > 0) & (counts < min_fraction * max_count)
    shrunk = xp.where(
        is_zero, 0, xp.sign(R) * xp.sqrt(xp.where(is_zero | ~is_shrunk, 1, R**2 - excess))
    )
    return xp.where(is_shrunk, shrunk, R)


def has_shrunk_pairs(X: np.ndarray) -> bool:
    """Return whether some pair has so few complete rows that its correlation is shrunk."""
    is_observed = ~np.isnan(X)
    if is_observed.all():
        return False
    counts = compute_gram_matrix(is_observed.astype(np.float32))[~np.eye(X.shape[1], dtype=bool)]
    return bool(counts.min() < REFERENCE_COUNT_FRACTION * counts.max())


def repair_correlation(R: AnyArray) -> AnyArray:
    """Raise the small eigenvalues of each indefinite matrix. NumPy input is a single matrix."""
    xp = get_namespace(R)
    tol = max(DEFINITENESS_TOL, float(xp.finfo(R.dtype).eps) * R.shape[-1])
    is_semidefinite = is_positive_definite(R, margin=-tol)

    def clip_eigenvalues() -> AnyArray:
        values, vectors = call_lapack(xp.linalg.eigh, R)
        root = vectors * xp.sqrt(xp.maximum(values, MIN_REPAIRED_EIGENVALUE))[..., None, :]
        has_correlations = (R != 0).sum(axis=-1) > 1
        S = xp.where(compute_outer_product(has_correlations), compute_gram_matrix(root.mT), 0)
        return xp.where(expand_to_matrix(is_semidefinite), R, convert_to_correlation(S))

    if isinstance(R, np.ndarray):
        return R if is_semidefinite else clip_eigenvalues()
    from jax import lax

    return lax.cond(is_semidefinite.all(), lambda: R, clip_eigenvalues)


def scale_by_max_abs(Z: AnyArray) -> AnyArray:
    """Scale the columns so that their squares neither overflow nor underflow."""
    xp = get_namespace(Z)
    max_abs = xp.abs(Z).max(axis=-2, keepdims=True)
    return Z / xp.where(max_abs > 0, max_abs, 1)

"""Operations on stacks of matrices, for NumPy and JAX arrays alike. JAX is not imported."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxglasso.utils.array_types import AnyArray

DEFINITENESS_EPS_FACTOR = 20  # scales the machine epsilon in margins for `is_positive_definite`


def get_namespace(array: AnyArray) -> Any:
    """Return `numpy` or `jax.numpy`, whichever `array` belongs to."""
    return array.__array_namespace__()


def get_diagonal(matrices: AnyArray) -> AnyArray:
    """Return the diagonals, of shape (..., p), of matrices of shape (..., p, p)."""
    return matrices.diagonal(axis1=-2, axis2=-1)


def get_diagonal_mask(matrices: AnyArray) -> AnyArray:
    """Return the boolean identity matrix that broadcasts against `matrices`."""
    return get_namespace(matrices).eye(matrices.shape[-1], dtype=bool)


def compute_outer_product(vectors: AnyArray) -> AnyArray:
    """Return v·vᵀ for each vector v on the last axis."""
    return vectors[..., :, None] * vectors[..., None, :]


def compute_inverse_scale(matrices: AnyArray) -> AnyArray:
    """Return 1 / √(aii·ajj), the factor that gives each matrix a unit diagonal."""
    return compute_outer_product(1 / get_namespace(matrices).sqrt(get_diagonal(matrices)))


def convert_to_partial_correlation(
    entries: AnyArray, row_diagonal: AnyArray, column_diagonal: AnyArray
) -> AnyArray:
    """Return −θij / √(θii·θjj) from the values of θij, θii and θjj."""
    xp = get_namespace(entries)
    return 0 - entries / (xp.sqrt(row_diagonal) * xp.sqrt(column_diagonal))  # 0 − 0 is not −0


def compute_partial_correlation(precision: AnyArray) -> AnyArray:
    """Return the matrices of partial correlations, with ones on the diagonal."""
    diagonal = get_diagonal(precision)
    entries = convert_to_partial_correlation(
        precision, diagonal[..., :, None], diagonal[..., None, :]
    )
    return get_namespace(precision).where(get_diagonal_mask(precision), 1, entries)


def compute_regression_coefficients(precision: AnyArray) -> AnyArray:
    """Return the matrices whose row j is −θj· / θjj, with a zero on the diagonal."""
    coefficients = 0 - precision / get_diagonal(precision)[..., None]
    return get_namespace(precision).where(get_diagonal_mask(precision), 0, coefficients)


def matmul_highest_precision(left: AnyArray, right: AnyArray) -> AnyArray:
    """Multiply matrices at the precision of their dtype.

    By default JAX computes a float32 product in TF32 on GPUs and in bfloat16 on TPUs.
    """
    if isinstance(left, np.ndarray):
        return left @ right
    precision = "default" if left.dtype.name == "bfloat16" else "highest"
    return get_namespace(left).matmul(left, right, precision=precision)


def compute_trace_product(left: AnyArray, right: AnyArray) -> AnyArray:
    """Return tr(A·B) for symmetric A and B, without a temporary matrix."""
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        return np.einsum("...ij,...ij->...", left, right)
    return sum_entries(left * right)


def call_lapack(function: Callable, *stacks: AnyArray) -> Any:
    """Apply a factorization or a solve to stacks of matrices; on a CPU, one matrix at a time.

    jaxlib's batched LAPACK kernels wait for subtasks in the thread pool that they run in, so
    concurrent calls deadlock once they occupy every thread.
    """
    batch_shape = stacks[0].shape[:-2]
    if isinstance(stacks[0], np.ndarray) or math.prod(batch_shape) == 1:
        return function(*stacks)
    from jax import lax, tree

    def map_over_matrices(*stacks: AnyArray) -> Any:
        flat_stacks = [stack.reshape(-1, *stack.shape[-2:]) for stack in stacks]
        results = lax.map(lambda matrices: function(*matrices), flat_stacks)
        return tree.map(lambda result: result.reshape(batch_shape + result.shape[1:]), results)

    return lax.platform_dependent(*stacks, cpu=map_over_matrices, default=function)


def is_positive_definite(matrices: AnyArray, margin: float) -> AnyArray:
    """Return whether each matrix's eigenvalues exceed `margin`. NumPy input is a single matrix."""
    xp = get_namespace(matrices)
    shifted = xp.where(get_diagonal_mask(matrices), matrices - margin, matrices)
    try:
        factors = call_lapack(xp.linalg.cholesky, shifted)
    except np.linalg.LinAlgError:
        return np.False_
    return xp.isfinite(get_diagonal(factors)).all(axis=-1)


def take_matrices(matrices: AnyArray, indices: AnyArray) -> AnyArray:
    """Return `matrices[indices]`; on the host, as a read-only view if the indices are equal."""
    if isinstance(matrices, np.ndarray) and (indices == indices[0]).all():
        return np.broadcast_to(matrices[indices[0]], (len(indices), *matrices.shape[1:]))
    return matrices[indices]


def symmetrize_matrices(matrices: AnyArray) -> AnyArray:
    """Return (A + Aᵀ) / 2."""
    return (matrices + matrices.mT) / 2


def sum_entries(matrices: AnyArray) -> AnyArray:
    """Return the sum of each matrix's entries."""
    return matrices.sum(axis=(-2, -1))


def expand_to_matrix(values: AnyArray) -> AnyArray:
    """Append two axes to one value for each matrix, so that it broadcasts against the matrix."""
    return values[..., None, None]


def pad_matrices(matrices: AnyArray, size: int, diagonal_value: float) -> AnyArray:
    """Append independent variables, with `diagonal_value` on the diagonal, up to `size`."""
    xp, p = get_namespace(matrices), matrices.shape[-1]
    padded = xp.pad(matrices, [(0, 0)] * (matrices.ndim - 2) + [(0, size - p)] * 2)
    return xp.where(get_diagonal_mask(padded) & (xp.arange(size) >= p), diagonal_value, padded)

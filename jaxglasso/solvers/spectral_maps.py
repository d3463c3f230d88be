"""Functions of the eigenvalues of symmetric matrices, linearized between decompositions.

The iterates of ADMM soon change little, and the derivative of such a function (Daleckii and Krein
1965) costs four matrix products, which is a small fraction of an eigendecomposition.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxglasso.utils.linalg import BatchFloat, BatchMatrix, FloatScalar
from jaxglasso.utils.matrices import (
    call_lapack,
    compute_outer_product,
    matmul_highest_precision,
    symmetrize_matrices,
)


class Linearization(NamedTuple):
    """A function and its derivative at `point`."""

    point: BatchMatrix
    value: BatchMatrix
    vectors: BatchMatrix
    divided_differences: BatchMatrix  # of the function, between each two eigenvalues
    curvature: FloatScalar  # times an entry of Δ², it estimates the error of a change Δ


def create_empty_linearization(matrices: BatchMatrix) -> Linearization:
    """Return a linearization that is replaced on its first use."""
    zeros = jnp.zeros_like(matrices)
    return Linearization(zeros, zeros, zeros, zeros, jnp.array(jnp.nan, matrices.dtype))


def evaluate_map(
    linearize: Callable[[BatchMatrix], Linearization],
    last: Linearization,
    point: BatchMatrix,
    max_error: FloatScalar,
) -> tuple[BatchMatrix, Linearization]:
    """Return the function at `point` to about `max_error`, and the linearization that was used."""
    change = point - last.point

    def extrapolate_value() -> tuple[BatchMatrix, Linearization]:
        rotated = _change_basis(last.vectors.mT, change) * last.divided_differences
        return last.value + symmetrize_matrices(_change_basis(last.vectors, rotated)), last

    def recompute_value() -> tuple[BatchMatrix, Linearization]:
        linearization = linearize(point)
        return linearization.value, linearization

    error = last.curvature * (change**2).sum(axis=-1).max()
    return lax.cond(error <= max_error, extrapolate_value, recompute_value)


def linearize_log_det_prox(factors: BatchFloat, point: BatchMatrix) -> Linearization:
    """The function is the positive definite solution Rk of Rk − wk·Rk⁻¹ = point[k]."""
    (values, vectors), factors = _compute_eigenpairs(point), factors[:, None]
    root = jnp.sqrt(values**2 + 4 * factors)
    values = jnp.where(values > 0, (values + root) / 2, 2 * factors / (root - values))
    differences = 1 / (1 + factors[..., None] / compute_outer_product(values))
    value = multiply_by_transpose(vectors * jnp.sqrt(values)[:, None])
    return Linearization(point, value, vectors, differences, 1 / (8 * jnp.sqrt(factors.min())))


def linearize_negative_part(point: BatchMatrix) -> Linearization:
    """The function is the projection of −point onto the positive semidefinite cone."""
    values, vectors = _compute_eigenpairs(point)
    parts, magnitudes = jnp.maximum(-values, 0), jnp.abs(values) + jnp.finfo(point.dtype).tiny
    differences = -_add_pairs(parts) / _add_pairs(magnitudes)
    value = multiply_by_transpose(vectors * jnp.sqrt(parts)[:, None])
    return Linearization(point, value, vectors, differences, 1 / (2 * magnitudes.min()))


def factorize_negative_part(point: BatchMatrix) -> BatchMatrix:
    """Return Z with Z·Zᵀ equal to that projection. Its nonzero columns come first."""
    values, vectors = _compute_eigenpairs(point)
    return vectors * jnp.sqrt(jnp.maximum(-values, 0))[:, None]


def multiply_by_transpose(factor: Array) -> Array:
    """Return Z·Zᵀ, exactly symmetric."""
    return symmetrize_matrices(matmul_highest_precision(factor, factor.mT))


def _add_pairs(values: Array) -> BatchMatrix:
    return values[:, :, None] + values[:, None]


def _change_basis(basis: BatchMatrix, matrices: BatchMatrix) -> BatchMatrix:
    return matmul_highest_precision(matmul_highest_precision(basis, matrices), basis.mT)


def _compute_eigenpairs(matrices: BatchMatrix) -> tuple[Array, BatchMatrix]:
    return call_lapack(lambda A: tuple(jnp.linalg.eigh(A, symmetrize_input=False)), matrices)

"""Traceable linear algebra on batches of matrices, and the shape annotations of the solvers."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.core import Tracer
from jax.scipy.linalg import cho_solve
from jaxtyping import Bool, Float, Int

from jaxglasso.utils.matrices import call_lapack, get_diagonal, matmul_highest_precision

Matrix = Float[Array, "p p"]
FloatScalar = Float[Array, ""]
IntScalar = Int[Array, ""]
BoolScalar = Bool[Array, ""]

BatchMatrix = Float[Array, "batch p p"]
BatchMask = Bool[Array, "batch p p"]
BatchFloat = Float[Array, " batch"]
BatchInt = Int[Array, " batch"]
BatchBool = Bool[Array, " batch"]


def is_traced(*values: object) -> bool:
    """Return whether any leaf is traced by `jit`, `vmap` or `grad`."""
    return any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(values))


def map_over_batch(function: Callable, *batches: Any) -> Any:
    """Apply `function` to each element: in turn on a CPU, where that is faster, or vectorized."""
    if len(jax.tree.leaves(batches)[0]) == 1:
        result = function(*jax.tree.map(lambda batch: batch[0], batches))
        return jax.tree.map(lambda field: field[None], result)
    return lax.platform_dependent(
        *batches,
        cpu=lambda *batches: lax.map(lambda element: function(*element), batches),
        default=jax.vmap(function),
    )


def get_epsilon(array: Array) -> float:
    """Return the machine epsilon of the dtype of `array`."""
    return float(jnp.finfo(array.dtype).eps)


def compute_congruence(outer: Array, inner: Array) -> Array:
    """Return outer·inner·outer."""
    return matmul_highest_precision(matmul_highest_precision(outer, inner), outer)


def compute_cholesky(matrices: Array) -> Array:
    """Return the lower factors of symmetric matrices; NaN where one is not positive definite."""
    # LAPACK and cuSOLVER are column-major, so the transpose needs no copy.
    return call_lapack(lambda A: lax.linalg.cholesky(A.mT, symmetrize_input=False), matrices)


def compute_log_det(factors: Array) -> Array:
    """Return the log determinants of matrices from their Cholesky factors."""
    return 2 * jnp.log(get_diagonal(factors)).sum(axis=-1)


def invert_from_cholesky(factors: BatchMatrix) -> BatchMatrix:
    """Return the inverses of matrices from their Cholesky factors."""
    return lax.platform_dependent(factors, cpu=_invert_by_solves, default=_invert_by_product)


def _invert_by_solves(factors: BatchMatrix) -> BatchMatrix:
    # The barrier on the flat array fixes a row-major layout. Without it, XLA transposes the
    # inverse again at each use.
    inverse = call_lapack(lambda L: cho_solve((L, True), _broadcast_identity(L)).mT, factors)
    return lax.optimization_barrier(inverse.ravel()).reshape(factors.shape)


def _invert_by_product(factors: BatchMatrix) -> BatchMatrix:
    """Compute L⁻ᵀ·L⁻¹: on an accelerator a product is faster than a second triangular solve."""
    identity = _broadcast_identity(factors)
    inverse_factors = lax.linalg.triangular_solve(factors, identity, left_side=True, lower=True)
    return matmul_highest_precision(inverse_factors.mT, inverse_factors)


def _broadcast_identity(matrices: BatchMatrix) -> BatchMatrix:
    return jnp.broadcast_to(jnp.eye(matrices.shape[-1], dtype=matrices.dtype), matrices.shape)

"""A low-rank preconditioner for the Newton system.

With Θ scaled to a unit diagonal, the Hessian is close to the identity except along the leading
eigenvectors of W, where its curvature is small. Adding those directions, each weighted by the
square root of its eigenvalue, halves the number of CG steps.
"""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from jaxglasso.utils.linalg import (
    BatchInt,
    BatchMatrix,
    IntScalar,
    compute_cholesky,
    get_epsilon,
)
from jaxglasso.utils.matrices import (
    call_lapack,
    expand_to_matrix,
    get_diagonal,
    get_diagonal_mask,
    matmul_highest_precision,
)

Basis = Float[Array, "batch p rank"]

INITIAL_REFINEMENT_COUNT = 4  # steps of orthogonal iteration from random vectors
SMALL_RANK, LARGE_RANK = 16, 48
MIN_SIZE_FOR_LARGE_RANK = 400
JITTER_EPS_FACTOR = 100


class Eigenpairs(NamedTuple):
    """Estimates of the leading eigenpairs of W, in units in which Θ has a unit diagonal."""

    vectors: Basis
    values: Float[Array, "batch rank"]

    def compute_basis(self) -> Basis:
        """Return the matrix A of `apply_preconditioner`."""
        return self.vectors * jnp.sqrt(jnp.sqrt(jnp.maximum(self.values - 1, 0)))[:, None]


def create_random_eigenpairs(W: BatchMatrix) -> Eigenpairs:
    """Return the fixed random vectors from which orthogonal iteration starts."""
    batch_size, p, _ = W.shape
    rank = min(p, SMALL_RANK if p < MIN_SIZE_FOR_LARGE_RANK else LARGE_RANK)
    vectors = np.random.default_rng(0).normal(0, p**-0.5, (p, rank)).astype(W.dtype)
    return Eigenpairs(
        jnp.broadcast_to(vectors, (batch_size, p, rank)), jnp.zeros((batch_size, rank), W.dtype)
    )


def refine_eigenpairs(
    W: BatchMatrix, precision: BatchMatrix, eigenpairs: Eigenpairs, step_counts: BatchInt
) -> Eigenpairs:
    """Run `step_counts` steps of orthogonal iteration; on an accelerator, at most one.

    An inaccurate result affects only the number of CG steps.
    """
    deviation = jnp.sqrt(get_diagonal(precision))[..., None]

    def body_fun(step_index: IntScalar | int, state: Eigenpairs) -> Eigenpairs:
        image = deviation * matmul_highest_precision(W, deviation * state.vectors)
        gram = matmul_highest_precision(image.mT, image)
        jitter = JITTER_EPS_FACTOR * get_epsilon(W)
        factor = compute_cholesky(jnp.where(get_diagonal_mask(gram), (1 + jitter) * gram, gram))
        solve = partial(lax.linalg.triangular_solve, lower=True, transpose_a=True)
        vectors = call_lapack(solve, factor, image)
        is_active = step_index < step_counts
        return Eigenpairs(
            jnp.where(expand_to_matrix(is_active), jnp.nan_to_num(vectors), state.vectors),
            jnp.where(is_active[:, None], jnp.nan_to_num(get_diagonal(factor)), state.values),
        )

    return lax.platform_dependent(
        cpu=lambda: lax.fori_loop(jnp.int32(0), step_counts.max(), body_fun, eigenpairs),
        default=lambda: body_fun(0, eigenpairs),
    )


def apply_preconditioner(basis: Basis, residual: BatchMatrix) -> BatchMatrix:
    """Return A·Aᵀ·R + R·A·Aᵀ, the low-rank term that is added to the residual R."""
    image = matmul_highest_precision(residual, basis)
    return matmul_highest_precision(
        jnp.concatenate([basis, image], axis=-1), jnp.concatenate([image.mT, basis.mT], axis=-2)
    )

"""The dual problem that both methods solve.

Maximize log det(S + U) subject to |U| ≤ Λ. At the optimum W = S + U is the covariance, and the
precision Θ = W⁻¹ is zero wherever U lies strictly inside the box.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxglasso.utils.linalg import BatchFloat, BatchMatrix, get_epsilon
from jaxglasso.utils.matrices import (
    DEFINITENESS_EPS_FACTOR,
    compute_outer_product,
    expand_to_matrix,
    get_diagonal,
    get_diagonal_mask,
)

# |W| < 1 in scaled units, so a bound this far beyond |S| is never active. It replaces infinite
# penalties, which would produce NaN.
INACTIVE_BOUND = 1e3


class DualProblem(NamedTuple):
    """A batch of problems, scaled so that the optimal W has a unit diagonal.

    The diagonal penalty is part of `S`, so the diagonals of `bound` and of U are zero.
    """

    S: BatchMatrix
    bound: BatchMatrix

    def project_to_box(self, dual: BatchMatrix) -> BatchMatrix:
        """Return the nearest point of the box."""
        return jnp.clip(dual, -self.bound, self.bound)

    def shrink_off_diagonal(self, factor: BatchFloat) -> "DualProblem":
        """Multiply the off-diagonal entries of `S` and `bound` by a continuation factor."""
        factor = expand_to_matrix(factor)
        S = jnp.where(get_diagonal_mask(self.S), 1, factor * self.S)
        return DualProblem(S, factor * self.bound)


class PrimalDualPair(NamedTuple):
    """A point U of the box, and a symmetric precision that is zero where U is interior."""

    dual: BatchMatrix
    precision: BatchMatrix


def compute_penalty(lam: Array, weights: Array) -> Array:
    """Return Λ = lam·weights, in which an infinite weight forces a zero even at lam = 0."""
    is_forced_zero = jnp.isposinf(weights)
    return jnp.where(is_forced_zero, jnp.inf, lam * jnp.where(is_forced_zero, 0, weights))


def compute_scale(S: BatchMatrix, penalty: BatchMatrix) -> BatchMatrix:
    """Return √(wii·wjj) at the optimum, which converts a scaled W to the units of `S`."""
    return compute_outer_product(jnp.sqrt(get_diagonal(S) + get_diagonal(penalty)))


def create_dual_problem(S: BatchMatrix, penalty: BatchMatrix, scale: BatchMatrix) -> DualProblem:
    """Scale symmetric `S` and `penalty` by `compute_scale`."""
    is_diagonal = get_diagonal_mask(S)
    scaled = jnp.where(is_diagonal, 1, S / scale)
    bound = jnp.minimum(penalty / scale, 2 * jnp.abs(scaled) + INACTIVE_BOUND)
    return DualProblem(scaled, jnp.where(is_diagonal, 0, bound))


def get_definiteness_margin(matrices: BatchMatrix) -> float:
    """Return the eigenvalue below which a scaled W is singular up to rounding error."""
    return DEFINITENESS_EPS_FACTOR * get_epsilon(matrices) * matrices.shape[-1] ** 0.5

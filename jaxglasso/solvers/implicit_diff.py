"""Derivatives of the solution, by implicit differentiation on its support (arXiv 2307.02130).

On the support, W = S + Λ·sign(Θ). Differentiating gives W·dΘ·W = −(dS + dΛ·sign(Θ)) there, and dΘ
is zero elsewhere. Only the solution enters, so no iteration is stored.
"""

import jax
import jax.numpy as jnp
from jax import lax

from jaxglasso.solvers import preconditioner
from jaxglasso.solvers.conjugate_gradient import NewtonSystem, solve_newton_system
from jaxglasso.utils.linalg import BatchMatrix, compute_congruence, get_epsilon
from jaxglasso.utils.matrices import compute_inverse_scale, symmetrize_matrices

MAX_CG_STEPS = 2000
CG_REDUCTION_EPS_FACTOR = 10


@jax.custom_jvp
def attach_derivatives(
    S: BatchMatrix, penalty: BatchMatrix, theta: BatchMatrix, W: BatchMatrix
) -> tuple[BatchMatrix, BatchMatrix]:
    """Return the optimal `theta` and `W` as differentiable functions of `S` and `penalty`."""
    return theta, W


@attach_derivatives.defjvp
def _compute_jvp(primals: tuple[BatchMatrix, ...], tangents: tuple[BatchMatrix, ...]) -> tuple:
    theta, W = attach_derivatives(*primals)
    S_tangent, penalty_tangent, _, _ = tangents
    is_support = theta != 0

    def apply_operator(X: BatchMatrix) -> BatchMatrix:
        return jnp.where(is_support, compute_congruence(W, jnp.where(is_support, X, 0)), X)

    def solve_system(_: object, rhs: BatchMatrix) -> BatchMatrix:
        # A cotangent can be asymmetric, but the preconditioner needs a symmetric residual.
        solution = _solve_on_support(theta, W, jnp.where(is_support, symmetrize_matrices(rhs), 0))
        return jnp.where(is_support, solution, rhs)

    rhs = jnp.where(
        is_support, symmetrize_matrices(S_tangent + penalty_tangent * jnp.sign(theta)), 0
    )
    theta_tangent = -lax.custom_linear_solve(apply_operator, rhs, solve_system, symmetric=True)
    return (theta, W), (theta_tangent, -compute_congruence(W, theta_tangent))


def _solve_on_support(theta: BatchMatrix, W: BatchMatrix, rhs: BatchMatrix) -> BatchMatrix:
    """Return the X on the support for which W·X·W = rhs there.

    X = Θ·(rhs + D)·Θ, with the D outside the support that makes X zero there. That is the Newton
    system, which is far better conditioned.
    """
    is_active = jnp.ones(len(W), bool)
    step_counts = jnp.full(len(W), preconditioner.INITIAL_REFINEMENT_COUNT, jnp.int32)
    eigenpairs = preconditioner.create_random_eigenpairs(W)
    basis = preconditioner.refine_eigenpairs(W, theta, eigenpairs, step_counts).compute_basis()

    inverse_scale = compute_inverse_scale(theta)
    theta, rhs = theta * inverse_scale, rhs / inverse_scale
    norm = jnp.abs(rhs).max(axis=(-2, -1), keepdims=True)
    norm = jnp.maximum(norm, jnp.finfo(rhs.dtype).tiny)
    system = NewtonSystem(theta, theta == 0, -compute_congruence(theta, rhs / norm), basis)
    reduction = jnp.full(len(W), CG_REDUCTION_EPS_FACTOR * get_epsilon(theta), theta.dtype)
    correction, _ = solve_newton_system(system, reduction, MAX_CG_STEPS, is_active)
    return compute_congruence(theta, rhs / norm + correction) / inverse_scale * norm

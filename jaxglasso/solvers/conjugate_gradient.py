"""Conjugate gradients for the Newton system Θ·D·Θ = R on the free entries of D."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxglasso.solvers.preconditioner import Basis, apply_preconditioner
from jaxglasso.utils.linalg import (
    BatchBool,
    BatchFloat,
    BatchInt,
    BatchMask,
    BatchMatrix,
    BoolScalar,
    compute_congruence,
)
from jaxglasso.utils.matrices import expand_to_matrix, sum_entries


class NewtonSystem(NamedTuple):
    """A batch of systems in which Θ has a unit diagonal.

    The matrices and products have the dtype of `theta`, which can be bfloat16. Inner products and
    step sizes are at least float32.
    """

    theta: BatchMatrix
    is_free: BatchMask
    rhs: BatchMatrix
    preconditioner_basis: Basis | None


class _ConjugateGradientState(NamedTuple):
    solution: BatchMatrix
    residual: BatchMatrix
    direction: BatchMatrix
    inner_product: BatchFloat  # of the previous residual and its preconditioned value
    squared_norm: BatchFloat  # of the residual
    step_count: BatchInt
    is_active: BatchBool


def solve_newton_system(
    system: NewtonSystem, reduction: BatchFloat, max_steps: int, is_active: BatchBool
) -> tuple[BatchMatrix, BatchInt]:
    """Return D, once the residual norm has decreased by the factor `reduction`, and the steps."""
    theta, is_free, rhs, basis = system
    matrix_dtype, scalar_dtype = theta.dtype, reduction.dtype

    def compute_inner_product(left: Array, right: Array) -> BatchFloat:
        return sum_entries(left.astype(scalar_dtype) * right.astype(scalar_dtype))

    def cond_fun(state: _ConjugateGradientState) -> BoolScalar:
        return state.is_active.any()

    def body_fun(state: _ConjugateGradientState) -> _ConjugateGradientState:
        preconditioned, inner_product = state.residual, state.squared_norm
        if basis is not None:
            preconditioned += jnp.where(is_free, apply_preconditioner(basis, state.residual), 0)
            inner_product = compute_inner_product(state.residual, preconditioned)
        beta = jnp.where(state.is_active, inner_product / state.inner_product, 0)
        direction = (preconditioned + expand_to_matrix(beta) * state.direction).astype(matrix_dtype)
        image = compute_congruence(theta, direction)
        curvature = compute_inner_product(direction, image)
        # Rounding an ill-conditioned Θ to bfloat16 can make the system indefinite.
        is_active = state.is_active & (curvature > 0)
        alpha = expand_to_matrix(jnp.where(is_active, inner_product / curvature, 0))
        residual = jnp.where(is_free, state.residual - alpha * image, 0).astype(matrix_dtype)
        squared_norm = compute_inner_product(residual, residual)
        step_count = state.step_count + state.is_active
        return _ConjugateGradientState(
            solution=(state.solution + alpha * direction).astype(matrix_dtype),
            residual=residual,
            direction=direction,
            inner_product=inner_product,
            squared_norm=squared_norm,
            step_count=step_count,
            is_active=is_active & (squared_norm > target_norm) & (step_count < max_steps),
        )

    residual, zeros = jnp.where(is_free, rhs, 0), jnp.zeros_like(rhs)
    initial_norm = compute_inner_product(residual, residual)
    target_norm = reduction**2 * initial_norm
    initial_state = _ConjugateGradientState(
        solution=zeros,
        residual=residual,
        direction=zeros,
        inner_product=initial_norm,
        squared_norm=initial_norm,
        step_count=jnp.zeros(len(theta), jnp.int32),
        is_active=is_active & (initial_norm > 0),
    )
    final_state = lax.while_loop(cond_fun, body_fun, initial_state)
    return final_state.solution.astype(scalar_dtype), final_state.step_count

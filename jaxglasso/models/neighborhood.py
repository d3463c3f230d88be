"""Neighborhood selection (Meinshausen and Bühlmann 2006): a lasso of each variable on the others.

The auxiliary matrix holds the coefficients in rows. The precision is the mean of the two estimates
−βij / σi² of each entry, so its edges follow the "or" rule. It need not be positive definite, and
therefore the model has no likelihood.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jaxglasso.models.model import Attempt, Model, SolverContext
from jaxglasso.solvers.coordinate_descent import CoordinateDescent
from jaxglasso.solvers.dense_regression import solve_dense_regressions
from jaxglasso.solvers.dual_problem import compute_penalty
from jaxglasso.solvers.initialization import PathHistory
from jaxglasso.solvers.neighborhood_regression import solve_regressions
from jaxglasso.solvers.path import PathInputs
from jaxglasso.solvers.solution import Solution, Status
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.linalg import FloatScalar, Matrix, map_over_batch
from jaxglasso.utils.matrices import (
    get_diagonal,
    get_diagonal_mask,
    matmul_highest_precision,
    symmetrize_matrices,
)

MAX_SPARSE_DEGREE = 256  # for coordinate descent; ADMM is faster for denser solutions
ADMM = "admm"


@dataclass(frozen=True)
class NeighborhoodSelection(Model):
    """Separate regressions, which approximate the graphical lasso."""

    name = "neighborhood"
    default_criterion = "stars"
    criterion_names = ("stars", "codelength", "bayes")
    has_auxiliary = True

    def get_attempts(self, context: SolverContext) -> list[Attempt]:
        """Coordinate descent often stops at float32's rounding error, which float64 finishes."""
        is_large = context.size > MAX_SPARSE_DEGREE
        sparse = CoordinateDescent(MAX_SPARSE_DEGREE) if is_large else CoordinateDescent()
        attempts = [Attempt(sparse, context.dtype), Attempt(sparse, "float64")]
        attempts.insert(0 if context.is_accelerated else 2, Attempt(ADMM, context.dtype))
        return [*attempts, Attempt(CoordinateDescent(), "float64")]

    def solve_at_lam(
        self, method: Any, inputs: PathInputs, history: PathHistory, lam: AnyArray
    ) -> Solution:
        weights = jnp.broadcast_to(inputs.weights, inputs.S.shape)
        elements = inputs.S, weights, history.auxiliary, lam, inputs.max_iter
        solve = partial(_solve_element, method, inputs.tol)
        if method == ADMM:
            return map_over_batch(solve, *elements)
        return lax.map(lambda element: solve(*element), elements)


def _solve_element(
    method: Any, tol: Array, S: Matrix, weights: Matrix, beta: Matrix, lam: Array, max_iter: Array
) -> Solution:
    arguments = S, weights, beta, lam, tol, jnp.where(jnp.isnan(lam), 0, max_iter)
    if method == ADMM:
        result = solve_dense_regressions(*arguments)
    else:
        result = solve_regressions(*arguments, method.max_degree)
    is_finite = jnp.isfinite(result.beta).all()
    beta = jnp.where(is_finite, result.beta, 0)
    variance = get_diagonal(S) - (beta * S).sum(axis=1)
    gap = compute_lasso_gap(S, compute_penalty(lam, weights), beta, variance)
    status = jnp.where(result.is_converged & is_finite, int(Status.CONVERGED), int(Status.STALLED))
    return Solution(
        precision=symmetrize_matrices((get_diagonal_mask(S) - beta) / variance[:, None]),
        covariance=S,
        auxiliary=beta,
        log_det=jnp.full_like(gap, jnp.nan),
        gap=jnp.where(result.is_converged & is_finite, gap, jnp.inf),
        n_iter=jnp.int32(0),  # `max_iter` applies to each attempt
        step_count=jnp.int32(0),
        status=status.astype(jnp.int32),
    )


def compute_lasso_gap(S: Matrix, penalty: Matrix, beta: Matrix, variance: Array) -> FloatScalar:
    """Sum the duality gaps of the regressions, with each residual scaled to be feasible."""
    gradient = jnp.where(get_diagonal_mask(S), 0, S - matmul_highest_precision(beta, S))
    is_violated = jnp.abs(gradient) > penalty
    factor = jnp.where(is_violated, penalty / jnp.abs(gradient), 1).min(axis=1)
    products = (beta * gradient).sum(axis=1)
    norms = jnp.where(beta != 0, penalty * jnp.abs(beta), 0).sum(axis=1)
    return jnp.abs(norms - factor * products + (1 - factor) ** 2 * (variance - products) / 2).sum()

"""The Meinshausen-Bühlmann regressions by ADMM, whose cost does not depend on their sparsity."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax

from jaxglasso.solvers.neighborhood_regression import RegressionResult, standardize_regressions
from jaxglasso.utils.linalg import (
    FloatScalar,
    IntScalar,
    Matrix,
    compute_cholesky,
    invert_from_cholesky,
)
from jaxglasso.utils.matrices import get_diagonal_mask, matmul_highest_precision

# A run that meets the tolerance within this limit converges fast enough for its error to be at most
# about 20 times its last change.
MAX_ITERATIONS = 200
CHANGE_TOL_FRACTION = 0.01  # of `tol`
RELAXATION = 1.8
RHO_PER_LAM, MIN_RHO, MAX_RHO = 25, 0.1, 1.5


class _SplittingState(NamedTuple):
    beta: Matrix
    dual: Matrix  # the gradient of the loss, over −ρ
    change: FloatScalar
    n_iter: IntScalar


def solve_dense_regressions(
    S: Matrix,
    weights: Matrix,
    initial_beta: Matrix,
    lam: FloatScalar,
    tol: FloatScalar,
    max_iter: IntScalar,
) -> RegressionResult:
    """Solve the problem of `solve_regressions`, with one matrix product for each iteration."""
    (S, penalty), ratio = standardize_regressions(S, weights, lam)
    is_diagonal = get_diagonal_mask(S)
    is_penalized = jnp.isfinite(penalty) & (penalty > 0)
    mean_penalty = jnp.where(is_penalized, penalty, 0).sum() / jnp.maximum(is_penalized.sum(), 1)
    rho = jnp.clip(RHO_PER_LAM * mean_penalty, MIN_RHO, MAX_RHO)
    bound = jnp.where(is_diagonal, jnp.inf, penalty / rho)
    # With A = ρ·(S + ρI)⁻¹, the ridge step from V is I + (V − I)·A.
    smoother = rho * invert_from_cholesky(compute_cholesky(S + rho * is_diagonal)[None])[0]

    def body_fun(state: _SplittingState) -> _SplittingState:
        start = state.beta - state.dual - is_diagonal
        ridge = is_diagonal + matmul_highest_precision(start, smoother)
        point = RELAXATION * ridge + (1 - RELAXATION) * state.beta + state.dual
        dual = jnp.clip(point, -bound, bound)
        change = jnp.abs(point - state.beta - state.dual).max()
        return _SplittingState(point - dual, dual, change, state.n_iter + 1)

    beta, change_tol = initial_beta / ratio, CHANGE_TOL_FRACTION * tol
    dual = jnp.clip((S - matmul_highest_precision(beta, S)) / rho, -bound, bound)
    state = lax.while_loop(
        lambda state: (
            (state.change > change_tol) & (state.n_iter < jnp.minimum(max_iter, MAX_ITERATIONS))
        ),
        body_fun,
        _SplittingState(beta, dual, jnp.array(jnp.inf, S.dtype), jnp.int32(0)),
    )
    return RegressionResult(state.beta * ratio, state.change <= change_tol, jnp.bool_(True))

"""The Meinshausen-Bühlmann approximation: each variable's lasso, with W fixed at S."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax

from jaxglasso.solvers import lasso, working_sets
from jaxglasso.solvers.coordinate_descent import estimate_remaining_error
from jaxglasso.solvers.dual_problem import DualProblem, compute_penalty
from jaxglasso.solvers.working_sets import SparseCoefficients
from jaxglasso.utils.linalg import BoolScalar, FloatScalar, IntScalar, Matrix, get_epsilon
from jaxglasso.utils.matrices import compute_outer_product, get_diagonal

ERROR_TOL_FRACTION = 0.1  # of `tol`, for the estimated error of a coefficient
LASSO_TOL_FRACTION = 0.001  # of `tol`, for the change of a coefficient in one pass
MAX_MEAN_DEGREE_FRACTION = 0.4  # of `max_degree`, which also has room for a cold start's excess


class _RegressionState(NamedTuple):
    beta: SparseCoefficients
    change: FloatScalar
    error: FloatScalar
    n_iter: IntScalar
    is_running: BoolScalar
    is_dense: BoolScalar


class RegressionResult(NamedTuple):
    """The coefficients of each variable, in rows."""

    beta: Matrix
    is_converged: BoolScalar
    is_dense: BoolScalar  # whether the run stopped because of its `max_degree`


def standardize_regressions(
    S: Matrix, weights: Matrix, lam: FloatScalar
) -> tuple[DualProblem, Matrix]:
    """Return the problem with a unit diagonal, and the factors that restore the units of β."""
    deviation = jnp.sqrt(get_diagonal(S))
    scale = compute_outer_product(deviation)
    problem = DualProblem(S / scale, compute_penalty(lam, weights) / scale)
    return problem, deviation[:, None] / deviation


def solve_regressions(
    S: Matrix,
    weights: Matrix,
    initial_beta: Matrix,
    lam: FloatScalar,
    tol: FloatScalar,
    max_iter: IntScalar,
    max_degree: int | None,
) -> RegressionResult:
    """Minimize ½·βᵀSβ − sⱼᵀβ + Σ Λⱼ|β| with βⱼ = 0 in each row j.

    With `max_degree`, the run fails at once if the solution is too dense for it.
    """
    problem, ratio = standardize_regressions(S, weights, lam)
    error_tol, lasso_tol = ERROR_TOL_FRACTION * tol, LASSO_TOL_FRACTION * tol

    def solve_block(is_dense: BoolScalar, block: tuple[IntScalar, SparseCoefficients]) -> tuple:
        start_index, beta = block

        def body_fun(state: _RegressionState) -> _RegressionState:
            update = lasso.solve_block(
                problem.S, problem, start_index, state.beta, lasso_tol, lasso.UNLIMITED_UPDATES
            )
            error, n_iter = estimate_remaining_error(update.change, state.change), state.n_iter + 1
            is_rounding_error = (state.change <= update.change) & (
                update.change < get_epsilon(S) ** 0.5
            )
            is_dense = state.is_dense
            if max_degree is not None:
                mean_degree = (update.beta.value != 0).sum(axis=0).mean()
                is_dense = (update.update_count >= lasso.UNLIMITED_UPDATES) | (
                    (n_iter > 1) & (mean_degree > MAX_MEAN_DEGREE_FRACTION * max_degree)
                )
            is_running = (error > error_tol) & ~is_rounding_error & (n_iter < max_iter) & ~is_dense
            return _RegressionState(update.beta, update.change, error, n_iter, is_running, is_dense)

        infinity, is_running = jnp.array(jnp.inf, S.dtype), (max_iter > 0) & ~is_dense
        state = _RegressionState(beta, infinity, infinity, jnp.int32(0), is_running, is_dense)
        state = lax.while_loop(lambda state: state.is_running, body_fun, state)
        return state.is_dense, (state.beta, state.error <= error_tol)

    blocks = (
        working_sets.get_block_starts(len(S)),
        working_sets.convert_from_dense(initial_beta / ratio, max_degree),
    )
    is_dense, (coefficients, is_converged) = lax.scan(solve_block, jnp.bool_(False), blocks)
    beta = working_sets.convert_to_dense(coefficients, len(S)) * ratio
    return RegressionResult(beta, is_converged.all() & ~is_dense, is_dense)

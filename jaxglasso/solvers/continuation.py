"""The graphical lasso at one λ, for both methods: start, iterate, certify and report a status.

The outer loop runs the method and checks its result. One pass is enough unless the
certificate fails, which tightens the target, or no starting point is positive definite, which
starts a continuation: problems with shrunk off-diagonal entries are solved until the continuation
factor reaches 1.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax

from jaxglasso.solvers import dual_problem
from jaxglasso.solvers.dual_problem import DualProblem, PrimalDualPair
from jaxglasso.solvers.initialization import PathHistory, StartingPoint, compute_starting_point
from jaxglasso.solvers.method import Method, StoppingRule
from jaxglasso.solvers.path import RUNNING, PathInputs, create_unfinished_solution
from jaxglasso.solvers.solution import Certificate, Solution, Status
from jaxglasso.utils.linalg import (
    BatchFloat,
    BatchInt,
    FloatScalar,
    IntScalar,
    get_epsilon,
)
from jaxglasso.utils.matrices import expand_to_matrix, get_diagonal, symmetrize_matrices

MAX_RETRIES = 3  # after a failed certificate, each at RETRY_TARGET_FACTOR times the last target
RETRY_TARGET_FACTOR = 0.25
MAX_OUTER_ITERATIONS = 200
CONTINUATION_TOL = 0.1
INCREMENT_GROWTH_FACTOR, MIN_INCREMENT_EPS_FACTOR = 2, 4  # for the continuation factor

Certifier = Callable[[DualProblem, PrimalDualPair, FloatScalar], Certificate]


class _OuterLoopState(NamedTuple):
    solution: Solution
    solution_lam: BatchFloat  # the λ of the matrices in `solution`, which start as the history's
    factor: BatchFloat  # the continuation factor to try next
    solved_factor: BatchFloat  # the largest one that has been solved
    retry_count: BatchInt
    iteration: IntScalar


def solve_with_continuation(
    method: Method, certify: Certifier, inputs: PathInputs, history: PathHistory, lam: BatchFloat
) -> Solution:
    """Minimize tr(SΘ) − log det Θ + Σ Λ·|Θ|, warm-started from `history`."""

    def body_fun(state: _OuterLoopState) -> _OuterLoopState:
        previous, factor = state.solution, state.factor
        is_running, is_final = previous.status == RUNNING, factor == 1
        # The barrier ties the inputs to the iteration. Otherwise XLA hoists every matrix that is
        # derived from them out of the loop, where it stays allocated.
        S, weights, _ = lax.optimization_barrier((inputs.S, inputs.weights, state.iteration))
        S, weights = symmetrize_matrices(S), symmetrize_matrices(weights)
        penalty = dual_problem.compute_penalty(expand_to_matrix(lam), weights)
        scale = dual_problem.compute_scale(S, penalty)
        problem = dual_problem.create_dual_problem(S, penalty, scale)
        is_valid = (jnp.isfinite(problem.S * scale) & (problem.bound >= 0)).all(axis=(-2, -1))
        is_valid &= ((get_diagonal(penalty) >= 0) & (get_diagonal(scale) > 0)).all(axis=-1)
        updated_history = history._replace(
            covariance=previous.covariance, precision=previous.precision, lam=state.solution_lam
        )
        start = _shrink_start(compute_starting_point(problem, scale, updated_history, lam), factor)
        target = inputs.tol * RETRY_TARGET_FACTOR ** state.retry_count.astype(lam.dtype)
        target = jnp.where(is_final, target, CONTINUATION_TOL)
        rule = StoppingRule(target, inputs.max_iter - previous.n_iter, is_running & is_valid)

        # Only one of the two problems is allocated while the method runs.
        shrunk_problem = problem.shrink_off_diagonal(factor)
        result = method.solve_dual(shrunk_problem, start, rule)
        problem = shrunk_problem.shrink_off_diagonal(1 / factor)
        certificate = certify(problem, result.pair, inputs.tol)

        is_updated, is_within_tolerance = (
            rule.is_active & result.is_feasible,
            result.error <= target,
        )
        solved_factor = jnp.where(is_updated, factor, state.solved_factor)
        next_factor = jnp.where(
            is_updated,
            jnp.minimum(factor + INCREMENT_GROWTH_FACTOR * (factor - state.solved_factor), 1),
            (factor + state.solved_factor) / 2,
        )
        retry_count = state.retry_count + (is_updated & is_final)
        n_iter = previous.n_iter + result.n_iter
        is_stalled = jnp.where(
            is_updated,
            ~is_within_tolerance | (retry_count > MAX_RETRIES),
            next_factor - solved_factor < MIN_INCREMENT_EPS_FACTOR * get_epsilon(factor),
        ) | (state.iteration >= MAX_OUTER_ITERATIONS)
        conditions = {  # the first true condition determines the status
            Status.INVALID_INPUT: ~is_valid,
            Status.CONVERGED: is_updated & is_final & is_within_tolerance & certificate.is_optimal,
            Status.UNBOUNDED: is_updated & certificate.is_unbounded,
            Status.MAX_ITER_REACHED: is_updated & (n_iter >= inputs.max_iter),
            Status.SINGULAR: is_stalled & (solved_factor < 1),
            Status.STALLED: is_stalled,
        }
        status = jnp.full_like(previous.status, RUNNING)
        for value, condition in reversed(conditions.items()):
            status = jnp.where(condition, int(value), status)

        covariance = (problem.S + result.pair.dual / expand_to_matrix(factor)) * scale
        log_det = certificate.log_det - jnp.log(get_diagonal(scale)).sum(axis=-1)
        matrix_mask = expand_to_matrix(is_updated)
        solution = Solution(
            precision=jnp.where(matrix_mask, result.pair.precision / scale, previous.precision),
            covariance=jnp.where(matrix_mask, covariance, previous.covariance),
            auxiliary=None,
            log_det=jnp.where(is_updated, log_det, previous.log_det),
            gap=jnp.where(is_updated & is_final, certificate.gap, previous.gap),
            n_iter=n_iter,
            step_count=previous.step_count + result.step_count,
            status=jnp.where(is_running, status, previous.status),
        )
        solution_lam = jnp.where(is_updated, lam, state.solution_lam)
        return _OuterLoopState(
            solution, solution_lam, next_factor, solved_factor, retry_count, state.iteration + 1
        )

    initial_state = _OuterLoopState(
        solution=create_unfinished_solution(history),
        solution_lam=history.lam,
        factor=jnp.ones_like(lam),
        solved_factor=jnp.zeros_like(lam),
        retry_count=jnp.zeros(len(lam), jnp.int32),
        iteration=jnp.int32(0),
    )
    final_state = lax.while_loop(
        lambda state: (state.solution.status == RUNNING).any(), body_fun, initial_state
    )
    return final_state.solution


def _shrink_start(start: StartingPoint, factor: BatchFloat) -> StartingPoint:
    """Map a starting point into the box of `DualProblem.shrink_off_diagonal`."""
    factor = expand_to_matrix(factor)
    return start._replace(dual=factor * start.dual, fallback_dual=factor * start.fallback_dual)

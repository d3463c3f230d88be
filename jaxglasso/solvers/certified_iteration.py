"""The outer loop of ADMM on one problem: start, iterate, certify and report a status."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxglasso.solvers import admm
from jaxglasso.solvers.admm import Iterate, SplitProblem, SplitState
from jaxglasso.solvers.dual_problem import PrimalDualPair
from jaxglasso.solvers.initialization import PathHistory
from jaxglasso.solvers.method import ErrorHistory, StoppingRule, create_error_history
from jaxglasso.solvers.path import RUNNING
from jaxglasso.solvers.solution import Certificate, Solution, Status
from jaxglasso.utils.linalg import BoolScalar, FloatScalar, IntScalar, get_epsilon
from jaxglasso.utils.matrices import expand_to_matrix, get_diagonal, get_diagonal_mask

STEPS_PER_ITERATION = 10
MAX_STALLED_STEPS = 1000
# An error below this multiple of the machine epsilon can be rounding error, so it stalls sooner.
ROUNDING_EPS_FACTOR, MAX_ROUNDING_STEPS = 3000, 12
MAX_RETRIES, RETRY_TARGET_FACTOR = 8, 0.4  # after a failed certificate

# It also returns the iterate that it certified, in which U can have been made feasible.
Certifier = Callable[[SplitProblem, Iterate, FloatScalar], tuple[Iterate, Certificate]]


class _OuterLoopState(NamedTuple):
    split: SplitState
    errors: ErrorHistory
    iterate: Iterate
    certificate: Certificate
    target: FloatScalar
    retry_count: IntScalar
    status: IntScalar


def solve_split_problem(
    problem: SplitProblem,
    certify: Certifier,
    history: PathHistory,
    tol: FloatScalar,
    max_iter: IntScalar,
    has_valid_penalty: BoolScalar,
) -> Solution:
    """Step until the estimated error is below `tol` and the certificate holds.

    Each field of the result has a leading axis of the problem's K matrices.
    """
    max_steps = STEPS_PER_ITERATION * jnp.minimum(max_iter, 2**30 // STEPS_PER_ITERATION)
    is_valid = jnp.isfinite(problem.S).all() & (get_diagonal(problem.S) > 0).all()
    is_valid &= has_valid_penalty & (problem.factors > 0).all()

    def record_step(state: tuple[SplitState, ErrorHistory]) -> tuple[SplitState, ErrorHistory]:
        split, error = admm.take_step(problem, state[0])
        return split, state[1].append_error(error)

    def body_fun(state: _OuterLoopState) -> _OuterLoopState:
        rule = StoppingRule(state.target, max_steps, is_valid)

        def cond_fun(state: tuple[SplitState, ErrorHistory]) -> BoolScalar:
            is_rounding = state[1].best_error < ROUNDING_EPS_FACTOR * get_epsilon(tol)
            limit = jnp.where(is_rounding, MAX_ROUNDING_STEPS, MAX_STALLED_STEPS)
            return state[1].should_continue(rule, limit)

        split, errors = lax.while_loop(cond_fun, record_step, (state.split, state.errors))
        iterate, certificate = certify(problem, admm.get_iterate(problem, split), tol)
        conditions = {  # the first true condition determines the status
            Status.INVALID_INPUT: ~is_valid,
            Status.CONVERGED: errors.meets_target(tol) & certificate.is_optimal,
            Status.UNBOUNDED: certificate.is_unbounded,
            Status.MAX_ITER_REACHED: errors.n_iter >= max_steps,
            Status.STALLED: ~errors.meets_target(state.target) | (state.retry_count >= MAX_RETRIES),
        }
        status = jnp.select(list(conditions.values()), list(map(jnp.int32, conditions)), RUNNING)
        target, retry_count = RETRY_TARGET_FACTOR * errors.error, state.retry_count + 1
        return _OuterLoopState(split, errors, iterate, certificate, target, retry_count, status)

    start = _create_start(problem, history)
    certificate = jax.tree.map(
        jnp.zeros_like, jax.eval_shape(lambda: certify(problem, start, tol)[1])
    )
    counters = jnp.int32(0), jnp.int32(RUNNING)
    state = _OuterLoopState(
        admm.create_state(start), create_error_history(tol), start, certificate, tol, *counters
    )
    state = lax.while_loop(lambda state: state.status == RUNNING, body_fun, state)
    ((dual, precision), factor), step_count = state.iterate, state.errors.n_iter
    n_iter, certificate = -(-step_count // STEPS_PER_ITERATION), state.certificate
    scalars = certificate.log_det, certificate.gap, n_iter, step_count, state.status
    covariance = problem.S + dual / expand_to_matrix(problem.factors)
    return Solution(
        precision, covariance, factor, *(jnp.broadcast_to(item, len(dual)) for item in scalars)
    )


def _create_start(problem: SplitProblem, history: PathHistory) -> Iterate:
    """Return the last solution if there is a usable one, or else the diagonal solution."""
    precision, factor = history.precision, history.auxiliary
    dual = expand_to_matrix(problem.factors) * (history.covariance - problem.S)
    diagonal = get_diagonal(precision) - (0 if factor is None else (factor**2).sum(axis=-1))
    is_warm = (diagonal > 0).all() & jnp.isfinite(history.lam).all()
    is_warm &= jnp.isfinite(dual + precision).all()
    is_diagonal: Array = get_diagonal_mask(dual)
    pair = PrimalDualPair(
        jnp.where(is_warm & ~is_diagonal, dual, 0),
        jnp.where(is_warm, precision, jnp.where(is_diagonal, 1 / problem.S, 0)),
    )
    return Iterate(pair, None if factor is None else jnp.where(is_warm, factor, 0))

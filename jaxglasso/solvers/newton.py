"""Projected Newton on the dual, from matrix products and one Cholesky factorization site.

Each pass of the loop factorizes one trial point for every batch element. An element that accepts
its trial point gets a new direction; one that rejects it halves its step size, so the line search
needs no loop of its own. A finished element is masked and keeps its iterate.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxglasso.solvers import preconditioner
from jaxglasso.solvers.conjugate_gradient import NewtonSystem, solve_newton_system
from jaxglasso.solvers.dual_problem import DualProblem, PrimalDualPair, get_definiteness_margin
from jaxglasso.solvers.initialization import StartingPoint
from jaxglasso.solvers.method import ErrorHistory, MethodResult, StoppingRule, create_error_history
from jaxglasso.solvers.preconditioner import Eigenpairs
from jaxglasso.utils.linalg import (
    BatchBool,
    BatchFloat,
    BatchInt,
    BatchMask,
    BatchMatrix,
    IntScalar,
    compute_cholesky,
    compute_log_det,
    get_epsilon,
    invert_from_cholesky,
)
from jaxglasso.utils.matrices import (
    compute_inverse_scale,
    expand_to_matrix,
    get_diagonal,
    sum_entries,
    symmetrize_matrices,
)

MAX_CG_STEPS = 30
CG_REDUCTION = 0.15
MIN_FINAL_CG_REDUCTION, MAX_FINAL_CG_REDUCTION = 0.05, 0.5
FINAL_STEP_MARGIN = 0.7  # the last step reduces the error to this fraction of the target
MIN_CG_STEPS_FOR_REFINEMENT = 6
ACTIVE_SET_STEP_SIZE = 0.3  # an entry is free if this fraction of a gradient step stays in the box
# Bounds on the ratio of the error in a partial correlation to the residual. The measured ratio
# is about 2 on real data and up to 24 on the most ill-conditioned inputs.
MIN_AMPLIFICATION, MAX_AMPLIFICATION = 6, 40
AMPLIFICATION_INTERCEPT, AMPLIFICATION_SLOPE = 2.5, 2
# Rounding errors, in multiples of the machine epsilon
MIN_RESIDUAL_EPS_FACTOR, LOG_DET_EPS_FACTOR = 12, 10
STALLED_RESIDUAL_RATIO = 0.8  # a smaller decrease of a residual at its rounding error ends the run
MIN_STEP_SIZE = 2.0**-20
UNLIMITED_STEPS = 2**30


class _Iterate(NamedTuple):
    dual: BatchMatrix
    inverse: BatchMatrix  # of W = S + dual
    log_det: BatchFloat  # of W


class _SearchDirection(NamedTuple):
    direction: BatchMatrix
    amplification: BatchFloat
    eigenpairs: Eigenpairs | None
    refinement_count: BatchInt  # steps of orthogonal iteration before the next CG solve
    cg_step_count: IntScalar  # sequential steps of the whole batch, over all directions


class _NewtonState(NamedTuple):
    iterate: _Iterate
    residual: BatchFloat  # the largest partial correlation of W⁻¹ outside the support
    search: _SearchDirection
    step_size: BatchFloat
    errors: ErrorHistory
    is_feasible: BatchBool
    is_running: BatchBool
    factorization_count: IntScalar


@dataclass(frozen=True)
class Newton:
    """Newton steps on the entries inside the box, and scaled gradient steps on the others."""

    use_bfloat16: bool = False  # in conjugate gradients only
    use_preconditioner: bool = True
    max_steps: int = UNLIMITED_STEPS
    max_stalled_steps: int = 25

    def solve_dual(
        self, problem: DualProblem, start: StartingPoint, rule: StoppingRule
    ) -> MethodResult:
        """Iterate until the estimated error meets the target or stops decreasing."""
        rule = rule._replace(max_iter=jnp.minimum(rule.max_iter, self.max_steps))
        state = lax.while_loop(
            lambda state: state.is_running.any(),
            partial(self._try_step, problem, rule),
            self._create_state(start, rule),
        )
        dual, inverse = state.iterate.dual, symmetrize_matrices(state.iterate.inverse)
        step_count = state.factorization_count + state.search.cg_step_count
        return MethodResult(
            PrimalDualPair(dual, jnp.where(_find_support(problem, dual, inverse), inverse, 0)),
            state.is_feasible,
            state.errors.error,
            state.errors.n_iter,
            jnp.broadcast_to(step_count, len(dual)),
        )

    def _create_state(self, start: StartingPoint, rule: StoppingRule) -> _NewtonState:
        """Return a state whose step size 0 tries `start.dual`, and whose 1 tries the fallback."""
        zeros = jnp.zeros_like(rule.target)
        search = _SearchDirection(
            direction=start.fallback_dual - start.dual,
            amplification=zeros + MAX_AMPLIFICATION,
            eigenpairs=preconditioner.create_random_eigenpairs(start.dual)
            if self.use_preconditioner
            else None,
            refinement_count=jnp.full_like(rule.max_iter, preconditioner.INITIAL_REFINEMENT_COUNT),
            cg_step_count=jnp.int32(0),
        )
        return _NewtonState(
            iterate=_Iterate(start.dual, jnp.zeros_like(start.dual), zeros),
            residual=zeros + jnp.inf,
            search=search,
            step_size=zeros,
            errors=create_error_history(rule.target),
            is_feasible=jnp.zeros_like(rule.is_active),
            is_running=rule.is_active,
            factorization_count=jnp.int32(0),
        )

    def _try_step(
        self, problem: DualProblem, rule: StoppingRule, state: _NewtonState
    ) -> _NewtonState:
        """Factorize one trial point, accept or reject it, and prepare the next one."""
        step = expand_to_matrix(state.step_size) * state.search.direction
        trial = _evaluate_dual(problem, problem.project_to_box(state.iterate.dual + step))
        is_last_trial = jnp.where(
            state.is_feasible, state.step_size < MIN_STEP_SIZE, state.step_size == 1
        )
        max_inverse = get_diagonal(trial.inverse).max(axis=-1)
        is_acceptable = jnp.where(
            state.is_feasible,
            is_last_trial | _is_ascent(state.iterate, trial),
            max_inverse * get_definiteness_margin(trial.dual) < 1,
        )
        is_accepted = state.is_running & is_acceptable & jnp.isfinite(trial.log_det)
        iterate = _select_elements(is_accepted, trial, state.iterate)

        residual = jnp.where(is_accepted, _compute_residual(problem, trial), state.residual)
        # Rounding error is a lower bound on the residual. At that bound the certificate decides.
        rounding_error = (
            max(MIN_RESIDUAL_EPS_FACTOR, trial.dual.shape[-1] ** 0.5)
            * get_epsilon(step)
            * max_inverse
        )
        is_at_rounding_error = (residual < rounding_error) & (
            residual > STALLED_RESIDUAL_RATIO * state.residual
        )
        error = jnp.where(is_at_rounding_error, 0, state.search.amplification * residual)
        errors = _select_elements(
            state.is_feasible, state.errors.append_error(error), state.errors._replace(error=error)
        )
        errors = _select_elements(is_accepted, errors, state.errors)

        needs_direction = is_accepted & errors.should_continue(rule, self.max_stalled_steps)
        reduction = _choose_cg_reduction(errors.error, rule.target)
        search = lax.cond(
            needs_direction.any(),
            lambda search: self._update_search(
                problem, iterate, search, reduction, needs_direction
            ),
            lambda search: search,
            state.search,
        )
        return _NewtonState(
            iterate=iterate,
            residual=residual,
            search=search,
            step_size=jnp.where(state.is_feasible & ~is_accepted, state.step_size / 2, 1),
            errors=errors,
            is_feasible=state.is_feasible | is_accepted,
            is_running=jnp.where(is_accepted, needs_direction, state.is_running & ~is_last_trial),
            factorization_count=state.factorization_count + 1,
        )

    def _update_search(
        self,
        problem: DualProblem,
        iterate: _Iterate,
        search: _SearchDirection,
        reduction: BatchFloat,
        is_active: BatchBool,
    ) -> _SearchDirection:
        """Compute a new direction for the active elements."""
        inverse_scale = compute_inverse_scale(iterate.inverse)
        theta = iterate.inverse * inverse_scale
        gradient_step = theta / (1 + theta**2) * inverse_scale
        is_free = jnp.abs(iterate.dual + ACTIVE_SET_STEP_SIZE * gradient_step) < problem.bound
        theta = theta.astype(jnp.bfloat16 if self.use_bfloat16 else theta.dtype)

        eigenpairs, basis = search.eigenpairs, None
        if eigenpairs is not None:
            step_counts = jnp.where(is_active, search.refinement_count, 0)
            W = problem.S + iterate.dual
            eigenpairs = preconditioner.refine_eigenpairs(
                W, iterate.inverse, eigenpairs, step_counts
            )
            basis = eigenpairs.compute_basis().astype(theta.dtype)
        system = NewtonSystem(theta, is_free, theta, basis)
        newton_step, cg_steps = solve_newton_system(system, reduction, MAX_CG_STEPS, is_active)

        direction = symmetrize_matrices(
            jnp.where(is_free, newton_step * inverse_scale, gradient_step)
        )
        amplification = _estimate_amplification(cg_steps, reduction)
        refinement_count = (cg_steps >= MIN_CG_STEPS_FOR_REFINEMENT).astype(jnp.int32)
        return _SearchDirection(
            direction=jnp.where(expand_to_matrix(is_active), direction, search.direction),
            amplification=jnp.where(is_active, amplification, search.amplification),
            eigenpairs=eigenpairs,
            refinement_count=jnp.where(is_active, refinement_count, search.refinement_count),
            cg_step_count=search.cg_step_count + cg_steps.max(),
        )


def _select_elements(mask: BatchBool, if_true: tuple, if_false: tuple):  # noqa: ANN202
    """Select each field's batch elements from one of two named tuples of the same type."""

    def select_field(true_field: Array, false_field: Array) -> Array:
        return jnp.where(mask.reshape(-1, *[1] * (true_field.ndim - 1)), true_field, false_field)

    return jax.tree.map(select_field, if_true, if_false)


def _evaluate_dual(problem: DualProblem, dual: BatchMatrix) -> _Iterate:
    factor = compute_cholesky(problem.S + dual)
    return _Iterate(dual, invert_from_cholesky(factor), compute_log_det(factor))


def _is_ascent(current: _Iterate, trial: _Iterate) -> BatchBool:
    """Test for an increase of log det W.

    Near the optimum the change in log_det is below its rounding error, so the test also uses the
    trapezoid estimate of the change, tr((Θ_old + Θ_new)·ΔU) / 2.
    """
    p = current.dual.shape[-1]
    rounding_error = LOG_DET_EPS_FACTOR * get_epsilon(current.dual) * (p + jnp.abs(current.log_det))
    change = sum_entries((current.inverse + trial.inverse) * (trial.dual - current.dual))
    return (trial.log_det >= current.log_det - rounding_error) & (change >= 0)


def _find_support(problem: DualProblem, dual: BatchMatrix, inverse: BatchMatrix) -> BatchMask:
    """Return where U is on the boundary of the box and the gradient W⁻¹ points outward."""
    return (jnp.abs(dual) >= problem.bound) & (dual * inverse >= 0)


def _compute_residual(problem: DualProblem, iterate: _Iterate) -> BatchFloat:
    magnitude = jnp.abs(iterate.inverse) * compute_inverse_scale(iterate.inverse)
    is_support = _find_support(problem, iterate.dual, iterate.inverse)
    return jnp.where(is_support, 0, magnitude).max(axis=(-2, -1))


def _choose_cg_reduction(error: BatchFloat, target: BatchFloat) -> BatchFloat:
    """Return the reduction that just meets `target` if one step can, or else the default."""
    final_reduction = FINAL_STEP_MARGIN * target / error
    is_final = final_reduction > MIN_FINAL_CG_REDUCTION
    return jnp.where(is_final, jnp.minimum(final_reduction, MAX_FINAL_CG_REDUCTION), CG_REDUCTION)


def _estimate_amplification(cg_steps: BatchInt, reduction: BatchFloat) -> BatchFloat:
    """Estimate the ratio of the error to the residual.

    It grows with the condition number of the system, which the convergence rate of CG measures.
    """
    return jnp.clip(
        AMPLIFICATION_INTERCEPT - AMPLIFICATION_SLOPE * cg_steps / jnp.log(reduction),
        MIN_AMPLIFICATION,
        MAX_AMPLIFICATION,
    )

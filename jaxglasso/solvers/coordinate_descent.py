"""Friedman's block coordinate descent, on a block of columns at a time.

Column j of W is W·β, where β solves the lasso  min ½·βᵀWβ − sⱼᵀβ + Σ Λⱼ|β|  with βⱼ = 0. A block
update adds the largest KKT violators to the columns' working sets, solves the lassos there, and
writes the new columns to W. The cost is proportional to the number of edges.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxglasso.solvers import lasso, working_sets
from jaxglasso.solvers.dual_problem import DualProblem, PrimalDualPair, get_definiteness_margin
from jaxglasso.solvers.initialization import StartingPoint
from jaxglasso.solvers.method import ErrorHistory, MethodResult, StoppingRule, create_error_history
from jaxglasso.solvers.working_sets import BlockRows, SparseCoefficients, take_unchecked
from jaxglasso.utils.linalg import BoolScalar, FloatScalar, IntScalar, Matrix
from jaxglasso.utils.matrices import (
    compute_regression_coefficients,
    get_diagonal_mask,
    is_positive_definite,
    symmetrize_matrices,
)

MAX_STALLED_SWEEPS = 100
LASSO_TOL_FRACTION = 0.01  # of the target, for the change of a coefficient in one pass
MIN_CONVERGENCE_RATE, MAX_CONVERGENCE_RATE = 0.6, 0.98


class _SweepState(NamedTuple):
    W: Matrix
    coefficients: SparseCoefficients  # with a leading axis of blocks
    change: FloatScalar  # the largest change of a coefficient in the last sweep
    errors: ErrorHistory
    update_count: IntScalar


@dataclass(frozen=True)
class CoordinateDescent:
    """Coordinate descent, optionally with limits at which the fit falls back to Newton."""

    max_degree: int | None = None  # edges of one variable
    max_updates: int = lasso.UNLIMITED_UPDATES

    def solve_dual(
        self, problem: DualProblem, start: StartingPoint, rule: StoppingRule
    ) -> MethodResult:
        """Sweep over the blocks until the estimated error meets the target or stops decreasing."""
        if len(problem.S) > 1:
            return jax.vmap(self._solve_element)(problem, start, rule)
        # `vmap` would turn the in-place updates into copies, even for a batch of one.
        arguments = jax.tree.map(lambda field: field[0], (problem, start, rule))
        return jax.tree.map(lambda field: field[None], self._solve_element(*arguments))

    def _solve_element(
        self, problem: DualProblem, start: StartingPoint, rule: StoppingRule
    ) -> MethodResult:
        W, is_feasible = _find_feasible_start(problem, start)
        rule = rule._replace(is_active=rule.is_active & is_feasible)
        # A block costs as much as its longest working set, so it gets columns of similar degree.
        order = jnp.argsort((start.precision != 0).sum(axis=1, dtype=jnp.int32))
        W, sorted_problem, precision = _permute_matrices((W, problem, start.precision), order)
        beta = compute_regression_coefficients(precision)
        beta = jnp.where(jnp.isfinite(beta), beta, 0)
        errors = create_error_history(rule.target)
        coefficients = working_sets.convert_from_dense(beta, self.max_degree)
        state = lax.while_loop(
            lambda state: state.errors.should_continue(rule, MAX_STALLED_SWEEPS),
            lambda state: self._run_sweep(sorted_problem, state, rule.target),
            _SweepState(W, coefficients, errors.error, errors, jnp.int32(0)),
        )
        beta = working_sets.convert_to_dense(state.coefficients, len(W))
        W, precision = _permute_matrices(
            (state.W, _compute_precision(state.W, beta)), jnp.argsort(order)
        )
        interior = problem.project_to_box(W - problem.S)
        dual = jnp.where(precision == 0, interior, jnp.sign(precision) * problem.bound)
        pair, errors = PrimalDualPair(dual, precision), state.errors
        return MethodResult(pair, is_feasible, errors.error, errors.n_iter, state.update_count)

    def _run_sweep(
        self, problem: DualProblem, state: _SweepState, target: FloatScalar
    ) -> _SweepState:
        def update_block(
            carry: tuple[Matrix, IntScalar], block: tuple[IntScalar, SparseCoefficients]
        ) -> tuple:
            (W, update_count), (start_index, beta) = carry, block
            tol, max_updates = LASSO_TOL_FRACTION * target, self.max_updates - update_count
            update = lasso.solve_block(W, problem, start_index, beta, tol, max_updates)
            carry = _write_block(W, start_index, update.fitted), update_count + update.update_count
            return carry, (update.beta, update.change)

        blocks = (working_sets.get_block_starts(len(state.W)), state.coefficients)
        (W, update_count), (coefficients, changes) = lax.scan(
            update_block, (state.W, state.update_count), blocks
        )
        error = estimate_remaining_error(changes.max(), state.change)
        errors = state.errors.append_error(
            jnp.where(update_count < self.max_updates, error, jnp.nan)
        )
        return _SweepState(W, coefficients, changes.max(), errors, update_count)


def estimate_remaining_error(change: FloatScalar, previous_change: FloatScalar) -> FloatScalar:
    """Return twice the sum of all later changes, if they decrease at the rate of the last two."""
    rate = jnp.clip(change / previous_change, MIN_CONVERGENCE_RATE, MAX_CONVERGENCE_RATE)
    return jnp.where(change == 0, 0, 2 * change * rate / (1 - rate))


def _find_feasible_start(problem: DualProblem, start: StartingPoint) -> tuple[Matrix, BoolScalar]:
    """Return W for the first positive definite candidate, and whether there is one."""

    def get_candidate(index: IntScalar) -> Matrix:
        return problem.S + jnp.where(index == 0, start.dual, start.fallback_dual)

    def body_fun(state: tuple[IntScalar, BoolScalar]) -> tuple[IntScalar, BoolScalar]:
        index, margin = state[0] + 1, get_definiteness_margin(problem.S)
        return index, is_positive_definite(get_candidate(index), margin)

    index, is_feasible = lax.while_loop(
        lambda state: ~state[1] & (state[0] < 1), body_fun, (jnp.int32(-1), jnp.bool_(False))
    )
    return get_candidate(index), is_feasible


def _permute_matrices(matrices: Any, order: Array) -> Any:
    """Reorder the variables of symmetric matrices. Gathering rows is far faster than columns."""
    return jax.tree.map(lambda A: take_unchecked(take_unchecked(A, order).T, order), matrices)


def _write_block(W: Matrix, start_index: IntScalar, rows: BlockRows) -> Matrix:
    """Replace a block's rows and columns. Entries within the block have two values: average."""
    size, zero = len(rows), jnp.zeros_like(start_index)
    corner = lax.dynamic_slice(rows, (zero, start_index), (size, size))
    corner = jnp.where(get_diagonal_mask(corner), 1, symmetrize_matrices(corner))
    rows = lax.dynamic_update_slice(rows, corner, (zero, start_index))
    W = lax.dynamic_update_slice(W, rows, (start_index, zero))
    return lax.dynamic_update_slice(W, rows.T, (zero, start_index))


def _compute_precision(W: Matrix, beta: Matrix) -> Matrix:
    """Return θjj = 1 / (wjj − wjᵀβ) and θj = −β·θjj, averaged where both columns have an edge."""
    diagonal = 1 / (1 - (W * beta).sum(axis=1))
    rows = (get_diagonal_mask(W) - beta) * diagonal[:, None]
    return jnp.where(rows * rows.T > 0, symmetrize_matrices(rows), 0)

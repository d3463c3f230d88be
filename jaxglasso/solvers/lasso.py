"""A block of lassos on one Gram matrix, solved together by coordinate descent on working sets."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxglasso.solvers import working_sets
from jaxglasso.solvers.dual_problem import DualProblem
from jaxglasso.solvers.working_sets import (
    BlockRows,
    SlotValues,
    SparseCoefficients,
    gather_slots,
    get_block_rows,
    multiply_sparse,
    take_unchecked,
)
from jaxglasso.utils.linalg import BoolScalar, FloatScalar, IntScalar, Matrix

COMPILED_SLOT_COUNTS = (64, 128, 384)  # besides the full number of slots
MAX_PASSES = 100  # over one working set
PASS_REDUCTION = 0.1  # the passes end at this fraction of the first pass's change
MAX_WORKING_SET_UPDATES = 30  # in one block update
FEASIBILITY_TOL = 0.05  # as a fraction of a column's residual variance
UNLIMITED_UPDATES = 2**30


class BlockUpdate(NamedTuple):
    """The result of improving a block of lassos."""

    beta: SparseCoefficients
    fitted: BlockRows  # W·β
    change: FloatScalar  # the largest change of a coefficient
    update_count: IntScalar  # coordinate updates, each for all columns of the block


class _BlockState(NamedTuple):
    update: BlockUpdate
    iteration: IntScalar
    is_running: BoolScalar


class _PassState(NamedTuple):
    values: SlotValues
    gradient: SlotValues
    change: FloatScalar
    tol: FloatScalar
    pass_count: IntScalar


def solve_block(
    W: Matrix,
    problem: DualProblem,
    start_index: IntScalar,
    beta: SparseCoefficients,
    tol: FloatScalar,
    max_updates: IntScalar | int,
) -> BlockUpdate:
    """Improve the block of lassos that begins at column `start_index`.

    The loop runs until W·β is in the box to within `FEASIBILITY_TOL`, because writing a less
    accurate column to W could make W indefinite, or until about `max_updates` updates.
    """
    S, bound = get_block_rows(problem.S, start_index), get_block_rows(problem.bound, start_index)
    is_diagonal = start_index + jnp.arange(len(S))[:, None] == jnp.arange(len(W))
    bound = jnp.where(is_diagonal, jnp.inf, bound)

    def body_fun(state: _BlockState) -> _BlockState:
        previous = state.update
        beta, change, update_count = _improve_coefficients(
            W, S - previous.fitted, bound, previous.beta, tol
        )
        fitted = multiply_sparse(W, beta)
        variance = 1 - (gather_slots(fitted, beta.coordinate) * beta.value).sum(axis=0)
        is_violated = jnp.abs(S - fitted) - bound > FEASIBILITY_TOL * variance[:, None]
        is_infeasible = is_violated.sum(dtype=jnp.int32) > 0
        # A full working set cannot hold the solution, so it exhausts `max_updates`.
        is_full = (beta.value != 0).all(axis=0).any()
        update_count = jnp.where(is_full, max_updates, previous.update_count + update_count)
        is_allowed = (state.iteration < MAX_WORKING_SET_UPDATES) & (update_count < max_updates)
        update = BlockUpdate(beta, fitted, previous.change + change, update_count)
        return _BlockState(update, state.iteration + 1, is_infeasible & is_allowed)

    update = BlockUpdate(beta, multiply_sparse(W, beta), jnp.zeros_like(tol), jnp.int32(0))
    initial_state = _BlockState(update, jnp.int32(0), jnp.asarray(max_updates > 0))
    return lax.while_loop(lambda state: state.is_running, body_fun, initial_state).update


def _improve_coefficients(
    W: Matrix, gradient: BlockRows, bound: BlockRows, beta: SparseCoefficients, tol: FloatScalar
) -> tuple[SparseCoefficients, FloatScalar, IntScalar]:
    """Update the working sets and descend in them. Also return the change and the update count."""
    beta = working_sets.update_working_sets(beta, jnp.abs(gradient) - bound)
    indices = jnp.maximum(beta.coordinate, 0)
    penalty = jnp.where(beta.coordinate >= 0, gather_slots(bound, indices), jnp.inf)
    slot_gradient = gather_slots(gradient, indices)

    def run_coordinate_descent(count: int) -> tuple[SlotValues, IntScalar]:
        prefix = SparseCoefficients(indices[:count], beta.value[:count], beta.length)
        gram = working_sets.gather_gram_matrices(W, prefix.coordinate, beta.length)
        values, pass_count = _run_passes(gram, slot_gradient[:count], penalty[:count], prefix, tol)
        return beta.value.at[:count].set(values), pass_count

    # An update costs the same for an empty slot as for a full one, so use the fewest slots.
    slot_counts = [*(n for n in COMPILED_SLOT_COUNTS if n < len(indices)), len(indices)]
    branch_index = (beta.length > jnp.array(slot_counts[:-1], jnp.int32)).sum()
    values, pass_count = lax.switch(
        branch_index, [partial(run_coordinate_descent, count) for count in slot_counts]
    )
    change = jnp.abs(values - beta.value).max()
    return SparseCoefficients(indices, values, beta.length), change, pass_count * beta.length


def _run_passes(
    gram: Array,
    gradient: SlotValues,
    penalty: SlotValues,
    beta: SparseCoefficients,
    tol: FloatScalar,
) -> tuple[SlotValues, IntScalar]:
    """Run cyclic coordinate descent in the working sets. The Gram diagonal is one."""

    def body_fun(state: _PassState) -> _PassState:
        def update_gradient(values: SlotValues, gradient: SlotValues, slot: IntScalar) -> Array:
            slot = jnp.maximum(slot, 0)
            step = take_unchecked(values, slot) - take_unchecked(state.values, slot)
            return gradient - take_unchecked(gram, slot) * step

        def update_slot(slot: IntScalar, carry: tuple[SlotValues, SlotValues]) -> tuple:
            # With the gradient one update behind, XLA updates both arrays in place, which is
            # three times as fast.
            gradient = update_gradient(*carry, slot - 1)
            unpenalized = take_unchecked(state.values, slot) + take_unchecked(gradient, slot)
            value = _apply_soft_threshold(unpenalized, take_unchecked(penalty, slot))
            values = lax.dynamic_update_index_in_dim(carry[0], value, slot.astype("uint32"), 0)
            return values, gradient

        values, gradient = lax.fori_loop(
            jnp.int32(0), beta.length, update_slot, (state.values, state.gradient)
        )
        gradient = update_gradient(values, gradient, beta.length - 1)
        change = jnp.abs(values - state.values).max()
        tol = jnp.maximum(state.tol, PASS_REDUCTION * change)
        return _PassState(values, gradient, change, tol, state.pass_count + 1)

    def cond_fun(state: _PassState) -> BoolScalar:
        return (state.change > state.tol) & (state.pass_count < MAX_PASSES)

    unknown_change = jnp.array(jnp.inf, gram.dtype)
    initial_state = _PassState(beta.value, gradient, unknown_change, tol, jnp.int32(0))
    final_state = lax.while_loop(cond_fun, body_fun, initial_state)
    return final_state.values, final_state.pass_count


def _apply_soft_threshold(values: Array, penalty: Array) -> Array:
    return values - jnp.clip(values, -penalty, penalty)

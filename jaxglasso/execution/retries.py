"""Solving a batch: the first attempt for every element, then later attempts for the failed ones."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxglasso.execution import devices
from jaxglasso.execution.backend import Backend
from jaxglasso.execution.plan import ExecutionPlan
from jaxglasso.models.model import Attempt
from jaxglasso.solvers.coordinate_descent import CoordinateDescent
from jaxglasso.solvers.initialization import PathHistory, create_history
from jaxglasso.solvers.newton import Newton
from jaxglasso.solvers.path import PathInputs
from jaxglasso.solvers.solution import Solution, Status, has_no_solution
from jaxglasso.utils.array_types import AnyArray, Indices
from jaxglasso.utils.chunks import split_into_chunks
from jaxglasso.utils.matrices import expand_to_matrix, get_namespace
from jaxglasso.utils.memory import MIN_CHECKED_BYTES


class BatchRequest(NamedTuple):
    """A batch to solve at up to `plan.lams_per_call` λ for each element."""

    # Returns the padded S and weights in a dtype, for some of the elements or, given None, for all.
    load_matrices: Callable[[Indices | None, str], tuple[AnyArray, AnyArray]]
    lams: np.ndarray  # of shape (n_lams, batch); NaN marks an unused element
    history: PathHistory
    second_lam: np.ndarray | None = None  # of each element
    sample_counts: np.ndarray | None = None


def solve_with_retries(
    plan: ExecutionPlan, backend: Backend, attempts: Sequence[Attempt], request: BatchRequest
) -> tuple[Solution, int]:
    """Return the solutions in the order of `request.lams.ravel()`, and the last attempt's index.

    If a float64 attempt is made, the matrices of all elements are returned in float64.
    """
    lams, max_iter = request.lams.ravel(), plan.options.max_iter
    max_iters = np.full(request.lams.shape[1], max_iter)
    solution = _run_attempt(plan, backend, attempts[0], request, None, max_iters)
    attempt_index, is_pending, group_size = 0, ~np.isnan(lams), plan.model.group_size
    while True:
        is_pending &= ~_is_final(solution, attempts[attempt_index])
        is_pending &= (solution.status != Status.MAX_ITER_REACHED) | (solution.n_iter < max_iter)
        if not is_pending.any() or attempt_index + 1 == len(attempts):
            return solution, attempt_index
        attempt_index += 1
        attempt, size = attempts[attempt_index], request.history.covariance.shape[-1]
        # If one large fit has no memory for float64, it keeps its failure status, so that the rest
        # of its path is not lost.
        is_optional = not plan.is_batched and attempt.dtype == "float64"
        if is_optional and not _check_memory(
            plan, backend, attempt, group_size, size, is_optional=True
        ):
            return solution, attempt_index - 1
        failed_indices = np.flatnonzero(is_pending).tolist()
        for indices in split_into_chunks(failed_indices, plan.retry_batch_size):
            solution = _retry_elements(plan, backend, attempt, request, solution, np.array(indices))


def _is_final(solution: Solution, attempt: Attempt) -> np.ndarray:
    """Return which fits are certified, or are shown by float64 Newton to have no solution."""
    is_conclusive = isinstance(attempt.method, Newton) and attempt.dtype == "float64"
    return (solution.status == Status.CONVERGED) | (
        is_conclusive & has_no_solution(solution.status)
    )


def _run_attempt(
    plan: ExecutionPlan,
    backend: Backend,
    attempt: Attempt,
    request: BatchRequest,
    elements: Indices | None,
    max_iters: np.ndarray,
) -> Solution:
    (lam_count, batch_size), history, dtype = request.lams.shape, request.history, attempt.dtype
    _check_memory(
        plan, backend, attempt, batch_size // plan.shard_count, history.covariance.shape[-1]
    )
    matrices = history[:-2]
    if any(matrix is not None and matrix.dtype != dtype for matrix in matrices):
        matrices = backend.call_function(_convert_dtype, matrices, is_sharded=True, dtype=dtype)
    lams = np.zeros((plan.lams_per_call, batch_size), dtype)
    with np.errstate(over="ignore"):  # a fit that overflows is retried in float64
        lams[:lam_count] = request.lams
        history = PathHistory(*matrices, *(lam.astype(dtype) for lam in history[-2:]))
        sample_counts = request.sample_counts if plan.model.group_size > 1 else None
        parameters = _convert_dtype((request.second_lam, sample_counts), dtype)
    S, weights = request.load_matrices(elements, dtype)
    tol, max_iters = np.array(plan.options.tol, dtype), np.maximum(max_iters, 0).astype(np.int32)
    inputs = PathInputs._make(
        [S, weights, lams, history, tol, max_iters, np.int32(lam_count), *parameters]
    )
    solution = backend.run_solver(plan.model, attempt.method, inputs)
    if lam_count < plan.lams_per_call:
        return jax.tree.map(lambda field: field[: lam_count * batch_size], solution)
    return solution


def _check_memory(
    plan: ExecutionPlan,
    backend: Backend,
    attempt: Attempt,
    batch_size: int,
    size: int,
    is_optional: bool = False,
) -> bool:
    """Return whether `attempt` fits in memory. Unless it is optional, raise if it does not.

    An optional attempt is checked before its inputs are allocated, and any other one afterwards.
    """
    device = devices.select_device_for_dtype(backend.device, attempt.dtype)
    is_dense_cd = attempt.method == CoordinateDescent()
    required_bytes = batch_size * devices.get_bytes_per_fit(
        plan.model, size, attempt.dtype, is_dense_cd, has_inputs=is_optional
    )
    if is_optional:
        return required_bytes < max(devices.get_free_memory(device), MIN_CHECKED_BYTES)
    devices.check_device_memory(
        device,
        required_bytes,
        f"Solving {batch_size:,} connected block(s) of about {size:,} variables in {attempt.dtype}",
        'Use solver="newton".' if is_dense_cd else devices.BLOCK_MEMORY_REMEDY,
    )
    return True


def _retry_elements(
    plan: ExecutionPlan,
    backend: Backend,
    attempt: Attempt,
    request: BatchRequest,
    solution: Solution,
    indices: Indices,
) -> Solution:
    """Solve the fits at `indices` again as one batch, and keep the better result of each."""
    count, padded_indices = len(indices), np.resize(indices, plan.retry_batch_size)
    elements, lams = padded_indices % request.lams.shape[1], request.lams.ravel()[padded_indices]
    # A result with a finite gap is close to the optimum, so it is the better starting point.
    has_finite_gap = np.isfinite(solution.gap[padded_indices])
    history = request.history
    start_matrices = backend.call_function(
        _select_start,
        solution.matrices,
        (history.precision, history.covariance, history.auxiliary),
        padded_indices,
        elements,
        has_finite_gap,
        is_sharded=True,
        dtype=attempt.dtype,
    )
    start_lams = np.where(has_finite_gap, lams, history.lam[elements])
    retry_request = request._replace(
        lams=np.where(np.arange(len(lams)) < count, lams, np.nan)[None],
        history=create_history(*start_matrices, lam=start_lams),
        second_lam=_take_elements(request.second_lam, elements),
        sample_counts=_take_elements(request.sample_counts, elements),
    )
    max_iters = plan.options.max_iter - solution.n_iter[padded_indices]
    retry = _run_attempt(plan, backend, attempt, retry_request, elements, max_iters)

    is_better = (_is_final(retry, attempt) | (retry.gap <= solution.gap[padded_indices]))[:count]
    positions = np.full(len(solution.gap), -1)
    positions[indices[is_better]] = np.flatnonzero(is_better)
    n_iter = solution.n_iter.copy()
    n_iter[indices] += retry.n_iter[:count]
    matrices = backend.call_function(
        _replace_matrices, solution.matrices, retry.matrices, positions, is_sharded=True
    )
    scalars = [
        np.where(positions >= 0, new[positions], old)
        for old, new in zip(solution.scalars, retry.scalars, strict=True)
    ]
    return Solution(*matrices, *scalars)._replace(n_iter=n_iter)


def _take_elements(values: np.ndarray | None, elements: Indices) -> np.ndarray | None:
    return None if values is None else values[elements]


def _convert_dtype(arrays: tuple, dtype: str) -> tuple:
    return tuple(None if array is None else array.astype(dtype) for array in arrays)


def _select_start(
    failed: tuple,
    previous: tuple,
    indices: AnyArray,
    elements: AnyArray,
    has_finite_gap: AnyArray,
    dtype: str,
) -> tuple:
    xp, mask = get_namespace(indices), expand_to_matrix(has_finite_gap)
    return jax.tree.map(
        lambda new, old: xp.where(mask, new[indices], old[elements]).astype(dtype), failed, previous
    )


def _replace_matrices(old_stacks: tuple, new_stacks: tuple, positions: AnyArray) -> tuple:
    xp, mask = get_namespace(positions), expand_to_matrix(positions >= 0)
    return jax.tree.map(
        lambda old, new: xp.where(mask, new[positions], old), old_stacks, new_stacks
    )

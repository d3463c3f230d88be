"""Paths for a chunk of matrices, solved concurrently in one batch.

With capacity for g elements of each matrix, the batch solves g consecutive λ in each step, and
each element is warm-started from its own solutions of the previous steps.
"""

from collections.abc import Iterator

import numpy as np
from jax.tree_util import Partial

from jaxglasso.execution.backend import Backend
from jaxglasso.execution.plan import ExecutionPlan
from jaxglasso.execution.problem import PathProblem, WarmStart
from jaxglasso.execution.retries import BatchRequest, solve_with_retries
from jaxglasso.execution.solved_batch import Block, SolvedBatch
from jaxglasso.solvers.initialization import create_history
from jaxglasso.utils.array_types import AnyArray, Indices
from jaxglasso.utils.chunks import (
    get_even_chunk_size,
)
from jaxglasso.utils.matrices import get_namespace, pad_matrices


def solve_batched_paths(
    plan: ExecutionPlan,
    backend: Backend,
    problem: PathProblem,
    matrices: AnyArray | Partial,
    matrix_indices: Indices,
) -> Iterator[SolvedBatch]:
    """Yield one batch for each step along descending λ. Its elements are ordered by group."""
    order, size, dtype = problem.get_descending_indices(), plan.size, plan.options.dtype
    lams_per_step = get_even_chunk_size(len(order), plan.batch_size // len(matrix_indices))
    group_size = problem.model.group_size
    groups, members = np.divmod(np.arange(plan.batch_size), group_size)
    rows, columns = groups // lams_per_step * group_size + members, groups % lams_per_step
    is_used = rows < len(matrix_indices)
    element_matrices = matrix_indices[np.where(is_used, rows, members)]

    computed_matrices, S, covariance, precision = backend.call_function(
        _start_batch,
        matrices,
        backend.upload_arrays(element_matrices, is_sharded=True),
        problem.warm_start,
        is_sharded=True,
        size=size,
        dtype=dtype,
    )
    matrices = matrices if computed_matrices is None else computed_matrices

    def load_weights(indices: Indices, dtype: str) -> np.ndarray:
        learned = problem.matrix_weights
        weights = problem.weights.to_dense()[None] if learned is None else learned[indices]
        with np.errstate(over="ignore"):  # a fit that overflows is retried in float64
            return pad_matrices(weights.astype(dtype), size, 0)

    weights = backend.upload_arrays(load_weights(element_matrices, dtype))

    def load_matrices(elements: Indices | None, dtype: str) -> tuple[AnyArray, AnyArray]:
        if elements is None:
            return S, weights
        indices = element_matrices[elements]
        retried_S = backend.call_function(
            _load_elements, matrices, indices, is_sharded=True, size=size, dtype=dtype
        )
        return retried_S, load_weights(indices, dtype)

    auxiliary = backend.create_full(S.shape, 0, dtype) if problem.model.has_auxiliary else None
    history = create_history(precision, covariance, auxiliary, np.full(plan.batch_size, np.inf))
    attempts, variables = plan.get_attempts(size), np.arange(problem.p)
    for start in range(0, len(order), lams_per_step):
        is_active = is_used & (start + columns < len(order))
        lam_indices = np.where(is_active, order[np.minimum(start + columns, len(order) - 1)], -1)
        lams = np.where(is_active, problem.lams[lam_indices], np.nan)
        request = BatchRequest(
            load_matrices,
            lams[None],
            history,
            *problem.get_parameters(lam_indices, element_matrices),
        )
        solution, _ = solve_with_retries(plan, backend, attempts, request)
        history = history.append_solution(solution, lams)
        yield SolvedBatch(element_matrices, lam_indices, matrices, [Block(variables, solution)])


def _start_batch(
    source: AnyArray,
    indices: AnyArray,
    warm_start: WarmStart | None,
    size: int,
    dtype: str,
) -> tuple[AnyArray | None, AnyArray, AnyArray, AnyArray]:
    """Return the matrices if `source` computes them, then each element's S, initial W and Θ."""
    matrices: AnyArray = source() if callable(source) else source
    xp, S = get_namespace(matrices), _load_elements(matrices, indices, size, dtype)
    covariance = precision = xp.zeros_like(S)
    if warm_start is not None:
        covariance = pad_matrices(warm_start.compute_covariance(matrices[indices]), size, 1)
        precision = xp.broadcast_to(pad_matrices(warm_start.precision, size, 1), S.shape)
    computed_matrices = matrices if callable(source) else None
    return computed_matrices, S, covariance.astype(dtype), precision.astype(dtype)


def _load_elements(matrices: AnyArray, indices: AnyArray, size: int, dtype: str) -> AnyArray:
    return pad_matrices(matrices[indices].astype(dtype), size, 1)

"""One path at a time: screen at each λ, and solve each block with its own method.

This is the plan for CPUs, where each core solves complete paths, and for problems that saturate an
accelerator on their own.
"""

from collections.abc import Iterator

import jax
import numpy as np
from jax.tree_util import Partial

from jaxglasso.execution import devices
from jaxglasso.execution.backend import Backend
from jaxglasso.execution.blocks import BlockFinder
from jaxglasso.execution.plan import ExecutionPlan
from jaxglasso.execution.problem import PathProblem, WarmStart
from jaxglasso.execution.retries import BatchRequest, solve_with_retries
from jaxglasso.execution.solved_batch import Block, SolvedBatch
from jaxglasso.models.likelihood import compute_likelihood_weights
from jaxglasso.models.model import Attempt
from jaxglasso.solvers.coordinate_descent import CoordinateDescent
from jaxglasso.solvers.initialization import PathHistory
from jaxglasso.solvers.solution import Solution, Status
from jaxglasso.utils.array_types import AnyArray, Indices
from jaxglasso.utils.matrices import get_diagonal, take_matrices
from jaxglasso.utils.memory import MIN_CHECKED_BYTES
from jaxglasso.utils.threads import merge_in_threads

FIRST_MATRIX = np.zeros(1, int)
NEAR_LIMIT_FRACTION = 0.5


def solve_screened_paths(
    plan: ExecutionPlan,
    backend: Backend,
    problem: PathProblem,
    matrices: AnyArray | Partial,
    matrix_indices: Indices,
) -> Iterator[SolvedBatch]:
    """Yield the fits of each group of matrices in turn. Each thread solves descending λ."""
    if callable(matrices):
        matrices = backend.call_function(_compute_matrices, matrices)
    order, step = problem.get_descending_indices(), plan.threads_per_path
    for group in matrix_indices.reshape(-1, problem.model.group_size):
        solvers = [
            _ScreenedPathSolver(
                plan, backend, problem.get_matrix_problem(group[0]), matrices, group
            )
            for _ in range(step)
        ]
        yield from merge_in_threads(
            [solver.solve_path(order[offset::step]) for offset, solver in enumerate(solvers)]
        )


def _compute_matrices(source: Partial) -> AnyArray:
    return source()


class _ScreenedPathSolver:
    def __init__(
        self,
        plan: ExecutionPlan,
        backend: Backend,
        problem: PathProblem,
        matrices: AnyArray,
        group: Indices,
    ) -> None:
        self._plan, self._backend, self._problem = plan, backend, problem
        self._matrices, self._group, self._elements = matrices, group, np.arange(len(group))
        self._S = matrices
        if len(matrices) > len(group):
            self._S = backend.call_function(take_matrices, matrices, group)
        self._sample_variance = backend.fetch_arrays(backend.call_function(get_diagonal, self._S))
        self._finder = BlockFinder(plan, backend, problem, self._S, group)
        self._history = [(np.inf, self._create_warm_start())]  # the last two fits, newest first
        self._full_matrices: dict[str, tuple[AnyArray, AnyArray]] = {}  # S and weights, by dtype
        # An attempt that failed is not made again, because a smaller λ is denser and harder.
        self._failed_attempts: set[Attempt] = set()

    def solve_path(self, order: Indices) -> Iterator[SolvedBatch]:
        self._check_memory()
        start = 0
        while start < len(order):
            variable_groups = self._finder.find_blocks(order[start])
            count = self._plan.lams_per_call if self._finder.has_full_block else 1
            while not variable_groups and count < min(self._plan.lams_per_call, len(order) - start):
                if self._finder.compute_blocks(order[start + count]):
                    break
                count += 1  # consecutive λ without edges form one batch
            lam_indices = order[start : start + count]
            lams, start = self._problem.lams[lam_indices], start + count
            blocks = [self._solve_block(variables, lam_indices) for variables in variable_groups]
            batch = self._create_batch(lam_indices, blocks)
            is_converged = batch.status[:: len(self._group)] == Status.CONVERGED
            for index in np.flatnonzero(is_converged)[-2:]:
                self._history = [
                    (float(lams[index]), batch if len(lams) == 1 else _take_element(batch, index)),
                    _drop_precision(*self._history[0]),
                ]
            yield batch

    def _check_memory(self) -> None:
        """Raise before the first solve if the largest block of the path cannot fit."""
        device, full_size_bytes = (
            self._backend.device,
            self._plan.get_bytes_per_group(self._plan.size),
        )
        if full_size_bytes < MIN_CHECKED_BYTES or full_size_bytes < devices.get_free_memory(device):
            return
        lam = self._problem.lams.min()
        for variables in self._finder.compute_blocks(int(self._problem.lams.argmin()))[:1]:
            devices.check_device_memory(
                device,
                self._plan.get_bytes_per_group(self._finder.get_padded_size(len(variables))),
                f"Solving the connected block of {len(variables):,} variables at λ = {lam:g}",
                devices.BLOCK_MEMORY_REMEDY,
            )

    def _create_batch(self, lam_indices: Indices, blocks: list[Block]) -> SolvedBatch:
        matrix_indices = np.tile(self._group, len(lam_indices))
        lam_indices, variance = np.repeat(lam_indices, len(self._group)), None
        if not (blocks and self._finder.has_full_block):
            penalty = self._problem.lams[lam_indices, None] * self._problem.weights.diagonal
            sample_counts = self._problem.get_parameters(lam_indices, matrix_indices)[1]
            if len(self._group) > 1 and sample_counts is not None:
                penalty /= compute_likelihood_weights(sample_counts)[:, None]
            variance = self._sample_variance + penalty
        return SolvedBatch(matrix_indices, lam_indices, self._matrices, blocks, variance)

    def _create_warm_start(self) -> SolvedBatch:
        """Return zero matrices, or the warm start of the problem if it has one."""
        warm_start, blocks = self._problem.warm_start, []
        if warm_start is not None:
            covariance = self._backend.call_function(
                WarmStart.compute_covariance, warm_start, self._S
            )
            solution = Solution.from_matrices(warm_start.precision, covariance)
            blocks = [Block(np.arange(self._problem.p), solution)]
        return SolvedBatch(self._elements, self._elements, self._S, blocks)

    def _solve_block(self, variables: Indices, lam_indices: Indices) -> Block:
        size = self._finder.get_padded_size(len(variables))
        attempts = self._plan.get_attempts(size)
        attempts = [item for item in attempts if item not in self._failed_attempts] or attempts
        (last_lam, last), (previous_lam, previous) = self._history[0], self._history[-1]
        arguments, count = (variables, size, attempts[0].dtype), len(self._group)
        history = PathHistory(
            last.get_matrices(self._backend, "covariance", *arguments),
            previous.get_matrices(self._backend, "covariance", *arguments),
            last.get_matrices(self._backend, "precision", *arguments),
            last.get_auxiliary(self._backend, self._problem.model, *arguments),
            np.full(count, last_lam),
            np.full(count, previous_lam),
        )
        request = BatchRequest(
            lambda _, dtype: self._load_matrices(variables, size, dtype),
            np.repeat(self._problem.lams[lam_indices, None], count, axis=1),
            history,
            *self._problem.get_parameters(np.full(count, lam_indices[0]), self._group),
        )
        solution, attempt_index = solve_with_retries(self._plan, self._backend, attempts, request)
        if (solution.status == Status.CONVERGED).all():
            is_exhausted = _is_near_update_limit(attempts[attempt_index], solution)
            self._failed_attempts.update(attempts[: attempt_index + is_exhausted])
        return Block(variables, solution)

    def _load_matrices(
        self, variables: Indices, size: int, dtype: str
    ) -> tuple[AnyArray, AnyArray]:
        """Return the padded S and weights of a block."""
        if dtype in self._full_matrices:
            return self._full_matrices[dtype]
        backend, weights, positions = (
            self._backend,
            self._problem.weights,
            np.arange(len(variables)),
        )
        S = backend.create_identities(len(self._group), size, dtype)
        S = backend.copy_blocks(S, self._elements, positions, self._S, variables)
        fill_value = weights.off_diagonal.item() if weights.is_scalar else 0
        block_weights = backend.create_full((1, size, size), fill_value, dtype)
        if not weights.is_scalar:
            source = self._finder.off_diagonal_weights
            block_weights = backend.copy_blocks(
                block_weights, FIRST_MATRIX, positions, source, variables
            )
        diagonal = np.zeros((1, size))
        diagonal[0, positions] = weights.diagonal[variables]
        matrices = S, backend.write_diagonals(block_weights, FIRST_MATRIX, diagonal)
        if self._finder.has_full_block:
            self._full_matrices[dtype] = matrices
        return matrices


def _take_element(batch: SolvedBatch, index: int) -> SolvedBatch:
    """Return one element as a batch. A batch of several is on the host."""
    element = slice(index, index + 1)
    blocks = [
        Block(variables, jax.tree.map(lambda field: field[element], solution))
        for variables, solution in batch.blocks
    ]
    variance = None if batch.variance is None else batch.variance[element]
    return batch._replace(lam_indices=batch.lam_indices[element], blocks=blocks, variance=variance)


def _drop_precision(lam: float, batch: SolvedBatch) -> tuple[float, SolvedBatch]:
    """Free the precisions of the older fit, of which only the covariance is extrapolated."""
    blocks = [
        Block(item.variables, item.solution._replace(precision=None)) for item in batch.blocks
    ]
    return lam, batch._replace(blocks=blocks)


def _is_near_update_limit(attempt: Attempt, solution: Solution) -> bool:
    """Return whether coordinate descent would probably exceed its limit at the next λ."""
    method = attempt.method
    return isinstance(method, CoordinateDescent) and bool(
        solution.step_count.max() > NEAR_LIMIT_FRACTION * method.max_updates
    )

"""Reducing each path to its fit of smallest EBIC, and the weights that such a fit implies."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jaxglasso.execution.backend import Backend
from jaxglasso.execution.batch_scoring import score_batch
from jaxglasso.execution.plan import ExecutionPlan
from jaxglasso.execution.problem import PathProblem
from jaxglasso.execution.solved_batch import Block, SolvedBatch
from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.models.likelihood import compute_edge_cost
from jaxglasso.solvers.solution import Solution, Status
from jaxglasso.utils.array_types import AnyArray, Indices
from jaxglasso.utils.errors import emit_convergence_warning

PIVOT_FACTOR = 1.8
DEVIANCE_MARGIN = 1  # for the error of a fit

PathSolver = Callable[[PathProblem, AnyArray | Partial, Indices], Iterable[SolvedBatch]]


def select_fits(
    plan: ExecutionPlan,
    backend: Backend,
    problem: PathProblem,
    solve: PathSolver,
    matrices: AnyArray | Partial,
    matrix_indices: Indices,
) -> SolvedBatch:
    """Return each matrix's fit of smallest EBIC, without its covariance. Ties favor a larger λ.

    A matrix without any converged fit has the status `STALLED`. The deviance increases with λ and
    bounds the EBIC, so the large λ are solved only if the small ones do not exclude them.
    """
    best, has_failure = _BestFits(plan, backend, problem, matrix_indices), False
    is_small = problem.lams <= _estimate_pivot(plan, problem)
    for lam_indices in map(np.flatnonzero, (is_small, ~is_small)):
        if len(lam_indices) and len(pending := best.find_pending_matrices()):
            for batch in solve(problem.replace_lams(problem.lams[lam_indices]), matrices, pending):
                indices = np.where(batch.lam_indices >= 0, lam_indices[batch.lam_indices], -1)
                best.add_batch(batch._replace(lam_indices=indices))
                matrices = batch.matrices  # computed, if it was a function
                has_failure |= (batch.status[indices >= 0] != Status.CONVERGED).any()
    if has_failure:
        emit_convergence_warning(
            "Some fits did not converge, and their λ were excluded from a choice by the EBIC. "
            "Raise max_iter or tol."
        )
    return best.create_batch(matrices)


def learn_weights(
    plan: ExecutionPlan,
    backend: Backend,
    problem: PathProblem,
    solve: PathSolver,
    matrices: AnyArray | Partial,
    matrix_indices: Indices,
) -> tuple[AnyArray, np.ndarray]:
    """Solve the pilot paths. Return the computed stack, and the weights of each of its matrices."""
    model, p = problem.model, problem.p
    pilot = problem._replace(lams=problem.pilot_lams, ebic_gamma=model.pilot_gamma, warm_start=None)
    best = select_fits(plan, backend, pilot, solve, matrices, matrix_indices)
    precision = backend.fetch_arrays(best.blocks[0].solution.precision)
    factors = model.compute_weights(precision[: len(matrix_indices), :p, :p])
    weights, given_weights = np.zeros((len(best.matrices), p, p)), problem.weights.to_dense()
    weights[matrix_indices] = given_weights * np.where(given_weights == 0, 0, factors)
    return best.matrices, weights


def _estimate_pivot(plan: ExecutionPlan, problem: PathProblem) -> float:
    """Return a λ whose shrinkage, about n·λ² for each edge, probably costs more than the edges."""
    assert problem.sample_counts is not None and problem.ebic_gamma is not None
    if plan.is_batched or problem.second_lams is not None:  # that EBIC can be below the deviance
        return np.inf
    n = np.asarray(problem.sample_counts.min())
    return PIVOT_FACTOR * np.sqrt(compute_edge_cost(n, problem.ebic_gamma, problem.p) / n)


class _BestFits:
    """The best fit so far of each matrix. The matrices stay on the backend."""

    def __init__(
        self, plan: ExecutionPlan, backend: Backend, problem: PathProblem, matrix_indices: Indices
    ) -> None:
        self._plan, self._backend, self._problem = plan, backend, problem
        self._matrix_indices, self._variables = matrix_indices, np.arange(problem.p)
        count = max(plan.matrices_per_chunk, len(matrix_indices))
        fields = ["precision", "auxiliary"] if plan.model.has_auxiliary else ["precision"]
        self._stacks = {
            field: backend.create_identities(count, plan.size, plan.options.dtype)
            for field in fields
        }
        self._scores, self._max_deviance = np.full(count, np.inf), np.full(count, -np.inf)
        self._lam_indices = np.where(np.arange(count) < len(matrix_indices), 0, -1)
        self._log_det = np.zeros(count)

    def find_pending_matrices(self) -> Indices:
        """Return the matrices for which a larger λ than those so far can be better."""
        is_pending = self._max_deviance <= self._scores + DEVIANCE_MARGIN
        return self._matrix_indices[is_pending[: len(self._matrix_indices)]]

    def add_batch(self, batch: SolvedBatch) -> None:
        plan, backend, problem = self._plan, self._backend, self._problem
        assert problem.sample_counts is not None
        variables = self._variables
        arguments = variables, plan.size, plan.options.dtype
        sources = {field: batch.get_matrices(backend, field, *arguments) for field in self._stacks}
        scorer = Partial(_compute_scores, np.float64(problem.ebic_gamma))
        scores, deviance = score_batch(
            plan,
            backend,
            scorer,
            batch,
            sources["precision"],
            problem.sample_counts,
            batch.matrix_indices,
        )
        rows = np.searchsorted(self._matrix_indices, batch.matrix_indices)
        lams = problem.lams[batch.lam_indices]
        is_used, best_scores = batch.lam_indices >= 0, self._scores[rows]
        np.fmax.at(self._max_deviance, rows[is_used], deviance[is_used])
        is_tied = (scores == best_scores) & (lams > problem.lams[self._lam_indices[rows]])
        elements = np.flatnonzero(is_used & ((scores < best_scores) | is_tied))
        if len(elements) == 0:
            return
        elements = elements[np.lexsort((-lams[elements], scores[elements]))]
        improved_rows, first_positions = np.unique(rows[elements], return_index=True)
        elements, targets = elements[first_positions], np.full(len(rows), -1)
        targets[elements], self._scores[improved_rows] = improved_rows, scores[elements]
        self._lam_indices[improved_rows] = batch.lam_indices[elements]
        self._log_det[improved_rows] = batch.log_det[elements]
        for field, source in sources.items():
            self._stacks[field] = backend.copy_blocks(
                self._stacks[field], targets, variables, source, variables
            )

    def create_batch(self, matrices: Any) -> SolvedBatch:
        status = np.where(self._scores < np.inf, Status.CONVERGED, Status.STALLED)
        solution = Solution.from_matrices(
            self._stacks["precision"], None, self._stacks.get("auxiliary")
        )
        block = Block(self._variables, solution._replace(log_det=self._log_det, status=status))
        indices = np.resize(self._matrix_indices, len(status))
        return SolvedBatch(indices, self._lam_indices, matrices, [block])


def _compute_scores(gamma: AnyArray, fits: FitBatch) -> tuple[AnyArray, AnyArray]:
    return fits.compute_ebic(gamma), fits.compute_deviance()

"""The blocks of a screened problem: its connected components, packed into a few padded sizes."""

from collections import deque

import numpy as np

from jaxglasso.execution import padding
from jaxglasso.execution.backend import Backend
from jaxglasso.execution.plan import ExecutionPlan
from jaxglasso.execution.problem import PathProblem
from jaxglasso.models.model import Model, Penalties
from jaxglasso.models.screening import label_components
from jaxglasso.utils.array_types import AnyArray, Indices
from jaxglasso.utils.labels import group_indices
from jaxglasso.utils.matrices import get_diagonal_mask


class BlockFinder:
    """Finds the blocks of the matrices `S` of one group, at descending λ."""

    def __init__(
        self,
        plan: ExecutionPlan,
        backend: Backend,
        problem: PathProblem,
        S: AnyArray,
        matrix_indices: Indices,
    ) -> None:
        self._matrix_indices = matrix_indices
        self._plan, self._backend, self._problem, self._S = plan, backend, problem, S
        self.off_diagonal_weights = backend.upload_arrays(problem.weights.off_diagonal[None])
        # Components only merge as λ decreases, so screening ends once a block has the full size.
        self.has_full_block = not problem.model.has_screening_rule

    def get_padded_size(self, variable_count: int) -> int:
        """Return the compiled size of a block."""
        problem, min_size = self._problem, self._plan.min_block_size
        if min_size is None:
            return self._plan.size
        count = min(max(variable_count, min_size), problem.p)
        return padding.get_padded_size(count, problem.p, problem.use_tight_padding)

    def find_blocks(self, lam_index: int) -> list[Indices]:
        """Return groups of variables with no edges between them. The others have no edges."""
        if not self.has_full_block:
            blocks = self.compute_blocks(lam_index)
            if not blocks or self.get_padded_size(len(blocks[0])) < self._plan.size:
                return blocks
            self.has_full_block = True
        return [np.arange(self._problem.p)]

    def compute_blocks(self, lam_index: int) -> list[Indices]:
        """Screen at any λ of the path. The first block is the largest."""
        backend, problem = self._backend, self._problem
        if not problem.model.has_screening_rule:
            return [np.arange(problem.p)]
        parameters = problem.get_parameters(np.array(lam_index), self._matrix_indices)
        penalties = Penalties(self.off_diagonal_weights, problem.lams[lam_index], *parameters)
        function = _has_candidate_edges if self._plan.min_block_size is None else _label_components
        result = backend.fetch_arrays(
            backend.call_function(function, self._S, penalties, model=problem.model)
        )
        if self._plan.min_block_size is None:
            return [np.arange(problem.p)] if result else []
        return self._pack_components(group_indices(result, min_size=2))

    def _pack_components(self, components: list[Indices]) -> list[Indices]:
        """Start each block with the largest remaining component, and fill it with the smallest."""
        remaining, blocks = deque(sorted(components, key=len)), []
        while remaining:
            members = [remaining.pop()]
            capacity = self.get_padded_size(len(members[0])) - len(members[0])
            while remaining and len(remaining[0]) <= capacity:
                members.append(remaining.popleft())
                capacity -= len(members[-1])
            blocks.append(np.sort(np.concatenate(members)))
        return blocks


def _has_candidate_edges(S: AnyArray, penalties: Penalties, model: Model) -> AnyArray:
    is_edge = model.find_candidate_edges(S, penalties._replace(weights=penalties.weights[0]))
    return (is_edge & ~get_diagonal_mask(S)).any()


def _label_components(S: AnyArray, penalties: Penalties, model: Model) -> AnyArray:
    return label_components(model, S, penalties._replace(weights=penalties.weights[0]))

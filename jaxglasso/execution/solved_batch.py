"""`SolvedBatch`: the fits that one step of the executor yields."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from jaxglasso.execution.backend import Backend
from jaxglasso.models.model import Model
from jaxglasso.solvers.solution import Solution
from jaxglasso.utils.array_types import AnyArray, Indices


class Block(NamedTuple):
    """The solutions for some variables. Their matrices are padded with the identity."""

    variables: Indices
    solution: Solution


class SolvedBatch(NamedTuple):
    """Block-diagonal solutions, one for each batch element.

    A variable that is in no block has no edges, and its precision is 1 / variance.
    """

    matrix_indices: Indices  # into `matrices`
    lam_indices: Indices  # into the problem's `lams`; −1 marks an unused element
    matrices: AnyArray  # the covariance matrices of the chunk, on the backend
    blocks: list[Block]
    variance: np.ndarray | None = None  # Sii + Λii; None if one block holds every variable

    @property
    def status(self) -> np.ndarray:
        """The worst status among each element's blocks."""
        return self._reduce_blocks("status", np.maximum)

    @property
    def n_iter(self) -> np.ndarray:
        """The largest iteration count among each element's blocks."""
        return self._reduce_blocks("n_iter", np.maximum)

    @property
    def gap(self) -> np.ndarray:
        """The duality gap of each element."""
        return self._reduce_blocks("gap", np.add)

    @property
    def log_det(self) -> np.ndarray:
        """The log determinant of each element's precision."""
        log_det = self._reduce_blocks("log_det", partial(np.add, dtype=float)).astype(float)
        if self.variance is None:
            return log_det
        is_isolated = np.ones(self.variance.shape[-1], bool)
        for block in self.blocks:
            is_isolated[block.variables] = False
        return log_det - np.log(self.variance[:, is_isolated]).sum(axis=1)

    def _reduce_blocks(self, field: str, operation: Callable) -> np.ndarray:
        values = [getattr(block.solution, field) for block in self.blocks]
        return reduce(operation, values) if values else np.zeros(len(self.lam_indices), int)

    def write_matrices(
        self, backend: Backend, field: str, variables: Indices, target: AnyArray, indices: Indices
    ) -> AnyArray:
        """Write a matrix field of `variables` into zero matrices of `target`."""
        if self.variance is not None and field != "auxiliary":
            diagonals = np.ones((len(indices), target.shape[-1]))
            exponent = -1 if field == "precision" else 1
            diagonals[:, : len(variables)] = self.variance[:, variables] ** exponent
            target = backend.write_diagonals(target, indices, diagonals)
        for block in self.blocks:
            positions = np.searchsorted(variables, block.variables)
            source_variables = np.flatnonzero(
                variables.take(positions, mode="clip") == block.variables
            )
            target_variables = positions[source_variables]
            source = getattr(block.solution, field)
            if len(target_variables) and source is not None:
                target = backend.copy_blocks(
                    target, indices, target_variables, source, source_variables
                )
        return target

    def get_matrices(
        self, backend: Backend, field: str, variables: Indices, size: int, dtype: str
    ) -> AnyArray:
        """Return the padded matrices of `variables`: a block's own array if it is the same."""
        for block in self.blocks:
            matrices = getattr(block.solution, field)
            has_size = matrices is not None and matrices.shape[-1] == size
            if has_size and np.array_equal(block.variables, variables):
                return matrices
        indices = np.arange(len(self.lam_indices))
        target = backend.create_full((len(indices), size, size), 0, dtype)
        return self.write_matrices(backend, field, variables, target, indices)

    def get_auxiliary(
        self, backend: Backend, model: Model, variables: Indices, size: int, dtype: str
    ) -> AnyArray | None:
        """Return the auxiliary matrices as `get_matrices` does, or None if `model` has none."""
        if not model.has_auxiliary:
            return None
        return self.get_matrices(backend, "auxiliary", variables, size, dtype)

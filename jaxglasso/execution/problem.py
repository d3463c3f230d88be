"""The penalties of a path and the solver's options, validated once."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxglasso.models.graphical_lasso import GraphicalLasso
from jaxglasso.models.model import Model
from jaxglasso.utils.array_types import AnyArray, Indices, LamGrid, SquareMatrix, Vector
from jaxglasso.utils.matrices import get_namespace
from jaxglasso.utils.validation import validate_integer, validate_penalty

DEFAULT_TOL = 2e-4
DEFAULT_MAX_ITER = 1000
MAX_ITER_LIMIT = 2**30  # iteration counts are int32


class SolverOptions(NamedTuple):
    """The validated `solver`, `tol`, `max_iter` and `dtype` of a call."""

    solver: str
    tol: float
    max_iter: int
    dtype: str


def create_solver_options(solver: str, tol: float, max_iter: int, dtype: Any) -> SolverOptions:
    """Validate the options. `dtype=None` is JAX's default float type."""
    dtype_name = np.dtype(jnp.result_type(float) if dtype is None else dtype).name
    if solver not in ("auto", "cd", "newton"):
        raise ValueError(f'solver must be "auto", "cd" or "newton", not {solver!r}.')
    if dtype_name not in ("float32", "float64"):
        raise ValueError(f"dtype must be float32 or float64, not {dtype_name}.")
    if not 0 < tol < 1:
        raise ValueError(f"tol is an error in a partial correlation, between 0 and 1, not {tol}.")
    max_iter = min(validate_integer(max_iter, "max_iter", minimum=0), MAX_ITER_LIMIT)
    return SolverOptions(solver, float(tol), max_iter, dtype_name)


class PenaltyWeights(NamedTuple):
    """The matrix that multiplies λ."""

    off_diagonal: SquareMatrix  # of shape (1, 1) if it is a scalar; its own diagonal is not used
    diagonal: Vector

    @property
    def is_scalar(self) -> bool:
        """Whether all off-diagonal weights are one number."""
        return len(self.off_diagonal) == 1

    def reorder_variables(self, order: Indices) -> "PenaltyWeights":
        """Return the weights of the variables in `order`."""
        matrix = self.off_diagonal if self.is_scalar else self.off_diagonal[order[:, None], order]
        return PenaltyWeights(matrix, self.diagonal[order])

    def to_dense(self) -> SquareMatrix:
        """Return the p x p matrix."""
        matrix = np.broadcast_to(self.off_diagonal, (len(self.diagonal),) * 2).copy()
        np.fill_diagonal(matrix, self.diagonal)
        return matrix


def create_penalty_weights(
    values: Any, p: int, penalize_diagonal: bool, name: str = "weights"
) -> PenaltyWeights:
    """Validate a number or a matrix of penalties for `p` variables."""
    matrix = np.atleast_2d(validate_penalty(values, p, name))
    diagonal = np.zeros(p) + (np.diagonal(matrix) if penalize_diagonal else 0)
    if np.isinf(diagonal).any():
        raise ValueError(
            f"{name} is infinite on the diagonal, and a precision cannot be zero there. "
            "Make the diagonal finite, or pass penalize_diagonal=False."
        )
    return PenaltyWeights(matrix, diagonal)


class WarmStart(NamedTuple):
    """The solution of a similar problem, from which the first λ of each path starts.

    Its fields have the shape (1, p, p).
    """

    S: AnyArray
    covariance: AnyArray
    precision: AnyArray

    def compute_covariance(self, S: AnyArray) -> AnyArray:
        """Return the initial W for `S`: an edge keeps its U = W − S, any other entry its W."""
        return self.covariance + get_namespace(S).where(self.precision != 0, S - self.S, 0)


class PathProblem(NamedTuple):
    """The path to solve for each covariance matrix."""

    lams: LamGrid
    weights: PenaltyWeights
    options: SolverOptions
    use_tight_padding: bool = True  # whether there are enough fits to compile for this exact size
    warm_start: WarmStart | None = None
    batch_size: int | None = None  # on an accelerator, of a solver program to share
    model: Model = GraphicalLasso()
    second_lams: LamGrid | None = None  # the model's second penalty at each of `lams`
    sample_counts: Vector | None = None  # of each matrix of the stack that is solved
    pilot_lams: LamGrid | None = None  # if set, each matrix learns its weights on this grid
    matrix_weights: np.ndarray | None = None  # the learned weights of each matrix of the stack
    ebic_gamma: float | None = None  # if set, each path is reduced to its fit of smallest EBIC

    @property
    def p(self) -> int:
        """The number of variables."""
        return len(self.weights.diagonal)

    def get_descending_indices(self) -> Indices:
        """Return the indices of `lams`, largest λ first.

        The second penalty descends and ascends in turn, so that each step is short.
        """
        if self.second_lams is None:
            return np.argsort(-self.lams, kind="stable")
        rows = np.unique(-self.lams, return_inverse=True)[1]
        return np.lexsort((-self.second_lams * (-1) ** rows, rows))

    def replace_lams(self, lams: LamGrid, second_lams: LamGrid | None = None) -> "PathProblem":
        """Return the problem on another grid, by default at its first second penalty."""
        if second_lams is None and self.second_lams is not None:
            second_lams = np.full(len(lams), self.second_lams[0])
        return self._replace(lams=lams, second_lams=second_lams)

    def get_parameters(
        self, lam_indices: Indices, matrix_indices: Indices
    ) -> tuple[Vector | None, Vector | None]:
        """Return the second penalties and the sample counts at these indices, if there are any."""
        return (
            None if self.second_lams is None else self.second_lams[lam_indices],
            None if self.sample_counts is None else self.sample_counts[matrix_indices],
        )

    def get_matrix_problem(self, matrix_index: int) -> "PathProblem":
        """Return the problem with the learned weights of one matrix, if there are any."""
        if self.matrix_weights is None:
            return self
        matrix = self.matrix_weights[matrix_index]
        return self._replace(weights=PenaltyWeights(matrix, matrix.diagonal()), matrix_weights=None)

"""Starting points in the box: extrapolated along a path, or cold."""

from typing import NamedTuple

import jax.numpy as jnp

from jaxglasso.solvers.dual_problem import DualProblem
from jaxglasso.solvers.solution import Solution
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.linalg import BatchFloat, BatchMatrix
from jaxglasso.utils.matrices import expand_to_matrix, get_diagonal_mask

MAX_EXTRAPOLATION = 2  # times the distance between the last two λ


class PathHistory(NamedTuple):
    """The last two solutions of each batch element, in the units of S.

    An infinite `lam` means that the element has no solution yet. `covariance` is then only an
    initial guess, which can be zero.
    """

    covariance: AnyArray
    previous_covariance: AnyArray
    precision: AnyArray
    auxiliary: AnyArray | None
    lam: AnyArray
    previous_lam: AnyArray

    def append_solution(self, solution: Solution, lam: AnyArray) -> "PathHistory":
        """Return the history after `solution`. No array is copied."""
        precision, covariance, auxiliary = solution.matrices
        return PathHistory(covariance, self.covariance, precision, auxiliary, lam, self.lam)


def create_history(
    precision: AnyArray, covariance: AnyArray, auxiliary: AnyArray | None, lam: AnyArray
) -> PathHistory:
    """Return the history that holds one solution, or an initial guess if `lam` is infinite."""
    return PathHistory(covariance, covariance, precision, auxiliary, lam, lam)


class StartingPoint(NamedTuple):
    """Two candidates for U, and a precision, in scaled units."""

    dual: BatchMatrix
    fallback_dual: BatchMatrix  # S + fallback_dual is positive definite if S is semidefinite
    precision: BatchMatrix


def compute_starting_point(
    problem: DualProblem, scale: BatchMatrix, history: PathHistory, lam: BatchFloat
) -> StartingPoint:
    """Extrapolate the secant through the last two solutions to `lam`.

    The fallback is the last U shrunk with the box, or the cold start if there is no last U.
    """
    slope = jnp.nan_to_num((history.lam - lam) / (history.previous_lam - history.lam), posinf=0)
    slope = expand_to_matrix(jnp.clip(slope, 0, MAX_EXTRAPOLATION))
    secant = history.covariance + slope * (history.covariance - history.previous_covariance)
    ratio = expand_to_matrix(jnp.where(lam == history.lam, 1, lam / history.lam))
    shrunk = ratio * (history.covariance / scale - problem.S)
    is_cold = expand_to_matrix(jnp.isinf(history.lam))
    candidates = secant / scale - problem.S, jnp.where(is_cold, compute_cold_start(problem), shrunk)
    dual, fallback_dual = (
        problem.project_to_box(jnp.where(jnp.isnan(U), 0, U)) for U in candidates
    )
    return StartingPoint(dual, fallback_dual, history.precision * scale)


def compute_cold_start(problem: DualProblem) -> BatchMatrix:
    """Return U = −t·offdiag(S) with the largest t ≤ 1 in the box, so that W = (1 − t)·S + t·I."""
    off_diagonal = jnp.where(get_diagonal_mask(problem.S), 0, problem.S)
    magnitude = jnp.abs(off_diagonal)
    limits = jnp.where(magnitude > problem.bound, problem.bound / magnitude, 1)
    return -limits.min(axis=(-2, -1), keepdims=True) * off_diagonal

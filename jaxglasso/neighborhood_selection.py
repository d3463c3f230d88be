"""`meinshausen_buhlmann`: the approximation of the graphical lasso by separate regressions."""

from typing import Any, NamedTuple

import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from jaxglasso.execution.dense_results import solve_dense
from jaxglasso.execution.problem import (
    DEFAULT_MAX_ITER,
    DEFAULT_TOL,
    PathProblem,
    create_penalty_weights,
    create_solver_options,
)
from jaxglasso.models.neighborhood import NeighborhoodSelection
from jaxglasso.solvers.solution import Status
from jaxglasso.utils import validation
from jaxglasso.utils.errors import emit_convergence_warning


class NeighborhoodSelectionResult(NamedTuple):
    """The lasso regressions of each variable on the others, from `meinshausen_buhlmann`.

    The leading axis "..." is that of a list of λ. It is absent for a single λ.

    Attributes
    ----------
    coefficients : ndarray of shape (..., p, p)
        Row j holds the coefficients that predict variable j. The diagonal is zero.
    adjacency : ndarray of bool, of shape (..., p, p)
        The symmetric matrix of edges.
    converged : ndarray of bool, of shape (...)
        Whether all p regressions converged.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> jg.meinshausen_buhlmann([[1.0, 0.6], [0.6, 1.0]], [0.2, 0.7])
    NeighborhoodSelectionResult(shape=(2, 2, 2), converged=2 of 2)
    """

    coefficients: Float[np.ndarray, "... p p"]
    adjacency: Bool[np.ndarray, "... p p"]
    converged: Bool[np.ndarray, "..."]

    def __repr__(self) -> str:
        converged = f"{np.sum(self.converged)} of {np.size(self.converged)}"
        return f"NeighborhoodSelectionResult(shape={self.adjacency.shape}, converged={converged})"


def meinshausen_buhlmann(
    S: ArrayLike,
    lam: ArrayLike,
    rule: str = "or",
    weights: ArrayLike = 1.0,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
) -> NeighborhoodSelectionResult:
    """Fit a lasso of each variable on the others (Meinshausen and Bühlmann 2006).

    Parameters
    ----------
    S : array_like of shape (p, p)
        A positive semidefinite covariance or correlation matrix with a positive diagonal.
    lam : float or array_like of shape (n_lams,)
        The penalty, finite and 0 or more. A list gives the results a leading axis.
    rule : {"or", "and"}, default "or"
        Whether an edge requires that either variable selects the other, or that both do.
    weights : float or array_like of shape (p, p), default 1.0
        Symmetric, non-negative factors of λ. An infinite entry forces a zero.
    tol : float, default 2e-4
        The error allowed in a standardized coefficient, in (0, 1).
    max_iter : int, default 1000
        The iteration limit of each regression, 0 or more.
    dtype : {"float32", "float64"}, optional
        The floating-point type of the regressions. The default is JAX's.

    Returns
    -------
    NeighborhoodSelectionResult
        The coefficients and the edges.

    Raises
    ------
    ValueError
        If an argument is invalid, or if λ is 0 and `S` is singular.
    MemoryError
        If the regressions do not fit in memory.

    Warns
    -----
    ConvergenceWarning
        If a regression did not converge.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> result = jg.meinshausen_buhlmann([[1.0, 0.6], [0.6, 1.0]], 0.2)
    >>> round(float(result.coefficients[0, 1]), 3), bool(result.adjacency[0, 1])
    (0.4, True)
    """
    if rule not in ("and", "or"):
        raise ValueError(f'rule must be "and" or "or", not {rule!r}.')
    validation.validate_square_shape(np.shape(S), allow_stack=False)
    lams, p = validation.validate_lams(np.atleast_1d(np.asarray(lam))), np.shape(S)[0]
    options = create_solver_options("auto", tol, max_iter, dtype)
    penalty_weights = create_penalty_weights(weights, p, False)
    problem = PathProblem(lams, penalty_weights, options, False, model=NeighborhoodSelection())
    solution = solve_dense(S, [problem], (len(lams),))
    converged = solution.status == Status.CONVERGED
    coefficients = np.array(solution.auxiliary, float)
    coefficients[~converged] = np.nan
    if not converged.all():
        emit_convergence_warning(
            "Some regressions did not converge. Raise λ or max_iter, and check that S is positive "
            "semidefinite."
        )
    is_selected = coefficients != 0
    adjacency = is_selected | is_selected.mT if rule == "or" else is_selected & is_selected.mT
    fields = (coefficients, adjacency, converged)
    return NeighborhoodSelectionResult(*(field if np.ndim(lam) else field[0] for field in fields))

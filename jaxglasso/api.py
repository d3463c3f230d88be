"""`glasso`, `glasso_path` and `refit`."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.core import eval_context
from jax.typing import ArrayLike

from jaxglasso.execution.backend import move_to_default_device
from jaxglasso.execution.dense_results import solve_dense
from jaxglasso.execution.fit import Fit, create_fit
from jaxglasso.execution.problem import (
    DEFAULT_MAX_ITER,
    DEFAULT_TOL,
    PathProblem,
    SolverOptions,
    create_penalty_weights,
    create_solver_options,
)
from jaxglasso.execution.traced import solve_traced
from jaxglasso.models.graphical_lasso import GraphicalLasso
from jaxglasso.solvers.dual_problem import compute_penalty
from jaxglasso.solvers.solution import FAILURE_MESSAGES, Solution, Status, has_no_solution
from jaxglasso.utils import validation
from jaxglasso.utils.errors import emit_convergence_warning
from jaxglasso.utils.linalg import is_traced
from jaxglasso.utils.matrices import get_diagonal_mask
from jaxglasso.utils.option_docs import document_options

MODEL = GraphicalLasso()
MIN_FITS_FOR_TIGHT_PADDING = 8
PENALIZE_DIAGONAL_DOC = "Whether the penalty applies to the diagonal. The default is True."


@document_options(penalize_diagonal=PENALIZE_DIAGONAL_DOC)
def glasso(
    S: ArrayLike,
    lam: ArrayLike,
    penalize_diagonal: bool = True,
    solver: str = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
) -> Fit:
    """Solve the graphical lasso: minimize `tr(SΘ) − log det Θ + Σ λij·|θij|`.

    The function is differentiable in `S` and `lam`. Under `jit`, `vmap` or `grad` it makes one
    attempt, "auto" is Newton's method, and only shapes are validated, so check `Fit.status`.

    Parameters
    ----------
    S : array_like of shape (..., p, p)
        A finite, symmetric covariance or correlation matrix, or a stack of them.
    lam : float or array_like of shape (p, p)
        The penalty, 0 or more. A matrix is symmetric, and its infinite entries force zeros.
    {options}

    Returns
    -------
    Fit
        The solution, with the leading axes of `S`.

    Raises
    ------
    ValueError
        If an argument is invalid, or if `S` is a single matrix and the problem has no solution.
    MemoryError
        If the problem does not fit in memory.

    Warns
    -----
    ConvergenceWarning
        If a fit did not converge.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> fit = jg.glasso([[1.0, 0.6], [0.6, 1.0]], 0.2)
    >>> round(float(fit.partial_correlation[0, 1]), 3)
    0.333
    """
    options = create_solver_options(solver, tol, max_iter, dtype)
    *batch_shape, _, p = validate_shape(S)
    if is_traced(S, lam):
        lam = convert_traced_penalty(lam, p, "lam")
        solution = solve_traced(MODEL, jnp.asarray(S), jnp.ones(1), lam, penalize_diagonal, options)
        return create_fit(MODEL, solution.squeeze_axis(len(batch_shape)))
    problem = _create_single_lam_problem(lam, p, penalize_diagonal, options)
    return _solve_eagerly(S, [problem], tuple(batch_shape))


@document_options(penalize_diagonal=PENALIZE_DIAGONAL_DOC)
def glasso_path(
    S: ArrayLike,
    lams: ArrayLike,
    penalize_diagonal: bool = True,
    solver: str = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
    weights: ArrayLike = 1.0,
) -> Fit:
    """Solve `glasso` at several penalties, with warm starts from the largest λ to the smallest.

    The function is traceable, with the same limits as `glasso`.

    Parameters
    ----------
    S : array_like of shape (..., p, p)
        A finite, symmetric covariance or correlation matrix, or a stack of them.
    lams : array_like of shape (n_lams,) or (n_lams, p, p)
        Finite numbers, 0 or more and in any order, each of which multiplies `weights`. Or a stack
        of penalty matrices, which are solved independently and cannot be combined with `weights`.
        n_lams is at most 100,000.
    {options}

    Returns
    -------
    Fit
        The solutions, with the leading axes (..., n_lams), in the order of `lams`. A fit that has
        no solution is NaN, and the others are kept.

    Raises
    ------
    ValueError
        If an argument is invalid.
    MemoryError
        If the results do not fit in memory.

    Warns
    -----
    ConvergenceWarning
        If a fit did not converge.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> fits = jg.glasso_path([[1.0, 0.6], [0.6, 1.0]], [0.2, 0.7])
    >>> (fits.precision[:, 0, 1] != 0).tolist()
    [True, False]
    """
    options = create_solver_options(solver, tol, max_iter, dtype)
    *batch_shape, _, p = validate_shape(S)
    validation.check_grid_length(lams, "lams")
    if is_traced(S, lams, weights):
        weights = convert_traced_penalty(weights, p, "weights")
        return _solve_traced_path(
            jnp.asarray(S), jnp.asarray(lams), weights, penalize_diagonal, options
        )
    if np.ndim(lams) == 3:
        if np.ndim(weights) or weights != 1:
            raise ValueError("weights must be 1 if lams is a stack of penalty matrices.")
        problems = [
            _create_single_lam_problem(matrix, p, penalize_diagonal, options)
            for matrix in np.asarray(lams)
        ]
    else:
        penalty_weights = create_penalty_weights(weights, p, penalize_diagonal)
        problems = [PathProblem(validation.validate_lams(lams), penalty_weights, options)]
    return _solve_eagerly(S, problems, (*batch_shape, sum(len(item.lams) for item in problems)))


@document_options()
def refit(
    S: ArrayLike,
    support: ArrayLike,
    *,
    solver: str = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
) -> Fit:
    """Find the unpenalized maximum-likelihood precision that has the zeros of `support`.

    This removes the shrinkage of a penalized fit. The function is traceable, as `glasso` is.

    Parameters
    ----------
    S : array_like of shape (..., p, p)
        A finite, symmetric covariance or correlation matrix, or a stack of them.
    support : array_like of shape (p, p)
        A symmetric pattern, such as a precision, whose nonzero entries are the edges. Its diagonal
        is ignored.
    {options}

    Returns
    -------
    Fit
        The solution, with the leading axes of `S`.

    Raises
    ------
    ValueError
        If an argument is invalid, or if `support` is too dense for a single singular `S`.

    Warns
    -----
    ConvergenceWarning
        If a fit did not converge.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> S = [[1.0, 0.6], [0.6, 1.0]]
    >>> fit = jg.refit(S, jg.glasso(S, 0.2).precision)
    >>> round(float(fit.partial_correlation[0, 1]), 2)
    0.6
    """
    xp, p = jnp if is_traced(support) else np, validate_shape(S)[-1]
    support = xp.asarray(support)
    if support.shape != (p, p):
        raise ValueError(f"support must have the shape {(p, p)}, not {support.shape}.")
    penalty = xp.where((support != 0) | get_diagonal_mask(support), 0, np.inf)
    try:
        return glasso(S, penalty, True, solver, tol, max_iter, dtype)
    except ValueError as error:
        error.add_note("A refit has no penalty: its support may be too dense for the sample size.")
        raise


def solve_and_warn(S: Any, problems: list[PathProblem], shape: tuple[int, ...]) -> Any:
    """Return the result of `solve_and_check` as the model's fit type, on the default device."""
    with eval_context():  # concrete inputs are solved now, even inside a trace
        return move_to_default_device(
            create_fit(problems[0].model, solve_and_check(S, problems, shape))
        )


def solve_and_check(S: Any, problems: list[PathProblem], shape: tuple[int, ...]) -> Solution:
    """Run `solve_dense`, and warn about failed fits. Raise if a single fit has no solution."""
    solution = solve_dense(S, problems, shape)
    status = solution.status
    if not shape and has_no_solution(status):
        raise ValueError(FAILURE_MESSAGES[Status(int(status))])
    for value in sorted(set(status[status != Status.CONVERGED].tolist())):
        subject = f"{(status == value).sum()} of {status.size} fits" if shape else "The fit"
        emit_convergence_warning(f"{subject} did not converge: {FAILURE_MESSAGES[Status(value)]}")
    return solution


def _solve_eagerly(S: Any, problems: list[PathProblem], shape: tuple[int, ...]) -> Fit:
    has_many_fits = math.prod(shape) >= MIN_FITS_FOR_TIGHT_PADDING
    problems = [problem._replace(use_tight_padding=has_many_fits) for problem in problems]
    return solve_and_warn(S, problems, shape)


def _create_single_lam_problem(
    lam: Any, p: int, penalize_diagonal: bool, options: SolverOptions
) -> PathProblem:
    weights = create_penalty_weights(lam, p, penalize_diagonal, "lam")
    return PathProblem(np.ones(1), weights, options)


def validate_shape(S: Any) -> tuple[int, ...]:
    """Return the shape of a square matrix or a stack of them."""
    shape = tuple(S.shape) if hasattr(S, "shape") else jnp.asarray(S).shape
    validation.validate_square_shape(shape, allow_stack=True)
    return shape


def convert_traced_penalty(penalty: ArrayLike, p: int, name: str) -> Array:
    """Check that a traced penalty is a number or a p x p matrix."""
    penalty = jnp.asarray(penalty)
    if penalty.shape not in ((), (p, p)):
        raise ValueError(
            f"{name} must be a number or have the shape {(p, p)}, not {penalty.shape}."
        )
    return penalty


def _solve_traced_path(
    S: Array, lams: Array, weights: Array, penalize_diagonal: bool, options: SolverOptions
) -> Fit:
    if lams.ndim == 1:
        return create_fit(MODEL, solve_traced(MODEL, S, lams, weights, penalize_diagonal, options))
    if lams.shape[1:] != S.shape[-2:] or lams.ndim != 3:
        raise ValueError(
            f"lams must be a list of numbers or of matrices, not of shape {lams.shape}."
        )
    # Penalty matrices have no order to warm-start along, so they are independent batch elements.
    penalties = compute_penalty(lams, weights)
    solution = solve_traced(
        MODEL, S[..., None, :, :], jnp.ones(1), penalties, penalize_diagonal, options
    )
    return create_fit(MODEL, solution.squeeze_axis(S.ndim - 1))

"""`fit_latent_glasso` and `fit_joint_glasso`."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxglasso.api import (
    PENALIZE_DIAGONAL_DOC,
    convert_traced_penalty,
    solve_and_warn,
    validate_shape,
)
from jaxglasso.execution.fit import Fit, LatentFit, create_fit
from jaxglasso.execution.problem import (
    DEFAULT_MAX_ITER,
    DEFAULT_TOL,
    PathProblem,
    SolverOptions,
    create_penalty_weights,
    create_solver_options,
)
from jaxglasso.execution.traced import solve_traced
from jaxglasso.models.joint import JointGraphicalLasso
from jaxglasso.models.latent import LatentGraphicalLasso
from jaxglasso.models.model import Model
from jaxglasso.utils import validation
from jaxglasso.utils.linalg import is_traced
from jaxglasso.utils.option_docs import document_options

MAX_ITER_DOC = "The maximum number of iterations, each of ten first-order steps; 0 or more."


@document_options(penalize_diagonal=PENALIZE_DIAGONAL_DOC, max_iter=MAX_ITER_DOC)
def fit_latent_glasso(
    S: ArrayLike,
    lam: ArrayLike,
    mu: ArrayLike,
    penalize_diagonal: bool = True,
    *,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
) -> LatentFit:
    """Fit a sparse network together with hidden factors (Chandrasekaran et al. 2012).

    It minimizes `tr S(Θ − L) − log det(Θ − L) + lam·Σ|θij| + mu·tr L` over positive semidefinite L.
    Under `jit` or `vmap` it makes one attempt and validates only shapes, so check the status.

    Parameters
    ----------
    S : array_like of shape (..., p, p)
        A finite, symmetric covariance or correlation matrix, or a stack of them.
    lam : float or array_like of shape (n_lams,) or (p, p)
        The penalty of Θ, 0 or more. A vector is a warm-started path, and a matrix is as in
        `glasso`.
    mu : float
        The penalty of L, above 0. A larger value gives fewer factors.
    {options}

    Returns
    -------
    LatentFit
        The solution, with the leading axes of `S`, followed by that of a path.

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
    >>> import numpy as np
    >>> import jaxglasso as jg
    >>> fit = jg.fit_latent_glasso(0.5 * np.eye(8) + 0.5, 0.2, 0.5)
    >>> int(fit.rank), int(np.count_nonzero(np.triu(fit.precision, 1)))
    (1, 0)
    """
    options = create_solver_options("auto", tol, max_iter, dtype)
    mu = _validate_second_lam(mu, "mu", allows_zero=False)
    return _fit_model(LatentGraphicalLasso(), S, lam, mu, None, penalize_diagonal, options)


@document_options(penalize_diagonal=PENALIZE_DIAGONAL_DOC, max_iter=MAX_ITER_DOC)
def fit_joint_glasso(
    S: ArrayLike,
    lam: ArrayLike,
    lam_joint: ArrayLike,
    penalty: str = "group",
    n_samples: ArrayLike | None = None,
    penalize_diagonal: bool = True,
    *,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
) -> Fit:
    """Fit the networks of K conditions together (Danaher, Wang and Witten 2014).

    It minimizes `Σ wk·(tr SkΘk − log det Θk) + lam·Σ|θkij| + lam_joint·P`. Under `jit` or `vmap` it
    makes one attempt and validates only shapes, so check the status.

    Parameters
    ----------
    S : array_like of shape (..., K, p, p)
        A positive semidefinite covariance or correlation matrix for each condition.
    lam : float or array_like of shape (n_lams,) or (p, p)
        The penalty of each entry, 0 or more. A vector is a warm-started path, and a matrix is as in
        `glasso`.
    lam_joint : float
        The weight of P, 0 or more.
    penalty : {"group", "fused", "temporal"}, default "group"
        P, as a sum over i ≠ j. "group" is √(Σk θkij²), which favors the same edges. "fused" is
        `|θkij − θlij|` over all pairs of conditions, which favors the same values, and "temporal"
        is that over consecutive conditions.
    n_samples : array_like of shape (K,), optional
        The sample count of each condition. wk is then that count over their mean, and otherwise 1.
    {options}

    Returns
    -------
    Fit
        The solutions, with the leading axes (..., K), followed by that of a path. The conditions of
        a problem share its `gap`, `n_iter` and `status`.

    Raises
    ------
    ValueError
        If an argument is invalid.
    MemoryError
        If the problem does not fit in memory.

    Warns
    -----
    ConvergenceWarning
        If a fit did not converge, or a problem has no solution.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> S = [[[1.0, 0.6], [0.6, 1.0]], [[1.0, 0.5], [0.5, 1.0]]]
    >>> precision = jg.fit_joint_glasso(S, 0.1, 0.2, penalty="fused").precision
    >>> bool(precision[0, 0, 1] == precision[1, 0, 1] != 0)
    True
    """
    options = create_solver_options("auto", tol, max_iter, dtype)
    lam_joint = _validate_second_lam(lam_joint, "lam_joint", allows_zero=True)
    if isinstance(S, list | tuple):
        if len(shapes := {np.shape(matrix) for matrix in S}) > 1:
            raise ValueError(f"The matrices of S must have one shape, not {sorted(shapes)}.")
        S = jnp.asarray(S) if is_traced(S) else np.asarray(S)
    if len(shape := validate_shape(S)) < 3:
        raise ValueError(f"S must have the shape (..., K, p, p) for K conditions, not {shape}.")
    model = JointGraphicalLasso(penalty, shape[-3])
    if n_samples is not None:
        n_samples = _validate_sample_counts(n_samples, model.group_size)
    return _fit_model(model, S, lam, lam_joint, n_samples, penalize_diagonal, options)


def _fit_model(
    model: Model,
    S: Any,
    lam: Any,
    second_lam: Any,
    sample_counts: Any,
    penalize_diagonal: bool,
    options: SolverOptions,
) -> Any:
    *batch_shape, _, p = validate_shape(S)
    is_path = (jnp.asarray(lam) if is_traced(lam) else np.asarray(lam)).ndim == 1
    lams, weights = (lam, 1.0) if is_path else (np.ones(1), lam)
    validation.check_grid_length(lams, "lam")
    if is_traced(S, lam, second_lam, sample_counts):
        arrays = jnp.asarray(S), jnp.asarray(lams), convert_traced_penalty(weights, p, "lam")
        parameters = jnp.asarray(second_lam), sample_counts
        solution = solve_traced(model, *arrays, penalize_diagonal, options, *parameters)
        return create_fit(model, solution if is_path else solution.squeeze_axis(len(batch_shape)))
    lams = validation.validate_lams(lams)
    problem = PathProblem(
        lams,
        create_penalty_weights(weights, p, penalize_diagonal, "lam"),
        options,
        model=model,
        second_lams=np.full(len(lams), second_lam),
        sample_counts=None
        if sample_counts is None
        else np.resize(sample_counts, batch_shape).ravel(),
    )
    return solve_and_warn(S, [problem], (*batch_shape, *[len(lams)] * is_path))


def _validate_second_lam(value: Any, name: str, allows_zero: bool) -> Any:
    if is_traced(value) and np.ndim(value) == 0:
        return value
    return validation.validate_positive_number(value, name, allows_zero)


def _validate_sample_counts(n_samples: Any, condition_count: int) -> Any:
    counts = jnp.asarray(n_samples) if is_traced(n_samples) else np.asarray(n_samples, float)
    if counts.shape != (condition_count,):
        raise ValueError(
            f"n_samples must have one count for each of the {condition_count} conditions, but has "
            f"shape {counts.shape}."
        )
    if isinstance(counts, np.ndarray) and not ((counts > 0) & np.isfinite(counts)).all():
        raise ValueError(f"n_samples must be finite and above 0, not {counts.tolist()}.")
    return counts

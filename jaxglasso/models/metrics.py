"""Measures of a fitted precision on other samples. They accept stacks, and they are traceable."""

import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxglasso.models.likelihood import compute_loss
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.linalg import compute_cholesky, compute_log_det, is_traced
from jaxglasso.utils.matrices import (
    compute_regression_coefficients,
    get_diagonal_mask,
    matmul_highest_precision,
)


def held_out_loss(precision: ArrayLike, S: ArrayLike) -> AnyArray:
    """Compute tr(SΘ) − log det Θ: twice a sample's negative log-likelihood, minus a constant.

    The function is traceable and differentiable, and the leading axes broadcast.

    Parameters
    ----------
    precision : array_like of shape (..., p, p)
        The fitted precision Θ.
    S : array_like of shape (..., p, p)
        The covariance of the held-out samples, on the same scale as the fitted matrix.

    Returns
    -------
    jax.Array of shape (...)
        The loss, which is NaN unless Θ is positive definite. For a float64 Θ that is not traced,
        it is a float64 NumPy array unless JAX's 64-bit mode is on.

    Examples
    --------
    >>> import numpy as np
    >>> import jaxglasso as jg
    >>> float(jg.held_out_loss(np.eye(2), [[1.0, 0.6], [0.6, 1.0]]))
    2.0
    """
    is_float64 = getattr(precision, "dtype", None) == np.float64
    if is_float64 and jnp.result_type(float) != np.float64 and not is_traced(precision, S):
        precision, S = _convert_to_arrays(precision, S)
        log_det = np.vectorize(_compute_host_log_det, [float], signature="(p,p)->()")(precision)
        return np.asarray(compute_loss(precision, log_det, S))
    precision = jnp.asarray(precision) * 1.0
    return compute_loss(precision, compute_log_det(compute_cholesky(precision)), jnp.asarray(S))


def regression_coefficients(precision: ArrayLike) -> AnyArray:
    """Compute the regression of each variable on the others that a precision implies.

    Parameters
    ----------
    precision : array_like of shape (..., p, p)
        The precision Θ, with a positive diagonal. It can be traced.

    Returns
    -------
    ndarray of shape (..., p, p)
        Entry (j, k) is −θjk / θjj, and the diagonal is zero. It is a JAX array if traced.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> jg.regression_coefficients([[2.0, -1.0], [-1.0, 4.0]]).tolist()
    [[0.0, 0.5], [0.25, 0.0]]
    """
    return compute_regression_coefficients(*_convert_to_arrays(precision))


def regression_error(S: ArrayLike, coefficients: ArrayLike) -> AnyArray:
    """Compute the mean squared error of predicting each variable from the others.

    The function is traceable, and the leading axes broadcast.

    Parameters
    ----------
    S : array_like of shape (..., p, p)
        The covariance of the samples to predict.
    coefficients : array_like of shape (..., p, p)
        Row j predicts variable j, as in `regression_coefficients` or `meinshausen_buhlmann`.

    Returns
    -------
    ndarray of shape (...)
        The error, averaged over the p variables. It is a JAX array if traced.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> round(float(jg.regression_error([[1.0, 0.6], [0.6, 1.0]], [[0, 0.6], [0.6, 0]])), 2)
    0.64
    """
    S, beta = _convert_to_arrays(S, coefficients)
    residual = get_diagonal_mask(beta) - beta
    return (matmul_highest_precision(residual, S) * residual).sum(axis=-1).mean(axis=-1)


def _compute_host_log_det(matrix: AnyArray) -> float:
    """Return log det of one matrix, or NaN unless it is positive definite."""
    try:
        return 2 * np.log(np.linalg.cholesky(matrix).diagonal()).sum()
    except np.linalg.LinAlgError:
        return np.nan


def _convert_to_arrays(*values: ArrayLike) -> list[AnyArray]:
    """Return JAX arrays if any value is traced, and float64 NumPy arrays otherwise."""
    if is_traced(values):
        return [jnp.asarray(value) for value in values]
    return [np.asarray(value, float) for value in values]

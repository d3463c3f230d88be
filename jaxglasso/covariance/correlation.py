"""Correlation estimates. Each has a unit diagonal and is positive semidefinite."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxglasso.covariance import compositions, pearson, ranks
from jaxglasso.covariance.covariates import encode_covariates
from jaxglasso.covariance.estimation import (
    RANK_METHOD_NAMES,
    CorrelationMethod,
    estimate_correlation,
    prepare_columns,
)
from jaxglasso.covariance.regression import Design, compute_residuals
from jaxglasso.covariance.robustness import choose_method
from jaxglasso.utils.array_types import Samples, SquareMatrix, VariableName
from jaxglasso.utils.matrices import get_namespace
from jaxglasso.utils.validation import check_no_infinity

METHOD_NAMES = (
    "auto",
    "pearson",
    "spearman",
    "nonparanormal",
    "pairwise",
    "kendall",
    "polychoric",
    "clr",
)


def correlation(
    X: Any, method: CorrelationMethod = "pearson", covariates: Any = None
) -> SquareMatrix:
    """Estimate the correlations of the columns of X.

    With missing cells, each pair uses the rows in which both cells are observed. A constant or
    empty column has zero correlations, and so has a pair with fewer than 3 such rows. A pair with
    far fewer such rows than the most complete pair is shrunk toward zero. An indefinite estimate is
    repaired as in `nearest_correlation`. The named methods other than "auto" are traceable.

    Parameters
    ----------
    X : array_like of shape (n, p)
        Finite samples in rows, with NaN for missing cells.
    method : str or callable, default "pearson"
        One of these names, or a function that receives all columns, constant ones and NaN included,
        and returns their covariance matrix.

        - "pearson"; and "pairwise", which is the same without the shrinkage.
        - "spearman"; and "nonparanormal", the Pearson correlation of normal scores. Each column is
          ranked once, on its observed cells.
        - "auto": "spearman" if a few cells dominate the variance of a column, and else "pearson".
        - "kendall": sin(π·τ / 2), with Kendall's τ-b.
        - "polychoric": two-step polychoric, polyserial and Pearson correlations. A column with at
          most 11 distinct values that repeat is ordinal, and any other is continuous.
        - "clr": the Pearson correlation of centered log-ratios, for counts or proportions. A zero
          becomes half a count; if the table is not made of counts or of their proportions, half
          the smallest positive value of its row.
    covariates : DataFrame, Series or array_like of shape (n,) or (n, k), optional
        Numeric and categorical columns without missing values, whose effects are regressed out.
        Collinear columns are allowed. Two pandas objects are aligned by their row labels.

    Returns
    -------
    ndarray of shape (p, p)
        A positive semidefinite matrix with a unit diagonal: float64, or a JAX array if traced.

    Raises
    ------
    ValueError
        If `X` is not two-dimensional, a method without ranks has an infinite cell, "clr" has a
        negative cell or a row of zeros, `method` is unknown, a function's result is not a finite,
        symmetric matrix of the right shape, or `covariates` has missing values, other rows than
        `X`, or too many degrees of freedom.
    TypeError
        If `X` is traced, and `method` is "auto" or a function, or `covariates` is given.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = [[1, 1], [2, 4], [3, 9], [4, 100]]
    >>> [round(float(jg.correlation(X, method)[0, 1]), 2) for method in ("pearson", "spearman")]
    [0.82, 1.0]
    >>> X = [[1, 2], [2, 1], [11, 12], [12, 11]]
    >>> round(float(jg.correlation(X, covariates=["a", "a", "b", "b"])[0, 1]), 2)
    -1.0
    """
    validate_method(method, "method")
    is_traced = "jax" in sys.modules and isinstance(X, sys.modules["jax"].core.Tracer)
    if is_traced:
        samples = X.astype(get_namespace(X).result_type(X.dtype, np.float32))
    elif hasattr(X, "iloc"):
        samples = X.to_numpy(float, na_value=np.nan)
    else:
        samples = np.asarray(X, float)
    if samples.ndim != 2:
        raise ValueError(
            f"X must be a table of samples x variables, but has shape {samples.shape}."
        )
    design = None
    if not is_traced:
        names = list(X.columns) if hasattr(X, "iloc") else range(samples.shape[1])
        if not callable(method) and (method not in RANK_METHOD_NAMES or covariates is not None):
            check_no_infinity(samples, names)
        design, residuals = fit_covariates(samples, names, method, covariates, X)
        method = choose_method(residuals) if method == "auto" else method
    elif method == "auto" or covariates is not None:
        option = 'method="auto"' if covariates is None else "The encoding of covariates"
        raise TypeError(f"{option} depends on the values of X, so it cannot be traced.")
    return estimate_correlation(prepare_columns(samples, method, design), method)


def fit_covariates(
    X: Samples,
    names: Sequence[VariableName],
    method: CorrelationMethod,
    covariates: Any,
    data: Any,
) -> tuple[Design | None, Samples]:
    """Return the design, if any, and the residuals of all rows; for "clr", of their log-ratios.

    `data` is the caller's table, from which `X` was converted.
    """
    if method == "clr":
        compositions.validate_composition(X, names)
        X = compositions.compute_log_ratios(X)[0]
    design = None if covariates is None else encode_covariates(covariates, data, X)
    if design is None or design.count_parameters() == 0:
        return None, X
    return design, compute_residuals(X, design, bool(np.isnan(X).any()))


def validate_method(method: CorrelationMethod, name: str) -> None:
    """Check that `method` is a known name or a function."""
    if not callable(method) and not (isinstance(method, str) and method in METHOD_NAMES):
        raise ValueError(f"{name} must be one of {METHOD_NAMES} or a function, not {method!r}.")


def nonparanormal(X: Any) -> Samples:
    """Compute normal scores Φ⁻¹(rank / (n + 1)), scaled to unit variance (Liu et al. 2009).

    Parameters
    ----------
    X : array_like of shape (n, p) or (n,)
        Samples in rows, with NaN for missing cells. Ties get their mean rank.

    Returns
    -------
    ndarray of shape (n, p)
        The scores of each column, with NaN for missing cells. A vector gives one column.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> jg.nonparanormal([1, 10, 1000]).round(2).tolist()
    [[-1.0], [0.0], [1.0]]
    """
    X = np.asarray(X, float)
    X = X[:, None] if X.ndim == 1 else X
    is_observed = ~np.isnan(X)
    scores = ranks.compute_normal_scores(ranks.rank_columns(X), is_observed)
    squares = (pearson.center_columns(scores, is_observed) ** 2).sum(axis=0)
    variance = squares / np.maximum(is_observed.sum(axis=0) - 1, 1)
    return scores / np.sqrt(np.where(variance > 0, variance, 1))


def nearest_correlation(S: Any) -> SquareMatrix:
    """Scale a covariance to correlations, and repair it if it is indefinite.

    The repair raises each eigenvalue to at least 1e-4 and restores the unit diagonal. The result is
    close to the input, but is not the nearest correlation matrix in the Frobenius norm.

    Parameters
    ----------
    S : array_like of shape (p, p)
        A finite, symmetric matrix. A variable without positive variance gets zero correlations.

    Returns
    -------
    ndarray of shape (p, p)
        A positive semidefinite matrix with a unit diagonal.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> S = [[1.0, 0.9, -0.9], [0.9, 1.0, 0.9], [-0.9, 0.9, 1.0]]
    >>> jg.nearest_correlation(S)[0].round(2).tolist()
    [1.0, 0.5, -0.5]
    """
    return pearson.repair_correlation(pearson.convert_to_correlation(np.asarray(S, float)))


def compute_sample_covariance(X: Samples, assume_centered: bool = False) -> SquareMatrix:
    """Return the maximum-likelihood covariance of samples without missing cells."""
    return pearson.compute_gram_matrix(X if assume_centered else pearson.center_columns(X)) / len(X)

"""Module eigengenes: the first principal component of each module's standardized columns."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy.sparse.linalg import eigsh

from jaxglasso.covariance import correlation, pearson, ranks, samples
from jaxglasso.covariance.matrix_input import is_covariance_like
from jaxglasso.covariance.regression import compute_residuals
from jaxglasso.covariance.robustness import choose_method
from jaxglasso.networks.network import Network, resolve_network
from jaxglasso.utils.array_types import Samples, SquareMatrix, VariableName, Vector
from jaxglasso.utils.errors import DataWarning, emit_warning, format_names
from jaxglasso.utils.labels import group_indices
from jaxglasso.utils.random import create_generator

if TYPE_CHECKING:
    from jaxglasso.selection.result import Selection

MAX_DENSE_EIGENPROBLEM_SIZE = 200
SIGN_TOL = 1e-8  # a loading, or a sum of loadings, below this is zero
MIN_COVERAGE = 0.25  # limits the extrapolation from a few observed cells with small loadings


def compute_eigengenes(
    X: Any,
    selection: "Selection | Network",
    *,
    covariance: str | None = None,
    covariates: Any = None,
) -> pd.DataFrame:
    """Summarize each module by the first principal component of its standardized columns.

    This is the module eigengene of WGCNA, scaled to unit variance.
    Its sign gives it a positive correlation with the mean of the standardized columns or, where
    that correlation is zero, with the module's first variable.

    A row with missing cells is scored from its observed cells, and is NaN if the module has none.
    Constant columns are ignored, and a module that has no others is NaN. The eigengene of a
    singleton is its standardized column.

    Parameters
    ----------
    X : array_like or DataFrame of shape (n, p)
        Samples in rows, with NaN for missing cells. A DataFrame's columns are matched by name, and
        other columns are ignored. An array has the variables in the order of `selection.names`.
    selection : Selection or Network
        The modules.
    covariance : str, optional
        The name of the correlation estimate, which decides how the columns are transformed first:
        to ranks for "spearman" and "kendall", to normal scores for "nonparanormal" and
        "polychoric", and to centered log-ratios for "clr". The default is that of a `Selection`.
        A `Network` does not record it, and its default is "pearson".
    covariates : DataFrame, Series or array_like of shape (n,) or (n, k), optional
        Covariates, as in `correlation`, that are regressed out of the transformed columns. The
        default is those of a `Selection`. A saved selection does not store them.

    Returns
    -------
    pandas.DataFrame of shape (n, n_modules)
        One column for each module, named by its number, with the index of `X`.

    Raises
    ------
    ValueError
        If `X` lacks a variable, has fewer than 3 rows, or is a covariance matrix; or if
        `covariates` is invalid, or is omitted for a saved selection that was made with them.

    Warns
    -----
    DataWarning
        If the selection supports no modules, so that the one eigengene is that of all variables.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> jg.compute_eigengenes(X, jg.select(X)).shape
    (200, 3)
    """
    network = resolve_network(selection)
    columns = _transform_columns(X, selection, covariance, covariates)
    if not getattr(selection, "supported", True) and network.n_modules == 1:
        message = "The selection supports no modules, so eigengene 0 summarizes all variables."
        emit_warning(message, DataWarning)
    eigengenes = [
        _compute_eigengene(columns[:, members]) for members in group_indices(network.labels)
    ]
    index = X.index if isinstance(X, pd.DataFrame) else None
    return pd.DataFrame(np.transpose(eigengenes), index).rename_axis(columns="module")


def compute_eigengene_correlations(X: Any, selection: "Selection") -> Vector:
    """Return each variable's correlation with its module's eigengene: WGCNA's kME.

    It is that of the transformed column, on its observed rows, and NaN for a constant column. If
    `X` is None, as for a selection from a covariance matrix, it follows from the selection's
    `correlation`.
    """
    network = resolve_network(selection)
    columns = None if X is None else _transform_columns(X, selection)
    correlations = np.empty(network.n_nodes)
    for members in group_indices(network.labels):
        if columns is None:
            block = selection.correlation[np.ix_(members, members)]
            loadings = _orient_loadings(_find_leading_eigenvector(block))
            correlations[members] = loadings * np.sqrt(loadings @ block @ loadings)
        else:
            block = columns[:, members]
            correlations[members] = _correlate_columns(block, _compute_eigengene(block))
    return np.clip(correlations, -1, 1)


def _transform_columns(
    data: Any, selection: Any, method: str | None = None, covariates: Any = None
) -> Samples:
    """Return the selection's variables, on the scale on which their correlations were estimated."""
    settings, names = getattr(selection, "settings", {}), list(selection.names)
    if method is None:
        method = str(settings.get("covariance", "pearson"))
    else:
        correlation.validate_method(method, "covariance")
    if covariates is None:
        covariates = getattr(selection, "inputs", {}).get("covariates")
    if covariates is None and "covariates" in settings:
        raise ValueError(
            "The selection was made with covariates, which a saved selection does not store. "
            "Pass the same covariates again."
        )
    X = _extract_variables(data, names)
    design, residuals = correlation.fit_covariates(X, names, method, covariates, data)
    if method == "auto":
        method = choose_method(residuals)
    if method in ("spearman", "kendall"):
        scores = ranks.rank_columns(X)
    elif method in ("nonparanormal", "polychoric"):
        scores = correlation.nonparanormal(X)
    else:
        return residuals
    return scores if design is None else compute_residuals(scores, design, bool(np.isnan(X).any()))


def _extract_variables(data: Any, names: list[VariableName]) -> Samples:
    """Return the columns `names` of `data`. If either is unnamed, they are matched by index."""
    keys = list(map(str, names))
    if isinstance(data, pd.DataFrame):
        data_keys = data.columns.map(str)
        if set(keys) <= set(data_keys):
            data = data.loc[:, data_keys.isin(keys)]
    X, column_names = samples.convert_to_table(data)
    if len(X) < samples.MIN_ROW_COUNT or is_covariance_like(X):
        raise ValueError(
            f"X must have {samples.MIN_ROW_COUNT} or more rows of samples, and not be a covariance "
            f"matrix. It has shape {X.shape}."
        )
    if not hasattr(data, "columns"):
        if len(column_names) != len(names):
            raise ValueError(f"X has {len(column_names)} columns for {len(names)} variables.")
        return X
    indices = {str(name): index for index, name in enumerate(column_names)}
    absent_names = [name for name in names if str(name) not in indices]
    if not absent_names:
        return X if list(indices) == keys else X[:, [indices[key] for key in keys]]
    if list(range(len(names))) in (names, column_names) and len(indices) == len(names):
        return X
    raise ValueError(f"X has no columns with these names: {format_names(absent_names)}.")


def _compute_eigengene(columns: Samples) -> Float[np.ndarray, " n"]:
    """Return the standardized first principal component of one module's columns."""
    is_observed = ~np.isnan(columns)
    Z = _normalize_columns(columns, is_observed)
    if not Z.any():
        return np.full(len(Z), np.nan)
    if Z.shape[1] <= len(Z):
        loadings = _find_leading_eigenvector(Z.T @ Z)
    else:
        loadings = _find_leading_eigenvector(Z @ Z.T) @ Z
    loadings = _orient_loadings(loadings / np.linalg.norm(loadings))
    # The least-squares score of a row's observed cells divides by their share of the loadings.
    coverage = is_observed @ loadings**2
    scores = Z @ (loadings * np.sqrt(is_observed.sum(axis=0))) / np.maximum(coverage, MIN_COVERAGE)
    scores[coverage < SIGN_TOL**2] = np.nan
    return (scores - np.nanmean(scores)) / np.nanstd(scores, ddof=1)


def _normalize_columns(columns: Samples, is_observed: np.ndarray) -> Samples:
    """Center and scale to unit norm. Constant columns and cells that are not observed are 0."""
    Z = pearson.scale_by_max_abs(pearson.center_columns(columns, is_observed))
    return Z / np.maximum(np.linalg.norm(Z, axis=0), 1)


def _correlate_columns(columns: Samples, vector: Float[np.ndarray, " n"]) -> Vector:
    is_observed = ~np.isnan(columns) & ~np.isnan(vector[:, None])
    Z = _normalize_columns(columns, is_observed)
    products = Z * _normalize_columns(np.broadcast_to(vector[:, None], Z.shape), is_observed)
    return np.where(Z.any(axis=0), products.sum(axis=0), np.nan)


def _find_leading_eigenvector(matrix: SquareMatrix) -> Vector:
    if len(matrix) <= MAX_DENSE_EIGENPROBLEM_SIZE:
        return np.linalg.eigh(matrix).eigenvectors[:, -1]
    start = create_generator(0).standard_normal(len(matrix))
    return eigsh(matrix, k=1, which="LA", v0=start)[1][:, 0]


def _orient_loadings(loadings: Vector) -> Vector:
    """Make the sum of unit-norm loadings positive or, if it is zero, the first nonzero loading."""
    candidates = np.append(loadings.sum(), loadings)
    return loadings * np.sign(candidates[np.abs(candidates) > SIGN_TOL][0])

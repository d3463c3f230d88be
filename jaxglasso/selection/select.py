"""`select`, `modular_glasso` and `compare`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from jax import Array

from jaxglasso.covariance.correlation import CorrelationMethod
from jaxglasso.execution.problem import DEFAULT_MAX_ITER, DEFAULT_TOL
from jaxglasso.models.registry import get_model
from jaxglasso.selection.criteria import create_criterion
from jaxglasso.selection.criterion import Criterion
from jaxglasso.selection.result import Selection
from jaxglasso.selection.search import run_search
from jaxglasso.sweep.checkpoint import read_identity, warn_about_recomputation
from jaxglasso.sweep.options import collect_options
from jaxglasso.utils.filesystem import join_location
from jaxglasso.utils.option_docs import document_options


@document_options()
def select(
    X: Any,
    criterion: str | Criterion | None = None,
    lams: Any = None,
    n_splits: int | None = None,
    *,
    gamma: float | None = None,
    beta: float | None = None,
    folds: int | None = None,
    threshold: float = 0.0,
    seed: int | Array = 0,
    covariance: CorrelationMethod | None = None,
    covariates: Any = None,
    model: str = "glasso",
    mu: float | None = None,
    weights: Any = 1.0,
    penalize_diagonal: bool | None = None,
    groups: Any = None,
    contiguous: bool | None = None,
    n_samples: int | None = None,
    solver: str = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
    checkpoint: str | os.PathLike | None = None,
    client: Any = None,
    progress: bool = True,
) -> Selection:
    """Choose λ by a criterion, and return the network of the full data with its modules.

    Parameters
    ----------
    X : array_like or DataFrame of shape (n, p)
        Samples in rows, with NaN for missing cells; n ≥ 3 and p ≥ 2. The columns of a DataFrame
        name the variables.
    criterion : str or Criterion, optional
        "contrast", "codelength" and "bayes" select for modules. "likelihood", "ebic" and "stars"
        select for edges. The default is "contrast"; for the models "adaptive" and "latent" it is
        "ebic", and for "neighborhood" it is "stars".
    lams : array_like of shape (n_lams,), optional
        The grid of λ: finite, 0 or more, and in any order. The default is the criterion's grid.
    n_splits : int, optional
        The number of splits, 1 or more. The default is 10 halves for "codelength", up to 10 folds
        for "likelihood", and 20 subsamples for "stars". The others need no splits; if it is given,
        "contrast" reports the held-out scores of that many halves, which do not affect its choice.
    gamma : float, optional
        For "ebic" only: the parameter of `EBIC`, 0 or more. The default is 0.5.
    beta : float, optional
        For "stars" only: the parameter of `StARS`, in (0, 0.5). The default is 0.05.
    folds : int, optional
        For "likelihood" only: the parameter of `Likelihood`, 2 or more.
    {options}

    Returns
    -------
    Selection
        The chosen λ, the scores, the fit and the network.

    Raises
    ------
    ValueError
        If an argument is invalid, a split would have fewer than 3 rows in a part, or `covariance`
        is not given and the table has a missing-value code or a sum score.
    ArithmeticError
        If the fits converge at no λ of the grid.
    MemoryError
        If the problem does not fit in memory.

    Warns
    -----
    DataWarning
        If the result is not supported, λ is at an end of the grid, or a column is constant.
    ConvergenceWarning
        If fits did not converge, and were excluded from the choice.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> jg.select(X).labels.tolist()
    [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2, 2, 2, 2]
    >>> jg.select(X, "ebic", gamma=0.25).settings["gamma"]
    0.25
    """
    options = collect_options(locals())
    criterion = get_model(model).default_criterion if criterion is None else criterion
    criterion = create_criterion(criterion, gamma=gamma, beta=beta, folds=folds)
    return run_search(X, criterion, lams, n_splits, options)


@document_options()
def modular_glasso(
    X: Any,
    lams: Any = None,
    n_splits: int = 10,
    threshold: float = 0.0,
    seed: int | Array = 0,
    *,
    covariance: CorrelationMethod | None = None,
    covariates: Any = None,
    model: str = "glasso",
    mu: float | None = None,
    weights: Any = 1.0,
    penalize_diagonal: bool | None = None,
    groups: Any = None,
    contiguous: bool | None = None,
    n_samples: int | None = None,
    solver: str = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
    checkpoint: str | os.PathLike | None = None,
    client: Any = None,
    progress: bool = True,
) -> Selection:
    """Run Modular GLASSO as in Neuman et al. 2024: `select` with the "codelength" criterion.

    Parameters
    ----------
    X : array_like or DataFrame of shape (n, p)
        Samples in rows, with NaN for missing cells; n ≥ 6 and p ≥ 2.
    lams : array_like of shape (n_lams,), optional
        The grid of λ: finite, 0 or more, and in any order. The default is 0.01, 0.06, ..., 0.96.
    n_splits : int, default 10
        The number of splits into a training half and a test half, 1 or more.
    {options}

    Returns
    -------
    Selection
        The chosen λ, the scores, the fit and the network.

    Raises
    ------
    ValueError, ArithmeticError, MemoryError
        As in `select`.

    Warns
    -----
    DataWarning, ConvergenceWarning
        As in `select`.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> jg.modular_glasso(X, n_splits=3).n_modules
    3
    """
    options, criterion = collect_options(locals()), create_criterion("codelength")
    return run_search(X, criterion, lams, n_splits, options)


@document_options()
def compare(
    X: Any,
    criteria: Sequence[str | Criterion],
    lams: Any = None,
    n_splits: int | None = None,
    *,
    threshold: float = 0.0,
    seed: int | Array = 0,
    covariance: CorrelationMethod | None = None,
    covariates: Any = None,
    model: str = "glasso",
    mu: float | None = None,
    weights: Any = 1.0,
    penalize_diagonal: bool | None = None,
    groups: Any = None,
    contiguous: bool | None = None,
    n_samples: int | None = None,
    solver: str = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
    checkpoint: str | os.PathLike | None = None,
    client: Any = None,
    progress: bool = True,
) -> dict[str, Selection]:
    """Run `select` for each of several criteria.

    Each criterion has its own defaults, splits and subdirectory of `checkpoint`.

    Parameters
    ----------
    X : array_like or DataFrame of shape (n, p)
        Samples in rows, with NaN for missing cells; n ≥ 3 and p ≥ 2.
    criteria : sequence of str or Criterion
        One or more criteria with distinct names. Use an object, such as `EBIC(0.25)`, to set a
        criterion's parameter.
    lams : array_like of shape (n_lams,), optional
        The common grid of λ: finite and 0 or more. By default each criterion has its own.
    n_splits : int, optional
        The number of splits, 1 or more. The default is that of each criterion, as in `select`.
    {options}

    Returns
    -------
    dict of str to Selection
        The selection of each criterion, by its name.

    Raises
    ------
    ValueError, ArithmeticError, MemoryError
        As in `select`.

    Warns
    -----
    DataWarning, ConvergenceWarning
        As in `select`.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> selections = jg.compare(X, ["contrast", jg.EBIC(0.25)], n_splits=3)
    >>> list(selections)
    ['contrast', 'ebic']
    """
    options = collect_options(locals())
    criterion_objects = [create_criterion(criterion) for criterion in criteria]
    names = [criterion.name for criterion in criterion_objects]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"criteria must be nonempty and have distinct names, not {names}.")
    if checkpoint is None or len(names) == 1:
        return {
            item.name: run_search(X, item, lams, n_splits, options) for item in criterion_objects
        }
    directories = [join_location(checkpoint, quote(name, safe="")) for name in names]
    if read_identity(checkpoint) is not None and read_identity(directories[0]) is None:
        warn_about_recomputation(checkpoint, "each criterion now has its own splits and grid")
    return {
        item.name: run_search(X, item, lams, n_splits, replace(options, checkpoint=directory))
        for item, directory in zip(criterion_objects, directories, strict=True)
    }

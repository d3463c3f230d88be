"""`ModularGraphicalLasso`: `select` as a scikit-learn estimator."""

import os
from typing import Any, Self, cast

import numpy as np
from sklearn import covariance as sklearn_covariance
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxglasso.covariance.correlation import CorrelationMethod
from jaxglasso.estimators.validation import validate_samples
from jaxglasso.execution.problem import (
    DEFAULT_MAX_ITER,
    DEFAULT_TOL,
)
from jaxglasso.models.marginals import compute_marginal_statistics
from jaxglasso.selection.criterion import Criterion
from jaxglasso.selection.select import select
from jaxglasso.utils.array_types import Samples

MAX_DRAWN_SEED = np.iinfo(np.int32).max


class ModularGraphicalLasso(sklearn_covariance.EmpiricalCovariance):
    """Estimate a network and its modules with `select`, as a scikit-learn estimator.

    With the default criterion, this is Modular GLASSO (Neuman et al. 2024).

    Parameters
    ----------
    criterion : str or Criterion, default="codelength"
        The rule that selects λ: "contrast", "codelength", "bayes", "likelihood", "ebic", "stars",
        or a `Criterion` instance.
    alphas : array-like of shape (n_alphas,) or None, default=None
        The grid of λ, each at least 0, on the correlation scale. None means the criterion's grid.
    n_splits : int or None, default=None
        The number of splits, at least 1. None means 10, or 20 for "stars".
    threshold : float, default=0.0
        The absolute partial correlation that an edge must exceed, in [0, 1).
    covariance : str, callable or None, default=None
        The correlation estimate: "auto", "pearson", "spearman", "nonparanormal", "pairwise", or a
        function from samples to a matrix of shape (p, p). None means the criterion's default.
    random_state : int, numpy.random.RandomState or None, default=0
        The seed of the splits and of Infomap, at least 0, or a generator from which to draw it.
        None means NumPy's global generator.

    Attributes
    ----------
    selection_ : Selection
        The complete result of `select`.
    alpha_ : float
        The selected λ.
    labels_ : ndarray of shape (p,)
        The module of each variable, numbered from 0, largest module first.
    supported_ : bool
        Whether the data support modules.
    partial_correlation_ : ndarray of shape (p, p)
        The partial correlations at `alpha_`.
    location_ : ndarray of shape (p,)
        The mean of each variable's observed values.
    covariance_ : ndarray of shape (p, p)
        The estimated covariance, in the units of `X`.
    precision_ : ndarray of shape (p, p)
        The estimated precision, in the units of `X`.
    n_features_in_ : int
        The number of variables, p.
    feature_names_in_ : ndarray of shape (p,)
        The column names, if `X` had column names that are all strings.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, [4, 4], c=0.6).X
    >>> jg.ModularGraphicalLasso(n_splits=2).fit(X).labels_.tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """

    store_precision = True  # read by the inherited get_precision

    def __init__(
        self,
        criterion: str | Criterion = "codelength",
        *,
        alphas: Any = None,
        n_splits: int | None = None,
        threshold: float = 0.0,
        covariance: CorrelationMethod | None = None,
        random_state: Any = 0,
    ) -> None:
        self.criterion, self.alphas, self.n_splits = criterion, alphas, n_splits
        self.threshold, self.covariance, self.random_state = threshold, covariance, random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        gamma: float | None = None,
        beta: float | None = None,
        folds: int | None = None,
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
    ) -> Self:
        """Select λ, fit all samples at that value, and find the modules.

        The keyword parameters are passed to `select`. With scikit-learn's metadata routing, request
        them with `set_fit_request`.

        Parameters
        ----------
        X : array-like of shape (n, p)
            The samples, with n and p at least 2. NaN denotes a missing value.
        y : None, default=None
            Ignored.
        gamma : float or None, default=None
            The parameter of "ebic", at least 0. None means 0.5.
        beta : float or None, default=None
            The instability bound of "stars", in (0, 0.5). None means 0.05.
        folds : int or None, default=None
            The number of folds of "likelihood", at least 2. None means the number of splits.
        weights : float or array-like of shape (p, p), default=1.0
            Nonnegative factors of λ for each entry. An infinite factor forces a zero.
        penalize_diagonal : bool or None, default=None
            Whether the diagonal of the precision is penalized. None means the criterion's default.
        groups : array-like of shape (n,) or None, default=None
            A label for each row. A split never separates rows with the same label.
        contiguous : bool or None, default=None
            Whether splits consist of consecutive rows, as for a time series. With None, this
            depends on the criterion and on the serial dependence of the rows.
        n_samples : int or None, default=None
            If given, `X` is a covariance matrix of this many samples, and `location_` is zero.
        solver : {"auto", "cd", "newton"}, default="auto"
            The algorithm.
        tol : float, default=2e-4
            The error tolerance of each partial correlation, in (0, 1).
        max_iter : int, default=1000
            The maximum number of iterations of each fit, at least 1.
        dtype : {"float32", "float64"} or None, default=None
            The floating-point type. None means float32, then float64 where needed.
        checkpoint : str, path-like or None, default=None
            A directory in which finished splits are saved, and from which they are resumed.
        client : distributed.Client or None, default=None
            A Dask client on whose cluster the splits run.
        progress : bool, default=True
            Whether to report the progress of a long sweep.

        Returns
        -------
        ModularGraphicalLasso
            The fitted estimator, `self`.

        Raises
        ------
        ValueError
            If `X` or a parameter is invalid.
        MemoryError
            If the problem does not fit in memory.
        ArithmeticError
            If the fits converge at no λ.

        Examples
        --------
        >>> import jaxglasso as jg
        >>> X = jg.datasets.make_modular(200, [4, 4], c=0.6).X
        >>> estimator = jg.ModularGraphicalLasso("ebic").fit(X, gamma=0.25)
        >>> estimator.selection_.settings["gamma"]
        0.25
        """
        samples = validate_samples(self, X, ensure_all_finite="allow-nan")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(MAX_DRAWN_SEED)
        selection = self.selection_ = select(
            X if hasattr(self, "feature_names_in_") else samples,
            self.criterion,
            self.alphas,
            self.n_splits,
            gamma=gamma,
            beta=beta,
            folds=folds,
            threshold=self.threshold,
            seed=cast(int, seed),
            covariance=self.covariance,
            weights=weights,
            penalize_diagonal=penalize_diagonal,
            groups=groups,
            contiguous=contiguous,
            n_samples=n_samples,
            solver=solver,
            tol=tol,
            max_iter=max_iter,
            dtype=dtype,
            checkpoint=checkpoint,
            client=client,
            progress=progress,
        )
        self.alpha_, self.labels_ = selection.lam, selection.labels
        self.supported_ = selection.supported
        self.partial_correlation_ = np.array(selection.fit.partial_correlation, float)

        if n_samples is None:
            observed = np.ma.masked_invalid(samples)
            self.location_, std = observed.mean(axis=0).filled(0), observed.std(axis=0).filled(0)
        else:
            self.location_, std = np.zeros(len(samples)), np.sqrt(np.abs(np.diagonal(samples)))
        std[std == 0] = 1
        scale_matrix = np.outer(std, std)
        self.covariance_ = np.asarray(selection.fit.covariance) * scale_matrix
        self.precision_ = np.asarray(selection.fit.precision) / scale_matrix
        return self

    def score(self, X_test: Any, y: Any = None) -> float:
        """Compute the mean Gaussian log-likelihood of the rows of `X_test`.

        Parameters
        ----------
        X_test : array-like of shape (n, p)
            The samples. A row with NaN contributes the marginal density of its observed cells.
        y : None, default=None
            Ignored.

        Returns
        -------
        float
            The mean log-density. A row without observed cells contributes 0.
        """
        residuals = self._compute_residuals(X_test)
        distances, log_dets = compute_marginal_statistics(self.precision_, residuals)
        observed_counts = (~np.isnan(residuals)).sum(axis=1)
        return float(np.mean(log_dets - distances - observed_counts * np.log(2 * np.pi)) / 2)

    def mahalanobis(self, X: Any) -> np.ndarray:
        """Compute the squared Mahalanobis distance of each row of `X` from `location_`.

        Parameters
        ----------
        X : array-like of shape (n, p)
            The samples. A row with NaN uses the marginal distribution of its observed cells.

        Returns
        -------
        ndarray of shape (n,)
            The squared distances. The degrees of freedom of each are its row's observed cells.
        """
        residuals = self._compute_residuals(X)
        return compute_marginal_statistics(self.precision_, residuals)[0]

    def _compute_residuals(self, X: Any) -> Samples:
        check_is_fitted(self)
        check_params: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}
        return np.asarray(validate_data(self, X, reset=False, **check_params)) - self.location_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

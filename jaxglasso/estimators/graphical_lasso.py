"""Replacements for scikit-learn's estimators. They inherit everything but `fit`."""

from numbers import Real
from typing import Any, Self, cast

import numpy as np
from sklearn import covariance as sklearn_covariance
from sklearn.model_selection import check_cv
from sklearn.utils import check_scalar
from sklearn.utils.metadata_routing import process_routing

from jaxglasso.api import solve_and_check
from jaxglasso.covariance.correlation import compute_sample_covariance
from jaxglasso.estimators.validation import validate_samples
from jaxglasso.execution.problem import (
    PathProblem,
    create_penalty_weights,
    create_solver_options,
)
from jaxglasso.models.likelihood import compute_loss
from jaxglasso.selection.cross_validation import cross_validate
from jaxglasso.utils.array_types import LamGrid, Samples, SquareMatrix
from jaxglasso.utils.memory import check_memory
from jaxglasso.utils.validation import (
    check_grid_length,
    check_lam_count,
    check_positive_variance,
    validate_split_count,
    validate_square_shape,
)

# scikit-learn's tol bounds the duality gap, and the solver's tol bounds the error of a partial
# correlation. These factors convert the first to the second. The tighter tolerance of the final fit
# costs one or two additional Newton steps.
FINAL_TOL_FACTOR, CROSS_VALIDATION_TOL_FACTOR = 0.01, 2
MIN_SOLVER_TOL, MAX_SOLVER_TOL = 1e-9, 0.01
MAX_ALPHA = 1e30  # replaces alpha=inf, and is finite in float32
MIN_ALPHA_RATIO = 0.01  # of the smallest to the largest alpha in scikit-learn's initial grid
COVARIANCE_COPY_COUNT = 2  # a computation holds each covariance and one copy of it


class GraphicalLasso(sklearn_covariance.GraphicalLasso):
    """Estimate a sparse precision matrix, as a replacement for scikit-learn's `GraphicalLasso`.

    As in scikit-learn, the covariance is not standardized, the diagonal is not penalized, and
    results are float64. A fit that does not converge emits `jaxglasso.ConvergenceWarning`.

    Parameters
    ----------
    alpha : float, default=0.01
        The penalty λ on the off-diagonal entries, in [0, inf].
    mode : {"cd", "lars"}, default="cd"
        Accepted for compatibility, and has no effect.
    covariance : "precomputed" or None, default=None
        With "precomputed", the argument of `fit` is a covariance matrix.
    tol : float, default=1e-4
        The tolerance, greater than 0. The estimated error of each partial correlation is below
        0.01 * `tol`, clipped to [1e-9, 0.01].
    enet_tol : float, default=1e-4
        Accepted for compatibility, and has no effect.
    max_iter : int, default=100
        The maximum number of iterations, at least 1.
    verbose : bool, default=False
        Accepted for compatibility, and has no effect.
    eps : float, default=np.finfo(np.float64).eps
        Accepted for compatibility, and has no effect.
    assume_centered : bool, default=False
        Whether to use the samples without subtracting their mean.

    Attributes
    ----------
    location_ : ndarray of shape (p,)
        The mean, or zeros with `assume_centered` or a precomputed covariance.
    covariance_ : ndarray of shape (p, p)
        The estimated covariance.
    precision_ : ndarray of shape (p, p)
        The estimated precision, with exact zeros.
    n_iter_ : int
        The number of iterations, at least 1.
    costs_ : list of (float, float)
        One pair: the final objective and duality gap.
    n_features_in_ : int
        The number of variables, p.
    feature_names_in_ : ndarray of shape (p,)
        The column names, if `X` had column names that are all strings.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, [2, 2], c=0.6).X
    >>> (jg.GraphicalLasso(alpha=0.3).fit(X).precision_[0] != 0).tolist()
    [True, True, False, False]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the model at `alpha`.

        Parameters
        ----------
        X : array-like of shape (n_samples, p)
            Finite samples, with n_samples and p at least 2. With ``covariance="precomputed"``, a
            covariance matrix of shape (p, p).
        y : None, default=None
            Ignored.

        Returns
        -------
        GraphicalLasso
            The fitted estimator, `self`.

        Raises
        ------
        ValueError
            If a parameter is out of range, or `X` is not finite or has a constant column.

        Examples
        --------
        >>> import jaxglasso as jg
        >>> estimator = jg.GraphicalLasso(alpha=0.1, covariance="precomputed")
        >>> estimator.fit([[1.0, 0.5], [0.5, 1.0]]).covariance_.round(3).tolist()
        [[1.0, 0.4], [0.4, 1.0]]
        """
        self._validate_params()
        X = validate_samples(self, X)
        if self.covariance == "precomputed":
            self.location_, S = np.zeros(X.shape[1]), X
        else:
            self.location_, S = _compute_moments(X, self.assume_centered)
        _fit_precision(self, S, self.alpha)
        return self


class GraphicalLassoCV(sklearn_covariance.GraphicalLassoCV):
    """Select alpha by cross-validation, as a replacement for scikit-learn's `GraphicalLassoCV`.

    The grids, folds and scores are those of scikit-learn. The folds are solved in float32 and the
    final fit in float64. If the final fit does not converge, `jaxglasso.ConvergenceWarning` is
    emitted.

    Parameters
    ----------
    alphas : int or array-like of shape (n_alphas,), default=4
        The number of values in each grid, or a fixed grid of values in (0, inf]. All grids
        together have at most 100,000 values.
    n_refinements : int, default=4
        The number of successively finer grids, at least 1. Ignored for a fixed grid.
    cv : int, cross-validation generator, iterable or None, default=None
        The number of folds, a splitter, or (train, test) index pairs. None means 5 folds.
    tol : float, default=1e-4
        The tolerance, greater than 0. The estimated error of each partial correlation is below
        2 * `tol` in the folds and 0.01 * `tol` in the final fit, both clipped to [1e-9, 0.01].
    enet_tol : float, default=1e-4
        Accepted for compatibility, and has no effect.
    max_iter : int, default=100
        The maximum number of iterations of each fit, at least 1.
    mode : {"cd", "lars"}, default="cd"
        Accepted for compatibility, and has no effect.
    n_jobs : int or None, default=None
        Accepted for compatibility, and has no effect: all cores are used.
    verbose : bool, default=False
        Whether to report progress.
    eps : float, default=np.finfo(np.float64).eps
        Accepted for compatibility, and has no effect.
    assume_centered : bool, default=False
        Whether the final fit uses the samples without subtracting their mean.

    Attributes
    ----------
    alpha_ : float
        The selected penalty.
    cv_results_ : dict of ndarray of shape (n_alphas + 1,)
        The key "alphas" has every alpha that was scored, descending, and then 0. The held-out
        log-likelihoods are under "split0_test_score", "split1_test_score" and so on, and
        "mean_test_score" and "std_test_score".
    location_ : ndarray of shape (p,)
        The mean, or zeros with `assume_centered`.
    covariance_ : ndarray of shape (p, p)
        The estimated covariance at `alpha_`.
    precision_ : ndarray of shape (p, p)
        The estimated precision at `alpha_`, with exact zeros.
    n_iter_ : int
        The number of iterations of the final fit, at least 1.
    costs_ : list of (float, float)
        One pair: the objective and the duality gap of the final fit.
    n_features_in_ : int
        The number of variables, p.
    feature_names_in_ : ndarray of shape (p,)
        The column names, if `X` had column names that are all strings.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, [2, 2], c=0.6).X
    >>> float(jg.GraphicalLassoCV(alphas=[0.02, 0.5]).fit(X).alpha_)
    0.02
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Select `alpha_` by cross-validation, and fit all samples at that value.

        Parameters
        ----------
        X : array-like of shape (n_samples, p)
            Finite samples, with n_samples and p at least 2.
        y : array-like of shape (n_samples,) or None, default=None
            Passed to the splitter `cv`, and otherwise ignored.
        **params : dict
            Metadata for the splitter, such as `groups`. This requires
            ``sklearn.set_config(enable_metadata_routing=True)``.

        Returns
        -------
        GraphicalLassoCV
            The fitted estimator, `self`.

        Raises
        ------
        ValueError
            If a parameter is out of range, or `X` is not finite or has a constant column.

        Examples
        --------
        >>> import jaxglasso as jg
        >>> X = jg.datasets.make_modular(200, [2, 2], c=0.6).X
        >>> jg.GraphicalLassoCV(alphas=[0.02, 0.5]).fit(X).cv_results_["alphas"].tolist()
        [0.5, 0.02, 0.0]
        """
        self._validate_params()
        X = validate_samples(self, X)
        self.location_, S = _compute_moments(X, self.assume_centered)
        split_params = process_routing(self, "fit", **params).splitter.split if params else {}
        splitter: Any = check_cv(cast(Any, self.cv), y, classifier=False)
        if hasattr(splitter, "get_n_splits"):
            _check_fold_count(splitter.get_n_splits(X, y, **split_params), *X.shape)
        folds = list(splitter.split(X, y, **split_params))
        alphas, round_count = self._create_initial_grid(S)
        tol = CROSS_VALIDATION_TOL_FACTOR * self.tol
        problem = _create_problem(alphas, len(S), tol, self.max_iter, "float32")
        check_positive_variance(np.diagonal(S))
        alphas, scores, best_index = cross_validate(
            X, folds, problem, round_count, progress=bool(self.verbose)
        )

        unpenalized_scores = [
            sklearn_covariance.EmpiricalCovariance().fit(X[train_rows]).score(X[test_rows])
            for train_rows, test_rows in folds
        ]
        scores = np.column_stack([scores, unpenalized_scores])
        with np.errstate(invalid="ignore"):
            self.cv_results_ = {
                "alphas": np.append(alphas, 0),
                **{f"split{index}_test_score": row for index, row in enumerate(scores)},
                "mean_test_score": scores.mean(axis=0),
                "std_test_score": scores.std(axis=0),
            }
        self.alpha_ = alphas[best_index]
        _fit_precision(self, S, self.alpha_)
        return self

    def _create_initial_grid(self, S: SquareMatrix) -> tuple[LamGrid, int]:
        """Return the first grid of alphas, and the total number of grids to score."""
        check_grid_length(self.alphas, "alphas")
        user_alphas: Any = self.alphas
        if np.ndim(user_alphas) == 0:
            check_lam_count(int(user_alphas) * int(self.n_refinements), "alphas * n_refinements")
            alpha_max = np.abs(S - np.diag(np.diagonal(S))).max() or np.diagonal(S).max()
            alphas = np.geomspace(MIN_ALPHA_RATIO * alpha_max, alpha_max, self.alphas)
            return alphas[::-1], self.n_refinements
        for alpha in user_alphas:
            check_scalar(
                alpha, "alpha", Real, min_val=0, max_val=np.inf, include_boundaries="right"
            )
        return np.minimum(np.array(user_alphas, float), MAX_ALPHA), 1


def _compute_moments(X: Samples, assume_centered: bool) -> tuple[np.ndarray, SquareMatrix]:
    """Return the location of `X`, and its covariance about that location."""
    check_memory(
        COVARIANCE_COPY_COUNT * X.shape[1] ** 2 * X.itemsize,
        f"The covariance of {X.shape[1]:,} variables",
        "Use fewer variables, or transpose X if its rows are the variables.",
    )
    location = np.zeros(X.shape[1]) if assume_centered else X.mean(axis=0)
    return location, compute_sample_covariance(X, assume_centered)


def _check_fold_count(fold_count: int, row_count: int, p: int) -> None:
    """Check that the row indices and the two covariances of every fold fit in memory."""
    fold_count = validate_split_count(fold_count, "The number of splits of cv", minimum=1)
    check_memory(
        fold_count * (row_count + 2 * COVARIANCE_COPY_COUNT * p**2) * np.dtype(float).itemsize,
        f"Holding {fold_count:,} folds of {row_count:,} samples and {p:,} variables",
        "Use a cv with fewer splits.",
    )


def _create_problem(alphas: LamGrid, p: int, tol: float, max_iter: int, dtype: str) -> PathProblem:
    tol = float(np.clip(tol, MIN_SOLVER_TOL, MAX_SOLVER_TOL))
    options = create_solver_options("auto", tol, max_iter, dtype)
    weights = create_penalty_weights(1.0, p, penalize_diagonal=False)
    return PathProblem(alphas, weights, options, use_tight_padding=len(alphas) > 1)


def _fit_precision(estimator: Any, S: SquareMatrix, alpha: float) -> None:
    """Solve at `alpha`, and set `precision_`, `covariance_`, `n_iter_` and `costs_`."""
    validate_square_shape(S.shape, allow_stack=False)
    alpha, tol = min(alpha, MAX_ALPHA), FINAL_TOL_FACTOR * estimator.tol
    problem = _create_problem(np.array([alpha]), len(S), tol, estimator.max_iter, "float64")
    solution = solve_and_check(S, [problem], ())
    precision = estimator.precision_ = np.require(solution.precision, requirements="W")
    estimator.covariance_ = np.require(solution.covariance, requirements="W")
    estimator.n_iter_ = max(int(solution.n_iter), 1)
    penalty = alpha * (np.abs(precision).sum() - np.trace(precision))
    constant = 2 * len(S) * np.log(2 * np.pi)  # as in scikit-learn's objective
    cost = compute_loss(precision, solution.log_det, S) + penalty + constant
    estimator.costs_ = [(float(cost), float(solution.gap))]

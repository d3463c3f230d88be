"""The estimators, against scikit-learn's results and conventions."""

import inspect
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn import config_context, covariance
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, LeaveOneOut, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import jaxglasso as jg
from tests.reference import generate_factor_samples

X = generate_factor_samples(80, 8) * np.linspace(0.5, 3, 8) + 5
REFERENCE_OPTIONS = {"tol": 1e-8, "enet_tol": 1e-10, "max_iter": 1000}


@pytest.mark.filterwarnings("ignore")  # the checks use noise, single rows, and skip array APIs
@pytest.mark.parametrize(
    "estimator",
    [jg.GraphicalLasso(), jg.GraphicalLassoCV(), jg.ModularGraphicalLasso(n_splits=2)],
    ids=repr,
)
def test_estimator_passes_scikit_learn_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 30
    assert not [
        (result["check_name"], result["exception"])
        for result in results
        if result["status"] == "failed"
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"alpha": 0.2},
        {"alpha": 0},
        {"alpha": 3, "assume_centered": True},
        {"covariance": "precomputed"},
    ],
)
def test_graphical_lasso_matches_scikit_learn(options):
    data = np.cov(X.T) if "covariance" in options else X
    actual = jg.GraphicalLasso(**options).fit(data)
    expected = covariance.GraphicalLasso(**options, **REFERENCE_OPTIONS).fit(data)
    for name in ("precision_", "covariance_", "location_"):
        np.testing.assert_allclose(
            getattr(actual, name), getattr(expected, name), rtol=1e-5, atol=1e-5
        )
    np.testing.assert_allclose(actual.mahalanobis(X), expected.mahalanobis(X), rtol=1e-5)
    if options.get("alpha") != 0:
        assert actual.costs_[-1][0] == pytest.approx(expected.costs_[-1][0])


@pytest.mark.parametrize("options", [{}, {"alphas": [0.01, 0.5, 0.1], "cv": 3}])
def test_graphical_lasso_cv_matches_scikit_learn(options):
    actual = jg.GraphicalLassoCV(**options).fit(X)
    expected = covariance.GraphicalLassoCV(**options, **REFERENCE_OPTIONS).fit(X)
    assert actual.alpha_ == pytest.approx(expected.alpha_)
    assert actual.cv_results_.keys() == expected.cv_results_.keys()
    for key, values in expected.cv_results_.items():
        np.testing.assert_allclose(actual.cv_results_[key], values, atol=1e-3)
    assert actual.score(X) == pytest.approx(expected.score(X))


def test_estimators_support_pipeline_grid_search_and_pickle(planted):
    frame = pd.DataFrame(planted.X).add_prefix("v")
    pipeline = make_pipeline(StandardScaler(), jg.GraphicalLasso())
    search = GridSearchCV(pipeline, {"graphicallasso__alpha": [1e-4, 0.08, 0.9]}).fit(frame)
    assert search.best_params_ == {"graphicallasso__alpha": 0.08}
    search = GridSearchCV(jg.ModularGraphicalLasso(), {"n_splits": [2, 3]}, cv=2).fit(frame)
    for estimator in (search.best_estimator_, jg.GraphicalLassoCV().fit(frame)):
        assert pickle.loads(pickle.dumps(estimator)).score(frame) == estimator.score(frame)
    assert search.best_estimator_.labels_.tolist() == planted.labels.tolist()
    assert search.best_estimator_.selection_.names == list(frame)


def test_convergence_warning_matches_scikit_learn_filter():
    estimator = jg.GraphicalLasso(0.2, max_iter=1)
    with pytest.warns(jg.ConvergenceWarning):
        estimator.fit(X)
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        estimator.fit(X)


def get_keyword_defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return {item.name: item.default for item in parameters if item.kind == item.KEYWORD_ONLY}


def test_modular_fit_forwards_every_option_of_select(monkeypatch):
    fit_defaults = get_keyword_defaults(jg.ModularGraphicalLasso.fit)
    constructor_options = {"threshold": 0.0, "seed": 0, "covariance": None}
    # The estimator is a density of the samples with a sparse precision, which these would change.
    omitted_options = {"covariates": None, "model": "glasso", "mu": None}
    assert fit_defaults | constructor_options | omitted_options == get_keyword_defaults(jg.select)

    selection, forwarded_options = jg.select(X, "ebic"), {}

    def record_options(*_, **options):
        forwarded_options.update(options)
        return selection

    monkeypatch.setattr("jaxglasso.estimators.modular.select", record_options)
    fit_options = {name: object() for name in fit_defaults}
    jg.ModularGraphicalLasso().fit(X, **fit_options)
    assert forwarded_options == fit_options | constructor_options


def test_modular_fit_receives_routed_metadata(planted):
    with config_context(enable_metadata_routing=True):
        estimator = jg.ModularGraphicalLasso(n_splits=2).set_fit_request(groups=True)
        make_pipeline(StandardScaler(), estimator).fit(planted.X, groups=np.arange(120) // 4)
    assert estimator.selection_.settings["groups"]


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
def test_modular_estimator_keeps_the_units_of_a_covariance_matrix(planted):
    X, options = planted.X * np.arange(1, 27), {"criterion": "ebic", "alphas": [0.2]}
    from_samples = jg.ModularGraphicalLasso(**options).fit(X)
    from_matrix = jg.ModularGraphicalLasso(**options).fit(np.cov(X.T, bias=True), n_samples=len(X))
    np.testing.assert_allclose(from_matrix.precision_, from_samples.precision_, atol=1e-4)


def test_modular_score_and_mahalanobis_use_marginal_of_observed_cells(planted):
    samples = planted.X * np.arange(1, 27) + 3
    samples[np.random.default_rng(4).random(samples.shape) < 0.03] = np.nan
    estimator = jg.ModularGraphicalLasso("ebic").fit(samples)
    rows = samples[:30].copy()
    rows[:3, 5:], rows[3, 1:] = np.nan, np.nan
    sigma, densities, distances = np.linalg.inv(estimator.precision_), [], []
    for residual in rows - estimator.location_:
        observed = np.flatnonzero(~np.isnan(residual))
        block = sigma[np.ix_(observed, observed)]
        densities.append(multivariate_normal(cov=block).logpdf(residual[observed]))
        distances.append(residual[observed] @ np.linalg.solve(block, residual[observed]))
    assert estimator.score(rows) == pytest.approx(np.mean(densities))
    np.testing.assert_allclose(estimator.mahalanobis(rows), distances, rtol=1e-6)
    assert estimator.score(np.full((1, 26), np.nan)) == pytest.approx(0)
    expected = covariance.EmpiricalCovariance.score(estimator, planted.X)
    assert estimator.score(planted.X) == pytest.approx(expected)
    with pytest.raises(ValueError, match="infinity"):
        estimator.score(np.full((2, 26), np.inf))


@pytest.mark.parametrize(
    "options",
    [
        {"alphas": 10**9},
        {"alphas": range(1, 10**9)},
        {"n_refinements": 10**9},
        {"cv": ShuffleSplit(10**9)},
    ],
)
def test_graphical_lasso_cv_oversized_count_raises(options):
    with pytest.raises(ValueError, match="the limit is"):
        jg.GraphicalLassoCV(**options).fit(X)


@pytest.mark.parametrize(
    ("estimator", "shape"),
    [(jg.GraphicalLasso(), (3, 10**6)), (jg.GraphicalLassoCV(cv=LeaveOneOut()), (10**6, 2))],
)
def test_estimator_raises_memory_error_before_allocating(estimator, shape):
    with pytest.raises(MemoryError, match="needs about"):
        estimator.fit(np.random.default_rng(0).normal(size=shape))

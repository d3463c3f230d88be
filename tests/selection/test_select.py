"""The arguments, options and validation of `select`, `modular_glasso` and `compare`."""

import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from tests.reference import compute_correlation, generate_factor_samples

ignore_data_warning = pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")

CRITERIA = ["contrast", "codelength", "bayes", "likelihood", "ebic", "stars"]
LAMS = [0.1, 0.3, 0.5, 0.7]
UNORDERED_LAMS = [0.8, 0.05, 0.5, 0.3, 0.65]
X = generate_factor_samples(30, 6)


def test_scores_are_determined_by_seed(planted):
    original, repeated, reseeded = (
        jg.modular_glasso(planted.X, UNORDERED_LAMS, 3, seed=seed).scores for seed in (0, 0, 1)
    )
    assert (original == repeated).all() and (original != reseeded).any()


def test_column_names_and_order_of_lams_are_preserved(planted):
    frame = pd.DataFrame(planted.X).add_prefix("v")
    selection = jg.modular_glasso(frame, UNORDERED_LAMS, 3)
    assert selection.names == list(frame) and selection.lams.tolist() == UNORDERED_LAMS
    expected_scores = jg.modular_glasso(frame, sorted(UNORDERED_LAMS), 3).scores
    np.testing.assert_array_equal(selection.scores[:, np.argsort(UNORDERED_LAMS)], expected_scores)


def test_lam_at_end_of_grid_warns(planted):
    with pytest.warns(jg.DataWarning, match="end of the grid"):
        assert jg.modular_glasso(planted.X, [0.1, 0.2]).lam == 0.2


@ignore_data_warning
def test_compare_gives_each_criterion_the_result_of_select(planted, tmp_path):
    selections = jg.compare(planted.X, CRITERIA, LAMS, 4, checkpoint=tmp_path)
    assert list(selections) == CRITERIA
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(CRITERIA)
    for name, selection in selections.items():
        expected = jg.select(planted.X, name, LAMS, 4)
        assert selection.lam == expected.lam and selection.settings == expected.settings
        np.testing.assert_array_equal(selection.scores, expected.scores)


@ignore_data_warning
@pytest.mark.parametrize(
    ("criterion_class", "parameter", "value"),
    [(jg.EBIC, "gamma", 0.25), (jg.StARS, "beta", 0.01), (jg.Likelihood, "folds", 3)],
)
def test_criterion_keyword_matches_criterion_object(planted, criterion_class, parameter, value):
    selection = jg.select(planted.X, criterion_class.name, LAMS, **{parameter: value})
    expected = jg.select(planted.X, criterion_class(value), LAMS)
    np.testing.assert_array_equal(selection.scores, expected.scores)
    assert selection.lam == expected.lam and selection.settings == expected.settings
    assert selection.settings[parameter] == value


@ignore_data_warning
def test_gamma_changes_ebic_by_edge_penalty(planted):
    scores = [jg.select(planted.X, "ebic", LAMS, gamma=gamma).scores[0] for gamma in (0, 0.25)]
    fits = jg.glasso_path(compute_correlation(planted.X), LAMS, penalize_diagonal=False)
    precision = np.asarray(fits.precision)
    edge_counts = np.count_nonzero(np.triu(precision, 1), axis=(1, 2))
    np.testing.assert_allclose(scores[1] - scores[0], edge_counts * np.log(26), atol=0.01)


@ignore_data_warning
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("covariance", ["spearman", "nonparanormal", "pairwise"])
def test_weights_groups_and_missing_cells_apply_to_every_criterion(planted, criterion, covariance):
    X = np.where(np.random.default_rng(0).random(planted.X.shape) < 0.1, np.nan, planted.X)
    weights = np.ones((26, 26))
    weights[0, 1] = weights[1, 0] = np.inf
    weights[2, 20] = weights[20, 2] = 0
    options = {"covariance": covariance, "weights": weights, "groups": np.arange(120) // 3}
    selection = jg.select(X, criterion, n_splits=3, penalize_diagonal=False, **options)
    assert selection.fit.precision[0, 1] == 0 and selection.fit.precision[2, 20] != 0
    assert selection.unconverged == 0
    assert selection.summary()["missing_cells"] == np.isnan(X).sum()
    frequency = jg.bootstrap(X, selection.lam, 4, **options).frequency
    assert frequency[0, 1] == 0 and frequency[2, 20] == 1


@ignore_data_warning
def test_offset_integer_boolean_and_constant_columns_are_accepted(planted):
    frame = pd.DataFrame(planted.X).add_prefix("v")
    frame = frame.assign(
        v0=frame.v0 + 1e9,
        v1=(frame.v1 * 100).astype("int64"),
        v2=frame.v2 > 0,
        indicator=np.arange(120) == 7,
        constant=3,
        missing=np.nan,
    )
    with pytest.warns(jg.DataWarning, match="'constant', 'missing'"):
        selection = jg.modular_glasso(frame)
    assert selection.unconverged == 0 and selection.labels[:26].tolist() == planted.labels.tolist()
    edges = selection.edges()
    assert not {"constant", "missing"} & {*edges.source, *edges.target}


@ignore_data_warning
def test_unconverged_lam_is_never_selected(planted):
    with pytest.warns(jg.ConvergenceWarning):
        selection = jg.select(planted.X, "likelihood", [0.01, 0.05, 2], max_iter=1)
        with pytest.raises(ArithmeticError, match="at no λ"):
            jg.select(planted.X, "likelihood", [0.01], max_iter=1)
    assert selection.lam == 2 and selection.unconverged == 20
    assert np.isnan(selection.scores[:, 0]).all()


@ignore_data_warning
@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (X[:5], {"criterion": "codelength"}, "Too few rows"),
        (compute_correlation(X), {}, "covariance or correlation matrix"),
        (compute_correlation(X), {"n_samples": 30, "n_splits": 2}, "cannot be split"),
        (pd.DataFrame(X, columns=list("abcdea")), {}, "repeated.*'a'"),
        (pd.DataFrame(X).assign(site="x"), {}, "not numeric: 'site'"),
        (np.where(X > 2, np.inf, X), {}, "infinite"),
        (X[:, 0], {}, "two or more variables"),
        (X, {"criterion": "aic"}, "one of contrast"),
        (X, {"lams": [0.1, -1]}, "negative"),
        (X, {"n_splits": 0}, "n_splits"),
        (X, {"seed": -1}, "seed"),
        (X, {"threshold": 2}, "threshold"),
        (X, {"groups": [1, 2]}, "one label for each"),
        (X, {"covariance": "cosine"}, "covariance must be"),
        (X, {"weights": np.ones((3, 3))}, "6 x 6"),
        (X, {"gamma": 0.25}, "gamma does not apply.*contrast"),
        (X, {"criterion": "ebic", "beta": 0.1}, "beta does not apply.*ebic"),
        (X, {"criterion": "stars", "folds": 3}, "folds does not apply.*stars"),
        (X, {"criterion": "ebic", "gamma": -1}, "gamma must be"),
        (X, {"criterion": jg.EBIC(), "gamma": 0.25}, "gamma to its constructor"),
    ],
)
def test_select_invalid_input_raises_value_error(samples, options, message):
    with pytest.raises(ValueError, match=message):
        jg.select(samples, **options)

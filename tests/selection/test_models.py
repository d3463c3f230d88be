"""`select` with the adaptive, latent and neighborhood models."""

import numpy as np
import pytest

import jaxglasso as jg
from benchmarks.planted_edges import (
    create_hidden_factor_data,
    create_random_precision,
    sample_rows,
    score_edges,
)
from jaxglasso.sweep.splitters import KFoldSplitter, create_sampling_units
from tests.execution import checks

HIDDEN_X, HIDDEN_PRECISION = create_hidden_factor_data(2, 30, 2000, 1)


@pytest.fixture(scope="module")
def latent_selection():
    return jg.select(HIDDEN_X, model="latent")


def test_adaptive_model_removes_false_edges():
    rng = np.random.default_rng(0)
    precision = create_random_precision(rng, 30)
    X = sample_rows(rng, precision, 4000)
    assert score_edges(jg.select(X, "ebic"), precision)[2] < 0.9
    assert score_edges(jg.select(X, model="adaptive"), precision)[2] > 0.95


def test_adaptive_weights_are_learned_within_each_split(planted):
    """With weights from all rows, the held-out likelihood of noise would favor edges."""
    X, lams = planted.X, [0.001, 0.01]
    selection = checks.select_without_warnings(X, "likelihood", lams, 2, model="adaptive")
    rows = KFoldSplitter(2).get_rows(create_sampling_units(len(X), None, False), 0, 0)
    train, test = (np.corrcoef(X[part].T) for part in rows)
    lam_max = np.abs(np.corrcoef(X.T) - np.eye(26)).max()
    pilot_lams = lam_max * np.logspace(-2, 0, 25)
    pilot = jg.select(train, "ebic", pilot_lams, n_samples=60, penalize_diagonal=True)
    with np.errstate(divide="ignore"):
        weights = 1 / np.abs(np.asarray(pilot.fit.partial_correlation, float))
    theta = np.asarray(jg.glasso_path(train, lams, weights=weights).precision, float)
    expected = (
        np.linalg.slogdet(theta)[1] - (theta * test).sum(axis=(1, 2)) - 26 * np.log(2 * np.pi)
    ) / 2
    np.testing.assert_allclose(selection.scores[0], expected, atol=2e-3)


def test_latent_model_finds_the_hidden_factor(latent_selection):
    assert latent_selection.rank == 1 and latent_selection.loadings.shape == (30, 1)
    plain_f1 = score_edges(jg.select(HIDDEN_X, "ebic"), HIDDEN_PRECISION)[2]
    assert score_edges(latent_selection, HIDDEN_PRECISION)[2] > plain_f1 + 0.2
    first_axis = np.linalg.eigh(np.corrcoef(HIDDEN_X.T))[1][:, -1]
    assert abs(np.corrcoef(latent_selection.loadings["factor_0"], first_axis)[0, 1]) > 0.98


def test_latent_model_finds_no_factor_where_there_is_none():
    X = create_hidden_factor_data(6, 30, 1000, 0)[0]
    selection = jg.select(X, model="latent")
    assert selection.rank == 0
    # Every mu without a factor has the same score, so rounding must not decide among them.
    assert selection.mu == pytest.approx(np.linalg.eigvalsh(np.corrcoef(X.T))[-1] - 1, rel=0.01)


def test_latent_search_finds_factors_that_only_a_narrow_range_of_penalties_gives():
    assert jg.select(create_hidden_factor_data(204, 24, 1000, 3)[0], model="latent").rank == 3


def test_latent_ebic_is_above_the_smallest_possible_deviance():
    X = create_hidden_factor_data(4042, 40, 4000, 2)[0]
    S = np.corrcoef(X.T)
    with checks.ignore_data_warnings():  # strong shrinkage, so the step to the refit is long
        curve = jg.select(X, "ebic", np.linspace(0.2, 0.6, 21), model="latent", mu=30).curve
    assert curve.min() > len(X) * (len(S) + np.linalg.slogdet(S)[1])


def test_latent_selection_is_saved_and_bootstrapped(latent_selection, tmp_path):
    latent_selection.save(tmp_path / "selection.npz")
    loaded = jg.load(tmp_path / "selection.npz")
    assert loaded.summary() == latent_selection.summary() and loaded.mu == latent_selection.mu
    np.testing.assert_array_equal(loaded.fit.low_rank, latent_selection.fit.low_rank)
    result = jg.bootstrap(HIDDEN_X, loaded, 4)
    np.testing.assert_allclose(result.estimate, loaded.fit.partial_correlation, atol=2e-4)
    with pytest.raises(ValueError, match="hidden factor"):
        loaded.refit()


def test_lam_of_another_model_is_not_reused(latent_selection):
    with pytest.raises(ValueError, match='does not apply to model="adaptive"'):
        jg.bootstrap(HIDDEN_X, latent_selection, 2, model="adaptive")


def test_latent_search_resumes_from_its_checkpoint(tmp_path, computed_splits):
    options = {"model": "latent", "lams": [0.03, 0.1], "checkpoint": tmp_path}
    with checks.ignore_data_warnings():
        first = jg.select(HIDDEN_X, **options)
        computed_splits.clear()
        second = jg.select(HIDDEN_X, **options)
    assert computed_splits == [] and second.summary() == first.summary()


def test_neighborhood_model_has_the_edges_of_the_or_rule(planted):
    selection = checks.select_without_warnings(planted.X, None, model="neighborhood")
    expected = jg.meinshausen_buhlmann(selection.correlation, selection.lam).adjacency
    assert selection.criterion == "stars" and expected.any()
    np.testing.assert_array_equal(selection.to_scipy().toarray() != 0, expected)


@pytest.mark.parametrize("model", checks.MODEL_OPTIONS)
def test_accelerator_plan_matches_the_cpu_plan(planted, accelerator_plan, model):
    checks.assert_selection_matches_cpu_plan(planted.X, model=model, **checks.MODEL_OPTIONS[model])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "tiger"}, "glasso, adaptive, latent, neighborhood"),
        ({"model": "joint"}, "select_joint"),
        ({"mu": 1.0}, 'mu applies to the model "latent"'),
        ({"model": "latent", "mu": 0}, "mu must be a finite number"),
        ({"model": "latent", "solver": "cd"}, "does not apply"),
        ({"model": "neighborhood", "criterion": "ebic"}, "has no likelihood"),
    ],
)
def test_invalid_model_options_raise(planted, options, message):
    with pytest.raises(ValueError, match=message):
        jg.select(planted.X, **options)

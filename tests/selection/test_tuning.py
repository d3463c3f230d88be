"""`tune_penalties` against grid searches."""

import numpy as np
import pytest

import jaxglasso as jg
from tests.reference import compute_correlation


@pytest.fixture(scope="module")
def dataset():
    return jg.datasets.make_modular(80, [6] * 5, c=0.5, df=5000)


@pytest.fixture(scope="module")
def two_class_result(dataset):
    return jg.tune_penalties(dataset.X, dataset.labels[:, None] != dataset.labels)


def test_two_penalties_have_lower_population_loss_than_any_single_lam(dataset, two_class_result):
    population_correlation = jg.nearest_correlation(dataset.covariance)
    path = jg.glasso_path(compute_correlation(dataset.X), np.geomspace(0.01, 0.5, 25))
    within_module_lam, between_module_lam = two_class_result.lams
    assert between_module_lam > 3 * within_module_lam
    tuned_loss = jg.held_out_loss(two_class_result.fit.precision, population_correlation)
    assert tuned_loss < jg.held_out_loss(path.precision, population_correlation).min() - 0.3


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
def test_single_tuned_lam_matches_cross_validation_on_grid(dataset):
    expected = jg.select(dataset.X, "likelihood", np.geomspace(0.01, 0.5, 40), 5).lam
    assert jg.tune_penalties(dataset.X).lams[0] == pytest.approx(expected, rel=0.15)


def test_result_repr_is_one_line(two_class_result):
    text = repr(two_class_result)
    assert text.startswith("TuningResult(lams=[") and len(text) < 80 and "\n" not in text

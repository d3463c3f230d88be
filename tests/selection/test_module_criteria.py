"""The criteria that test for modules: codelength (Modular GLASSO), contrast and bayes."""

import numpy as np
import pandas as pd
import pytest
import scipy.signal
from sklearn.metrics import adjusted_mutual_info_score

import jaxglasso as jg
from jaxglasso.datasets import make_modular
from jaxglasso.selection.criteria.codelength import Codelength
from tests.reference import get_dataset_path_or_skip

MODULE_CRITERIA = ["codelength", "contrast", "bayes"]

ignore_data_warning = pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")


def choose_by_codelength(savings, nonisolated_fraction=1.0, is_eligible=True):
    """Return (lam_index, supported) for one converged split with `savings` at each λ."""
    shape = (1, len(savings))
    splits = {
        "savings": np.reshape(savings, shape),
        "linked": np.broadcast_to(nonisolated_fraction, shape),
        "converged": np.ones(shape, bool),
    }
    lams, is_eligible = np.linspace(0.1, 0.9, len(savings)), np.full(len(savings), is_eligible)
    result = Codelength().choose_lam(jg.SweepStatistics(lams, splits, {}, is_eligible))
    return result.lam_index, result.supported


def test_codelength_chooses_first_peak_above_minimum_savings():
    assert choose_by_codelength([0, 0.008, 0.005, 0.1, 0.2, 0.15, 0.5]) == (4, True)


def test_codelength_discounts_isolated_variables_if_savings_keep_increasing():
    assert choose_by_codelength([0, 0.1, 0.2, 0.3, 0.4], [1, 1, 0.9, 0.5, 0.1]) == (2, True)


def test_codelength_discounts_isolated_variables_if_the_peak_isolates_most():
    savings = [0, 0.1, 0.2, 0.3, 0.1]
    assert choose_by_codelength(savings, [1, 1, 0.9, 0.4, 0.1]) == (2, True)
    assert choose_by_codelength(savings, [1, 1, 0.9, 0.6, 0.1]) == (3, True)


def test_codelength_is_unsupported_below_minimum_savings():
    assert choose_by_codelength([0, 0.009, -0.1]) == (1, False)


def test_codelength_skips_ineligible_lam():
    is_eligible = np.arange(5) != 2
    assert choose_by_codelength([0, 0.1, 0.2, 0.15, 0.1], is_eligible=is_eligible) == (3, True)


@pytest.mark.parametrize("criterion", MODULE_CRITERIA)
def test_planted_modules_are_recovered(criterion):
    X, labels, _ = make_modular(c=0.6)
    selection = jg.select(X, criterion)
    assert selection.supported and adjusted_mutual_info_score(labels, selection.labels) > 0.95
    assert selection.scores.shape == (10 if criterion == "codelength" else 1, 20)
    expected = jg.glasso(np.corrcoef(X.T), selection.lam).precision
    np.testing.assert_allclose(selection.fit.precision, expected, atol=1e-3)


def test_threshold_removes_weak_edges_and_changes_scores(planted):
    selection = jg.modular_glasso(planted.X, threshold=0.05)
    weights = np.abs(np.triu(selection.fit.partial_correlation, 1))
    assert (weights > 0).sum() > len(selection.edges()) == (weights > 0.05).sum()
    assert (selection.scores != jg.modular_glasso(planted.X).scores).any()


@pytest.mark.parametrize("criterion", MODULE_CRITERIA)
def test_independent_noise_supports_no_modules(criterion):
    with pytest.warns(jg.DataWarning, match="support no modules"):
        selection = jg.select(np.random.default_rng(0).normal(size=(100, 60)), criterion)
    assert not selection.supported and not selection.labels.any()
    assert selection.lam in selection.lams


@pytest.mark.parametrize("criterion", ["contrast", "codelength"])
def test_random_walks_support_no_modules(criterion):
    X = np.random.default_rng(0).normal(size=(200, 60)).cumsum(axis=0)
    with pytest.warns(jg.DataWarning, match="support no modules"):
        selection = jg.select(X, criterion)
    assert not selection.supported and selection.n_modules == 1


def test_codelength_supports_modules_of_autocorrelated_rows():
    X, labels, _ = make_modular(400, [10] * 6, c=0.6, df=1000)
    selection = jg.modular_glasso(scipy.signal.lfilter([1], [1, -0.7], X, axis=0), n_splits=3)
    assert selection.supported and adjusted_mutual_info_score(labels, selection.labels) > 0.95


@ignore_data_warning
def test_contrast_finds_modules_in_small_sample_where_codelength_is_unsupported():
    X, labels, _ = make_modular(30, c=0.4, df=1000, seed=5)
    assert not jg.modular_glasso(X).supported
    assert adjusted_mutual_info_score(labels, jg.select(X).labels) > 0.6


def test_codelength_finds_modules_in_large_noisy_sample_where_likelihood_does_not():
    X, labels, _ = make_modular(1000, c=0.6, df=100)
    likelihood_selection, codelength_selection = jg.select(X, "likelihood"), jg.modular_glasso(X)
    assert (
        likelihood_selection.lam < codelength_selection.lam / 20
        and likelihood_selection.n_modules == 1
    )
    assert adjusted_mutual_info_score(labels, codelength_selection.labels) > 0.95


def test_modular_glasso_reproduces_covid_modules():
    get_dataset_path_or_skip("dfCovid.csv")
    selection = jg.modular_glasso(jg.datasets.fetch_covid())
    assert selection.supported
    module_by_country = dict(zip(selection.names, selection.labels, strict=True))
    assert selection.lam in (0.36, 0.41) and 13 <= selection.n_modules <= 15
    assert selection.scores.mean(axis=0)[7] == pytest.approx(0.107, abs=0.01)
    assert (selection.labels == module_by_country["CHN"]).sum() == 1
    assert module_by_country["USA"] == module_by_country["ESP"] == module_by_country["PRT"]


def test_modular_glasso_reproduces_arabidopsis_modules():
    get_dataset_path_or_skip("cold_vsd_data.csv")
    selection = jg.modular_glasso(jg.datasets.fetch_arabidopsis())
    assert selection.lam == 0.56 and selection.n_modules == 10


def test_contrast_recovers_bfi_factors_with_missing_cells():
    selection = jg.select(pd.read_csv(get_dataset_path_or_skip("bfi.csv")))
    assert selection.settings["missing_cells"] == 508
    assert selection.settings["missing"] == "pairwise-complete"
    factors = pd.read_csv(get_dataset_path_or_skip("bfi_factors.csv"))["factor"]
    assert adjusted_mutual_info_score(factors, selection.labels) >= 0.8

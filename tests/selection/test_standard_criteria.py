"""The likelihood, StARS and EBIC criteria against SciPy, NumPy and R's huge."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import jaxglasso as jg
from jaxglasso.sweep.splitters import KFoldSplitter, SubsampleSplitter, create_sampling_units
from tests.reference import compute_correlation, get_dataset_path_or_skip, load_r_reference

pytestmark = pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")

SAMPLING_UNITS = create_sampling_units(120, None, False)


def test_likelihood_score_is_mean_held_out_log_density(planted):
    selection = jg.select(planted.X, "likelihood", [0.3, 0.05], 4)
    train, test = (planted.X[rows] for rows in KFoldSplitter(4).get_rows(SAMPLING_UNITS, 0, 2))
    precision = np.asarray(jg.glasso(compute_correlation(train), 0.05).precision, float)
    model = multivariate_normal(cov=np.linalg.inv(precision))
    expected = model.logpdf((test - test.mean(axis=0)) / test.std(axis=0)).mean()
    assert selection.scores[2, 1] == pytest.approx(expected, abs=1e-3)


def test_default_grid_is_extended_until_selected_lam_is_interior():
    X = jg.datasets.make_modular(5000, [5, 5], df=12).X
    selection = jg.select(X, "likelihood")
    assert selection.lams[0] < selection.lam < selection.lams[-1] / 100
    assert selection.lam == selection.lams[selection.scores.mean(axis=0).argmax()]


def test_likelihood_converges_on_covid_at_small_lams():
    get_dataset_path_or_skip("dfCovid.csv")
    X, lams = jg.datasets.fetch_covid(), [0.1, 0.01, 0.003, 0.001]
    selection = jg.select(X, "likelihood", lams, 2, covariance="pearson", contiguous=False)
    assert selection.unconverged == 0 and selection.lam <= 0.01


def test_stars_instability_and_lam_match_numpy(planted):
    selection = jg.select(planted.X, "stars")
    subsets = [SubsampleSplitter().get_rows(SAMPLING_UNITS, 0, split)[0] for split in range(20)]
    S = np.stack([compute_correlation(planted.X[rows]) for rows in subsets])
    frequency = (np.asarray(jg.glasso_path(S, selection.lams).precision) != 0).mean(axis=0)
    instability = (2 * frequency * (1 - frequency)).sum(axis=(1, 2)) / (26 * 25)
    np.testing.assert_allclose(selection.scores.mean(axis=0), instability, atol=1e-9)
    assert selection.lam == min(
        lam for index, lam in enumerate(selection.lams) if instability[index:].max() <= 0.05
    )


def test_ebic_of_samples_and_of_covariance_match_r_huge():
    X, lams = load_r_reference("X"), [0.6, 0.45, 0.3, 0.15]
    with pytest.warns(jg.DataWarning, match="end of the grid"):
        from_samples = jg.select(X, "ebic", lams, penalize_diagonal=True)
        from_covariance = jg.select(np.cov(X.T), "ebic", lams, n_samples=40, penalize_diagonal=True)
    # huge scores an isolated variable with the precision 1, although it returns 1 / (1 + λ).
    support = np.asarray(jg.glasso_path(compute_correlation(X), lams).precision) != 0
    isolated_counts = (support.sum(axis=1) == 1).sum(axis=1)
    correction = 40 * isolated_counts * (np.log1p(lams) + 1 / np.add(1, lams) - 1)
    assert isolated_counts.tolist() == [8, 2, 0, 0]
    expected_scores = load_r_reference("ebic") + correction
    np.testing.assert_allclose(from_samples.scores[0], expected_scores, rtol=1e-5)
    np.testing.assert_allclose(from_covariance.scores, from_samples.scores, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
def test_ebic_finds_no_edges_in_noise():
    for seed in range(3):
        selection = jg.select(np.random.default_rng(seed).normal(size=(250, 100)), "ebic")
        assert selection.network.n_edges == 0 and not selection.supported

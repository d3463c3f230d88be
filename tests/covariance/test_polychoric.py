"""Polychoric and polyserial correlations against lavaan, qgraph and a direct maximization."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import jaxglasso as jg
from jaxglasso.covariance import contingency
from jaxglasso.covariance.estimation import estimate_correlation, prepare_columns
from jaxglasso.covariance.ordinal import separate_columns
from tests.reference import generate_factor_samples, get_dataset_path_or_skip, load_r_reference

LATENT = generate_factor_samples(300, 7)
ITEMS = np.digitize(LATENT, [-2, -0.5, 0.5, 2]).astype(float)


@pytest.mark.parametrize("name", ["sparse", "binary", "strong", "mixed"])
def test_polychoric_matches_lavaan(name):
    R = jg.correlation(load_r_reference(f"polychoric-{name}-X"), "polychoric")
    np.testing.assert_allclose(R, load_r_reference(f"polychoric-{name}"), atol=1e-5)


def test_bfi_network_matches_qgraph():
    table = pd.read_csv(get_dataset_path_or_skip("bfi.csv"))
    R = pd.DataFrame(jg.correlation(table, "polychoric"), table.columns, table.columns)
    assert R.loc["N1", "N2"] == pytest.approx(0.7642, abs=1e-4)
    lams = R.loc["N1", "N2"] * np.logspace(-2, 0, 100)
    selection = jg.select(table, "ebic", lams, covariance="polychoric", progress=False)
    assert (len(selection.edges()), selection.lam) == (181, pytest.approx(0.0281116, rel=1e-4))


@pytest.mark.parametrize("rho", [-0.8, 0.1, 0.97])
def test_polychoric_maximizes_scipy_likelihood(rho):
    latent = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 400)
    items = np.digitize(latent, [-0.4, 0.9])
    counts = pd.crosstab(*items.T).to_numpy()
    h, k = (stats.norm.ppf(np.append(0, counts.sum(axis).cumsum()) / 400) for axis in (1, 0))

    def compute_loss(r):
        cdf = stats.multivariate_normal(cov=[[1, r], [r, 1]]).cdf
        return -sum(
            counts[i, j] * np.log(max(cdf([h[i + 1], k[j + 1]], lower_limit=[h[i], k[j]]), 1e-300))
            for i, j in np.argwhere(counts)
        )

    expected = optimize.minimize_scalar(compute_loss, bounds=(-0.999, 0.999)).x
    assert jg.correlation(items, "polychoric")[0, 1] == pytest.approx(expected, abs=1e-4)


def test_polychoric_is_invariant_to_increasing_codes():
    R = jg.correlation(ITEMS, "polychoric")
    for recoded in (ITEMS / 2 + 1, np.exp(ITEMS), 25 * ITEMS - 50):
        np.testing.assert_array_equal(jg.correlation(recoded, "polychoric"), R)


def test_ordinal_detection_counts_levels_and_ignores_missing_cells():
    steps = np.arange(300)
    table = np.column_stack([steps % 11, steps % 12, steps % 9 / 2, LATENT[:, 0], LATENT[:, 1]])
    table[:5, 0] = table[8:, 4] = np.nan
    columns = separate_columns(table)
    assert (columns.order < columns.codes.shape[1]).tolist() == [True, False, True, False, False]


def test_continuous_table_has_pearson_correlations():
    np.testing.assert_array_equal(jg.correlation(LATENT, "polychoric"), jg.correlation(LATENT))


def test_levels_that_are_empty_in_a_subset_are_ignored():
    table = np.column_stack([ITEMS, LATENT[:, 0] + LATENT[:, 1]])
    # Columns 0 and 3 become binary with an empty cell, and column 1 becomes constant.
    rows = np.flatnonzero(np.isin(ITEMS[:, [0, 3]], [1, 4]).all(axis=1))
    table[rows, 1] = 2
    R = estimate_correlation(prepare_columns(table, "polychoric"), "polychoric", rows)
    np.testing.assert_allclose(R, jg.correlation(table[rows], "polychoric"), atol=1e-6)
    np.testing.assert_array_equal(R[1], np.eye(8)[1])


def test_tiles_do_not_change_the_result(monkeypatch):
    expected = jg.correlation(ITEMS, "polychoric")
    monkeypatch.setattr(contingency, "TILE_SIZE", 3)
    np.testing.assert_allclose(jg.correlation(ITEMS, "polychoric"), expected, atol=1e-12)


@pytest.mark.parametrize("has_covariates", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_degenerate_tables_give_valid_correlations(seed, has_covariates):
    rng = np.random.default_rng(seed)
    n = rng.integers(6, 40)
    table = np.column_stack([ITEMS[:n, :3], -ITEMS[:n, 0], LATENT[:n, :2], LATENT[:n, :3] > 1.5])
    table[rng.random(table.shape) < seed / 15] = np.nan
    R = jg.correlation(table, "polychoric", rng.normal(size=n) if has_covariates else None)
    np.testing.assert_allclose(R, R.T, atol=1e-12)
    np.testing.assert_array_equal(R.diagonal(), 1)
    assert np.linalg.eigvalsh(R)[0] > -1e-8


def test_covariates_recover_the_correlations_of_latent_errors():
    rng, n = np.random.default_rng(0), 6000
    loadings = np.array([0.95, 0.9, -0.8, 0.5, 0])
    errors = rng.normal(size=(n, 1)) * loadings + rng.normal(size=(n, 5)) * (1 - loadings**2) ** 0.5
    site, age = rng.integers(8, size=n), rng.normal(size=n)
    latent = errors + rng.normal(size=(8, 5))[site] / 2 + age[:, None]
    table = np.where(np.arange(5) == 2, latent, np.digitize(latent, [-1, 0, 1.5]))
    table[rng.random(table.shape) < 0.1] = np.nan
    R = jg.correlation(table, "polychoric", {"site": site.astype(str), "age": age})
    np.testing.assert_allclose(R, np.corrcoef(errors.T), atol=0.035)


def test_constant_covariate_changes_nothing():
    R = jg.correlation(ITEMS, "polychoric", np.ones(300))
    np.testing.assert_array_equal(R, jg.correlation(ITEMS, "polychoric"))


def test_item_that_a_covariate_separates_has_no_correlations():
    table = np.column_stack([ITEMS[:, 1:], LATENT[:, 0] > 0])
    R = jg.correlation(table, "polychoric", LATENT[:, 0])
    np.testing.assert_array_equal(R[-1], np.eye(7)[-1])

"""Kendall's τ-b against SciPy, through pandas."""

import jax
import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from jaxglasso.covariance import kendall
from jaxglasso.covariance.estimation import prepare_columns
from tests.reference import generate_factor_samples


def generate_tied_samples(n, missing_fraction):
    X = generate_factor_samples(n, 5, seed=n).round(1)
    X[:, 4] = X[:, 4] > 0
    return np.where(np.random.default_rng(0).random(X.shape) < missing_fraction, np.nan, X)


@pytest.mark.parametrize("missing_fraction", [0, 0.15])
@pytest.mark.parametrize("n", [12, 33, 64, 501])
def test_both_algorithms_match_scipy(n, missing_fraction, monkeypatch):
    monkeypatch.setattr(kendall, "CELLS_PER_CHUNK", 2500)
    X = generate_tied_samples(n, missing_fraction)
    ranks, expected = prepare_columns(X, "kendall"), pd.DataFrame(X).corr("kendall")
    np.testing.assert_allclose(kendall.compute_tau_by_sorting(ranks), expected, atol=1e-12)
    tau = kendall.compute_tau_by_products(ranks, missing_fraction > 0)
    np.testing.assert_allclose(tau, expected, atol=1e-12)


def test_sorting_under_jit_matches_scipy():
    X = generate_tied_samples(70, 0.15)
    tau = jax.jit(kendall.compute_tau_by_sorting)(prepare_columns(X, "kendall"))
    np.testing.assert_allclose(tau, pd.DataFrame(X).corr("kendall"), atol=1e-6)


def test_many_rows_match_the_sine_transform_of_scipy():
    X = generate_factor_samples(100_000, 2, factor_count=1)
    expected = np.sin(np.pi / 2 * pd.DataFrame(X).corr("kendall"))
    np.testing.assert_allclose(jg.correlation(np.exp(X), "kendall"), expected, atol=1e-12)


def test_indefinite_estimate_is_repaired():
    X = generate_factor_samples(10, 30)
    assert np.linalg.eigvalsh(np.sin(np.pi / 2 * pd.DataFrame(X).corr("kendall")))[0] < -0.1
    assert np.linalg.eigvalsh(jg.correlation(X, "kendall"))[0] > 0

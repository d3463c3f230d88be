"""`fit_latent_glasso` against GGLasso and its optimality conditions."""

import pickle

import jax
import numpy as np
import pytest

import jaxglasso as jg
from tests.pinned.pin_models import LAM, MU
from tests.reference import (
    compute_correlation,
    compute_partial_correlation,
    generate_factor_samples,
    load_pinned_solution,
    load_r_reference,
)

S = compute_correlation(load_r_reference("X"))


def test_fit_matches_gglasso():
    fit = jg.fit_latent_glasso(S, LAM, MU, penalize_diagonal=False)
    sparse, low_rank = load_pinned_solution("sparse"), load_pinned_solution("low_rank")
    assert fit.converged and fit.rank == np.linalg.matrix_rank(low_rank, 1e-5) > 0
    np.testing.assert_allclose(
        fit.partial_correlation, compute_partial_correlation(sparse), atol=2e-4
    )
    np.testing.assert_allclose(fit.low_rank, low_rank, atol=4e-4)
    np.testing.assert_array_equal(fit.precision == 0, sparse == 0)


@pytest.mark.parametrize("seed", range(6))
def test_gap_bounds_the_difference_of_the_objectives(seed):
    """The covariance has unequal units, and is singular for an odd seed."""
    rng = np.random.default_rng(seed)
    X = generate_factor_samples(15 if seed % 2 else 200, 20, seed) * rng.uniform(0.3, 3, 20)
    covariance, lam, mu = np.cov(X.T), rng.uniform(0.05, 0.5), rng.uniform(0.5, 3)
    fit = jg.fit_latent_glasso(covariance, lam, mu)
    theta, L, W = (
        np.asarray(item, float) for item in (fit.precision, fit.low_rank, fit.covariance)
    )
    assert fit.converged and np.abs(W - covariance).max() < lam + 1e-4
    assert np.linalg.eigvalsh(W - covariance)[0] > -mu - 1e-4
    primal = (covariance * (theta - L)).sum() - np.linalg.slogdet(theta - L)[1]
    gap = primal + lam * np.abs(theta).sum() + mu * L.trace() - np.linalg.slogdet(W)[1] - 20
    assert -5e-5 < gap < fit.gap + 5e-5 < 2e-3


def test_large_mu_gives_the_graphical_lasso():
    fits = jg.fit_latent_glasso(S, [0.1, 0.3], 100)
    expected = jg.glasso_path(S, [0.1, 0.3]).partial_correlation
    np.testing.assert_allclose(fits.partial_correlation, expected, atol=2e-4)
    assert fits.rank.tolist() == [0, 0] and not fits.low_rank.any()


def test_loadings_complete_the_covariance():
    fit = pickle.loads(pickle.dumps(jg.fit_latent_glasso(S, LAM, MU)))
    assert fit.loadings.shape == (12, fit.rank)
    covariance = np.linalg.inv(fit.precision) + fit.loadings @ fit.loadings.T
    np.testing.assert_allclose(covariance, fit.covariance, atol=1e-3)


def test_jit_and_vmap_match_the_eager_fits():
    fits = jax.jit(jax.vmap(lambda mu: jg.fit_latent_glasso(S, LAM, mu)))(np.array([MU, -1.0]))
    expected = jg.fit_latent_glasso(S, LAM, MU)
    assert fits.converged.tolist() == [True, False] and fits.rank[0] == expected.rank
    np.testing.assert_allclose(fits.partial_correlation[0], expected.partial_correlation, atol=2e-4)


@pytest.mark.parametrize("mu", [0, -1, np.nan, np.inf, [1, 2]])
def test_invalid_mu_raises(mu):
    with pytest.raises(ValueError, match="mu must be a"):
        jg.fit_latent_glasso(S, LAM, mu)

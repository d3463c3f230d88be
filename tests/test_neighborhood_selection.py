"""`meinshausen_buhlmann` against R's glasso and huge, and against scikit-learn's lasso."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso

import jaxglasso as jg
from tests.reference import compute_correlation, generate_factor_samples, load_r_reference

X = load_r_reference("X")
R = compute_correlation(X)


def test_coefficients_match_r_glasso():
    result = jg.meinshausen_buhlmann(R, 0.1)
    np.testing.assert_allclose(result.coefficients, load_r_reference("neighborhoods").T, atol=2e-4)


@pytest.mark.parametrize("rule", ["and", "or"])
def test_adjacency_matches_r_huge(rule):
    assert (load_r_reference("mb-and") != load_r_reference("mb-or")).any()
    path = jg.meinshausen_buhlmann(R, [0.2, 0.4], rule)
    np.testing.assert_array_equal(path.adjacency[0], load_r_reference(f"mb-{rule}") != 0)


def test_coefficients_of_covariance_match_scikit_learn_lasso():
    lasso = Lasso(0.1, tol=1e-12).fit(X[:, 1:], X[:, 0])
    result = jg.meinshausen_buhlmann(np.cov(X.T, bias=True), 0.1)
    np.testing.assert_allclose(result.coefficients[0, 1:], lasso.coef_, atol=2e-4)


def test_result_repr_shows_shape_and_converged_count():
    result = jg.meinshausen_buhlmann(R, [0.2, 0.4])
    assert repr(result) == "NeighborhoodSelectionResult(shape=(2, 12, 12), converged=2 of 2)"


def test_dense_coefficients_match_scikit_learn_lasso():
    X = generate_factor_samples(1000, 260) * np.linspace(1, 2, 260)
    result = jg.meinshausen_buhlmann(np.cov(X.T, bias=True), [0.2, 0.004])
    assert result.converged.all() and np.count_nonzero(result.coefficients[1], axis=1).mean() > 150
    for column in (0, 259):
        lasso = Lasso(0.004, tol=1e-12, max_iter=100_000).fit(np.delete(X, column, 1), X[:, column])
        np.testing.assert_allclose(
            np.delete(result.coefficients[1, column], column), lasso.coef_, atol=2e-4
        )

"""`held_out_loss`, `regression_coefficients` and `regression_error`."""

import jax
import numpy as np
import pytest

import jaxglasso as jg
from tests.hard_problems import create_factor_correlation
from tests.reference import load_r_reference

COVARIANCES = np.stack([create_factor_correlation(50, 9, seed=seed) for seed in range(3)])
PRECISIONS = np.linalg.inv(COVARIANCES[::-1] + 0.1 * np.eye(9))


def compute_expected_loss(precision, S):
    return np.trace(S @ precision, axis1=-2, axis2=-1) - np.linalg.slogdet(precision)[1]


@pytest.mark.parametrize(
    ("precision", "S"),
    [
        pytest.param(PRECISIONS[0], COVARIANCES[0], id="single matrices"),
        pytest.param(PRECISIONS, COVARIANCES[0], id="stack of precisions"),
        pytest.param(PRECISIONS[0], COVARIANCES, id="stack of covariances"),
        pytest.param(PRECISIONS, COVARIANCES, id="paired stacks"),
        pytest.param(PRECISIONS[:2, None], COVARIANCES, id="broadcast stacks"),
    ],
)
@pytest.mark.parametrize("is_traced", [False, True])
def test_held_out_loss_matches_numpy(precision, S, is_traced):
    loss = (jax.jit(jg.held_out_loss) if is_traced else jg.held_out_loss)(precision, S)
    expected = compute_expected_loss(precision, S)
    assert loss.shape == expected.shape
    np.testing.assert_allclose(loss, expected, rtol=1e-5)


def test_held_out_loss_of_float64_precision_is_computed_in_float64():
    precisions = np.stack([1e60 * PRECISIONS[0], -PRECISIONS[0], np.nan * PRECISIONS[0]])
    S = 1e-60 * COVARIANCES[0]
    expected = [compute_expected_loss(precisions[0], S), np.nan, np.nan]
    np.testing.assert_allclose(jg.held_out_loss(precisions, S), expected, rtol=1e-12)


def test_regression_coefficients_and_error_match_least_squares():
    X = load_r_reference("X")
    coefficients = jg.regression_coefficients(np.linalg.inv(np.cov(X.T)))
    Z = X - X.mean(axis=0)
    np.testing.assert_allclose(coefficients[0, 1:], np.linalg.lstsq(Z[:, 1:], Z[:, 0])[0])
    expected_error = np.mean((Z - Z @ coefficients.T) ** 2)
    assert jg.regression_error(Z.T @ Z / len(Z), coefficients) == pytest.approx(expected_error)


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap])
def test_traced_regression_coefficients_match_eager(transform):
    expected = [jg.regression_coefficients(precision) for precision in PRECISIONS]
    coefficients = transform(jg.regression_coefficients)(PRECISIONS)
    np.testing.assert_allclose(coefficients, expected, atol=1e-6)


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap])
def test_traced_regression_error_matches_eager(transform):
    coefficients = jg.regression_coefficients(PRECISIONS)
    expected = list(map(jg.regression_error, COVARIANCES, coefficients))
    errors = transform(jg.regression_error)(COVARIANCES, coefficients)
    np.testing.assert_allclose(errors, expected, rtol=1e-5)

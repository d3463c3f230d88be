"""The solvers against solutions from R's glasso, which tests/pinned/pin.R wrote."""

import numpy as np
import pytest

import jaxglasso as jg
from tests.reference import (
    assert_certified,
    compute_duality_gap,
    compute_partial_correlation,
    create_penalty_matrix,
    load_r_reference,
)

S = np.cov(load_r_reference("X").T)


def assert_matches_r_reference(fit, name):
    expected = compute_partial_correlation(load_r_reference(name))
    assert np.abs(compute_partial_correlation(fit.precision) - expected).max() < 2e-4


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("solver", ["cd", "newton"])
@pytest.mark.parametrize("penalize_diagonal", [True, False])
@pytest.mark.parametrize("lam", [0.02, 0.3])
def test_scalar_penalty_matches_r_glasso(lam, penalize_diagonal, solver, dtype):
    expected = load_r_reference(f"{'penalized' if penalize_diagonal else 'unpenalized'}-{lam}")
    fit = jg.glasso(S, lam, penalize_diagonal, solver, dtype=dtype)
    assert fit.precision.dtype == dtype
    error = np.asarray(fit.partial_correlation) - compute_partial_correlation(expected)
    assert np.abs(error).max() < 2e-4
    np.testing.assert_allclose(fit.precision, expected, atol=2e-3)
    np.testing.assert_array_equal(np.asarray(fit.precision) == 0, expected == 0)
    assert_certified(fit, S, create_penalty_matrix(lam, 12, penalize_diagonal))


@pytest.mark.parametrize("solver", ["cd", "newton"])
def test_matrix_penalty_matches_r_glasso(solver):
    index = np.arange(1, 13)
    fit = jg.glasso(S, 0.02 * (index[:, None] + index), solver=solver)
    assert_matches_r_reference(fit, "matrix-penalty")


@pytest.mark.parametrize("solver", ["cd", "newton"])
def test_infinite_penalty_matches_forced_zeros_of_r_glasso(solver):
    penalty = np.full((12, 12), 0.1)
    penalty[[0, 4, 8], [1, 5, 11]] = penalty[[1, 5, 11], [0, 4, 8]] = np.inf
    fit = jg.glasso(S, penalty, solver=solver)
    assert_matches_r_reference(fit, "forced-zeros")
    assert (np.asarray(fit.precision)[np.isinf(penalty)] == 0).all()


def test_reported_gap_is_tight_upper_bound_of_duality_gap():
    fit = jg.glasso(S, 0.02, tol=0.05, dtype="float64")
    exact_gap = compute_duality_gap(
        S, create_penalty_matrix(0.02, 12), fit.precision, fit.covariance
    )
    assert 1e-10 < exact_gap <= float(fit.gap) < 1.5 * exact_gap

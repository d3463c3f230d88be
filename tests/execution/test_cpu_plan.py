"""The plans for a CPU: screening, the choice of method, and batches of tiny matrices."""

import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.execution import devices, retries
from jaxglasso.solvers.coordinate_descent import CoordinateDescent
from jaxglasso.solvers.newton import Newton
from tests.execution import checks
from tests.reference import (
    assert_certified,
    compute_correlation,
    create_penalty_matrix,
    generate_factor_samples,
)

LAMS = [0.3, 0.05, 0.6, 0.3, 0.15]


@pytest.fixture(autouse=True)
def cpu_plan():
    with jax.default_device(jax.devices("cpu")[0]):
        yield


def create_stack(count, n, p):
    return np.stack(
        [compute_correlation(generate_factor_samples(n, p, seed)) for seed in range(count)]
    )


def test_path_keeps_the_order_of_lams_and_the_batch_shape():
    S = create_stack(6, 40, 10).reshape(2, 3, 10, 10)
    fits = jg.glasso_path(S, LAMS)
    assert isinstance(fits.precision, jax.Array) and fits.gap.shape == (2, 3, 5)
    for index, lam in enumerate(LAMS):
        expected = jg.glasso(S[1, 2], lam).precision
        np.testing.assert_allclose(fits.precision[1, 2, index], expected, atol=5e-4)
    weights = 1 + np.abs(S[0, 0])
    from_matrices = jg.glasso_path(S, [lam * weights for lam in LAMS])
    expected = jg.glasso_path(S, LAMS, weights=weights).precision
    np.testing.assert_allclose(from_matrices.precision, expected, atol=5e-4)


def test_screened_components_merge_along_a_path():
    checks.assert_screened_path_is_certified()


def test_newton_finishes_a_fit_that_exceeds_the_coordinate_descent_limit(solver_calls):
    S = compute_correlation(np.random.default_rng(0).normal(size=(200, 540)))
    assert_certified(jg.glasso(S, 0.16), S, create_penalty_matrix(0.16, 540))
    assert [type(method) for method, _ in solver_calls] == [CoordinateDescent]
    assert_certified(jg.glasso(S, 0.02), S, create_penalty_matrix(0.02, 540))
    assert [type(method) for method, _ in solver_calls[1:]] == [CoordinateDescent, Newton]


def test_small_matrices_are_batched_and_unbounded_fit_is_nan(solver_calls):
    S, lams = create_stack(300, 5, 8), [0.2, 0.01]
    S[7, :3, :3] = [[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]]
    with pytest.warns(jg.ConvergenceWarning, match="2 of 600 fits.*no solution"):
        fits = jg.glasso_path(S, lams, penalize_diagonal=False)
    assert len(solver_calls) < 20
    assert np.isnan(np.asarray(fits.precision)[7]).all()
    for i, k in np.ndindex(300, 2):
        if i != 7:
            penalty = create_penalty_matrix(lams[k], 8, False)
            assert_certified(checks.get_fit(fits, i, k), S[i], penalty)


def test_batches_from_concurrent_threads_do_not_deadlock():
    script = """
import numpy as np, jaxglasso as jg
from concurrent.futures import ThreadPoolExecutor
S = np.tile(np.eye(8) + 0.5, (1024, 1, 1))
fits = ThreadPoolExecutor(16).map(lambda _: jg.glasso_path(S, [0.3, 0.1]), range(32))
assert all(np.asarray(fit.converged).all() for fit in fits)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=200)


def test_float64_retry_that_exceeds_the_free_memory_leaves_the_fit_flagged(monkeypatch):
    monkeypatch.setattr(retries, "MIN_CHECKED_BYTES", 0)
    monkeypatch.setattr(devices, "get_free_memory", lambda _: 1000)
    S = compute_correlation(generate_factor_samples(4, 20, strength=3))
    with pytest.warns(jg.ConvergenceWarning, match="1 of 2 fits"):
        fits = jg.glasso_path(S, [0.5, 1e-5])
    assert np.asarray(fits.converged).tolist() == [True, False]


def test_single_large_path_is_certified_when_threads_share_it(monkeypatch):
    monkeypatch.setattr("jaxglasso.execution.devices.get_cpu_count", lambda: 3)
    S, lams = create_stack(1, 200, 540)[0], np.linspace(0.45, 0.8, 13)
    fits = jg.glasso_path(S, lams)
    for index, lam in enumerate(lams):
        fit = jg.Fit(*(field[index] for field in fits))
        assert_certified(fit, S, create_penalty_matrix(lam, 540))

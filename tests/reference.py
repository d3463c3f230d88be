"""Assertions and inputs for the tests, in NumPy and independent of the package's numerics."""

import json
import os
from contextlib import contextmanager
from pathlib import Path

import jax
import numpy as np
import pytest


def load_r_reference(name):
    """Load the array that `pinned/pin.R` wrote to `pinned/<name>.txt`."""
    return np.loadtxt(Path(__file__).parent / "pinned" / f"{name}.txt")


def get_dataset_path_or_skip(name):
    """Return the path of the file `name` in JAXGLASSO_DATA, or skip the test if it is missing."""
    directory = os.environ.get("JAXGLASSO_DATA")
    if not directory or not (Path(directory) / name).exists():
        pytest.skip(f"{name} is not in the directory JAXGLASSO_DATA")
    return Path(directory) / name


def compute_partial_correlation(theta):
    """Compute partial correlations, with a unit diagonal, from precisions of shape (..., p, p)."""
    theta = np.asarray(theta, float)
    scale = np.sqrt(np.diagonal(theta, 0, -2, -1))
    return 2 * np.eye(theta.shape[-1]) - theta / scale[..., :, None] / scale[..., None, :]


def create_penalty_matrix(lam, p, diagonal=True):
    """Broadcast `lam` to shape (p, p), with a zero diagonal if `diagonal` is False."""
    return np.where(np.eye(p, dtype=bool) & (not diagonal), 0, lam)


def compute_duality_gap(S, penalty, theta, W):
    """Compute the duality gap between `theta` and the projection of `W` onto the dual box.

    Raises LinAlgError if either matrix is not positive definite.
    """
    scale = np.sqrt(np.diag(S) + np.diag(penalty))
    scale_matrix = np.outer(scale, scale)
    S = (S + S.T) / 2 / scale_matrix
    penalty = penalty / scale_matrix
    theta = np.asarray(theta, float) * scale_matrix
    U = np.clip(np.asarray(W, float) / scale_matrix - S, -penalty, penalty)
    support = theta != 0
    U[support] = (penalty * np.where(support, np.sign(theta), 1))[support]
    log_dets = sum(2 * np.log(np.diag(np.linalg.cholesky(A))).sum() for A in (theta, S + U))
    penalty_term = (penalty[support] * np.abs(theta[support])).sum()
    return (S * theta).sum() + penalty_term - log_dets - len(S)


def assert_certified(fit, S, penalty, max_gap=1e-3):
    """Assert that `fit` converged, is symmetric and has a duality gap below `max_gap`."""
    theta = np.asarray(fit.precision)
    assert bool(fit.converged)
    assert (theta == theta.T).all()
    assert -1e-8 < compute_duality_gap(S, penalty, theta, fit.covariance) < max_gap
    assert float(fit.gap) >= 0


def assert_accurate(fit, S, penalty):
    """Assert that partial correlations are within 2e-4 of a float64 fit with a gap below 1e-8."""
    import jaxglasso as jg

    assert_certified(fit, S, penalty)
    reference = jg.glasso(S, penalty, tol=1e-8, dtype="float64", max_iter=5000)
    assert_certified(reference, S, penalty, max_gap=1e-8)
    expected = compute_partial_correlation(reference.precision)
    assert np.abs(compute_partial_correlation(fit.precision) - expected).max() < 2e-4


def generate_factor_samples(n, p, seed=0, factor_count=3, strength=1.0):
    """Sample an (n, p) array whose column j is `strength` times factor j % blocks, plus noise."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, factor_count))
    return strength * factors[:, np.arange(p) % factor_count] + rng.normal(size=(n, p))


def compute_correlation(X):
    """Compute the Pearson correlation between the columns of `X`."""
    return np.corrcoef(X, rowvar=False)


@contextmanager
def record_compilations():
    """Yield a list that receives one event for each XLA compilation."""
    events = []

    def record_event(event, *_, **__):
        if event.endswith("backend_compile_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(record_event)
    try:
        yield events
    finally:
        jax.monitoring.unregister_event_duration_listener(record_event)


def load_pinned_solution(name):
    """Load a solution that `pinned/pin_models.py` wrote."""
    return np.array(json.loads((Path(__file__).parent / "pinned/models.json").read_text())[name])

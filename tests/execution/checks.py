"""Checks of the accelerator plan, shared by this directory and tests/gpu."""

import warnings
from contextlib import contextmanager

import jax
import numpy as np
import pytest
from scipy.linalg import block_diag

import jaxglasso as jg
from jaxglasso.execution import plan
from jaxglasso.execution.backend import DeviceBackend
from jaxglasso.selection import grid_statistics
from tests.reference import (
    assert_certified,
    compute_correlation,
    compute_partial_correlation,
    create_penalty_matrix,
    generate_factor_samples,
    get_dataset_path_or_skip,
    record_compilations,
)

CRITERIA = ["contrast", "codelength", "bayes", "likelihood", "ebic", "stars"]
LAMS = [0.1, 0.25, 0.4, 0.55]
MODEL_OPTIONS = {
    "adaptive": {"criterion": "likelihood", "lams": [0.001, 0.01, 0.1]},
    "latent": {"criterion": "ebic", "mu": 1.0},
    "neighborhood": {"criterion": "stars"},
}


@contextmanager
def use_cpu_plan():
    with pytest.MonkeyPatch.context() as patch, jax.default_device(jax.devices("cpu")[0]):
        patch.setenv("JAXGLASSO_PLAN", "paths")
        yield


def ignore_data_warnings():
    return warnings.catch_warnings(action="ignore", category=jg.DataWarning)


def get_fit(fits, *index):
    return jg.Fit(*(np.asarray(field)[index] for field in fits))


def select_without_warnings(X, criterion, lams=LAMS, n_splits=4, **options):
    with ignore_data_warnings():
        return jg.select(X, criterion, lams, n_splits, **options)


def assert_selection_matches_cpu_plan(X, criterion, **options):
    selection = select_without_warnings(X, criterion, **options)
    with use_cpu_plan():
        expected = select_without_warnings(X, criterion, **options)
    assert selection.lam == expected.lam and selection.unconverged == 0
    np.testing.assert_array_equal(selection.labels, expected.labels)
    np.testing.assert_allclose(selection.scores, expected.scores, rtol=1e-4, atol=2e-3)
    np.testing.assert_allclose(
        selection.fit.partial_correlation, expected.fit.partial_correlation, atol=2e-4
    )


def assert_joint_selection_matches_cpu_plan(criterion, **options):
    X = generate_factor_samples(300, 20)
    tables = [X[:60], X[60:160], X[160:]]
    options |= {"lams": [0.02, 0.1], "lams_joint": [0.1, 0.3]}
    result = jg.select_joint(tables, criterion, **options)
    with use_cpu_plan():
        expected = jg.select_joint(tables, criterion, **options)
    np.testing.assert_allclose(result.grid, expected.grid, rtol=2e-3)
    for selection, expected_selection in zip(result, expected, strict=True):
        np.testing.assert_allclose(
            selection.fit.partial_correlation, expected_selection.fit.partial_correlation, atol=2e-4
        )


def assert_fit_matches_float64_cpu_plan(S, penalty):
    fit = jg.glasso(S, penalty)
    assert_certified(fit, S, penalty)
    with use_cpu_plan():
        expected = jg.glasso(S, penalty, tol=1e-8, dtype="float64", max_iter=5000)
    np.testing.assert_allclose(
        compute_partial_correlation(fit.precision),
        compute_partial_correlation(expected.precision),
        atol=2e-4,
    )


def assert_selection_compiles_at_most_six_programs(criterion):
    """Each criterion has a padded size of its own, so that no program is compiled already."""
    X = generate_factor_samples(150, 67 + 8 * CRITERIA.index(criterion), factor_count=10)
    with record_compilations() as compilations, ignore_data_warnings():
        jg.select(X, criterion, n_splits=None if criterion == "contrast" else 3)
    assert 3 <= len(compilations) <= 6


def assert_sweep_transfers_no_dense_matrix(monkeypatch, criterion):
    """Implicit transfers raise, and the explicit ones are counted."""
    p, split_count, lams = 60, 8, [0.45, 0.5, 0.55]
    X = generate_factor_samples(200, p, factor_count=20, strength=1.2)
    arrays, fetch = [], DeviceBackend.fetch_arrays

    def record_fetch(backend, tree):
        arrays.extend(jax.tree.leaves(tree))
        return fetch(backend, tree)

    monkeypatch.setattr(DeviceBackend, "fetch_arrays", record_fetch)
    run_sweep = grid_statistics.run_sweep

    def run_guarded_sweep(*arguments):
        with jax.transfer_guard("disallow"):
            return run_sweep(*arguments)

    monkeypatch.setattr(grid_statistics, "run_sweep", run_guarded_sweep)
    with ignore_data_warnings():
        selection = jg.select(X, criterion, lams, split_count)
    fit_count = selection.scores.size * (2 if criterion == "codelength" else 1)
    assert arrays and all(array.ndim <= 2 and array.shape != (p, p) for array in arrays)
    assert sum(array.nbytes for array in arrays) < 0.2 * fit_count * 4 * p**2


def create_block_correlation():
    """Return a matrix whose components merge as λ decreases from 0.7 to 0.05."""
    sizes = [120, 60, 30, *[4] * 20, *[1] * 30]
    samples = [generate_factor_samples(300, size, size, strength=1.5) for size in sizes]
    S = block_diag(*(np.atleast_2d(compute_correlation(X)) for X in samples))
    order = np.random.default_rng(0).permutation(len(S))
    noise = compute_correlation(generate_factor_samples(30, len(S)))
    return (0.9 * S + 0.1 * noise)[np.ix_(order, order)]


def assert_screened_path_is_certified(weights=1.0):
    S, lams = create_block_correlation(), [0.2, 0.7, 0.95, 0.5, 0.05]
    fits = jg.glasso_path(np.stack([S, S]), lams, weights=weights)
    for index, lam in enumerate(lams):
        assert_certified(get_fit(fits, 1, index), S, create_penalty_matrix(lam * weights, len(S)))


def assert_covid_result_is_reproduced():
    get_dataset_path_or_skip("dfCovid.csv")
    with ignore_data_warnings():
        selection = jg.modular_glasso(jg.datasets.fetch_covid(), progress=False)
    assert selection.lam == 0.36 and selection.n_modules in (13, 14) and not selection.unconverged


def enable_screening_on_the_device(monkeypatch):
    monkeypatch.setattr(plan, "MAX_BATCHED_SIZE", 200)
    monkeypatch.setattr(plan, "MIN_ACCELERATOR_BLOCK_SIZE", 128)


def assert_hard_elements_are_retried():
    S = np.stack(
        [compute_correlation(generate_factor_samples(n, 20, strength=3)) for n in (4, 99, 5)]
    )
    lams = [0.5, 1e-4, 0.1, 0.3, 0.03]
    fits = jg.glasso_path(S, lams)
    for i, k in np.ndindex(len(S), len(lams)):
        assert_certified(get_fit(fits, i, k), S[i], create_penalty_matrix(lams[k], 20))

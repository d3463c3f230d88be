"""The accelerator plan, forced on whatever device is present."""

import jax
import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.execution import devices, plan
from jaxglasso.execution.backend import DeviceBackend
from jaxglasso.models.graphical_lasso import GraphicalLasso
from tests.execution import checks
from tests.hard_problems import HARD_PROBLEMS, create_random_problem
from tests.reference import (
    compute_correlation,
    create_penalty_matrix,
    generate_factor_samples,
)

pytestmark = pytest.mark.usefixtures("accelerator_plan")


@pytest.mark.parametrize("criterion", checks.CRITERIA)
def test_selection_matches_the_cpu_plan(planted, criterion):
    checks.assert_selection_matches_cpu_plan(planted.X, criterion)


@pytest.mark.parametrize(
    "covariance", ["pearson", "spearman", "nonparanormal", compute_correlation]
)
def test_options_match_the_cpu_plan(planted, covariance):
    rng, X = np.random.default_rng(0), planted.X.round(1)
    if not callable(covariance):
        X = np.where(rng.random(X.shape) < 0.3, np.nan, X)
    weights = np.ones((26, 26))
    weights[0, 1] = weights[1, 0] = np.inf
    options = {"groups": rng.integers(30, size=120), "weights": weights, "penalize_diagonal": False}
    checks.assert_selection_matches_cpu_plan(X, "likelihood", covariance=covariance, **options)


def test_coordinate_descent_runs_in_the_batched_pipeline(planted, solver_calls):
    selection = checks.select_without_warnings(planted.X, "codelength", solver="cd")
    assert {type(method).__name__ for method, _ in solver_calls} == {"CoordinateDescent"}
    assert len(solver_calls) <= 3  # for 32 fits and the final one
    with checks.use_cpu_plan():
        expected = checks.select_without_warnings(planted.X, "codelength")
    np.testing.assert_allclose(selection.scores, expected.scores, atol=2e-3)


def test_bootstrap_matches_the_cpu_plan(planted):
    result = jg.bootstrap(planted.X, 0.3, 16, threshold=0.01)
    with checks.use_cpu_plan():
        expected = jg.bootstrap(planted.X, 0.3, 16, threshold=0.01)
    np.testing.assert_allclose(result.frequency, expected.frequency, atol=1.01 / 16)
    np.testing.assert_allclose(result.upper, expected.upper, atol=2e-4)
    np.testing.assert_array_equal(result.same_module, expected.same_module)


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
def test_scores_are_independent_of_chunk_count(planted, monkeypatch):
    expected = jg.compare(planted.X, ["contrast", "codelength", "likelihood"], checks.LAMS, 7)
    monkeypatch.setattr(plan, "MAX_BATCH_SIZE", 6)
    monkeypatch.setattr(plan, "MIN_SATURATING_BATCH_SIZE", 6)
    selections = jg.compare(planted.X, list(expected), checks.LAMS, 7)
    for name, selection in selections.items():
        np.testing.assert_allclose(selection.scores, expected[name].scores, atol=2e-3)


@pytest.mark.parametrize("penalize_diagonal", [True, False])
@pytest.mark.parametrize("name", HARD_PROBLEMS)
def test_hard_problems_are_solved_with_bfloat16_first(name, penalize_diagonal):
    S, lam = HARD_PROBLEMS[name]
    penalty = create_penalty_matrix(lam, len(S), penalize_diagonal)
    checks.assert_fit_matches_float64_cpu_plan(S, penalty)


def test_random_problems_are_solved_with_bfloat16_first(solver_calls):
    for seed in range(60):
        checks.assert_fit_matches_float64_cpu_plan(*create_random_problem(seed))
    assert sum(getattr(method, "use_bfloat16", False) for method, _ in solver_calls) == 60


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_scale_outside_float32_range_returns_float64(scale):
    S = compute_correlation(generate_factor_samples(60, 12))
    fit, expected = jg.glasso(scale * S, scale * 0.1), jg.glasso(S, 0.1)
    assert fit.precision.dtype == np.float64 and expected.precision.dtype == np.float32
    np.testing.assert_allclose(np.asarray(fit.precision) * scale, expected.precision, atol=1e-3)


@pytest.mark.parametrize(
    ("S", "lam", "message"),
    [
        (np.where(np.eye(3), 1, np.nan), 0.1, "NaN or infinity"),
        (np.where(np.eye(3), np.inf, 0), 0.1, "NaN or infinity"),
        (np.triu(np.ones((3, 3))), 0.1, "not symmetric"),
        (-np.eye(3), 0.1, "negative variance"),
        (np.diag([1.0, 1, 0]), 0.1, "constant"),
        (np.ones((3, 3)), 0.0, "singular"),
        ([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]], 0.39, "indefinite, and there is no"),
    ],
)
def test_invalid_input_raises_with_its_cause(S, lam, message):
    with pytest.raises(ValueError, match=message):
        jg.glasso(jax.numpy.asarray(S), lam, penalize_diagonal=False)


def test_failed_elements_are_retried_together_at_full_precision(solver_calls):
    checks.assert_hard_elements_are_retried()
    first_method, *retries = [method for method, _ in solver_calls]
    assert first_method.use_bfloat16 and retries and not any(m.use_bfloat16 for m in retries)
    assert (~np.isnan(np.asarray(solver_calls[1][1].lams))).sum() > 1


@pytest.mark.parametrize("criterion", ["contrast", "codelength", "likelihood", "ebic", "stars"])
def test_sweep_transfers_no_dense_matrix(monkeypatch, criterion):
    checks.assert_sweep_transfers_no_dense_matrix(monkeypatch, criterion)


@pytest.mark.parametrize("has_weights", [False, True])
def test_screened_path_on_device_is_certified(monkeypatch, has_weights):
    checks.enable_screening_on_the_device(monkeypatch)
    weights = 1 + 0.1 * np.abs(checks.create_block_correlation()) if has_weights else 1.0
    checks.assert_screened_path_is_certified(weights)


def test_screened_sweep_on_the_device_matches_the_cpu_plan(monkeypatch):
    checks.enable_screening_on_the_device(monkeypatch)
    X = generate_factor_samples(300, 320, factor_count=40, strength=1.2)
    checks.assert_selection_matches_cpu_plan(X, "codelength")


def test_component_that_cannot_fit_raises_before_any_solve(monkeypatch, solver_calls):
    S = np.full((2100, 2100), 0.5) + 0.5 * np.eye(2100)
    monkeypatch.setattr("jaxglasso.utils.memory.get_free_host_memory", lambda: 2e8)
    monkeypatch.setattr(devices, "get_free_memory", lambda _: 2e8)
    with pytest.raises(
        MemoryError, match="block of 2,100 variables at λ = 0.4.* needs about 0.*GB"
    ):
        jg.glasso_path(S, [0.6, 0.4])
    assert not solver_calls
    assert np.asarray(jg.glasso_path(S, [0.6]).converged).all()


def test_batches_fit_in_the_free_memory_of_the_device(monkeypatch, planted, solver_calls):
    free_bytes = 20 * devices.get_bytes_per_fit(GraphicalLasso(), 32, "float32")
    monkeypatch.setattr(devices, "get_free_memory", lambda _: free_bytes)
    monkeypatch.setattr(devices, "check_device_memory", lambda *_: None)
    checks.assert_selection_matches_cpu_plan(planted.X, "codelength")
    assert max(len(inputs.S) for _, inputs in solver_calls) < 20


@pytest.mark.parametrize("max_batch_size", [0, 1, 8])
def test_failed_allocation_halves_the_batch(monkeypatch, planted, max_batch_size):
    solve = DeviceBackend.run_solver

    def solve_with_limit(backend, model, method, inputs):
        if len(inputs.S) > max_batch_size:
            error_type = ValueError if max_batch_size == 8 else jax.errors.JaxRuntimeError
            raise error_type("RESOURCE_EXHAUSTED: Out of memory")
        return solve(backend, model, method, inputs)

    monkeypatch.setattr(DeviceBackend, "run_solver", solve_with_limit)
    if max_batch_size:
        checks.assert_selection_matches_cpu_plan(planted.X, "codelength")
    else:
        with pytest.raises(MemoryError, match="26 variables needs up to .* GB"):
            jg.modular_glasso(planted.X)


def test_device_without_float64_keeps_the_other_arrays_on_the_host(monkeypatch, planted):
    monkeypatch.setattr(devices, "supports_float64", lambda _: False)
    monkeypatch.setattr(DeviceBackend, "run_solver", None)
    checks.assert_selection_matches_cpu_plan(planted.X, "contrast")
    checks.assert_hard_elements_are_retried()


def test_modular_glasso_reproduces_the_covid_result():
    checks.assert_covid_result_is_reproduced()

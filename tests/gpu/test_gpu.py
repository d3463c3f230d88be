"""The accelerator plan on a real GPU, against the CPU plan. Run them with `pytest -m gpu`."""

import jax
import numpy as np
import pytest

import jaxglasso as jg
from tests.execution import checks
from tests.hard_problems import HARD_PROBLEMS, create_random_problem
from tests.reference import (
    compute_correlation,
    create_penalty_matrix,
    generate_factor_samples,
)

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(jax.default_backend() != "gpu", reason="JAX finds no GPU"),
]


@pytest.mark.parametrize("criterion", checks.CRITERIA)
def test_selection_matches_the_cpu_plan(planted, criterion):
    checks.assert_selection_matches_cpu_plan(planted.X, criterion)


@pytest.mark.parametrize("model", checks.MODEL_OPTIONS)
def test_models_match_the_cpu_plan(planted, model):
    checks.assert_selection_matches_cpu_plan(planted.X, model=model, **checks.MODEL_OPTIONS[model])


@pytest.mark.parametrize("criterion", ["ebic", "likelihood"])
@pytest.mark.parametrize("penalty", ["group", "fused", "temporal"])
def test_joint_selection_matches_the_cpu_plan(criterion, penalty):
    checks.assert_joint_selection_matches_cpu_plan(criterion, penalty=penalty)


@pytest.mark.parametrize("method", ["polychoric", "kendall", "clr"])
def test_correlations_with_covariates_match_the_cpu_plan(planted, method):
    X = np.digitize(planted.X, [-1, -0.3, 0.3, 1]) + 1
    covariates = np.random.default_rng(0).normal(size=len(X))
    checks.assert_selection_matches_cpu_plan(
        X, "likelihood", covariance=method, covariates=covariates
    )


def test_ranks_with_missing_cells_match_the_cpu_plan(planted):
    is_missing = np.random.default_rng(0).random(planted.X.shape) < 0.3
    X = np.where(is_missing, np.nan, planted.X.round(1))
    checks.assert_selection_matches_cpu_plan(X, "likelihood", covariance="nonparanormal")


def test_coordinate_descent_matches_the_cpu_plan(planted):
    checks.assert_selection_matches_cpu_plan(planted.X, "codelength", solver="cd")


@pytest.mark.parametrize("name", HARD_PROBLEMS)
def test_hard_problems_are_solved(name):
    S, lam = HARD_PROBLEMS[name]
    for penalize_diagonal in (True, False):
        penalty = create_penalty_matrix(lam, len(S), penalize_diagonal)
        checks.assert_fit_matches_float64_cpu_plan(S, penalty)


def test_random_problems_are_solved():
    for seed in range(20):
        checks.assert_fit_matches_float64_cpu_plan(*create_random_problem(seed))


def test_failed_elements_are_retried():
    checks.assert_hard_elements_are_retried()


def test_screened_path_is_certified(monkeypatch):
    checks.enable_screening_on_the_device(monkeypatch)
    checks.assert_screened_path_is_certified()


@pytest.mark.parametrize("criterion", ["contrast", "codelength", "likelihood", "ebic", "stars"])
def test_sweep_transfers_no_dense_matrix(monkeypatch, criterion):
    checks.assert_sweep_transfers_no_dense_matrix(monkeypatch, criterion)


def test_path_and_its_gradient_stay_on_the_gpu():
    S, lams = compute_correlation(generate_factor_samples(50, 40)), np.array([0.1, 0.3])
    with jax.transfer_guard_device_to_host("disallow"):
        fits = jg.glasso_path(S, lams)
        partial_correlation = fits.partial_correlation
    assert {device.platform for device in partial_correlation.devices()} == {"gpu"}

    def compute_loss(lams):
        return jg.held_out_loss(jg.glasso_path(S, lams).precision, np.eye(40)).sum()

    loss, gradient = jax.jit(jax.value_and_grad(compute_loss))(lams)
    assert loss == pytest.approx(float(compute_loss(lams)), rel=1e-4)
    difference = (compute_loss(lams + 0.002) - compute_loss(lams - 0.002)) / 0.004
    assert float(gradient.sum()) == pytest.approx(float(difference), rel=0.02)


def test_results_that_exceed_the_gpu_memory_raise():
    with pytest.raises(MemoryError, match="20,000 variables on .* needs about"):
        jg.glasso_path(np.broadcast_to(1.0, (20_000, 20_000)), np.linspace(0.1, 0.9, 200))


def test_modular_glasso_reproduces_the_covid_result():
    checks.assert_covid_result_is_reproduced()


def test_default_selection_compiles_at_most_six_programs():
    checks.assert_selection_compiles_at_most_six_programs("contrast")

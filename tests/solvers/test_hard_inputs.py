"""The accuracy of the solvers on ill-conditioned, singular, random and real problems."""

import numpy as np
import pytest

import jaxglasso as jg
from tests.hard_problems import (
    HARD_PROBLEMS,
    SINGULAR,
    WELL_CONDITIONED,
    create_penalty_with_zeros,
    create_random_problem,
)
from tests.reference import (
    assert_accurate,
    assert_certified,
    compute_correlation,
    compute_partial_correlation,
    create_penalty_matrix,
    get_dataset_path_or_skip,
)


@pytest.mark.parametrize("penalize_diagonal", [True, False])
@pytest.mark.parametrize("name", HARD_PROBLEMS)
def test_hard_problem_matches_float64_reference(name, penalize_diagonal):
    S, lam = HARD_PROBLEMS[name]
    penalty = create_penalty_matrix(lam, len(S), penalize_diagonal)
    assert_accurate(jg.glasso(S, lam, penalize_diagonal), S, penalty)


@pytest.mark.parametrize("penalize_diagonal", [True, False])
def test_31_samples_of_2000_variables_are_certified(penalize_diagonal):
    S = compute_correlation(np.random.default_rng(0).normal(size=(31, 2000)))
    penalty = create_penalty_matrix(0.5, 2000, penalize_diagonal)
    assert_certified(jg.glasso(S, 0.5, penalize_diagonal), S, penalty)


@pytest.mark.parametrize("scale", [1e-8, 1e8, 1e-60, 1e60])
def test_support_and_partial_correlations_are_scale_invariant(scale):
    precision = np.asarray(jg.glasso(scale * WELL_CONDITIONED, scale * 0.1).precision)
    expected = np.asarray(jg.glasso(WELL_CONDITIONED, 0.1).precision)
    np.testing.assert_array_equal(precision != 0, expected != 0)
    np.testing.assert_allclose(
        compute_partial_correlation(precision), compute_partial_correlation(expected), atol=2e-4
    )


def test_warm_started_fit_matches_cold_started_fit():
    S, lam = HARD_PROBLEMS["few samples"]
    path = jg.glasso_path(S, lam * np.geomspace(100, 1, 12))
    expected = compute_partial_correlation(jg.glasso(S, lam).precision)
    np.testing.assert_allclose(compute_partial_correlation(path.precision[-1]), expected, atol=2e-4)


def test_large_and_zero_lam_match_closed_forms():
    S = WELL_CONDITIONED
    np.testing.assert_allclose(jg.glasso(S, 2.0).precision, np.eye(12) / 3, rtol=1e-6)
    np.testing.assert_allclose(jg.glasso(S, 0.0).precision, np.linalg.inv(S), atol=1e-4)


def test_unpenalized_pairs_have_edges():
    precision = np.asarray(jg.glasso(SINGULAR, create_penalty_with_zeros()).precision)
    assert (precision[[0, 2], [1, 7]] != 0).all()


@pytest.mark.parametrize("seed", range(60))
def test_random_problem_matches_float64_reference(seed):
    S, penalty = create_random_problem(seed)
    assert_accurate(jg.glasso(S, penalty), S, penalty)


@pytest.mark.filterwarnings("ignore::jaxglasso.ConvergenceWarning")
def test_coordinate_descent_converged_fits_match_float64_reference():
    converged_count = 0
    for seed in range(60, 100):
        S, penalty = create_random_problem(seed)
        fit = jg.glasso(S, penalty, solver="cd", max_iter=200)
        if fit.converged:
            converged_count += 1
            assert_accurate(fit, S, penalty)
    assert converged_count >= 25


@pytest.mark.parametrize("solver", ["cd", "newton"])
@pytest.mark.parametrize(
    "name", ["covid", "cold_vsd_data.csv", "bfi.csv", "amgut.csv", "leukemia_1000.csv"]
)
def test_each_solver_matches_float64_reference_on_real_data(name, solver):
    get_dataset_path_or_skip("dfCovid.csv")
    if name == "covid":
        X = jg.datasets.fetch_covid()
    else:
        X = jg.read_table(get_dataset_path_or_skip(name)).iloc[:, :192]
    S, lams = jg.correlation(X), [0.6, 0.36, 0.11, 0.01]
    fits = jg.glasso_path(S, lams, solver=solver)
    for index, lam in enumerate(lams):
        fit = jg.Fit(*(field[index] for field in fits))
        assert_accurate(fit, S, create_penalty_matrix(lam, len(S)))

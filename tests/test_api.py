"""`glasso`, `glasso_path`, `refit` and `Fit`: stacks, validation, statuses and warnings."""

import copy
import pickle
import subprocess
import sys
import warnings

import jax
import numpy as np
import pytest
from sklearn import exceptions

import jaxglasso as jg
from tests.hard_problems import (
    INDEFINITE,
    SINGULAR,
    WELL_CONDITIONED,
    create_duplicate_correlation,
    create_factor_correlation,
    create_penalty_with_zeros,
)
from tests.reference import (
    assert_accurate,
    assert_certified,
    compute_correlation,
    create_penalty_matrix,
)

STACK = np.stack([create_factor_correlation(60, 12, seed=seed) for seed in range(4)])
POSITIVE_DEFINITE = WELL_CONDITIONED[:3, :3]
RANK_ONE = np.ones((3, 3))

solve_under_jit = jax.jit(jg.glasso, static_argnames=["penalize_diagonal", "max_iter"])


@pytest.mark.parametrize("solve", [jg.glasso, solve_under_jit], ids=["eager", "jit"])
def test_glasso_solves_each_matrix_of_stack(solve):
    stack, penalty = STACK.reshape(2, 2, 12, 12), 0.1 + 0.1 * np.abs(WELL_CONDITIONED)
    fits = solve(stack, penalty)
    assert fits.precision.shape == fits.partial_correlation.shape == (2, 2, 12, 12)
    assert fits.gap.shape == fits.n_iter.shape == fits.status.shape == (2, 2)
    for index in np.ndindex(2, 2):
        assert_accurate(jg.Fit(*(field[index] for field in fits)), stack[index], penalty)


@pytest.mark.parametrize(
    ("S", "lam", "message"),
    [
        (np.where(np.eye(3), 1, np.nan), 0.1, "NaN or infinity"),
        (np.where(np.eye(3), np.inf, 0), 0.1, "NaN or infinity"),
        (np.triu(np.ones((3, 3))), 0.1, "not symmetric"),
        (np.ones((5, 3)), 0.1, "square"),
        (-np.eye(2), 0.1, "negative variance"),
        (WELL_CONDITIONED, -0.1, "negative"),
        (WELL_CONDITIONED, np.nan, "NaN"),
        (WELL_CONDITIONED, np.triu(np.ones((12, 12))), "symmetric"),
        (WELL_CONDITIONED, [0.1, 0.2], "glasso_path"),
        (SINGULAR, 0.0, "singular"),
        (create_duplicate_correlation(0), create_penalty_with_zeros(), "singular"),
        (INDEFINITE, 0.39, "indefinite, and there is no solution"),
        (np.diag([1.0, 0]), 0.1, "constant"),
    ],
)
def test_glasso_invalid_input_raises_value_error(S, lam, message):
    with pytest.raises(ValueError, match=message):
        jg.glasso(S, lam, penalize_diagonal=False)


def test_oversized_input_raises_memory_error_before_allocating():
    with pytest.raises(MemoryError, match="needs about 8,000.0 GB"):
        jg.glasso(np.broadcast_to(1.0, (10**6, 10**6)), 0.1)
    with pytest.raises(MemoryError, match="GB"):
        jg.select(np.broadcast_to(1.0, (10, 10**6)))


@pytest.mark.parametrize("lams", [range(10**10), np.broadcast_to(0.1, (10**6, 3, 3))])
def test_glasso_path_oversized_grid_raises(lams):
    with pytest.raises(ValueError, match="the limit is 100,000"):
        jg.glasso_path(POSITIVE_DEFINITE, lams)


def test_float64_fit_supports_array_operations_without_x64():
    fits = jg.glasso_path(WELL_CONDITIONED, [0.1, 0.3], dtype="float64")
    fit = jax.tree.map(lambda field: field[1], fits)
    product = fit.precision @ fit.covariance
    for array in (product, fit.gap + 1, fit.partial_correlation[0], fits.precision.mean(axis=0)):
        assert array.dtype == np.float64
    assert "CONVERGED" in repr(fit)
    assert jg.held_out_loss(fits.precision, WELL_CONDITIONED).dtype == np.float64


@pytest.mark.parametrize("is_x64_enabled", [False, True])
def test_copied_float64_fit_keeps_its_values(is_x64_enabled):
    with jax.enable_x64(is_x64_enabled):
        fit = jg.glasso(WELL_CONDITIONED, 0.1, dtype="float64")
    assert isinstance(fit.precision, jax.Array) == is_x64_enabled
    for restored in (pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)):
        assert isinstance(restored, jg.Fit)
        for actual, expected in zip(restored, fit, strict=True):
            np.testing.assert_array_equal(actual, np.asarray(expected), strict=True)
    assert fit.partial_correlation.dtype == np.float64
    assert np.isfinite(jg.held_out_loss(fit.precision, WELL_CONDITIONED))


def test_unbounded_fit_warns_and_does_not_affect_other_fits():
    with pytest.warns(jg.ConvergenceWarning, match="1 of 4 fits.*no solution"):
        fits = jg.glasso_path(np.stack([INDEFINITE, POSITIVE_DEFINITE]), [0.1, 0.5], False)
    assert np.asarray(fits.converged).tolist() == [[False, True], [True, True]]
    assert fits.status.tolist() == [
        [jg.Status.UNBOUNDED, jg.Status.CONVERGED],
        [jg.Status.CONVERGED, jg.Status.CONVERGED],
    ]
    expected = jg.glasso(POSITIVE_DEFINITE, 0.1, False).precision
    np.testing.assert_allclose(fits.precision[1, 0], expected, atol=2e-4)


def test_singular_fit_in_stack_warns_and_reports_status():
    stack = np.stack([create_duplicate_correlation(0), create_duplicate_correlation(1)])
    with pytest.warns(jg.ConvergenceWarning, match="1 of 2 fits.*singular"):
        fits = jg.glasso(stack, create_penalty_with_zeros(), False)
    assert fits.status.tolist() == [jg.Status.SINGULAR, jg.Status.CONVERGED]


@pytest.mark.parametrize("solver", ["auto", "cd", "newton"])
def test_reaching_max_iter_warns_and_reports_status(solver):
    with pytest.warns(jg.ConvergenceWarning, match="max_iter"):
        fit = jg.glasso(SINGULAR, 0.01, solver=solver, max_iter=2)
    assert not fit.converged and fit.n_iter == 2
    assert int(fit.status) == jg.Status.MAX_ITER_REACHED


def test_unattainable_tol_warns_and_reports_stalled_status():
    with pytest.warns(jg.ConvergenceWarning, match="ill-conditioned"):
        fit = jg.glasso(SINGULAR, 0.01, solver="newton", tol=1e-20, dtype="float64")
    assert not fit.converged and int(fit.status) == jg.Status.STALLED


@pytest.mark.parametrize("solve", [jg.glasso, solve_under_jit], ids=["eager", "jit"])
def test_indefinite_matrix_with_solution_converges(solve):
    fit = solve(INDEFINITE, 0.5, penalize_diagonal=False)
    assert int(fit.status) == jg.Status.CONVERGED
    assert_certified(fit, INDEFINITE, create_penalty_matrix(0.5, 3, False))


@pytest.mark.parametrize(
    ("S", "lam", "expected_status"),
    [
        pytest.param(INDEFINITE, 0.1, "UNBOUNDED", id="indefinite"),
        pytest.param(INDEFINITE, 0.39, "UNBOUNDED", id="indefinite near the boundary"),
        pytest.param(RANK_ONE, 0.0, "SINGULAR", id="singular"),
        pytest.param(POSITIVE_DEFINITE, np.nan, "INVALID_INPUT", id="NaN penalty"),
        pytest.param(POSITIVE_DEFINITE, -0.1, "INVALID_INPUT", id="negative penalty"),
        pytest.param(np.where(np.eye(3), 1, np.nan), 0.1, "INVALID_INPUT", id="NaN in S"),
        pytest.param(np.diag([1.0, 1, 0]), 0.1, "INVALID_INPUT", id="zero variance"),
    ],
)
def test_input_that_raises_eagerly_reports_status_under_jit(S, lam, expected_status):
    with pytest.raises(ValueError):
        jg.glasso(S, lam, penalize_diagonal=False)
    fit = solve_under_jit(S, lam, penalize_diagonal=False)
    assert not fit.converged
    assert jg.Status(int(fit.status)).name == expected_status


def test_reaching_max_iter_reports_status_under_jit():
    fit = solve_under_jit(SINGULAR, 0.01, max_iter=2)
    assert not fit.converged and fit.n_iter == 2
    assert int(fit.status) == jg.Status.MAX_ITER_REACHED


def test_scikit_learn_filter_matches_convergence_warning():
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", exceptions.ConvergenceWarning)
        with pytest.raises(jg.ConvergenceWarning, match="max_iter"):
            jg.glasso(SINGULAR, 0.01, max_iter=2)


def test_glasso_does_not_import_scikit_learn():
    script = (
        "import sys, jaxglasso\n"
        "assert jaxglasso.glasso([[1.0, 0.6], [0.6, 1.0]], 0.2).converged\n"
        "print('sklearn' in sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert process.stdout.strip() == "False"


def test_fit_repr_is_one_line_with_shape_and_status():
    fit, fits = jg.glasso(WELL_CONDITIONED, 0.1), jg.glasso(STACK, 0.1)
    assert repr(fit).startswith("Fit(shape=(12, 12), status=CONVERGED, gap=")
    assert len(repr(fit)) < 80 and "\n" not in repr(fit)
    assert repr(fits) == "Fit(shape=(4, 12, 12), converged=4 of 4)"


def test_fit_repr_accepts_tracers():
    reprs = []
    jax.eval_shape(lambda fit: reprs.append(repr(fit)), jg.glasso(WELL_CONDITIONED, 0.1))
    assert reprs == ["Fit(shape=(12, 12), traced)"]


def test_refit_under_jit_and_vmap_matches_eager_refit():
    supports = np.asarray(jg.glasso(STACK, 0.3).precision) != 0
    fits = jax.jit(jax.vmap(jg.refit))(STACK, supports)
    assert fits.converged.all()
    for S, support, precision in zip(STACK, supports, np.asarray(fits.precision), strict=True):
        np.testing.assert_array_equal(precision != 0, support)
        np.testing.assert_allclose(precision, jg.refit(S, support).precision, atol=1e-3)
        np.testing.assert_allclose(np.linalg.inv(precision)[support], S[support], atol=1e-3)


def test_refit_with_dense_support_of_singular_matrix_raises(planted):
    with pytest.raises(ValueError, match="singular"):
        jg.refit(compute_correlation(planted.X[:5]), np.ones((26, 26)))


def test_refit_with_wrong_support_shape_raises():
    with pytest.raises(ValueError, match=r"support .*\(12, 12\)"):
        jg.refit(WELL_CONDITIONED, np.ones((3, 3)))

"""jit, vmap, grad, lowering for accelerators, and compilation."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxglasso as jg
from tests.hard_problems import create_factor_correlation
from tests.reference import (
    assert_accurate,
    compute_partial_correlation,
    generate_factor_samples,
    record_compilations,
)

S = create_factor_correlation(50, 9)
S_TEST = create_factor_correlation(50, 9, seed=1)
LAMS = np.geomspace(0.4, 0.05, 12)

solve_path_under_jit = jax.jit(jg.glasso_path)


@pytest.mark.parametrize("solver", ["cd", "newton"])
def test_traced_path_of_stack_matches_eager_path(solver):
    stack, lams = np.stack([S, S_TEST]), np.array([0.05, 0.9, 0.3])
    traced = jax.jit(lambda S, lams: jg.glasso_path(S, lams, False, solver))(stack, lams)
    assert traced.precision.shape == (2, 3, 9, 9) and traced.converged.all()
    expected = compute_partial_correlation(jg.glasso_path(stack, lams, False).precision)
    np.testing.assert_allclose(traced.partial_correlation, expected, atol=2e-4)


def test_traced_path_keeps_order_of_unordered_lams():
    lams = np.random.default_rng(0).permutation(LAMS)
    lams[7] = lams[2]
    fits = solve_path_under_jit(S, lams)
    for index, lam in enumerate(lams):
        assert_accurate(jg.Fit(*(field[index] for field in fits)), S, np.full((9, 9), lam))


def test_traced_path_needs_fewer_iterations_than_cold_starts():
    path = solve_path_under_jit(S, np.random.default_rng(0).permutation(LAMS))
    cold_fits = [jax.jit(jg.glasso)(S, lam) for lam in LAMS]
    assert path.converged.all() and all(fit.converged for fit in cold_fits)
    assert int(path.n_iter.sum()) < sum(int(fit.n_iter) for fit in cold_fits)


def test_traced_path_accepts_stack_of_penalty_matrices():
    stack = np.stack([S, S_TEST])
    penalties = np.stack([0.1 + 0.2 * np.abs(S_TEST), np.full((9, 9), 0.3), 0.05 + 0.1 * S**2])
    penalties[2, 0, 3] = penalties[2, 3, 0] = np.inf
    fits = solve_path_under_jit(stack, penalties)
    assert fits.precision.shape == (2, 3, 9, 9) and fits.status.shape == (2, 3)
    for matrix_index, penalty_index in np.ndindex(2, 3):
        fit = jg.Fit(*(field[matrix_index, penalty_index] for field in fits))
        assert_accurate(fit, stack[matrix_index], penalties[penalty_index])
    assert (fits.precision[:, 2, 0, 3] == 0).all()


def test_invalid_batch_elements_are_unconverged_under_vmap():
    stack = jnp.stack([S, np.full_like(S, np.nan), S, create_factor_correlation(4, 9)])
    fits = jax.vmap(jg.glasso)(stack, jnp.array([0.1, 0.1, -0.1, 0]))
    assert fits.converged.tolist() == [True, False, False, False]


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("solver", ["cd", "newton"])
def test_matrix_products_are_lowered_with_highest_precision(solver, platform):
    gradient = jax.grad(lambda lams: jg.glasso_path(S, lams, solver=solver).precision.sum())
    text = jax.jit(gradient).trace(jnp.ones(2)).lower(lowering_platforms=(platform,)).as_text()
    products = re.findall(r"dot_general.*", text)
    assert products and all("HIGHEST" in product for product in products)


def test_new_values_and_sizes_up_to_32_do_not_recompile():
    with record_compilations() as compilations:
        jax.jit(lambda x: x + 1)(1.0)
    assert compilations, "record_compilations must detect a compilation"
    jg.glasso(S, 0.1)
    with record_compilations() as compilations:
        for p in range(3, 33):
            fit = jg.glasso(create_factor_correlation(40, p, seed=p), 0.05 + p / 200)
            assert fit.partial_correlation.shape == (p, p)
        jg.glasso(S_TEST, 0.1 * (1 + np.abs(S)), False, tol=1e-3, max_iter=50)
        jg.glasso_path(S_TEST, np.linspace(0.1, 0.5, 11))
    assert not compilations


def compute_loss(S, lam):
    """Return a scalar that depends on the precision, covariance and partial correlations."""
    fit = jg.glasso(S, lam, tol=1e-9)
    S_test = S_TEST.copy()  # JAX would cache S_TEST itself as a float64 constant
    other_terms = (fit.covariance**2 + fit.partial_correlation**3).sum()
    return jg.held_out_loss(fit.precision, S_test) + other_terms


@pytest.mark.parametrize("is_matrix_penalty", [False, True])
def test_gradients_match_finite_differences(is_matrix_penalty):
    rng = np.random.default_rng(0)
    dS, dlam = ((A + A.T) / 2 for A in rng.normal(size=(2, 9, 9)))
    if is_matrix_penalty:
        lam = np.where(np.abs(S) < 0.02, np.inf, 0.1 + 0.1 * np.abs(S_TEST))
    else:
        lam, dlam = 0.15, 1.0
    with jax.enable_x64(True):
        loss, step = jax.jit(compute_loss), 1e-5
        S_gradient, lam_gradient = jax.jit(jax.grad(compute_loss, (0, 1)))(S, lam)
        S_derivative = (loss(S + step * dS, lam) - loss(S - step * dS, lam)) / (2 * step)
        lam_derivative = (loss(S, lam + step * dlam) - loss(S, lam - step * dlam)) / (2 * step)
        assert float((S_gradient * dS).sum()) == pytest.approx(float(S_derivative), rel=1e-4)
        assert float(jnp.sum(lam_gradient * dlam)) == pytest.approx(float(lam_derivative), rel=1e-4)


def test_forward_and_reverse_mode_gradients_agree_under_vmap():
    def compute_held_out_loss(lam):
        return jg.held_out_loss(jg.glasso(S, lam).precision, S_TEST)

    lams = jnp.array([0.05, 0.3, 2.0])
    reverse = jax.jit(jax.vmap(jax.grad(compute_held_out_loss)))(lams)
    forward = jax.jit(jax.vmap(jax.jacfwd(compute_held_out_loss)))(lams)
    np.testing.assert_allclose(reverse, forward, rtol=1e-3)
    assert float(reverse[2]) == pytest.approx(9 * (1 / 3 - 1 / 9), rel=1e-4)  # Θ = I / (1 + λ)


def test_gradient_memory_is_independent_of_max_iter():
    def get_temporary_bytes(max_iter):
        gradient = jax.grad(lambda lam: jg.glasso(S, lam, max_iter=max_iter).precision.sum())
        return jax.jit(gradient).lower(0.1).compile().memory_analysis().temp_size_in_bytes

    assert 0 < get_temporary_bytes(10) == get_temporary_bytes(10_000)


def test_concrete_inputs_are_solved_inside_a_trace():
    scaled = jax.jit(lambda factor: factor * jg.glasso(S, 0.1).partial_correlation)(2.0)
    np.testing.assert_allclose(scaled, 2 * jg.glasso(S, 0.1).partial_correlation)


def test_gradient_of_a_loss_on_one_triangle_equals_that_of_its_symmetric_form():
    X = generate_factor_samples(24, 100, 4)
    S = jnp.asarray(jg.correlation(X), jnp.float32)
    triangle = np.triu(np.random.default_rng(0).normal(size=S.shape)).astype(np.float32)
    compute_gradient = jax.jit(
        jax.grad(lambda S, weights: (jg.glasso(S, 0.01).precision * weights).sum())
    )
    expected = compute_gradient(S, (triangle + triangle.T) / 2)
    np.testing.assert_allclose(
        compute_gradient(S, triangle), expected, atol=1e-5 * abs(expected).max()
    )

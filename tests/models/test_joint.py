"""`fit_joint_glasso` against GGLasso and CVXPY, and its screening rule."""

import jax
import numpy as np
import pytest
from scipy.linalg import block_diag

import jaxglasso as jg
from jaxglasso.execution import plan
from jaxglasso.models.joint import JointGraphicalLasso
from jaxglasso.models.model import Penalties
from jaxglasso.models.screening import label_components
from tests.pinned.pin_models import LAM, LAM_JOINT, SAMPLE_COUNTS
from tests.reference import compute_partial_correlation, load_pinned_solution, load_r_reference

X = load_r_reference("X")
S = np.array([np.corrcoef(X[k::3].T) for k in range(3)])


def assert_same_partial_correlations(precision, expected):
    np.testing.assert_allclose(
        compute_partial_correlation(precision), compute_partial_correlation(expected), atol=2e-4
    )


@pytest.mark.parametrize("penalty", ["group", "temporal"])
def test_fit_matches_gglasso(penalty):
    fit = jg.fit_joint_glasso(S, LAM, LAM_JOINT, penalty, penalize_diagonal=False)
    expected = load_pinned_solution(penalty)
    assert fit.converged.shape == (3,) and fit.converged.all() and fit.gap.max() < 1e-4
    assert_same_partial_correlations(fit.precision, expected)
    np.testing.assert_array_equal(fit.precision == 0, expected == 0)


def test_weighted_fused_fit_matches_cvxpy_with_exact_ties():
    precision = np.asarray(jg.fit_joint_glasso(S, LAM, LAM_JOINT, "fused", SAMPLE_COUNTS).precision)
    expected = load_pinned_solution("fused")
    assert_same_partial_correlations(precision, expected)
    np.testing.assert_array_equal(
        precision[0] == precision[1], np.isclose(*expected[:2], atol=1e-6)
    )
    np.testing.assert_array_equal(precision, precision.mT)


def test_path_without_coupling_equals_separate_fits():
    lams = [0.05, 0.3, 2.0]
    fits = jg.fit_joint_glasso(S, lams, 0)
    assert_same_partial_correlations(fits.precision, jg.glasso_path(S, lams).precision)
    np.testing.assert_allclose(fits.covariance[:, 2], 3 * np.eye(12) + 0 * S)


def test_jit_and_vmap_match_the_eager_fits():
    fit_group = jax.jit(jax.vmap(lambda lam_joint: jg.fit_joint_glasso(S, LAM, lam_joint)))
    fits = fit_group(np.array([LAM_JOINT, -1.0]))
    assert_same_partial_correlations(
        fits.precision[0], jg.fit_joint_glasso(S, LAM, LAM_JOINT).precision
    )
    assert fits.status[:, 0].tolist() == [jg.Status.CONVERGED, jg.Status.INVALID_INPUT]


def test_result_does_not_depend_on_the_units():
    fit = jg.fit_joint_glasso(1e8 * S, 1e8 * LAM, 1e8 * LAM_JOINT, penalize_diagonal=False)
    assert_same_partial_correlations(fit.precision, load_pinned_solution("group"))


def test_group_penalty_alone_solves_singular_matrices():
    singular = np.array([np.corrcoef(X[k::6].T) for k in range(3)])
    assert np.linalg.matrix_rank(singular[0]) < 12
    assert jg.fit_joint_glasso(singular, 0, 0.2).converged.all()


def test_fit_that_reaches_max_iter_is_not_converged():
    with pytest.warns(jg.ConvergenceWarning, match="max_iter"):
        assert not jg.fit_joint_glasso(S, 0.01, 0.01, max_iter=1).converged.any()


@pytest.mark.parametrize("penalty", ["group", "fused", "temporal"])
def test_screening_finds_the_components_of_the_solution(penalty):
    from scipy.sparse.csgraph import connected_components

    counts, component_counts = np.array(SAMPLE_COUNTS, float), set()
    for lam in (0.4, 0.6, 0.8):
        precision = np.asarray(jg.fit_joint_glasso(S, lam, 0.2, penalty, counts).precision)
        penalties = Penalties(np.ones((1, 1)), lam, 0.2, counts)
        labels = label_components(JointGraphicalLasso(penalty, 3), S, penalties)
        np.testing.assert_array_equal(labels, connected_components(precision.any(axis=0))[1])
        component_counts.add(labels.max())
    assert len(component_counts) > 1


def test_screened_blocks_equal_the_fits_of_the_blocks(monkeypatch, solver_calls):
    monkeypatch.setattr(plan, "MAX_UNSCREENED_PATH_SIZE", 0)
    monkeypatch.setattr(plan, "MIN_CPU_BLOCK_SIZE", 32)
    blocks = np.array([block_diag(*[matrix] * 5, np.eye(9)) for matrix in S])
    fit = jg.fit_joint_glasso(blocks, LAM, LAM_JOINT, "fused", SAMPLE_COUNTS)
    assert {inputs.S.shape for _, inputs in solver_calls} == {(3, 32, 32)}
    assert_same_partial_correlations(fit.precision[:, 48:60, 48:60], load_pinned_solution("fused"))
    weights = SAMPLE_COUNTS / np.mean(SAMPLE_COUNTS)
    np.testing.assert_allclose(fit.precision[:, -1, -1], 1 / (1 + LAM / weights), rtol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((S[0], 0.1, 0.1), r"\(\.\.\., K, p, p\)"),
        (([S[0], S[1, :5, :5]], 0.1, 0.1), "one shape"),
        ((S, 0.1, -1), "lam_joint must be a finite number"),
        ((S, 0.1, 0.1, "GGL"), "group, fused, temporal"),
        ((S, 0.1, 0.1, "group", [10, 20]), "each of the 3 conditions"),
        ((S, 0.1, 0.1, "group", [10, 20, 0]), "above 0"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        jg.fit_joint_glasso(*arguments)

"""Correlation estimates against pandas, SciPy and R, eager and traced."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxglasso as jg
from jaxglasso.covariance.estimation import estimate_correlation, prepare_columns
from tests.reference import compute_correlation, generate_factor_samples, load_r_reference

METHODS = ["pearson", "spearman", "nonparanormal", "pairwise"]
X = generate_factor_samples(80, 8)
IS_MISSING = np.arange(X.size).reshape(X.shape) % 13 == 0
X_TIED = X.round()
X_MISSING = np.where(IS_MISSING, np.nan, X_TIED)
SUBSETS = [np.random.default_rng(size).integers(80, size=size) for size in (80, 57, 40)]


def compute_expected_correlation(samples, method):
    """Rank each column on its observed cells, then correlate each pair on its complete rows."""
    frame = pd.DataFrame(samples)
    if method in ("spearman", "nonparanormal"):
        frame = frame.rank()
    if method == "nonparanormal":
        frame = pd.DataFrame(stats.norm.ppf(frame / (frame.count() + 1)))
    return frame.corr().to_numpy()


def test_pearson_matches_numpy():
    np.testing.assert_allclose(jg.correlation(X), compute_correlation(X), atol=1e-12)


def test_spearman_with_ties_matches_scipy():
    expected = stats.spearmanr(X_TIED)[0]
    np.testing.assert_allclose(jg.correlation(X_TIED, "spearman"), expected, atol=1e-12)


def test_covariance_function_is_scaled_to_correlation():
    R = jg.correlation(3 * X, lambda X: np.cov(X.T))
    np.testing.assert_allclose(R, compute_correlation(X), atol=1e-12)


def test_covariance_function_with_wrong_shape_raises():
    with pytest.raises(ValueError, match="finite 8 x 8"):
        jg.correlation(X, np.cov)


def test_covariance_function_receives_constant_columns():
    samples, received = np.column_stack([np.ones(80), X]), []

    def estimate_covariance(samples):
        received.append(samples)
        return compute_correlation(samples)

    np.testing.assert_allclose(
        jg.correlation(samples, estimate_covariance), jg.correlation(samples)
    )
    np.testing.assert_array_equal(received, [samples])


def test_nonparanormal_correlation_is_invariant_to_monotone_transform():
    np.testing.assert_allclose(
        jg.correlation(np.exp(X), "nonparanormal"), jg.correlation(X, "nonparanormal")
    )


def test_nonparanormal_transform_matches_r_huge():
    scores = jg.nonparanormal(load_r_reference("X"))
    np.testing.assert_allclose(scores, load_r_reference("nonparanormal"), atol=1e-9)


@pytest.mark.parametrize("has_missing_cells", [False, True])
@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e200), (0, 1e-200)])
def test_correlation_is_invariant_to_offset_and_scale(offset, scale, has_missing_cells):
    samples = np.where(has_missing_cells & IS_MISSING, np.nan, X)
    np.testing.assert_allclose(
        jg.correlation(offset + scale * samples), pd.DataFrame(samples).corr(), atol=1e-6
    )


@pytest.mark.parametrize(
    "method", ["pearson", "spearman", "nonparanormal", "kendall", "polychoric", compute_correlation]
)
def test_constant_and_empty_columns_have_zero_correlation(method):
    R = jg.correlation(np.column_stack([X, np.full(80, 0.1), np.full(80, np.nan)]), method)
    np.testing.assert_array_equal(R[-2:], np.eye(10)[-2:])
    np.testing.assert_allclose(R[:8, :8], jg.correlation(X, method), atol=1e-9)


def test_repaired_indefinite_estimate_converges_at_every_lam():
    is_missing = np.random.default_rng(0).random((30, 12)) < 0.5
    samples = np.where(is_missing, np.nan, generate_factor_samples(30, 12))
    assert np.linalg.eigvalsh(pd.DataFrame(samples).corr().fillna(0))[0] < -0.1
    fits = jg.glasso_path(jg.correlation(samples), [0.3, 0.01, 1e-4, 0], False)
    assert np.asarray(fits.converged).all()


@pytest.mark.parametrize("method", METHODS)
def test_correlation_under_jit_and_vmap_matches_eager(method):
    degenerate = np.column_stack([X_MISSING[:, :6], np.full(80, 0.1), np.full(80, np.nan)])
    mostly_missing = np.where(np.random.default_rng(0).random(X.shape) < 0.7, np.nan, X)
    assert np.linalg.eigvalsh(pd.DataFrame(mostly_missing).corr().fillna(0))[0] < -0.1
    tables = np.stack([X, X_TIED, X_MISSING, degenerate, mostly_missing]).astype(np.float32)
    expected = np.stack([jg.correlation(table, method) for table in tables])

    def correlate_columns(table):
        return jg.correlation(table, method)

    under_jit = np.stack(list(map(jax.jit(correlate_columns), tables)))
    under_vmap = np.asarray(jax.jit(jax.vmap(correlate_columns))(tables))
    for correlations in (under_jit, under_vmap):
        np.testing.assert_allclose(correlations, expected, atol=1e-5)
        np.testing.assert_array_equal(correlations[3, -2:], np.eye(8)[-2:])


def test_covariance_function_under_jit_raises():
    with pytest.raises(TypeError, match="cannot be traced"):
        jax.jit(lambda X: jg.correlation(X, compute_correlation))(X)


@pytest.mark.parametrize("has_missing_cells", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_row_subset_with_repeats_matches_pandas(method, has_missing_cells):
    samples = X_MISSING if has_missing_cells else X_TIED
    columns = prepare_columns(samples, method)
    for rows in SUBSETS:
        row_counts = np.bincount(rows, minlength=len(samples))
        assert row_counts.max() > 1
        R = estimate_correlation(columns, method, rows, row_counts)
        expected = compute_expected_correlation(samples[rows], method)
        np.testing.assert_allclose(R, expected, atol=1e-12)


@pytest.mark.parametrize("has_missing_cells", [False, True])
@pytest.mark.parametrize("method", ["pearson", "spearman", "nonparanormal"])
def test_padded_row_subsets_under_jit_match_pandas(method, has_missing_cells):
    samples = X_MISSING if has_missing_cells else X_TIED
    padded_rows = [np.pad(rows, (0, 88 - len(rows)), constant_values=-1) for rows in SUBSETS]
    row_counts = [np.bincount(rows, minlength=len(samples)) for rows in SUBSETS]
    estimate = jax.jit(estimate_correlation, static_argnames=["method", "has_missing_cells"])
    with jax.enable_x64(True):
        correlations = estimate(
            prepare_columns(samples.copy(), method),
            method,
            np.array(padded_rows, np.int32),
            np.array(row_counts, np.int32),
            has_missing_cells,
        )
    expected = [compute_expected_correlation(samples[rows], method) for rows in SUBSETS]
    np.testing.assert_allclose(correlations, expected, atol=1e-12)


def test_infinite_cell_raises():
    with pytest.raises(ValueError, match="Row 1 of column 0 is infinite"):
        jg.correlation([[1, 2], [np.inf, 3], [2, 5]])

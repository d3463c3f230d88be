"""Eigengenes, against scikit-learn's principal components."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata, zscore
from sklearn.decomposition import PCA

import jaxglasso as jg
from jaxglasso.analysis.eigengenes import compute_eigengene_correlations
from tests.networks.builders import create_network


@pytest.fixture(scope="module")
def table(planted):
    factors = np.where(np.arange(26) % 3, 1.0, -1.0) * np.arange(1, 27)
    return pd.DataFrame(planted.X * factors + 5).add_prefix("v").add_prefix("row", axis=0)


@pytest.fixture(scope="module")
def selection(table):
    return jg.select(table)


def create_modules(labels):
    return create_network(np.zeros((len(labels),) * 2), labels=labels)


def compute_expected(X, labels):
    Z, eigengenes = zscore(np.asarray(X)), []
    for module in range(max(labels) + 1):
        block = Z[:, np.equal(labels, module)]
        scores = zscore(PCA(1, svd_solver="full").fit_transform(block)[:, 0], ddof=1)
        eigengenes.append(scores * np.sign(scores @ block.mean(axis=1)))
    return np.transpose(eigengenes)


def test_eigengenes_are_aligned_principal_components(table, selection):
    actual = jg.compute_eigengenes(table, selection)
    np.testing.assert_allclose(actual, compute_expected(table, selection.labels), atol=1e-9)
    assert actual.index.equals(table.index) and list(actual) == [0, 1, 2, 3]


@pytest.mark.parametrize("shape", [(10, 30), (230, 210), (210, 230)])
def test_wide_and_large_modules_with_a_singleton(shape):
    X = np.random.default_rng(0).normal(size=shape)
    labels = [0] * (shape[1] - 1) + [1]
    actual = jg.compute_eigengenes(X * 1e200, create_modules(labels))
    np.testing.assert_allclose(actual, compute_expected(X, labels), atol=1e-8)


def test_columns_are_matched_by_name_or_else_by_position(table, selection):
    expected = jg.compute_eigengenes(table, selection)
    shuffled = table.iloc[:, ::-1].assign(note="text")
    np.testing.assert_allclose(jg.compute_eigengenes(shuffled, selection), expected)
    np.testing.assert_allclose(jg.compute_eigengenes(table.to_numpy(), selection), expected)
    unnamed = create_modules(selection.labels)
    np.testing.assert_allclose(jg.compute_eigengenes(table, unnamed), expected)
    numbered = replace(unnamed, names=range(25, -1, -1))
    np.testing.assert_allclose(jg.compute_eigengenes(table.to_numpy(), numbered), expected)


@pytest.mark.parametrize(
    ("method", "transform"),
    [
        ("spearman", lambda X: rankdata(X, axis=0)),
        ("nonparanormal", lambda X: norm.ppf(rankdata(X, axis=0) / (len(X) + 1))),
        ("clr", lambda X: np.log(X) - np.log(X).mean(axis=1, keepdims=True)),
    ],
)
def test_columns_are_transformed_as_in_the_selection(planted, method, transform):
    X = np.exp(planted.X)
    selection = jg.select(X, covariance=method)
    expected = compute_expected(transform(X), selection.labels)
    np.testing.assert_allclose(jg.compute_eigengenes(X, selection), expected, atol=1e-9)
    actual = jg.compute_eigengenes(X, selection.network, covariance=method)
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_covariates_are_inherited_and_regressed_out(table, method, tmp_path):
    batch = pd.Series(np.resize(["a", "b", "c"], len(table)), table.index)
    X = table.add(10 * (batch == "a"), axis=0)
    selection = jg.select(X, covariance=method, covariates=batch)
    values = X.rank() if method == "spearman" else X
    expected = compute_expected(values - values.groupby(batch).transform("mean"), selection.labels)
    np.testing.assert_allclose(jg.compute_eigengenes(X[::-1], selection), expected[::-1], atol=1e-9)
    selection.save(tmp_path / "selection.npz")
    loaded = jg.load(tmp_path / "selection.npz")
    with pytest.raises(ValueError, match="same covariates"):
        jg.compute_eigengenes(X, loaded)
    actual = jg.compute_eigengenes(X, loaded, covariates=batch)
    np.testing.assert_allclose(actual, expected, atol=1e-9)


def test_missing_cells_are_scored_from_the_observed_cells(table, selection):
    is_missing = np.random.default_rng(0).random(table.shape) < 0.1
    is_missing[0] = selection.labels == 1
    incomplete = table.mask(is_missing)
    actual = jg.compute_eigengenes(incomplete, selection)
    assert np.argwhere(actual.isna()).tolist() == [[0, 1]]
    assert actual.corrwith(jg.compute_eigengenes(table, selection)).min() > 0.97
    expected = [incomplete.iloc[:, i].corr(actual[k]) for i, k in enumerate(selection.labels)]
    np.testing.assert_allclose(compute_eigengene_correlations(incomplete, selection), expected)


def test_constant_and_empty_columns_are_ignored(planted):
    X = planted.X[:, :7].copy()
    X[:, [0, 5]], X[:, [1, 6]] = 0.1, np.nan
    network = create_modules([0, 0, 0, 0, 0, 1, 2])
    actual = jg.compute_eigengenes(X, network)
    np.testing.assert_allclose(actual[[0]], compute_expected(X[:, 2:5], [0] * 3), atol=1e-9)
    assert actual[[1, 2]].isna().all(axis=None)
    is_defined = ~np.isnan(compute_eigengene_correlations(X, network))
    assert np.flatnonzero(is_defined).tolist() == [2, 3, 4]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_negative_pair_follows_its_first_variable(planted, sign):
    X = planted.X[:, :2] * [sign, -sign]
    first, second = compute_eigengene_correlations(X, create_modules([0, 0]))
    assert first > 0.5 and second == pytest.approx(-first)


def test_correlations_follow_from_the_matrix_without_samples(table, selection):
    expected = compute_eigengene_correlations(table, selection)
    np.testing.assert_allclose(compute_eigengene_correlations(None, selection), expected)
    assert expected.min() < 0 < expected.max()


def test_unsupported_selection_warns(table, selection):
    network = replace(selection.network, labels=np.zeros(26, int))
    with pytest.warns(jg.DataWarning, match="supports no modules"):
        actual = jg.compute_eigengenes(table, replace(selection, network=network, supported=False))
    np.testing.assert_allclose(actual, compute_expected(table, network.labels), atol=1e-9)


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda table: table.rename(columns={"v3": "w"}), "names: 'v3'"),
        (lambda table: table.to_numpy()[:, 1:], "25 columns for 26 variables"),
        (lambda table: table[:2], "3 or more rows"),
        (lambda table: table.corr(), "covariance matrix"),
    ],
)
def test_invalid_table_raises_value_error(table, selection, modify, message):
    with pytest.raises(ValueError, match=message):
        jg.compute_eigengenes(modify(table), selection)

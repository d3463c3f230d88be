"""`compare_networks` against a loop over the permutations, and its invariances."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import jaxglasso as jg
from jaxglasso.analysis.group_pooling import pool_groups
from jaxglasso.analysis.group_tables import prepare_groups
from jaxglasso.analysis.p_values import compute_edge_p_values
from jaxglasso.sweep.dataset import prepare_dataset
from jaxglasso.sweep.options import Options
from jaxglasso.sweep.splitters import PermutationSplitter
from tests.analysis.loops import LAMS, compute_ebic_network, list_subsets

pytestmark = pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")

NAMES = list("abcdef")


def sample_chain(row_count, seed, last_coefficient=0.6):
    """Sample six variables, each of which depends on the previous one."""
    X = np.random.default_rng(seed).normal(size=(row_count, 6))
    for index, coefficient in enumerate([0.6] * 4 + [last_coefficient]):
        X[:, index + 1] += coefficient * X[:, index]
    return pd.DataFrame(X, columns=NAMES)


X1, X2 = sample_chain(90, 0), sample_chain(60, 1)


def compare_groups(first, second, **options):
    return jg.compare_networks(first, second, 9, lams=LAMS, **options)


def assert_same_result(result, expected):
    assert result.summary().keys() == expected.summary().keys()
    for key, value in result.summary().items():
        assert value == pytest.approx(expected.summary()[key], abs=1e-3), key
    pd.testing.assert_frame_equal(result.edges(), expected.edges(), atol=1e-3)


@pytest.mark.parametrize("paired", [False, True])
def test_statistics_and_p_values_match_loop(paired):
    first = X1[:60] if paired else X1
    result = compare_groups(first, X2, paired=paired, gamma=0.25)
    X = np.vstack([(item - item.mean()) / item.std(ddof=0) for item in (first, X2)])
    subsets = list_subsets(PermutationSplitter(len(first), paired), len(X), 10)
    matrices = np.array(
        [[compute_ebic_network(X[rows], gamma=0.25)[1] for rows in parts] for parts in subsets]
    )
    differences = np.abs(matrices[:, 0] - matrices[:, 1])
    maxima = differences.max(axis=(1, 2))
    strengths = np.abs(np.diff(np.abs(matrices).sum(axis=(2, 3)) / 2)).ravel()
    for name, values in ("structure", maxima), ("strength", strengths):
        assert getattr(result, f"{name}_difference") == pytest.approx(values[0], abs=1e-3)
        assert getattr(result, f"{name}_p_value") == np.mean(values >= values[0])
    for network, matrix in zip(result.networks, matrices[0], strict=True):
        np.testing.assert_allclose(network.to_scipy().toarray(), matrix, atol=4e-4)
    edges = result.edges()
    i, j = (edges[column].map(NAMES.index) for column in ("source", "target"))
    np.testing.assert_allclose(edges.difference, np.subtract(*matrices[0])[i, j], atol=1e-3)
    np.testing.assert_allclose(edges.p_value, (differences >= differences[0]).mean(axis=0)[i, j])
    assert edges.adjusted_p_value[0] == result.structure_p_value
    assert json.loads(json.dumps(result.summary()))["n_permutations"] == 9


@pytest.mark.parametrize("seed", range(5))
def test_adjusted_p_values_match_definition_of_step_down_max_t(seed, monkeypatch):
    monkeypatch.setattr("jaxglasso.analysis.p_values.ENTRIES_PER_CHUNK", 40)
    rng = np.random.default_rng(seed)
    statistics = rng.integers(8, size=(50, 12)) * (rng.random((50, 12)) < 0.3)
    statistics[0] = np.append(rng.integers(10, size=8), [0] * 4)
    raw, adjusted = compute_edge_p_values(csr_array(statistics), np.arange(8), 0)
    observed = statistics[0]
    steps = np.array(
        [np.mean(statistics[:, observed <= value].max(axis=1) >= value) for value in observed]
    )
    np.testing.assert_allclose(raw, (statistics >= observed).mean(axis=0)[:8])
    np.testing.assert_allclose(adjusted, [steps[observed >= item].max() for item in observed[:8]])


@pytest.mark.parametrize("covariance", ["pearson", "spearman"])
def test_only_changed_edge_is_significant(covariance):
    first, second = sample_chain(400, 2), sample_chain(400, 3, last_coefficient=0)
    result = jg.compare_networks(first, second, 39, covariance=covariance)
    assert result.structure_p_value == 1 / 40
    edges = result.edges().query("adjusted_p_value <= 0.05")
    assert edges[["source", "target"]].to_numpy().tolist() == [["e", "f"]]


@pytest.mark.parametrize("covariance", ["pearson", "spearman", lambda X: np.cov(X.T)])
def test_means_and_scales_do_not_change_result(covariance):
    shifted = X2 * [1, 5, 0.1, 2, 1, 30] + [3, -20, 0, 1, 7, 100]
    expected = compare_groups(X1, X2, covariance=covariance)
    assert_same_result(compare_groups(X1, shifted, covariance=covariance), expected)


@pytest.mark.parametrize("covariance", ["polychoric", "clr", "kendall"])
def test_observed_networks_are_those_of_each_table(covariance):
    first, second = (np.digitize(X, [-1, 0, 1]) + 1 for X in (X1, X2 + 0.5))
    result = compare_groups(first, 5 * second, covariance=covariance)
    for network, X in zip(result.networks, (first, 5 * second), strict=True):
        expected = compute_ebic_network(X, covariance=covariance)[1]
        np.testing.assert_allclose(network.to_scipy().toarray(), expected, atol=4e-4)


def test_log_ratios_of_both_groups_have_the_same_correction():
    X = np.exp(np.random.default_rng(0).normal(size=(3020, 30)))
    tables, options = (X[:20], X[20:]), Options(covariance="clr")
    assert len({type(prepare_dataset(table, options).columns) for table in tables}) == 2
    assert len({type(group.columns) for group in prepare_groups(*tables, False, options)}) == 1


def test_covariates_are_removed_within_each_group_and_aligned_by_label():
    age = pd.Series(np.random.default_rng(5).normal(size=150))
    second = X2.set_axis(range(90, 150))
    expected = compare_groups(X1, second, covariates=(age[:90], age[90:]))
    matrix = compute_ebic_network(second, covariates=age[90:])[1]
    np.testing.assert_allclose(expected.networks[1].to_scipy().toarray(), matrix, atol=4e-4)
    confounded = second.add(3 * age[90:], axis=0)
    assert_same_result(compare_groups(X1, confounded, covariates=age[::-1]), expected)
    assert_same_result(compare_groups(X1, confounded, covariates=age.to_numpy()), expected)


def test_columns_are_aligned_by_name_or_else_by_position():
    expected = compare_groups(X1, X2)
    assert_same_result(compare_groups(X1, X2[NAMES[::-1]]), expected)
    assert_same_result(compare_groups(X1.to_numpy(), X2), expected)


def test_identical_or_empty_networks_have_p_values_of_one():
    noise = np.random.default_rng(0).normal(size=(2, 50, 6))
    for result in compare_groups(X1, X1), jg.compare_networks(*noise, 9, lams=[1.0]):
        assert result.structure_p_value == result.strength_p_value == 1
        assert (result.edges().adjusted_p_value == 1).all()


def test_accelerator_plan_matches_cpu_plan(monkeypatch):
    first = X1.mask(np.random.default_rng(0).random(X1.shape) < 0.05)
    expected = compare_groups(first, X2[:25], covariance="spearman")
    monkeypatch.setenv("JAXGLASSO_PLAN", "batched")
    assert_same_result(compare_groups(first, X2[:25], covariance="spearman"), expected)


def test_checkpoint_resumes_only_with_same_groups(tmp_path, computed_splits):
    jg.compare_networks(X1, X2, 6, lams=LAMS, checkpoint=tmp_path)
    computed_splits.clear()
    resumed = compare_groups(X1, X2, checkpoint=tmp_path)
    assert sorted(computed_splits) == [7, 8, 9]
    assert_same_result(resumed, compare_groups(X1, X2))
    with pytest.raises(ValueError, match="other data or settings"):
        compare_groups(X1, X2[1:], checkpoint=tmp_path)


def test_dependent_rows_are_exchanged_in_blocks_or_clusters():
    def get_units(first, second, options):
        return pool_groups(prepare_groups(first, second, False, options), False, options)[0].units

    units = get_units(X1.cumsum(), X2.cumsum(), Options())
    assert set(np.bincount(units.row_units)) == {8, 9}
    assert (np.diff(units.row_units) >= 0).all()
    labels = np.arange(90) % 30, np.arange(60) % 30
    units = get_units(X1, X2, Options(groups=labels))
    assert units.row_units.tolist() == [*labels[0], *(30 + labels[1])]


def test_p_values_are_not_small_on_null_data():
    results = [
        jg.compare_networks(
            sample_chain(120, seed), sample_chain(40, seed + 100), 9, lams=LAMS[::2]
        )
        for seed in range(20)
    ]
    p_values = [[item.structure_p_value, item.strength_p_value] for item in results]
    np.testing.assert_allclose(np.mean(p_values, axis=0), 0.55, atol=0.2)  # 3 standard errors


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (X2.rename(columns={"c": "z"}), {}, "only X1 has 'c' and only X2 has 'z'"),
        (X2.to_numpy()[:, :5], {}, "X1 has 6 columns and X2 has 5"),
        (X2[:4], {}, "X2 has too few rows: 4"),
        (X2.assign(b="text"), {}, "In X2: .* not numeric: 'b'"),
        (X2, {"paired": True}, "X1 has 90 and X2 has 60"),
        (X2, {"groups": np.arange(90)}, "groups has 90 rows"),
        (X2[:12], {"covariates": np.vander(np.linspace(0, 1, 102), 6)}, "degrees of freedom"),
        (X2, {"n_permutations": 0}, "n_permutations"),
        (X2, {"gamma": -1}, "gamma"),
        (X2, {"model": "neighborhood"}, "no likelihood"),
    ],
)
def test_invalid_argument_raises(second, options, message):
    with pytest.raises(ValueError, match=message):
        jg.compare_networks(X1, second, **options)

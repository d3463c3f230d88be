"""The default criterion: supported modules only, and a result that depends on the data alone."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import jaxglasso as jg
from benchmarks import null_datasets, planted_modules
from benchmarks.planted_modules import generate_factor_modules
from tests.reference import get_dataset_path_or_skip

pytestmark = pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")


def count_modules(labels):
    return np.count_nonzero(np.bincount(labels) > 1)


@pytest.mark.parametrize("sizes", [[10], [2, 2], [12, 6, 3], [40]])
def test_independent_columns_stay_singletons(sizes):
    rng = np.random.default_rng(len(sizes))
    X, labels = generate_factor_modules(rng, 300, sizes + [1] * (60 - sum(sizes)))
    selection = jg.select(X * rng.choice([-1, 1], 60))
    assert selection.supported and count_modules(selection.labels) == len(sizes)
    assert adjusted_rand_score(labels, selection.labels) > 0.9


@pytest.mark.parametrize("kind", null_datasets.NULL_GENERATORS)
def test_data_without_modules_are_unsupported(kind):
    for seed in range(500, 504):
        selection = jg.select(null_datasets.NULL_GENERATORS[kind](seed))
        assert not selection.supported and selection.n_modules == 1


@pytest.mark.parametrize(
    "kind",
    [
        "sparse precision, n = 400",
        "market factor, weak sectors",
        "outlier rows",
        "rows sorted by condition",
        "columns with few cells",
    ],
)
def test_modules_are_recovered(kind):
    X, labels = planted_modules.DATASET_GENERATORS[kind](501)
    selection = jg.select(X)
    assert selection.supported and adjusted_mutual_info_score(labels, selection.labels) > 0.75
    assert selection.settings["covariance"] == ("spearman" if "outlier" in kind else "pearson")


def test_module_that_only_shares_the_general_factor_is_dissolved():
    rng = np.random.default_rng(0)
    X, labels = generate_factor_modules(rng, 1500, [12, 12, 12] + [1] * 24, 0.4)
    selection = jg.select(X + rng.normal(size=(1500, 1)) * rng.uniform(0.5, 1, 60))
    assert adjusted_rand_score(labels, selection.labels) > 0.9


@pytest.mark.parametrize("row_count", [3, 4, 10])
def test_few_rows_of_noise_are_unsupported(row_count):
    tables = np.random.default_rng(0).normal(size=(4, row_count, 60))
    assert not any(jg.select(X).supported for X in tables)


def test_repeated_measures_of_independent_columns_are_unsupported():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(12), 25)
    X = rng.normal(size=(12, 60))[groups] + rng.normal(size=(300, 60))
    order = rng.permutation(300)
    assert not jg.select(X[order], groups=groups[order]).supported


def test_result_depends_on_neither_seed_nor_order_nor_splits():
    X = jg.datasets.make_modular(80, [10] * 6, c=0.25, df=200, seed=4).X
    expected = jg.select(X)
    assert expected.supported
    for seed in range(1, 4):
        rng = np.random.default_rng(seed)
        order, signs = rng.permutation(60), rng.choice([-1, 1], 60)
        actual = jg.select((X * signs)[::-1, order], n_splits=seed - 1 or None, seed=seed)
        assert actual.lam == expected.lam and len(actual.scores) == max(seed - 1, 1)
        assert adjusted_rand_score(expected.labels[order], actual.labels) == 1


def test_weights_follow_their_variables():
    X, _ = generate_factor_modules(np.random.default_rng(1), 300, [20, 20, 20])
    is_forbidden = np.logical_or.outer(np.arange(60) < 20, np.arange(60) < 20) & ~np.eye(
        60, dtype=bool
    )
    selection = jg.select(X, weights=np.where(is_forbidden, np.inf, 1))
    assert np.bincount(selection.labels)[selection.labels].tolist() == [1] * 20 + [20] * 40


def test_tied_lams_are_decided_by_ebic():
    X, _ = generate_factor_modules(np.random.default_rng(2), 300, [15] * 4)
    selection = jg.select(X)
    tied_lams = selection.lams[selection.curve == selection.curve.max()]
    assert len(tied_lams) > 5
    assert selection.lam == jg.select(X, "ebic", tied_lams, penalize_diagonal=True).lam


def test_correlation_matrix_gives_the_modules_of_its_samples():
    X, labels = generate_factor_modules(np.random.default_rng(3), 300, [15] * 4)
    assert adjusted_rand_score(labels, jg.select(np.cov(X.T), n_samples=300).labels) == 1


def test_bfi_has_its_five_factors():
    selection = jg.select(jg.read_table(get_dataset_path_or_skip("bfi.csv")))
    assert adjusted_rand_score([name[0] for name in selection.names], selection.labels) == 1


def test_sachs_has_modules():
    assert count_modules(jg.select(np.log(jg.datasets.load_sachs())).labels) == 4

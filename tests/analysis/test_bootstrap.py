"""`bootstrap` against a loop over the resamples."""

import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.analysis.module_matching import find_matched_variables
from jaxglasso.sweep.splitters import BootstrapSplitter
from tests.analysis.loops import LAMS, compute_ebic_network, list_subsets
from tests.reference import generate_factor_samples, get_dataset_path_or_skip

pytestmark = pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")

LAM, RESAMPLE_COUNT = 0.3, 30


@pytest.fixture(scope="module")
def X(planted):
    """Return the planted samples with a column that is constant in some resamples."""
    return np.column_stack([planted.X, np.arange(120) == 7])


@pytest.fixture(scope="module")
def result(X):
    return jg.bootstrap(X, LAM, RESAMPLE_COUNT, level=0.8)


def test_frequencies_and_intervals_match_loop_with_constant_columns(X, result):
    subsets = list_subsets(BootstrapSplitter(), 120, RESAMPLE_COUNT)
    S = np.stack([jg.correlation(X[rows]) for (rows,) in subsets])
    assert (S[:, -1, :-1] == 0).all(axis=1).any()
    estimates = np.asarray(jg.glasso_path(S, [LAM]).partial_correlation)[:, 0] - np.eye(27)
    expected_frequency = (estimates != 0).mean(axis=0)
    np.testing.assert_allclose(result.frequency, expected_frequency, atol=1.01 / RESAMPLE_COUNT)
    expected_bounds = np.quantile(estimates, [0.1, 0.9], axis=0)
    np.testing.assert_allclose([result.lower, result.upper], expected_bounds, atol=2e-4)
    assert result.n_resamples == RESAMPLE_COUNT
    replicates = [network.to_scipy().toarray() for network in result.replicates]
    np.testing.assert_allclose(replicates, estimates, atol=4e-4)
    assert result.replicate_lams.tolist() == [LAM] * RESAMPLE_COUNT
    assert result.replicates[-1].n_edges == result.replicates[-2:][1].n_edges


def test_centrality_intervals_are_quantiles_of_replicates(result):
    table = result.centrality()
    assert list(table) == ["variable", "measure", "estimate", "lower", "upper"]
    assert len(table) == 6 * 27
    weights = np.abs([item.to_scipy().toarray() for item in (result.network, *result.replicates)])
    is_bridge = result.network.labels[:, None] != result.network.labels
    for measure, mask in ("strength", True), ("bridge_strength", is_bridge):
        rows, values = table[table.measure == measure], (weights * mask).sum(axis=2)
        assert rows.variable.tolist() == result.names
        expected = [values[0], *np.quantile(values[1:], [0.1, 0.9], axis=0)]
        np.testing.assert_allclose(rows[["estimate", "lower", "upper"]].T, expected, atol=1e-12)
    assert result.centrality("strength").equals(table[:27])


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([2, 2, 2, 0, 0, 1], [1, 1, 1, 1, 1, 1]),
        ([0, 0, 1, 1, 1, 2], [1, 1, 0, 1, 1, 1]),
        ([0, 0, 0, 0, 0, 0], [1, 1, 1, 0, 0, 0]),
        ([0, 1, 2, 3, 4, 5], [0, 0, 0, 0, 0, 1]),
    ],
    ids=["renumbered", "moved", "merged", "dissolved"],
)
def test_modules_are_matched_one_to_one(labels, expected):
    is_matched = find_matched_variables(np.array([0, 0, 0, 1, 1, 2]), np.array(labels))
    assert is_matched.tolist() == expected


def test_module_stability_is_low_only_for_variable_between_two_modules():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(150, 2))
    X = np.column_stack([factors.repeat(5, axis=1), factors.sum(axis=1)])
    X = np.vstack([X := X + rng.normal(size=X.shape), X[:, [*range(5, 10), *range(5), 10]]])
    selection = jg.select(X, "ebic", [0.2])
    nodes = jg.bootstrap(X, selection, 40).nodes()
    assert list(nodes) == ["variable", "module", "module_stability"]
    assert nodes.module.tolist() == selection.labels.tolist()
    assert nodes.module_stability[:10].min() > 0.9
    assert 0.2 < nodes.module_stability[10] < 0.8


def test_five_factors_of_bfi_are_stable():
    table = jg.read_table(get_dataset_path_or_skip("bfi.csv"))
    result = jg.bootstrap(table, jg.select(table), 20)
    assert result.network.n_modules == 5
    assert result.nodes().groupby("module").module_stability.mean().min() > 0.7


@pytest.mark.parametrize("plan", ["paths", "batched"])
def test_reselection_matches_loop_of_ebic_selections(planted, plan, monkeypatch):
    X, subsets = planted.X, list_subsets(BootstrapSplitter(), 120, 6)
    selection = jg.select(X, "ebic", LAMS, gamma=0.25)
    expected = [compute_ebic_network(X[rows], gamma=0.25) for (rows,) in subsets]
    monkeypatch.setenv("JAXGLASSO_PLAN", plan)
    result = jg.bootstrap(X, selection, 6, reselect=True)
    assert result.lam == selection.lam
    assert result.replicate_lams.tolist() == [lam for lam, _ in expected]
    assert len(set(result.replicate_lams)) > 1
    for network, (_, matrix) in zip(result.replicates, expected, strict=True):
        np.testing.assert_allclose(network.to_scipy().toarray(), matrix, atol=4e-4)


def test_reselection_warns_about_lams_whose_fits_did_not_converge(planted):
    X = planted.X[:12]
    selection = jg.select(X, "ebic", [0.3, 0.6, 0.9], progress=False)
    with pytest.warns(jg.ConvergenceWarning, match="excluded from a choice by the EBIC"):
        result = jg.bootstrap(X, selection, 3, reselect=True, lams=[0, 0.6])
    assert result.replicate_lams.tolist() == [0.6] * 3


def test_reselection_also_selects_estimate_of_another_criterion(planted):
    selection = jg.select(planted.X, penalize_diagonal=False)
    result = jg.bootstrap(planted.X, selection, 2, reselect=True, lams=LAMS)
    assert result.lam == compute_ebic_network(planted.X)[0]
    assert result.network.labels.tolist() == selection.labels.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reselect": True}, "would ignore the penalty 0.3"),
        ({"gamma": 0.5}, "only with reselect=True"),
        ({"level": 1}, "level must lie"),
        ({"model": "latent"}, "needs mu"),
    ],
)
def test_invalid_argument_raises(planted, options, message):
    with pytest.raises(ValueError, match=message):
        jg.bootstrap(planted.X, LAM, 4, **options)


def test_same_module_fraction_separates_planted_modules(planted, result):
    is_same_module = planted.labels[:, None] == planted.labels
    fraction = result.same_module[:26, :26]
    assert fraction[is_same_module].min() > 0.8
    assert fraction[~is_same_module].max() < 0.2


def test_edge_table_is_sorted_by_descending_frequency(result):
    assert result.edges().frequency.is_monotonic_decreasing


def test_result_repr_shows_lam_and_sizes(result):
    assert repr(result) == "BootstrapResult(lam=0.3, n_variables=27, n_resamples=30)"


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
def test_bootstrap_inherits_the_options_of_a_selection(planted, tmp_path):
    weights = 1 + np.eye(26)[::-1]
    options = {"covariance": "spearman", "threshold": 0.02, "seed": 3, "weights": weights}
    selection = jg.select(planted.X, "ebic", [0.2, 0.3], **options)
    expected = jg.bootstrap(planted.X, selection.lam, 4, penalize_diagonal=False, **options)
    np.testing.assert_array_equal(jg.bootstrap(planted.X, selection, 4).upper, expected.upper)

    selection.save(tmp_path / "selection.npz")
    loaded = jg.load(tmp_path / "selection.npz")
    with pytest.raises(ValueError, match="Pass the same weights"):
        jg.bootstrap(planted.X, loaded, 4)
    result = jg.bootstrap(planted.X, loaded, 4, weights=weights)
    np.testing.assert_array_equal(result.upper, expected.upper)
    with pytest.raises(ValueError, match="columns of the selection"):
        jg.bootstrap(planted.X[:, 1:], jg.select(planted.X), 4)


def test_bootstrap_inherits_model_and_covariates(planted, tmp_path):
    options = {"model": "adaptive", "covariates": np.arange(120) % 2}
    selection = jg.select(planted.X, "ebic", **options)
    result = jg.bootstrap(planted.X, selection, 2)
    expected = jg.bootstrap(planted.X, selection.lam, 2, penalize_diagonal=False, **options)
    np.testing.assert_array_equal(result.upper, expected.upper)
    assert result.network.n_edges == selection.network.n_edges
    selection.save(tmp_path / "selection.npz")
    with pytest.raises(ValueError, match="Pass the same covariates"):
        jg.bootstrap(planted.X, jg.load(tmp_path / "selection.npz"), 2)


def test_modules_function_partitions_the_full_data_and_each_resample(planted):
    def divide_by_parity(network):
        return jg.detect_modules(network, method=lambda _: np.arange(26) % 2)

    result = jg.bootstrap(planted.X, 0.3, 4, modules=divide_by_parity)
    np.testing.assert_array_equal(result.same_module[0], 1 - np.arange(26) % 2)
    assert result.network.n_modules == 2 and (result.module_stability == 1).all()
    with pytest.raises(ValueError, match="Pass its selection"):
        jg.bootstrap(planted.X, result.network)
    with pytest.raises(ValueError, match="modules must be a function"):
        jg.compute_stability(planted.X, 0.3, 10, modules=result.network)


@pytest.mark.parametrize(
    ("row_count", "strength"), [(40, 3.0), (400, 1.0), (400, 0.0), (5000, 0.3)]
)
def test_reselection_equals_a_selection_on_the_whole_grid(row_count, strength):
    """The large λ are skipped for a strong signal, and are needed for noise."""
    X, lams = generate_factor_samples(row_count, 12, 1, 3, strength), np.geomspace(0.01, 1, 40)
    options = {"lams": lams, "covariance": "pearson"}
    result = jg.bootstrap(X, jg.select(X, "ebic", **options), 4, reselect=True, lams=lams)
    subsets = list_subsets(BootstrapSplitter(), row_count, 4)
    expected = [jg.select(X[rows], "ebic", **options).lam for (rows,) in subsets]
    assert result.replicate_lams.tolist() == expected

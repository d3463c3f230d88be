"""`Network.from_fit`, and the tables and exports of a network."""

import jax
import networkx as nx
import numpy as np
import pytest

import jaxglasso as jg
from tests.reference import compute_correlation, compute_partial_correlation

NAMES = [f"v{index}" for index in range(26)]
SIGNS = (-1) ** np.arange(26)
LAM = 0.3


@pytest.fixture(scope="module")
def S(planted):
    return compute_correlation(planted.X * SIGNS)


@pytest.fixture(scope="module")
def fit(S):
    return jg.glasso(S, LAM)


@pytest.fixture(scope="module")
def expected_adjacency(fit):
    return compute_partial_correlation(fit.precision) - np.eye(26)


@pytest.fixture(scope="module")
def network(fit):
    return jg.Network.from_fit(fit, NAMES)


def test_edge_table_lists_each_signed_edge_once_by_descending_weight(network, expected_adjacency):
    edges = network.edges()
    assert list(edges) == ["source", "target", "partial_correlation"]
    source, target = (edges[column].map(NAMES.index) for column in ("source", "target"))
    expected_pairs = np.argwhere(np.triu(expected_adjacency, 1)).tolist()
    assert sorted(np.column_stack([source, target]).tolist()) == expected_pairs
    assert network.n_edges == len(expected_pairs)
    values = edges["partial_correlation"]
    np.testing.assert_allclose(values, expected_adjacency[source, target], atol=1e-6)
    assert values.min() < 0 < values.max() and values.abs().is_monotonic_decreasing


def test_modules_match_planted_modules(network, planted):
    np.testing.assert_array_equal(network.labels, planted.labels)
    assert (network.n_nodes, network.n_modules, network.n_singletons) == (26, 4, 0)
    expected = {"variable": NAMES, "module": planted.labels.tolist()}
    assert network.modules().to_dict("list") == expected


def test_strength_sums_absolute_partial_correlations(network, expected_adjacency):
    expected = np.abs(expected_adjacency).sum(axis=0)
    np.testing.assert_allclose(network.compute_strength(), expected, atol=1e-5)


def test_exports_keep_signs_names_and_modules(network, expected_adjacency, tmp_path):
    np.testing.assert_allclose(network.to_scipy().toarray(), expected_adjacency, atol=1e-6)
    network.to_graphml(tmp_path / "network.graphml")
    for graph in (network.to_networkx(), nx.read_graphml(tmp_path / "network.graphml")):
        assert list(graph.nodes(data="module")) == list(zip(NAMES, network.labels, strict=True))
        signed = nx.to_numpy_array(graph, NAMES, weight="partial_correlation")
        np.testing.assert_allclose(signed, expected_adjacency, atol=1e-6)
        np.testing.assert_array_equal(nx.to_numpy_array(graph, NAMES), np.abs(signed))


def test_default_names_are_column_indices(fit):
    assert list(jg.Network.from_fit(fit).names) == list(range(26))


def test_threshold_removes_weak_edges(fit, network, expected_adjacency):
    thresholded = jg.Network.from_fit(fit, threshold=0.05)
    expected = np.where(np.abs(expected_adjacency) > 0.05, expected_adjacency, 0)
    np.testing.assert_allclose(thresholded.to_scipy().toarray(), expected, atol=1e-6)
    assert 0 < thresholded.n_edges < network.n_edges


def test_diagonal_fit_has_only_singletons(S):
    network = jg.Network.from_fit(jg.glasso(S, 1.0))
    assert (network.n_edges, network.n_modules, network.n_singletons) == (0, 26, 26)
    assert network.edges().shape == (0, 3) and network.to_scipy().nnz == 0
    assert network.to_networkx().number_of_nodes() == 26


@pytest.mark.parametrize("create_key", [jax.random.key, jax.random.PRNGKey])
def test_from_fit_accepts_prng_key_as_seed(fit, create_key):
    labels = jg.Network.from_fit(fit, seed=create_key(3)).labels
    np.testing.assert_array_equal(labels, jg.Network.from_fit(fit, seed=3).labels)


def test_repr_shows_counts(network):
    assert repr(network) == f"Network(n_nodes=26, n_edges={network.n_edges}, n_modules=4)"


def test_stack_of_fits_raises_and_one_element_is_accepted(S, planted):
    fits = jg.glasso_path(S, [LAM, 0.5])
    with pytest.raises(ValueError, match=r"single fit.*\(2, 26, 26\)"):
        jg.Network.from_fit(fits)
    network = jg.Network.from_fit(jax.tree.map(lambda field: field[0], fits))
    np.testing.assert_array_equal(network.labels, planted.labels)


def test_unconverged_fit_raises(S):
    with pytest.warns(jg.ConvergenceWarning):
        fit = jg.glasso(S, 0.01, max_iter=1)
    with pytest.raises(ValueError, match="did not converge"):
        jg.Network.from_fit(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": NAMES[:25]}, "25 items for 26 variables"),
        ({"names": [*NAMES[:25], "v3"]}, "repeated.*'v3'"),
        ({"threshold": 1}, "threshold"),
        ({"seed": -1}, "seed"),
    ],
)
def test_invalid_argument_raises_value_error(fit, options, message):
    with pytest.raises(ValueError, match=message):
        jg.Network.from_fit(fit, **options)

"""Centralities, against qgraph and NetworkX."""

import networkx as nx
import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.networks import shortest_paths
from jaxglasso.networks.centrality import CENTRALITY_NAMES, MEASURE_NAMES, compute_measures
from tests.networks.builders import create_network
from tests.reference import load_r_reference

QGRAPH_COLUMNS = ["strength", "expected_influence", "closeness", "betweenness", "predictability"]


@pytest.mark.parametrize("name", ["connected", "tied", "disconnected"])
def test_centralities_equal_qgraph(name):
    weights, expected = np.hsplit(load_r_reference(f"centrality-{name}"), [-len(QGRAPH_COLUMNS)])
    table = jg.compute_centrality(create_network(weights))
    assert list(table) == [*CENTRALITY_NAMES, "module"]
    np.testing.assert_allclose(table[QGRAPH_COLUMNS], expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_path_measures_equal_networkx_in_any_chunk_size(seed, monkeypatch):
    generator = np.random.default_rng(seed)
    monkeypatch.setattr(shortest_paths, "MAX_CHUNK_CELLS", 4 ** (seed % 6 + 2))
    # Powers of 2 give exact ties, which are the only ones that NetworkX detects.
    values = [0.5, -0.25, 0.125] if seed % 2 else generator.uniform(-1, 1, 1000) ** 3
    is_edge = generator.random((30, 30)) < generator.uniform(0.04, 0.4)
    network = create_network(generator.choice(values, (30, 30)) * is_edge)
    graph = nx.Graph(abs(network.to_scipy()))
    for *_, attributes in graph.edges(data=True):
        attributes["length"] = 1 / attributes["weight"]
    actual = compute_measures(network, ["betweenness", "harmonic_closeness"])
    betweenness = nx.betweenness_centrality(graph, normalized=False, weight="length")
    harmonic = nx.harmonic_centrality(graph, distance="length")
    np.testing.assert_allclose(actual["betweenness"], [2 * betweenness[i] for i in range(30)])
    np.testing.assert_allclose(actual["harmonic_closeness"], [harmonic[i] for i in range(30)])


def test_betweenness_of_a_long_chain():
    index = np.arange(300)
    actual = compute_measures(create_network(0.4 * np.eye(300, k=1)), "betweenness")
    np.testing.assert_array_equal(actual["betweenness"], 2 * index * index[::-1])


def test_bridge_strength_sums_the_edges_between_modules():
    network = create_network([[0, 0.3, -0.2], [0, 0, 0.1], [0, 0, 0]], "cab", [0, 0, 1])
    table = jg.compute_centrality(network, "bridge_strength")
    assert list(table.index) == ["c", "a", "b"]
    np.testing.assert_allclose(table, [[0.2, 0], [0.1, 0], [0.3, 1]])


def test_predictability_of_a_selection_is_that_of_its_fit():
    selection = jg.select(jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X, "ebic")
    precision = np.asarray(selection.fit.precision, float)
    expected = 1 - 1 / (precision.diagonal() * np.linalg.inv(precision).diagonal())
    np.testing.assert_allclose(jg.compute_centrality(selection).predictability, expected, 1e-4)


def test_predictability_is_nan_only_in_an_indefinite_component():
    weights = np.diag([0.9, 0.9, 0, 0.5], k=1)
    actual = compute_measures(create_network(weights))["predictability"]
    np.testing.assert_allclose(actual, [np.nan, np.nan, np.nan, 0.25, 0.25])


@pytest.mark.parametrize("p", [1, 4])
def test_a_network_without_edges_has_zero_centralities(p):
    for values in compute_measures(create_network(np.zeros((p, p))), MEASURE_NAMES).values():
        np.testing.assert_array_equal(values, np.zeros(p), strict=True)


def test_invalid_arguments_are_named():
    with pytest.raises(ValueError, match=r"'degree'.*'strength'"):
        jg.compute_centrality(create_network(np.zeros((2, 2))), ["degree"])
    with pytest.raises(TypeError, match="Network or a Selection, not ndarray"):
        jg.compute_centrality(np.eye(2))

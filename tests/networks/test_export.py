"""The attributes of NetworkX graphs and of GraphML."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from jaxglasso.networks.layout import compute_layout
from tests.networks.builders import create_network


@pytest.fixture
def network():
    return create_network(np.diag([0.3, -0.2, 0], k=1), ["a", "b", 7, "d"], [0, 0, 0, 1])


@pytest.fixture(params=["networkx", "graphml"])
def export_graph(request, tmp_path):
    def export_network(network, **options):
        if request.param == "networkx":
            return nx.relabel_nodes(network.to_networkx(**options), str)
        network.to_graphml(tmp_path / "network.graphml", **options)
        return nx.read_graphml(tmp_path / "network.graphml")

    return export_network


def test_control_characters_give_well_formed_xml_and_distinct_names(tmp_path):
    names = ["x\x00", "x\\x00", "x\x1b", "x\r", "x\n", "x\t", "x\ufffe", "x\ud800", "<λ&>", 7]
    source, target = np.arange(9), np.arange(1, 10)
    network = jg.Network(names, source, target, np.full(9, 0.5), np.zeros(10, int))
    network.to_graphml(tmp_path / "network.graphml", title="a\x07")
    graph = nx.read_graphml(tmp_path / "network.graphml")
    expected = ["x\\x00_", "x\\x00", "x\\x1b", "x\\r", "x\n", "x\t", "x\\ufffe", "x\\ud800"]
    assert list(graph) == [*expected, "<λ&>", "7"]
    assert list(nx.get_node_attributes(graph, "label").values()) == list(graph)
    assert graph.number_of_edges() == 9 and graph.graph["title"] == "a\\x07"


def test_graph_has_signs_positions_and_centralities(network, export_graph):
    graph = export_graph(network)
    assert list(graph.edges(data="sign")) == [("a", "b", 1), ("b", "7", -1)]
    table, expected = pd.DataFrame(graph.nodes.values()), jg.compute_centrality(network)
    np.testing.assert_array_equal(table[list(expected)], expected)
    np.testing.assert_array_equal(table[["x", "y"]], compute_layout(network))


def test_undefined_predictability_is_omitted(export_graph):
    graph = export_graph(create_network(np.diag([0.9, 0.9, 0], k=1)))
    assert nx.get_node_attributes(graph, "predictability") == {"3": 0}


def test_skipped_measures_free_their_names(network, export_graph):
    graph = export_graph(network, measures=(), node_attributes={"strength": {"a": "high"}})
    assert set(graph.nodes["a"]) == {"label", "module", "x", "y", "strength"}


@pytest.mark.parametrize("as_dict", [False, True])
def test_node_attributes_keep_their_types_and_omit_missing_values(network, export_graph, as_dict):
    columns = {
        "code": ["007", "=1+1", None],
        "weight": [1.5, np.nan, 2],
        "lam": pd.array([1, None, 3], "Int64"),
        "is hub": pd.array([True, False, None], "boolean"),
        "<phylum>": pd.Categorical(["<b>&", None, "λ"]),
        "mixed": [1, "x", 2.5],
        "large": [2**70, 1, None],
    }
    table = pd.DataFrame(columns, index=["d", "7", "a"])
    graph = export_graph(network, node_attributes=table.to_dict() if as_dict else table, lam=0.1)
    expected = {
        "code": {"7": "=1+1", "d": "007"},
        "weight": {"a": 2.0, "d": 1.5},
        "lam": {"a": 3, "d": 1},
        "is hub": {"7": False, "d": True},
        "<phylum>": {"a": "λ", "d": "<b>&"},
        "mixed": {"a": "2.5", "7": "x", "d": "1"},
        "large": {"7": "1", "d": str(2**70)},
    }
    assert repr({key: nx.get_node_attributes(graph, key) for key in columns}) == repr(expected)
    assert graph.edges["a", "b"]["weight"] == 0.3 and graph.graph["lam"] == 0.1


def test_control_characters_in_node_attributes_are_escaped_only_in_graphml(network, tmp_path):
    attributes = {"note\x01": {"a": "x\x00\n"}}
    network.to_graphml(tmp_path / "network.graphml", node_attributes=attributes)
    assert nx.read_graphml(tmp_path / "network.graphml").nodes["a"]["note\\x01"] == "x\\x00\n"
    assert network.to_networkx(node_attributes=attributes).nodes["a"]["note\x01"] == "x\x00\n"


@pytest.mark.parametrize(
    ("attributes", "error", "message"),
    [
        ({"module": {}, "x": {}, "closeness": {}}, ValueError, "'module', 'x', 'closeness'"),
        ({"kind": {"a": 1, "z": 2}}, ValueError, "'kind'.*not variables.*'z'"),
        (pd.DataFrame({"kind": [1, 2]}, ["a", "a"]), ValueError, "repeated variable names: 'a'"),
        ({1: {}, "1": {}}, ValueError, "repeated attribute names: '1'"),
        ({"kind": [1, 2, 3, 4]}, TypeError, "'kind'.*map variable names"),
        ([1, 2, 3, 4], TypeError, "DataFrame indexed by variable name"),
    ],
)
def test_invalid_node_attributes_are_named(network, attributes, error, message, tmp_path):
    with pytest.raises(error, match=message):
        network.to_graphml(tmp_path / "network.graphml", node_attributes=attributes)
    assert not list(tmp_path.iterdir())

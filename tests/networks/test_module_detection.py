"""`detect_modules`."""

import infomap
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import jaxglasso as jg
from tests.networks.builders import create_network

CLIQUES, GROUPS = np.arange(128) // 4, np.arange(128) // 16


@pytest.fixture(scope="module")
def nested():
    """Return 8 groups of 4 cliques of 4 nodes, and an isolated node."""
    weights = np.where(GROUPS[:, None] == GROUPS, 0.012, 1e-6)
    return create_network(np.pad(np.where(CLIQUES[:, None] == CLIQUES, 0.25, weights), (0, 1)))


@pytest.fixture
def signed():
    """Return a positive triangle and a positive pair, which negative edges connect."""
    weights = np.full((5, 5), -0.2)
    weights[:3, :3] = weights[3:, 3:] = 0.2
    return create_network(weights, "abcde")


@pytest.mark.parametrize(("markov_time", "expected"), [(1, CLIQUES), (6, GROUPS)])
def test_markov_time_sets_the_resolution_as_in_infomap(nested, markov_time, expected):
    network = jg.detect_modules(nested, markov_time)
    np.testing.assert_array_equal(network.labels, [*expected, expected[-1] + 1])
    links = np.column_stack([nested.source, nested.target, nested.weight])
    options = infomap.Options(two_level=True, markov_time=markov_time, num_trials=10)
    modules = infomap.Network().add_links(links).run(options=options).modules()
    assert adjusted_rand_score([modules[i] for i in range(128)], network.labels[:128]) == 1
    assert network.levels is None and not nested.labels.any()


def test_multilevel_modules_reach_tables_and_exports(nested):
    network = jg.detect_modules(nested, two_level=False)
    np.testing.assert_array_equal(network.levels, [[*GROUPS, 8], [*CLIQUES, 32]])
    table = network.modules()
    assert list(table) == ["variable", "module", "level_1", "level_2"]
    np.testing.assert_array_equal(table.iloc[:, 1:].T, network.levels[[0, 0, 1]])
    assert network.to_networkx(measures=()).nodes[127]["level_2"] == 31
    finest = jg.detect_modules(network, method=lambda network: network.levels[-1])
    assert finest.levels is None and finest.n_modules == 33


def test_min_size_applies_to_every_level(nested):
    levels = jg.detect_modules(nested, two_level=False, min_size=5).levels
    np.testing.assert_array_equal(levels, [[*GROUPS, 8], range(129)])


@pytest.mark.parametrize(
    ("options", "labels", "description"),
    [
        ({}, [0, 0, 0, 0, 0], "1 module"),
        ({"edge_sign": "positive"}, [0, 0, 0, 1, 1], "2 modules"),
        (
            {"edge_sign": "positive", "min_size": 3},
            [0, 0, 0, 1, 2],
            "3 modules, 2 of them singletons",
        ),
        (
            {"method": lambda _: [{"e", *"bcd"}]},
            [1, 0, 0, 0, 0],
            "2 modules, 1 of them a singleton",
        ),
    ],
)
def test_result_has_new_labels_and_all_edges(signed, options, labels, description):
    network = jg.detect_modules(signed, **options)
    assert network.labels.tolist() == labels and network.describe_modules() == description
    pd.testing.assert_frame_equal(network.edges(), signed.edges())
    assert jg.compute_centrality(network)["module"].tolist() == labels


@pytest.mark.parametrize("two_level", [True, False])
def test_no_edge_of_the_sign_gives_singletons(nested, two_level):
    assert jg.detect_modules(nested, two_level=two_level, edge_sign="negative").n_singletons == 129


def test_selection_is_accepted(planted):
    selection = jg.select(planted.X)
    np.testing.assert_array_equal(jg.detect_modules(selection).labels, planted.labels)


@pytest.mark.parametrize(
    "method",
    [
        lambda network: nx.connected_components(network.to_networkx()),
        lambda network: nx.community.louvain_communities(network.to_networkx(), seed=0),
        lambda _: np.array([7.0, 7, 7, 2, 2]),
        lambda _: ["x", "x", "x", "long", "long"],
        lambda _: dict(zip("edcba", [0, 0, 1, 1, 1], strict=True)),
        lambda _: pd.Series([0, 0, 1, 1, 1], list("edcba")),
    ],
)
def test_each_result_form_of_a_method(signed, method):
    network = jg.detect_modules(signed, edge_sign="positive", method=method)
    assert network.labels.tolist() == [0, 0, 0, 1, 1]


def test_noise_label_gives_singletons(signed):
    network = jg.detect_modules(signed, method=lambda _: np.array([-1, -1, 4, -1, 4]))
    assert network.labels.tolist() == [1, 2, 0, 3, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"markov_time": 0}, "markov_time"),
        ({"markov_time": np.nan}, "markov_time"),
        ({"edge_sign": "+"}, "edge_sign.*'positive'"),
        ({"min_size": 0}, "min_size"),
        ({"seed": -1}, "seed"),
        ({"method": "louvain"}, "must be a function"),
        ({"method": len, "markov_time": 2}, "options of Infomap"),
        ({"method": lambda _: None}, "not NoneType"),
        ({"method": lambda _: np.zeros((5, 2))}, r"shape \(5, 2\)"),
        ({"method": lambda _: []}, "0 labels for 5 variables"),
        ({"method": lambda _: [0, 1]}, "2 labels for 5 variables"),
        ({"method": lambda _: [0, 1, np.nan, 0, 1]}, "no label for 'c'"),
        ({"method": lambda _: dict.fromkeys("abcd", 0)}, "no label for 'e'"),
        ({"method": lambda _: [{"a", "b"}, {"b"}]}, "'b' more than once"),
        ({"method": lambda _: [{"a", "z"}]}, "not variables: 'z'"),
    ],
)
def test_invalid_argument_raises_value_error(signed, options, message):
    with pytest.raises(ValueError, match=message):
        jg.detect_modules(signed, **options)

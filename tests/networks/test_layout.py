"""The geometry of layouts."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from jaxglasso.networks.layout import compute_layout, merge_networks
from jaxglasso.networks.network import Network
from tests.networks.random_networks import (
    create_chain_network,
    create_modular_network,
    reverse_variables,
)


def compute_edge_lengths(network, positions):
    return np.linalg.norm(positions[network.source] - positions[network.target], axis=1)


def assert_separated(positions, node_count):
    assert positions.shape == (node_count, 2)
    assert np.isfinite(positions).all()
    assert KDTree(positions).query(positions, [2])[0].min() > 1 - 1e-6


@pytest.mark.parametrize(
    "sizes",
    [[1], [2], [1] * 30, [5] * 5, [150, 40, 2, 1, 1], [3000], [400] + [10] * 500 + [1] * 4600],
    ids=lambda sizes: f"{sum(sizes)} nodes in {len(sizes)} modules",
)
def test_nodes_are_at_least_one_unit_apart(sizes):
    assert_separated(compute_layout(create_modular_network(sizes)), sum(sizes))


@pytest.mark.parametrize("seed", range(25))
def test_random_graph_with_arbitrary_modules_has_separated_nodes(seed):
    rng = np.random.default_rng(seed)
    p = int(rng.integers(2, 80))
    source, target = np.nonzero(np.triu(rng.random((p, p)) < rng.random() ** 3, 1))
    values = rng.choice([0.2, -0.2, 1e-9, 0], len(source))  # ties, tiny weights and stored zeros
    labels = np.unique(rng.integers(rng.integers(1, 2 * p), size=p), return_inverse=True)[1]
    assert_separated(compute_layout(Network(range(p), source, target, values, labels)), p)


@pytest.mark.parametrize("sizes", [[5] * 5, [60, 40, 30, 20, 10, 10]])
def test_modules_are_clusters_and_layout_is_deterministic(sizes):
    network = create_modular_network(sizes)
    positions = compute_layout(network)
    assert silhouette_score(positions, network.labels) > 0.35
    np.testing.assert_array_equal(compute_layout(network), positions)


@pytest.mark.parametrize("labels", [np.zeros(40, int), np.arange(40)], ids=["one", "singletons"])
def test_chain_without_modules_has_neighbors_adjacent(labels):
    positions = compute_layout(create_chain_network(labels))
    nearest_nodes = KDTree(positions).query(positions, [2])[1][:, 0]
    assert (np.abs(nearest_nodes - np.arange(40)) == 1).all()


def test_connected_modules_are_adjacent():
    network = create_chain_network(np.arange(120) // 4)
    positions = compute_layout(network)
    mean_distance = cdist(positions, positions).mean()
    assert compute_edge_lengths(network, positions)[3::4].mean() < mean_distance / 2


def test_only_isolated_nodes_are_below_the_others():
    network = create_modular_network([30, 30, 20, 1, 1])
    labels = np.concatenate([network.labels[:60], 2 + np.arange(22)])
    y = compute_layout(replace(network, labels=labels))[:, 1]
    assert y[80:].max() < y[:80].min()


def test_shared_layout_shortens_the_edges_of_both_networks():
    first = create_modular_network([10] * 3 + [1] * 30)
    second = replace(reverse_variables(first), names=first.names)
    positions = compute_layout(first, second)
    mean_distance = cdist(positions, positions).mean()
    for network in (first, second):
        assert compute_edge_lengths(network, positions).mean() < 0.6 * mean_distance


def test_merging_matches_variables_by_name():
    network = create_modular_network([8, 6, 4])
    merged = merge_networks([network, reverse_variables(network)])
    np.testing.assert_allclose(merged.to_scipy().toarray(), abs(network.to_scipy()).toarray())
    np.testing.assert_array_equal(merged.labels, network.labels)


def test_shared_layout_of_different_variables_raises_and_names_them():
    with pytest.raises(ValueError, match="same variables.*'v4'"):
        compute_layout(create_modular_network([4]), create_modular_network([5]))

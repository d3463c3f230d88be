"""The codelength savings against the `infomap` package."""

import infomap
import numpy as np
import pytest

from jaxglasso.networks.map_equation import compute_codelength_savings
from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import find_partition


def create_random_network(seed, node_count=40):
    """Sample a weighted network with planted modules of eight nodes."""
    rng = np.random.default_rng(seed)
    labels = np.arange(node_count) // 8
    edge_probability = np.where(labels[:, None] == labels, 0.5, 0.03)
    source, target = np.nonzero(np.triu(rng.random(edge_probability.shape) < edge_probability, 1))
    return Network(range(node_count), source, target, rng.random(len(source)), 0 * labels)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("is_fitted_partition", [True, False])
def test_savings_of_given_partition_match_infomap(seed, is_fitted_partition):
    train, test = create_random_network(seed + 100), create_random_network(seed)
    labels = find_partition(train, seed) if is_fitted_partition else np.arange(40) % 3
    nonisolated_nodes = np.flatnonzero(test.compute_strength())
    graph = infomap.Network().add_links(np.column_stack([test.source, test.target, test.weight]))
    expected = graph.run(
        options=infomap.Options(two_level=True, no_infomap=True),
        initial_partition={int(node): int(labels[node]) + 1 for node in nonisolated_nodes},
    )
    savings = compute_codelength_savings(test, labels)
    assert savings == pytest.approx(expected.relative_codelength_savings, abs=1e-10)
    assert (savings > 0) == is_fitted_partition


def test_network_without_edges_has_zero_savings():
    no_nodes = np.zeros(0, int)
    network = Network(range(3), no_nodes, no_nodes, np.zeros(0), np.zeros(3, int))
    assert compute_codelength_savings(network, np.arange(3)) == 0

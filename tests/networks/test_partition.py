"""The numbering of modules, and the treatment of isolated nodes."""

import numpy as np

from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import find_partition, relabel_by_size


def create_network(node_count, source, target, weight):
    edges = np.array(source, int), np.array(target, int), np.array(weight, float)
    return Network(range(node_count), *edges, np.zeros(node_count, int))


def test_isolated_nodes_are_singletons():
    network = create_network(7, [1, 4, 4, 5], [2, 5, 6, 6], [1e-12, 1, 1, 1])
    assert find_partition(network, 0).tolist() == [2, 1, 1, 3, 0, 0, 0]


def test_network_without_edges_has_only_singletons():
    assert find_partition(create_network(3, [], [], []), 0).tolist() == [0, 1, 2]


def test_modules_are_numbered_by_descending_size():
    assert relabel_by_size(np.array([9, 4, 4, 7, 7, 7, 2])).tolist() == [2, 1, 1, 0, 0, 0, 3]

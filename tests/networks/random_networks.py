"""Modular networks of any size, which need no fit."""

import numpy as np

from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import relabel_by_size


def create_modular_network(sizes, seed=0, names=None):
    """Return a network with strong edges within the modules, and a few weak ones between them."""
    rng, sizes = np.random.default_rng(seed), np.asarray(sizes)
    labels, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    p, members = len(labels), np.flatnonzero(sizes[labels] > 1)
    source = np.repeat(members, 4)
    target = starts[labels[source]] + rng.integers(sizes[labels[source]])
    bridges = rng.choice(members, (2, len(members) // 4))
    pairs = np.unique(np.sort(np.hstack([[source, target], bridges]), axis=0), axis=1)
    source, target = pairs[:, pairs[0] != pairs[1]]
    weight = rng.uniform(0.1, 0.2, len(source)) / np.where(labels[source] == labels[target], 1, 4)
    values = weight * rng.choice([1, 1, -1], len(source))
    names = [f"v{index}" for index in range(p)] if names is None else names
    return Network(names, source, target, values, relabel_by_size(labels))


def create_chain_network(labels):
    """Return a path through the variables in their order."""
    p = len(labels)
    return Network(range(p), np.arange(p - 1), np.arange(1, p), np.full(p - 1, 0.3), labels)


def reverse_variables(network):
    """Return the same network with its variables in reverse order."""
    source, target = network.n_nodes - 1 - np.array([network.target, network.source])
    values = network.partial_correlation
    return Network(network.names[::-1], source, target, values, network.labels[::-1])

"""Networks with given weights."""

import numpy as np

import jaxglasso as jg


def create_network(weights, names=None, labels=None):
    """Return the network of the upper triangle of `weights`."""
    upper = np.triu(weights, 1)
    source, target = np.nonzero(upper)
    names = list(range(len(upper)) if names is None else names)
    labels = np.zeros(len(upper), int) if labels is None else np.array(labels)
    return jg.Network(names, source, target, upper[source, target], labels)

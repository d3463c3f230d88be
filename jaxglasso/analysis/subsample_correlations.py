"""The correlation of a subsample's network with that of the full data. JAX is not imported."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxglasso.networks.centrality import compute_measures
from jaxglasso.networks.network import Network
from jaxglasso.utils.array_types import Vector

EDGE_MEASURE = "edge"
MIN_RELATIVE_VARIANCE = 1e-12  # of a sum of squares; less than this is cancellation error


def correlate_networks(
    reference: Network, centralities: dict[str, Vector], networks: Sequence[Network], seed: int
) -> dict[str, Any]:
    """Return the correlation of the edges, and of each measure in `centralities`."""
    network = replace(networks[0], labels=reference.labels)
    correlations = {EDGE_MEASURE: correlate_edges(reference, network)}
    for name, values in compute_measures(network, centralities).items():
        correlations[name] = _correlate_values(centralities[name], values, network.n_nodes)
    return correlations


def correlate_edges(first: Network, second: Network) -> float:
    """Return the correlation of the partial correlations over all pairs, zeros included."""
    p, networks = first.n_nodes, (first, second)
    pairs = np.concatenate([network.source * p + network.target for network in networks])
    distinct_pairs, columns = np.unique_inverse(pairs)
    rows = np.repeat([0, 1], [network.n_edges for network in networks])
    values = np.zeros((2, len(distinct_pairs)))
    values[rows, columns] = np.concatenate([item.partial_correlation for item in networks])
    return _correlate_values(values[0], values[1], p * (p - 1) // 2)


def _correlate_values(first: Vector, second: Vector, count: int) -> float:
    """Correlate two vectors that are padded with zeros to `count`. An undefined result is 0."""
    values = np.stack([first, second])
    sums, products = values.sum(axis=1), values @ values.T
    covariance = products - np.outer(sums, sums) / count
    variance = np.diagonal(covariance)
    if not (variance > MIN_RELATIVE_VARIANCE * np.diagonal(products)).all():
        return 0.0
    return float(np.clip(covariance[0, 1] / np.sqrt(variance.prod()), -1, 1))

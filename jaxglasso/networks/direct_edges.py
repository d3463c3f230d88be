"""A graph that is estimated from correlations without a λ, and the evidence for its modules."""

import math
from typing import NamedTuple

import numpy as np

from jaxglasso.networks import description_length as dl
from jaxglasso.utils.array_types import Indices, Labels, SquareMatrix
from jaxglasso.utils.matrices import compute_partial_correlation

NEIGHBOR_COUNT = 12  # of each variable's strongest correlations, which are the candidate edges
MEDIATOR_COUNT = 6  # of the neighbors of each end, which an edge is conditioned on in turn
MIN_ROWS_PER_VARIABLE = 4  # for partial correlations given all other variables
MIN_PARTIAL_Z = 2
PARTITION_COST_FRACTION = 0.9
RIDGE = 1e-6


class DirectEdges(NamedTuple):
    """The significant correlations that no single other variable explains."""

    source: Indices
    target: Indices
    weight: np.ndarray


def find_direct_edges(R: SquareMatrix, n: float) -> DirectEdges:
    """Weight each edge by its smallest partial correlation of order 0 or 1 (Wille and Bühlmann)."""
    p, distances = len(R), np.eye(len(R)) * 2 - np.abs(R)
    count = min(NEIGHBOR_COUNT, p - 1)
    neighbors = np.argpartition(distances, np.arange(count), axis=1)[:, :count]
    pairs = np.sort([np.repeat(np.arange(p), count), neighbors.ravel()], axis=0)
    source, target = np.unique(pairs, axis=1)[..., None]
    mediators = np.hstack([neighbors[ends[:, 0], :MEDIATOR_COUNT] for ends in (source, target)])
    r, left, right = R[source, target], R[source, mediators], R[target, mediators]
    partial = np.abs(r - left * right) / np.sqrt(np.maximum((1 - left**2) * (1 - right**2), RIDGE))
    partial[(mediators == source) | (mediators == target)] = 1
    weight = np.minimum(partial, np.abs(r)).min(axis=1)
    is_edge = dl.compute_pair_gain(weight, n) > math.log(p) + 1
    if n > MIN_ROWS_PER_VARIABLE * p:  # several paths together can explain an edge too
        partial = compute_partial_correlation(np.linalg.inv(R + RIDGE * np.eye(p)))[source, target]
        is_edge &= (n - p) * partial[:, 0] ** 2 > MIN_PARTIAL_Z**2
    return DirectEdges(source[is_edge, 0], target[is_edge, 0], weight[is_edge])


def find_graph_partition(R: SquareMatrix, n: float, candidates: np.ndarray) -> Labels | None:
    """Return the row of `candidates` in whose modules the direct edges concentrate, if any does."""
    edges = find_direct_edges(R, n)
    gains = [compute_graph_net_gain(edges, labels) for labels in candidates]
    return candidates[np.argmax(gains)] if max(gains) > dl.MIN_TOTAL_GAIN else None


def compute_graph_net_gain(edges: DirectEdges, labels: Labels) -> float:
    """Return the net gain of a planted partition over a random graph with the same degrees."""
    source, target, weight = edges
    if len(weight) < 2:
        return 0.0
    weight = weight * weight.sum() / (weight @ weight)  # sums to the effective number of edges
    degrees = np.bincount(source, weight, len(labels)) + np.bincount(target, weight, len(labels))
    module_degrees, squares = np.bincount(labels, degrees), degrees @ degrees
    expected = (module_degrees @ module_degrees - squares) / (degrees.sum() ** 2 - squares)
    is_within = labels[source] == labels[target]
    within, between = weight[is_within].sum(), weight[~is_within].sum()
    if not 0 < expected < min(within / weight.sum(), 1 - RIDGE):
        return 0.0
    gain = sum(
        count * math.log(count / (weight.sum() * fraction))
        for count, fraction in [(within, expected), (between, 1 - expected)]
        if count > 0
    )
    sizes = np.bincount(labels[degrees > 0])
    cost = math.lgamma(sizes.sum() + 1) - sum(math.lgamma(size + 1) for size in sizes.tolist())
    return gain - PARTITION_COST_FRACTION * cost

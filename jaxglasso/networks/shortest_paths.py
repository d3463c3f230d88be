"""Sums over the shortest paths of a connected network, in which an edge has the length 1/|w|."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.sparse import csc_array, csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve_triangular

from jaxglasso.networks.network import Network
from jaxglasso.utils.array_types import Indices, Vector

TIE_TOL = 1e-10  # the relative difference below which two path lengths are equal, as in igraph
MAX_CHUNK_CELLS = 2**20  # origins times edges

Distances = Float[np.ndarray, "origins p"]


class PathSums(NamedTuple):
    """For each node: its total distance, its total inverse distance, and its betweenness."""

    distance: Vector
    inverse_distance: Vector
    betweenness: Vector


def compute_path_sums(network: Network, with_betweenness: bool) -> PathSums:
    """Run Dijkstra's algorithm from each node of a connected network, in chunks of origins."""
    p, source, target = network.n_nodes, network.source, network.target
    length = 1 / network.weight.astype(float)
    sums, start = PathSums(*np.zeros((3, p))), 0
    while start < p:
        origins = np.arange(start, min(start + max(MAX_CHUNK_CELLS // len(length), 1), p))
        start += len(origins)
        coordinates = np.concatenate([source, target]), np.concatenate([target, source])
        graph = csr_array((np.tile(length, 2), coordinates), shape=(p, p))
        distances = dijkstra(graph, indices=origins)
        sums.distance[origins] = distances.sum(axis=1)
        sums.inverse_distance[origins] = (1 / np.where(distances > 0, distances, np.inf)).sum(1)
        if start < p:
            # An edge that is longer than a detour through an origin is on no shortest path.
            columns = distances.T.copy()
            detour = (columns[source] + columns[target]).min(axis=1)
            is_kept = length <= detour + 2 * TIE_TOL * distances.max()
            source, target, length = source[is_kept], target[is_kept], length[is_kept]
        if with_betweenness:
            sums.betweenness[:] += _sum_dependencies(distances, source, target, length)
    return sums


def _sum_dependencies(
    distances: Distances, source: Indices, target: Indices, length: np.ndarray
) -> Vector:
    """Sum the dependencies (Brandes 2001) of a chunk of origins on each node.

    The edges on the shortest paths from one origin form an acyclic graph, whose adjacency matrix A
    is triangular if the nodes are sorted by distance. The path counts σ solve (I − A)σ = e, where
    e marks the origin, and (1 + dependency)/σ solves (I − Aᵀ)x = 1/σ. The systems of all origins
    are the blocks of one matrix.
    """
    p, size = distances.shape[1], distances.size
    source_distance = distances.take(source, axis=1)
    gap = np.abs(distances.take(target, axis=1) - source_distance)
    min_gap = np.maximum(length - TIE_TOL * source_distance, length / 2)
    rows, edges = np.divmod(np.flatnonzero(gap >= min_gap), len(length))

    order = np.argsort(distances, axis=1)
    rank = np.empty(distances.shape, np.int32)
    np.put_along_axis(rank, order, np.arange(size).reshape(-1, p), axis=1)
    ends = rank[rows, source[edges]], rank[rows, target[edges]]
    diagonal = np.arange(size, dtype=np.int32)
    coordinates = np.append(diagonal, np.maximum(*ends)), np.append(diagonal, np.minimum(*ends))
    system = csc_array((np.repeat([1.0, -1.0], [size, len(edges)]), coordinates), (size, size))

    is_origin = diagonal % p == 0
    options = {"unit_diagonal": True, "overwrite_A": True}
    counts = spsolve_triangular(system.copy(), is_origin.astype(float), lower=True, **options)
    inverse_counts = 1 / np.maximum(counts, 1)
    solution = spsolve_triangular(system.T, inverse_counts, lower=False, **options)
    dependencies = np.where(is_origin, 0, counts * (solution - inverse_counts))
    return np.bincount(order.ravel(), dependencies, p)

"""Node positions for drawing one network, or several networks alike.

Each module is laid out in a disk of its own, the disks are packed near those that they are
connected to, and isolated nodes are in rows below them.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from jaxglasso.networks.embedding import (
    MAX_DENSE_SIZE,
    Points,
    align_points,
    arrange_in_rings,
    bend_into_arc,
    create_spiral,
    embed_graph,
    is_chain_like,
    make_horizontal,
    minimize_stress,
    normalize_points,
    separate_disks,
)
from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import find_partition, relabel_by_size
from jaxglasso.utils.array_types import Indices, Labels, Vector
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.labels import group_indices

Positions = Float[np.ndarray, "n 2"]

NODE_RADIUS = 0.5  # nodes are at least twice this far apart
# A disk of n nodes has the radius DISK_RADIUS_FACTOR·√n + DISK_RADIUS_OFFSET.
DISK_RADIUS_FACTOR, DISK_RADIUS_OFFSET = 0.6, 0.5
MAX_RELATIVE_RADIUS = 1.05  # a weakly connected node would otherwise enlarge its disk
MAX_ATTACHMENT_STEPS = 3  # the most edges between a singleton and the module whose disk it joins
DISK_MARGIN, RELATIVE_DISK_MARGIN = 0.55, 0.05
ISOLATED_NODE_SPACING = 1.2
MAX_EMBEDDED_NODES = 2000  # in a larger network, small disks are spirals with the hubs innermost
MAX_RELAXED_NODES, RELAXED_RADIUS_FACTOR = 60, 0.85
# An exponent below 1 shortens the long distances most, which rounds the layout and fills its gaps.
DISTANCE_EXPONENT, RELATIVE_DISK_DISTANCE = 0.65, 1.15
MAX_SEPARATED_NODES = 100  # the nodes of a larger disk are spaced evenly


def compute_layout(network: Network, *other_networks: Network) -> Positions:
    """Return positions at least 1 apart, in the order of `network.names`.

    With `other_networks`, which must have the same names, this is the layout of their mean.
    """
    if other_networks:
        network = merge_networks([network, *other_networks])
    weights = abs(network.to_scipy()).astype(float)
    weights.eliminate_zeros()
    disk_indices = _assign_disks(network.labels, weights)
    is_connected = (np.bincount(disk_indices)[disk_indices] > 1) | (weights.sum(axis=1) > 0)
    points = np.zeros(network.n_nodes, complex)
    if is_connected.any():
        weights = weights[is_connected][:, is_connected]
        disk_indices = relabel_by_size(disk_indices[is_connected])
        points[is_connected] = _arrange_connected_nodes(weights, disk_indices)
    points[~is_connected] = _arrange_below(points[is_connected], int((~is_connected).sum()))
    return _convert_to_positions(points)


def _arrange_connected_nodes(weights: csr_array, disk_indices: Labels) -> Points:
    offsets, radii = _arrange_in_disks(weights, disk_indices), np.zeros(disk_indices.max() + 1)
    np.maximum.at(radii, disk_indices, np.abs(offsets))
    radii = (1 + RELATIVE_DISK_MARGIN) * radii + DISK_MARGIN
    points = _arrange_disks(sum_between_groups(weights, disk_indices), radii)[disk_indices]
    # Turn each disk so that its nodes face their neighbors in other disks.
    attraction = weights @ points - weights.sum(axis=1) * points
    for nodes in group_indices(disk_indices)[:MAX_DENSE_SIZE]:
        offsets[nodes] = align_points(offsets[nodes], attraction[nodes])
    points = points + offsets
    if len(radii) > 1 and len(points) <= MAX_RELAXED_NODES:
        return _relax_disks(points, disk_indices)
    return points


def _relax_disks(points: Points, disk_indices: Labels) -> Points:
    """Let the nodes of a small network spread from their disks into the gaps between them."""
    distances = np.abs(points[:, None] - points) ** DISTANCE_EXPONENT
    distances *= np.where(disk_indices[:, None] == disk_indices, 1, RELATIVE_DISK_DISTANCE)
    points = normalize_points(minimize_stress(points - points.mean(), distances))
    radius = RELAXED_RADIUS_FACTOR * len(points) ** 0.5
    return separate_disks(radius * points, np.full(len(points), NODE_RADIUS))


def _arrange_below(points: Points, node_count: int) -> Points:
    """Return a grid below `points` that is as wide as they are, or a square if that is wider."""
    x, y = (np.real(points), np.imag(points)) if len(points) else np.zeros((2, 1))
    column_count = max(int(np.ptp(x) / ISOLATED_NODE_SPACING), int(np.ceil(node_count**0.5)), 1)
    rows, columns = np.divmod(np.arange(node_count), column_count)
    grid = columns - columns.max(initial=0) / 2 - 1j * (rows + 1)
    top = y.min() - RELATIVE_DISK_MARGIN * np.ptp(y)
    return (x.min() + x.max()) / 2 + 1j * top + ISOLATED_NODE_SPACING * grid


def compute_disk_layout(weights: csr_array, radii: Vector) -> Positions:
    """Return the centers of non-overlapping disks, near those that `weights` connects them to."""
    return _convert_to_positions(_arrange_disks(weights, radii))


def sum_between_groups(weights: csr_array, labels: Labels) -> csr_array:
    """Return the sums of `weights` between each two groups, with a zero diagonal."""
    entries = weights.tocoo()
    rows, columns = labels[entries.row], labels[entries.col]
    is_between, shape = rows != columns, (labels.max() + 1,) * 2
    return csr_array((entries.data[is_between], (rows[is_between], columns[is_between])), shape)


def find_name_indices(network: Network, reference: Network) -> Indices:
    """Return the index in `reference.names` of each of `network.names`, or raise `ValueError`."""
    indices = {name: index for index, name in enumerate(reference.names)}
    unmatched_names = sorted(indices.keys() ^ set(network.names), key=str)
    if unmatched_names:
        raise ValueError(
            "The networks of a shared layout must have the same variables, but these are missing "
            f"from one of them: {format_names(unmatched_names)}."
        )
    return np.array([indices[name] for name in network.names])


def reorder_network(network: Network, reference: Network) -> Network:
    """Return `network` with its variables in the order of `reference.names`."""
    indices = find_name_indices(network, reference)
    source, target = np.sort([indices[network.source], indices[network.target]], axis=0)
    labels = network.labels[np.argsort(indices)]
    return Network(reference.names, source, target, network.partial_correlation, labels)


def merge_networks(networks: Sequence[Network]) -> Network:
    """Return the network of mean weights, with the common modules or else with its own."""
    first, *others = (reorder_network(network, networks[0]) for network in networks)
    total = coo_array(sum(abs(network.to_scipy()) for network in (first, *others)))
    is_upper = total.row < total.col
    edges = (total.row[is_upper], total.col[is_upper], total.data[is_upper] / len(networks))
    merged = Network(first.names, *edges, first.labels)
    if all(np.array_equal(other.labels, first.labels) for other in others):
        return merged
    return Network(first.names, *edges, find_partition(merged, 0, 1))


def _assign_disks(labels: Labels, weights: csr_array) -> Labels:
    """Return each node's disk, largest first.

    A singleton joins the module that it is most strongly connected to. The remaining nodes, or
    all nodes if there is only one module, have a disk for each connected component.
    """
    sizes, disk_indices = np.bincount(labels)[labels], labels.astype(int)
    is_assigned, shape = (sizes > 1) & (sizes < len(labels)), (len(labels), labels.max() + 1)
    for _ in range(MAX_ATTACHMENT_STEPS):
        assigned = np.flatnonzero(is_assigned)
        membership = csr_array((np.ones(len(assigned)), (assigned, disk_indices[assigned])), shape)
        disk_weights = weights @ membership
        is_attached = ~is_assigned & (disk_weights.sum(axis=1) > 0)
        if not is_attached.any():
            break
        disk_indices[is_attached] = disk_weights[is_attached].argmax(axis=1)
        is_assigned |= is_attached
    remaining = np.flatnonzero(~is_assigned)
    components = connected_components(weights[remaining][:, remaining], directed=False)[1]
    disk_indices[remaining] = shape[1] + components
    return relabel_by_size(disk_indices)


def _arrange_in_disks(weights: csr_array, disk_indices: Labels) -> Points:
    """Return each node's offset from the center of its disk."""
    offsets, strength = np.zeros(len(disk_indices), complex), weights.sum(axis=1)
    is_detailed = len(disk_indices) <= MAX_EMBEDDED_NODES
    for nodes in group_indices(disk_indices):
        node_count = len(nodes)
        if node_count <= MAX_SEPARATED_NODES and not is_detailed:
            offsets[nodes[np.argsort(-strength[nodes], kind="stable")]] = create_spiral(node_count)
            continue
        points = normalize_points(embed_graph(weights[nodes][:, nodes], is_detailed))
        radii = np.full(node_count, NODE_RADIUS)
        if node_count <= MAX_DENSE_SIZE and is_chain_like(points):
            offsets[nodes] = separate_disks(bend_into_arc(points), radii)
        elif node_count <= MAX_SEPARATED_NODES:
            if node_count < len(disk_indices):
                points /= np.maximum(np.abs(points) / MAX_RELATIVE_RADIUS, 1)
            disk_radius = DISK_RADIUS_FACTOR * node_count**0.5 + DISK_RADIUS_OFFSET
            offsets[nodes] = separate_disks(disk_radius * points, radii)
        else:
            order = np.argsort(np.abs(points), kind="stable")
            offsets[nodes[order]] = arrange_in_rings(1.1 * radii, np.angle(points[order]), 0)
    return offsets


def _arrange_disks(weights: csr_array, radii: Vector) -> Points:
    """Pack the first `MAX_DENSE_SIZE` disks, and surround them with rings of the others."""
    packed, centers = slice(MAX_DENSE_SIZE), np.zeros(len(radii), complex)
    points = embed_graph(weights[packed, packed])
    points = normalize_points(bend_into_arc(points) if is_chain_like(points) else points)
    points = separate_disks(2 * np.linalg.norm(radii[packed]) * points, radii[packed], compact=True)
    centers[packed] = points = make_horizontal(points)
    inner_radius = float((np.abs(points) + radii[packed]).max())
    outer = len(points) + np.argsort(-radii[len(points) :], kind="stable")
    angles = np.angle(weights @ centers)[outer]
    centers[outer] = arrange_in_rings(radii[outer], angles, inner_radius)
    return centers


def _convert_to_positions(points: Points) -> Positions:
    return np.column_stack([np.real(points), np.imag(points)])

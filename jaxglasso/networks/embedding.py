"""The geometry of layouts: the embedding of a weighted graph, and disks that do not overlap.

Points of the plane are complex numbers.
"""

import numpy as np
from jaxtyping import Complex
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from jaxglasso.utils.array_types import SquareMatrix, Vector

Points = Complex[np.ndarray, " n"]

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
MAX_DENSE_SIZE = 300  # the most points for which an iteration visits all pairs
PIVOT_COUNT = 30
MAX_EDGE_LENGTH = 4  # relative to that of the strongest edge
COMPONENT_DISTANCE = 1.1  # between components, relative to the longest shortest path
JITTER = 0.05  # separates nodes that have equal distances to all others
MAX_STRESS_ITERATIONS, STRESS_TOL = 100, 2e-3
MAX_SEPARATION_ITERATIONS, OVERLAP_TOL = 150, 0.02
MIN_CHAIN_SIZE, MIN_ELONGATION = 10, 5
ARC_ANGLE, ARC_SPACING = 1.75 * np.pi, 1.1
COMPACTION_ITERATIONS, COMPACTION_FACTOR = 60, 0.97


def embed_graph(weights: csr_array, refine: bool = True) -> Points:
    """Return centered points whose distances approximate those of the symmetric graph `weights`.

    An edge has the length 1/√weight. The start is pivot MDS (Brandes and Pich 2007), which `refine`
    improves by stress majorization (Gansner et al. 2005) for up to `MAX_DENSE_SIZE` nodes.
    """
    node_count, lengths = weights.shape[0], weights.copy()  # pyright: ignore[reportOptionalSubscript]
    spiral = create_spiral(node_count)
    if node_count <= 2 or not weights.nnz:
        return spiral - spiral.mean()
    lengths.data = np.minimum(np.sqrt(weights.data.max() / weights.data), MAX_EDGE_LENGTH)
    is_dense = refine and node_count <= MAX_DENSE_SIZE
    pivots = np.unique(np.linspace(0, node_count - 1, PIVOT_COUNT).astype(int))
    distances = dijkstra(lengths, indices=None if is_dense else pivots)
    is_finite = np.isfinite(distances)
    distances[~is_finite] = COMPONENT_DISTANCE * max(distances[is_finite].max(), 1)
    points = _compute_pivot_mds(distances[pivots] if is_dense else distances)
    points = points * distances.mean() + JITTER * spiral / np.abs(spiral).max()
    if is_dense:
        points = minimize_stress(points, distances)
    return points - points.mean()


def _compute_pivot_mds(pivot_distances: np.ndarray) -> Points:
    squares = pivot_distances**2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    x, y = np.linalg.eigh(squares @ squares.T)[1][:, :-3:-1].T @ squares
    return normalize_points(x + 1j * y)


def minimize_stress(points: Points, distances: SquareMatrix) -> Points:
    """Minimize Σ (|xi − xj| − dij)² / dij² by the Guttman transform."""
    inverse_distances = 1 / (distances + np.diag(np.full(len(points), np.inf)))
    laplacian = np.diag((inverse_distances**2).sum(axis=1)) - inverse_distances**2
    inverse_laplacian = np.linalg.inv(laplacian + 1 / len(points))
    for _ in range(MAX_STRESS_ITERATIONS):
        offsets = points[:, None] - points
        forces = (offsets * (inverse_distances / np.maximum(np.abs(offsets), 1e-9))).sum(axis=1)
        previous_points = points
        points = inverse_laplacian @ forces.real + 1j * (inverse_laplacian @ forces.imag)
        if np.abs(points - previous_points).mean() < STRESS_TOL:
            break
    return points


def normalize_points(points: Points) -> Points:
    """Scale centered points to the root mean square radius of the unit disk."""
    return points / (np.sqrt(2 * np.mean(np.abs(points) ** 2)) or 1)


def make_horizontal(points: Points) -> Points:
    """Center `points`, and rotate them so that their principal axis is horizontal."""
    points = points - points.mean()
    return points * np.exp(-0.5j * np.angle(np.sum(points**2)))


def is_chain_like(points: Points) -> bool:
    """Test whether there are many points, and they lie close to a line."""
    points = make_horizontal(points)
    return bool(
        len(points) >= MIN_CHAIN_SIZE
        and np.real(points).std() > MIN_ELONGATION * np.imag(points).std()
    )


def bend_into_arc(points: Points) -> Points:
    """Bend the principal axis of `points` into an open circle that has room for all of them."""
    points = make_horizontal(points)
    points *= ARC_SPACING * len(points) / np.ptp(np.real(points))
    radius = ARC_SPACING * len(points) / ARC_ANGLE
    return 1j * (radius + np.imag(points)) * np.exp(-1j * np.real(points) / radius)


def create_spiral(point_count: int) -> Points:
    """Return points on a Fermat spiral from the center outward, at least 1 apart."""
    indices = np.arange(point_count)
    return 0.65 * np.sqrt(indices + 0.5) * np.exp(1j * GOLDEN_ANGLE * indices)


def separate_disks(centers: Points, radii: Vector, compact: bool = False) -> Points:
    """Move disks apart until none overlap. With `compact`, also close the gaps between them."""
    min_distances = radii[:, None] + radii
    np.fill_diagonal(min_distances, 0)
    mobility = radii**2 / (radii[:, None] ** 2 + radii**2)  # the smaller disk moves farther
    compaction_count = COMPACTION_ITERATIONS if compact else 0
    for iteration in range(compaction_count + MAX_SEPARATION_ITERATIONS):
        if iteration < compaction_count:
            centers = COMPACTION_FACTOR * centers
        offsets = centers[:, None] - centers
        overlaps = np.maximum(min_distances / np.maximum(np.abs(offsets), 1e-9) - 1, 0)
        if iteration >= compaction_count and overlaps.max() < OVERLAP_TOL:
            break
        centers = centers + (offsets * overlaps * mobility).sum(axis=1)
    distances = np.maximum(np.abs(centers[:, None] - centers), 1e-9)
    return centers * max((min_distances / distances).max(), 1)


def arrange_in_rings(radii: Vector, angles: Vector, inner_radius: float) -> Points:
    """Fill concentric rings outward with disks of descending `radii`, each in order of `angles`."""
    centers, start = np.zeros(len(radii), complex), 0
    while start < len(radii):
        ring_radius = inner_radius + radii[start]
        capacity = int(np.pi / np.arcsin(radii[start] / ring_radius))
        members = start + np.argsort(angles[start : start + capacity], kind="stable")
        slots = np.exp(2j * np.pi * np.arange(len(members)) / len(members))
        rotation = np.angle(np.vdot(slots, np.exp(1j * angles[members])))
        centers[members] = ring_radius * slots * np.exp(1j * rotation)
        inner_radius, start = ring_radius + radii[start], start + len(members)
    return centers


def align_points(points: Points, targets: Points) -> Points:
    """Rotate or reflect `points` about the origin, to maximize their product with `targets`."""
    candidates = (points, points.conj())
    best = max(candidates, key=lambda candidate: abs(np.vdot(candidate, targets)))
    return best * np.exp(1j * np.angle(np.vdot(best, targets)))

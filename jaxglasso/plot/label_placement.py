"""The placement of labels without overlap, which is repeated whenever the figure is drawn."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation
from matplotlib.transforms import IdentityTransform

from jaxglasso.networks.layout import Positions
from jaxglasso.plot.text import POINTS_PER_INCH
from jaxglasso.utils.array_types import Vector

Boxes = Float[np.ndarray, "n 4"]  # the center's x and y, half the width and half the height

# In order of preference: above, below, right, left, the diagonals and the directions in between.
ANGLES = np.pi / 8 * np.array([4, 12, 0, 8, 2, 6, 10, 14, *range(1, 16, 2)])
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
GAPS = np.array([0, 3, 7, 12, 18, 26, 36, 50, 70, 95])  # in points, between a label and its node
LABEL_PADDING = 1.0  # in points
LEADER_SAMPLES = np.linspace(0.1, 0.9, 9)[:, None, None]  # where a leader is tested for crossings
# Costs are in points of distance. Covered nodes are counted only up to a limit, because a label in
# a dense region would otherwise move far from its node.
NODE_COST, MAX_COVERED_NODES, EDGE_COST, MAX_COVERED_EDGE_POINTS = 25, 2, 2, 7
CENTERED_GAP_SCALE = 22  # a label without a leader must stay near, so its cost is quadratic
CROSSING_COST, COLLISION_COST = 40, 1e4
MAX_UNCROSSED_LABELS = 100  # with more labels, leaders may cross them
MAX_MOVABLE_LABELS = 400  # more labels cannot all be free, so each stays adjacent to its node
LEADER_ZORDER = 2.5


class Label(NamedTuple):
    """An annotation with an offset in points, and how to place it."""

    annotation: Annotation
    node_radius: float | None  # in points; None for a label that may cover its anchor
    min_gap: float = 0  # a leader joins the label and its node across any gap above 0
    avoids_graph: bool = True
    padding: float = LABEL_PADDING


class LabelPlacer(Artist):
    """An artist that moves labels to free positions, and draws lines from them to their nodes.

    Positions depend on the final size of the axes, which is known only when they are drawn.
    """

    zorder = LEADER_ZORDER

    def __init__(
        self,
        labels: list[Label],
        positions: Positions,
        radii: Vector,
        edge_points: Positions,
        obstacles: list[Artist],
    ) -> None:
        super().__init__()
        self.labels, self.positions, self.radii = labels, positions, radii
        self.edge_points, self.obstacles = edge_points, obstacles
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        """Place the labels in order, each at its cheapest candidate position."""
        ax: Axes = self.axes  # pyright: ignore[reportAssignmentType]
        pixels_per_point = ax.figure.dpi / POINTS_PER_INCH

        def convert_box(box: Any) -> np.ndarray:
            return np.array([*box.get_points().mean(axis=0), *box.size / 2]) / pixels_per_point

        def convert_points(positions: Any) -> np.ndarray:
            return ax.transData.transform(positions) / pixels_per_point

        frame = convert_box(ax.bbox)
        nodes = np.column_stack([convert_points(self.positions), self.radii, self.radii])
        edge_points = _convert_to_boxes(convert_points(self.edge_points))
        boxes = [convert_box(artist.get_window_extent(renderer)) for artist in self.obstacles]
        occupied, leaders = np.reshape(boxes, (-1, 4)), np.zeros((0, 2, 2))
        gap_count = len(GAPS) if len(self.labels) <= MAX_MOVABLE_LABELS else 1
        for label in self.labels:
            anchor = convert_points(label.annotation.xy)
            if not label.annotation.get_visible() or (np.abs(anchor - frame[:2]) > frame[2:]).any():
                continue
            half_size = (
                convert_box(label.annotation.get_window_extent(renderer))[2:] + label.padding
            )
            candidates, gaps = _list_candidates(anchor, half_size, label, gap_count)
            is_outside = (np.abs(candidates - frame)[:, :2] + half_size > frame[2:]).any(axis=1)
            costs = gaps**2 / CENTERED_GAP_SCALE if label.node_radius is None else gaps
            costs = costs + COLLISION_COST * (_count_overlaps(candidates, occupied) + is_outside)
            if label.avoids_graph:
                costs += NODE_COST * _count_overlaps(candidates, nodes).clip(max=MAX_COVERED_NODES)
                covered_counts = _count_overlaps(candidates, edge_points)
                costs += EDGE_COST * covered_counts.clip(max=MAX_COVERED_EDGE_POINTS)
            ends = np.clip(anchor, candidates[:, :2] - half_size, candidates[:, :2] + half_size)
            if len(self.labels) <= MAX_UNCROSSED_LABELS:
                crossed_counts = _count_overlaps(_sample_lines(anchor, ends), occupied)
                costs += CROSSING_COST * crossed_counts.reshape(-1, len(ends)).any(axis=0)
                earlier_leaders = _sample_lines(leaders[:, 0], leaders[:, 1])
                costs += CROSSING_COST * (_count_overlaps(candidates, earlier_leaders) > 0)
            best = costs.argmin()
            label.annotation.xyann = tuple(candidates[best, :2] - anchor)
            occupied = np.vstack([occupied, candidates[best]])
            if label.node_radius is not None and gaps[best] > 0:
                direction = (ends[best] - anchor) / np.linalg.norm(ends[best] - anchor)
                leaders = np.vstack(
                    [leaders, [[anchor + label.node_radius * direction, ends[best]]]]
                )
        lines = LineCollection(list(leaders * pixels_per_point), colors="black", lw=0.5)
        lines.set(figure=ax.figure, transform=IdentityTransform())
        lines.draw(renderer)


def _list_candidates(
    anchor: np.ndarray, half_size: np.ndarray, label: Label, gap_count: int
) -> tuple[Boxes, Vector]:
    """Return boxes around `anchor`, and the gap between each and the node."""
    gaps = GAPS[:gap_count] + float(label.min_gap)
    offsets = gaps[:, None, None] * DIRECTIONS
    if label.node_radius is not None:
        square_directions = DIRECTIONS / np.abs(DIRECTIONS).max(axis=1, keepdims=True)
        offsets += (1.01 * label.node_radius + half_size) * square_directions
    boxes = _convert_to_boxes(anchor + offsets.reshape(-1, 2), half_size)
    return boxes, np.repeat(gaps, len(DIRECTIONS))


def _convert_to_boxes(centers: Positions, half_size: Any = 0.0) -> Boxes:
    return np.hstack([centers, np.broadcast_to(half_size, centers.shape)])


def _sample_lines(starts: np.ndarray, ends: Positions) -> Boxes:
    return _convert_to_boxes((starts + LEADER_SAMPLES * (ends - starts)).reshape(-1, 2))


def _count_overlaps(candidates: Boxes, boxes: Boxes) -> np.ndarray:
    """Count the `boxes` that each candidate intersects. All candidates have the same size."""
    half_sizes = candidates[0, 2:] + boxes[:, 2:]
    lower, upper = candidates[:, :2].min(axis=0), candidates[:, :2].max(axis=0)
    is_near = ((boxes[:, :2] > lower - half_sizes) & (boxes[:, :2] < upper + half_sizes)).all(
        axis=1
    )
    overlaps_x, overlaps_y = (
        np.abs(candidates[:, axis, None] - boxes[is_near, axis]) < half_sizes[is_near, axis]
        for axis in (0, 1)
    )
    return (overlaps_x & overlaps_y).sum(axis=1)

"""`GraphPanel`: the edges, nodes, labels, legends and notes of one drawing of a graph.

Everything lies inside the axes, so a drawing fits into any subplot without a layout engine.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from jaxglasso.networks.layout import Positions
from jaxglasso.networks.network import Network
from jaxglasso.plot.label_placement import Label, LabelPlacer
from jaxglasso.plot.style import (
    NEGATIVE_COLOR,
    NOTE_COLOR,
    POSITIVE_COLOR,
    choose_text_color,
    draw_markers,
    get_or_create_axes,
    get_palette_colors,
)
from jaxglasso.plot.text import get_literal_properties, get_size_in_points, wrap_notes
from jaxglasso.utils.array_types import Indices, Labels, Vector

MAX_DRAWN_EDGES = 4000
LEADER_LENGTH = 4  # the minimum, in points, of a line that joins a label to its node
FONT_SIZE_RANGE, WIDTH_PER_FONT_SIZE = (5, 8), 48
# In units of the font size.
LEGEND_WIDTH, LEGEND_ROW_HEIGHT, NOTE_LINE_HEIGHT, MARGIN = 10.5, 1.3, 1.25, 2
FIGURE_WIDTH, FIGURE_HEIGHT_RANGE = 7.0, (3.6, 6.2)  # in inches; the width of a journal's page
MAX_SMALL_FIGURE_NODES, SMALL_FIGURE_FACTOR = 15, 0.78
FULL_FIGURE = {"left": 0.01, "right": 0.99, "bottom": 0.01, "top": 0.99}
MIN_LINE_WIDTH, MAX_LINE_WIDTH_RANGE, LINE_WIDTH_SCALE = 0.3, (1.2, 4), 55
MAX_OPACITIES, BASE_OPACITY_RANGE, TOTAL_BASE_OPACITY = (0.9, 0.5), (0.06, 0.33), 110
# Labels avoid points on the strongest edges, each repeated in proportion to its weight.
AVOIDED_EDGE_COUNT, MAX_EDGE_REPEATS = 250, 4
EDGE_SAMPLES = np.linspace(0.1, 0.9, 9)[:, None, None]


class EdgeScale(NamedTuple):
    """The map from an edge's weight to the width and the opacity of its line."""

    max_weight: float
    max_width: float
    base_opacity: float
    max_opacity: float

    @classmethod
    def from_networks(cls, networks: Sequence[Network], font_size: float) -> "EdgeScale":
        """Create a common scale, whose lines are thinner and fainter for larger networks."""
        max_weight = max(float(network.weight.max(initial=0)) for network in networks)
        edge_count = max(network.n_edges for network in networks)
        max_width = np.clip(LINE_WIDTH_SCALE / np.sqrt(edge_count + 1), *MAX_LINE_WIDTH_RANGE)
        base_opacity = np.clip(TOTAL_BASE_OPACITY / (edge_count + 1), *BASE_OPACITY_RANGE)
        max_opacity = np.interp(edge_count, (500, MAX_DRAWN_EDGES), MAX_OPACITIES)
        max_width *= font_size / FONT_SIZE_RANGE[1]
        return cls(max_weight, float(max_width), float(base_opacity), float(max_opacity))

    def compute_widths(self, values: Vector) -> Vector:
        """Return the line widths in points."""
        relative_weights = np.abs(values) / (self.max_weight or 1)
        return MIN_LINE_WIDTH + (self.max_width - MIN_LINE_WIDTH) * relative_weights

    def compute_colors(self, values: Vector) -> np.ndarray:
        """Return the RGBA colors of signed weights."""
        colors = to_rgba_array([POSITIVE_COLOR, NEGATIVE_COLOR])[(values < 0).astype(int)]
        opacities = self.base_opacity + np.abs(values) / (self.max_weight or 1)
        colors[:, 3] = np.minimum(opacities, self.max_opacity)
        return colors

    def list_legend_entries(self) -> list[tuple[Line2D, str]]:
        """Return lines for three round weights of each sign."""
        unit = 10 ** np.floor(np.log10(self.max_weight))
        largest = np.floor(self.max_weight / unit + 1e-6) * unit
        steps = unit * np.array([5, 2, 1, 0.5, 0.2])
        weights = np.array([largest, *steps[steps < 0.75 * largest][:2]])
        values = np.concatenate([weights, -weights[::-1]])
        styles = zip(values, self.compute_widths(values), self.compute_colors(values), strict=True)
        return [
            (Line2D([], [], lw=width, color=color, solid_capstyle="butt"), _format_signed(value))
            for value, width, color in styles
        ]


def _format_signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'}{abs(value):g}"


def compute_aspect_ratio(positions: Positions) -> float:
    """Return the height of `positions` over their width, or 1 if they have no width."""
    width, height = np.ptp(positions, axis=0)
    return height / width if width else 1.0


def get_or_create_graph_axes(ax: Axes | None, positions: Positions) -> Axes:
    """Return `ax`, or axes that fill a new pyplot figure whose shape suits `positions`."""
    height = np.clip(0.8 + 5.3 * compute_aspect_ratio(positions), *FIGURE_HEIGHT_RANGE)
    factor = SMALL_FIGURE_FACTOR if len(positions) <= MAX_SMALL_FIGURE_NODES else 1
    return get_or_create_axes(ax, (factor * FIGURE_WIDTH, factor * height), **FULL_FIGURE)


def describe_drawn_edges(graph: Network) -> list[str]:
    """Return a note if not all edges are drawn."""
    if graph.n_edges <= MAX_DRAWN_EDGES:
        return []
    return [f"The {MAX_DRAWN_EDGES:,} strongest of {graph.n_edges:,} edges are drawn."]


class GraphPanel:
    """Axes with a column for legends on the right, notes at the bottom, and a graph in the rest."""

    def __init__(
        self, ax: Axes, positions: Positions, has_legend: bool, legend_width: float = LEGEND_WIDTH
    ) -> None:
        self.ax, self.positions = ax, positions
        self.width, self.height = get_size_in_points(ax)
        size = min(self.width, 1.5 * self.height)
        self.font_size = float(np.clip(size / WIDTH_PER_FONT_SIZE, *FONT_SIZE_RANGE))
        self.legend_width = min(legend_width * self.font_size, self.width / 3) * has_legend
        self.legend_row_count = int(self.height / (LEGEND_ROW_HEIGHT * self.font_size))
        self.diameters, self.has_shapes = np.zeros(len(positions)), False
        self.edge_points = np.zeros((0, 2))
        self.labels: list[Label] = []
        self.obstacles: list[Artist] = []
        ax.set_axis_off()

    def wrap_notes(self, notes: Sequence[str]) -> list[str]:
        """Break `notes` into lines that fit beside the legends."""
        return wrap_notes(notes, self.width - self.legend_width, self.font_size - 0.5)

    def set_limits(self, note_line_count: int, radii: Any = 0.0) -> float:
        """Fit disks of `radii` into the free space, and return the points per unit of length."""
        reserved = np.array(
            [self.legend_width, note_line_count * NOTE_LINE_HEIGHT * self.font_size]
        )
        size, radii = np.array([self.width, self.height]), np.reshape(radii, (-1, 1))
        lower, upper = (self.positions - radii).min(axis=0), (self.positions + radii).max(axis=0)
        available = np.maximum(size - reserved - 2 * MARGIN * self.font_size, size / 4)
        unit = ((upper - lower) / available).max() or 1 / available.min()
        center = (lower + upper) / 2 + unit * reserved * [0.5, -0.5]
        x_limits, y_limits = np.column_stack([center - unit * size / 2, center + unit * size / 2])
        self.ax.set(xlim=x_limits, ylim=y_limits, aspect="equal")
        return 1 / unit

    def draw_edges(self, graph: Network, scale: EdgeScale) -> None:
        """Draw the `MAX_DRAWN_EDGES` strongest edges, the strongest on top."""
        edges = np.argsort(graph.weight, kind="stable")[-MAX_DRAWN_EDGES:]
        values = graph.partial_correlation[edges]
        segments = self.positions[np.column_stack([graph.source, graph.target])[edges]]
        colors, widths = scale.compute_colors(values), scale.compute_widths(values)
        lines = LineCollection(list(segments), colors=colors, lw=widths, zorder=1)
        self.ax.add_collection(lines, autolim=False)
        repeats = np.rint(MAX_EDGE_REPEATS * np.abs(values) / (scale.max_weight or 1)).astype(int)
        starts, ends = segments.repeat(repeats, axis=0)[-AVOIDED_EDGE_COUNT:].swapaxes(0, 1)
        self.edge_points = (starts + EDGE_SAMPLES * (ends - starts)).reshape(-1, 2)

    def draw_nodes(self, styles: Labels, diameters: Any, has_shapes: bool) -> PathCollection:
        """Draw a marker of each style index, with `diameters` in points."""
        self.diameters, self.has_shapes = np.broadcast_to(diameters, len(styles)), has_shapes
        x, y = self.positions.T
        return draw_markers(self.ax, x, y, styles, diameters, has_shapes)

    def label_inside(self, nodes: Indices, texts: list[str], styles: Labels, sizes: Any) -> None:
        """Write each text on its node."""
        properties = get_literal_properties(texts)
        properties.update(ha="center", va="center_baseline")
        colors, sizes = get_palette_colors(styles), np.broadcast_to(sizes, len(nodes))
        for node, text, color, size in zip(nodes, texts, colors, sizes, strict=True):
            x, y = self.positions[node]
            color = choose_text_color(color)
            label = self.ax.text(x, y, text, size=size, color=color, clip_on=True, **properties)
            label.set_in_layout(False)
            self.obstacles.append(label)

    def label_outside(
        self, nodes: Indices, texts: list[str], size: float, min_gap: float = 0
    ) -> None:
        """Write each text near its node, at least `min_gap` points away."""
        box = {"facecolor": "white", "alpha": 0.85, "lw": 0, "boxstyle": "round,pad=0.1"}
        properties = get_literal_properties(texts) | {"size": size, "bbox": box}
        for node, text in zip(nodes, texts, strict=True):
            annotation = self._create_annotation(text, self.positions[node], properties)
            self.labels.append(Label(annotation, float(self.diameters[node]) / 2, min_gap))

    def add_badge(self, text: str, position: np.ndarray, style: int, avoids_graph: bool) -> None:
        """Write `text` near `position`, framed in the color of `style`, before other labels."""
        color = get_palette_colors(np.array([style]))[0]
        box = {"facecolor": "white", "edgecolor": color, "lw": 1.2, "boxstyle": "round,pad=0.2"}
        properties = {"size": self.font_size - 1, "weight": "bold", "bbox": box}
        label = Label(
            self._create_annotation(text, position, properties),
            None,
            0,
            avoids_graph,
            0.35 * self.font_size,
        )
        self.labels.insert(sum(other.node_radius is None for other in self.labels), label)

    def _create_annotation(
        self, text: str, position: np.ndarray, properties: dict[str, Any]
    ) -> Any:
        alignment = {"textcoords": "offset points", "ha": "center", "va": "center"}
        return self.ax.annotate(
            text, tuple(position), (0, 0), in_layout=False, **alignment, **properties
        )

    def add_legend(
        self, title: str, entries: Sequence[tuple[Any, str]], at_top: bool, **spacing: Any
    ) -> None:
        """Add a legend at the bottom of the legend column or, afterwards, at its top."""
        legend = self.ax.legend(
            *zip(*entries, strict=True),
            title=title,
            loc="upper left" if at_top else "lower left",
            bbox_to_anchor=(1 - self.legend_width / self.width, float(at_top)),
            alignment="left",
            frameon=False,
            fontsize=self.font_size - 0.5,
            title_fontsize=self.font_size,
            handletextpad=0.5,
            borderaxespad=0.2,
            **{"handlelength": 1.2 if at_top else 2.2, "labelspacing": 0.3} | spacing,
        )
        legend.set_in_layout(False)
        if not at_top:
            self.ax.add_artist(legend)  # keeps it when the next legend replaces that of the axes
        self.obstacles.append(legend)
        self.legend_row_count -= 2 + title.count("\n") + len(entries)

    def add_annotations(self, note_lines: list[str]) -> None:
        """Write the notes, and add the artist that places the labels."""
        if note_lines:
            properties = {"size": self.font_size - 0.5, "color": NOTE_COLOR, "va": "bottom"}
            text = "\n".join(note_lines)
            note = self.ax.text(0.005, 0.005, text, transform=self.ax.transAxes, **properties)
            note.set_in_layout(False)
            self.obstacles.append(note)
        radii = self.diameters / 2
        self.ax.add_artist(
            LabelPlacer(self.labels, self.positions, radii, self.edge_points, self.obstacles)
        )


def measure_text_width(texts: Sequence[str]) -> float:
    """Return the width of the widest text, relative to the font size."""
    font = FontProperties(family=get_literal_properties(texts)["fontfamily"], size=1)
    return max(text_to_path.get_text_width_height_descent(text, font, False)[0] for text in texts)

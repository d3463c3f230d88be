"""The drawing of a network's variables and edges, and its layout."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.spatial import KDTree

from jaxglasso.networks import layout as network_layout
from jaxglasso.networks.layout import Positions
from jaxglasso.networks.network import Network, resolve_network
from jaxglasso.plot.graph_panel import (
    LEADER_LENGTH,
    EdgeScale,
    GraphPanel,
    describe_drawn_edges,
    get_or_create_graph_axes,
    measure_text_width,
)
from jaxglasso.plot.style import (
    MODULES_PER_MARKER,
    assign_styles,
    create_marker_handle,
    rank_modules,
)
from jaxglasso.plot.text import format_count, format_labels
from jaxglasso.selection.result import Selection
from jaxglasso.utils.array_types import Indices, Labels
from jaxglasso.utils.errors import format_names

MAX_LABELED_NODES = 60
HUB_COUNT_RANGE, AREA_PER_HUB = (5, 20), 7000  # in square points
MIN_NODES_PER_HUB, HUB_OUTLINE_WIDTH, MAX_LABELS_WITHOUT_LEADERS = 10, 0.9, 20
MAX_NUMBERED_MODULES, AREA_PER_MODULE_NUMBER = 25, 3500
# A module's number is at its center if it covers only a small part of the module.
MIN_COVERED_MODULE_SIZE, MIN_COVERED_MODULE_WIDTH = 30, 28  # in nodes and in points
SPACING_QUANTILE = 0.1  # of the distances to the nearest node
# In points. The farther apart the nodes are, the more space their diameter leaves for the edges.
SPACINGS, DIAMETERS = (0, 2, 5, 12, 22), (1.5, 2.1, 4.6, 8.4, 13)
# Of a node with its name inside: relative to the spacing, and to the font size.
RELATIVE_NAMED_DIAMETER, MAX_NAMED_DIAMETER = 0.72, 3.75
MIN_INNER_FONT_SIZE, MAX_INNER_LABEL_LENGTH, INNER_TEXT_FRACTION = 5.5, 8, 0.82


class NetworkView(NamedTuple):
    """What to draw of a network."""

    graph: Network
    styles: Labels  # the style index of each module
    labeled_nodes: Indices
    numbered_modules: Indices
    notes: list[str]


def compute_layout(*networks: Selection | Network) -> Positions:
    """Compute the positions of the nodes, for one network or for several to be drawn alike.

    The variables of a module are close together, strongly connected variables and modules are
    adjacent, and isolated variables are in rows below. For several networks, this is the layout of
    their mean absolute partial correlations. The result is deterministic.

    Parameters
    ----------
    *networks : Selection or Network
        One or more networks that have the same variables, in any order.

    Returns
    -------
    ndarray of shape (p, 2)
        Positions that are at least 1 apart, in the order of the first network's variables.

    Raises
    ------
    TypeError
        If there is no argument, or one is neither a `Selection` nor a `Network`.
    ValueError
        If the networks have different variables.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> S = jg.correlation(jg.datasets.make_modular(200, [4, 4], c=0.6).X)
    >>> dense, sparse = (jg.Network.from_fit(jg.glasso(S, lam)) for lam in (0.05, 0.4))
    >>> jg.plot.compute_layout(dense, sparse).shape
    (8, 2)
    """
    if not networks:
        raise TypeError("compute_layout needs at least one Selection or Network.")
    return network_layout.compute_layout(*map(resolve_network, networks))


def network(
    selection: Selection | Network,
    ax: Axes | None = None,
    names: bool | Iterable[Any] | None = None,
    *,
    layout: Any = None,
    legend: bool = True,
) -> Axes:
    """Draw a network, with its modules, labels and legends.

    Each module has its own color, and its number is that of `modules()`. Singletons are gray.
    Positive edges are blue and negative edges red, and their width and opacity increase with the
    absolute partial correlation. At most the 4,000 strongest edges are drawn. A note in the figure
    says which edges, names and module numbers are omitted.

    Parameters
    ----------
    selection : Selection or Network
        A result of `select`, or a network such as that of `Network.from_fit`.
    ax : matplotlib.axes.Axes or None, default=None
        The axes to draw on. With None, a pyplot figure is created.
    names : bool, iterable of names or None, default=None
        The variables to label: all, none or those listed. With None, all are labeled if there are
        at most 60, and otherwise up to 20 hubs, which are the variables of highest strength.
    layout : array-like of shape (p, 2), mapping or None, default=None
        The positions, in the order of the variables or by name. With None, those of
        `compute_layout` are used.
    legend : bool, default=True
        Whether to draw the legends of the modules and the edges.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.

    Raises
    ------
    TypeError
        If `selection` is neither a `Selection` nor a `Network`.
    ValueError
        If `names` or `layout` does not match the variables.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> S = jg.correlation(jg.datasets.make_modular(200, [2, 2], c=0.6).X)
    >>> ax = jg.plot.network(jg.Network.from_fit(jg.glasso(S, 0.3), ["a", "b", "c", "d"]))
    >>> [label.get_text() for label in ax.texts]  # the names and the module numbers
    ['a', 'b', 'c', 'd', '0', '1']
    >>> pyplot.close(ax.figure)
    """
    graph = resolve_network(selection)
    positions, nodes = resolve_layout(layout, [graph]), resolve_names(names, graph)
    panel = GraphPanel(get_or_create_graph_axes(ax, positions), positions, legend)
    view = create_view(panel, graph, nodes, graph.compute_strength())
    note_lines = panel.wrap_notes([*describe_support(selection), *view.notes])
    edge_scale = EdgeScale.from_networks([graph], panel.font_size)
    draw_view(panel, view, edge_scale, len(note_lines))
    if legend:
        if graph.n_edges:
            panel.add_legend("Partial correlation", edge_scale.list_legend_entries(), at_top=False)
        add_module_legend(panel, view)
    panel.add_annotations(note_lines)
    return panel.ax


def resolve_layout(layout: Any, graphs: list[Network]) -> Positions:
    """Return the validated positions of `layout`, or the shared layout if it is None."""
    if layout is None:
        return network_layout.compute_layout(*graphs)
    names = graphs[0].names
    if isinstance(layout, Mapping):
        if missing_names := [name for name in names if name not in layout]:
            raise ValueError(f"layout has no position for {format_names(missing_names)}.")
        layout = [layout[name] for name in names]
    positions = np.asarray(layout, float)
    if positions.shape != (len(names), 2):
        raise ValueError(f"layout must have shape ({len(names)}, 2), not {positions.shape}.")
    is_finite = np.isfinite(positions).all(axis=1)
    if invalid_names := [names[i] for i in np.flatnonzero(~is_finite).tolist()]:
        raise ValueError(f"layout is not finite for {format_names(invalid_names)}.")
    return positions


def resolve_names(names: Any, graph: Network) -> Indices | None:
    """Return the nodes that `names` selects, or None if the hubs are to be labeled."""
    if names is None:
        return np.arange(graph.n_nodes) if graph.n_nodes <= MAX_LABELED_NODES else None
    if isinstance(names, bool | np.bool_):
        return np.arange(graph.n_nodes if names else 0)
    names = [names] if isinstance(names, str) else list(names)
    indices = {name: index for index, name in enumerate(graph.names)}
    if unknown_names := [name for name in names if name not in indices]:
        raise ValueError(f"names has unknown variables: {format_names(unknown_names)}.")
    return np.unique([indices[name] for name in names]).astype(int)


def describe_support(selection: Selection | Network) -> list[str]:
    """Return a note if the selection is not supported."""
    return [] if getattr(selection, "supported", True) else ["The data support no modules."]


def describe_network(graph: Network) -> str:
    """Count the variables, the edges and the modules."""
    counts = format_count(graph.n_nodes, "variable"), format_count(graph.n_edges, "edge")
    return ", ".join([*counts, graph.describe_modules()])


def create_view(
    panel: GraphPanel,
    graph: Network,
    labeled_nodes: Indices | None,
    strength: np.ndarray,
    strength_name: str = "strength",
) -> NetworkView:
    """Choose the names and the module numbers for which `panel` has space."""
    area, styles = (panel.width - panel.legend_width) * panel.height, assign_styles(graph.labels)
    notes = describe_drawn_edges(graph) if graph.n_edges else ["The network has no edges."]
    if labeled_nodes is None:
        hub_count = int(np.clip(area / AREA_PER_HUB, *HUB_COUNT_RANGE))
        hub_count = min(hub_count, graph.n_nodes // MIN_NODES_PER_HUB, np.count_nonzero(strength))
        labeled_nodes = np.argsort(-strength, kind="stable")[:hub_count]
        if hub_count:
            notes.append(
                f"Names: the {hub_count} of {graph.n_nodes:,} variables with the highest "
                f"{strength_name}."
            )
    modules = rank_modules(graph.labels)
    max_count = int(
        np.clip(area / AREA_PER_MODULE_NUMBER, MODULES_PER_MARKER, MAX_NUMBERED_MODULES)
    )
    if len(modules) > max_count:
        notes.append(f"Numbers: the {max_count} largest of {graph.describe_modules()}.")
    numbered_modules = modules[: max_count if graph.n_modules > 1 else 0]
    return NetworkView(graph, styles, labeled_nodes, numbered_modules, notes)


def draw_view(
    panel: GraphPanel, view: NetworkView, edge_scale: EdgeScale, note_line_count: int
) -> None:
    """Draw the edges, the nodes, the names and the module numbers."""
    graph, nodes, positions = view.graph, view.labeled_nodes, panel.positions
    scale = panel.set_limits(note_line_count)
    spacing = scale * _compute_spacing(positions)
    styles, all_labels = view.styles[graph.labels], format_labels(graph.names)
    labels = [all_labels[node] for node in nodes]
    panel.draw_edges(graph, edge_scale)
    diameter = min(RELATIVE_NAMED_DIAMETER * spacing, MAX_NAMED_DIAMETER * panel.font_size)
    inner_size = _compute_inner_font_size(labels, diameter) if len(nodes) == graph.n_nodes else 0
    if inner_size >= MIN_INNER_FONT_SIZE:
        font_size = min(inner_size, panel.font_size + 1)
        panel.draw_nodes(styles, diameter * max(font_size / inner_size, 0.7), has_shapes=False)
        panel.label_inside(nodes, labels, styles, font_size)
    else:
        diameter = np.interp(spacing, SPACINGS, DIAMETERS)
        markers, is_subset = panel.draw_nodes(styles, diameter, True), len(nodes) < graph.n_nodes
        if is_subset:
            outline_widths = np.array(markers.get_linewidth())
            outline_widths[nodes] = HUB_OUTLINE_WIDTH
            markers.set_linewidth(outline_widths.tolist())
        needs_leaders = is_subset or len(nodes) > MAX_LABELS_WITHOUT_LEADERS
        font_size = panel.font_size - np.interp(len(nodes), [12, 20, 60, 150], [0, 0.7, 1.5, 3])
        panel.label_outside(nodes, labels, max(font_size, 4), LEADER_LENGTH * needs_leaders)
    for module in view.numbered_modules:
        members, style = positions[graph.labels == module], int(view.styles[module])
        width = scale * np.ptp(members, axis=0).min()
        is_small = len(members) < MIN_COVERED_MODULE_SIZE or width < MIN_COVERED_MODULE_WIDTH
        panel.add_badge(str(module), np.median(members, axis=0), style, is_small)


def _compute_spacing(positions: Positions) -> float:
    distances = np.max(KDTree(positions).query(positions, 2)[0], axis=1)
    return float(np.quantile(distances, SPACING_QUANTILE)) if len(positions) > 1 else np.inf


def _compute_inner_font_size(labels: list[str], diameter: float) -> float:
    """Return the largest font size at which each label fits into a node, or 0 for long labels."""
    if len(labels) > MAX_LABELED_NODES or max(map(len, labels)) > MAX_INNER_LABEL_LENGTH:
        return 0
    return INNER_TEXT_FRACTION * diameter / max(measure_text_width(labels), 1.2)


def add_module_legend(panel: GraphPanel, view: NetworkView) -> None:
    """List the modules with their sizes, and count those for which there is no space."""
    sizes, marker_size = np.bincount(view.graph.labels), 0.8 * panel.font_size
    modules = rank_modules(view.graph.labels)
    singleton_count = view.graph.n_singletons
    row_count = max(
        min(panel.legend_row_count - 3 - bool(singleton_count), MAX_NUMBERED_MODULES + 1), 2
    )
    listed_modules = modules if len(modules) <= row_count else modules[: row_count - 1]
    entries = [
        (
            create_marker_handle(int(view.styles[module]), marker_size, panel.has_shapes),
            f"{module} ({sizes[module]:,})",
        )
        for module in listed_modules
    ]
    if len(listed_modules) < len(modules):
        entries.append((Line2D([], [], ls=""), f"and {len(modules) - len(listed_modules):,} more"))
    if singleton_count:
        entries.append(
            (create_marker_handle(-1, marker_size), format_count(singleton_count, "singleton"))
        )
    panel.add_legend("Module (size)", entries, at_top=True)

"""The drawing of a network with one node for each module."""

import numpy as np
from matplotlib.axes import Axes
from scipy.sparse import csr_array, triu

from jaxglasso.networks.layout import compute_disk_layout, sum_between_groups
from jaxglasso.networks.network import Network, resolve_network
from jaxglasso.plot.graph_panel import (
    LEADER_LENGTH,
    EdgeScale,
    GraphPanel,
    describe_drawn_edges,
    get_or_create_graph_axes,
)
from jaxglasso.plot.networks import describe_support
from jaxglasso.plot.style import create_marker_handle, rank_modules
from jaxglasso.plot.text import format_count, format_labels
from jaxglasso.selection.result import Selection
from jaxglasso.utils.array_types import Indices, Vector
from jaxglasso.utils.validation import validate_integer

RELATIVE_GAP = 1.1  # added to each module's radius for the layout, relative to the mean radius
MAX_DIAMETER = 60  # in points
MAX_LINE_WIDTH, LEGEND_WIDTH = 0.5, 12.5  # relative to the font size
MIN_NUMBER_SIZE, DIGIT_WIDTH = 4.5, 0.7  # in points, and relative to the font size
MAX_HUB_COUNT, AREA_PER_HUB = 12, 12_000  # in square points


def module_network(
    selection: Selection | Network,
    ax: Axes | None = None,
    *,
    max_modules: int = 100,
    legend: bool = True,
) -> Axes:
    """Draw a network with one node for each module, which suits thousands of variables.

    A node's area is proportional to the size of its module, and the largest modules are labeled
    with their hub, the variable of highest strength. An edge's width shows the sum of the absolute
    partial correlations between two modules, and its color the sign of their signed sum.
    Singletons are not drawn. A note in the figure says what is omitted.

    Parameters
    ----------
    selection : Selection or Network
        A result of `select`, or a network such as that of `Network.from_fit`.
    ax : matplotlib.axes.Axes or None, default=None
        The axes to draw on. With None, a pyplot figure is created.
    max_modules : int, default=100
        The maximum number of modules to draw, at least 1. The largest are drawn.
    legend : bool, default=True
        Whether to draw the legends of the sizes and the edges.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.

    Raises
    ------
    TypeError
        If `selection` is neither a `Selection` nor a `Network`.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> S = jg.correlation(jg.datasets.make_modular(200, [5, 4, 3], c=0.6).X)
    >>> ax = jg.plot.module_network(jg.Network.from_fit(jg.glasso(S, 0.1)))
    >>> [label.get_text() for label in ax.texts[:3]]
    ['0', '1', '2']
    >>> pyplot.close(ax.figure)
    """
    graph, max_modules = resolve_network(selection), validate_integer(max_modules, "max_modules", 1)
    sizes = np.bincount(graph.labels)
    modules = rank_modules(graph.labels)[:max_modules]
    notes = describe_support(selection)
    if len(modules) < graph.n_modules:
        drawn = f"the {len(modules)} largest" if len(modules) else "none"
        notes.append(f"The network has {graph.describe_modules()}. Drawn: {drawn}.")
    if not len(modules):
        positions = np.zeros((0, 2))
        panel = GraphPanel(get_or_create_graph_axes(ax, np.zeros((1, 2))), positions, False)
        panel.add_annotations(panel.wrap_notes(notes))
        return panel.ax

    summary, radii = _contract_modules(graph, modules), np.sqrt(sizes[modules])
    positions = compute_disk_layout(abs(summary.to_scipy()), radii + RELATIVE_GAP * radii.mean())
    panel = GraphPanel(get_or_create_graph_axes(ax, positions), positions, legend, LEGEND_WIDTH)
    hub_count = int(np.clip(panel.width * panel.height / AREA_PER_HUB, 3, MAX_HUB_COUNT))
    hub_count = min(hub_count, len(modules))
    scope = "each module" if hub_count == len(modules) else f"the {hub_count} largest modules"
    notes += [
        *describe_drawn_edges(summary),
        f"Names: the variable with the highest strength in {scope}.",
    ]
    note_lines = panel.wrap_notes(notes)
    scale = min(panel.set_limits(len(note_lines), radii), MAX_DIAMETER / (2 * radii[0]))
    edge_scale = EdgeScale.from_networks([summary], panel.font_size)._replace(
        max_width=MAX_LINE_WIDTH * panel.font_size
    )
    panel.draw_edges(summary, edge_scale)
    panel.draw_nodes(modules, 2 * scale * radii, has_shapes=False)
    _label_modules(panel, graph, modules, hub_count)
    if legend:
        if summary.n_edges:
            title = "Sum of absolute\npartial correlations,\nwith the net sign"
            panel.add_legend(title, edge_scale.list_legend_entries(), at_top=False)
        _add_size_legend(panel, sizes[modules], scale)
    panel.add_annotations(note_lines)
    return panel.ax


def _contract_modules(graph: Network, modules: Indices) -> Network:
    """Return the network of `modules`, whose weights are sums with the sign of the signed sum."""
    matrix = graph.to_scipy().astype(float)
    totals, signed_totals = (
        sum_between_groups(csr_array(values), graph.labels)[modules][:, modules]
        for values in (abs(matrix), matrix)
    )
    upper = triu(totals - 2 * totals.multiply(signed_totals < 0), 1).tocoo()
    return Network(modules.tolist(), upper.row, upper.col, upper.data, np.arange(len(modules)))


def _label_modules(panel: GraphPanel, graph: Network, modules: Indices, hub_count: int) -> None:
    """Write each module's number, inside its node if it fits, and the hubs' names."""
    numbers = np.array([str(module) for module in modules])
    font_sizes = panel.diameters / (DIGIT_WIDTH * np.maximum(np.char.str_len(numbers), 2) + 0.2)
    inside = np.flatnonzero(font_sizes >= MIN_NUMBER_SIZE)
    font_sizes = np.minimum(font_sizes, panel.font_size + 1)
    panel.label_inside(inside, numbers[inside].tolist(), modules[inside], font_sizes[inside])
    outside = np.setdiff1d(np.arange(len(modules)), inside)
    panel.label_outside(outside, numbers[outside].tolist(), MIN_NUMBER_SIZE + 0.5)
    strength, labels = graph.compute_strength(), format_labels(graph.names)
    hubs = [
        np.where(graph.labels == module, strength, -1).argmax() for module in modules[:hub_count]
    ]
    panel.label_outside(
        np.arange(hub_count), [labels[hub] for hub in hubs], panel.font_size - 0.5, LEADER_LENGTH
    )


def _add_size_legend(panel: GraphPanel, sizes: Vector, scale: float) -> None:
    """Show the smallest size, and the largest whose marker fits into the legend."""
    max_diameter = 3 * panel.font_size
    fitting_sizes = sizes[2 * scale * np.sqrt(sizes) <= max_diameter]
    if not len(fitting_sizes):
        fitting_sizes = np.array([max((max_diameter / (2 * scale)) ** 2, 1)], int)
    entries = [
        (create_marker_handle(-1, 2 * scale * size**0.5), format_count(size, "variable"))
        for size in np.unique([fitting_sizes.min(), fitting_sizes.max()])[::-1]
    ]
    row_height = entries[0][0].get_markersize() / panel.font_size
    panel.add_legend(
        "Module size",
        entries,
        at_top=True,
        handlelength=max(row_height, 1.2),
        labelspacing=max(row_height - 0.8, 0.3),
    )

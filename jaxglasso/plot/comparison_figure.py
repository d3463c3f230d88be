"""Several networks side by side, with one layout and one scale of the edges."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D

from jaxglasso.analysis.comparison import ComparisonResult
from jaxglasso.analysis.module_matching import find_matched_variables
from jaxglasso.networks.layout import reorder_network
from jaxglasso.networks.network import Network, resolve_network
from jaxglasso.plot.graph_panel import FULL_FIGURE, EdgeScale, GraphPanel, compute_aspect_ratio
from jaxglasso.plot.networks import (
    add_module_legend,
    create_view,
    describe_support,
    draw_view,
    resolve_layout,
    resolve_names,
)
from jaxglasso.plot.style import assign_styles, create_figure, rank_modules
from jaxglasso.plot.text import escape_unprintable, format_count, get_literal_properties
from jaxglasso.selection.result import Selection
from jaxglasso.utils.array_types import Labels

MAX_COLUMN_COUNT = 3
PANEL_WIDTH, PANEL_HEIGHT_RANGE, TITLE_HEIGHT = 5.2, (3.4, 5), 0.35  # in inches
HIGHLIGHT_COLOR = "#ffd92f"
HIGHLIGHT_MARGIN = 4  # in points, added to the width of the wider line


def comparison(
    networks: ComparisonResult | Iterable[Selection | Network] | Mapping[Any, Selection | Network],
    titles: Iterable[Any] | None = None,
    *,
    names: bool | Iterable[Any] | None = None,
    layout: Any = None,
    alpha: float = 0.05,
    figure: Figure | SubFigure | None = None,
) -> Any:
    """Draw networks side by side, with a shared layout and a common scale of the edges.

    Each panel has its network's own modules and module numbers. Modules are matched one to one with
    those of the first network by their overlap, and matched modules have the same color.

    Parameters
    ----------
    networks : ComparisonResult, or sequence or mapping of Selection or Network
        The networks, which have the same variables in any order. With a result of
        `compare_networks`, the figure has its p-values, and highlights the edges that differ.
    titles : sequence or None, default=None
        A title for each network. With None, they are the keys of a mapping, the `conditions` of a
        `JointSelection`, or else numbered.
    names : bool, iterable of names or None, default=None
        The variables to label, as in `network`. The hubs are those of the highest mean strength.
    layout : array-like of shape (p, 2), mapping or None, default=None
        The positions, by name or in the order of the first network's variables. With None, those
        of `compute_layout` for all networks are used.
    alpha : float, default=0.05
        An edge is highlighted if its `adjusted_p_value` is at most this level, in (0, 1).
    figure : matplotlib.figure.Figure, SubFigure or None, default=None
        An empty figure to draw on. With None, a pyplot figure is created.

    Returns
    -------
    matplotlib.figure.Figure or SubFigure
        The figure, whose `axes` are in the order of the networks.

    Raises
    ------
    TypeError
        If `networks` has none of these types.
    ValueError
        If there is no network, if their variables differ, or if another argument is invalid.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> S = jg.correlation(jg.datasets.make_modular(200, [4, 4], c=0.6).X)
    >>> networks = [jg.Network.from_fit(jg.glasso(S, lam)) for lam in (0.05, 0.4)]
    >>> figure = jg.plot.comparison(networks, ["dense", "sparse"])
    >>> [ax.get_title() for ax in figure.axes]
    ['dense', 'sparse']
    >>> pyplot.close(figure)
    """
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha}.")
    test = networks if isinstance(networks, ComparisonResult) else None
    items, titles = _list_items(networks, titles)
    graphs = [reorder_network(resolve_network(item), resolve_network(items[0])) for item in items]
    positions, nodes = resolve_layout(layout, graphs), resolve_names(names, graphs[0])
    target_figure, panels = _create_panels(
        figure, positions, len(graphs), has_heading=test is not None
    )
    strength = np.mean([graph.compute_strength() for graph in graphs], axis=0)
    views = [create_view(panels[0], graph, nodes, strength, "mean strength") for graph in graphs]
    note_lines = [
        panels[0].wrap_notes([_describe_size(view.graph), *describe_support(item), *view.notes])
        for item, view in zip(items, views, strict=True)
    ]
    edge_scale, styles = EdgeScale.from_networks(graphs, panels[0].font_size), _match_styles(graphs)
    for index, (panel, view) in enumerate(zip(panels, views, strict=True)):
        view = view._replace(styles=styles[index])
        draw_view(panel, view, edge_scale, max(map(len, note_lines)))
        entries = edge_scale.list_legend_entries() if edge_scale.max_weight else []
        if test is not None:
            entries += _highlight_edges(panel, test, alpha, edge_scale)
        if entries and panel is panels[-1]:
            panel.add_legend("Partial correlation", entries, at_top=False)
        add_module_legend(panel, view)
        panel.add_annotations(note_lines[index])
        panel.ax.set_title(
            titles[index],
            x=0.5 - 0.5 * panel.legend_width / panel.width,
            size=11,
            **get_literal_properties(titles),
        )
    if test is not None:
        target_figure.suptitle(_describe_test(test, alpha), size=9)
    return target_figure


def _list_items(networks: Any, titles: Iterable[Any] | None) -> tuple[list[Any], list[str]]:
    """Return the networks or selections, and their titles."""
    noun, keys = "Network", getattr(networks, "conditions", None)
    if isinstance(networks, ComparisonResult):
        noun, networks = "Group", networks.networks
    elif isinstance(networks, Mapping):
        keys, networks = list(networks), networks.values()
    elif not isinstance(networks, Iterable):
        raise TypeError(
            "networks must be a ComparisonResult, or a sequence or mapping of selections or "
            f"networks, not {type(networks).__name__}."
        )
    if not (items := list(networks)):
        raise ValueError("networks must have at least one network.")
    titles = keys if titles is None else titles
    if titles is None:
        titles = [f"{noun} {index + 1}" for index in range(len(items))]
    titles = [titles] if isinstance(titles, str) else list(titles)
    if len(titles) != len(items):
        raise ValueError(f"titles has {len(titles)} items for {len(items)} networks.")
    return items, list(map(escape_unprintable, titles))


def _create_panels(
    figure: Any, positions: np.ndarray, panel_count: int, has_heading: bool
) -> tuple[Any, list[GraphPanel]]:
    row_count = math.ceil(panel_count / MAX_COLUMN_COUNT)
    column_count = math.ceil(panel_count / row_count)
    bounds = {}
    if figure is None:
        panel_height = np.clip(0.7 + 3.6 * compute_aspect_ratio(positions), *PANEL_HEIGHT_RANGE)
        height = row_count * (panel_height + TITLE_HEIGHT) + has_heading * TITLE_HEIGHT
        figure = create_figure((column_count * PANEL_WIDTH, height))
        top = 1 - (1 + has_heading) * TITLE_HEIGHT / height
        bounds = FULL_FIGURE | {"top": top, "wspace": 0.02, "hspace": TITLE_HEIGHT / panel_height}
    grid = figure.add_gridspec(row_count, column_count, **bounds)
    axes = [figure.add_subplot(grid[index]) for index in range(panel_count)]
    return figure, [GraphPanel(ax, positions, has_legend=True) for ax in axes]


def _describe_size(graph: Network) -> str:
    return f"{format_count(graph.n_edges, 'edge')}, {graph.describe_modules()}."


def _match_styles(graphs: list[Network]) -> list[Labels]:
    """Return the style of each network's modules: that of its match in the first, or a new one."""
    reference = graphs[0].labels
    styles = [assign_styles(reference)]
    for graph in graphs[1:]:
        matches, is_matched = (
            np.full(graph.n_modules, -1),
            find_matched_variables(reference, graph.labels),
        )
        matches[graph.labels[is_matched]] = styles[0][reference[is_matched]]
        unmatched = [module for module in rank_modules(graph.labels) if matches[module] < 0]
        matches[unmatched] = max(map(max, styles)) + 1 + np.arange(len(unmatched))
        styles.append(matches)
    return styles


def _highlight_edges(
    panel: GraphPanel, test: ComparisonResult, alpha: float, edge_scale: EdgeScale
) -> list[tuple[Line2D, str]]:
    """Draw a band below each pair that differs, and return its legend entry if there is any."""
    edges = test.significant_edges(alpha)
    if edges.empty:
        return []
    positions = dict(zip(test.networks[0].names, panel.positions, strict=True))
    pairs = zip(edges["source"], edges["target"], strict=True)
    segments = [[positions[source], positions[target]] for source, target in pairs]
    widths = edge_scale.compute_widths(edges[["first", "second"]].abs().max(axis=1).to_numpy())
    bands = LineCollection(
        segments, colors=HIGHLIGHT_COLOR, lw=widths + HIGHLIGHT_MARGIN, zorder=0.5
    )
    panel.ax.add_collection(bands, autolim=False)
    return [(Line2D([], [], color=HIGHLIGHT_COLOR, lw=5, solid_capstyle="butt"), "differs")]


def _describe_test(test: ComparisonResult, alpha: float) -> str:
    count = len(test.significant_edges(alpha))
    return (
        f"Structure: p = {test.structure_p_value:.3g}. "
        f"Global strength: p = {test.strength_p_value:.3g}. "
        f"{count:,} {'edge differs' if count == 1 else 'edges differ'} at adjusted p ≤ {alpha:g}. "
        f"Permutations: {test.n_permutations:,}."
    )

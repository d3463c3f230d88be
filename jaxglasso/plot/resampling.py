"""Plots of the bootstrap, and of the case-dropping bootstrap."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from jaxglasso.analysis.bootstrap_result import BootstrapResult
from jaxglasso.analysis.stability import StabilityResult
from jaxglasso.plot.networks import MAX_LABELED_NODES
from jaxglasso.plot.style import (
    LINE_COLORS,
    MARKERS,
    assign_styles,
    draw_markers,
    draw_row_grid,
    get_or_create_axes,
    hide_outer_spines,
    rank_modules,
)
from jaxglasso.plot.text import (
    add_note_below,
    compute_figure_height,
    format_edge_labels,
    format_labels,
    format_measure,
    set_row_labels,
)
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.validation import validate_integer

MAX_VECTOR_EDGES = 2000  # more intervals are rasterized, to keep PDF and SVG files small
MAX_MODULE_ROWS = 40
ROW_JITTER, JITTER_STEP = 0.45, 0.618034  # the steps spread consecutive variables evenly


def edge_stability(result: BootstrapResult, ax: Axes | None = None, max_edges: int = 60) -> Axes:
    """Plot each edge's estimate and bootstrap interval, colored by its selection frequency.

    Every edge of the full-data fit is drawn, in order of partial correlation.

    Parameters
    ----------
    result : BootstrapResult
        A result of `bootstrap`.
    ax : matplotlib.axes.Axes or None, default=None
        The axes to draw on. With None, a pyplot figure is created.
    max_edges : int, default=60
        The maximum number of edges for which names are shown, at least 0. If there are more
        edges, all are drawn without names, and the axis label says so.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.

    Raises
    ------
    TypeError
        If `result` is not a `BootstrapResult`.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, [2, 2], c=0.6).X
    >>> ax = jg.plot.edge_stability(jg.bootstrap(X, 0.3, n_resamples=5))
    >>> sorted(label.get_text() for label in ax.get_yticklabels())
    ['0 – 1', '2 – 3']
    >>> pyplot.close(ax.figure)
    """
    _check_result_type(result, BootstrapResult, "bootstrap")
    edges, max_edges = result.edges(), validate_integer(max_edges, "max_edges", 0)
    edges = edges.loc[edges["partial_correlation"] != 0]
    edges = edges.sort_values("partial_correlation", ascending=False)
    has_names, rows = len(edges) <= max_edges, np.arange(len(edges))
    ax = get_or_create_axes(ax, (6.5, compute_figure_height(len(edges)) if has_names else 5))
    is_rasterized = len(edges) > MAX_VECTOR_EDGES
    line_style = {"color": "0.6", "lw": 1.5} if has_names else {"color": "0.78", "lw": 0.6}
    ax.hlines(rows, edges["lower"], edges["upper"], rasterized=is_rasterized, **line_style)
    if has_names:
        pairs = zip(edges["source"], edges["target"], strict=True)
        set_row_labels(ax, format_edge_labels(result.names, pairs))
    else:
        ax.set(yticks=[], ylabel=f"{len(edges):,} edges, in order of partial correlation")
        ax.margins(y=0.02)
        ax.invert_yaxis()
    markers = ax.scatter(
        edges["partial_correlation"],
        rows,
        s=25 if has_names else 9,
        c=edges["frequency"],
        cmap="viridis_r",
        vmin=0,
        vmax=1,
        lw=0,
        zorder=2,
        rasterized=is_rasterized,
    )
    ax.axvline(0, color="0.2", lw=0.6)
    ax.set_xlabel(f"partial correlation, with its {100 * result.level:g}% bootstrap interval")
    hide_outer_spines(ax)
    if edges.empty:
        add_note_below(ax, "The network has no edges.")
    colorbar_label = f"fraction of {result.n_resamples:,} resamples\nwith the edge"
    ax.figure.colorbar(markers, ax=ax, label=colorbar_label, shrink=0.7)
    return ax


def module_stability(
    result: BootstrapResult, ax: Axes | None = None, *, max_variables: int = MAX_LABELED_NODES
) -> Axes:
    """Plot the fraction of bootstrap resamples that keep each variable in its module.

    Each variable has a row, grouped by module. If there are too many, each of the 40 largest
    modules has a row, with a point for each variable and a bar at their median.

    Parameters
    ----------
    result : BootstrapResult
        A result of `bootstrap`.
    ax : matplotlib.axes.Axes or None, default=None
        The axes to draw on. With None, a pyplot figure is created.
    max_variables : int, default=60
        The maximum number of variables for which each has a row, at least 0.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.

    Raises
    ------
    TypeError
        If `result` is not a `BootstrapResult`.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, [2, 2], c=0.6).X
    >>> ax = jg.plot.module_stability(jg.bootstrap(X, 0.3, n_resamples=5))
    >>> ax.collections[0].get_offsets()[:, 0].tolist()
    [1.0, 1.0, 1.0, 1.0]
    >>> pyplot.close(ax.figure)
    """
    _check_result_type(result, BootstrapResult, "bootstrap")
    graph, values = result.network, result.module_stability
    has_names = graph.n_nodes <= validate_integer(max_variables, "max_variables", 0)
    modules = rank_modules(graph.labels)
    modules = modules if has_names else modules[:MAX_MODULE_ROWS]
    groups = {f"module {module}": np.flatnonzero(graph.labels == module) for module in modules}
    if graph.n_singletons:
        groups["singletons"] = np.flatnonzero(np.bincount(graph.labels)[graph.labels] == 1)
    row_count = graph.n_nodes if has_names else len(groups)
    ax = get_or_create_axes(ax, (5.5, compute_figure_height(row_count)))
    if has_names:
        groups = {
            key: nodes[np.argsort(-values[nodes], kind="stable")] for key, nodes in groups.items()
        }
    nodes, sizes = np.concatenate(list(groups.values())), list(map(len, groups.values()))
    rows = np.arange(len(nodes))
    if not has_names:
        rows = np.repeat(range(len(groups)), sizes) + ROW_JITTER * (rows * JITTER_STEP % 1 - 0.5)
    styles = assign_styles(graph.labels)[graph.labels[nodes]]
    draw_markers(ax, values[nodes], rows, styles, 5.5 if has_names else 3.5, has_shapes=False)
    notes = []
    if has_names:
        labels = format_labels(graph.names)
        set_row_labels(ax, [labels[node] for node in nodes])
        _label_row_groups(ax, list(groups), sizes)
    else:
        set_row_labels(ax, [f"{key} ({len(nodes):,})" for key, nodes in groups.items()])
        medians, rows = (
            [np.median(values[nodes]) for nodes in groups.values()],
            np.arange(len(groups)),
        )
        ax.vlines(medians, rows - 0.47, rows + 0.47, color="black", lw=1.2, zorder=1.5)
        notes.append("Points: variables. Bars: medians.")
        if len(modules) < graph.n_modules - graph.n_singletons:
            notes.append(f"Shown: the {len(modules)} largest of {graph.describe_modules()}.")
    ax.set_xlim(-0.03, 1.03)
    ax.set_xlabel(f"fraction of {result.n_resamples:,} resamples in the same module")
    draw_row_grid(ax)
    hide_outer_spines(ax)
    add_note_below(ax, *notes)
    return ax


def _label_row_groups(ax: Axes, titles: list[str], sizes: list[int]) -> None:
    """Separate consecutive groups of rows by lines, and name them on the right."""
    ends = np.cumsum(sizes) - 0.5
    for end in ends[:-1]:
        ax.axhline(end, color="0.6", lw=0.6)
    group_axis = ax.secondary_yaxis("right")
    group_axis.set_yticks(
        ends - np.divide(sizes, 2), titles, size=ax.get_yticklabels()[0].get_fontsize()
    )
    group_axis.tick_params(length=0)
    group_axis.spines["right"].set_visible(False)


def stability(
    result: StabilityResult, ax: Axes | None = None, *, measures: str | Iterable[str] | None = None
) -> Axes:
    """Plot how well each measure correlates with that of the full data as rows are dropped.

    A line is the mean correlation, and its band holds 95% of the subsamples. The legend has the CS
    coefficients, and a dashed line marks the correlation that defines them.

    Parameters
    ----------
    result : StabilityResult
        A result of `compute_stability`.
    ax : matplotlib.axes.Axes or None, default=None
        The axes to draw on. With None, a pyplot figure is created.
    measures : str, iterable of str or None, default=None
        Keys of `result.cs_coefficient`. With None, all are drawn.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.

    Raises
    ------
    TypeError
        If `result` is not a `StabilityResult`.
    ValueError
        If `result` lacks one of `measures`.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, [4, 4], c=0.6).X
    >>> result = jg.compute_stability(X, jg.select(X, "ebic"), 10, drop_fractions=[0.1, 0.2])
    >>> ax = jg.plot.stability(result, measures="edge")
    >>> ax.get_legend().texts[0].get_text()
    'edge (CS = 0.20)'
    >>> pyplot.close(ax.figure)
    """
    _check_result_type(result, StabilityResult, "compute_stability")
    available = list(result.cs_coefficient)
    measures = (
        available
        if measures is None
        else [measures]
        if isinstance(measures, str)
        else list(measures)
    )
    if unknown_names := [name for name in measures if name not in available]:
        raise ValueError(
            f"result has no measure {format_names(unknown_names)}. "
            f"Choose from {format_names(available)}."
        )
    ax, table = get_or_create_axes(ax, (6, 4.2)), result.table()
    for measure in measures:
        rows, index = table[table["measure"] == measure], available.index(measure)
        fractions, color = rows["drop_fraction"], LINE_COLORS[index]
        label = f"{format_measure(measure)} (CS = {result.cs_coefficient[measure]:.2f})"
        ax.plot(fractions, rows["mean"], marker=MARKERS[index], ms=4, color=color, label=label)
        ax.fill_between(fractions, rows["lower"], rows["upper"], color=color, alpha=0.13, lw=0)
    threshold = result.min_correlation
    ax.axhline(threshold, color="0.2", ls="--", lw=0.8, label=f"CS threshold ({threshold:g})")
    ax.set(xlabel="rows dropped", ylabel="correlation with the full data")
    ax.set_ylim(min(ax.get_ylim()[0], threshold - 0.1), 1.02)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(fontsize=8, frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    hide_outer_spines(ax)
    add_note_below(ax, "Lines: means. Bands: 95% of the subsamples.")
    return ax


def _check_result_type(result: object, expected_type: type, function_name: str) -> None:
    if not isinstance(result, expected_type):
        raise TypeError(
            f"result must be the {expected_type.__name__} that {function_name} returns, "
            f"not {type(result).__name__}."
        )

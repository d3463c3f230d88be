"""The plot of centralities, with one panel for each measure."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator
from scipy.sparse.csgraph import connected_components

from jaxglasso.analysis.bootstrap_result import BootstrapResult
from jaxglasso.networks.centrality import compute_measures, validate_measures
from jaxglasso.networks.network import Network, resolve_network
from jaxglasso.plot.style import (
    NOTE_COLOR,
    assign_styles,
    create_figure,
    create_marker_handle,
    draw_markers,
    draw_row_grid,
    hide_outer_spines,
)
from jaxglasso.plot.text import (
    NOTE_FONT_SIZE,
    compute_figure_height,
    format_labels,
    format_measure,
    get_size_in_points,
    set_row_labels,
    wrap_notes,
)
from jaxglasso.selection.result import Selection
from jaxglasso.utils.validation import validate_integer

DEFAULT_MEASURES = ("strength", "expected_influence", "closeness", "betweenness")


def centrality(
    result: Selection | Network | BootstrapResult,
    measures: str | Iterable[str] | None = None,
    *,
    max_variables: int = 40,
    figure: Figure | SubFigure | None = None,
) -> Any:
    """Plot the centralities of the variables, with one panel for each measure.

    The variables are in descending order of the first measure, and have the colors of their
    modules. The values are those of `compute_centrality`, and are not standardized.

    Parameters
    ----------
    result : Selection, Network or BootstrapResult
        The network. With a result of `bootstrap`, each value has its interval.
    measures : str, iterable of str or None, default=None
        Measures of `compute_centrality`. With None, they are strength, expected influence,
        closeness and betweenness. Harmonic closeness then replaces closeness if the network is
        disconnected, which makes every closeness 0.
    max_variables : int, default=40
        The maximum number of variables, at least 1. If there are more, those highest in the first
        measure are shown, and a note says so.
    figure : matplotlib.figure.Figure, SubFigure or None, default=None
        An empty figure to draw on. With None, a pyplot figure is created.

    Returns
    -------
    matplotlib.figure.Figure or SubFigure
        The figure, whose `axes` are in the order of `measures`.

    Raises
    ------
    TypeError
        If `result` has none of these types.
    ValueError
        If `measures` is empty or has an unknown name.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> S = jg.correlation(jg.datasets.make_modular(200, [4, 4], c=0.6).X)
    >>> network = jg.Network.from_fit(jg.glasso(S, 0.1))
    >>> figure = jg.plot.centrality(network, ["strength", "bridge_strength"])
    >>> [ax.get_xlabel() for ax in figure.axes]
    ['strength', 'bridge strength']
    >>> pyplot.close(figure)
    """
    graph = resolve_network(result)
    max_variables = validate_integer(max_variables, "max_variables", 1)
    measures = _choose_measures(graph) if measures is None else validate_measures(measures)
    if not measures:
        raise ValueError("measures must name at least one measure.")
    notes = []
    if isinstance(result, BootstrapResult):
        table = result.centrality(measures)[["estimate", "lower", "upper"]]
        values = table.to_numpy().reshape(len(measures), graph.n_nodes, 3)
        notes.append(
            f"Lines: {100 * result.level:g}% intervals of {result.n_resamples:,} resamples."
        )
    else:
        values = np.array(list(compute_measures(graph, measures).values()))[..., None]
    nodes = np.argsort(-values[0, :, 0], kind="stable")[:max_variables]
    if len(nodes) < graph.n_nodes:
        notes.append(
            f"Shown: the {len(nodes):,} of {graph.n_nodes:,} variables with the highest "
            f"{format_measure(measures[0])}."
        )

    if figure is None:
        size = (min(2.6 + 1.1 * len(measures), 10), compute_figure_height(len(nodes)))
        figure = create_figure(size)
    axes = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    styles = assign_styles(graph.labels)[graph.labels[nodes]]
    for ax, measure, measure_values in zip(axes, measures, values, strict=True):
        _draw_values(ax, measure_values[nodes], styles)
        ax.set_xlabel(format_measure(measure), size=9)
    labels = format_labels(graph.names)
    set_row_labels(axes[0], [labels[node] for node in nodes])
    if graph.n_modules > 1:
        _add_module_legend(axes[-1], styles)
    if notes:
        lines = wrap_notes(notes, sum(get_size_in_points(ax)[0] for ax in axes), NOTE_FONT_SIZE)
        figure.supxlabel("\n".join(lines), size=NOTE_FONT_SIZE, color=NOTE_COLOR)
    return figure


def _choose_measures(graph: Network) -> tuple[str, ...]:
    if connected_components(graph.to_scipy(), directed=False)[0] == 1:
        return DEFAULT_MEASURES
    return tuple(name.replace("closeness", "harmonic_closeness") for name in DEFAULT_MEASURES)


def _draw_values(ax: Axes, values: np.ndarray, styles: np.ndarray) -> None:
    """Draw rows of an estimate and, if there are three columns, of its two bounds."""
    rows = np.arange(len(values))
    draw_markers(ax, values[:, 0], rows, styles, 5.5)
    if values.shape[1] > 1:
        ax.hlines(rows, values[:, 1], values[:, 2], color="0.45", lw=1.1, zorder=1.5)
    draw_row_grid(ax)
    ax.margins(x=0.1)
    ax.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:,g}".replace("-", "−"))
    ax.tick_params(axis="x", labelsize=7.5)
    ax.tick_params(axis="y", length=0)
    hide_outer_spines(ax)


def _add_module_legend(ax: Axes, styles: np.ndarray) -> None:
    styles = np.array(sorted(set(styles.tolist()), key=lambda style: (style < 0, style)))
    ax.legend(
        [create_marker_handle(style, 5) for style in styles],
        ["singleton" if style < 0 else str(style) for style in styles],
        title="Module",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=7.5,
        title_fontsize=8.5,
        handletextpad=0.1,
        labelspacing=0.3,
    )

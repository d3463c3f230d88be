"""Plots against λ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator, NullFormatter

from jaxglasso.execution.fit import Fit
from jaxglasso.plot.style import (
    LINE_COLORS,
    POSITIVE_COLOR,
    get_or_create_axes,
    hide_outer_spines,
)
from jaxglasso.plot.text import add_note_below, format_edge_labels, get_literal_properties
from jaxglasso.selection.result import Selection
from jaxglasso.utils.array_types import LamGrid

CURVE_COLOR = "#b35900"
LOG_SPACING_TOL = 0.01  # allows for the rounding of a geometric grid
LEGEND_EDGE_COUNT = 8


def selection_curve(selection: Selection, ax: Axes | None = None) -> Axes:
    """Plot the mean score against λ, and mark the selected λ.

    With several splits, a band shows one standard deviation. If `selection.curve` differs from the
    mean score, it is drawn as a second line. The λ axis is logarithmic for a geometric grid.

    Parameters
    ----------
    selection : Selection
        A result of `select`. Its `curve_labels` label the axes.
    ax : matplotlib.axes.Axes or None, default=None
        The axes to draw on. With None, a pyplot figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the scores.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> selection = jg.select(jg.datasets.make_modular(200, [4, 4], c=0.6).X, "ebic")
    >>> ax = jg.plot.selection_curve(selection)
    >>> ax.get_xscale()
    'log'
    >>> pyplot.close(ax.figure)
    """
    ax, curve_labels = get_or_create_axes(ax, figsize=(5.5, 4)), selection.curve_labels
    order = np.argsort(selection.lams)
    lams, scores = selection.lams[order], np.ma.masked_invalid(selection.scores[:, order])
    mean, std, curve = scores.mean(axis=0), scores.std(axis=0), selection.curve[order]
    split_count = len(scores)
    mean_label = f"mean of {split_count} splits ± sd" if split_count > 1 else None
    ax.plot(lams, mean, "o-", ms=3, color=POSITIVE_COLOR, label=mean_label)
    if split_count > 1:
        ax.fill_between(lams, mean - std, mean + std, color=POSITIVE_COLOR, alpha=0.2, lw=0)
    ax.axvline(selection.lam, color="0.2", ls="--", lw=1, label=f"selected λ = {selection.lam:.3g}")
    is_curve_only = split_count == 1 and np.array_equal(scores[0].filled(np.nan), curve, True)
    ax.set(
        xlabel="λ",
        ylabel=curve_labels.curve
        if is_curve_only and curve_labels.has_separate_axis
        else curve_labels.score,
    )
    hide_outer_spines(ax)
    if _is_geometric_grid(lams):
        _set_log_scale(ax, lams)
    handles = ax.get_legend_handles_labels()[0]
    if not np.ma.allclose(np.ma.masked_invalid(curve), mean):
        curve_ax = ax
        if curve_labels.has_separate_axis:
            curve_ax = ax.twinx()
            curve_ax.set_ylabel(curve_labels.curve, color=CURVE_COLOR)
            curve_ax.tick_params(axis="y", labelcolor=CURVE_COLOR)
            curve_ax.spines["top"].set_visible(False)
            ax.yaxis.label.set_color(POSITIVE_COLOR)
            ax.tick_params(axis="y", labelcolor=POSITIVE_COLOR)
        handles += curve_ax.plot(lams, curve, color=CURVE_COLOR, label=curve_labels.curve)
    ax.legend(
        handles=handles,
        fontsize="small",
        frameon=False,
        ncols=2,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
    )
    return ax


def _set_log_scale(ax: Axes, lams: LamGrid) -> None:
    """Make the λ axis logarithmic, with plain decimals as labels."""
    ax.set_xscale("log")
    decade_count = np.log10(lams[-1] / lams[0])
    multiples = range(1, 10) if decade_count < 0.7 else (1, 2, 5) if decade_count < 2.5 else (1,)
    ax.xaxis.set_major_locator(LogLocator(subs=multiples))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def _is_geometric_grid(lams: LamGrid) -> bool:
    """Test whether at least 3 ascending λ have a constant ratio."""
    return bool(len(lams) > 2 and lams[0] > 0 and np.ptp(np.diff(np.log(lams))) < LOG_SPACING_TOL)


def coefficient_paths(
    fits: Fit,
    x: Any,
    names: Sequence[Any] | None = None,
    ax: Axes | None = None,
    max_edges: int = 500,
) -> Axes:
    """Plot each edge's partial correlation along a regularization path.

    Edges are ranked by their maximum absolute partial correlation. The 8 strongest are colored
    and named in the legend.

    Parameters
    ----------
    fits : Fit
        A result of `glasso_path` for one matrix, with `precision` of shape (n_lams, p, p).
    x : array-like of shape (n_lams,)
        The horizontal coordinate of each fit, usually its λ.
    names : sequence of length p or None, default=None
        The names of the variables. With None, their indices are used.
    ax : matplotlib.axes.Axes or None, default=None
        The axes to draw on. With None, a pyplot figure is created.
    max_edges : int, default=500
        The maximum number of edges to draw, at least 0.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the plot.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> S, lams = [[1.0, 0.5], [0.5, 1.0]], [0.4, 0.2, 0.1]
    >>> ax = jg.plot.coefficient_paths(jg.glasso_path(S, lams), lams, ["a", "b"])
    >>> ax.get_legend().texts[0].get_text()
    'a – b'
    >>> pyplot.close(ax.figure)
    """
    ax, order = get_or_create_axes(ax, figsize=(6.5, 4)), np.argsort(x)
    x, partial_correlation = np.asarray(x)[order], np.asarray(fits.partial_correlation)[order]
    max_weight = np.triu(np.nanmax(np.abs(partial_correlation), axis=0), 1)
    edge_count = min(max_edges, np.count_nonzero(max_weight))
    flat_indices = np.argsort(-max_weight, axis=None)[:edge_count]
    edges = np.column_stack(np.unravel_index(flat_indices, max_weight.shape))
    names = range(len(max_weight)) if names is None else list(names)
    unnamed_lines = [
        np.column_stack([x, partial_correlation[:, i, j]]) for i, j in edges[LEGEND_EDGE_COUNT:]
    ]
    ax.add_collection(LineCollection(unnamed_lines, colors="0.6", linewidths=0.6, alpha=0.5))
    named_edges = edges[:LEGEND_EDGE_COUNT]
    lines = [
        ax.plot(x, partial_correlation[:, i, j], color=color)[0]
        for (i, j), color in zip(named_edges, LINE_COLORS, strict=False)
    ]
    ax.axhline(0, color="0.2", lw=0.6)
    ax.set(xlabel="λ", ylabel="partial correlation")
    hide_outer_spines(ax)
    if len(edges):
        title = f"The {len(lines)} strongest edges" if len(lines) < len(edges) else None
        style = {"fontsize": "x-small", "title_fontsize": "small", "frameon": False, "title": title}
        legend = ax.legend(
            lines, [""] * len(lines), loc="upper left", bbox_to_anchor=(1, 1), **style
        )
        # `legend` omits a label that starts with an underscore, so the texts are set afterwards.
        labels = format_edge_labels(names, ((names[i], names[j]) for i, j in named_edges))
        for text, label in zip(legend.texts, labels, strict=True):
            text.set(text=label, **get_literal_properties([label]))
    if edge_count < (total_count := np.count_nonzero(max_weight)):
        add_note_below(ax, f"The {edge_count:,} strongest of {total_count:,} edges are drawn.")
    return ax

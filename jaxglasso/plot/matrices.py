"""The plot of a network as a matrix."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Rectangle

from jaxglasso.networks.network import Network, resolve_network
from jaxglasso.plot.networks import MAX_LABELED_NODES, describe_support
from jaxglasso.plot.style import NEGATIVE_COLOR, POSITIVE_COLOR, get_or_create_axes, module_colours
from jaxglasso.plot.text import (
    add_note_below,
    format_labels,
    get_literal_properties,
    get_size_in_points,
)
from jaxglasso.selection.result import Selection
from jaxglasso.utils.array_types import Indices, SquareMatrix

MAX_IMAGE_SIZE = 300  # pixels on each side; a larger matrix is pooled
COLOR_LIMIT_QUANTILE = (
    0.95  # of the pixels' weights, at which the scale of a large matrix saturates
)
COLORMAP = LinearSegmentedColormap.from_list(
    "signed", ["#67001f", NEGATIVE_COLOR, "white", POSITIVE_COLOR, "#053061"], N=255
)
STRIP_BOUNDS = (0, 1.008, 1, 0.022)  # of the modules' colors, relative to the axes
MATRIX_FRACTION = 0.75  # the part of the axes that the labels and the colorbar leave
NUMBER_FONT_SIZE, DIGIT_WIDTH = 7, 5.2  # in points


def matrix(selection: Selection | Network, ax: Axes | None = None) -> Axes:
    """Draw the matrix of partial correlations, ordered by module, and outline each module.

    A strip above the matrix has the colors and numbers of the modules. The variables are labeled
    if there are at most 60. Above 300 variables, each pixel shows the strongest edge of a block of
    the matrix, and a note says so.

    Parameters
    ----------
    selection : Selection or Network
        A result of `select`, or a network such as that of `Network.from_fit`.
    ax : matplotlib.axes.Axes or None, default=None
        The axes to draw on. With None, a pyplot figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the matrix.

    Raises
    ------
    TypeError
        If `selection` is neither a `Selection` nor a `Network`.

    Examples
    --------
    >>> from matplotlib import pyplot
    >>> import jaxglasso as jg
    >>> S = jg.correlation(jg.datasets.make_modular(200, [2, 2], c=0.6).X)
    >>> ax = jg.plot.matrix(jg.Network.from_fit(jg.glasso(S, 0.3)))
    >>> len(ax.patches)  # one outline for each module
    2
    >>> pyplot.close(ax.figure)
    """
    graph = resolve_network(selection)
    p, order = graph.n_nodes, np.argsort(graph.labels, kind="stable")
    ax, block_size = get_or_create_axes(ax, figsize=(6.5, 5.8)), math.ceil(p / MAX_IMAGE_SIZE)
    side_length = MATRIX_FRACTION * min(get_size_in_points(ax))
    is_pooled, has_names = block_size > 1, p <= MAX_LABELED_NODES
    pixels = _pool_by_magnitude(graph, np.argsort(order) // block_size)
    weights, quantile = np.abs(pixels[pixels != 0]), 1 if has_names else COLOR_LIMIT_QUANTILE
    color_limit = float(np.quantile(weights, quantile)) if len(weights) else 1
    start, end = -0.5, len(pixels) * block_size - 0.5
    image = ax.imshow(
        pixels,
        COLORMAP,
        vmin=-color_limit,
        vmax=color_limit,
        interpolation="none",
        extent=(start, end, end, start),
    )
    ax.set(xlim=(start, p - 0.5), ylim=(p - 0.5, start))
    _draw_module_outlines(ax, graph, linewidth=0.4 if is_pooled else 0.8)
    notes = describe_support(selection)
    if has_names:
        labels = np.array(format_labels(graph.names), object)[order].tolist()
        properties = get_literal_properties(labels)
        properties["size"] = min(8.5, side_length / p)
        ax.set_xticks(range(p), labels, rotation=90, **properties)
        ax.set_yticks(range(p), labels, **properties)
    else:
        ax.set(xticks=[], yticks=[], xlabel=f"{p:,} variables, in order of module")
    if is_pooled:
        notes.append(f"A pixel shows the strongest edge among {block_size} × {block_size} pairs.")
    if graph.n_modules > 1:
        notes += _draw_module_strip(ax, graph, order, side_length)
    add_note_below(ax, *notes)
    extend = "neither" if has_names else "both"
    ax.figure.colorbar(image, ax=ax, label="partial correlation", shrink=0.7, extend=extend)
    return ax


def _draw_module_outlines(ax: Axes, graph: Network, linewidth: float) -> None:
    sizes = np.bincount(graph.labels)
    for end, size in zip(np.cumsum(sizes)[sizes > 1], sizes[sizes > 1], strict=True):
        corner = (end - size - 0.5,) * 2
        ax.add_patch(Rectangle(corner, size, size, fill=False, color="0.2", lw=linewidth))


def _draw_module_strip(ax: Axes, graph: Network, order: Indices, width: float) -> list[str]:
    """Draw the modules' colors and the numbers that fit. Return a note if some do not fit."""
    strip, sizes = ax.inset_axes(STRIP_BOUNDS), np.bincount(graph.labels)
    strip.imshow(module_colours(graph.labels)[order][None], aspect="auto", interpolation="none")
    centers = np.cumsum(sizes) - sizes / 2 - 0.5
    modules, previous_end = [], -np.inf
    for module in np.flatnonzero(sizes > 1):
        half_width = DIGIT_WIDTH * len(str(module)) * graph.n_nodes / width / 2
        if centers[module] - half_width < previous_end:
            break
        modules.append(module)
        previous_end = centers[module] + half_width
    strip.set_xticks(centers[modules], list(map(str, modules)), size=NUMBER_FONT_SIZE)
    strip.tick_params(labeltop=True, labelbottom=False, length=0, pad=2)
    strip.set(yticks=[], frame_on=False)
    if len(modules) == np.count_nonzero(sizes > 1):
        return []
    return [f"Numbers: the first {len(modules)} of {graph.describe_modules()}."]


def _pool_by_magnitude(graph: Network, pixel_indices: Indices) -> SquareMatrix:
    """Return each pixel's edge of largest magnitude. A mean would hide edges."""
    shape = (int(pixel_indices.max()) + 1,) * 2
    maxima, minima = np.zeros(shape), np.zeros(shape)
    pixels = (pixel_indices[graph.source], pixel_indices[graph.target])
    for indices in (pixels, pixels[::-1]):
        np.maximum.at(maxima, indices, graph.partial_correlation)
        np.minimum.at(minima, indices, graph.partial_correlation)
    return np.where(maxima >= -minima, maxima, minima)

"""The colors, markers and axes that the plots have in common."""

from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import hsv_to_rgb, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path

from jaxglasso.utils.array_types import Labels

Colors = Float[np.ndarray, "n 3"]

POSITIVE_COLOR = "#3b6ea5"
NEGATIVE_COLOR = "#c8442f"
SINGLETON_COLOR = (0.78, 0.78, 0.78)
NOTE_COLOR, OUTLINE_COLOR = "0.3", "0.15"
# The 7 colors of Okabe and Ito, and 13 that maximize the minimum CAM02-UCS distance to all others
# under normal vision, protanopia, deuteranopia and tritanopia.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#4411aa", "#661111", "#33ee99", "#9977ee", "#bbaa66", "#885577", "#004433"),
    *("#bbddff", "#994433", "#443355", "#88bb99", "#882200", "#aa6644"),
)
LINE_COLORS = tuple(color for color in PALETTE if color != "#f0e442")  # yellow lines are too faint
# Hue, saturation and value of further colors follow an additive recurrence with irrational steps.
HSV_STEPS, HSV_MINIMA = np.array([0.618033989, 0.754877666, 0.569840291]), np.array([0, 0.4, 0.55])
MARKERS, MODULES_PER_MARKER = "os^DvPpXh<>", 10
MARKER_RADIUS = 0.62  # of a polygon's vertices, where a circle has 0.5, for a similar area
LUMA_WEIGHTS, MIN_LUMA_FOR_BLACK_TEXT = (0.299, 0.587, 0.114), 0.5


def create_figure(figsize: tuple[float, float]) -> Figure:
    """Return a new pyplot figure with a constrained layout."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=figsize, layout="constrained")


def get_or_create_axes(ax: Axes | None, figsize: tuple[float, float], **gridspec: Any) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure if `ax` is None."""
    return create_figure(figsize).add_gridspec(**gridspec).subplots() if ax is None else ax  # pyright: ignore[reportReturnType]


def hide_outer_spines(ax: Axes) -> None:
    """Hide the top and right spines."""
    ax.spines[["top", "right"]].set_visible(False)


def draw_row_grid(ax: Axes) -> None:
    """Draw a faint line through each row, behind the data."""
    ax.grid(axis="y", color="0.92", lw=0.6)
    ax.set_axisbelow(True)


def module_colours(labels: Labels) -> Float[np.ndarray, "p 3"]:
    """Return the color that `network` gives to each variable.

    No two modules have the same color, except that all singletons are gray. The first 20 colors
    also differ under protanopia, deuteranopia and tritanopia.

    Parameters
    ----------
    labels : ndarray of int of shape (p,)
        The module of each variable, numbered from 0, as in `Selection.labels`.

    Returns
    -------
    ndarray of shape (p, 3)
        RGB values in [0, 1].

    Examples
    --------
    >>> import numpy as np
    >>> import jaxglasso as jg
    >>> jg.plot.module_colours(np.array([0, 0, 1])).round(2).tolist()
    [[0.0, 0.45, 0.7], [0.0, 0.45, 0.7], [0.78, 0.78, 0.78]]
    """
    labels = np.asarray(labels)
    return get_palette_colors(assign_styles(labels)[labels])


def assign_styles(labels: Labels) -> Labels:
    """Return each module's index into the colors and markers: its number, or −1 for a singleton."""
    sizes = np.bincount(labels)
    return np.where(sizes > 1, np.arange(len(sizes)), -1)


def get_palette_colors(styles: Labels) -> Colors:
    """Return a distinct color for each style index, and gray for −1."""
    colors = hsv_to_rgb(HSV_MINIMA + (1 - HSV_MINIMA) * (styles[:, None] * HSV_STEPS % 1))
    is_in_palette = styles < len(PALETTE)
    colors[is_in_palette] = to_rgba_array([*PALETTE, SINGLETON_COLOR])[styles[is_in_palette], :3]
    return colors


def get_marker(style: int) -> str:
    """Return the marker of a style index, which tells modules of similar colors apart."""
    return MARKERS[max(style, 0) // MODULES_PER_MARKER % len(MARKERS)]


def choose_text_color(background: np.ndarray) -> str:
    """Return black or white, whichever is more readable on the RGB color `background`."""
    return "black" if background @ LUMA_WEIGHTS > MIN_LUMA_FOR_BLACK_TEXT else "white"


def rank_modules(labels: Labels) -> Labels:
    """Return the modules that are not singletons, largest first."""
    sizes = np.bincount(labels)
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]


def create_marker_handle(style: int, size: float, has_shape: bool = True) -> Line2D:
    """Return a legend's marker for a style index."""
    color = get_palette_colors(np.array([style]))[0]
    marker = get_marker(style) if has_shape else "o"
    return Line2D([], [], ls="", marker=marker, ms=size, mfc=color, mec=OUTLINE_COLOR, mew=0.3)


def draw_markers(
    ax: Axes, x: Any, y: Any, styles: Labels, diameters: Any, has_shapes: bool = True
) -> PathCollection:
    """Draw an outlined marker of each style index, with `diameters` in points."""
    diameters = np.broadcast_to(diameters, len(styles))
    outline = {"edgecolors": OUTLINE_COLOR, "lw": np.clip(diameters / 25, 0.05, 0.6)}
    collection = ax.scatter(x, y, diameters**2, get_palette_colors(styles), zorder=2, **outline)
    if has_shapes:
        markers = list(map(get_marker, styles.tolist()))
        paths = {marker: _create_marker_path(marker) for marker in set(markers)}
        collection.set_paths([paths[marker] for marker in markers])
    return collection


def _create_marker_path(marker: str) -> Path:
    """Return the path of a marker, scaled to `MARKER_RADIUS`."""
    style = MarkerStyle(marker)
    path = style.get_path().transformed(style.get_transform())
    if marker != "o":
        vertices = np.asarray(path.vertices)
        path.vertices = MARKER_RADIUS * vertices / np.linalg.norm(vertices, axis=1).max()
    return path

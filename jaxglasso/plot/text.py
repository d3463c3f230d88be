"""Users' names as text in a figure, and the notes that say what a figure omits."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes

from jaxglasso.plot.style import NOTE_COLOR
from jaxglasso.utils.errors import emit_warning

MAX_LABEL_LENGTH = 24
# Control characters have no glyph, and neither they nor surrogates are valid in SVG.
UNPRINTABLE_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
CHARACTER_WIDTH = 0.6  # on average, relative to the font size
MISSING_GLYPH_MESSAGE = (
    "No installed font has all characters of the names, so the figure shows boxes for some. "
    "Install one, such as Noto Sans CJK, and delete the font list in matplotlib.get_cachedir()."
)
POINTS_PER_INCH = 72
NOTE_FONT_SIZE = 7.5
MAX_ROW_FONT_SIZE, ROW_FONT_FRACTION = 8.5, 0.85  # in points, and of the row height


def format_labels(names: Iterable[object]) -> list[str]:
    """Abbreviate long names in the middle, except those that would then be ambiguous."""
    texts = list(map(escape_unprintable, names))
    labels = list(map(_abbreviate_text, texts))
    counts = Counter(labels)
    return [
        label if counts[label] == 1 else text for label, text in zip(labels, texts, strict=True)
    ]


def escape_unprintable(name: object) -> str:
    """Return `name` as a string, with Python's escape sequences for unprintable characters."""
    return UNPRINTABLE_PATTERN.sub(lambda match: ascii(match[0])[1:-1], str(name))


def _abbreviate_text(text: str) -> str:
    if len(text) <= MAX_LABEL_LENGTH:
        return text
    tail_length = MAX_LABEL_LENGTH // 3
    return f"{text[: MAX_LABEL_LENGTH - tail_length - 1]}…{text[-tail_length:]}"


def format_edge_labels(names: Sequence[Any], edges: Iterable[tuple[Any, Any]]) -> list[str]:
    """Join the labels of the two variables of each edge, which is a pair of `names`."""
    labels = dict(zip(names, format_labels(names), strict=True))
    return [f"{labels[source]} – {labels[target]}" for source, target in edges]


def format_count(count: int, noun: str) -> str:
    """Return a count with its noun: "1 edge", "1,200 edges"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def get_literal_properties(labels: Iterable[str]) -> dict[str, Any]:
    """Return the properties with which a `Text` shows any of `labels` as it is.

    They disable mathtext and TeX, and add installed fonts for characters that the default lacks.
    """
    characters = frozenset(character for label in labels for character in label if character > "~")
    default_path = font_manager.findfont(font_manager.FontProperties())
    families, is_complete = _find_fallback_families(characters, str(default_path))
    if not is_complete:
        emit_warning(MISSING_GLYPH_MESSAGE, UserWarning)
    fontfamily = [*rcParams["font.family"], *families]
    return {"parse_math": False, "usetex": False, "fontfamily": fontfamily}


@cache
def _find_fallback_families(
    characters: frozenset[str], default_path: str
) -> tuple[tuple[str, ...], bool]:
    """Return font families for `characters`, and whether they have a real glyph for each."""
    missing_characters, families = characters - _find_glyphs(characters, default_path), []
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400
    ]
    # With this font in the list, matplotlib draws its placeholders without a warning for each.
    placeholder_families = {font.name for font in fonts if font.name.startswith("Last Resort")}
    for font in sorted(fonts, key=lambda font: font.name):
        if missing_characters and font.name not in placeholder_families:
            found_characters = _find_glyphs(missing_characters, font.fname)
            families += [font.name] if found_characters else []
            missing_characters -= found_characters
    if missing_characters:
        families += sorted(placeholder_families)
    return tuple(families), not missing_characters


def _find_glyphs(characters: frozenset[str], font_path: str) -> set[str]:
    try:
        font = font_manager.get_font(font_path)
    except (OSError, RuntimeError):  # the font list is cached, and can name a removed file
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


def get_size_in_points(ax: Axes) -> tuple[float, float]:
    """Return the width and the height of the space that `ax` has in its figure."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    width, height = np.array(box.size) * POINTS_PER_INCH / ax.figure.dpi
    return float(width), float(height)


def wrap_notes(notes: Iterable[str], width: float, font_size: float) -> list[str]:
    """Join sentences, and break them into lines of at most about `width` points."""
    return textwrap.wrap(" ".join(notes), max(int(width / (CHARACTER_WIDTH * font_size)), 20))


def add_note_below(ax: Axes, *notes: str) -> None:
    """Write sentences below the label of the x axis."""
    if notes:
        lines = wrap_notes(notes, 0.8 * get_size_in_points(ax)[0], NOTE_FONT_SIZE)
        ax.annotate(
            "\n".join(lines),
            (0.5, 0),
            (0, -4),
            xycoords=ax.xaxis.label,
            textcoords="offset points",
            ha="center",
            va="top",
            size=NOTE_FONT_SIZE,
            color=NOTE_COLOR,
        )


def set_row_labels(ax: Axes, labels: Sequence[str]) -> None:
    """Label the rows 0, 1, 2 and so on from the top, in a font at which they do not overlap."""
    row_count = max(len(labels), 1)
    font_size = min(MAX_ROW_FONT_SIZE, ROW_FONT_FRACTION * get_size_in_points(ax)[1] / row_count)
    ax.set_yticks(range(len(labels)), labels, size=font_size, **get_literal_properties(labels))
    ax.set_ylim(row_count - 0.4, -0.6)


def compute_figure_height(row_count: int) -> float:
    """Return the height in inches of a figure with `row_count` labeled rows."""
    return max(1.2 + 0.17 * row_count, 2.6)


def format_measure(measure: str) -> str:
    """Return the name of a measure as words."""
    return measure.replace("_", " ")

"""The figures of the commands. Importing this module imports matplotlib, which is slow."""

from typing import Any

from matplotlib.figure import Figure

from jaxglasso import plot
from jaxglasso.analysis.stability import StabilityResult
from jaxglasso.selection.result import Selection
from jaxglasso.utils.atomic_write import atomic_write
from jaxglasso.utils.filesystem import Location

DPI = 150
MAX_PANEL_COUNT = 12


def write_report(selection: Selection, location: Location) -> None:
    """Write the selection curve and the network."""
    _write_png(plot.report(selection), location)


def write_stability(result: StabilityResult, location: Location) -> None:
    """Write the case-dropping curves."""
    figure = Figure(figsize=(6.5, 4.8), layout="constrained")
    plot.stability(result, figure.subplots())
    _write_png(figure, location)


def write_comparison(networks: Any, titles: list[str], location: Location) -> None:
    """Write a `ComparisonResult`, or the first selections of a list, side by side."""
    from matplotlib import pyplot

    is_shortened = len(titles) > MAX_PANEL_COUNT
    networks = networks[:MAX_PANEL_COUNT] if is_shortened else networks
    figure = plot.comparison(networks, titles[:MAX_PANEL_COUNT])
    try:
        if is_shortened:
            note = f"The first {MAX_PANEL_COUNT} of {len(titles):,} conditions are shown."
            figure.text(0.5, 0, note, ha="center", va="top")
        _write_png(figure, location, bbox_inches="tight" if is_shortened else None)
    finally:
        pyplot.close(figure)


def _write_png(figure: Figure, location: Location, **options: Any) -> None:
    with atomic_write(location) as file:
        figure.savefig(file, format="png", dpi=DPI, **options)

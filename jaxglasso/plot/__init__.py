"""Plots of results.

A plot with one panel draws on `ax` or a new pyplot figure, and returns its axes. `centrality` and
`comparison` have several panels, and return their figure, as does `report`.
"""

from jaxglasso.plot.centralities import centrality
from jaxglasso.plot.comparison_figure import comparison
from jaxglasso.plot.curves import coefficient_paths, selection_curve
from jaxglasso.plot.matrices import matrix
from jaxglasso.plot.module_graph import module_network
from jaxglasso.plot.networks import compute_layout, network
from jaxglasso.plot.report_figure import report
from jaxglasso.plot.resampling import edge_stability, module_stability, stability
from jaxglasso.plot.style import module_colours

__all__ = [
    "centrality",
    "coefficient_paths",
    "comparison",
    "compute_layout",
    "edge_stability",
    "matrix",
    "module_colours",
    "module_network",
    "module_stability",
    "network",
    "report",
    "selection_curve",
    "stability",
]

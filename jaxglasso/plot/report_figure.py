"""The summary figure, which the command line saves as report.png."""

from matplotlib.figure import Figure

from jaxglasso.plot.curves import selection_curve
from jaxglasso.plot.module_graph import module_network
from jaxglasso.plot.networks import describe_network, network
from jaxglasso.selection.result import Selection

MAX_DRAWN_NODES = 1500
# The modules of a larger network are drawn if there are this many, with this part of the nodes.
MIN_MODULE_COUNT, MIN_ASSIGNED_FRACTION = 3, 0.25
# Left, bottom, width and height. Without a layout engine, saving draws the figure only once.
CURVE_BOUNDS, NETWORK_BOUNDS = (0.085, 0.11, 0.27, 0.78), (0.42, 0.015, 0.575, 0.92)


def report(selection: Selection) -> Figure:
    """Create a figure of the selection curve and the network, side by side.

    A modular network of more than 1,500 variables is drawn by `module_network`. The figure is not
    managed by pyplot, so it needs no display and need not be closed. Write it to a file with its
    `savefig` method.

    Parameters
    ----------
    selection : Selection
        A result of `select`.

    Returns
    -------
    matplotlib.figure.Figure
        The plots of `selection_curve` and of `network` or `module_network`.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> selection = jg.select(jg.datasets.make_modular(200, [4, 4], c=0.6).X, "ebic")
    >>> curve_ax, network_ax = jg.plot.report(selection).axes
    >>> curve_ax.get_xlabel()
    'λ'
    """
    figure = Figure(figsize=(11, 5.6), dpi=150)
    figure.set_layout_engine("none")
    curve_ax, network_ax = map(figure.add_axes, (CURVE_BOUNDS, NETWORK_BOUNDS))
    selection_curve(selection, curve_ax)
    draw_network = module_network if _needs_module_view(selection) else network
    draw_network(selection, network_ax)
    title = (
        describe_network(selection.network)
        if selection.supported
        else "The data support no modules"
    )
    network_ax.set_title(title, size="medium")
    return figure


def _needs_module_view(selection: Selection) -> bool:
    graph = selection.network
    return (
        graph.n_nodes > MAX_DRAWN_NODES
        and graph.n_modules - graph.n_singletons >= MIN_MODULE_COUNT
        and graph.n_nodes - graph.n_singletons >= MIN_ASSIGNED_FRACTION * graph.n_nodes
    )

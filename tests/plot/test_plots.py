"""The curves, the matrix and the report."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import jaxglasso as jg
from tests.networks.random_networks import create_modular_network
from tests.plot.inspection import NAMES, assert_no_overlap, get_note, list_row_labels, list_texts


@pytest.fixture(scope="module", params=["Selection", "Network"])
def selection_or_network(request, selection):
    if request.param == "Selection":
        return selection
    return jg.Network.from_fit(jg.glasso(selection.correlation, 0.2), NAMES)


def test_selection_curve_draws_the_mean_score(selection, ax):
    assert jg.plot.selection_curve(selection, ax) is ax
    np.testing.assert_allclose(ax.lines[0].get_ydata(), selection.scores.mean(axis=0))


@pytest.mark.parametrize("has_separate_axis", [False, True])
def test_selection_curve_uses_curve_labels(selection, ax, has_separate_axis):
    curve_labels = jg.CurveLabels("a score", "a curve", has_separate_axis)
    curve = selection.scores.mean(axis=0) + 1
    jg.plot.selection_curve(replace(selection, curve=curve, curve_labels=curve_labels), ax)
    expected_labels = ["a score", "a curve"] if has_separate_axis else ["a score"]
    assert [axes.get_ylabel() for axes in ax.figure.axes] == expected_labels
    assert ax.get_legend().texts[-1].get_text() == "a curve"


@pytest.mark.parametrize(
    ("create_grid", "start", "expected_scale"),
    [(np.geomspace, 0.01, "log"), (np.linspace, 0.01, "linear"), (np.linspace, 0, "linear")],
)
def test_lam_axis_is_logarithmic_for_a_geometric_grid(
    selection, ax, create_grid, start, expected_scale
):
    lams = create_grid(start, 1, len(selection.lams))
    assert jg.plot.selection_curve(replace(selection, lams=lams), ax).get_xscale() == expected_scale


def test_network_draws_every_edge_and_one_color_per_module(selection_or_network, ax):
    edge_lines, node_markers = jg.plot.network(selection_or_network, ax).collections
    assert len(edge_lines.get_segments()) == len(selection_or_network.edges())
    assert len(np.unique(node_markers.get_facecolors(), axis=0)) == selection_or_network.n_modules
    assert [label.get_text() for label in ax.texts[:4]] == NAMES[:4]


def test_matrix_outlines_each_module(selection_or_network, ax):
    assert len(jg.plot.matrix(selection_or_network, ax).patches) == selection_or_network.n_modules


@pytest.mark.parametrize(
    "plot_function", [jg.plot.network, jg.plot.matrix, jg.plot.module_network, jg.plot.centrality]
)
def test_plotting_a_fit_raises_and_names_from_fit(selection, plot_function):
    with pytest.raises(TypeError, match=r"not Fit.*Network\.from_fit"):
        plot_function(selection.fit)


def test_coefficient_paths_names_the_eight_strongest_edges(selection, ax):
    fits = jg.glasso_path(selection.correlation, selection.lams)
    jg.plot.coefficient_paths(fits, selection.lams, NAMES, ax, max_edges=20)
    assert len(ax.get_legend().texts) == 8
    assert len(ax.collections[0].get_segments()) == 12
    assert get_note(ax).startswith("The 20 strongest of ")


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
@pytest.mark.parametrize("criterion", ["contrast", "codelength", "ebic", "stars"])
def test_report_renders_a_network_without_edges(criterion, tmp_path):
    selection = jg.select(np.random.default_rng(0).normal(size=(40, 5)), criterion, [0.9, 0.95])
    figure = jg.plot.report(selection)
    figure.savefig(tmp_path / "report.png")
    assert figure.axes[1].get_title() == "The data support no modules"


def test_coefficient_paths_keeps_a_name_that_starts_with_an_underscore(ax):
    fits = jg.glasso_path([[1, 0.5], [0.5, 1]], [0.4, 0.2])
    jg.plot.coefficient_paths(fits, [0.4, 0.2], ["_a$", r"\b$"], ax)
    assert ax.get_legend().texts[0].get_text() == r"_a$ – \b$"


def test_matrix_shows_the_partial_correlations_under_their_names(selection, ax):
    jg.plot.matrix(selection, ax)
    order = [NAMES.index(name) for name in list_row_labels(ax)]
    assert (np.diff(selection.labels[order]) >= 0).all()
    expected = selection.to_scipy().toarray()[np.ix_(order, order)]
    np.testing.assert_allclose(ax.images[0].get_array(), expected)


def test_pooled_matrix_shows_the_strongest_edge_of_each_block_and_says_so(ax):
    network = create_modular_network([400, 150, 50])
    blocks = network.to_scipy().toarray().reshape(300, 2, 300, 2).swapaxes(1, 2).reshape(-1, 4)
    expected = blocks[np.arange(len(blocks)), np.abs(blocks).argmax(axis=1)]
    np.testing.assert_allclose(jg.plot.matrix(network, ax).images[0].get_array().ravel(), expected)
    assert "2 × 2 pairs" in get_note(ax)


def test_report_counts_modules_as_the_network_does(selection):
    network_ax = jg.plot.report(selection).axes[1]
    assert network_ax.get_title().endswith(selection.network.describe_modules())
    assert list_texts(network_ax)[:26] == NAMES
    assert_no_overlap(network_ax)


@pytest.mark.parametrize(("sizes", "expected_count"), [([400] * 4, 4), ([1600], 1600)])
def test_report_draws_the_modules_of_a_large_modular_network(selection, sizes, expected_count):
    figure = jg.plot.report(replace(selection, network=create_modular_network(sizes)))
    assert len(figure.axes[1].collections[1].get_offsets()) == expected_count


def test_report_in_svg_has_the_names_as_text(selection):
    names, file = [*NAMES[:-1], "a\x00b\nc"], io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure = jg.plot.report(replace(selection, network=replace(selection.network, names=names)))
        figure.savefig(file, format="svg")
    texts = {node.text for node in ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")}
    assert texts >= {*NAMES[:-1], r"a\x00b\nc"}


@pytest.mark.parametrize("plot_function", [jg.plot.report, jg.plot.matrix, jg.plot.module_network])
def test_plot_can_be_saved_as_pdf(selection, plot_function):
    file = io.BytesIO()
    plot_function(selection).figure.savefig(file, format="pdf", bbox_inches="tight")
    assert file.getvalue().startswith(b"%PDF")

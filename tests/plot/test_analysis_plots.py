"""The plots of centralities, resamples and comparisons."""

import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxglasso as jg
from tests.networks.random_networks import create_modular_network, reverse_variables
from tests.plot.inspection import (
    NAMES,
    assert_no_overlap,
    get_note,
    list_entries,
    list_row_labels,
)


@pytest.fixture(scope="module")
def bootstrap_result(frame, selection):
    return jg.bootstrap(frame, selection, 8, level=0.9)


@pytest.fixture(scope="module")
def stability_result():
    correlations = {"edge": [[0.9, 1.0], [0.6, 0.8]], "bridge_strength": [[0.5, 0.7], [-0.2, 0.4]]}
    arrays = {measure: np.array(values) for measure, values in correlations.items()}
    return jg.StabilityResult(np.array([0.1, 0.5]), arrays, {"edge": 0.1, "bridge_strength": 0.0})


@pytest.fixture(scope="module")
def comparison_result(frame):
    second = frame.assign(NA=-frame["NA"])
    return jg.compare_networks(frame, second, n_permutations=19)


def get_points(ax, index=0):
    return np.asarray(ax.collections[index].get_offsets())


def test_centrality_shows_each_value_in_the_row_of_its_name(selection):
    figure, expected = jg.plot.centrality(selection), jg.compute_centrality(selection)
    names = list_row_labels(figure.axes[0])
    assert names == list(expected.sort_values("strength", ascending=False).index)
    for ax, measure in zip(figure.axes[:2], expected.columns, strict=False):
        np.testing.assert_allclose(get_points(ax)[:, 0], expected.loc[names, measure])
    figure.savefig(io.BytesIO(), format="pdf")


def test_centrality_of_a_large_disconnected_network_says_what_is_shown():
    figure = jg.plot.centrality(create_modular_network([30, 30, 1]), max_variables=10)
    assert figure.axes[2].get_xlabel() == "harmonic closeness"
    assert len(list_row_labels(figure.axes[0])) == 10
    assert figure.get_supxlabel() == "Shown: the 10 of 61 variables with the highest strength."


def test_centrality_draws_the_bootstrap_intervals(bootstrap_result):
    figure = jg.plot.centrality(bootstrap_result, ["betweenness", "strength"], figure=Figure())
    expected = bootstrap_result.centrality("strength").set_index("variable")
    bounds = np.array(figure.axes[1].collections[1].get_segments())[..., 0]
    names = list_row_labels(figure.axes[0])
    np.testing.assert_allclose(bounds, expected.loc[names, ["lower", "upper"]])
    assert "90% intervals of 8 resamples" in figure.get_supxlabel()


@pytest.mark.parametrize(("measures", "message"), [([], "at least one"), ("degree", "'degree'")])
def test_centrality_with_invalid_measures_raises(selection, measures, message):
    with pytest.raises(ValueError, match=message):
        jg.plot.centrality(selection, measures)


@pytest.mark.parametrize("max_edges", [0, 500])
def test_edge_stability_draws_one_marker_per_edge(selection, bootstrap_result, ax, max_edges):
    jg.plot.edge_stability(bootstrap_result, ax, max_edges)
    edges = selection.edges().sort_values("partial_correlation", ascending=False)
    np.testing.assert_allclose(get_points(ax, 1)[:, 0], edges["partial_correlation"], atol=1e-3)
    expected_labels = set(edges["source"] + " – " + edges["target"]) if max_edges else set()
    assert set(list_row_labels(ax)) == expected_labels
    assert "90%" in ax.get_xlabel()


def test_module_stability_has_a_row_for_each_variable(bootstrap_result, ax):
    jg.plot.module_stability(bootstrap_result, ax)
    expected = bootstrap_result.nodes().set_index("variable").loc[list_row_labels(ax)]
    assert sorted(expected.index) == sorted(NAMES)
    assert expected["module"].is_monotonic_increasing
    np.testing.assert_allclose(get_points(ax)[:, 0], expected["module_stability"])


def test_module_stability_of_many_variables_has_a_row_for_each_module(bootstrap_result, ax):
    jg.plot.module_stability(bootstrap_result, ax, max_variables=10)
    assert list_row_labels(ax) == ["module 0 (8)", "module 1 (7)", "module 2 (6)", "module 3 (5)"]
    assert np.bincount(get_points(ax)[:, 1].round().astype(int)).tolist() == [8, 7, 6, 5]


def test_stability_draws_the_means_with_the_cs_coefficients(stability_result, ax):
    jg.plot.stability(stability_result, ax)
    np.testing.assert_allclose(ax.lines[1].get_xydata(), [[0.1, 0.6], [0.5, 0.1]])
    expected_entries = ["edge (CS = 0.10)", "bridge strength (CS = 0.00)", "CS threshold (0.7)"]
    assert list_entries(ax.get_legend()) == expected_entries
    assert ax.get_ylim()[0] < stability_result.table()["lower"].min()
    with pytest.raises(ValueError, match="no measure 'strength'. Choose from 'edge'"):
        jg.plot.stability(stability_result, measures="strength")


@pytest.mark.parametrize(
    "plot_function",
    [jg.plot.stability, jg.plot.module_stability, jg.plot.edge_stability, jg.plot.comparison],
)
def test_plot_of_another_result_type_raises(selection, plot_function):
    with pytest.raises(TypeError, match="Result.*not Selection"):
        plot_function(selection)


def test_comparison_shares_positions_colors_and_edge_scale():
    first = create_modular_network([8, 8, 6])
    second = reverse_variables(first)
    second = replace(
        second, labels=2 - second.labels, partial_correlation=first.partial_correlation / 2
    )
    left, right = jg.plot.comparison({"$a": first, "b$ and $c": second}).axes
    assert (left.get_title(), right.get_title()) == ("$a", "b$ and $c")
    np.testing.assert_allclose(left.viewLim, right.viewLim)
    np.testing.assert_array_equal(get_points(left, 1), get_points(right, 1))
    np.testing.assert_array_equal(*(ax.collections[1].get_facecolors() for ax in (left, right)))
    left_lines, right_lines = (ax.collections[0] for ax in (left, right))
    np.testing.assert_array_equal(left_lines.get_segments(), right_lines.get_segments())
    slope = np.polyfit(left_lines.get_linewidth(), right_lines.get_linewidth(), 1)[0]
    assert slope == pytest.approx(0.5)


def test_comparison_highlights_the_significant_edges(comparison_result):
    figure = jg.plot.comparison(comparison_result)
    edges = comparison_result.edges().query("adjusted_p_value <= 0.05")
    assert len(edges) > 0
    nodes = edges[["source", "target"]].map(NAMES.index).to_numpy()
    for ax in figure.axes:
        np.testing.assert_array_equal(ax.collections[2].get_segments(), get_points(ax, 1)[nodes])
        assert_no_overlap(ax)
    assert figure.get_suptitle().startswith("Structure: p = 0.05.")
    figure.savefig(io.BytesIO(), format="svg")


def test_comparison_takes_titles_from_conditions_and_wraps_rows():
    class Conditions(list):
        conditions = ["a", "b", "c", "d"]

    networks = Conditions(map(create_modular_network, ([6], [3, 3], [1] * 6, [4, 2])))
    figure = jg.plot.comparison(networks)
    assert [ax.get_title() for ax in figure.axes] == networks.conditions
    assert figure.axes[0].get_gridspec().get_geometry() == (2, 2)
    assert get_note(figure.axes[2]).startswith("0 edges, 6 modules, 6 of them singletons.")


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ([], {}, "at least one network"),
        ([3, 4], {}, "same variables.*'v3'"),
        ([3, 3], {"titles": ["a"]}, "1 items for 2 networks"),
        ([3, 3], {"alpha": 5}, "alpha must"),
    ],
)
def test_comparison_with_invalid_arguments_raises(sizes, options, message):
    with pytest.raises(ValueError, match=message):
        jg.plot.comparison([create_modular_network([size]) for size in sizes], **options)

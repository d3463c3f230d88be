"""The labels, legends, notes and colors of `network` and `module_network`."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.spatial.distance import pdist

import jaxglasso as jg
from tests.networks.random_networks import create_chain_network, create_modular_network
from tests.plot.inspection import assert_no_overlap, get_legends, get_note, list_entries, list_texts

# Machado, Oliveira and Fernandes (2009) at severity 1, on linear RGB, from colorspacious 1.1.2.
VISION_MATRICES = {
    "normal": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.28, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
LONG_NAMES = [f"Questionnaire item on sleep {index}" for index in range(40)]


@pytest.fixture(scope="module")
def large_network():
    return create_modular_network([220, 90, 60] + [20] * 40 + [1] * 30)


@pytest.mark.parametrize(
    "names", [LONG_NAMES, [f"A{index}" for index in range(40)]], ids=["long", "short"]
)
def test_small_network_has_all_labels_without_overlap(names):
    ax = jg.plot.network(create_modular_network([14, 12, 8, 4, 1, 1], names=names))
    assert len(set(list_texts(ax)[:40])) == 40
    assert list_texts(ax)[40:] == ["0", "1", "2", "3"]
    assert_no_overlap(ax)


def test_labels_are_placed_again_after_resizing(selection):
    ax = jg.plot.network(selection)
    assert_no_overlap(ax)
    ax.figure.set_size_inches(0.8 * ax.figure.get_size_inches())
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


def test_abbreviation_keeps_names_distinct(ax):
    names = [f"a long common prefix {index} and a long common suffix" for index in range(3)]
    jg.plot.network(create_modular_network([4], names=[*names, "x" * 100]), ax)
    assert list_texts(ax) == [*names, "x" * 15 + "…" + "x" * 8]


def test_installed_font_supplies_a_character_that_the_default_font_lacks(ax):
    # DejaVu Sans lacks this letter, and STIX has it. A missing glyph would warn.
    jg.plot.network(create_modular_network([2], names=["\N{SCRIPT SMALL G}", "b"]), ax)
    assert len(ax.texts[0].get_fontfamily()) == 2


@pytest.mark.filterwarnings("ignore:Glyph")  # before version 3.11, matplotlib also warns
def test_character_that_no_font_has_is_kept_with_a_warning():
    names = ["a\U0003fffd", "b"]  # an unassigned code point
    with pytest.warns(UserWarning, match="No installed font"):
        ax = jg.plot.network(create_modular_network([2], names=names))
    assert list_texts(ax) == names


def test_large_network_labels_its_hubs_and_says_what_is_omitted(large_network):
    ax = jg.plot.network(large_network)
    hubs = jg.compute_centrality(large_network, "strength").nlargest(20, "strength")
    assert list_texts(ax)[:-1] == [*hubs.index, *map(str, range(25))]
    assert get_note(ax) == (
        f"The 4,000 strongest of {large_network.n_edges:,} edges are drawn. "
        "Names: the 20 of 1,200 variables with the highest strength. "
        "Numbers: the 25 largest of 73 modules, 30 of them singletons."
    )
    assert len(ax.collections[0].get_segments()) == 4000
    entries = list_entries(ax.get_legend())
    assert entries[:2] + entries[-3:] == [
        "0 (220)",
        "1 (90)",
        "24 (20)",
        "and 18 more",
        "30 singletons",
    ]
    assert_no_overlap(ax)


@pytest.mark.parametrize("plot_function", [jg.plot.network, jg.plot.module_network])
def test_legends_fit_into_a_subplot_without_a_layout_engine(large_network, plot_function):
    assert_no_overlap(plot_function(large_network, pyplot.subplots(1, 2, figsize=(11, 4.5))[1][0]))


def test_edge_legend_matches_the_drawn_lines(ax):
    values = np.array([-0.2, 0.4])
    network = replace(create_chain_network(np.zeros(3, int)), partial_correlation=values)
    lines = jg.plot.network(network, ax).collections[0]
    legend = get_legends(ax)["Partial correlation"]
    handles = dict(zip(list_entries(legend), legend.legend_handles, strict=True))
    for index, label in enumerate(["−0.2", "+0.4"]):
        assert handles[label].get_linewidth() == pytest.approx(lines.get_linewidth()[index])
        np.testing.assert_allclose(handles[label].get_color(), lines.get_color()[index])
    assert (lines.get_color()[:, :3].argmax(axis=1) == [0, 2]).all()  # red and blue


def test_module_legend_matches_the_nodes(selection, ax):
    colors = jg.plot.network(selection, ax).collections[1].get_facecolors()[:, :3]
    np.testing.assert_allclose(colors, jg.plot.module_colours(selection.labels))
    for module, handle in enumerate(ax.get_legend().legend_handles):
        np.testing.assert_allclose(
            handle.get_markerfacecolor(), colors[selection.labels == module][0]
        )


@pytest.mark.parametrize(
    ("names", "expected_labels"),
    [(False, []), (["v3", "v1"], ["v1", "v3"]), ("v2", ["v2"]), ([], [])],
)
def test_names_selects_the_labels(ax, names, expected_labels):
    jg.plot.network(create_modular_network([5]), ax, names, legend=False)
    assert list_texts(ax) == expected_labels
    assert not get_legends(ax)


def test_layout_accepts_an_array_or_a_mapping(selection):
    positions = jg.plot.compute_layout(selection)[:, ::-1]
    for layout in (positions, dict(zip(selection.names[::-1], positions[::-1], strict=True))):
        nodes = jg.plot.network(selection, layout=layout).collections[1]
        np.testing.assert_array_equal(nodes.get_offsets(), positions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["v0", "w"]}, "unknown variables: 'w'"),
        ({"layout": np.zeros((3, 2))}, r"shape \(2, 2\), not \(3, 2\)"),
        ({"layout": {"v0": (0, 0)}}, "no position for 'v1'"),
        ({"layout": [[0, 0], [np.nan, 1]]}, "not finite for 'v1'"),
    ],
)
def test_invalid_option_raises_before_a_figure_is_created(options, message):
    with pytest.raises(ValueError, match=message):
        jg.plot.network(create_modular_network([2]), **options)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("node_count", [1, 70])
def test_network_without_edges_says_so(ax, node_count):
    network = create_modular_network([1] * node_count)
    assert get_note(jg.plot.network(network, ax)) == "The network has no edges."
    assert list(get_legends(ax)) == ["Module (size)"]
    assert (
        get_note(jg.plot.module_network(network))
        == f"The network has {network.describe_modules()}. Drawn: none."
    )


def test_unsupported_selection_has_a_note_and_no_module_number(selection, ax):
    network = replace(selection.network, labels=np.zeros(26, int))
    jg.plot.network(replace(selection, network=network, supported=False), ax, False)
    assert list_texts(ax) == ["The data support no modules."]


def test_module_colors_never_repeat():
    colors = jg.plot.module_colours(np.arange(1000) // 2)
    assert len(np.unique(np.round(255 * colors), axis=0)) == 500


@pytest.mark.parametrize("vision", VISION_MATRICES)
def test_first_twenty_colors_and_gray_differ_under_color_blindness(vision):
    colors = jg.plot.module_colours(np.arange(41) // 2)[::2]
    perceived = np.clip(colors**2.2 @ np.transpose(VISION_MATRICES[vision]), 0, 1) ** (1 / 2.2)
    assert pdist(perceived).min() > 0.08


def test_module_network_sums_the_edges_between_modules(ax):
    edges = {(0, 1): 0.5, (0, 4): 0.1, (1, 5): -0.3, (4, 6): 0.2, (7, 8): 0.9}
    labels = np.array([0, 0, 0, 0, 1, 1, 2, 2, 3])
    network = jg.Network(
        list("abcdefghi"), *np.transpose(list(edges)), np.array([*edges.values()]), labels
    )
    lines, nodes = jg.plot.module_network(network, ax).collections
    np.testing.assert_allclose(nodes.get_sizes() / nodes.get_sizes()[2], [2, 1, 1])
    centers = nodes.get_offsets()
    np.testing.assert_allclose(lines.get_segments(), [centers[[1, 2]], centers[[0, 1]]])
    legend = list(get_legends(ax).values())[0]
    handles = dict(zip(list_entries(legend), legend.legend_handles, strict=True))
    expected_colors = [handles[label].get_color() for label in ("+0.2", "−0.4")]
    np.testing.assert_allclose(lines.get_color(), expected_colors)
    assert list_texts(ax)[:6] == ["0", "1", "2", "b", "e", "h"]
    assert get_note(ax).startswith("The network has 4 modules, 1 of them a singleton. Drawn: the 3")


def test_module_network_draws_at_most_max_modules(large_network, ax):
    jg.plot.module_network(large_network, ax, max_modules=10)
    assert len(ax.collections[1].get_offsets()) == 10
    assert get_note(ax).startswith("The network has 73 modules")

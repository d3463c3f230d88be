"""Access to what a figure shows."""

from itertools import combinations

from matplotlib.legend import Legend

NAMES = [
    "NA",
    "007",
    "=SUM(A1)",
    "<b>&é",
    r"$\nonsense$",
    "_Тревога",
    *map("v{}".format, range(20)),
]


def list_texts(ax):
    return [text.get_text() for text in ax.texts]


def get_note(ax):
    """Return the last text of `ax`, without its line breaks."""
    return ax.texts[-1].get_text().replace("\n", " ")


def get_legends(ax):
    """Return the legends of `ax` by title."""
    return {legend.get_title().get_text(): legend for legend in ax.findobj(Legend)}


def list_entries(legend):
    return [text.get_text() for text in legend.texts]


def list_row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def assert_no_overlap(ax):
    """Assert that the texts and the legends are inside `ax`, and that no two intersect."""
    ax.figure.draw_without_rendering()
    boxes = {artist: artist.get_window_extent() for artist in [*ax.texts, *ax.findobj(Legend)]}
    frame = ax.bbox.padded(1)
    assert [item for item, box in boxes.items() if frame.count_contains(box.corners()) < 4] == []
    assert [
        pair for pair in combinations(boxes, 2) if boxes[pair[0]].overlaps(boxes[pair[1]])
    ] == []

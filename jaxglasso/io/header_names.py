"""Recognition of a header that consists of numbers, and selection of names from several rows."""

import re
from itertools import accumulate

import numpy as np

from jaxglasso.io.cells import Cells
from jaxglasso.io.label_patterns import (
    COMMENT_PATTERN,
    MAX_SAMPLED_LABELS,
    find_template,
    get_template,
    is_label_name,
)
from jaxglasso.io.number_parsing import EMPTY, NUMBER, TEXT

MIN_COMPARED_ROWS = 5  # fewer rows do not establish the range of a column
MIN_SORTED_COUNT = 3
MIN_IMPROBABLY_SORTED_COUNT = 8  # random values are monotonic with probability 2 / 8!
COMMENT_PREFIX_PATTERN = re.compile(r"^# +(?!of )")  # as `numpy.savetxt` writes it


def is_numeric_header(cells: Cells, row: int, later_rows: np.ndarray, columns: np.ndarray) -> bool:
    """Test whether the first row, which has numbers in most of `columns`, contains names.

    It does if it consists of distinct integers, or if its first cell is the heading of a column
    of labels. If the evidence is inconclusive, raise instead of adding or dropping a sample.
    """
    later_rows = later_rows[:MAX_SAMPLED_LABELS]
    if not len(later_rows):
        return False
    first_column = int((cells.kinds[later_rows] != EMPTY).any(axis=0).argmax())
    corner, *labels = cells.get_text([row, *later_rows], first_column)
    template, corner_kind = find_template(labels), cells.kinds[row, first_column]
    has_text_labels = first_column not in columns
    if has_text_labels and get_template(corner) == template:
        return False
    has_integer_labels = template == "0" and len(set(labels)) == len(labels)
    has_heading = corner_kind in (EMPTY, TEXT) and (has_text_labels or has_integer_labels)
    if has_heading and (has_integer_labels or not corner or is_label_name(corner)):
        return True

    columns = columns[(columns != first_column) | (corner_kind == NUMBER)]
    text = cells.get_text(row, columns)
    is_number = cells.kinds[row, columns] == NUMBER
    are_distinct = all(text) and len(set(text)) == len(text)
    are_integers = all(
        cell.lstrip("+-").isdecimal() for cell, flag in zip(text, is_number, strict=True) if flag
    )
    is_complete = np.isin(cells.kinds[row, columns], (NUMBER, TEXT)).all()
    if are_distinct and are_integers and is_complete:
        return True

    values = cells.values[np.ix_(np.append(row, later_rows), columns[is_number])]
    is_sorted = _is_monotonic(values[0]) and not _is_monotonic(values[1])
    is_outlier = _is_outlier(values[0], values[1:])
    is_long_sequence = is_sorted and values.shape[1] >= MIN_IMPROBABLY_SORTED_COUNT
    is_axis = is_long_sequence or (is_outlier and _is_monotonic(values[0]))
    has_unlike_corner = has_heading and template is not None
    has_other_cell = corner_kind in (EMPTY, TEXT) or TEXT in cells.kinds[row, columns]
    if (is_axis and has_other_cell) or (has_unlike_corner and (is_sorted or is_outlier)):
        return True
    is_doubtful = has_unlike_corner or (has_heading and (is_sorted or is_outlier))
    if are_distinct and (is_axis or is_doubtful):
        raise ValueError(
            f"the row that begins {cells.describe_row(row)!r} may contain names or data. Pass "
            "--header (header=True) or --no-header (header=False)"
        )
    return False


def _is_monotonic(values: np.ndarray) -> bool:
    is_monotonic = (values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all()
    return len(values) >= MIN_SORTED_COUNT and bool(is_monotonic)


def _is_outlier(values: np.ndarray, other_rows: np.ndarray) -> bool:
    """Test whether each value is outside the range of its column by more than that range."""
    if len(other_rows) < MIN_COMPARED_ROWS or not len(values):
        return False
    minimum, maximum = np.fmin.reduce(other_rows), np.fmax.reduce(other_rows)
    with np.errstate(all="ignore"):
        return bool(((values < 2 * minimum - maximum) | (values > 2 * maximum - minimum)).all())


def select_names(rows: list[list[str]], numeric_columns: np.ndarray) -> tuple[list[str], list[int]]:
    """Return the column names, and the indices of the header rows that do not contribute to them.

    The names are the first row that distinguishes the numeric columns. If no row does, as in a
    multilevel header, the rows are joined.
    """
    is_comment = [bool(COMMENT_PATTERN.match(row[0])) for row in rows]
    rows = [[COMMENT_PREFIX_PATTERN.sub("", row[0]), *row[1:]] for row in rows]

    def count_distinct(row: list[str]) -> int:
        return len({row[column] for column in numeric_columns} - {""})

    def rank_row(index: int) -> tuple[int, bool, bool, int]:
        row = rows[index]
        word_count = sum(any(map(str.isalpha, row[column])) for column in numeric_columns)
        has_words = 2 * word_count > len(numeric_columns)
        order = index if is_comment[index] else -index  # the last comment, or else the first row
        return count_distinct(row), has_words, not is_comment[index], order

    selected = max(range(len(rows)), key=rank_row) if len(rows) > 1 else 0
    if len(rows) > 1 and count_distinct(rows[selected]) < len(numeric_columns):
        # A merged cell has its text in the first of the columns that it spans.
        levels = [list(accumulate(row, lambda left, cell: cell or left)) for row in rows[:-1]]
        joined = [
            " ".join(filter(None, parts)) if any(cells) else ""
            for parts, cells in zip(
                zip(*levels, rows[-1], strict=True), zip(*rows, strict=True), strict=True
            )
        ]
        if count_distinct(joined) == len(numeric_columns):
            return joined, []
    # A sparse row above the names is a title.
    is_title = [2 * sum(map(bool, row)) <= len(numeric_columns) for row in rows[:selected]]
    unused = [index for index in range(selected) if not is_title[index]]
    unused += range(selected + 1, len(rows))
    return rows[selected], [index for index in unused if not is_comment[index]]

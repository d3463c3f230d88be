"""Step 2 of `read_table`: find the block of numbers, and the header rows above it."""

import re
from typing import NamedTuple

import numpy as np

from jaxglasso.io.cells import Block, Cells, Exclusion
from jaxglasso.io.header_names import is_numeric_header, select_names
from jaxglasso.io.label_patterns import (
    COMMENT_PATTERN,
    MAX_SAMPLED_LABELS,
    find_template,
    get_template,
    is_label_name,
)
from jaxglasso.io.number_parsing import EMPTY, MISSING, NUMBER, TEXT

NOTE_PATTERN = re.compile(r"[#*†]|(sources?|notes?)\b|[^\d:]+: |(\S+\s+){4}", re.I)


class _Body(NamedTuple):
    """What the rows that contain numbers have in common."""

    row_length: int
    numeric_columns: np.ndarray
    first_column: int
    ends_with_delimiter: bool
    label_template: str | None  # of the first column


def find_block(cells: Cells, header: bool | None) -> Block:
    """Locate the table. Unless None, `header` says whether its first row contains names."""
    rows = np.flatnonzero((cells.kinds != EMPTY).any(axis=1))
    if not len(rows):
        raise ValueError("the file is empty")
    body = _measure_body(cells)
    header_rows, start = _find_header_rows(cells, rows, body, header)
    if not header_rows and header is not False and start:
        _check_title(cells, rows[start - 1], body)
    rows = rows[start:]
    notes = _find_notes(cells, rows, body)
    rows = rows[~np.isin(rows, notes)]
    if len(rows) + len(header_rows) < 2 or not len(rows) or body.row_length < 2:
        raise ValueError("no table with at least 2 rows and 2 columns was found")

    names, extra_rows = None, []
    is_used = (cells.kinds[rows] != EMPTY).any(axis=0)
    if header_rows:
        candidates = [_get_header_cells(cells, row, body) for row in header_rows]
        names, unused_indices = select_names(candidates, body.numeric_columns)
        extra_rows = [header_rows[index] for index in unused_indices]
        is_used |= np.array(names, bool)
    columns = np.flatnonzero(is_used[: body.row_length])
    cells.check_row_lengths(rows, columns[-1] + 1)
    exclusions = [
        Exclusion(f"the row {cells.describe_row(row)!r}", reason)
        for reason, excluded_rows in (("additional header", extra_rows), ("note", notes))
        for row in excluded_rows
    ]
    return Block(rows, columns, names, tuple(exclusions))


def _measure_body(cells: Cells) -> _Body:
    number_counts = (cells.kinds == NUMBER).sum(axis=1)
    if not number_counts.any():
        raise ValueError("no table was found: it has no column of numbers")
    # Squaring favors the table over a long list of settings above it.
    value_counts = (number_counts + (cells.kinds == MISSING).sum(axis=1)) * (number_counts > 0)
    counts_by_length = np.bincount(cells.row_lengths, value_counts**2)
    rows = np.flatnonzero(number_counts)
    # In a tie, the length of the later row is used, because a header can be shorter.
    is_modal = counts_by_length[cells.row_lengths[rows]] == counts_by_length.max()
    row_length = int(cells.row_lengths[rows[is_modal][-1]])
    rows = rows[cells.row_lengths[rows] == row_length]
    kinds = cells.kinds[rows, :row_length]
    counts = (kinds == NUMBER).sum(axis=0)
    is_numeric = counts >= np.maximum((kinds == TEXT).sum(axis=0), 1)
    is_filled = (kinds != EMPTY).any(axis=0)
    first_column = int(is_filled.argmax())
    return _Body(
        row_length,
        np.flatnonzero(is_numeric if is_numeric.any() else counts),
        first_column,
        not is_filled[-1],
        find_template(cells.get_text(rows[1:MAX_SAMPLED_LABELS], first_column)),
    )


def _find_header_rows(
    cells: Cells, rows: np.ndarray, body: _Body, header: bool | None
) -> tuple[list[int], int]:
    """Return the header rows, and the index in `rows` of the first data row.

    A header row has the length of the data rows, and names most numeric columns. The data start
    at the first other row that has numbers in these columns. Anything else above is a title.
    """
    header_rows: list[int] = []
    has_header, group_rows, sparse_start = False, [], None
    column_count = len(body.numeric_columns)
    for index, row in enumerate(rows):
        label = _get_label(cells, row)
        shift = _get_shift(cells, row, body)
        columns = body.numeric_columns - (shift or 0)
        kinds = cells.kinds[row, columns[(columns >= 0) & (columns < cells.kinds.shape[1])]]
        number_count, text_count = (kinds == NUMBER).sum(), (kinds == TEXT).sum()
        is_numeric = number_count > text_count and 2 * number_count > column_count
        is_single_cell = (cells.kinds[row] != EMPTY).sum() == 1
        is_full = 2 * (kinds != EMPTY).sum() > column_count and not is_single_cell
        is_comment = _is_comment(cells, row, body)
        follows_gap = index > 0 and row > rows[index - 1] + 1

        if is_comment and not (is_numeric and header_rows):
            if is_full and shift is not None and header is not False and not has_header:
                header_rows.append(row)
        elif shift is None:
            if is_numeric or (has_header and number_count > text_count):
                return header_rows, index  # its length is reported as an error
        elif header_rows and number_count:
            text = cells.get_text(row, columns[columns >= 0])
            are_names = text_count > number_count and len(set(text)) == len(text)
            has_decimals = cells.notations[row].any()
            if not (is_full and are_names) or (has_decimals and has_header and not follows_gap):
                return header_rows, index
            header_rows, has_header = [row] if follows_gap else [*header_rows, row], True
        elif header_rows and not text_count:
            # pandas writes the name of the index in a row of its own below a multilevel header.
            is_name = is_label_name(label) or (len(header_rows) > 1 and label.isalpha())
            if not (is_single_cell and is_name):
                return header_rows, index
        elif is_full:
            has_names = text_count > 0 and text_count >= number_count
            if header is False or not (
                header
                or has_names
                or (shift == 1 and body.first_column not in body.numeric_columns)
                or is_numeric_header(cells, row, rows[index + 1 :], body.numeric_columns)
            ):
                return [], index if sparse_start is None else sparse_start
            header_rows = [row] if follows_gap else [*(header_rows or group_rows), row]
            has_header = True
        elif header_rows:
            if not is_single_cell and get_template(label) == body.label_template:
                return header_rows, index
            if not is_single_cell:
                header_rows.append(row)
        elif text_count and not is_single_cell and not number_count:
            group_rows = [row]  # merged cells, each of which spans several names
        elif sparse_start is None and not text_count and (kinds != EMPTY).any():
            sparse_start = index
    return header_rows, len(rows) if header_rows or sparse_start is None else sparse_start


def _get_label(cells: Cells, row: int) -> str:
    """Return the first nonempty cell of `row`."""
    return cells.get_text(row, (cells.kinds[row] != EMPTY).argmax())[0]


def _is_comment(cells: Cells, row: int, body: _Body) -> bool:
    label = _get_label(cells, row)
    is_column_name = label == "#" and cells.row_lengths[row] == body.row_length
    return cells.kinds[row, 0] == TEXT and bool(COMMENT_PATTERN.match(label)) and not is_column_name


def _get_shift(cells: Cells, row: int, body: _Body) -> int | None:
    """Return the offset from the cells of `row` to their columns, or None if there is none."""
    length, is_filled = cells.row_lengths[row], cells.kinds[row] != EMPTY
    if length == body.row_length - 1:
        # R omits the header cell above the row names.
        return 0 if body.ends_with_delimiter and is_filled[length - 1] else 1
    if length >= body.row_length and not is_filled[body.row_length :].any():
        return 0
    return -1 if length == body.row_length + 1 and _get_label(cells, row) == "#" else None


def _get_header_cells(cells: Cells, row: int, body: _Body) -> list[str]:
    """Return the cells of a header row, one for each column of the grid."""
    text, shift = cells.get_text(row, slice(None)), _get_shift(cells, row, body)
    if shift == -1:
        return [f"# {text[1]}", *text[2:], ""]
    return ["", *text[:-1]] if shift == 1 else text


def _check_title(cells: Cells, row: int, body: _Body) -> None:
    """Raise if the row above the data of a table without a header may be a malformed header."""
    cell_count = (cells.kinds[row] != EMPTY).sum()
    is_wide = cell_count > 1 and 2 * cell_count > body.row_length
    if is_wide and _get_shift(cells, row, body) is None and not _is_comment(cells, row, body):
        raise ValueError(
            f"the header has {cells.row_lengths[row]} cells, but the rows have {body.row_length}. "
            "Correct it, or pass --no-header (header=False) if that line is a title"
        )


def _find_notes(cells: Cells, rows: np.ndarray, body: _Body) -> list[int]:
    """Return the comments, section headings and footnotes among `rows`."""
    has_numbers = (cells.kinds[:, body.numeric_columns] == NUMBER).any(axis=1)[rows]
    is_complete = cells.row_lengths[rows] >= body.row_length - body.ends_with_delimiter
    is_complete &= cells.row_lengths[rows] <= body.row_length
    is_data = has_numbers & is_complete
    last_data_row = rows[is_data].max(initial=-1)
    has_labels = body.first_column not in body.numeric_columns
    notes = []
    for index in np.flatnonzero(~is_data & (cells.kinds == TEXT).any(axis=1)[rows]):
        row, kinds = rows[index], cells.kinds[rows[index]]
        label, is_footer = _get_label(cells, row), row > last_data_row
        if get_template(label) == body.label_template:
            continue
        is_prose = bool(NOTE_PATTERN.match(label))
        if has_numbers[index]:
            is_note = _is_comment(cells, row, body) or (is_footer and is_prose)
        elif (kinds != EMPTY).sum() > 1:
            is_note = not is_complete[index] and (is_footer or is_prose)
        else:
            follows_gap = is_footer and last_data_row + 1 not in rows
            is_detached = follows_gap or (is_footer and not has_labels)
            is_heading = has_labels and body.label_template is not None
            is_note = is_prose or is_detached or is_heading or not is_complete[index]
        if is_note:
            notes.append(row)
    return notes

"""Decoding of a text file, and splitting of its lines into cells."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import ftfy
import numpy as np
import pyarrow as pa

from jaxglasso.io.cells import (
    MAX_ANNOTATION_COUNT,
    Cells,
    check_variable_count,
    create_cells_from_rows,
)
from jaxglasso.io.number_parsing import NUMBER, match_regex, parse_text, pc

DELIMITERS = "\t;,| "  # in order of preference
SAMPLED_LINE_COUNT = 30  # evenly spaced lines, which determine the delimiter
SAMPLED_LINE_LENGTH = 4_000
NUL = "\0"  # does not occur in text, so it can mark boundaries
QUOTED_TEXT_PATTERN = re.compile(r'"[^"]*"')
DELIMITED_NUMBER_PATTERN = re.compile(r"[\t;|]-?\d|[^\d\s+-],-?\d|,\d+,\d")
SPACED_NUMBERS_PATTERN = re.compile(r"(^|\s)[+-]?[\d.,]+(e[+-]?\d+)? [+-]?[\d.,]+(e|\s|$)", re.I)


def decode_lines(content: bytes) -> Any:
    """Return the lines of a text file as an Arrow array, without their line endings."""
    text, _ = ftfy.guess_bytes(content)
    if NUL in text:
        raise ValueError("the file is not text. Save it as UTF-8 CSV, xlsx, Parquet or .npy")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return pa.array(text.removeprefix("\ufeff").split("\n"), pa.large_string())


def split_lines(lines: Any, transpose: bool, has_numbers: bool = True) -> Cells:
    """Split `lines` at the detected delimiter. Unless `has_numbers`, all may be text."""
    nonempty_indices = np.flatnonzero(pc.binary_length(lines))
    if transpose:
        check_variable_count(len(nonempty_indices), transpose, MAX_ANNOTATION_COUNT)
    step = max(len(nonempty_indices) // SAMPLED_LINE_COUNT, 1)
    sample = lines.take(nonempty_indices[::-step])
    sample = pc.utf8_slice_codeunits(sample, 0, SAMPLED_LINE_LENGTH).to_pylist()
    score_delimiter = _score_delimiter if has_numbers else _count_delimited_lines
    delimiter = max(DELIMITERS, key=partial(score_delimiter, sample))
    if delimiter == " ":
        rows = max(_split_at_spaces(lines, sample), key=_count_regular_rows)
    else:
        rows = _split_records(lines, delimiter)
    if not transpose:
        column_count = pc.max(rows.value_lengths()).as_py() or 0
        check_variable_count(column_count, transpose, MAX_ANNOTATION_COUNT)
    return create_cells_from_rows(rows)._replace(delimiter=delimiter)


def _score_delimiter(sample: list[str], delimiter: str) -> int:
    """Count the characters of the cells that are numbers if `delimiter` splits the lines."""
    if delimiter == " ":  # other delimiters take precedence over the spaces in a text cell
        sample = [line for line in sample if not DELIMITED_NUMBER_PATTERN.search(line)]
    rows = [next(csv.reader([line], delimiter=delimiter), []) for line in sample]
    cells = [cell.strip() for row in rows if len(row) > 1 for cell in row]
    kinds = parse_text(pa.array(cells, pa.string())).kinds
    return sum(len(cell) for cell, kind in zip(cells, kinds, strict=True) if kind == NUMBER)


def _count_delimited_lines(sample: list[str], delimiter: str) -> int:
    return sum(delimiter in QUOTED_TEXT_PATTERN.sub("", line) for line in sample)


def _split_records(lines: Any, delimiter: str) -> Any:
    """Return an Arrow array with the list of the cells of each record, with CSV quoting.

    Arrow splits the lines whose quotes enclose no delimiter, quote or line break, and the slower
    `csv` module splits the others. Arrow's CSV reader requires rows of equal length.
    """
    if not pc.any(pc.match_substring(lines, '"')).as_py():
        return pc.split_pattern(lines, delimiter)
    unquoted = f'[^"{delimiter}]*'
    cell = f'({unquoted}|"{unquoted}")'
    is_simple = match_regex(lines, f"{cell}([{delimiter}]{cell})*")
    if is_simple.all():
        return pc.split_pattern(pc.replace_substring(lines, '"', ""), delimiter)

    source, end = lines.to_pylist(), 0
    records: list[str | None] = list(source)
    for start in np.flatnonzero(~is_simple).tolist():
        if start >= end:
            row, line_count = _read_record(source, start, delimiter)
            end = start + line_count
            records[start:end] = [NUL.join(row), *[None] * (line_count - 1)]
    for index in np.flatnonzero(is_simple).tolist():
        if records[index] is not None:
            records[index] = source[index].replace('"', "").replace(delimiter, NUL)
    return pc.split_pattern(pa.array(records, pa.large_string()).drop_null(), NUL)


def _read_record(lines: list[str], start: int, delimiter: str) -> tuple[list[str], int]:
    """Return the cells of the record that begins at `lines[start]`, and its number of lines."""
    # An unclosed quote absorbs the final NUL.
    remaining = chain((lines[index] + "\n" for index in range(start, len(lines))), [NUL])
    reader = csv.reader(remaining, delimiter=delimiter, skipinitialspace=delimiter != " ")
    try:
        row = next(reader)
    except csv.Error:  # a cell exceeds the field size limit
        row = [NUL]
    if row[-1].endswith(NUL):
        raise ValueError(
            f"the row that begins {lines[start][:40]!r} has an unclosed quote. Close or remove it"
        )
    return row, reader.line_num


def _split_at_spaces(lines: Any, sample: list[str]) -> Iterator[Any]:
    """Yield the rows for each interpretation of repeated spaces, in order of preference."""
    trimmed = pc.ascii_trim_whitespace(lines)
    if pc.any(pc.match_substring(trimmed, "  ")).as_py():
        collapsed = pc.replace_substring_regex(trimmed, "  +", " ")
        if not any(map(SPACED_NUMBERS_PATTERN.search, sample)):
            # Only gaps of two or more spaces separate cells, so names can contain a space.
            comments = pc.replace_substring(collapsed, " ", "\t")
            others = pc.replace_substring_regex(trimmed, "  +", "\t")
            yield _split_records(pc.if_else(pc.starts_with(trimmed, "#"), comments, others), "\t")
        trimmed = collapsed
    yield _split_records(trimmed, " ")
    if not trimmed.equals(lines):
        yield _split_records(lines, " ")  # each space is a delimiter, and cells can be empty


def _count_regular_rows(rows: Any) -> int:
    """Count the rows of the most frequent length, other than comments."""
    lengths = np.asarray(rows.value_lengths())
    is_comment = np.asarray(pc.starts_with(pc.list_element(rows, 0), "#"))
    lengths = lengths[(lengths > 1) & ~is_comment]
    if len(lengths) > 1 and lengths[0] == lengths[1] - 1:
        lengths[0] += 1  # the header has no cell above the row names
    return int(np.bincount(lengths).max(initial=0))

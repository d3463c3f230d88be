"""Classification of the columns of a block that contain labels instead of measurements."""

import re

import numpy as np

from jaxglasso.io.cells import Block, Cells
from jaxglasso.io.label_patterns import (
    ENTITY_PATTERN,
    IDENTIFIER_PATTERN,
    INDEX_PATTERN,
    MAX_SAMPLED_LABELS,
    UNNAMED_PATTERN,
    normalize_name,
)
from jaxglasso.io.number_parsing import NUMBER, TEXT

# Numeric properties of genes and peaks, which are not samples of a transposed table.
ANNOTATION_PATTERN = re.compile(
    r"((gene|transcript|effective|tx) )?(start|end|stop|length|width|strand)( position)?"
    r"|chr(om(osome)?)?|pos(ition)?|m/?z|rt|retention time"
)
# A bound or a number with a unit. It is reported as an invalid number, and not excluded as text.
QUANTITY_PATTERN = re.compile(
    r"[<>≤≥~]=? ?-?[\d.,]+|-?\d+([.,]\d+ ?| )([^\W\d]|[°/])([^\W\d]|[/²³]){0,5}"
)
NUMERIC_LABEL_PATTERN = re.compile(r"[+-]?[\d.,]+ ?[^\W\d_]{0,3}")
NUMBERED_NAME_PATTERN = re.compile(r"(?!Unnamed|level|\.\.\.).*\d$")
MIN_SORTED_COUNT = 10  # fewer values can increase by chance
MIN_IDENTIFIER_COUNT = 3  # fewer distinct integers are treated as data


def find_label_columns(cells: Cells, block: Block, transpose: bool) -> dict[int, str]:
    """Return the reason to exclude each column that is not data."""
    if block.is_declared:
        return dict.fromkeys(block.label_columns, "metadata")
    kinds = cells.kinds[block.rows]
    has_text, has_numbers = (kinds == TEXT).any(axis=0), (kinds == NUMBER).any(axis=0)
    reasons = dict.fromkeys(block.label_columns, "text")
    for column in block.columns.tolist():
        name = block.names[column] if block.names else ""
        if column in reasons:
            continue
        if has_text[column] and not has_numbers[column]:
            if not _has_quantities(cells, block.rows, column):
                reasons[column] = "text"
        elif name and not NUMBERED_NAME_PATTERN.match(name):
            if transpose and ANNOTATION_PATTERN.fullmatch(normalize_name(name)):
                reasons[column] = "metadata"
            elif _has_identifiers(name, cells.values[:, column], block.rows):
                reasons[column] = "identifiers"
    first_column = int(block.columns[0])
    if first_column not in reasons and _has_row_names(cells, block, first_column):
        reasons[first_column] = "identifiers"
    if transpose:
        reasons |= dict.fromkeys(_find_leading_integers(cells, block, reasons), "identifiers")
    return reasons


def are_ordinary_row_names(name: str | None, labels: list[str]) -> bool:
    """Test for distinct text or an unnamed integer index, which cannot be a variable."""
    sample = labels[:MAX_SAMPLED_LABELS]
    if name is not None and UNNAMED_PATTERN.fullmatch(name) and all(map(str.isdecimal, sample)):
        return True
    are_numeric = all(map(NUMERIC_LABEL_PATTERN.fullmatch, sample)) and not all(
        label.count(".") == 2
        for label in sample  # dates such as 31.01.2020
    )
    return not are_numeric and 2 * len(set(sample)) > len(sample)


def resembles_identifiers(values: np.ndarray) -> bool:
    """Test for strictly increasing integers, which are identifiers or a sorted variable."""
    is_long = len(values) >= MIN_SORTED_COUNT
    return is_long and _are_distinct_integers(values) and bool((np.diff(values) > 0).all())


def _has_quantities(cells: Cells, rows: np.ndarray, column: int) -> bool:
    text = cells.get_text(rows[cells.kinds[rows, column] == TEXT][:MAX_SAMPLED_LABELS], column)
    return all(map(QUANTITY_PATTERN.fullmatch, text))


def _has_identifiers(name: str, column_values: np.ndarray, rows: np.ndarray) -> bool:
    """Test the name of a column and, unless the name is conclusive, its values."""
    words = normalize_name(name)
    if IDENTIFIER_PATTERN.fullmatch(words):
        return True
    if ENTITY_PATTERN.fullmatch(words) and words != "response":
        values = column_values[rows]  # repeated measures repeat the identifier
        return _are_distinct_integers(np.unique(values[~np.isnan(values)]))
    is_index_name = INDEX_PATTERN.fullmatch(words) or UNNAMED_PATTERN.fullmatch(name)
    return bool(is_index_name) and _are_distinct_integers(column_values[rows])


def _has_row_names(cells: Cells, block: Block, column: int) -> bool:
    """Test a first column whose name is not that of an identifier."""
    if block.names and UNNAMED_PATTERN.fullmatch(block.names[column]):
        return block.names[column] != "index"
    kinds, values = cells.kinds[block.rows, column], cells.values[block.rows, column]
    if (kinds == TEXT).any():
        distinct_count = len(set(cells.get_text(block.rows[kinds == TEXT], column)))
        is_mostly_text = distinct_count > (kinds == NUMBER).sum()
        return is_mostly_text and not _has_quantities(cells, block.rows, column)
    return _are_distinct_integers(values) and bool((np.diff(values) == 1).all())


def _find_leading_integers(cells: Cells, block: Block, reasons: dict[int, str]) -> list[int]:
    """Return the columns of distinct integers that precede samples with decimals."""
    columns = [column for column in block.columns.tolist() if column not in reasons]
    for count, column in enumerate(columns[: len(columns) // 2 + 1]):
        if not _are_distinct_integers(cells.values[block.rows, column]):
            values = cells.values[np.ix_(block.rows, columns[count:][:MAX_SAMPLED_LABELS])]
            has_decimals = (values > np.floor(values)).any(axis=0)
            return columns[:count] if has_decimals.all() else []
    return []


def _are_distinct_integers(values: np.ndarray) -> bool:
    are_integers = np.isfinite(values).all() and (values % 1 == 0).all()
    return bool(are_integers and len(np.unique(values)) == len(values) >= MIN_IDENTIFIER_COUNT)

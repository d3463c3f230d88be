"""Step 3 of `read_table`: convert the selected cells to one array of numbers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from jaxglasso.io.cells import Cells
from jaxglasso.io.data_selection import DataSelection
from jaxglasso.io.number_parsing import (
    AMBIGUOUS_COMMA,
    AMBIGUOUS_POINT,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    GROUPED,
    MISSING,
    NUMBER,
    PERCENT,
    TEXT,
    parse_text,
    pc,
)


def mark_missing_text(cells: Cells, na_values: Sequence[str]) -> None:
    """Change the kind of the text cells that are in `na_values` to missing."""
    if na_values:
        is_text = cells.kinds == TEXT
        strings = cells.get_strings(cells.string_indices[is_text])
        is_listed = np.asarray(pc.is_in(strings, pa.array(na_values, strings.type)))
        cells.kinds[is_text] = np.where(is_listed, MISSING, TEXT)


def convert_to_array(
    cells: Cells, selection: DataSelection, na_values: Sequence[str], transpose: bool
) -> np.ndarray:
    """Return the values of the selected cells, with NaN for the numbers in `na_values`."""
    index = np.ix_(selection.rows, np.array(selection.columns))
    values, kinds, notations = cells.values[index], cells.kinds[index], cells.notations[index]
    if (is_text := kinds == TEXT).any():
        raise ValueError(
            f"{_describe_first_cell(cells, selection, is_text)}, is not a number. Correct it, list "
            "it in --na-values (na_values=) if it denotes a missing value, or omit its column with "
            "--exclude (exclude=)"
        )
    missing_codes = parse_text(pa.array(na_values, pa.string())).values
    is_number = (kinds == NUMBER) & ~np.isin(values, missing_codes)
    notations *= is_number
    sample_axis = 1 if transpose else 0

    is_thousands, is_unresolved = _resolve_separators(
        notations, is_number, cells.delimiter, sample_axis
    )
    if is_unresolved.any():
        raise ValueError(
            f"the separator of {_describe_first_cell(cells, selection, is_unresolved)}, may "
            "separate decimals or thousands. Save all numbers with a decimal point and without a "
            "thousands separator, or omit the column with --exclude (exclude=)"
        )
    is_percent = notations & PERCENT > 0
    if is_thousands.any():
        scale = np.where(is_percent[is_thousands], 100, 1)
        values[is_thousands] = np.round(values[is_thousands] * scale * 1000) / scale

    # Among percentages, 12 may denote 12% or 1200%.
    has_percent = is_percent.any(axis=sample_axis, keepdims=True)
    if (is_unmarked := has_percent & is_number & ~is_percent & (values != 0)).any():
        raise ValueError(
            f"{_describe_first_cell(cells, selection, is_unmarked)}, has no percent sign, unlike "
            "other values of its variable. Write all of them in the same notation"
        )
    values[~is_number | np.isin(values, missing_codes)] = np.nan
    return values


def _resolve_separators(
    notations: np.ndarray, is_number: np.ndarray, delimiter: str, sample_axis: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of the cells whose separator denotes thousands, and of undecidable cells.

    Numbers such as 0.5 and 1,234.5 determine the meaning of 1.234 and 1,234 in the same file.
    """

    def has_flag(flag: np.uint8) -> np.ndarray:
        return notations & flag > 0

    def reduce_variables(mask: np.ndarray) -> np.ndarray:
        return np.asarray(mask.any(axis=sample_axis, keepdims=True))

    flags = np.bitwise_or.reduce(notations, axis=None)
    no_cells, has_groups = np.zeros_like(is_number), bool(flags & GROUPED)
    point_cells, comma_cells = has_flag(AMBIGUOUS_POINT), has_flag(AMBIGUOUS_COMMA)
    if flags & DECIMAL_POINT and flags & DECIMAL_COMMA:
        return no_cells, min(has_flag(DECIMAL_COMMA), has_flag(DECIMAL_POINT), key=np.sum)
    if flags & DECIMAL_COMMA:
        return point_cells, no_cells if has_groups else point_cells
    if flags & DECIMAL_POINT:
        # Among the decimal points of one variable, a single comma may be a typing error.
        is_mixed = comma_cells & reduce_variables(has_flag(DECIMAL_POINT | AMBIGUOUS_POINT))
        return comma_cells, no_cells if has_groups else is_mixed
    if comma_cells.any():
        return no_cells, comma_cells
    if delimiter in (",", " "):  # locales with a decimal comma use other delimiters
        return no_cells, no_cells
    # If every number of a variable has the point, the interpretations differ only in scale.
    return no_cells, point_cells & reduce_variables(is_number & ~point_cells)


def _describe_first_cell(cells: Cells, selection: DataSelection, mask: np.ndarray) -> str:
    """Return the content and the location of the first cell of `mask`, for an error message."""
    row, column = divmod(int(mask.argmax()), mask.shape[1])
    (text,) = cells.get_text(selection.rows[row], selection.columns[column])
    description = f"{text[:40]!r} in column {selection.column_names[column]!r}, data row {row + 1}"
    row_name = selection.row_names[row] if selection.row_names else ""
    return f"{description} ({row_name})" if row_name else description

"""The grid of cells into which every format is read, and the position of a table in it."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from jaxglasso.io.number_parsing import EMPTY, MISSING, NUMBER, parse_text, pc

MAX_VARIABLES = 100_000  # one float64 matrix of this order takes 80 GB
MAX_ANNOTATION_COUNT = 1_000  # titles and labels that a file may have besides its variables
BATCH_CELL_COUNT = 2**17  # bounds the size of temporary arrays
MAX_THREAD_COUNT = 4
MAX_PADDING_FACTOR = 20  # of the size of the padded grid over the number of cells
MIN_CHECKED_GRID_SIZE = 10**7


class Cells(NamedTuple):
    """The cells of a file, as arrays of shape (n_rows, n_columns) with short rows padded."""

    values: np.ndarray
    kinds: np.ndarray
    notations: np.ndarray
    string_indices: np.ndarray  # into `strings`; -1 for padding and for typed numbers
    strings: Any  # an Arrow array
    row_lengths: np.ndarray  # before padding
    delimiter: str = ""  # empty for typed formats

    def get_text(self, rows: Any, columns: Any) -> list[str]:
        """Return the text of the cells at a NumPy index, in row-major order."""
        indices = np.ravel(self.string_indices[rows, columns])
        text = self.get_strings(indices).to_pylist()
        values = np.ravel(self.values[rows, columns])
        for index in np.flatnonzero((indices < 0) & ~np.isnan(values)):
            text[index] = repr(float(values[index])).removesuffix(".0")
        return text

    def get_strings(self, indices: np.ndarray) -> Any:
        """Return an Arrow array of the strings at `indices`, without surrounding whitespace."""
        strings = self.strings.take(pa.array(indices, mask=indices < 0))
        return pc.utf8_trim_whitespace(strings.fill_null(""))

    def describe_row(self, row: int) -> str:
        """Return the beginning of a row, for a message."""
        columns = np.flatnonzero(self.kinds[row] != EMPTY)[:10]
        return (self.delimiter or " ").join(self.get_text(row, columns))[:40]

    def check_row_lengths(self, rows: np.ndarray, column_count: int) -> None:
        """Raise if a row has fewer than `column_count` cells, or content beyond them."""
        is_long = (self.kinds[rows, column_count:] != EMPTY).any(axis=1)
        for row in rows[is_long | (self.row_lengths[rows] < column_count)]:
            raise ValueError(
                f"the row that begins {self.describe_row(row)!r} has {self.row_lengths[row]} "
                f"cells, and the table has {column_count} columns. Correct it or remove it"
            )

    def set_numbers(self, rows: Any, columns: Any, values: Any) -> None:
        """Store typed numbers, which bypass text parsing. NaN is a missing cell."""
        self.values[rows, columns] = values
        self.kinds[rows, columns] = np.where(np.isnan(values), MISSING, NUMBER)


class Exclusion(NamedTuple):
    """A row or column that is not data."""

    name: str
    reason: str
    is_expected: bool = False  # ordinary row names, or requested by an option: no warning

    def __str__(self) -> str:
        return f"{self.name} ({self.reason})"


class Block(NamedTuple):
    """The position of a table among the cells."""

    rows: np.ndarray  # the indices of the rows below the header
    columns: np.ndarray
    names: list[str] | None  # for each column of the grid; None without a header
    exclusions: tuple[Exclusion, ...] = ()
    label_columns: tuple[int, ...] = ()  # declared by the format, starting with the row names
    is_declared: bool = False  # whether the format declares all other cells to be data
    has_variables_in_rows: bool = False


def create_cells(strings: Any, string_indices: np.ndarray) -> Cells:
    """Parse the Arrow array `strings`, and arrange it in a grid. The index -1 is an empty cell."""
    count = len(strings) + 1
    parsed = np.full(count, np.nan), np.full(count, EMPTY, np.uint8), np.zeros(count, np.uint8)

    def parse_batch(start: int) -> None:
        batch = parse_text(strings.slice(start, BATCH_CELL_COUNT))
        for target, source in zip(parsed, batch, strict=True):
            target[start : start + len(source)] = source

    with ThreadPoolExecutor(min(pa.cpu_count(), MAX_THREAD_COUNT)) as executor:
        starts = range(0, len(strings), BATCH_CELL_COUNT)
        list((executor.map if len(starts) > MAX_THREAD_COUNT else map)(parse_batch, starts))
    values, kinds, notations = (field[string_indices] for field in parsed)
    row_lengths = np.full(len(values), values.shape[1])
    return Cells(values, kinds, notations, string_indices, strings, row_lengths)


def create_cells_from_rows(rows: Any) -> Cells:
    """Create the grid from an Arrow array of lists of strings, which may differ in length."""
    strings, row_lengths = rows.flatten(), np.asarray(rows.value_lengths())
    shape = len(rows), int(row_lengths.max(initial=0))
    if shape[0] * shape[1] > max(MAX_PADDING_FACTOR * len(strings), MIN_CHECKED_GRID_SIZE):
        raise ValueError(
            f"row {row_lengths.argmax() + 1} has {shape[1]:,} cells, far more than the other "
            "rows. Correct it or remove it"
        )
    string_indices = np.full(shape, -1, np.int32)
    is_cell = np.arange(shape[1]) < row_lengths[:, None]
    string_indices[is_cell] = np.arange(len(strings), dtype=np.int32)
    return create_cells(strings, string_indices)._replace(row_lengths=row_lengths)


def check_variable_count(count: int, transpose: bool, allowance: int = 0) -> None:
    """Raise if `count` rows (with `transpose`) or columns exceed the limit plus `allowance`."""
    if count > MAX_VARIABLES + allowance:
        axis, remedy = ("rows", "omit") if transpose else ("columns", "pass")
        raise ValueError(
            f"it has {count:,} {axis}, and the limit is {MAX_VARIABLES:,} variables. Save a "
            f"subset of the variables or, if the {axis} are samples, {remedy} --transpose "
            "(transpose=True)"
        )

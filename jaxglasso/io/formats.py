"""Step 1 of `read_table`: a library for each format splits the bytes into cells."""

import datetime
import gzip
import io
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from csv import Error as CsvError
from pathlib import PurePath
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from jaxglasso.io import declared_layouts
from jaxglasso.io.cells import (
    MAX_ANNOTATION_COUNT,
    Block,
    Cells,
    check_variable_count,
    create_cells,
    create_cells_from_rows,
)
from jaxglasso.io.delimited_text import decode_lines, split_lines
from jaxglasso.io.number_parsing import NUMBER, parse_text, pc
from jaxglasso.utils.filesystem import Location, get_name, read_bytes


@contextmanager
def report_read_errors(path: Location) -> Iterator[None]:
    """Convert the errors of a malformed file to a ValueError that names `path`."""
    try:
        yield
    except (ValueError, EOFError, CsvError, gzip.BadGzipFile, BadZipFile, zlib.error) as error:
        raise ValueError(f"Cannot read {path}: {str(error).rstrip('.')}.") from None


def read_cells(
    path: Location, transpose: bool, sheet: str | None, has_numbers: bool = True
) -> tuple[Cells, Block | None]:
    """Return the cells of a file, and the position of the table if the format declares it."""
    suffix, content = PurePath(get_name(path)).suffix.lower(), read_bytes(path)
    if suffix == ".npy":
        return _read_npy(content, transpose)
    if suffix in (".parquet", ".pq"):
        return _read_parquet(content, transpose)
    if suffix in (".xlsx", ".xlsm"):
        return _read_workbook(content, sheet), None
    lines = decode_lines(gzip.decompress(content) if suffix == ".gz" else content)
    del content
    if declared_layouts.is_gct(lines):
        cells = split_lines(lines, transpose=True)
        return cells, declared_layouts.locate_gct_block(cells)
    if (table_lines := declared_layouts.extract_geo_table(lines)) is not None:
        cells = split_lines(table_lines, transpose=True)
        return cells, declared_layouts.locate_geo_block(cells)
    return split_lines(lines, transpose, has_numbers), None


def _read_npy(content: bytes, transpose: bool) -> tuple[Cells, Block]:
    array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"the file must contain a 2-D numeric array, not {array.dtype} {array.shape}"
        )
    row_count, column_count = array.shape
    check_variable_count(row_count if transpose else column_count, transpose)
    cells = create_cells(pa.array([], pa.string()), np.full(array.shape, -1, np.int8))
    cells.set_numbers(slice(None), slice(None), array)
    return cells, Block(np.arange(row_count), np.arange(column_count), None, is_declared=True)


def _read_parquet(content: bytes, transpose: bool) -> tuple[Cells, Block]:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(content))
    count = file.metadata.num_rows if transpose else file.metadata.num_columns
    check_variable_count(count, transpose, MAX_ANNOTATION_COUNT)
    table = file.read()
    metadata = table.schema.pandas_metadata or {}
    # A RangeIndex is stored as a dictionary, and has no column.
    index_names = [name for name in metadata.get("index_columns", []) if isinstance(name, str)]
    fields = zip(table.column_names, table.columns, strict=True)
    fields = sorted(fields, key=lambda field: field[0] not in index_names)

    row_count = table.num_rows
    string_indices = np.full((row_count, len(fields)), -1, np.int32)
    strings, numbers = [pa.array([], pa.large_string())], {}
    for column, (name, array) in enumerate(fields):
        if _is_numeric_type(array.type) and name not in index_names:
            numbers[column] = array.cast(pa.float64(), safe=False)
        else:
            string_indices[:, column] = (len(strings) - 1) * row_count + np.arange(row_count)
            strings.append(_convert_to_text(array))
    cells = create_cells(pa.concat_arrays(strings), string_indices)
    for column, array in numbers.items():
        cells.set_numbers(slice(None), column, array.to_numpy())
    names = ["" if name.startswith("__index_level_") else name.strip() for name, _ in fields]
    label_columns = tuple(column for column in range(len(fields)) if column not in numbers)
    return cells, Block(np.arange(row_count), np.arange(len(fields)), names, (), label_columns)


def _convert_to_text(array: Any) -> Any:
    try:
        text = array.cast(pa.large_string()).combine_chunks().fill_null("")
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # nested or binary values
        return pa.array(map(_format_cell, array.to_pylist()), pa.large_string())
    if pa.types.is_timestamp(array.type):
        return pc.replace_substring_regex(text, r"( 00:00:00)?(\.0+)?$", "")
    return text


def _is_numeric_type(dtype: Any) -> bool:
    types = pa.types
    tests = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean, types.is_null
    return any(test(dtype) for test in tests)


def _read_workbook(content: bytes, sheet: str | None) -> Cells:
    import openpyxl

    # openpyxl warns about styles and extensions, which do not affect the values.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            rows = list(_select_worksheet(workbook.worksheets, sheet).values)
        except (KeyError, OSError, SyntaxError) as error:  # an absent part, or malformed XML
            raise ValueError(f"it is not a valid xlsx workbook: {error}") from None
    column_count = max(map(len, rows))
    grid = np.full((len(rows), column_count), None, object)
    for index, row in enumerate(rows):
        grid[index, : len(row)] = row
    is_number = np.vectorize(lambda cell: isinstance(cell, int | float), [bool])(grid)
    rows, columns = np.nonzero(is_number)
    numbers, grid[is_number] = grid[is_number].astype(float), None
    cells = create_cells_from_rows(pa.array([list(map(_format_cell, row)) for row in grid]))
    cells.string_indices[is_number] = -1
    cells.set_numbers(rows, columns, numbers)
    return cells


def _select_worksheet(worksheets: list[Any], sheet: str | None) -> Any:
    """Return the worksheet named `sheet`, or else the only visible one that has numbers."""
    for worksheet in worksheets:
        worksheet.reset_dimensions()  # some writers store a range that omits cells
    nonempty = {
        worksheet.title: worksheet
        for worksheet in worksheets
        if any(cell is not None for row in worksheet.values for cell in row)
    }
    if not nonempty:
        raise ValueError("the workbook is empty")
    visible = [name for name, worksheet in nonempty.items() if worksheet.sheet_state == "visible"]
    if sheet is None and len(visible) > 1:
        visible = [name for name in visible if _has_numbers(nonempty[name])]
    if sheet is None and len(visible) == 1:
        sheet = visible[0]
    if sheet not in nonempty:
        raise ValueError(f"select one of its sheets with --sheet (sheet=): {list(nonempty)}")
    return nonempty[sheet]


def _has_numbers(worksheet: Any) -> bool:
    """Test for a row with two numbers, which may be stored as text."""
    rows = (pa.array(map(_format_cell, row), pa.string()) for row in worksheet.values)
    return any((parse_text(row).kinds == NUMBER).sum() > 1 for row in rows)


def _format_cell(cell: object) -> str:
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return "" if cell is None else str(cell)

"""Text formats that declare the position of their table, and have variables in rows."""

import re
from typing import Any

import numpy as np

from jaxglasso.io.cells import Block, Cells, Exclusion
from jaxglasso.io.number_parsing import EMPTY, pc

GCT_VERSION_PATTERN = re.compile(r'"?#1\.[23]"?[\s,;]*')
GEO_BEGIN_MARKER, GEO_END_MARKER = "!series_matrix_table_begin", "!series_matrix_table_end"


def is_gct(lines: Any) -> bool:
    """Test whether the first line is the version of a GCT file."""
    return bool(GCT_VERSION_PATTERN.fullmatch(lines[0].as_py()))


def extract_geo_table(lines: Any) -> Any:
    """Return the lines between the markers of a GEO series matrix, or None for another file."""
    indices = np.flatnonzero(pc.starts_with(lines, "!series_matrix")).tolist()
    markers = {lines[index].as_py().rstrip("\t,; "): index for index in indices}
    if GEO_BEGIN_MARKER not in markers:
        return None
    if GEO_END_MARKER not in markers:
        raise ValueError(f"the line {GEO_END_MARKER} is absent. Download the complete file")
    return lines[markers[GEO_BEGIN_MARKER] + 1 : markers[GEO_END_MARKER]]


def locate_geo_block(cells: Cells) -> Block:
    """Return the block of a GEO table, which has one header row and one column of probe names."""
    rows = np.flatnonzero((cells.kinds != EMPTY).any(axis=1))
    if len(rows) < 2:
        raise ValueError("the series matrix has no values. Read its supplementary file instead")
    return _create_block(cells, rows[0], rows[1:], label_count=1)


def locate_gct_block(cells: Cells) -> Block:
    """Return the block that the dimensions in the second line of a GCT file declare."""
    rows = np.flatnonzero((cells.kinds != EMPTY).any(axis=1))
    dimensions = " ".join(cells.get_text(rows[1:2], slice(4))).split()
    if len(rows) < 3 or len(dimensions) not in (2, 4) or not all(map(str.isdecimal, dimensions)):
        raise ValueError("a GCT file needs its dimensions in line 2 and its header in line 3")
    # Version 1.2 has one column of descriptions and no rows of sample metadata.
    row_count, sample_count, metadata_column_count, metadata_row_count = map(
        int, [*dimensions, 1, 0][:4]
    )
    metadata_rows, data_rows = np.split(rows[3:], [metadata_row_count])
    block = _create_block(cells, rows[2], data_rows, 1 + metadata_column_count)
    shape = len(data_rows), len(block.columns) - len(block.label_columns)
    if shape != (row_count, sample_count):
        raise ValueError(
            f"its GCT dimensions declare {row_count} variables and {sample_count} samples, but it "
            f"has {shape[0]} and {shape[1]}. Correct line 2, or download the complete file"
        )
    names = cells.get_text(metadata_rows, 0)
    return block._replace(exclusions=tuple(Exclusion(name, "metadata") for name in names))


def _create_block(cells: Cells, header_row: int, rows: np.ndarray, label_count: int) -> Block:
    column_count = np.flatnonzero(cells.kinds[header_row] != EMPTY)[-1] + 1
    cells.check_row_lengths(rows, column_count)
    return Block(
        rows,
        np.arange(column_count),
        cells.get_text(header_row, slice(None)),
        label_columns=tuple(range(label_count)),
        is_declared=True,
        has_variables_in_rows=True,
    )

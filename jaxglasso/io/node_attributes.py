"""A table of the variables' attributes, which may consist entirely of text."""

from typing import Any

import numpy as np

from jaxglasso.io.annotations import extract_annotation
from jaxglasso.io.formats import read_cells, report_read_errors
from jaxglasso.io.number_parsing import EMPTY
from jaxglasso.utils.filesystem import Location

NAME_HEADING = "variable"


def read_node_attributes(path: Location) -> tuple[list[str], dict[str, list[Any]]]:
    """Return the names of the variables, and the values of each attribute.

    The first row is the header. The names are in the column "variable", or else in the first one.
    """
    with report_read_errors(path):
        cells, block = read_cells(path, transpose=False, sheet=None, has_numbers=False)
        rows = np.flatnonzero((cells.kinds != EMPTY).any(axis=1))
        if block is not None:
            header = block.names or []
        elif len(rows) > 1:
            header, rows = cells.get_text(rows[0], slice(cells.row_lengths[rows[0]])), rows[1:]
            if (cells.row_lengths[rows] == len(header) + 1).all():
                header.insert(0, "")  # R omits the heading of the row names
            cells.check_row_lengths(rows, len(header))
        else:
            header = []
        name_column = header.index(NAME_HEADING) if NAME_HEADING in header else 0
        columns = [column for column, name in enumerate(header) if name and column != name_column]
        if not columns:
            raise ValueError("it needs a header, a column of variable names and an attribute")
        if len({header[column] for column in columns}) < len(columns):
            raise ValueError("its header has repeated names")
        text_columns = () if block is None else block.label_columns
        annotations = [
            extract_annotation(cells, header[column], (rows, column), [], column in text_columns)
            for column in columns
        ]
        attributes = {item.name: item.convert_to_values() for item in annotations}
    return cells.get_text(rows, name_column), attributes

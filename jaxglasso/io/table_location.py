"""The data and the annotations of a grid of cells, for either orientation of the table."""

from collections.abc import Sequence

from jaxglasso.io import annotations
from jaxglasso.io.annotations import Annotation, extract_annotation
from jaxglasso.io.block_detection import find_block
from jaxglasso.io.cells import Block, Cells
from jaxglasso.io.data_selection import DataSelection, ReadOptions, select_data


def locate_table(
    cells: Cells,
    block: Block | None,
    transpose: bool,
    options: ReadOptions,
    na_values: Sequence[str],
) -> tuple[DataSelection, dict[str, Annotation]]:
    """Return the data, and the annotations by name. `block` is None unless the format has one."""
    if not transpose:
        block = block or find_block(cells, options.header)
        selection = select_data(cells, block, transpose, options)
        return selection, {
            name: extract_annotation(
                cells, name, (selection.rows, column), na_values, column in block.label_columns
            )
            for name, column in selection.annotation_columns.items()
        }

    # A row of text would otherwise be detected as a header or a note.
    rows = annotations.find_annotation_rows(cells, options)
    data_cells = annotations.hide_rows(cells, list(rows.values()))
    block = block or find_block(data_cells, options.header)
    block = annotations.remove_annotation_rows(block, rows, options)
    requested = options.columns and [name for name in options.columns if name not in rows]
    if requested == []:
        raise ValueError("--columns (columns=) names no variable")
    excluded = [name for name in options.exclude if name not in rows]
    data_options = ReadOptions(requested, excluded, options.header)
    selection = select_data(data_cells, block, transpose, data_options)
    return selection, {
        name: extract_annotation(cells, name, (row, selection.columns), na_values)
        for name, row in rows.items()
    }

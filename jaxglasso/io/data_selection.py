"""Selection of the rows and columns of a block that are data, by detection and by the options."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from jaxglasso.io.cells import Block, Cells, Exclusion
from jaxglasso.io.label_columns import (
    are_ordinary_row_names,
    find_label_columns,
    resembles_identifiers,
)
from jaxglasso.io.label_patterns import MAX_SAMPLED_LABELS, find_template
from jaxglasso.io.number_parsing import NUMBER, PERCENT, TEXT
from jaxglasso.io.summary_rows import find_section_summaries, find_summary_rows
from jaxglasso.utils.errors import format_names

MAX_SUMMARY_COLUMNS = 100  # the columns in which summary rows are compared with the samples
ROLE_FLAGS = {"groups": "--groups", "covariates": "--covariates", "condition": "--joint or --by"}


class ReadOptions(NamedTuple):
    """The options of `read_table` that determine which rows and columns are data."""

    columns: list[str] | None
    exclude: list[str]
    header: bool | None
    groups: str | None = None
    covariates: tuple[str, ...] = ()
    condition: str | None = None

    def get_annotation_roles(self) -> dict[str, str]:
        """Return the option that names each column of labels or covariates."""
        roles = dict.fromkeys(self.covariates, "covariates")
        roles |= {self.condition: "condition", self.groups: "groups"}
        return {name: role for name, role in roles.items() if name is not None}

    @staticmethod
    def describe_role(role: str) -> str:
        """Return the flag and the parameter of a role, for a message."""
        return f"{ROLE_FLAGS[role]} ({role}=)"


class DataSelection(NamedTuple):
    """The rows and columns of the grid that are data, with their names."""

    rows: np.ndarray
    columns: list[int]
    row_names: list[str] | None
    column_names: list[str]
    exclusions: list[Exclusion]
    annotation_columns: dict[str, int]
    warning_messages: list[str]  # about rows and columns that were kept


def select_data(cells: Cells, block: Block, transpose: bool, options: ReadOptions) -> DataSelection:
    """Separate the data of `block` from its labels and summaries, and apply `options`."""
    if not len(block.rows) or not len(block.columns):
        raise ValueError("the table is empty")
    requested, roles = options.columns or [], options.get_annotation_roles()
    summaries = {} if block.is_declared else _find_summaries(cells, block, options)
    if transpose:
        summaries = {row: label for row, label in summaries.items() if label not in requested}
    block = block._replace(rows=block.rows[~np.isin(block.rows, list(summaries))])
    reasons = find_label_columns(cells, block, transpose)
    header = block.names or [""] * cells.kinds.shape[1]
    columns, first_column = block.columns.tolist(), int(block.columns[0])

    labels, exclusions = list(map(str, range(len(block.rows)))) if transpose else [], []
    if first_column in reasons and header[first_column] not in requested:
        name, labels = header[columns.pop(0)], cells.get_text(block.rows, first_column)
        is_expected = (
            block.is_declared
            or bool(requested)
            or name in (*options.exclude, *roles)
            or are_ordinary_row_names(name if block.names else None, labels)
        )
        exclusions.append(Exclusion(name or "the first column", "row names", is_expected))
    names = {column: header[column] or str(index) for index, column in enumerate(columns)}
    if transpose and not block.is_declared:
        reasons |= dict.fromkeys(_find_summary_columns(cells, block, names, reasons), "summary")

    variable_names = [*(labels if transpose else []), *names.values()]
    _check_names(requested, variable_names, "--columns (columns=)")
    all_names = [header[first_column], *names.values(), *labels, *summaries.values()]
    _check_names(options.exclude, all_names, "--exclude (exclude=)")
    annotation_columns = _find_annotation_columns(
        {first_column: header[first_column]} | names, options
    )

    columns, column_exclusions = _select_columns(names, reasons, options)
    rows, row_exclusions = block.rows, []
    if labels and (options.exclude or (transpose and requested)):
        indices, row_exclusions = _select_rows(
            labels, requested if transpose else [], options.exclude
        )
        rows, labels = rows[indices], [labels[index] for index in indices]
    exclusions += [*column_exclusions, *row_exclusions, *block.exclusions]
    exclusions += [
        Exclusion(label or f"row {row + 1}", "summary", label in options.exclude)
        for row, label in summaries.items()
    ]
    return DataSelection(
        rows,
        columns,
        labels or None,
        [names[column] for column in columns],
        exclusions,
        annotation_columns,
        []
        if requested or block.is_declared
        else _list_doubts(cells, block, columns, options.header),
    )


def _find_annotation_columns(names: dict[int, str], options: ReadOptions) -> dict[str, int]:
    """Return the column of each name in `groups`, `covariates` and `condition`."""
    columns = {}
    for name, role in options.get_annotation_roles().items():
        _check_names([name], list(names.values()), options.describe_role(role))
        matches = [column for column in names if names[column] == name]
        if len(matches) > 1:
            raise ValueError(
                f"it has {len(matches)} columns named {name!r} for {options.describe_role(role)}. "
                "Rename all but one"
            )
        columns[name] = matches[0]
    return columns


def _select_columns(
    names: dict[int, str], reasons: dict[int, str], options: ReadOptions
) -> tuple[list[int], list[Exclusion]]:
    """Return the columns that are data, and the exclusions of the others."""
    columns, excluded_names = list(names), set(options.exclude)
    if indices := _find_indices(list(names.values()), options.columns or []):
        columns, reasons = [columns[index] for index in indices], {}
    selected, exclusions, roles = [], [], options.get_annotation_roles()
    for column in columns:
        name = names[column]
        if name in roles or name in excluded_names:
            exclusions.append(Exclusion(name, roles.get(name, "exclude"), is_expected=True))
        elif column in reasons:
            exclusions.append(Exclusion(name, reasons[column], options.columns is not None))
        else:
            selected.append(column)
    if not selected:
        raise ValueError("it has no column of numbers. Name the variables in --columns (columns=)")
    return selected, exclusions


def _select_rows(
    labels: list[str], requested: list[str], exclude: list[str]
) -> tuple[list[int], list[Exclusion]]:
    """Return the indices of the labels that the options select, and the exclusions."""
    indices, excluded_names = _find_indices(labels, requested) or range(len(labels)), set(exclude)
    exclusions = [
        Exclusion(labels[index], "exclude", is_expected=True)
        for index in indices
        if labels[index] in excluded_names
    ]
    return [index for index in indices if labels[index] not in excluded_names], exclusions


def _list_doubts(cells: Cells, block: Block, columns: list[int], header: bool | None) -> list[str]:
    """Describe the signs that a column or the first row is misinterpreted as data."""
    messages, names = [], block.names
    if columns[0] == block.columns[0] and resembles_identifiers(
        cells.values[block.rows, columns[0]]
    ):
        messages.append(
            f"The first column, {names[columns[0]] if names else '0'!r}, consists of increasing "
            "integers, and is read as data. If they are identifiers, pass --exclude (exclude=)."
        )
    if names and not names[columns[-1]] and all(names[column] for column in block.columns[:-1]):
        messages.append(
            "The last column has numbers but no name. Check that the header is not shifted to the "
            "left."
        )
    if names is None and cells.kinds[block.rows[0], block.columns[0]] == TEXT:
        labels = cells.get_text(block.rows[:MAX_SAMPLED_LABELS], block.columns[0])
        if header is None and find_template(labels) is None:
            messages.append(
                f"The first row, {labels[0]!r}, is read as data. If it contains names, pass "
                "--header (header=True)."
            )
    return messages


def _find_summaries(cells: Cells, block: Block, options: ReadOptions) -> dict[int, str]:
    """Return the label of each row that contains statistics of the other rows."""
    rows, kinds = block.rows, cells.kinds[block.rows]
    if len(rows) <= len(block.columns):
        square = cells.values[np.ix_(rows, block.columns[-len(rows) :])]
        if np.array_equal(square, square.T):
            return {}  # each row of a symmetric matrix is a variable, whatever its name
    is_label = kinds == TEXT
    first_column = block.columns[0]  # may contain the labels 25%, 50% and 75%
    is_percent = cells.notations[rows, first_column] & PERCENT > 0
    if 2 * is_percent.sum() < len(rows):
        is_label[:, first_column] |= is_percent
    for column, name in enumerate(block.names or []):
        if name == options.condition or name in options.covariates:
            levels = cells.get_text(rows, column)  # a level such as "average" is not a summary
            counts = Counter(levels)
            is_label[:, column] &= np.array([counts[level] == 1 for level in levels])
    label_columns = is_label.argmax(axis=1)
    string_indices = np.where(is_label.any(axis=1), cells.string_indices[rows, label_columns], -1)
    labels = cells.get_strings(string_indices).to_pylist()
    columns = np.flatnonzero((kinds == NUMBER).any(axis=0))[:MAX_SUMMARY_COLUMNS]
    values = cells.values[np.ix_(rows, columns)]
    indices = find_section_summaries(values, labels)
    remaining = np.delete(np.arange(len(rows)), indices)
    others = (values[remaining], [labels[i] for i in remaining]) if indices else (values, labels)
    indices += remaining[find_summary_rows(*others)].tolist()
    return {int(rows[index]): labels[index] for index in sorted(indices)}


def _find_summary_columns(
    cells: Cells, block: Block, names: dict[int, str], reasons: dict[int, str]
) -> list[int]:
    """Return the columns of a transposed table that contain statistics of the samples."""
    columns = [column for column in names if column not in reasons]
    values = cells.values[np.ix_(block.rows[:MAX_SUMMARY_COLUMNS], np.array(columns, int))].T
    indices = find_summary_rows(values, [names[column] for column in columns])
    return [columns[index] for index in indices]


def _find_indices(names: list[str], requested: list[str]) -> list[int]:
    """Return the indices of the `names` that are in `requested`, in the order of `requested`."""
    order = {name: position for position, name in enumerate(requested)}
    indices = [index for index, name in enumerate(names) if name in order] if order else []
    return sorted(indices, key=lambda index: order[names[index]])


def _check_names(names: list[str], known_names: list[str], option: str) -> None:
    known = set(known_names) if names else set()
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"it has no column named {format_names(unknown)} for {option}. Its names are "
            f"{format_names(list(filter(None, known_names)))}"
        )

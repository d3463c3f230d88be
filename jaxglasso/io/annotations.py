"""The columns or rows that describe the samples and are not variables: covariates and labels."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from jaxglasso.io.cells import Block, Cells, Exclusion
from jaxglasso.io.conversion import convert_to_array
from jaxglasso.io.data_selection import DataSelection, ReadOptions
from jaxglasso.io.number_parsing import EMPTY, MISSING, NUMBER, TEXT, parse_text
from jaxglasso.utils.errors import format_names

# A leading zero, or more digits than a float64 holds, marks an identifier.
CODE_PATTERN = re.compile(r"0\d+|\d{16,}")
BOOLEANS = {"true": True, "false": False}
MAX_EXACT_INTEGER = 2**53
MAX_NUMERIC_LEVEL_COUNT = 12  # with more distinct numbers, a word among them is an error


class Annotation(NamedTuple):
    """The cells of one named column or row, as a grid of one column."""

    name: str
    cells: Cells
    is_declared_text: bool
    na_values: Sequence[str]

    def get_text(self) -> list[str]:
        """Return the content of each cell."""
        return self.cells.get_text(slice(None), 0)

    def has_text(self) -> bool:
        """Test whether any cell is a word or a code."""
        if self.is_declared_text or TEXT in self.cells.kinds:
            return True
        return any(map(CODE_PATTERN.fullmatch, set(self.get_text())))

    def convert_to_labels(self) -> list[str | None]:
        """Return the text, or None for a missing cell. Among words, NA is a label."""
        missing_codes = parse_text(pa.array(self.na_values, pa.string())).values
        is_missing = np.isin(self.cells.values[:, 0], missing_codes)
        if not self.has_text():
            is_missing |= self.cells.kinds[:, 0] == MISSING
        return [
            None if flag or not text or text in self.na_values else text
            for text, flag in zip(self.get_text(), is_missing, strict=True)
        ]

    def convert_to_values(self) -> list[Any]:
        """Return text, Booleans, integers or floats, with None for a missing cell."""
        labels = self.convert_to_labels()
        if self.has_text():
            return labels
        if all(label.lower() in BOOLEANS for label in set(labels) if label):
            return [BOOLEANS[label.lower()] if label else None for label in labels]
        selection = DataSelection(np.arange(len(labels)), [0], None, [self.name], [], {}, [])
        values = convert_to_array(self.cells, selection, self.na_values, transpose=False)[:, 0]
        observed = values[~np.isnan(values)]
        are_integers = (np.abs(observed) < MAX_EXACT_INTEGER).all() and (observed % 1 == 0).all()
        number_type = int if are_integers else float
        return [None if np.isnan(value) else number_type(value) for value in values]

    def check_words_among_numbers(self) -> None:
        """Raise if a measurement has a few words, which would make each of its values a level."""
        kinds, values = self.cells.kinds[:, 0], self.cells.values[:, 0]
        words = self.cells.get_text(kinds == TEXT, 0)
        number_count = len(np.unique(values[kinds == NUMBER]))
        is_numeric = number_count > max(MAX_NUMERIC_LEVEL_COUNT, len(set(words)))
        if words and is_numeric and not self.is_declared_text:
            raise ValueError(
                f"the covariate {self.name!r} has {words[0][:40]!r} among numbers. Correct it or, "
                "if the numbers are labels, prefix a letter to each"
            )


def extract_annotation(
    cells: Cells, name: str, index: Any, na_values: Sequence[str], is_declared_text: bool = False
) -> Annotation:
    """Return the cells at the one-dimensional NumPy `index`."""
    fields = ("values", "kinds", "notations", "string_indices")
    column = cells._replace(**{field: getattr(cells, field)[index][:, None] for field in fields})
    return Annotation(name, column, is_declared_text, na_values)


def find_annotation_rows(cells: Cells, options: ReadOptions) -> dict[str, int]:
    """Return the row of each annotation in a file that has variables in rows."""
    roles, rows = options.get_annotation_roles(), {}
    if not roles or (cells.kinds == EMPTY).all():
        return rows
    is_filled = cells.kinds != EMPTY
    first_columns = is_filled.argmax(axis=1)[is_filled.any(axis=1)]
    labels = cells.get_text(slice(None), np.bincount(first_columns).argmax())
    for name, role in roles.items():
        if name not in labels and role == "groups":
            raise ValueError(
                f"it has no row named {name!r}, and a column for --groups (groups=) cannot be "
                "combined with --transpose (transpose=True), GCT or GEO. Put the labels in a row"
            )
        if labels.count(name) != 1:
            raise ValueError(
                f"it has {labels.count(name) or 'no'} rows named {name!r} for "
                f"{options.describe_role(role)}. Its rows are "
                f"{format_names(list(filter(None, labels)))}"
            )
        rows[name] = labels.index(name)
    return rows


def hide_rows(cells: Cells, rows: list[int]) -> Cells:
    """Return a grid in which `rows` are empty, except for a first row, which may be the header."""
    if not rows:
        return cells
    kinds = cells.kinds.copy()
    first_row = (kinds != EMPTY).any(axis=1).argmax()
    kinds[[row for row in rows if row != first_row]] = EMPTY
    return cells._replace(kinds=kinds)


def remove_annotation_rows(block: Block, rows: dict[str, int], options: ReadOptions) -> Block:
    """Return `block` without the annotations, which become expected exclusions."""
    roles = options.get_annotation_roles()
    exclusions = [Exclusion(name, roles[name], is_expected=True) for name in rows]
    exclusions += [item for item in block.exclusions if item.name not in rows]
    data_rows = block.rows[~np.isin(block.rows, list(rows.values()))]
    return block._replace(rows=data_rows, exclusions=tuple(exclusions))


def describe_missing_tokens(annotation: Annotation) -> list[str]:
    """Return a warning message if a token such as NA is read as a label."""
    if not annotation.has_text():
        return []
    tokens = set(annotation.cells.get_text(annotation.cells.kinds[:, 0] == MISSING, 0))
    labels = sorted(tokens - {"", *annotation.na_values})
    if not labels:
        return []
    return [
        f"In {annotation.name!r}, {format_names(labels)} is read as a label. If it denotes a "
        "missing value, list it in --na-values (na_values=)."
    ]

"""The division of a table into conditions, and the pairing of two conditions' rows."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from jaxglasso.cli.inputs import InputTable
from jaxglasso.covariance.samples import MIN_ROW_COUNT
from jaxglasso.io.number_parsing import parse_text
from jaxglasso.utils.errors import format_names


def split_by_condition(
    table: InputTable, column: str, requested: list[str] | None
) -> dict[str, InputTable]:
    """Return the samples of each condition.

    The order is that of `requested`, else numeric if all labels are numbers, else of appearance.
    """
    rows: dict[Any, list[int]] = {}
    for row, label in enumerate(table.conditions or []):
        rows.setdefault(label, []).append(row)
    unlabeled_rows = rows.pop(None, [])
    if unlabeled_rows and not requested:
        raise ValueError(
            f"The column {column!r} is missing in {len(unlabeled_rows):,} sample(s), first in "
            f"sample {unlabeled_rows[0] + 1}. Fill them in, or omit them by listing the values to "
            f"use in --conditions: {format_names(list(rows))}."
        )
    if unknown_labels := [label for label in requested or [] if label not in rows]:
        raise ValueError(
            f"The column {column!r} does not have {format_names(unknown_labels)} of --conditions. "
            f"Its values are {format_names(list(rows))}."
        )
    labels = list(dict.fromkeys(requested)) if requested else _sort_labels(list(rows))
    if len(labels) < 2:
        raise ValueError(
            f"2 or more conditions are required, but the column {column!r} gives only "
            f"{format_names(labels)}."
        )
    if small_labels := [label for label in labels if len(rows[label]) < MIN_ROW_COUNT]:
        raise ValueError(
            f"These values of the column {column!r} have too few rows, under {MIN_ROW_COUNT}: "
            f"{format_names(small_labels)}. List the values to use in --conditions."
        )
    return {label: table.take_rows(rows[label]) for label in labels}


def _sort_labels(labels: list[str]) -> list[str]:
    numbers = parse_text(pa.array(labels, pa.string())).values
    if np.isnan(numbers).any():
        return labels
    return [labels[index] for index in np.argsort(numbers, kind="stable")]


def pair_rows(first: InputTable, second: InputTable) -> tuple[InputTable, str]:
    """Return `second` in the order of the subjects of `first`, and the key that matched them."""
    row_names = [
        None if pd.api.types.is_integer_dtype(item.X.index) else item.X.index.tolist()
        for item in (first, second)
    ]
    for key_name, first_keys, second_keys in (
        ("--groups", first.groups, second.groups),
        ("row name", *row_names),
    ):
        if not (_are_distinct(first_keys) and _are_distinct(second_keys)):
            continue
        first_keys, rows = first_keys or [], {key: row for row, key in enumerate(second_keys or [])}
        if rows.keys().isdisjoint(first_keys):
            continue
        if unmatched_keys := sorted(rows.keys() ^ set(first_keys), key=str):
            raise ValueError(
                f"--paired matches the rows by {key_name}, but only one group has "
                f"{format_names(unmatched_keys)}. Keep the complete pairs."
            )
        return second.take_rows([rows[key] for key in first_keys]), key_name
    return second, "order"


def _are_distinct(keys: list[Any] | None) -> bool:
    return keys is not None and len(set(keys)) == len(keys)


def collect_row_options(tables: dict[str, InputTable]) -> dict[str, list[Any] | None]:
    """Return `groups` and `covariates`, each as a list with an item for each condition, or None."""
    options = [table.get_row_options() for table in tables.values()]
    return {
        name: None if value is None else [item[name] for item in options]
        for name, value in options[0].items()
    }

"""CSV files in which users' text stays text."""

import csv
import re
from typing import Any

import pandas as pd

from jaxglasso.utils.atomic_write import atomic_write
from jaxglasso.utils.filesystem import Location

FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
PLAIN_HEADING_PATTERN = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def write_csv(frame: pd.DataFrame, location: Location) -> None:
    """Quote all text, and prefix an apostrophe to text that a spreadsheet would evaluate."""
    columns = [
        pd.Series(list(map(_escape_formula, column)), column.index, object)
        if column.dtype.kind == "O"
        else column
        for _, column in frame.items()
    ]
    with atomic_write(location) as file:
        file.write(f"{','.join(map(_format_heading, frame.columns))}\n".encode())
        pd.concat(columns, axis=1).to_csv(
            file, header=False, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
        )


def _escape_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_PREFIXES) else value


def _format_heading(heading: str) -> str:
    if PLAIN_HEADING_PATTERN.fullmatch(heading):
        return heading
    return '"' + _escape_formula(heading).replace('"', '""') + '"'

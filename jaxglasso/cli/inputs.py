"""The input files of a command: samples with their annotations, weights and node attributes."""

from argparse import Namespace
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxglasso.cli.node_table import is_builtin_column
from jaxglasso.io.node_attributes import read_node_attributes
from jaxglasso.io.tables import read_table
from jaxglasso.utils.errors import DataWarning, emit_warning, format_names

MAX_PRINTED_VARIABLES = 5


class InputTable(NamedTuple):
    """A table of variables, and the annotations of its rows."""

    X: pd.DataFrame
    groups: list[str | None] | None = None
    covariates: dict[str, list[Any]] | None = None
    conditions: list[str | None] | None = None

    def take_rows(self, rows: list[int]) -> "InputTable":
        """Return the samples at the indices `rows`, without their conditions."""
        groups = self.groups and [self.groups[row] for row in rows]
        covariates = self.covariates and {
            name: [values[row] for row in rows] for name, values in self.covariates.items()
        }
        return InputTable(self.X.iloc[rows], groups, covariates)

    def get_row_options(self) -> dict[str, Any]:
        """Return the options `groups` and `covariates` of the library."""
        covariates = self.covariates and pd.DataFrame(self.covariates, self.X.index)
        return {"groups": self.groups, "covariates": covariates}


def read_input_table(path: str, arguments: Namespace) -> InputTable:
    """Read and describe a table. `read_table` warns about exclusions."""
    X = read_table(
        path,
        transpose=arguments.transpose,
        header=arguments.header,
        sheet=arguments.sheet,
        groups=arguments.groups,
        na_values=arguments.na_values,
        columns=arguments.columns,
        exclude=arguments.exclude,
        covariates=arguments.covariates,
        condition=arguments.by if arguments.joint is None else arguments.joint,
    )
    attributes, X.attrs = X.attrs, {}
    table = InputTable(X, *map(attributes.get, ("groups", "covariates", "condition")))
    print(f"Read {len(X):,} samples of {X.shape[1]:,} variables from {path}.")
    print(f"Variables: {format_names(list(X.columns), MAX_PRINTED_VARIABLES)}.")
    if missing_count := int(np.isnan(X.to_numpy()).sum()):
        print(f"{missing_count:,} cells are missing: correlations are pairwise-complete.")
    if table.covariates:
        _check_covariates(table, arguments.conditions)
        descriptions = (_describe_covariate(*item) for item in table.covariates.items())
        print(f"Covariates: {', '.join(descriptions)}.")
    return table


def _check_covariates(table: InputTable, used_conditions: list[str] | None) -> None:
    """Raise if a covariate is missing in a row that is analyzed."""
    for name, values in (table.covariates or {}).items():
        rows = [row for row, value in enumerate(values) if value is None]
        if used_conditions and table.conditions:
            rows = [row for row in rows if table.conditions[row] in used_conditions]
        if rows:
            raise ValueError(
                f"The covariate {name!r} is missing in {len(rows):,} sample(s), first in sample "
                f"{rows[0] + 1}. Remove those samples or fill them in; a covariate of text can "
                'have a level such as "unknown".'
            )


def _describe_covariate(name: str, values: list[Any]) -> str:
    levels = set(values) - {None}
    if any(isinstance(level, str | bool) for level in levels):
        return f"{name!r} ({len(levels):,} levels)"
    are_integers = all(isinstance(level, int) for level in levels)
    return f"{name!r} ({'integers' if are_integers else 'numbers'})"


def read_weights(path: str | None, variable_names: list[Any]) -> np.ndarray | None:
    """Return the weight matrix, reordered to `variable_names` if its columns are named."""
    if not path:
        return None
    weight_table = read_table(path)
    column_names, weights = list(weight_table.columns), weight_table.to_numpy()
    is_unnamed = column_names == [str(index) for index in range(len(column_names))]
    if is_unnamed or weights.shape != (len(variable_names),) * 2:
        return weights
    if set(column_names) != set(variable_names):
        missing_names = sorted(set(variable_names) - set(column_names))
        raise ValueError(f"--weights lacks these variables: {format_names(missing_names)}.")
    has_row_names = set(weight_table.index) == set(variable_names)
    row_names = list(weight_table.index) if has_row_names else column_names
    named_weights = pd.DataFrame(weights, row_names, column_names)
    return named_weights.loc[variable_names, variable_names].to_numpy()


def read_attribute_table(path: str | None, variable_names: list[Any]) -> pd.DataFrame | None:
    """Return the attributes as objects, in the order of `variable_names`, with NaN if absent."""
    if not path:
        return None
    names, columns = read_node_attributes(path)
    attributes = pd.DataFrame(columns, pd.Index(names), dtype=object)
    is_variable = attributes.index.isin(variable_names)
    if conflicts := list(filter(is_builtin_column, columns)):
        raise ValueError(
            f"--node-attributes has the names of built-in columns: {format_names(conflicts)}. "
            "Rename or remove them."
        )
    if not is_variable.any():
        raise ValueError(
            f"--node-attributes names none of the variables. Its first column, or the column "
            f"'variable', must have their names, but has {format_names(names)}."
        )
    counts = Counter(attributes.index[is_variable])
    if repeated_names := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"--node-attributes has several rows for {format_names(repeated_names)}.")
    if not is_variable.all():
        emit_warning(
            "These rows of --node-attributes are not variables, and are ignored: "
            f"{format_names(attributes.index[~is_variable].tolist(), MAX_PRINTED_VARIABLES)}.",
            DataWarning,
        )
    return attributes.loc[is_variable].reindex(variable_names)

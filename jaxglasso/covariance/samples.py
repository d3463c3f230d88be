"""A user's array or DataFrame, validated and converted to numbers and names."""

from typing import Any, NamedTuple

import numpy as np

from jaxglasso.covariance.matrix_input import is_covariance_like
from jaxglasso.covariance.missing_value_codes import describe_missing_value_code
from jaxglasso.covariance.pearson import find_nonconstant_columns
from jaxglasso.covariance.sum_scores import describe_sum_score
from jaxglasso.utils.array_types import Samples, VariableName
from jaxglasso.utils.errors import DataWarning, emit_warning, format_names
from jaxglasso.utils.memory import check_memory
from jaxglasso.utils.validation import check_no_infinity, validate_names

MIN_ROW_COUNT = 3  # for a correlation
MAX_AUTOCORRELATION_ROWS = 5000
MAX_SERIAL_DEPENDENCE = 0.01  # above this, successive rows count as dependent
STRONG_SERIAL_DEPENDENCE = 0.1  # above this, random splits favor a dense network
BYTES_PER_CELL, BYTES_PER_PAIR = 24, 48  # three float64 copies of X, and six of S


class SampleTable(NamedTuple):
    """Samples in rows, with NaN for missing cells, and the names of the columns."""

    X: Samples
    names: list[VariableName]


def convert_to_table(data: Any) -> SampleTable:
    """Convert any two-dimensional input."""
    shape = np.shape(data)
    if len(shape) != 2 or shape[1] < 2:
        raise ValueError(
            f"X must be a table of samples (rows) x two or more variables, but has shape {shape}."
        )
    check_memory(
        BYTES_PER_CELL * shape[0] * shape[1] + BYTES_PER_PAIR * shape[1] ** 2,
        f"A network of {shape[1]:,} variables from {shape[0]:,} samples",
        "Keep fewer variables; or, if the variables are in the rows, transpose the table.",
    )
    # The `columns` of an Arrow table are its data.
    columns = getattr(data, "column_names", None) if hasattr(data, "schema") else None
    names = validate_names(columns or getattr(data, "columns", range(shape[1])))
    X = _convert_to_floats(data)
    check_no_infinity(X, names)
    return SampleTable(X, names)


def _convert_to_floats(data: Any) -> Samples:
    if hasattr(data, "iloc"):
        dtypes = data.infer_objects().dtypes.items()
        non_numeric = [name for name, dtype in dtypes if dtype.kind not in "biuf"]
        if non_numeric:
            raise ValueError(
                f"These columns are not numeric: {format_names(non_numeric)}. Drop them or make "
                "them the index; jaxglasso.read_table does that for a file, and names any "
                "non-numeric cell."
            )
        return np.ascontiguousarray(data.to_numpy(float, na_value=np.nan))
    if np.iscomplexobj(data):
        raise ValueError("X must contain real numbers, not complex ones.")
    try:
        return np.ascontiguousarray(
            np.ma.filled(np.ma.asarray(data).astype(float, copy=False), np.nan)
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must be a dense table of numbers: {error}") from None


def validate_samples(table: SampleTable, is_strict: bool, is_composition: bool = False) -> None:
    """Raise for a table that cannot be samples, and warn about columns that can have no edges.

    A missing-value code or a sum score is an error if `is_strict`, and otherwise a warning. A
    composition has neither: its counts can be any integer, and its parts have a constant sum.
    """
    X = table.X
    if len(X) < MIN_ROW_COUNT:
        raise ValueError(
            f"X has {len(X)} row(s): too few samples; a correlation needs {MIN_ROW_COUNT}."
        )
    if is_covariance_like(X):
        raise ValueError(
            "X is square and symmetric or triangular, so it looks like a covariance or correlation "
            "matrix and not like samples. Pass the samples; or use glasso(S, lam), or give the "
            "number of samples: select(S, n_samples=n), or --n-samples on the command line."
        )
    problem = not is_composition and (
        describe_missing_value_code(X, table.names) or describe_sum_score(X, table.names)
    )
    if problem and is_strict:
        raise ValueError(f"{problem} To analyze the table as it is, set covariance explicitly.")
    if problem:
        emit_warning(problem, DataWarning)
    constant_names = [table.names[i] for i in np.flatnonzero(~find_nonconstant_columns(X))]
    if constant_names:
        names = format_names(constant_names)
        message = f"Constant or empty columns stay in the results without edges: {names}."
        emit_warning(message, DataWarning)


def warn_about_explained_columns(table: SampleTable, residuals: Samples) -> None:
    """Warn about the columns that vary, but whose residuals from the covariates do not."""
    is_explained = find_nonconstant_columns(table.X) & ~find_nonconstant_columns(residuals)
    if is_explained.any():
        emit_warning(
            "The covariates explain these columns completely, so they stay in the results without "
            f"edges: {format_names([table.names[i] for i in np.flatnonzero(is_explained)])}.",
            DataWarning,
        )


def compute_serial_dependence(X: Samples, null_autocorrelation: float = 0.0) -> float:
    """Return the columns' mean squared lag-1 autocorrelation, minus 4/n for sampling error.

    The autocorrelation is measured from `null_autocorrelation`, that of independent rows.
    """
    X = X[:MAX_AUTOCORRELATION_ROWS]
    X = X[:, find_nonconstant_columns(X)]
    if X.size == 0:
        return 0.0
    Z = np.nan_to_num(X - np.nanmean(X, axis=0))
    Z /= np.abs(Z).max(axis=0)
    autocorrelation = (Z[1:] * Z[:-1]).sum(axis=0) / (Z * Z).sum(axis=0)
    return float(np.mean((autocorrelation - null_autocorrelation) ** 2)) - 4 / len(X)

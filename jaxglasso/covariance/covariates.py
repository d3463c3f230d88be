"""A user's covariates, validated, aligned with the samples and encoded as a `Design`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxglasso.covariance import pearson
from jaxglasso.covariance.regression import Design, compute_residuals, create_design
from jaxglasso.utils.array_types import Indices, Samples
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.memory import check_memory

MIN_RESIDUAL_ROWS = 3  # for a correlation
MAX_LACK_OF_FIT_P_VALUE = 1e-4  # over all columns; below it, integers are labels
BYTES_PER_TERM_CELL = 40  # five float64 copies of the indicators


def encode_covariates(covariates: Any, data: Any, values: Samples) -> Design:
    """Encode `covariates` for the table `data`, whose columns are regressed as `values`."""
    frame = _align_rows(_convert_to_frame(covariates), data, len(values))
    columns = [_encode_column(name, column) for name, column in frame.items()]
    factors = [column for column, kind in columns if kind == "categorical"]
    numbers = [column for column, kind in columns if kind != "categorical"]
    design = _assemble_design(factors, numbers, len(values))
    if len(values) - design.count_parameters() < MIN_RESIDUAL_ROWS:
        raise ValueError(
            f"The covariates {format_names(list(frame.columns))} take {design.count_parameters()} "
            f"degrees of freedom, which leaves too few of the {len(values)} rows; a correlation "
            f"needs {MIN_RESIDUAL_ROWS}. Drop a covariate, or merge levels of a categorical one."
        )
    for column in (column for column, kind in columns if kind == "integer"):
        codes = np.unique(column, return_inverse=True)[1]
        if 2 < codes.max() + 1 <= len(values) / 2:
            categorical = _assemble_design([*factors, codes], numbers, len(values))
            if _has_lack_of_fit(values, design, categorical):
                factors, design = [*factors, codes], categorical
    return design


def _convert_to_frame(covariates: Any) -> Any:
    import pandas as pd

    if hasattr(covariates, "to_pandas"):  # Arrow and Polars
        covariates = covariates.to_pandas()
    is_pandas = isinstance(covariates, pd.DataFrame | pd.Series | Mapping)
    if not is_pandas and not isinstance(covariates, pd.Index | pd.api.extensions.ExtensionArray):
        if isinstance(covariates, list | tuple):  # NumPy would convert a mixed list to text
            covariates = np.array(covariates, object)
        covariates = np.asanyarray(covariates)
        if covariates.ndim not in (1, 2):
            raise ValueError(
                "covariates must be a table or a vector with one row for each row of X, but has "
                f"shape {covariates.shape}. For a column of X, pass its values and drop it from X."
            )
    return pd.DataFrame(covariates).infer_objects()


def _align_rows(frame: Any, data: Any, row_count: int) -> Any:
    """Match rows by label if both tables have labels, and otherwise by position."""
    import pandas as pd

    index = data.index if isinstance(data, pd.DataFrame) else None
    if index is not None and not index.equals(frame.index):
        has_labels = [not item.equals(pd.RangeIndex(len(item))) for item in (index, frame.index)]
        is_found = index.isin(frame.index)
        is_matched = frame.index.is_unique and is_found.all()
        # A default index of the right length may have come from an array in the order of X.
        is_positional = not has_labels[1] and len(frame) == row_count
        if is_matched and is_positional:
            raise ValueError(
                "The index of X is a reordering of the default index of covariates, so the rows "
                "can be matched in two ways. Pass covariates.loc[X.index] to match them by label, "
                "or covariates.set_axis(X.index) to match them by position."
            )
        if is_matched and (has_labels[0] or len(frame) == row_count):
            return frame.loc[index]
        if all(has_labels):
            problem = f"lacks {format_names(index[~is_found].tolist())}"
            raise ValueError(
                f"The index of covariates {'has repeated labels' if is_found.all() else problem}, "
                "so it cannot be aligned with that of X. To match the rows by position, pass "
                "covariates.set_axis(X.index)."
            )
    if len(frame) != row_count:
        raise ValueError(
            f"covariates needs one row for each of the {row_count} rows of X, not {len(frame)}."
        )
    return frame


def _encode_column(name: Any, column: Any) -> tuple[np.ndarray, str]:
    """Return numbers or level codes, and the kind: "numeric", "integer" or "categorical"."""
    kind = column.dtype.kind
    is_invalid = column.isna().to_numpy()
    if kind in "mM":
        column = (column - column.min()).dt.total_seconds()
    if kind in "iufmM":
        numbers = column.to_numpy(float, na_value=np.nan)
        encoded, is_invalid = (
            (numbers, "integer" if kind in "iu" else "numeric"),
            ~np.isfinite(numbers),
        )
    else:
        encoded = column.factorize()[0], "categorical"
    if is_invalid.any():
        raise ValueError(
            f"The covariate {name!r} is missing or infinite in {is_invalid.sum()} row(s), first in "
            f"row {is_invalid.argmax()}. Drop those rows from X and covariates, or fill them in; a "
            'categorical covariate can have a level such as "unknown".'
        )
    return encoded


def _assemble_design(factors: list[Indices], numbers: list[np.ndarray], n: int) -> Design:
    *others, largest = sorted([np.zeros(n, int), *factors], key=np.max)
    indicator_count = sum(int(codes.max()) for codes in others)
    check_memory(
        BYTES_PER_TERM_CELL * indicator_count * (n + indicator_count),
        f"Encoding {indicator_count:,} levels of the covariates for {n:,} rows",
        "Only one categorical covariate can have very many levels.",
    )
    indicators = [codes[:, None] == np.arange(1, codes.max() + 1) for codes in others]
    return create_design(largest).append_terms(
        np.column_stack([np.zeros((n, 0)), *numbers, *indicators])
    )


def _has_lack_of_fit(values: Samples, linear: Design, categorical: Design) -> bool:
    """Return whether an F test prefers a mean for each level to a line, for some column."""
    from scipy.special import fdtrc

    Z, is_observed = pearson.scale_by_max_abs(np.nan_to_num(values)), ~np.isnan(values)
    Z[~is_observed] = np.nan
    linear_error, error = (
        np.nansum(compute_residuals(Z, design, not is_observed.all()) ** 2, axis=0)
        for design in (linear, categorical)
    )
    extra_count = categorical.count_parameters() - linear.count_parameters()
    residual_counts = is_observed.sum(axis=0) - 1 - categorical.count_parameters()
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = (linear_error - error) / extra_count / (error / residual_counts)
    p_values = fdtrc(extra_count, residual_counts, ratios)[residual_counts >= MIN_RESIDUAL_ROWS]
    return bool((p_values < MAX_LACK_OF_FIT_P_VALUE / values.shape[1]).any())

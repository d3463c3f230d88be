"""The two tables of a comparison, aligned and validated."""

from dataclasses import replace
from typing import Any

import numpy as np

from jaxglasso.covariance.samples import MAX_SERIAL_DEPENDENCE, MIN_ROW_COUNT
from jaxglasso.sweep.dataset import PreparedDataset
from jaxglasso.sweep.options import Options
from jaxglasso.sweep.table_groups import align_tables, prepare_tables

TABLE_NAMES = ("X1", "X2")
MIN_GROUP_ROW_COUNT = 10


def prepare_groups(X1: Any, X2: Any, is_paired: bool, options: Options) -> list[PreparedDataset]:
    """Return a dataset for each table. Both have the columns of `X1`, and the same method."""
    frames = align_tables((X1, X2), TABLE_NAMES)
    _check_sizes([len(frame) for frame in frames], MIN_GROUP_ROW_COUNT)
    if is_paired and len(frames[0]) != len(frames[1]):
        raise ValueError(
            f"paired=True needs the same number of rows in both groups, but X1 has "
            f"{len(frames[0])} and X2 has {len(frames[1])}. Keep the complete pairs, in one order."
        )
    covariates = _divide_rows(options.covariates, "covariates", frames, is_paired)
    labels = _divide_rows(options.groups, "groups", frames, is_paired)
    group_options = [
        replace(options, model="glasso", mu=None, covariates=covariates[k], groups=labels[k])
        for k in (0, 1)
    ]
    groups = prepare_tables(frames, TABLE_NAMES, group_options, MAX_SERIAL_DEPENDENCE)
    # One of the two strata of a permuted group has at least half of its rows.
    parameter_count = max(len(group.X) - group.n_samples for group in groups)
    reason = f", because the covariates take {parameter_count} degrees of freedom"
    _check_sizes([len(frame) for frame in frames], 2 * (MIN_ROW_COUNT + parameter_count), reason)
    return groups


def _check_sizes(sizes: list[int], min_size: int, reason: str = "") -> None:
    for table_name, size in zip(TABLE_NAMES, sizes, strict=True):
        if size < min_size:
            raise ValueError(
                f"{table_name} has too few rows: {size}. Each group needs {min_size} samples or "
                f"more{reason}."
            )


def _divide_rows(values: Any, name: str, frames: list[Any], is_paired: bool) -> list[Any]:
    """Return the part of a per-row option that belongs to each group."""
    import pandas as pd

    if values is None:
        return [None, None]
    if isinstance(values, tuple | list) and len(values) == 2:
        return list(values)
    if np.ndim(values) == 0:
        raise ValueError(f"{name} must be a table, a vector, or a pair of them, not {values!r}.")
    index, sizes = frames[0].index.append(frames[1].index), [len(frame) for frame in frames]
    is_pandas = isinstance(values, pd.DataFrame | pd.Series)
    if is_pandas and index.is_unique and values.index.is_unique and index.isin(values.index).all():
        return [values.loc[frame.index] for frame in frames]
    if is_paired and len(values) == sizes[0]:
        return [values, values]
    if len(values) != sum(sizes):
        raise ValueError(
            f"{name} has {len(values)} rows. Pass a pair with an item for each group, or the "
            f"{sizes[0]} rows of X1 followed by the {sizes[1]} rows of X2."
        )
    if is_pandas:
        parts = values.iloc[: sizes[0]], values.iloc[sizes[0] :]
        return [part.set_axis(frame.index) for part, frame in zip(parts, frames, strict=True)]
    return [values[: sizes[0]], values[sizes[0] :]]

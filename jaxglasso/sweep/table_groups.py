"""Several tables of the same variables: matching their columns, and one estimator for all."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from jaxglasso.covariance import estimation
from jaxglasso.covariance.samples import convert_to_table
from jaxglasso.sweep.dataset import PreparedDataset, prepare_dataset
from jaxglasso.sweep.options import Options
from jaxglasso.utils.errors import DataWarning, emit_warning, format_names

if TYPE_CHECKING:
    import pandas

Result = TypeVar("Result")


def align_tables(
    tables: Sequence[Any], labels: Sequence[str], is_covariance: bool = False
) -> list["pandas.DataFrame"]:
    """Return the tables with the columns of the first one that has names.

    A table without names is matched by position. `labels` name the tables in errors.
    """
    frames = [_convert_to_frame(*item) for item in zip(tables, labels, strict=True)]
    has_names = [hasattr(table, "columns") for table in tables]
    reference_index = int(np.argmax(has_names))
    names, reference_label = frames[reference_index].columns, labels[reference_index]
    expected = list(map(str, names))
    for index, (frame, label) in enumerate(zip(frames, labels, strict=True)):
        if has_names[index]:
            positions = {str(name): position for position, name in enumerate(frame.columns)}
            _check_same_names({reference_label: expected, label: list(positions)})
            order = [positions[name] for name in expected]
            frame = frame.iloc[order, order] if is_covariance else frame.iloc[:, order]
        elif frame.shape[1] != len(names):
            raise ValueError(
                f"The tables must have the same columns, but {reference_label} has {len(names)} "
                f"columns and {label} has {frame.shape[1]}."
            )
        frames[index] = frame.set_axis(names, axis=1)
    return frames


def prepare_tables(
    frames: Sequence[Any],
    labels: Sequence[str],
    table_options: Sequence[Options],
    max_serial_dependence: float,
    default_options: Mapping[str, Any] | None = None,
) -> list[PreparedDataset]:
    """Validate each table. If "auto" takes ranks for any of them, it does so for all."""

    def prepare_table(index: int, **changes: Any) -> PreparedDataset:
        options = replace(table_options[index], **changes)
        arguments = frames[index], options, max_serial_dependence, default_options
        return _call_with_label(labels[index], prepare_dataset, *arguments)

    datasets = [prepare_table(index) for index in range(len(frames))]
    if any(dataset.method != datasets[0].method for dataset in datasets):
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # already shown
            return [prepare_table(index, covariance="spearman") for index in range(len(frames))]
    if len({isinstance(item.columns, estimation.CorrectedLogRatios) for item in datasets}) > 1:
        return list(map(_correct_log_ratios, datasets))
    return datasets


def _correct_log_ratios(dataset: PreparedDataset) -> PreparedDataset:
    """Correct "clr" regardless of the size of its bias, so that all tables have one estimator."""
    columns = estimation.prepare_corrected_log_ratios(dataset.X, dataset.design)
    return dataset._replace(columns=columns, S=estimation.estimate_correlation(columns, "clr"))


def _call_with_label(label: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function`, and prefix `label` to each warning and to a `ValueError`."""
    try:
        with warnings.catch_warnings(record=True) as records:
            warnings.simplefilter("always", DataWarning)
            result = function(*arguments)
    except ValueError as error:
        raise ValueError(f"In {label}: {error}") from None
    for record in records:
        emit_warning(f"In {label}: {record.message}", record.category)
    return result


def _convert_to_frame(table: Any, label: str) -> "pandas.DataFrame":
    import pandas as pd

    X, names = _call_with_label(label, convert_to_table, table)
    index = table.index if isinstance(table, pd.DataFrame) else None
    return pd.DataFrame(X, index, pd.Index(names, dtype=object), copy=False)


def _check_same_names(names_by_label: dict[str, list[str]]) -> None:
    common_names = set.intersection(*map(set, names_by_label.values()))
    differences = [
        f"only {label} has {format_names(extra_names)}"
        for label, names in names_by_label.items()
        if (extra_names := [name for name in names if name not in common_names])
    ]
    if differences:
        raise ValueError(f"The tables must have the same columns, but {' and '.join(differences)}.")

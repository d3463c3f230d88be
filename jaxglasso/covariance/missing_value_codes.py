"""The detection of numbers, such as −99, that stand for a missing value."""

import numpy as np

from jaxglasso.utils.array_types import Samples, VariableName
from jaxglasso.utils.errors import format_names

CODE_MAGNITUDES = np.array(
    [9, 9.99, 9.999, 99.9, 99.99, 99.999, 999.9, 999.99, 9999.9, 9999.99, 32767, 32768]
    + [int(digit * count) for digit in "78" for count in range(2, 8)]
    + [10**count - offset for count in range(2, 10) for offset in (1, 2, 3)],
    np.float32,
)
MIN_FILL_VALUE = 1e20  # as in netCDF and GIS files
MAX_SMALL_CODE, MIN_SMALL_CODE_COUNT = 10, 3  # a few cells of 9 can be a true outlier


def describe_missing_value_code(X: Samples, names: list[VariableName]) -> str | None:
    """Return a message if a conventional code lies far outside the other values of its columns."""
    for sign, reduction in [(-1, np.fmin), (1, np.fmax)]:
        extremes = reduction.reduce(X, axis=0)
        columns = np.flatnonzero(_is_code(extremes) & (sign * extremes > 0))
        values = sign * X[:, columns]
        is_suspect = _is_isolated(
            sign * extremes[columns], np.where(_is_code(values), np.nan, values)
        )
        if sign < 0:  # the only negative value of a column
            is_suspect |= _is_only_positive_value(values)
        columns = columns[is_suspect]
        if len(columns) == 0:
            continue
        # In heavy-tailed data such as counts, an isolated extreme can equal a code by chance.
        is_outlier = _is_isolated(sign * extremes, np.where(extremes == X, np.nan, sign * X))
        min_count = 1 + 2 * np.count_nonzero(is_outlier & ~_is_code(extremes))
        for code in np.unique(extremes[columns]):
            code_columns = columns[extremes[columns] == code]
            count = np.count_nonzero(X[:, code_columns] == code)
            if count >= max(min_count, MIN_SMALL_CODE_COUNT * (abs(code) < MAX_SMALL_CODE)):
                text = f"{code:.0f}" if code % 1 == 0 and abs(code) < 1e12 else f"{code:.6g}"
                column_names = format_names([names[i] for i in code_columns])
                return (
                    f"The value {text} looks like a missing-value code: {count} cell(s) hold it, "
                    f"far outside the other values of {column_names}. "
                    f"Mark it as missing with read_table(path, na_values=[{text}]), "
                    f"--na-values={text} or table.replace({text}, np.nan)."
                )
    return None


def _is_code(values: np.ndarray) -> np.ndarray:
    magnitudes = np.minimum(np.abs(values), MIN_FILL_VALUE)
    return (magnitudes == MIN_FILL_VALUE) | np.isin(np.float32(magnitudes), CODE_MAGNITUDES)


def _is_isolated(maxima: np.ndarray, others: Samples) -> np.ndarray:
    """Return whether each maximum exceeds the other values of its column by their range or more."""
    low, high = np.fmin.reduce(others, axis=0), np.fmax.reduce(others, axis=0)
    return (high > low) & (maxima - high >= high - low)


def _is_only_positive_value(values: Samples) -> np.ndarray:
    others = np.where(_is_code(values) & (values > 0), np.nan, values)
    low, high = np.fmin.reduce(others, axis=0), np.fmax.reduce(others, axis=0)
    return (low > -MIN_FILL_VALUE) & (low < high) & (high <= 0)

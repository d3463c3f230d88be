"""Detection of totals, means and other statistics that are appended to the samples."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa

from jaxglasso.io.label_patterns import find_template, get_template, normalize_name
from jaxglasso.io.number_parsing import pc

# These labels always denote a summary. The next ones can also name a sample or a variable, such
# as Max, SD or N, and need confirmation by the values.
SUMMARY_PATTERN = re.compile(
    r"((grand|column|row|overall) |sub ?)?(totals?|sum|means?|averages?|median)"
    r"|(standard|std|st) ?(dev(iation)?|err(or)?)|variance|minimum|maximum"
)
STATISTIC_PATTERN = re.compile(
    r"(total|sum|mean|average)\b.*|avg|m|s ?d|std|s ?e( ?m)?|var|cv|min|max|range|iqr|q[123]"
    r"|(valid )?n|count|missing|\d\d%|all|overall|skew(ness)?|kurtosis|mode"
)
SECTION_KEYWORD_REGEX = r"(?i)\b((sub)?total|sum|mean|average|median)\b"
STATISTICS: tuple[Callable[[np.ndarray], float], ...] = (
    np.sum,
    np.mean,
    partial(np.std, ddof=1),
    np.std,
    partial(np.var, ddof=1),
    lambda values: np.std(values, ddof=1) / np.sqrt(len(values)),
    len,
    np.median,
    np.min,
    np.max,
)
MIN_SAMPLE_COUNT = 3  # besides the summaries
MAX_SUMMARY_COUNT = 12  # at each end
MAX_COMPARED_COLUMNS = 20
SUMMARY_RTOL = 1e-3  # allows for rounding
NAMED_SUMMARY_RTOL = 5e-3  # three significant digits
MAX_DECIMALS = 6
MAX_MISMATCH_FRACTION = 0.25  # of the columns of a row that has the name of a statistic


def find_summary_rows(values: np.ndarray, labels: list[str]) -> list[int]:
    """Return the indices of the rows at either end that summarize the other rows.

    `labels` has the first text cell of each row, or an empty string.
    """
    template = find_template(labels)
    end = len(values) - _count_trailing_summaries(values, labels, template)
    start = _count_trailing_summaries(values[:end][::-1], labels[:end][::-1], template)
    return [*range(start), *range(end, len(values))]


def find_section_summaries(values: np.ndarray, labels: list[str]) -> list[int]:
    """Return the indices of the subtotals and group statistics between sections of samples."""
    has_keyword = pc.match_substring_regex(pa.array(labels, pa.string()), SECTION_KEYWORD_REGEX)
    indices, start = [], 0
    for index in np.flatnonzero(has_keyword).tolist():
        if index < start:
            continue
        section, end = values[start:index], index
        while end < len(labels) and (
            SUMMARY_PATTERN.fullmatch(normalize_name(labels[end]))
            or (
                (end == index or _is_statistic_name(labels[end]))
                and _matches_statistic(values[end], section, STATISTICS, is_named=True)
            )
        ):
            end += 1
        if end > index:
            # `find_summary_rows` compares the rows at the end of the table with all samples.
            if index >= MIN_SAMPLE_COUNT and (indices or not _is_footer(labels[end:])):
                indices += range(index, end)
            start = end
    return indices


def _is_footer(labels: list[str]) -> bool:
    """Test whether the last `labels` of a table are too few to form another section."""
    return len(labels) < MIN_SAMPLE_COUNT or all(map(_is_statistic_name, labels))


def _is_statistic_name(label: str) -> bool:
    words = normalize_name(label)
    return bool(SUMMARY_PATTERN.fullmatch(words) or STATISTIC_PATTERN.fullmatch(words))


def _count_trailing_summaries(values: np.ndarray, labels: list[str], template: str | None) -> int:
    def is_named(row: int) -> bool:
        return _is_statistic_name(labels[row]) and get_template(labels[row]) != template

    def is_unlike_samples(row: int) -> bool:
        if template is None:
            return bool(labels[row]) != bool(labels[len(labels) // 2])
        return get_template(labels[row]) != template

    def is_summary(row: int, samples: np.ndarray) -> bool:
        if SUMMARY_PATTERN.fullmatch(normalize_name(labels[row])):
            return True
        if get_template(labels[row]) == template:
            return False
        statistics = STATISTICS[:1]
        if is_named(row):
            statistics = STATISTICS
        elif is_unlike_samples(row):
            statistics = STATISTICS[:-3]  # a sample can be the minimum of every column
        return _matches_statistic(values[row], samples, statistics, is_named(row))

    rows = range(len(values))
    max_count = len(rows) - MIN_SAMPLE_COUNT
    candidates = takewhile(lambda row: is_named(row) or is_unlike_samples(row), rows[::-1])
    candidate_count = len(list(islice(candidates, MAX_SUMMARY_COUNT)))
    # An unlabeled row of totals is recognized by its values.
    for count in range(min(max(candidate_count, 1), max_count), 0, -1):
        samples, (first, *others) = values[:-count], rows[-count:]
        if is_summary(first, samples) and all(
            is_named(row) or is_unlike_samples(row) for row in others
        ):
            return count
    return 0


def _matches_statistic(
    row: np.ndarray, samples: np.ndarray, statistics: tuple[Callable, ...], is_named: bool
) -> bool:
    """Test whether `row` is one statistic of the columns of `samples`, up to rounding.

    A named row may differ in a minority of the columns, such as those of identifiers.
    """
    # The zeros of a sparse row would match the minimum and the median of most columns.
    is_compared = np.isfinite(row) & ((row != 0) | (not is_named))
    is_compared &= (samples != row).any(axis=0)  # a constant column matches most statistics
    columns = np.flatnonzero(is_compared)[:MAX_COMPARED_COLUMNS]
    row = row[columns]
    if np.count_nonzero(row) < 2 or len(samples) < 2:
        return False
    decimals = next((d for d in range(MAX_DECIMALS) if (row.round(d) == row).all()), MAX_DECIMALS)
    atol = 0.5 * 10.0**-decimals if decimals and len(statistics) > 1 else 0
    rtol = NAMED_SUMMARY_RTOL if is_named else SUMMARY_RTOL
    max_mismatch_count = int(MAX_MISMATCH_FRACTION * len(columns)) if is_named else 0

    def find_mismatches(statistic: Callable) -> Iterator[int]:
        for column, value in zip(columns, row, strict=True):
            finite = samples[np.isfinite(samples[:, column]), column]
            if len(finite) < 2:
                yield column
                continue
            # If the spread is small relative to the mean, every sample is near the mean.
            scale = abs(value) if statistic is np.sum else min(abs(value), np.ptp(finite))
            if not abs(value - statistic(finite)) <= atol + rtol * scale:
                yield column

    with np.errstate(all="ignore"):
        return any(
            next(islice(find_mismatches(statistic), max_mismatch_count, None), None) is None
            for statistic in statistics
        )

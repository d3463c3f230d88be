"""Parsing of text cells into numbers, with Arrow kernels that process all cells at once."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute

pc: Any = pyarrow.compute  # its functions are generated on import

# The kind of a cell. `MISSING` is an explicit token such as NA.
EMPTY, MISSING, TEXT, NUMBER = range(4)
# Bit flags for the notation of a number. In 1.234 and 1,234 the separator is ambiguous.
DECIMAL_POINT, DECIMAL_COMMA, AMBIGUOUS_POINT, AMBIGUOUS_COMMA, GROUPED, PERCENT = (
    np.uint8(1 << bit) for bit in range(6)
)

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")
MISSING_TOKENS = ("na", "n/a", "nan", "-nan", "null", "none", "<na>", ".", *SPREADSHEET_ERRORS)
PLAIN_REGEX = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
COMMA_REGEX = r"[+-]?\d*,\d+(e[+-]?\d+)?"
LEADING_GROUP_REGEX = r"[+-]?[1-9]\d{0,2}"
# Thousands separators that cannot be decimal separators. Four groups with points are an IP address.
COMMA_GROUPS_REGEX = LEADING_GROUP_REGEX + r"(,\d\d\d?)*,\d{3}(,\d{3}|\.\d*)"
POINT_GROUPS_REGEX = LEADING_GROUP_REGEX + r"((\.\d{3})+,\d+|\.\d{3}\.\d{3})"
SPACE_GROUPS_REGEX = LEADING_GROUP_REGEX + r"([\pZ'’]\d{3})+([.,]\d+)?"
# A superset of the formatted numbers that excludes most labels and dates.
CANDIDATE_REGEX = r"[^\pL\d]*\d[\d.,'’\pZ]*([de][+−-]?\d+)?[^\pL\d]*|true|false|[+-]?inf(inity)?"
# Replacements, in order, that reduce a lowercase cell to digits, separators and a sign.
NORMALIZATIONS = (
    (r"^true$", "1"),
    (r"^false$", "0"),
    (r"^'|\pZ*%$|\pZ*\p{Sc}\pZ*", ""),
    (r"[−–]", "-"),
    (r"^\((\d[\d.,]*)\)$", r"-\1"),  # accounting notation
    (r"^(\d[\d.,]*)-$", r"-\1"),
    (r"(\.\d+)d([+-]\d+)$", r"\1e\2"),  # Fortran's exponent
)


class ParsedText(NamedTuple):
    """The value, kind and notation flags of each string."""

    values: np.ndarray  # NaN unless the kind is NUMBER; an ambiguous separator is read as decimal
    kinds: np.ndarray
    notations: np.ndarray


def parse_text(strings: Any) -> ParsedText:
    """Parse an Arrow array of strings."""
    count = len(strings)
    parsed = ParsedText(
        np.full(count, np.nan), np.full(count, EMPTY, np.uint8), np.zeros(count, np.uint8)
    )
    is_plain = _find_digit_strings(strings)
    try:
        _store_numbers(parsed, np.flatnonzero(is_plain), strings.filter(is_plain), ".")
    except pa.ArrowInvalid:  # such as the date 31.01.2020
        is_plain = np.zeros(count, bool)
    is_other = ~is_plain & (np.asarray(pc.binary_length(strings)) > 0)
    if is_other.any():
        for target, source in zip(parsed, _parse_formatted(strings.filter(is_other)), strict=True):
            target[is_other] = source
    return parsed


def match_regex(strings: Any, regex: str) -> np.ndarray:
    """Return the mask of the Arrow strings that match `regex` in full."""
    return np.asarray(pc.match_substring_regex(strings, f"^(?:{regex})$"))


def _find_digit_strings(strings: Any) -> np.ndarray:
    """Return the mask of the strings of digits, points and a leading minus that end in a digit.

    This test of the bytes is several times faster than a regular expression.
    """
    strings = strings.cast(pa.large_string())
    _, offset_buffer, data_buffer = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[strings.offset :][: len(strings) + 1]
    # The final space keeps the index of an empty string in range.
    data = np.append(np.frombuffer(data_buffer, np.uint8)[offsets[0] : offsets[-1]], np.uint8(32))
    starts, ends = offsets[:-1] - offsets[0], offsets[1:] - offsets[0]
    is_digit, is_inner_minus = data - np.uint8(ord("0")) < 10, data == ord("-")
    is_invalid = ~(is_digit | is_inner_minus | (data == ord(".")))
    is_inner_minus[starts] = False
    mask = (ends > starts) & is_digit[ends - 1]
    invalid_indices = np.flatnonzero((is_invalid | is_inner_minus)[:-1])
    mask[np.searchsorted(ends, invalid_indices, "right")] = False
    return mask


def _parse_formatted(strings: Any) -> ParsedText:
    """Parse missing-value tokens, booleans, and numbers in any notation."""
    strings = pc.utf8_lower(pc.utf8_trim_whitespace(strings))
    is_missing = np.asarray(pc.is_in(strings, pa.array(MISSING_TOKENS, strings.type)))
    kinds = np.where(is_missing, MISSING, TEXT).astype(np.uint8)
    kinds[np.asarray(pc.binary_length(strings)) == 0] = EMPTY
    parsed = ParsedText(np.full(len(kinds), np.nan), kinds, np.zeros(len(kinds), np.uint8))
    is_candidate = match_regex(strings, CANDIDATE_REGEX)
    indices, strings = np.flatnonzero(is_candidate), strings.filter(is_candidate)
    for regex, decimal in ((PLAIN_REGEX, "."), (COMMA_REGEX, ",")):  # these need no normalization
        mask = match_regex(strings, regex)
        _store_numbers(parsed, indices[mask], strings.filter(mask), decimal)
        indices, strings = indices[~mask], strings.filter(~mask)
    percent_indices = indices[np.asarray(pc.ends_with(strings, "%"))]
    for regex, replacement in NORMALIZATIONS:
        strings = pc.replace_substring_regex(strings, regex, replacement)
    ungrouped = pc.replace_substring_regex(strings, r"[\pZ'’]", "")
    strings = pc.if_else(match_regex(strings, SPACE_GROUPS_REGEX), ungrouped, strings)
    for regex, decimal, thousands, flags in (
        (PLAIN_REGEX + r"|[+-]?inf(inity)?", ".", "", None),
        (COMMA_REGEX, ",", "", None),
        (COMMA_GROUPS_REGEX, ".", ",", DECIMAL_POINT | GROUPED),
        (POINT_GROUPS_REGEX, ",", ".", DECIMAL_COMMA | GROUPED),
    ):
        mask = match_regex(strings, regex)
        numbers = strings.filter(mask)
        numbers = pc.replace_substring(numbers, thousands, "") if thousands else numbers
        _store_numbers(parsed, indices[mask], numbers, decimal)
        if flags is not None:
            parsed.notations[indices[mask]] = flags
    percent_indices = percent_indices[kinds[percent_indices] == NUMBER]
    parsed.values[percent_indices] /= 100
    parsed.notations[percent_indices] |= PERCENT
    return parsed


def _store_numbers(parsed: ParsedText, indices: np.ndarray, numbers: Any, decimal: str) -> None:
    """Write strings that are numbers with the separator `decimal` to `parsed` at `indices`."""
    flag, ambiguous_flag = DECIMAL_POINT, AMBIGUOUS_POINT
    if decimal == ",":
        flag, ambiguous_flag = DECIMAL_COMMA, AMBIGUOUS_COMMA
        numbers = pc.replace_substring(numbers, ",", ".")
    parsed.values[indices] = np.asarray(numbers.cast(pa.float64()))
    parsed.kinds[indices] = NUMBER
    separator_index = np.asarray(pc.find_substring(numbers, "."))
    notations = (separator_index >= 0) * flag
    has_three_decimals = np.asarray(pc.binary_length(numbers)) - separator_index == 4
    is_ambiguous = has_three_decimals & (separator_index > 0)
    is_ambiguous[is_ambiguous] = match_regex(
        numbers.filter(is_ambiguous), LEADING_GROUP_REGEX + r"\.\d{3}"
    )
    notations[is_ambiguous] = ambiguous_flag
    parsed.notations[indices] = notations

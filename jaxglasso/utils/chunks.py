"""Integer arithmetic for dividing work into chunks."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def divide_rounding_up(numerator: int, denominator: int) -> int:
    """Return the ceiling of the quotient."""
    return -(-numerator // denominator)


def round_up(value: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `value`."""
    return divide_rounding_up(value, multiple) * multiple


def get_even_chunk_size(total: int, max_size: int) -> int:
    """Return the smallest size that divides `total` into as few chunks as `max_size` does."""
    return divide_rounding_up(total, divide_rounding_up(total, max_size))


def split_into_chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    """Return consecutive slices of `size` items. The last one can be shorter."""
    return [items[start : start + size] for start in range(0, len(items), size)]

"""Padded sizes. Each new shape takes seconds to compile, so problems share a few sizes."""

from itertools import accumulate

from jaxglasso.utils.chunks import (
    round_up,
)

MAX_SIZE_ALIGNED_TO_8 = 128
SIZE_GROWTH_FACTOR = 1.2
MIN_GEOMETRIC_SIZE, GEOMETRIC_SIZE_COUNT = 1008, 40


def align_size(size: float) -> int:
    """Round up to a multiple of 8 or, for large sizes, of 16.

    Multiples of 256 are skipped: their rows map to the same CPU cache sets, which halves the speed
    of a factorization.
    """
    alignment = 8 if size <= MAX_SIZE_ALIGNED_TO_8 else 16
    aligned = round_up(int(size), alignment)
    return aligned if aligned % 256 else aligned + alignment


PADDED_SIZES = (32, 64, 128, 192, 272, 352, 448, 560, 688, 832) + tuple(
    accumulate(
        range(GEOMETRIC_SIZE_COUNT),
        lambda size, _: align_size(SIZE_GROWTH_FACTOR * size),
        initial=MIN_GEOMETRIC_SIZE,
    )
)
MAX_SHARED_SIZE = 64  # up to this size, even a large job uses one of PADDED_SIZES
MIN_UNSHARED_SIZE = 4096  # from this size on, padding costs more than compilation


def get_padded_size(variable_count: int, p: int, use_tight_padding: bool) -> int:
    """Return the compiled size for a block of `variable_count` of a problem's `p` variables.

    With tight padding, a block of more than about p/2 variables gets the size of the full problem.
    """
    if p <= MAX_SHARED_SIZE or not use_tight_padding:
        size = next(size for size in PADDED_SIZES if size >= variable_count)
        return size if size < MIN_UNSHARED_SIZE else min(size, align_size(p))
    sizes = (size for size in PADDED_SIZES[::2] if variable_count <= size <= p / 2)
    return next(sizes, align_size(p))

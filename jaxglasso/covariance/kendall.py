"""Kendall's τ-b on each pair's complete rows, and its transform sin(π·τ / 2).

The input holds integer ranks below the table's row count, with −1 for a missing cell.
"""

import math
from functools import partial

import numpy as np

from jaxglasso.covariance.pearson import compute_gram_matrix
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.chunks import divide_rounding_up, get_even_chunk_size, round_up
from jaxglasso.utils.loops import map_tiles, sum_items
from jaxglasso.utils.matrices import get_diagonal_mask, get_namespace, matmul_highest_precision

CELLS_PER_CHUNK = 2**17
MIN_ROW_PAIRS_PER_CHUNK = 2048  # with fewer, adding up the p x p products dominates
MAX_UNSORTED_LENGTH = 32  # the inversions of shorter runs are counted by direct comparison
# The time of a row pair's product and of its signs, relative to sorting one row of a column pair.
PRODUCT_COST, SIGN_COST = 1 / 8000, 1 / 60
MISSING_RANK = 2**30 - 1


def compute_kendall(ranks: AnyArray, has_missing_cells: bool) -> AnyArray:
    """Return sin(π·τ / 2), which estimates the correlation of a Gaussian copula."""
    xp, (n, p) = get_namespace(ranks), ranks.shape
    if n * (PRODUCT_COST + SIGN_COST / p) * (1 + has_missing_cells) < 1:
        tau = compute_tau_by_products(ranks, has_missing_cells)
    else:
        tau = compute_tau_by_sorting(ranks)
    return xp.sin(math.pi / 2 * tau)


def compute_tau_by_products(ranks: AnyArray, has_missing_cells: bool) -> AnyArray:
    """Multiply the signs of the differences of all row pairs, in O(n²·p²) time.

    Without `has_missing_cells`, only entire rows can be missing.
    """
    xp, n, p = get_namespace(ranks), len(ranks) | 1, ranks.shape[1]
    # With n odd, the cyclic shifts by 1 to n // 2 rows give each row pair once. A shift by 0 pads.
    values = xp.pad(ranks, [(0, n - len(ranks)), (0, 0)], constant_values=-1).astype("float32")
    shift_count = max(n // 2, 1)
    chunk_size = get_even_chunk_size(
        shift_count, divide_rounding_up(max(CELLS_PER_CHUNK // p, MIN_ROW_PAIRS_PER_CHUNK), n)
    )
    shifts = xp.arange(1, 1 + round_up(shift_count, chunk_size)).reshape(-1, chunk_size)

    def count_pairs(shifts: AnyArray) -> AnyArray:
        others = xp.take(values, (xp.arange(n) + shifts[:, None]) % n, axis=0)
        is_observed = (xp.minimum(values, others) >= 0).reshape(-1, p)
        signs = xp.clip(values - others, -1, 1).reshape(-1, p) * is_observed
        if not has_missing_cells:
            return compute_gram_matrix(signs)[None]
        untied = matmul_highest_precision(xp.abs(signs).T, is_observed.astype("float32"))
        return xp.stack([compute_gram_matrix(signs), untied])

    initial = xp.zeros((1 + has_missing_cells, p, p))
    sums = sum_items(count_pairs, xp.where(shifts > n // 2, 0, shifts), initial)
    untied = sums[1] if has_missing_cells else sums[0].diagonal()[:, None]
    return xp.where(get_diagonal_mask(sums[0]), 1, _normalize_score(sums[0], untied, untied.T))


def compute_tau_by_sorting(ranks: AnyArray) -> AnyArray:
    """Count each pair's discordant rows as the inversions of a merge sort, in O(n·log² n) time."""
    xp, (n, p) = get_namespace(ranks), ranks.shape
    depth = max(math.ceil(math.log2(n / MAX_UNSORTED_LENGTH)), 0)
    columns = xp.pad(ranks.T.copy(), [(0, 0), (0, -n % 2**depth)], constant_values=-1)
    tile_size = max(math.isqrt(CELLS_PER_CHUNK // n), 1)
    return map_tiles(partial(_compute_tile, columns, depth), xp.arange(p), tile_size)


def _compute_tile(columns: AnyArray, depth: int, left: AnyArray, right: AnyArray) -> AnyArray:
    xp, x, y = get_namespace(columns), columns[left][:, None], columns[right]
    # Incomplete rows are sorted last in both columns, where they cause no inversion.
    is_complete = (x >= 0) & (y >= 0)
    x, y = _sort_pairs(*(xp.where(is_complete, ranks, MISSING_RANK) for ranks in (x, y)))
    inversion_count, sorted_y = _count_inversions(y, depth)
    is_new_x = xp.diff(x, prepend=x[..., :1]) != 0
    untied_x, untied_y, untied_either = (
        _count_untied_pairs(is_new, x < MISSING_RANK)
        for is_new in (
            is_new_x,
            xp.diff(sorted_y, prepend=sorted_y[..., :1]) != 0,
            is_new_x | (xp.diff(y, prepend=y[..., :1]) != 0),
        )
    )
    score = untied_x + untied_y - untied_either - 2 * inversion_count
    return _normalize_score(score, untied_x, untied_y)


def _sort_pairs(x: AnyArray, y: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Sort along the last axis by x, and then by y."""
    if isinstance(x, np.ndarray):
        keys = np.sort(x.astype(np.int64) << 32 | y)
        return (keys >> 32).astype(np.int32), keys.astype(np.int32)
    from jax import lax

    x, y = lax.sort((x, y), num_keys=2)
    return x, y


def _count_inversions(values: AnyArray, depth: int) -> tuple[AnyArray, AnyArray]:
    """Return the number of strict inversions along the last axis, and the sorted values."""
    xp, batch_shape = get_namespace(values), values.shape[:-1]
    length = values.shape[-1] >> depth
    runs = values.reshape(*batch_shape, -1, length).mT.copy()
    count = xp.zeros(batch_shape)
    for lag in range(1, length):
        count += xp.count_nonzero(runs[..., :-lag, :] > runs[..., lag:, :], axis=(-2, -1))
    keys = values << 1
    for _ in range(depth):
        # The lowest bit marks the right run, whose values each move left by their inversions.
        positions = xp.arange(2 * length, dtype="int32")
        keys = xp.sort(keys.reshape(*batch_shape, -1, 2 * length) & -2 | (positions >= length))
        moves = (positions >= length) * positions - (keys & 1) * positions
        count += moves.sum(axis=(-2, -1), dtype=count.dtype)
        length *= 2
    return count, (keys >> 1).reshape(values.shape) if depth else xp.sort(values)


def _count_untied_pairs(is_new_value: AnyArray, is_complete: AnyArray) -> AnyArray:
    """Count the pairs of complete rows of a sorted sequence that lie in different runs."""
    xp = get_namespace(is_new_value)
    positions = is_new_value * xp.arange(is_new_value.shape[-1], dtype="int32")
    return (xp.maximum.accumulate(positions, axis=-1) * is_complete).sum(axis=-1, dtype=float)


def _normalize_score(score: AnyArray, untied_x: AnyArray, untied_y: AnyArray) -> AnyArray:
    xp = get_namespace(score)
    return score / xp.sqrt(xp.maximum(untied_x * untied_y, 1))

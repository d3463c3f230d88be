"""Sparse lasso coefficients for a block of columns, with the columns on the vector axis.

Each column has a working set: a list of coordinates, packed at the front of a fixed number of
slots. Every loop ends at the longest list of its block, so empty slots cost almost nothing.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from jaxglasso.utils.chunks import (
    round_up,
)
from jaxglasso.utils.linalg import IntScalar, Matrix

BlockRows = Float[Array, "block p"]
SlotValues = Float[Array, "slots block"]
SlotIndices = Int[Array, "slots block"]

MAX_BLOCK_SIZE = 32
TILE_SIZE = 8  # slots that one loop iteration handles
MAX_NEW_COORDINATES = 32  # that can join a working set in one update
MIN_BLOCK_COUNT = 8


class SparseCoefficients(NamedTuple):
    """β for a block of columns. The slots from `length` on hold zeros."""

    coordinate: SlotIndices
    value: SlotValues
    length: IntScalar


def get_block_size(p: int) -> int:
    """Return the number of columns that are updated together."""
    return min(MAX_BLOCK_SIZE, max(p // MIN_BLOCK_COUNT, 1))


def get_block_starts(p: int) -> Int[Array, " blocks"]:
    """Return each block's first column. The last block overlaps its neighbor to keep its size."""
    size = get_block_size(p)
    return jnp.minimum(jnp.arange(0, p, size, dtype=jnp.int32), p - size)


def get_block_rows(matrix: Matrix, start_index: IntScalar) -> BlockRows:
    """Return the rows of the block that begins at `start_index`."""
    return lax.dynamic_slice_in_dim(matrix, start_index, get_block_size(len(matrix)))


def convert_from_dense(beta: Matrix, max_degree: int | None) -> SparseCoefficients:
    """Pack a matrix with one β in each row into blocks."""
    p, alignment = len(beta), 2 * TILE_SIZE
    slot_count = round_up(min(max_degree or p, p), alignment)
    indices = jnp.broadcast_to(jnp.arange(p, dtype=jnp.int32)[:, None], (p, get_block_size(p)))

    def pack_block(start_index: IntScalar) -> SparseCoefficients:
        values = get_block_rows(beta, start_index).T
        packed = _pack_slots(indices, values, values != 0, slot_count)
        return packed._replace(coordinate=jnp.maximum(packed.coordinate, 0))

    return lax.map(pack_block, get_block_starts(p))


def convert_to_dense(blocks: SparseCoefficients, p: int) -> Matrix:
    """Return the matrix with one β in each row."""
    block_count, _, size = blocks.value.shape
    index = (jnp.arange(block_count)[:, None, None], jnp.arange(size), blocks.coordinate)
    rows = jnp.zeros((block_count, size, p), blocks.value.dtype).at[index].add(blocks.value)
    return jnp.concatenate([rows[:-1].reshape(-1, p)[: p - size], rows[-1]])


def multiply_sparse(W: Matrix, beta: SparseCoefficients) -> BlockRows:
    """Return W·β for each column, as a sum of gathered rows."""

    def add_tile(tile_index: IntScalar, total: BlockRows) -> BlockRows:
        indices = _get_tile(beta.coordinate, tile_index, TILE_SIZE)
        values = _get_tile(beta.value, tile_index, TILE_SIZE)
        return total + sum(
            take_unchecked(W, indices[k]) * values[k][:, None] for k in range(TILE_SIZE)
        )

    zeros = jnp.zeros((beta.value.shape[1], len(W)), W.dtype)
    return lax.fori_loop(0, -(-beta.length // TILE_SIZE), add_tile, zeros)


def update_working_sets(beta: SparseCoefficients, violation: BlockRows) -> SparseCoefficients:
    """Drop the zeros, and add the largest violator of each stride of coordinates.

    That is far cheaper than an exact top-k. Unused slots get the coordinate −1.
    """
    size, p = violation.shape
    is_active = beta.value != 0
    index = (jnp.arange(size), jnp.where(is_active, beta.coordinate, p))
    violation = jnp.maximum(violation, 0).at[index].set(0, mode="drop")
    # Non-negative floats are ordered as their bit patterns are, so the low bits can hold the
    # coordinate, and one maximum finds both.
    index_mask = (1 << p.bit_length()) - 1
    bits = lax.bitcast_convert_type(violation.astype(jnp.float32), jnp.int32)
    keys = bits & ~index_mask | jnp.arange(p, dtype=jnp.int32)
    keys = jnp.pad(keys, ((0, 0), (0, -p % MAX_NEW_COORDINATES)))
    max_keys = keys.reshape(size, -1, MAX_NEW_COORDINATES).max(axis=1).T
    return _pack_slots(
        jnp.concatenate([beta.coordinate, max_keys & index_mask]),
        jnp.pad(beta.value, ((0, MAX_NEW_COORDINATES), (0, 0))),
        jnp.concatenate([is_active, max_keys > index_mask]),
        len(beta.coordinate),
    )


def gather_gram_matrices(
    W: Matrix, indices: SlotIndices, length: IntScalar
) -> Float[Array, "slots slots block"]:
    """Return each column's Gram matrix on its working set, gathered tile by tile."""
    tile_size = 2 * TILE_SIZE
    tile_count = -(-length // tile_size)

    def fill_tile(tile_index: IntScalar, gram: Array) -> Array:
        row, column = tile_index // tile_count, tile_index % tile_count
        flat_indices = _get_tile(indices, row, tile_size)[:, None] * len(W) + _get_tile(
            indices, column, tile_size
        )
        corner = (row * tile_size, column * tile_size, jnp.zeros_like(tile_index))
        return lax.dynamic_update_slice(gram, take_unchecked(W.ravel(), flat_indices), corner)

    zeros = jnp.zeros((len(indices), *indices.shape), W.dtype)
    return lax.fori_loop(0, tile_count**2, fill_tile, zeros)


def gather_slots(rows: BlockRows, indices: SlotIndices) -> SlotValues:
    """Return each row's entries at its own working set."""
    row_offsets = jnp.arange(len(rows), dtype=jnp.int32) * rows.shape[1]
    return take_unchecked(rows.ravel(), row_offsets + indices)


def take_unchecked(array: Array, indices: Array) -> Array:
    """Return `array[indices]` without bounds checks, which would triple the time."""
    return array.at[indices.astype(jnp.uint32)].get(mode="promise_in_bounds")


def _pack_slots(
    indices: SlotIndices, values: SlotValues, is_kept: Bool[Array, "n block"], slot_count: int
) -> SparseCoefficients:
    """Move the kept entries of each column to its first slots."""
    zeros = jnp.zeros(is_kept.shape[1], jnp.int32)
    counts, ranks = lax.scan(lambda count, row: (count + row, count), zeros, is_kept)
    index = (jnp.where(is_kept, ranks, slot_count), jnp.arange(len(zeros)))
    shape = (slot_count, len(zeros))
    return SparseCoefficients(
        jnp.full(shape, -1, jnp.int32).at[index].set(indices, mode="drop"),
        jnp.zeros(shape, values.dtype).at[index].set(values, mode="drop"),
        jnp.minimum(counts.max(), slot_count),
    )


def _get_tile(array: Array, tile_index: IntScalar, tile_size: int) -> Array:
    return lax.dynamic_slice_in_dim(
        array, tile_index * tile_size, tile_size, allow_negative_indices=False
    )

"""Loops that run in Python for NumPy arrays, and as control flow for JAX arrays."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.chunks import divide_rounding_up, get_even_chunk_size
from jaxglasso.utils.matrices import get_namespace
from jaxglasso.utils.threads import map_in_threads

State = TypeVar("State")

MAX_UNROLLED_LENGTH = 6


def run_while_loop(
    cond_fun: Callable[[State], AnyArray], body_fun: Callable[[State], State], state: State
) -> State:
    """Apply `body_fun` while `cond_fun` holds. The first field of `state` must be an array."""
    if not isinstance(state[0], np.ndarray):  # pyright: ignore[reportIndexIssue]
        from jax import lax

        return lax.while_loop(cond_fun, body_fun, state)
    while cond_fun(state):
        state = body_fun(state)
    return state


def scan_indices(function: Callable, carry: AnyArray, length: int) -> tuple[AnyArray, Any]:
    """Run `lax.scan` over range(length). A short loop is unrolled."""
    if not isinstance(carry, np.ndarray):
        from jax import lax

        indices = np.arange(length, dtype=np.int32)
        return lax.scan(function, carry, indices, unroll=length <= MAX_UNROLLED_LENGTH)
    outputs = []
    for index in range(length):
        carry, output = function(carry, index)
        outputs.append(output)
    return carry, np.array(outputs)


def map_items(function: Callable[[AnyArray], AnyArray], items: AnyArray) -> AnyArray:
    """Stack the results of `function` along the first axis of `items`, one for each thread."""
    if isinstance(items, np.ndarray):
        return np.stack(map_in_threads(function, items))
    from jax import lax

    return lax.map(function, items)


def sum_items(
    function: Callable[[AnyArray], AnyArray], items: AnyArray, initial: AnyArray
) -> AnyArray:
    """Add the results of `function` along the first axis of `items` to `initial`."""
    if isinstance(items, np.ndarray):
        return sum(map(function, items), initial)
    from jax import lax

    return lax.scan(lambda total, item: (total + function(item), None), initial, items)[0]


def map_subsets(function: Callable[[AnyArray], AnyArray], rows: AnyArray) -> AnyArray:
    """Apply `function` to each subset of a stack on a device.

    An accelerator computes them together. A CPU takes one at a time, as in `call_lapack`.
    """
    from jax import lax, vmap

    return lax.platform_dependent(
        rows, cpu=lambda rows: lax.map(function, rows), default=vmap(function)
    )


def map_tiles(
    function: Callable[[AnyArray, AnyArray], AnyArray], columns: AnyArray, max_size: int
) -> AnyArray:
    """Return a symmetric matrix with a unit diagonal, computed in tiles of its upper triangle.

    `columns` is `arange(p)`. `function` maps two vectors of at most `max_size` column indices to
    their tile, of which only the entries above the matrix's diagonal are read.
    """
    xp, p = get_namespace(columns), len(columns)
    size = get_even_chunk_size(p, max_size)
    count = divide_rounding_up(p, size)
    blocks = xp.pad(columns, (0, count * size - p), mode="edge").reshape(count, size)
    block_pairs = np.triu_indices(count)
    tiles = map_items(
        lambda pair: function(blocks[pair[0]], blocks[pair[1]]), xp.asarray(block_pairs).T
    )
    tile_indices = np.zeros((count, count), int)
    tile_indices[block_pairs] = np.arange(len(tiles))
    matrix = tiles[tile_indices].transpose(0, 2, 1, 3).reshape(count * size, -1)[:p, :p]
    return xp.where(
        columns[:, None] < columns, matrix, xp.where(xp.eye(p, dtype=bool), 1, matrix.T)
    )

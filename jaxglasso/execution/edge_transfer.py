"""Moving the edges of a batch to the host, as one compacted buffer."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxglasso.execution.backend import Backend, HostBackend
from jaxglasso.networks.edge_buffer import EdgeBuffer, extract_edges
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import compute_partial_correlation, expand_to_matrix

# The program returns prefixes of the buffer whose lengths double, and the shortest one that holds
# every edge is transferred. So no shape depends on the number of edges.
PREFIX_COUNT = 10


def fetch_edges(
    backend: Backend, precision: AnyArray, p: int, is_converged: np.ndarray, threshold: float
) -> EdgeBuffer:
    """Return the edges of padded precision matrices. A fit that did not converge has none."""
    if isinstance(backend, HostBackend):
        return extract_edges(precision[:, :p, :p], threshold, is_converged)
    counts, prefixes = backend.call_function(
        _compact_edges, precision, is_converged, np.float64(threshold), p=p
    )
    offsets = np.concatenate([[0], np.cumsum(backend.fetch_arrays(counts))])
    prefix = next(prefix for prefix in prefixes if len(prefix[0]) >= offsets[-1])
    pair_indices, values = (field[: offsets[-1]] for field in backend.fetch_arrays(prefix))
    return EdgeBuffer(p, offsets, pair_indices, values)


def _compact_edges(
    precision: Array, is_converged: Array, threshold: Array, p: int
) -> tuple[Array, list[list[Array]]]:
    """Return each element's edge count, and the prefixes of the pair indices and values."""
    batch_size, variables = len(precision), jnp.arange(p, dtype=jnp.uint32)
    values = compute_partial_correlation(precision[:, :p, :p]).astype(jnp.float32)
    is_edge = (jnp.abs(values) > threshold) & (variables[:, None] < variables)
    is_edge &= expand_to_matrix(is_converged)

    row_counts = is_edge.sum(axis=2, dtype=jnp.int32)
    row_ends = jnp.cumsum(row_counts.ravel(), dtype=jnp.int32).reshape(batch_size, p)
    positions = (row_ends - row_counts)[..., None] + jnp.cumsum(is_edge, 2, dtype=jnp.int32) - 1
    capacity = max(batch_size * p * (p - 1) // 2, 1)
    pair_indices = jnp.broadcast_to(variables[:, None] * p + variables, values.shape)
    positions = jnp.where(is_edge, positions, capacity).ravel()
    buffers = [
        jnp.zeros(capacity, field.dtype).at[positions].set(field.ravel(), mode="drop")
        for field in (pair_indices, values)
    ]
    lengths = [capacity >> shift for shift in reversed(range(PREFIX_COUNT))]
    prefixes = [[buffer[:length] for buffer in buffers] for length in lengths]
    return row_counts.sum(axis=1, dtype=jnp.int32), prefixes

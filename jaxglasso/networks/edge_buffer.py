"""`EdgeBuffer`: the edges of many networks in one pair of arrays, in compressed sparse rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxglasso.utils.array_types import Indices
from jaxglasso.utils.matrices import convert_to_partial_correlation, get_diagonal


class EdgeBuffer(NamedTuple):
    """Network k has the edges from offsets[k] to offsets[k + 1]."""

    n_nodes: int
    offsets: Indices
    pair_indices: Indices  # source·n_nodes + target, with source < target
    partial_correlations: np.ndarray

    def get_slice(self, start: int, stop: int) -> "EdgeBuffer":
        """Return the networks from `start` to `stop`, without copying their edges."""
        offsets = self.offsets[start : stop + 1]
        edges = slice(offsets[0], offsets[-1])
        pairs, values = self.pair_indices[edges], self.partial_correlations[edges]
        return EdgeBuffer(self.n_nodes, offsets - offsets[0], pairs, values)

    def get_edges(self, index: int) -> tuple[Indices, Indices, np.ndarray]:
        """Return the sources, targets and partial correlations of one network."""
        edges = slice(self.offsets[index], self.offsets[index + 1])
        source, target = np.divmod(self.pair_indices[edges].astype(np.int64), self.n_nodes)
        return source, target, self.partial_correlations[edges].astype(float)


def concatenate_buffers(buffers: Sequence[EdgeBuffer]) -> EdgeBuffer:
    """Return the networks of all `buffers`, in order."""
    if len(buffers) == 1:
        return buffers[0]
    counts = np.concatenate([[0], *(np.diff(buffer.offsets) for buffer in buffers)])
    return EdgeBuffer(
        buffers[0].n_nodes,
        np.cumsum(counts),
        np.concatenate([buffer.pair_indices for buffer in buffers]),
        np.concatenate([buffer.partial_correlations for buffer in buffers]),
    )


def extract_edges(precision: np.ndarray, threshold: float, is_included: np.ndarray) -> EdgeBuffer:
    """Return the partial correlations above `threshold` of the included matrices of a stack."""
    count, p, _ = precision.shape
    element, pair = np.divmod(np.flatnonzero(precision != 0), p * p)
    source, target = np.divmod(pair, p)
    is_upper = (source < target) & is_included[element]
    element, pair, source, target = (field[is_upper] for field in (element, pair, source, target))
    diagonal = get_diagonal(precision).astype(float)
    values = convert_to_partial_correlation(
        precision[element, source, target], diagonal[element, source], diagonal[element, target]
    )
    is_edge = np.abs(values) > threshold
    offsets = np.searchsorted(element[is_edge], np.arange(count + 1))
    return EdgeBuffer(p, offsets, pair[is_edge], values[is_edge])

"""The networks of a bootstrap, stored as sparse edges."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from jaxglasso.networks.edge_buffer import EdgeBuffer
from jaxglasso.networks.network import Network, get_network
from jaxglasso.utils.array_types import Record, VariableName


class Replicates(Sequence[Network]):
    """A sequence that creates each `Network` on access."""

    def __init__(self, records: list[Record], names: list[VariableName]) -> None:
        self.edges = stack_edges(records, len(names) ** 2)
        self.labels = np.array([record["labels"] for record in records], np.int32)
        self._names = names

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Any) -> Any:
        position, edges = range(len(self))[index], self.edges
        if isinstance(position, range):
            return [self[item] for item in position]
        buffer = EdgeBuffer(len(self._names), edges.indptr, edges.indices, edges.data)
        labels = self.labels[position].astype(int)
        return replace(get_network(buffer, position), names=self._names, labels=labels)


def stack_edges(records: list[Record], pair_count: int) -> csr_array:
    """Return a row for each result of `encode_edges`, and a column for each pair index."""
    pair, value = (np.concatenate([record[key] for record in records]) for key in ("pair", "value"))
    offsets = np.cumsum([0, *(len(record["pair"]) for record in records)])
    return csr_array((value, pair, offsets), shape=(len(records), pair_count))

"""Worker-process functions that partition and score a slice of an edge buffer."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxglasso.networks.edge_buffer import EdgeBuffer
from jaxglasso.networks.network import Network, get_network
from jaxglasso.networks.partition import find_partition
from jaxglasso.utils.array_types import Indices

NetworkScorer = Callable[[Sequence[Network], int], dict[str, Any]]


class ScoringTask(NamedTuple):
    """Fit k has network k of each buffer: its training network, then its test network if solved."""

    scorers: dict[str, NetworkScorer]
    buffers: list[EdgeBuffer]
    seeds: Indices


def initialize_worker() -> None:
    """Import Infomap while the parent is still compiling."""
    importlib.import_module("infomap")


def run_scoring_task(task: ScoringTask) -> dict[tuple[str, str], np.ndarray]:
    """Return the values of each (scorer name, key), stacked along a first axis of fits."""
    values: dict[tuple[str, str], list] = {}
    for index, seed in enumerate(task.seeds.tolist()):
        networks = [get_network(buffer, index) for buffer in task.buffers]
        for name, scorer in task.scorers.items():
            for key, value in scorer(networks, seed).items():
                values.setdefault((name, key), []).append(value)
    return {key: np.stack(items) for key, items in values.items()}


def partition_training_network(networks: Sequence[Network], seed: int) -> dict[str, Any]:
    """Return the "labels" of the training network."""
    return {"labels": find_partition(networks[0], seed)}


def encode_edges(networks: Sequence[Network], seed: int) -> dict[str, Any]:
    """Return the "pair" indices and the "value"s of all edges, as object scalars.

    The edge (i, j) of network k has the index (k·p + i)·p + j.
    """
    p, pair, value = networks[0].n_nodes, np.empty((), object), np.empty((), object)
    pair[()] = np.concatenate(
        [(k * p + network.source) * p + network.target for k, network in enumerate(networks)]
    )
    value[()] = np.concatenate([item.partial_correlation for item in networks], dtype=np.float32)
    return {"pair": pair, "value": value}


def describe_resample(
    networks: Sequence[Network], seed: int, markov_time: float = 1.0
) -> dict[str, Any]:
    """Return the "labels" of a network with the result of `encode_edges`."""
    labels = find_partition(networks[0], seed, markov_time=markov_time)
    return encode_edges(networks, seed) | {"labels": labels}

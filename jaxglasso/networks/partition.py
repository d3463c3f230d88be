"""Partitions from the `infomap` package."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.utils.array_types import Labels

if TYPE_CHECKING:
    from jaxglasso.networks.network import Network

FINAL_TRIAL_COUNT = 10  # for the partition that is reported
MAX_SEED = 2**30


def find_partition(
    network: "Network", seed: int, trial_count: int = 1, markov_time: float = 1.0
) -> Labels:
    """Run two-level Infomap on the absolute weights. An isolated node is a module of its own."""
    if network.n_edges == 0:
        return np.arange(network.n_nodes)
    result = _run_infomap(network, network.weight, seed, trial_count, False, markov_time)
    return _convert_modules(network, result.modules())


def find_multilevel_partition(
    network: "Network", seed: int, trial_count: int, markov_time: float
) -> list[Labels]:
    """Return the nested partitions of multilevel Infomap, coarsest first."""
    if network.n_edges == 0:
        return [np.arange(network.n_nodes)]
    result = _run_infomap(network, network.weight, seed, trial_count, False, markov_time, False)
    modules = result.multilevel_modules()
    levels = zip(*modules.values(), strict=True)
    return [_convert_modules(network, dict(zip(modules, ids, strict=True))) for ids in levels]


def find_regularized_partition(
    network: "Network", seed: int, trial_count: int
) -> tuple[Labels, float]:
    """Run Infomap with a Bayesian prior (Smiljanić et al. 2021) on the unweighted edges.

    Return the partition and its codelength savings.
    """
    if network.n_edges == 0:
        return np.arange(network.n_nodes), 0.0
    result = _run_infomap(network, np.ones(network.n_edges), seed, trial_count, regularized=True)
    return _convert_modules(network, result.modules()), result.relative_codelength_savings


def has_modules(labels: Labels) -> bool:
    """Return whether any two nodes have the same label."""
    return bool(np.bincount(labels).max() > 1)


def relabel_by_size(labels: Labels) -> Labels:
    """Number the modules from 0, largest first. Ties are ordered by each module's first node."""
    _, first_nodes, inverse, sizes = np.unique(labels, True, True, True)
    return np.argsort(np.lexsort((first_nodes, -sizes)))[inverse]


def isolate_nodes(labels: Labels, mask: np.ndarray) -> Labels:
    """Make each node that `mask` marks a singleton, and renumber the non-negative `labels`."""
    return relabel_by_size(np.where(mask, -1 - np.arange(len(labels)), labels))


def _run_infomap(
    network: "Network",
    weight: np.ndarray,
    seed: int,
    trial_count: int,
    regularized: bool,
    markov_time: float = 1.0,
    two_level: bool = True,
) -> Any:
    import infomap

    graph = infomap.Network().add_links(np.column_stack([network.source, network.target, weight]))
    if regularized:
        graph.add_nodes(range(network.n_nodes))  # the prior depends on the number of nodes
    options = infomap.Options(
        two_level=two_level,
        seed=seed % MAX_SEED + 1,  # Infomap rejects the seed 0
        num_trials=trial_count,
        num_threads=1,
        regularized=regularized,
        markov_time=markov_time,
    )
    return graph.run(options=options)


def _convert_modules(network: "Network", modules: dict[int, int]) -> Labels:
    labels = np.zeros(network.n_nodes, int)
    labels[list(modules)] = list(modules.values())
    # Infomap would assign an isolated node to an arbitrary module.
    return isolate_nodes(labels, network.compute_strength() == 0)

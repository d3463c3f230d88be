"""The two-level map equation of an undirected network (Rosvall and Bergstrom 2008)."""

import numpy as np

from jaxglasso.networks.network import Network
from jaxglasso.utils.array_types import Labels


def compute_codelength_savings(network: Network, labels: Labels) -> float:
    """Return 1 − L/L₁: the fraction of the one-module codelength that the partition saves.

    L = f(Σq) − 2Σf(q) − Σf(p) + Σf(q + P) and L₁ = −Σf(p), where f(x) = x·log₂x, p are the node
    flows, P the module flows and q the modules' exit flows.
    """
    if network.n_edges == 0:
        return 0.0
    weight, strength = network.weight, network.compute_strength()
    total = 2 * weight.sum()
    module_flow = np.bincount(labels, strength / total)
    source, target = labels[network.source], labels[network.target]
    inter_module_flow = np.where(source != target, weight / total, 0)
    exit_flow = np.add(
        *(np.bincount(nodes, inter_module_flow, len(module_flow)) for nodes in (source, target))
    )
    one_module_codelength = -_sum_plogp(strength / total)
    codelength = _sum_plogp(exit_flow.sum()) - 2 * _sum_plogp(exit_flow) + one_module_codelength
    return 1 - (codelength + _sum_plogp(exit_flow + module_flow)) / one_module_codelength


def _sum_plogp(values: np.ndarray) -> float:
    return float(np.sum(values * np.log2(np.where(values > 0, values, 1))))

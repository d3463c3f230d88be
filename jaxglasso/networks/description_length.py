"""The gains and costs, in nats, of describing n samples by modules; see docs/method.md.

A gain is a log-likelihood ratio against independent variables. A cost is the length of a code.
"""

import math
from collections.abc import Sequence

import numpy as np

from jaxglasso.networks.partition import relabel_by_size
from jaxglasso.utils.array_types import Indices, Labels, SquareMatrix
from jaxglasso.utils.labels import group_indices

MAX_CORRELATION = 1 - 1e-9  # keeps the gains of duplicated columns finite
SIGN_ITERATION_COUNT = 8
MIN_TOTAL_GAIN = 3.0  # a Bayes factor of 20
TREE_EDGE_COST = 1.0  # of the weight of an edge, which a factor does not need


def compute_pair_gain(r: np.ndarray, n: float) -> np.ndarray:
    """Return the gain of a correlation between two variables."""
    return -n / 2 * np.log1p(-np.minimum(r * r, MAX_CORRELATION))


def compute_factor_gain(block: SquareMatrix, n: float) -> float:
    """Return the gain of one common correlation between all variables of an aligned block."""
    k = len(block)
    rho = min(max((block.sum() - k) / (k * (k - 1)), 0), MAX_CORRELATION)
    return -n / 2 * (math.log1p((k - 1) * rho) + (k - 1) * math.log1p(-rho))


def compute_tree_gain(block: SquareMatrix, n: float) -> float:
    """Return the gain of the best spanning tree, minus the cost of one of k^(k − 2) trees."""
    gains, k = compute_pair_gain(block, n), len(block)
    total, best_gains, is_outside = 0.0, gains[0].copy(), np.arange(k) > 0
    for _ in range(k - 1):  # Prim's algorithm
        node = np.where(is_outside, best_gains, -1).argmax()
        total, is_outside[node] = total + best_gains[node], False
        np.maximum(best_gains, gains[node], out=best_gains)
    return total - (k - 2) * math.log(k)


def compute_net_gain(block: SquareMatrix, n: float, p: int, allows_trees: bool = True) -> float:
    """Return the gain of an aligned block as a factor or a tree, minus its signs and parameters.

    The tree is not tried if the factor alone pays for any choice of the members among p variables.
    """
    k = len(block)
    parameter_cost = (k - 1) * math.log(2) + math.log(n) / 2
    gain = compute_factor_gain(block, n)
    if allows_trees and k > 2 and gain - parameter_cost <= compute_log_binomial(p, k):
        gain = max(gain, compute_tree_gain(block, n) - TREE_EDGE_COST * (k - 2))
    return gain - parameter_cost


def compute_log_binomial(total: float, count: float) -> float:
    """Return the cost of naming `count` of `total` items."""
    return math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)


def select_modules(modules: Sequence[Indices], net_gains: Sequence[float], p: int) -> list[Indices]:
    """Return the modules that together give the shortest description, which can be none.

    Each module names its members among the variables that stronger modules left. The order of j
    modules carries no information, which saves log j!.
    """
    costs = [compute_log_binomial(p + 1, len(module)) for module in modules]
    order = np.argsort(-np.divide(net_gains, costs), kind="stable")
    totals, remaining_count = [0.0], p
    for rank, index in enumerate(order, 1):
        cost = compute_log_binomial(remaining_count, len(modules[index])) - math.log(rank)
        totals.append(totals[-1] + min(net_gains[index] - cost, net_gains[index]))
        remaining_count -= len(modules[index])
    return [modules[index] for index in order[: np.argmax(totals)] if max(totals) > MIN_TOTAL_GAIN]


def compute_signs(block: SquareMatrix) -> np.ndarray:
    """Return the signs of the leading eigenvector of a block of correlations."""
    vector = block[np.einsum("ij,ij->i", block, block).argmax()]
    for _ in range(SIGN_ITERATION_COUNT):
        vector = block @ vector
    return np.where(vector < 0, -1.0, 1.0)


def get_aligned_block(R: SquareMatrix, module: Indices) -> SquareMatrix:
    """Return the correlations of a module, after negating the variables that oppose the others."""
    block = R[module[:, None], module]
    signs = compute_signs(block)
    return block * signs * signs[:, None]


def list_modules(labels: Labels) -> list[Indices]:
    """Return the members of each module of two or more variables."""
    return group_indices(labels, min_size=2)


def convert_to_labels(modules: Sequence[Indices], p: int) -> Labels:
    """Return the partition in which each variable outside `modules` is a singleton."""
    labels = -1 - np.arange(p)
    for index, module in enumerate(modules):
        labels[module] = index
    return relabel_by_size(labels)

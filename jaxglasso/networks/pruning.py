"""The removal of the variables and modules that do not shorten the description of the data."""

import math

import numpy as np

from jaxglasso.networks import description_length as dl
from jaxglasso.utils.array_types import Indices, Labels, SquareMatrix

MEMBERSHIP_MARGIN = 1.5  # in nats, above the cost of a member's index and sign
# These apply while few variables are unassigned, so that an index costs little.
MIN_MEMBER_GAIN, MIN_FACTOR_MEMBER_GAIN = 2.0, 4.0


class PartitionPruner:
    """Prunes partitions of one correlation matrix. A module that recurs is evaluated once."""

    def __init__(self, R: SquareMatrix, n: float, allows_trees: bool = True) -> None:
        self._R, self._n, self._allows_trees = R, n, allows_trees
        self._results: dict[bytes, tuple[np.ndarray, float]] = {}

    def prune_partition(self, labels: Labels) -> Labels:
        """Return the partition in which every removed variable is a singleton."""
        p, modules = len(labels), dl.list_modules(labels)
        unassigned_count = -1
        while unassigned_count != (count := p - sum(map(len, modules))):
            unassigned_count = count
            modules = [self._prune_members(module, unassigned_count) for module in modules]
            net_gains = [self._evaluate_module(module)[1] for module in modules]
            modules = dl.select_modules(modules, net_gains, p)
        return dl.convert_to_labels(modules, p)

    def _prune_members(self, module: Indices, unassigned_count: int) -> Indices:
        """Remove the weaker half of the members that fail, until none fails or two are left."""
        while len(module) > 2:
            gains = self._evaluate_module(module)[0]
            cost = math.log(2 * (unassigned_count + 1) / len(module)) + MEMBERSHIP_MARGIN
            cost = max(cost, MIN_MEMBER_GAIN if self._allows_trees else MIN_FACTOR_MEMBER_GAIN)
            count = min((np.count_nonzero(gains < cost) + 1) // 2, len(module) - 2)
            if count == 0:
                break
            module = module[np.sort(np.argsort(gains, kind="stable")[count:])]
        return module

    def _evaluate_module(self, module: Indices) -> tuple[np.ndarray, float]:
        """Return the gain of each member, and the net gain of the module."""
        key = module.tobytes()
        if key not in self._results:
            block = dl.get_aligned_block(self._R, module)
            self._results[key] = (
                _compute_member_gains(block, self._n, self._allows_trees),
                dl.compute_net_gain(block, self._n, len(self._R), self._allows_trees),
            )
        return self._results[key]


def _compute_member_gains(block: SquareMatrix, n: float, allows_trees: bool) -> np.ndarray:
    """Return each variable's gain from the sum of the others, or from one of them if larger."""
    k, sums = len(block), block.sum(axis=0) - 1
    variance_of_others = np.maximum(block.sum() - 2 * sums - 1, np.finfo(float).tiny)
    factor_gains = dl.compute_pair_gain(np.maximum(sums, 0) / np.sqrt(variance_of_others), n)
    if not allows_trees:
        return factor_gains
    edge_gains = dl.compute_pair_gain(np.abs(block - np.eye(k)).max(axis=0), n)
    return np.maximum(factor_gains, edge_gains - math.log(k) - dl.TREE_EDGE_COST)

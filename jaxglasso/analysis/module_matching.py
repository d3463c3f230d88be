"""The correspondence between the modules of a resample and those of the full data."""

from typing import Any

import numpy as np

from jaxglasso.networks.contrast import MARKOV_TIMES
from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import FINAL_TRIAL_COUNT, find_partition
from jaxglasso.utils.array_types import Labels


def find_matched_variables(reference: Labels, labels: Labels) -> np.ndarray:
    """Mark the variables whose module in `labels` matches their module in `reference`.

    Modules are matched one to one, so that their Jaccard indices have the largest sum. A singleton
    matches only itself.
    """
    from scipy.optimize import linear_sum_assignment

    reference_sizes, sizes = np.bincount(reference)[reference], np.bincount(labels)[labels]
    is_matched = (reference_sizes == 1) & (sizes == 1)
    members = np.flatnonzero((reference_sizes > 1) & (sizes > 1))
    if len(members):
        rows, columns = (np.unique_inverse(item[members])[1] for item in (reference, labels))
        overlap = np.zeros((rows.max() + 1, columns.max() + 1))
        np.add.at(overlap, (rows, columns), 1)
        counts, jaccard = overlap[rows, columns], np.zeros_like(overlap)
        jaccard[rows, columns] = counts / (reference_sizes[members] + sizes[members] - counts)
        is_assigned = np.zeros(overlap.shape, bool)
        is_assigned[linear_sum_assignment(jaccard, maximize=True)] = True
        is_matched[members] = is_assigned[rows, columns]
    return is_matched


def choose_markov_time(network: Network, selection: Any, seed: int) -> float:
    """Return the Markov time at which Infomap best reproduces the modules of `network`.

    At another time, a resample would merge two modules because of its resolution, not its rows.
    """
    if selection is None or selection.criterion != "contrast" or not selection.supported:
        return 1.0

    def count_matches(markov_time: float) -> int:
        labels = find_partition(network, seed, FINAL_TRIAL_COUNT, markov_time)
        return int(find_matched_variables(network.labels, labels).sum())

    return max(MARKOV_TIMES, key=count_matches)

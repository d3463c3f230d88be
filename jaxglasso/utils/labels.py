"""Grouping indices by their integer labels."""

import numpy as np

from jaxglasso.utils.array_types import Indices, Labels


def group_indices(labels: Labels, min_size: int = 0, label_count: int = 0) -> list[Indices]:
    """Return the ascending indices of each label that occurs at least `min_size` times.

    The labels are 0, 1, 2 and so on, and there are at least `label_count` of them.
    """
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels, minlength=label_count)
    stops = np.cumsum(sizes)
    return [order[stops[i] - sizes[i] : stops[i]] for i in np.flatnonzero(sizes >= min_size)]

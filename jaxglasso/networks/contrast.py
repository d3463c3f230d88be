"""Statistics of how well partitions match a correlation matrix.

`labels` is one partition or a stack of them. Except for `assign_singletons`, the functions accept
NumPy and JAX arrays alike.
"""

import math

import numpy as np

from jaxglasso.networks.partition import relabel_by_size
from jaxglasso.utils.array_types import AnyArray, Labels, SquareMatrix
from jaxglasso.utils.matrices import (
    compute_outer_product,
    compute_trace_product,
    get_diagonal_mask,
    get_namespace,
    sum_entries,
)

MARKOV_TIMES = (1.0, 0.8)  # at which Infomap finds the candidate partitions
RESOLUTION = 1 / 3  # 0 is modularity, which merges small modules; 1/2 prefers small, dense ones
MIN_ASSIGNMENT_FRACTION = 1 / 3  # of the mean excess correlation within modules
LOADING_ITERATION_COUNT = 12
MIN_EXCESS_VARIANCE = 1e-24
MAX_ABS_CORRELATION = 0.9999  # keeps Fisher's z finite


def compute_excess_correlation(R: AnyArray) -> AnyArray:
    """Return |rij| − ai·aj, where the products have the same row sums off the diagonal."""
    xp, is_diagonal = get_namespace(R), get_diagonal_mask(R)
    observed = xp.where(is_diagonal, 0, xp.abs(R))
    totals = observed.sum(axis=0)
    loadings = _divide_or_zero(totals, xp.sqrt(totals.sum()))
    for _ in range(LOADING_ITERATION_COUNT):
        loadings = xp.sqrt(_divide_or_zero(loadings * totals, loadings.sum() - loadings))
    return xp.where(is_diagonal, 0, observed - compute_outer_product(loadings))


def compute_contrast(excess: AnyArray, labels: AnyArray) -> AnyArray:
    """Return the excess within modules over ∛(q·(1 − q)), where q is their fraction of pairs."""
    within_excess, fraction = _compute_within_module_excess(excess, labels)
    return _divide_or_zero(within_excess, (fraction * (1 - fraction)) ** RESOLUTION)


def compute_z_score(excess: AnyArray, labels: AnyArray) -> AnyArray:
    """Return Fisher's z of the correlation, over pairs, between excess and sharing a module.

    It is about standard normal for a partition that is independent of `excess`, and 0 if p < 4.
    """
    xp, p = get_namespace(excess), len(excess)
    within_excess, fraction = _compute_within_module_excess(excess, labels)
    variance = compute_trace_product(excess, excess) / (p * (p - 1))
    variance = xp.where(variance < MIN_EXCESS_VARIANCE, 0, variance)
    r = _divide_or_zero(within_excess, xp.sqrt(variance * fraction * (1 - fraction)))
    r = xp.clip(r, -MAX_ABS_CORRELATION, MAX_ABS_CORRELATION)
    return xp.arctanh(r) * math.sqrt(max(p * (p - 3) / 2, 0))


def assign_singletons(excess: SquareMatrix, labels: Labels) -> Labels:
    """Move each singleton to the module of its largest excess, if that exceeds the minimum."""
    sizes = np.bincount(labels)
    modules, singletons = np.flatnonzero(sizes > 1), np.flatnonzero(sizes[labels] == 1)
    if len(modules) == 0 or len(singletons) == 0:
        return labels
    within_excess, fraction = _compute_within_module_excess(excess, labels)
    min_excess = MIN_ASSIGNMENT_FRACTION * abs(within_excess) / fraction * sizes[modules]
    gain = excess[singletons] @ (labels[:, None] == modules) - min_excess
    new_labels, best_modules = labels.copy(), modules[gain.argmax(axis=1)]
    new_labels[singletons] = np.where(gain.max(axis=1) > 0, best_modules, labels[singletons])
    return relabel_by_size(new_labels)


def _compute_within_module_excess(excess: AnyArray, labels: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Return the excess and the number of pairs within modules, both per pair of variables."""
    xp, p = get_namespace(excess), len(excess)
    if isinstance(labels, np.ndarray) and labels.ndim > 1:  # one p x p mask at a time
        return tuple(np.transpose([_compute_within_module_excess(excess, row) for row in labels]))
    is_within = labels[..., :, None] == labels[..., None, :]
    total = xp.broadcast_to(excess, is_within.shape).sum(axis=(-2, -1), where=is_within)
    return total / (p * (p - 1)), (sum_entries(is_within) - p) / (p * (p - 1))


def _divide_or_zero(numerator: AnyArray, denominator: AnyArray) -> AnyArray:
    xp = get_namespace(numerator)
    return xp.where(denominator > 0, numerator / xp.where(denominator > 0, denominator, 1), 0)

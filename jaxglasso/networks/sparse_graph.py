"""The test of modules against the alternative of a sparse graph.

Any sparse graph has connected subsets with strong correlations, so a gain alone is no evidence.
docs/method.md states the conditions, whose constants were calibrated on simulated graphs.
"""

import math
from collections.abc import Sequence

import numpy as np

from jaxglasso.networks import description_length as dl
from jaxglasso.networks.direct_edges import RIDGE
from jaxglasso.networks.general_factor import compute_residual_blocks, estimate_loadings
from jaxglasso.utils.array_types import Indices, Labels, SquareMatrix

MIN_FACTOR_ADVANTAGE = 10.0  # in nats
MIN_WEIGHTED_SEPARATION = 2.0
MIN_FACTOR_RATIO, MIN_COVERAGE = 0.88, 0.8  # for modules that are only just separated
MIN_WEIGHTED_OVERDISPERSION = 1.15
MIN_WEIGHTING_RATIO, WEIGHTING_EXPONENT = 0.5, 1.5
MIN_ROWS_PER_VARIABLE = 2  # for the overdispersion of partial correlations
CHI_SQUARE_MEDIAN = 0.4549
MEDIAN_RELATIVE_ERROR = 2.33  # of the median of m chi-square values, times √m


def rejects_sparse_graph(R: SquareMatrix, n: float, labels: Labels) -> bool:
    """Return whether a sparse graph fails to explain the modules of `labels`."""
    modules = dl.list_modules(labels)
    blocks = compute_residual_blocks(R, modules, n)
    factor_gain = sum(dl.compute_factor_gain(block, n) for block in blocks)
    tree_gain = sum(dl.compute_tree_gain(block, n) for block in blocks)
    if factor_gain > tree_gain + MIN_FACTOR_ADVANTAGE:
        return True
    ratio, separation = factor_gain / max(tree_gain, RIDGE), compute_separation(R, n, modules)
    coverage = sum(map(len, modules)) / len(R)
    if ratio * separation > MIN_WEIGHTED_SEPARATION or (
        ratio > MIN_FACTOR_RATIO and separation > 1 and coverage > MIN_COVERAGE
    ):
        return True
    weight = min(max(ratio, MIN_WEIGHTING_RATIO), 1) ** WEIGHTING_EXPONENT
    return weight * compute_overdispersion(R, n, labels) > MIN_WEIGHTED_OVERDISPERSION


def compute_separation(R: SquareMatrix, n: float, modules: Sequence[Indices]) -> float:
    """Return the mean gain of an edge of the modules' trees over that of their strongest links."""
    within = between = 0.0
    for module in modules:
        within += dl.compute_tree_gain(R[module[:, None], module], n) / (len(module) - 1)
        between += dl.compute_pair_gain(np.abs(np.delete(R[module], module, axis=1)).max(), n)
    return within / max(float(between), RIDGE)


def compute_overdispersion(R: SquareMatrix, n: float, labels: Labels) -> float:
    """Return the median z² between modules over its null value, minus two standard errors.

    With enough rows, z is that of the partial correlation. Otherwise it is that of the correlation
    without the general factor. For a sparse graph, most z are sampling error.
    """
    p = len(R)
    if n > MIN_ROWS_PER_VARIABLE * p:
        matrix, n = np.linalg.inv(R + RIDGE * np.eye(p)), n - p
    else:
        loadings = estimate_loadings(R, np.ones((p, 1), bool))
        matrix = R - loadings @ loadings.T
    scales = np.maximum(matrix.diagonal(), RIDGE)
    squares = (matrix**2 / np.outer(scales, scales))[labels[:, None] < labels]
    lower_bound = np.median(squares) * (1 - 2 * MEDIAN_RELATIVE_ERROR / math.sqrt(len(squares)))
    return n * float(lower_bound) / CHI_SQUARE_MEDIAN

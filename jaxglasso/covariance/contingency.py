"""Polychoric correlations of pairs of ordinal columns, from their contingency tables.

The probability of a cell is its value under independence plus the integral of its derivative in z.
That derivative is a difference of bivariate normal densities, so each Newton step extends the
integral by one short quadrature, and no bivariate distribution function is needed.
"""

import math
from functools import partial

import numpy as np

from jaxglasso.covariance import pair_likelihood
from jaxglasso.covariance.ordinal import Margins, MixedColumns
from jaxglasso.covariance.pair_likelihood import MAX_STEP
from jaxglasso.covariance.pearson import count_common_rows
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.loops import map_tiles
from jaxglasso.utils.matrices import get_namespace

MAX_CORRELATION = 0.999
EMPTY_CELL_COUNT = 0.5
TILE_SIZE = 48
QUADRATURE_NODES, QUADRATURE_WEIGHTS = np.polynomial.legendre.leggauss(6)


def compute_polychoric(columns: MixedColumns, margins: Margins) -> AnyArray:
    """Return the correlations of the ordinal columns, of shape (q, q)."""
    indices = get_namespace(columns.codes).arange(columns.codes.shape[1])
    return map_tiles(partial(_compute_tile, columns, margins), indices, TILE_SIZE)


def _compute_tile(
    columns: MixedColumns, margins: Margins, left: AnyArray, right: AnyArray
) -> AnyArray:
    """Arrays of cells have the shape (left levels, right levels, pairs)."""
    xp, size = get_namespace(left), len(left)
    first, second = xp.repeat(left, size), xp.tile(right, size)

    def get_factors(values: AnyArray) -> tuple[AnyArray, AnyArray]:
        return xp.take(values, first, axis=1)[:, None], xp.take(values, second, axis=1)[None]

    counts = _count_cells(columns, left, right).astype(margins.scores.dtype)
    is_active = first < second
    for axis in (0, 1):  # both columns must vary on the pair's complete rows
        is_active &= (counts.sum(axis=axis) > 0).sum(axis=0) > 1
    signs = xp.multiply(*get_factors(_get_binary_signs(margins.proportions)))
    empty_sign = (signs * (counts == 0)).sum(axis=(0, 1))
    # As in lavaan, a 2 x 2 table moves half a count into its one empty cell and keeps its margins.
    counts += EMPTY_CELL_COUNT * empty_sign * signs
    is_perfect = is_active & (xp.abs(empty_sign) == 2)

    h, k = get_factors(margins.thresholds[1:-1])
    independent = xp.multiply(*get_factors(margins.proportions))
    scores = xp.multiply(*get_factors(margins.scores))
    information = counts.sum(axis=(0, 1)) * (independent * scores**2).sum(axis=(0, 1))
    start = (counts * scores).sum(axis=(0, 1)) / xp.where(is_active, information, 1)
    correlations = pair_likelihood.maximize_likelihoods(
        _differentiate_likelihood,
        (counts, (h * h + k * k) / 2, h * k, independent, xp.zeros_like(start)),
        xp.clip(start, -MAX_STEP, MAX_STEP),
        is_active & ~is_perfect,
        MAX_CORRELATION,
    )
    return xp.where(is_perfect, -xp.sign(empty_sign), correlations).reshape(size, size)


def _count_cells(columns: MixedColumns, left: AnyArray, right: AnyArray) -> AnyArray:
    """Return the contingency tables, as one product of indicator matrices."""
    level_count, size = len(columns.levels), len(left)
    first, second = (
        (columns.codes.T[indices] == columns.levels[:, None, None]).reshape(level_count * size, -1)
        for indices in (left, right)
    )
    counts = count_common_rows(first, second)
    counts = counts.reshape(level_count, size, level_count, size).transpose(0, 2, 1, 3)
    return counts.reshape(level_count, level_count, -1)


def _get_binary_signs(proportions: AnyArray) -> AnyArray:
    """Return −1 and 1 for the levels of a column with two nonempty ones, and otherwise 0."""
    is_used = proportions > 0
    positions = is_used.cumsum(axis=0)
    return ((2 * positions - 3) * (is_used & (positions[-1] == 2))).astype(proportions.dtype)


def _differentiate_likelihood(data: tuple, z: AnyArray) -> tuple[AnyArray, AnyArray, tuple]:
    xp, (counts, squares, products, probability, previous_z) = get_namespace(z), data

    def differentiate_cdf(z: AnyArray) -> AnyArray:
        """Return dΦ₂(h, k; tanh z) / dz at the corners of the cells."""
        cosh = xp.cosh(z)
        exponent = products * (xp.sinh(z) * cosh) - squares * cosh**2
        return xp.exp(exponent) * (1 / (2 * math.pi * cosh))

    radius = (z - previous_z) / 2
    increment = radius * sum(
        weight * differentiate_cdf(previous_z + radius * (1 + node))
        for node, weight in zip(QUADRATURE_NODES.tolist(), QUADRATURE_WEIGHTS.tolist(), strict=True)
    )
    probability = probability + _convert_to_cells(increment)
    first = differentiate_cdf(z)
    second = first * (products * xp.cosh(2 * z) - squares * xp.sinh(2 * z) - xp.tanh(z))
    score, curvature = pair_likelihood.differentiate_log_probability(
        counts, probability, _convert_to_cells(first), _convert_to_cells(second)
    )
    return score, curvature, (counts, squares, products, probability, z)


def _convert_to_cells(corners: AnyArray) -> AnyArray:
    """Return the change of each cell's probability from that of Φ₂ at the inner corners."""
    xp = get_namespace(corners)
    return xp.diff(xp.diff(xp.pad(corners, [(1, 1), (1, 1), (0, 0)]), axis=0), axis=1)

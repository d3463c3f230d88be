"""Proximal operators of the joint penalties, for NumPy and JAX arrays alike.

Each acts on the first axis, which holds the K values of one pair of variables. The zeros and the
ties of a result are exact.
"""

from typing import Any

import numpy as np

from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.loops import scan_indices
from jaxglasso.utils.matrices import get_namespace


def apply_soft_threshold(values: AnyArray, bound: AnyArray) -> AnyArray:
    """Return the prox of bound·Σ|xk|."""
    return values - get_namespace(values).clip(values, -bound, bound)


def apply_group_prox(values: AnyArray, bound: AnyArray, lam: AnyArray) -> AnyArray:
    """Return the prox of bound·Σ|xk| + lam·√(Σ xk²)."""
    xp, values = get_namespace(values), apply_soft_threshold(values, bound)
    norm = xp.sqrt((values * values).sum(axis=0))
    return values * (1 - lam / xp.maximum(norm, xp.maximum(lam, xp.finfo(norm.dtype).tiny)))


def apply_temporal_prox(values: AnyArray, bound: AnyArray, lam: AnyArray) -> AnyArray:
    """Return the prox of bound·Σ|xk| + lam·Σ|xk − xk+1| (Friedman et al. 2007)."""
    xp, count = get_namespace(values), len(values)
    # At the last index both limits are the root of the derivative, which is the solution there.
    margins = xp.where(_create_indices(values) < count - 1, lam, 0)
    lower, upper = (_find_roots(values, sign * margins, -lam, lam) for sign in (-1, 1))
    return apply_soft_threshold(_clip_backward(lower, upper), bound)


def apply_fused_prox(values: AnyArray, bound: AnyArray, lam: AnyArray) -> AnyArray:
    """Return the prox of bound·Σ|xk| + lam·Σ|xk − xl| over all pairs k < l.

    The result has the order of `values`. On that order the penalty is linear, which leaves an
    isotonic regression.
    """
    xp, count, indices = get_namespace(values), len(values), _create_indices(values)

    def add_rank(ranks: AnyArray, index: Any) -> tuple[AnyArray, None]:
        is_before = (values[index] < values) | ((values[index] == values) & (index < indices))
        return ranks + is_before, None

    ranks = scan_indices(add_rank, xp.zeros(values.shape, "int32"), count)[0]
    shifted = values - lam * (2 * ranks - count + 1).astype(values.dtype)

    def add_ordered(ordered: AnyArray, index: Any) -> tuple[AnyArray, None]:
        return xp.where(ranks[index] == indices, shifted[index], ordered), None

    # XLA's sort is far slower on a short axis.
    ordered = scan_indices(add_ordered, shifted, count)[0]
    upper = _find_roots(ordered, 0 * lam, 0 * lam, np.inf)
    fitted = _clip_backward(xp.where(indices < count - 1, -np.inf, upper), upper)
    return apply_soft_threshold(xp.take_along_axis(fitted, ranks, 0), bound)


def _find_roots(values: AnyArray, targets: AnyArray, below: Any, above: Any) -> AnyArray:
    """Solve mk(t) = targets[k], where mk(t) = t − yk + clip(mk−1(t), −above, −below).

    mk is the derivative of the cost of the first k values, given xk = t (Johnson 2013). It is a
    nested clip of increasing linear functions, so its root is a nested clip of their roots.
    """
    xp, indices = get_namespace(values), _create_indices(values)
    sums = xp.cumsum(values, axis=0)

    def clip_roots(roots: AnyArray, index: Any) -> tuple[AnyArray, None]:
        total = sums - sums[index] + targets
        length = xp.maximum(indices - index, 1).astype(values.dtype)
        clipped = xp.clip(roots, (total + below) / length, (total + above) / length)
        return xp.where(indices > index, clipped, roots), None

    first_roots = (sums + targets) / (indices + 1).astype(values.dtype)
    return scan_indices(clip_roots, first_roots, len(values) - 1)[0]


def _clip_backward(lower: AnyArray, upper: AnyArray) -> AnyArray:
    """Return x with xk = clip(xk+1, lower[k], upper[k]). The last two limits are equal."""
    xp, count = get_namespace(upper), len(upper)

    def clip_value(following: AnyArray, index: Any) -> tuple[AnyArray, AnyArray]:
        value = xp.clip(following, lower[count - 1 - index], upper[count - 1 - index])
        return value, value

    return scan_indices(clip_value, upper[-1], count)[1][::-1]


def _create_indices(values: AnyArray) -> AnyArray:
    shape = (len(values),) + (1,) * (values.ndim - 1)
    return get_namespace(values).arange(len(values), dtype="int32").reshape(shape)

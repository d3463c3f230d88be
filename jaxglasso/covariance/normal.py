"""The standard normal distribution, for NumPy and JAX arrays alike."""

import math
from typing import Any

import numpy as np

from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import get_namespace


def compute_density(x: AnyArray) -> AnyArray:
    """Return φ(x)."""
    return get_namespace(x).exp(-0.5 * x * x) / math.sqrt(2 * math.pi)


def compute_cdf(x: AnyArray) -> AnyArray:
    """Return Φ(x)."""
    return _get_special_functions(x).ndtr(x)


def compute_quantile(probability: AnyArray) -> AnyArray:
    """Return Φ⁻¹(probability)."""
    return _get_special_functions(probability).ndtri(probability)


def compute_interval_probability(lower: AnyArray, upper: AnyArray) -> AnyArray:
    """Return Φ(upper) − Φ(lower), without cancellation in the upper tail."""
    sign = 1 - 2 * (lower > 0).astype(lower.dtype)
    return sign * (compute_cdf(sign * upper) - compute_cdf(sign * lower))


def compute_interval_mean(lower: AnyArray, upper: AnyArray) -> AnyArray:
    """Return E[x | lower < x ≤ upper], or the limit nearer to 0 if the probability underflows."""
    xp, probability = get_namespace(lower), compute_interval_probability(lower, upper)
    moment = compute_density(lower) - compute_density(upper)
    return xp.clip(moment / xp.where(probability > 0, probability, np.inf), lower, upper)


def _get_special_functions(array: AnyArray) -> Any:
    if isinstance(array, np.ndarray):
        from scipy import special
    else:
        from jax.scipy import special
    return special

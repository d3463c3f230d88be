"""The Gaussian log-likelihood of a precision matrix, for NumPy and JAX arrays alike."""

import math

from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import compute_trace_product, get_namespace, sum_entries


def compute_loss(precision: AnyArray, log_det: AnyArray, S: AnyArray) -> AnyArray:
    """Return tr(SΘ) − log det Θ, the unpenalized objective."""
    return compute_trace_product(S, precision) - log_det


def compute_log_likelihood(precision: AnyArray, log_det: AnyArray, S: AnyArray) -> AnyArray:
    """Return the mean log-likelihood of centered samples whose covariance is `S`."""
    return -(compute_loss(precision, log_det, S) + S.shape[-1] * math.log(2 * math.pi)) / 2


def count_edges(precision: AnyArray) -> AnyArray:
    """Return the number of non-zeros above the diagonal, which are the penalized parameters."""
    return (sum_entries(precision != 0) - precision.shape[-1]) // 2


def compute_edge_cost(n_samples: AnyArray, gamma: AnyArray | float, p: int) -> AnyArray:
    """Return the EBIC's cost of one edge, log n + 4γ·log p."""
    return get_namespace(n_samples).log(n_samples) + 4 * gamma * math.log(p)


def compute_likelihood_weights(sample_counts: AnyArray) -> AnyArray:
    """Return the factors of the losses of a group: each sample count over their mean."""
    return sample_counts / sample_counts.mean()

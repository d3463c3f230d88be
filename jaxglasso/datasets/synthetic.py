"""Synthetic Gaussian samples with planted modules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxglasso.utils.array_types import Labels, Samples, SquareMatrix


class ModularDataset(NamedTuple):
    """The samples that `make_modular` generates, with their true modules and covariance.

    Attributes
    ----------
    X : ndarray of shape (n_samples, p)
        The samples.
    labels : ndarray of shape (p,)
        The planted module of each variable, numbered from 0.
    covariance : ndarray of shape (p, p)
        The covariance of the distribution from which `X` was drawn.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> dataset = jg.datasets.make_modular(20, sizes=[2, 2])
    >>> dataset.X.shape
    (20, 4)
    """

    X: Samples
    labels: Labels
    covariance: SquareMatrix


def make_modular(
    n_samples: int = 100,
    sizes: Sequence[int] = (10,) * 10,
    c: float = 0.4,
    df: int = 100,
    seed: int = 0,
) -> ModularDataset:
    """Generate Gaussian samples with planted modules, as in Neuman et al. 2024.

    The planted covariance is 1 on the diagonal, `c` within modules and 0 between them. The true
    covariance is a Wishart draw with that scale matrix, divided by its degrees of freedom `df`.

    Parameters
    ----------
    n_samples : int, default=100
        The number of samples.
    sizes : sequence of int, default=(10,) * 10
        The number of variables in each module. Their sum is p.
    c : float, default=0.4
        The planted covariance within a module, in [0, 1).
    df : int, default=100
        The degrees of freedom of the Wishart distribution, at least 1. A lower value gives more
        noise, and a value below p gives a singular covariance.
    seed : int, default=0
        The seed of NumPy's random generator, at least 0.

    Returns
    -------
    ModularDataset
        A named tuple of `X`, of shape (n_samples, p); `labels`, of shape (p,); and the true
        `covariance`, of shape (p, p).

    Raises
    ------
    ValueError
        If `c` or `df` is out of range.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X, labels, covariance = jg.datasets.make_modular(50, sizes=[3, 2])
    >>> X.shape, labels.tolist(), covariance.shape
    ((50, 5), [0, 0, 0, 1, 1], (5, 5))
    """
    if not 0 <= c < 1 or df < 1:
        raise ValueError(f"c must lie in [0, 1) and df must be 1 or more, not c={c} and df={df}.")
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    p = len(labels)
    scale_matrix = np.where(labels[:, None] == labels, c, 0) + (1 - c) * np.eye(p)
    factor = rng.standard_normal((df, p)) @ np.linalg.cholesky(scale_matrix).T / np.sqrt(df)
    # The covariance is factorᵀ·factor = RᵀR. Unlike a Cholesky factor, R exists when df < p.
    X = rng.standard_normal((n_samples, min(df, p))) @ np.linalg.qr(factor, mode="r")
    return ModularDataset(X, labels, factor.T @ factor)

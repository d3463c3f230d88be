"""`Scorer`: the functions that reduce a sweep's fits to statistics. JAX is not imported."""

from collections.abc import Callable
from typing import NamedTuple

from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.networks.worker import NetworkScorer
from jaxglasso.utils.array_types import AnyArray, Indices


class Scorer(NamedTuple):
    """The functions with which a `Criterion` reduces each fit to a few named arrays.

    Each function returns a dict, whose entries appear in `SweepStatistics` under the same keys.
    An entry must have the same shape for every fit, and the key "converged" is reserved.

    `score_fits` and `score_partitions` run under `jit` on an accelerator and on NumPy arrays on a
    CPU, so they must use only operators, array methods and `array.__array_namespace__()`. If such
    a function is a `functools.partial`, its bound arguments become inputs of the compiled program:
    they must be numbers or arrays, and new values do not cause a recompilation.

    Parameters
    ----------
    score_fits : callable, optional
        `score_fits(fits)` receives a `FitBatch`, and returns arrays with a leading batch axis.
    score_networks : callable, optional
        `score_networks(networks, seed)` returns numbers or NumPy arrays for one fit. `networks`
        holds the training `Network`, followed by the test network if `solves_test`; their names
        are indices, and all variables are in module 0. `seed` is an int that depends on the split.
        The function can run in a worker process, so it must be picklable and should not use JAX.
    score_partitions : callable, optional
        `score_partitions(labels, correlation)` receives, for one split, the "labels" that
        `score_networks` returned, of shape (n_lams, p), and the matrix of shape (p, p) described
        under `FitBatch.covariance`. It returns arrays with a leading axis of λ, which replace
        "labels".
    solves_test : bool, default False
        Whether to fit the test part too, at the same λ. The splitter must have a test part.
    variable_order : ndarray of int, of shape (p,), optional
        For a full-data scorer: a permutation of the variables, in which they are solved and passed
        to the functions.

    Examples
    --------
    >>> import numpy as np
    >>> import jaxglasso as jg
    >>> def count_nonzeros(fits):
    ...     return {"nonzero_count": (fits.precision != 0).sum(axis=(1, 2))}
    >>> scorer = jg.Scorer(score_fits=count_nonzeros)
    >>> scorer.score_fits(jg.FitBatch(np.eye(2)[None], np.zeros(1), np.eye(2)[None]))
    {'nonzero_count': array([2])}
    """

    score_fits: Callable[[FitBatch], dict[str, AnyArray]] | None = None
    score_networks: NetworkScorer | None = None
    score_partitions: Callable[[AnyArray, AnyArray], dict[str, AnyArray]] | None = None
    solves_test: bool = False
    variable_order: Indices | None = None


def score_log_likelihood(fits: FitBatch) -> dict[str, AnyArray]:
    """Return the log-likelihood as "score"."""
    return {"score": fits.compute_log_likelihood()}

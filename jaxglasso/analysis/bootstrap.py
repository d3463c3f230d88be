"""The bootstrap: the stability of each edge, centrality and module."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from jax import Array

from jaxglasso.analysis import penalties, resampling
from jaxglasso.analysis.bootstrap_result import BootstrapResult
from jaxglasso.analysis.inheritance import prepare_inherited_dataset
from jaxglasso.analysis.module_matching import choose_markov_time
from jaxglasso.analysis.replicates import Replicates
from jaxglasso.covariance.correlation import CorrelationMethod
from jaxglasso.covariance.samples import MAX_SERIAL_DEPENDENCE
from jaxglasso.networks.network import Network
from jaxglasso.networks.worker import describe_resample
from jaxglasso.sweep.options import collect_options
from jaxglasso.sweep.splitters import BootstrapSplitter
from jaxglasso.utils.array_types import SquareMatrix
from jaxglasso.utils.matrices import compute_partial_correlation
from jaxglasso.utils.memory import check_sweep_size
from jaxglasso.utils.option_docs import document_options
from jaxglasso.utils.validation import validate_split_count

__all__ = ["BootstrapResult", "bootstrap"]

BYTES_PER_VARIABLE = 8  # of a resample's labels
ENTRIES_PER_CHUNK = 2**20  # of the dense pairs x resamples matrix from which quantiles are taken


@document_options(
    modules="A function that returns a `Network` with other modules, such as `lambda network: "
    "detect_modules(network, markov_time=0.8)`. It partitions the full data and each resample.",
    n_samples="Must be None, because a covariance matrix has no rows to resample.",
)
def bootstrap(
    X: Any,
    lam: Any,
    n_resamples: int = 200,
    level: float = 0.95,
    *,
    reselect: bool = False,
    gamma: float | None = None,
    lams: Any = None,
    modules: Callable[[Network], Network] | None = None,
    threshold: float | None = None,
    seed: int | Array | None = None,
    covariance: CorrelationMethod | None = None,
    covariates: Any = None,
    model: str | None = None,
    mu: float | None = None,
    weights: Any = None,
    penalize_diagonal: bool | None = None,
    groups: Any = None,
    contiguous: bool | None = None,
    n_samples: int | None = None,
    solver: str | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    dtype: Any = None,
    checkpoint: str | os.PathLike | None = None,
    client: Any = None,
    progress: bool = True,
) -> BootstrapResult:
    """Fit and partition resamples of the rows, to measure the stability of the network.

    An option that is None has the value of the selection or, if `lam` is a number, the default that
    is listed below. With `contiguous`, a resample consists of circular blocks of √n rows.

    Parameters
    ----------
    X : array_like or DataFrame of shape (n, p)
        Samples in rows, with NaN for missing cells; n ≥ 3 and p ≥ 2.
    lam : Selection or float
        The selection whose λ, modules and options to use, or a penalty, finite and 0 or more.
    n_resamples : int, default 200
        The number of resamples, 2 or more.
    level : float, default 0.95
        The level of the percentile intervals, in (0, 1).
    reselect : bool, default False
        Whether to select λ by EBIC in each resample, as R's bootnet does. `lam` must then be a
        selection, and the estimate of the full data is also selected by EBIC.
    gamma : float, optional
        With `reselect`: the parameter of `EBIC`. The default is the selection's, or else 0.5.
    lams : array_like of shape (n_lams,), optional
        With `reselect`: the grid of λ. The default is the grid of an "ebic" selection, or else a
        geometric one.
    {options}

    Returns
    -------
    BootstrapResult
        The replicates, and the statistics of each pair and each variable.

    Raises
    ------
    ValueError
        If an argument is invalid.
    ArithmeticError
        If no resample converges.
    MemoryError
        If the problem does not fit in memory.

    Warns
    -----
    DataWarning
        If a column is constant.
    ConvergenceWarning
        If fits did not converge. Those resamples are excluded.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> result = jg.bootstrap(X, jg.select(X), n_resamples=10)
    >>> float(result.same_module[0, 1]), float(result.same_module[0, 14])
    (1.0, 0.0)
    """
    options, selection = collect_options(locals()), lam if hasattr(lam, "settings") else None
    validate_split_count(n_resamples, "n_resamples", minimum=2)
    level = resampling.validate_level(level)
    if n_samples is not None:
        raise ValueError("n_samples must be None: bootstrap needs samples, not a covariance.")
    dataset = prepare_inherited_dataset(X, options, selection, MAX_SERIAL_DEPENDENCE)
    check_sweep_size(n_resamples, 1, BYTES_PER_VARIABLE * dataset.p)
    rule, lam = penalties.resolve_penalty(dataset, lam, reselect, gamma, lams)
    job = resampling.create_job(dataset, dataset.create_source(BootstrapSplitter()), rule)
    job, precision = resampling.fit_full_data(dataset, job, lam, 1 if client else n_resamples)

    network = resampling.create_reference_network(dataset, precision, selection, modules)
    markov_time = choose_markov_time(network, None if modules else selection, dataset.seed)
    if markov_time != 1:
        job = job._replace(label=f"{job.label}-markov-{markov_time:g}")
    score_networks = partial(describe_resample, markov_time=markov_time)
    identity = {"bootstrap": rule.describe_identity()}
    records = resampling.run_job(job, n_resamples, dataset, options, identity, score_networks)

    records = [record for record in records if not record["unconverged"]]
    replicates = Replicates(records, dataset.names)
    if modules:  # in this process, so that the function need not be picklable or checkpointed
        partitions = [resampling.call_modules(modules, item).labels for item in replicates]
        replicates.labels = np.array(partitions, np.int32)
    same_module_count = sum(labels[:, None] == labels for labels in replicates.labels)
    return BootstrapResult(
        network,
        lam,
        compute_partial_correlation(precision).astype(float),
        *_compute_edge_statistics(replicates, dataset.p, level),
        np.divide(same_module_count, len(replicates)),
        level,
        replicates,
        np.array([rule.get_lam(record) for record in records]),
    )


def _compute_edge_statistics(
    replicates: Replicates, p: int, level: float
) -> tuple[SquareMatrix, SquareMatrix, SquareMatrix]:
    """Return each pair's frequency and percentile interval. An absent edge counts as zero."""
    values, resample_count = replicates.edges.T.tocsr(), len(replicates)
    counts, bounds = np.diff(values.indptr), np.zeros((2, p * p))
    pairs = np.flatnonzero(counts)
    for chunk in np.array_split(pairs, 1 + len(pairs) * resample_count // ENTRIES_PER_CHUNK):
        sorted_values = np.sort(values[chunk].toarray())  # `quantile` is faster on sorted rows
        bounds[:, chunk] = resampling.compute_interval(sorted_values, level)
    frequency, lower, upper = (flat.reshape(p, p) for flat in (counts / resample_count, *bounds))
    return frequency + frequency.T, lower + lower.T, upper + upper.T

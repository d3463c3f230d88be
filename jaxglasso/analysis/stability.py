"""The case-dropping bootstrap and its CS coefficient (Epskamp, Borsboom and Fried 2018)."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from jax import Array

from jaxglasso.analysis import penalties, resampling
from jaxglasso.analysis.inheritance import prepare_inherited_dataset
from jaxglasso.analysis.subsample_correlations import EDGE_MEASURE, correlate_networks
from jaxglasso.covariance.correlation import CorrelationMethod
from jaxglasso.covariance.samples import MAX_SERIAL_DEPENDENCE, MIN_ROW_COUNT
from jaxglasso.networks.centrality import CENTRALITY_NAMES, compute_measures, validate_measures
from jaxglasso.networks.network import Network
from jaxglasso.sweep.checkpoint import compute_digest
from jaxglasso.sweep.dataset import PreparedDataset
from jaxglasso.sweep.options import collect_options
from jaxglasso.sweep.splitters import CaseDroppingSplitter, count_min_rows
from jaxglasso.utils.chunks import round_up
from jaxglasso.utils.memory import check_sweep_size
from jaxglasso.utils.option_docs import document_options
from jaxglasso.utils.validation import convert_to_real_array, validate_split_count

if TYPE_CHECKING:
    import pandas

DEFAULT_DROP_FRACTIONS = np.linspace(0.05, 0.75, 10)  # as in bootnet
CS_PROBABILITY = 0.95
BYTES_PER_MEASURE = 100  # of a subsample's record


@dataclass(frozen=True, eq=False, repr=False)
class StabilityResult:
    """How well the edges and centralities of subsamples correlate with those of the full data.

    Attributes
    ----------
    drop_fractions : ndarray of shape (n_fractions,)
        The fractions of the rows that were dropped, in ascending order.
    correlations : dict of str to ndarray of shape (n_fractions, n_per_fraction)
        For "edge" and each centrality, the Pearson correlation of each subsample with the full
        data. It is 0 if the measure is constant in either, and NaN if the fit did not converge.
    cs_coefficient : dict of str to float
        For each measure, the largest drop fraction at which more than 95% of the correlations
        exceed `min_correlation`, or 0 if there is none.
    min_correlation : float
        The correlation that defines `cs_coefficient`.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> result = jg.compute_stability(X, jg.select(X), 10, drop_fractions=[0.1, 0.2])
    >>> result.correlations["strength"].shape
    (2, 5)
    >>> list(result.table())
    ['measure', 'drop_fraction', 'mean', 'lower', 'upper']
    """

    drop_fractions: np.ndarray
    correlations: dict[str, np.ndarray]
    cs_coefficient: dict[str, float]
    min_correlation: float = 0.7

    def table(self, level: float = 0.95) -> "pandas.DataFrame":
        """Tabulate the correlations of each measure at each drop fraction.

        Parameters
        ----------
        level : float, default 0.95
            The level of the percentile intervals, in (0, 1).

        Returns
        -------
        pandas.DataFrame
            The columns `measure`, `drop_fraction`, `mean`, `lower` and `upper`.
        """
        import pandas as pd

        keys = [list(self.correlations), self.drop_fractions]
        table = pd.MultiIndex.from_product(keys, names=["measure", "drop_fraction"]).to_frame(False)
        values = np.concatenate(list(self.correlations.values()))
        lower, upper = resampling.compute_interval(values, resampling.validate_level(level))
        return table.assign(mean=np.nanmean(values, axis=1), lower=lower, upper=upper)

    def __repr__(self) -> str:
        items = ", ".join(f"{name!r}: {value:.2g}" for name, value in self.cs_coefficient.items())
        return f"StabilityResult(cs_coefficient={{{items}}})"


@document_options()
def compute_stability(
    X: Any,
    selection: Any,
    n_resamples: int = 1000,
    *,
    drop_fractions: Any = None,
    measures: str | Iterable[str] = CENTRALITY_NAMES,
    min_correlation: float = 0.7,
    reselect: bool | None = None,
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
    solver: str | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    dtype: Any = None,
    checkpoint: str | os.PathLike | None = None,
    client: Any = None,
    progress: bool = True,
) -> StabilityResult:
    """Drop growing fractions of the rows, and correlate each network with that of the full data.

    This is the case-dropping bootstrap of Epskamp, Borsboom and Fried (2018). They advise to
    interpret the order of a centrality only if its CS coefficient is at least 0.25, and preferably
    0.5. An option that is None has the value of the selection. With `contiguous`, a subsample is a
    circular window of rows.

    Parameters
    ----------
    X : array_like or DataFrame of shape (n, p)
        Samples in rows, with NaN for missing cells. Each subsample needs 3 rows.
    selection : Selection or float
        The selection whose λ, modules and options to use, or a penalty, finite and 0 or more.
    n_resamples : int, default 1000
        The total number of subsamples, 2 or more. It is rounded up to a multiple of the number of
        drop fractions.
    drop_fractions : array_like of shape (n_fractions,), optional
        Fractions of the rows, or of the `groups`, in (0, 1). The default is 10 from 0.05 to 0.75.
    measures : str or iterable of str, default all but "harmonic_closeness"
        The centralities, as in `compute_centrality`. The measure "edge" is always included.
    min_correlation : float, default 0.7
        The correlation that defines the CS coefficient, in (0, 1).
    reselect : bool, optional
        Whether to select λ by EBIC in each subsample, and for the full data. The default is True
        for an "ebic" selection. Otherwise λ is fixed, so that every subsample estimates the same
        penalized network as the full data.
    gamma : float, optional
        With `reselect`: the parameter of `EBIC`. The default is the selection's, or else 0.5.
    lams : array_like of shape (n_lams,), optional
        With `reselect`: the grid of λ. The default is the grid of an "ebic" selection, or else a
        geometric one.
    {options}

    Returns
    -------
    StabilityResult
        The correlations and the CS coefficient of each measure.

    Raises
    ------
    ValueError
        If an argument is invalid, or a subsample would have fewer than 3 rows.
    ArithmeticError
        If no subsample converges.
    MemoryError
        If the problem does not fit in memory.

    Warns
    -----
    DataWarning
        If a column is constant.
    ConvergenceWarning
        If fits did not converge. Those subsamples are excluded.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> result = jg.compute_stability(X, jg.select(X, "ebic"), 20, drop_fractions=[0.1, 0.3])
    >>> result.cs_coefficient["edge"]
    0.3
    """
    options, lam = collect_options(locals()), selection
    selection = selection if hasattr(selection, "settings") else None
    fractions = _validate_drop_fractions(drop_fractions)
    split_count = round_up(validate_split_count(n_resamples, "n_resamples", 2), len(fractions))
    measures = [measures] if isinstance(measures, str) else measures
    measures = validate_measures(name for name in measures if name != EDGE_MEASURE)
    if not 0 < min_correlation < 1:
        raise ValueError(f"min_correlation must lie between 0 and 1, not {min_correlation}.")
    dataset = prepare_inherited_dataset(X, options, selection, MAX_SERIAL_DEPENDENCE)
    check_sweep_size(split_count, 1, BYTES_PER_MEASURE * (1 + len(measures)))
    splitter = CaseDroppingSplitter(tuple(fractions.tolist()))
    _check_subsample_sizes(dataset, splitter, split_count)
    if reselect is None:
        reselect = selection is not None and selection.criterion == "ebic"
    rule, lam = penalties.resolve_penalty(dataset, lam, bool(reselect), gamma, lams)
    job = resampling.create_job(dataset, dataset.create_source(splitter), rule)
    job, precision = resampling.fit_full_data(dataset, job, lam, 1 if client else split_count)

    network = resampling.create_reference_network(dataset, precision, selection, modules)
    network = replace(network, names=range(dataset.p))  # it is sent with each scoring task
    score_networks = partial(correlate_networks, network, compute_measures(network, measures))
    identity = {
        "stability": rule.describe_identity(),
        "splits": [splitter.identity],
        "reference": [f"{lam:.8g}", compute_digest(network.labels)],
        "measures": sorted(measures),
    }
    records = resampling.run_job(job, split_count, dataset, options, identity, score_networks)

    correlations = {}
    for name in (EDGE_MEASURE, *measures):
        values = [np.nan if record["unconverged"] else float(record[name]) for record in records]
        correlations[name] = np.reshape(values, (-1, len(fractions))).T
    cs_coefficient = {
        name: compute_cs_coefficient(fractions, values, min_correlation)
        for name, values in correlations.items()
    }
    return StabilityResult(fractions, correlations, cs_coefficient, float(min_correlation))


def compute_cs_coefficient(
    drop_fractions: np.ndarray, correlations: np.ndarray, min_correlation: float
) -> float:
    """Return the largest stable fraction. Both inequalities are strict, as in bootnet."""
    counts = np.maximum(np.isfinite(correlations).sum(axis=1), 1)
    is_stable = (correlations > min_correlation).sum(axis=1) / counts > CS_PROBABILITY
    return float(drop_fractions[is_stable].max(initial=0))


def _validate_drop_fractions(values: Any) -> np.ndarray:
    values = DEFAULT_DROP_FRACTIONS if values is None else values
    fractions = np.unique(convert_to_real_array(values, "drop_fractions").astype(float))
    if len(fractions) == 0 or not ((fractions > 0) & (fractions < 1)).all():
        raise ValueError(f"drop_fractions must be one or more numbers in (0, 1), not {values}.")
    return fractions


def _check_subsample_sizes(
    dataset: PreparedDataset, splitter: CaseDroppingSplitter, split_count: int
) -> None:
    row_count = count_min_rows(splitter, dataset.units, dataset.seed, split_count)
    if row_count < MIN_ROW_COUNT:
        raise ValueError(
            f"Too few rows: dropping {max(splitter.drop_fractions):.0%} of {len(dataset.X)} "
            f"leaves {row_count}, and a subsample needs {MIN_ROW_COUNT}. Use more samples or "
            "smaller drop_fractions."
        )

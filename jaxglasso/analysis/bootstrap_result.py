"""`BootstrapResult`: the replicates of a bootstrap, and their statistics."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from jaxglasso.analysis.module_matching import find_matched_variables
from jaxglasso.analysis.replicates import Replicates
from jaxglasso.analysis.resampling import compute_interval
from jaxglasso.networks.centrality import CENTRALITY_NAMES, compute_measures, validate_measures
from jaxglasso.networks.network import Network
from jaxglasso.utils.array_types import SquareMatrix, VariableName, Vector

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult:
    """The stability of the edges, centralities and modules over the resamples of `bootstrap`.

    The intervals describe the penalized estimate, which is shrunk toward zero. They are not
    significance tests.

    Attributes
    ----------
    network : Network
        The network of the full data, with the modules of the selection if there is one.
    lam : float
        The penalty of the full data.
    estimate : ndarray of shape (p, p)
        The partial correlations of the full data, without `threshold` applied.
    frequency : ndarray of shape (p, p)
        The fraction of resamples that have the edge. The diagonal is zero.
    lower, upper : ndarray of shape (p, p)
        The percentile interval of each partial correlation, in which an absent edge counts as
        zero. The diagonal is zero.
    same_module : ndarray of shape (p, p)
        The fraction of resamples in which Infomap assigns both variables to the same module.
    level : float
        The level of all intervals.
    replicates : sequence of Network, of length n_resamples
        The network of each resample that converged, with its own modules.
    replicate_lams : ndarray of shape (n_resamples,)
        The penalty of each replicate.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> result = jg.bootstrap(X, 0.3, n_resamples=10)
    >>> result
    BootstrapResult(lam=0.3, n_variables=15, n_resamples=10)
    >>> result.replicates[0].n_modules, float(result.module_stability.min())
    (3, 1.0)
    """

    network: Network
    lam: float
    estimate: SquareMatrix
    frequency: SquareMatrix
    lower: SquareMatrix
    upper: SquareMatrix
    same_module: SquareMatrix
    level: float
    replicates: Replicates
    replicate_lams: np.ndarray
    _centralities: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[VariableName]:
        """The p names of the variables."""
        return list(self.network.names)

    @property
    def n_resamples(self) -> int:
        """The number of resamples that converged, over which all statistics are computed."""
        return len(self.replicates)

    @cached_property
    def module_stability(self) -> Vector:
        """The fraction of resamples that keep each variable in its module, of shape (p,).

        The modules of a resample are matched one to one with those of `network`, by their Jaccard
        indices. A singleton matches only itself.
        """
        reference, partitions = self.network.labels, self.replicates.labels
        counts = sum(find_matched_variables(reference, labels) for labels in partitions)
        return np.divide(counts, self.n_resamples)

    def edges(self) -> "pandas.DataFrame":
        """Tabulate every pair that has an edge in any fit, most frequent first.

        Returns
        -------
        pandas.DataFrame
            The columns `source`, `target`, `partial_correlation` (from `estimate`), `frequency`,
            `lower`, `upper` and `same_module`.
        """
        import pandas as pd

        i, j = np.nonzero(np.triu((self.frequency > 0) | (self.estimate != 0), 1))
        names = np.array(self.names, object)
        columns = {
            "source": names[i],
            "target": names[j],
            "partial_correlation": self.estimate[i, j],
            "frequency": self.frequency[i, j],
            "lower": self.lower[i, j],
            "upper": self.upper[i, j],
            "same_module": self.same_module[i, j],
        }
        return pd.DataFrame(columns).sort_values(
            ["frequency", "partial_correlation"], key=np.abs, ascending=False, ignore_index=True
        )

    def nodes(self) -> "pandas.DataFrame":
        """Tabulate the module of each variable, and its stability.

        Returns
        -------
        pandas.DataFrame
            The columns `variable`, `module` and `module_stability`, in the order of `names`.
        """
        return self.network.modules().assign(module_stability=self.module_stability)

    def centrality(self, measures: str | Iterable[str] = CENTRALITY_NAMES) -> "pandas.DataFrame":
        """Tabulate each centrality of the full data with its percentile interval.

        A measure is computed for the replicates when it is first requested. Bridge strength always
        refers to the modules of `network`.

        Parameters
        ----------
        measures : str or iterable of str, default all but "harmonic_closeness"
            The measures, as in `compute_centrality`.

        Returns
        -------
        pandas.DataFrame
            The columns `variable`, `measure`, `estimate`, `lower` and `upper`, with p rows for each
            measure.
        """
        import pandas as pd

        measures = validate_measures(measures)
        self._summarize_measures([name for name in measures if name not in self._centralities])
        index = pd.MultiIndex.from_product([measures, self.names], names=["measure", "variable"])
        values = np.reshape([self._centralities[name].T for name in measures], (-1, 3))
        return pd.DataFrame(values, index.swaplevel(), ["estimate", "lower", "upper"]).reset_index()

    def _summarize_measures(self, measures: list[str]) -> None:
        """Store the estimates and the two bounds of each measure."""
        if not measures:
            return
        values = np.empty((len(measures), self.network.n_nodes, self.n_resamples))
        for index, replicate in enumerate(self.replicates):
            network = replace(replicate, labels=self.network.labels)
            values[..., index] = list(compute_measures(network, measures).values())
        estimates = compute_measures(self.network, measures)
        for name, rows in zip(measures, values, strict=True):
            bounds = compute_interval(rows, self.level)
            self._centralities[name] = np.vstack([estimates[name], bounds])

    def __repr__(self) -> str:
        sizes = f"n_variables={len(self.names)}, n_resamples={self.n_resamples}"
        return f"BootstrapResult(lam={self.lam:g}, {sizes})"

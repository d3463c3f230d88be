"""`Criterion`: how a rule for choosing λ resamples, what it keeps of each fit, and how it chooses.

Worker processes import the criteria, so this module and they must not import JAX.
"""

from abc import ABC, abstractmethod
from numbers import Number
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import FINAL_TRIAL_COUNT, find_partition
from jaxglasso.selection import grids
from jaxglasso.selection.criterion_types import CriterionResult, CurveLabels, SweepStatistics
from jaxglasso.sweep.scorer import Scorer
from jaxglasso.sweep.splitters import HalfSplitter, Splitter
from jaxglasso.utils.array_types import Labels, LamGrid

if TYPE_CHECKING:
    from jaxglasso.sweep.dataset import PreparedDataset

DEFAULT_SPLIT_COUNT = 10


class Criterion(ABC):
    """The abstract base class of the rules for choosing λ.

    A subclass sets `name`, returns a `Scorer` from `create_split_scorer`, from
    `create_full_data_scorer` or from both, and implements `choose_lam`. Pass an instance to
    `select` or `compare`; its selection can be plotted, saved and checkpointed like any other.

    Several methods receive `dataset`, the validated input. A subclass may use these members of it:

    - `S`, of shape (p, p): the correlations of the full data.
    - `p` and `n_samples`: the number of variables, and that of rows minus the covariates'
      degrees of freedom.
    - `threshold` and `seed`: the options of the call, as a float and an int.
    - `compute_lam_max_per_variable()`: for each variable that can have a penalized edge, the λ
      below which it has one.

    Attributes
    ----------
    name : str
        A class attribute that identifies the criterion in results and checkpoints. It has no
        default, and must differ from the built-in names.
    default_options : dict, default {}
        A class attribute: the criterion's own defaults for `covariance` and `penalize_diagonal`.
    max_serial_dependence : float, default inf
        A class attribute. Unless the caller sets `contiguous` or `groups`, splits are contiguous if
        the columns' mean squared lag-1 autocorrelation, minus 4/n, exceeds it.
    former_identity : dict, default {}
        A class attribute: the entries of a checkpoint's identity that an earlier version of the
        criterion wrote. Such a checkpoint keeps its files, and its splits are recomputed.

    Examples
    --------
    Choose the λ at which the network has closest to 20 edges:

    >>> import numpy as np
    >>> import jaxglasso as jg
    >>> def count_edges(networks, seed):
    ...     return {"edge_count": networks[0].n_edges}
    >>> class EdgeCount(jg.Criterion):
    ...     name = "edge_count"
    ...     def create_full_data_scorer(self, dataset):
    ...         return jg.Scorer(score_networks=count_edges)
    ...     def choose_lam(self, statistics):
    ...         curve = statistics.mask_ineligible(abs(statistics.full_data["edge_count"] - 20))
    ...         return jg.CriterionResult(int(np.nanargmin(curve)), True, curve[None], curve)
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> jg.select(X, EdgeCount()).criterion
    'edge_count'
    """

    name: ClassVar[str]
    default_options: ClassVar[dict[str, Any]] = {}
    max_serial_dependence: ClassVar[float] = np.inf
    former_identity: ClassVar[dict[str, Any]] = {}

    @abstractmethod
    def choose_lam(self, statistics: SweepStatistics) -> CriterionResult:
        """Choose an eligible λ. This can be called several times, so it must have no side effects.

        Parameters
        ----------
        statistics : SweepStatistics
            The results of this criterion's scorers.

        Returns
        -------
        CriterionResult
            The choice. An ineligible λ makes `select` raise `ArithmeticError`.
        """

    def create_split_scorer(self, dataset: "PreparedDataset") -> Scorer | None:
        """Create the scorer of the splits' fits.

        Parameters
        ----------
        dataset : PreparedDataset
            The validated input.

        Returns
        -------
        Scorer or None
            The source of `SweepStatistics.splits`. With None, the default, there are no splits.
        """
        return None

    def create_full_data_scorer(self, dataset: "PreparedDataset") -> Scorer | None:
        """Create the scorer of the fits of the full data.

        Parameters
        ----------
        dataset : PreparedDataset
            The validated input.

        Returns
        -------
        Scorer or None
            The source of `SweepStatistics.full_data`. With None, the default, that is empty.
        """
        return None

    def create_splitter(
        self, dataset: "PreparedDataset", n_splits: int | None
    ) -> tuple[Splitter, int]:
        """Choose how to split the rows. The default is random halves, 10 times.

        Parameters
        ----------
        dataset : PreparedDataset
            The validated input.
        n_splits : int or None
            The caller's number of splits, if given.

        Returns
        -------
        splitter : Splitter
            From `jaxglasso.sweep.splitters`: `HalfSplitter()` or `KFoldSplitter(fold_count)`, which
            have a test part, or `SubsampleSplitter()` or `BootstrapSplitter()`, which have none.
        split_count : int
            The number of splits to run. It can be 0 if there is a full-data scorer.
        """
        return HalfSplitter(), n_splits or DEFAULT_SPLIT_COUNT

    def create_grid(self, dataset: "PreparedDataset") -> LamGrid:
        """Create the grid for a call without `lams`. The default is 0.01, 0.06, ..., 0.96.

        Parameters
        ----------
        dataset : PreparedDataset
            The validated input.

        Returns
        -------
        ndarray of shape (n_lams,)
            The λ, finite and 0 or more.
        """
        return grids.create_linear_grid()

    def extend_grid(self, dataset: "PreparedDataset", statistics: SweepStatistics) -> LamGrid:
        """Add λ to the grid of a call without `lams`. This is repeated until it returns none.

        Parameters
        ----------
        dataset : PreparedDataset
            The validated input.
        statistics : SweepStatistics
            The results on the current grid.

        Returns
        -------
        ndarray of shape (n_new,)
            Values that are not yet in `statistics.lams`. The default is an empty array.
        """
        return np.zeros(0)

    def find_modules(self, network: Network, result: CriterionResult, seed: int) -> Labels:
        """Find the modules of the selected network: `result.labels`, or else Infomap's.

        Parameters
        ----------
        network : Network
            The network of the full data at the chosen λ, with all variables in module 0.
        result : CriterionResult
            The result of `choose_lam`.
        seed : int
            The seed of the call.

        Returns
        -------
        ndarray of int, of shape (p,)
            The module of each variable, numbered from 0, largest first.
        """
        if result.labels is not None:
            return result.labels
        return find_partition(network, seed, FINAL_TRIAL_COUNT)

    def verify_modules(self, dataset: "PreparedDataset", labels: Labels) -> bool:
        """Apply a final test to the modules of a supported result.

        Parameters
        ----------
        dataset : PreparedDataset
            The validated input.
        labels : ndarray of int, of shape (p,)
            The result of `find_modules`.

        Returns
        -------
        bool
            Whether the result remains supported. The default is True.
        """
        return True

    def describe_lack_of_support(self) -> str:
        """Describe a selection whose `supported` is False.

        Returns
        -------
        str
            The message of the `DataWarning`.
        """
        return f"The data support no edges by the {self.name} criterion."

    def get_curve_labels(self) -> CurveLabels:
        """Get the axis labels for `jaxglasso.plot.selection_curve`.

        Returns
        -------
        CurveLabels
            By default, `name` followed by "score" and by "curve".
        """
        return CurveLabels(f"{self.name} score", f"{self.name} curve")

    def get_parameters(self) -> dict[str, Any]:
        """Get the parameters to store in `Selection.settings` and in a checkpoint's identity.

        Returns
        -------
        dict
            By default, the attributes of the instance. With a checkpoint they must be picklable.
        """
        return dict(vars(self))

    def format_identity(self) -> str:
        """Format the text by which a checkpoint recognizes the criterion.

        Returns
        -------
        str
            By default, "name(key=value, ...)" from `get_parameters`.
        """
        return format_call(self.name, self.get_parameters())


class ModuleCriterion(Criterion):
    """A criterion that tests for modules. Without support, all variables are in module 0."""

    def find_modules(self, network: Network, result: CriterionResult, seed: int) -> Labels:
        if not result.supported:
            return np.zeros(network.n_nodes, int)
        return super().find_modules(network, result, seed)

    def describe_lack_of_support(self) -> str:
        return f"The data support no modules by the {self.name} criterion."


class GeometricGridCriterion(Criterion):
    """A criterion whose grid is geometric, and grows while the choice lies at one of its ends."""

    lams_per_decade: ClassVar[int] = 15

    def count_decades(self, dataset: "PreparedDataset") -> int:
        """Count the decades that the initial grid spans.

        Parameters
        ----------
        dataset : PreparedDataset
            The validated input.

        Returns
        -------
        int
            The base-10 logarithm of the ratio of the largest λ to the smallest.
        """
        return dataset.grid_decades

    def create_grid(self, dataset: "PreparedDataset") -> LamGrid:
        lam_max = dataset.compute_lam_max_per_variable().max()
        return grids.create_geometric_grid(
            lam_max, self.count_decades(dataset), self.lams_per_decade
        )

    def extend_grid(self, dataset: "PreparedDataset", statistics: SweepStatistics) -> LamGrid:
        # A subset of the rows can have larger correlations than all rows.
        uses_splits, lam_index = bool(statistics.splits), self.choose_lam(statistics).lam_index
        initial_grid = self.create_grid(dataset)
        return grids.extend_geometric_grid(initial_grid, statistics.lams, lam_index, uses_splits)


def format_call(name: str, parameters: dict[str, Any]) -> str:
    """Return "name(key=value, ...)". A value whose repr can omit its content is hashed."""

    def format_value(value: Any) -> str:
        if value is None or isinstance(value, Number | str):
            return repr(value)
        import joblib

        return f"<{joblib.hash(value, 'sha1')}>"

    items = (f"{key}={format_value(value)}" for key, value in parameters.items())
    return f"{name}({', '.join(items)})"


def find_last_index(mask: np.ndarray) -> int:
    """Return the index of the last True, which is that of the largest λ."""
    return int(np.flatnonzero(mask)[-1])

"""The permutation test of two groups' networks (van Borkulo et al. 2023)."""

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from jax import Array
from scipy.sparse import csr_array

from jaxglasso.analysis import p_values, penalties, resampling
from jaxglasso.analysis.group_pooling import pool_groups
from jaxglasso.analysis.group_tables import prepare_groups
from jaxglasso.analysis.replicates import stack_edges
from jaxglasso.covariance.correlation import CorrelationMethod
from jaxglasso.execution.problem import DEFAULT_MAX_ITER, DEFAULT_TOL
from jaxglasso.networks.network import Network
from jaxglasso.networks.partition import FINAL_TRIAL_COUNT, find_partition
from jaxglasso.sweep.dataset import PreparedDataset
from jaxglasso.sweep.options import collect_options
from jaxglasso.utils.array_types import LamGrid, Vector
from jaxglasso.utils.errors import DataWarning, emit_warning
from jaxglasso.utils.memory import check_sweep_size
from jaxglasso.utils.option_docs import document_options
from jaxglasso.utils.validation import validate_split_count

if TYPE_CHECKING:
    import pandas

BYTES_PER_VARIABLE = 24  # of a permutation's edges, at a mean degree of 2 in each group
MIN_LAM_FRACTION = 0.4  # of the λ of the pooled rows; a group, with fewer rows, needs a larger one
TIE_TOL = 1e-6  # statistics that differ by less are equal up to rounding


@dataclass(frozen=True, eq=False, repr=False)
class ComparisonResult:
    """The networks of two groups, and the tests of their differences.

    Attributes
    ----------
    networks : tuple of two Network
        The network of each group, with its own modules, in the column order of `X1`.
    lams : tuple of two float
        The λ that EBIC selected for each group.
    structure_difference : float
        The largest absolute difference between the groups' partial correlations.
    structure_p_value : float
        The p-value of `structure_difference`.
    strength_difference : float
        The absolute difference in global strength, the sum of the absolute partial correlations.
    strength_p_value : float
        The p-value of `strength_difference`.
    n_permutations : int
        The number of permutations that converged. No p-value is below 1 / (n_permutations + 1).
    paired : bool
        Whether rows were exchanged only within pairs.
    edge_columns : dict of str to ndarray
        The columns of `edges`.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> result = jg.compare_networks(X[:100], X[100:], n_permutations=19)
    >>> list(result.edges())
    ['source', 'target', 'first', 'second', 'difference', 'p_value', 'adjusted_p_value']
    """

    networks: tuple[Network, Network]
    lams: tuple[float, float]
    structure_difference: float
    structure_p_value: float
    strength_difference: float
    strength_p_value: float
    n_permutations: int
    paired: bool
    edge_columns: dict[str, np.ndarray]

    def edges(self) -> "pandas.DataFrame":
        """Tabulate every pair that has an edge in either group, largest difference first.

        Returns
        -------
        pandas.DataFrame
            The columns `source` and `target`; the partial correlations `first` and `second`;
            `difference`, which is `first` minus `second`; its `p_value`; and `adjusted_p_value`,
            which controls the family-wise error rate over all pairs by step-down max-T.
        """
        import pandas as pd

        return pd.DataFrame(self.edge_columns).sort_values(
            "difference", key=np.abs, ascending=False, kind="stable", ignore_index=True
        )

    def significant_edges(self, alpha: float = 0.05) -> "pandas.DataFrame":
        """Tabulate the edges that differ between the groups.

        Parameters
        ----------
        alpha : float, default 0.05
            The family-wise error rate.

        Returns
        -------
        pandas.DataFrame
            The rows of `edges` whose `adjusted_p_value` is at most `alpha`.
        """
        edges = self.edges()
        return edges.loc[edges["adjusted_p_value"] <= alpha]

    def summary(self) -> dict[str, Any]:
        """Collect the main results as plain values.

        Returns
        -------
        dict
            The two differences and their p-values, `n_permutations` and `paired`; and `lams`,
            `n_edges` and `global_strengths`, each a list with a value for each group.
        """
        return {
            "structure_difference": self.structure_difference,
            "structure_p_value": self.structure_p_value,
            "strength_difference": self.strength_difference,
            "strength_p_value": self.strength_p_value,
            "n_permutations": self.n_permutations,
            "paired": self.paired,
            "lams": list(self.lams),
            "n_edges": [network.n_edges for network in self.networks],
            "global_strengths": [float(network.weight.sum()) for network in self.networks],
        }

    def __repr__(self) -> str:
        return (
            f"ComparisonResult(structure_p_value={self.structure_p_value:.3g}, "
            f"strength_p_value={self.strength_p_value:.3g}, n_permutations={self.n_permutations})"
        )


@document_options(
    covariance='The correlation estimate of both groups; see `correlation`. The default, "auto", '
    'is "spearman" if either group has outliers, and else "pearson".',
    covariates="The covariates to regress out within each group: a pair of tables, or one table "
    "that has the index labels of both groups, or else the rows of `X1` and then those of `X2`. "
    "With `paired`, a table with a row for each pair serves both groups.",
    penalize_diagonal="Whether the penalty applies to the diagonal of the precision. The default "
    "is False.",
    groups="A cluster label for each row, in one of the forms of `covariates`. The rows of a table "
    "that have the same label are exchanged together.",
    contiguous="Whether to exchange blocks of √n consecutive rows, as a time series requires. By "
    "default it is set if either table has autocorrelated rows and `groups` is None.",
)
def compare_networks(
    X1: Any,
    X2: Any,
    n_permutations: int = 1000,
    paired: bool = False,
    *,
    gamma: float = penalties.DEFAULT_GAMMA,
    lams: Any = None,
    model: str = "glasso",
    mu: float | None = None,
    threshold: float = 0.0,
    seed: int | Array = 0,
    covariance: CorrelationMethod | None = None,
    covariates: Any = None,
    weights: Any = 1.0,
    penalize_diagonal: bool | None = None,
    groups: Any = None,
    contiguous: bool | None = None,
    solver: str = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
    checkpoint: str | os.PathLike | None = None,
    client: Any = None,
    progress: bool = True,
) -> ComparisonResult:
    """Test whether two groups have the same network, by permuting the rows between them.

    This is the network comparison test of van Borkulo et al. (2023). λ is selected by EBIC for each
    group in each permutation. Differences between the groups' means and scales are removed first.

    Parameters
    ----------
    X1, X2 : array_like or DataFrame of shape (n1, p) and (n2, p)
        The samples of each group, 10 or more, with NaN for missing cells. The columns are matched
        by name if both tables have names, and otherwise by position.
    n_permutations : int, default 1000
        The number of random permutations, 1 or more.
    paired : bool, default False
        Whether row k of both tables is from the same subject. Only such rows are then exchanged.
    gamma : float, default 0.5
        The parameter of `EBIC`, 0 or more.
    lams : array_like of shape (n_lams,), optional
        The grid of λ for both groups. The default is geometric, from the pooled correlations.
    {options}

    Returns
    -------
    ComparisonResult
        Both networks, and the tests of structure, global strength and single edges.

    Raises
    ------
    ValueError
        If the groups have different columns or too few rows, paired groups have unequal numbers of
        rows, or another argument is invalid.
    ArithmeticError
        If an observed group, or every permutation, fails to converge.
    MemoryError
        If the problem does not fit in memory.

    Warns
    -----
    DataWarning
        If a column is constant, or a group's λ is at the lower end of the grid.
    ConvergenceWarning
        If fits did not converge. Those permutations are excluded.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(400, sizes=[6, 5, 4], c=0.6).X
    >>> X1, X2 = X[:200], X[200:] * ([-1] + [1] * 14)  # reverses the edges of variable 0
    >>> jg.compare_networks(X1, X2, n_permutations=19).structure_p_value
    0.05
    """
    options, paired = collect_options(locals()), bool(paired)
    split_count = 1 + validate_split_count(n_permutations, "n_permutations", minimum=1)
    datasets = prepare_groups(X1, X2, paired, options)
    dataset, source = pool_groups(datasets, paired, options)
    check_sweep_size(split_count, 1, BYTES_PER_VARIABLE * dataset.p)
    rule = penalties.create_ebic_rule(_create_grid(dataset, gamma) if lams is None else lams, gamma)
    identity = {
        "comparison": rule.describe_identity(),
        "splits": [source.splitter.identity],
        "lams": "default" if lams is None else rule.lams.tolist(),
        "covariates": [item.describe_settings().get("covariates") for item in datasets],
    }
    job = resampling.create_job(dataset, source, rule)
    records = resampling.run_job(job, split_count, dataset, options, identity)
    if records[0]["unconverged"]:
        raise ArithmeticError(
            "An observed group converged at no λ. Use larger lams, or raise max_iter or tol."
        )
    selected_lams = rule.get_lam(records[0], 0), rule.get_lam(records[0], 1)
    if len(rule.lams) > 1 and min(selected_lams) == rule.lams[0]:
        message = f"λ = {rule.lams[0]:g} is at the lower end of the grid, which may be too short."
        emit_warning(message, DataWarning)
    edges = stack_edges([item for item in records if not item["unconverged"]], 2 * dataset.p**2)
    del records
    return _test_differences(edges, dataset, selected_lams, paired)


def _create_grid(dataset: PreparedDataset, gamma: float) -> LamGrid:
    """Return a grid that ends soon below the pooled rows' λ, because small λ are the slowest."""
    rule = penalties.create_ebic_rule(penalties.create_default_grid(dataset), gamma)
    pooled_lam = penalties.select_full_data_lam(dataset, rule)
    return penalties.create_grid_above(dataset, MIN_LAM_FRACTION * pooled_lam)


def _test_differences(
    edges: csr_array, dataset: PreparedDataset, lams: tuple[float, float], is_paired: bool
) -> ComparisonResult:
    """`edges` has the observed groups in row 0, and a permutation in each other row."""
    p = dataset.p
    first, second = edges[:, : p * p], edges[:, p * p :]
    strengths = np.abs(abs(first).sum(axis=1, dtype=float) - abs(second).sum(axis=1, dtype=float))
    differences = abs(first - second)
    maxima = p_values.compute_row_maxima(differences)

    pairs = np.union1d(first[:1].indices, second[:1].indices)
    values = [item[:1][:, pairs].toarray()[0].astype(float) for item in (first, second)]
    names = np.array(dataset.names, object)
    raw, adjusted = p_values.compute_edge_p_values(differences, pairs, TIE_TOL)
    return ComparisonResult(
        networks=(
            _create_network(dataset, pairs, values[0]),
            _create_network(dataset, pairs, values[1]),
        ),
        lams=lams,
        structure_difference=float(np.abs(values[0] - values[1]).max(initial=0)),
        structure_p_value=p_values.compute_p_value(maxima, TIE_TOL),
        strength_difference=float(strengths[0]),
        strength_p_value=p_values.compute_p_value(strengths, TIE_TOL),
        n_permutations=len(maxima) - 1,
        paired=is_paired,
        edge_columns={
            "source": names[pairs // p],
            "target": names[pairs % p],
            "first": values[0],
            "second": values[1],
            "difference": values[0] - values[1],
            "p_value": raw,
            "adjusted_p_value": adjusted,
        },
    )


def _create_network(dataset: PreparedDataset, pairs: np.ndarray, values: Vector) -> Network:
    source, target = np.divmod(pairs[values != 0].astype(np.int64), dataset.p)
    network = Network(dataset.names, source, target, values[values != 0], np.zeros(dataset.p, int))
    return replace(network, labels=find_partition(network, dataset.seed, FINAL_TRIAL_COUNT))

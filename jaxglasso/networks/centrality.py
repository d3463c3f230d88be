"""Centrality measures, with the definitions of `qgraph::centrality`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from jaxglasso.networks.network import Network, filter_edges, resolve_network, sum_by_node
from jaxglasso.networks.shortest_paths import compute_path_sums
from jaxglasso.utils.array_types import Indices, Vector
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.labels import group_indices

if TYPE_CHECKING:
    import pandas

    from jaxglasso.selection.result import Selection

CENTRALITY_NAMES = (
    "strength",
    "expected_influence",
    "closeness",
    "betweenness",
    "bridge_strength",
    "predictability",
)
MEASURE_NAMES = (*CENTRALITY_NAMES, "harmonic_closeness")
PATH_MEASURE_NAMES = frozenset({"closeness", "harmonic_closeness", "betweenness"})


def compute_centrality(
    network: "Network | Selection", measures: str | Iterable[str] = CENTRALITY_NAMES
) -> "pandas.DataFrame":
    """Tabulate the centrality of each variable, as `qgraph::centrality` defines it.

    With w the partial correlation of an edge and 1/abs(w) its length, the measures are:

    - "strength": the sum of abs(w) over the variable's edges.
    - "expected_influence": the sum of w.
    - "closeness": the inverse of the sum of the distances to all other variables. In a disconnected
      network that sum is infinite, so every closeness is 0, as in qgraph.
    - "betweenness": the number of ordered pairs of other variables whose shortest path passes
      through the variable. Tied paths count in equal shares.
    - "bridge_strength": the sum of abs(w) over the edges to other modules.
    - "predictability": the share of the variable's variance that the others explain in the fitted
      model. It is NaN in a connected component whose partial correlations are not those of a
      positive definite matrix, which a `threshold` can cause.
    - "harmonic_closeness", on request only: the sum of the inverse distances, which also ranks the
      variables of a disconnected network.

    Parameters
    ----------
    network : Network or Selection
        The network.
    measures : str or iterable of str, default all but "harmonic_closeness"
        The measures to compute. Strength, expected influence and bridge strength take time
        proportional to the number of edges, and the others at least p times as much.

    Returns
    -------
    pandas.DataFrame
        One row for each variable, in the order of the variables and indexed by name. The columns
        are `measures` and `module`.

    Raises
    ------
    ValueError
        If a measure is unknown.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> S = [[1.0, -0.6, -0.3], [-0.6, 1.0, 0.5], [-0.3, 0.5, 1.0]]
    >>> network = jg.Network.from_fit(jg.glasso(S, 0.25), names=["a", "b", "c"])
    >>> jg.compute_centrality(network, ["strength", "betweenness"]).round(2)
    ... # doctest: +NORMALIZE_WHITESPACE
              strength  betweenness  module
    variable
    a             0.27          0.0       0
    b             0.47          2.0       0
    c             0.19          0.0       0
    """
    import pandas as pd

    network = resolve_network(network)
    columns = {**compute_measures(network, measures), "module": network.labels}
    return pd.DataFrame(columns, pd.Index(network.names, name="variable"))


def validate_measures(measures: str | Iterable[str]) -> tuple[str, ...]:
    """Return distinct names from `MEASURE_NAMES`, or raise `ValueError`."""
    names = (measures,) if isinstance(measures, str) else tuple(dict.fromkeys(measures))
    if unknown_names := [name for name in names if name not in MEASURE_NAMES]:
        raise ValueError(
            f"measures has unknown names: {format_names(unknown_names)}. "
            f"Choose from {format_names(MEASURE_NAMES)}."
        )
    return names


def compute_measures(
    network: Network, measures: str | Iterable[str] = CENTRALITY_NAMES
) -> dict[str, Vector]:
    """Return the float64 values of each of `measures`, in that order."""
    measures = validate_measures(measures)
    is_bridge = network.labels[network.source] != network.labels[network.target]
    values = {
        "strength": network.compute_strength(),
        "expected_influence": sum_by_node(network, network.partial_correlation),
        "bridge_strength": sum_by_node(network, network.weight * is_bridge),
    }
    if not PATH_MEASURE_NAMES.isdisjoint(measures):
        values |= _compute_path_measures(network, "betweenness" in measures)
    if "predictability" in measures:
        values["predictability"] = _compute_predictability(network)
    return {name: values[name] for name in measures}


def _compute_path_measures(network: Network, with_betweenness: bool) -> dict[str, Vector]:
    values = {name: np.zeros(network.n_nodes) for name in PATH_MEASURE_NAMES}
    for nodes, component in _iterate_components(network):
        sums = compute_path_sums(component, with_betweenness and len(nodes) > 2)
        values["betweenness"][nodes] = sums.betweenness
        values["harmonic_closeness"][nodes] = sums.inverse_distance
        if len(nodes) == network.n_nodes:
            values["closeness"] = 1 / sums.distance
    return values


def _compute_predictability(network: Network) -> Vector:
    """Return 1 − 1/(θii·Wii). Scaled to a unit diagonal, Θ is I minus the partial correlations."""
    predictability = np.zeros(network.n_nodes)
    for nodes, component in _iterate_components(network):
        precision = np.eye(len(nodes), order="F")
        precision[component.source, component.target] = -component.partial_correlation
        factor, status = lapack.dpotrf(precision, overwrite_a=True)  # pyright: ignore
        if status:
            predictability[nodes] = np.nan
        else:
            inverse, _ = lapack.dtrtri(factor, overwrite_c=True)  # pyright: ignore
            predictability[nodes] = 1 - 1 / np.einsum("ij,ij->i", inverse, inverse)
    return predictability


def _iterate_components(network: Network) -> Iterator[tuple[Indices, Network]]:
    """Yield the nodes and the subnetwork of each connected component that has an edge."""
    network = filter_edges(network, network.weight > 0)
    source, target = network.source, network.target
    graph = csr_array((np.ones(len(source)), (source, target)), shape=(network.n_nodes,) * 2)
    count, labels = connected_components(graph, directed=False)
    node_groups, edge_groups = (
        group_indices(keys, label_count=count) for keys in (labels, labels[source])
    )
    for nodes, edges in zip(node_groups, edge_groups, strict=True):
        if len(edges):
            ends = np.searchsorted(nodes, source[edges]), np.searchsorted(nodes, target[edges])
            values = network.partial_correlation[edges]
            yield nodes, Network(range(len(nodes)), *ends, values, np.zeros(len(nodes), int))

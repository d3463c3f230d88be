"""`Network`: signed partial-correlation edges with names and modules."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.networks.edge_buffer import EdgeBuffer, extract_edges
from jaxglasso.networks.partition import FINAL_TRIAL_COUNT, find_partition
from jaxglasso.utils.array_types import Indices, Labels, VariableName, Vector
from jaxglasso.utils.random import convert_seed
from jaxglasso.utils.validation import validate_names, validate_threshold

if TYPE_CHECKING:
    import networkx
    import pandas
    import scipy.sparse


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """An undirected network of signed partial correlations, with the module of each variable.

    Get one from `Selection.network`, `Network.from_fit` or `detect_modules`.

    Attributes
    ----------
    names : sequence of str or int, of length p
        The names of the variables.
    source, target : ndarray of int, of shape (n_edges,)
        The indices in `names` of each edge's variables. Each edge occurs once, with
        `source < target`.
    partial_correlation : ndarray of shape (n_edges,)
        The signed partial correlation of each edge.
    labels : ndarray of int, of shape (p,)
        The module of each variable, numbered from 0, largest module first.
    levels : ndarray of int, of shape (n_levels, p), or None
        From `detect_modules` with `two_level=False`: the nested modules, each row numbered like
        `labels`. The first row is `labels`, and the last has the smallest modules.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> S = [[1.0, -0.6, 0.0], [-0.6, 1.0, 0.0], [0.0, 0.0, 1.0]]
    >>> network = jg.Network.from_fit(jg.glasso(S, 0.2), names=["a", "b", "c"])
    >>> network
    Network(n_nodes=3, n_edges=1, n_modules=2)
    >>> network.edges().round(2)
      source target  partial_correlation
    0      a      b                -0.33
    """

    names: Sequence[VariableName]
    source: Indices
    target: Indices
    partial_correlation: np.ndarray
    labels: Labels
    levels: np.ndarray | None = None

    @classmethod
    def from_fit(
        cls, fit: Any, names: Any = None, threshold: float = 0.0, seed: Any = 0
    ) -> "Network":
        """Create the network of one fit, and find its modules with Infomap.

        Infomap uses the absolute partial correlations, and an isolated variable is a singleton.
        Unlike `select`, this does not test whether the data support the modules.

        Parameters
        ----------
        fit : Fit
            A single, converged fit.
        names : sequence of length p, optional
            Distinct names of the variables. The default is 0, 1, 2 and so on.
        threshold : float, default 0.0
            An edge is a pair whose absolute partial correlation exceeds this value, in [0, 1).
        seed : int or JAX PRNG key, default 0
            The seed of Infomap, 0 or more.

        Returns
        -------
        Network
            The edges and the modules.

        Raises
        ------
        ValueError
            If `fit` is a stack or did not converge, or if another argument is invalid.
        """
        precision = np.asarray(fit.precision)
        if precision.ndim != 2:
            raise ValueError(
                f"fit must be a single fit, but its precision has shape {precision.shape}. Select "
                "one, as in jax.tree.map(lambda field: field[0], fit)."
            )
        if not fit.converged:
            raise ValueError("fit did not converge, so its edges are not reliable. See fit.status.")
        names = validate_names(range(len(precision)) if names is None else names)
        if len(names) != len(precision):
            raise ValueError(f"names has {len(names)} items for {len(precision)} variables.")
        network = convert_to_network(precision, names, validate_threshold(threshold))
        seed = convert_seed(seed)
        return replace(network, labels=find_partition(network, seed, FINAL_TRIAL_COUNT))

    @property
    def n_nodes(self) -> int:
        """The number of variables."""
        return len(self.names)

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return len(self.source)

    @property
    def n_modules(self) -> int:
        """The number of modules, singletons included."""
        return int(self.labels.max()) + 1

    @property
    def n_singletons(self) -> int:
        """The number of modules that have one variable."""
        return int((np.bincount(self.labels) == 1).sum())

    @property
    def weight(self) -> np.ndarray:
        """The absolute partial correlation of each edge, of shape (n_edges,)."""
        return np.abs(self.partial_correlation)

    def compute_strength(self) -> Vector:
        """Sum the weights of each variable's edges.

        Returns
        -------
        ndarray of shape (p,)
            The strengths, in the order of `names`.
        """
        return sum_by_node(self, self.weight)

    def describe_modules(self) -> str:
        """Count the modules in words.

        Returns
        -------
        str
            `n_modules` and, unless it is 0, `n_singletons`: "13 modules, 4 of them singletons".
        """
        text = f"{self.n_modules} module{'' if self.n_modules == 1 else 's'}"
        count = self.n_singletons
        noun = "a singleton" if count == 1 else "singletons"
        return f"{text}, {count} of them {noun}" if count else text

    def edges(self) -> "pandas.DataFrame":
        """Tabulate the edges, strongest first.

        Returns
        -------
        pandas.DataFrame
            The columns `source` and `target`, which hold names, and `partial_correlation`.
        """
        import pandas as pd

        names, order = np.array(self.names, object), np.argsort(-self.weight, kind="stable")
        columns = {
            "source": names[self.source],
            "target": names[self.target],
            "partial_correlation": self.partial_correlation,
        }
        return pd.DataFrame({key: column[order] for key, column in columns.items()})

    def modules(self) -> "pandas.DataFrame":
        """Tabulate the module of each variable.

        Returns
        -------
        pandas.DataFrame
            The columns `variable` and `module`, in the order of `names`. With `levels`, its rows
            follow as the columns `level_1`, `level_2` and so on.
        """
        import pandas as pd

        columns = {"variable": self.names, "module": self.labels, **get_level_columns(self)}
        return pd.DataFrame(columns)

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """Convert the network to a sparse matrix.

        Returns
        -------
        scipy.sparse.csr_array of shape (p, p)
            The symmetric partial correlations in the order of `names`, with a zero diagonal.
        """
        from scipy.sparse import csr_array

        coordinates = (self.source, self.target)
        upper = csr_array((self.partial_correlation, coordinates), shape=(self.n_nodes,) * 2)
        return csr_array(upper + upper.T)

    def to_networkx(
        self,
        *,
        node_attributes: Any = None,
        measures: str | Iterable[str] | None = None,
        **graph_attributes: Any,
    ) -> "networkx.Graph":
        """Convert the network to a graph.

        Parameters
        ----------
        node_attributes : DataFrame or dict of mappings, optional
            More attributes of the nodes: a table indexed by variable name, or
            `{attribute: {name: value}}`. Missing values are omitted. An attribute is boolean,
            integer or real if all of its values are, and otherwise text.
        measures : str or iterable of str, optional
            The measures of `compute_centrality` to include; by default, its default ones. `()`
            skips their computation.
        **graph_attributes : dict
            Attributes of the graph itself.

        Returns
        -------
        networkx.Graph
            Nodes have `label`, the module columns of `modules()`, the position `x` and `y` of the
            figures, the centralities and `node_attributes`. Edges have `partial_correlation`, its
            absolute value `weight`, and its `sign`, 1 or −1.

        Raises
        ------
        ValueError
            If `node_attributes` has an unknown variable, or the name of a built-in attribute.
        """
        from jaxglasso.networks import export

        columns = export.collect_node_columns(self, node_attributes, measures)
        return export.create_graph(self, self.names, columns, graph_attributes)

    def to_graphml(
        self,
        path: str | os.PathLike,
        *,
        node_attributes: Any = None,
        measures: str | Iterable[str] | None = None,
        **graph_attributes: Any,
    ) -> None:
        """Write the graph of `to_networkx` as GraphML, for Cytoscape or Gephi.

        A character that XML cannot hold is written as its Python escape sequence.

        Parameters
        ----------
        path : str or path-like
            The file to write: a local path or a URL. An existing file is replaced atomically.
        node_attributes : DataFrame or dict of mappings, optional
            More attributes of the nodes, as in `to_networkx`.
        measures : str or iterable of str, optional
            The centralities to include, as in `to_networkx`.
        **graph_attributes : dict
            Attributes of the graph itself: strings, numbers or booleans.

        Raises
        ------
        ValueError
            If `node_attributes` has an unknown variable, or the name of a built-in attribute.
        """
        from jaxglasso.networks import export

        columns = export.collect_node_columns(self, node_attributes, measures)
        export.write_graphml(path, self, columns, graph_attributes)

    def __repr__(self) -> str:
        return (
            f"Network(n_nodes={self.n_nodes}, n_edges={self.n_edges}, n_modules={self.n_modules})"
        )


def get_level_columns(network: Network) -> dict[str, Labels]:
    """Return the rows of `levels` by their names in tables and exports."""
    levels = () if network.levels is None else network.levels
    return {f"level_{number}": labels for number, labels in enumerate(levels, 1)}


def resolve_network(value: Any) -> Network:
    """Return a `Network` itself or the network of a `Selection`, or raise `TypeError`."""
    network = getattr(value, "network", value)
    if not isinstance(network, Network):
        raise TypeError(
            f"Expected a Network or a Selection, not {type(value).__name__}. For a Fit, pass "
            "jaxglasso.Network.from_fit(fit); for a JointSelection, one of its conditions."
        )
    return network


def sum_by_node(network: Network, edge_values: np.ndarray) -> Vector:
    """Sum `edge_values` over the edges of each node, in float64."""
    endpoints = (network.source, network.target)
    sums = (np.bincount(nodes, edge_values, network.n_nodes) for nodes in endpoints)
    return np.add(*sums, dtype=float)


def filter_edges(network: Network, mask: np.ndarray) -> Network:
    """Return `network` with only the edges that `mask` marks."""
    fields = ("source", "target", "partial_correlation")
    return replace(network, **{name: getattr(network, name)[mask] for name in fields})


def get_network(buffer: EdgeBuffer, index: int) -> Network:
    """Return one network of `buffer`, with numbers as names and all variables in module 0."""
    return Network(range(buffer.n_nodes), *buffer.get_edges(index), np.zeros(buffer.n_nodes, int))


def convert_to_network(precision: Any, names: list[VariableName], threshold: float) -> Network:
    """Return the network of a precision matrix, with all variables in module 0."""
    buffer = extract_edges(np.asarray(precision)[None], threshold, np.ones(1, bool))
    return replace(get_network(buffer, 0), names=names)

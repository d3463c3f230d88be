"""`Selection`: the chosen λ with its fit and its network."""

import html
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.api import refit
from jaxglasso.execution.fit import Fit, LatentFit
from jaxglasso.execution.problem import DEFAULT_MAX_ITER, DEFAULT_TOL
from jaxglasso.networks.network import Network
from jaxglasso.selection.criterion_types import CurveLabels, Scores
from jaxglasso.selection.storage import read_selection_fields, write_selection
from jaxglasso.utils.array_types import Labels, LamGrid, SquareMatrix, VariableName
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.option_docs import document_options

if TYPE_CHECKING:
    import networkx
    import pandas
    import scipy.sparse

MAX_DISPLAYED_MODULES, MAX_DISPLAYED_MEMBERS = 12, 10


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The result of `select`: the chosen λ, its scores, and the network at that λ.

    Attributes
    ----------
    lam : float
        The chosen penalty.
    lams : ndarray of shape (n_lams,)
        The grid: the caller's in its own order, or the criterion's in ascending order.
    scores : ndarray of shape (n_splits, n_lams)
        The criterion's score of each split, or NaN where the fit did not converge. It has one row
        for a criterion without splits.
    curve : ndarray of shape (n_lams,)
        The statistic from which `lam` is selected: for "likelihood", the mean held-out
        log-likelihood. It is NaN where more than 10% of the fits did not converge.
    fit : Fit or LatentFit
        The fit of the full data at `lam`.
    network : Network
        The edges of `fit` above `threshold`, with names and modules.
    supported : bool
        Whether the criterion found evidence of modules ("contrast", "codelength", "bayes") or of
        edges (the others). Without evidence of modules, all variables are in module 0.
    criterion : str
        The name of the criterion.
    correlation : ndarray of shape (p, p)
        The correlation estimate of the full data.
    unconverged : int
        The number of fits in the search that did not converge.
    settings : dict
        The options, the criterion's parameters, and the count and treatment of missing cells.
    curve_labels : CurveLabels
        The axis labels of `scores` and `curve`.
    inputs : dict
        The `weights` matrix, `groups`, `covariates` and `covariance` function of the call, where it
        had them, which `bootstrap` inherits. They are not saved.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> selection = jg.select(jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X)
    >>> selection.supported, selection.n_modules, selection.scores.shape
    (True, 3, (1, 20))
    """

    lam: float
    lams: LamGrid
    scores: Scores
    curve: LamGrid
    fit: Fit | LatentFit
    network: Network
    supported: bool
    criterion: str
    correlation: SquareMatrix
    unconverged: int
    settings: dict[str, Any]
    curve_labels: CurveLabels
    inputs: dict[str, Any] = field(default_factory=dict)

    @property
    def labels(self) -> Labels:
        """The module of each variable, of shape (p,), numbered from 0, largest module first."""
        return self.network.labels

    @property
    def names(self) -> list[VariableName]:
        """The p names of the variables: the columns of a DataFrame, or else 0, 1, 2 and so on."""
        return self.network.names  # pyright: ignore[reportReturnType]

    @property
    def n_modules(self) -> int:
        """The number of modules, singletons included."""
        return self.network.n_modules

    @property
    def mu(self) -> float | None:
        """The penalty of the low-rank part for the model "latent", and otherwise None."""
        return self.settings.get("mu")

    @property
    def rank(self) -> int:
        """The number of hidden factors, which is 0 unless the model is "latent"."""
        return int(self.fit.rank) if isinstance(self.fit, LatentFit) else 0

    @property
    def loadings(self) -> "pandas.DataFrame":
        """`LatentFit.loadings` by name, of shape (p, rank), on the scale of correlations."""
        import pandas as pd

        values = self.fit.loadings if isinstance(self.fit, LatentFit) else None
        return pd.DataFrame(values, pd.Index(self.names, name="variable")).add_prefix("factor_")

    def modules(self) -> "pandas.DataFrame":
        """Tabulate the module of each variable.

        Returns
        -------
        pandas.DataFrame
            The columns `variable` and `module`.
        """
        return self.network.modules()

    def edges(self) -> "pandas.DataFrame":
        """Tabulate the edges, strongest first.

        Returns
        -------
        pandas.DataFrame
            The columns `source`, `target` and `partial_correlation`.
        """
        return self.network.edges()

    def to_scipy(self) -> "scipy.sparse.csr_array":
        """Convert the network to a sparse matrix.

        Returns
        -------
        scipy.sparse.csr_array of shape (p, p)
            The result of `Network.to_scipy`.
        """
        return self.network.to_scipy()

    def to_networkx(self, node_attributes: Any = None, measures: Any = None) -> "networkx.Graph":
        """Convert the network to a graph.

        Parameters
        ----------
        node_attributes, measures : optional
            As in `Network.to_networkx`.

        Returns
        -------
        networkx.Graph
            The result of `Network.to_networkx`, with `lam` and `criterion` as graph attributes.
        """
        return self.network.to_networkx(
            node_attributes=node_attributes,
            measures=measures,
            lam=self.lam,
            criterion=self.criterion,
        )

    def to_graphml(
        self, path: str | os.PathLike, node_attributes: Any = None, measures: Any = None
    ) -> None:
        """Write the graph of `to_networkx` as GraphML, for Cytoscape or Gephi.

        Parameters
        ----------
        path : str or path-like
            The file to write. An existing file is replaced atomically.
        node_attributes, measures : optional
            As in `Network.to_networkx`.
        """
        self.network.to_graphml(
            path,
            node_attributes=node_attributes,
            measures=measures,
            lam=self.lam,
            criterion=self.criterion,
        )

    @document_options()
    def refit(
        self,
        *,
        solver: str = "auto",
        tol: float = DEFAULT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
        dtype: Any = None,
    ) -> Fit:
        """Find the unpenalized maximum-likelihood fit with the same edges.

        Parameters
        ----------
        {options}

        Returns
        -------
        Fit
            The result of `jaxglasso.refit`, which raises and warns as described there.

        Raises
        ------
        ValueError
            If the selection has hidden factors.
        """
        if self.rank:
            raise ValueError(
                f"This network is conditional on {self.rank} hidden factor(s), which a refit of "
                "its edges would ignore."
            )
        support = self.to_scipy().toarray()
        return refit(
            self.correlation, support, solver=solver, tol=tol, max_iter=max_iter, dtype=dtype
        )

    def summary(self) -> dict[str, Any]:
        """Collect the main results as plain values.

        Returns
        -------
        dict
            The keys `criterion`, `lam`, `supported`, `n_variables`, `n_edges`, `n_modules`,
            `n_alone` (the number of singleton modules), `n_splits`, `unconverged`, `n_samples`,
            `missing_cells` and `missing` (their treatment). With a model other than "glasso" there
            is also `model`, and with "latent" there are `mu` and `rank`.
        """
        return {
            "criterion": self.criterion,
            "lam": self.lam,
            **({"model": self.settings["model"]} if "model" in self.settings else {}),
            **({"mu": self.mu, "rank": self.rank} if isinstance(self.fit, LatentFit) else {}),
            "supported": self.supported,
            "n_variables": self.network.n_nodes,
            "n_edges": self.network.n_edges,
            "n_modules": self.n_modules,
            "n_alone": self.network.n_singletons,
            "n_splits": len(self.scores),
            "unconverged": self.unconverged,
            **{key: self.settings[key] for key in ("n_samples", "missing_cells", "missing")},
        }

    def __repr__(self) -> str:
        items = (f"{key}={value!r}" for key, value in self.summary().items())
        return f"Selection({', '.join(items)})"

    def _repr_html_(self) -> str:
        rows = list(self.summary().items())
        for module in range(min(self.n_modules, MAX_DISPLAYED_MODULES)):
            members = [str(self.names[i]) for i in np.flatnonzero(self.labels == module)]
            text = format_names(members, MAX_DISPLAYED_MEMBERS)
            rows.append((f"module {module} ({len(members)})", text))
        if self.n_modules > MAX_DISPLAYED_MODULES:
            rows.append(("not shown", f"{self.n_modules - MAX_DISPLAYED_MODULES:,} more modules"))
        cells = (
            f"<tr><th>{key}</th><td>{html.escape(str(value))}</td></tr>" for key, value in rows
        )
        return f"<table>{''.join(cells)}</table>"

    def save(self, path: str | os.PathLike) -> None:
        """Write the selection to one `.npz` file without pickles, which `jaxglasso.load` reads.

        Parameters
        ----------
        path : str or path-like
            The file to write. An existing file is replaced atomically.
        """
        write_selection(self, path)


def load(path: str | os.PathLike) -> Selection:
    """Read a file that `Selection.save` wrote.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    Selection
        The stored selection.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If the file is corrupt, is not a selection, or has an unknown format version.

    Examples
    --------
    >>> import tempfile
    >>> import jaxglasso as jg
    >>> selection = jg.select(jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X, "ebic")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     selection.save(f"{directory}/selection.npz")
    ...     jg.load(f"{directory}/selection.npz").lam == selection.lam
    True
    """
    return Selection(**read_selection_fields(path))

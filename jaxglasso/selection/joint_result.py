"""`JointSelection`: the selections of several conditions, with their shared and differing edges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.selection.result import Selection
from jaxglasso.utils.errors import format_names

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class JointSelection(Sequence[Selection]):
    """The result of `select_joint`. It is a sequence of one `Selection` for each table.

    Index it by the name of a condition or, unless the names are other numbers, by position.

    Attributes
    ----------
    selections : list of Selection
        The network of each table. Its `lams`, `scores` and `curve` are those of all tables
        together, at the points that were tried with the chosen `lam_joint`.
    conditions : list
        The name of each table: its key in a dict, or else its index.
    lam, lam_joint : float
        The chosen penalties.
    penalty : str
        "group", "fused" or "temporal".
    grid : ndarray of shape (n_points, 3)
        The `lam`, the `lam_joint` and the criterion's value of each point that was tried.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(400, sizes=[6, 5, 4], c=0.6).X
    >>> result = jg.select_joint({"before": X[:200], "after": X[200:]})
    >>> list(result.edges())[2:]
    ['shared', 'n_conditions', 'partial_correlation_before', 'partial_correlation_after']
    """

    selections: list[Selection]
    conditions: list[Any]
    lam: float
    lam_joint: float
    penalty: str
    grid: np.ndarray

    def __len__(self) -> int:
        return len(self.selections)

    def __iter__(self) -> Iterator[Selection]:
        return iter(self.selections)

    def __reversed__(self) -> Iterator[Selection]:
        return reversed(self.selections)

    def __getitem__(self, key: Any) -> Any:
        if key in self.conditions:
            return self.selections[self.conditions.index(key)]
        has_numeric_names = any(
            isinstance(name, Real) and name != index for index, name in enumerate(self.conditions)
        )
        if isinstance(key, slice) or (isinstance(key, Integral) and not has_numeric_names):
            return self.selections[key]  # pyright: ignore
        raise KeyError(
            f"{key!r} is not among the conditions {format_names(self.conditions)}. For a position, "
            "index the attribute selections."
        )

    def edges(self) -> "pandas.DataFrame":
        """Tabulate every pair that has an edge in any condition, strongest first.

        Returns
        -------
        pandas.DataFrame
            The columns `source`, `target`, `shared` (whether every condition has the edge, with
            one sign), `n_conditions` (that have it) and `partial_correlation_<condition>`.
        """
        import pandas as pd

        networks, names = (
            [item.network for item in self],
            np.array(self.selections[0].names, object),
        )
        pairs = [network.source * len(names) + network.target for network in networks]
        union = np.unique(np.concatenate(pairs))
        values = np.zeros((len(self), len(union)))
        for row, network, indices in zip(values, networks, pairs, strict=True):
            row[np.searchsorted(union, indices)] = network.partial_correlation
        order = np.argsort(-np.abs(values).sum(axis=0), kind="stable")
        columns = {
            "source": names[union // len(names)],
            "target": names[union % len(names)],
            "shared": np.abs(np.sign(values).sum(axis=0)) == len(self),
            "n_conditions": np.count_nonzero(values, axis=0),
        }
        for condition, row in zip(self.conditions, values, strict=True):
            columns[f"partial_correlation_{condition}"] = row
        return pd.DataFrame({key: column[order] for key, column in columns.items()})

    def shared_edges(self) -> "pandas.DataFrame":
        """Tabulate the edges that every condition has, with one sign.

        Returns
        -------
        pandas.DataFrame
            Those rows of `edges`.
        """
        return self.edges().query("shared").reset_index(drop=True)

    def differing_edges(self) -> "pandas.DataFrame":
        """Tabulate the edges that a condition lacks, or has with the other sign.

        This describes the estimates, and is not a test: see `compare_networks`.

        Returns
        -------
        pandas.DataFrame
            Those rows of `edges`.
        """
        return self.edges().query("not shared").reset_index(drop=True)

    def summary(self) -> dict[str, Any]:
        """Collect the main results as plain values.

        Returns
        -------
        dict
            The keys `criterion`, `penalty`, `lam`, `lam_joint`, `n_conditions`, `n_variables`,
            `n_shared_edges` and `n_differing_edges`.
        """
        is_shared = self.edges()["shared"].to_numpy()
        return {
            "criterion": self.selections[0].criterion,
            "penalty": self.penalty,
            "lam": self.lam,
            "lam_joint": self.lam_joint,
            "n_conditions": len(self),
            "n_variables": len(self.selections[0].names),
            "n_shared_edges": int(is_shared.sum()),
            "n_differing_edges": int((~is_shared).sum()),
        }

    def __repr__(self) -> str:
        items = (f"{key}={value!r}" for key, value in self.summary().items())
        return f"JointSelection({', '.join(items)})"

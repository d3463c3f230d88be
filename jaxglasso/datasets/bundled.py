"""The Sachs data, which are installed with the package."""

from importlib.resources import files

import pandas as pd


def load_sachs() -> pd.DataFrame:
    """Load the flow cytometry data of Sachs et al. 2005.

    Returns
    -------
    pandas.DataFrame of shape (7466, 11)
        The untransformed intensities of 11 proteins (columns) in 7,466 cells (rows).

    Examples
    --------
    >>> import jaxglasso as jg
    >>> jg.datasets.load_sachs().shape
    (7466, 11)
    """
    return _read_sachs_file("sachs.csv")


def load_sachs_edges() -> pd.DataFrame:
    """Load the reference network of Sachs et al. 2005.

    Returns
    -------
    pandas.DataFrame of shape (18, 2)
        The directed edges. The columns `Cause` and `Effect` contain column names of `load_sachs`.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> edges = jg.datasets.load_sachs_edges()
    >>> len(edges), list(edges.columns)
    (18, ['Cause', 'Effect'])
    """
    return _read_sachs_file("sachs_edges.csv")


def _read_sachs_file(filename: str) -> pd.DataFrame:
    with (files("jaxglasso.datasets") / "sachs" / filename).open("rb") as file:
        return pd.read_csv(file)

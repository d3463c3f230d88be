"""Example data: synthetic modules, the Sachs data, and the tables of Neuman et al. 2024."""

from jaxglasso.datasets.bundled import load_sachs, load_sachs_edges
from jaxglasso.datasets.downloads import fetch_arabidopsis, fetch_covid
from jaxglasso.datasets.synthetic import ModularDataset, make_modular

__all__ = [
    "ModularDataset",
    "fetch_arabidopsis",
    "fetch_covid",
    "load_sachs",
    "load_sachs_edges",
    "make_modular",
]

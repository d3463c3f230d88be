"""The columns of nodes.csv, and the limits on the centralities that search for shortest paths."""

import re

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from jaxglasso.analysis.bootstrap import BootstrapResult
from jaxglasso.networks.centrality import MEASURE_NAMES, PATH_MEASURE_NAMES, compute_measures
from jaxglasso.networks.network import Network
from jaxglasso.utils.errors import DataWarning, emit_warning

# Above these sizes, the shortest paths would take much longer than the fits.
MAX_PATH_COMPONENT_SIZE = 2000
MAX_RESAMPLED_PATH_VARIABLES = 300
BUILTIN_COLUMN_PATTERN = re.compile(
    r"condition|variable|module|level_\d+|eigengene_correlation|module_stability|label|x|y"
    rf"|({'|'.join(MEASURE_NAMES)})(_lower|_upper)?"
)
LOCAL_MEASURE_NAMES = [name for name in MEASURE_NAMES if name not in PATH_MEASURE_NAMES]


def is_builtin_column(name: str) -> bool:
    """Test whether nodes.csv or GraphML can have a node attribute of this name."""
    return bool(BUILTIN_COLUMN_PATTERN.fullmatch(name))


def choose_resampled_measures(network: Network, requested: list[str] | None) -> list[str]:
    """Return the centralities to compute for each resample."""
    if requested or network.n_nodes <= MAX_RESAMPLED_PATH_VARIABLES:
        return list(dict.fromkeys(requested or MEASURE_NAMES))
    _warn_about_omission(
        f"for the resamples, because there are more than {MAX_RESAMPLED_PATH_VARIABLES} variables"
    )
    return LOCAL_MEASURE_NAMES


def _choose_measures(network: Network, requested: list[str] | None) -> list[str]:
    components = connected_components(network.to_scipy(), directed=False)[1]
    if requested or np.bincount(components).max() <= MAX_PATH_COMPONENT_SIZE:
        return requested or list(MEASURE_NAMES)
    _warn_about_omission(
        f"for nodes.csv, because more than {MAX_PATH_COMPONENT_SIZE:,} variables are connected"
    )
    return LOCAL_MEASURE_NAMES


def _warn_about_omission(reason: str) -> None:
    emit_warning(
        f"Closeness and betweenness are not computed {reason}. To compute them regardless, name "
        "them in --centralities.",
        DataWarning,
    )


def create_node_table(network: Network, requested_measures: list[str] | None) -> pd.DataFrame:
    """Return the modules and the centralities. A measure above its size limit is NaN."""
    values = compute_measures(network, _choose_measures(network, requested_measures))
    names = requested_measures or MEASURE_NAMES
    return network.modules().assign(**{name: values.get(name, np.nan) for name in names})


def add_bootstrap_columns(
    nodes: pd.DataFrame, result: BootstrapResult, measures: list[str]
) -> pd.DataFrame:
    """Return `nodes` with the module stability and the interval of each of `measures`."""
    columns = {"module_stability": result.module_stability}
    for measure, rows in result.centrality(measures).groupby("measure", sort=False):
        columns |= {f"{measure}_{bound}": rows[bound].to_numpy() for bound in ("lower", "upper")}
    return nodes.assign(**columns)


def add_attribute_columns(nodes: pd.DataFrame, attributes: pd.DataFrame | None) -> pd.DataFrame:
    """Return `nodes` with the user's attributes, whose rows are in the same order."""
    if attributes is None:
        return nodes
    return pd.concat([nodes, attributes.set_axis(nodes.index)], axis=1)

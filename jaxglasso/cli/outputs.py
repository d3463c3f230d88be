"""The result files of a command. docs/formats.md describes them."""

import json
import platform
import re
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from jaxglasso.cli.csv_files import write_csv
from jaxglasso.execution.devices import get_local_devices
from jaxglasso.networks.network import Network
from jaxglasso.selection.result import Selection
from jaxglasso.utils.atomic_write import write_bytes
from jaxglasso.utils.filesystem import Location, join_location

SUMMARY_FILENAME = "summary.json"
# The files of release 0.1.0, whose summary.json does not list them.
UNLISTED_FILENAMES = (
    SUMMARY_FILENAME, "modules.csv", "edges.csv", "scores.csv", "report.png", "network.graphml",
    "selection.npz", "bootstrap.csv",
)  # fmt: skip
RESULT_FILENAMES = (*UNLISTED_FILENAMES, "nodes.csv")
OPTIONAL_FILENAME_PATTERN = re.compile(
    r"(loadings|stability|shared_edges|differing_edges)\.csv|stability\.png"
    r"|network-\d+\.graphml|selection-\d+\.npz"
)
REPORTED_PACKAGES = ("jaxglasso", "jax", "jaxlib", "infomap", "numpy")

FileWriters = dict[str, Callable[[Location], None]]  # by file name


def is_result_filename(name: str) -> bool:
    """Test whether any command can write a file of this name."""
    return name in RESULT_FILENAMES or bool(OPTIONAL_FILENAME_PATTERN.fullmatch(name))


def write_results(writers: FileWriters, summary: dict[str, Any], directory: Location) -> None:
    """Write each file, and then summary.json, whose list of warnings the figures can extend."""
    for name, write_file in writers.items():
        write_file(join_location(directory, name))
    devices = get_local_devices()
    package_versions = {package: version(package) for package in REPORTED_PACKAGES}
    summary = summary | {
        "device": f"{len(devices)} x {devices[0].device_kind}",
        "versions": {"python": platform.python_version()} | package_versions,
        "files": [SUMMARY_FILENAME, *writers],
    }
    text = json.dumps(summary, indent=2, ensure_ascii=False)
    write_bytes(join_location(directory, SUMMARY_FILENAME), text.encode())


def create_csv_writers(**tables: pd.DataFrame) -> FileWriters:
    """Return a writer of `<name>.csv` for each table."""
    return {f"{name}.csv": partial(write_csv, table) for name, table in tables.items()}


def create_graphml_writer(
    source: Selection | Network, nodes: pd.DataFrame
) -> Callable[[Location], None]:
    """Return a writer whose node attributes are the columns of `nodes`, a table of nodes.csv."""
    attributes = nodes.drop(columns=source.modules().columns).set_axis(pd.Index(source.names))
    return partial(source.to_graphml, node_attributes=attributes, measures=())  # pyright: ignore[reportReturnType]


def create_edge_table(selection: Selection, refit: bool) -> pd.DataFrame:
    """Return the edges, optionally with their unpenalized partial correlations."""
    edges, names = selection.edges(), pd.Index(selection.names)
    if not refit:
        return edges
    indices = tuple(names.get_indexer(list(edges[column])) for column in ("source", "target"))
    return edges.assign(refitted=np.asarray(selection.refit().partial_correlation)[indices])


def create_score_table(selection: Selection) -> pd.DataFrame:
    """Return the scores in long format, with one row for each split and λ."""
    split_indices, lam_indices = np.indices(selection.scores.shape).reshape(2, -1)
    lams, scores = selection.lams[lam_indices], selection.scores.ravel()
    return pd.DataFrame({"split": split_indices, "lam": lams, "score": scores})


def stack_tables(conditions: list[str], tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate the tables of the conditions, with the first column `condition`."""
    stacked = pd.concat(tables, ignore_index=True)
    # A condition can have fewer levels of modules than another.
    levels = [name for name in stacked if re.fullmatch(r"level_\d+", name)]
    stacked = stacked.astype(dict.fromkeys(levels, "Int64"))
    stacked.insert(0, "condition", np.repeat(np.array(conditions, object), list(map(len, tables))))
    return stacked


def name_condition_file(stem: str, index: int, suffix: str) -> str:
    """Number the file of a condition from 1. Its label is a user's text, and unsafe in a name."""
    return f"{stem}-{index + 1}.{suffix}"

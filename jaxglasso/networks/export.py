"""The conversion of a network to a NetworkX graph, and to GraphML."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from jaxglasso.networks.centrality import CENTRALITY_NAMES, compute_measures, validate_measures
from jaxglasso.networks.layout import compute_layout
from jaxglasso.networks.network import Network, get_level_columns
from jaxglasso.utils.atomic_write import atomic_write
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.filesystem import Location

# The characters that XML 1.0 forbids, and the carriage return, which parsers convert to a newline.
XML_UNSAFE_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
XML_TOKEN_PATTERN = re.compile(r"[\w.-]+", re.ASCII)
EDGE_ATTRIBUTE_NAMES = ("partial_correlation", "weight", "sign")
GRAPHML_LONG_LIMIT = 2**63

Columns = dict[str, list[Any]]  # each has a value for every node, or None


def collect_node_columns(
    network: Network, node_attributes: Any, measures: str | Iterable[str] | None
) -> Columns:
    """Return the built-in attributes of the nodes, followed by `node_attributes`."""
    measures = validate_measures(CENTRALITY_NAMES if measures is None else measures)
    user_columns = _convert_node_attributes(node_attributes, network)
    arrays = {"module": network.labels, **get_level_columns(network)}
    reserved_names = {"label", "x", "y", *arrays, *measures}
    if conflicts := [name for name in user_columns if name in reserved_names]:
        raise ValueError(
            f"node_attributes has the names of built-in attributes: {format_names(conflicts)}. "
            "Rename or drop them."
        )
    x, y = compute_layout(network).T
    arrays |= {"x": x, "y": y, **compute_measures(network, measures)}
    columns = {
        name: [None if math.isnan(value) else value for value in values.tolist()]
        for name, values in arrays.items()
    }
    return columns | user_columns


def create_graph(
    network: Network, names: Sequence[Any], columns: Columns, graph_attributes: dict[str, Any]
) -> nx.Graph:
    """Return the graph of `network`, with `names` as its nodes."""
    graph = nx.Graph()
    graph.graph.update(graph_attributes)
    for index, name in enumerate(names):
        graph.add_node(name, label=str(name))
        items = ((key, values[index]) for key, values in columns.items())
        graph.nodes[name].update(item for item in items if item[1] is not None)
    edges = (network.source.tolist(), network.target.tolist(), network.partial_correlation.tolist())
    for i, j, value in zip(*edges, strict=True):
        sign = -1 if value < 0 else 1
        graph.add_edge(names[i], names[j], partial_correlation=value, weight=abs(value), sign=sign)
    return graph


def write_graphml(
    path: Location, network: Network, columns: Columns, graph_attributes: dict[str, Any]
) -> None:
    """Write the graph atomically, with all of its text escaped for XML."""
    escaped_values = (list(map(_escape_value, values)) for values in columns.values())
    columns = dict(zip(_escape_names(list(columns)), escaped_values, strict=True))
    attributes = {key: _escape_value(value) for key, value in graph_attributes.items()}
    graph = create_graph(network, _escape_names(network.names), columns, attributes)
    # The ids of GraphML keys are XML tokens, and nodes, edges and the graph share one namespace.
    keys = ["label", *columns, *EDGE_ATTRIBUTE_NAMES, *attributes]
    are_valid_ids = len(set(keys)) == len(keys) and all(map(XML_TOKEN_PATTERN.fullmatch, keys))
    with atomic_write(path) as file:
        nx.write_graphml(graph, file, named_key_ids=are_valid_ids)


def _convert_node_attributes(node_attributes: Any, network: Network) -> Columns:
    if node_attributes is None:
        return {}
    if not isinstance(node_attributes, pd.DataFrame | Mapping):
        raise TypeError(
            "node_attributes must be a DataFrame indexed by variable name or a dict of mappings, "
            f"not {type(node_attributes).__name__}."
        )
    items = [(str(key), values) for key, values in node_attributes.items()]
    _check_distinct([key for key, _ in items], "node_attributes has repeated attribute names")
    node_indices = {str(name): index for index, name in enumerate(network.names)}
    return {key: _convert_column(key, values, node_indices) for key, values in items}


def _convert_column(key: str, values: Any, node_indices: dict[str, int]) -> list[Any]:
    """Return the values of one attribute in the order of the nodes, all of one plain type."""
    if not isinstance(values, pd.Series | Mapping):
        raise TypeError(
            f"node_attributes[{key!r}] must map variable names to values, but is a "
            f"{type(values).__name__}."
        )
    names = [str(name) for name, _ in values.items()]
    _check_distinct(names, f"node_attributes[{key!r}] has repeated variable names")
    if unknown_names := [name for name in names if name not in node_indices]:
        raise ValueError(
            f"node_attributes[{key!r}] has names that are not variables of the network: "
            f"{format_names(unknown_names)}. Index it by variable name, and drop the other rows."
        )
    observed = {str(name): value for name, value in values.items() if pd.isna(value) is not True}
    column_type = _choose_type(list(observed.values()))
    return [column_type(observed[name]) if name in observed else None for name in node_indices]


def _choose_type(values: list[Any]) -> type:
    if all(isinstance(value, bool | np.bool_) for value in values):
        return bool
    if all(isinstance(value, Integral) for value in values):
        return int if all(abs(int(value)) < GRAPHML_LONG_LIMIT for value in values) else str
    return float if all(isinstance(value, Real) for value in values) else str


def _check_distinct(names: list[str], message: str) -> None:
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{message}: {format_names(duplicates)}.")


def _escape_value(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return XML_UNSAFE_PATTERN.sub(lambda match: match[0].encode("unicode_escape").decode(), value)


def _escape_names(names: Sequence[Any]) -> list[str]:
    """Escape each name for XML, and append underscores to an escaped name until it is unique."""
    used_names, escaped_names = set(map(str, names)), []
    for name in map(str, names):
        escaped_name = _escape_value(name)
        while escaped_name != name and escaped_name in used_names:
            escaped_name += "_"
        used_names.add(escaped_name)
        escaped_names.append(escaped_name)
    return escaped_names

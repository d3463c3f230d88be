"""`detect_modules`: another partition of a network that is already estimated."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jaxglasso.networks import partition
from jaxglasso.networks.network import Network, filter_edges, resolve_network
from jaxglasso.utils.array_types import Labels
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.random import convert_seed
from jaxglasso.utils.validation import validate_integer, validate_positive_number

if TYPE_CHECKING:
    from jaxglasso.selection.result import Selection

EDGE_FILTERS = {"both": np.not_equal, "positive": np.greater, "negative": np.less}
UNASSIGNED_LABEL = -1


def detect_modules(
    network: "Network | Selection",
    markov_time: float = 1.0,
    two_level: bool = True,
    edge_sign: str = "both",
    min_size: int = 1,
    method: Callable[[Network], Any] | None = None,
    seed: Any = 0,
) -> Network:
    """Partition a network again, with other settings of Infomap or with another algorithm.

    Infomap uses the absolute partial correlations, and an isolated variable is a singleton. Unlike
    `select`, this does not test whether the data support the modules.

    Parameters
    ----------
    network : Network or Selection
        The network, which is not modified.
    markov_time : float, default 1.0
        Infomap's resolution, above 0. A larger value gives fewer and larger modules.
    two_level : bool, default True
        If False, modules can have submodules. `labels` is then the top level, and `levels` and
        `modules()` have every level.
    edge_sign : {"both", "positive", "negative"}, default "both"
        The edges from which the modules are found. The result keeps all edges.
    min_size : int, default 1
        A module with fewer variables is dissolved into singletons, at every level.
    method : callable, optional
        A replacement for Infomap. It receives the `Network` with the edges of `edge_sign`, and
        returns a label for each variable, as a sequence in the order of `names` or as a dict or
        Series by name; or disjoint collections of names, as NetworkX does. A variable with the
        label −1, or in none of the collections, is a singleton.
    seed : int or JAX PRNG key, default 0
        The seed of Infomap, 0 or more.

    Returns
    -------
    Network
        The same variables and edges with the new `labels`, numbered from 0, largest module first.

    Raises
    ------
    ValueError
        If an argument is invalid, `method` is combined with `markov_time` or `two_level`, or its
        result is not a partition of the variables.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> selection = jg.select(jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X)
    >>> jg.detect_modules(selection, edge_sign="positive", min_size=5).describe_modules()
    '6 modules, 4 of them singletons'
    """
    network, seed = resolve_network(network), convert_seed(seed)
    min_size = validate_integer(min_size, "min_size", minimum=1)
    markov_time = validate_positive_number(markov_time, "markov_time")
    if not (isinstance(edge_sign, str) and edge_sign in EDGE_FILTERS):
        raise ValueError(f"edge_sign must be one of {tuple(EDGE_FILTERS)}, not {edge_sign!r}.")
    if method is not None and not callable(method):
        raise ValueError(f"method must be a function, or None for Infomap, not {method!r}.")
    if method is not None and (markov_time != 1 or not two_level):
        raise ValueError("markov_time and two_level are options of Infomap. Omit them or method.")

    subnetwork = filter_edges(network, EDGE_FILTERS[edge_sign](network.partial_correlation, 0))
    arguments = (subnetwork, seed, partition.FINAL_TRIAL_COUNT, markov_time)
    if method is not None:
        levels = [_convert_partition(method(subnetwork), network)]
    elif two_level:
        levels = [partition.find_partition(*arguments)]
    else:
        levels = partition.find_multilevel_partition(*arguments)
    levels = np.stack([_dissolve_small_modules(labels, min_size) for labels in levels])
    return replace(network, labels=levels[0], levels=None if two_level else levels)


def _dissolve_small_modules(labels: Labels, min_size: int) -> Labels:
    return partition.isolate_nodes(labels, np.bincount(labels)[labels] < min_size)


def _convert_partition(result: Any, network: Network) -> Labels:
    """Validate the result of a user's `method`, and convert it to labels."""
    if isinstance(result, Mapping | pd.Series):
        values = _sort_by_variable(result.items(), network, default=None)
    elif isinstance(result, Iterable) and not isinstance(result, str) and _is_vector(result):
        values = result.tolist() if hasattr(result, "tolist") else list(result)  # pyright: ignore
        if values and all(map(_is_collection, values)):
            pairs = ((name, label) for label, names in enumerate(values) for name in names)
            values = _sort_by_variable(pairs, network, default=UNASSIGNED_LABEL)
    else:
        raise ValueError(
            "method must return a vector of labels, a mapping of names to labels, or collections "
            f"of names, not {type(result).__name__} of shape {getattr(result, 'shape', ())}."
        )
    if len(values) != network.n_nodes:
        raise ValueError(f"method returned {len(values)} labels for {network.n_nodes} variables.")
    series = pd.Series(values, dtype=object)
    if unlabeled_names := [network.names[i] for i in np.flatnonzero(series.isna()).tolist()]:
        raise ValueError(
            f"method returned no label for {format_names(unlabeled_names)}. Use the label "
            f"{UNASSIGNED_LABEL} for a variable that is in no module."
        )
    return partition.isolate_nodes(series.factorize()[0], np.array(series == UNASSIGNED_LABEL))


def _is_collection(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


def _is_vector(values: Any) -> bool:
    return getattr(values, "ndim", 1) == 1


def _sort_by_variable(
    pairs: Iterable[tuple[Any, Any]], network: Network, default: Any
) -> list[Any]:
    """Return the labels of (name, label) pairs in the order of the variables."""
    names, labels = list(map(str, network.names)), {}
    for name, label in pairs:
        if str(name) in labels:
            raise ValueError(f"method returned the variable {name!r} more than once.")
        labels[str(name)] = label
    if unknown_names := sorted(labels.keys() - set(names)):
        raise ValueError(
            f"method returned names that are not variables: {format_names(unknown_names)}."
        )
    return [labels.get(name, default) for name in names]

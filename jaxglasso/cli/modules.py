"""The flags that replace the modules of a selection."""

from argparse import Namespace
from dataclasses import replace
from operator import attrgetter

from jaxglasso.networks.module_detection import detect_modules
from jaxglasso.networks.network import Network
from jaxglasso.selection.result import Selection
from jaxglasso.utils.errors import DataWarning, emit_warning

MODULE_FLAG_NAMES = ("markov_time", "multilevel", "positive_edges", "min_module_size")


def get_module_flags(arguments: Namespace) -> dict[str, float | bool]:
    """Return the module flags that are given."""
    return {name: value for name in MODULE_FLAG_NAMES if (value := getattr(arguments, name))}


def partition_network(network: Network, arguments: Namespace) -> Network:
    """Apply the flags. --min-module-size alone dissolves modules without running Infomap."""
    flags = get_module_flags(arguments)
    if not flags:
        return network
    return detect_modules(
        network,
        markov_time=arguments.markov_time or 1.0,
        two_level=not arguments.multilevel,
        edge_sign="positive" if arguments.positive_edges else "both",
        min_size=arguments.min_module_size or 1,
        method=attrgetter("labels") if list(flags) == ["min_module_size"] else None,
        seed=arguments.seed,
    )


def partition_selection(selection: Selection, arguments: Namespace) -> Selection:
    """Apply the flags, unless the criterion found no support for modules."""
    if selection.supported:
        return replace(selection, network=partition_network(selection.network, arguments))
    if get_module_flags(arguments) and selection.network.n_edges:
        emit_warning(
            "The module flags are not applied, because the data support no modules. To partition "
            "the network regardless, use --criterion ebic.",
            DataWarning,
        )
    return selection

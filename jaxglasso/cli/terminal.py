"""The descriptions of results that the commands print."""

import numpy as np

from jaxglasso.analysis.stability import StabilityResult
from jaxglasso.networks.network import Network
from jaxglasso.selection.result import Selection
from jaxglasso.utils.errors import format_names

MAX_PRINTED_MODULES, MAX_PRINTED_MEMBERS, MAX_PRINTED_CONDITIONS = 15, 10, 30


def print_settings(selection: Selection) -> None:
    """Print the choices that depend on the data."""
    print(f"Correlation: {selection.settings['covariance']}")
    if selection.settings["contiguous"]:
        print("Splits are contiguous in row order, as for a time series.")


def print_selection(selection: Selection) -> None:
    """Print the penalties, the number of edges and the modules."""
    network, criterion = selection.network, selection.criterion
    print_settings(selection)
    print(f"λ = {selection.lam:g} by the {criterion} criterion, with {network.n_edges:,} edges")
    if selection.mu is not None:
        print(f"μ = {selection.mu:g}, with {selection.rank} hidden factor(s)")
    if not selection.supported:
        print("No modules found.")
        return
    print(network.describe_modules())
    module_count = network.n_modules - network.n_singletons
    for module in range(min(module_count, MAX_PRINTED_MODULES)):
        members = [selection.names[index] for index in np.flatnonzero(network.labels == module)]
        print(f"  {module}: {format_names(members, MAX_PRINTED_MEMBERS)}")
    if module_count > MAX_PRINTED_MODULES:
        omitted_count = module_count - MAX_PRINTED_MODULES
        print(f"  and {omitted_count:,} more with 2 or more variables; see modules.csv")


def print_conditions(descriptions: dict[str, str]) -> None:
    """Print a line for each condition, with the number that its files have."""
    for number, (label, text) in enumerate(descriptions.items(), 1):
        if number > MAX_PRINTED_CONDITIONS:
            print(f"  and {len(descriptions) - number + 1:,} more conditions; see summary.json")
            return
        print(f"  {number}. {label!r}: {text}")


def describe_network(network: Network) -> str:
    """Count the edges and the modules."""
    return f"{network.n_edges:,} edges, {network.describe_modules()}"


def print_stability(result: StabilityResult) -> None:
    """Print the CS coefficient of each measure."""
    print("CS coefficients (interpret a measure at 0.25 or more, and preferably 0.5):")
    for measure, value in result.cs_coefficient.items():
        print(f"  {measure}: {value:.2f}")

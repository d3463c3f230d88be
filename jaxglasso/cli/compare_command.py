"""`jaxglasso compare`: the permutation test of two groups' networks."""

import re
from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from jaxglasso.analysis.comparison import ComparisonResult, compare_networks
from jaxglasso.cli import node_table, outputs, terminal
from jaxglasso.cli.conditions import collect_row_options, pair_rows, split_by_condition
from jaxglasso.cli.execution import Job, Results, execute_command
from jaxglasso.cli.inputs import InputTable, read_attribute_table, read_input_table, read_weights
from jaxglasso.cli.modules import partition_network
from jaxglasso.cli.request import collect_options, compute_request_hash, flatten_lams
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.filesystem import get_name

SIGNIFICANCE_LEVEL = 0.05
MAX_PRINTED_EDGES = 10
PARAMETER_NAME_PATTERN = re.compile(r"(?<![\w'\"])X([12])(?![\w'\"])")  # a variable is in quotes


def run_comparison(arguments: Namespace) -> None:
    """Read the two groups, and test their differences."""
    execute_command(arguments, _prepare_job)


def _prepare_job(arguments: Namespace) -> Job:
    parts = _read_groups(arguments)
    labels, (X1, X2) = list(parts), (part.X for part in parts.values())
    attributes = read_attribute_table(arguments.node_attributes, list(X1.columns))
    options = collect_options(
        arguments,
        weights=read_weights(arguments.weights, list(X1.columns)),
        gamma=arguments.gamma,
        lams=flatten_lams(arguments.lams),
        **collect_row_options(parts),
    )

    def compute_results(client: Any) -> Results:
        try:
            result = compare_networks(
                X1, X2, arguments.permutations, arguments.paired, client=client, **options
            )
        except ValueError as error:
            message = PARAMETER_NAME_PATTERN.sub(
                lambda match: f"group {labels[int(match[1]) - 1]!r}", str(error)
            )
            raise ValueError(message.replace("paired=True", "--paired")) from None
        networks = tuple(partition_network(network, arguments) for network in result.networks)
        result = replace(result, networks=networks)
        _print_result(result, labels)
        results = _collect_results(result, parts, attributes, arguments)
        results.summary["settings"] = {
            name: value
            for name, value in options.items()
            if name not in ("weights", "groups", "covariates", "checkpoint")
        } | {"groups": arguments.groups, "covariates": arguments.covariates}
        return results

    request_hash = compute_request_hash(
        X1, arguments, options, second_table=X2, node_attributes=attributes, conditions=labels
    )
    return Job(request_hash, compute_results)


def _read_groups(arguments: Namespace) -> dict[str, InputTable]:
    """Return the two groups by their labels. With --paired, their rows are in the same order."""
    if arguments.by is None:
        paths = arguments.table, arguments.second_table
        tables = [read_input_table(path, arguments) for path in paths]
        candidates = (tuple(map(get_name, paths)), paths, ("first", "second"))
        labels = next(pair for pair in candidates if pair[0] != pair[1])
    else:
        table = read_input_table(arguments.table, arguments)
        parts = split_by_condition(table, arguments.by, arguments.conditions)
        labels, tables = list(parts), list(parts.values())
        if len(parts) > 2:
            raise ValueError(
                f"compare takes two groups, but the column {arguments.by!r} has {len(parts):,} "
                f"values: {format_names(labels)}. Name two of them in --conditions."
            )
    if arguments.paired:
        tables[1], key_name = pair_rows(*tables)
        print(f"The rows are paired by {key_name}.")
    return dict(zip(labels, tables, strict=True))


def _print_result(result: ComparisonResult, labels: list[str]) -> None:
    print("Groups:")
    terminal.print_conditions(
        {
            label: f"λ = {lam:.3g}, {terminal.describe_network(network)}"
            for label, lam, network in zip(labels, result.lams, result.networks, strict=True)
        }
    )
    print(
        f"Structure: p = {result.structure_p_value:.3g}, for a largest edge difference of "
        f"{result.structure_difference:.3f}, from {result.n_permutations:,} permutations"
    )
    print(
        f"Global strength: p = {result.strength_p_value:.3g}, for a difference of "
        f"{result.strength_difference:.3f}"
    )
    edges: Any = result.significant_edges(SIGNIFICANCE_LEVEL)
    print(f"Edges that differ at adjusted p ≤ {SIGNIFICANCE_LEVEL}: {len(edges):,}")
    for edge in edges.head(MAX_PRINTED_EDGES).itertuples():
        print(
            f"  {edge.source!r} - {edge.target!r}: {edge.first:.3f} and {edge.second:.3f}, "
            f"adjusted p = {edge.adjusted_p_value:.3g}"
        )
    if len(edges) > MAX_PRINTED_EDGES:
        print(f"  and {len(edges) - MAX_PRINTED_EDGES:,} more; see edges.csv")


def _collect_results(
    result: ComparisonResult,
    parts: dict[str, InputTable],
    attributes: pd.DataFrame | None,
    arguments: Namespace,
) -> Results:
    from jaxglasso.cli import figures

    labels, node_tables, graphml_writers, condition_summaries = list(parts), [], {}, []
    for index, (network, part) in enumerate(zip(result.networks, parts.values(), strict=True)):
        nodes = node_table.create_node_table(network, arguments.centralities)
        node_tables.append(node_table.add_attribute_columns(nodes, attributes))
        graphml_name = outputs.name_condition_file("network", index, "graphml")
        graphml_writers[graphml_name] = outputs.create_graphml_writer(network, node_tables[-1])
        condition_summaries.append(
            {
                "condition": labels[index],
                "n_samples": len(part.X),
                "missing_cells": int(np.isnan(part.X.to_numpy()).sum()),
                "n_edges": network.n_edges,
                "n_modules": network.n_modules,
                "n_alone": network.n_singletons,
                "graphml": graphml_name,
            }
        )
    writers = outputs.create_csv_writers(
        modules=outputs.stack_tables(labels, [network.modules() for network in result.networks]),
        nodes=outputs.stack_tables(labels, node_tables),
        edges=result.edges(),
    )
    titles = labels if arguments.by is None else [f"{arguments.by} = {label}" for label in labels]
    writers["report.png"] = partial(figures.write_comparison, result, titles)
    summary = result.summary() | {
        "n_significant_edges": len(result.significant_edges(SIGNIFICANCE_LEVEL)),
        "conditions": condition_summaries,
    }
    return Results(list(result.networks), summary, writers | graphml_writers)

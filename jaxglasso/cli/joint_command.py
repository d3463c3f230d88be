"""`jaxglasso run --joint`: the networks of several conditions."""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from jaxglasso.analysis.eigengenes import compute_eigengene_correlations
from jaxglasso.cli import node_table, outputs, terminal
from jaxglasso.cli.conditions import collect_row_options, split_by_condition
from jaxglasso.cli.execution import Job, Results, execute_command
from jaxglasso.cli.inputs import read_attribute_table, read_input_table, read_weights
from jaxglasso.cli.modules import partition_selection
from jaxglasso.cli.request import (
    collect_options,
    compute_request_hash,
    flatten_lams,
    resolve_criterion,
)
from jaxglasso.selection.joint import select_joint
from jaxglasso.selection.joint_result import JointSelection

CONDITION_SUMMARY_KEYS = (
    "n_samples", "missing_cells", "supported", "n_edges", "n_modules", "n_alone",
)  # fmt: skip


def run_joint(arguments: Namespace) -> None:
    """Read the file `arguments.table`, and analyze its conditions together."""
    execute_command(arguments, _prepare_job)


def _prepare_job(arguments: Namespace) -> Job:
    criterion, table = resolve_criterion(arguments), read_input_table(arguments.table, arguments)
    parts = split_by_condition(table, arguments.joint, arguments.conditions)
    tables, names = {label: part.X for label, part in parts.items()}, list(table.X.columns)
    print(f"Conditions of {arguments.joint!r}, in order:")
    terminal.print_conditions({label: f"{len(X):,} samples" for label, X in tables.items()})
    attributes = read_attribute_table(arguments.node_attributes, names)
    options = collect_options(
        arguments,
        weights=read_weights(arguments.weights, names),
        penalty=arguments.joint_penalty or "group",
        lams=flatten_lams(arguments.lams),
        lams_joint=flatten_lams(arguments.lams_joint),
        **collect_row_options(parts),
    )
    del options["solver"]

    def compute_results(client: Any) -> Results:
        result = select_joint(tables, criterion, client=client, **options)
        result = replace(
            result, selections=[partition_selection(item, arguments) for item in result]
        )
        _print_result(result)
        return _collect_results(list(tables.values()), result, attributes, arguments)

    conditions = [list(tables), table.conditions]
    request_hash = compute_request_hash(
        table.X, arguments, options, node_attributes=attributes, conditions=conditions
    )
    return Job(request_hash, compute_results)


def _print_result(result: JointSelection) -> None:
    summary = result.summary()
    terminal.print_settings(result.selections[0])
    print(
        f"λ = {result.lam:g} and λ_joint = {result.lam_joint:g} ({result.penalty} penalty) by the "
        f"{summary['criterion']} criterion"
    )
    descriptions = (terminal.describe_network(selection.network) for selection in result)
    terminal.print_conditions(dict(zip(result.conditions, descriptions, strict=True)))
    print(
        f"{summary['n_shared_edges']:,} edges are shared by all conditions, and "
        f"{summary['n_differing_edges']:,} differ."
    )


def _collect_results(
    tables: list[pd.DataFrame],
    result: JointSelection,
    attributes: pd.DataFrame | None,
    arguments: Namespace,
) -> Results:
    from jaxglasso.cli import figures

    node_tables, condition_writers, condition_summaries = [], {}, []
    for index, (X, selection) in enumerate(zip(tables, result, strict=True)):
        nodes = node_table.create_node_table(selection.network, arguments.centralities)
        nodes["eigengene_correlation"] = compute_eigengene_correlations(X, selection)
        node_tables.append(node_table.add_attribute_columns(nodes, attributes))
        graphml_name = outputs.name_condition_file("network", index, "graphml")
        selection_name = outputs.name_condition_file("selection", index, "npz")
        condition_writers[graphml_name] = outputs.create_graphml_writer(selection, node_tables[-1])
        condition_writers[selection_name] = selection.save
        values = selection.summary()
        condition_summaries.append(
            {"condition": result.conditions[index]}
            | {key: values[key] for key in CONDITION_SUMMARY_KEYS}
            | {"graphml": graphml_name, "selection": selection_name}
        )

    stack_tables = partial(outputs.stack_tables, result.conditions)
    writers = outputs.create_csv_writers(
        modules=stack_tables([selection.modules() for selection in result]),
        nodes=stack_tables(node_tables),
        edges=stack_tables([outputs.create_edge_table(item, arguments.refit) for item in result]),
        shared_edges=result.shared_edges().drop(columns="shared"),
        differing_edges=result.differing_edges().drop(columns="shared"),
        scores=pd.DataFrame(result.grid, columns=pd.Index(["lam", "lam_joint", "score"])),
    )
    titles = [f"{arguments.joint} = {label}" for label in result.conditions]
    writers["report.png"] = partial(figures.write_comparison, list(result), titles)
    settings = [selection.settings for selection in result]
    summary = result.summary() | {
        "supported": any(selection.supported for selection in result),
        "unconverged": result.selections[0].unconverged,
        "conditions": condition_summaries,
        "settings": {
            key: value
            for key, value in settings[0].items()
            if key not in CONDITION_SUMMARY_KEYS and all(item[key] == value for item in settings)
        },
    }
    return Results([item.network for item in result], summary, writers | condition_writers)

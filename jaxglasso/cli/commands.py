"""`jaxglasso demo`, and `jaxglasso run` for one network."""

import hashlib
import time
from argparse import Namespace
from functools import partial
from typing import Any

import pandas as pd

from jaxglasso.analysis.bootstrap import BootstrapResult, bootstrap
from jaxglasso.analysis.eigengenes import compute_eigengene_correlations
from jaxglasso.analysis.stability import StabilityResult, compute_stability
from jaxglasso.cli import node_table, outputs, terminal
from jaxglasso.cli.execution import Job, Results, execute_command
from jaxglasso.cli.inputs import InputTable, read_attribute_table, read_input_table, read_weights
from jaxglasso.cli.modules import get_module_flags, partition_network, partition_selection
from jaxglasso.cli.request import (
    collect_options,
    compute_request_hash,
    flatten_lams,
    resolve_criterion,
)
from jaxglasso.datasets import make_modular
from jaxglasso.selection.result import Selection
from jaxglasso.selection.select import select
from jaxglasso.sweep.checkpoint import compute_digest
from jaxglasso.utils.errors import DataWarning, emit_warning
from jaxglasso.utils.filesystem import Location, join_location

DEMO_MODULE_COVARIANCE = 0.6
MIN_RELIABLE_SUBSAMPLE_COUNT = 200  # 20 at each drop fraction, to resolve a probability of 95%
CHECKPOINT_HASH_LENGTH = 8  # hexadecimal digits


def run_demo(arguments: Namespace) -> None:
    """Analyze synthetic data, and compare the modules with the planted ones."""
    from sklearn.metrics import adjusted_mutual_info_score

    start_time = time.perf_counter()
    X, planted_labels, _ = make_modular(c=DEMO_MODULE_COVARIANCE, seed=arguments.seed)
    print("Generated 100 samples of 100 variables in 10 planted modules.")
    table = InputTable(pd.DataFrame(X).add_prefix("x"))
    results = execute_command(arguments, partial(_prepare_job, table=table))
    ami = adjusted_mutual_info_score(planted_labels, results.networks[0].labels)
    print(f"AMI with the planted modules: {ami:.3f}")
    print(f"Time: {time.perf_counter() - start_time:.1f} s, compilation included")


def run_table(arguments: Namespace) -> None:
    """Read and analyze the file `arguments.table`."""
    execute_command(arguments, _prepare_job)


def _prepare_job(arguments: Namespace, table: InputTable | None = None) -> Job:
    criterion, lams = resolve_criterion(arguments), flatten_lams(arguments.lams)
    table = table or read_input_table(arguments.table, arguments)
    X, names = table.X, list(table.X.columns)
    weights = read_weights(arguments.weights, names)
    attributes = read_attribute_table(arguments.node_attributes, names)
    options = collect_options(arguments, weights=weights, **table.get_row_options())

    def compute_results(client: Any) -> Results:
        selection = select(X, criterion, lams, arguments.splits, client=client, **options)
        selection = partition_selection(selection, arguments)
        terminal.print_selection(selection)
        return _analyze_selection(X, selection, attributes, arguments, client)

    request_hash = compute_request_hash(X, arguments, options, node_attributes=attributes)
    return Job(request_hash, compute_results)


def _analyze_selection(
    X: pd.DataFrame,
    selection: Selection,
    attributes: pd.DataFrame | None,
    arguments: Namespace,
    client: Any,
) -> Results:
    """Compute the node statistics, and refit and resample if requested."""
    from jaxglasso.cli import figures

    network, summary = selection.network, selection.summary()
    edges = outputs.create_edge_table(selection, arguments.refit)
    nodes = node_table.create_node_table(network, arguments.centralities)
    nodes["eigengene_correlation"] = compute_eigengene_correlations(
        X if arguments.n_samples is None else None, selection
    )
    tables = {"scores": outputs.create_score_table(selection)}
    figure_writers = {"report.png": partial(figures.write_report, selection)}
    if selection.mu is not None:
        tables["loadings"] = selection.loadings.reset_index()

    measures = []
    if arguments.bootstrap or arguments.stability:
        measures = node_table.choose_resampled_measures(network, arguments.centralities)
    if arguments.bootstrap:
        bootstrap_result = _run_bootstrap(X, selection, arguments, client)
        tables["bootstrap"] = bootstrap_result.edges()
        nodes = node_table.add_bootstrap_columns(nodes, bootstrap_result, measures)
    if arguments.stability:
        stability = _run_stability(X, selection, measures, arguments, client)
        terminal.print_stability(stability)
        tables["stability"], summary["cs_coefficient"] = stability.table(), stability.cs_coefficient
        figure_writers["stability.png"] = partial(figures.write_stability, stability)

    nodes = node_table.add_attribute_columns(nodes, attributes)
    writers = {
        **outputs.create_csv_writers(modules=network.modules(), nodes=nodes, edges=edges, **tables),
        **figure_writers,
        "network.graphml": outputs.create_graphml_writer(selection, nodes),
        "selection.npz": selection.save,
    }
    summary["settings"] = selection.settings | {"lams": selection.lams.tolist()}
    return Results([network], summary, writers)


def _run_bootstrap(
    X: pd.DataFrame, selection: Selection, arguments: Namespace, client: Any
) -> BootstrapResult:
    suffix = "-reselect" if arguments.reselect else ""
    has_other_modules = selection.supported and get_module_flags(arguments)
    return bootstrap(
        X,
        selection,
        arguments.bootstrap,
        reselect=arguments.reselect,
        modules=partial(partition_network, arguments=arguments) if has_other_modules else None,
        checkpoint=_locate_checkpoint(arguments, "bootstrap", selection, suffix),
        client=client,
    )


def _run_stability(
    X: pd.DataFrame, selection: Selection, measures: list[str], arguments: Namespace, client: Any
) -> StabilityResult:
    if arguments.stability < MIN_RELIABLE_SUBSAMPLE_COUNT:
        emit_warning(
            f"With --stability under {MIN_RELIABLE_SUBSAMPLE_COUNT}, the CS coefficients tend to "
            "be too high. Use 1000 for a publication.",
            DataWarning,
        )
    # The records depend on the modules and the measures, which flags change after the selection.
    text = f"{compute_digest(selection.labels)} {sorted(measures)}"
    suffix = f"-{hashlib.sha256(text.encode()).hexdigest()[:CHECKPOINT_HASH_LENGTH]}"
    checkpoint = _locate_checkpoint(arguments, "stability", selection, suffix)
    return compute_stability(
        X, selection, arguments.stability, measures=measures, checkpoint=checkpoint, client=client
    )


def _locate_checkpoint(
    arguments: Namespace, analysis: str, selection: Selection, suffix: str
) -> Location | None:
    """Return the subdirectory of an analysis. More splits can select other penalties."""
    if arguments.checkpoint is None:
        return None
    penalties = "-".join(f"{lam:g}" for lam in (selection.lam, selection.mu) if lam is not None)
    return join_location(arguments.checkpoint, f"{analysis}-{penalties}{suffix}")

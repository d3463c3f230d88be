"""The sweep that every resampling analysis runs: one network for each part of each split."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jaxglasso.execution.problem import WarmStart
from jaxglasso.models.graphical_lasso import GraphicalLasso
from jaxglasso.networks.network import Network, convert_to_network
from jaxglasso.networks.partition import FINAL_TRIAL_COUNT, find_partition
from jaxglasso.networks.worker import NetworkScorer, encode_edges
from jaxglasso.sweep.dataset import PreparedDataset
from jaxglasso.sweep.job import SweepJob
from jaxglasso.sweep.options import Options
from jaxglasso.sweep.runner import SweepOptions, run_sweep
from jaxglasso.sweep.scorer import Scorer
from jaxglasso.sweep.sources import ResampledCorrelations
from jaxglasso.utils.array_types import LamGrid, Record, SquareMatrix
from jaxglasso.utils.errors import emit_convergence_warning

SCORER_NAME = "resample"


class PenaltyRule(NamedTuple):
    """One fixed λ, or the grid from which each fit's λ is selected by EBIC."""

    lams: LamGrid
    gamma: float | None = None  # None for a fixed λ

    def describe_identity(self) -> Any:
        """Return the rule as a checkpoint stores it. The grid has its own hash there."""
        return self.lams.item() if self.gamma is None else f"EBIC(gamma={self.gamma})"

    def get_lam(self, record: Record, part: int = 0) -> float:
        """Return the λ of one part of a split."""
        return float(self.lams[0] if self.gamma is None else record["lam"][part])


def create_job(
    dataset: PreparedDataset, source: ResampledCorrelations | None, rule: PenaltyRule
) -> SweepJob:
    """Return the job that keeps the edges of each part of each split, or else of the full data."""
    _check_model(dataset, rule)
    if source is None:
        problem, label = dataset.create_full_data_problem(rule.lams), "whole"
    else:
        problem, label = dataset.create_problem(rule.lams), source.splitter.label
    matrices = source or dataset.create_full_data_source()
    scorer = Scorer(score_networks=encode_edges, solves_test=matrices.part_count > 1)
    return SweepJob(
        label=label,
        problem=problem._replace(ebic_gamma=rule.gamma),
        source=matrices,
        scorers={SCORER_NAME: scorer},
        threshold=dataset.threshold,
        seed=dataset.seed,
        format_record=_format_record,
    )


def _check_model(dataset: PreparedDataset, rule: PenaltyRule) -> None:
    model = dataset.model
    if model.second_lam_name and dataset.second_lam is None:
        raise ValueError(
            f'The model "{model.name}" needs {model.second_lam_name} here. select(X, '
            f'model="{model.name}") chooses one, and stores it in its settings.'
        )
    if rule.gamma is not None and "ebic" not in (model.criterion_names or ["ebic"]):
        raise ValueError(f'The model "{model.name}" has no likelihood, so EBIC cannot select λ.')


def fit_full_data(
    dataset: PreparedDataset, job: SweepJob, lam: float, split_count: int
) -> tuple[SweepJob, SquareMatrix]:
    """Return `job`, which at a fixed λ starts from the fit of all rows, and its precision."""
    problem = job.create_shared_problem(split_count)
    fit = dataset.solve_full_data(lam, problem.batch_size)
    if problem.ebic_gamma is None and dataset.model == GraphicalLasso():
        matrices = dataset.S, fit.covariance, fit.precision
        warm_start = WarmStart(*(np.asarray(item)[None] for item in matrices))
        problem = problem._replace(warm_start=warm_start)
    return job._replace(problem=problem), np.asarray(fit.precision)


def create_reference_network(
    dataset: PreparedDataset, precision: SquareMatrix, selection: Any, modules: Any
) -> Network:
    """Return the network of all rows, with the modules of `modules`, `selection` or Infomap."""
    network = convert_to_network(precision, dataset.names, dataset.threshold)
    if selection is None:
        labels = find_partition(network, dataset.seed, FINAL_TRIAL_COUNT)
    else:
        labels = selection.labels
    network = replace(network, labels=labels)
    return network if modules is None else call_modules(modules, network)


def call_modules(modules: Any, network: Network) -> Network:
    """Return `network` with the partition of the caller's function."""
    result = modules(network) if callable(modules) else None
    if not isinstance(result, Network) or result.n_nodes != network.n_nodes:
        raise ValueError(
            "modules must be a function that returns its Network with other modules, such as "
            "lambda network: detect_modules(network, markov_time=0.8)."
        )
    return replace(network, labels=result.labels, levels=result.levels)


def run_job(
    job: SweepJob,
    split_count: int,
    dataset: PreparedDataset,
    options: Options,
    identity: dict[str, Any],
    score_networks: NetworkScorer = encode_edges,
) -> list[Record]:
    """Return each split's scores, "unconverged" and, if selected, "lam". Warn about failed fits."""
    scorer = job.scorers[SCORER_NAME]._replace(score_networks=score_networks)
    job = job._replace(scorers={SCORER_NAME: scorer})
    directory = options.checkpoint
    checkpoint = None if directory is None else dataset.open_checkpoint(directory, identity)
    records = run_sweep(
        job, split_count, SweepOptions(checkpoint, options.client, options.progress)
    )
    failure_count = sum(bool(record["unconverged"]) for record in records)
    if failure_count == split_count:
        raise ArithmeticError("No resample converged. Use a larger λ, or raise max_iter or tol.")
    if failure_count:
        emit_convergence_warning(f"{failure_count} resamples did not converge and were excluded.")
    return records


def validate_level(level: float) -> float:
    """Return the level of an interval as a float, or raise `ValueError`."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, not {level}.")
    return float(level)


def compute_interval(values: np.ndarray, level: float) -> np.ndarray:
    """Return the lower and the upper percentile along the last axis of `values`, without NaN."""
    quantile = np.nanquantile if np.isnan(values).any() else np.quantile  # the latter is vectorized
    return quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=-1)


def _format_record(record: Record) -> Record:
    """Remove the axis of λ and the scorer's name, as in checkpoint format 1."""
    arrays = {
        key.removeprefix(f"{SCORER_NAME}."): value[0]
        for key, value in record.items()
        if key not in ("converged", "unconverged")
    }
    return arrays | {"unconverged": record["unconverged"]}

"""The sweeps of a criterion, and their statistics on a grid that grows."""

from typing import Any, NamedTuple

import numpy as np

from jaxglasso.selection.criterion import Criterion
from jaxglasso.selection.criterion_types import SweepStatistics
from jaxglasso.sweep.dataset import PreparedDataset
from jaxglasso.sweep.job import SweepJob
from jaxglasso.sweep.runner import SweepOptions, run_sweep
from jaxglasso.sweep.splitters import validate_split_sizes
from jaxglasso.utils.array_types import LamGrid, Record
from jaxglasso.utils.errors import emit_convergence_warning
from jaxglasso.utils.memory import check_sweep_size

MIN_CONVERGED_FRACTION = 0.9  # of the splits at a λ, for that λ to be eligible
BYTES_PER_SCORE = 16
FULL_DATA_LABEL, FULL_DATA_IDENTITY = "whole", "Scheme()"  # as stored in checkpoint format 1


class Sweep(NamedTuple):
    """A job and its number of splits."""

    job: SweepJob
    split_count: int
    identity: str


class GridStatistics:
    """The records of `sweeps` at each point so far, by ascending λ and then second penalty."""

    def __init__(self, sweeps: dict[str, Sweep], name: str, options: SweepOptions) -> None:
        self._sweeps, self._name, self._options = sweeps, name, options
        self._records: dict[str, Record] = {kind: {} for kind in sweeps}
        job, split_count, _ = next(iter(sweeps.values()))  # the largest sweep
        self.batch_size = job.create_shared_problem(1 if options.client else split_count).batch_size
        self.lams, self.second_lams, self.unconverged_count = np.zeros(0), np.zeros(0), 0

    def add_points(self, lams: LamGrid, second_lams: LamGrid | None = None) -> None:
        """Run the sweeps at `lams`, by default with the second penalty of their jobs."""
        all_lams = np.append(self.lams, lams)
        all_second_lams = np.append(
            self.second_lams, 0 * lams if second_lams is None else second_lams
        )
        order = np.lexsort((all_second_lams, all_lams))
        for (job, split_count, _), statistics in zip(
            self._sweeps.values(), self._records.values(), strict=True
        ):
            check_sweep_size(split_count, len(order), BYTES_PER_SCORE)
            problem = job.problem.replace_lams(lams, second_lams)
            job = job._replace(problem=problem._replace(batch_size=self.batch_size))
            records = run_sweep(job, split_count, self._options)
            self.unconverged_count += sum(int(record.pop("unconverged")) for record in records)
            for key in records[0]:
                values = np.stack([record[key] for record in records])
                if key in statistics:
                    values = np.concatenate([statistics[key], values], axis=1)
                statistics[key] = values[:, order]
        self.lams, self.second_lams = all_lams[order], all_second_lams[order]

    def get_statistics(self, dataset: Any) -> SweepStatistics:
        """Return the statistics as a criterion receives them."""
        records: dict[str, Record] = {"splits": {}, "full_data": {}}
        is_eligible, name = np.ones(len(self.lams), bool), self._name
        for kind, statistics in self._records.items():
            if f"{name}.converged" in statistics:
                raise ValueError(f'The scorer of {name} uses the reserved key "converged".')
            records[kind] = {key.removeprefix(f"{name}."): rows for key, rows in statistics.items()}
            is_eligible &= statistics["converged"].mean(axis=0) >= MIN_CONVERGED_FRACTION
        check_any_eligible(is_eligible)
        full_data = {key: rows[0] for key, rows in records["full_data"].items()}
        return SweepStatistics(self.lams, records["splits"], full_data, is_eligible, dataset)

    def warn_about_unconverged_fits(self) -> None:
        """Say how many fits were excluded, if any were."""
        if self.unconverged_count:
            emit_convergence_warning(
                f"{self.unconverged_count} fits did not converge, and were excluded."
            )


def describe_job(
    criterion: Criterion, sweeps: dict[str, Sweep], lams: LamGrid | None
) -> dict[str, Any]:
    """Return the entries of a checkpoint's identity that a search adds. `lams` is the caller's."""
    return {
        "criteria": [criterion.format_identity()],
        "splits": [sweep.identity for sweep in sweeps.values()],
        "lams": "default" if lams is None else np.unique(lams).tolist(),
    }


def create_sweeps(
    dataset: PreparedDataset, criterion: Criterion, lams: LamGrid, n_splits: int | None
) -> dict[str, Sweep]:
    """Return the sweep over "splits" and the one over "full_data", if the criterion needs it."""
    problem, sweeps = dataset.create_full_data_problem(lams), {}
    source = dataset.create_full_data_source()
    job = SweepJob(FULL_DATA_LABEL, problem, source, {}, dataset.threshold, dataset.seed)
    if scorer := criterion.create_split_scorer(dataset):
        splitter, split_count = criterion.create_splitter(dataset, n_splits)
        if split_count:
            if len(dataset.X) == 0:
                raise ValueError(
                    'A covariance matrix cannot be split: use "contrast" without n_splits, "ebic" '
                    'or "bayes" with it; for the model "neighborhood", only "bayes".'
                )
            validate_split_sizes(splitter, dataset.units, dataset.seed, split_count)
            split_job = job._replace(
                label=splitter.label,
                problem=dataset.create_problem(lams),
                source=dataset.create_source(splitter),
                scorers={criterion.name: scorer},
            )
            if split_job.solved_part_count > split_job.source.part_count:
                raise ValueError(
                    f"solves_test needs a test part, which {splitter.label} do not have."
                )
            sweeps["splits"] = Sweep(split_job, split_count, splitter.identity)
    if scorer := criterion.create_full_data_scorer(dataset):
        if scorer.solves_test:
            raise ValueError("solves_test needs a test part, which the full data do not have.")
        if (order := scorer.variable_order) is not None:
            job = job._replace(
                problem=problem._replace(weights=problem.weights.reorder_variables(order)),
                source=dataset.create_full_data_source(order),
            )
        job = job._replace(scorers={criterion.name: scorer})
        sweeps["full_data"] = Sweep(job, 1, FULL_DATA_IDENTITY)
    if not sweeps:
        raise TypeError(
            f"{type(criterion).__name__} must return a Scorer from create_split_scorer or from "
            "create_full_data_scorer."
        )
    return sweeps


def check_any_eligible(is_eligible: np.ndarray) -> None:
    """Raise if no point of the grid can be chosen."""
    if not is_eligible.any():
        raise ArithmeticError(
            "The fits converged at no λ of the grid, so none can be chosen. Use larger λ, or raise "
            "max_iter or tol."
        )

"""The search of a selection: sweep a grid, extend it, and fit all rows at the chosen λ."""

from dataclasses import replace
from typing import Any

import numpy as np

from jaxglasso.execution.fit import Fit
from jaxglasso.models.registry import get_model
from jaxglasso.networks.network import convert_to_network
from jaxglasso.selection.criteria.ebic import EBIC
from jaxglasso.selection.criterion import Criterion
from jaxglasso.selection.criterion_types import CriterionResult
from jaxglasso.selection.grid_statistics import (
    GridStatistics,
    check_any_eligible,
    create_sweeps,
    describe_job,
)
from jaxglasso.selection.pair_search import PAIR_CRITERION_NAMES, search_pairs
from jaxglasso.selection.result import Selection
from jaxglasso.sweep.dataset import PreparedDataset, prepare_dataset
from jaxglasso.sweep.options import Options
from jaxglasso.sweep.runner import SweepOptions
from jaxglasso.utils.array_types import LamGrid
from jaxglasso.utils.errors import DataWarning, emit_warning
from jaxglasso.utils.filesystem import join_location
from jaxglasso.utils.validation import validate_lams, validate_split_count

PAIR_DIRECTORY_NAME = "pairs"  # of the checkpoint of the search for a second penalty


def run_search(
    X: Any, criterion: Criterion, lams: Any, n_splits: int | None, options: Options
) -> Selection:
    """Validate the arguments of `select`, and return its result."""
    if n_splits is not None:
        validate_split_count(n_splits, "n_splits", minimum=1)
    lams = None if lams is None else validate_lams(lams)
    model = get_model(options.model)
    if criterion.name not in (model.criterion_names or [criterion.name]):
        raise ValueError(
            f'The model "{model.name}" has no likelihood, so criterion must be one of '
            f"{', '.join(model.criterion_names or [])}; not {criterion.name}."
        )
    dataset = prepare_dataset(
        X, options, criterion.max_serial_dependence, criterion.default_options
    )
    if model.second_lam_name and dataset.second_lam is None:
        dataset = _choose_second_lam(dataset, criterion, lams, n_splits, options)
    return GridSearch(dataset, criterion, lams, n_splits, options).create_selection()


def _choose_second_lam(
    dataset: PreparedDataset,
    criterion: Criterion,
    lams: LamGrid | None,
    n_splits: int | None,
    options: Options,
) -> PreparedDataset:
    """Search both penalties by `criterion` if it compares likelihoods, or else by the EBIC."""
    if criterion.name not in PAIR_CRITERION_NAMES:
        criterion, n_splits = EBIC(), None
    if options.checkpoint is not None:
        options = replace(
            options, checkpoint=join_location(options.checkpoint, PAIR_DIRECTORY_NAME)
        )
    grid, result = search_pairs([dataset], criterion, (lams, None), n_splits, options)
    return dataset._replace(second_lam=float(grid.second_lams[result.lam_index]))


class GridSearch:
    """The statistics of a criterion on its grid."""

    def __init__(
        self,
        dataset: PreparedDataset,
        criterion: Criterion,
        user_lams: LamGrid | None,
        n_splits: int | None,
        options: Options,
    ) -> None:
        self._dataset, self._criterion, self._user_lams = dataset, criterion, user_lams
        self._options = options
        lams = np.unique(criterion.create_grid(dataset) if user_lams is None else user_lams)
        sweeps, checkpoint = create_sweeps(dataset, criterion, lams, n_splits), None
        if options.checkpoint is not None:
            identity = describe_job(criterion, sweeps, user_lams)
            checkpoint = dataset.open_checkpoint(
                options.checkpoint, identity, criterion.former_identity
            )
        sweep_options = SweepOptions(checkpoint, options.client, options.progress)
        self._grid = grid = GridStatistics(sweeps, criterion.name, sweep_options)
        grid.add_points(lams)
        while user_lams is None and len(
            lams := criterion.extend_grid(dataset, grid.get_statistics(dataset))
        ):
            grid.add_points(np.asarray(lams, float))
        grid.warn_about_unconverged_fits()
        self._lams = grid.lams

    def create_selection(self) -> Selection:
        """Let the criterion choose λ, and return the network of all rows there."""
        dataset, criterion = self._dataset, self._criterion
        result, fit = self._choose_converged_fit()
        lams = self._lams if self._user_lams is None else self._user_lams
        columns, lam = np.searchsorted(self._lams, lams), float(self._lams[result.lam_index])
        result = result._replace(scores=result.scores[:, columns], curve=result.curve[columns])
        unconverged_count = self._grid.unconverged_count
        selection = assemble_selection(
            dataset, criterion, result, lam, lams, fit, unconverged_count, self._options
        )
        self._warn_about_result(result._replace(supported=selection.supported))
        return selection

    def _choose_converged_fit(self) -> tuple[CriterionResult, Fit]:
        criterion, statistics = self._criterion, self._grid.get_statistics(self._dataset)
        while True:
            result = criterion.choose_lam(statistics)
            if not statistics.is_eligible[result.lam_index]:
                raise ArithmeticError(
                    f"The criterion {criterion.name} chose λ = {self._lams[result.lam_index]:g}, "
                    "at which the fits did not converge. choose_lam must respect is_eligible."
                )
            fit = self._dataset.solve_full_data(self._lams[result.lam_index], self._grid.batch_size)
            if np.asarray(fit.converged):
                return result, fit
            statistics.is_eligible[result.lam_index] = False
            check_any_eligible(statistics.is_eligible)

    def _warn_about_result(self, result: CriterionResult) -> None:
        if not result.supported:
            emit_warning(self._criterion.describe_lack_of_support(), DataWarning)
        elif (
            len(self._lams) > 1
            and result.lam_index in (0, len(self._lams) - 1)
            and result.labels is None  # a criterion with its own modules can tie up to the end
        ):
            lam = self._lams[result.lam_index]
            emit_warning(
                f"λ = {lam:g} is at an end of the grid, which may be too short.", DataWarning
            )


def assemble_selection(
    dataset: PreparedDataset,
    criterion: Criterion,
    result: CriterionResult,
    lam: float,
    lams: LamGrid,
    fit: Fit,
    unconverged_count: int,
    options: Options,
) -> Selection:
    """Find the modules of `fit`, and return it with the scores of `result`, which are at `lams`."""
    network = convert_to_network(fit.precision, dataset.names, dataset.threshold)
    result = result._replace(supported=bool(result.supported) and network.n_edges > 0)
    labels = criterion.find_modules(network, result, dataset.seed)
    if result.supported and not criterion.verify_modules(dataset, labels):
        result = result._replace(supported=False)
        labels = criterion.find_modules(network, result, dataset.seed)
    settings = dataset.describe_settings()
    inputs = {
        "weights": None if dataset.weights.is_scalar else dataset.weights.off_diagonal,
        "groups": None if options.groups is None else dataset.units.row_units,
        "covariance": dataset.method if callable(dataset.method) else None,
        "covariates": options.covariates,
    }
    return Selection(
        lam=lam,
        lams=lams,
        scores=result.scores,
        curve=result.curve,
        fit=fit,
        network=replace(network, labels=labels),
        supported=result.supported,
        criterion=criterion.name,
        correlation=dataset.S,
        unconverged=unconverged_count,
        # The dataset's keys come first, and take priority.
        settings=settings | criterion.get_parameters() | settings,
        curve_labels=criterion.get_curve_labels(),
        inputs={name: value for name, value in inputs.items() if value is not None},
    )

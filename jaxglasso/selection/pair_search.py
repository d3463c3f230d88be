"""The search for two penalties: a coarse grid, then a pattern search from its best point."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from jaxglasso.selection.criterion import Criterion, find_last_index
from jaxglasso.selection.criterion_types import CriterionResult, SweepStatistics
from jaxglasso.selection.grid_statistics import GridStatistics, Sweep, create_sweeps, describe_job
from jaxglasso.selection.grids import LAM_MAX_MARGIN, round_lams
from jaxglasso.selection.pattern_search import PatternSearch, Point
from jaxglasso.sweep.checkpoint import Checkpoint, compute_digest
from jaxglasso.sweep.dataset import PreparedDataset
from jaxglasso.sweep.options import Options
from jaxglasso.sweep.runner import SweepOptions
from jaxglasso.sweep.sources import GroupedSources
from jaxglasso.utils.array_types import LamGrid

POINTS_PER_DECADE = 16
# The longest and the shortest step, in points. A held-out likelihood is smoother, and costs more.
STEP_RANGES = {"ebic": (8, 1), "likelihood": (16, 2)}
PAIR_CRITERION_NAMES = tuple(STEP_RANGES)
DECADES = 4  # that a search can reach below the largest value
SECOND_LAM_DECADES = 2  # of the coarse grid
TIE_RTOL = 1e-6
MIN_SCALE = 1e-3  # for matrices without any correlation or difference


class _Axis(NamedTuple):
    """The descending values of one penalty, and the indices of the coarse grid."""

    values: LamGrid
    initial_indices: range


def search_pairs(
    datasets: Sequence[PreparedDataset],
    criterion: Criterion,
    user_grids: tuple[LamGrid | None, LamGrid | None],
    n_splits: int | None,
    options: Options,
) -> tuple[GridStatistics, CriterionResult]:
    """Return the points that were tried and the choice among them, for the datasets of a group."""
    lam_max = max(dataset.compute_lam_max_per_variable().max() for dataset in datasets)
    model = datasets[0].model
    second_scale = model.get_second_lam_scale(np.stack([item.S for item in datasets]))
    (max_step, min_step), is_ebic = STEP_RANGES[criterion.name], criterion.name == "ebic"
    lam_axis = _create_axis(lam_max, user_grids[0], max_step, datasets[0].grid_decades)
    second_axis = _create_axis(second_scale, user_grids[1], max_step, SECOND_LAM_DECADES)
    is_fixed = [grid is not None for grid in user_grids]
    points: list[Point] = list(product(lam_axis.initial_indices, second_axis.initial_indices))
    if is_ebic and not any(is_fixed) and (offset := model.ebic_diagonal_offset) is not None:
        indices = range(max_step // 2, lam_axis.initial_indices.stop, max_step // 2)
        points += [(index, index + round(offset * POINTS_PER_DECADE)) for index in indices]

    def get_penalties(points: list[Point]) -> np.ndarray:
        return np.array(sorted((lam_axis.values[i], second_axis.values[j]) for i, j in points))

    sweeps = _create_group_sweeps(datasets, criterion, get_penalties(points), n_splits)
    checkpoint = _open_checkpoint(datasets, describe_job(criterion, sweeps, user_grids[0]), options)
    sweep_options = SweepOptions(checkpoint, options.client, options.progress)
    grid = GridStatistics(sweeps, criterion.name, sweep_options)

    def evaluate_points(points: list[Point]) -> dict[Point, float]:
        grid.add_points(*get_penalties(points).T)
        curve = criterion.choose_lam(_combine_conditions(grid, datasets)).curve
        losses = np.nan_to_num(curve if is_ebic else -curve, nan=np.inf)
        rows = np.searchsorted(-lam_axis.values, -grid.lams).tolist()
        columns = np.searchsorted(-second_axis.values, -grid.second_lams).tolist()
        return dict(zip(zip(rows, columns, strict=True), losses, strict=True))

    shape = len(lam_axis.values), len(second_axis.values)
    search = PatternSearch(evaluate_points, shape, is_fixed)
    search.add_points(points)
    minimize_loss = search.minimize_rough_loss if is_ebic else search.minimize_smooth_loss
    minimize_loss(max_step, min_step)
    # Without any factor or difference left, the score is constant up to the largest second penalty.
    search.add_points([(search.get_best_point()[0], 0)])
    grid.warn_about_unconverged_fits()
    return grid, _break_ties(grid, criterion.choose_lam(_combine_conditions(grid, datasets)))


def _break_ties(grid: GridStatistics, result: CriterionResult) -> CriterionResult:
    """Choose the largest second penalty at the chosen λ whose score differs only by rounding."""
    is_tied = np.isclose(result.curve, result.curve[result.lam_index], TIE_RTOL, 0)
    return result._replace(
        lam_index=find_last_index(is_tied & (grid.lams == grid.lams[result.lam_index]))
    )


def _create_axis(scale: float, user_grid: LamGrid | None, step: int, initial_decades: int) -> _Axis:
    if user_grid is not None:
        values = np.unique(user_grid)[::-1]
        return _Axis(values, range(len(values)))
    factors = np.logspace(0, -DECADES, DECADES * POINTS_PER_DECADE + 1)
    indices = range(0, initial_decades * POINTS_PER_DECADE + 1, step)
    return _Axis(round_lams(LAM_MAX_MARGIN * max(scale, MIN_SCALE) * factors), indices)


def _create_group_sweeps(
    datasets: Sequence[PreparedDataset],
    criterion: Criterion,
    points: np.ndarray,
    n_splits: int | None,
) -> dict[str, Sweep]:
    """Return the sweeps of the first dataset, with the matrices of all of them."""
    all_sweeps = [create_sweeps(item, criterion, points[:, 0], n_splits) for item in datasets]
    sweeps = {}
    for kind, sweep in all_sweeps[0].items():
        job = sweep.job._replace(problem=sweep.job.problem.replace_lams(*points.T))
        if len(datasets) > 1:
            sources: list[Any] = [item[kind].job.source for item in all_sweeps]
            job = job._replace(source=GroupedSources(sources))
        sweeps[kind] = sweep._replace(job=job)
    return sweeps


def _open_checkpoint(
    datasets: Sequence[PreparedDataset], identity: dict[str, Any], options: Options
) -> Checkpoint | None:
    if options.checkpoint is None:
        return None
    identity["model"] = repr(datasets[0].model)
    identity["other_tables"] = [
        item.describe_settings() | {"data": compute_digest(item.X if len(item.X) else item.S)}
        for item in datasets[1:]
    ]
    return datasets[0].open_checkpoint(options.checkpoint, identity)


def _combine_conditions(
    grid: GridStatistics, datasets: Sequence[PreparedDataset]
) -> SweepStatistics:
    """Add the conditions' EBICs, or average their log-likelihoods over all rows."""
    statistics = grid.get_statistics(datasets[0])
    if len(datasets) == 1:
        return statistics
    if statistics.splits:
        sample_counts = [dataset.n_samples for dataset in datasets]
        statistics.splits["score"] = np.average(statistics.splits["score"], -1, sample_counts)
    else:
        statistics.full_data["score"] = statistics.full_data["score"].sum(axis=-1)
    return statistics

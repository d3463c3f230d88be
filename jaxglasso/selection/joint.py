"""`select_joint`: the networks of several conditions, with both penalties chosen together."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from jax import Array

from jaxglasso.api import solve_and_check
from jaxglasso.covariance.correlation import CorrelationMethod
from jaxglasso.execution.backend import move_to_default_device
from jaxglasso.execution.fit import Fit, create_fit
from jaxglasso.execution.problem import DEFAULT_MAX_ITER, DEFAULT_TOL
from jaxglasso.models.joint import JointGraphicalLasso
from jaxglasso.selection.criteria import create_criterion
from jaxglasso.selection.criteria.likelihood import Likelihood
from jaxglasso.selection.criterion import Criterion
from jaxglasso.selection.joint_result import JointSelection
from jaxglasso.selection.pair_search import PAIR_CRITERION_NAMES, search_pairs
from jaxglasso.selection.search import assemble_selection
from jaxglasso.sweep.dataset import PreparedDataset
from jaxglasso.sweep.options import Options, collect_options
from jaxglasso.sweep.table_groups import align_tables, prepare_tables
from jaxglasso.utils.errors import DataWarning, emit_warning
from jaxglasso.utils.option_docs import document_options
from jaxglasso.utils.validation import validate_lams

PER_TABLE_OPTIONS = ("covariates", "groups", "n_samples")
DEFAULT_FOLD_COUNT = 5


@document_options()
def select_joint(
    tables: Sequence[Any] | Mapping[Any, Any],
    criterion: str | Criterion = "ebic",
    *,
    penalty: str = "group",
    lams: Any = None,
    lams_joint: Any = None,
    gamma: float | None = None,
    folds: int | None = None,
    covariates: Any = None,
    groups: Any = None,
    n_samples: Any = None,
    threshold: float = 0.0,
    seed: int | Array = 0,
    covariance: CorrelationMethod | None = None,
    weights: Any = 1.0,
    penalize_diagonal: bool | None = None,
    contiguous: bool | None = None,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
    checkpoint: str | os.PathLike | None = None,
    client: Any = None,
    progress: bool = True,
) -> JointSelection:
    """Estimate the networks of several conditions or subjects together, and choose both penalties.

    The objective is that of `fit_joint_glasso`, on the correlations and row counts of the tables.

    Parameters
    ----------
    tables : sequence or dict of array_like or DataFrame, each of shape (nk, p)
        Two or more tables of the same variables, with samples in rows. Named columns can be in any
        order, and the keys of a dict name the conditions.
    criterion : {"ebic", "likelihood"} or Criterion, default "ebic"
        The extended BIC, or the held-out likelihood with folds within each table.
    penalty : {"group", "fused", "temporal"}, default "group"
        "group" favors the same edges in all tables, "fused" the same values, and "temporal" the
        same values in consecutive tables.
    lams, lams_joint : array_like, optional
        The values of each penalty to try, finite and 0 or more. By default a search refines a
        geometric grid around its best point.
    gamma : float, optional
        For "ebic" only: the parameter of `EBIC`, 0 or more. The default is 0.5.
    folds : int, optional
        For "likelihood" only: the number of folds, 2 or more. The default is at most 5.
    covariates : sequence or dict, optional
        For each table, the columns whose effects are removed, as in `select`.
    groups : sequence or dict, optional
        For each table, a label for each row. Rows with the same label stay in one fold.
    n_samples : sequence or dict of int, optional
        If given, each table is a covariance matrix from that many samples.
    {options}

    Returns
    -------
    JointSelection
        One `Selection` for each table, and the two penalties.

    Raises
    ------
    ValueError, ArithmeticError, MemoryError
        As in `select`. Tables with different columns are a `ValueError`.

    Warns
    -----
    DataWarning, ConvergenceWarning
        As in `select`.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(400, sizes=[6, 5, 4], c=0.6).X
    >>> [selection.n_modules for selection in jg.select_joint([X[:200], X[200:]])]
    [3, 3]
    """
    options = collect_options(locals())
    criterion = create_criterion(criterion, gamma=gamma, folds=folds)
    if criterion.name not in PAIR_CRITERION_NAMES:
        raise ValueError(f'criterion must be "ebic" or "likelihood", not {criterion.name!r}.')
    grids = [
        None if grid is None else validate_lams(np.atleast_1d(grid)) for grid in (lams, lams_joint)
    ]
    conditions, tables = _list_tables(tables)
    options = replace(options, model=JointGraphicalLasso(penalty, len(tables)))
    table_options = _divide_options(options, conditions)
    labels = [f"table {condition!r}" for condition in conditions]
    frames = align_tables(tables, labels, is_covariance=n_samples is not None)
    datasets = prepare_tables(
        frames, labels, table_options, criterion.max_serial_dependence, criterion.default_options
    )
    if isinstance(criterion, Likelihood) and criterion.folds is None:
        fold_counts = (criterion.create_splitter(dataset, None)[1] for dataset in datasets)
        criterion = Likelihood(min(DEFAULT_FOLD_COUNT, *fold_counts))

    grid, result = search_pairs(datasets, criterion, (grids[0], grids[1]), None, options)
    lam, lam_joint = float(grid.lams[result.lam_index]), float(grid.second_lams[result.lam_index])
    datasets = [dataset._replace(second_lam=lam_joint) for dataset in datasets]
    points = np.column_stack([grid.lams, grid.second_lams, result.curve])
    columns = grid.second_lams == lam_joint
    result = result._replace(scores=result.scores[:, columns], curve=result.curve[columns])
    arguments = criterion, result, lam, grid.lams[columns]
    fits = _fit_tables(datasets, lam, grid.batch_size)
    selections = [
        assemble_selection(dataset, *arguments, fit, grid.unconverged_count, item_options)
        for dataset, fit, item_options in zip(datasets, fits, table_options, strict=True)
    ]
    for selection in selections:
        selection.settings["joint_penalty"] = penalty
    if not any(selection.supported for selection in selections):
        emit_warning(criterion.describe_lack_of_support(), DataWarning)
    for name, value, values in zip(("lam", "lam_joint"), (lam, lam_joint), grids, strict=True):
        if values is not None and len(set(values)) > 1 and 0 < value in (min(values), max(values)):
            message = f"{name} = {value:g} is at an end of its grid, which may be too short."
            emit_warning(message, DataWarning)
    return JointSelection(selections, conditions, lam, lam_joint, penalty, points)


def _list_tables(tables: Any) -> tuple[list[Any], list[Any]]:
    """Return the names of the conditions, and their tables."""
    if hasattr(tables, "shape") and len(tables.shape) != 3:
        raise ValueError(
            "tables must be a list or a dict with one table for each condition, not one table. To "
            'divide a DataFrame by a column, use dict(list(frame.set_index("column")'
            ".groupby(level=0)))."
        )
    named_tables = dict(tables if isinstance(tables, Mapping) else enumerate(tables))
    if len(named_tables) < 2:
        raise ValueError(f"tables must hold 2 or more tables, not {len(named_tables)}. Use select.")
    return list(named_tables), list(named_tables.values())


def _divide_options(options: Options, conditions: list[Any]) -> list[Options]:
    """Return the options of each table."""
    table_options = [options] * len(conditions)
    for name in PER_TABLE_OPTIONS:
        if (values := getattr(options, name)) is None:
            continue
        if isinstance(values, Mapping) and set(values) == set(conditions):
            values = [values[condition] for condition in conditions]
        if not isinstance(values, list | tuple | np.ndarray) or len(values) != len(conditions):
            raise ValueError(
                f"{name} must be a list, or a dict with the keys of tables, that has one item for "
                f"each of the {len(conditions)} tables."
            )
        table_options = [
            replace(item, **{name: value})
            for item, value in zip(table_options, values, strict=True)
        ]
    return table_options


def _fit_tables(datasets: list[PreparedDataset], lam: float, batch_size: int | None) -> list[Fit]:
    counts = np.concatenate(
        [item.create_full_data_source().count_samples([0]) for item in datasets]
    )
    problem = datasets[0].create_full_data_problem(np.array([lam]))
    problem = problem._replace(sample_counts=counts, batch_size=batch_size)
    solution = solve_and_check(np.stack([item.S for item in datasets]), [problem], counts.shape)
    fit = Fit._make(map(np.asarray, create_fit(problem.model, solution)))
    if not fit.converged.all():
        raise ArithmeticError(
            f"The fit of all rows did not converge at λ = {lam:g}. Raise max_iter or tol."
        )
    return [move_to_default_device(Fit._make(fields)) for fields in zip(*fit, strict=True)]

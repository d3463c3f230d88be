"""Cross-validation on a grid that is refined around the best λ, by scikit-learn's rule."""

from typing import NamedTuple

import numpy as np

from jaxglasso.covariance.correlation import compute_sample_covariance
from jaxglasso.execution.blas_threads import single_blas_thread
from jaxglasso.execution.plan import JobSize, create_plan
from jaxglasso.execution.problem import PathProblem, WarmStart
from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.selection.criterion_types import Scores
from jaxglasso.sweep.job import SweepJob
from jaxglasso.sweep.runner import SweepOptions, run_sweep
from jaxglasso.sweep.scorer import Scorer, score_log_likelihood
from jaxglasso.sweep.sources import FixedCovariances
from jaxglasso.utils.array_types import AnyArray, Indices, LamGrid, Samples, SquareMatrix

GRID_EXTENSION_FACTOR = 0.01  # the grid is extended by this factor if its smallest λ is the best
MAX_KEPT_ENTRIES = 2**24  # of the precisions from which later rounds start


class CrossValidationResult(NamedTuple):
    """Every λ that was tried, descending, and its held-out log-likelihood on each fold."""

    lams: LamGrid
    scores: Scores
    best_index: int


def cross_validate(
    X: Samples,
    folds: list[tuple[Indices, Indices]],
    problem: PathProblem,
    round_count: int,
    progress: bool,
) -> CrossValidationResult:
    """Score `problem.lams`, and then `round_count − 1` refined grids of the same length."""
    train = [_compute_training_covariance(X, rows) for rows, _ in folds]
    test = [compute_sample_covariance(X[rows]) for _, rows in folds]
    source = FixedCovariances(np.array([train, test]), len(folds[0][0]))
    # On an accelerator, fetching the fits would cost more than the warm starts save.
    keeps_fits = (
        round_count > 1
        and len(folds) * len(problem.lams) * round_count * problem.p**2 <= MAX_KEPT_ENTRIES
        and not create_plan(problem, JobSize(1)).is_accelerated
    )
    scorers = {"cv": Scorer(_score_and_keep_fits if keeps_fits else score_log_likelihood)}
    precisions: dict[float, list[SquareMatrix]] = {}  # of each fold, by λ
    lams, scores, best_index = np.zeros(0), np.zeros((len(folds), 0)), 0
    for round_index in range(round_count):
        if round_index:
            problem = problem._replace(lams=_refine_grid(lams, best_index, len(problem.lams)))
        warm_starts = _create_warm_starts(train, precisions, problem.lams.max())
        job = SweepJob("folds", problem, source, scorers, warm_starts=warm_starts)
        records = run_sweep(job, len(folds), SweepOptions(progress=progress))
        for index, lam in enumerate(problem.lams if keeps_fits else []):
            if all(record["converged"][index] for record in records):
                precisions[lam] = [record["cv.precision"][index] for record in records]
        new_scores = np.array([record["cv.score"] for record in records])
        scores = np.hstack([scores, np.where(np.isfinite(new_scores), new_scores, -np.inf)])
        lams = np.append(lams, problem.lams)
        order = np.argsort(-lams, kind="stable")
        lams, scores = lams[order], scores[:, order]
        best_index = len(lams) - 1 - int(scores.mean(axis=0)[::-1].argmax())
    return CrossValidationResult(lams, scores, best_index)


def _score_and_keep_fits(fits: FitBatch) -> dict[str, AnyArray]:
    return score_log_likelihood(fits) | {"precision": fits.precision}


def _create_warm_starts(
    train: list[SquareMatrix], precisions: dict[float, list[SquareMatrix]], lam: float
) -> list[WarmStart] | None:
    """Return each fold's solution at the nearest λ above `lam`, if there is one."""
    larger_lams = [item for item in precisions if item >= lam]
    if not larger_lams:
        return None
    with single_blas_thread:
        return [
            WarmStart(S[None], np.linalg.inv(precision.astype(float))[None], precision[None])
            for S, precision in zip(train, precisions[min(larger_lams)], strict=True)
        ]


def _compute_training_covariance(X: Samples, rows: Indices) -> SquareMatrix:
    """A column that is constant in `rows` gets its variance over all rows, and so has no edges."""
    S = compute_sample_covariance(X[rows])
    constant_columns = np.flatnonzero(np.diagonal(S) == 0)
    S[constant_columns, constant_columns] = X[:, constant_columns].var(axis=0)
    return S


def _refine_grid(lams: LamGrid, best_index: int, count: int) -> LamGrid:
    """Return `count` new λ between the neighbors of the best, or below it if it is the smallest."""
    if best_index == len(lams) - 1:
        largest, smallest = lams[best_index], GRID_EXTENSION_FACTOR * lams[best_index]
    else:
        largest, smallest = lams[max(best_index - 1, 0)], lams[best_index + 1]
    return np.geomspace(largest, smallest, count + 2)[1:-1]

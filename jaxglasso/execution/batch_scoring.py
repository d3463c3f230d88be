"""Scoring a solved batch on the backend that holds it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jaxglasso.execution.backend import Backend
from jaxglasso.execution.plan import ExecutionPlan
from jaxglasso.execution.solved_batch import SolvedBatch
from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.models.model import Model
from jaxglasso.solvers.solution import Status
from jaxglasso.utils.array_types import AnyArray, Indices, Vector
from jaxglasso.utils.matrices import take_matrices


def score_batch(
    plan: ExecutionPlan,
    backend: Backend,
    scorer: Partial,
    batch: SolvedBatch,
    precision: AnyArray,
    sample_counts: Vector,
    scored_indices: Indices,
) -> Any:
    """Apply `scorer` to the `FitBatch` of `batch` and of the matrices at `scored_indices`."""
    variables = np.arange(batch.matrices.shape[-1])
    scores = backend.call_function(
        _call_scorer,
        scorer,
        precision,
        batch.get_auxiliary(backend, plan.model, variables, plan.size, plan.options.dtype),
        np.where(batch.status == Status.CONVERGED, batch.log_det, np.nan),
        sample_counts[batch.matrix_indices].astype(float),
        batch.matrices,
        scored_indices,
        model=plan.model,
    )
    return backend.fetch_arrays(scores)


def _call_scorer(
    scorer: Callable[[FitBatch], Any],
    precision: AnyArray,
    auxiliary: AnyArray | None,
    log_det: AnyArray,
    n_samples: AnyArray,
    matrices: AnyArray,
    indices: AnyArray,
    model: Model,
) -> Any:
    p = matrices.shape[-1]
    covariance = take_matrices(matrices, indices)
    auxiliary = None if auxiliary is None else auxiliary[:, :p, :p]
    return scorer(FitBatch(precision[:, :p, :p], log_det, covariance, n_samples, auxiliary, model))

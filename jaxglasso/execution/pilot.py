"""The weights that a model learns from one matrix, outside a sweep."""

from functools import partial

import numpy as np

from jaxglasso.execution.blas_threads import single_blas_thread
from jaxglasso.execution.executor import PathExecutor
from jaxglasso.execution.path_selection import learn_weights
from jaxglasso.execution.plan import JobSize
from jaxglasso.execution.problem import PathProblem, PenaltyWeights
from jaxglasso.utils.array_types import SquareMatrix


def learn_full_data_weights(S: SquareMatrix, problem: PathProblem) -> PenaltyWeights:
    """Return the weights that the pilot fit of `problem` implies for `S`."""
    executor = PathExecutor(problem, JobSize(1))
    plan, backend = executor.plan, executor.backends[0]
    solve = partial(executor.solve_every_lam, plan, backend)
    matrices = backend.upload_arrays(S[None])
    with single_blas_thread:
        _, weights = learn_weights(plan, backend, problem, solve, matrices, np.zeros(1, int))
    return problem._replace(matrix_weights=weights).get_matrix_problem(0).weights

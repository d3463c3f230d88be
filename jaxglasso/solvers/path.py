"""The loop over λ, which every model shares."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from jaxglasso.solvers.initialization import PathHistory
from jaxglasso.solvers.solution import Solution
from jaxglasso.utils.linalg import BatchFloat, BatchInt, BatchMatrix, FloatScalar, IntScalar

RUNNING = -1  # the status of an unfinished element


class PathInputs(NamedTuple):
    """A batch of paths. The penalty of element b at step k is lams[k, b]·weights."""

    S: BatchMatrix
    weights: Float[Array, "#batch p p"]
    lams: Float[Array, "n_lams batch"]  # descending; NaN masks an element
    history: PathHistory
    tol: FloatScalar
    max_iter: BatchInt
    lam_count: IntScalar  # the number of rows of `lams` to solve
    second_lam: BatchFloat | None = None  # if the model has a second penalty
    sample_counts: BatchFloat | None = None  # if the model couples several elements


def solve_path(
    solve_at_lam: Callable[[PathHistory, BatchFloat], Solution], inputs: PathInputs
) -> Solution:
    """Solve at each λ, warm-started from the previous solutions.

    The fields of the result have the leading axes (n_lams, batch). The function is pure, and it
    reports a failure as a status.
    """
    if len(inputs.lams) == 1:
        return jax.tree.map(lambda field: field[None], solve_at_lam(inputs.history, inputs.lams[0]))

    def body_fun(index: IntScalar, state: tuple[PathHistory, Solution]) -> tuple:
        history, solutions = state
        solution = solve_at_lam(history, inputs.lams[index])
        solutions = jax.tree.map(lambda stack, row: stack.at[index].set(row), solutions, solution)
        return history.append_solution(solution, inputs.lams[index]), solutions

    solutions = jax.tree.map(
        lambda field: jnp.zeros((len(inputs.lams), *field.shape), field.dtype),
        create_unfinished_solution(inputs.history),
    )
    return lax.fori_loop(0, inputs.lam_count, body_fun, (inputs.history, solutions))[1]


def create_unfinished_solution(history: PathHistory) -> Solution:
    """Return a running solution that holds the last matrices of `history`."""
    infinity, zero = jnp.full_like(history.lam, jnp.inf), jnp.zeros(len(history.lam), jnp.int32)
    matrices = history.precision, history.covariance, history.auxiliary
    return Solution(*matrices, infinity, infinity, zero, zero, zero + RUNNING)

"""The interface of an iterative method, and the stopping rule that the methods share."""

from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jax import Array

from jaxglasso.solvers.dual_problem import DualProblem, PrimalDualPair
from jaxglasso.solvers.initialization import StartingPoint
from jaxglasso.utils.linalg import BatchBool, BatchFloat, BatchInt

# Slow convergence indicates an ill-conditioned problem, whose error the methods underestimate.
# The target is divided by n_iter / SLOW_ITERATION_COUNT, between 1 and MAX_TARGET_DIVISOR.
SLOW_ITERATION_COUNT = 20
MAX_TARGET_DIVISOR = 3


class StoppingRule(NamedTuple):
    """The limits of one run of a method, for each batch element."""

    target: BatchFloat  # for the estimated error in a partial correlation
    max_iter: BatchInt
    is_active: BatchBool  # False masks an element that is already finished


class MethodResult(NamedTuple):
    """The last iterate of a method, for each batch element."""

    pair: PrimalDualPair
    is_feasible: BatchBool  # whether either starting point was positive definite
    error: BatchFloat
    n_iter: BatchInt
    step_count: BatchInt


class Method(Protocol):
    """An iterative method. It is hashable, because it is a static argument of `jit`."""

    def solve_dual(
        self, problem: DualProblem, start: StartingPoint, rule: StoppingRule
    ) -> MethodResult:
        """Iterate until the estimated error meets the target or stops decreasing."""
        ...


class ErrorHistory(NamedTuple):
    """The error estimates of a run, from which the stopping rule detects a stall."""

    error: Array
    n_iter: Array
    best_error: Array
    best_iteration: Array

    def append_error(self, error: Array) -> "ErrorHistory":
        """Record the error after one more iteration."""
        best_iteration = jnp.where(error < self.best_error, self.n_iter, self.best_iteration)
        return ErrorHistory(
            error, self.n_iter + 1, jnp.minimum(error, self.best_error), best_iteration
        )

    def meets_target(self, target: Array) -> Array:
        """Return whether the error is below `target`, which slow convergence lowers."""
        return self._get_corrected_error() <= target

    def should_continue(self, rule: StoppingRule, max_stalled_steps: int | Array) -> Array:
        """Return whether another iteration is both necessary and allowed."""
        is_improving = self.n_iter < self.best_iteration + max_stalled_steps
        is_allowed = rule.is_active & (self.n_iter < rule.max_iter)
        return (self._get_corrected_error() > rule.target) & (is_improving & is_allowed)

    def _get_corrected_error(self) -> Array:
        divisor = jnp.clip(self.n_iter / SLOW_ITERATION_COUNT, 1, MAX_TARGET_DIVISOR)
        return self.error * divisor.astype(self.error.dtype)


def create_error_history(target: Array) -> ErrorHistory:
    """Return the history before the first iteration, in the shape and dtype of `target`."""
    unknown_error, zero = jnp.full_like(target, jnp.inf), jnp.zeros(target.shape, jnp.int32)
    return ErrorHistory(unknown_error, zero, unknown_error, zero)

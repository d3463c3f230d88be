"""Newton's method for many likelihoods of one correlation each, in Fisher's z = artanh ρ."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.loops import run_while_loop
from jaxglasso.utils.matrices import get_namespace

MAX_STEP = 0.5
STEP_TOL = 3e-4  # Newton's method leaves an error of about the square of its last step
MIN_GAIN = 1e-8  # of the log-likelihood, which is flat near a maximum at ρ = ±1
MIN_INFORMATION = 1e-20
MAX_ITERATIONS = 60
MIN_PROBABILITY = 1.5e-8  # as in lavaan, less probable observations do not count
PROBABILITY_EPS_FACTOR = 10  # replaces MIN_PROBABILITY in float32

# Maps the pairs' data and z to the first and second derivatives, and the data for the next call.
Derivatives = Callable[[tuple, AnyArray], tuple[AnyArray, AnyArray, tuple]]


class _SearchState(NamedTuple):
    z: AnyArray
    lower: AnyArray  # with `upper`, the interval that holds a maximum
    upper: AnyArray
    is_active: AnyArray
    data: tuple
    iteration: AnyArray


def maximize_likelihoods(
    differentiate: Derivatives,
    data: tuple,
    start: AnyArray,
    is_active: AnyArray,
    max_correlation: float,
) -> AnyArray:
    """Return the ρ of each pair at the first maximum from z = `start`, or 0 if not `is_active`.

    The pairs are on the last axis of every array. On the host, converged pairs are dropped.
    """
    xp, bound = get_namespace(start), math.atanh(max_correlation)

    def cond_fun(state: _SearchState) -> AnyArray:
        return state.is_active.any() & (state.iteration < MAX_ITERATIONS)

    def body_fun(state: _SearchState) -> _SearchState:
        z, (score, curvature, data) = state.z, differentiate(state.data, state.z)
        lower, upper = xp.where(score > 0, z, state.lower), xp.where(score > 0, state.upper, z)
        target = z + xp.clip(score / xp.maximum(-curvature, MIN_INFORMATION), -MAX_STEP, MAX_STEP)
        target = xp.where((lower <= target) & (target <= upper), target, (lower + upper) / 2)
        step = xp.where(state.is_active, xp.clip(target, -bound, bound) - z, 0)
        is_active = (xp.abs(step) > STEP_TOL) & (score * step > MIN_GAIN)
        return _SearchState(z + step, lower, upper, is_active, data, state.iteration + 1)

    z, limit = xp.where(is_active, start, 0), xp.full_like(start, bound + MAX_STEP)
    state = _SearchState(z, -limit, limit, is_active, data, 0)
    if not isinstance(z, np.ndarray):
        return xp.tanh(run_while_loop(cond_fun, body_fun, state).z)
    pairs, result = np.arange(len(z)), z.copy()
    while cond_fun(state):
        if not state.is_active.all():
            pairs, *fields = (
                np.compress(state.is_active, array, axis=-1)
                for array in (pairs, *state[:4], *state.data)
            )
            state = _SearchState._make([*fields[:4], tuple(fields[4:]), state.iteration])
        state = body_fun(state)
        result[pairs] = state.z
    return np.tanh(result)


def differentiate_log_probability(
    weights: AnyArray, probability: AnyArray, first: AnyArray, second: AnyArray
) -> tuple[AnyArray, AnyArray]:
    """Return two derivatives of Σ weights·log(probability), summed over all axes but the last."""
    xp, axes = get_namespace(probability), tuple(range(probability.ndim - 1))
    minimum = max(MIN_PROBABILITY, PROBABILITY_EPS_FACTOR * float(xp.finfo(probability.dtype).eps))
    inverse = 1 / xp.where(probability > minimum, probability, np.inf)
    ratio = first * inverse
    return (weights * ratio).sum(axes), (weights * (second * inverse - ratio * ratio)).sum(axes)

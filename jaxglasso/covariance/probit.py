"""The ordinal probit regression of one column on covariates, by Newton's method."""

from typing import NamedTuple

import numpy as np

from jaxglasso.covariance import normal
from jaxglasso.covariance.ordinal import INFINITE_THRESHOLD
from jaxglasso.covariance.regression import Design
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.loops import run_while_loop
from jaxglasso.utils.matrices import get_namespace, matmul_highest_precision

RIDGE = 0.01  # keeps the effects finite if the covariates separate the levels
MAX_GAP_REDUCTION = 0.5  # of the distance between two thresholds, in one step
MIN_DECREMENT = 1e-4
MIN_PROBABILITY = 1e-30
MAX_ITERATIONS = 30


class _NewtonState(NamedTuple):
    parameters: AnyArray  # the thresholds, then the coefficients of the terms
    level_effects: AnyArray
    decrement: AnyArray
    iteration: AnyArray


def fit_probit(codes: AnyArray, thresholds: AnyArray, design: Design) -> AnyArray:
    """Return each row's thresholds minus its predicted latent mean, of shape (levels + 1, n).

    `codes` has no empty level below a nonempty one, and `thresholds` are those without covariates.
    """
    xp, count, dtype = get_namespace(thresholds), len(thresholds), thresholds.dtype
    is_observed, is_free = codes >= 0, xp.abs(thresholds) < INFINITE_THRESHOLD
    # The derivatives of each row's two limits with respect to the parameters.
    lower_jacobian, upper_jacobian = (
        xp.hstack([(codes[:, None] + side == xp.arange(count)).astype(dtype), -design.terms])
        for side in (0, 1)
    )
    is_term = xp.arange(lower_jacobian.shape[1]) >= count
    ridge = (RIDGE * xp.eye(len(is_term))).astype(dtype)

    def cond_fun(state: _NewtonState) -> AnyArray:
        return (state.decrement > MIN_DECREMENT) & (state.iteration < MAX_ITERATIONS)

    def body_fun(state: _NewtonState) -> _NewtonState:
        lower, upper = (
            matmul_highest_precision(jacobian, state.parameters) - state.level_effects[design.codes]
            for jacobian in (lower_jacobian, upper_jacobian)
        )
        probability = normal.compute_interval_probability(lower, upper)
        inverse = is_observed / xp.maximum(probability, MIN_PROBABILITY)
        low, high = (inverse * normal.compute_density(limit) for limit in (lower, upper))
        # The negative Hessian of a row's log-likelihood in its limits is [[a, −b], [−b, c]].
        a, b, c = low * (low - lower), low * high, high * (high + upper)
        lower_rows = a[:, None] * lower_jacobian - b[:, None] * upper_jacobian
        upper_rows = c[:, None] * upper_jacobian - b[:, None] * lower_jacobian
        hessian = ridge + matmul_highest_precision(lower_jacobian.T, lower_rows)
        hessian += matmul_highest_precision(upper_jacobian.T, upper_rows)
        gradient = matmul_highest_precision(high, upper_jacobian)
        gradient -= (
            matmul_highest_precision(low, lower_jacobian) + RIDGE * is_term * state.parameters
        )

        # The levels' block of the Hessian is diagonal, so a Schur complement eliminates it.
        coupling = -design.sum_by_level(lower_rows + upper_rows)
        sums = design.sum_by_level(xp.stack([low - high, a - 2 * b + c], axis=1))
        level_gradient, diagonal = sums[:, 0] - RIDGE * state.level_effects, sums[:, 1] + RIDGE
        scaled = coupling.T / diagonal
        step = xp.linalg.solve(
            hessian - matmul_highest_precision(scaled, coupling),
            gradient - matmul_highest_precision(scaled, level_gradient),
        )
        level_step = (level_gradient - matmul_highest_precision(coupling, step)) / diagonal
        gaps = xp.where(is_free[1:] & is_free[:-1], xp.diff(state.parameters[:count]), np.inf)
        length = 1 / xp.maximum((-xp.diff(step[:count]) / gaps).max() / MAX_GAP_REDUCTION, 1)
        return _NewtonState(
            state.parameters + length * step,
            state.level_effects + length * level_step,
            (gradient * step).sum() + (level_gradient * level_step).sum(),
            state.iteration + 1,
        )

    parameters = xp.pad(thresholds, (0, design.terms.shape[1]))
    state = _NewtonState(parameters, xp.zeros(len(design.levels), dtype), xp.ones((), dtype), 0)
    state = run_while_loop(cond_fun, body_fun, state)
    means = matmul_highest_precision(design.terms, state.parameters[count:])
    return state.parameters[:count, None] - (means + state.level_effects[design.codes])

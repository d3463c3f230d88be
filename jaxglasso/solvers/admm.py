"""ADMM with Anderson acceleration, for K precisions under a penalty with a proximal operator.

It splits R = Θ − L, and updates R, L and Θ in turn (Boyd et al. 2011; Ma, Xue and Zou 2013). L is
optional. The step parameter is 1: instead, the variables are rescaled from time to time so that R
has a diagonal near 1, whose entries balance the primal and dual residuals of their variables.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from jaxglasso.solvers import anderson, spectral_maps
from jaxglasso.solvers.anderson import AndersonMemory
from jaxglasso.solvers.dual_problem import PrimalDualPair
from jaxglasso.solvers.spectral_maps import Linearization, evaluate_map
from jaxglasso.utils.linalg import BatchFloat, BatchMatrix, FloatScalar, IntScalar, Matrix
from jaxglasso.utils.matrices import (
    compute_outer_product,
    expand_to_matrix,
    get_diagonal,
)

RELAXATION = 1.6
# The intervals grow, because ADMM converges only if its metric changes less and less often.
RESCALING_STEPS = (3, 10, *range(19, 120, 20), *(round(150 * 1.3**k) for k in range(20)))
INITIAL_DIAGONAL = 1.2
MAX_BALANCE_CHANGE, BALANCE_EXPONENT = 1.5, 0.25
MAP_ERROR_FRACTION = 0.2  # of the last residual, for the error of a linearized spectral map
ERROR_FACTOR = 4  # from the largest entry of the fixed-point residual to the estimated error


class SplitProblem(NamedTuple):
    """Minimize Σ wk·(tr SkRk − log det Rk) + P(Θ) + Σ trace_penalty·diag L over L ⪰ 0.

    P is positively homogeneous, and does not depend on the diagonal.
    """

    S: BatchMatrix
    factors: BatchFloat  # wk
    apply_prox: Callable[[BatchMatrix, Matrix], BatchMatrix]  # of P, times a factor for each pair
    trace_penalty: Float[Array, " p"] | None = None  # None means that L = 0


class Iterate(NamedTuple):
    """A subgradient U of P at Θ, with Θ and the factor Z of L = Z·Zᵀ, in the units of S."""

    pair: PrimalDualPair
    factor: BatchMatrix | None  # the nonzero columns come first


class SplitState(NamedTuple):
    """An iterate in units in which Θ is divided by the outer product of `deviation`."""

    point: Float[Array, "1-2 K p p"]  # Θ + U and optionally L, after extrapolation
    memory: AndersonMemory  # its image is the iterate before extrapolation
    log_det_map: Linearization
    low_rank_map: Linearization | None
    low_rank_point: BatchMatrix | None  # its negative part is the image's L
    deviation: Float[Array, " p"]
    diagonal: Float[Array, "K p"]  # of R
    target_diagonal: Float[Array, " p"]
    residual: FloatScalar  # the largest entry of the last step
    step_count: IntScalar


def create_state(iterate: Iterate) -> SplitState:
    """Return the state that starts from `iterate`, whose Θ − L has a positive diagonal."""
    (pair, factor), precision = iterate, iterate.pair.precision
    low_rank = None if factor is None else spectral_maps.multiply_by_transpose(factor)
    diagonal = get_diagonal(precision if low_rank is None else precision - low_rank)
    target_diagonal = jnp.full_like(diagonal[0], INITIAL_DIAGONAL)
    point, deviation = _scale_iterate(pair, low_rank, diagonal, target_diagonal)
    empty_map = spectral_maps.create_empty_linearization(precision)
    return SplitState(
        point=point,
        memory=anderson.create_memory(point),
        log_det_map=empty_map,
        low_rank_map=None if factor is None else empty_map,
        low_rank_point=None if factor is None else -point[1],
        deviation=deviation,
        diagonal=diagonal / deviation**2,
        target_diagonal=target_diagonal,
        residual=jnp.zeros((), diagonal.dtype),
        step_count=jnp.int32(0),
    )


def get_iterate(problem: SplitProblem, state: SplitState) -> Iterate:
    """Return the last iterate. The zeros and the ties of Θ, and the rank of L, are exact."""
    if state.low_rank_point is None:
        return Iterate(_get_pair(problem, state), None)
    factor = spectral_maps.factorize_negative_part(state.low_rank_point)
    return Iterate(_get_pair(problem, state), factor * state.deviation[:, None])


def take_step(problem: SplitProblem, state: SplitState) -> tuple[SplitState, FloatScalar]:
    """Make one step, and estimate the error."""
    count = state.step_count
    is_rescaled = jnp.isin(count, jnp.array(RESCALING_STEPS))
    state = lax.cond(is_rescaled, lambda: _rescale_state(problem, state), lambda: state)

    scale, max_error = compute_outer_product(state.deviation), MAP_ERROR_FRACTION * state.residual
    sparse = problem.apply_prox(state.point[0], scale)
    dual, weighted_S = state.point[0] - sparse, expand_to_matrix(problem.factors) * problem.S
    difference = sparse if problem.trace_penalty is None else sparse - state.point[1]
    linearize = partial(spectral_maps.linearize_log_det_prox, problem.factors)
    marginal, log_det_map = evaluate_map(
        linearize, state.log_det_map, difference - dual - scale * weighted_S, max_error
    )
    point = RELAXATION * marginal + (1 - RELAXATION) * difference + dual
    image = point[None]
    if problem.trace_penalty is not None and state.low_rank_map is not None:
        low_rank_point = point - sparse + jnp.diag(problem.trace_penalty * state.deviation**2)
        low_rank, low_rank_map = evaluate_map(
            spectral_maps.linearize_negative_part, state.low_rank_map, low_rank_point, max_error
        )
        state = state._replace(low_rank_map=low_rank_map, low_rank_point=low_rank_point)
        image = jnp.stack([point + low_rank, low_rank])

    memory, next_point = anderson.extrapolate_point(state.memory, state.point, image)
    state = state._replace(
        point=next_point,
        memory=memory,
        log_det_map=log_det_map,
        diagonal=get_diagonal(marginal),
        residual=jnp.abs(memory.residual).max(),
        step_count=count + 1,
    )
    return state, ERROR_FACTOR * state.residual


def _get_pair(problem: SplitProblem, state: SplitState) -> PrimalDualPair:
    point, scale = state.memory.image[0], compute_outer_product(state.deviation)
    sparse = problem.apply_prox(point, scale)
    return PrimalDualPair((point - sparse) / scale, sparse * scale)


def _rescale_state(problem: SplitProblem, state: SplitState) -> SplitState:
    """Change the units, and raise the target if U changes more than Θ does."""
    pair, scale = _get_pair(problem, state), compute_outer_product(state.deviation)
    image, residual = state.memory.image, state.memory.residual[0]
    primal_change = pair.precision / scale - problem.apply_prox(image[0] - residual, scale)
    ratio = ((residual - primal_change) ** 2).sum(axis=(0, 1)) / (primal_change**2).sum(axis=(0, 1))
    change = jnp.nan_to_num(ratio, nan=1) ** (BALANCE_EXPONENT / 2)
    change = jnp.clip(change, 1 / MAX_BALANCE_CHANGE, MAX_BALANCE_CHANGE)
    target_diagonal = state.target_diagonal * jnp.where(
        state.step_count > RESCALING_STEPS[0], change, 1
    )
    low_rank = None if problem.trace_penalty is None else image[1] * scale
    diagonal = state.diagonal * state.deviation**2
    point, deviation = _scale_iterate(pair, low_rank, diagonal, target_diagonal)
    memory = state.memory._replace(image_count=jnp.zeros_like(state.memory.image_count))
    return state._replace(
        point=point, memory=memory, deviation=deviation, target_diagonal=target_diagonal
    )


def _scale_iterate(
    pair: PrimalDualPair, low_rank: BatchMatrix | None, diagonal: Array, target: Array
) -> tuple[Array, Array]:
    """Return the point and the units in which the geometric mean of `diagonal` is `target`."""
    deviation = jnp.sqrt(jnp.exp(jnp.log(diagonal).mean(axis=0)) / target)
    scale = compute_outer_product(deviation)
    point = pair.precision / scale + pair.dual * scale
    return point[None] if low_rank is None else jnp.stack([point, low_rank / scale]), deviation

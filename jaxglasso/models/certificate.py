"""The optimality certificate of the graphical lasso. It does not depend on the method."""

import jax.numpy as jnp

from jaxglasso.solvers.dual_problem import DualProblem, PrimalDualPair
from jaxglasso.solvers.solution import Certificate
from jaxglasso.utils.linalg import (
    BatchBool,
    BatchFloat,
    BatchMatrix,
    FloatScalar,
    compute_cholesky,
    compute_log_det,
)
from jaxglasso.utils.matrices import (
    compute_inverse_scale,
    get_diagonal_mask,
    matmul_highest_precision,
    sum_entries,
)

RESIDUAL_TOL_FRACTION = 0.2  # of `tol`, for the entries of Θ − W⁻¹ as partial correlations
GAP_REFERENCE_SIZE = 100  # above this many variables, the allowed gap grows in proportion to p


def certify_pair(problem: DualProblem, pair: PrimalDualPair, tol: FloatScalar) -> Certificate:
    """Check that Θ is positive definite, that its duality gap is small and that Θ ≈ W⁻¹."""
    theta, p = pair.precision, pair.precision.shape[-1]
    error = matmul_highest_precision(problem.S + pair.dual, theta) - get_diagonal_mask(theta)
    difference = jnp.abs(matmul_highest_precision(theta, error)) * compute_inverse_scale(theta)
    log_det = compute_log_det(compute_cholesky(theta))
    is_definite = jnp.isfinite(log_det)
    gap = jnp.where(is_definite, compute_gap_bound(error), jnp.inf)
    is_optimal = (gap <= tol * max(1, p / GAP_REFERENCE_SIZE)) & (
        difference.max(axis=(-2, -1)) <= RESIDUAL_TOL_FRACTION * tol
    )
    return Certificate(is_optimal, is_definite & is_unbounded_along(problem, theta), gap, log_det)


def compute_gap_bound(error: BatchMatrix) -> BatchFloat:
    """Return a tight upper bound on the duality gap, from E = WΘ − I.

    The edges lie on the boundary of the box, so the gap is tr E − log det(I + E), which cancels
    catastrophically in float32. With r² = tr E² < 1 the gap is at most r² / (2·(1 − r)), and W is
    positive definite if Θ is.
    """
    squared = jnp.abs(sum_entries(error * error.mT))
    return jnp.where(squared < 1, squared / (2 * (1 - jnp.sqrt(squared))), jnp.inf)


def is_unbounded_along(problem: DualProblem, theta: BatchMatrix) -> BatchBool:
    """Test tr(SΘ) + ΣΛ|Θ| < 0. For a positive definite Θ it proves that there is no solution."""
    return sum_entries(problem.S * theta + problem.bound * jnp.abs(theta)) < 0

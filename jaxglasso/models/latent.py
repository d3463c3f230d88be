"""The latent-variable graphical lasso (Chandrasekaran, Parrilo and Willsky 2012).

Minimize tr S(Θ − L) − log det(Θ − L) + Σ Λ·|Θ| + mu·tr L over L ⪰ 0. The auxiliary matrix is a
factor Z of L = Z·Zᵀ, with one nonzero column for each hidden factor.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxglasso.models.certificate import certify_pair
from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.models.likelihood import count_edges
from jaxglasso.models.model import Model
from jaxglasso.models.shrinkage import estimate_refit_gain
from jaxglasso.solvers.admm import Iterate, SplitProblem
from jaxglasso.solvers.certified_iteration import solve_split_problem
from jaxglasso.solvers.dual_problem import DualProblem, PrimalDualPair, compute_penalty
from jaxglasso.solvers.initialization import PathHistory
from jaxglasso.solvers.path import PathInputs
from jaxglasso.solvers.proximal_operators import apply_soft_threshold
from jaxglasso.solvers.solution import Certificate, Solution
from jaxglasso.solvers.spectral_maps import multiply_by_transpose
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.linalg import Matrix, map_over_batch
from jaxglasso.utils.matrices import (
    compute_outer_product,
    get_diagonal,
    get_diagonal_mask,
    symmetrize_matrices,
)

ROW_SLACK_TOL_FACTOR = 2


@dataclass(frozen=True)
class LatentGraphicalLasso(Model):
    """A sparse network of the observed variables, conditional on a few hidden factors."""

    name = "latent"
    second_lam_name = "mu"
    ebic_diagonal_offset = 0.25  # on either side, the fits have no factor or no edge
    has_costly_fits = True
    solver_matrix_count = 48
    has_auxiliary = True

    def solve_at_lam(
        self, method: Any, inputs: PathInputs, history: PathHistory, lam: AnyArray
    ) -> Solution:
        weights = jnp.broadcast_to(inputs.weights, inputs.S.shape)
        elements = inputs.S, weights, history, lam, inputs.second_lam, inputs.max_iter
        return map_over_batch(partial(_solve_element, inputs.tol), *elements)

    def get_second_lam_scale(self, S: AnyArray) -> float:
        """Return the mu above which a diagonal Θ has no hidden factor."""
        return float(np.linalg.eigvalsh(np.where(get_diagonal_mask(S), 0, S))[..., -1].max())

    def compute_marginal_precision(
        self, precision: AnyArray, auxiliary: AnyArray | None
    ) -> AnyArray:
        assert auxiliary is not None
        return precision - multiply_by_transpose(auxiliary)

    def get_low_rank_fields(self, auxiliary: AnyArray | None) -> tuple[AnyArray, ...]:
        assert auxiliary is not None
        with jax.enable_x64(auxiliary.dtype == np.float64):
            return multiply_by_transpose(auxiliary), count_factors(auxiliary)

    def compute_ebic_terms(self, fits: FitBatch, gamma: AnyArray) -> AnyArray:
        """Charge for the edges and for the dimension of L's rank, and undo the shrinkage of Θ."""
        assert fits.auxiliary is not None
        precision, rank = fits.precision, count_factors(fits.auxiliary)
        count = count_edges(precision) + rank * precision.shape[-1] - rank * (rank - 1) // 2
        marginal = self.compute_marginal_precision(precision, fits.auxiliary)
        gain = estimate_refit_gain(fits, marginal, 1, lambda values: values * (precision != 0))
        return count * fits.compute_parameter_cost(gamma) - gain


def count_factors(factor: AnyArray) -> AnyArray:
    """Return the rank of L, which is the number of nonzero columns of Z."""
    return (abs(factor) > 0).any(axis=-2).sum(axis=-1, dtype="int32")


def compute_loadings(precision: AnyArray, low_rank: AnyArray, rank: int) -> np.ndarray:
    """Return the principal axes B of (Θ − L)⁻¹ − Θ⁻¹ = B·Bᵀ."""
    precision, low_rank = np.asarray(precision, float), np.asarray(low_rank, float)
    values, vectors = np.linalg.eigh(np.linalg.inv(precision - low_rank) - np.linalg.inv(precision))
    loadings = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :rank]
    return loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)


def _solve_element(
    tol: Array,
    S: Matrix,
    weights: Matrix,
    history: PathHistory,
    lam: Array,
    mu: Array,
    max_iter: Array,
) -> Solution:
    penalty, is_diagonal = compute_penalty(lam, symmetrize_matrices(weights)), get_diagonal_mask(S)
    bound = jnp.where(is_diagonal, 0, penalty)
    # θii = rii + lii, so the diagonal penalty is part of both S and the trace penalty.
    problem = SplitProblem(
        (symmetrize_matrices(S) + jnp.where(is_diagonal, penalty, 0))[None],
        jnp.ones(1, S.dtype),
        lambda point, scale: apply_soft_threshold(point, scale * bound),
        mu + get_diagonal(penalty),
    )
    is_valid = (penalty >= 0).all() & (mu > 0) & jnp.isfinite(mu)
    history, certify = (
        jax.tree.map(lambda field: field[None], history),
        partial(certify_iterate, bound),
    )
    return solve_split_problem(problem, certify, history, tol, max_iter, is_valid).squeeze_axis(0)


def certify_iterate(
    bound: Matrix, problem: SplitProblem, iterate: Iterate, tol: Array
) -> tuple[Iterate, Certificate]:
    """Shrink U until U + diag(trace_penalty) ⪰ 0, which makes it feasible, and bound the gap.

    The gap is that of the likelihood at Θ − L, plus the slack of the two penalties at U.
    """
    ((dual, precision), factor), trace_penalty = iterate, problem.trace_penalty
    assert factor is not None and trace_penalty is not None
    relative_dual = dual * compute_outer_product(trace_penalty**-0.5)
    dual = dual / jnp.maximum(-jnp.linalg.eigvalsh(relative_dual).min(), 1)
    low_rank = multiply_by_transpose(factor)
    marginal = precision - low_rank
    pair = PrimalDualPair(dual, marginal)
    is_optimal, _, gap, log_det = certify_pair(DualProblem(problem.S, jnp.abs(dual)), pair, tol)
    sparse_terms = jnp.where(precision != 0, bound * jnp.abs(precision), 0)
    trace_term = (trace_penalty * get_diagonal(low_rank)).sum()
    slack = (sparse_terms - dual * precision).sum() + (dual * low_rank).sum() + trace_term
    penalty = sparse_terms.sum() + trace_term
    # Where mu is tiny in a variable's units the gap says little, so each row is also tested.
    row_slack = (dual * low_rank).sum(axis=-1) / trace_penalty + get_diagonal(low_rank)
    is_optimal &= (jnp.abs(row_slack) <= ROW_SLACK_TOL_FACTOR * tol * get_diagonal(precision)).all()
    return Iterate(PrimalDualPair(dual, precision), factor), Certificate(
        is_optimal[0] & (slack <= tol * jnp.maximum(penalty, 1)),
        jnp.isfinite(log_det[0]) & ((problem.S * marginal).sum() + penalty < 0),
        gap[0] + jnp.maximum(slack, 0),
        log_det,
    )

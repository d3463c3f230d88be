"""The joint graphical lasso of K conditions (Danaher, Wang and Witten 2014).

Minimize Σ wk·(tr SkΘk − log det Θk) + Σ Λ·|Θk| + lam_joint·P(Θ), where P couples the K values of
each off-diagonal entry.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxglasso.models.certificate import certify_pair
from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.models.likelihood import compute_edge_cost, compute_likelihood_weights
from jaxglasso.models.model import Model, Penalties
from jaxglasso.models.shrinkage import estimate_refit_gain
from jaxglasso.solvers import proximal_operators
from jaxglasso.solvers.admm import Iterate, SplitProblem
from jaxglasso.solvers.certified_iteration import solve_split_problem
from jaxglasso.solvers.dual_problem import DualProblem, PrimalDualPair, compute_penalty
from jaxglasso.solvers.initialization import PathHistory
from jaxglasso.solvers.path import PathInputs
from jaxglasso.solvers.solution import Certificate, Solution
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.linalg import map_over_batch
from jaxglasso.utils.matrices import (
    expand_to_matrix,
    get_diagonal_mask,
    get_namespace,
    sum_entries,
    symmetrize_matrices,
)

DIFFERENCE_PRIOR_VARIANCE = 0.1  # of a partial correlation between conditions; the BIC assumes 1
PROXIMAL_OPERATORS = {
    "group": proximal_operators.apply_group_prox,
    "fused": proximal_operators.apply_fused_prox,
    "temporal": proximal_operators.apply_temporal_prox,
}


@dataclass(frozen=True)
class JointGraphicalLasso(Model):
    """One sparse precision for each of `condition_count` consecutive covariance matrices."""

    name = "joint"
    second_lam_name = "lam_joint"
    has_costly_fits = True
    solver_matrix_count = 32
    has_screening_rule = True

    penalty: str
    condition_count: int

    def __post_init__(self) -> None:
        if str(self.penalty) not in PROXIMAL_OPERATORS:
            names = ", ".join(PROXIMAL_OPERATORS)
            raise ValueError(f"penalty must be one of {names}; not {self.penalty!r}.")

    @property
    def group_size(self) -> int:
        return self.condition_count

    def solve_at_lam(
        self, method: Any, inputs: PathInputs, history: PathHistory, lam: AnyArray
    ) -> Solution:
        counts = jnp.ones_like(lam) if inputs.sample_counts is None else inputs.sample_counts
        groups = jax.tree.map(
            lambda array: array.reshape(-1, self.group_size, *array.shape[1:]),
            (inputs.S, history, counts, lam, inputs.second_lam, inputs.max_iter),
        )
        solve = partial(self._solve_group, symmetrize_matrices(inputs.weights[0]), inputs.tol)
        solution = map_over_batch(solve, *groups)
        return jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), solution)

    def _solve_group(
        self,
        weights: Array,
        tol: Array,
        S: Array,
        history: PathHistory,
        sample_counts: Array,
        lam: Array,
        lam_joint: Array,
        max_iter: Array,
    ) -> Solution:
        penalty, is_diagonal = compute_penalty(lam[0], weights), get_diagonal_mask(S)
        factors = compute_likelihood_weights(sample_counts)
        S = symmetrize_matrices(S) + jnp.where(is_diagonal, penalty, 0) / expand_to_matrix(factors)

        def apply_prox(point: Array, scale: Array) -> Array:
            bounds = (jnp.where(is_diagonal, 0, scale * item) for item in (penalty, lam_joint[0]))
            return jnp.where(is_diagonal, point, PROXIMAL_OPERATORS[self.penalty](point, *bounds))

        problem, is_valid = SplitProblem(S, factors, apply_prox), (penalty >= 0).all()
        is_valid &= (lam_joint[0] >= 0) & jnp.isfinite(lam_joint[0])
        return solve_split_problem(problem, certify_iterate, history, tol, max_iter[0], is_valid)

    def find_candidate_edges(self, S: AnyArray, penalties: Penalties) -> AnyArray:
        """Test prox(wk·Sk) ≠ 0. Elsewhere Wij = 0 is feasible, so the rule is exact."""
        weights, lam, lam_joint, counts = penalties
        xp = get_namespace(S)
        S = S if counts is None else expand_to_matrix(compute_likelihood_weights(counts)) * S
        is_finite = xp.isfinite(weights)
        bound = lam * xp.where(is_finite, weights, 0)
        return is_finite & PROXIMAL_OPERATORS[self.penalty](S, bound, lam_joint).any(axis=0)

    def get_second_lam_scale(self, S: AnyArray) -> float:
        """Return about the value above which the penalty alone removes every edge or difference."""
        values = np.where(get_diagonal_mask(S), 0, S)
        if self.penalty == "group":
            return float(np.sqrt((values**2).sum(axis=0)).max())
        deviations = values - values.mean(axis=0)
        if self.penalty == "fused":
            return float(np.abs(deviations).max() / (len(S) - 1))
        return float(np.abs(deviations.cumsum(axis=0)).max())

    def compute_ebic_terms(self, fits: FitBatch, gamma: AnyArray) -> AnyArray:
        """Return equal parts of a group's terms, which docs/models.md states.

        A pair costs as one edge does. Its subset of conditions and its further distinct values cost
        less, and the shrinkage is undone.
        """
        xp, count, p = get_namespace(fits.precision), self.group_size, fits.precision.shape[-1]
        values = fits.precision.reshape(-1, count, p, p)
        is_edge = (values != 0) & ~get_diagonal_mask(values)
        tie_counts = self._sum_over_ties(values, xp.ones_like(values))
        edge_counts = is_edge.sum(axis=1)
        pair_count = sum_entries(edge_counts > 0) / 2
        value_count = sum_entries((is_edge / tie_counts).sum(axis=1)) / 2
        subset_costs = [math.log(count * math.comb(count, k + 1)) for k in range(count)]
        subset_cost = sum_entries(xp.asarray([0, *subset_costs])[edge_counts]) / 2
        n = fits.n_samples.reshape(-1, count).mean(axis=1)
        cost = pair_count * compute_edge_cost(n, gamma, p) + 2 * gamma * subset_cost
        cost += (value_count - pair_count) * xp.log(1 + DIFFERENCE_PRIOR_VARIANCE * n)

        def project_direction(direction: AnyArray) -> AnyArray:
            means = self._sum_over_ties(values, direction.reshape(values.shape)) / tie_counts
            return (means * (values != 0)).reshape(direction.shape)

        return xp.repeat(cost / count, count) - estimate_refit_gain(
            fits, fits.precision, count, project_direction
        )

    def _sum_over_ties(self, values: AnyArray, terms: AnyArray) -> AnyArray:
        """Sum `terms` over the conditions whose entry of `values` equals each one's own."""
        if self.penalty == "group":
            return terms
        total = 0 * terms
        for index in range(self.group_size):
            total += (values == values[:, index, None]) * terms[:, index, None]
        return total


def certify_iterate(
    problem: SplitProblem, iterate: Iterate, tol: Array
) -> tuple[Iterate, Certificate]:
    """Certify each condition. U is a subgradient at Θ, so the gap is the sum of theirs."""
    (dual, precision), factors = iterate.pair, problem.factors
    dual = dual / expand_to_matrix(factors)
    pair = PrimalDualPair(dual, precision)
    is_optimal, _, gap, log_det = certify_pair(DualProblem(problem.S, jnp.abs(dual)), pair, tol)
    linear_term = (factors * sum_entries((problem.S + dual) * precision)).sum()
    is_unbounded = jnp.isfinite(log_det).all() & (linear_term < 0)
    return iterate, Certificate(is_optimal.all(), is_unbounded, (factors * gap).sum(), log_det)

"""The proximal operators against a bounded least-squares solution of their duals."""

from itertools import combinations, pairwise

import jax
import numpy as np
import pytest
from scipy.optimize import lsq_linear

from jaxglasso.solvers import proximal_operators

OPERATORS = {
    "fused": (proximal_operators.apply_fused_prox, lambda count: combinations(range(count), 2)),
    "temporal": (proximal_operators.apply_temporal_prox, lambda count: pairwise(range(count))),
}


def solve_generalized_lasso(values, pairs, bound, lam):
    identity = np.eye(len(values))
    rows = np.array([*(bound * identity), *(lam * (identity[i] - identity[j]) for i, j in pairs)])
    return values - rows.T @ lsq_linear(rows.T, values, (-1, 1), "bvls", tol=1e-14).x


@pytest.mark.parametrize("count", [1, 2, 5, 9])
@pytest.mark.parametrize("name", OPERATORS)
def test_fusion_matches_the_dual_solution_with_exact_ties(name, count):
    apply_prox, list_pairs = OPERATORS[name]
    values = np.random.default_rng(count).normal(size=(count, 40))
    values[:, 20:] = values[:, 20:].round(1)  # these columns have tied inputs
    lam = 0.3 if name == "temporal" else 0.5 / count
    columns = [solve_generalized_lasso(x, list_pairs(count), 0.2, lam) for x in values.T]
    expected = np.transpose(columns)
    np.testing.assert_allclose(apply_prox(values, 0.2, lam), expected, atol=1e-8)
    traced = np.asarray(jax.jit(apply_prox)(values, 0.2, lam))
    np.testing.assert_allclose(traced, expected, atol=1e-5)
    differences = np.abs(traced[:, None, :20] - traced[:, :20])
    assert not ((differences > 0) & (differences < 1e-5)).any()

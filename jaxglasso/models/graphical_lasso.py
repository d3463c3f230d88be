"""The graphical lasso: minimize tr(SΘ) − log det Θ + Σ Λ·|Θ|."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxglasso.models.certificate import certify_pair
from jaxglasso.models.model import Attempt, Model, Penalties, SolverContext
from jaxglasso.solvers.continuation import solve_with_continuation
from jaxglasso.solvers.coordinate_descent import CoordinateDescent
from jaxglasso.solvers.initialization import PathHistory
from jaxglasso.solvers.lasso import UNLIMITED_UPDATES
from jaxglasso.solvers.newton import Newton
from jaxglasso.solvers.path import PathInputs
from jaxglasso.solvers.solution import Solution
from jaxglasso.solvers.working_sets import MAX_BLOCK_SIZE
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import get_namespace

MIN_SIZE_FOR_CD = 500  # below this, Newton is about as fast for any number of edges
MIN_PRECONDITIONED_SIZE = 33
NEWTON_FLOPS_PER_CUBE = 240  # about 120 products of 2·size³ operations
FLOPS_PER_CD_ENTRY = 45  # the time of updating one working-set entry, in matrix operations
MIN_CD_MAX_DEGREE = 96
CD_DEGREE_STEP, CD_SIZE_PER_DEGREE_STEP = 16, 128  # the degree limit is about size / 8
MIN_BFLOAT16_PRECONDITIONED_SIZE = 160  # below this, a GPU is faster without the preconditioner
MAX_BFLOAT16_STEPS, MAX_BFLOAT16_STALLED_STEPS = 40, 6


@dataclass(frozen=True)
class GraphicalLasso(Model):
    """One sparse precision for each covariance matrix."""

    name = "glasso"
    default_criterion = "contrast"
    solver_names = ("auto", "cd", "newton")
    has_screening_rule = True
    has_implicit_derivatives = True

    def get_attempts(self, context: SolverContext) -> list[Attempt]:
        solver, dtype, size, platform, is_accelerated, is_traced = context
        if is_traced:
            return [Attempt(CoordinateDescent() if solver == "cd" else create_newton(size), dtype)]
        is_cd_first = solver == "cd" or (
            solver == "auto" and platform == "cpu" and not is_accelerated
        )
        attempts = []
        if is_cd_first and size >= MIN_SIZE_FOR_CD:
            attempts.append(Attempt(create_limited_coordinate_descent(size), dtype))
        if solver == "cd":
            attempts.append(Attempt(CoordinateDescent(), dtype))
        else:
            if is_accelerated and dtype == "float32":
                attempts.append(Attempt(create_bfloat16_newton(size), dtype))
            attempts += [Attempt(create_newton(size), item) for item in (dtype, "float64")]
        if solver != "newton":
            attempts.append(Attempt(CoordinateDescent(), "float64"))
        return attempts

    def solve_at_lam(
        self, method: Any, inputs: PathInputs, history: PathHistory, lam: AnyArray
    ) -> Solution:
        return solve_with_continuation(method, certify_pair, inputs, history, lam)

    def find_candidate_edges(self, S: AnyArray, penalties: Penalties) -> AnyArray:
        """Test |S| > Λ (Witten et al. 2011). The NaN of 0·∞ is False, which forces the zero."""
        with np.errstate(invalid="ignore"):
            return get_namespace(S).abs(S[0]) > penalties.lam * penalties.weights


def create_newton(size: int) -> Newton:
    """Return Newton's method at full precision."""
    return Newton(use_preconditioner=size >= MIN_PRECONDITIONED_SIZE)


def create_bfloat16_newton(size: int) -> Newton:
    """Return Newton's method with bfloat16 products, which stops early if it stalls."""
    use_preconditioner = size >= MIN_BFLOAT16_PRECONDITIONED_SIZE
    return Newton(True, use_preconditioner, MAX_BFLOAT16_STEPS, MAX_BFLOAT16_STALLED_STEPS)


def create_limited_coordinate_descent(size: int) -> CoordinateDescent:
    """Return coordinate descent that stops once it has cost as much as Newton would."""
    max_degree = max(MIN_CD_MAX_DEGREE, (size // CD_SIZE_PER_DEGREE_STEP + 1) * CD_DEGREE_STEP)
    flops_per_update = FLOPS_PER_CD_ENTRY * MAX_BLOCK_SIZE * max_degree
    max_updates = min(NEWTON_FLOPS_PER_CUBE * size**3 // flops_per_update, UNLIMITED_UPDATES)
    return CoordinateDescent(max_degree, max_updates)

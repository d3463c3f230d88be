"""`Model`: what the executor, the sweep and the criteria know about an objective.

Worker processes import this module through the criteria, so it must not import JAX.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from jaxglasso.models.likelihood import count_edges
from jaxglasso.utils.array_types import AnyArray

if TYPE_CHECKING:
    from jaxglasso.models.fit_batch import FitBatch
    from jaxglasso.solvers.initialization import PathHistory
    from jaxglasso.solvers.path import PathInputs
    from jaxglasso.solvers.solution import Solution


class Attempt(NamedTuple):
    """A method and a dtype. Attempts are made in order until a fit is certified."""

    method: Hashable  # the model receives it in `solve_at_lam`
    dtype: str


class SolverContext(NamedTuple):
    """The facts from which a model chooses its attempts."""

    solver: str
    dtype: str
    size: int  # the padded size of the problem or block
    platform: str
    is_accelerated: bool
    is_traced: bool = False  # only the first attempt is then made


class Penalties(NamedTuple):
    """The penalty of one problem, as a screening rule receives it."""

    weights: AnyArray
    lam: AnyArray
    second_lam: AnyArray | None = None
    sample_counts: AnyArray | None = None


@dataclass(frozen=True)
class Model(ABC):
    """An objective with its solver. It is a static argument of `jit`, so it holds no penalty."""

    name: ClassVar[str]
    default_criterion: ClassVar[str] = "ebic"
    criterion_names: ClassVar[tuple[str, ...] | None] = None  # None allows every criterion
    solver_names: ClassVar[tuple[str, ...]] = ("auto",)
    second_lam_name: ClassVar[str | None] = None
    # If the EBIC has a narrow minimum along a diagonal of the grid: the decades by which the second
    # penalty is further below its largest value there than λ is.
    ebic_diagonal_offset: ClassVar[float | None] = None
    solver_matrix_count: ClassVar[int] = 18  # the p x p temporaries and outputs of one element
    # Whether a fit takes far longer than a call. Each call then solves one λ, as a second penalty
    # requires, and the cores share even a short path.
    has_costly_fits: ClassVar[bool] = False
    has_auxiliary: ClassVar[bool] = False
    has_screening_rule: ClassVar[bool] = False
    has_implicit_derivatives: ClassVar[bool] = False
    # If set, the weights of each matrix are learned from its fit with the smallest EBIC at this γ.
    pilot_gamma: ClassVar[float | None] = None

    @property
    def group_size(self) -> int:
        """The number of consecutive batch elements that form one problem."""
        return 1

    def get_attempts(self, context: SolverContext) -> list[Attempt]:
        """Return the attempts in order. The default is one method, repeated in float64."""
        return [Attempt(None, context.dtype), Attempt(None, "float64")]

    @abstractmethod
    def solve_at_lam(
        self, method: Hashable, inputs: "PathInputs", history: "PathHistory", lam: AnyArray
    ) -> "Solution":
        """Solve and certify a batch, traceably. The elements of a group share their scalars."""

    def find_candidate_edges(self, S: AnyArray, penalties: Penalties) -> AnyArray:
        """Return a mask of pairs whose connected components are independent problems.

        `S` has the shape (group_size, rows, p), and the result (rows, p).
        """
        raise NotImplementedError(f"The model {self.name} has no screening rule.")

    def compute_weights(self, pilot_precision: AnyArray) -> AnyArray:
        """Return the factors of the weights that a pilot fit implies."""
        raise NotImplementedError(f"The model {self.name} has no pilot fit.")

    def get_second_lam_scale(self, S: AnyArray) -> float:
        """Return a second penalty from which a search descends, for a group's matrices `S`."""
        raise NotImplementedError(f"The model {self.name} has no second penalty.")

    def compute_marginal_precision(
        self, precision: AnyArray, auxiliary: AnyArray | None
    ) -> AnyArray:
        """Return the precision of the observed variables, which determines the likelihood."""
        return precision

    def get_low_rank_fields(self, auxiliary: AnyArray | None) -> tuple[AnyArray, ...]:
        """Return the low-rank part and its rank if the public fit has them."""
        return ()

    def compute_ebic_terms(self, fits: "FitBatch", gamma: AnyArray) -> AnyArray:
        """Return what the EBIC adds to each deviance: by default, a cost for each edge."""
        return count_edges(fits.precision) * fits.compute_parameter_cost(gamma)

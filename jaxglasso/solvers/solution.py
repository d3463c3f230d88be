"""The results of a solve: its status, its certificate and its matrices."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.linalg import BatchBool, BatchFloat


class Status(IntEnum):
    """The reason why a fit ended. `Fit.status` holds these values.

    Attributes
    ----------
    CONVERGED
        The certificate holds.
    MAX_ITER_REACHED
        The fit needed more than `max_iter` iterations.
    STALLED
        The error stopped decreasing: the problem is too ill-conditioned for `tol` and `dtype`.
    UNBOUNDED
        `S` is indefinite, and the problem has no solution at this penalty.
    SINGULAR
        `S` is singular or indefinite where the penalty is zero or tiny.
    INVALID_INPUT
        `S` is not finite or has no positive diagonal, or a penalty is negative or NaN. Outside
        `jit`, such input raises `ValueError` instead.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> jg.Status(int(jg.glasso([[1.0, 0.6], [0.6, 1.0]], 0.2).status)).name
    'CONVERGED'
    """

    CONVERGED = 0
    MAX_ITER_REACHED = 1
    STALLED = 2
    UNBOUNDED = 3
    SINGULAR = 4
    INVALID_INPUT = 5


FAILURE_MESSAGES = {
    Status.MAX_ITER_REACHED: "it reached max_iter. Raise max_iter.",
    Status.STALLED: "the problem is too ill-conditioned for this tol. Raise λ or tol.",
    Status.UNBOUNDED: "S is indefinite, and there is no solution at this λ. Raise λ, or repair S "
    "with jaxglasso.nearest_correlation.",
    Status.SINGULAR: "S is singular or indefinite where the penalty is zero or tiny, so there "
    "is no solution. Raise those penalties.",
    Status.INVALID_INPUT: "S or the penalty overflows float64. Rescale the variables.",
}


def has_no_solution(status: AnyArray) -> AnyArray:
    """Return whether each status says that the problem has no solution."""
    return status >= Status.UNBOUNDED


class Certificate(NamedTuple):
    """The result of checking a primal-dual pair, for each batch element."""

    is_optimal: BatchBool
    is_unbounded: BatchBool
    gap: BatchFloat
    log_det: BatchFloat  # of the precision; NaN unless it is positive definite


class Solution(NamedTuple):
    """Solutions in the units of S. Every field has the same leading axes."""

    precision: AnyArray  # its non-zeros are the edges
    covariance: AnyArray
    auxiliary: AnyArray | None  # a third matrix, if the model has one
    log_det: AnyArray  # of the model's marginal precision
    gap: AnyArray
    n_iter: AnyArray
    step_count: AnyArray  # sequential steps: factorizations and CG steps, or coordinate updates
    status: AnyArray

    @classmethod
    def from_matrices(
        cls, precision: AnyArray, covariance: AnyArray | None, auxiliary: AnyArray | None = None
    ) -> "Solution":
        """Return converged solutions whose other fields are zero."""
        matrices = precision, covariance, auxiliary
        return cls._make([*matrices, *np.zeros((len(cls._fields) - len(matrices), len(precision)))])

    @property
    def matrices(self) -> tuple:
        """The fields that stay on the backend."""
        return self[:3]

    @property
    def scalars(self) -> tuple:
        """The fields that have one number for each element."""
        return self[3:]

    def squeeze_axis(self, axis: int) -> "Solution":
        """Remove a leading axis of length 1."""
        return Solution._make(None if field is None else field.squeeze(axis) for field in self)

"""`Fit` and `LatentFit`: the public forms of a solution."""

from typing import Any, NamedTuple

import numpy as np
from jax import Array
from jax.core import eval_context
from jaxtyping import Bool, Float, Int

from jaxglasso.execution.backend import apply_on_own_device
from jaxglasso.models.latent import compute_loadings
from jaxglasso.models.model import Model
from jaxglasso.solvers.solution import Solution, Status
from jaxglasso.utils.linalg import is_traced
from jaxglasso.utils.matrices import compute_partial_correlation


class Fit(NamedTuple):
    """A solution of the graphical lasso, or a stack of them.

    A `Fit` is a named tuple of JAX arrays, and therefore a pytree. All fields have the same leading
    axes, written "..." below; a single fit has none.

    The fields of a float64 fit are NumPy arrays unless JAX's 64-bit mode is on, because JAX cannot
    compute with them otherwise. In a pickled or copied float64 fit they are always NumPy arrays.

    Attributes
    ----------
    precision : jax.Array of shape (..., p, p)
        The sparse estimate Θ of the inverse covariance. It is NaN if the problem has no solution.
    covariance : jax.Array of shape (..., p, p)
        The estimate of the covariance, which is the inverse of Θ up to the solver's error.
    gap : jax.Array of shape (...)
        The duality gap, which bounds the distance of the objective from its minimum.
    n_iter : jax.Array of int, of shape (...)
        The number of coordinate-descent sweeps or Newton steps.
    converged : jax.Array of bool, of shape (...)
        Certifies that Θ is symmetric and positive definite, has exact zeros and a small `gap`,
        and that the estimated error of each partial correlation is below `tol`.
    status : jax.Array of int, of shape (...)
        The `Status` value that says why each fit ended. It is also set under `jit`.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> fit = jg.glasso([[1.0, 0.6], [0.6, 1.0]], 0.2)
    >>> fit.precision.shape, bool(fit.converged), jg.Status(int(fit.status)).name
    ((2, 2), True, 'CONVERGED')
    """

    precision: Float[Array, "... p p"]
    covariance: Float[Array, "... p p"]
    gap: Float[Array, "..."]
    n_iter: Int[Array, "..."]
    converged: Bool[Array, "..."]
    status: Int[Array, "..."]

    @property
    def partial_correlation(self) -> Float[Array, "... p p"]:
        """The array of −θij / √(θii·θjj), of shape (..., p, p), with ones on the diagonal.

        It is computed on each access.
        """
        return _compute_partial_correlation(self.precision)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return _reduce_fit(self)

    def __repr__(self) -> str:
        return _format_fit(self)


class LatentFit(NamedTuple):
    """A solution of the latent-variable graphical lasso, or a stack of them.

    It is a pytree that has the fields of `Fit` and two more. The precision of the observed
    variables is `precision − low_rank`.

    Attributes
    ----------
    precision : jax.Array of shape (..., p, p)
        The sparse part Θ: the network conditional on the hidden factors.
    covariance : jax.Array of shape (..., p, p)
        The inverse of Θ − L, up to the solver's error.
    gap, n_iter, converged, status : jax.Array of shape (...)
        As in `Fit`.
    low_rank : jax.Array of shape (..., p, p)
        The positive semidefinite part L.
    rank : jax.Array of int, of shape (...)
        The rank of L, which is the number of hidden factors.

    Examples
    --------
    >>> import numpy as np
    >>> import jaxglasso as jg
    >>> jg.fit_latent_glasso(0.5 * np.eye(8) + 0.5, 0.2, 0.5).loadings.shape
    (8, 1)
    """

    precision: Float[Array, "... p p"]
    covariance: Float[Array, "... p p"]
    gap: Float[Array, "..."]
    n_iter: Int[Array, "..."]
    converged: Bool[Array, "..."]
    status: Int[Array, "..."]
    low_rank: Float[Array, "... p p"]
    rank: Int[Array, "..."]

    @property
    def partial_correlation(self) -> Float[Array, "... p p"]:
        """The partial correlations of the sparse part, as in `Fit`."""
        return _compute_partial_correlation(self.precision)

    @property
    def loadings(self) -> Float[np.ndarray, "p rank"]:
        """The covariance B of each variable with each standardized factor, for a single fit.

        The covariance is Θ⁻¹ + B·Bᵀ. The columns are orthogonal, strongest first, and each has a
        positive sum.
        """
        if np.ndim(self.rank):
            raise ValueError("loadings needs a single fit, because the rank sets its shape.")
        return compute_loadings(self.precision, self.low_rank, int(self.rank))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return _reduce_fit(self)

    def __repr__(self) -> str:
        return _format_fit(self)


def create_fit(model: Model, solution: Solution) -> Any:
    """Return a `LatentFit` if `model` reports a low-rank part, and otherwise a `Fit`."""
    precision, covariance, auxiliary, _, gap, n_iter, _, status = solution
    fields = precision, covariance, gap, n_iter, status == int(Status.CONVERGED), status
    low_rank_fields = model.get_low_rank_fields(auxiliary)
    return LatentFit._make(fields + low_rank_fields) if low_rank_fields else Fit._make(fields)


def _compute_partial_correlation(precision: Array) -> Array:
    if is_traced(precision):
        return compute_partial_correlation(precision)
    with eval_context():
        return apply_on_own_device(compute_partial_correlation, precision)


def _reduce_fit(fit: Fit | LatentFit) -> tuple[type, tuple[Any, ...]]:
    """Pickle float64 as NumPy arrays: JAX restores its own in float32 without 64-bit mode."""
    is_float64_array = isinstance(fit.precision, Array) and fit.precision.dtype == np.float64
    if is_float64_array and not is_traced(fit):
        return type(fit), tuple(map(np.asarray, fit))
    return type(fit), tuple(fit)


def _format_fit(fit: Fit | LatentFit) -> str:
    name, shape = type(fit).__name__, f"shape={np.shape(fit.precision)}"
    if not isinstance(fit.converged, Array | np.ndarray | np.generic):
        return f"{name}{tuple(fit)!r}"  # a pytree of other leaves, such as shapes
    if is_traced(fit.converged):
        return f"{name}({shape}, traced)"
    converged = np.asarray(fit.converged)
    if converged.ndim:
        return f"{name}({shape}, converged={converged.sum()} of {converged.size})"
    status = Status(int(fit.status)).name
    return f"{name}({shape}, status={status}, gap={float(fit.gap):.2g}, n_iter={fit.n_iter})"

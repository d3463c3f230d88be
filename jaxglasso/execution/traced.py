"""The plan for traced calls: one attempt at full precision, with the matrices as the batch.

Under `jit`, `vmap` or `grad` no value is known, so nothing is validated, screened or retried.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxglasso.execution.problem import SolverOptions
from jaxglasso.execution.programs import solve_batch
from jaxglasso.models.model import Model, SolverContext
from jaxglasso.solvers.dual_problem import compute_penalty
from jaxglasso.solvers.implicit_diff import attach_derivatives
from jaxglasso.solvers.initialization import create_history
from jaxglasso.solvers.path import PathInputs
from jaxglasso.solvers.solution import Solution
from jaxglasso.utils.matrices import expand_to_matrix, get_diagonal_mask


@partial(jax.jit, static_argnames=("model", "penalize_diagonal", "options"))
def solve_traced(
    model: Model,
    S: Array,
    lams: Array,
    weights: Array,
    penalize_diagonal: bool,
    options: SolverOptions,
    second_lam: Array | None = None,
    sample_counts: Array | None = None,
) -> Solution:
    """Solve S of shape (..., p, p) at the penalties lams[k]·weights, for a vector `lams`.

    `weights` is a number, a matrix or a stack that broadcasts against S. The leading axes of the
    result are (..., len(lams)), and `sample_counts` broadcasts against those of S.
    """
    S, lams, weights = (array.astype(options.dtype) for array in (S, lams, weights))
    weights = jnp.where(get_diagonal_mask(S) & (not penalize_diagonal), 0, weights)
    *batch_shape, p, _ = shape = jnp.broadcast_shapes(S.shape, weights.shape)
    S = jnp.broadcast_to(S, shape).reshape(-1, p, p)
    weights = (jnp.broadcast_to(weights, shape) if weights.ndim > 2 else weights).reshape(-1, p, p)
    batch_size, lam_count = len(S), len(lams)

    order = jnp.argsort(-lams) if lam_count > 1 else jnp.zeros(1, int)
    zeros, infinite_lam = jnp.zeros_like(S), jnp.full(batch_size, jnp.inf, S.dtype)
    parameters = jax.tree.map(
        lambda values: jnp.broadcast_to(values.astype(S.dtype), batch_shape).ravel(),
        {"second_lam": second_lam, "sample_counts": sample_counts},
    )
    inputs = PathInputs(
        S=S,
        weights=weights,
        lams=jnp.broadcast_to(lams[order, None], (lam_count, batch_size)),
        history=create_history(zeros, zeros, zeros if model.has_auxiliary else None, infinite_lam),
        tol=jnp.asarray(options.tol, S.dtype),
        max_iter=jnp.full(batch_size, options.max_iter, jnp.int32),
        lam_count=jnp.int32(lam_count),
        **parameters,
    )
    context = SolverContext(options.solver, options.dtype, p, "", False, is_traced=True)
    inputs = lax.stop_gradient(inputs) if model.has_implicit_derivatives else inputs
    solution = solve_batch(inputs, model, model.get_attempts(context)[0].method, None)

    def restore_order(field: Array) -> Array:
        """Return the field with the leading axes (batch, lams), flattened."""
        field = field.reshape(lam_count, batch_size, *field.shape[1:])
        field = field[jnp.argsort(order)] if lam_count > 1 else field
        return field.swapaxes(0, 1).reshape(-1, *field.shape[2:])

    solution = jax.tree.map(restore_order, solution)
    if model.has_implicit_derivatives:
        inputs_by_fit = (S[:, None], compute_penalty(expand_to_matrix(lams), weights[:, None]))
        precision, covariance = attach_derivatives(
            *(
                jnp.broadcast_to(array, (batch_size, lam_count, p, p)).reshape(-1, p, p)
                for array in inputs_by_fit
            ),
            solution.precision,
            solution.covariance,
        )
        solution = solution._replace(precision=precision, covariance=covariance)
    return jax.tree.map(
        lambda field: field.reshape(*batch_shape, lam_count, *field.shape[1:]), solution
    )

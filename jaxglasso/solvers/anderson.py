"""Anderson acceleration of a fixed-point iteration (Walker and Ni 2011)."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxglasso.utils.linalg import FloatScalar, IntScalar
from jaxglasso.utils.matrices import matmul_highest_precision

MEMORY_LENGTH = 4
REGULARIZATION = 1e-5  # relative to the diagonal of the normal equations
MAX_RESIDUAL_GROWTH = 2  # above this the last extrapolation is discarded


class AndersonMemory(NamedTuple):
    """The last image of the map with its residual, and their recent differences."""

    image: Array
    residual: Array
    image_differences: Array
    residual_differences: Array
    residual_norm: FloatScalar
    image_count: IntScalar  # since the last reset


def create_memory(point: Array) -> AndersonMemory:
    """Return an empty memory."""
    differences, norm = jnp.zeros((MEMORY_LENGTH, point.size), point.dtype), jnp.inf
    return AndersonMemory(
        point, point, differences, differences, jnp.array(norm, point.dtype), jnp.int32(0)
    )


def extrapolate_point(
    memory: AndersonMemory, point: Array, image: Array
) -> tuple[AndersonMemory, Array]:
    """Record that the map sends `point` to `image`, and return the next point."""
    residual, index = image - point, (memory.image_count - 1) % MEMORY_LENGTH
    images = memory.image_differences.at[index].set((image - memory.image).ravel())
    residuals = memory.residual_differences.at[index].set((residual - memory.residual).ravel())
    gram = matmul_highest_precision(residuals, residuals.T)
    is_used = (jnp.arange(MEMORY_LENGTH) < memory.image_count) & (gram.diagonal() > 0)
    gram = jnp.where(is_used[:, None] & is_used, gram, 0)
    gram += jnp.diag(jnp.where(is_used, REGULARIZATION * gram.diagonal(), 1))
    products = jnp.where(is_used, matmul_highest_precision(residuals, residual.ravel()), 0)
    correction = matmul_highest_precision(jnp.linalg.solve(gram, products), images)
    norm = jnp.linalg.norm(residual.ravel())
    is_rejected = (memory.image_count > 1) & ~(norm <= MAX_RESIDUAL_GROWTH * memory.residual_norm)
    next_point = jnp.where(is_rejected, memory.image, image - correction.reshape(image.shape))
    count = jnp.where(is_rejected, 0, memory.image_count + 1)
    return AndersonMemory(image, residual, images, residuals, norm, count), next_point

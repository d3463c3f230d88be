"""An estimate of the loss that shrinkage adds to a fit, for NumPy and JAX arrays alike.

The EBIC is defined for the unpenalized fit of a support. With two penalties the shrinkage is large
enough to decide the choice, and an exact refit of every point would cost more than the search.
"""

from collections.abc import Callable

from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import (
    call_lapack,
    expand_to_matrix,
    get_diagonal_mask,
    get_namespace,
    matmul_highest_precision,
    sum_entries,
)

MIN_DECREASE = 1e-6  # gives the factor 1/2 of the quadratic model


def estimate_refit_gain(
    fits: FitBatch, precision: AnyArray, group_size: int, project: Callable[[AnyArray], AnyArray]
) -> AnyArray:
    """Return each fit's part of the decrease of its group's deviance in a step toward the refit.

    `precision` is that of the observed variables, and `project` restricts a batch of directions to
    the free parameters. The step follows the preconditioned gradient to the minimum of the
    quadratic model, whose gain is reduced where the deviance rises faster than that model.
    """
    xp, multiply = get_namespace(precision), matmul_highest_precision
    is_converged = expand_to_matrix(xp.isfinite(fits.log_det))
    precision = xp.where(is_converged, precision, get_diagonal_mask(precision))
    covariance = call_lapack(xp.linalg.inv, precision)
    difference = expand_to_matrix(fits.n_samples) * (covariance - fits.covariance)
    gradient = project(difference.astype(precision.dtype))
    direction = project(multiply(multiply(precision, gradient), precision))
    product = multiply(covariance, direction)
    slope, curvature, third_moment = (
        terms.astype(float).reshape(-1, group_size).mean(axis=1)
        for terms in (
            sum_entries(gradient * direction),
            fits.n_samples * sum_entries(product * product.mT),
            fits.n_samples * sum_entries(multiply(product, product) * product.mT),
        )
    )
    curvature = xp.where(curvature > 0, curvature, 1)
    # The step's mean relative decrease of the eigenvalues of `precision`. If all that change have
    # this decrease, the minimum of the deviance along the step has the closed form below.
    decrease = xp.maximum(-slope * third_moment / curvature**2, MIN_DECREASE)
    factor = (decrease - xp.log1p(decrease)) / decrease**2
    return xp.repeat(factor * slope**2 / curvature, group_size)

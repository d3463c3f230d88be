"""Least-squares residuals of every column on the same covariates, within one subset of the rows."""

from typing import NamedTuple

import numpy as np

from jaxglasso.covariance import pearson
from jaxglasso.utils.array_types import AnyArray, Indices
from jaxglasso.utils.loops import run_while_loop
from jaxglasso.utils.matrices import get_namespace, matmul_highest_precision

MIN_RESIDUAL_FRACTION = 1e-12  # of a sum of squares; less than this is rounding error
RESIDUAL_EPS_FACTOR = 10  # replaces MIN_RESIDUAL_FRACTION in float32
GRADIENT_EPS_FACTOR = 100
EXTRA_ITERATIONS = 20  # over twice the number of terms, as rounding delays conjugate gradients


class Design(NamedTuple):
    """Encoded covariates. The largest categorical one is kept as codes, and not as indicators."""

    codes: AnyArray  # (n,): the level of each row; all 0 for an intercept; −1 for padding
    levels: AnyArray  # arange of the number of levels, which a compiled shape needs
    terms: AnyArray  # (n, d): the other covariates, each with a mean square of at most 1

    def take_rows(self, rows: AnyArray) -> "Design":
        """Return the subset `rows`, in which −1 is padding."""
        codes = get_namespace(self.codes).where(rows >= 0, self.codes[rows], -1)
        return self._replace(codes=codes, terms=self.terms[rows])

    def append_terms(self, terms: AnyArray) -> "Design":
        """Return the design with further numeric covariates."""
        standardized = pearson.standardize_columns(terms)
        return self._replace(terms=get_namespace(terms).hstack([self.terms, standardized]))

    def sum_by_level(self, values: AnyArray) -> AnyArray:
        """Add up the rows of `values` for each level. Padding must be zero."""
        xp, level_count = get_namespace(values), len(self.levels)
        if level_count == 1:
            return values.sum(axis=0, keepdims=True)
        if not isinstance(values, np.ndarray):
            sums = xp.zeros((level_count, values.shape[1]), values.dtype)
            return sums.at[self.codes].add(values)
        from scipy.sparse import csc_array

        n = len(values)
        return csc_array((np.ones(n), self.codes, np.arange(n + 1)), (level_count, n)) @ values

    def center_by_level(self, values: AnyArray, mask: AnyArray) -> AnyArray:
        """Subtract the levels' means over the cells at which `mask` is 1, and zero the others."""
        counts = get_namespace(values).maximum(self.sum_by_level(mask), 1)
        return (values - (self.sum_by_level(values * mask) / counts)[self.codes]) * mask

    def create_basis(self) -> AnyArray:
        """Return orthonormal terms that sum to zero in each level. Dependent terms become zero."""
        xp, mask = get_namespace(self.terms), (self.codes >= 0)[:, None].astype(self.terms.dtype)
        if self.terms.shape[1] == 0:
            return self.terms
        centered = self.center_by_level(self.terms, mask)
        values, vectors = xp.linalg.eigh(pearson.compute_gram_matrix(centered))
        is_independent = values > _get_tolerance(centered) * xp.maximum(mask.sum(), values[-1])
        scale = xp.where(is_independent, values, np.inf) ** -0.5
        return matmul_highest_precision(centered, vectors * scale)

    def count_parameters(self) -> int:
        """Return the degrees of freedom that the covariates take, besides that of the mean."""
        term_count = np.count_nonzero(self.create_basis().any(axis=0))
        return int(len(np.unique(self.codes)) - 1 + term_count)

    def compute_residual_autocorrelation(self) -> float:
        """Return the lag-1 autocorrelation that the regression gives to independent rows."""
        basis, sizes = self.create_basis(), np.bincount(self.codes)[self.codes]
        leverage = np.vdot(basis[1:], basis[:-1]) + (1 / sizes[1:]) @ (np.diff(self.codes) == 0)
        return float(-leverage / (len(sizes) - 1 - self.count_parameters()))


def create_design(codes: Indices) -> Design:
    """Return the design of one categorical covariate with the levels 0, 1, and so on."""
    levels = np.arange(codes.max(initial=0) + 1)
    return Design(codes.astype(np.int32), levels, np.zeros((len(codes), 0)))


class _IterationState(NamedTuple):
    residuals: AnyArray
    direction: AnyArray
    squared_gradient: AnyArray
    iteration: AnyArray


def compute_residuals(X: AnyArray, design: Design, has_missing_cells: bool) -> AnyArray:
    """Regress each column on its observed rows. Missing cells and padding are NaN.

    The residuals of a column that the covariates explain completely are exactly zero.
    """
    xp, is_observed = get_namespace(X), (design.codes >= 0)[:, None]
    if has_missing_cells:
        is_observed = is_observed & ~xp.isnan(X)
    centered, mask = pearson.center_columns(X, is_observed), is_observed.astype(X.dtype)
    Z, basis = pearson.scale_by_max_abs(centered), design.create_basis()
    residuals, total = design.center_by_level(Z, mask), (Z * Z).sum(axis=0)
    if basis.shape[1] and has_missing_cells:
        residuals = _run_conjugate_gradients(residuals, design, basis, mask)
    elif basis.shape[1]:
        coefficients = matmul_highest_precision(basis.T, residuals)
        residuals = residuals - matmul_highest_precision(basis, coefficients)
    is_unexplained = (residuals * residuals).sum(axis=0) > _get_tolerance(Z) * total
    scale = xp.abs(centered).max(axis=0) * is_unexplained
    return xp.where(is_observed, residuals * scale, np.nan)


def _run_conjugate_gradients(
    Z: AnyArray, design: Design, basis: AnyArray, mask: AnyArray
) -> AnyArray:
    """Solve every column's own normal equations at once, without a matrix for each column."""
    xp = get_namespace(Z)
    tol = (GRADIENT_EPS_FACTOR * xp.finfo(Z.dtype).eps) ** 2 * (Z * Z).sum(axis=0)

    def cond_fun(state: _IterationState) -> AnyArray:
        has_iterations = state.iteration < 2 * basis.shape[1] + EXTRA_ITERATIONS
        return (state.squared_gradient > tol).any() & has_iterations

    def body_fun(state: _IterationState) -> _IterationState:
        change = design.center_by_level(matmul_highest_precision(basis, state.direction), mask)
        curvature = (change * change).sum(axis=0)
        is_active = (state.squared_gradient > tol) & (curvature > 0)
        step = state.squared_gradient / xp.where(is_active, curvature, np.inf)
        residuals = state.residuals - step * change
        gradient = matmul_highest_precision(basis.T, residuals)
        squared_gradient = (gradient * gradient).sum(axis=0) * is_active
        momentum = squared_gradient / xp.where(is_active, state.squared_gradient, np.inf)
        direction = gradient + momentum * state.direction
        return _IterationState(residuals, direction, squared_gradient, state.iteration + 1)

    gradient = matmul_highest_precision(basis.T, Z)
    state = _IterationState(Z, gradient, (gradient * gradient).sum(axis=0), 0)
    return run_while_loop(cond_fun, body_fun, state).residuals


def _get_tolerance(array: AnyArray) -> float:
    eps = float(get_namespace(array).finfo(array.dtype).eps)
    return max(MIN_RESIDUAL_FRACTION, RESIDUAL_EPS_FACTOR * eps)

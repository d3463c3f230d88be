"""The test of modules against the alternative of one factor that all variables share."""

import math
from collections.abc import Sequence

import numpy as np

from jaxglasso.networks import description_length as dl
from jaxglasso.utils.array_types import Indices, SquareMatrix

POWER_ITERATION_COUNT = 12
LOADING_ITERATION_COUNT = 12
STANDARD_ERROR_COUNT = 3  # by which the squared loadings are overestimated
MAX_LOADING = 0.995
MIN_SQUARED_NORM = 1e-12


def compute_residual_blocks(
    R: SquareMatrix, modules: Sequence[Indices], n: float
) -> list[SquareMatrix]:
    """Return each module's aligned correlations, given the factor of the variables outside it."""
    is_outside = np.ones((len(R), len(modules)), bool)
    for index, module in enumerate(modules):
        is_outside[module, index] = False
    outside_loadings = estimate_loadings(R, is_outside)
    products, blocks = R @ outside_loadings, []
    for index, module in enumerate(modules):
        if len(R) - len(module) < 2:  # the factor is not identified, and can explain the module
            blocks.append(np.eye(len(module)))
            continue
        squared_norm = max(float(np.sum(outside_loadings[:, index] ** 2)), MIN_SQUARED_NORM)
        relative_error = math.sqrt(2 / n) * (1 / squared_norm + squared_norm**-0.5)
        scale = math.sqrt(1 + STANDARD_ERROR_COUNT * relative_error) / squared_norm
        loadings = np.clip(scale * products[module, index], -MAX_LOADING, MAX_LOADING)
        block = R[module[:, None], module]
        weights = dl.compute_signs(block) / np.sqrt(1 - loadings**2)
        residual = (block - np.outer(loadings, loadings)) * np.outer(weights, weights)
        # An overestimated factor leaves negative correlations, which are no evidence for a module.
        is_explained = (residual < 0) & (np.abs(block) < np.abs(np.outer(loadings, loadings)))
        blocks.append(np.clip(np.where(is_explained, 0, residual), -1, 1))
    return blocks


def estimate_loadings(R: SquareMatrix, masks: np.ndarray) -> np.ndarray:
    """For each column of `masks`, return the b that fit r_ij ≈ b_i·b_j among its variables."""
    off_diagonal = R - np.eye(len(R))
    strongest = np.where(masks, np.einsum("ij,ij->i", R, R)[:, None], 0).argmax(axis=0)
    vectors = R[:, strongest] * masks
    for _ in range(POWER_ITERATION_COUNT):
        vectors = R @ vectors * masks
        vectors /= np.maximum(np.linalg.norm(vectors, axis=0), MIN_SQUARED_NORM)
    eigenvalues = (vectors * (off_diagonal @ vectors)).sum(axis=0)
    loadings = vectors * np.sqrt(np.maximum(eigenvalues, MIN_SQUARED_NORM))
    for _ in range(LOADING_ITERATION_COUNT):
        norms = np.maximum((loadings**2).sum(axis=0) - loadings**2, MIN_SQUARED_NORM)
        loadings = np.clip((loadings + off_diagonal @ loadings / norms) / 2, -1, 1) * masks
    return loadings

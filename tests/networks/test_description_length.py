"""The gains that prune modules, against Gaussian likelihoods and networkx."""

import math

import networkx as nx
import numpy as np
import pytest

from jaxglasso.networks import description_length as dl
from jaxglasso.networks.contrast import compute_excess_correlation
from jaxglasso.networks.direct_edges import find_direct_edges
from jaxglasso.networks.general_factor import compute_residual_blocks
from tests.reference import compute_correlation, generate_factor_samples

BLOCK = compute_correlation(generate_factor_samples(80, 7, factor_count=1))


def create_one_factor_matrix(p):
    loadings = np.random.default_rng(0).uniform(0.3, 0.9, p)
    return np.outer(loadings, loadings) + np.diag(1 - loadings**2)


def test_factor_gain_is_the_log_likelihood_ratio_of_equal_correlations():
    rho = BLOCK[~np.eye(7, dtype=bool)].mean()
    model = rho + (1 - rho) * np.eye(7)
    expected = -40 * (np.linalg.slogdet(model)[1] + np.trace(np.linalg.solve(model, BLOCK)) - 7)
    assert dl.compute_factor_gain(BLOCK, 80) == pytest.approx(expected)


def test_tree_gain_matches_networkx():
    graph = nx.from_numpy_array(-40 * np.log(1 - (BLOCK - np.eye(7)) ** 2))
    expected = nx.maximum_spanning_tree(graph).size("weight") - 5 * math.log(7)
    assert dl.compute_tree_gain(BLOCK, 80) == pytest.approx(expected)


def test_aligned_block_undoes_sign_flips():
    signs = np.array([1, -1, -1, 1, -1, 1, 1])
    np.testing.assert_allclose(
        dl.get_aligned_block(BLOCK * np.outer(signs, signs), np.arange(7)), BLOCK
    )


def test_one_factor_leaves_no_excess_and_no_residual_gain():
    R = create_one_factor_matrix(24)
    assert np.abs(compute_excess_correlation(R)).max() < 1e-4
    modules = [np.arange(8), np.arange(8, 20)]
    for block in compute_residual_blocks(R, modules, 10_000):
        assert dl.compute_factor_gain(block, 10_000) < 0.01


def test_direct_edges_of_a_chain_are_its_links():
    R = 0.8 ** np.abs(np.subtract.outer(np.arange(20), np.arange(20)))
    edges = find_direct_edges(R, 1000)
    assert (edges.source.tolist(), edges.target.tolist()) == (list(range(19)), list(range(1, 20)))

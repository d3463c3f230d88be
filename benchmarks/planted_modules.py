"""Variants of the planted module data. Each generator maps a seed to (X, true_labels)."""

import networkx as nx
import numpy as np

from benchmarks.null_datasets import choose_option, flip_signs, generate_graph_samples
from jaxglasso.datasets import make_modular


def generate_unequal_modules(seed):
    """Sample nine modules of 3 to 30 variables."""
    return make_modular(100, (30, 20, 15, 10, 8, 6, 5, 3, 3), c=0.4, df=300, seed=seed)[:2]


def generate_signed_modules(seed):
    """Sample ten modules, and multiply each variable by a random sign."""
    X, labels, _ = make_modular(df=300, seed=seed)
    return X * np.random.default_rng(seed).choice([-1, 1], 100), labels


def generate_modules_with_singletons(seed):
    """Sample seven modules of ten variables, and 30 singletons."""
    return make_modular(100, (10,) * 7 + (1,) * 30, c=0.4, df=1000, seed=seed)[:2]


def generate_heavy_tailed_modules(seed):
    """Sample ten modules from a multivariate t distribution with 3 degrees of freedom."""
    X, labels, _ = make_modular(df=300, seed=seed)
    return X / np.sqrt(np.random.default_rng(seed + 1).chisquare(3, (100, 1)) / 3), labels


def generate_sparse_precision_modules(seed):
    """Sample eight modules from a sparse precision with random signs, without `make_modular`."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(8), 10)
    edge_mask = rng.random((80, 80)) < np.where(labels[:, None] == labels, 0.45, 0.01)
    upper_triangle = np.triu(edge_mask * rng.choice([-1, 1], (80, 80)), 1)
    adjacency = upper_triangle + upper_triangle.T
    precision = adjacency + (0.5 - np.linalg.eigvalsh(adjacency)[0]) * np.eye(80)
    return rng.multivariate_normal(np.zeros(80), np.linalg.inv(precision), 400), labels


def generate_factor_modules(rng, n_samples, sizes, correlation=0.5):
    """Sample independent modules with one factor each. Return (X, true_labels)."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    factors = rng.normal(size=(n_samples, len(sizes)))[:, labels]
    noise = rng.normal(size=factors.shape)
    return np.sqrt(correlation) * factors + np.sqrt(1 - correlation) * noise, labels


def generate_modules_among_independent_columns(seed):
    """Sample one to four modules of 2 to 25 variables, among 20 to 190 independent columns."""
    sizes = choose_option(seed, [[10], [4], [25], [2, 2], [8, 8, 8], [12, 6, 3, 2]], 1)
    independent_count = choose_option(seed, [20, 60, 190], 2)
    n_samples = choose_option(seed, [150, 400, 2000], 3)
    X, labels = generate_factor_modules(
        np.random.default_rng(seed), n_samples, sizes + [1] * independent_count
    )
    return flip_signs(X, seed), labels


def generate_weak_sectors(seed):
    """Sample returns of 50 to 200 assets, with a market factor and weak sector factors."""
    rng = np.random.default_rng(seed)
    p, sector_count = choose_option(seed, [(50, 6), (120, 8), (200, 10)], 1)
    n_samples, labels = choose_option(seed, [600, 1250], 2), rng.integers(sector_count, size=p)
    market = rng.normal(size=(n_samples, 1)) * rng.uniform(0.3, 0.7, p)
    sectors = rng.normal(size=(n_samples, sector_count))[:, labels] * rng.uniform(0.1, 0.45, p)
    return market + sectors + 0.7 * rng.normal(size=(n_samples, p)), labels


def generate_planted_partition_graph(seed):
    """Sample a sparse precision whose graph has six modules of ten variables."""
    graph = nx.planted_partition_graph(6, 10, 0.45, 0.01, seed)
    return generate_graph_samples(graph, seed), np.repeat(np.arange(6), 10)


def generate_modules_with_outlier_rows(seed):
    """Sample six modules, and replace one to three rows by noise of 8 to 50 times their scale."""
    rng = np.random.default_rng(seed)
    X, labels = generate_factor_modules(rng, choose_option(seed, [100, 300], 1), [9] * 6)
    row_count = choose_option(seed, [1, 3], 2)
    X[:row_count] = choose_option(seed, [8, 50], 3) * rng.normal(size=(row_count, len(labels)))
    return flip_signs(X, seed), labels


def generate_rows_sorted_by_condition(seed):
    """Sample five modules under two conditions with different means, one after the other."""
    rng = np.random.default_rng(seed)
    X, labels = generate_factor_modules(rng, choose_option(seed, [120, 400], 1), [12] * 5)
    X[len(X) // 2 :] += rng.normal(size=len(labels))
    return flip_signs(X, seed), labels


def generate_modules_with_sparse_columns(seed):
    """Sample six modules, and keep only four to eight cells in two further, independent columns."""
    rng = np.random.default_rng(seed)
    X, labels = generate_factor_modules(rng, 200, [1, 1] + [9] * 6)
    X[choose_option(seed, [4, 8], 1) :, :2] = np.nan
    return flip_signs(X, seed), labels


DATASET_GENERATORS = {
    "sizes 3 to 30": generate_unequal_modules,
    "negative correlations": generate_signed_modules,
    "30 singletons": generate_modules_with_singletons,
    "heavy tails (t, 3 df)": generate_heavy_tailed_modules,
    "sparse precision, n = 400": generate_sparse_precision_modules,
    "planted partition graph": generate_planted_partition_graph,
    "market factor, weak sectors": generate_weak_sectors,
    "outlier rows": generate_modules_with_outlier_rows,
    "rows sorted by condition": generate_rows_sorted_by_condition,
    "columns with few cells": generate_modules_with_sparse_columns,
}

"""Datasets and correlation matrices for the benchmarks.

Real datasets are read from the directory `JAXGLASSO_DATA`. If a file is absent, its loader returns
synthetic data of the same shape. Each `load_*` function returns a name and a matrix `X` of shape
(n_samples, n_variables).
"""

import os
from pathlib import Path

import numpy as np

import jaxglasso as jg

LAM_GRID = np.round(0.01 + 0.05 * np.arange(20), 2)[::-1]  # 0.96, 0.91, ..., 0.01


def find_dataset_path(filename):
    """Return the path of `filename` in `JAXGLASSO_DATA`, or None if it does not exist."""
    directory = os.environ.get("JAXGLASSO_DATA")
    return path if directory and (path := Path(directory) / filename).exists() else None


def load_planted():
    """Return 100 samples of 100 variables in 10 planted modules."""
    return "planted", jg.datasets.make_modular().X


def load_covid():
    """Return the COVID-19 incidence of 192 countries on 777 days."""
    if find_dataset_path("dfCovid.csv"):
        return "COVID", jg.datasets.fetch_covid().to_numpy()
    return "synthetic COVID", generate_factor_samples(777, 192, 12, noise_scale=0.3)


def load_genes():
    """Return the expression of 1,000 genes in 128 leukemia samples."""
    if path := find_dataset_path("leukemia_1000.csv"):
        return "genes-1000", jg.read_table(path).to_numpy()
    return "synthetic genes-1000", generate_factor_samples(128, 1000, 30)


def load_questionnaire():
    """Return the complete rows of the 25 `bfi` items."""
    if path := find_dataset_path("bfi.csv"):
        return "bfi", jg.read_table(path).dropna().to_numpy()
    return "synthetic bfi", generate_factor_samples(2436, 25, 5)


def load_stocks(day_count=1257, stock_count=452):
    """Return synthetic daily returns of stocks, with market and sector factors."""
    rng, sector_count = np.random.default_rng(0), 11
    sectors = rng.integers(sector_count, size=stock_count)
    market_loadings = rng.uniform(0.4, 1.0, stock_count)
    sector_loadings = rng.uniform(0.2, 0.7, stock_count)
    market_returns = rng.normal(size=(day_count, 1))
    sector_returns = rng.normal(size=(day_count, sector_count))
    noise = rng.normal(size=(day_count, stock_count))
    X = market_returns * market_loadings + sector_returns[:, sectors] * sector_loadings + noise
    return "stocks", X


def generate_factor_samples(n_samples, n_variables, n_factors, noise_scale=1.0, seed=0):
    """Sample a factor model in which each variable loads on one factor, and weakly on all."""
    rng = np.random.default_rng(seed)
    main_factors = rng.integers(n_factors, size=n_variables)
    loadings = np.eye(n_factors)[:, main_factors] * rng.uniform(0.5, 2, n_variables)
    loadings += rng.normal(size=(n_factors, n_variables)) * 0.5 / np.sqrt(n_factors)
    factors = rng.normal(size=(n_samples, n_factors))
    return factors @ loadings + noise_scale * rng.normal(size=(n_samples, n_variables))


def generate_lattice_samples(n_samples, side_length, seed=0):
    """Sample a Gaussian Markov random field on a square lattice of `side_length`² variables."""
    chain_adjacency = np.eye(side_length, k=1) + np.eye(side_length, k=-1)
    identity = np.eye(side_length)
    adjacency = np.kron(chain_adjacency, identity) + np.kron(identity, chain_adjacency)
    precision = np.eye(side_length**2) - 0.24 * adjacency
    noise = np.random.default_rng(seed).normal(size=(side_length**2, n_samples))
    return np.linalg.solve(np.linalg.cholesky(precision).T, noise).T


def generate_component_correlation(n_variables, max_component_size, n_samples=300, seed=0):
    """Return a correlation matrix that has many connected components at λ = 0.4.

    One component is a random tree of `max_component_size` variables. Blocks of 10 variables extend
    from there to `n_variables` / 2, and the remaining variables are independent.
    """
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, n_variables))
    for index in range(1, max_component_size):
        X[:, index] = 0.7 * X[:, rng.integers(index)] + 0.71 * X[:, index]
    for start_index in range(max_component_size, n_variables // 2, 10):
        X[:, start_index : start_index + 10] += rng.normal(size=(n_samples, 1))
    return jg.correlation(X[:, rng.permutation(n_variables)])


def compute_half_correlations(X, count):
    """Return the correlation matrices of `count` random halves of the rows of `X`, stacked."""
    rng = np.random.default_rng(0)
    return np.stack(
        [jg.correlation(X[rng.permutation(len(X))[: len(X) // 2]]) for _ in range(count)]
    )


def standardize_columns(X):
    """Scale each column of `X` to zero mean and unit variance."""
    return (X - X.mean(axis=0)) / X.std(axis=0)

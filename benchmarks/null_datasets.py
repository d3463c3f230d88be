"""Data without modules. Each generator maps a seed to samples, whose size varies with the seed."""

import networkx as nx
import numpy as np

NOISE_SHAPES = [(100, 100), (30, 100), (300, 30), (2000, 60)]


def choose_option(seed, options, stream):
    """Return one of `options`. Different values of `stream` choose independently."""
    return options[np.random.default_rng([seed, stream]).integers(len(options))]


def flip_signs(X, seed):
    """Multiply each column by a random sign for odd seeds."""
    return X * np.random.default_rng(seed).choice([-1, 1] if seed % 2 else [1], X.shape[1])


def generate_noise(seed):
    """Sample independent Gaussian columns."""
    return np.random.default_rng(seed).normal(size=NOISE_SHAPES[seed % len(NOISE_SHAPES)])


def generate_heavy_tailed_noise(seed):
    """Sample uncorrelated columns of a multivariate t distribution with 3 degrees of freedom."""
    X = generate_noise(seed)
    return X / np.sqrt(np.random.default_rng(seed + 1).chisquare(3, (len(X), 1)))


def generate_random_walks(seed):
    """Sample independent random walks."""
    return generate_noise(seed).cumsum(axis=0)


def generate_autoregressive_noise(seed):
    """Sample independent AR(1) series, with a coefficient of 0.3 to 0.95."""
    X, coefficient = generate_noise(seed), choose_option(seed, [0.3, 0.6, 0.8, 0.95], 1)
    for row_index in range(1, len(X)):
        X[row_index] += coefficient * X[row_index - 1]
    return X


def generate_one_factor_samples(seed):
    """Sample 12 to 80 columns with unequal loadings on one factor."""
    rng = np.random.default_rng(seed)
    n, p = choose_option(seed, [100, 500, 2000, 10_000], 1), choose_option(seed, [12, 30, 80], 2)
    loadings = rng.uniform(0.3, 0.9, p)
    noise = rng.normal(size=(n, p)) * np.sqrt(1 - loadings**2)
    return flip_signs(rng.normal(size=(n, 1)) * loadings + noise, seed)


def generate_graph_samples(graph, seed, has_unequal_weights=False):
    """Sample a Gaussian whose precision has the edges of `graph`; for odd seeds, random signs."""
    rng, adjacency = np.random.default_rng(seed), nx.to_numpy_array(graph)
    upper_triangle = np.triu(adjacency * rng.choice([-1, 1] if seed % 2 else [1], adjacency.shape))
    if has_unequal_weights:
        upper_triangle *= rng.uniform(0.3, 1, adjacency.shape)
    adjacency = upper_triangle + upper_triangle.T
    strength = choose_option(seed, [0.7, 0.9, 0.97], 3) / np.linalg.eigvalsh(adjacency)[-1]
    factor = np.linalg.cholesky(np.eye(len(adjacency)) - strength * adjacency)
    n = choose_option(seed, [150, 500, 3000], 1)
    return np.linalg.solve(factor.T, rng.normal(size=(len(adjacency), n))).T


def generate_random_graph_samples(seed):
    """Sample an Erdős-Rényi, random regular or Barabási-Albert graph of mean degree 3 to 6."""
    p, degree = choose_option(seed, [30, 60, 120], 2), choose_option(seed, [3, 4, 6], 4)
    graphs = [
        nx.gnm_random_graph(p, p * degree // 2, seed),
        nx.random_regular_graph(degree, p, seed),
        nx.barabasi_albert_graph(p, (degree + 1) // 2, seed),
    ]
    return generate_graph_samples(choose_option(seed, graphs, 5), seed, seed % 3 == 0)


def generate_tree_samples(seed):
    """Sample a chain or a random tree."""
    p = choose_option(seed, [30, 60, 120], 2)
    graphs = [nx.path_graph(p), nx.random_labeled_tree(p, seed=seed)]
    return generate_graph_samples(choose_option(seed, graphs, 5), seed, seed % 3 == 0)


NULL_GENERATORS = {
    "independent noise": generate_noise,
    "heavy-tailed noise": generate_heavy_tailed_noise,
    "independent random walks": generate_random_walks,
    "independent AR(1) series": generate_autoregressive_noise,
    "one factor": generate_one_factor_samples,
    "random sparse graphs": generate_random_graph_samples,
    "chains and trees": generate_tree_samples,
}

"""Problems on which other graphical lasso packages fail, as pairs (S, penalty)."""

import numpy as np

from tests.reference import compute_correlation, generate_factor_samples


def create_factor_correlation(n, p, **options):
    """Return the correlation of `generate_factor_samples(n, p, **options)`."""
    return compute_correlation(generate_factor_samples(n, p, **options))


def create_duplicate_correlation(noise):
    """Return a 20 x 20 correlation in which column 1 is column 0 plus noise of that scale."""
    X = generate_factor_samples(50, 20)
    X[:, 1] = X[:, 0] + noise * X[:, 1]
    return compute_correlation(X)


def create_penalty_with_zeros():
    """Return a 20 x 20 penalty of 0.1 in which the pairs (0, 1) and (2, 7) are unpenalized."""
    penalty = np.full((20, 20), 0.1)
    penalty[[0, 1, 2, 7], [1, 0, 7, 2]] = 0
    return penalty


def create_random_problem(seed):
    """Return (S, penalty) of random size, rank and scale. Odd seeds have random weights."""
    rng = np.random.default_rng(seed)
    p, n = rng.integers(2, 33), rng.choice([3, 8, 40, 500])
    sparse_noise = rng.normal(size=(p, p)) * (rng.random((p, p)) < 0.2)
    mixing = np.eye(p) + sparse_noise * 10 ** rng.uniform(-1, 1)
    X = rng.normal(size=(n, p)) @ mixing + rng.choice([0, 5]) * rng.normal(size=(n, 1))
    deviation = 10 ** (rng.uniform(-1, 1, p) * rng.choice([0, 1, 4]))
    weights = np.triu(rng.choice([0.3, 1, 3, np.inf], (p, p), p=[0.3, 0.4, 0.2, 0.1]), 1)
    weights = weights + weights.T + rng.integers(2) * np.eye(p) if seed % 2 else np.ones((p, p))
    scale_matrix = np.outer(deviation, deviation)
    return compute_correlation(X) * scale_matrix, 10 ** rng.uniform(-3, 0) * weights * scale_matrix


# With an unpenalized diagonal, INDEFINITE has a solution if and only if λ > 0.4.
INDEFINITE = np.array([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]])
SINGULAR = create_factor_correlation(5, 20)
WELL_CONDITIONED = create_factor_correlation(60, 12)
SCALES = np.logspace(-3, 3, 12)
ROUNDING_ERROR = 1e-9 * np.random.default_rng(0).normal(size=(12, 12))

HARD_PROBLEMS = {
    "few samples": (SINGULAR, 0.01 * np.abs(SINGULAR - np.eye(20)).max()),
    "one strong factor": (create_factor_correlation(200, 40, factor_count=1, strength=3), 0.01),
    "blocks from few samples": (create_factor_correlation(15, 30, strength=2), 0.01),
    "duplicate column": (create_duplicate_correlation(0), 0.01),
    "near duplicate": (create_duplicate_correlation(1e-4), 0.001),
    "mixed units": (WELL_CONDITIONED * np.outer(SCALES, SCALES), 0.05),
    "asymmetric by rounding": (WELL_CONDITIONED + ROUNDING_ERROR, 0.1),
    "correlation equal to lam": (np.array([[1, 0.5, 0.3], [0.5, 1, 0.1], [0.3, 0.1, 1]]), 0.3),
    "diagonal": (np.diag([1.0, 4, 9]), 0.1),
    "one variable": (np.array([[2.0]]), 0.5),
    "above every correlation": (WELL_CONDITIONED, 2.0),
    "no penalty": (WELL_CONDITIONED, 0.0),
    "indefinite": (INDEFINITE, 0.41),
    "singular with zero penalties": (SINGULAR, create_penalty_with_zeros()),
    "one factor, 10 x 300": (create_factor_correlation(10, 300, factor_count=1, strength=3), 0.001),
    "chain": (0.99 ** np.abs(np.subtract.outer(range(60), range(60))), 0.05),
}

"""The z-score of a partition, and the assignment of singletons."""

import numpy as np

from jaxglasso.networks import contrast


def test_z_score_of_random_partitions_is_approximately_standard_normal():
    rng = np.random.default_rng(0)
    excess = contrast.compute_excess_correlation(np.corrcoef(rng.normal(size=(60, 50))))
    z_scores = [contrast.compute_z_score(excess, rng.integers(6, size=60)) for _ in range(400)]
    assert abs(np.mean(z_scores)) < 0.2 and 0.85 < np.std(z_scores) < 1.15


def test_singleton_is_assigned_only_if_correlated_with_module():
    expected = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2])
    R = np.where(expected[:, None] == expected, -0.5, 0.02)
    labels = contrast.assign_singletons(
        contrast.compute_excess_correlation(R), np.array([0, 0, 0, 2, 1, 1, 1, 1, 3])
    )
    assert labels.tolist() == expected.tolist()

"""The pattern searches, on functions whose minimum is known."""

import numpy as np
import pytest

from jaxglasso.selection.pattern_search import PatternSearch

SHAPE, MAX_STEP = (65, 49), 16
METHOD_NAMES = ["minimize_rough_loss", "minimize_smooth_loss"]


def run_search(method_name, losses, is_fixed=(False, False)):
    """Return the best point from the corner, and all points in the order of their evaluation."""
    evaluated_points = []

    def evaluate_points(points):
        evaluated_points.extend(points)
        return {point: losses[point] for point in evaluated_points}

    search = PatternSearch(evaluate_points, SHAPE, is_fixed)
    search.add_points([(0, 0)])
    getattr(search, method_name)(MAX_STEP, 1)
    return search.get_best_point(), evaluated_points


def create_quadratic_losses(minimum, correlation=0.0):
    x, y = np.indices(SHAPE) - np.reshape(minimum, (2, 1, 1))
    return x**2 + y**2 + 2 * correlation * x * y


@pytest.mark.parametrize("method_name", METHOD_NAMES)
@pytest.mark.parametrize("seed", range(10))
def test_minimum_of_a_quadratic_is_found_without_repeating_a_point(method_name, seed):
    rng = np.random.default_rng(seed)
    minimum = tuple(rng.integers(SHAPE))
    best, points = run_search(method_name, create_quadratic_losses(minimum, rng.uniform(-0.8, 0.8)))
    assert best == minimum and len(points) == len(set(points)) < 80


@pytest.mark.parametrize("method_name", METHOD_NAMES)
@pytest.mark.parametrize("seed", range(10))
def test_result_on_random_losses_is_better_than_its_neighbors(method_name, seed):
    losses = np.random.default_rng(seed).random(SHAPE)
    (row, column), _ = run_search(method_name, losses)
    neighborhood = losses[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    assert losses[row, column] == neighborhood.min()


@pytest.mark.parametrize("method_name", METHOD_NAMES)
def test_fixed_axis_is_not_searched(method_name):
    best, points = run_search(method_name, create_quadratic_losses((20, 31)), (True, False))
    assert best == (0, 31) and {row for row, _ in points} == {0}

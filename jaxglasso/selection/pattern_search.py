"""Local searches for the minimum of a costly function on a grid of integer points."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product

Point = tuple[int, ...]


class PatternSearch:
    """The loss of each point so far. `evaluate` receives new points, and returns every loss.

    An axis that `is_fixed` is not searched. Ties favor the smaller point.
    """

    def __init__(
        self,
        evaluate: Callable[[list[Point]], dict[Point, float]],
        shape: Sequence[int],
        is_fixed: Sequence[bool],
    ) -> None:
        self._evaluate, self._shape, self._is_fixed = evaluate, shape, is_fixed
        self._losses: dict[Point, float] = {}

    def get_best_point(self) -> Point:
        """Return the point of the smallest loss."""
        return min(self._losses, key=lambda point: (self._losses[point], point))

    def add_points(self, points: Iterable[Point]) -> bool:
        """Evaluate the points that are new and on the grid, and return whether there were any."""
        new_points = sorted(
            point
            for point in set(points) - set(self._losses)
            if all(0 <= index < size for index, size in zip(point, self._shape, strict=True))
        )
        if new_points:
            self._losses = self._evaluate(new_points)
        return bool(new_points)

    def minimize_rough_loss(self, max_step: int, min_step: int) -> None:
        """Move to the best of all neighbors while that helps, and then halve the step."""
        step = max_step
        while step >= min_step:
            if not self._add_all_neighbors(step):
                step //= 2

    def minimize_smooth_loss(self, max_step: int, min_step: int) -> None:
        """Try two neighbors on each axis, whose step doubles after a move and halves otherwise.

        An axis on which the loss is nearly flat is thus crossed in a few long steps.
        """
        steps = [max_step // 2] * len(self._shape)
        while True:
            center = self.get_best_point()
            neighbors = [self._get_axis_neighbors(center, *item) for item in enumerate(steps)]
            self.add_points(point for points in neighbors for point in points)
            best, losses = self.get_best_point(), self._losses
            if best == center and max(steps) == min_step and not self._add_all_neighbors(min_step):
                return
            for axis, points in enumerate(neighbors):
                if best[axis] != center[axis]:
                    steps[axis] = min(2 * steps[axis], max_step)
                elif not any(losses[item] < losses[center] for item in points if item in losses):
                    steps[axis] = max(steps[axis] // 2, min_step)

    def _get_axis_neighbors(self, center: Point, axis: int, step: int) -> list[Point]:
        offsets = () if self._is_fixed[axis] else (-step, step)
        return [(*center[:axis], center[axis] + offset, *center[axis + 1 :]) for offset in offsets]

    def _add_all_neighbors(self, step: int) -> bool:
        indices = (
            [index] if is_fixed else [index - step, index, index + step]
            for index, is_fixed in zip(self.get_best_point(), self._is_fixed, strict=True)
        )
        return self.add_points(product(*indices))

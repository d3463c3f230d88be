"""Default grids of λ, in ascending order."""

import numpy as np

from jaxglasso.utils.array_types import LamGrid

EXTENSION_DECADES = 0.5
MAX_GRID_RATIO = 5e4  # of the largest λ to the smallest, at which extension stops
LAM_MAX_MARGIN = 1.001  # rounding must not move the largest λ below lam_max
GRID_END_MARGIN = 1.01


def create_linear_grid() -> LamGrid:
    """Return the grid of Neuman et al. 2024: 0.01, 0.06, ..., 0.96."""
    return np.round(0.01 + 0.05 * np.arange(20), 2)


def create_geometric_grid(lam_max: float, decades: float, count_per_decade: int) -> LamGrid:
    """Return a grid that spans `decades` and ends just above `lam_max`."""
    count = round(decades * count_per_decade) + 1
    return round_lams(LAM_MAX_MARGIN * lam_max * np.logspace(-decades, 0, count))


def extend_geometric_grid(
    initial_grid: LamGrid, lams: LamGrid, lam_index: int, can_extend_upward: bool
) -> LamGrid:
    """Return the λ to add beyond the end of `lams` at which `lam_index` lies, if it lies at one."""
    ratio = initial_grid[1] / initial_grid[0]
    factors = ratio ** np.arange(1, 1 + round(EXTENSION_DECADES / np.log10(ratio)))
    if lam_index == 0 and lams[-1] / lams[0] * factors[-1] < MAX_GRID_RATIO:
        return round_lams(lams[0] / factors[::-1])
    is_max_lam_unextended = lams[-1] < GRID_END_MARGIN * initial_grid[-1]
    if lam_index == len(lams) - 1 and can_extend_upward and is_max_lam_unextended:
        return round_lams(lams[-1] * factors)
    return np.zeros(0)


def round_lams(lams: LamGrid) -> LamGrid:
    """Round to four significant digits, so that every machine has the same grid."""
    return np.array([float(f"{lam:.4g}") for lam in lams])

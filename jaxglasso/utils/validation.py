"""Input validation. Each error names the cause and the remedy."""

from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from numbers import Integral
from typing import Any

import numpy as np

from jaxglasso.utils.array_types import AnyArray, LamGrid, SquareMatrix, VariableName
from jaxglasso.utils.errors import format_names
from jaxglasso.utils.matrices import (
    DEFINITENESS_EPS_FACTOR,
    compute_inverse_scale,
    get_diagonal,
    get_namespace,
    is_positive_definite,
)

SYMMETRY_TOL = 1e-4  # the asymmetry, as a correlation, that rounding error can explain
TILE_SIZE = 256  # a pair of tiles fits in the CPU cache
# Ten times the largest requests that are in real use. A larger value is most likely a mistake.
MAX_SPLIT_COUNT = 10_000_000
MAX_LAM_COUNT = 100_000


def validate_positive_number(value: Any, name: str, allows_zero: bool = False) -> float:
    """Return `value` as a float if it is finite and above 0, or optionally 0."""
    is_number = np.ndim(value) == 0 and np.asarray(value).dtype.kind in "biuf"
    if not (is_number and (0 < value < np.inf or (allows_zero and value == 0))):
        requirement = "of 0 or more" if allows_zero else "above 0"
        raise ValueError(f"{name} must be a finite number {requirement}, not {value!r}.")
    return float(value)


def validate_integer(value: Any, name: str, minimum: int) -> int:
    """Return `value` as an int, or raise `ValueError`."""
    if not isinstance(value, Integral) or value < minimum:
        raise ValueError(f"{name} must be an integer, {minimum} or more, not {value!r}.")
    return int(value)


def validate_split_count(value: Any, name: str, minimum: int) -> int:
    """Return a number of splits, resamples or folds as an int, or raise `ValueError`."""
    split_count = validate_integer(value, name, minimum)
    if split_count > MAX_SPLIT_COUNT:
        raise ValueError(
            f"{name} is {split_count:,}, and the limit is {MAX_SPLIT_COUNT:,}. Use a smaller value."
        )
    return split_count


def check_lam_count(lam_count: int, name: str) -> None:
    """Raise `ValueError` if the parameter `name` requests more than `MAX_LAM_COUNT` penalties."""
    if lam_count > MAX_LAM_COUNT:
        raise ValueError(
            f"{name} requests {lam_count:,} values of λ, and the limit is {MAX_LAM_COUNT:,}. "
            "Use a coarser grid."
        )


def check_grid_length(values: Any, name: str) -> None:
    """Apply `check_lam_count` to a sequence without converting it, which would expand a `range`."""
    if isinstance(values, Sized) and getattr(values, "ndim", 1):
        check_lam_count(len(values), name)


def validate_threshold(threshold: float) -> float:
    """Return `threshold` as a float, or raise `ValueError`."""
    if not 0 <= threshold < 1:
        raise ValueError(f"threshold is a partial correlation in [0, 1), not {threshold}.")
    return float(threshold)


def validate_names(values: Iterable[Any]) -> list[VariableName]:
    """Return distinct variable names: integers stay integers, and all else becomes text."""
    names = [int(name) if isinstance(name, Integral) else str(name) for name in values]
    duplicates = [name for name, count in Counter(map(str, names)).items() if count > 1]
    if duplicates:
        raise ValueError(
            f"Column names are repeated (duplicates: {format_names(duplicates)}). Rename them."
        )
    return names


def check_no_infinity(X: np.ndarray, names: Sequence[VariableName]) -> None:
    """Check that no cell of the samples `X` is infinite."""
    if np.isinf(X).any():
        row, column = np.argwhere(np.isinf(X))[0]
        raise ValueError(
            f"Row {row} of column {names[column]!r} is infinite. Correct it, or mark it as missing."
        )


def convert_to_real_array(values: Any, name: str) -> np.ndarray:
    """Return a float32 or float64 array, without a copy if `values` already is one."""
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise ValueError(f"{name} must contain real numbers, not complex ones.")
    try:
        return array if array.dtype in (np.float32, np.float64) else array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a dense array of numbers: {error}") from None


def validate_square_shape(shape: tuple[int, ...], allow_stack: bool) -> None:
    """Check that `shape` is that of a square matrix or, if allowed, of a stack of them."""
    if len(shape) < 2 or shape[-1] != shape[-2] or 0 in shape:
        raise ValueError(
            f"S must be a square covariance matrix, but has shape {shape}. For a table of samples, "
            "pass jaxglasso.correlation(X), or let jaxglasso.select(X) choose λ too."
        )
    if len(shape) > 2 and not allow_stack:
        raise ValueError(f"S must be a single matrix, but has shape {shape}.")


def find_asymmetric_entries(S: AnyArray, rows: slice, columns: slice) -> AnyArray:
    """Mark the entries of a tile that are not finite or that differ from the transpose."""
    xp = get_namespace(S)
    difference = S[..., rows, columns] - S[..., columns, rows].mT
    if isinstance(S, np.ndarray) and not difference.any():
        return np.zeros(difference.shape, bool)
    deviation = xp.sqrt(get_diagonal(S))
    tolerance = SYMMETRY_TOL * deviation[..., rows, None] * deviation[..., None, columns]
    return ~((xp.abs(difference) <= tolerance) | (difference == 0))


def validate_covariance(S: np.ndarray) -> None:
    """Check that each matrix of `S` is finite and symmetric, with no negative variance."""
    p = S.shape[-1]
    stack, chunk_size = S.reshape(-1, p, p), max(TILE_SIZE**2 // p**2, 1)
    tiles = [slice(start, start + TILE_SIZE) for start in range(0, p, TILE_SIZE)]
    if (get_diagonal(S) < 0).any():
        index = np.argwhere(get_diagonal(S) < 0)[0, -1]
        raise ValueError(f"S has a negative variance at index {index}, so it is not a covariance.")
    for start in range(0, len(stack), chunk_size):
        for tile_index, rows in enumerate(tiles):
            for columns in tiles[tile_index:]:
                with np.errstate(invalid="ignore"):
                    mask = find_asymmetric_entries(stack[start : start + chunk_size], rows, columns)
                if mask.any():
                    index, i, j = np.argwhere(mask)[0] + (start, rows.start, columns.start)
                    raise ValueError(_describe_asymmetry(stack[index], i, j))


def _describe_asymmetry(S: SquareMatrix, i: int, j: int) -> str:
    if not np.isfinite(S).all():
        i, j = np.argwhere(~np.isfinite(S))[0]
        return (
            f"S contains NaN or infinity, first at [{i}, {j}]. Missing cells and "
            "constant columns cause that; jaxglasso.correlation(X) handles both."
        )
    return (
        f"S is not symmetric: S[{i}, {j}] is {S[i, j]:.6g} but S[{j}, {i}] is {S[j, i]:.6g}. "
        "Pass a covariance or correlation matrix, such as jaxglasso.correlation(X)."
    )


def check_positive_variance(variance: np.ndarray) -> None:
    """Check Sii + Λii > 0, for `variance` of shape (..., p)."""
    if (variance <= 0).any():
        raise ValueError(
            f"Variable {np.argwhere(variance <= 0)[0, -1]} is constant (zero variance) and its "
            "diagonal is not penalized, so its precision is infinite. Drop it, or penalize the "
            "diagonal with λ > 0."
        )


def check_invertible(S: SquareMatrix, diagonal_penalty: np.ndarray) -> None:
    """Check that a problem with no off-diagonal penalty has a solution."""
    W = S + np.diag(diagonal_penalty)
    if not is_positive_definite(
        W * compute_inverse_scale(W), DEFINITENESS_EPS_FACTOR * np.finfo(float).eps * len(S)
    ):
        raise ValueError(
            "λ = 0 requires the inverse of S, but S is singular or indefinite (too few samples, or "
            "collinear variables), so there is no solution. Use λ > 0."
        )


def validate_penalty(values: Any, p: int, name: str) -> np.ndarray:
    """Return a non-negative number or a symmetric p x p matrix of them, in float64."""
    array = convert_to_real_array(values, name).astype(float, copy=False)
    if array.shape not in ((), (p, p)):
        raise ValueError(
            f"{name} must be a number or a {p} x {p} matrix, but has shape {array.shape}. "
            "For several λ, use glasso_path."
        )
    _check_nonnegative(array, name)
    if array.ndim and not np.allclose(array, array.T, rtol=SYMMETRY_TOL, atol=0):
        raise ValueError(f"{name} must be symmetric: give each pair of variables one penalty.")
    return array


def validate_lams(values: Any) -> LamGrid:
    """Return a vector of 1 to `MAX_LAM_COUNT` finite, non-negative λ."""
    check_grid_length(values, "lams")
    lams = convert_to_real_array(values, "lams").astype(float)
    if lams.ndim != 1 or len(lams) == 0:
        raise ValueError(f"lams must be a list of one λ or more, but has shape {lams.shape}.")
    _check_nonnegative(lams, "lams")
    if np.isinf(lams).any():
        raise ValueError("lams must be finite. Any λ above the largest |S| gives no edges.")
    return lams


def _check_nonnegative(array: np.ndarray, name: str) -> None:
    if not (array >= 0).all():
        cause = "NaN" if np.isnan(array).any() else f"a negative value ({array.min():g})"
        raise ValueError(f"{name} contains {cause}; a penalty λ must be 0 or more.")

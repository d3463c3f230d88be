"""The detection of a column that is the sum or the mean of other columns."""

import numpy as np

from jaxglasso.covariance import pearson
from jaxglasso.utils.array_types import Indices, Samples, SquareMatrix, VariableName
from jaxglasso.utils.errors import format_names

RIDGE = 1e-9
MAX_SCORE_RESIDUAL = 1e-4  # of the score's variance; it allows for rounded means
MAX_RESIDUAL_VARIANCE = 1e-2  # of any column, given the columns before it
MIN_RELATIVE_COEFFICIENT = 0.005
WEIGHT_RTOL = 0.05
MAX_ITEM_CORRELATION = (
    0.98  # above this, as in a smooth curve, a column is near its neighbors' mean
)
MAX_TESTED_COLUMNS = 20
MIN_SURPLUS_ROWS = 5  # over the number of columns, below which dependences arise by chance


def describe_sum_score(X: Samples, names: list[VariableName]) -> str | None:
    """Return a message if a column is a sum of others, with equal weights up to their signs.

    Duplicated columns and rows with a constant sum are linear dependences too, but not sum scores.
    """
    if X.shape[0] < X.shape[1] + MIN_SURPLUS_ROWS:
        return None
    is_complete = ~np.isnan(X).any(axis=1)
    X = X if is_complete.all() else X[is_complete]
    if X.shape[0] < X.shape[1] + MIN_SURPLUS_ROWS:
        return None
    R = pearson.compute_pearson(X)
    residual_variances = np.linalg.cholesky(R + RIDGE * np.eye(len(R))).diagonal() ** 2
    is_dependent = residual_variances < MAX_RESIDUAL_VARIANCE
    for column in np.flatnonzero(is_dependent)[:MAX_TESTED_COLUMNS]:
        columns, coefficients = _find_dependence(R, column, np.flatnonzero(~is_dependent[:column]))
        weights = coefficients / X[:, columns].std(axis=0)
        total = np.abs(coefficients).argmax()
        items, item_weights = np.delete(columns, total), np.abs(np.delete(weights, total))
        if (
            len(items) > 1
            and residual_variances[column] < MAX_SCORE_RESIDUAL * coefficients[total] ** 2
            and weights.min() < 0 < weights.max()
            and np.ptp(item_weights) < WEIGHT_RTOL * item_weights.max()
            and np.abs(R[items[:, None], items] - np.eye(len(items))).max() < MAX_ITEM_CORRELATION
        ):
            return (
                f"The column {names[columns[total]]!r} is a sum or a mean of "
                f"{format_names([names[i] for i in items])}, which distorts their partial "
                "correlations. Drop either the score or its items, for example with "
                "read_table(path, exclude=[...]) or --exclude."
            )
    return None


def _find_dependence(R: SquareMatrix, column: int, basis: Indices) -> tuple[Indices, np.ndarray]:
    """Return the columns and the coefficients of the combination that is zero."""
    coefficients = np.append(np.linalg.solve(R[basis[:, None], basis], R[basis, column]), -1)
    is_used = np.abs(coefficients) > MIN_RELATIVE_COEFFICIENT * np.abs(coefficients).max()
    return np.append(basis, column)[is_used], coefficients[is_used]

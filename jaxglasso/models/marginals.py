"""The Gaussian marginal of each row's observed cells, from the precision of all variables."""

import numpy as np

from jaxglasso.utils.array_types import Samples, SquareMatrix


def compute_marginal_statistics(
    precision: SquareMatrix, residuals: Samples
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's squared Mahalanobis distance, and log det of its marginal precision.

    With observed cells o and NaN cells m, that precision is Θoo − Θom·Θmm⁻¹·Θmo, and its
    determinant is det Θ / det Θmm. So only Θmm is factorized, once for each pattern of NaN.
    """
    is_missing = np.isnan(residuals)
    residuals = np.where(is_missing, 0, residuals)
    products = residuals @ precision
    distances = (products * residuals).sum(axis=1)
    log_dets = np.full(len(residuals), np.linalg.slogdet(precision)[1])
    rows_by_pattern: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(is_missing.any(axis=1)).tolist():
        rows_by_pattern.setdefault(is_missing[row].tobytes(), []).append(row)
    for rows in rows_by_pattern.values():
        missing = np.flatnonzero(is_missing[rows[0]]).tolist()
        block, coupling = precision[np.ix_(missing, missing)], products[np.ix_(rows, missing)].T
        distances[rows] -= (coupling * np.linalg.solve(block, coupling)).sum(axis=0)
        log_dets[rows] -= np.linalg.slogdet(block)[1]
    return distances, log_dets

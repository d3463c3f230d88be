"""The automatic choice between Pearson and Spearman correlations."""

import numpy as np

from jaxglasso.covariance import ranks
from jaxglasso.covariance.pearson import standardize_columns
from jaxglasso.utils.array_types import Samples

# Gaussian columns have a kurtosis of 3. At 10, one cell of 200 holds a fifth of the variance.
MAX_PEARSON_KURTOSIS = 10
MAX_RANK_KURTOSIS_RATIO = 0.5  # above this, as for a rare indicator, ranks are no more robust
COLUMNS_PER_CHUNK = 16


def choose_method(X: Samples) -> str:
    """Return "spearman" if a few cells dominate a column's variance and not that of its ranks."""
    kurtosis = compute_kurtosis(X)
    columns = np.flatnonzero(kurtosis > MAX_PEARSON_KURTOSIS)
    for start in range(0, len(columns), COLUMNS_PER_CHUNK):
        chunk = columns[start : start + COLUMNS_PER_CHUNK]
        column_ranks = ranks.rank_columns(X[:, chunk])
        if (compute_kurtosis(column_ranks) < MAX_RANK_KURTOSIS_RATIO * kurtosis[chunk]).any():
            return "spearman"
    return "pearson"


def compute_kurtosis(X: Samples) -> np.ndarray:
    """Return the kurtosis of each column's observed cells, or 0 if the column is constant."""
    squares = standardize_columns(X) ** 2
    counts = np.maximum((~np.isnan(X)).sum(axis=0), 1)
    return np.einsum("ij,ij->j", squares, squares) / counts

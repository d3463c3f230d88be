"""The plain loops against which the resampling analyses are tested."""

import warnings

import numpy as np

import jaxglasso as jg
from jaxglasso.sweep.splitters import create_sampling_units

LAMS = np.geomspace(0.04, 1, 12)


def list_subsets(splitter, row_count, split_count):
    """Return the rows of each part of each split, for the seed 0."""
    units = create_sampling_units(row_count, None, False)
    return [splitter.get_rows(units, 0, split) for split in range(split_count)]


def compute_ebic_network(X, **options):
    """Return the λ that `select` chooses from `LAMS`, and the dense partial correlations."""
    with warnings.catch_warnings(action="ignore", category=jg.DataWarning):
        selection = jg.select(X, "ebic", LAMS, **({"covariance": "pearson"} | options))
    return selection.lam, selection.to_scipy().toarray()

"""Two groups as one dataset, whose rows can be exchanged between them."""

from dataclasses import replace
from typing import Any

import numpy as np

from jaxglasso.analysis.stratified_source import StratifiedCorrelations
from jaxglasso.covariance.robustness import standardize_columns
from jaxglasso.sweep.dataset import PreparedDataset, prepare_dataset
from jaxglasso.sweep.options import Options
from jaxglasso.sweep.sources import ResampledCorrelations
from jaxglasso.sweep.splitters import PermutationSplitter, SamplingUnits
from jaxglasso.utils.array_types import Indices, Samples

LINEAR_METHOD_NAMES = ("pearson", "pairwise")
DEFAULT_OPTIONS = {"penalize_diagonal": False}  # those of the criterion "ebic"


def pool_groups(
    groups: list[PreparedDataset], is_paired: bool, options: Options
) -> tuple[PreparedDataset, ResampledCorrelations]:
    """Return the rows of both groups, and the source of their permutations.

    The dataset's `S` is the mean of the groups' correlations, weighted by their sizes.
    """
    sizes, method = [group.n_samples for group in groups], groups[0].method
    S = np.average([group.S for group in groups], axis=0, weights=sizes)
    options = replace(options, n_samples=sum(sizes), covariance=None, covariates=None, groups=None)
    units, first_count = _pool_units([group.units for group in groups], is_paired)
    X = np.vstack([group.X for group in groups])
    dataset = prepare_dataset(S, options, default_options=DEFAULT_OPTIONS)
    dataset = dataset._replace(X=X, names=groups[0].names, units=units, method=method)

    splitter = PermutationSplitter(first_count, is_paired)
    arguments = method, bool(np.isnan(X).any()), splitter, units, dataset.seed
    # Standardizing leaves a Pearson correlation as it is, but not categories, ties or counts.
    if method in LINEAR_METHOD_NAMES and all(group.design is None for group in groups):
        columns = np.vstack([_standardize_samples(group.X) for group in groups])
        return dataset, ResampledCorrelations(columns, *arguments)
    column_pair: Any = tuple(group.columns for group in groups)
    design_pair: Any = tuple(group.design for group in groups)
    return dataset, StratifiedCorrelations(column_pair, *arguments, design_pair)


def _standardize_samples(X: Samples) -> Samples:
    return np.where(np.isnan(X), np.nan, standardize_columns(X))


def _pool_units(units: list[SamplingUnits], is_paired: bool) -> tuple[SamplingUnits, int]:
    """Return the units that are exchanged, and how many of them the first group has.

    A time series is exchanged in blocks of √n consecutive rows, which keep its dependence.
    """
    is_contiguous = any(item.contiguous for item in units)
    length = round(np.sqrt(min(item.unit_count for item in units))) if is_contiguous else 1
    first, second = (_merge_units(item, length) for item in units)
    if is_paired and not np.array_equal(first, second):
        raise ValueError("With paired=True, groups must divide X1 and X2 in the same way.")
    first_count = int(first.max()) + 1
    row_units = np.concatenate([first, first_count + second])
    return SamplingUnits(row_units, int(row_units.max()) + 1, is_contiguous), first_count


def _merge_units(units: SamplingUnits, length: int) -> Indices:
    """Return each row's block of about `length` consecutive units."""
    return units.row_units.astype(np.int64) * (units.unit_count // length) // units.unit_count

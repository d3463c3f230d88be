"""The sources of a sweep's covariance matrices.

A split has one or two parts: training, then test. The stack for a chunk of splits holds all their
training matrices first, and then all their test matrices.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from jax.tree_util import Partial

from jaxglasso.covariance.estimation import (
    CorrelationMethod,
    PreparedColumns,
    count_workspace_cells,
    estimate_correlation,
)
from jaxglasso.covariance.ranks import RankIndex
from jaxglasso.covariance.regression import Design
from jaxglasso.covariance.samples import MIN_ROW_COUNT
from jaxglasso.execution.backend import Backend
from jaxglasso.sweep.splitters import SamplingUnits, Splitter
from jaxglasso.utils.array_types import Indices
from jaxglasso.utils.chunks import (
    round_up,
)

VALIDATED_SPLIT_COUNT = 10
MIN_SAMPLE_COUNT = 2
ROW_COUNT_PRECISION_BITS = 4  # row counts are rounded up to this, so that chunks share a program


class FixedCovariances(NamedTuple):
    """Matrices that the caller computed, of shape (parts, splits, p, p)."""

    matrices: np.ndarray
    sample_count: int  # of each training matrix

    @property
    def part_count(self) -> int:
        """The number of matrices of each split."""
        return len(self.matrices)

    def compute_on_host(self, splits: Sequence[int]) -> np.ndarray:
        """Return the stack for `splits`."""
        matrices = self.matrices if self.matrices.shape[1] == 1 else self.matrices[:, splits]
        return matrices.reshape(-1, *self.matrices.shape[2:])

    def count_samples(self, splits: Sequence[int]) -> Indices:
        """Return the number of samples of each matrix of the stack for `splits`."""
        return np.full(self.part_count * len(splits), self.sample_count)


class ResampledCorrelations(NamedTuple):
    """The correlations of subsets of the rows."""

    columns: PreparedColumns
    method: CorrelationMethod
    has_missing_cells: bool
    splitter: Splitter
    units: SamplingUnits
    seed: int
    design: Design | None = None  # the covariates; this copy stays on the host

    @property
    def part_count(self) -> int:
        """The number of matrices of each split."""
        return len(self._get_subsets([0]))

    def get_bytes_per_split(self) -> int:
        """Return the device memory that computing one split's correlations takes."""
        subsets = self._get_subsets([0])
        row_count = max(map(len, subsets))
        return len(subsets) * 8 * count_workspace_cells(self.columns, self.method, row_count)

    def compute_on_host(self, splits: Sequence[int]) -> np.ndarray:
        """Return the stack for `splits`."""
        matrices = [
            estimate_correlation(self.columns, self.method, rows, self._count_rows(rows))
            for rows in self._get_subsets(splits)
        ]
        return matrices[0][None] if len(matrices) == 1 else np.stack(matrices)

    def count_samples(self, splits: Sequence[int]) -> Indices:
        """Return each matrix's number of rows, less the covariates' degrees of freedom in them."""
        subsets = self._get_subsets(splits)
        counts = np.array([len(rows) for rows in subsets])
        if self.design is None:
            return counts
        parameter_counts = [self.design.take_rows(rows).count_parameters() for rows in subsets]
        return np.maximum(counts - parameter_counts, MIN_SAMPLE_COUNT)

    def validate_degrees_of_freedom(self) -> None:
        """Check that the covariates leave enough rows in the parts of the first splits."""
        if self.design is None:
            return
        for rows in self._get_subsets(range(VALIDATED_SPLIT_COUNT)):
            parameter_count = self.design.take_rows(rows).count_parameters()
            if len(rows) - parameter_count < MIN_ROW_COUNT <= len(rows):
                raise ValueError(
                    f"The covariates take {parameter_count} degrees of freedom in a part of "
                    f"{len(rows)} rows of the {self.splitter.label}, which leaves too few; a "
                    f"correlation needs {MIN_ROW_COUNT}. Use fewer covariates or folds, keep the "
                    'rows of a level together with groups, or use the criterion "ebic".'
                )

    def defer_to_device(self, splits: Sequence[int], backend: Backend, shard_count: int) -> Partial:
        """Upload the row indices of `splits`, and return the function that computes their stack."""
        subsets = self._get_subsets(splits)
        subsets += subsets[-1:] * (-len(subsets) % shard_count)
        max_length = max(map(len, subsets))
        alignment = 1 << max(max_length.bit_length() - ROW_COUNT_PRECISION_BITS, 0)
        rows = np.full((len(subsets), round_up(max_length, alignment)), -1, np.int32)
        for padded, subset in zip(rows, subsets, strict=True):
            padded[: len(subset)] = subset
        row_counts = None
        if isinstance(self.columns, RankIndex):
            row_counts = np.array(list(map(self._count_rows, subsets)))
        function = _get_estimator(self.method, self.has_missing_cells)
        return Partial(
            function, self.columns, *backend.upload_arrays((rows, row_counts), is_sharded=True)
        )

    def _get_subsets(self, splits: Sequence[int]) -> list[Indices]:
        rows = {
            split: self.splitter.get_rows(self.units, self.seed, split) for split in set(splits)
        }
        return [rows[split][part] for part in range(len(rows[splits[0]])) for split in splits]

    def _count_rows(self, rows: Indices) -> Indices | None:
        if not isinstance(self.columns, RankIndex):
            return None
        return np.bincount(rows, minlength=len(self.units.row_units)).astype(np.int32)


@cache  # `jit` compares the function of a Partial by identity
def _get_estimator(method: str, has_missing_cells: bool) -> Callable:
    return lambda columns, rows, row_counts: estimate_correlation(
        columns, method, rows, row_counts, has_missing_cells
    )


class GroupedSources(NamedTuple):
    """The sources of a joint model. The matrices of one part of a split are consecutive."""

    sources: Sequence[FixedCovariances | ResampledCorrelations]

    @property
    def part_count(self) -> int:
        """The number of groups of each split."""
        return self.sources[0].part_count

    def compute_on_host(self, splits: Sequence[int]) -> np.ndarray:
        """Return the stack for `splits`."""
        stack = np.stack([source.compute_on_host(splits) for source in self.sources], axis=1)
        return stack.reshape(-1, *stack.shape[2:])

    def count_samples(self, splits: Sequence[int]) -> Indices:
        """Return the number of samples of each matrix of the stack for `splits`."""
        return np.column_stack([source.count_samples(splits) for source in self.sources]).ravel()


CovarianceSource = FixedCovariances | ResampledCorrelations | GroupedSources

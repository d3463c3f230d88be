"""Correlations of permuted groups that do not depend on the margins of the observed groups.

A permuted group mixes rows of both tables, so a difference between their means or thresholds would
correlate its columns. Its correlations are therefore estimated within each of these two strata, and
averaged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jax.tree_util import Partial

from jaxglasso.covariance.samples import MIN_ROW_COUNT
from jaxglasso.execution.backend import Backend
from jaxglasso.sweep.sources import ResampledCorrelations
from jaxglasso.sweep.splitters import PermutationSplitter, SamplingUnits
from jaxglasso.utils.array_types import AnyArray, Indices, Vector


@dataclass(frozen=True)
class StratumSplitter(PermutationSplitter):
    """Of each permuted group, the rows that are from the table `stratum`, as indices into it.

    Too few rows for a correlation are replaced by two copies of one row, which get no weight.
    """

    stratum: int

    def get_rows(self, units: SamplingUnits, seed: int, split: int) -> list[Indices]:
        boundary = np.count_nonzero(units.row_units < self.first_count)
        subsets = [
            rows[rows >= boundary] - boundary if self.stratum else rows[rows < boundary]
            for rows in super().get_rows(units, seed, split)
        ]
        return [rows if len(rows) >= MIN_ROW_COUNT else np.zeros(2, int) for rows in subsets]


class StratifiedCorrelations(ResampledCorrelations):
    """The mean of the strata's correlations, weighted by their degrees of freedom.

    `columns` and `design` are pairs, with an item for each table.
    """

    def get_bytes_per_split(self) -> int:
        """Return the device memory that computing one split's correlations takes."""
        return sum(source.get_bytes_per_split() for source in self._create_strata())

    def count_samples(self, splits: Sequence[int]) -> Indices:
        """Return the size of one sample that has the degrees of freedom of both strata."""
        return self._count_degrees_of_freedom(splits).sum(axis=0) + 1

    def compute_on_host(self, splits: Sequence[int]) -> np.ndarray:
        """Return the stack for `splits`."""
        first, second = (source.compute_on_host(splits) for source in self._create_strata())
        return _interpolate_matrices(first, second, self._compute_fractions(splits))

    def defer_to_device(self, splits: Sequence[int], backend: Backend, shard_count: int) -> Partial:
        """Upload the row indices of `splits`, and return the function that computes their stack."""
        strata = [
            source.defer_to_device(splits, backend, shard_count) for source in self._create_strata()
        ]
        fractions = self._compute_fractions(splits)
        fractions = np.pad(fractions, (0, -len(fractions) % shard_count))
        return Partial(_combine_strata, *strata, backend.upload_arrays(fractions, is_sharded=True))

    def _create_strata(self) -> list[ResampledCorrelations]:
        source: Any = ResampledCorrelations(*self)
        parameters = source.splitter.first_count, source.splitter.is_paired
        return [
            source._replace(
                columns=source.columns[k],
                design=source.design[k],
                splitter=StratumSplitter(*parameters, k),
            )
            for k in (0, 1)
        ]

    def _count_degrees_of_freedom(self, splits: Sequence[int]) -> Indices:
        counts = np.array([source.count_samples(splits) for source in self._create_strata()])
        return np.where(counts >= MIN_ROW_COUNT, counts - 1, 0)

    def _compute_fractions(self, splits: Sequence[int]) -> Vector:
        """Return the weight of the second stratum in each matrix."""
        first, second = self._count_degrees_of_freedom(splits)
        return second / np.maximum(first + second, 1)


def _combine_strata(first: Partial, second: Partial, fractions: AnyArray) -> AnyArray:
    return _interpolate_matrices(first(), second(), fractions)


def _interpolate_matrices(first: AnyArray, second: AnyArray, fractions: AnyArray) -> AnyArray:
    return first + fractions[:, None, None] * (second - first)

"""Which rows each split uses. A split depends only on the seed and on its own index."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from jaxglasso.covariance.samples import MIN_ROW_COUNT
from jaxglasso.utils.array_types import Indices
from jaxglasso.utils.chunks import (
    divide_rounding_up,
)
from jaxglasso.utils.random import create_generator

MAX_VALIDATED_SPLITS = 100


class SamplingUnits(NamedTuple):
    """What is resampled: rows, or groups of rows that stay together, in order of appearance."""

    row_units: Indices  # the unit of each row
    unit_count: int
    contiguous: bool

    @property
    def has_groups(self) -> bool:
        """Whether any unit has more than one row."""
        return self.unit_count < len(self.row_units)

    def sample_permutation(self, rng: np.random.Generator) -> Indices:
        """Return a random order of the units, or their own order if `contiguous`."""
        return np.arange(self.unit_count) if self.contiguous else rng.permutation(self.unit_count)

    def get_rows(self, units: Indices) -> Indices:
        """Return the rows of `units` in ascending order, once for each occurrence of a unit."""
        counts = np.bincount(units, minlength=self.unit_count)[self.row_units]
        return np.repeat(np.arange(len(self.row_units)), counts)


def create_sampling_units(row_count: int, groups: Any, contiguous: bool) -> SamplingUnits:
    """Validate `groups`, which is None or one label for each row."""
    if groups is None:
        return SamplingUnits(np.arange(row_count), row_count, contiguous)
    import pandas as pd

    if np.shape(groups) != (row_count,):
        raise ValueError(
            f"groups needs one label for each of the {row_count} rows, not {np.shape(groups)}."
        )
    codes = pd.Series(list(groups)).factorize()[0]
    if codes.min() < 0:
        raise ValueError(
            f"groups has no label for row {codes.argmin()}. Label it, or drop the row."
        )
    if codes.max() == 0:
        raise ValueError("groups has one label only, and a single group cannot be split.")
    return SamplingUnits(codes, int(codes.max()) + 1, contiguous)


class Splitter(ABC):
    """A way to resample rows. `label` and `identity` are stored in checkpoints."""

    label: ClassVar[str]

    @property
    @abstractmethod
    def identity(self) -> str:
        """The splitter and its parameters, as stored in checkpoint format 1."""

    @abstractmethod
    def get_rows(self, units: SamplingUnits, seed: int, split: int) -> list[Indices]:
        """Return the training rows of a split, followed by its test rows if it has any."""


@dataclass(frozen=True)
class HalfSplitter(Splitter):
    """Random halves. Contiguous halves are cut in the middle fifth, and alternate in training."""

    label = "halves"

    @property
    def identity(self) -> str:
        return "Halves()"

    def get_rows(self, units: SamplingUnits, seed: int, split: int) -> list[Indices]:
        rng, n = create_generator(seed, split), units.unit_count
        order, boundary = units.sample_permutation(rng), n // 2
        if units.contiguous:
            order, boundary = (
                order[:: (-1) ** split],
                boundary + rng.integers(-(n // 10), n // 10 + 1),
            )
        return [units.get_rows(order[:boundary]), units.get_rows(order[boundary:])]


@dataclass(frozen=True)
class KFoldSplitter(Splitter):
    """K-fold cross-validation. Every `fold_count` splits, the rows are shuffled again."""

    label = "folds"
    fold_count: int

    @property
    def identity(self) -> str:
        return f"Folds(k={self.fold_count})"

    def get_rows(self, units: SamplingUnits, seed: int, split: int) -> list[Indices]:
        repetition, fold = divmod(split, self.fold_count)
        order = units.sample_permutation(create_generator(seed, repetition))
        size, remainder = divmod(len(order), self.fold_count)
        start, stop = (index * size + min(index, remainder) for index in (fold, fold + 1))
        train = np.concatenate([order[:start], order[stop:]])
        return [units.get_rows(train), units.get_rows(order[start:stop])]


@dataclass(frozen=True)
class SubsampleSplitter(Splitter):
    """10·√n of the n rows without replacement, or 80% if n ≤ 144 (Liu et al. 2010)."""

    label = "subsamples"

    @property
    def identity(self) -> str:
        return "Subsamples()"

    def get_rows(self, units: SamplingUnits, seed: int, split: int) -> list[Indices]:
        rng, n = create_generator(seed, split), len(units.row_units)
        size = max(1, int(units.unit_count * (10 / np.sqrt(n) if n > 144 else 0.8)))
        start = rng.integers(units.unit_count - size + 1)
        return [units.get_rows(units.sample_permutation(rng)[start : start + size])]


@dataclass(frozen=True)
class BootstrapSplitter(Splitter):
    """Sampling with replacement. If `contiguous`, it draws circular blocks of √n rows."""

    label = "resamples"

    @property
    def identity(self) -> str:
        return "Resamples()"

    def get_rows(self, units: SamplingUnits, seed: int, split: int) -> list[Indices]:
        n = units.unit_count
        length = round(np.sqrt(n)) if units.contiguous else 1
        starts = create_generator(seed, split).integers(n, size=(divide_rounding_up(n, length), 1))
        return [units.get_rows((starts + np.arange(length)).ravel()[:n] % n)]


@dataclass(frozen=True)
class CaseDroppingSplitter(Splitter):
    """Subsamples that cycle through `drop_fractions`. Contiguous ones are circular windows."""

    label = "dropped"
    drop_fractions: tuple[float, ...]

    @property
    def identity(self) -> str:
        return f"CaseDropping({list(self.drop_fractions)})"

    def get_rows(self, units: SamplingUnits, seed: int, split: int) -> list[Indices]:
        rng, n = create_generator(seed, split), units.unit_count
        size = max(1, round(n * (1 - self.drop_fractions[split % len(self.drop_fractions)])))
        return [units.get_rows(np.roll(units.sample_permutation(rng), rng.integers(n))[:size])]


@dataclass(frozen=True)
class PermutationSplitter(Splitter):
    """Reassigns units to two groups of fixed unit counts. Split 0 is the observed assignment.

    The first `first_count` units form the first group. If `is_paired`, unit k can only be exchanged
    with unit `first_count` + k.
    """

    label = "permutations"
    first_count: int
    is_paired: bool

    @property
    def identity(self) -> str:
        return f"Permutations(first={self.first_count}, paired={self.is_paired})"

    def get_rows(self, units: SamplingUnits, seed: int, split: int) -> list[Indices]:
        rng, order = create_generator(seed, split), np.arange(units.unit_count)
        if split and self.is_paired:
            order = rng.permuted(order.reshape(2, -1), axis=0).ravel()
        elif split:
            order = rng.permutation(order)
        return [units.get_rows(part) for part in np.split(order, [self.first_count])]


def count_min_rows(splitter: Splitter, units: SamplingUnits, seed: int, split_count: int) -> int:
    """Return the size of the smallest part of the first splits."""
    splits = range(min(split_count, MAX_VALIDATED_SPLITS))
    return min(len(rows) for split in splits for rows in splitter.get_rows(units, seed, split))


def validate_split_sizes(
    splitter: Splitter, units: SamplingUnits, seed: int, split_count: int
) -> None:
    """Check that the parts of the first splits have enough rows for a correlation."""
    row_count = count_min_rows(splitter, units, seed, split_count)
    if row_count < MIN_ROW_COUNT:
        raise ValueError(
            f"Too few rows to split: {len(units.row_units)} samples in {splitter.label} leave "
            f"{row_count} in one part, and each part needs {MIN_ROW_COUNT}. Use more samples, "
            'fewer folds, or a criterion without splits ("ebic", "bayes").'
        )

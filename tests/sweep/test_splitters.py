"""The rows of each split, with groups and with contiguous test sets."""

import numpy as np
import pytest

from jaxglasso.sweep.splitters import (
    CaseDroppingSplitter,
    HalfSplitter,
    KFoldSplitter,
    PermutationSplitter,
    create_sampling_units,
)

VALIDATION_SPLITTERS = [HalfSplitter(), KFoldSplitter(4)]


@pytest.mark.parametrize(
    "splitter", [*VALIDATION_SPLITTERS, PermutationSplitter(5, False)], ids=repr
)
def test_split_partitions_rows_without_dividing_groups(splitter):
    groups = np.random.default_rng(0).integers(12, size=120)
    for split in range(4):
        train, test = splitter.get_rows(create_sampling_units(120, groups, False), 0, split)
        assert sorted([*train, *test]) == list(range(120))
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("splitter", VALIDATION_SPLITTERS, ids=repr)
def test_contiguous_split_partitions_rows_with_consecutive_test_rows(splitter):
    for split in range(4):
        train, test = splitter.get_rows(create_sampling_units(120, None, True), 0, split)
        assert sorted([*train, *test]) == list(range(120))
        assert (np.diff(test) == 1).all()


@pytest.mark.parametrize("contiguous", [False, True])
def test_case_dropping_cycles_through_fractions_without_repeating_rows(contiguous):
    units, splitter = (
        create_sampling_units(120, None, contiguous),
        CaseDroppingSplitter((0.1, 0.75)),
    )
    subsets = [splitter.get_rows(units, 0, split)[0] for split in range(6)]
    assert [len(set(rows)) for rows in subsets] == list(map(len, subsets)) == [108, 30] * 3
    gap_counts = [np.count_nonzero(np.diff(rows, append=rows[0] + 120) > 1) for rows in subsets]
    assert (max(gap_counts) == 1) == contiguous


@pytest.mark.parametrize(("is_paired", "assignment_count"), [(False, 20), (True, 8)])
def test_permutations_start_with_observed_groups_and_are_uniform(is_paired, assignment_count):
    units, splitter = create_sampling_units(6, None, False), PermutationSplitter(3, is_paired)
    first_groups = np.array([splitter.get_rows(units, 0, split)[0] for split in range(1000)])
    assert first_groups[0].tolist() == [0, 1, 2]
    counts = np.unique(first_groups, axis=0, return_counts=True)[1]
    assert len(counts) == assignment_count
    np.testing.assert_allclose(counts, 1000 / assignment_count, rtol=0.45)
    assert (np.sort(first_groups % 3) == [0, 1, 2]).all() == is_paired

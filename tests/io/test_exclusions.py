"""Identifier columns, summary rows, and the options that select data by name."""

import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from tests.io.table_files import REFERENCE, assert_table_equal, expect_exclusion, write_and_read

INTEGERS = np.random.default_rng(1).permutation(500)[:14] + 100
STATISTICS = REFERENCE.agg(["sum", "mean", "std", "count", "min", "max"]).round(2)


def insert_column(name, values, index=0, frame=REFERENCE):
    frame = frame.copy()
    frame.insert(index, name, values)
    return frame


@pytest.mark.parametrize("index", [0, 3])
@pytest.mark.parametrize("values", [INTEGERS, INTEGERS[np.arange(14) // 2]])
@pytest.mark.parametrize("name", ["SubjectID", "record_id", "Patient", "Case No.", "sample #"])
def test_identifier_column_is_excluded(tmp_path, name, values, index):
    with expect_exclusion(name):
        content = insert_column(name, values, index).to_csv(index=False)
        assert_table_equal(write_and_read(tmp_path, content))


@pytest.mark.parametrize("index", [0, 3])
@pytest.mark.parametrize("name", ["body mass index", "calls per year", "lipid", "COVID", "ID2"])
def test_measured_integers_are_kept(tmp_path, name, index):
    frame = insert_column(name, INTEGERS, index)
    assert_table_equal(write_and_read(tmp_path, frame.to_csv(index=False)), frame)


def test_increasing_integers_are_kept_with_a_warning(tmp_path):
    frame = insert_column("Proband", np.sort(INTEGERS))
    with pytest.warns(jg.DataWarning, match="'Proband'.*exclude="):
        assert_table_equal(write_and_read(tmp_path, frame.to_csv(index=False)), frame)


def test_categorical_first_column_is_reported(tmp_path):
    with expect_exclusion("sex"):
        write_and_read(tmp_path, insert_column("sex", ["f", "m"] * 7).to_csv(index=False))


@pytest.mark.parametrize(
    ("name", "values", "frame"),
    [
        ("EntrezGeneID", [11, np.nan, 11, 90, 4], REFERENCE.round()),
        ("Length", [1500, 980, 2200, 980, 410], REFERENCE.round()),
        ("ncbi", [2597, 60, 7422, 1, 348], REFERENCE),
    ],
)
def test_annotation_of_a_transposed_table_is_not_a_sample(tmp_path, name, values, frame):
    content = insert_column(name, values, frame=frame.T).to_csv()
    with expect_exclusion(name):
        assert_table_equal(write_and_read(tmp_path, content, transpose=True), frame)


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"mean": "Average", "std": "S.D.", "count": "n"}),
        ({}, {"count": "N", "min": "Min", "max": "Max"}),
        ({}, {"mean": "Mittelwert", "std": "Streuung"}),
        ({"mean": "Mean", "std": "SD"}, {}),
        ({"count": "N"}, {}),
        ({"mean": "Mean"}, {"sum": "Grand Total"}),
    ],
)
def test_summary_rows_are_excluded(tmp_path, before, after, transpose):
    top, bottom = (STATISTICS.loc[list(names)].rename(index=names) for names in (before, after))
    frame = pd.concat([top, REFERENCE, bottom])
    with expect_exclusion("(summary)"):
        content = (frame.T if transpose else frame).to_csv()
        table = write_and_read(tmp_path, content, transpose=transpose)
    assert_table_equal(table)
    assert len(table.attrs["excluded"]) == 1 + len(before) + len(after)


@pytest.mark.parametrize("index", [REFERENCE.index, range(14)])
def test_describe_output_is_excluded(tmp_path, index):
    frame = pd.concat([REFERENCE.set_axis(index), REFERENCE.describe()])
    with expect_exclusion("75% (summary)"):
        assert_table_equal(write_and_read(tmp_path, frame.to_csv()))


def test_subtotals_are_excluded(tmp_path):
    sections = [REFERENCE[:7], REFERENCE[7:]]
    parts = [part for rows in sections for part in (rows, rows.sum().to_frame("Subtotal").T)]
    with expect_exclusion("Subtotal"):
        assert_table_equal(write_and_read(tmp_path, pd.concat(parts).to_csv()))


def test_group_statistics_are_excluded(tmp_path):
    names = {"mean": "Mean", "std": "SD"}
    sections = [REFERENCE[:7], REFERENCE[7:]]
    parts = [part for rows in sections for part in (rows, rows.agg(list(names)).rename(names))]
    with expect_exclusion("SD (summary)"):
        assert_table_equal(write_and_read(tmp_path, pd.concat(parts).to_csv(float_format="%.4g")))


@pytest.mark.parametrize("name", ["Max", "SD", "N", "total protein"])
def test_data_with_the_name_of_a_statistic_is_kept(tmp_path, name):
    assert_table_equal(write_and_read(tmp_path, REFERENCE.rename({"mouse13": name}).to_csv()))
    frame = REFERENCE.rename(columns={"serine": name})
    assert_table_equal(write_and_read(tmp_path, frame.T.to_csv(), transpose=True), frame)


@pytest.mark.parametrize("frame", [REFERENCE + 1e9, REFERENCE.where(REFERENCE > 22, 0)])
def test_large_mean_or_sparsity_does_not_confirm_a_statistic(tmp_path, frame):
    content = frame.rename({"mouse13": "Max"}).to_csv()
    assert_table_equal(write_and_read(tmp_path, content), frame)


def test_columns_selects_variables_in_order_without_a_warning(tmp_path):
    frame = insert_column("day", INTEGERS).assign(comment=["ok", 3] * 7, tag="x")
    table = write_and_read(tmp_path, frame.to_csv(index=False), columns=["serine", "day"])
    assert_table_equal(table, frame[["serine", "day"]])


def test_exclude_omits_columns_and_rows_without_a_warning(tmp_path):
    content = REFERENCE.assign(comment=["ok", 3] * 7).to_csv()
    table = write_and_read(tmp_path, content, exclude=["comment", "glycine", "mouse2"])
    assert_table_equal(table, REFERENCE.drop(index="mouse2", columns="glycine"))
    assert "glycine (exclude)" in table.attrs["excluded"]


def test_options_name_the_variables_of_a_transposed_table(tmp_path):
    content = REFERENCE.T.to_csv()
    table = write_and_read(tmp_path, content, transpose=True, columns=["serine", "alanine"])
    assert_table_equal(table, REFERENCE[["serine", "alanine"]])
    table = write_and_read(tmp_path, content, transpose=True, exclude=["serine", "mouse0"])
    assert_table_equal(table, REFERENCE.iloc[1:, :-1])


@pytest.mark.parametrize("option", ["columns", "exclude", "groups"])
def test_unknown_name_raises(tmp_path, option):
    with pytest.raises(ValueError, match=f"'valine' for --{option}.*'alanine'"):
        write_and_read(tmp_path, REFERENCE.to_csv(), **{option: "valine"})


def test_groups_with_transpose_names_both_options(tmp_path):
    with pytest.raises(ValueError, match="groups=.*cannot be combined.*transpose=True"):
        write_and_read(tmp_path, REFERENCE.T.to_csv(), transpose=True, groups="mouse0")

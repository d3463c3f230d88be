"""Detection of delimiters, titles, header rows and notes."""

import io

import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from tests.io.table_files import REFERENCE, assert_table_equal, expect_exclusion, write_and_read

CSV = REFERENCE.to_csv(index_label="animal")
HEADER, *ROWS = CSV.splitlines(keepends=True)
UNLABELED_CSV = REFERENCE.to_csv(index=False)
WAVENUMBERS = [1650.5, 1648.25, 1646.75, 1644.5, 1642.25]


@pytest.mark.parametrize("corner", ["", "Sample", "spectrum", "cm-1"])
@pytest.mark.parametrize("index", [REFERENCE.index, list("abcdefghijklmn"), range(14)])
def test_decimal_header_above_row_names(tmp_path, corner, index):
    expected = REFERENCE.set_axis(WAVENUMBERS, axis=1).set_axis(index)
    with expect_exclusion(corner if corner and isinstance(index, range) else None):
        assert_table_equal(write_and_read(tmp_path, expected.to_csv(index_label=corner)), expected)


@pytest.mark.parametrize(
    "content",
    [
        REFERENCE.set_axis(WAVENUMBERS, axis=1).to_csv(index=False),
        REFERENCE.rename(index={"mouse0": "control"}).to_csv(header=False),
    ],
)
def test_ambiguous_first_row_requires_header(tmp_path, content):
    with pytest.raises(ValueError, match="names or data.*header=True"):
        write_and_read(tmp_path, content)
    with_header = write_and_read(tmp_path, content, header=True)
    assert len(write_and_read(tmp_path, content, header=False)) == len(with_header) + 1


def test_first_row_without_evidence_of_a_header_warns(tmp_path):
    content = "oak,2.5,1.5,3.5\nelm,1.5,2.5,0.5\nash,3.5,1.5,2.5\n"
    with pytest.warns(jg.DataWarning, match="'oak', is read as data.*header=True"):
        assert write_and_read(tmp_path, content).shape == (3, 3)
    assert write_and_read(tmp_path, content, header=False).shape == (3, 3)


def test_short_integer_header_above_sparse_rows(tmp_path):
    table = write_and_read(tmp_path, "1 2 3 4\ns1 0.5 NA NA NA\ns2 NA NA 1.5 NA\n")
    assert table.shape == (2, 4)


def test_first_row_of_counts_with_a_sample_name_is_data(tmp_path):
    assert write_and_read(tmp_path, "s1,4,9,2\ns2,0,0,1\ns3,5,5,8\n").shape == (3, 3)


def test_biom_export_keeps_decimal_sample_names(tmp_path):
    sample_names = [f"10317.{number:06d}0" for number in range(900, 886, -1)]
    counts = REFERENCE.round().set_axis(sample_names)
    text = counts.T.assign(taxonomy="k__Archaea; p__").to_csv(sep="\t", index_label="#OTU ID")
    with expect_exclusion("taxonomy"):
        table = write_and_read(tmp_path, "# Constructed from biom file\n" + text, transpose=True)
    assert_table_equal(table, counts)
    assert list(table.index) == sample_names


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("number_format", ["%.18e", "%12.2f", "%d"])
@pytest.mark.parametrize("comment", ["", "Written by the assay script\n"])
def test_savetxt_header(tmp_path, delimiter, number_format, comment):
    expected = pd.DataFrame(np.arange(70).reshape(14, 5) ** 2 % 97, columns=REFERENCE.columns)
    file = io.StringIO()
    header = comment + delimiter.join(expected)
    np.savetxt(file, expected, number_format, delimiter, header=header)
    assert_table_equal(write_and_read(tmp_path, file.getvalue()), expected)


@pytest.mark.parametrize(
    "frame",
    [
        REFERENCE,
        REFERENCE - 20,
        REFERENCE.rename_axis("animal"),
        REFERENCE.rename(columns={"serine": "uric acid"}),
        REFERENCE.rename(index={"mouse3": "wild type"}),
        REFERENCE.mask(REFERENCE > 25),
    ],
)
def test_space_aligned_text(tmp_path, frame):
    assert_table_equal(write_and_read(tmp_path, frame.to_string(), "table.txt"), frame)


def test_single_spaces_delimit_empty_cells(tmp_path):
    frame = REFERENCE.mask(REFERENCE > 25)
    assert_table_equal(write_and_read(tmp_path, frame.to_csv(sep=" ")), frame)


def test_blank_cell_in_aligned_text_raises(tmp_path):
    with pytest.raises(ValueError, match="has 5 cells"):
        write_and_read(tmp_path, REFERENCE.mask(REFERENCE > 25).to_string(na_rep=""))


@pytest.mark.parametrize(
    "extra_rows",
    [
        ",mM,mM,mM,mM,mM\n",
        ",mM,,,,mM\n",
        "unit,mM,%,1,g,1/s\n",
        'Animal,"First,\nsecond",B?,C?,D?,E?\n' + ",".join(['"{""ImportId"":""Q""}"'] * 6) + "\n",
    ],
)
def test_rows_below_the_names_are_reported(tmp_path, extra_rows):
    with expect_exclusion("additional header"):
        assert_table_equal(write_and_read(tmp_path, HEADER + extra_rows + "".join(ROWS)))


def test_multilevel_header_uses_the_distinct_level(tmp_path):
    frame = pd.concat({"Open": REFERENCE.rename_axis("Date")}, axis=1, names=["Field", "Symbol"])
    with expect_exclusion("Open"):
        assert_table_equal(write_and_read(tmp_path, frame.to_csv()))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_multilevel_header_without_a_distinct_level_is_joined(tmp_path, suffix):
    frame = pd.concat({"Low": REFERENCE, "High": REFERENCE + 1}, axis=1)
    path = tmp_path / f"table.{suffix}"
    frame.to_csv(path) if suffix == "csv" else frame.to_excel(path)
    assert_table_equal(jg.read_table(path), frame.set_axis(frame.columns.map(" ".join), axis=1))


@pytest.mark.parametrize(
    "title",
    [
        "Plate,7,,,,\nOperator,Kim,,,,\n",
        "".join(f"setting{index},{index}.5\n" for index in range(200)),
        "# exported, with, six, comma, separated, parts\n",
        "a,b,c,d,e,f\n\n",
    ],
    ids=["padded", "long", "comment", "full width"],
)
def test_titles_are_skipped(tmp_path, title):
    assert_table_equal(write_and_read(tmp_path, title + CSV))


@pytest.mark.parametrize("content", [CSV, UNLABELED_CSV], ids=["labeled", "unlabeled"])
@pytest.mark.parametrize("note", ["Source: core facility", "Source: lab, 2021", "\nend", "# end"])
def test_footnotes_are_reported(tmp_path, content, note):
    with expect_exclusion("(note)"):
        assert_table_equal(write_and_read(tmp_path, content + note))


@pytest.mark.parametrize("row", [0, 5, 13])
def test_sample_without_values_is_kept(tmp_path, row):
    frame = REFERENCE.copy()
    frame.iloc[row] = np.nan
    assert_table_equal(write_and_read(tmp_path, frame.to_csv()), frame)
    assert_table_equal(write_and_read(tmp_path, frame.to_csv(index=False, na_rep="NA")), frame)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV + "mouse14", "has 1 cells"),
        (CSV + CSV, "'alanine' in column 'alanine'"),
        (HEADER + "mouse,ND,ND,ND,ND,1.5\n" + "".join(ROWS), "'ND'.*na_values"),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,z\n', "'3,4,.y' has an unclosed quote"),
        ("a,b,c,d,e\n1.5,2,3\n4,5,6\n", "header has 5 cells"),
    ],
    ids=["truncated", "two tables", "text in the first row", "quote", "long header"],
)
def test_malformed_rows_raise(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        write_and_read(tmp_path, content)


def test_header_shifted_to_the_left_warns(tmp_path):
    with pytest.warns(jg.DataWarning, match="last column has numbers but no name"):
        write_and_read(tmp_path, ",".join(REFERENCE) + ",\n" + "".join(ROWS))

"""Encodings, declared layouts, typed formats, URLs and the size limit."""

import decimal
import gzip
import subprocess
import sys

import fsspec
import numpy as np
import openpyxl
import pandas as pd
import pytest

import jaxglasso as jg
from jaxglasso.io import cells, number_parsing
from tests.io.table_files import REFERENCE, assert_table_equal, expect_exclusion, write_and_read

GENES = REFERENCE.T
GCT_1_2 = "#1.2\n5\t14\n" + GENES.assign(Description=range(5))[["Description", *GENES]].to_csv(
    sep="\t", index_label="Name"
)
GEO_MATRIX = (
    '!Series_title\t"An unclosed quote\n\n!Sample_age' + "\t3.5" * 14 + "\n"
    "!series_matrix_table_begin\n"
    + GENES.to_csv(sep="\t", index_label="ID_REF", quoting=2)
    + "!series_matrix_table_end\n"
)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "utf-8") for name in ["TNF-α", "µg", "a–b", "Ã©", "ÿ", "한국 희", "体重", "🙂"]),
        ("a\u2028b\x85c", "utf-8"),
        ("β", "utf-8-sig"),
        ("β", "utf-16"),
        ("índice € Maß", "cp1252"),
    ],
)
def test_names_are_decoded(tmp_path, name, encoding):
    frame = REFERENCE.rename(columns={"alanine": name})
    assert_table_equal(write_and_read(tmp_path, frame.to_csv(index=False).encode(encoding)), frame)


@pytest.mark.parametrize("transpose", [False, True])
def test_gct_and_geo_have_variables_in_rows(tmp_path, transpose):
    with expect_exclusion("Description (metadata)"):
        assert_table_equal(write_and_read(tmp_path, GCT_1_2, "t.gct", transpose=transpose))
    content = gzip.compress(GEO_MATRIX.encode())
    table = write_and_read(tmp_path, content, "t.txt.gz", transpose=transpose)
    assert_table_equal(table)
    assert list(table.index) == list(REFERENCE.index)


def test_gct_1_3_excludes_only_declared_metadata(tmp_path):
    genes = GENES.rename(index={"serine": "Total"})
    frame = pd.concat([pd.DataFrame(24.0, ["hours"], genes.columns), genes])
    frame.insert(0, "gc", [np.nan, 0.4, 0.5, 0.6, 0.3, 0.2])
    content = "#1.3\t\t\n5\t14\t1\t1\n" + frame.to_csv(sep="\t", index_label="id")
    with expect_exclusion("gc (metadata), hours (metadata)"):
        assert_table_equal(write_and_read(tmp_path, content, "t.gct"), genes.T)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GCT_1_2.replace("5\t14", "6\t14", 1), "declare 6 variables"),
        ("#1.2\n", "needs its dimensions"),
        (GEO_MATRIX[:-40], "table_end is absent"),
        ("!series_matrix_table_begin\nID_REF\tGSM1\n!series_matrix_table_end\n", "no values"),
    ],
    ids=["GCT dimensions", "empty GCT", "truncated GEO", "empty GEO"],
)
def test_incomplete_declared_layout_raises(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        write_and_read(tmp_path, content)


def test_workbook_keeps_types_and_ignores_hidden_and_text_sheets(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["x", 2020, "z"], [4.625, True, "1,5"], [6, False, 2], [1 / 3, True, "#N/A"]]:
        workbook.active.append(row)
    workbook.create_sheet("lookup").append([1, 2])
    workbook["lookup"].sheet_state = "hidden"
    workbook.create_sheet("About", 0).append(["Version", 2])
    workbook.save(tmp_path / "t.xlsx")
    expected = pd.DataFrame({"x": [4.625, 6, 1 / 3], 2020: [1, 0, 1], "z": [1.5, 2, np.nan]})
    assert_table_equal(jg.read_table(tmp_path / "t.xlsx"), expected)


def test_parquet_keeps_types(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [decimal.Decimal("4.625"), decimal.Decimal(6), None],
            "y": pd.array([1, None, 1], "Int8"),
            "z": pd.Categorical([2, 5, 2]),
            "postcode": ["0150", "7010", "5003"],
        },
        index=pd.Index([7, 3, 5], name="key"),
    )
    frame.to_parquet(tmp_path / "t.parquet")
    with expect_exclusion("postcode (text)"):
        table = jg.read_table(tmp_path / "t.parquet")
    expected = pd.DataFrame({"x": [4.625, 6, np.nan], "y": [1, np.nan, 1], "z": [2, 5, 2]})
    assert_table_equal(table, expected)
    assert list(table.index) == ["7", "3", "5"]
    assert jg.read_table(tmp_path / "t.parquet", columns="postcode").iloc[0, 0] == 150


def test_parquet_dates_are_row_names_and_nested_columns_are_excluded(tmp_path):
    frame = REFERENCE.set_axis(pd.date_range("2022-05-01", periods=14))
    frame.assign(tags=[["a"]] * 14).to_parquet(tmp_path / "t.parquet")
    with expect_exclusion("tags (text)"):
        table = jg.read_table(tmp_path / "t.parquet")
    assert_table_equal(table)
    assert table.index[0] == "2022-05-01"


def test_npy_keeps_every_row_and_column(tmp_path):
    X = np.array([[0, 1], [1, 3], [2, np.nan], [3, 4], [6, 8]])
    np.save(tmp_path / "t.npy", X)
    np.testing.assert_array_equal(jg.read_table(tmp_path / "t.npy"), X)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet", "t.xlsx"])
def test_path_can_be_a_url(tmp_path, name):
    writers = {"parquet": REFERENCE.to_parquet, "xlsx": REFERENCE.to_excel}
    writers.get(name[2:], REFERENCE.to_csv)(tmp_path / name)
    filesystem, url = fsspec.filesystem("memory"), f"memory://{tmp_path.name}/{name}"
    filesystem.pipe_file(url, (tmp_path / name).read_bytes())
    assert_table_equal(jg.read_table(url))
    filesystem.rm_file(url)
    with pytest.raises(FileNotFoundError):
        jg.read_table(url)


def create_wide_csv(column_count):
    names = ",".join(f"g{index}" for index in range(column_count))
    return names + "".join("\n" + ",".join([value] * column_count) for value in ["1.5", "2", "7"])


def test_variable_limit_applies_to_the_variable_axis(tmp_path):
    with pytest.raises(ValueError, match="120,000 columns.*100,000 variables.*transpose=True"):
        write_and_read(tmp_path, create_wide_csv(120_000))
    assert jg.read_table(tmp_path / "table.csv", transpose=True).shape == (120_000, 3)
    with pytest.raises(ValueError, match="rows.*100,000 variables"):
        write_and_read(tmp_path, "a,b\n" + "1.5,2\n" * 120_000, transpose=True)
    np.save(tmp_path / "t.npy", np.zeros((2, 100_001), bool))
    with pytest.raises(ValueError, match="100,000 variables"):
        jg.read_table(tmp_path / "t.npy")


def test_wide_file_is_parsed_in_batches_and_not_by_column(tmp_path, monkeypatch):
    batch_sizes = []

    def record_batch(strings):
        batch_sizes.append(len(strings))
        return number_parsing.parse_text(strings)

    monkeypatch.setattr(cells, "parse_text", record_batch)
    assert write_and_read(tmp_path, create_wide_csv(60_000)).shape == (3, 60_000)
    assert len(batch_sizes) <= 2


def test_importing_the_reader_does_not_import_its_libraries():
    code = (
        "import sys; from jaxglasso import read_table; "
        "assert not {'pandas', 'pyarrow', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

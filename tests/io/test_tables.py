"""`read_table` on the formats and conventions of common exporters."""

import gzip

import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from tests.io.table_files import expect_exclusion, write_and_read
from tests.reference import get_dataset_path_or_skip

NAMES = ["NA", "007", "=SUM(A1)", "Côte d’Ivoire", "a b"]
EXPECTED = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 5)).round(4), columns=NAMES)
EXPECTED.iloc[3, 1] = np.nan
WITH_ROW_NAMES = EXPECTED.set_axis([f"s{i}" for i in range(12)])
WITH_DATES = EXPECTED.set_axis(pd.date_range("2020-01-30", periods=12))
CSV = EXPECTED.to_csv(index=False)
LINES = CSV.splitlines()

TEXT_VARIANTS = {
    "plain": CSV,
    "row names": WITH_ROW_NAMES.to_csv(),
    "row names with a header cell": WITH_ROW_NAMES.to_csv(index_label="who"),
    "dates": WITH_DATES.to_csv(),
    "dates with a header cell": WITH_DATES.to_csv(index_label="when"),
    "dates with points": WITH_DATES.to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "dates as integers": WITH_DATES.to_csv(index_label="date", date_format="%Y%m%d"),
    "numeric index": EXPECTED.to_csv(),
    "shuffled numeric index": EXPECTED.set_axis([5, 3, 99, 1, 0, 7, 8, 9, 20, 21, 4, 2]).to_csv(),
    "numeric index saved twice": EXPECTED.rename_axis("Unnamed: 0").reset_index().to_csv(),
    "numbered rows with a header cell": EXPECTED.to_csv(index_label="nr"),
    "tabs": WITH_ROW_NAMES.to_csv(sep="\t"),
    "semicolons and decimal commas": EXPECTED.to_csv(sep=";", decimal=",", index=False),
    "tabs and decimal commas": EXPECTED.to_csv(sep="\t", decimal=",", index=False),
    "quoted decimal commas": EXPECTED.to_csv(decimal=",", index=False),
    "everything quoted": EXPECTED.to_csv(index=False, quoting=1),
    "spaces after commas": CSV.replace(",", ", "),
    "byte order mark": "\ufeff" + CSV,
    "UTF-16": EXPECTED.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows-1252": CSV.encode("cp1252"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no final newline": CSV.rstrip(),
    "empty rows": "\n".join(
        ["", ",,,,", LINES[0], "", *LINES[1:4], ",,,,", "  ", *LINES[4:], "", ""]
    ),
    "title": "Results of the study\n\n" + CSV,
    "title with commas": "Results, wave 2\nExported,2020\n" + CSV,
    "padded title": "Results,,,,\n,,,,\n" + CSV,
    "Excel's separator line": "sep=;\n" + EXPECTED.to_csv(sep=";", index=False),
    "trailing delimiters": CSV.replace("\n", ",\n"),
    "trailing delimiters below the header": "\n".join(
        [LINES[0], *(line + "," for line in LINES[1:])]
    ),
    "R's short header": WITH_ROW_NAMES.to_csv(sep="\t", index_label=False, na_rep="NA"),
    "R's write.table": EXPECTED.to_csv(sep=" ", index_label=False, na_rep="NA"),
    "NA": EXPECTED.to_csv(index=False, na_rep="NA"),
    "a row of totals": CSV + ",".join(f"{total:.4f}" for total in EXPECTED.sum()),
    "a row of means": WITH_ROW_NAMES.to_csv() + "Mean," + ",".join(map(str, EXPECTED.mean())),
    "a column of text": EXPECTED.assign(site=list("abc") * 4).to_csv(index=False),
}
EXCLUDED_BY_VARIANT = {
    "dates as integers": "date",
    "numeric index saved twice": "Unnamed: 0",
    "numbered rows with a header cell": "nr",
    "a row of totals": "row 14",
    "a row of means": "Mean",
    "a column of text": "site",
}


def assert_expected_table(table, names=NAMES):
    assert list(table.columns) == names
    np.testing.assert_array_equal(table.to_numpy(), EXPECTED.to_numpy())


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_text_variants_parse_to_the_same_table(tmp_path, variant):
    with expect_exclusion(EXCLUDED_BY_VARIANT.get(variant)):
        assert_expected_table(write_and_read(tmp_path, TEXT_VARIANTS[variant]))


def test_gzip_parquet_and_npy_parse_to_the_same_table(tmp_path):
    assert_expected_table(
        write_and_read(tmp_path, gzip.compress(TEXT_VARIANTS["tabs"].encode()), "table.tsv.gz")
    )
    for frame in (EXPECTED, WITH_ROW_NAMES, WITH_DATES, WITH_DATES.reset_index()):
        frame.to_parquet(tmp_path / "t.parquet")
        assert_expected_table(jg.read_table(tmp_path / "t.parquet"))
    np.save(tmp_path / "t.npy", EXPECTED.to_numpy())
    assert_expected_table(jg.read_table(tmp_path / "t.npy"), list("01234"))


def test_lines_above_the_csv_field_size_limit_are_parsed(tmp_path):
    wide_table = pd.DataFrame(np.random.default_rng(0).normal(size=(4, 8000))).add_prefix("gene")
    np.testing.assert_array_equal(
        write_and_read(tmp_path, wide_table.to_csv(index=False)), wide_table
    )


def test_workbook_with_several_sheets_requires_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        WITH_DATES.to_excel(workbook, sheet_name="data", startrow=2, startcol=1)
        workbook.sheets["data"]["B1"] = "A title"
        workbook.sheets["data"][
            "E3"
        ].data_type = "s"  # text, as when it is typed after an apostrophe
        WITH_ROW_NAMES[:3].to_excel(workbook, sheet_name="other")
    assert_expected_table(jg.read_table(tmp_path / "t.xlsx", sheet="data"))
    with pytest.raises(ValueError, match="--sheet.*'data', 'other'"):
        jg.read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("frame", [EXPECTED, WITH_ROW_NAMES])
def test_transpose_reads_variables_from_rows(tmp_path, frame):
    assert_expected_table(write_and_read(tmp_path, frame.T.to_csv(), transpose=True))


def test_transpose_keeps_integer_names_as_strings(tmp_path):
    names = ["007", "1017", "23", "5", "88"]
    content = WITH_ROW_NAMES.set_axis(names, axis=1).T.to_csv(index_label="entrez")
    with expect_exclusion("entrez"):
        assert_expected_table(write_and_read(tmp_path, content, transpose=True), names)


def test_header_is_detected_and_can_be_overridden(tmp_path):
    counts = "30,10,20\n5,0,2\n0,0,7\n1,4,4\n"
    assert list(write_and_read(tmp_path, counts).columns) == ["30", "10", "20"]
    assert list(write_and_read(tmp_path, "A title\n" + counts).columns) == ["30", "10", "20"]
    assert write_and_read(tmp_path, counts, header=False).shape == (4, 3)
    assert write_and_read(tmp_path, counts.replace("20", "10")).shape == (4, 3)
    assert_expected_table(
        write_and_read(tmp_path, EXPECTED.to_csv(index=False, header=False)), list("01234")
    )
    assert_expected_table(
        write_and_read(tmp_path, WITH_ROW_NAMES.to_csv(header=False)), list("01234")
    )
    assert list(write_and_read(tmp_path, "0.5,1.5\n1,2\n5,3\n", header=True).columns) == [
        "0.5",
        "1.5",
    ]


def test_boolean_empty_group_and_text_columns_are_classified(tmp_path):
    text = "id,yes,none,who,note\nr1,TRUE,,ann,x\nr2,FALSE,,ann,y\nr3,true,NA,bob,z\n"
    with expect_exclusion("note"):
        table = write_and_read(tmp_path, text, groups="who")
    assert table["yes"].tolist() == [1, 0, 1] and table["none"].isna().all()
    assert table.attrs["excluded"] == ["id (row names)", "who (groups)", "note (text)"]
    assert table.attrs["groups"] == ["ann", "ann", "bob"]


def test_point_in_every_number_of_a_column_is_a_decimal_point(tmp_path):
    table = write_and_read(tmp_path, "a;b\n1.950;3\nNA;7\n1.200;4\n")
    np.testing.assert_array_equal(table["a"], [1.95, np.nan, 1.2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.replace("0.6404", "oops"), r"'oops' in column '=SUM\(A1\)', data row 1"),
        (CSV.replace("0.3616", "oops"), "'oops' in column 'NA', data row 2"),
        ("1.5,oops,2.5\n1.1,2.2,3.3\n4.1,5.1,6.1\n", "'oops'"),
        ("a,b\n1.5,5 mg\n2.5,7 mg\n", "'5 mg'"),
        ('a,b\n5,"1,234"\n2,"7,500"\n', "decimals or thousands"),
        ("a;b\n1.234;0,5\n2.500;0,25\n", "decimals or thousands"),
        ("a;b\n950;3\n1.200;4\n", "'1.200' in column 'a'.*decimals or thousands"),
        (CSV[:-20], "has 3 cells"),
        ("", "empty"),
        ("a,b,c\n", "no table"),
        ("a,b\nx,y\nz,w\n", "no column of numbers|no table"),
        (bytes(range(256)), "not text"),
    ],
)
def test_invalid_content_raises_with_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        write_and_read(tmp_path, content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.npy", "t.csv.gz"])
def test_corrupt_file_raises_with_its_path(tmp_path, name):
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        write_and_read(tmp_path, CSV, name)


@pytest.mark.parametrize(
    ("name", "shape", "missing_count"),
    [
        ("owid_new_cases_per_million.csv", (782, 228), 14142),
        ("amgut.csv", (289, 127), 0),
        ("bfi.csv", (2800, 25), 508),
    ],
)
def test_real_tables_have_expected_shape_and_missing_count(name, shape, missing_count):
    table = jg.read_table(get_dataset_path_or_skip(name))
    assert table.shape == shape and table.isna().sum().sum() == missing_count

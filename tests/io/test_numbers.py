"""Number formats and missing values."""

import numpy as np
import pytest

from tests.io.table_files import write_and_read


def read_first_column(tmp_path, cells, other_cell="7", **options):
    content = "x;y\n" + "".join(f"{cell};{other_cell}\n" for cell in cells)
    return write_and_read(tmp_path, content, **options)["x"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12.5%", "-3 %", "0"], [0.125, -0.03, 0]),
        (["12,5%", "100%"], [0.125, 1]),
        (["1,234.5", "1,234", "12"], [1234.5, 1234, 12]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["1\u202f234,5", "12 000", "1'500"], [1234.5, 12000, 1500]),
        (["$1,200.50", "-$3.25", "($4.00)", "7 €"], [1200.5, -3.25, -4, 7]),
        (["\u22121.5", "+2", "'3.5", "1.5D+02", "4-"], [-1.5, 2, 3.5, 150, -4]),
        (["1.5", "#DIV/0!", "."], [1.5, np.nan, np.nan]),
        (["1,5", ".", "2,25"], [1.5, np.nan, 2.25]),
        (["1.250", ".", "2.500"], [1.25, np.nan, 2.5]),
    ],
)
def test_formatted_numbers_are_converted(tmp_path, cells, expected):
    np.testing.assert_allclose(read_first_column(tmp_path, cells), expected, rtol=1e-15)


def test_missing_point_is_not_a_separator(tmp_path):
    assert read_first_column(tmp_path, ["3", ".", "4"], "1.250").isna().sum() == 1


def test_point_in_a_comma_delimited_file_is_decimal(tmp_path):
    assert write_and_read(tmp_path, "x,y\n2.375,1\n3,1\n")["x"].tolist() == [2.375, 3]


def test_decimal_points_in_other_columns_determine_thousands(tmp_path):
    assert read_first_column(tmp_path, ["1,200", "950"], "0.5").tolist() == [1200, 950]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12%", "15"], "'15'.*no percent sign"),
        (["1.5", "2.5", "3,5"], "'3,5'.*decimals or thousands"),
        (["1.5", "2.5", "3,500"], "'3,500'.*decimals or thousands"),
        (["1.5 kg", "2.5 kg", "4 kg"], "'1.5 kg'.*not a number"),
        (["0.5", "<LOD", "<LOD", "<LOD"], "'<LOD'.*na_values"),
    ],
)
def test_unclear_first_column_raises(tmp_path, cells, message):
    with pytest.raises(ValueError, match=message):
        read_first_column(tmp_path, cells)


@pytest.mark.parametrize("na_values", [[-99, "ND"], ["-99", "ND"], ("ND", np.float64(-99))])
def test_na_values_match_numbers_by_value_and_text_exactly(tmp_path, na_values):
    cells = ["ND", "-99.0", "-99", "1,5", "99"]
    column = read_first_column(tmp_path, cells, na_values=na_values)
    np.testing.assert_array_equal(column, [np.nan, np.nan, np.nan, 1.5, 99])


def test_na_values_do_not_change_names(tmp_path):
    table = write_and_read(tmp_path, "ND,9\n1.5,9\nND,2\n", na_values=["ND", 9], header=True)
    assert list(table) == ["ND", "9"] and table.isna().sum().tolist() == [1, 1]

"""Covariates, condition labels and node attributes."""

import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from jaxglasso.io.node_attributes import read_node_attributes
from tests.io.table_files import REFERENCE, assert_table_equal, write_and_read

COVARIATES = {
    "subject": [index // 2 for index in range(14)],
    "dose": [0.5, 1.0] * 7,
    "site": ["007", "7"] * 7,
    "income": ["average", "high"] * 7,
    "smoker": [True, False] * 7,
}
ANNOTATED = pd.concat([pd.DataFrame(COVARIATES, REFERENCE.index, dtype=object), REFERENCE], axis=1)


def assert_covariates_equal(table, expected=COVARIATES):
    assert repr(table.attrs["covariates"]) == repr(expected)  # `repr` distinguishes 1 from 1.0


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_covariates_keep_their_types_at_either_end_of_the_table(tmp_path, transpose, step):
    frame = ANNOTATED.iloc[:, ::step]
    table = write_and_read(
        tmp_path,
        (frame.T if transpose else frame).to_csv(),
        transpose=transpose,
        covariates=list(COVARIATES),
        groups="subject",
        condition="site",
    )
    assert_table_equal(table, REFERENCE.iloc[:, ::step])
    assert_covariates_equal(table)
    assert table.attrs["groups"] == list(map(str, COVARIATES["subject"]))
    assert table.attrs["condition"] == COVARIATES["site"]
    assert "dose (covariates)" in table.attrs["excluded"]


@pytest.mark.parametrize("name", COVARIATES)
def test_covariate_in_the_first_column_is_not_a_row_name_or_a_summary(tmp_path, name):
    text = ANNOTATED[[name, *REFERENCE]].to_csv(index=False)
    table = write_and_read(tmp_path, text, covariates=name)
    assert_table_equal(table)
    assert_covariates_equal(table, {name: COVARIATES[name]})


@pytest.mark.parametrize("transpose", [False, True])
def test_covariates_follow_columns_exclude_and_na_values(tmp_path, transpose):
    frame = REFERENCE.assign(age=[20, -99, *range(30, 42)], site=["a", "b", "?"] + ["a"] * 11)
    table = write_and_read(
        tmp_path,
        (frame.T if transpose else frame).to_csv(),
        transpose=transpose,
        covariates=["age", "site"],
        columns=["serine", "age", "alanine"],
        exclude=["mouse0", "site"],
        na_values=[-99, "?"],
    )
    assert_table_equal(table, REFERENCE[["serine", "alanine"]][1:])
    expected = {"age": [None, *range(30, 42)], "site": ["b", None] + ["a"] * 11}
    assert_covariates_equal(table, expected)


def test_parquet_covariates_give_the_correlations_of_the_frame(tmp_path):
    frame = REFERENCE.assign(batch=["1", "2"] * 7, age=np.arange(14) ** 2)
    frame.to_parquet(tmp_path / "t.parquet")
    table = jg.read_table(tmp_path / "t.parquet", covariates=["batch", "age"])
    assert_covariates_equal(table, frame[["batch", "age"]].to_dict("list"))
    np.testing.assert_allclose(
        jg.correlation(table, covariates=table.attrs["covariates"]),
        jg.correlation(REFERENCE, covariates=frame[["batch", "age"]]),
    )


def test_sample_metadata_of_gct_are_covariates(tmp_path):
    lines = ["#1.3", "2 3 1 1", "id symbol a b c", "sex na f m f", "g1 x 1 2 4", "g2 y 3 1 2"]
    table = write_and_read(
        tmp_path, "\n".join(lines).replace(" ", "\t"), covariates="sex", exclude="symbol"
    )
    assert list(table) == ["g1", "g2"] and table.attrs["covariates"] == {"sex": ["f", "m", "f"]}


def test_missing_token_is_a_label_only_among_words(tmp_path):
    text = REFERENCE.assign(drug=["None", "low"] * 7, week=["NA", "2"] * 7).to_csv()
    with pytest.warns(jg.DataWarning, match="In 'drug', 'None' is read as a label"):
        table = write_and_read(tmp_path, text, covariates="week", condition="drug")
    assert table.attrs["condition"] == ["None", "low"] * 7
    assert table.attrs["covariates"] == {"week": [None, 2] * 7}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": "sex"}, "no column named 'sex' for --covariates"),
        ({"condition": "sex", "transpose": True}, "no rows named 'sex' for --joint or --by"),
        ({"covariates": "age"}, "'age' has 'unknown' among numbers"),
        ({"covariates": "site"}, "2 columns named 'site'"),
    ],
)
def test_invalid_annotation_is_named(tmp_path, options, message):
    frame = REFERENCE.assign(age=["unknown", *range(13)], site="a", other="b")
    with pytest.raises(ValueError, match=message):
        write_and_read(tmp_path, frame.rename(columns={"other": "site"}).to_csv(), **options)


@pytest.mark.parametrize(
    "text",
    [
        'gene,note,code\n007,"a; b, c",01\nNA,,12\n',
        "note;variable;code\na, b;007;01\n;NA;12\n".replace("a, b", '"a; b, c"'),
        "note\tcode\n007\ta; b, c\t01\nNA\t\t12\n",
    ],
)
def test_node_attributes_keep_their_text(tmp_path, text):
    (tmp_path / "nodes.txt").write_text(text)
    expected = ["007", "NA"], {"note": ["a; b, c", None], "code": ["01", "12"]}
    assert read_node_attributes(tmp_path / "nodes.txt") == expected

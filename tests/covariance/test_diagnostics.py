"""Tables and matrices that would give a wrong network, and similar ones that are valid."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import jaxglasso as jg
from jaxglasso.sweep.dataset import prepare_dataset
from jaxglasso.sweep.options import Options
from tests.reference import generate_factor_samples

LATENT = generate_factor_samples(300, 12)
ITEMS = pd.DataFrame(np.digitize(LATENT, [-1.5, -0.5, 0.5, 1.5]) + 1.0).add_prefix("q")
CORRELATION = np.corrcoef(LATENT.T).round(3)


def prepare_table(table, **options):
    return prepare_dataset(table, Options(**options))


@pytest.mark.parametrize(
    ("codes", "row_count"),
    [([-9], 5), ([9], 5), ([99], 1), ([-999], 40), ([-99.99], 3), ([98, 99], 9), ([1e20], 2)],
)
def test_missing_value_code_is_named(codes, row_count):
    table = ITEMS.astype("float32")
    table.loc[: row_count - 1, "q3"] = np.float32(np.resize(codes, row_count))
    with pytest.raises(ValueError, match="missing-value code.*'q3'.*na_values") as error:
        prepare_table(table)
    assert f"value {codes[-1]} " in str(error.value)
    with pytest.warns(jg.DataWarning, match="missing-value code"):
        prepare_table(table, covariance="spearman")


def test_negative_code_in_a_wide_positive_column_is_named():
    table = pd.DataFrame(np.exp(LATENT + 8))
    table.iloc[:6, 2] = -99
    with pytest.raises(ValueError, match="value -99 "):
        prepare_table(table)


@pytest.mark.parametrize(
    "table",
    [
        np.random.default_rng(0).negative_binomial(0.1, 0.01, (60, 400)),
        np.minimum(np.round(np.exp(LATENT + 3)), 99),
        np.digitize(LATENT, np.linspace(-2, 2, 8)) + 1,
        np.c_[ITEMS, ITEMS["q0"], 2 * ITEMS["q1"]],
        np.exp(LATENT) / np.exp(LATENT).sum(axis=1, keepdims=True),
        LATENT[:, :3] @ np.random.default_rng(0).normal(size=(3, 12)),
        LATENT[:, :4] @ np.vander(np.linspace(0, 1, 40), 4).T,
        np.c_[ITEMS, np.eye(3)[np.arange(300) % 3]],
        1e30 * LATENT,
    ],
    ids=[
        "counts",
        "censored",
        "nine points",
        "duplicates",
        "closed",
        "low rank",
        "smooth",
        "one-hot",
        "large units",
    ],
)
def test_ordinary_table_is_accepted(table):
    assert prepare_table(table).p == table.shape[1]


@pytest.mark.parametrize(
    "score",
    [
        ITEMS.iloc[:, :4].sum(axis=1),
        ITEMS.iloc[:, 3:9].mean(axis=1).round(2),
        ITEMS["q0"] + ITEMS["q3"] + (6 - ITEMS["q7"]),
        ITEMS.sum(axis=1),
    ],
)
@pytest.mark.parametrize("index", [0, 12])
def test_sum_score_is_named(score, index):
    table = ITEMS.copy()
    table.insert(index, "scale", score)
    table.iloc[5, 4] = np.nan
    with pytest.raises(ValueError, match="column 'scale' is a sum or a mean"):
        prepare_table(table)


@pytest.mark.parametrize("fill_value", [0, np.nan])
@pytest.mark.parametrize("is_lower", [False, True])
def test_triangle_needs_n_samples_and_is_completed(fill_value, is_lower):
    triangle = np.where(np.tri(12, dtype=bool), CORRELATION, fill_value)
    triangle = triangle if is_lower else triangle.T
    with pytest.raises(ValueError, match="n_samples"):
        prepare_table(triangle)
    np.testing.assert_allclose(prepare_table(triangle, n_samples=300).S, CORRELATION)


@pytest.mark.parametrize("value", [0, np.nan])
def test_empty_diagonal_is_named(value):
    with pytest.raises(ValueError, match="diagonal"):
        prepare_table(np.where(np.eye(12), value, CORRELATION), n_samples=300)


def test_arrow_table_keeps_its_names():
    assert prepare_table(pa.Table.from_pandas(ITEMS)).names == list(ITEMS)


@pytest.mark.parametrize(("scale", "expected"), [(1, "pearson"), (40, "spearman")])
def test_default_correlation_uses_ranks_if_a_cell_dominates(scale, expected):
    X = LATENT.copy()
    X[np.abs(X[:, 0]).argmax(), 0] *= scale
    dataset = prepare_table(X)
    assert dataset.describe_settings()["covariance"] == expected
    np.testing.assert_allclose(dataset.S, pd.DataFrame(X).corr(expected), atol=1e-12)


def test_column_with_few_cells_has_no_strong_correlations():
    X = generate_factor_samples(200, 40)
    X[4:, 0] = np.nan
    assert np.abs(jg.correlation(X, "pairwise")[0, 1:]).max() > 0.4
    assert np.abs(jg.correlation(X)[0, 1:]).max() < 0.05

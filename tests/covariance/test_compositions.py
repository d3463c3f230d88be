"""Centered log-ratios, and the networks of counts."""

import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from jaxglasso.sweep.dataset import prepare_dataset
from jaxglasso.sweep.options import Options
from tests.reference import compute_correlation

pytestmark = pytest.mark.filterwarnings("ignore:.*(end of the grid|support)")


def generate_counts(n, depth=3000, correlation=0.0):
    """Sample 24 taxa at unequal depth. Taxa 0 to 3 have the given mutual correlation."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(n, 24))
    noise[:, :4] += rng.normal(size=(n, 1)) * np.sqrt(correlation / (1 - correlation))
    abundances = np.exp(1.5 * rng.normal(size=24) + rng.uniform(0.5, 1.2, 24) * noise)
    totals = (depth * np.exp(rng.normal(size=n))).astype(int) + 20
    return rng.multinomial(totals, abundances / abundances.sum(axis=1, keepdims=True))


def compute_expected_correlation(positive):
    return compute_correlation(np.log(positive) - np.log(positive).mean(axis=1, keepdims=True))


def test_zero_is_half_a_count_in_counts_and_in_their_proportions():
    counts = generate_counts(200, depth=1000)
    assert (counts == 0).mean() > 0.05
    expected = compute_expected_correlation(np.maximum(counts, 0.5))
    for table in (counts, 100 * counts / counts.sum(axis=1, keepdims=True)):
        np.testing.assert_allclose(jg.correlation(table, "clr"), expected, atol=1e-9)


def test_zero_among_other_values_is_half_the_smallest_of_its_row():
    table = np.random.default_rng(0).lognormal(size=(50, 8)) * (
        np.arange(400).reshape(50, 8) % 7 > 0
    )
    smallest = np.where(table > 0, table, np.inf).min(axis=1, keepdims=True)
    expected = compute_expected_correlation(np.maximum(table, smallest / 2))
    np.testing.assert_allclose(jg.correlation(table, "clr"), expected, atol=1e-9)


def test_absent_taxon_changes_nothing():
    counts = generate_counts(100)
    R = jg.correlation(np.column_stack([counts, np.zeros(100)]), "clr")
    np.testing.assert_allclose(R[:-1, :-1], jg.correlation(counts, "clr"), atol=1e-12)
    np.testing.assert_array_equal(R[-1], np.eye(25)[-1])


@pytest.mark.parametrize("n", [200, 500, 10_000])
def test_independent_taxa_have_almost_no_edges(n):
    selection = jg.select(generate_counts(n), "ebic", covariance="clr", progress=False)
    assert len(selection.edges()) <= 4


def test_correction_recovers_the_correlations_of_the_abundances():
    counts, expected = generate_counts(20_000, 10**6, correlation=0.5), np.eye(24)
    expected[:4, :4] = 0.5 + 0.5 * np.eye(4)
    assert np.abs(jg.correlation(counts, "clr") - expected).max() > 0.1
    S = prepare_dataset(counts, Options(covariance="clr")).S
    np.testing.assert_allclose(S, expected, atol=0.03)


@pytest.mark.filterwarnings("error")
def test_counts_are_not_missing_value_codes_or_sum_scores():
    counts = generate_counts(100, depth=20).clip(max=50) + 1
    counts[:5, 0], counts[:, 5] = 9999, counts[:, 1:4].sum(axis=1)
    with pytest.warns(jg.DataWarning, match="missing-value code|sum or a mean"):
        prepare_dataset(counts, Options(covariance="pearson"))
    assert prepare_dataset(counts, Options(covariance="clr")).method == "clr"


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [((3, 2), -1, "negative values: 'taxon2'"), ((7, slice(None)), 0, "only zeros: 7")],
)
def test_invalid_composition_raises(cells, value, message):
    table = pd.DataFrame(generate_counts(30)).add_prefix("taxon")
    table.iloc[cells] = value
    with pytest.raises(ValueError, match=message):
        jg.correlation(table, "clr")
    with pytest.raises(ValueError, match=message):
        jg.select(table, covariance="clr")

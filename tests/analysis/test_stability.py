"""`compute_stability` against a loop over the subsamples."""

import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.analysis.stability import compute_cs_coefficient
from jaxglasso.sweep.splitters import CaseDroppingSplitter
from tests.analysis.loops import LAMS, compute_ebic_network, list_subsets

pytestmark = pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")

FRACTIONS = (0.1, 0.4)


@pytest.fixture(scope="module")
def selection(planted):
    return jg.select(planted.X, "ebic", LAMS)


def assert_correlations_match(result, reference, matrices):
    measures = {
        "edge": lambda matrix: matrix[np.triu_indices(len(matrix), 1)],
        "strength": lambda matrix: np.abs(matrix).sum(axis=0),
        "expected_influence": lambda matrix: matrix.sum(axis=0),
    }
    for name, measure in measures.items():
        expected = [np.corrcoef(measure(reference), measure(item))[0, 1] for item in matrices]
        np.testing.assert_allclose(result.correlations[name].T.ravel(), expected, atol=2e-3)


def test_ebic_selection_is_repeated_in_each_subsample(planted, selection):
    result = jg.compute_stability(planted.X, selection, 5, drop_fractions=FRACTIONS[::-1])
    subsets = list_subsets(CaseDroppingSplitter(FRACTIONS), 120, 6)
    matrices = [compute_ebic_network(planted.X[rows])[1] for (rows,) in subsets]
    assert_correlations_match(result, selection.to_scipy().toarray(), matrices)
    table = result.table(level=0.5).set_index(["measure", "drop_fraction"])
    values = result.correlations["strength"][1]
    expected = [values.mean(), *np.quantile(values, [0.25, 0.75])]
    np.testing.assert_allclose(table.loc["strength", 0.4], expected)


def test_lam_of_another_criterion_is_fixed(planted):
    selection = jg.select(planted.X)
    result = jg.compute_stability(planted.X, selection, 4, drop_fractions=FRACTIONS)
    subsets = list_subsets(CaseDroppingSplitter(FRACTIONS), 120, 4)
    fits = [jg.glasso(jg.correlation(planted.X[rows]), selection.lam) for (rows,) in subsets]
    matrices = [np.asarray(fit.partial_correlation) - np.eye(26) for fit in fits]
    assert_correlations_match(result, selection.to_scipy().toarray(), matrices)


@pytest.mark.parametrize(
    ("failure_counts", "expected"),
    [([0, 4, 5], 0.2), ([9, 9, 0], 0.3), ([5, 6, 100], 0.0)],
)
def test_cs_coefficient_is_largest_fraction_with_over_95_percent(failure_counts, expected):
    correlations = np.where(np.arange(100) < np.array(failure_counts)[:, None], 0.7, 0.71)
    assert compute_cs_coefficient(np.array([0.1, 0.2, 0.3]), correlations, 0.7) == expected


def test_cs_coefficient_separates_structure_from_noise():
    X = jg.datasets.make_modular(2000, sizes=[8, 7, 6, 5], c=0.6).X
    noise = np.random.default_rng(0).normal(size=(200, 26))
    options = {"n_resamples": 20, "measures": ["edge", "strength"]}
    result = jg.compute_stability(X, jg.select(X, "ebic"), **options)
    assert result.cs_coefficient["edge"] == 0.75
    assert result.correlations["edge"].shape == (10, 2)
    result = jg.compute_stability(noise, jg.select(noise, "ebic"), **options)
    assert result.cs_coefficient == {"edge": 0, "strength": 0}


def test_checkpoint_resumes_only_with_same_settings(planted, selection, tmp_path, computed_splits):
    options = {"drop_fractions": FRACTIONS, "measures": "strength", "checkpoint": tmp_path}
    first = jg.compute_stability(planted.X, selection, 2, **options)
    computed_splits.clear()
    resumed = jg.compute_stability(planted.X, selection, 4, **options)
    assert sorted(computed_splits) == [2, 3]
    np.testing.assert_array_equal(resumed.correlations["edge"][:, :1], first.correlations["edge"])
    with pytest.raises(ValueError, match="other data or settings"):
        jg.compute_stability(planted.X, selection, 4, **options | {"drop_fractions": [0.2, 0.4]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop_fractions": [0.5, 1]}, "drop_fractions must be"),
        ({"drop_fractions": [0.98]}, "dropping 98% of 120 leaves 2"),
        ({"measures": ["degree"]}, "'degree'"),
        ({"min_correlation": 1}, "min_correlation"),
        ({"gamma": -1}, "gamma"),
    ],
)
def test_invalid_argument_raises(planted, selection, options, message):
    with pytest.raises(ValueError, match=message):
        jg.compute_stability(planted.X, selection, **options)

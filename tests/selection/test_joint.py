"""`select_joint`."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import jaxglasso as jg
from benchmarks.planted_edges import create_condition_data, score_edges
from tests.execution import checks

pytestmark = pytest.mark.filterwarnings("ignore:.*at an end of its grid")

TABLES, PRECISIONS = create_condition_data(2, 30, 120, 3)
FRAMES = {name: pd.DataFrame(X).add_prefix("v") for name, X in zip("abc", TABLES, strict=True)}
GRIDS = {"lams": [0.02, 0.1], "lams_joint": [0.1, 0.3]}


@pytest.mark.parametrize("penalty", ["group", "fused", "temporal"])
def test_joint_selection_beats_separate_selections(penalty):
    with checks.ignore_data_warnings():
        separate = [jg.select(X, "ebic") for X in TABLES]
    joint = jg.select_joint(TABLES, penalty=penalty)
    joint_f1, separate_f1 = (
        np.mean(list(map(score_edges, item, PRECISIONS)), axis=0)[2] for item in (joint, separate)
    )
    assert joint_f1 > max(0.7, separate_f1 + 0.2)


def test_selections_are_the_weighted_fit_at_the_best_point():
    tables = [TABLES[0], TABLES[1][:80], TABLES[2][:50]]
    result = jg.select_joint(tables, **GRIDS)
    assert tuple(result.grid[result.grid[:, 2].argmin(), :2]) == (result.lam, result.lam_joint)
    S = [np.corrcoef(X.T) for X in tables]
    fit = jg.fit_joint_glasso(S, result.lam, result.lam_joint, "group", [120, 80, 50], False)
    partial_correlations = [selection.fit.partial_correlation for selection in result]
    np.testing.assert_allclose(partial_correlations, fit.partial_correlation, atol=2e-4)


def test_planted_difference_is_among_the_differing_edges():
    tables, precisions = create_condition_data(0, 30, 3000, 3, removed_fraction=0.2)
    result, edge_counts = jg.select_joint(tables), np.count_nonzero(precisions, axis=0)
    for edges, is_expected in (
        (result.shared_edges(), edge_counts == 3),
        (result.differing_edges(), np.isin(edge_counts, [1, 2])),
    ):
        found_count = is_expected[edges.source.astype(int), edges.target.astype(int)].sum()
        assert found_count > 0.7 * np.triu(is_expected, 1).sum()


def test_named_columns_are_aligned():
    expected = jg.select_joint(FRAMES, **GRIDS)
    result = jg.select_joint(FRAMES | {"b": FRAMES["b"].iloc[:, ::-1]}, **GRIDS)
    pd.testing.assert_frame_equal(result.edges(), expected.edges())
    assert result.conditions == ["a", "b", "c"] and result["c"] is result[2]


def test_integer_names_are_not_positions():
    result = jg.select_joint({1: TABLES[0], 2: TABLES[1][:80], 7: TABLES[2][:50]}, **GRIDS)
    assert [result[key].settings["n_samples"] for key in (1, 2, 7)] == [120, 80, 50]
    assert list(result) == result.selections and result.summary()["n_conditions"] == 3
    assert len(jg.plot.comparison(result).axes) >= 3
    pyplot.close("all")
    with pytest.raises(KeyError, match="conditions 1, 2, 7"):
        result[0]


def test_joint_results_are_not_resampled_as_single_fits():
    result = jg.select_joint(TABLES, **GRIDS)
    for selection in (result, result[0]):
        with pytest.raises(ValueError, match="cannot be resampled"):
            jg.bootstrap(TABLES[0], selection, 2)


def test_choice_at_an_end_of_a_given_grid_warns():
    with pytest.warns(jg.DataWarning, match="lam = 0.02 is at an end"):
        jg.select_joint(TABLES, lams=[0.02, 0.9], lams_joint=[0.3])


def test_warning_about_a_constant_column_names_its_table():
    tables = {
        "control": TABLES[0],
        "treated": np.where(np.arange(TABLES[1].shape[1]), TABLES[1], 1),
    }
    with pytest.warns(jg.DataWarning, match="In table 'treated': Constant") as records:
        jg.select_joint(tables, **GRIDS)
    assert {record.filename for record in records} == {__file__}


def test_covariance_matrices_give_the_result_of_their_tables():
    matrices = {name: frame.cov() for name, frame in FRAMES.items()}
    result = jg.select_joint(matrices, n_samples=[120] * 3, **GRIDS)
    np.testing.assert_allclose(result.grid, jg.select_joint(FRAMES, **GRIDS).grid, rtol=1e-5)


def test_checkpoint_depends_on_every_table(tmp_path, computed_splits):
    options = {"folds": 2, "checkpoint": tmp_path, **GRIDS}
    expected = jg.select_joint(TABLES, "likelihood", **options)
    computed_splits.clear()
    np.testing.assert_array_equal(
        jg.select_joint(TABLES, "likelihood", **options).grid, expected.grid
    )
    assert computed_splits == []
    with pytest.raises(ValueError, match="other data or settings"):
        jg.select_joint([*TABLES[:2], TABLES[2][1:]], "likelihood", **options)


def test_accelerator_plan_matches_the_cpu_plan(accelerator_plan):
    checks.assert_joint_selection_matches_cpu_plan("likelihood", folds=2)


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        (TABLES[0], {}, "not one table"),
        (TABLES[:1], {}, "2 or more tables"),
        ([TABLES[0], TABLES[1][:, 1:]], {}, "table 0 has 30 columns and table 1 has 29"),
        (FRAMES | {"c": FRAMES["c"].rename(columns={"v3": "w"})}, {}, "only table 'c' has 'w'"),
        ([TABLES[0], TABLES[1][:2]], {}, "In table 1: X has 2 row"),
        (TABLES, {"criterion": "stars"}, '"ebic" or "likelihood"'),
        (TABLES, {"covariates": np.ones(120)}, "each of the 3 tables"),
    ],
)
def test_invalid_tables_raise(tables, options, message):
    with pytest.raises(ValueError, match=message):
        jg.select_joint(tables, **options)

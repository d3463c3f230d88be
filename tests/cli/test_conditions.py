"""`jaxglasso run --joint` and `jaxglasso compare`."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from jaxglasso.cli import figures
from jaxglasso.cli.conditions import pair_rows, split_by_condition
from jaxglasso.cli.inputs import InputTable

pytestmark = pytest.mark.filterwarnings("default::jaxglasso.DataWarning")
LAMS = [0.05, 0.2, 0.9]


@pytest.fixture
def table(planted):
    return pd.DataFrame(planted.X[:, :12]).add_prefix("v")


def load_summary():
    return json.loads(Path("out/summary.json").read_bytes())


def test_joint_run_matches_select_joint(run_command, table, monkeypatch):
    monkeypatch.setattr(figures, "MAX_PANEL_COUNT", 2)
    labels, age = ["=b", "../a", "007"], pd.Series(np.arange(120) % 7 / 2)
    table.assign(diet=labels * 40, age=age).to_csv("t.csv", index=False)
    exit_code, output = run_command(
        "run t.csv --out out --joint diet --joint-penalty temporal --lams 0.1 --lams-joint 0.02,0.1"
        " --covariates age"
    )
    assert exit_code == 0 and "  2. '../a': 40 samples" in output, output
    with pytest.warns(jg.DataWarning, match="at an end of its grid"):
        expected = jg.select_joint(
            {label: table[index::3] for index, label in enumerate(labels)},
            penalty="temporal",
            lams=[0.1],
            lams_joint=[0.02, 0.1],
            covariates=[age[index::3] for index in range(3)],
        )
    summary, edges = load_summary(), pd.read_csv("out/edges.csv", dtype={"condition": str})
    assert expected.summary().items() <= summary.items()
    assert edges.condition.unique().tolist() == ["'=b", "../a", "007"]
    values = np.concatenate([item.edges().partial_correlation for item in expected])
    np.testing.assert_allclose(edges.partial_correlation, values, atol=1e-4)
    assert len(pd.read_csv("out/differing_edges.csv")) == len(expected.differing_edges())
    assert len(pd.read_csv("out/shared_edges.csv")) == len(expected.shared_edges())
    for item, selection in zip(summary["conditions"], expected, strict=True):
        assert jg.load(f"out/{item['selection']}").labels.tolist() == selection.labels.tolist()
        assert len(nx.read_graphml(f"out/{item['graphml']}").edges) == item["n_edges"]
    assert Path("out/report.png").read_bytes().startswith(b"\x89PNG")

    assert run_command("run t.csv --out out --criterion ebic --exclude diet --overwrite")[0] == 0
    assert {path.name for path in Path("out").iterdir()} == set(load_summary()["files"])


def test_comparison_of_a_column_matches_compare_networks(run_command, table):
    table.loc[60:, "v0"] *= -1
    table.assign(arm=["b"] * 60 + ["a"] * 60).to_csv("t.csv", index=False)
    command_line = "compare t.csv --by arm --out out --permutations 19 --lams 0.05 0.2 0.9"
    exit_code, output = run_command(command_line)
    assert exit_code == 0 and "Structure: p = 0.05" in output, output
    expected, summary = jg.compare_networks(table[:60], table[60:], 19, lams=LAMS), load_summary()
    assert [item["condition"] for item in summary["conditions"]] == ["b", "a"]
    assert summary["strength_p_value"] == expected.strength_p_value
    edges = pd.read_csv("out/edges.csv")
    pd.testing.assert_frame_equal(edges, expected.edges(), check_dtype=False, atol=1e-4)
    assert "--overwrite" in run_command(f"{command_line} --paired")[1]


@pytest.mark.usefixtures("empty_figures")
def test_paired_files_are_matched_by_row_name_and_column_name(run_command, table):
    names = [f"s{index}" for index in range(60)]
    table[:60].set_axis(names).to_csv("before.csv")
    table[60:].set_axis(names).iloc[::-1, ::-1].to_csv("after.csv")
    exit_code, output = run_command(
        "compare before.csv after.csv --out out --paired --permutations 19 --lams 0.05 0.2 0.9"
    )
    assert exit_code == 0 and "paired by row name" in output, output
    expected = jg.compare_networks(table[:60], table[60:], 19, True, lams=LAMS)
    np.testing.assert_allclose(pd.read_csv("out/edges.csv").p_value, expected.edges().p_value)


@pytest.mark.parametrize(
    ("labels", "requested", "expected"),
    [
        (["10", "-1", "2.5", "02"], None, ["-1", "02", "2.5", "10"]),
        (["10", "base", "2"], None, ["10", "base", "2"]),
        (["a", None, "b", "c"], ["c", "a"], ["c", "a"]),
    ],
)
def test_order_of_conditions(table, labels, requested, expected):
    parts = split_by_condition(InputTable(table, conditions=labels * 3), "week", requested)
    assert list(parts) == expected
    assert parts[expected[0]].X.index[0] == labels.index(expected[0])


def test_unlabeled_row_and_incomplete_pair_are_errors(table):
    with pytest.raises(ValueError, match="'week' is missing in 3 sample.*first in sample 2"):
        split_by_condition(InputTable(table, conditions=["a", None, "b"] * 3), "week", None)
    with pytest.raises(ValueError, match="by --groups, but only one group has 'c', 'd'"):
        pair_rows(InputTable(table[:3], list("abc")), InputTable(table[3:6], list("dba")))

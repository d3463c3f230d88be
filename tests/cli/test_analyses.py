"""The models, covariates, node tables and resampling analyses of `jaxglasso run`."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from jaxglasso.cli import node_table, terminal

pytestmark = [
    pytest.mark.filterwarnings("default::jaxglasso.DataWarning"),
    pytest.mark.usefixtures("empty_figures"),
]
COMMAND = "run t.csv --out out --exclude patient --criterion ebic --lams 0.05 0.2 0.9"


def load_summary():
    return json.loads(Path("out/summary.json").read_bytes())


def test_request_hash_of_release_0_1_0_is_unchanged(run_command):
    rows = (f"{i},{i * 7 % 11},{i * i % 13},g{i % 6}" for i in range(40, 0, -2))
    Path("fixed.csv").write_text("\n".join(["a,b,c,site", *rows]))
    command_line = "run fixed.csv --out out --criterion ebic --groups site --lams 0.5 --refit"
    assert run_command(f"{command_line} --model glasso")[0] == 0
    assert load_summary()["request"] == "f3f079ddbe909d6c"


def test_node_table_and_graphml_have_centralities_and_attributes(run_command, planted):
    Path("a.csv").write_text('name,"=a,""b""",size\n007,=1+1,-3\nv1,007,\nabsent,x,1\n')
    exit_code, output = run_command(f"{COMMAND} --node-attributes a.csv")
    assert exit_code == 0 and "ignored: 'absent'" in output
    selection, nodes = jg.load("out/selection.npz"), pd.read_csv("out/nodes.csv")
    expected = jg.compute_centrality(selection)
    np.testing.assert_allclose(nodes[expected.columns], expected)
    eigengenes = jg.compute_eigengenes(planted.X, selection)
    correlations = [
        np.corrcoef(x, eigengenes[k])[0, 1] for x, k in zip(planted.X.T, nodes.module, strict=True)
    ]
    np.testing.assert_allclose(nodes.eigengene_correlation, correlations)
    lines = Path("out/nodes.csv").read_text().splitlines()
    assert lines[0].endswith(',"\'=a,""b""",size') and lines[2].endswith(',"\'=1+1",-3')
    graph = nx.read_graphml("out/network.graphml")
    assert (graph.nodes["v1"]['=a,"b"'], graph.nodes["007"]["size"]) == ("007", -3)
    assert graph.nodes["v1"]["betweenness"] == expected.betweenness["v1"]


def test_covariates_are_regressed_out_and_identify_the_request(run_command, planted):
    table = pd.read_csv("t.csv", index_col=0).assign(age=np.arange(120) % 50)
    table.to_csv("t.csv")
    command_line = f"{COMMAND} --covariates patient age --groups patient"
    assert "Covariates: 'patient' (30 levels), 'age' (integers)." in run_command(command_line)[1]
    expected = jg.correlation(planted.X, covariates=table[["patient", "age"]])
    np.testing.assert_allclose(jg.load("out/selection.npz").correlation, expected, atol=1e-6)
    table.assign(age=table.age % 7).to_csv("t.csv")
    assert "--overwrite" in run_command(command_line)[1]
    table.assign(age=table.age.where(table.index != 4)).to_csv("t.csv")
    assert "'age' is missing in 1 sample(s), first in sample 5" in run_command(command_line)[1]


def test_latent_run_writes_loadings_that_the_next_run_removes(run_command):
    exit_code, output = run_command("run t.csv --out out --model latent --mu 0.5 --lams 0.2")
    summary, selection = load_summary(), jg.load("out/selection.npz")
    assert exit_code == 0 and f"μ = 0.5, with {selection.rank} hidden" in output
    assert (summary["criterion"], summary["mu"]) == ("ebic", 0.5) and selection.rank > 0
    np.testing.assert_allclose(pd.read_csv("out/loadings.csv", index_col=0), selection.loadings)
    Path("out/stability.csv").write_text("not a result")
    assert run_command(f"{COMMAND} --overwrite")[0] == 0
    assert {path.name for path in Path("out").iterdir()} == {
        *load_summary()["files"],
        "stability.csv",
    }
    assert "other results (stability.csv)" in run_command(COMMAND)[1]


def test_resampling_matches_the_library_and_resumes(run_command, planted, computed_splits):
    command_line = f"{COMMAND} --bootstrap 4 --reselect --stability 10 --checkpoint saved"
    exit_code, output = run_command(command_line)
    assert exit_code == 0, output
    computed_splits.clear()
    assert run_command(command_line)[0] == 0 and not computed_splits
    selection = jg.select(planted.X, "ebic", [0.05, 0.2, 0.9])
    result, nodes = (
        jg.bootstrap(planted.X, selection, 4, reselect=True),
        pd.read_csv("out/nodes.csv"),
    )
    np.testing.assert_allclose(nodes.module_stability, result.module_stability)
    np.testing.assert_allclose(nodes.strength_upper, result.centrality("strength").upper, rtol=1e-3)
    stability = jg.compute_stability(planted.X, selection, 10, measures="strength")
    expected = stability.table()["mean"]
    np.testing.assert_allclose(pd.read_csv("out/stability.csv")["mean"][:20], expected, atol=1e-3)
    value = stability.cs_coefficient["strength"]
    assert load_summary()["cs_coefficient"]["strength"] == value
    assert f"  strength: {value:.2f}" in output


def test_module_flags_apply_to_all_outputs_and_to_the_resamples(run_command):
    flags = "--markov-time 0.9 --multilevel --positive-edges --min-module-size 6 --bootstrap 3"
    exit_code, output = run_command(f"{COMMAND} {flags} --lams 0.3")
    selection = jg.load("out/selection.npz")
    expected = jg.detect_modules(selection, 0.9, False, "positive", 6)
    assert exit_code == 0 and f"\n{expected.describe_modules()}\n" in output
    assert load_summary()["n_alone"] == expected.n_singletons == 5
    nodes = pd.read_csv("out/nodes.csv")
    assert nodes.level_1.tolist() == selection.labels.tolist() == expected.labels.tolist()
    assert nodes.module_stability[nodes.module > 2].min() > 0.5


def test_shortest_paths_are_omitted_above_the_limits_unless_requested(run_command, monkeypatch):
    monkeypatch.setattr(node_table, "MAX_PATH_COMPONENT_SIZE", 4)
    monkeypatch.setattr(node_table, "MAX_RESAMPLED_PATH_VARIABLES", 25)
    output, nodes = run_command(f"{COMMAND} --bootstrap 2")[1], pd.read_csv("out/nodes.csv")
    assert output.count("--centralities") == 2 and nodes.betweenness.isna().all()
    assert "strength_lower" in nodes and "betweenness_lower" not in nodes
    run_command(f"{COMMAND} --bootstrap 2 --centralities betweenness --overwrite")
    nodes = pd.read_csv("out/nodes.csv")
    assert nodes.betweenness.max() > 0 and "betweenness_lower" in nodes and "strength" not in nodes


def test_shortened_module_list_says_so(planted, capsys, monkeypatch):
    monkeypatch.setattr(terminal, "MAX_PRINTED_MODULES", 1)
    selection = jg.select(planted.X, "ebic", [0.2])
    labels = np.repeat(np.arange(5), [10, 8, 6, 1, 1])
    terminal.print_selection(replace(selection, network=replace(selection.network, labels=labels)))
    output = capsys.readouterr().out
    assert "5 modules, 2 of them singletons" in output and "and 2 more with 2 or more" in output


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("run t.csv --reselect", "--reselect requires --bootstrap"),
        ("run t.csv --reselect --bootstrap 5", "requires --criterion ebic"),
        ("run t.csv --mu 1", "--mu requires --model latent"),
        ("run t.csv --model latent --refit", "hidden factors"),
        ("run t.csv --model neighborhood --criterion ebic", "no likelihood"),
        ("run t.csv --stability 1", "--stability must be"),
        ("run t.csv --markov-time nan", "--markov-time must be"),
        ("run t.csv --n-samples 9 --covariates v0", "--covariates needs samples"),
        ("run t.csv --node-attributes t.csv", "names none of the variables"),
        ("run t.csv --node-attributes reserved.csv", "built-in columns: 'strength'"),
        ("run t.csv --node-attributes repeated.csv", "several rows for 'v0'"),
        ("run t.csv --joint-penalty fused", "--joint-penalty requires --joint"),
        ("run t.csv --joint patient --bootstrap 5 --model latent", "--bootstrap, --model latent"),
        ("run t.csv --joint patient --criterion stars", "ebic or likelihood"),
        ("run t.csv --joint patient --groups patient", "same column"),
        ("run t.csv --joint patient --conditions p1 q", "does not have 'q'"),
        ("run t.csv --joint v0", "too few rows"),
        ("compare t.csv", "either one table with --by"),
        ("compare t.csv t.csv --model latent", "requires --mu"),
        ("compare t.csv --by patient", "has 30 values"),
        ("compare t.csv --by patient --conditions p1 p2", "group 'p1' has too few rows"),
    ],
)
def test_invalid_flags_are_reported_before_any_fit(
    run_command, computed_splits, command_line, message
):
    Path("reserved.csv").write_text("name,strength\nv0,1\n")
    Path("repeated.csv").write_text("name,size\nv0,1\nv0,2\n")
    exit_code, output = run_command(f"{command_line} --out out")
    assert exit_code == 2 and message in output.splitlines()[-1] and not computed_splits

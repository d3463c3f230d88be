"""The `jaxglasso` command: its result files, exit codes and help."""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from jaxglasso.cli import arguments, main
from jaxglasso.covariance.correlation import METHOD_NAMES
from jaxglasso.models.registry import MODELS
from jaxglasso.networks.centrality import MEASURE_NAMES
from jaxglasso.selection.criteria import CRITERIA
from jaxglasso.sweep import progress
from jaxglasso.utils.errors import WorkerFailureError
from tests.reference import get_dataset_path_or_skip

pytestmark = pytest.mark.filterwarnings(
    "default::jaxglasso.DataWarning", "default::jaxglasso.ConvergenceWarning"
)
VARIABLE_NAMES = ["NA", "007", "=SUM(A1)", *(f"v{i}" for i in range(23))]
MANUAL_PATH = Path(__file__).parents[2] / "docs" / "command-line.md"
FLAG_PATTERN = re.compile(r"--[a-z][a-z-]*")


def load_summary(output_directory="out"):
    return json.loads(Path(output_directory, "summary.json").read_bytes())


def test_demo_recovers_planted_modules(run_command, tmp_path):
    exit_code, output = run_command("demo")
    assert exit_code == 0 and "AMI with the planted modules: 1.0" in output and "λ = " in output
    assert load_summary("demo-out")["n_modules"] == 10
    assert run_command("demo --seed 1")[0] == 0
    assert (tmp_path / "demo-out" / "report.png").read_bytes().startswith(b"\x89PNG")


def test_result_files_match_the_python_interface(run_command, planted, tmp_path):
    exit_code, output = run_command(
        "run t.csv --out out --criterion codelength --splits 3 --seed 2 --threshold 0.01"
    )
    assert exit_code == 0
    assert "120 samples of 26 variables" in output and output.count("patient") == 1
    assert "Correlation: pearson\n" in output
    expected = jg.modular_glasso(planted.X, n_splits=3, seed=2, threshold=0.01)
    modules_text = (tmp_path / "out/modules.csv").read_text()
    assert modules_text.startswith('variable,module\n"NA",0\n"007",0\n"\'=SUM(A1)",0')
    edges, scores = pd.read_csv("out/edges.csv"), pd.read_csv("out/scores.csv")
    assert list(edges) == ["source", "target", "partial_correlation"]
    assert list(scores) == ["split", "lam", "score"]
    np.testing.assert_allclose(edges.partial_correlation, expected.edges().partial_correlation)
    np.testing.assert_allclose(
        scores.pivot(index="split", columns="lam"), expected.scores, atol=1e-12
    )
    summary = load_summary()
    assert summary["lam"] == expected.lam and summary["unconverged"] == 0
    assert "jax" in summary["versions"] and summary["settings"]["seed"] == 2
    assert jg.load("out/selection.npz").names == VARIABLE_NAMES


def test_flags_are_passed_to_select_refit_and_bootstrap(run_command):
    weights = pd.DataFrame(1.0, VARIABLE_NAMES[::-1], VARIABLE_NAMES[::-1])
    weights.loc["v0", "v1"] = weights.loc["v1", "v0"] = np.inf
    weights.to_csv("w.csv")
    exit_code, output = run_command(
        "run t.csv --out out --criterion ebic --gamma 0.1 --lams 0.02,0.1 0.7 --covariance spearman"
        " --groups patient --weights w.csv --no-penalize-diagonal --bootstrap 5 --refit"
    )
    assert exit_code == 0, output
    settings = load_summary()["settings"]
    assert (settings["gamma"], settings["lams"]) == (0.1, [0.02, 0.1, 0.7])
    assert settings["groups"] and settings["covariance"] == "spearman"
    assert not settings["penalize_diagonal"]
    for name, column in ("edges", "refitted"), ("bootstrap", "frequency"):
        pairs = pd.read_csv(f"out/{name}.csv").set_index(["source", "target"])[column]
        assert ("v0", "v2") in pairs and ("v0", "v1") not in pairs


def test_table_flags_are_passed_to_read_table(run_command):
    table = pd.read_csv("t.csv", index_col=0)
    table.loc[3, "v1"], table.loc[5, "v2"] = -99, 999
    table.to_csv("t.csv")
    exit_code, output = run_command(
        "run t.csv --out out --criterion ebic --na-values -99 999 --columns v0 v1 v2 v3"
        " --columns v4 --exclude v3"
    )
    assert exit_code == 0 and "2 cells are missing" in output, output
    assert jg.load("out/selection.npz").names == ["v0", "v1", "v2", "v4"]


def test_covariance_table_selects_the_same_lam_as_samples(run_command, planted):
    pd.DataFrame(np.cov(planted.X.T), VARIABLE_NAMES, VARIABLE_NAMES).to_csv("S.csv")
    assert run_command("run S.csv --out out --criterion ebic --n-samples 120")[0] == 0
    assert load_summary()["lam"] == jg.select(planted.X, "ebic").lam


def test_results_of_another_request_require_overwrite(run_command, tmp_path):
    command_line = "run t.csv --out out --splits 2"
    assert run_command(command_line)[0] == run_command(command_line)[0] == 0
    original_summary = load_summary()
    exit_code, output = run_command(f"{command_line} --seed 1")
    assert exit_code == run_command("demo --out out")[0] == 2 and "--overwrite" in output
    assert load_summary() == original_summary
    (tmp_path / "out/notes.txt").write_text("an unrelated file")
    assert run_command(f"{command_line} --seed 1 --overwrite")[0] == 0
    assert load_summary() != original_summary and (tmp_path / "out/notes.txt").exists()


def test_input_file_is_never_overwritten(run_command, tmp_path):
    content = (tmp_path / "t.csv").rename("scores.csv").read_bytes()
    exit_code, output = run_command("run scores.csv --out . --overwrite")
    assert exit_code == 2 and "input" in output and Path("scores.csv").read_bytes() == content


@pytest.mark.parametrize(
    ("run_arguments", "expected_exit_code", "message"),
    [
        ("missing.csv", 2, "No such file"),
        ("t.csv --splits 0", 2, "n_splits"),
        ("t.csv --n-samples 9 --bootstrap 5", 2, "--bootstrap needs samples"),
        ("t.csv --gamma 1", 2, "does not apply"),
        ("t.csv --groups unknown", 2, "unknown"),
        ("t.csv --lams 0.01 --max-iter 1", 4, "converged at no λ"),
        ("wide.npy", 3, "GB"),
    ],
)
def test_errors_print_one_line_and_set_the_exit_code(
    run_command, run_arguments, expected_exit_code, message
):
    if "wide" in run_arguments:
        np.save("wide.npy", np.ones((3, 100_000)))
    exit_code, output = run_command(f"run {run_arguments} --out out")
    assert exit_code == expected_exit_code and message in output.splitlines()[-1]


def test_repeated_worker_failure_exits_with_3(run_command, monkeypatch):
    def raise_worker_failure(*_, **__):
        raise WorkerFailureError("last exit code -9")

    monkeypatch.setattr("jaxglasso.cli.commands.select", raise_worker_failure)
    exit_code, output = run_command("run t.csv --out out")
    assert exit_code == 3 and "last exit code -9" in output


def test_nonnumeric_lams_is_a_usage_error(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["demo", "--lams", "0.1,x"])
    assert "--lams: expected comma-separated numbers, not '0.1,x'" in capsys.readouterr().err


def test_progress_is_logged_as_lines_without_a_terminal(run_command, monkeypatch):
    monkeypatch.setattr(progress, "INITIAL_DELAY_SECONDS", 0)
    importlib.import_module("ipykernel")  # an import alone does not make the process a notebook
    _, output = run_command("run t.csv --out out --criterion codelength")
    assert "1 of 10 splits done, about 00:" in output and "\r" not in output


@pytest.mark.parametrize("filename", ["owid_new_cases_per_million.csv", "amgut.csv"])
def test_real_tables_run_without_preprocessing(run_command, filename):
    assert run_command(f"run {get_dataset_path_or_skip(filename)} --out out")[0] == 0
    summary, is_owid = load_summary(), "owid" in filename
    assert summary["supported"] and summary["n_alone"] < summary["n_variables"] * 0.6
    assert ("International" in str(summary["warnings"])) == is_owid
    assert (summary["missing"] == "pairwise-complete") == is_owid


def test_parser_choices_match_the_library():
    assert list(CRITERIA) == arguments.CRITERION_NAMES
    assert list(METHOD_NAMES) == arguments.CORRELATION_METHOD_NAMES
    assert list(MODELS) == arguments.MODEL_NAMES
    assert list(MEASURE_NAMES) == arguments.MEASURE_NAMES


def test_help_does_not_import_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "jaxglasso", "run", "--help"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}  # as for redirected output on Windows
    result = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    assert "--criterion" in result.stdout
    assert "jaxglasso.cli" in result.stderr and "numpy" not in result.stderr


def test_flag_reference_lists_exactly_the_flags_of_the_parser(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")  # so that no flag is wrapped at a hyphen
    for command in ([], ["demo"], ["run"], ["compare"]):
        with pytest.raises(SystemExit):
            arguments.create_parser().parse_args([*command, "--help"])
    parser_flags = set(FLAG_PATTERN.findall(capsys.readouterr().out))
    first_cells = re.findall(r"^\| (`--.*?) \|", MANUAL_PATH.read_text("utf-8"), re.MULTILINE)
    assert "--no-header" in parser_flags
    assert sorted(FLAG_PATTERN.findall(" ".join(first_cells))) == sorted(parser_flags)

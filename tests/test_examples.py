"""The examples of the README and the manual, and the notebooks at a reduced size."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

from tests.reference import get_dataset_path_or_skip

REPOSITORY_ROOT = Path(__file__).parents[1]
CODE_BLOCK_PATTERN = re.compile(r"(?<!<!-- not run -->\n)^```(python|sh)\n(.*?)^```", re.M | re.S)
PAGE_PATHS = [
    REPOSITORY_ROOT / "README.md",
    REPOSITORY_ROOT / "CONTRIBUTING.md",
    *sorted(REPOSITORY_ROOT.glob("docs/*.md")),
]
NOTEBOOK_PATHS = sorted(REPOSITORY_ROOT.glob("notebooks/*.ipynb"))
DATASET_FILENAMES_BY_NOTEBOOK = {
    "3-neuman-real-data": ["dfCovid.csv", "cold_vsd_data.csv"],
    "5-questionnaire": ["bfi.csv"],
    "6-microbiome": ["amgut.csv"],
    "7-coexpression": ["leukemia_1000.csv"],
}


def extract_examples(page_path):
    """Return interpreter arguments for the page's Python, as one script, and for each command."""
    blocks = CODE_BLOCK_PATTERN.findall(page_path.read_text("utf-8"))
    script = "\n".join(code for language, code in blocks if language == "python")
    lines = [line for language, code in blocks if language == "sh" for line in code.splitlines()]
    commands = [
        ["-m", *shlex.split(line, comments=True)] for line in lines if line.startswith("jaxglasso ")
    ]
    return [["-c", script], *commands] if script else commands


@pytest.mark.parametrize(
    "page_path", list(filter(extract_examples, PAGE_PATHS)), ids=lambda path: path.name
)
def test_page_examples_exit_successfully(page_path, planted, tmp_path):
    pd.DataFrame(planted.X).add_prefix("v").to_csv(tmp_path / "table.csv", index=False)
    for arguments in extract_examples(page_path):
        result = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_relative_link_targets_exist(page_path):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page_path.read_text("utf-8"))
    assert [target for target in targets if not (page_path.parent / target).exists()] == []


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::ResourceWarning")
@pytest.mark.parametrize("path", NOTEBOOK_PATHS, ids=lambda path: path.stem)
def test_notebook_executes_and_draws_figures(path, tmp_path, monkeypatch):
    for filename in DATASET_FILENAMES_BY_NOTEBOOK.get(path.stem, []):
        data_directory = get_dataset_path_or_skip(filename).parent.resolve()
        monkeypatch.setenv("JAXGLASSO_DATA", str(data_directory))
    monkeypatch.setenv("JAXGLASSO_QUICK", "1")
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "image/png" in nbformat.writes(notebook)


@pytest.mark.parametrize("path", NOTEBOOK_PATHS, ids=lambda path: path.stem)
def test_stored_output_has_figures_and_no_stderr(path):
    outputs = [
        output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])
    ]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []

import signal

import pandas as pd
import pytest

from jaxglasso.cli import figures, main


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys, planted):
    """Run a command line in a directory that contains t.csv; return its exit code and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    names = ["NA", "007", "=SUM(A1)", *(f"v{i}" for i in range(23))]
    table = pd.DataFrame(planted.X, columns=names)
    table.assign(patient=[f"p{i // 4}" for i in range(120)]).to_csv("t.csv")
    return lambda command_line: (main(command_line.split()), "".join(capsys.readouterr()))


@pytest.fixture
def empty_figures(monkeypatch):
    """Write empty files instead of the figures, which take most of the time of a small run."""
    for name in ("write_report", "write_stability", "write_comparison"):
        monkeypatch.setattr(figures, name, lambda *arguments: arguments[-1].touch())

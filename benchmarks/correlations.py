"""The section that compares polychoric correlations with qgraph's."""

import tempfile

import numpy as np

import jaxglasso as jg
from benchmarks.measurement import run_processes, run_python, time_function
from benchmarks.tables import print_header, print_row
from benchmarks.workloads import find_dataset_path

REPEAT_COUNT = 5
MEMORY_SCRIPT = (
    "import sys, jaxglasso as jg; jg.correlation(jg.read_table(sys.argv[1]), 'polychoric')"
)

COR_AUTO_SCRIPT = """
arguments <- commandArgs(TRUE)
X <- read.table(arguments[1], na.strings = "nan")
R <- qgraph::cor_auto(X, verbose = FALSE)
time_call <- function() system.time(qgraph::cor_auto(X, verbose = FALSE))[["elapsed"]]
seconds <- replicate(as.integer(arguments[3]), time_call())
write(c(median(seconds), R), arguments[2], 1)
"""


def benchmark_correlations(peers, quick):
    """Time polychoric correlations of bfi, warm, against qgraph's cor_auto."""
    path = find_dataset_path("bfi.csv")
    if path is None:
        print("Skipped: JAXGLASSO_DATA has no bfi.csv.")
        return
    X, repeat_count = jg.read_table(path).to_numpy(), 1 if quick else REPEAT_COUNT
    seconds = time_function(lambda: jg.correlation(X, "polychoric"), repeat_count).warm_seconds
    try:
        peer_seconds, expected = _time_cor_auto(X, repeat_count)
        difference = float(np.abs(jg.correlation(X, "polychoric") - expected).max())
        peer_cells = [peer_seconds, f"{peer_seconds / seconds:.1f}x", difference]
    except (FileNotFoundError, ChildProcessError) as error:
        peer_cells = [f"skipped, needs R with qgraph: {error}", "", ""]
    print_header(
        "Table", "jaxglasso, s", "Peak GB", "cor_auto, s", "Time ratio", "Largest difference"
    )
    gigabytes = run_python(MEMORY_SCRIPT, path).peak_gigabytes
    print_row(f"bfi, {X.shape[0]} x {X.shape[1]}", seconds, gigabytes, *peer_cells)


def _time_cor_auto(X, repeat_count):
    """Return the median time after a first call, and the correlations."""
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(f"{directory}/X", X, "%g")
        arguments = [f"{directory}/X", f"{directory}/result", str(repeat_count)]
        run_processes([["Rscript", "-e", COR_AUTO_SCRIPT, *arguments]])
        result = np.loadtxt(f"{directory}/result")
    return float(result[0]), result[1:].reshape(X.shape[1], -1)

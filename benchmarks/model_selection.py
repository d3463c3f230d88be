"""The section that compares cross-validation, StARS and the bootstrap with their peers."""

import math
import tempfile
import warnings
from typing import NamedTuple

import numpy as np
from sklearn import covariance

import jaxglasso as jg
from benchmarks import workloads
from benchmarks.comparison import benchmark_solver
from benchmarks.measurement import SINGLE_THREAD_ENV, run_processes, time_function
from benchmarks.partitioning import measure_infomap_seconds
from benchmarks.tables import print_header, print_row
from jaxglasso.execution.devices import get_cpu_count

STARS_SUBSAMPLE_COUNT = 20  # the default of jaxglasso's StARS
BOOTSTRAP_RESAMPLE_COUNT = 200
BOOTSTRAP_LAM = 0.36

HUGE_STARS_SCRIPT = """
arguments <- commandArgs(TRUE)
X <- as.matrix(read.table(arguments[1]))
lams <- scan(arguments[2], quiet = TRUE)
subsample_count <- as.integer(arguments[3])
path <- huge::huge(X, lams, method = "glasso", verbose = FALSE)
timing <- system.time(huge::huge.select(path, "stars", rep.num = subsample_count, verbose = FALSE))
cat(timing[["elapsed"]], "")
"""


class TaskTiming(NamedTuple):
    """The times of jaxglasso and one peer on one task."""

    task: str
    jaxglasso_seconds: float
    peer: str
    peer_seconds: float | None  # None if the peer is not installed


def benchmark_model_selection(peers, quick):
    """Time cross-validation, StARS and the bootstrap, warm, with all cores for each library."""
    name, X = workloads.load_planted() if quick else workloads.load_covid()
    X = workloads.standardize_columns(X)
    print_header(f"Task on {name}", "jaxglasso, s", "Peer", "Peer, s", "Time ratio")
    with warnings.catch_warnings(action="ignore"):
        for time_task in (_time_cross_validation, _time_stars, _time_bootstrap):
            for timing in time_task(X, peers):
                _print_timing(timing)


def _print_timing(timing):
    if timing.peer_seconds is None:
        print_row(timing.task, timing.jaxglasso_seconds, timing.peer, "not installed", "")
    else:
        print_row(*timing, f"{timing.peer_seconds / timing.jaxglasso_seconds:.1f}x")


def _time_cross_validation(X, peers):
    def fit_scikit_learn():
        try:
            covariance.GraphicalLassoCV(n_jobs=get_cpu_count()).fit(X)
        except FloatingPointError:
            print("scikit-learn raised FloatingPointError; its time is measured until the error.")

    seconds = time_function(lambda: jg.GraphicalLassoCV().fit(X)).warm_seconds
    peer_seconds = None
    if "scikit-learn" in peers:
        peer_seconds = time_function(fit_scikit_learn, 0).first_seconds
    return [TaskTiming("GraphicalLassoCV", seconds, "scikit-learn", peer_seconds)]


def _time_stars(X, peers):
    lams = jg.select(X, "stars", progress=False).lams[::-1]
    seconds = time_function(lambda: jg.select(X, "stars", lams, progress=False)).warm_seconds
    peer_seconds = _time_huge_stars(X, lams) if "R huge" in peers else None
    task = f"StARS, {STARS_SUBSAMPLE_COUNT} subsamples x {len(lams)} λ"
    return [TaskTiming(task, seconds, "R huge", peer_seconds)]


def _time_huge_stars(X, lams):
    """Divide the subsamples among one R process per core, and return the maximum time."""
    process_count = get_cpu_count()
    subsamples_per_process = math.ceil(STARS_SUBSAMPLE_COUNT / process_count)
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(f"{directory}/X", X)
        np.savetxt(f"{directory}/lams", lams)
        arguments = [f"{directory}/X", f"{directory}/lams", str(subsamples_per_process)]
        command = ["Rscript", "-e", HUGE_STARS_SCRIPT, *arguments]
        result = run_processes([command] * process_count, env=SINGLE_THREAD_ENV)
    return max(map(float, result.output.split()))


def _time_bootstrap(X, peers):
    lam, n_resamples = BOOTSTRAP_LAM, BOOTSTRAP_RESAMPLE_COUNT
    options = {"covariance": "pearson", "contiguous": False, "progress": False}
    seconds = time_function(lambda: jg.bootstrap(X, lam, n_resamples, **options)).warm_seconds
    fit_seconds = total_seconds = None
    if "glassoFast" in peers:
        resample_indices = np.random.default_rng(0).integers(len(X), size=(n_resamples, len(X)))
        S = np.stack([jg.correlation(X[row_indices]) for row_indices in resample_indices])
        fit_seconds = float(benchmark_solver("glassoFast", S, [[lam]], 1).warm_seconds[0])
        total_seconds = fit_seconds + measure_infomap_seconds(S, [lam])
    task = f"Bootstrap with modules, {n_resamples} resamples at λ = {lam}"
    return [
        TaskTiming(task, seconds, "glassoFast, fits only", fit_seconds),
        TaskTiming(task, seconds, "glassoFast + Infomap", total_seconds),
    ]

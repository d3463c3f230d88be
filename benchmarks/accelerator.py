"""Timings on an accelerator. They need neither R nor a network."""

import tempfile
import time
import warnings
from pathlib import Path

import jax
import numpy as np
import psutil

import jaxglasso as jg
from benchmarks import workloads
from benchmarks.accelerator_counters import benchmark_methods, benchmark_plan
from benchmarks.measurement import compute_max_error, compute_reference, run_python, time_function
from benchmarks.tables import print_header, print_row
from benchmarks.workloads import LAM_GRID
from jaxglasso.execution.devices import get_cpu_count

__all__ = ["benchmark_gpu", "benchmark_plan"]

MAX_DISTINCT_MATRICES = 200  # larger batches repeat them
GENOME_LAMS = [0.7, 0.6, 0.5, 0.4, 0.3]
FIRST_SELECTION_SCRIPT = """
import sys, time, jax, numpy as np
from jaxglasso import select
X = np.load(sys.argv[1])
for function in jax.devices, *[lambda: select(X, progress=False)] * 2:
    start_time = time.perf_counter()
    function()
    print(time.perf_counter() - start_time)
"""


def benchmark_gpu(peers, quick):
    """Time paths and sweeps on an accelerator or, without one, count its plan."""
    if jax.default_backend() == "cpu":
        print("JAX finds no accelerator, so its plan is counted on the CPU.\n")
        benchmark_plan(peers, quick, max_split_count=200)
        return
    sections = [benchmark_first_selection, benchmark_path_batches, benchmark_sweeps]
    sections += [] if quick else [benchmark_genome_scale, benchmark_methods]
    with warnings.catch_warnings(action="ignore", category=jg.DataWarning):
        for section in sections:
            section()
            print()


def benchmark_first_selection():
    """Time the default selection in a new process, without a compilation cache."""
    name, X = workloads.load_covid()
    with tempfile.TemporaryDirectory() as directory:
        np.save(path := Path(directory, "X.npy"), X)
        env = {"JAX_ENABLE_COMPILATION_CACHE": "false"}
        process = run_python(FIRST_SELECTION_SCRIPT, path, env=env)
    print_header("Default select", "Device start, s", "First call, s", "Warm, s", "Process, s")
    print_row(name, *map(float, process.output.split()[-3:]), process.seconds)


def benchmark_path_batches():
    """Time `glasso_path` on stacks of matrices on the host. The results stay on the device."""
    print_header("Paths", "Matrices", "First call, s", "Warm, s", "Fits/s", "Max error")
    jobs = [
        (workloads.load_covid(), 800, LAM_GRID),
        (workloads.load_planted(), 3000, LAM_GRID),
        (workloads.load_genes(), 64, LAM_GRID[:-1]),
        (workloads.load_stocks(), 150, LAM_GRID[:-1]),
    ]
    for (name, X), count, lams in jobs:
        S = workloads.compute_half_correlations(X, min(count, MAX_DISTINCT_MATRICES))
        S = np.resize(S, (count, *S.shape[1:]))
        timing, precision = _time_paths(S, lams)
        error = compute_max_error(precision, compute_reference(S[0], [lams]))
        print_row(name, count, *timing, round(count * len(lams) / timing[1]), f"{error:.0e}")


def _time_paths(S, lams):
    """Return the timing, and the precisions of the first matrix."""
    results = []

    def solve_paths():
        results.clear()
        results.append(jax.block_until_ready(jg.glasso_path(S, lams)))

    timing = time_function(solve_paths, repeat_count=2)
    assert np.asarray(results[0].converged).all()
    return timing, results[0].precision[0]


def benchmark_sweeps():
    """Time `modular_glasso`. Infomap's limit is the rate at which its workers use every core."""
    print_header("codelength", "Splits", "First call, s", "Warm, s", "Fits/s", "Infomap's limit")
    jobs = (
        (workloads.load_covid(), 200),
        (workloads.load_planted(), 1000),
        (workloads.load_genes(), 10),
    )
    for (name, X), split_count in jobs:
        seconds = []
        for _ in range(3):
            start_time, start_cpu_time = time.perf_counter(), _get_worker_cpu_seconds()
            jg.modular_glasso(X, n_splits=split_count, progress=False)
            seconds.append(time.perf_counter() - start_time)
        worker_seconds = (_get_worker_cpu_seconds() - start_cpu_time) / get_cpu_count()
        fit_count, warm_seconds = 2 * split_count * len(LAM_GRID), float(np.median(seconds[1:]))
        rates = round(fit_count / warm_seconds), round(fit_count / worker_seconds)
        print_row(name, split_count, seconds[0], warm_seconds, *rates)


def _get_worker_cpu_seconds():
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def benchmark_genome_scale(p=20_000):
    """Time one path of a factor model with p / 100 modules, compilation included."""
    S = jg.correlation(workloads.generate_factor_samples(300, p, p // 100))
    start_time = time.perf_counter()
    fits = jax.block_until_ready(jg.glasso_path(S, GENOME_LAMS))
    seconds = time.perf_counter() - start_time
    assert np.asarray(fits.converged).all()
    peak_gigabytes = jax.local_devices()[0].memory_stats()["peak_bytes_in_use"] / 1e9
    edge_count = (int(jax.jit(lambda theta: (theta[-1] != 0).sum())(fits.precision)) - p) // 2
    print_header("Variables", "λ", "Edges at the last λ", "First call, s", "Peak GB on the device")
    print_row(p, f"{GENOME_LAMS[0]} to {GENOME_LAMS[-1]}", edge_count, seconds, peak_gigabytes)

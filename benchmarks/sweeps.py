"""Sections that measure the time, memory and throughput of Modular GLASSO selections."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

import jaxglasso as jg
from benchmarks import workloads
from benchmarks.cluster import start_pinned_cluster
from benchmarks.comparison import benchmark_solver
from benchmarks.measurement import run_python, time_function
from benchmarks.partitioning import measure_infomap_seconds
from benchmarks.tables import print_header, print_row
from benchmarks.workloads import LAM_GRID, compute_half_correlations
from jaxglasso.execution.devices import get_cpu_count

SELECTION_SCRIPT = """
import sys, time, numpy as np, jaxglasso as jg
X, lams = np.load(sys.argv[1]), np.load(sys.argv[2])
n_splits, warmup_splits = int(sys.argv[3]), int(sys.argv[4])
options = {"checkpoint": sys.argv[5]} if sys.argv[5:] else {}
if warmup_splits:
    jg.modular_glasso(X, lams, warmup_splits, progress=False)
start_time = time.perf_counter()
jg.modular_glasso(X, lams, n_splits, progress=False, **options)
print(time.perf_counter() - start_time)
"""


class SelectionMeasurement(NamedTuple):
    """The measurements of one selection in a new process."""

    process_seconds: float
    peak_gigabytes: float  # includes the Infomap workers
    call_seconds: float  # excludes imports and the warm-up selection


def benchmark_selection(peers, quick):
    """Time Modular GLASSO, 10 splits x 20 λ. A peer's time is only its 20 paths plus Infomap."""
    name, X = workloads.load_planted() if quick else workloads.load_covid()
    cold_runs = [_measure_selection(X, LAM_GRID, 10) for _ in range(1 if quick else 3)]
    process_seconds, peak_gigabytes, _ = np.median(cold_runs, axis=0)
    warm_seconds = _measure_selection(X, LAM_GRID, 10, warmup_splits=10).call_seconds
    print_header("Workload", "Solver", "Process, s", "Time ratio", "Peak GB", "Warm, s")
    print_row(name, "jaxglasso", process_seconds, "1.0x", peak_gigabytes, warm_seconds)
    S = compute_half_correlations(X, 20)
    infomap_seconds = measure_infomap_seconds(S[:10], LAM_GRID)  # the training halves only
    for peer in (peer for peer in ("glassoFast warm", "R glasso") if peer in peers):
        result = benchmark_solver(peer, S, [LAM_GRID], 1)
        peer_seconds = result.process_seconds + infomap_seconds
        print_row(
            name,
            f"{peer} + Infomap",
            peer_seconds,
            f"{peer_seconds / process_seconds:.1f}x",
            result.peak_gigabytes,
            result.warm_seconds[0] + infomap_seconds,
        )
    if not quick and jax.default_backend() != "cpu":
        name, X = workloads.load_genes()
        warm_seconds = _measure_selection(X, LAM_GRID, 10, warmup_splits=10).call_seconds
        print_row(name, "jaxglasso", "", "", "", warm_seconds)


def benchmark_memory(peers, quick):
    """Measure the peak memory of a selection, including its Infomap workers."""
    name, X = workloads.load_planted() if quick else workloads.load_genes()
    print_header("Workload", "Splits", "Process, s", "Peak GB")
    cases = [("20 λ", LAM_GRID, 10)]
    # With two λ, 10 splits are too few to start the Infomap process pool.
    cases += [("λ = 0.56 and 0.51", LAM_GRID[8:10], n_splits) for n_splits in (10, 20, 100)]
    for grid_label, lams, n_splits in cases:
        result = _measure_selection(X, lams, n_splits)
        print_row(f"{name}, {grid_label}", n_splits, result.process_seconds, result.peak_gigabytes)


def benchmark_throughput(peers, quick):
    """Time many splits x 50 λ on the planted data, warm, with two fits per split and λ."""
    _, X = workloads.load_planted()
    lams, max_splits = np.linspace(0.01, 0.96, 50), 40 if quick else 1000
    print_header("Splits", "Checkpoint", "Seconds", "Fits per second", "Peak GB")
    for n_splits, use_checkpoint in (20, False), (max_splits, False), (max_splits, True):
        result = _measure_selection(X, lams, n_splits, 20, use_checkpoint)
        print_row(
            n_splits,
            "yes" if use_checkpoint else "no",
            result.call_seconds,
            round(2 * n_splits * len(lams) / result.call_seconds),
            result.peak_gigabytes,
        )
    print()
    print_header("Single-core Dask workers", "Splits", "Seconds")
    n_splits = max_splits // 10
    for worker_count in range(1, min(get_cpu_count(), 2) + 1):
        print_row(worker_count, n_splits, _time_cluster_selection(X, lams, n_splits, worker_count))


def _measure_selection(X, lams, n_splits, warmup_splits=0, use_checkpoint=False):
    """Run a selection in a new process, after an untimed one of `warmup_splits` splits."""
    with tempfile.TemporaryDirectory() as directory:
        samples_path, lams_path = Path(directory, "X.npy"), Path(directory, "lams.npy")
        np.save(samples_path, X)
        np.save(lams_path, lams)
        arguments = [samples_path, lams_path, n_splits, warmup_splits]
        if use_checkpoint:
            arguments.append(Path(directory, "checkpoint"))
        result = run_python(SELECTION_SCRIPT, *arguments)
    call_seconds = float(result.output.split()[-1])
    return SelectionMeasurement(result.seconds, result.peak_gigabytes, call_seconds)


def _time_cluster_selection(X, lams, n_splits, worker_count):
    with start_pinned_cluster(worker_count) as client:
        options = {"client": client, "progress": False}
        return time_function(lambda: jg.modular_glasso(X, lams, n_splits, **options)).warm_seconds

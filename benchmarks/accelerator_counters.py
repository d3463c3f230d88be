"""Counts of the accelerator plan that do not depend on the device, so a CPU can measure them."""

import os
import threading
import time
import warnings
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest import mock

import jax
import numpy as np
import psutil

import jaxglasso as jg
from benchmarks import workloads
from benchmarks.measurement import time_function
from benchmarks.tables import print_header, print_row
from jaxglasso.execution.backend import DeviceBackend
from jaxglasso.execution.programs import get_program


def benchmark_plan(peers, quick, max_split_count=1000):
    """Count the work of the accelerator plan, on whatever device is present."""
    planted, covid = workloads.load_planted(), workloads.load_covid()
    jobs = [(planted, "contrast", None), (planted, "codelength", 20 if quick else max_split_count)]
    jobs += [] if quick else [(planted, "likelihood", 10), (covid, "contrast", None)]
    print_header(
        "Work",
        "Fits",
        "Programs compiled",
        "Sequential steps per fit",
        "Bytes uploaded per fit",
        "Bytes fetched per fit",
        "Main process per fit, µs",
    )
    with use_accelerator_plan():
        jg.select(planted[1][:, :10], n_splits=200, progress=False)  # starts the workers
        for (name, X), criterion, split_count in jobs:
            jax.clear_caches()
            get_program.cache_clear()
            with record_counters() as counters:
                jg.select(X, criterion, n_splits=split_count, progress=False)
            fit_count = counters["fits"]
            print_row(
                f"{name}, {criterion}, {split_count or 'no'} splits",
                fit_count,
                counters["programs"],
                counters["steps"] / fit_count,
                round(counters["uploaded_bytes"] / fit_count),
                round(counters["fetched_bytes"] / fit_count),
                1e6 * counters["python_seconds"] / fit_count,
            )
    print("\nThe main-process time is the CPU time of all its Python threads, outside the solver")
    print("and outside the first call of each program. It includes the final partition.\n")
    benchmark_methods(split_count=1)


def benchmark_methods(split_count=100):
    """Time both methods in the same batched sweep, which does not call Infomap."""
    title = f"planted, likelihood, n_splits={split_count}"
    print_header(title, "First call, s", "Warm, s", "Fits/s", "Sequential steps")
    X, lams = workloads.load_planted()[1], workloads.LAM_GRID[:-1]
    for solver in ("newton", "cd"):
        options = {"folds": 10, "solver": solver, "progress": False}
        select = partial(jg.select, X, "likelihood", lams, split_count, **options)
        with use_accelerator_plan(), record_counters() as counters:
            timing = time_function(select, repeat_count=1)
        fit_rate = round(counters["fits"] / 2 / timing.warm_seconds)
        print_row(solver, *timing, fit_rate, counters["steps"] // 2)


@contextmanager
def use_accelerator_plan():
    """Force the accelerator plan, and ignore warnings about the data."""
    with (
        mock.patch.dict(os.environ, JAXGLASSO_PLAN="batched"),
        warnings.catch_warnings(action="ignore", category=jg.DataWarning),
    ):
        yield


@contextmanager
def record_counters():
    """Count the work of `DeviceBackend`, and the CPU time of the Python threads."""
    counters = Counter()
    upload, fetch = DeviceBackend.upload_arrays, DeviceBackend.fetch_arrays
    solve, launch = DeviceBackend.run_solver, DeviceBackend._launch_program

    def count_upload(backend, tree, is_sharded=False):
        host_leaves = [leaf for leaf in jax.tree.leaves(tree) if not isinstance(leaf, jax.Array)]
        counters["uploaded_bytes"] += sum(np.asarray(leaf).nbytes for leaf in host_leaves)
        return upload(backend, tree, is_sharded)

    def count_fetch(backend, tree):
        counters["fetched_bytes"] += sum(leaf.nbytes for leaf in jax.tree.leaves(tree))
        return fetch(backend, tree)

    def count_solve(backend, model, method, inputs):
        solution = solve(backend, model, method, inputs)
        counters["fits"] += int((~np.isnan(inputs.lams)).sum())
        counters["steps"] += int(solution.step_count.max())
        return solution

    def exclude_program_time(backend, program, dtype, arguments, keywords):
        start_time, program_count = time.thread_time(), counters["programs"]
        result = launch(backend, program, dtype, arguments, keywords)
        if "method" in keywords or counters["programs"] > program_count:
            counters["python_seconds"] -= time.thread_time() - start_time
        return result

    def count_compilation(event, *_, **__):
        counters["programs"] += event.endswith("backend_compile_duration")

    replacements = {
        "upload_arrays": count_upload,
        "fetch_arrays": count_fetch,
        "run_solver": count_solve,
        "_launch_program": exclude_program_time,
    }
    with ExitStack() as stack:
        stack.enter_context(mock.patch.multiple(DeviceBackend, **replacements))
        jax.monitoring.register_event_duration_secs_listener(count_compilation)
        stack.callback(jax.monitoring.unregister_event_duration_listener, count_compilation)
        start_seconds = _get_python_cpu_seconds()
        yield counters
        counters["python_seconds"] += _get_python_cpu_seconds() - start_seconds


def _get_python_cpu_seconds():
    """Return the CPU time of this process without XLA's threads, which emulate the device."""
    python_ids = {thread.native_id for thread in threading.enumerate()}
    native_threads = [item for item in psutil.Process().threads() if item.id not in python_ids]
    return time.process_time() - sum(item.user_time + item.system_time for item in native_threads)

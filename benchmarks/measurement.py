"""Measurement of time, peak memory and accuracy."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import jax
import numpy as np
import psutil

import jaxglasso as jg

SINGLE_THREAD_ENV = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
CACHE_ENV = {"JAX_ENABLE_COMPILATION_CACHE": "true"}
POLL_INTERVAL_SECONDS = 0.1
MAX_ERROR_MESSAGE_LENGTH = 200

# This process and its subprocesses use the same GPU, so none may preallocate its memory.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
# A program that an earlier run compiled must not shorten a first call.
os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
jax.config.update("jax_enable_compilation_cache", False)


class Timing(NamedTuple):
    """The wall times of repeated calls to a function."""

    first_seconds: float  # includes compilation
    warm_seconds: float  # median of the subsequent calls


class ProcessResult(NamedTuple):
    """The measurements of one or more concurrent processes."""

    seconds: float  # wall time until the last process exits
    peak_gigabytes: float  # total resident memory, including child processes
    output: str  # stdout and stderr


def time_function(function, repeat_count=3):
    """Time `1 + repeat_count` calls to `function`, which must block until its result is ready.

    If `repeat_count` is 0, `warm_seconds` equals `first_seconds`.
    """
    seconds = []
    for _ in range(1 + repeat_count):
        start_time = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start_time)
    return Timing(seconds[0], float(np.median(seconds[1:] or seconds)))


def run_python(code, *arguments, env=None):
    """Run `code` in a new interpreter, with `arguments` in `sys.argv[1:]`, and measure it."""
    command = [sys.executable, "-W", "ignore", "-c", code, *map(str, arguments)]
    return run_processes([command], env=env)


def run_processes(commands, timeout=None, env=None):
    """Run `commands` concurrently, with `env` added to the environment, and measure them.

    Raise TimeoutError after `timeout` seconds, and ChildProcessError on a nonzero exit code.
    """
    start_time, peak_bytes = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output_file:
        options = {"stdout": output_file, "stderr": output_file, "env": os.environ | (env or {})}
        processes = [psutil.Popen(command, **options) for command in commands]
        while running := [process for process in processes if process.poll() is None]:
            peak_bytes = max(peak_bytes, sum(map(_get_resident_bytes, processes)))
            if timeout and time.perf_counter() - start_time > timeout:
                _kill_processes(processes)
                raise TimeoutError(f"timed out after {timeout:.0f} s")
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                running[0].wait(POLL_INTERVAL_SECONDS)
        seconds = time.perf_counter() - start_time
        output_file.seek(0)
        output = output_file.read()
    if exit_codes := [process.returncode for process in processes if process.returncode]:
        lines = output.strip().splitlines() or [f"exit code {exit_codes[0]} with no output"]
        raise ChildProcessError(lines[-1][:MAX_ERROR_MESSAGE_LENGTH])
    return ProcessResult(seconds, peak_bytes / 1e9, output)


def compute_reference(S, lam_lists):
    """Return the partial correlations of float64 solutions with `tol=1e-7`.

    `S` has shape (p, p). The result has one (p, p) matrix per λ in the concatenated `lam_lists`.
    """
    fits = jg.glasso_path(S, np.concatenate(lam_lists), tol=1e-7, dtype="float64", max_iter=5000)
    assert np.asarray(fits.converged).all(), "a reference fit did not converge to tol=1e-7"
    return np.asarray(fits.partial_correlation).astype(np.float32)


def compute_max_error(precision, reference):
    """Return the maximum absolute error of the off-diagonal partial correlations of `precision`.

    Both arguments have shape (..., p, p). The result is NaN if `precision` contains NaN.
    """
    precision = np.asarray(precision)
    scale = np.sqrt(np.diagonal(precision, axis1=-2, axis2=-1))
    # The partial correlation is -Θij / sqrt(Θii Θjj), so the sum is the negated difference.
    error = precision / scale[..., None, :] / scale[..., :, None] + reference
    diagonal = np.arange(precision.shape[-1])
    error[..., diagonal, diagonal] = 0
    return float(np.abs(error).max())


def _get_resident_bytes(process):
    try:
        process_tree = [process, *process.children(recursive=True)]
        return sum(member.memory_info().rss for member in process_tree)
    except psutil.Error:
        return 0


def _kill_processes(processes):
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
        process.wait()

"""Measurement of jaxglasso and its peers on the same matrices, each in its own processes."""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measurement import (
    SINGLE_THREAD_ENV,
    compute_max_error,
    compute_reference,
    run_processes,
)
from benchmarks.peers import PEERS
from jaxglasso.execution.devices import get_cpu_count

GLASSOFAST_TIMEOUT_SECONDS = 1200
MAX_PEER_TIMEOUT_SECONDS = 60


class SolverResult(NamedTuple):
    """The measurements of one solver on one workload."""

    warm_seconds: np.ndarray  # the median time of each list of λ
    process_seconds: float  # from start to exit, counting only the first run of each list of λ
    peak_gigabytes: float
    max_error: float  # in the partial correlations of the first matrix


def benchmark_solver(name, S, lam_lists, repeat_count, timeout=None, reference=None):
    """Solve one path for each matrix of the stack `S` and each list in `lam_lists`.

    A peer runs in one process per core. jaxglasso runs in one process, with an additional first run
    for compilation. `max_error` is NaN if `reference` is None. Raise TimeoutError after `timeout`
    seconds, and ChildProcessError if a process fails.
    """
    is_peer = name in PEERS
    shards = np.array_split(S, min(get_cpu_count(), len(S)) if is_peer else 1)
    warmup_count = 0 if is_peer else 1
    run_count, n_variables = warmup_count + repeat_count, S.shape[-1]
    with tempfile.TemporaryDirectory() as directory:
        lines = [" ".join(map(str, lams)) + "\n" for lams in lam_lists]
        Path(directory, "lam_lists").write_text("".join(lines))
        commands = []
        for shard_index, shard in enumerate(shards):
            shard.tofile(f"{directory}/S{shard_index}")
            arguments = [name, directory, shard_index, n_variables, len(shard), run_count]
            commands.append([*_get_solver_command(name), *map(str, arguments)])
        result = run_processes(commands, timeout, SINGLE_THREAD_ENV if len(shards) > 1 else None)
        shard_seconds = [np.fromfile(f"{directory}/seconds{index}") for index in range(len(shards))]
        precisions = np.fromfile(f"{directory}/precisions0", np.float32)
    seconds = np.max(shard_seconds, axis=0).reshape(len(lam_lists), run_count)
    precisions = precisions.reshape(-1, n_variables, n_variables)
    return SolverResult(
        warm_seconds=np.median(seconds[:, warmup_count:], axis=1),
        process_seconds=float(result.seconds - seconds[:, 1:].sum()),
        peak_gigabytes=result.peak_gigabytes,
        max_error=np.nan if reference is None else compute_max_error(precisions, reference),
    )


def benchmark_all_solvers(peers, S, lam_lists, repeat_count):
    """Benchmark jaxglasso and then each of `peers`.

    Return a dict from solver name to its SolverResult, or to a message if it failed or timed out.
    glassoFast, the main baseline, runs `repeat_count` times. Each other peer runs once, with a
    timeout derived from the process time of the fastest preceding peer.
    """
    reference = compute_reference(S[0], lam_lists)
    results = {
        "jaxglasso": benchmark_solver("jaxglasso", S, lam_lists, repeat_count, reference=reference)
    }
    peer_process_seconds = []
    for name in peers:
        if name == "glassoFast warm" and max(map(len, lam_lists)) == 1:
            continue  # a single λ has no warm start
        if name.startswith("glassoFast"):
            run_count, timeout = repeat_count, GLASSOFAST_TIMEOUT_SECONDS
        else:
            fastest_seconds = min(peer_process_seconds, default=10)
            run_count, timeout = 1, min(10 + 1.5 * fastest_seconds, MAX_PEER_TIMEOUT_SECONDS)
        try:
            results[name] = benchmark_solver(name, S, lam_lists, run_count, timeout, reference)
        except TimeoutError as error:
            results[name] = str(error)
        except ChildProcessError as error:
            results[name] = f"failed: {error}"
        else:
            peer_process_seconds.append(results[name].process_seconds)
    return results


def _get_solver_command(name):
    if name in PEERS and PEERS[name].rscript:
        return [PEERS[name].rscript, str(Path(__file__).with_name("solver_process.R"))]
    return [sys.executable, "-P", str(Path(__file__).with_name("solver_process.py"))]

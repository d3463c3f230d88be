"""After signals, killed workers and failed writes, a sweep has an uninterrupted run's scores."""

import os
import signal
import subprocess
import sys
import threading
import time
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pytest

import jaxglasso as jg
from jaxglasso.cli import main
from jaxglasso.execution.devices import get_cpu_count

SPLIT_COUNT = 150

# Runs the command line with a file size limit that makes the writes of splits 7, 57 and 107 fail.
FAILING_WRITE_SCRIPT = """
import resource, sys
from jaxglasso.cli import main
from jaxglasso.sweep.split_store import SplitStore
save_records, default_limits = SplitStore.save_records, resource.getrlimit(resource.RLIMIT_FSIZE)
def save_with_size_limit(store, records):
    limits = (200, default_limits[1]) if min(records) % 50 == 7 else default_limits
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    try:
        save_records(store, records)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, default_limits)
SplitStore.save_records = save_with_size_limit
sys.exit(main())
"""


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"condition is false after {timeout_seconds} seconds"
        time.sleep(0.01)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def assert_processes_exited(processes):
    wait_until(lambda: not any(map(is_running, processes)), timeout_seconds=20)


class CommandRunner:
    """Starts `jaxglasso run` processes that use one input file and one checkpoint."""

    def __init__(self, directory, X):
        self.directory, self.checkpoint = directory, directory / "checkpoint"
        np.save(directory / "X.npy", X)

    def create_arguments(self, output_name):
        arguments = ["run", self.directory / "X.npy", "--out", self.directory / output_name]
        arguments += ["--checkpoint", self.checkpoint, "--criterion", "codelength"]
        return list(map(str, [*arguments, "--splits", SPLIT_COUNT]))

    def start_process(self, output_name="out", *flags, python_arguments=("-m", "jaxglasso")):
        command = [sys.executable, *python_arguments, *self.create_arguments(output_name), *flags]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, start_new_session=True, **pipes)

    def count_stored_splits(self):
        return len(list(self.checkpoint.glob("*/split-*.npz")))

    def wait_for_splits(self, split_count, process):
        """Wait until `split_count` splits are stored, and return the descendants of `process`."""
        wait_until(lambda: self.count_stored_splits() >= split_count)
        return psutil.Process(process.pid).children(recursive=True)

    def wait_for_scores(self, process, output_name="out"):
        """Wait until `process` exits with code 0, and return its scores."""
        stderr = process.communicate(timeout=200)[1]
        assert process.returncode == 0, stderr
        return self.read_scores(output_name)

    def resume_in_this_process(self):
        """Run the command without the start-up time of a process, and return its scores."""
        with mock.patch("signal.signal"):
            assert main(self.create_arguments("out")) == 0
        return self.read_scores("out")

    def read_scores(self, output_name):
        table = pd.read_csv(self.directory / output_name / "scores.csv")
        return table["score"].to_numpy().reshape(SPLIT_COUNT, -1)

    def run_to_completion(self, *arguments, **options):
        """Start a process, and return its scores."""
        return self.wait_for_scores(self.start_process(*arguments, **options))


@pytest.fixture
def runner(tmp_path, planted):
    return CommandRunner(tmp_path, planted.X)


@pytest.fixture(scope="module")
def expected_scores(planted):
    return jg.modular_glasso(planted.X, n_splits=SPLIT_COUNT, progress=False).scores


def test_sweep_resumes_after_repeated_sigkill(runner, expected_scores):
    for split_count in (0, 1, 40, 90):
        process = runner.start_process()
        wait_until(runner.checkpoint.exists)
        children = runner.wait_for_splits(split_count, process)
        process.kill()
        process.communicate()
        assert runner.count_stored_splits() < SPLIT_COUNT
        assert_processes_exited(children)
    np.testing.assert_allclose(runner.resume_in_this_process(), expected_scores, atol=1e-12)


def test_sigterm_and_sigint_exit_without_traceback_or_child_processes(runner, expected_scores):
    cases = [(5, os.kill, signal.SIGTERM), (50, os.killpg, signal.SIGINT)]
    for split_count, send_signal, signal_number in cases:
        process = runner.start_process()
        children = runner.wait_for_splits(split_count, process)
        send_signal(process.pid, signal_number)
        stderr = process.communicate(timeout=60)[1]
        assert process.returncode == 128 + signal_number and "Traceback" not in stderr, stderr
        assert_processes_exited(children)
    truncated_path = next(runner.checkpoint.glob("*/split-*.npz"))
    truncated_path.write_bytes(truncated_path.read_bytes()[:300])
    np.testing.assert_allclose(runner.resume_in_this_process(), expected_scores, atol=1e-12)


def test_failed_checkpoint_write_warns_and_does_not_change_scores(runner, expected_scores):
    scores = runner.run_to_completion(python_arguments=("-c", FAILING_WRITE_SCRIPT))
    np.testing.assert_allclose(scores, expected_scores, atol=1e-12)
    assert runner.count_stored_splits() == SPLIT_COUNT - 3
    assert not list(runner.checkpoint.rglob("*.partial"))
    assert "could not be checkpointed" in (runner.directory / "out" / "summary.json").read_text()
    np.testing.assert_allclose(runner.resume_in_this_process(), expected_scores, atol=1e-12)


@pytest.mark.skipif(get_cpu_count() < 2, reason="one core runs Infomap in the main process")
def test_killed_infomap_worker_is_replaced(runner, expected_scores):
    process = runner.start_process()
    children = runner.wait_for_splits(5, process)
    worker = next(child for child in children if "popen_loky" in " ".join(child.cmdline()))
    assert not any("jaxlib" in library.path for library in worker.memory_maps())
    worker.kill()
    assert runner.count_stored_splits() < SPLIT_COUNT
    np.testing.assert_allclose(runner.wait_for_scores(process), expected_scores, atol=1e-12)


def test_concurrent_processes_share_one_checkpoint(runner, expected_scores):
    processes = {name: runner.start_process(name) for name in ("out-1", "out-2")}
    for output_name, process in processes.items():
        scores = runner.wait_for_scores(process, output_name)
        np.testing.assert_allclose(scores, expected_scores, atol=1e-12)
    assert runner.count_stored_splits() == SPLIT_COUNT
    np.testing.assert_allclose(runner.resume_in_this_process(), expected_scores, atol=1e-12)


@pytest.mark.filterwarnings("ignore")  # Dask warns about the killed worker
def test_dask_sweep_completes_after_worker_is_killed(runner, planted, expected_scores):
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        worker_pid, split_counts_at_kill = next(iter(client.run(os.getpid).values())), []

        def kill_worker():
            wait_until(runner.count_stored_splits)
            os.kill(worker_pid, signal.SIGKILL)
            split_counts_at_kill.append(runner.count_stored_splits())

        kill_thread = threading.Thread(target=kill_worker)
        kill_thread.start()
        scores = runner.run_to_completion("out", "--scheduler", cluster.scheduler_address)
        kill_thread.join()
        assert split_counts_at_kill[0] < SPLIT_COUNT
        np.testing.assert_allclose(scores, expected_scores, atol=1e-12)
        selection = jg.modular_glasso(planted.X, n_splits=5, client=client)
        np.testing.assert_allclose(selection.scores, expected_scores[:5], atol=1e-12)

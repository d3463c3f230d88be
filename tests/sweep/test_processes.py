"""Sweeps in child processes and on Dask workers: their cores, devices and failures."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from unittest import mock

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import jaxglasso as jg
from jaxglasso.execution import devices
from jaxglasso.sweep import local_run, process_pool
from jaxglasso.sweep.dask_resources import WorkerHardware, divide_machine

CLUSTER_OPTIONS = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}
requires_two_cores = pytest.mark.skipif(devices.get_cpu_count() < 2, reason="needs a process pool")

# The child starts the pool. With an idle timeout of an hour, waiting for it fails the test.
CHILD_PROCESS_SCRIPT = """
import multiprocessing, os, sys

def use_pool():
    from jaxglasso.sweep import process_pool
    process_pool.IDLE_TIMEOUT_SECONDS = 3600
    with process_pool.ScoringPool(node_count=10**9) as pool:
        assert pool.worker_count == 2
        future, _ = process_pool._shared_executor.submit_function(os.getppid)
        assert future.result() == os.getpid()
    assert multiprocessing.current_process().daemon == (sys.argv[2] == "True")

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    child = context.Process(target=use_pool, daemon=sys.argv[2] == "True")
    child.start()
    child.join(100)
    child.kill()
    sys.exit(child.exitcode != 0)
"""


class NetworkStatistic(jg.Criterion):
    """Scores each network with `function`, and selects the first λ."""

    name = "network_statistic"

    def __init__(self, function):
        self._function = function

    def create_split_scorer(self, dataset):
        function = self._function
        return jg.Scorer(score_networks=lambda networks, seed: {"value": function(networks[0])})

    def choose_lam(self, statistics):
        scores = statistics.splits["value"].astype(float)
        return jg.CriterionResult(0, True, scores, scores.mean(axis=0))


@pytest.fixture
def forced_pool(monkeypatch):
    monkeypatch.setattr(process_pool, "MIN_NODES_TO_START", 0)
    monkeypatch.setattr(process_pool, "MIN_NODES_IF_RUNNING", 0)


@requires_two_cores
@pytest.mark.parametrize(("start_method", "is_daemonic"), [("spawn", True), ("forkserver", False)])
def test_child_process_starts_pool_and_exits(tmp_path, start_method, is_daemonic):
    (tmp_path / "script.py").write_text(CHILD_PROCESS_SCRIPT)
    command = [sys.executable, tmp_path / "script.py", start_method, str(is_daemonic)]
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert (process.returncode, process.stderr) == (0, "")


@requires_two_cores
@pytest.mark.parametrize(("thread_limit", "expected"), [("", 1), ("2", 2), ("2,4", 2), ("0", 1)])
def test_child_process_uses_only_its_thread_limit(monkeypatch, thread_limit, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", thread_limit)
    assert devices.get_cpu_count() == joblib.cpu_count()
    monkeypatch.setattr(multiprocessing, "parent_process", object)
    assert devices.get_cpu_count() == expected


@requires_two_cores
def test_joblib_workers_divide_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cpu_counts = joblib.Parallel(2)(joblib.delayed(devices.get_cpu_count)() for _ in range(2))
    assert cpu_counts == [joblib.cpu_count() // 2] * 2


@requires_two_cores
def test_dead_pool_worker_reports_its_exit_code(planted, forced_pool):
    with pytest.raises(ChildProcessError, match=r"last exit code EXIT\(7\)"):
        jg.select(planted.X, NetworkStatistic(lambda _: os._exit(7)), [0.3], 2)


@pytest.mark.parametrize(
    ("cpu_ids", "visible_gpus", "cpu_count", "expected"),
    [
        pytest.param(["0123"], [""], 4, [(4, "abcd")], id="one worker"),
        pytest.param(["01234"] * 2, [""] * 2, 5, [(2, "ac"), (3, "bd")], id="shared machine"),
        pytest.param(["01"] * 5, [""] * 5, 2, [(1, name) for name in "abcda"], id="many workers"),
        pytest.param(["01", "23"], ["0123"] * 2, 2, [(2, "abcd")] * 2, id="pinned"),
        pytest.param(["01"] * 2, ["0123", "4567"], 2, [(1, "abcd")] * 2, id="own GPUs"),
        pytest.param(["01"] * 2, ["0123", "1230"], 2, [(1, "a")] * 2, id="rotated GPUs"),
    ],
)
def test_dask_workers_divide_their_machine(cpu_ids, visible_gpus, cpu_count, expected):
    workers = {
        f"worker-{index}": WorkerHardware(frozenset(map(int, ids)), tuple(gpus))
        for index, (ids, gpus) in enumerate(zip(cpu_ids, visible_gpus, strict=True))
    }
    assert [divide_machine(address, workers, cpu_count, "abcd") for address in workers] == expected


@requires_two_cores
@pytest.mark.parametrize(
    ("thread_count", "expected_chunks"), [(1, [(40, [0, 1])]), (2, [(20, [0]), (20, [1])])]
)
def test_dask_worker_uses_its_devices_and_pool(thread_count, expected_chunks):
    def record_chunks(dask_worker):
        from jaxglasso.sweep import process_pool
        from jaxglasso.sweep.pipeline import SweepPipeline

        def record_chunk(pipeline, plan, splits):
            dask_worker.chunks.append((len(splits), [device.id for device in plan.devices]))
            return process_chunk(pipeline, plan, splits)

        dask_worker.chunks, process_chunk = [], SweepPipeline.process_chunk
        SweepPipeline.process_chunk = record_chunk
        process_pool.MIN_NODES_TO_START = process_pool.MIN_NODES_IF_RUNNING = 0
        return os.getpid()

    X = jg.datasets.make_modular(60, [3, 3]).X
    environment = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2", "JAXGLASSO_PLAN": "batched"}
    options = {"threads_per_worker": thread_count, "env": environment, **CLUSTER_OPTIONS}
    # Dask writes the environment of its workers into this process too.
    with (
        mock.patch.dict(os.environ),
        LocalCluster(n_workers=1, **options) as cluster,
        Client(cluster) as client,
    ):
        (worker_pid,) = client.run(record_chunks).values()
        selection = jg.select(X, NetworkStatistic(lambda _: os.getppid()), [0.3], 40, client=client)
        (chunks,) = client.run(lambda dask_worker: dask_worker.chunks).values()
    assert sorted(chunks) == expected_chunks
    assert (selection.scores == worker_pid).all()


def test_sweep_reports_empty_cluster_and_runs_once_it_has_a_worker(planted, monkeypatch, capsys):
    task_sizes, stderr_parts = [], []

    def record_task(job, splits, *arguments):
        task_sizes.append(len(splits))
        return run_pipeline(job, splits, *arguments)

    def add_worker_after_message():
        deadline = time.monotonic() + 60
        while "no workers" not in "".join(stderr_parts) and time.monotonic() < deadline:
            time.sleep(0.01)
            stderr_parts.append(capsys.readouterr().err)
        cluster.scale(1)

    criterion = NetworkStatistic(lambda network: len(network.source))
    expected = jg.select(planted.X, criterion, [0.3], 40)
    run_pipeline = local_run._run_pipeline
    monkeypatch.setattr(local_run, "_run_pipeline", record_task)
    monkeypatch.setattr(local_run, "MAX_SPLITS_PER_THREAD", 1)
    options = {"processes": False, "protocol": "tcp", "threads_per_worker": 2, **CLUSTER_OPTIONS}
    with LocalCluster(n_workers=0, **options) as cluster, Client(cluster) as client:
        threading.Thread(target=add_worker_after_message).start()
        selection = jg.select(planted.X, criterion, [0.3], 40, client=client)
        assert "".join(stderr_parts).count(f"{cluster.scheduler_address} has no workers") == 1
    np.testing.assert_array_equal(selection.scores, expected.scores)
    assert sum(task_sizes) == 40 and max(task_sizes) <= devices.get_cpu_count()

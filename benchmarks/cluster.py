"""A local Dask cluster whose workers each use one core."""

import os
import warnings
from contextlib import contextmanager

import psutil

from benchmarks.measurement import SINGLE_THREAD_ENV


@contextmanager
def start_pinned_cluster(worker_count):
    """Yield a client of `worker_count` single-threaded workers, each pinned to its own core."""
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        warnings.catch_warnings(action="ignore"),
        LocalCluster(n_workers=worker_count, env=SINGLE_THREAD_ENV, **options) as cluster,
        Client(cluster) as client,
    ):
        cpu_ids = psutil.Process().cpu_affinity()
        for address, cpu_id in zip(client.nthreads(), cpu_ids, strict=False):
            client.run(_set_cpu_affinity, cpu_id, workers=[address])
        yield client


def _set_cpu_affinity(cpu_id):
    for thread_id in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread_id), {cpu_id})

"""The cores and devices of a Dask task: workers divide a machine, and threads divide a worker."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from queue import SimpleQueue
from typing import Any, NamedTuple

import joblib

from jaxglasso.execution import devices

_allocation_lock = threading.Lock()


class WorkerHardware(NamedTuple):
    """What a worker process can use of its machine."""

    cpu_ids: frozenset[int]
    visible_gpus: tuple[str, ...]  # the entries of CUDA_VISIBLE_DEVICES


class TaskResources(NamedTuple):
    """The part of a worker that one running task holds."""

    thread_count: int  # the solver threads of this task
    concurrent_task_count: int  # the tasks of this worker that can run at the same time


def read_worker_hardware() -> WorkerHardware:
    """Describe this process, without initializing a device."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cpu_ids = os.sched_getaffinity(0) if has_affinity else range(os.cpu_count() or 1)
    visible_gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    return WorkerHardware(frozenset(cpu_ids), tuple(visible_gpus))


def divide_machine(
    address: str, workers: dict[str, WorkerHardware], cpu_count: int, local_devices: Sequence[Any]
) -> tuple[int, Sequence[Any]]:
    """Return the core count and the devices of the worker at `address`, one of `workers`.

    Workers that are pinned to disjoint cores, as SLURM's tasks are, keep all that they can use.
    """
    own = workers[address]
    peers = [peer for peer in sorted(workers) if workers[peer].cpu_ids & own.cpu_ids]
    cpu_count = max((cpu_count + peers.index(address)) // len(peers), 1)
    gpu_orders = {worker.visible_gpus for worker in workers.values()}
    if sum(set(order) == set(own.visible_gpus) for order in gpu_orders) > 1:
        return cpu_count, local_devices[:1]  # Dask-CUDA lists each worker's own GPU first
    peers = [peer for peer in peers if workers[peer].visible_gpus == own.visible_gpus]
    return cpu_count, local_devices[peers.index(address) % len(local_devices) :: len(peers)]


def list_worker_addresses() -> list[str]:
    """On a Dask worker, return the addresses of all workers of its cluster."""
    return list(_get_client().nthreads())


def _get_client() -> Any:
    from distributed import get_client

    return get_client()


@contextmanager
def acquire_task_resources(is_accelerated: bool) -> Iterator[TaskResources]:
    """Restrict this thread of a Dask worker to its devices and to the worker's cores.

    An accelerator runs one task at a time, because a batch is sized from its free memory.
    """
    from distributed import get_worker
    from distributed.comm.addressing import get_address_host

    worker = get_worker()
    host = get_address_host(worker.address)
    addresses = {peer for peer in list_worker_addresses() if get_address_host(peer) == host}
    with _allocation_lock:
        cpu_count, worker_devices = _get_worker_allocation(worker.address, frozenset(addresses))
        task_count = worker.state.nthreads
        if is_accelerated:
            task_count = min(task_count, len(worker_devices))
        idle_indices = _get_idle_task_indices(worker.address, task_count)
    index = idle_indices.get()
    try:
        task_devices = worker_devices[index % len(worker_devices) :: task_count]
        thread_count = max((cpu_count + index) // task_count, len(task_devices))
        with devices.restrict_resources(task_devices, cpu_count):
            yield TaskResources(thread_count, task_count)
    finally:
        idle_indices.put(index)


@cache
def _get_worker_allocation(address: str, addresses: frozenset[str]) -> tuple[int, Sequence[Any]]:
    """Query the workers of this machine, once for each set of their `addresses`."""
    workers = {address: read_worker_hardware()}
    if peers := sorted(addresses - {address}):
        workers |= _get_client().run(read_worker_hardware, workers=peers, on_error="ignore")
    return divide_machine(address, workers, joblib.cpu_count(), devices.get_local_devices())


@cache
def _get_idle_task_indices(address: str, task_count: int) -> SimpleQueue[int]:
    """Return the queue that the threads of the worker at `address` share."""
    indices: SimpleQueue[int] = SimpleQueue()
    for index in range(task_count):
        indices.put(index)
    return indices

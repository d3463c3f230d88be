"""Incremental dispatch of edge-buffer slices from the solver to the workers."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from jaxglasso.networks.edge_buffer import EdgeBuffer, concatenate_buffers
from jaxglasso.networks.worker import NetworkScorer, ScoringTask
from jaxglasso.sweep.process_pool import PendingTask, ScoringPool
from jaxglasso.utils.array_types import Indices

# Infomap's time is modeled in units of one edge, which takes about 2 µs.
COST_PER_NETWORK, COST_PER_NODE = 300, 5
MIN_TASK_COST = 4000  # below this, sending a task costs a large part of running it
TASKS_PER_WORKER = 8  # for a chunk, to balance the load; each batch can have one or more


class NetworkDispatcher:
    """Collects the networks of one chunk of splits, and submits them once every part is received.

    The parts must arrive with their fits in the same order.
    """

    def __init__(
        self,
        pool: ScoringPool,
        scorers: dict[str, NetworkScorer],
        seeds: Indices,
        part_count: int,
        lam_count: int,
    ) -> None:
        self._fit_count = len(seeds) * lam_count
        self._pool, self._scorers, self._seeds = pool, scorers, seeds
        self._buffers: list[list[EdgeBuffer]] = [[] for _ in range(part_count)]
        self._fit_keys: list[np.ndarray] = []  # the (split, λ) indices of the training fits
        self._tasks: list[PendingTask] = []
        self._task_keys: list[np.ndarray] = []

    def add_networks(self, buffer: EdgeBuffer, parts: Indices, keys: np.ndarray) -> None:
        """Add networks that are sorted by part. `keys` has a (split, λ) row for each."""
        boundaries = np.searchsorted(parts, np.arange(len(self._buffers) + 1))
        for buffers, (start, stop) in zip(self._buffers, pairwise(boundaries), strict=True):
            if stop > start:
                buffers.append(buffer.get_slice(start, stop))
        self._fit_keys.append(keys[: boundaries[1]])
        counts = {sum(len(item.offsets) - 1 for item in buffers) for buffers in self._buffers}
        if (
            len(counts) == 1
            and sum(_estimate_costs(item).sum() for item in self._buffers[0]) >= MIN_TASK_COST
        ):
            self._submit_tasks()

    def collect_scores(self) -> Iterator[tuple[np.ndarray, dict[tuple[str, str], np.ndarray]]]:
        """Wait for the workers. Yield the keys of each task's fits and their scores."""
        if self._buffers[0]:
            self._submit_tasks()
        return zip(self._task_keys, self._pool.collect_results(self._tasks), strict=True)

    def _submit_tasks(self) -> None:
        """Divide the collected networks into tasks of about equal cost."""
        buffers, keys = (
            list(map(concatenate_buffers, self._buffers)),
            np.concatenate(self._fit_keys),
        )
        self._buffers, self._fit_keys = [[] for _ in buffers], []
        costs = np.cumsum(_estimate_costs(buffers[0]))
        tasks_per_worker = max(TASKS_PER_WORKER * len(keys) // self._fit_count, 1)
        max_task_count = max(tasks_per_worker * self._pool.worker_count, 1)
        task_count = np.clip(costs[-1] // MIN_TASK_COST, 1, max_task_count)
        ends = np.searchsorted(costs, np.linspace(0, costs[-1], task_count + 1)[1:], side="right")
        for start, stop in pairwise(np.unique([0, *ends, len(costs)])):
            slices = [buffer.get_slice(start, stop) for buffer in buffers]
            task = ScoringTask(self._scorers, slices, self._seeds[keys[start:stop, 0]])
            self._tasks.append(self._pool.submit_task(task))
            self._task_keys.append(keys[start:stop])


def _estimate_costs(buffer: EdgeBuffer) -> np.ndarray:
    edge_counts = np.diff(buffer.offsets)
    node_counts = np.minimum(2 * edge_counts, buffer.n_nodes)
    return COST_PER_NETWORK + COST_PER_NODE * node_counts + edge_counts

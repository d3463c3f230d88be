"""Running splits in this process: for a local sweep, or as a Dask task."""

from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, closing
from typing import NamedTuple

from jaxglasso.execution.executor import PathExecutor
from jaxglasso.execution.plan import JobSize, create_plan
from jaxglasso.sweep.dask_resources import (
    TaskResources,
    acquire_task_resources,
    list_worker_addresses,
)
from jaxglasso.sweep.job import SweepJob
from jaxglasso.sweep.pipeline import SweepPipeline
from jaxglasso.sweep.process_pool import ScoringPool
from jaxglasso.utils.array_types import Record
from jaxglasso.utils.chunks import divide_rounding_up

TASKS_PER_DASK_THREAD = 4  # to balance the load
# For each solver thread, unless one batch is larger. It bounds the work that is lost with a worker.
MAX_SPLITS_PER_THREAD = 16


class DaskTaskPlan(NamedTuple):
    """How the splits of a sweep are divided on a cluster."""

    splits_per_task: int
    splits_per_worker: int  # decides whether a worker starts its process pool


def run_locally(job: SweepJob, splits: Sequence[int]) -> Generator[tuple[int, Record]]:
    """Yield each split with its record, in the order of completion."""
    return _run_pipeline(job, splits, job.get_size(len(splits)), len(splits))


def plan_dask_tasks(job: SweepJob, split_count: int) -> DaskTaskPlan:
    """On a Dask worker, choose a task size that fills the batches and threads of that worker."""
    splits_per_worker = divide_rounding_up(split_count, max(len(list_worker_addresses()), 1))
    with _acquire_resources(job) as resources:
        split_count = divide_rounding_up(splits_per_worker, resources.concurrent_task_count)
        size = job.get_size(split_count, resources.thread_count)
        plan = create_plan(job.problem._replace(batch_size=None), size)
    chunk_size = plan.count_tasks_per_chunk(size)
    chunks_per_thread = min(
        divide_rounding_up(split_count, TASKS_PER_DASK_THREAD * plan.thread_count * chunk_size),
        max(MAX_SPLITS_PER_THREAD // chunk_size, 1),
    )
    return DaskTaskPlan(plan.thread_count * chunks_per_thread * chunk_size, splits_per_worker)


def run_on_dask_worker(
    job: SweepJob, splits: Sequence[int], task_plan: DaskTaskPlan
) -> list[tuple[int, Record]]:
    """Run one Dask task as a local sweep, on its part of the worker's cores and devices."""
    job = job._replace(problem=job.problem._replace(batch_size=None))
    with _acquire_resources(job) as resources:
        # The last task can be shorter. It gets the same plan, so that it compiles nothing.
        size = job.get_size(task_plan.splits_per_task, resources.thread_count)
        return list(_run_pipeline(job, splits, size, task_plan.splits_per_worker))


def _acquire_resources(job: SweepJob) -> AbstractContextManager[TaskResources]:
    return acquire_task_resources(create_plan(job.problem, job.get_size(1)).is_accelerated)


def _run_pipeline(
    job: SweepJob, splits: Sequence[int], size: JobSize, total_split_count: int
) -> Generator[tuple[int, Record]]:
    """`total_split_count` is the number of splits that this process runs in the whole sweep."""
    with ScoringPool(job.count_partitioned_nodes(total_split_count)) as pool:
        executor = PathExecutor(job.problem, size)
        pipeline = SweepPipeline(job, executor, pool)
        # While one thread waits for the workers, another one keeps its backend busy.
        extra_thread_count = executor.plan.thread_count if pool.worker_count else 0
        chunks = executor.map_chunks(pipeline.process_chunk, splits, extra_thread_count)
        with closing(chunks):
            for records in chunks:
                yield from records

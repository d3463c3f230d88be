"""The executor, which runs a plan on this machine's devices and threads."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import cycle, islice
from queue import SimpleQueue
from typing import TypeVar

import jax
from jax.tree_util import Partial

from jaxglasso.execution import devices
from jaxglasso.execution.backend import Backend, DeviceBackend, HostBackend
from jaxglasso.execution.batched import solve_batched_paths
from jaxglasso.execution.blas_threads import single_blas_thread
from jaxglasso.execution.path_selection import learn_weights, select_fits
from jaxglasso.execution.plan import MIN_SIZE_FOR_THREADED_BLAS, ExecutionPlan, JobSize, create_plan
from jaxglasso.execution.problem import PathProblem, WarmStart
from jaxglasso.execution.screened import solve_screened_paths
from jaxglasso.execution.solved_batch import SolvedBatch
from jaxglasso.utils.array_types import AnyArray, Indices, Vector
from jaxglasso.utils.chunks import split_into_chunks

Result = TypeVar("Result")

QUEUED_CHUNKS_PER_THREAD = 2


def create_backends(plan: ExecutionPlan) -> list[Backend]:
    """Return one backend for each thread of `plan`."""
    if plan.shard_count > 1:
        return [DeviceBackend(plan.devices)]
    thread_devices = islice(cycle(plan.devices), plan.thread_count)
    if plan.is_device_resident:
        return [DeviceBackend([device]) for device in thread_devices]
    return [HostBackend(device) for device in thread_devices]


class PathExecutor:
    """Solves `problem` for the matrices of a job, one chunk of tasks on each thread."""

    def __init__(self, problem: PathProblem, job: JobSize) -> None:
        self.problem, self.job = problem, job
        self.plan = create_plan(problem, job)
        self.backends = create_backends(self.plan)
        self._idle_backends: SimpleQueue[Backend] = SimpleQueue()
        for backend in self.backends:
            self._idle_backends.put(backend)
        self._problems: dict[Backend, PathProblem] = {}  # with the warm start on each backend
        self._is_canceled = threading.Event()

    @contextmanager
    def acquire_backend(self) -> Iterator[Backend]:
        """Wait until a backend is idle, and hold it."""
        backend = self._idle_backends.get()
        try:
            yield backend
        finally:
            self._idle_backends.put(backend)

    def solve_paths(
        self,
        plan: ExecutionPlan,
        backend: Backend,
        matrices: AnyArray | Partial,
        matrix_indices: Indices,
        warm_start: WarmStart | None = None,
        sample_counts: Vector | None = None,
    ) -> Iterator[SolvedBatch]:
        """Yield the fits of matrices[matrix_indices] at every λ, or at the selected one.

        `matrices` is a stack, or a function without arguments that computes one on the device.
        `matrix_indices` is ascending. `warm_start` and `sample_counts` replace the problem's.
        """
        if backend not in self._problems:
            shared_start = backend.upload_arrays(self.problem.warm_start)
            self._problems[backend] = self.problem._replace(warm_start=shared_start)
        problem = self._problems[backend]
        if warm_start is not None:
            problem = problem._replace(warm_start=backend.upload_arrays(warm_start))
        if sample_counts is not None:
            problem = problem._replace(sample_counts=sample_counts)
        solve = partial(self.solve_every_lam, plan, backend)
        if problem.pilot_lams is not None:
            matrices, weights = learn_weights(
                plan, backend, problem, solve, matrices, matrix_indices
            )
            problem = problem._replace(matrix_weights=weights)
        if problem.ebic_gamma is None:
            yield from solve(problem, matrices, matrix_indices)
        else:
            yield select_fits(plan, backend, problem, solve, matrices, matrix_indices)

    def solve_every_lam(
        self,
        plan: ExecutionPlan,
        backend: Backend,
        problem: PathProblem,
        matrices: AnyArray | Partial,
        matrix_indices: Indices,
    ) -> Iterator[SolvedBatch]:
        """Yield the fits of `problem` as it is, until the job is canceled."""
        solve = solve_batched_paths if plan.is_batched else solve_screened_paths
        for batch in solve(plan, backend, problem, matrices, matrix_indices):
            if self._is_canceled.is_set():
                raise InterruptedError("The job was canceled.")
            yield batch

    def map_chunks(
        self,
        function: Callable[[ExecutionPlan, Sequence[int]], Result],
        tasks: Sequence[int],
        extra_thread_count: int = 0,
    ) -> Generator[Result]:
        """Yield `function(plan, chunk)` for chunks of `tasks`, in the order of completion.

        The extra threads let some chunks wait for other work while the backends stay busy. Closing
        the generator cancels every thread.
        """
        chunks = split_into_chunks(tasks, self.plan.count_tasks_per_chunk(self.job))
        thread_count = min(self.plan.thread_count + extra_thread_count, len(chunks))
        is_large = self.plan.thread_count == 1 and self.problem.p > MIN_SIZE_FOR_THREADED_BLAS
        with nullcontext() if is_large else single_blas_thread:
            if thread_count == 1:
                for chunk in chunks:
                    yield from self._run_chunk(function, chunk)
                return
            pending_chunks = iter(chunks)
            with ThreadPoolExecutor(thread_count) as pool:

                def submit_chunks(count: int) -> set:
                    chunks = islice(pending_chunks, count)
                    return {pool.submit(self._run_chunk, function, chunk) for chunk in chunks}

                running_futures = submit_chunks(QUEUED_CHUNKS_PER_THREAD * thread_count)
                try:
                    while running_futures:
                        completed_futures, running_futures = wait(
                            running_futures, return_when=FIRST_COMPLETED
                        )
                        running_futures |= submit_chunks(len(completed_futures))
                        for future in completed_futures:
                            yield from future.result()
                finally:
                    self._is_canceled.set()
                    pool.shutdown(cancel_futures=True)

    def _run_chunk(
        self, function: Callable[[ExecutionPlan, Sequence[int]], Result], tasks: Sequence[int]
    ) -> list[Result]:
        """Run `function`. After a failed allocation, halve the batch and run it again."""
        plan = self.plan
        try:
            chunks = split_into_chunks(tasks, plan.count_tasks_per_chunk(self.job))
            return [function(plan, chunk) for chunk in chunks]
        except (jax.errors.JaxRuntimeError, ValueError, MemoryError) as error:
            if not devices.is_out_of_memory(error):
                raise
            smaller_plan = plan.halve_batch(self.job.matrices_per_task)
            if smaller_plan is None:
                if isinstance(error, MemoryError):
                    raise
                raise MemoryError(self._describe_memory_failure()) from error
        self.plan = smaller_plan
        return self._run_chunk(function, tasks)

    def _describe_memory_failure(self) -> str:
        gigabytes = self.plan.get_bytes_per_group(self.plan.size) / 1e9
        return (
            f"One fit of {self.problem.p} variables needs up to {gigabytes:,.2f} GB of memory, "
            "more than the device has free. Use fewer variables or a larger λ."
        )

"""A process pool for Infomap, which holds the GIL and so cannot run in parallel in threads."""

import multiprocessing.util
import re
import threading
import time
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from queue import Empty
from typing import Any, NamedTuple

# joblib's copy: a second loky would override its start method, under scikit-learn's n_jobs too.
from joblib.externals import loky
from joblib.externals.loky.backend.context import LokyContext
from joblib.externals.loky.process_executor import ShutdownExecutorError

from jaxglasso.execution import devices
from jaxglasso.networks.parent_watchdog import WatchedLokyProcess
from jaxglasso.networks.worker import ScoringTask, initialize_worker, run_scoring_task
from jaxglasso.utils.errors import WorkerFailureError

IDLE_TIMEOUT_SECONDS = 120
MAX_ATTEMPTS = 3
# The total number of nodes to partition from which a job uses the pool. 30,000 nodes take about
# half a second.
MIN_NODES_TO_START, MIN_NODES_IF_RUNNING = 30_000, 2_000
POOL_ERRORS = (BrokenProcessPool, ShutdownExecutorError, CancelledError)
EXIT_CODES_PATTERN = re.compile(r"exit codes of the workers are \{(.+?)\}")  # in loky's message
FINALIZER_PRIORITY = 20  # above the 10 with which multiprocessing closes the executor's queues


class _WatchedContext(LokyContext):
    Process = WatchedLokyProcess  # pyright: ignore[reportAssignmentType]


class _SharedExecutor:
    """One executor for the process. loky's reusable executor would be one for each thread."""

    def __init__(self) -> None:
        self._lock, self.executor, self._last_use_time = threading.Lock(), None, 0.0
        self._worker_count, self._finalizer = 0, None

    def is_running(self) -> bool:
        idle_seconds = time.monotonic() - self._last_use_time
        return self.executor is not None and idle_seconds < IDLE_TIMEOUT_SECONDS

    def set_worker_count(self, worker_count: int) -> None:
        """Release an executor of another size. It finishes its tasks, and then its workers exit."""
        with self._lock:
            if worker_count != self._worker_count:
                self._worker_count, self.executor = worker_count, None

    def submit_function(self, *function_and_arguments: Any) -> tuple[Future, Any]:
        """Return the future of a call, and the executor that runs it."""
        with self._lock:
            self._last_use_time = time.monotonic()
            if self.executor is None:
                self.executor = loky.ProcessPoolExecutor(
                    self._worker_count,
                    timeout=IDLE_TIMEOUT_SECONDS,
                    context=_WatchedContext(),
                    initializer=initialize_worker,
                    env={"OPENBLAS_NUM_THREADS": "1"},
                )
            if self._finalizer is None:
                # A child process joins its own children before loky's exit handler stops them,
                # and so would wait for their idle timeout. Finalizers run before that join.
                self._finalizer = multiprocessing.util.Finalize(
                    None,
                    lambda: self.discard_executor(self.executor),
                    exitpriority=FINALIZER_PRIORITY,
                )
            try:
                return self.executor.submit(*function_and_arguments), self.executor
            except POOL_ERRORS as error:
                future: Future = Future()
                future.set_exception(error)
                return future, self.executor

    def discard_executor(self, executor: Any) -> None:
        with self._lock:
            if executor is not None and self.executor is executor:
                self.executor = None
                # In joblib 1.6, loky's manager thread raises KeyError for a queued work ID
                # whose item `kill_workers` has dropped.
                with suppress(Empty):
                    while True:
                        executor._work_ids.get_nowait()
                executor.shutdown(kill_workers=True)


_shared_executor = _SharedExecutor()


class PendingTask(NamedTuple):
    """A task and, if it was submitted, its future and the executor that runs it."""

    task: ScoringTask
    future: Future | None = None
    executor: Any = None


class ScoringPool:
    """Runs scoring tasks in the shared pool, or in this process if the job is too small for it."""

    def __init__(self, node_count: int) -> None:
        min_node_count = (
            MIN_NODES_IF_RUNNING if _shared_executor.is_running() else MIN_NODES_TO_START
        )
        cpu_count = devices.get_cpu_count()
        self.worker_count = cpu_count if node_count > min_node_count and cpu_count > 1 else 0
        self._exit_codes = "unknown"  # of the workers that died last

    def __enter__(self) -> "ScoringPool":
        if self.worker_count:
            _shared_executor.set_worker_count(self.worker_count)
            if not _shared_executor.is_running():
                _shared_executor.submit_function(int)  # the workers start while the solver compiles
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if self.worker_count and error_type is not None:
            _shared_executor.discard_executor(_shared_executor.executor)

    def submit_task(self, task: ScoringTask) -> PendingTask:
        """Start `task` in a worker. Without workers it runs in `collect_results`."""
        if not self.worker_count:
            return PendingTask(task)
        return PendingTask(task, *_shared_executor.submit_function(run_scoring_task, task))

    def collect_results(self, pending_tasks: list[PendingTask]) -> list[Any]:
        """Wait for the results. If a worker is killed, replace the pool and submit again."""
        if not self.worker_count:
            return [run_scoring_task(pending.task) for pending in pending_tasks]
        results, remaining, last_error = {}, dict(enumerate(pending_tasks)), None
        for _ in range(MAX_ATTEMPTS):
            for index, (task, future, executor) in list(remaining.items()):
                try:
                    assert future is not None
                    results[index] = future.result()
                    del remaining[index]
                except POOL_ERRORS as error:
                    last_error = error
                    if match := EXIT_CODES_PATTERN.search(str(error)):
                        self._exit_codes = match[1]
                    _shared_executor.discard_executor(executor)
                    remaining[index] = self.submit_task(task)
            if not remaining:
                return [results[index] for index in range(len(results))]
        raise WorkerFailureError(
            f"The Infomap process pool failed {MAX_ATTEMPTS} times (max_workers="
            f"{self.worker_count}, last exit code {self._exit_codes}). SIGKILL usually means that "
            "memory ran out: lower LOKY_MAX_CPU_COUNT. A value of 1 runs Infomap without a pool."
        ) from last_error

"""Several machines through Dask, which does the scheduling and the retries."""

import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from jaxglasso.sweep.job import SweepJob
from jaxglasso.sweep.local_run import plan_dask_tasks
from jaxglasso.utils.chunks import split_into_chunks
from jaxglasso.utils.errors import WorkerFailureError

MAX_RETRIES = 2
WORKER_POLL_INTERVAL_SECONDS = 5


def map_on_cluster(
    client: Any, function: Callable, job: SweepJob, splits: Sequence[int]
) -> Generator[Any]:
    """Yield the items of `function(job, chunk, task_plan)` for chunks of `splits`, as they finish.

    One of the workers makes the `DaskTaskPlan`, because the client may lack their devices.
    """
    from distributed import KilledWorker, as_completed

    with warnings.catch_warnings():
        # The job is sent once, as a task: scattered data is lost with the workers that hold it.
        warnings.filterwarnings("ignore", "Sending large graph")
        job_future = client.submit(_return_argument, job, pure=False)
    options = {"pure": False, "retries": MAX_RETRIES}
    plan_future, futures = client.submit(plan_dask_tasks, job_future, len(splits), **options), []
    try:
        with _monitor_workers(client):
            chunks = split_into_chunks(splits, plan_future.result().splits_per_task)
            # Tasks that are submitted one by one would all go to the worker that holds the job.
            futures = client.map(
                function, [job_future] * len(chunks), chunks, [plan_future] * len(chunks), **options
            )
            for future in as_completed(futures, loop=client.loop):
                yield from future.result()
                future.release()
    except KilledWorker as error:
        raise WorkerFailureError(
            f"{error.allowed_failures + 1} Dask workers died while running the same task, the last "
            f"at {error.last_worker.address}. See its log, and check its --memory-limit."
        ) from error
    finally:
        client.cancel([job_future, plan_future, *futures])


@contextmanager
def _monitor_workers(client: Any) -> Iterator[None]:
    """Print a message each time that the cluster is found to have no worker.

    That is not an error: a cluster that is starting or adaptive gets its workers later.
    """
    is_finished = threading.Event()

    def poll_workers() -> None:
        had_workers = True
        with suppress(OSError, RuntimeError, CancelledError):  # the sweep reports a closed client
            while not is_finished.is_set():
                has_workers = bool(client.nthreads())
                if had_workers and not has_workers:
                    address = client.scheduler.address
                    message = f"The Dask scheduler at {address} has no workers. Waiting for one; "
                    message += f"if none is starting, run: dask worker {address}"
                    print(message, file=sys.stderr, flush=True)
                had_workers = has_workers
                is_finished.wait(WORKER_POLL_INTERVAL_SECONDS)

    threading.Thread(target=poll_workers, daemon=True).start()
    try:
        yield
    finally:
        is_finished.set()


def _return_argument(argument: Any) -> Any:
    return argument

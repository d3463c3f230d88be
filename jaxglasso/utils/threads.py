"""The number of cores of this process, and work on several threads."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")


def merge_in_threads(iterators: Sequence[Iterator[Item]]) -> Iterator[Item]:
    """Yield the items of `iterators`, which are not None, in the order of completion."""
    if len(iterators) == 1:
        yield from iterators[0]
        return
    with ThreadPoolExecutor(len(iterators)) as pool:
        running = {pool.submit(next, iterator, None): iterator for iterator in iterators}
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            iterator, item = running.pop(future), future.result()
            if item is not None:
                running[pool.submit(next, iterator, None)] = iterator
                yield item


def map_in_threads(function: Callable[[Any], Item], items: Any) -> list[Item]:
    """Apply a function that releases the GIL. Another thread than the main one has one core."""
    if threading.current_thread() is not threading.main_thread() or len(items) == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(count_process_cores()) as pool:
        return list(pool.map(function, items))


def count_process_cores() -> int:
    """Return the number of cores that this process may use. `LOKY_MAX_CPU_COUNT` lowers it.

    A child process shares the cores with its siblings. It uses `OMP_NUM_THREADS` of them, which
    joblib and Dask set for their workers, or one if that is not set.
    """
    if multiprocessing.parent_process() is None:
        return _count_usable_cores()
    thread_limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(_count_usable_cores(), max(int(thread_limit), 1)) if thread_limit.isdigit() else 1


@cache
def _count_usable_cores() -> int:
    import joblib

    return joblib.cpu_count()

"""Background writes of finished splits, so that a sweep does not wait for its storage."""

import queue
import threading

from jaxglasso.sweep.split_store import SplitStore
from jaxglasso.utils.array_types import Record
from jaxglasso.utils.errors import emit_warning

MAX_PENDING_RECORDS = 1024
MAX_GROUP_BYTES = 32 * 2**20


class CheckpointWriter:
    """A thread that saves records. Leaving the `with` block flushes them, even on an exception.

    On an object store, the records that arrive during one upload form the next one, so the group
    size follows the latency. A failed write only warns, because the sweep can finish without it.
    """

    def __init__(self, store: SplitStore) -> None:
        self._store, self._has_finished = store, threading.Event()
        self._queue: queue.Queue[tuple[int, Record] | None] = queue.Queue(MAX_PENDING_RECORDS)
        self._failure_message, self._has_warned = "", False

    def __enter__(self) -> "CheckpointWriter":
        threading.Thread(target=self._write_until_closed, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._flush_queue()
        except (KeyboardInterrupt, SystemExit):  # one signal does not cancel the flush
            self._flush_queue()
            raise
        self._warn_about_failure()

    def submit_record(self, split: int, record: Record) -> None:
        """Queue a record. This blocks while `MAX_PENDING_RECORDS` records are queued."""
        self._queue.put((split, record))
        self._warn_about_failure()

    def _flush_queue(self) -> None:
        self._queue.put(None)  # the sentinel that stops the thread
        self._has_finished.wait()

    def _write_until_closed(self) -> None:
        group: dict[int, Record] = {}
        byte_count = 0
        for split, record in iter(self._queue.get, None):
            group[split] = record
            byte_count += sum(array.nbytes for array in record.values())
            is_full = byte_count >= MAX_GROUP_BYTES or len(group) >= MAX_PENDING_RECORDS
            if is_full or self._queue.empty() or not self._store.is_remote:
                self._save_group(group)
                group, byte_count = {}, 0
        if group:
            self._save_group(group)
        self._has_finished.set()

    def _save_group(self, group: dict[int, Record]) -> None:
        try:
            self._store.save_records(group)
        except Exception as error:  # the thread must continue, or `submit_record` would block
            self._failure_message = self._failure_message or (
                f"Split {min(group)} could not be checkpointed ({error}); the sweep continues."
            )

    def _warn_about_failure(self) -> None:
        """Warn once, in the caller's thread, so that the warning points to the caller's line."""
        if self._failure_message and not self._has_warned:
            self._has_warned = True
            emit_warning(self._failure_message, RuntimeWarning)

"""Worker processes that end when their parent process exits."""

import multiprocessing
import os
import signal
import threading
import time

import psutil
from joblib.externals.loky.backend.process import LokyProcess

POLL_INTERVAL_SECONDS = 0.25

_start_lock = threading.Lock()


class WatchedLokyProcess(LokyProcess):
    """A process that leaves SIGINT to its parent, and exits with it, even after SIGKILL."""

    def start(self) -> None:
        """Start the process, also from a daemonic process such as a Dask worker.

        `multiprocessing` rejects that because the child could be orphaned, which this one cannot.
        """
        self._watched_pid, parent = os.getpid(), multiprocessing.current_process()
        with _start_lock:
            was_daemonic, parent.daemon = parent.daemon, False
            try:
                super().start()
            finally:
                parent.daemon = was_daemonic

    def run(self) -> None:
        """Start the watchdog thread, and run the target."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=_exit_with_parent, args=(self._watched_pid,), daemon=True).start()
        super().run()


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid and psutil.pid_exists(parent_pid):
        time.sleep(POLL_INTERVAL_SECONDS)
    os._exit(1)

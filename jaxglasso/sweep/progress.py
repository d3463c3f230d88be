"""Progress reports: a bar in a terminal or a notebook, and plain lines in a log."""

import sys
import time

from tqdm import tqdm

INITIAL_DELAY_SECONDS = 3
LOG_INTERVAL_SECONDS = 10


class ProgressReporter:
    """Reports the completed splits of a sweep on standard error."""

    def __init__(self, total_count: int, resumed_count: int, is_enabled: bool) -> None:
        self._total_count, self._resumed_count = total_count, resumed_count
        self._completed_count, self._start_time = resumed_count, time.monotonic()
        self._next_log_time = self._start_time + INITIAL_DELAY_SECONDS
        is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        is_interactive = is_notebook or sys.stderr.isatty()
        self._is_logging, self._bar = is_enabled and not is_interactive, None
        if is_enabled and is_interactive:
            self._bar = tqdm(
                total=total_count,
                initial=resumed_count,
                unit="split",
                delay=INITIAL_DELAY_SECONDS,
                leave=False,
            )
        if is_enabled and resumed_count:
            message = f"Resuming: {resumed_count} of {total_count} splits are in the checkpoint."
            print(message, file=sys.stderr)

    def __enter__(self) -> "ProgressReporter":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def count_split(self) -> None:
        """Record that one more split is complete."""
        self._completed_count += 1
        if self._bar is not None:
            self._bar.update()
        now, remaining_count = time.monotonic(), self._total_count - self._completed_count
        if self._is_logging and now >= self._next_log_time and remaining_count:
            self._next_log_time = now + LOG_INTERVAL_SECONDS
            computed_count = self._completed_count - self._resumed_count
            remaining_seconds = (now - self._start_time) / computed_count * remaining_count
            message = f"{self._completed_count} of {self._total_count} splits done, "
            message += f"about {tqdm.format_interval(remaining_seconds)} left"
            print(message, file=sys.stderr, flush=True)

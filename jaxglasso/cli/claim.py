"""An exclusive claim on an output directory, which expires when its process dies.

File locks are missing or node-local on many cluster file systems, and object stores have none, so
the claim is a lease. A process writes a claim file of its own and then lists the directory. It
holds the claim if it finds no other claim file; of two concurrent processes, at least one finds the
other's file. A thread rewrites the file periodically, and a file that stops changing is deleted.
No clocks of different machines are compared.
"""

import json
import os
import platform
import re
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from jaxglasso.utils.atomic_write import write_bytes
from jaxglasso.utils.filesystem import (
    Location,
    create_directory,
    delete_file,
    join_location,
    list_names,
    read_bytes,
)

CLAIM_NAME_PATTERN = re.compile(r"\.jaxglasso-claim-[0-9a-f]{32}")
HEARTBEAT_INTERVAL_SECONDS = 5.0
LEASE_SECONDS = 30.0
POLL_INTERVAL_SECONDS = 0.5

ClaimState = dict[str, Any]  # the content of a claim file


class DirectoryClaim:
    """A context manager that holds the claim on `directory`, and creates it if necessary."""

    def __init__(self, directory: Location) -> None:
        self._directory, self._name = directory, f".jaxglasso-claim-{uuid.uuid4().hex}"
        self._is_held, self._heartbeat_count = False, 0
        self._is_released, self._write_lock = threading.Event(), threading.Lock()

    def __enter__(self) -> "DirectoryClaim":
        try:
            create_directory(self._directory)
            self._write_state()
        except OSError as error:
            reason = error.strerror or error
            raise OSError(f"--out {self._directory} is not writable: {reason}") from error
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        try:
            self._wait_for_other_claims()
            self._is_held = True
            self._write_state()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._is_released.set()
        with self._write_lock, suppress(OSError):  # a file that remains will expire
            delete_file(join_location(self._directory, self._name))

    def renew_lease(self) -> None:
        """Raise FileExistsError if the lease expired, and another process now holds the claim."""
        self._write_state()
        self._wait_for_other_claims()

    def _write_state(self) -> None:
        with self._write_lock:
            if self._is_released.is_set():
                return
            self._heartbeat_count += 1
            state = {
                "host": platform.node(),
                "pid_namespace": get_pid_namespace(),
                "pid": os.getpid(),
                "start_time": psutil.Process().create_time(),
                "is_held": self._is_held,
                "heartbeat_count": self._heartbeat_count,
            }
            location = join_location(self._directory, self._name)
            write_bytes(location, json.dumps(state).encode(), fsync=False)

    def _send_heartbeats(self) -> None:
        while not self._is_released.wait(HEARTBEAT_INTERVAL_SECONDS):
            with suppress(OSError):  # `renew_lease` detects an expiry that this causes
                self._write_state()

    def _wait_for_other_claims(self) -> None:
        """Return when no other claim file is left, or raise if a live one takes precedence."""
        observations: dict[str, tuple[ClaimState, float]] = {}  # each with the time it was new
        has_reported_wait = False
        while states := self._read_other_states():
            for name, state in states.items():
                is_alive, now = _get_local_liveness(state), time.monotonic()
                if observations.setdefault(name, (state, now))[0] != state:
                    is_alive, observations[name] = True, (state, now)
                if is_alive and self._has_precedence(name, state):
                    raise FileExistsError(
                        f"{self._directory} is in use by process {state.get('pid')} on "
                        f"{state.get('host')}. Wait until it exits, or choose another --out."
                    )
                if is_alive is False or now - observations[name][1] > LEASE_SECONDS:
                    delete_file(join_location(self._directory, name))
                    continue
                if is_alive is None and not has_reported_wait:
                    has_reported_wait = True
                    message = (
                        f"Waiting up to {LEASE_SECONDS:g} s for another run's claim to expire."
                    )
                    print(message, file=sys.stderr)
                time.sleep(POLL_INTERVAL_SECONDS)

    def _has_precedence(self, name: str, state: ClaimState) -> bool:
        """Test whether another claim is held, or wins the tie between two that are not."""
        return bool(state.get("is_held")) or (not self._is_held and name < self._name)

    def _read_other_states(self) -> dict[str, ClaimState]:
        states = {}
        for name in filter(CLAIM_NAME_PATTERN.fullmatch, list_names(self._directory)):
            if name == self._name:
                continue
            try:
                states[name] = dict(json.loads(read_bytes(join_location(self._directory, name))))
            except FileNotFoundError:  # released since the listing
                continue
            except (ValueError, TypeError):  # truncated by a power failure; it will expire
                states[name] = {}
        return states


def get_pid_namespace() -> str:
    """Return text that is equal only for processes that can see each other's process IDs."""
    try:
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot_id} {os.readlink('/proc/self/ns/pid')}"
    except OSError:  # not Linux
        return f"{platform.node()} {psutil.boot_time()}"


def _get_local_liveness(state: ClaimState) -> bool | None:
    """Return whether the process of a claim runs, or None if only its heartbeat can show that."""
    if state.get("pid_namespace") != get_pid_namespace():
        return None
    try:
        process = psutil.Process(state["pid"])
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        # The start time differs if the process ID was reused, but also after a clock adjustment.
        return process.create_time() == state["start_time"] or None
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return None

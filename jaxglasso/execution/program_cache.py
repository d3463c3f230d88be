"""Compiled programs on disk, so that a later process neither traces nor compiles them.

JAX's own persistent cache is a process-wide setting, and saves neither tracing nor lowering.
"""

# jaxlib has no type stub for jax.Device, and jax.config has none for its options.
# pyright: reportInvalidTypeForm=false, reportAttributeAccessIssue=false

import hashlib
import os
import pickle
import platform
import stat
import time
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import jax
import jaxlib.version
from jax.experimental import serialize_executable
from jax.stages import Compiled, Lowered
from platformdirs import user_cache_path

from jaxglasso.utils.atomic_write import write_bytes
from jaxglasso.utils.filesystem import get_local_path

MAX_CACHE_BYTES = 2**28
CHECKSUM_LENGTH = 32
JAX_CACHE_HIT_EVENT = "/jax/compilation_cache/cache_hits"
CPU_INFO_PATH = Path("/proc/cpuinfo")
CPU_INFO_KEYS = ("model name", "flags", "Features", "CPU part")


def get_entry_path(description: str, device: jax.Device) -> Path | None:
    """Return the file of the program that `description` identifies, or None without a cache."""
    directory = _get_directory()
    if directory is None:
        return None
    target = device.id, device.device_kind, device.client.platform_version
    key = repr([description, target, os.environ.get("XLA_FLAGS"), _describe_installation()])
    return directory / f"{hashlib.sha256(key.encode()).hexdigest()}.program"


def load_program(path: Path, arguments: tuple, device: jax.Device) -> Compiled | None:
    """Return the stored program, or None if its file is missing or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, payload = content[:CHECKSUM_LENGTH], content[CHECKSUM_LENGTH:]
    if checksum != hashlib.sha256(payload).digest():
        return None
    with suppress(OSError):
        os.utime(path, ns=(now := time.time_ns(), now))  # marks it as recently used
    _initialize_lapack()
    executable, out_tree = pickle.loads(payload)
    in_tree = jax.tree.structure((arguments, {}))
    try:
        return serialize_executable.deserialize_and_load(
            executable, in_tree, out_tree, device.client, [device]
        )
    except jax.errors.JaxRuntimeError:
        return None


def compile_and_store(path: Path, lowered: Lowered) -> Compiled:
    """Compile a program, and store it unless it came from JAX's own cache.

    On a CPU, an executable that was loaded serializes without its machine code.
    """
    events = []

    def record_event(event: str, **kwargs: Any) -> None:
        events.append(event)

    jax.monitoring.register_event_listener(record_event)
    try:
        program = lowered.compile()
    finally:
        jax.monitoring.unregister_event_listener(record_event)
    if JAX_CACHE_HIT_EVENT not in events:
        _store_program(path, program)
    return program


def _store_program(path: Path, program: Compiled) -> None:
    """Write `program`, and delete the least recently used files above the size limit.

    A program that cannot be stored is only compiled again by the next process.
    """
    with suppress(OSError, ValueError, NotImplementedError, jax.errors.JaxRuntimeError):
        executable, _, out_tree = serialize_executable.serialize(program)
        payload = pickle.dumps((executable, out_tree))
        write_bytes(path, hashlib.sha256(payload).digest() + payload, fsync=False)
        entries, total_bytes = [(item.stat(), item) for item in path.parent.iterdir()], 0
        for status, item in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            total_bytes += status.st_size
            if total_bytes > MAX_CACHE_BYTES:
                item.unlink(missing_ok=True)


def _get_directory() -> Path | None:
    """Return a directory that only this user can access, because its files are executed."""
    if not jax.config.jax_enable_compilation_cache:
        return None
    user_id = os.getuid() if hasattr(os, "getuid") else None
    if configured := jax.config.jax_compilation_cache_dir:
        root = get_local_path(configured)
        if root is None:  # JAX itself caches in an object store
            return None
        directory = root / f"jaxglasso-{user_id}"
    else:
        directory = user_cache_path("jaxglasso") / "programs"
    try:
        directory.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
        status = directory.lstat()
    except OSError:
        return None
    is_shared = status.st_uid != user_id or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return None if user_id is not None and is_shared else directory


@cache
def _describe_installation() -> list[Any]:
    """Return the versions, a hash of this package's source, and the processor."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    processor: Any = platform.node()
    with suppress(OSError), CPU_INFO_PATH.open() as file:
        lines = takewhile(str.strip, file)  # of the first core
        processor = [line for line in lines if line.startswith(CPU_INFO_KEYS)]
    versions = jax.__version__, jaxlib.version.__version__, platform.python_version()
    return [versions, digest.hexdigest(), processor]


@cache
def _initialize_lapack() -> None:
    """jaxlib loads LAPACK when it lowers a factorization. A stored program crashes without it."""
    matrix = jax.ShapeDtypeStruct((1, 1), "float32")
    traced = jax.jit(lambda A: jax.lax.linalg.cholesky(A, symmetrize_input=False)).trace(matrix)
    traced.lower(lowering_platforms=("cpu",))

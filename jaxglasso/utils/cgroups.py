"""The memory limits of Linux control groups, which containers and SLURM impose.

psutil reports only the host's memory, and Dask reads only the limit of the root group.
"""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

UNLIMITED_BYTES = 2**62  # version 1 reports the absence of a limit as a number above this


class _MemoryInterface(NamedTuple):
    """The names that one version of the memory controller uses."""

    limit_files: tuple[str, ...]
    usage_file: str
    page_cache_keys: tuple[str, ...]  # of memory.stat; they exclude tmpfs, which is not reclaimable


INTERFACES = {  # by file system type
    "cgroup": _MemoryInterface(
        ("memory.limit_in_bytes",),
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
    "cgroup2": _MemoryInterface(
        ("memory.max", "memory.high"), "memory.current", ("active_file", "inactive_file")
    ),
}


def get_free_cgroup_memory(process_directory: Path = Path("/proc/self")) -> float:
    """Return the bytes that the process's group and its ancestors allow; inf without a limit."""
    groups = _find_memory_groups(process_directory)
    return min((_read_free_memory(*group) for group in groups), default=math.inf)


@cache
def _find_memory_groups(process_directory: Path) -> list[tuple[Path, _MemoryInterface]]:
    """Return the directories of the process's group and of its mounted ancestors."""
    group_paths, groups = {}, []
    for line in _read_text(process_directory / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            group_paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _read_text(process_directory / "mountinfo").splitlines():
        mount_fields, _, file_system_fields = line.partition(" - ")
        file_system, *_, options = file_system_fields.split(" ")
        has_memory_controller = file_system == "cgroup2" or "memory" in options.split(",")
        if file_system in group_paths and has_memory_controller:
            root, mount_point = mount_fields.split(" ")[3:5]
            # A container mounts only its own subtree, whose root need not be a prefix of the path.
            path = group_paths[file_system]
            path = path.relative_to(root) if path.is_relative_to(root) else PurePosixPath()
            interface = INTERFACES[file_system]
            groups += [(Path(mount_point, group), interface) for group in (path, *path.parents)]
    return groups


def _read_free_memory(directory: Path, interface: _MemoryInterface) -> float:
    """Return one group's limit minus its usage. The kernel reclaims page cache before it kills."""
    limits = [_read_text(directory / name).strip() for name in interface.limit_files]
    limit = min((int(text) for text in limits if text.isdigit()), default=UNLIMITED_BYTES)
    if limit >= UNLIMITED_BYTES:
        return math.inf
    fields = _read_text(directory / "memory.stat").split()
    statistics = dict(zip(fields[::2], fields[1::2], strict=False))
    page_cache = sum(int(statistics.get(key, 0)) for key in interface.page_cache_keys)
    usage = int(_read_text(directory / interface.usage_file) or 0)
    return max(limit - max(usage - page_cache, 0), 0)


def _read_text(path: Path) -> str:
    """Return the contents of `path`, or "" if it cannot be read."""
    with suppress(OSError):
        return path.read_text(errors="surrogateescape")
    return ""

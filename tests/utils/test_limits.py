"""Limits on the size of a request, and the memory limits of control groups."""

import math

import pytest

from jaxglasso.utils import memory
from jaxglasso.utils.cgroups import get_free_cgroup_memory
from jaxglasso.utils.validation import validate_lams, validate_split_count

VERSION_1_UNLIMITED = 9223372036854771712


def test_realistic_counts_are_accepted():
    assert validate_split_count(10**6, "n_splits", 1) == 10**6
    assert len(validate_lams(range(10**4))) == 10**4


def test_oversized_counts_raise_with_the_limit():
    with pytest.raises(ValueError, match="folds is 20,000,000, and the limit is 10,000,000"):
        validate_split_count(2 * 10**7, "folds", 2)
    with pytest.raises(ValueError, match="the limit is 100,000"):
        validate_lams(range(10**12))


def test_sweep_size_is_checked_against_cgroup_limit(monkeypatch):
    monkeypatch.setattr(memory, "get_free_cgroup_memory", lambda: 2e8)
    memory.check_sweep_size(10**5, 10, 8)
    with pytest.raises(MemoryError, match="100,000 splits at 500 λ .* 0.2 GB is free"):
        memory.check_sweep_size(10**5, 500, 8)


def create_cgroup_tree(directory, version, path, groups, mount_root="/"):
    """Write the process's files, and `groups`: {path: (limit, usage, page cache)}."""
    mount_point = directory / "mount"
    file_system = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,memory"
    (directory / "mountinfo").write_text(
        "20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
        f"30 20 0:26 {mount_root} {mount_point} rw shared:9 - {file_system}\n"
    )
    membership = f"0::{path}" if version == 2 else f"5:cpu,cpuacct:/other\n3:memory:{path}\n0::/"
    (directory / "cgroup").write_text(membership + "\n")
    for name, (limit, usage, page_cache) in groups.items():
        if version == 2:
            prefix, files = "", {"max": limit or "max", "high": "max", "current": usage}
        else:
            prefix = "total_"
            files = {"limit_in_bytes": limit or VERSION_1_UNLIMITED, "usage_in_bytes": usage}
        half = page_cache // 2
        files["stat"] = f"{prefix}shmem 50\n{prefix}active_file {half}\n"
        files["stat"] += f"{prefix}inactive_file {half}"
        (mount_point / name).mkdir(parents=True, exist_ok=True)
        for suffix, value in files.items():
            (mount_point / name / f"memory.{suffix}").write_text(f"{value}\n")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("path", "mount_root", "groups", "expected_bytes"),
    [
        pytest.param("/", "/", {"": (1000, 300, 0)}, 700, id="namespace"),
        pytest.param("/pod/a", "/pod", {"": (None, 9, 0), "a": (800, 300, 0)}, 500, id="subtree"),
        pytest.param("/", "/pod/a", {"": (1000, 300, 0)}, 700, id="path outside the mount"),
        pytest.param("/", "/", {"": (1000, 990, 600)}, 610, id="page cache"),
        pytest.param("/", "/", {"": (1000, 1200, 0)}, 0, id="over the limit"),
        pytest.param("/user", "/", {"user": (None, 300, 0)}, math.inf, id="no limit"),
        pytest.param(
            "/slurm/job/step/task",
            "/",
            {"slurm/job": (1000, 900, 0), "slurm/job/step": (600, 200, 0)},
            100,
            id="ancestor",
        ),
    ],
)
def test_free_cgroup_memory(tmp_path, version, path, mount_root, groups, expected_bytes):
    create_cgroup_tree(tmp_path, version, path, groups, mount_root)
    assert get_free_cgroup_memory(tmp_path) == expected_bytes


def test_system_without_cgroups_has_no_limit(tmp_path):
    assert get_free_cgroup_memory(tmp_path) == math.inf

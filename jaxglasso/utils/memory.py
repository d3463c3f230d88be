"""Checks that reject work which cannot fit in memory, before anything is allocated for it."""

from jaxglasso.utils.cgroups import get_free_cgroup_memory

MIN_CHECKED_BYTES = 2**26  # a smaller allocation on the host is not worth the system call
RECORD_OVERHEAD_BYTES = 1000  # the dictionary and the array headers of one split's record


def get_free_host_memory() -> int:
    """Return the available host memory in bytes, within the limit of a container or SLURM job."""
    import psutil

    return int(min(psutil.virtual_memory().available, get_free_cgroup_memory()))


def check_memory(
    required_bytes: float, task: str, remedy: str, free_bytes: float | None = None
) -> None:
    """Raise `MemoryError` if `required_bytes` exceeds `free_bytes`, by default the host's."""
    if required_bytes < MIN_CHECKED_BYTES and free_bytes is None:
        return
    free_bytes = get_free_host_memory() if free_bytes is None else free_bytes
    if required_bytes > free_bytes:
        raise MemoryError(
            f"{task} needs about {required_bytes / 1e9:,.1f} GB of memory, "
            f"and {free_bytes / 1e9:,.1f} GB is free. {remedy}"
        )


def check_sweep_size(split_count: int, lam_count: int, bytes_per_fit: float) -> None:
    """Raise `MemoryError` if the records of a sweep, and one stacked copy, exceed the free memory.

    `bytes_per_fit` is the size of the statistics that a record keeps for one λ.
    """
    check_memory(
        split_count * (RECORD_OVERHEAD_BYTES + 2 * lam_count * bytes_per_fit),
        f"Keeping the statistics of {split_count:,} splits at {lam_count:,} λ",
        "Use fewer splits or fewer λ.",
    )

"""The local devices: which ones to use, what they support and how much memory they have."""

# jaxlib has no type stub for jax.Device.
# pyright: reportInvalidTypeForm=false

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import jax
import numpy as np

from jaxglasso.models.model import Model
from jaxglasso.solvers.working_sets import MAX_BLOCK_SIZE
from jaxglasso.utils.memory import check_memory, get_free_host_memory
from jaxglasso.utils.threads import count_process_cores

INPUT_MATRIX_COUNT = 8  # of one fit: its inputs and the previous solutions
BLOCK_MEMORY_REMEDY = "Use a larger λ, which gives smaller components, or fewer variables."

_restriction: ContextVar[tuple[Sequence[jax.Device], int] | None] = ContextVar(
    "restriction", default=None
)


@contextmanager
def restrict_resources(local_devices: Sequence[jax.Device], cpu_count: int) -> Iterator[None]:
    """Set the results of `get_local_devices` and `get_cpu_count` for this thread."""
    token = _restriction.set((local_devices, cpu_count))
    try:
        yield
    finally:
        _restriction.reset(token)


def get_local_devices() -> list[jax.Device]:
    """Return every local device, or the one that the caller made JAX's default."""
    if restriction := _restriction.get():
        return list(restriction[0])
    default = jax.config.jax_default_device  # pyright: ignore[reportAttributeAccessIssue]
    if default is None or isinstance(default, str):
        return jax.local_devices(backend=default)
    return [default]


def supports_float64(device: jax.Device) -> bool:
    """Return whether `device` computes in float64. TPUs do not."""
    return device.platform in ("cpu", "gpu")


def select_device_for_dtype(device: jax.Device, dtype: str) -> jax.Device:
    """Return `device`, or the CPU if `device` does not support `dtype`."""
    if dtype == "float64" and not supports_float64(device):
        return jax.local_devices(backend="cpu")[0]
    return device


def get_default_device(dtype: str) -> jax.Device:
    """Return the first local device, or the CPU if that does not support `dtype`."""
    return select_device_for_dtype(get_local_devices()[0], dtype)


@contextmanager
def use_device(device: jax.Device, dtype: str) -> Iterator[None]:
    """Set JAX's default device and float width for this thread, and restore them afterwards."""
    with jax.default_device(select_device_for_dtype(device, dtype)):  # noqa: SIM117
        with jax.enable_x64(dtype == "float64"):
            yield


def get_free_memory(device: jax.Device) -> int:
    """Return the bytes that JAX can still allocate on `device`."""
    statistics = device.memory_stats() or {}
    if "bytes_limit" not in statistics:
        return get_free_host_memory()
    return statistics["bytes_limit"] - statistics["bytes_in_use"]


def get_bytes_per_fit(
    model: Model, size: int, dtype: str, is_dense_cd: bool = False, has_inputs: bool = True
) -> int:
    """Return the peak memory of solving one problem of `size` variables.

    Coordinate descent without a degree limit also holds the Gram matrices of a block of columns.
    """
    matrix_count = model.solver_matrix_count + INPUT_MATRIX_COUNT * has_inputs
    return (matrix_count + 2 * MAX_BLOCK_SIZE * is_dense_cd) * size**2 * np.dtype(dtype).itemsize


def check_device_memory(device: jax.Device, required_bytes: float, task: str, remedy: str) -> None:
    """Raise `MemoryError` if `device` has fewer than `required_bytes` free."""
    if device.platform == "cpu":
        check_memory(required_bytes, task, remedy)
    else:
        task = f"{task} on {device.device_kind}"
        check_memory(required_bytes, task, remedy, get_free_memory(device))


def is_out_of_memory(error: Exception) -> bool:
    """Return whether `error` reports a failed allocation, which a smaller batch can avoid.

    For a program that is already compiled, jaxlib reports one as a `ValueError`.
    """
    return isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error)


def get_cpu_count() -> int:
    """Return the number of cores that this thread's job may use."""
    if restriction := _restriction.get():
        return restriction[1]
    return count_process_cores()

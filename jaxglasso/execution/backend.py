"""Host and device storage for the solver's inputs and outputs.

The executor is written once against `Backend`. With `HostBackend` the arrays are NumPy arrays, so
nothing but the solver is compiled. With `DeviceBackend` they stay on the device, and each function
of them is a compiled program.
"""

# jaxlib has no type stub for jax.Device.
# pyright: reportInvalidTypeForm=false

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxglasso.execution import devices
from jaxglasso.execution.blas_threads import single_blas_thread
from jaxglasso.execution.programs import BATCH_AXIS, Program, get_program, solve_batch
from jaxglasso.models.model import Model
from jaxglasso.solvers.path import PathInputs
from jaxglasso.solvers.solution import Solution
from jaxglasso.utils.array_types import AnyArray, Indices

MAX_UPLOADED_FILL_BYTES = 2**25  # a smaller constant array is uploaded faster than it is compiled
HOST_ALIGNMENT = 64  # bytes; on a CPU, JAX uses an array with this alignment without copying it
MAX_SMALL_SIZE = 128
SOLVER_STATIC_ARGUMENTS = ("model", "method", "mesh")


class Backend(ABC):
    """Array storage and function calls for one thread of an executor."""

    def __init__(self, device: jax.Device) -> None:
        self.device = device

    @abstractmethod
    def upload_arrays(self, tree: Any, is_sharded: bool = False) -> Any:
        """Move the arrays of `tree` to this backend, optionally sharded along their first axis."""

    @abstractmethod
    def fetch_arrays(self, tree: Any) -> Any:
        """Return the arrays of `tree` as NumPy arrays."""

    @abstractmethod
    def call_function(
        self, function: Callable, *arguments: Any, is_sharded: bool = False, **static_arguments: Any
    ) -> Any:
        """Apply a function that accepts both NumPy and JAX arrays. float64 is available.

        `is_sharded` shards every result along its first axis.
        """

    @abstractmethod
    def run_solver(self, model: Model, method: Hashable, inputs: PathInputs) -> Solution:
        """Run the solver. The matrices stay on this backend, and the other fields are fetched."""

    @abstractmethod
    def create_full(self, shape: tuple[int, ...], value: float, dtype: str) -> AnyArray:
        """Return an array that is filled with `value`."""

    @abstractmethod
    def write_diagonals(self, target: AnyArray, indices: Indices, values: np.ndarray) -> AnyArray:
        """Set the diagonal of matrix indices[k] of `target` to values[k]. `target` is consumed.

        The indices count the matrices of `target` in row-major order, and −1 skips an element.
        """

    @abstractmethod
    def copy_blocks(
        self,
        target: AnyArray,
        indices: Indices,
        target_variables: Indices,
        source: AnyArray,
        source_variables: Indices,
    ) -> AnyArray:
        """Copy a principal submatrix of source[k] into matrix indices[k] of `target`.

        The variables are ascending. `indices` and `target` are as in `write_diagonals`.
        """

    def create_identities(self, count: int, size: int, dtype: str) -> AnyArray:
        """Return a batch of identity matrices."""
        matrices = self.create_full((count, size, size), 0, dtype)
        return self.write_diagonals(matrices, np.arange(count), np.ones((count, size)))


class HostBackend(Backend):
    """NumPy arrays. Only the solver runs on `device`."""

    def upload_arrays(self, tree: Any, is_sharded: bool = False) -> Any:
        return tree

    def fetch_arrays(self, tree: Any) -> Any:
        return tree

    def call_function(
        self, function: Callable, *arguments: Any, is_sharded: bool = False, **static_arguments: Any
    ) -> Any:
        with np.errstate(all="ignore"):  # as on a device
            return function(*arguments, **static_arguments)

    def run_solver(self, model: Model, method: Hashable, inputs: PathInputs) -> Solution:
        dtype = inputs.S.dtype.name
        device = devices.select_device_for_dtype(self.device, dtype)
        program = get_program(
            solve_batch,
            device.platform,
            inputs.S.shape[-1] <= MAX_SMALL_SIZE,
            static_argnames=SOLVER_STATIC_ARGUMENTS,
        )
        with devices.use_device(device, dtype):
            solution = program.run_on_device(device, inputs, model=model, method=method, mesh=None)
            return jax.tree.map(np.asarray, solution)

    def create_full(self, shape: tuple[int, ...], value: float, dtype: str) -> np.ndarray:
        # The operating system allocates only those pages of `np.zeros` that are written.
        byte_count = math.prod(shape) * np.dtype(dtype).itemsize
        buffer = np.zeros(byte_count + HOST_ALIGNMENT, np.uint8)
        offset = -buffer.ctypes.data % HOST_ALIGNMENT
        array = buffer[offset : offset + byte_count].view(dtype).reshape(shape)
        if value != 0:
            self.call_function(array.fill, value)
        return array

    def write_diagonals(self, target: AnyArray, indices: Indices, values: np.ndarray) -> AnyArray:
        size, is_used = target.shape[-1], indices >= 0
        with np.errstate(over="ignore"):
            target.reshape(-1, size * size)[indices[is_used], :: size + 1] = values[is_used]
        return target

    def copy_blocks(
        self,
        target: AnyArray,
        indices: Indices,
        target_variables: Indices,
        source: AnyArray,
        source_variables: Indices,
    ) -> AnyArray:
        stack, is_used = target.reshape(-1, *target.shape[-2:]), indices >= 0
        elements = _get_submatrix_index(np.flatnonzero(is_used), source_variables)
        with np.errstate(over="ignore"):  # a fit that overflows is retried in float64
            stack[_get_submatrix_index(indices[is_used], target_variables)] = source[elements]
        return target


def _get_submatrix_index(matrix_indices: Indices, variables: Indices) -> tuple:
    """Return a NumPy index that uses slices where it can, because they are far faster."""
    if variables[-1] != len(variables) - 1:
        return np.ix_(matrix_indices, variables, variables)
    is_range = len(matrix_indices) == 1 or (np.diff(matrix_indices) == 1).all()
    matrices = slice(matrix_indices[0], matrix_indices[-1] + 1) if is_range else matrix_indices
    return matrices, slice(len(variables)), slice(len(variables))


class DeviceBackend(Backend):
    """JAX arrays on one device, or sharded along the batch axis over several."""

    def __init__(self, local_devices: Sequence[jax.Device]) -> None:
        super().__init__(local_devices[0])
        self._devices = set(local_devices)
        self._mesh, self._replicated, self._sharded = None, self.device, self.device
        self._launch_lock = nullcontext()
        if len(local_devices) > 1:
            self._mesh = Mesh(np.array(local_devices), (BATCH_AXIS,))
            self._replicated = NamedSharding(self._mesh, PartitionSpec())
            self._sharded = NamedSharding(self._mesh, PartitionSpec(BATCH_AXIS))
            # Collective operations deadlock unless every device starts them in the same order.
            self._launch_lock = threading.Lock()

    def upload_arrays(self, tree: Any, is_sharded: bool = False) -> Any:
        leaves, structure = jax.tree.flatten(tree)
        indices = [
            index
            for index, leaf in enumerate(leaves)
            if not (isinstance(leaf, Array) and leaf.devices() == self._devices)
        ]
        placement = self._sharded if is_sharded else self._replicated
        with jax.enable_x64(True):
            uploaded = jax.device_put([leaves[index] for index in indices], placement)
        for index, array in zip(indices, uploaded, strict=True):
            leaves[index] = array
        return jax.tree.unflatten(structure, leaves)

    def fetch_arrays(self, tree: Any) -> Any:
        return jax.device_get(tree)

    def call_function(
        self, function: Callable, *arguments: Any, is_sharded: bool = False, **static_arguments: Any
    ) -> Any:
        placement = (
            {"out_shardings": self._sharded} if is_sharded and self._mesh is not None else {}
        )
        program = self._get_program(function, static_argnames=tuple(static_arguments), **placement)
        return self._launch_program(
            program, "float64", self.upload_arrays(arguments), static_arguments
        )

    def run_solver(self, model: Model, method: Hashable, inputs: PathInputs) -> Solution:
        program = self._get_program(solve_batch, static_argnames=SOLVER_STATIC_ARGUMENTS)
        static_arguments = {"model": model, "method": method, "mesh": self._mesh}
        dtype = inputs.S.dtype.name
        solution = self._launch_program(
            program, dtype, (self.upload_arrays(inputs),), static_arguments
        )
        return Solution(*solution.matrices, *self.fetch_arrays(solution.scalars))

    def create_full(self, shape: tuple[int, ...], value: float, dtype: str) -> Array:
        if math.prod(shape) * np.dtype(dtype).itemsize <= MAX_UPLOADED_FILL_BYTES:
            with np.errstate(over="ignore"):
                return self.upload_arrays(np.full(shape, value, dtype))
        return self.call_function(_fill_array, np.float64(value), shape=shape, dtype=dtype)

    def write_diagonals(self, target: AnyArray, indices: Indices, values: np.ndarray) -> AnyArray:
        program = self._get_program(_write_diagonals, donate_argnums=0)
        return self._launch_program(
            program, "float64", self.upload_arrays((target, indices, values)), {}
        )

    def copy_blocks(
        self,
        target: AnyArray,
        indices: Indices,
        target_variables: Indices,
        source: AnyArray,
        source_variables: Indices,
    ) -> AnyArray:
        source_positions = np.full(target.shape[-1], -1, np.int32)  # its length is static
        source_positions[target_variables] = source_variables
        program = self._get_program(_copy_blocks, donate_argnums=0)
        arguments = self.upload_arrays((target, indices, source, source_positions))
        return self._launch_program(program, "float64", arguments, {})

    def _get_program(self, function: Callable, **jit_options: Any) -> Program:
        return get_program(function, self.device.platform, **jit_options)

    def _launch_program(
        self, program: Program, dtype: str, arguments: tuple, keywords: dict
    ) -> Any:
        with self._launch_lock, jax.enable_x64(dtype == "float64"):
            if self._mesh is None:
                return program.run_on_device(self.device, *arguments, **keywords)
            return program.run_on_devices(*arguments, **keywords)


def _fill_array(value: Array, shape: tuple[int, ...], dtype: str) -> Array:
    return jnp.full(shape, value, dtype)


def _write_diagonals(target: Array, indices: Array, values: Array) -> Array:
    stack, diagonal = target.reshape(-1, *target.shape[-2:]), jnp.arange(target.shape[-1])
    entries = stack.at[indices[:, None], diagonal, diagonal]
    stack = entries.set(values.astype(target.dtype), mode="drop", wrap_negative_indices=False)
    return stack.reshape(target.shape)


def _copy_blocks(target: Array, indices: Array, source: Array, positions: Array) -> Array:
    """Gather rather than scatter the entries, so that the shapes do not depend on the variables."""
    stack, is_copied = target.reshape(-1, *target.shape[-2:]), positions >= 0
    entries = source[:, positions][:, :, positions].astype(target.dtype)
    merged = jnp.where(is_copied[:, None] & is_copied, entries, stack[indices])
    stack = stack.at[indices].set(merged, mode="drop", wrap_negative_indices=False)
    return stack.reshape(target.shape)


def move_to_default_device(tree: Any) -> Any:
    """Return JAX arrays of the same dtypes. On a CPU they share the host's memory.

    A tree with float64 leaves becomes NumPy arrays unless JAX's 64-bit mode is on, because JAX
    would otherwise truncate them or raise in later operations.
    """
    leaves = jax.tree.leaves(tree)
    dtype = "float64" if any(leaf.dtype == np.float64 for leaf in leaves) else "float32"
    if dtype == "float64" and jnp.result_type(float) != np.float64:
        return jax.tree.map(np.asarray, tree)
    device = devices.get_default_device(dtype)
    is_on_host = all(isinstance(leaf, np.ndarray | np.generic) for leaf in leaves)
    with devices.use_device(device, dtype):
        return jax.device_put(tree, None if is_on_host else device, may_alias=True)


def call_on_default_device(
    function: Callable, dtype: str, *arguments: Any, **static_arguments: Any
) -> Any:
    """Run `function` as one program with `dtype` as the float type, and fetch its result."""
    device = devices.get_default_device(dtype)
    program = get_program(function, device.platform, static_argnames=tuple(static_arguments))
    with np.errstate(over="ignore"), devices.use_device(device, dtype), single_blas_thread:
        return jax.device_get(program.run_on_device(device, *arguments, **static_arguments))


def apply_on_own_device(function: Callable, array: AnyArray) -> Array:
    """Apply `function` where `array` is. On a CPU, NumPy computes it, so nothing is compiled."""
    device = next(iter(array.devices())) if isinstance(array, Array) else None
    if device is None or device.platform == "cpu":
        return move_to_default_device(function(np.asarray(array)))
    return DeviceBackend([device]).call_function(function, array)

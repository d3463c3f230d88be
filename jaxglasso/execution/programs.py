"""The compiled programs: `solve_path` for a batch, and any function of device arrays."""

# jaxlib has no type stub for jax.Device.
# pyright: reportInvalidTypeForm=false

import re
import threading
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from jax.stages import Compiled

from jaxglasso.execution import program_cache
from jaxglasso.models.model import Model
from jaxglasso.solvers.path import PathInputs, solve_path
from jaxglasso.solvers.solution import Solution

BATCH_AXIS = "batch"
ADDRESS_PATTERN = re.compile(r" at 0x[0-9a-fA-F]+")
# Autotuning takes seconds for each float32 product. Without it, the products run in cuBLAS.
GPU_COMPILER_OPTIONS = {"xla_gpu_enable_triton_gemm": False, "xla_gpu_autotune_level": 0}
# These shorten the compilation by a third, and the loops run as fast.
CPU_COMPILER_OPTIONS = {
    "xla_backend_optimization_level": 1,
    "xla_llvm_disable_expensive_passes": True,
}
# In JAX 0.10 this halves the compilation, and costs up to 10% of the speed. Later versions lack it.
SMALL_CPU_COMPILER_OPTIONS = (
    {"xla_cpu_use_fusion_emitters": False}
    if jax.__version__.startswith("0.10.")
    else CPU_COMPILER_OPTIONS
)


class Program:
    """A function under `jit`, whose executables for one device persist between processes.

    Keyword arguments are static. `is_small` says that compilation takes longer than most jobs.
    """

    def __init__(
        self, function: Callable, platform: str, is_small: bool = False, **jit_options: Any
    ) -> None:
        cpu_options = SMALL_CPU_COMPILER_OPTIONS if is_small else CPU_COMPILER_OPTIONS
        compiler_options = {"gpu": GPU_COMPILER_OPTIONS, "cpu": cpu_options}.get(platform)
        self._jitted = jax.jit(function, compiler_options=compiler_options, **jit_options)
        self._description = (
            function.__module__,
            function.__qualname__,
            jit_options,
            compiler_options,
        )
        self._executables: dict[Hashable, Compiled] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def run_on_devices(self, *arguments: Any, **static_arguments: Any) -> Any:
        """Run the function where its sharded arguments are, without the persistent cache."""
        return self._jitted(*arguments, **static_arguments)

    def run_on_device(self, device: jax.Device, *arguments: Any, **static_arguments: Any) -> Any:
        """Run the function on `device`, which holds the arguments that are JAX arrays."""
        leaves, structure = jax.tree.flatten(arguments)
        types = tuple((np.shape(leaf), getattr(leaf, "dtype", type(leaf))) for leaf in leaves)
        signature = structure, types, tuple(static_arguments.items()), jnp.result_type(float)
        key = device, signature
        if key not in self._executables:
            with self._locks.setdefault(key, threading.Lock()), jax.default_device(device):
                if key not in self._executables:
                    self._executables[key] = self._load_or_compile(
                        device, signature, arguments, static_arguments
                    )
        return self._executables[key](*arguments)

    def _load_or_compile(
        self, device: jax.Device, signature: tuple, arguments: tuple, static_arguments: dict
    ) -> Compiled:
        lower_function = cache(lambda: self._jitted.lower(*arguments, **static_arguments))
        description = repr([self._description, signature])
        # A function among the arguments has no stable name, so its lowered code identifies it.
        if ADDRESS_PATTERN.search(description):
            description = ADDRESS_PATTERN.sub("", description) + lower_function().as_text()
        path = program_cache.get_entry_path(description, device)
        if path is None:
            return lower_function().compile()
        stored = program_cache.load_program(path, arguments, device)
        return stored or program_cache.compile_and_store(path, lower_function())


get_program = cache(Program)


def solve_batch(inputs: PathInputs, model: Model, method: Hashable, mesh: Mesh | None) -> Solution:
    """Run `solve_path`, and merge its axes of λ and batch elements into one.

    With a mesh, each device runs the loops on its own shard, without communication.
    """

    def solve_shard(inputs: PathInputs) -> Solution:
        return solve_path(partial(model.solve_at_lam, method, inputs), inputs)

    function = solve_shard
    if mesh is not None:
        sharded, replicated = PartitionSpec(BATCH_AXIS), PartitionSpec()
        by_lam = PartitionSpec(None, BATCH_AXIS)
        weights = replicated if len(inputs.weights) == 1 else sharded
        specs = PathInputs._make(
            [sharded, weights, by_lam, sharded, replicated, sharded, replicated, sharded, sharded]
        )
        function = jax.shard_map(
            solve_shard, mesh=mesh, in_specs=(specs,), out_specs=by_lam, check_vma=False
        )
    return jax.tree.map(lambda field: field.reshape(-1, *field.shape[2:]), function(inputs))

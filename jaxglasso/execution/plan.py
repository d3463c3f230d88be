"""The execution plan: every choice that depends on the device and on the size of a job, as data."""

# jaxlib has no type stub for jax.Device.
# pyright: reportInvalidTypeForm=false

import os
from dataclasses import dataclass, replace
from typing import NamedTuple

import jax

from jaxglasso.execution import devices, padding
from jaxglasso.execution.problem import PathProblem, SolverOptions
from jaxglasso.models.graphical_lasso import MIN_SIZE_FOR_CD
from jaxglasso.models.model import Attempt, Model, SolverContext
from jaxglasso.utils.chunks import (
    divide_rounding_up,
    get_even_chunk_size,
    round_up,
)

# Screening
MAX_BATCHED_SIZE = 2048  # above this, one problem saturates an accelerator
MIN_CPU_BLOCK_SIZE = 128
MIN_ACCELERATOR_BLOCK_SIZE = padding.MIN_GEOMETRIC_SIZE
MAX_UNSCREENED_PATH_SIZE = 256  # up to this, compiling block sizes outweighs screening
# On a CPU a call costs as much as several small solves, so it solves several λ.
MIN_LAMS_PER_CALL, ENTRIES_PER_CALL = 8, 2**17
MIN_SIZE_FOR_THREADED_BLAS = 1500  # a single path of this size is faster with BLAS's own threads
MIN_LAMS_PER_THREAD = 4
# Threads that solve small problems often wait for the GIL, and extra ones keep the cores busy.
MAX_OVERSUBSCRIBED_SIZE, EXTRA_THREAD_COUNT = 64, 2

# Batches, in matrix entries: batch_size·size²
SATURATING_ENTRY_COUNT = 2**25
CPU_SATURATING_ENTRY_COUNT = 2**22  # when the accelerator plan runs on a CPU
MIN_SATURATING_BATCH_SIZE = 64  # for the factorizations of large matrices
MAX_BATCH_SIZE = 8192
CPU_BATCH_ENTRY_COUNT = 2**16
MAX_CPU_BATCHED_SIZE = 32
MIN_CPU_BATCHED_MATRICES = 64
RETRY_BATCH_DIVISOR = 8
USABLE_MEMORY_FRACTION = 0.5


@dataclass(frozen=True)
class ExecutionPlan:
    """How to run the paths of one job."""

    devices: tuple[jax.Device, ...]
    model: Model
    options: SolverOptions
    is_accelerated: bool  # selects the methods
    is_device_resident: bool  # or else every array outside the solver is a NumPy array
    is_batched: bool  # or else each thread solves one path at a time
    size: int  # the padded size of the full problem
    min_block_size: int | None = None  # None turns screening into blocks off
    lams_per_call: int = 1
    batch_size: int = 1
    matrices_per_chunk: int = 1
    thread_count: int = 1
    threads_per_path: int = 1  # each one solves every k-th λ

    @property
    def shard_count(self) -> int:
        """The number of devices that share one batch."""
        return len(self.devices) if self.is_batched and self.is_device_resident else 1

    @property
    def batch_alignment(self) -> int:
        """The divisor of every batch size: each device gets complete groups of the model."""
        return self.shard_count * self.model.group_size

    @property
    def retry_batch_size(self) -> int:
        """The number of failed elements that are retried in one call."""
        count = divide_rounding_up(self.batch_size, RETRY_BATCH_DIVISOR)
        return round_up(count, self.batch_alignment)

    def count_tasks_per_chunk(self, job: "JobSize") -> int:
        """Return the largest number of tasks that are solved together."""
        return max(self.matrices_per_chunk // job.matrices_per_task, 1)

    def get_bytes_per_group(self, size: int) -> int:
        """Return the peak memory of solving one group of the model at the padded `size`."""
        return self.model.group_size * devices.get_bytes_per_fit(
            self.model, size, self.options.dtype
        )

    def get_attempts(self, size: int) -> list[Attempt]:
        """Return the attempts, in order, for a problem or block of the padded `size`."""
        solver, dtype, platform = self.options.solver, self.options.dtype, self.devices[0].platform
        context = SolverContext(solver, dtype, size, platform, self.is_accelerated)
        return list(dict.fromkeys(self.model.get_attempts(context)))

    def halve_batch(self, min_matrix_count: int) -> "ExecutionPlan | None":
        """Return the plan to use after a failed allocation, or None if no plan is smaller."""
        batch_size = self.batch_size // 2 // self.batch_alignment * self.batch_alignment
        if batch_size < min_matrix_count * self.shard_count:
            if not self.is_batched or self.shard_count > 1:
                return None
            return replace(self, is_batched=False, batch_size=1, matrices_per_chunk=1)
        matrix_count = min(max(self.matrices_per_chunk // 2, min_matrix_count), batch_size)
        return replace(self, batch_size=batch_size, matrices_per_chunk=matrix_count)


class JobSize(NamedTuple):
    """The amount of work, from which a plan is sized."""

    task_count: int  # matrices for `glasso_path`, or splits for a sweep
    matrices_per_task: int = 1  # these are solved in the same batch
    bytes_per_task: int = 0  # of device memory, for computing a task's matrices
    is_sweep: bool = False  # on a CPU, a sweep's results must not depend on the batch size
    max_threads: int | None = None


def create_plan(problem: PathProblem, job: JobSize) -> ExecutionPlan:
    """Choose the plan. `JAXGLASSO_PLAN` overrides the choice that the device implies."""
    local_devices = tuple(devices.get_local_devices())
    if problem.options.dtype == "float64" and not devices.supports_float64(local_devices[0]):
        local_devices = (devices.select_device_for_dtype(local_devices[0], "float64"),)
    device, p = local_devices[0], problem.p
    plan_name = os.environ.get("JAXGLASSO_PLAN", "")
    if plan_name not in ("", "paths", "batched"):
        raise ValueError(f'JAXGLASSO_PLAN must be "paths" or "batched", not {plan_name!r}.')
    is_accelerated = plan_name == "batched" if plan_name else device.platform != "cpu"
    plan = ExecutionPlan(
        devices=local_devices,
        model=problem.model,
        options=problem.options,
        is_accelerated=is_accelerated,
        is_device_resident=is_accelerated and devices.supports_float64(device),
        is_batched=False,
        size=padding.get_padded_size(p, p, problem.use_tight_padding),
    )
    has_many_small_matrices = (
        p <= MAX_CPU_BATCHED_SIZE
        and job.task_count >= MIN_CPU_BATCHED_MATRICES
        and not problem.model.has_costly_fits
    )
    if is_accelerated and p <= MAX_BATCHED_SIZE:
        plan = _plan_accelerator_batches(plan, problem, job)
    elif not plan_name and has_many_small_matrices and not job.is_sweep:
        plan = _plan_cpu_batches(plan, problem, job)
    else:
        plan = _plan_single_paths(plan, problem)
        plan = replace(plan, threads_per_path=_count_threads_per_path(plan, problem, job))
    return replace(plan, thread_count=_count_threads(plan, job))


def _plan_accelerator_batches(
    plan: ExecutionPlan, problem: PathProblem, job: JobSize
) -> ExecutionPlan:
    """Fill each device with matrices or, if there are too few, with several λ of each."""
    plan, device = replace(plan, is_batched=True), plan.devices[0]
    if not problem.use_tight_padding and problem.batch_size is None:
        plan = replace(plan, devices=(device,))
    is_cpu, shard_count = device.platform == "cpu", plan.shard_count
    entry_count = CPU_SATURATING_ENTRY_COUNT if is_cpu else SATURATING_ENTRY_COUNT
    saturating_size = min(max(entry_count // plan.size**2, 1), MAX_BATCH_SIZE)
    usable_bytes = int(USABLE_MEMORY_FRACTION * devices.get_free_memory(device))
    max_size = min(
        max(saturating_size, MIN_SATURATING_BATCH_SIZE),
        usable_bytes
        // devices.get_bytes_per_fit(
            plan.model, plan.size, plan.options.dtype, plan.options.solver == "cd"
        ),
    )
    max_size = problem.batch_size or max(max_size, job.matrices_per_task) * shard_count

    max_tasks = min(max_size // job.matrices_per_task, usable_bytes // max(job.bytes_per_task, 1))
    task_count = get_even_chunk_size(job.task_count, max(max_tasks, 1))
    matrix_count = task_count * job.matrices_per_task
    max_lams = min(max_size, saturating_size * shard_count) // matrix_count
    batch_size = matrix_count * get_even_chunk_size(len(problem.lams), max(max_lams, 1))
    batch_size = max(problem.batch_size or batch_size, matrix_count)
    batch_size = round_up(batch_size, plan.batch_alignment)
    return replace(plan, batch_size=batch_size, matrices_per_chunk=matrix_count)


def _plan_cpu_batches(plan: ExecutionPlan, problem: PathProblem, job: JobSize) -> ExecutionPlan:
    """Batch small matrices, for which a call costs far more than a solve. A batch fits in cache."""
    size = padding.align_size(problem.p)
    batch_size = min(CPU_BATCH_ENTRY_COUNT // size**2, 2 ** (job.task_count.bit_length() - 1))
    return replace(
        plan, is_batched=True, size=size, batch_size=batch_size, matrices_per_chunk=batch_size
    )


def _plan_single_paths(plan: ExecutionPlan, problem: PathProblem) -> ExecutionPlan:
    if not problem.model.has_screening_rule:
        return plan
    if plan.is_accelerated:
        return replace(plan, min_block_size=MIN_ACCELERATOR_BLOCK_SIZE)
    if problem.p > (MAX_UNSCREENED_PATH_SIZE if problem.use_tight_padding else MIN_CPU_BLOCK_SIZE):
        return replace(plan, min_block_size=MIN_CPU_BLOCK_SIZE)
    if problem.model.has_costly_fits:
        return plan
    # A call with few fits shares the programs of screened blocks, which solve one λ.
    shares_block_programs = plan.size >= MIN_CPU_BLOCK_SIZE and not problem.use_tight_padding
    lam_count = max(ENTRIES_PER_CALL // plan.size**2, MIN_LAMS_PER_CALL)
    return replace(plan, lams_per_call=1 if shares_block_programs else lam_count)


def _count_threads_per_path(plan: ExecutionPlan, problem: PathProblem, job: JobSize) -> int:
    """Divide a single large path among the cores. Longer steps in λ cost a few more iterations."""
    is_single_path = job.task_count * job.matrices_per_task == problem.model.group_size
    # Below MIN_SIZE_FOR_CD every fit uses Newton, whose products XLA divides among the cores.
    min_size, min_lam_count = (
        (0, 1) if problem.model.has_costly_fits else (MIN_SIZE_FOR_CD, MIN_LAMS_PER_THREAD)
    )
    is_large = min_size <= problem.p <= MIN_SIZE_FOR_THREADED_BLAS
    is_on_cpu = plan.devices[0].platform == "cpu" and not plan.is_accelerated
    if not (is_on_cpu and is_single_path and is_large):
        return 1
    count = min(job.max_threads or devices.get_cpu_count(), len(problem.lams) // min_lam_count)
    return max(min(count, _count_threads_in_memory(plan)), 1)


def _count_threads(plan: ExecutionPlan, job: JobSize) -> int:
    """Return how many chunks are solved at the same time."""
    tasks_per_chunk = plan.count_tasks_per_chunk(job)
    limit = min(
        divide_rounding_up(job.task_count, tasks_per_chunk), job.max_threads or job.task_count
    )
    if limit == 1 or plan.shard_count > 1:
        return 1
    if plan.is_accelerated or plan.devices[0].platform != "cpu":
        return min(limit, len(plan.devices))
    count = max(devices.get_cpu_count(), len(plan.devices))
    if count == os.cpu_count():  # extra threads must not exceed a limit that the caller set
        if plan.model.has_costly_fits and limit < 2 * count:
            count = limit  # the paths are long, so none should wait for a second round
        elif plan.size <= MAX_OVERSUBSCRIBED_SIZE and not plan.is_batched:
            count += EXTRA_THREAD_COUNT
    return max(1, min(limit, _count_threads_in_memory(plan), count))


def _count_threads_in_memory(plan: ExecutionPlan) -> int:
    group_count = divide_rounding_up(plan.batch_size, plan.model.group_size)
    return devices.get_free_memory(plan.devices[0]) // (
        group_count * plan.get_bytes_per_group(plan.size)
    )

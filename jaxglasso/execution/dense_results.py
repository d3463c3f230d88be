"""Dense solutions for a stack of matrices, assembled on the backend that solved them."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxglasso.execution import devices
from jaxglasso.execution.backend import Backend, HostBackend
from jaxglasso.execution.executor import PathExecutor
from jaxglasso.execution.plan import ExecutionPlan, JobSize
from jaxglasso.execution.problem import PathProblem
from jaxglasso.execution.solved_batch import SolvedBatch
from jaxglasso.solvers.solution import Solution, Status, has_no_solution
from jaxglasso.utils import validation
from jaxglasso.utils.array_types import AnyArray, Indices
from jaxglasso.utils.matrices import (
    get_diagonal,
    get_namespace,
    matmul_highest_precision,
    sum_entries,
)

MAX_HOST_VALIDATED_ENTRIES = 2**22  # NumPy checks this many faster than a program compiles
MAX_ROUNDING_GAP = 1e-4  # that rounding a float64 precision to float32 may add to the duality gap
MIN_FLOAT32_VARIANCE, MAX_FLOAT32_VARIANCE = 1e-25, 1e25
FLOAT32_MANTISSA_BITS = 24
MEMORY_REMEDY = "Use fewer variables or fewer λ at a time; jaxglasso.select streams its fits."


def solve_dense(S: Any, problems: Sequence[PathProblem], shape: tuple[int, ...]) -> Solution:
    """Validate `S`, and solve each of its matrices at the λ of all `problems`, in that order.

    The leading axes of the result have `shape`. Its matrices stay on the backend of the plan.
    """
    p, lam_count = problems[0].p, sum(len(problem.lams) for problem in problems)
    model = problems[0].model
    job = JobSize(math.prod(shape) // (lam_count * model.group_size), model.group_size)
    executors = [PathExecutor(problem, job) for problem in problems]
    backend = executors[0].backends[0]
    buffer = _DenseResultBuffer(backend, shape, p, problems[0].options.dtype, model.has_auxiliary)
    matrices = _upload_and_validate(backend, S, problems)
    offsets = np.cumsum([0, *(len(problem.lams) for problem in problems)])
    for executor, offset in zip(executors, offsets, strict=False):
        _solve_into_buffer(
            executor, matrices, buffer, offset + lam_count * np.arange(len(matrices))
        )
    return buffer.create_solution()


def _solve_into_buffer(
    executor: PathExecutor, matrices: AnyArray, buffer: "_DenseResultBuffer", offsets: Indices
) -> None:
    groups = np.arange(len(matrices)).reshape(-1, executor.job.matrices_per_task)

    def solve_chunk(plan: ExecutionPlan, tasks: Sequence[int]) -> None:
        with executor.acquire_backend() as backend:
            for batch in executor.solve_paths(plan, backend, matrices, groups[list(tasks)].ravel()):
                indices = offsets[batch.matrix_indices] + batch.lam_indices
                buffer.write_batch(batch, np.where(batch.lam_indices >= 0, indices, -1))

    for _ in executor.map_chunks(solve_chunk, range(len(groups))):
        pass


def _upload_and_validate(backend: Backend, S: Any, problems: Sequence[PathProblem]) -> AnyArray:
    """Return `S` as a stack on `backend`. A device sends back only an invalid matrix."""
    is_on_host, p = isinstance(backend, HostBackend), problems[0].p
    if is_on_host or not (isinstance(S, jax.Array) and S.dtype in (np.float32, np.float64)):
        S = validation.convert_to_real_array(S, "S")
    if not is_on_host:
        devices.check_device_memory(backend.device, S.nbytes, "Holding S", "Pass fewer matrices.")
    matrices = backend.upload_arrays(stack := S.reshape(-1, p, p))
    if isinstance(stack, np.ndarray) and (is_on_host or stack.size <= MAX_HOST_VALIDATED_ENTRIES):
        validation.validate_covariance(stack)
        variance = get_diagonal(stack)
    else:
        is_valid, variance = backend.fetch_arrays(
            backend.call_function(_inspect_matrices, matrices)
        )
        if not is_valid.all():
            validation.validate_covariance(backend.fetch_arrays(matrices[int(is_valid.argmin())]))
    for problem in problems:
        lam, weights = problem.lams.min(), problem.weights
        validation.check_positive_variance(variance + lam * weights.diagonal)
        off_diagonal = weights.off_diagonal
        if problem.model.group_size > 1:  # the second penalty can suffice for a solution
            continue
        if np.isfinite(off_diagonal).all() if lam == 0 else not off_diagonal.any():
            for matrix in np.asarray(S).reshape(-1, p, p):
                validation.check_invertible(matrix, lam * weights.diagonal)
    return matrices


def _inspect_matrices(matrices: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Return whether each matrix passes `validate_covariance`, and its diagonal."""
    is_asymmetric = validation.find_asymmetric_entries(matrices, slice(None), slice(None))
    variance = get_diagonal(matrices)
    return ~is_asymmetric.any(axis=(-2, -1)) & (variance >= 0).all(axis=-1), variance


class _DenseResultBuffer:
    """Results of shape (*shape, p, p), which any thread can write a batch to."""

    def __init__(
        self, backend: Backend, shape: tuple[int, ...], p: int, dtype: str, has_auxiliary: bool
    ) -> None:
        count, fields = math.prod(shape), Solution._fields[: 2 + has_auxiliary]
        devices.check_device_memory(
            backend.device,
            len(fields) * count * p**2 * np.dtype(dtype).itemsize,
            f"Holding {count:,} dense result(s) for {p:,} variables",
            MEMORY_REMEDY,
        )
        self._backend, self._shape, self._dtype = backend, shape, dtype
        self._variables, self._lock = np.arange(p), threading.Lock()
        self._matrices = {field: backend.create_full((*shape, p, p), 0, dtype) for field in fields}
        self._scalars = {
            "log_det": np.zeros(count),
            "gap": np.zeros(count, dtype),
            "n_iter": np.zeros(count, np.int32),
            "status": np.zeros(count, np.int32),
        }

    def write_batch(self, batch: SolvedBatch, indices: Indices) -> None:
        """Store element k of `batch` at the flat index indices[k], unless that is −1."""
        is_used = indices >= 0
        with np.errstate(over="ignore"):
            for field, values in self._scalars.items():
                values[indices[is_used]] = getattr(batch, field)[is_used]
        with self._lock:
            if self._dtype == "float32" and self._requires_float64(batch):
                self._promote_to_float64()
            for field, target in self._matrices.items():
                self._matrices[field] = batch.write_matrices(
                    self._backend, field, self._variables, target, indices
                )
            if (is_missing := is_used & has_no_solution(batch.status)).any():
                self._write_nan(np.where(is_missing, indices, -1))

    def _promote_to_float64(self) -> None:
        self._dtype = "float64"
        for field in self._matrices:
            task, byte_count = "Converting the results to float64", 2 * self._matrices[field].nbytes
            devices.check_device_memory(self._backend.device, byte_count, task, MEMORY_REMEDY)
            self._matrices[field] = self._backend.call_function(
                _convert_to_float64, self._matrices[field]
            )

    def _write_nan(self, indices: Indices) -> None:
        """Mark the results of problems that have no solution."""
        backend, variables = self._backend, self._variables
        source = backend.create_full((len(indices), *[len(variables)] * 2), np.nan, self._dtype)
        for field, target in self._matrices.items():
            self._matrices[field] = backend.copy_blocks(
                target, indices, variables, source, variables
            )

    def _requires_float64(self, batch: SolvedBatch) -> bool:
        """Return whether rounding a certified fit to float32 would invalidate its certificate."""
        backend, is_converged = self._backend, batch.status == Status.CONVERGED
        if (
            batch.variance is not None
            and not _is_in_float32_range(batch.variance[is_converged]).all()
        ):
            return True
        return any(
            not backend.fetch_arrays(backend.call_function(_is_rounding_safe, *solution[:2]))[
                is_converged
            ].all()
            for _, solution in batch.blocks
            if solution.precision.dtype == np.float64
        )

    def create_solution(self) -> Solution:
        """Return the results."""
        scalars = {field: values.reshape(self._shape) for field, values in self._scalars.items()}
        return Solution(**{"auxiliary": None} | self._matrices, **scalars, step_count=None)


def _is_in_float32_range(variance: AnyArray) -> AnyArray:
    return ((variance > MIN_FLOAT32_VARIANCE) & (variance < MAX_FLOAT32_VARIANCE)).all(axis=-1)


def _is_rounding_safe(precision: AnyArray, covariance: AnyArray) -> AnyArray:
    xp = get_namespace(precision)
    # XLA can remove a pair of conversions as excess precision, so the mantissa is rounded instead.
    mantissa, exponent = xp.frexp(precision)
    rounded = xp.ldexp(
        xp.round(mantissa * 2**FLOAT32_MANTISSA_BITS) / 2**FLOAT32_MANTISSA_BITS, exponent
    )
    error = matmul_highest_precision(covariance, rounded - precision)
    added_gap = sum_entries(error * error.mT) / 2
    return (added_gap < MAX_ROUNDING_GAP) & _is_in_float32_range(get_diagonal(covariance))


def _convert_to_float64(matrices: AnyArray) -> AnyArray:
    return matrices.astype("float64")

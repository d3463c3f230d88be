"""The pipeline for one chunk of splits: correlations, paths, statistics and dispatch to workers.

With a device-resident plan the samples are uploaded once, a split is an array of row indices, and
only statistics and edge buffers return to the host.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial

from jaxglasso.execution.backend import Backend
from jaxglasso.execution.batch_scoring import score_batch
from jaxglasso.execution.edge_transfer import fetch_edges
from jaxglasso.execution.executor import PathExecutor
from jaxglasso.execution.plan import ExecutionPlan
from jaxglasso.execution.solved_batch import SolvedBatch
from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.networks.partition import MAX_SEED
from jaxglasso.solvers.solution import Status
from jaxglasso.sweep.dispatcher import NetworkDispatcher
from jaxglasso.sweep.job import SweepJob
from jaxglasso.sweep.process_pool import ScoringPool
from jaxglasso.sweep.sources import ResampledCorrelations
from jaxglasso.utils.array_types import AnyArray, Indices, Record
from jaxglasso.utils.random import create_generator

INFOMAP_STREAM = 1  # the key of a split's random stream for Infomap's seed

StatisticKey = tuple[str, str]  # the name of a scorer, and a key of its result


class SweepPipeline:
    """Turns chunks of splits into records. Several threads can use one pipeline."""

    def __init__(self, job: SweepJob, executor: PathExecutor, pool: ScoringPool) -> None:
        self._job, self._executor, self._pool = job, executor, pool
        scorers = job.scorers.items()
        self._fit_scorers = {
            name: _convert_to_pytree(scorer.score_fits)
            for name, scorer in scorers
            if scorer.score_fits
        }
        self._network_scorers = {
            name: scorer.score_networks for name, scorer in scorers if scorer.score_networks
        }
        self._part_count = job.source.part_count
        self._uploads: dict[tuple[Backend, str], Any] = {}

    def process_chunk(self, plan: ExecutionPlan, splits: Sequence[int]) -> list[tuple[int, Record]]:
        """Return each split with its record."""
        job, source = self._job, self._job.source
        # On a device, the last chunk is padded so that it runs the same programs.
        stride = (
            plan.count_tasks_per_chunk(self._executor.job)
            if plan.is_device_resident
            else len(splits)
        )
        padded_splits = [*splits, *[splits[-1]] * (stride - len(splits))]
        is_deferred = plan.is_device_resident and job.supports_device_correlations
        host_matrices = None if is_deferred else source.compute_on_host(padded_splits)
        parts = np.arange(job.solved_part_count)
        stride *= (group_size := job.problem.model.group_size)
        matrix_indices = (stride * parts[:, None] + np.arange(group_size * len(splits))).ravel()
        sample_counts = source.count_samples(padded_splits) if job.uses_sample_counts else None
        statistics = _ChunkStatistics(job, len(splits), sample_counts)
        dispatcher = self._create_dispatcher(splits)

        with self._executor.acquire_backend() as backend:
            if is_deferred:
                assert isinstance(source, ResampledCorrelations)
                source = source._replace(
                    columns=self._upload_once(backend, "columns", source.columns)
                )
                matrices = source.defer_to_device(padded_splits, backend, plan.shard_count)
            else:
                matrices = backend.upload_arrays(host_matrices)
            start = job.warm_starts[splits[0]] if job.warm_starts and len(splits) == 1 else None
            arguments = matrices, matrix_indices, start, sample_counts
            for batch in self._executor.solve_paths(plan, backend, *arguments):
                self._reduce_batch(plan, backend, batch, stride, statistics, dispatcher)
                matrices = batch.matrices
            batch = None  # frees its solutions while the workers finish

        for keys, scores in dispatcher.collect_scores():
            statistics.store_values(keys, scores)
        self._score_partitions(
            backend, matrices if is_deferred else host_matrices, stride, statistics
        )
        records = statistics.create_records()
        return list(zip(splits, map(job.format_record or dict, records), strict=True))

    def _upload_once(self, backend: Backend, name: str, tree: Any) -> Any:
        if (backend, name) not in self._uploads:
            self._uploads[backend, name] = backend.upload_arrays(tree)
        return self._uploads[backend, name]

    def _create_dispatcher(self, splits: Sequence[int]) -> NetworkDispatcher:
        job = self._job
        seeds = [
            create_generator(job.seed, split, INFOMAP_STREAM).integers(MAX_SEED)
            for split in (splits if self._network_scorers else [])
        ]
        return NetworkDispatcher(
            self._pool,
            self._network_scorers,
            np.array(seeds),
            job.solved_part_count,
            job.scored_lam_count,
        )

    def _reduce_batch(
        self,
        plan: ExecutionPlan,
        backend: Backend,
        batch: SolvedBatch,
        stride: int,
        statistics: "_ChunkStatistics",
        dispatcher: NetworkDispatcher,
    ) -> None:
        """Store the statistics of a batch of fits, and submit their edges to the workers."""
        p, is_used = self._job.problem.p, batch.lam_indices >= 0
        parts, positions = np.divmod(batch.matrix_indices, stride)
        keys = np.column_stack([positions, batch.lam_indices])
        if statistics.selected_lams is not None:
            lams = self._job.problem.lams[batch.lam_indices[is_used]]
            statistics.selected_lams[positions[is_used], 0, parts[is_used]], keys[:, 1] = lams, 0
        is_converged = is_used & (batch.status == Status.CONVERGED)
        statistics.is_converged[parts[is_used], *keys[is_used].T] = is_converged[is_used]
        precision = batch.get_matrices(
            backend, "precision", np.arange(p), plan.size, plan.options.dtype
        )
        if self._network_scorers:
            buffer = fetch_edges(backend, precision, p, is_converged, self._job.threshold)
            buffer = buffer._replace(offsets=buffer.offsets[np.append(True, is_used)])
            dispatcher.add_networks(buffer, parts[is_used], keys[is_used])
        is_training = is_used & (parts == 0)
        if self._fit_scorers and is_training.any():
            assert statistics.sample_counts is not None
            scorer = Partial(_score_fits, self._upload_once(backend, "scorers", self._fit_scorers))
            indices = (self._part_count - 1) * stride + positions
            scores = score_batch(
                plan, backend, scorer, batch, precision, statistics.sample_counts, indices
            )
            scores = {key: value[is_training] for key, value in scores.items()}
            statistics.store_values(keys[is_training], scores)

    def _score_partitions(
        self, backend: Backend, matrices: AnyArray, stride: int, statistics: "_ChunkStatistics"
    ) -> None:
        """Replace "labels" by their scores, which are computed where `matrices` is."""
        indices = (self._part_count - 1) * stride + np.arange(stride)
        for name, scorer in self._job.scorers.items():
            if scorer.score_partitions is None:
                continue
            function, labels = scorer.score_partitions, statistics.values.pop((name, "labels"))
            if isinstance(matrices, np.ndarray):
                rows = [function(row, matrices[i]) for row, i in zip(labels, indices, strict=False)]
                scores = {key: np.stack([row[key] for row in rows]) for key in rows[0]}
            else:
                padded_labels = np.resize(labels.astype(np.int32), (stride, *labels.shape[1:]))
                arguments = _convert_to_pytree(function), padded_labels, matrices, indices
                scores = backend.fetch_arrays(backend.call_function(_map_over_splits, *arguments))
            statistics.values |= {(name, key): rows[: len(labels)] for key, rows in scores.items()}


class _ChunkStatistics:
    """Arrays with the leading axes (splits, λ), which are filled as results arrive."""

    def __init__(self, job: SweepJob, split_count: int, sample_counts: Indices | None) -> None:
        self._group_size, part_count = job.problem.model.group_size, job.solved_part_count
        row_count = split_count * self._group_size
        self.sample_counts = sample_counts
        self.is_converged = np.zeros((part_count, row_count, job.scored_lam_count), bool)
        is_selected = job.problem.ebic_gamma is not None
        self.selected_lams = np.zeros((row_count, 1, part_count)) if is_selected else None
        self.values: dict[StatisticKey, np.ndarray] = {}

    def store_values(self, keys: np.ndarray, values: dict[StatisticKey, np.ndarray]) -> None:
        for key, rows in values.items():
            if key not in self.values:
                self.values[key] = np.zeros(
                    self.is_converged.shape[1:] + rows.shape[1:], rows.dtype
                )
            dtype = np.promote_types(self.values[key].dtype, rows.dtype)
            self.values[key] = self.values[key].astype(dtype, copy=False)
            self.values[key][*keys.T] = rows

    def create_records(self) -> list[Record]:
        is_converged = self.is_converged[:, :: self._group_size]
        columns: dict[str, Any] = {"converged": is_converged.all(axis=0)}
        for (name, key), rows in self.values.items():
            if self._group_size > 1:
                rows = rows.reshape(-1, self._group_size, *rows.shape[1:]).swapaxes(1, 2)
            columns[f"{name}.{key}"] = rows
        columns["unconverged"] = (~is_converged).sum(axis=(0, 2))
        if self.selected_lams is not None:
            columns["lam"] = self.selected_lams
        return [
            {key: rows[position, ...] for key, rows in columns.items()}
            for position in range(is_converged.shape[1])
        ]


def _convert_to_pytree(function: Callable) -> Partial:
    """Make the bound arguments of `function` inputs of a program, so that they do not recompile."""
    if isinstance(function, functools.partial):
        return Partial(function.func, *function.args, **function.keywords)
    return Partial(function)


def _score_fits(scorers: dict[str, Partial], fits: FitBatch) -> dict[StatisticKey, AnyArray]:
    return {
        (name, key): value
        for name, scorer in scorers.items()
        for key, value in scorer(fits).items()
    }


def _map_over_splits(
    function: Partial, labels: jax.Array, matrices: jax.Array, indices: jax.Array
) -> dict[str, jax.Array]:
    return jax.vmap(function)(labels, matrices[indices])

"""The sweep runner: it resumes from a checkpoint, and runs splits locally or on a cluster."""

from contextlib import closing, nullcontext
from typing import Any, NamedTuple

from jaxglasso.sweep.checkpoint import Checkpoint
from jaxglasso.sweep.checkpoint_writer import CheckpointWriter
from jaxglasso.sweep.dask_cluster import map_on_cluster
from jaxglasso.sweep.job import SweepJob
from jaxglasso.sweep.local_run import run_locally, run_on_dask_worker
from jaxglasso.sweep.progress import ProgressReporter
from jaxglasso.utils.array_types import Record


class SweepOptions(NamedTuple):
    """Where a sweep runs and what it reports. None of this changes its result."""

    checkpoint: Checkpoint | None = None
    client: Any = None
    progress: bool = True


def run_sweep(job: SweepJob, split_count: int, options: SweepOptions) -> list[Record]:
    """Return the record of each split."""
    checkpoint = options.checkpoint
    store = checkpoint.get_split_store(job) if checkpoint else None
    records = store.load_records(split_count) if store else {}
    splits = [split for split in range(split_count) if split not in records]
    if splits:
        if options.client is None:
            results = run_locally(job, splits)
        else:
            results = map_on_cluster(options.client, run_on_dask_worker, job, splits)
        reporter = ProgressReporter(split_count, len(records), options.progress)
        writer = CheckpointWriter(store) if store else None
        with reporter, closing(results), writer or nullcontext():
            for split, record in results:
                records[split] = record
                if writer:
                    writer.submit_record(split, record)
                reporter.count_split()
    return [records[split] for split in range(split_count)]

"""Damaged split files, and background writes in groups."""

import io
import threading

import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.sweep import checkpoint_writer, split_store
from jaxglasso.sweep.archives import decode_arrays
from jaxglasso.sweep.checkpoint_writer import CheckpointWriter
from jaxglasso.sweep.dataset import prepare_dataset
from jaxglasso.sweep.job import SweepJob
from jaxglasso.sweep.options import Options
from jaxglasso.sweep.split_store import SplitStore
from jaxglasso.sweep.splitters import HalfSplitter
from jaxglasso.utils.filesystem import list_names

LAMS = np.array([0.1, 0.3, 0.9])


def create_record(split):
    statistics = {"a.score": LAMS + split, "a.count": np.arange(3), "converged": np.ones(3, bool)}
    return statistics | {"unconverged": np.array(0)}


@pytest.fixture
def job(planted):
    dataset = prepare_dataset(planted.X, Options(covariance="pearson", penalize_diagonal=True))
    source = dataset.create_source(HalfSplitter())
    return SweepJob("halves", dataset.create_problem(LAMS), source, {"a": jg.Scorer()})


@pytest.fixture
def remote_store(job, tmp_path):
    return SplitStore(f"memory://{tmp_path.name}/halves", job)


def test_each_corrupt_byte_raises_value_error_or_changes_nothing():
    arrays, buffer = {"a": np.arange(3.0), "b": np.array(1), "c": np.ones(2, bool)}, io.BytesIO()
    np.savez(buffer, **arrays)
    for offset in range(buffer.tell()):
        for mask in (0x01, 0x08, 0xFF):
            content = bytearray(buffer.getvalue())
            content[offset] ^= mask
            try:
                decoded = decode_arrays(bytes(content))
            except ValueError:
                continue
            np.testing.assert_equal(decoded, arrays)


def test_corrupt_shape_of_a_large_array_is_detected():
    np.savez(buffer := io.BytesIO(), a=np.zeros(9000))
    with pytest.raises(ValueError, match="CRC"):
        decode_arrays(buffer.getvalue().replace(b"(9000,)", b"(1000,)"))


@pytest.mark.parametrize(
    "changes",
    [
        {"lams": None},
        {"unconverged": None},
        {"converged": None},
        {"a.count": None},
        {"a.score": np.zeros(2)},
        {"lams": LAMS / 2},
    ],
    ids=str,
)
def test_valid_archive_with_other_keys_or_shapes_counts_as_missing(job, tmp_path, changes):
    store = SplitStore(tmp_path, job)
    store.save_records({0: create_record(0)})
    arrays = create_record(1) | {"lams": LAMS} | changes
    np.savez(tmp_path / "split-000001.npz", **{k: v for k, v in arrays.items() if v is not None})
    np.save(tmp_path / "array.npy", LAMS)
    (tmp_path / "array.npy").rename(tmp_path / "split-000002.npz")
    assert list(store.load_records(3)) == [0]


def test_resuming_reads_only_listed_files(remote_store, monkeypatch):
    for splits in ([0], [1, 2, 5000], [9000]):
        remote_store.save_records({split: create_record(split) for split in splits})
    locations, read_bytes = [], split_store.read_bytes
    monkeypatch.setattr(
        split_store,
        "read_bytes",
        lambda location: locations.append(location) or read_bytes(location),
    )
    expected = {split: create_record(split) for split in range(3)}
    np.testing.assert_equal(remote_store.load_records(4000), expected)
    assert len(locations) == 2


@pytest.mark.parametrize("exception_type", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize(("max_group_bytes", "expected_sizes"), [(2**20, [1, 8]), (200, [1, 4, 4])])
def test_records_that_arrive_during_a_write_are_grouped_and_flushed(
    remote_store, monkeypatch, exception_type, max_group_bytes, expected_sizes
):
    is_writing, can_write, sizes = threading.Event(), threading.Event(), []
    save_records = remote_store.save_records

    def save_when_allowed(records):
        is_writing.set()
        assert can_write.wait(60)
        sizes.append(len(records))
        save_records(records)

    monkeypatch.setattr(checkpoint_writer, "MAX_GROUP_BYTES", max_group_bytes)
    monkeypatch.setattr(remote_store, "save_records", save_when_allowed)
    with pytest.raises(exception_type), CheckpointWriter(remote_store) as writer:
        for split in range(9):
            writer.submit_record(split, create_record(split))
            assert is_writing.wait(60)
        can_write.set()
        raise exception_type
    assert sizes == expected_sizes and len(list_names(remote_store.directory)) == len(sizes)
    expected = {split: create_record(split) for split in range(9)}
    np.testing.assert_equal(remote_store.load_records(9), expected)


def test_failed_uploads_warn_once_and_do_not_block(remote_store, monkeypatch):
    def raise_connection_error(*_, **__):
        raise RuntimeError("connection reset")

    monkeypatch.setattr(checkpoint_writer, "MAX_PENDING_RECORDS", 2)
    monkeypatch.setattr(
        "fsspec.implementations.memory.MemoryFileSystem.pipe_file", raise_connection_error
    )
    with (
        pytest.warns(RuntimeWarning, match="could not be checkpointed.*connection reset") as caught,
        CheckpointWriter(remote_store) as writer,
    ):
        for split in range(20):
            writer.submit_record(split, create_record(split))
    assert len(caught) == 1

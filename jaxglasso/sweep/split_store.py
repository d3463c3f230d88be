"""The split files of one sweep over one grid. docs/formats.md describes the format."""

import hashlib
import io
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from jaxglasso.sweep.archives import decode_arrays, decode_members
from jaxglasso.sweep.job import SweepJob
from jaxglasso.utils.array_types import Record
from jaxglasso.utils.atomic_write import atomic_write, write_bytes
from jaxglasso.utils.errors import emit_warning
from jaxglasso.utils.filesystem import (
    Location,
    create_directory,
    get_local_path,
    join_location,
    list_names,
    read_bytes,
)

SPLIT_NAME_PATTERN = re.compile(r"split-(\d{6,})\.npz")
GROUP_NAME_PATTERN = re.compile(r"group-(\d{6,})-[0-9a-f]+\.zip")  # the smallest split index
GROUP_HASH_LENGTH = 16
REMOTE_READ_THREAD_COUNT = 16
OTHER_KEYS = ("unconverged", "lam")  # of a record, beside the statistics
LAM_RELATIVE_TOL = 1e-6  # the directory's hash covers 8 digits of each λ


class SplitStore:
    """The records of `job`: a file for each split, and on an object store also for groups."""

    def __init__(self, directory: Location, job: SweepJob) -> None:
        self.directory, self.is_remote, self._job = directory, not get_local_path(directory), job

    def load_records(self, split_count: int) -> dict[int, Record]:
        """Return the stored records below `split_count`. A damaged record counts as missing."""
        try:
            stored_names = list_names(self.directory)
        except OSError as error:
            message = f"The checkpoint could not be listed ({error}); its splits are recomputed."
            emit_warning(message, RuntimeWarning)
            return {}
        names = [name for name in sorted(stored_names) if _get_min_split(name) < split_count]
        with ThreadPoolExecutor(REMOTE_READ_THREAD_COUNT if self.is_remote else 1) as executor:
            items = [item for items in executor.map(self._read_file, names) for item in items]
        expected_keys = {key for _, record in items for key in record}
        return {
            split: record
            for split, record in items
            if split < split_count and record.keys() == expected_keys
        }

    def save_records(self, records: dict[int, Record]) -> None:
        """Write `records` as one file: a split file, or a zip archive of several split files."""
        members = {
            f"split-{split:06d}.npz": self._encode_record(records[split])
            for split in sorted(records)
        }
        create_directory(self.directory)
        if len(members) == 1:
            name, content = members.popitem()
            write_bytes(join_location(self.directory, name), content, fsync=False)
            return
        digest = hashlib.sha256(" ".join(members).encode()).hexdigest()[:GROUP_HASH_LENGTH]
        location = join_location(self.directory, f"group-{min(records):06d}-{digest}.zip")
        with atomic_write(location) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    def _encode_record(self, record: Record) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, lams=self._job.problem.lams, **record)
        return buffer.getvalue()

    def _read_file(self, name: str) -> list[tuple[int, Record]]:
        """Return the valid records of a split file or a group, each with its split."""
        items = []
        with suppress(OSError, ValueError):
            content = read_bytes(join_location(self.directory, name))
            members = decode_members(content) if name.endswith(".zip") else {name: content}
            for member_name, member in members.items():
                match, record = SPLIT_NAME_PATTERN.fullmatch(member_name), decode_arrays(member)
                if match and self._is_valid(record.pop("lams", np.zeros(0)), record):
                    items.append((int(match[1]), record))
        return items

    def _is_valid(self, lams: np.ndarray, record: Record) -> bool:
        """Test whether a decoded file has the grid, the keys and the shapes of this job."""
        job, expected_lams = self._job, self._job.problem.lams
        if "unconverged" not in record or lams.shape != expected_lams.shape:
            return False
        if not np.allclose(lams, expected_lams, rtol=LAM_RELATIVE_TOL):
            return False
        if job.format_record:  # the keys and shapes are the job's own
            return True
        statistics = {key: value for key, value in record.items() if key not in OTHER_KEYS}
        prefixes = {key.partition(".")[0] for key in statistics}
        has_lam_axis = all(
            value.shape[:1] == (job.scored_lam_count,) for value in statistics.values()
        )
        return has_lam_axis and prefixes == {"converged", *job.scorers}


def _get_min_split(name: str) -> float:
    """Return the smallest split index in the file `name`, or infinity if it holds no splits."""
    match = SPLIT_NAME_PATTERN.fullmatch(name) or GROUP_NAME_PATTERN.fullmatch(name)
    return int(match[1]) if match else np.inf

"""The identity and the directories of a checkpoint. docs/formats.md describes the format.

No lock is needed: every file is written atomically, and its path holds a hash of everything that
determines its content, so two jobs that write one path write the same content.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxglasso.sweep.job import SweepJob
from jaxglasso.sweep.split_store import SplitStore
from jaxglasso.utils.atomic_write import write_bytes
from jaxglasso.utils.errors import DataWarning, emit_warning
from jaxglasso.utils.filesystem import Location, create_directory, join_location, read_bytes

FORMAT_NAME = "jaxglasso checkpoint"
FORMAT_VERSION = 1
MANIFEST_NAME = "checkpoint.json"
RECOMPUTED_NAME = "recomputed"
DIRECTORY_HASH_LENGTH = 16


def compute_digest(array: np.ndarray) -> str:
    """Hash the shape and the values, as little-endian float64 in row order."""
    values = np.ascontiguousarray(array, "<f8") + 0.0  # replaces −0.0 by 0.0
    values[np.isnan(values)] = np.nan  # gives every NaN the same bits
    return f"{'x'.join(map(str, array.shape))} sha256:{hashlib.sha256(values.data).hexdigest()}"


class Checkpoint(NamedTuple):
    """A directory for one `identity`: the data and every setting that determines a split."""

    directory: Location
    identity: dict[str, Any]

    def get_split_store(self, job: SweepJob) -> SplitStore:
        """Return the store for the grid of `job`. Each extension of a grid has its own store."""
        second_lams = [] if job.problem.second_lams is None else job.problem.second_lams
        lams = [f"{lam:.8g}" for lam in (*job.problem.lams, *second_lams)]
        key = json.dumps([self.identity, lams], sort_keys=True)
        name = f"{job.label}-{hashlib.sha256(key.encode()).hexdigest()[:DIRECTORY_HASH_LENGTH]}"
        return SplitStore(join_location(self.directory, name), job)


def open_checkpoint(
    directory: Location, identity: dict[str, Any], former_values: Mapping[str, Any]
) -> Checkpoint:
    """Create the checkpoint of `identity`, or check that the existing one matches it.

    `former_values` are the entries that an earlier release stored for the same call. A checkpoint
    that differs only by them keeps its files, and the new one is a subdirectory of it.
    """
    identity, stored = json.loads(json.dumps(identity)), read_identity(directory)
    if stored is None:
        create_directory(directory)
        content = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "identity": identity}
        write_bytes(join_location(directory, MANIFEST_NAME), json.dumps(content, indent=1).encode())
        return Checkpoint(directory, identity)
    keys = [key for key in sorted(stored | identity) if stored.get(key) != identity.get(key)]
    if not keys:
        return Checkpoint(directory, identity)
    differences = "; ".join(
        f"{key} is {identity.get(key)} in this call and {stored.get(key)} in the checkpoint"
        for key in keys
    )
    if any(key not in former_values or stored.get(key) != former_values[key] for key in keys):
        raise ValueError(
            f"The checkpoint {directory} was made from other data or settings: {differences}. "
            "Use another directory, or the same settings."
        )
    subdirectory = join_location(directory, RECOMPUTED_NAME)
    if read_identity(subdirectory) is None:
        warn_about_recomputation(directory, differences)
    return open_checkpoint(subdirectory, identity, {})


def warn_about_recomputation(directory: Location, reason: str) -> None:
    """Say that the splits in `directory` are kept, but not used."""
    emit_warning(
        f"The checkpoint {directory} predates a correction of the method: {reason}. Its files are "
        "kept, and this run recomputes the splits in a subdirectory.",
        DataWarning,
    )


def read_identity(directory: Location) -> dict[str, Any] | None:
    """Return the identity in the manifest of `directory`, or None if there is no manifest."""
    manifest = join_location(directory, MANIFEST_NAME)
    try:
        content = json.loads(read_bytes(manifest))
        version, identity = content["version"], dict(content["identity"])
    except FileNotFoundError:
        return None
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise ValueError(
            f"{manifest} is corrupt, or is not a jaxglasso checkpoint. Delete that one file to "
            "resume: the finished splits are kept, and only matching ones are used."
        ) from None
    if version != FORMAT_VERSION:
        raise ValueError(f"{manifest} has format version {version}; upgrade jaxglasso to read it.")
    return identity

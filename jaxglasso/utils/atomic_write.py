"""Atomic file writes: a reader sees either the complete file or no new file."""

import io
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from jaxglasso.utils.filesystem import (
    Location,
    delete_file,
    get_local_path,
    open_filesystem,
    read_bytes,
)


@contextmanager
def atomic_write(location: Location, fsync: bool = True) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `location` when the block exits without an exception."""
    path = get_local_path(location)
    if path is None:
        # An object appears only when its upload is complete, so it needs no temporary name.
        yield (buffer := io.BytesIO())
        with open_filesystem(location) as (filesystem, key):
            filesystem.pipe_file(key, buffer.getvalue())
        return
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with temporary_path.open("wb") as file:
            yield file
            if fsync:
                file.flush()
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_bytes(location: Location, content: bytes, fsync: bool = True) -> None:
    """Replace the file at `location` atomically."""
    with atomic_write(location, fsync) as file:
        file.write(content)


def move_file(source: Location, destination: Location) -> None:
    """Replace `destination` atomically by `source`, which is on the same file system."""
    source_path, destination_path = get_local_path(source), get_local_path(destination)
    if source_path and destination_path:
        source_path.replace(destination_path)
    else:
        write_bytes(destination, read_bytes(source))
        delete_file(source)

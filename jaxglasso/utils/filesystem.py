"""Access to a location, which is a local path or an fsspec URL such as `s3://bucket/key`.

Only a URL imports fsspec. No function expands wildcards, and every I/O failure is an OSError.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

Location = str | os.PathLike[str]

DRIVER_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
# A scheme has two or more characters, so that `C://data` is a local path. `::` chains schemes.
URL_PATTERN = re.compile(r"(?:\w+::)*([A-Za-z][A-Za-z0-9+.-]+)://")
COLLAPSED_URL_PATTERN = re.compile(rf"({'|'.join(DRIVER_EXTRAS)}):[/\\](?!/)")


def get_local_path(location: Location) -> Path | None:
    """Return the path of a local name or of a `file://` URL, and None for any other URL."""
    text = os.fspath(location)
    if match := COLLAPSED_URL_PATTERN.match(text):
        raise ValueError(
            f"{text} is not a URL, which starts with {match[1]}://. Pass a URL as a string, "
            "because pathlib removes the second slash."
        )
    if text.startswith("file://"):
        return Path(text.removeprefix("file://"))
    return None if URL_PATTERN.match(text) else Path(text)


@contextmanager
def open_filesystem(url: Location) -> Iterator[tuple[Any, str]]:
    """Yield the fsspec file system of `url` and the path in it. Errors in the block name `url`."""
    import fsspec

    url = os.fspath(url)
    try:
        # Other processes write to the store, so a cached listing would be stale.
        yield fsspec.url_to_fs(url, use_listings_cache=False)
    except ImportError as error:
        extra = DRIVER_EXTRAS.get(URL_PATTERN.findall(url)[0])
        remedy = f'Run pip install "jaxglasso[{extra}]".' if extra else str(error)
        raise ValueError(f"The driver for {url} is not installed. {remedy}") from error
    except FileNotFoundError as error:
        raise FileNotFoundError(f"No such file or bucket: {url}") from error
    except MemoryError:
        raise
    except Exception as error:  # drivers have their own classes for credentials and connections
        raise OSError(f"Cannot access {url}: {error}") from error


def check_driver(location: Location) -> None:
    """Raise an error if `location` is a URL whose driver is unknown or not installed."""
    if not get_local_path(location):
        with open_filesystem(location):
            pass


def get_name(location: Location) -> str:
    """Return the last component of `location`, without the query of an HTTP URL."""
    if path := get_local_path(location):
        return path.name
    url = os.fspath(location)
    return PurePosixPath(url.partition("?")[0] if url.startswith("http") else url).name


def join_location(directory: Location, name: str) -> Location:
    """Return the location of `name` in `directory`."""
    if path := get_local_path(directory):
        return path / name
    return f"{os.fspath(directory).removesuffix('/')}/{name}"


def read_bytes(location: Location) -> bytes:
    """Return the content of the file at `location`."""
    if path := get_local_path(location):
        return path.read_bytes()
    with open_filesystem(location) as (filesystem, key):
        return filesystem.cat_file(key)


def get_size(location: Location) -> int:
    """Return the size in bytes of the file at `location`, or 0 if its server does not state it."""
    if path := get_local_path(location):
        return path.stat().st_size
    with open_filesystem(location) as (filesystem, key):
        return filesystem.size(key) or 0


def list_names(directory: Location) -> set[str]:
    """Return the names in `directory`. A directory that does not exist has none."""
    try:
        if path := get_local_path(directory):
            return set(os.listdir(path))
        with open_filesystem(directory) as (filesystem, key):
            return {PurePosixPath(item).name for item in filesystem.ls(key, detail=False)}
    except FileNotFoundError:
        return set()


def create_directory(directory: Location) -> None:
    """Create a local directory and its parents. An object store needs no directories."""
    if path := get_local_path(directory):
        path.mkdir(parents=True, exist_ok=True)


def delete_file(location: Location) -> None:
    """Delete the file at `location`, if it exists."""
    with suppress(FileNotFoundError):
        if path := get_local_path(location):
            path.unlink()
        else:
            with open_filesystem(location) as (filesystem, key):
                filesystem.rm_file(key)


def is_same_file(first: Location, second: Location) -> bool:
    """Test whether two locations are one existing local file, or one key of a store."""
    first_path, second_path = get_local_path(first), get_local_path(second)
    if first_path and second_path:
        return first_path.exists() and second_path.exists() and first_path.samefile(second_path)
    if first_path or second_path:
        return False
    with open_filesystem(first) as first_key, open_filesystem(second) as second_key:
        return first_key == second_key

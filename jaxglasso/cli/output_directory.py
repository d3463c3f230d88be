"""The output directory of a command, in which one set of result files replaces another.

The directory may hold other files, so it cannot be renamed as a whole. New results are written to a
staging directory instead, and a journal file then commits them. Whoever holds the claim moves
committed files to their names and deletes uncommitted ones, so a kill at any point is recoverable.
The previous results are the files that summary.json lists, and those of release 0.1.0.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from jaxglasso.cli.claim import DirectoryClaim
from jaxglasso.cli.outputs import (
    RESULT_FILENAMES,
    SUMMARY_FILENAME,
    UNLISTED_FILENAMES,
    is_result_filename,
)
from jaxglasso.utils.atomic_write import move_file, write_bytes
from jaxglasso.utils.filesystem import (
    Location,
    create_directory,
    delete_file,
    get_local_path,
    get_name,
    is_same_file,
    join_location,
    list_names,
    read_bytes,
)

STAGING_DIRECTORY_NAME = ".jaxglasso-staging"
JOURNAL_FILENAME = "journal.json"
PREVIOUS_LIST_FILENAME = "previous.json"  # the names of the results that a commit replaces


class Request(NamedTuple):
    """What decides whether a run may replace existing results."""

    command: str
    hash: str
    split_count: int | None  # None for the criterion's default
    overwrite: bool


class OutputDirectory:
    """A directory that this process has claimed. Get one from `claim_output_directory`."""

    def __init__(self, location: Location, claim: DirectoryClaim) -> None:
        self._location, self._claim = location, claim
        self._staging_directory = join_location(location, STAGING_DIRECTORY_NAME)

    def prepare_replacement(self, request: Request) -> None:
        """Recover from a killed run; raise FileExistsError unless `request` may replace results."""
        self._resolve_staged_files()
        filenames = _list_result_files(self._location)
        if not filenames or request.overwrite:
            return
        remedy = "Choose another --out, or pass --overwrite."
        summary = self._read_summary()
        is_demo = summary.get("command") == request.command == "demo"
        if is_demo or summary.get("request") == request.hash:
            previous_names = _list_previous_results(summary)
            filenames = [name for name in filenames if name not in previous_names]
        if filenames:
            raise FileExistsError(
                f"{self._location} already contains other results "
                f"({', '.join(filenames)}). {remedy}"
            )
        split_count = 0 if is_demo else summary.get("n_splits", 0)
        if request.split_count is not None and 0 < request.split_count < split_count:
            raise FileExistsError(
                f"{self._location} contains results from {split_count} splits, and this run has "
                f"only {request.split_count}. {remedy}"
            )

    def replace_results(
        self, request: Request, write_files: Callable[[Location], None]
    ) -> list[str]:
        """Replace the results by those that `write_files(directory)` writes; return their names."""
        self._claim.renew_lease()
        self.prepare_replacement(request)
        try:
            create_directory(self._staging_directory)
            write_files(self._staging_directory)
            filenames = _list_result_files(self._staging_directory)
            previous_names = json.dumps(_list_previous_results(self._read_summary()))
            write_bytes(self._get_staged_file(PREVIOUS_LIST_FILENAME), previous_names.encode())
            write_bytes(self._get_staged_file(JOURNAL_FILENAME), json.dumps(filenames).encode())
            self._resolve_staged_files()
        except BaseException:  # including SIGINT and SIGTERM
            with suppress(OSError):
                self._resolve_staged_files()
            raise
        return filenames

    def _read_summary(self) -> dict[str, Any]:
        """Return the content of summary.json, which is empty if the file is absent or corrupt."""
        try:
            summary = json.loads(read_bytes(join_location(self._location, SUMMARY_FILENAME)))
        except (FileNotFoundError, ValueError):
            return {}
        return summary if isinstance(summary, dict) else {}

    def _resolve_staged_files(self) -> None:
        """Install the staged files if they are committed, and delete the staging directory."""
        staged_names = list_names(self._staging_directory)
        if {JOURNAL_FILENAME, SUMMARY_FILENAME} <= staged_names:
            self._install_staged_files(staged_names)
        delete_file(self._get_staged_file(JOURNAL_FILENAME))
        for name in list_names(self._staging_directory):
            delete_file(self._get_staged_file(name))
        if path := get_local_path(self._staging_directory):
            with suppress(OSError):
                path.rmdir()

    def _install_staged_files(self, staged_names: set[str]) -> None:
        """Move the remaining staged files. summary.json is absent while the others change."""
        committed_names = json.loads(read_bytes(self._get_staged_file(JOURNAL_FILENAME)))
        previous_names = UNLISTED_FILENAMES
        if PREVIOUS_LIST_FILENAME in staged_names:
            previous_names = json.loads(read_bytes(self._get_staged_file(PREVIOUS_LIST_FILENAME)))
        names = filter(is_result_filename, {*previous_names, *committed_names})
        delete_file(join_location(self._location, SUMMARY_FILENAME))
        for name in sorted(names, key=lambda name: (name == SUMMARY_FILENAME, name)):
            if name in staged_names:
                move_file(self._get_staged_file(name), join_location(self._location, name))
            elif name not in committed_names:
                delete_file(join_location(self._location, name))

    def _get_staged_file(self, name: str) -> Location:
        return join_location(self._staging_directory, name)


@contextmanager
def claim_output_directory(location: Location, request: Request) -> Iterator[OutputDirectory]:
    """Claim `location`, and check that it is writable and that `request` may replace its files."""
    with DirectoryClaim(location) as claim:
        output_directory = OutputDirectory(location, claim)
        output_directory.prepare_replacement(request)
        yield output_directory


def check_input_is_not_output(input_file: Location, directory: Location) -> None:
    """Raise FileExistsError if a result file in `directory` would replace `input_file`."""
    names = filter(is_result_filename, [*RESULT_FILENAMES, get_name(input_file)])
    if any(is_same_file(input_file, join_location(directory, name)) for name in names):
        raise FileExistsError(
            f"A result would replace the input {input_file}. Choose another --out."
        )


def _list_result_files(directory: Location) -> list[str]:
    """Return the usual files first, and numbered files in numeric order."""
    names = list_names(directory)
    optional_names = filter(is_result_filename, names.difference(RESULT_FILENAMES))
    return [
        *(name for name in RESULT_FILENAMES if name in names),
        *sorted(optional_names, key=lambda name: ("-" in name, name[0], len(name), name)),
    ]


def _list_previous_results(summary: dict[str, Any]) -> list[str]:
    """Return the names that a new set of results may delete."""
    listed_names = summary.get("files")
    return [
        *UNLISTED_FILENAMES,
        *(map(str, listed_names) if isinstance(listed_names, list) else ()),
    ]

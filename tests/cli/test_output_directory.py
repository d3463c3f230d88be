"""Claims and the replacement of results, in a local directory and on an in-memory store."""

import errno
import itertools
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from jaxglasso.cli import claim, output_directory
from jaxglasso.cli.output_directory import Request, claim_output_directory
from jaxglasso.utils import atomic_write
from jaxglasso.utils.atomic_write import write_bytes
from jaxglasso.utils.filesystem import (
    create_directory,
    delete_file,
    join_location,
    list_names,
    read_bytes,
)

REQUEST = Request("run", "hash", split_count=None, overwrite=False)
OTHER_CLAIM_NAME = f".jaxglasso-claim-{'0' * 32}"


def create_files(tag, *names):
    summary = {"command": "run", "request": "hash", "n_splits": 8, "tag": tag}
    return {name: tag.encode() for name in names} | {"summary.json": json.dumps(summary).encode()}


OLD_FILES = create_files("old", "edges.csv", "modules.csv", "bootstrap.csv")
NEW_FILES = create_files("new", "edges.csv", "modules.csv", "scores.csv")


@pytest.fixture(params=["local", "memory"])
def directory(request, tmp_path, monkeypatch):
    monkeypatch.setattr(claim, "POLL_INTERVAL_SECONDS", 0.01)
    location = tmp_path / "out" if request.param == "local" else f"memory://{tmp_path.name}/out"
    create_directory(location)
    return location


@pytest.fixture
def separate_machines(monkeypatch):
    """Make every claim look like one from another machine."""
    counter = itertools.count()
    monkeypatch.setattr(claim, "get_pid_namespace", lambda: str(next(counter)))
    monkeypatch.setattr(claim, "HEARTBEAT_INTERVAL_SECONDS", 0.02)


def write_files(directory, files):
    for name, content in files.items():
        write_bytes(join_location(directory, name), content)


def replace_results(directory, files, request=REQUEST):
    with claim_output_directory(directory, request) as claimed:
        claimed.replace_results(request, lambda staging: write_files(staging, files))


def read_files(directory):
    names = [name for name in list_names(directory) if not name.startswith(".")]
    return {name: read_bytes(join_location(directory, name)) for name in names}


@pytest.mark.parametrize("is_killed", [True, False])
def test_interruption_at_each_operation_leaves_one_complete_set(directory, monkeypatch, is_killed):
    """After a kill no further operation has an effect; after SIGINT the cleanup runs."""
    outcomes = []
    for interrupted_index in itertools.count():
        replace_results(directory, OLD_FILES)
        counter = itertools.count(-interrupted_index)

        def add_interruption(function, counter=counter):
            def call_or_interrupt(*arguments):
                if (index := next(counter)) == 0 or (is_killed and index > 0):
                    raise KeyboardInterrupt
                return function(*arguments)

            return call_or_interrupt

        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            for name in ("write_bytes", "move_file", "delete_file"):
                patch.setattr(
                    output_directory, name, add_interruption(getattr(output_directory, name))
                )
            patch.setattr(atomic_write, "delete_file", add_interruption(delete_file))
            replace_results(directory, NEW_FILES)
            break
        files = read_files(directory)
        assert files in (OLD_FILES, NEW_FILES) or (is_killed and "summary.json" not in files)
        with claim_output_directory(directory, REQUEST):
            outcomes.append([OLD_FILES, NEW_FILES].index(read_files(directory)))
    assert outcomes == sorted(outcomes) and set(outcomes) == {0, 1}
    assert list_names(directory) == set(NEW_FILES)


def test_failed_write_keeps_previous_results(directory):
    def write_until_disk_is_full(staging):
        write_files(staging, NEW_FILES)
        raise OSError(errno.ENOSPC, "No space left on device")

    replace_results(directory, OLD_FILES)
    with claim_output_directory(directory, REQUEST) as claimed, pytest.raises(OSError):
        claimed.replace_results(REQUEST, write_until_disk_is_full)
    assert read_files(directory) == OLD_FILES and list_names(directory) == set(OLD_FILES)


def test_fewer_splits_require_overwrite(directory):
    replace_results(directory, OLD_FILES)
    with pytest.raises(FileExistsError, match="from 8 splits, and this run has only 7"):
        replace_results(directory, NEW_FILES, REQUEST._replace(split_count=7))
    assert read_files(directory) == OLD_FILES
    replace_results(directory, NEW_FILES, REQUEST._replace(split_count=7, overwrite=True))
    assert read_files(directory) == NEW_FILES


@pytest.mark.parametrize("machine_count", [1, 4])
def test_exactly_one_of_concurrent_runs_holds_the_claim(directory, request, machine_count):
    if machine_count > 1:
        request.getfixturevalue("separate_machines")
    barrier = threading.Barrier(4, timeout=60)

    def try_claim(_):
        barrier.wait()
        try:
            with claim_output_directory(directory, REQUEST):
                barrier.wait()
                return "held"
        except FileExistsError as error:
            barrier.wait()
            return "refused" if "is in use by process" in str(error) else str(error)

    with ThreadPoolExecutor(4) as executor:
        assert sorted(executor.map(try_claim, range(4))) == ["held", *["refused"] * 3]
    assert not list_names(directory)


@pytest.mark.parametrize("content", [b'{"pid_namespace": "other", "is_held": true}', b""])
def test_claim_without_heartbeat_expires(directory, monkeypatch, capsys, content):
    monkeypatch.setattr(claim, "LEASE_SECONDS", 0.05)
    write_files(directory, {OTHER_CLAIM_NAME: content})
    replace_results(directory, NEW_FILES)
    assert list_names(directory) == set(NEW_FILES)
    assert capsys.readouterr().err.count("Waiting up to") == 1


def test_run_whose_lease_expired_does_not_write(directory, monkeypatch):
    monkeypatch.setattr(claim, "HEARTBEAT_INTERVAL_SECONDS", 3600)
    with claim_output_directory(directory, REQUEST) as suspended:
        delete_file(join_location(directory, *list_names(directory)))
        with claim_output_directory(directory, REQUEST) as successor:
            successor.replace_results(REQUEST, lambda staging: write_files(staging, NEW_FILES))
            with pytest.raises(FileExistsError, match="is in use"):
                suspended.replace_results(REQUEST, pytest.fail)
        with pytest.raises(FileExistsError, match="contains other results"):
            suspended.replace_results(REQUEST._replace(hash="other"), pytest.fail)
    assert read_files(directory) == NEW_FILES


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
class TestCommand:
    @pytest.mark.parametrize("location", ["t.csv/out", "read-only"])
    def test_unwritable_out_is_reported_before_the_sweep(
        self, run_command, computed_splits, monkeypatch, location
    ):
        def raise_read_only(*_):  # permission bits do not restrict root
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))

        monkeypatch.setattr(os, "replace", raise_read_only)
        exit_code, output = run_command(f"run t.csv --out {location} --criterion ebic")
        assert exit_code == 2 and "is not writable" in output and not computed_splits

    def test_failed_bootstrap_keeps_previous_results(self, run_command, monkeypatch):
        def raise_no_convergence(*_, **__):
            raise ArithmeticError("No resample converged.")

        create_directory("out")
        write_files("out", OLD_FILES)
        monkeypatch.setattr("jaxglasso.cli.commands.bootstrap", raise_no_convergence)
        command_line = "run t.csv --out out --criterion ebic --refit --bootstrap 3 --overwrite"
        assert run_command(command_line)[0] == 4 and read_files("out") == OLD_FILES

    def test_fewer_splits_are_refused_whether_explicit_or_default(self, run_command):
        command_line = "run t.csv --out out --checkpoint saved --criterion codelength --lams .3 .9"
        assert run_command(f"{command_line} --splits 11")[0] == 0
        expected_files = read_files("out")
        for flags in ("--splits 3", ""):
            exit_code, output = run_command(f"{command_line} {flags}")
            assert exit_code == 2 and "from 11 splits" in output
            assert ("λ = " in output) == (not flags)
        assert read_files("out") == expected_files

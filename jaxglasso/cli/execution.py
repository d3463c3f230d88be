"""The steps that all commands share: the claim, the cluster, the warnings and the commit."""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from jaxglasso.cli.modules import get_module_flags
from jaxglasso.cli.output_directory import (
    Request,
    check_input_is_not_output,
    claim_output_directory,
)
from jaxglasso.cli.outputs import FileWriters, write_results
from jaxglasso.networks.network import Network
from jaxglasso.utils.filesystem import check_driver

CONNECTION_TIMEOUT_SECONDS = 30
MAX_PRINTED_FILES = 16


class Results(NamedTuple):
    """Everything that one command writes."""

    networks: list[Network]
    summary: dict[str, Any]
    writers: FileWriters


class Job(NamedTuple):
    """A command whose inputs have been read."""

    request_hash: str
    compute_results: Callable[[Any], Results]  # of a Dask client or None


def execute_command(arguments: Namespace, prepare_job: Callable[[Namespace], Job]) -> Results:
    """Read the inputs, claim --out, compute the results, and replace the previous ones."""
    _check_locations(arguments)
    with _record_warnings() as warning_messages:
        job = prepare_job(arguments)
        request = Request(
            arguments.command, job.request_hash, arguments.splits, arguments.overwrite
        )
        with claim_output_directory(arguments.out, request) as output_directory:
            with _connect_to_cluster(arguments.scheduler) as client:
                results = job.compute_results(client)
            summary = results.summary | {
                "warnings": warning_messages,
                "command": request.command,
                "request": request.hash,
            }
            if module_flags := get_module_flags(arguments):
                summary["module_detection"] = module_flags
            request = request._replace(split_count=summary.get("n_splits"))
            write_files = partial(write_results, results.writers, summary)
            filenames = output_directory.replace_results(request, write_files)
    text = ", ".join(filenames[:MAX_PRINTED_FILES])
    if len(filenames) > MAX_PRINTED_FILES:
        text += f" and {len(filenames) - MAX_PRINTED_FILES} more files"
    print(f"Wrote {text} to {arguments.out}")
    return results


def _check_locations(arguments: Namespace) -> None:
    names = ("table", "second_table", "weights", "node_attributes")
    input_files = [location for name in names if (location := getattr(arguments, name))]
    for location in filter(None, [*input_files, arguments.out, arguments.checkpoint]):
        check_driver(location)
    for location in input_files:
        check_input_is_not_output(location, arguments.out)


@contextmanager
def _record_warnings() -> Iterator[list[str]]:
    """Yield a list that collects the message of each warning. Each is still shown, once."""
    warning_messages, show_warning = [], warnings.showwarning

    def record_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
        if str(message) not in warning_messages:  # each analysis validates the table again
            warning_messages.append(str(message))
            show_warning(message, *args, **kwargs)

    with warnings.catch_warnings():
        warnings.showwarning = record_warning
        yield warning_messages


@contextmanager
def _connect_to_cluster(address: str | None) -> Iterator[Any]:
    """Yield a Dask client of the scheduler at `address`, or None if `address` is None."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler requires Dask. Install jaxglasso[cluster].") from None
    with Client(address, timeout=CONNECTION_TIMEOUT_SECONDS) as client:
        yield client

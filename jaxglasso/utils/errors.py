"""Warnings that are attributed to the caller's line, and helpers for messages."""

import inspect
import warnings
from collections.abc import Sequence
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]


class DataWarning(UserWarning):
    """A property of the data or of the λ grid affects how the result should be interpreted.

    Examples
    --------
    >>> import warnings
    >>> import jaxglasso as jg
    >>> with warnings.catch_warnings(action="ignore", category=jg.DataWarning):
    ...     selection = jg.select(jg.datasets.make_modular(50, [3, 3]).X, "ebic", [0.98, 0.99])
    >>> selection.supported
    False
    """


class WorkerFailureError(ChildProcessError):
    """Worker processes, of the Infomap pool or of Dask, died repeatedly."""


def emit_warning(message: str, category: type[Warning]) -> None:
    """Warn at the first stack frame outside this package.

    Python shows a warning once for each source line, so attributing it to a line of this package
    would suppress it on the caller's later calls.
    """
    frame, stacklevel = inspect.currentframe(), 1
    while frame and PACKAGE_DIRECTORY in Path(frame.f_code.co_filename).parents:
        frame, stacklevel = frame.f_back, stacklevel + 1
    warnings.warn(message, category, stacklevel=stacklevel)


def emit_convergence_warning(message: str) -> None:
    """Emit a `ConvergenceWarning`. Its base class is imported only now, because that is slow."""
    from jaxglasso.utils.convergence_warning import ConvergenceWarning

    emit_warning(message, ConvergenceWarning)


def format_names(names: Sequence[object], max_count: int = 12) -> str:
    """Join the reprs of the first `max_count` names, and count the others."""
    text = ", ".join(map(repr, names[:max_count]))
    return text if len(names) <= max_count else f"{text} and {len(names) - max_count} more"

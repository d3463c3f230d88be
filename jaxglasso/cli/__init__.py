"""The `jaxglasso` command. NumPy and JAX are imported only after the arguments are parsed."""

import io
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from jaxglasso.cli.arguments import parse_arguments

EXIT_SUCCESS = 0
EXIT_INVALID_INPUT = 2
EXIT_OUT_OF_RESOURCES = 3
EXIT_NOT_CONVERGED = 4
EXIT_SIGNAL_BASE = 128  # by shell convention, a signal's exit code is this plus its number


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv`, by default the process's arguments, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The encoding of stdout may lack λ, or characters of variable names.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = parse_arguments(argv)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(EXIT_SIGNAL_BASE + signal.SIGTERM))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            _run_command(arguments)
    except KeyboardInterrupt:
        return _report_error("Interrupted.", EXIT_SIGNAL_BASE + signal.SIGINT)
    except ChildProcessError as error:  # workers died repeatedly; the input is not at fault
        return _report_error(error, EXIT_OUT_OF_RESOURCES)
    except (ValueError, OSError) as error:
        return _report_error(error, EXIT_INVALID_INPUT)
    except MemoryError as error:
        return _report_error(str(error) or "Out of memory.", EXIT_OUT_OF_RESOURCES)
    except ArithmeticError as error:
        return _report_error(error, EXIT_NOT_CONVERGED)
    return EXIT_SUCCESS


def _run_command(arguments: Namespace) -> None:
    from jaxglasso.cli.flag_validation import validate_flags

    validate_flags(arguments)
    from jaxglasso.cli import commands, compare_command, joint_command

    if arguments.command == "compare":
        compare_command.run_comparison(arguments)
    elif arguments.command == "demo":
        commands.run_demo(arguments)
    elif arguments.joint is not None:
        joint_command.run_joint(arguments)
    else:
        commands.run_table(arguments)


def _report_error(message: object, exit_code: int) -> int:
    print(f"jaxglasso: error: {message}", file=sys.stderr)
    return exit_code


def _print_warning(message: object, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)

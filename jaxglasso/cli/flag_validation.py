"""The checks of flags and their combinations, which precede any reading or computation."""

from argparse import Namespace

from jaxglasso.utils.validation import (
    validate_integer,
    validate_positive_number,
    validate_split_count,
)

JOINT_CRITERION_NAMES = (None, "ebic", "likelihood")
REQUIRED_FLAGS = {"reselect": "bootstrap", "joint_penalty": "joint", "lams_joint": "joint"}
ROW_FLAGS = ("bootstrap", "stability", "covariates", "joint")  # these need samples
SINGLE_NETWORK_FLAGS = ("bootstrap", "stability", "splits", "beta", "mu")


def validate_flags(arguments: Namespace) -> None:
    """Raise ValueError for a value or a combination that cannot work."""
    given = {
        name for name, value in vars(arguments).items() if not (value is None or value is False)
    }
    _validate_values(arguments)
    for name, required_name in REQUIRED_FLAGS.items():
        if name in given and required_name not in given:
            raise ValueError(f"{_format_flag(name)} requires {_format_flag(required_name)}.")
    if "n_samples" in given and (names := [name for name in ROW_FLAGS if name in given]):
        raise ValueError(
            f"{_format_flag(names[0])} needs samples, so it cannot be combined with --n-samples."
        )
    if "joint" in given:
        _validate_joint_flags(arguments, given)
    if "mu" in given and arguments.model != "latent":
        raise ValueError("--mu requires --model latent.")
    if arguments.refit and arguments.model == "latent":
        raise ValueError(
            "--refit would ignore the hidden factors, so it cannot be combined with --model latent."
        )
    if arguments.command == "compare":
        _validate_comparison_flags(arguments, given)
    condition_name = "by" if arguments.command == "compare" else "joint"
    if "conditions" in given and condition_name not in given:
        raise ValueError(f"--conditions requires {_format_flag(condition_name)}.")
    if condition_name in given and getattr(arguments, condition_name) == arguments.groups:
        raise ValueError(
            f"--groups and {_format_flag(condition_name)} cannot name the same column, because "
            "each condition would be one indivisible group. Omit --groups."
        )


def _format_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _validate_values(arguments: Namespace) -> None:
    validate_integer(arguments.seed, "seed", minimum=0)
    for name, minimum in (("bootstrap", 2), ("stability", 2), ("permutations", 1)):
        if (count := getattr(arguments, name)) is not None:
            validate_split_count(count, _format_flag(name), minimum)
    if arguments.min_module_size is not None:
        validate_integer(arguments.min_module_size, "--min-module-size", minimum=1)
    if arguments.markov_time is not None:
        validate_positive_number(arguments.markov_time, "--markov-time")


def _validate_comparison_flags(arguments: Namespace, given: set[str]) -> None:
    if ("by" in given) == ("second_table" in given):
        raise ValueError("compare takes either one table with --by COLUMN, or two tables.")
    if arguments.model == "neighborhood":
        raise ValueError("compare selects λ by EBIC, which --model neighborhood does not have.")
    if arguments.model == "latent" and "mu" not in given:
        raise ValueError(
            "compare requires --mu for --model latent. `jaxglasso run --model latent` selects one."
        )


def _validate_joint_flags(arguments: Namespace, given: set[str]) -> None:
    conflicts = [_format_flag(name) for name in SINGLE_NETWORK_FLAGS if name in given]
    if arguments.model != "glasso":
        conflicts.append(f"--model {arguments.model}")
    if arguments.solver != "auto":
        conflicts.append(f"--solver {arguments.solver}")
    if conflicts:
        raise ValueError(f"--joint cannot be combined with {', '.join(conflicts)}.")
    if arguments.criterion not in JOINT_CRITERION_NAMES:
        raise ValueError(
            f"--joint requires --criterion ebic or likelihood, not {arguments.criterion}."
        )

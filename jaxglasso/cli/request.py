"""The options that the flags stand for, and the hash that identifies a request."""

import hashlib
import json
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from jaxglasso.cli.modules import get_module_flags
from jaxglasso.models.registry import get_model
from jaxglasso.selection.criteria import create_criterion
from jaxglasso.selection.criterion import Criterion
from jaxglasso.sweep.checkpoint import compute_digest

REQUEST_HASH_LENGTH = 16  # hexadecimal digits
HASHED_DEFAULTS = {"covariance": "pearson", "penalize_diagonal": True}  # as release 0.1.0 hashed
OPTION_NAMES = (
    "threshold", "seed", "covariance", "penalize_diagonal", "contiguous", "solver", "tol",
    "max_iter", "dtype", "checkpoint", "mu", "n_samples",
)  # fmt: skip
# These are hashed only if they are given, so that the hashes of release 0.1.0 stay valid.
OPTIONAL_HASHED_NAMES = ("reselect", "stability", "centralities", "permutations", "paired")


def collect_options(arguments: Namespace, **input_options: Any) -> dict[str, Any]:
    """Return the keyword arguments of the library, without those that are unset."""
    options = {name: getattr(arguments, name) for name in OPTION_NAMES} | input_options
    options["model"] = None if arguments.model == "glasso" else arguments.model
    return {name: value for name, value in options.items() if value is not None}


def resolve_criterion(arguments: Namespace) -> Criterion:
    """Return the criterion of the flags. The default is that of the model."""
    is_single = arguments.joint is None and arguments.command != "compare"
    default_name = get_model(arguments.model).default_criterion if is_single else "ebic"
    criterion = create_criterion(
        arguments.criterion or default_name,
        gamma=arguments.gamma,
        beta=arguments.beta,
        folds=arguments.folds,
    )
    if arguments.reselect and criterion.name != "ebic":
        raise ValueError(
            f"--reselect selects λ by EBIC, so it requires --criterion ebic, not {criterion.name}."
        )
    return criterion


def flatten_lams(lam_lists: list[list[float]] | None) -> list[float] | None:
    """Join the comma-separated lists of --lams or --lams-joint."""
    return None if lam_lists is None else [lam for lam_list in lam_lists for lam in lam_list]


def compute_request_hash(
    X: pd.DataFrame, arguments: Namespace, options: dict[str, Any], **extra_values: Any
) -> str:
    """Hash the data and the options. With a checkpoint, omit `splits`, so that it can be raised.

    The hash is stored in summary.json, so the keys and the serialization must not change.
    """
    request = HASHED_DEFAULTS | options | get_module_flags(arguments)
    request |= {name: getattr(arguments, name) for name in ("splits", "bootstrap", "refit")}
    request |= {name: value for name in OPTIONAL_HASHED_NAMES if (value := vars(arguments)[name])}
    request |= {name: value for name, value in extra_values.items() if value is not None}
    request["lams"] = flatten_lams(arguments.lams)
    if request.pop("checkpoint", None) is not None:
        del request["splits"]
    serialized_request = {key: _serialize_value(value) for key, value in request.items()}
    serialized_request["criterion"] = resolve_criterion(arguments).format_identity()
    text = json.dumps([*_serialize_table(X), serialized_request], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:REQUEST_HASH_LENGTH]


def _serialize_table(X: pd.DataFrame) -> list[Any]:
    return [compute_digest(X.to_numpy()), list(map(str, X.columns))]


def _serialize_value(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return compute_digest(value)
    if isinstance(value, pd.DataFrame):
        is_float = all(dtype.kind == "f" for dtype in value.dtypes)
        return _serialize_table(value) if is_float else value.to_csv(lineterminator="\n")
    if isinstance(value, list) and any(isinstance(item, pd.DataFrame) for item in value):
        return list(map(_serialize_value, value))
    return repr(value)

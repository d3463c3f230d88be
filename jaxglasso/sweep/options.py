"""The keyword options that the selection functions and the bootstrap share."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from jaxglasso.covariance.correlation import CorrelationMethod
from jaxglasso.execution.problem import DEFAULT_MAX_ITER, DEFAULT_TOL


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options as the caller gave them. `select` documents each one."""

    model: Any = "glasso"
    mu: float | None = None
    threshold: float = 0.0
    seed: Any = 0
    covariance: CorrelationMethod | None = None
    covariates: Any = None
    weights: Any = 1.0
    penalize_diagonal: bool | None = None
    groups: Any = None
    contiguous: bool | None = None
    n_samples: int | None = None
    solver: str = "auto"
    tol: float = DEFAULT_TOL
    max_iter: int = DEFAULT_MAX_ITER
    dtype: Any = None
    checkpoint: str | os.PathLike | None = None
    client: Any = None
    progress: bool = True


def collect_options(arguments: Mapping[str, Any]) -> Options:
    """Return the options among the arguments of a public function, given as its `locals()`."""
    names = {field.name for field in fields(Options)}
    return Options(**{name: value for name, value in arguments.items() if name in names})


def fill_defaults(options: Options, defaults: Mapping[str, Any]) -> Options:
    """Replace the options that are None by `defaults`."""
    missing = {name: value for name, value in defaults.items() if getattr(options, name) is None}
    return replace(options, **missing)

"""The options that an analysis inherits from a `Selection`."""

from dataclasses import fields
from typing import Any

from jaxglasso.covariance.correlation import METHOD_NAMES
from jaxglasso.sweep.dataset import PreparedDataset, prepare_dataset
from jaxglasso.sweep.options import Options, fill_defaults

INHERITED_SETTINGS = (
    "threshold",
    "seed",
    "covariance",
    "penalize_diagonal",
    "solver",
    "tol",
    "max_iter",
    "dtype",
)


def prepare_inherited_dataset(
    X: Any, options: Options, selection: Any, max_serial_dependence: float
) -> PreparedDataset:
    """Prepare `X` with `options`. Those that are None come from `selection` or the defaults."""
    defaults = {field.name: field.default for field in fields(Options)}
    if selection is None:
        return prepare_dataset(X, fill_defaults(options, defaults), max_serial_dependence)

    settings = selection.settings
    inherited = {name: settings[name] for name in INHERITED_SETTINGS}
    if options.model in (None, settings.get("model")):
        inherited |= {name: settings[name] for name in ("model", "mu") if name in settings}
    # "codelength" shuffles the rows of a time series, which an analysis must not inherit.
    inherited["contiguous"] = settings["contiguous"] or None
    if isinstance(settings["weights"], float):
        inherited["weights"] = settings["weights"]
    inherited |= selection.inputs
    for name in _get_unstored_names(settings):
        if getattr(options, name) is None and name not in selection.inputs:
            raise ValueError(
                f"The selection was made with {name}, which a saved selection does not store. "
                f"Pass the same {name} again."
            )
    options = fill_defaults(options, defaults | inherited)
    dataset = prepare_dataset(X, options, max_serial_dependence)
    if list(map(str, dataset.names)) != list(map(str, selection.names)):
        raise ValueError("X must have the columns of the selection, in the same order.")
    return dataset


def _get_unstored_names(settings: dict[str, Any]) -> list[str]:
    """Return the options of which `settings` has only a digest or a name."""
    is_unstored = {
        "weights": isinstance(settings["weights"], str),
        "groups": settings["groups"] is not None,
        "covariates": "covariates" in settings,
        "covariance": settings["covariance"] not in METHOD_NAMES,
    }
    return [name for name in is_unstored if is_unstored[name]]

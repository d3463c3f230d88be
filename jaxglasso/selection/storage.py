"""The file format of a saved selection. docs/formats.md describes it."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.execution.backend import move_to_default_device
from jaxglasso.execution.fit import Fit, LatentFit
from jaxglasso.networks.network import convert_to_network
from jaxglasso.selection.criteria import CRITERIA
from jaxglasso.selection.criterion_types import CurveLabels
from jaxglasso.solvers.solution import Status
from jaxglasso.sweep.archives import decode_arrays
from jaxglasso.utils.atomic_write import atomic_write
from jaxglasso.utils.filesystem import Location, read_bytes

if TYPE_CHECKING:
    from jaxglasso.selection.result import Selection

FORMAT_NAME = "jaxglasso selection"
FORMAT_VERSION = 1


def write_selection(selection: "Selection", path: Location) -> None:
    """Write `selection` atomically."""
    header = {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "lam": selection.lam,
        "names": selection.names,
        "supported": selection.supported,
        "criterion": selection.criterion,
        "unconverged": selection.unconverged,
        "settings": selection.settings,
    }
    if selection.criterion not in CRITERIA:
        labels = selection.curve_labels
        header["curve_labels"] = [labels.score, labels.curve, labels.has_separate_axis]
    arrays: dict[str, Any] = {
        "header": np.frombuffer(json.dumps(header, default=_convert_to_json).encode(), np.uint8),
        "lams": selection.lams,
        "scores": selection.scores,
        "curve": selection.curve,
        "labels": selection.labels,
        "correlation": selection.correlation,
        "fit.precision": selection.fit.precision,
        "fit.covariance": selection.fit.covariance,
        "fit.gap": selection.fit.gap,
        "fit.n_iter": selection.fit.n_iter,
        "fit.converged": selection.fit.converged,
    }
    if isinstance(fit := selection.fit, LatentFit):
        arrays |= {"fit.low_rank": fit.low_rank, "fit.rank": fit.rank}
    with atomic_write(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _convert_to_json(value: Any) -> Any:
    """Convert a criterion's parameter: arrays and NumPy numbers to their values, others to text."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def read_selection_fields(path: Location) -> dict[str, Any]:
    """Return the fields of the `Selection` that is stored at `path`."""
    content = read_bytes(path)
    try:
        arrays: dict[str, Any] = decode_arrays(content)
        header = json.loads(arrays["header"].tobytes())
        format_name, version = header["format"], header["version"]
        if format_name != FORMAT_NAME:
            raise ValueError(f"The format is {format_name!r}.")
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is corrupt, or is not a saved jaxglasso selection.") from error
    if version != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}; upgrade jaxglasso to read it.")
    fit = Fit(
        precision=arrays["fit.precision"],
        covariance=arrays["fit.covariance"],
        gap=arrays["fit.gap"],
        n_iter=arrays["fit.n_iter"],
        converged=arrays["fit.converged"],
        status=np.int32(Status.CONVERGED),  # pyright: ignore  # a selected fit has converged
    )
    if "fit.low_rank" in arrays:
        fit = LatentFit(*fit, low_rank=arrays["fit.low_rank"], rank=arrays["fit.rank"])
    name, settings = header["criterion"], header["settings"]
    network = convert_to_network(fit.precision, header["names"], settings["threshold"])
    labels = header.get("curve_labels", ["score", "curve"])
    return {
        "lam": header["lam"],
        "lams": arrays["lams"],
        "scores": arrays["scores"],
        "curve": arrays["curve"],
        "fit": move_to_default_device(fit),
        "network": replace(network, labels=arrays["labels"]),
        "supported": header["supported"],
        "criterion": name,
        "correlation": arrays["correlation"],
        "unconverged": header["unconverged"],
        "settings": settings,
        "curve_labels": CRITERIA[name]().get_curve_labels()
        if name in CRITERIA
        else CurveLabels(*labels),
    }

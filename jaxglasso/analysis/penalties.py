"""The λ of a resampling analysis: fixed, or selected by EBIC from a grid that all splits share."""

from typing import Any

import numpy as np

from jaxglasso.analysis.resampling import PenaltyRule, create_job
from jaxglasso.models.registry import JOINT_MODEL_MESSAGE
from jaxglasso.networks.network import Network
from jaxglasso.sweep.dataset import PreparedDataset
from jaxglasso.sweep.options import Options
from jaxglasso.sweep.runner import SweepOptions, run_sweep
from jaxglasso.utils.array_types import LamGrid
from jaxglasso.utils.validation import validate_lams, validate_positive_number

DEFAULT_GAMMA = 0.5
LAMS_PER_DECADE = 15


def resolve_penalty(
    dataset: PreparedDataset, selection: Any, reselect: bool, gamma: float | None, lams: Any
) -> tuple[PenaltyRule, float]:
    """Return the rule for the resamples, and the λ that the same rule gives the full data.

    `selection` is a `Selection` or a number.
    """
    if isinstance(selection, Network):
        raise ValueError(
            "A Network has no λ or options. Pass its selection, and for other modules also "
            "modules=lambda network: detect_modules(network, ...)."
        )
    if hasattr(selection, "conditions"):
        raise ValueError(JOINT_MODEL_MESSAGE)
    settings = getattr(selection, "settings", None)
    has_same_model = not settings or settings.get("model", Options.model) == dataset.model.name
    if not (reselect or has_same_model):
        raise ValueError(
            f'The λ of this selection does not apply to model="{dataset.model.name}". Select with '
            "that model, or pass reselect=True."
        )
    if not reselect:
        if gamma is not None or lams is not None:
            raise ValueError("gamma and lams apply only with reselect=True.")
        lams = validate_lams([getattr(selection, "lam", selection)])
        return PenaltyRule(lams), lams.item()
    if not hasattr(selection, "settings"):
        raise ValueError(
            f"reselect=True would ignore the penalty {selection}. Pass a selection instead, such "
            'as select(X, "ebic").'
        )
    is_ebic = selection.criterion == "ebic"
    is_inherited = is_ebic and has_same_model and gamma is None and lams is None
    default_gamma = float(selection.settings["gamma"]) if is_ebic else DEFAULT_GAMMA
    if lams is None:
        lams = (
            _extend_grid(dataset, selection.lams)
            if is_ebic and has_same_model
            else create_default_grid(dataset)
        )
    rule = create_ebic_rule(lams, default_gamma if gamma is None else gamma)
    if is_inherited:
        return rule, selection.lam
    return rule, select_full_data_lam(dataset, rule)


def create_ebic_rule(lams: Any, gamma: float) -> PenaltyRule:
    """Validate `lams` and `gamma`."""
    gamma = validate_positive_number(gamma, "gamma", allows_zero=True)
    return PenaltyRule(np.unique(validate_lams(lams)), gamma)


def select_full_data_lam(dataset: PreparedDataset, rule: PenaltyRule) -> float:
    """Return the λ that `rule` selects for the correlations of all rows."""
    (record,) = run_sweep(create_job(dataset, None, rule), 1, SweepOptions(progress=False))
    if record["unconverged"]:
        raise ArithmeticError(
            "The full data converged at no λ of the grid. Use larger λ, or raise max_iter or tol."
        )
    return rule.get_lam(record)


def create_default_grid(dataset: PreparedDataset) -> LamGrid:
    """Return a grid that reaches as far down as the initial grid of the criterion "ebic"."""
    ratio = 10**dataset.grid_decades
    return create_grid_above(dataset, dataset.compute_lam_max_per_variable().max() / ratio)


def create_grid_above(dataset: PreparedDataset, min_lam: float) -> LamGrid:
    """Return the powers of 10^(1/15) above `min_lam`, up to a λ at which no subset has an edge."""
    weights = dataset.weights.off_diagonal
    is_penalized = (weights > 0) & np.isfinite(weights)
    max_lam = 1 / weights[is_penalized].min() if is_penalized.any() else 1.0
    start, stop = LAMS_PER_DECADE * np.log10([min_lam, max_lam])
    return 10 ** (np.arange(np.floor(start) + 1, np.ceil(stop) + 1) / LAMS_PER_DECADE)


def _extend_grid(dataset: PreparedDataset, lams: LamGrid) -> LamGrid:
    """If `lams` reaches the empty network of the full data, make it reach that of any subset."""
    if lams.max() < dataset.compute_lam_max_per_variable().max():
        return lams
    return np.append(lams, create_grid_above(dataset, lams.max()))

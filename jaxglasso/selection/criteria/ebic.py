"""The `ebic` criterion (Foygel and Drton 2010)."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.models.fit_batch import FitBatch
from jaxglasso.selection.criterion import GeometricGridCriterion, find_last_index, format_call
from jaxglasso.selection.criterion_types import CriterionResult, CurveLabels, SweepStatistics
from jaxglasso.sweep.scorer import Scorer
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.validation import validate_positive_number

if TYPE_CHECKING:
    from jaxglasso.sweep.dataset import PreparedDataset


@dataclass(frozen=True)
class EBIC(GeometricGridCriterion):
    """The extended BIC: the λ with the smallest −2·log L + edges·(log n + 4γ·log p).

    This is the criterion "ebic" (Foygel and Drton 2010). It uses no splits, so it also accepts a
    covariance matrix with `n_samples`. As in R's huge, log L omits its constant.

    Parameters
    ----------
    gamma : float, default 0.5
        The weight γ, finite and 0 or more. 0 gives the BIC, and larger values give fewer edges.

    Raises
    ------
    ValueError
        If `gamma` is out of range.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> jg.select(X, jg.EBIC(gamma=1.0)).lam >= jg.select(X, jg.EBIC(gamma=0.25)).lam
    True
    """

    name = "ebic"
    default_options = {"penalize_diagonal": False}  # as in qgraph

    gamma: float = 0.5

    def __post_init__(self) -> None:
        validate_positive_number(self.gamma, "gamma", allows_zero=True)

    def create_full_data_scorer(self, dataset: "PreparedDataset") -> Scorer:
        return Scorer(score_fits=partial(score_ebic, np.float64(self.gamma)))

    def choose_lam(self, statistics: SweepStatistics) -> CriterionResult:
        curve = statistics.mask_ineligible(statistics.full_data["score"])
        return CriterionResult(find_last_index(curve == np.nanmin(curve)), True, curve[None], curve)

    def get_curve_labels(self) -> CurveLabels:
        return CurveLabels("EBIC", "EBIC")

    def get_parameters(self) -> dict[str, Any]:
        return {"gamma": self.gamma}

    def format_identity(self) -> str:
        return format_call("EBIC", self.get_parameters())


def score_ebic(gamma: AnyArray, fits: FitBatch) -> dict[str, AnyArray]:
    """Return the EBIC as "score"."""
    return {"score": fits.compute_ebic(gamma)}

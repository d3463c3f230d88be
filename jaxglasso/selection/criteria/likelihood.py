"""The `likelihood` criterion: K-fold cross-validation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxglasso.covariance.samples import STRONG_SERIAL_DEPENDENCE
from jaxglasso.selection.criterion import GeometricGridCriterion, find_last_index, format_call
from jaxglasso.selection.criterion_types import CriterionResult, CurveLabels, SweepStatistics
from jaxglasso.sweep.scorer import Scorer, score_log_likelihood
from jaxglasso.sweep.splitters import KFoldSplitter, Splitter
from jaxglasso.utils.validation import validate_integer, validate_split_count

if TYPE_CHECKING:
    from jaxglasso.sweep.dataset import PreparedDataset

MAX_DEFAULT_FOLDS = 10
MIN_ROWS_PER_FOLD = 10  # for the default number of folds


@dataclass(frozen=True)
class Likelihood(GeometricGridCriterion):
    """Cross-validation: the λ with the largest mean held-out log-likelihood over K folds.

    This is the criterion "likelihood".

    Parameters
    ----------
    folds : int, optional
        K, 2 or more. If it is given, an `n_splits` above K repeats the cross-validation with new
        folds. By default K is `n_splits`, or else n // 10 limited to between 2 and 10, and to the
        number of groups.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6).X
    >>> len(jg.select(X, jg.Likelihood(folds=3), n_splits=6).scores)
    6
    """

    name = "likelihood"
    max_serial_dependence = STRONG_SERIAL_DEPENDENCE
    lams_per_decade = 8

    folds: int | None = None

    def __post_init__(self) -> None:
        if self.folds is not None:
            validate_split_count(self.folds, "folds", minimum=2)

    def create_splitter(
        self, dataset: "PreparedDataset", n_splits: int | None
    ) -> tuple[Splitter, int]:
        max_folds = max(2, dataset.n_samples // MIN_ROWS_PER_FOLD)
        default_fold_count = min(MAX_DEFAULT_FOLDS, max_folds, dataset.units.unit_count)
        folds = validate_integer(
            self.folds or n_splits or default_fold_count, "folds (by default n_splits)", minimum=2
        )
        return KFoldSplitter(folds), n_splits or folds

    def create_split_scorer(self, dataset: "PreparedDataset") -> Scorer:
        return Scorer(score_fits=score_log_likelihood)

    def choose_lam(self, statistics: SweepStatistics) -> CriterionResult:
        scores = statistics.splits["score"]
        curve = statistics.compute_mean(scores)
        index = find_last_index(curve == np.nanmax(curve))
        return CriterionResult(index, True, statistics.mask_unconverged(scores), curve)

    def get_curve_labels(self) -> CurveLabels:
        return CurveLabels("held-out log-likelihood", "held-out log-likelihood")

    def get_parameters(self) -> dict[str, Any]:
        return {"folds": self.folds}

    def format_identity(self) -> str:
        return format_call("Likelihood", self.get_parameters())

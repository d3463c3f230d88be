"""The input and result types of a criterion. JAX is not imported."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxglasso.utils.array_types import Labels, LamGrid, Record

Scores = Float[np.ndarray, "splits n_lams"]


class SweepStatistics(NamedTuple):
    """The results of a criterion's scorers, which `Criterion.choose_lam` receives.

    Attributes
    ----------
    lams : ndarray of shape (n_lams,)
        The grid, ascending.
    splits : dict of str to ndarray of shape (n_splits, n_lams, ...)
        The values of the split scorer by key, and the boolean "converged". It is empty without a
        split scorer. The values of an unconverged fit are arbitrary.
    full_data : dict of str to ndarray of shape (n_lams, ...)
        The same for the full-data scorer.
    is_eligible : ndarray of bool, of shape (n_lams,)
        Whether a λ may be chosen: at least 90% of the splits and the full-data fit converged.
        At least one λ is eligible.
    dataset : PreparedDataset, optional
        The validated input, as `Criterion` describes it. `select` always sets it.

    Examples
    --------
    >>> import numpy as np
    >>> import jaxglasso as jg
    >>> splits = {"score": np.array([[1.0, 2.0], [3.0, 4.0]]), "converged": np.ones((2, 2), bool)}
    >>> statistics = jg.SweepStatistics(np.array([0.1, 0.2]), splits, {}, np.array([0, 1], bool))
    >>> statistics.compute_mean(statistics.splits["score"]).tolist()
    [nan, 3.0]
    """

    lams: LamGrid
    splits: Record
    full_data: Record
    is_eligible: Bool[np.ndarray, " n_lams"]
    dataset: Any = None

    def mask_unconverged(self, values: Scores) -> Scores:
        """Replace the values of the splits' unconverged fits by NaN.

        Parameters
        ----------
        values : ndarray of shape (n_splits, n_lams)
            A value for each fit.

        Returns
        -------
        ndarray of shape (n_splits, n_lams)
            The masked copy.
        """
        return np.where(self.splits["converged"], values, np.nan)

    def compute_mean(self, values: Scores) -> LamGrid:
        """Average over the splits that converged.

        Parameters
        ----------
        values : ndarray of shape (n_splits, n_lams)
            A value for each fit.

        Returns
        -------
        ndarray of shape (n_lams,)
            The mean, which is NaN at an ineligible λ.
        """
        is_converged = self.splits["converged"]
        total = np.where(is_converged, values, 0).sum(axis=0)
        return self.mask_ineligible(total / np.maximum(is_converged.sum(axis=0), 1))

    def mask_ineligible(self, curve: LamGrid) -> LamGrid:
        """Replace the value at each ineligible λ by NaN.

        Parameters
        ----------
        curve : ndarray of shape (n_lams,)
            A value for each λ.

        Returns
        -------
        ndarray of shape (n_lams,)
            The masked copy.
        """
        return np.where(self.is_eligible, curve, np.nan)


class CriterionResult(NamedTuple):
    """The choice that `Criterion.choose_lam` returns.

    Attributes
    ----------
    lam_index : int
        The index of an eligible λ in `SweepStatistics.lams`.
    supported : bool
        Whether the data support the result. False causes a `DataWarning`. A network without edges
        is never supported.
    scores : ndarray of shape (n_splits, n_lams)
        The value of `Selection.scores`. Without splits, pass `curve[None]`.
    curve : ndarray of shape (n_lams,)
        The value of `Selection.curve`: the statistic from which λ was chosen.
    labels : ndarray of int, of shape (p,), optional
        The modules, numbered from 0, largest first. By default Infomap finds them.

    Examples
    --------
    >>> import numpy as np
    >>> import jaxglasso as jg
    >>> curve = np.array([3.0, 1.0, 2.0])
    >>> jg.CriterionResult(int(curve.argmin()), True, curve[None], curve).lam_index
    1
    """

    lam_index: int
    supported: bool
    scores: Scores
    curve: LamGrid
    labels: Labels | None = None


class CurveLabels(NamedTuple):
    """The axis labels with which `jaxglasso.plot.selection_curve` draws a selection.

    Attributes
    ----------
    score : str
        The label of `Selection.scores`.
    curve : str
        The label of `Selection.curve`.
    has_separate_axis : bool, default False
        Whether the curve has other units than the scores, and needs its own axis.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> jg.EBIC().get_curve_labels()
    CurveLabels(score='EBIC', curve='EBIC', has_separate_axis=False)
    """

    score: str
    curve: str
    has_separate_axis: bool = False

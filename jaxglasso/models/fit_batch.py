"""`FitBatch`: fits of any model, with their likelihood and their EBIC. JAX is not imported."""

from typing import Any, NamedTuple

from jaxglasso.models.likelihood import compute_edge_cost, compute_log_likelihood, compute_loss
from jaxglasso.utils.array_types import AnyArray


class FitBatch(NamedTuple):
    """A batch of training fits, which `Scorer.score_fits` receives.

    The fields are traced JAX arrays on an accelerator, and NumPy arrays on a CPU. A batch mixes
    splits and λ, and can contain padding, so score each element independently.

    Attributes
    ----------
    precision : array of shape (batch, p, p)
        The fitted precisions, whose non-zeros are the edges.
    log_det : array of shape (batch,)
        The log-determinant of each precision of the observed variables, or NaN if the fit did not
        converge.
    covariance : array of shape (batch, p, p)
        The correlations of the split's test part if the splitter has one, or else the matrix that
        was fitted. It is not the inverse of `precision`.
    n_samples : array of shape (batch,)
        The number of samples of the matrix that was fitted.
    auxiliary : array of shape (batch, p, p), optional
        The model's third matrix, if it has one.
    model : Model, optional
        The model, which the methods consult.

    Examples
    --------
    >>> import numpy as np
    >>> import jaxglasso as jg
    >>> fits = jg.FitBatch(np.eye(2)[None], np.zeros(1), np.eye(2)[None])
    >>> fits.compute_log_likelihood().round(3).tolist()
    [-2.838]
    """

    precision: AnyArray
    log_det: AnyArray
    covariance: AnyArray
    n_samples: Any = None
    auxiliary: AnyArray | None = None
    model: Any = None

    def compute_log_likelihood(self) -> AnyArray:
        """Compute each fit's mean Gaussian log-likelihood of the samples of `covariance`.

        Returns
        -------
        array of shape (batch,)
            The log-likelihood of one row, including its constant.
        """
        return compute_log_likelihood(self._get_marginal_precision(), self.log_det, self.covariance)

    def compute_ebic(self, gamma: AnyArray) -> AnyArray:
        """Compute each fit's extended BIC, without the constant of the likelihood.

        Parameters
        ----------
        gamma : float
            The weight γ of the number of models.

        Returns
        -------
        array of shape (batch,)
            The EBIC, which assumes that `covariance` is the matrix that was fitted.
        """
        return self.compute_deviance() + self.model.compute_ebic_terms(self, gamma)

    def compute_deviance(self) -> AnyArray:
        """Compute −2 times each fit's log-likelihood of `n_samples` rows, without its constant.

        Returns
        -------
        array of shape (batch,)
            The value n·(tr SΘ − log det Θ), where S is `covariance`.
        """
        precision = self._get_marginal_precision()
        return self.n_samples * compute_loss(precision, self.log_det, self.covariance)

    def compute_parameter_cost(self, gamma: AnyArray) -> AnyArray:
        """Compute the EBIC's cost of one edge, log n + 4γ·log p (Foygel and Drton 2010).

        Parameters
        ----------
        gamma : float
            The weight γ of the number of models.

        Returns
        -------
        array of shape (batch,)
            The cost in each fit.
        """
        return compute_edge_cost(self.n_samples, gamma, self.precision.shape[-1])

    def _get_marginal_precision(self) -> AnyArray:
        if self.auxiliary is None:
            return self.precision
        return self.model.compute_marginal_precision(self.precision, self.auxiliary)

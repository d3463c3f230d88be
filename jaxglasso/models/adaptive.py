"""The adaptive graphical lasso (Fan, Feng and Wu 2009): one reweighting by a pilot fit."""

from dataclasses import dataclass

import numpy as np

from jaxglasso.models.graphical_lasso import GraphicalLasso
from jaxglasso.utils.array_types import AnyArray
from jaxglasso.utils.matrices import compute_partial_correlation


@dataclass(frozen=True)
class AdaptiveGraphicalLasso(GraphicalLasso):
    """The graphical lasso with the weights 1 / |partial correlation| of the EBIC fit."""

    name = "adaptive"
    default_criterion = "ebic"
    pilot_gamma = 0.5

    def compute_weights(self, pilot_precision: AnyArray) -> AnyArray:
        """A pair without an edge in the pilot fit gets an infinite weight, and stays zero."""
        with np.errstate(divide="ignore"):
            return 1 / np.abs(compute_partial_correlation(pilot_precision.astype(float)))

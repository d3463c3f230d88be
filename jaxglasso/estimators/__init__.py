"""scikit-learn estimators."""

from jaxglasso.estimators.graphical_lasso import GraphicalLasso, GraphicalLassoCV
from jaxglasso.estimators.modular import ModularGraphicalLasso

__all__ = ["GraphicalLasso", "GraphicalLassoCV", "ModularGraphicalLasso"]

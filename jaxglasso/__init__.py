"""The graphical lasso and Modular GLASSO in JAX.

Start with `select` for a table of samples, or with `glasso` for a covariance matrix and a penalty.

Names load on first use, so the command line and Infomap's workers start without importing JAX.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

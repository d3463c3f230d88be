"""`ConvergenceWarning`, in its own module so that scikit-learn is imported only when it is used."""

from sklearn import exceptions


class ConvergenceWarning(exceptions.ConvergenceWarning):
    """A fit was not certified, and its `converged` is False.

    This is a subclass of scikit-learn's `ConvergenceWarning`, so filters for that class match it.

    Examples
    --------
    >>> import warnings
    >>> import jaxglasso as jg
    >>> S = jg.correlation(jg.datasets.make_modular(20, [5, 5]).X)
    >>> with warnings.catch_warnings(action="ignore", category=jg.ConvergenceWarning):
    ...     fit = jg.glasso(S, 0.01, max_iter=1)
    >>> bool(fit.converged)
    False
    """

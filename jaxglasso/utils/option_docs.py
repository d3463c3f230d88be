"""The documentation of the options that several public functions share, written once."""

import inspect
import textwrap
from collections.abc import Callable
from typing import TypeVar

Function = TypeVar("Function", bound=Callable)

PLACEHOLDER = "{options}"
LINE_WIDTH = 92

# The type line and the description of each option.
OPTION_DOCS = {
    "modules": (
        "callable, optional",
        "A function that returns a `Network` with other modules, such as `lambda network: "
        "detect_modules(network, markov_time=0.8)`. It replaces the selection's modules.",
    ),
    "threshold": (
        "float, default 0.0",
        "An edge is a pair whose absolute partial correlation exceeds this value, in [0, 1).",
    ),
    "seed": (
        "int or JAX PRNG key, default 0",
        "The seed of the resampling and of Infomap, 0 or more. The key `jax.random.key(k)` gives "
        "the same result as the integer k.",
    ),
    "covariance": (
        "str or callable, optional",
        'The correlation estimate: "auto", "pearson", "spearman", "kendall", "nonparanormal", '
        '"polychoric" for ordinal items, "clr" for counts and compositions, "pairwise", or a '
        'function from samples to a covariance matrix; see `correlation`. The default is "auto", '
        'except that the criterion "codelength" uses "pearson".',
    ),
    "covariates": (
        "array_like or DataFrame of shape (n,) or (n, k), optional",
        "Numeric and categorical columns whose effects are removed from each variable, within "
        "each split.",
    ),
    "model": (
        '{"glasso", "adaptive", "latent", "neighborhood"}, default "glasso"',
        'The graphical lasso; "adaptive" reweights its penalty by a first fit, for fewer false '
        'edges; "latent" adds hidden factors; "neighborhood" is Meinshausen and Bühlmann\'s '
        "regressions.",
    ),
    "mu": (
        "float, optional",
        'For the model "latent": the penalty on the trace of the low-rank part, above 0. By '
        "default it is chosen together with λ.",
    ),
    "weights": (
        "float or array_like of shape (p, p), default 1.0",
        "Symmetric, non-negative factors of λ. An infinite entry forces a zero, and 0 leaves an "
        "entry unpenalized.",
    ),
    "penalize_diagonal": (
        "bool, optional",
        "Whether the penalty applies to the diagonal of the precision. The default is True, except "
        'for the criterion "ebic".',
    ),
    "groups": (
        "array_like of shape (n,), optional",
        "A label for each row, with two or more distinct labels. Rows with the same label are "
        "resampled together.",
    ),
    "contiguous": (
        "bool, optional",
        "Whether to resample consecutive rows, as a time series requires. By default it is set "
        'for autocorrelated rows without `groups`, except by the criterion "codelength".',
    ),
    "n_samples": (
        "int, optional",
        "If given, `X` is a covariance matrix of shape (p, p) from this many samples, 2 or more. "
        "One triangle suffices. Only a criterion without splits, "
        '"contrast", "ebic" or "bayes", accepts a matrix.',
    ),
    "solver": (
        '{"auto", "cd", "newton"}, default "auto"',
        'Coordinate descent or Newton\'s method. "auto" chooses by device and size, and tries the '
        "other method if a fit fails.",
    ),
    "tol": ("float, default 2e-4", "The error allowed in a partial correlation, in (0, 1)."),
    "max_iter": (
        "int, default 1000",
        "The maximum number of coordinate-descent sweeps or Newton steps of one fit, over all "
        "attempts; 0 or more.",
    ),
    "dtype": (
        '{"float32", "float64"}, optional',
        "The floating-point type of the fits. The default is JAX's. Outside JAX transformations, "
        '"float64" does not require `jax_enable_x64`.',
    ),
    "checkpoint": (
        "str or path-like, optional",
        "A directory in which each finished split is stored. A later call with the same data and "
        "options resumes from it, and a call with other ones raises `ValueError`.",
    ),
    "client": (
        "dask.distributed.Client, optional",
        "The cluster on which the splits run. By default they run on this machine.",
    ),
    "progress": ("bool, default True", "Whether to report progress on standard error."),
}


def document_options(**descriptions: str) -> Callable[[Function], Function]:
    """Return a decorator that replaces the "{options}" line of a function's docstring.

    The replacement is a numpydoc entry for each parameter of the function that is in `OPTION_DOCS`
    and has no entry yet. `descriptions` overrides the descriptions by name. The decorator returns
    the function itself.
    """

    def insert_entries(function: Function) -> Function:
        docstring, entries = inspect.cleandoc(function.__doc__ or ""), []
        for name in inspect.signature(function).parameters:
            if name in OPTION_DOCS and f"\n{name} : " not in docstring:
                type_line, description = OPTION_DOCS[name]
                lines = textwrap.wrap(descriptions.get(name, description), LINE_WIDTH)
                entries.append("\n    ".join([f"{name} : {type_line}", *lines]))
        function.__doc__ = docstring.replace(PLACEHOLDER, "\n".join(entries)) + "\n"
        return function

    return insert_entries

"""Penalties that are tuned by gradient descent on the held-out loss, through the solver."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jaxtyping import Float, Int

from jaxglasso.api import glasso
from jaxglasso.covariance.correlation import CorrelationMethod
from jaxglasso.execution.backend import call_on_default_device
from jaxglasso.execution.fit import Fit
from jaxglasso.execution.problem import DEFAULT_MAX_ITER, DEFAULT_TOL, SolverOptions
from jaxglasso.models.metrics import held_out_loss
from jaxglasso.solvers.dual_problem import compute_penalty
from jaxglasso.sweep.dataset import prepare_dataset
from jaxglasso.sweep.options import collect_options
from jaxglasso.sweep.splitters import KFoldSplitter, validate_split_sizes
from jaxglasso.utils.array_types import SquareMatrix
from jaxglasso.utils.option_docs import document_options
from jaxglasso.utils.validation import validate_integer

ClassValues = Float[Array, " classes"]

LEARNING_RATE = 0.3  # in log λ
FINAL_LEARNING_RATE_FRACTION = 0.05
ADAM_B1, ADAM_B2 = 0.5, 0.9
INITIAL_LAM_FRACTION = 0.3  # of the median of the variables' largest correlations


class TuningResult(NamedTuple):
    """The penalties from `tune_penalties`, and the fit of the full data with them.

    Attributes
    ----------
    lams : ndarray of shape (n_classes,)
        The λ of each class, from the step with the smallest loss.
    penalty : ndarray of shape (p, p)
        The penalty matrix: each entry's λ times its weight.
    fit : Fit
        The fit of the full data at `penalty`.
    losses : ndarray of shape (steps,)
        The mean held-out loss at each step. It is NaN where a fold's fit did not converge.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X, labels, _ = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6, df=5000)
    >>> result = jg.tune_penalties(X, classes=labels[:, None] != labels, steps=10)
    >>> result.lams.shape, result.penalty.shape, result.losses.shape
    ((2,), (15, 15), (10,))
    """

    lams: Float[np.ndarray, " classes"]
    penalty: SquareMatrix
    fit: Fit
    losses: Float[np.ndarray, " steps"]

    def __repr__(self) -> str:
        lams = np.array2string(self.lams, precision=3, threshold=8)
        return f"TuningResult(lams={lams}, loss={np.nanmin(self.losses):.4g})"


class _TuningProblem(NamedTuple):
    train: Float[Array, "folds p p"]
    test: Float[Array, "folds p p"]
    classes: Int[Array, "p p"]
    weights: Float[Array, "p p"]


@document_options(threshold="Validated, but has no effect.", progress="Has no effect.")
def tune_penalties(
    X: Any,
    classes: Any = None,
    folds: int = 5,
    steps: int = 40,
    *,
    threshold: float = 0.0,
    seed: int | Array = 0,
    covariance: CorrelationMethod | None = None,
    covariates: Any = None,
    weights: Any = 1.0,
    penalize_diagonal: bool | None = None,
    groups: Any = None,
    contiguous: bool | None = None,
    solver: str = "auto",
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    dtype: Any = None,
    progress: bool = True,
) -> TuningResult:
    """Choose one λ for each class of entries, by Adam on the K-fold `held_out_loss`.

    Parameters
    ----------
    X : array_like or DataFrame of shape (n, p)
        Samples in rows, with NaN for missing cells; n ≥ 3·folds and p ≥ 2.
    classes : array_like of int or bool, of shape (p, p), optional
        A symmetric matrix of class indices 0, 1, 2, and so on. By default there is one class. For
        one λ within modules and one between them, pass `labels[:, None] != labels`.
    folds : int, default 5
        The number of folds, 2 or more.
    steps : int, default 40
        The number of gradient steps, 1 or more.
    {options}

    Returns
    -------
    TuningResult
        The penalties with the smallest loss, and the fit of the full data.

    Raises
    ------
    ValueError
        If an argument is invalid, or if a fold would have fewer than 3 rows.
    ArithmeticError
        If the fits converge at no step.

    Warns
    -----
    DataWarning
        If a column is constant.
    ConvergenceWarning
        If the fit of the full data did not converge.

    Examples
    --------
    >>> import jaxglasso as jg
    >>> X, labels, _ = jg.datasets.make_modular(200, sizes=[6, 5, 4], c=0.6, df=5000)
    >>> within, between = jg.tune_penalties(X, labels[:, None] != labels, steps=10).lams
    >>> bool(within < between)
    True
    """
    dataset = prepare_dataset(X, collect_options(locals()))
    splitter = KFoldSplitter(validate_integer(folds, "folds", minimum=2))
    steps = validate_integer(steps, "steps", minimum=1)
    validate_split_sizes(splitter, dataset.units, dataset.seed, folds)
    classes, weights = _validate_classes(classes, dataset.p), dataset.weights.to_dense()
    train, test = np.split(dataset.create_source(splitter).compute_on_host(range(folds)), 2)
    initial_lam = INITIAL_LAM_FRACTION * np.median(dataset.compute_lam_max_per_variable())
    initial_log_lams, options = (
        np.full(classes.max() + 1, np.log(initial_lam)),
        dataset.solver_options,
    )

    problem = _TuningProblem._make([train, test, classes, weights])
    log_lams, losses = call_on_default_device(
        _run_adam, options.dtype, initial_log_lams, problem, options=options, step_count=steps
    )
    if not np.isfinite(losses).any():
        raise ArithmeticError('The fits did not converge at any step. Try dtype="float64".')
    lams = np.exp(log_lams[np.nanargmin(losses)], dtype=float)
    penalty = lams[classes] * weights
    return TuningResult(lams, penalty, glasso(dataset.S, penalty, True, *options), losses)


def _validate_classes(classes: Any, p: int) -> np.ndarray:
    values = np.zeros((p, p)) if classes is None else np.asarray(classes)
    integers = values.astype(int)
    if values.shape != (p, p) or (integers != values.T).any() or integers.min() < 0:
        raise ValueError(f"classes must be a symmetric {p} x {p} matrix of 0, 1, 2, ...")
    return integers


def _compute_mean_loss(
    log_lams: ClassValues, problem: _TuningProblem, options: SolverOptions
) -> Float[Array, ""]:
    """Return the mean over the folds, or NaN if one of them does not converge."""
    penalty = compute_penalty(jnp.exp(log_lams)[problem.classes], problem.weights)

    def compute_fold_loss(fold: tuple[Array, Array]) -> Array:
        fit = glasso(fold[0], penalty, True, *options)
        return jnp.where(fit.converged, held_out_loss(fit.precision, fold[1]), jnp.nan)

    return jax.lax.map(compute_fold_loss, (problem.train, problem.test)).mean()


def _run_adam(
    initial_log_lams: ClassValues, problem: _TuningProblem, options: SolverOptions, step_count: int
) -> tuple[Array, Array]:
    """Return log λ and the loss at each step."""
    schedule = optax.cosine_decay_schedule(LEARNING_RATE, step_count, FINAL_LEARNING_RATE_FRACTION)
    optimizer = optax.adam(schedule, b1=ADAM_B1, b2=ADAM_B2)

    def take_step(carry: tuple, _: None) -> tuple:
        log_lams, state = carry
        loss, gradient = jax.value_and_grad(_compute_mean_loss)(log_lams, problem, options)
        update, state = optimizer.update(jnp.nan_to_num(gradient), state)
        # A failed fit means that the penalties are too small, so they are increased.
        next_log_lams = jnp.where(jnp.isnan(loss), log_lams + LEARNING_RATE, log_lams + update)
        return (next_log_lams, state), (log_lams, loss)

    initial_carry = initial_log_lams, optimizer.init(initial_log_lams)
    return jax.lax.scan(take_step, initial_carry, length=step_count)[1]

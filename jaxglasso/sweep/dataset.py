"""`PreparedDataset`: a table and its options, validated once for every sweep over it."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxglasso.api import solve_and_warn
from jaxglasso.covariance import correlation, estimation, pearson, samples
from jaxglasso.covariance.estimation import CorrelationMethod, PreparedColumns
from jaxglasso.covariance.matrix_input import convert_matrix_input
from jaxglasso.covariance.regression import Design
from jaxglasso.covariance.robustness import choose_method
from jaxglasso.execution.fit import Fit
from jaxglasso.execution.pilot import learn_full_data_weights
from jaxglasso.execution.problem import (
    PathProblem,
    PenaltyWeights,
    SolverOptions,
    create_penalty_weights,
    create_solver_options,
)
from jaxglasso.models.model import Model
from jaxglasso.models.registry import get_model
from jaxglasso.sweep.checkpoint import Checkpoint, compute_digest, open_checkpoint
from jaxglasso.sweep.options import Options, fill_defaults
from jaxglasso.sweep.sources import FixedCovariances, ResampledCorrelations
from jaxglasso.sweep.splitters import SamplingUnits, Splitter, create_sampling_units
from jaxglasso.utils import validation
from jaxglasso.utils.array_types import Indices, LamGrid, Samples, SquareMatrix, VariableName
from jaxglasso.utils.random import convert_seed

FORMER_DEFAULTS = {"covariance": "pearson", "penalize_diagonal": True, "contiguous": False}
PILOT_LAMS_PER_DECADE = 12
COVARIATE_DECIMALS = 6  # of the standardized covariates, so that every machine has the same digest


class PreparedDataset(NamedTuple):
    """The validated input of a selection or a bootstrap."""

    X: Samples  # has no rows if only a covariance was given
    S: SquareMatrix  # the correlations of all rows
    columns: PreparedColumns
    design: Design | None  # the covariates
    residuals: Samples  # `X`, or its log-ratios for "clr", less the effects of the covariates
    names: list[VariableName]
    n_samples: int  # the number of rows, less the degrees of freedom of the covariates
    units: SamplingUnits
    serial_dependence: float
    method: CorrelationMethod
    weights: PenaltyWeights
    solver_options: SolverOptions
    threshold: float
    seed: int
    former_settings: dict[str, Any]  # the defaults of 0.1.0 for the options that were not given
    model: Model
    second_lam: float | None  # the model's second penalty, once it is known
    learned_weights: PenaltyWeights | None = None  # of all rows, if the model has a pilot fit

    @property
    def p(self) -> int:
        """The number of variables."""
        return len(self.S)

    @property
    def grid_decades(self) -> int:
        """The decades that an initial grid of λ spans. With n < p, small λ give dense fits."""
        return 1 if self.n_samples < self.p else 2

    def create_source(self, splitter: Splitter) -> ResampledCorrelations:
        """Return the correlations of the splits of `splitter`."""
        has_missing_cells = bool(np.isnan(self.X).any())
        source = ResampledCorrelations(
            self.columns,
            self.method,
            has_missing_cells,
            splitter,
            self.units,
            self.seed,
            self.design,
        )
        source.validate_degrees_of_freedom()
        # Uncorrected test rows are singular in the same direction, which favors the densest fit.
        if self.method == "clr" and source.part_count > 1:
            columns = estimation.prepare_corrected_log_ratios(self.X, self.design)
            return source._replace(columns=columns)
        return source

    def create_problem(self, lams: LamGrid) -> PathProblem:
        """Return the path over `lams` for any subset of the rows."""
        has_pilot = self.model.pilot_gamma is not None
        return PathProblem(
            lams,
            self.weights,
            self.solver_options,
            model=self.model,
            second_lams=None if self.second_lam is None else np.full(len(lams), self.second_lam),
            pilot_lams=self._create_pilot_grid() if has_pilot else None,
        )

    def create_full_data_problem(self, lams: LamGrid) -> PathProblem:
        """Return the path over `lams` for `S`, whose pilot fit is already known."""
        problem = self.create_problem(lams)
        return problem._replace(weights=self.learned_weights or self.weights, pilot_lams=None)

    def create_full_data_source(self, order: Indices | None = None) -> FixedCovariances:
        """Return `S` as the only split of a sweep, optionally with reordered variables."""
        S = self.S if order is None else self.S[order[:, None], order]
        return FixedCovariances(S[None, None], self.n_samples)

    def solve_full_data(self, lam: float, batch_size: int | None = None) -> Fit:
        """Fit `S`. `batch_size` is that of a sweep whose compiled solver this call shares."""
        problem = self.create_full_data_problem(np.array([lam]))
        return solve_and_warn(self.S, [problem._replace(batch_size=batch_size)], ())

    def _create_pilot_grid(self) -> LamGrid:
        lam_max = self._replace(learned_weights=None).compute_lam_max_per_variable().max()
        decades = self.grid_decades
        return lam_max * np.logspace(-decades, 0, PILOT_LAMS_PER_DECADE * decades + 1)

    def compute_lam_max_per_variable(self) -> np.ndarray:
        """For each variable that can have a penalized edge, return the λ below which it has one."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.abs(self.S) / (self.learned_weights or self.weights).off_diagonal
        np.fill_diagonal(ratio, 0)
        lam_max = np.where(np.isfinite(ratio), ratio, 0).max(axis=1)
        return lam_max[lam_max > 0] if lam_max.any() else np.ones(1)

    def describe_settings(self) -> dict[str, Any]:
        """Return the settings that determine a result, under the keys of the stored formats."""
        missing_count, method, weights = int(np.isnan(self.X).sum()), self.method, self.weights
        is_named, options = isinstance(method, str), self.solver_options
        missing_treatment = "pairwise-complete" if is_named else "left to the function"
        settings = {
            "n_samples": len(self.X) or self.n_samples,
            "covariance": method if is_named else getattr(method, "__name__", "function"),
            "missing_cells": missing_count,
            "missing": missing_treatment if missing_count else "none",
            "weights": weights.off_diagonal.item()
            if weights.is_scalar
            else compute_digest(weights.off_diagonal),
            "penalize_diagonal": bool(weights.diagonal.any()),
            "groups": compute_digest(self.units.row_units) if self.units.has_groups else None,
            "contiguous": self.units.contiguous,
            "threshold": self.threshold,
            "seed": self.seed,
            "solver": options.solver,
            "tol": options.tol,
            "max_iter": options.max_iter,
            "dtype": options.dtype,
        }
        if self.design is not None:
            encoded = np.column_stack([self.design.codes, self.design.terms])
            settings["covariates"] = compute_digest(encoded.round(COVARIATE_DECIMALS))
        if self.model.name != Options.model:  # format 1 has no key for the default
            settings["model"] = self.model.name
        if self.second_lam is not None and self.model.second_lam_name:
            settings[self.model.second_lam_name] = self.second_lam
        return settings

    def open_checkpoint(
        self,
        directory: str | os.PathLike,
        job_identity: dict[str, Any],
        former_identity: Mapping[str, Any] | None = None,
    ) -> Checkpoint:
        """Open the checkpoint for this dataset, which must also match `job_identity`."""
        identity = self.describe_settings() | job_identity
        identity["data"] = compute_digest(self.X if len(self.X) else self.S)
        if callable(self.method):  # a function is identified by its result
            identity["covariance"] += f" (sum of |S| = {np.abs(self.S).sum():.7g})"
        elif self.method != "pairwise" and pearson.has_shrunk_pairs(self.X):
            identity["shrinks_pairs"] = True
        former_values = {"shrinks_pairs": None, **self.former_settings, **(former_identity or {})}
        return open_checkpoint(directory, identity, former_values)


def prepare_dataset(
    data: Any,
    options: Options,
    max_serial_dependence: float = np.inf,
    default_options: Mapping[str, Any] | None = None,
) -> PreparedDataset:
    """Validate `data` and `options`.

    Unless `options` say otherwise, the splits are contiguous above `max_serial_dependence`.
    """
    former_settings = {
        name: value for name, value in FORMER_DEFAULTS.items() if getattr(options, name) is None
    }
    is_strict, options = options.covariance is None, fill_defaults(options, default_options or {})
    solver_options = create_solver_options(
        options.solver, options.tol, options.max_iter, options.dtype
    )
    seed, threshold = convert_seed(options.seed), validation.validate_threshold(options.threshold)
    model = get_model(options.model)
    second_lam = _validate_model_options(model, options)
    method = "auto" if options.covariance is None else options.covariance
    correlation.validate_method(method, "covariance")
    X, names = table = samples.convert_to_table(data)
    penalize_diagonal = options.penalize_diagonal is None or bool(options.penalize_diagonal)
    weights = create_penalty_weights(options.weights, len(names), penalize_diagonal)
    if options.n_samples is None:
        samples.validate_samples(table, is_strict, is_composition=method == "clr")
        design, residuals = correlation.fit_covariates(X, names, method, options.covariates, data)
        method = choose_method(residuals) if method == "auto" else method
        columns, S = estimation.estimate_full_data(X, method, design)
        row_count = n_samples = len(X)
        null_autocorrelation = 0.0
        if design is not None:
            samples.warn_about_explained_columns(table, residuals)
            n_samples -= design.count_parameters()
            null_autocorrelation = design.compute_residual_autocorrelation()
        serial_dependence = samples.compute_serial_dependence(residuals, null_autocorrelation)
    else:
        if options.covariates is not None:
            raise ValueError(
                "covariates needs the samples, but n_samples declares X a covariance matrix. Pass "
                "the samples, or compute the matrix with correlation(X, covariates=...)."
            )
        row_count = n_samples = validation.validate_integer(
            options.n_samples, "n_samples", minimum=2
        )
        S, serial_dependence, design = convert_matrix_input(X, names), 0.0, None
        X = columns = residuals = X[:0]
        method = "pearson" if method == "auto" else method
    is_time_series = options.groups is None and serial_dependence > max_serial_dependence
    contiguous = is_time_series if options.contiguous is None else bool(options.contiguous)
    dataset = PreparedDataset(
        X=X,
        S=S,
        columns=columns,
        design=design,
        residuals=residuals,
        names=names,
        n_samples=n_samples,
        units=create_sampling_units(row_count, options.groups, contiguous),
        serial_dependence=serial_dependence,
        method=method,
        weights=weights,
        solver_options=solver_options,
        threshold=threshold,
        seed=seed,
        former_settings=former_settings,
        model=model,
        second_lam=second_lam,
    )
    return dataset if model.pilot_gamma is None else _learn_weights(dataset)


def _validate_model_options(model: Model, options: Options) -> float | None:
    """Check that the options apply to `model`, and return its second penalty if it is given."""
    if options.solver not in model.solver_names:
        raise ValueError(f'solver={options.solver!r} does not apply to the model "{model.name}".')
    if options.mu is None:
        return None
    if model.second_lam_name != "mu":
        raise ValueError(f'mu applies to the model "latent", not to "{model.name}".')
    return validation.validate_positive_number(options.mu, "mu")


def _learn_weights(dataset: PreparedDataset) -> PreparedDataset:
    problem = dataset.create_problem(np.ones(1))
    problem = problem._replace(lams=problem.pilot_lams, sample_counts=np.array([dataset.n_samples]))
    return dataset._replace(learned_weights=learn_full_data_weights(dataset.S, problem))

"""The section that times each public interface on small and large datasets."""

import sys
import tempfile
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import covariance

import jaxglasso as jg
from benchmarks.measurement import CACHE_ENV, run_processes, run_python, time_function
from benchmarks.tables import print_header, print_row
from benchmarks.workloads import generate_factor_samples, standardize_columns

LAM = 0.3
MAX_VARIABLES_FOR_SLOW_FEATURES = 100
MAX_CSV_CELLS = 10**7

FEATURES = {
    "glasso": lambda X: jg.glasso(jg.correlation(X), LAM),
    "glasso_path, 10 λ": lambda X: jg.glasso_path(jg.correlation(X), np.geomspace(0.9, LAM, 10)),
    "meinshausen_buhlmann": lambda X: jg.meinshausen_buhlmann(jg.correlation(X), LAM),
    "GraphicalLasso": lambda X: jg.GraphicalLasso(LAM).fit(X),
    "scikit-learn's GraphicalLasso": lambda X: covariance.GraphicalLasso(LAM).fit(X),
    **{
        f"select, {name}": lambda X, name=name: jg.select(X, name, progress=False)
        for name in ("contrast", "bayes", "ebic")
    },
    "bootstrap, 20 resamples": lambda X: jg.bootstrap(X, LAM, 20, progress=False),
}
SLOW_FEATURES = {
    **{
        f"select, {name}": lambda X, name=name: jg.select(X, name, progress=False)
        for name in ("codelength", "likelihood", "stars")
    },
    "select, Spearman": lambda X: jg.select(X, covariance="spearman", progress=False),
    "tune_penalties": jg.tune_penalties,
    "GraphicalLassoCV": lambda X: jg.GraphicalLassoCV().fit(X),
    "scikit-learn's GraphicalLassoCV": lambda X: covariance.GraphicalLassoCV().fit(X),
    "ModularGraphicalLasso": lambda X: jg.ModularGraphicalLasso().fit(X, progress=False),
}

# Prints five times: the first fit of a process, then two passes of each loop over 50 shapes.
COMPILATION_SCRIPT = """
import numpy as np, jaxglasso as jg
from benchmarks.measurement import time_function
from benchmarks.workloads import generate_factor_samples
Estimator, rng = jg.GraphicalLasso, np.random.default_rng(0)
first_fit = time_function(lambda: Estimator(0.3).fit(generate_factor_samples(100, 30, 3)), 0)
shapes = zip(rng.integers(50, 300, 50), rng.permutation(150)[:50] + 10)
datasets = [generate_factor_samples(int(n), int(p), 4) for n, p in shapes]
estimator_loop = time_function(lambda: [Estimator(0.3).fit(X) for X in datasets], 1)
select_loop = time_function(lambda: [jg.select(X, progress=False) for X in datasets], 1)
print(first_fit.first_seconds, *estimator_loop, *select_loop)
"""


def benchmark_interfaces(peers, quick):
    """Time each interface in seconds, as first call / warm call, by samples x variables.

    All calls run in one process, so a first call reuses the programs compiled by earlier calls.
    """
    variable_counts = (10,) if quick else (10, 100, 1000)
    datasets = [
        _generate_standardized_samples(n_samples, n_variables)
        for n_variables in variable_counts
        for n_samples in (30, 100_000)
    ]
    print_header("Feature", *("{:,} x {:,}".format(*X.shape) for X in datasets))
    with warnings.catch_warnings(action="ignore"):
        for name, feature in (FEATURES | SLOW_FEATURES).items():
            max_variables = MAX_VARIABLES_FOR_SLOW_FEATURES if name in SLOW_FEATURES else np.inf
            cells = [
                time_feature(feature, X) if X.shape[1] <= max_variables else "" for X in datasets
            ]
            print_row(name, *cells)
        cells = [time_command(X) if X.size <= MAX_CSV_CELLS else "" for X in datasets]
        print_row("jaxglasso run, CSV", *cells)
        print()
        print_header("Workload", "Seconds")
        _benchmark_call_overhead()
        if not quick:
            _benchmark_compilation()
            _benchmark_large_matrices()


def _generate_standardized_samples(n_samples, n_variables):
    n_factors = max(n_variables // 25, 2)
    return standardize_columns(generate_factor_samples(n_samples, n_variables, n_factors, seed=1))


def _format_timing(first_seconds, warm_seconds):
    return f"{first_seconds:.2g} / {warm_seconds:.2g}"


def time_feature(feature, X):
    """Return the table cell for `feature(X)`."""
    try:
        return _format_timing(*time_function(partial(feature, X), 1))
    except FloatingPointError:
        return "FloatingPointError"


def time_command(X, arguments=("run",)):
    """Return the table cell for a command, with a cold and a warm compilation cache.

    If `arguments` name the column "half", the table has it.
    """
    with tempfile.TemporaryDirectory() as directory:
        csv_path, output_directory = f"{directory}/table.csv", f"{directory}/out"
        table = pd.DataFrame(X).add_prefix("v")
        if "half" in arguments:
            table["half"] = np.arange(len(X)) >= len(X) / 2
        table.to_csv(csv_path, index=False, float_format="%.6g")
        command = [sys.executable, "-m", "jaxglasso", *arguments, csv_path]
        command += ["--out", output_directory]
        env = CACHE_ENV | {"XDG_CACHE_HOME": directory}
        return _format_timing(*(run_processes([command], env=env).seconds for _ in range(2)))


def _benchmark_call_overhead():
    X = _generate_standardized_samples(100, 30)
    for name in ("GraphicalLasso", "scikit-learn's GraphicalLasso"):
        timing = time_function(partial(FEATURES[name], X), 50)
        print_row(f"{name}, 100 x 30, warm", timing.warm_seconds)


def _benchmark_compilation():
    output = run_python(COMPILATION_SCRIPT).output
    first_fit_seconds, *loop_seconds = map(float, output.split()[-5:])
    print_row("GraphicalLasso, 100 x 30, first call after imports", first_fit_seconds)
    for name, seconds in ("GraphicalLasso", loop_seconds[:2]), ("select", loop_seconds[2:]):
        print_row(f"{name} on 50 datasets of 10 to 160 variables", _format_timing(*seconds))


def _benchmark_large_matrices():
    for n_samples in (30, 100_000):
        S = jg.correlation(generate_factor_samples(n_samples, 3000, 120))
        cell = time_feature(partial(jg.glasso, lam=LAM), S)
        print_row(f"glasso, p = 3,000, n = {n_samples:,}", cell)

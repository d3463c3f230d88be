"""The joint and latent models beside GGLasso and nilearn."""

import io
import json
import time
import warnings
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec

import jax
import numpy as np
from threadpoolctl import threadpool_limits

import jaxglasso as jg
from benchmarks import workloads
from benchmarks.measurement import compute_max_error, run_python, time_function
from benchmarks.planted_edges import create_condition_data
from benchmarks.tables import print_header, print_row
from jaxglasso.execution.devices import get_cpu_count

CONDITION_COUNT, GENE_COUNT = 4, 150
PENALTIES = {"group": (0.1, 0.1), "temporal": (0.1, 0.1), "latent": (0.1, 1.5)}
GGLASSO_NAMES = {"group": "GGL", "temporal": "FGL"}
GGLASSO_TOLS, MAX_ERROR = np.geomspace(1e-3, 1e-8, 16), 2e-4
SUBJECT_OPTIONS = {  # nilearn has three folds, and no penalty on single entries
    "nilearn's model and folds": {"criterion": "likelihood", "folds": 3, "lams": [0]},
    "both penalties by likelihood": {"criterion": "likelihood", "folds": 3},
    "both penalties by EBIC": {},
}
SUBJECT_SCRIPT = "import sys, benchmarks.models as m; m.time_subjects(*sys.argv[1:])"

FIT_SCRIPT = "import sys, benchmarks.models as m; m.fit_table(*sys.argv[1:])"


def load_tables():
    """Return two tables by name: expression, and logarithms of microbiome counts."""
    name, genes = workloads.load_genes()
    tables = {name.replace("1000", str(GENE_COUNT)): genes[:, :GENE_COUNT]}
    if path := workloads.find_dataset_path("amgut.csv"):
        return tables | {"amgut": np.log1p(jg.read_table(path).to_numpy())}
    return tables | {"synthetic amgut": workloads.generate_factor_samples(289, 127, 10)}


def fit_with_jaxglasso(model, S, **options):
    if model == "latent":
        fit = jg.fit_latent_glasso(S, *PENALTIES[model], False, **options)
    else:
        fit = jg.fit_joint_glasso(S, *PENALTIES[model], model, None, False, **options)
    assert np.asarray(fit.converged).all()
    return jax.block_until_ready(fit)


def compute_matrices(model, X):
    """Return the correlations of `X`, or for a joint model those of each quarter of its rows."""
    if model == "latent":
        return jg.correlation(X)
    return np.array([jg.correlation(part) for part in np.array_split(X, CONDITION_COUNT)])


def fit_table(model, name, p):
    """Make one fit. It runs in its own process, whose memory is measured."""
    fit_with_jaxglasso(model, compute_matrices(model, load_tables()[name][:, : int(p)]))


def fit_with_gglasso(model, S, tol):
    from gglasso.solver.admm_solver import ADMM_MGL
    from gglasso.solver.single_admm_solver import ADMM_SGL

    (lam, second_lam), start = PENALTIES[model], np.eye(S.shape[-1]) + 0 * S
    options = {"tol": tol / 100, "rtol": tol, "max_iter": 10_000}
    with redirect_stdout(io.StringIO()):
        if model == "latent":
            return ADMM_SGL(S, lam, start, latent=True, mu1=second_lam, **options)[0]["Theta"]
        return ADMM_MGL(S, lam, second_lam, GGLASSO_NAMES[model], start, **options)[0]["Theta"]


def time_gglasso(model, S, reference):
    """Return the time and the error at the loosest tolerance whose error is below MAX_ERROR."""
    for tol in GGLASSO_TOLS:
        if (error := compute_max_error(fit_with_gglasso(model, S, tol), reference)) < MAX_ERROR:
            break
    timings = []
    for thread_count in {1, get_cpu_count()}:
        with threadpool_limits(thread_count):
            timings.append(time_function(partial(fit_with_gglasso, model, S, tol)).warm_seconds)
    return min(timings), error


def benchmark_fits(peers, quick):
    """Single joint and latent fits beside GGLasso, warm"""
    has_peer = find_spec("gglasso") is not None
    print_header(
        "Table", "Model", "jaxglasso (s)", "Error", "Peak (GB)", "GGLasso (s)", "Error", "Ratio"
    )
    for name, X in load_tables().items():
        X = X[:, : 40 if quick else None]
        for model in PENALTIES:
            S = compute_matrices(model, X)
            reference = fit_with_jaxglasso(model, S, tol=1e-7, dtype="float64").partial_correlation
            seconds = time_function(partial(fit_with_jaxglasso, model, S), 7).warm_seconds
            error = compute_max_error(fit_with_jaxglasso(model, S).precision, reference)
            peer_cells = ["not installed", "", ""]
            if has_peer:
                peer_seconds, peer_error = time_gglasso(model, S, reference)
                peer_cells = [peer_seconds, peer_error, peer_seconds / seconds]
            gigabytes = run_python(FIT_SCRIPT, model, name, X.shape[1]).peak_gigabytes
            print_row(name, model, seconds, error, gigabytes, *peer_cells)


def time_subjects(method, subject_count, p):
    """Print as JSON the time of one selection and its held-out loss. It runs in its own process."""
    tables, precisions = create_condition_data(0, int(p), 150, int(subject_count))
    tables = [(X - X.mean(axis=0)) / X.std(axis=0) for X in tables]
    warnings.simplefilter("ignore")
    if method == "nilearn":
        from nilearn.connectome import GroupSparseCovarianceCV

        start_time = time.perf_counter()
        estimator = GroupSparseCovarianceCV(n_jobs=get_cpu_count()).fit(tables)
        estimates = estimator.precisions_.T
    else:
        options = SUBJECT_OPTIONS[method] | {"progress": False}
        jg.select_joint(tables, **options | {"lams": [0.01], "lams_joint": [0.3]})  # compiles
        start_time = time.perf_counter()
        result = jg.select_joint(tables, **options)
        estimates = np.array([selection.fit.precision for selection in result], float)
    seconds = time.perf_counter() - start_time
    correlations = np.array([jg.nearest_correlation(np.linalg.inv(item)) for item in precisions])
    products = estimates @ correlations
    divergence = (products.trace(axis1=1, axis2=2) - np.linalg.slogdet(products)[1] - int(p)) / 2
    print(json.dumps([seconds, divergence.mean()]))


def benchmark_subjects(peers, quick):
    """A joint selection for 20 subjects of 100 variables beside nilearn, warm"""
    print_header("Selection", "Time (s)", "KL divergence from the truth", "Peak memory (GB)")
    for method in [*SUBJECT_OPTIONS] + ["nilearn"] * (find_spec("nilearn") is not None):
        process = run_python(SUBJECT_SCRIPT, method, *((4, 20) if quick else (20, 100)))
        print_row(method, *json.loads(process.output.splitlines()[-1]), process.peak_gigabytes)

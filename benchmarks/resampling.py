"""The sections on resampling with EBIC selection: its speed and memory, and the test's size."""

import math
import tempfile
import warnings
from functools import partial

import numpy as np

import jaxglasso as jg
from benchmarks import workloads
from benchmarks.measurement import SINGLE_THREAD_ENV, run_processes, run_python, time_function
from benchmarks.tables import print_header, print_row
from jaxglasso.execution.devices import get_cpu_count

LAM_COUNT, MIN_LAM_RATIO = 100, 0.01  # the defaults of EBICglasso
MEMORY_COUNT_RATIO = 4
SIGNIFICANCE_LEVEL = 0.05
NULL_VARIABLE_COUNT = 6

QGRAPH_SCRIPT = """
arguments <- commandArgs(TRUE)
X <- as.matrix(read.table(arguments[1]))
n <- nrow(X)
estimate <- function(rows) suppressWarnings(suppressMessages(
  qgraph::EBICglasso(cor(X[rows, ]), length(rows), verbose = FALSE)
))
resample <- switch(arguments[2],
  bootstrap = function() estimate(sample(n, replace = TRUE)),
  permutations = function() {
    rows <- sample(n)
    estimate(head(rows, n %/% 2)) - estimate(tail(rows, n - n %/% 2))
  }
)
invisible(resample())
timing <- system.time(for (index in seq_len(as.integer(arguments[3]))) resample())
cat(timing[["elapsed"]], "")
"""
MEMORY_SCRIPT = """
import sys
from benchmarks import resampling, workloads
resampling.TASKS[sys.argv[1]](workloads.load_questionnaire()[1], int(sys.argv[2]))
"""


def create_qgraph_grid(X):
    """Return the grid that EBICglasso uses for all rows of `X`."""
    lam_max = np.abs(np.triu(jg.correlation(X), 1)).max()
    return np.geomspace(MIN_LAM_RATIO * lam_max, lam_max, LAM_COUNT)


def run_bootstrap(X, count):
    """Select λ for all rows and in each of `count` resamples."""
    lams = create_qgraph_grid(X)
    selection = jg.select(X, "ebic", lams, covariance="pearson", progress=False)
    jg.bootstrap(X, selection, count, reselect=True, lams=lams, progress=False)


def run_permutations(X, count):
    """Compare the two halves of the rows with `count` permutations."""
    X1, X2, lams = X[: len(X) // 2], X[len(X) // 2 :], create_qgraph_grid(X)
    jg.compare_networks(X1, X2, count, lams=lams, covariance="pearson", progress=False)


TASKS = {"bootstrap": run_bootstrap, "permutations": run_permutations}


def benchmark_resampling(peers, quick):
    """Time resamples and permutations with EBIC selection on bfi, warm, against qgraph."""
    if not workloads.find_dataset_path("bfi.csv"):
        print("Skipped: bfi.csv is not in the directory JAXGLASSO_DATA.")
        return
    X, count = workloads.load_questionnaire()[1], 20 if quick else 1000
    memory_counts = count // MEMORY_COUNT_RATIO, count
    memory_names = [f"Peak GB, {item:,}" for item in memory_counts]
    print_header("Task", "jaxglasso, s", "qgraph, s", "Time ratio", *memory_names)
    for name, run_task in TASKS.items():
        seconds = time_function(partial(run_task, X, count), 1).warm_seconds
        try:
            peer_seconds = _time_qgraph(X, name, count)
            peer_cells = [peer_seconds, f"{peer_seconds / seconds:.1f}x"]
        except (FileNotFoundError, ChildProcessError) as error:
            peer_cells = [f"skipped, needs R with qgraph: {error}", ""]
        peaks = [run_python(MEMORY_SCRIPT, name, item).peak_gigabytes for item in memory_counts]
        print_row(f"{name}, {count:,} x {LAM_COUNT} λ", seconds, *peer_cells, *peaks)


def _time_qgraph(X, task_name, count):
    """Divide the resamples among one R process per core, and return the maximum time."""
    process_count = get_cpu_count()
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(f"{directory}/X", X)
        arguments = [f"{directory}/X", task_name, str(math.ceil(count / process_count))]
        command = ["Rscript", "-e", QGRAPH_SCRIPT, *arguments]
        result = run_processes([command] * process_count, env=SINGLE_THREAD_ENV)
    return max(map(float, result.output.split()))


def sample_null_groups(seed, sizes, dependence=0.0):
    """Sample two groups from one random chain. `dependence` correlates their rows in pairs."""
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, max(sizes), NULL_VARIABLE_COUNT))
    X = np.stack([first, dependence * first + np.sqrt(1 - dependence**2) * second])
    for index, coefficient in enumerate(rng.uniform(0.3, 0.8, NULL_VARIABLE_COUNT - 1)):
        X[..., index + 1] += coefficient * X[..., index]
    return X[0, : sizes[0]], X[1, : sizes[1]]


def sample_shifted_groups(seed):
    """Sample null groups with different means and scales."""
    X1, X2 = sample_null_groups(seed, (200, 100))
    return X1, X2 * np.linspace(0.5, 3, NULL_VARIABLE_COUNT) + 2


def sample_ordinal_groups(seed):
    """Sample five-point items whose latent variables differ only in their means."""
    X1, X2 = sample_null_groups(seed, (200, 100))
    return [np.digitize(X, [-1.2, -0.4, 0.4, 1.2]) for X in (X1, X2 + 0.7)]


# The generator of each design, and its options for `compare_networks`.
NULL_DESIGNS = {
    "150 and 150 rows": (partial(sample_null_groups, sizes=(150, 150)), {}),
    "250 and 50 rows": (partial(sample_null_groups, sizes=(250, 50)), {}),
    "150 pairs": (partial(sample_null_groups, sizes=(150, 150), dependence=0.6), {"paired": True}),
    "other means and scales, spearman": (sample_shifted_groups, {"covariance": "spearman"}),
    "other latent means, polychoric": (sample_ordinal_groups, {"covariance": "polychoric"}),
}


def compute_null_p_values(design, seed, permutation_count):
    """Return the p-values of structure and of global strength for one null data set."""
    sample_groups, options = NULL_DESIGNS[design]
    with warnings.catch_warnings(action="ignore", category=jg.DataWarning):
        result = jg.compare_networks(
            *sample_groups(seed), permutation_count, seed=seed, progress=False, **options
        )
    return result.structure_p_value, result.strength_p_value


def benchmark_calibration(peers, quick):
    """Measure how often `compare_networks` rejects equal networks at the 5% level."""
    dataset_count, permutation_count = (5, 19) if quick else (200, 99)
    title = f"{dataset_count} null data sets, {permutation_count} permutations"
    print_header(title, "Structure", "Global strength")
    for design in NULL_DESIGNS:
        p_values = [
            compute_null_p_values(design, seed, permutation_count) for seed in range(dataset_count)
        ]
        rates = (np.array(p_values) <= SIGNIFICANCE_LEVEL).mean(axis=0)
        print_row(design, *(f"{rate:.1%}" for rate in rates))

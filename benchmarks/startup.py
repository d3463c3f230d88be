"""The section that times a first result in a new process, with an empty and a filled cache."""

import tempfile

import numpy as np

from benchmarks import workloads
from benchmarks.comparison import benchmark_solver
from benchmarks.measurement import CACHE_ENV, run_python
from benchmarks.tables import print_header, print_row
from jaxglasso.execution.devices import get_cpu_count

IMPORTS_SCRIPT = "import infomap, jax, pandas, scipy.linalg; jax.numpy.zeros(3)"
SELECT_SCRIPT = "import sys, numpy, jaxglasso; jaxglasso.select(numpy.load(sys.argv[1]))"
CV_SCRIPT = """
import sys, numpy
from {module} import GraphicalLassoCV
GraphicalLassoCV().fit(numpy.load(sys.argv[1]))
"""
PATHS_SCRIPT = """
import sys, numpy, jaxglasso
jaxglasso.glasso_path(numpy.load(sys.argv[1]), 0.01 + 0.05 * numpy.arange(20))
"""


def benchmark_startup(peers, quick):
    """Time whole processes: the first one has an empty cache, and later ones use its entries."""
    repeat_count = 1 if quick else 5
    print_header("Work", "First process, s", "Later process, s", "Baseline", "Baseline, s")
    samples = workloads.generate_factor_samples(300, 110, 10)
    baseline = "imports", _time_script(IMPORTS_SCRIPT, samples, repeat_count)[1]
    print_row("`select`, 300 x 110", *_time_script(SELECT_SCRIPT, samples, repeat_count), *baseline)

    name, items = workloads.load_questionnaire()
    seconds, peer_seconds = (
        _time_script(CV_SCRIPT.format(module=module), items, repeat_count)
        for module in ("jaxglasso", "sklearn.covariance")
    )
    print_row(f"`GraphicalLassoCV`, {name}", *seconds, "scikit-learn", peer_seconds[1])

    S = workloads.compute_half_correlations(workloads.load_planted()[1], 10 * get_cpu_count())
    peer_seconds = [
        benchmark_solver(peer, S, [workloads.LAM_GRID], 1).process_seconds
        for peer in peers
        if peer.startswith("glassoFast")
    ]
    baseline = "glassoFast", min(peer_seconds, default="not installed")
    print_row(f"{len(S)} planted paths", *_time_script(PATHS_SCRIPT, S, repeat_count), *baseline)


def _time_script(script, array, repeat_count):
    """Return the median times of a first and a second process, which load `array` from a file."""
    seconds = []
    for _ in range(repeat_count):
        with tempfile.TemporaryDirectory() as directory:
            np.save(path := f"{directory}/input.npy", array)
            env = CACHE_ENV | {"XDG_CACHE_HOME": directory}
            seconds.append([run_python(script, path, env=env).seconds for _ in range(2)])
    return np.median(seconds, axis=0).tolist()

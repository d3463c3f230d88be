"""Sections that compare the graphical lasso solver with its peers."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks import workloads
from benchmarks.comparison import SolverResult, benchmark_all_solvers
from benchmarks.tables import print_header, print_row
from benchmarks.workloads import LAM_GRID, compute_half_correlations
from jaxglasso.execution.devices import get_cpu_count

COLUMNS = "Workload", "Solver", "Warm, s", "Time ratio", "Process, s", "Peak GB", "Max error"


def benchmark_paths(peers, quick):
    """Time batches of paths over λ = 0.96, 0.91, ..., 0.01, on random halves of the rows."""
    print_header(*COLUMNS)
    cases = [(workloads.load_planted(), 10, LAM_GRID, 5), (workloads.load_covid(), 2, LAM_GRID, 3)]
    if not quick:
        genes = workloads.load_genes()
        cases += [(workloads.load_stocks(600, 450), 1, LAM_GRID[:-1], 3)]
        cases += [(genes, 1, LAM_GRID[:-1], 1), (genes, 1, LAM_GRID[-1:], 1)]
    for (name, X), paths_per_core, lams, repeat_count in cases:
        path_count = paths_per_core * get_cpu_count()
        S = compute_half_correlations(X, path_count)
        results = benchmark_all_solvers(peers, S, [lams], 1 if quick else repeat_count)
        lam_range = f"{lams[0]} to {lams[-1]}" if len(lams) > 1 else lams[0]
        _print_results(f"{name}, {path_count} x λ = {lam_range}", results)
        # Omit a peer that failed or timed out from the larger workloads.
        peers = [peer for peer in peers if not isinstance(results.get(peer), str)]


def benchmark_single_fits(peers, quick):
    """Time one fit per call, warm, in milliseconds."""
    peers = [peer for peer in peers if peer == "glassoFast"]
    cases = [(workloads.load_covid(), LAM_GRID, 5)]
    if not quick:
        cases.append((workloads.load_genes(), LAM_GRID[:-1], 1))
    for (name, X), lams, repeat_count in cases:
        S = compute_half_correlations(X, 1)
        results = benchmark_all_solvers(peers, S, lams[:, None], repeat_count)
        print_header(f"{name}, λ", *lams, "Max error")
        for solver_name, result in results.items():
            milliseconds = (f"{1e3 * seconds:.1f}" for seconds in result.warm_seconds)
            print_row(solver_name, *milliseconds, f"{result.max_error:.0e}")
        print()


def benchmark_large_fit(peers, quick):
    """Time one fit whose network has many connected components."""
    n_variables, max_component_size = (1000, 100) if quick else (10_000, 500)
    print_header(*COLUMNS)
    S = workloads.generate_component_correlation(n_variables, max_component_size)
    results = benchmark_all_solvers(peers, S[None], [[0.4]], 1)
    _print_results(f"p = {n_variables:,}, largest component {max_component_size}", results)


def benchmark_unseen_workloads(peers, quick):
    """Time paths on workloads that were not used to tune the solver."""
    print_header(*COLUMNS)
    lattice_samples = workloads.generate_lattice_samples(400, 25)
    factor_samples = workloads.generate_factor_samples(5000, 350, 5)
    cases = [
        ("lattice, 400 x 625", lattice_samples, np.geomspace(0.5, 0.05, 10)),
        ("factors, 5000 x 350", factor_samples, np.geomspace(0.8, 0.02, 10)),
    ]
    if path := workloads.find_dataset_path("amgut.csv"):
        log_counts = np.log1p(np.loadtxt(path, delimiter=",", skiprows=1))
        cases.append(("amgut, 289 x 127", log_counts, LAM_GRID))
    for name, X, lams in cases[:1] if quick else cases:
        S = compute_half_correlations(X, get_cpu_count())
        _print_results(name, benchmark_all_solvers(peers, S, [lams], 1))


def benchmark_scaling(peers, quick):
    """Time one warm fit at λ = 0.2 on 200 samples of p variables, and plot it in scaling.png."""
    variable_counts = (30, 100) if quick else (30, 100, 300, 1000, 2000)
    timings = {}  # solver name -> {n_variables: seconds}
    print_header("p", "Solver", "Warm, s")
    for n_variables in variable_counts:
        X = workloads.generate_factor_samples(400, n_variables, max(n_variables // 30, 2))
        S = compute_half_correlations(X, 1)
        results = benchmark_all_solvers(peers, S, [[0.2]], 3 if n_variables < 1000 else 1)
        for solver_name, result in results.items():
            if isinstance(result, SolverResult):
                seconds = float(result.warm_seconds[0])
                timings.setdefault(solver_name, {})[n_variables] = seconds
                print_row(n_variables, solver_name, seconds)
        peers = [peer for peer in peers if isinstance(results.get(peer), SolverResult)]
    _plot_scaling(timings).savefig("scaling.png")


def _print_results(workload_name, results):
    """Print one row per solver. The time ratio is its warm time divided by that of jaxglasso."""
    jaxglasso_seconds = results["jaxglasso"].warm_seconds.sum()
    for solver_name, result in results.items():
        if not isinstance(result, SolverResult):
            print_row(workload_name, solver_name, result, "", "", "", "")
            continue
        warm_seconds = float(result.warm_seconds.sum())
        print_row(
            workload_name,
            solver_name,
            warm_seconds,
            f"{warm_seconds / jaxglasso_seconds:.1f}x",
            result.process_seconds,
            result.peak_gigabytes,
            "some fits failed" if np.isnan(result.max_error) else f"{result.max_error:.0e}",
        )


def _plot_scaling(timings):
    figure = Figure(figsize=(6, 4), dpi=110, layout="constrained")
    ax = figure.subplots()
    for solver_name, seconds_by_size in timings.items():
        line_width = 3 if solver_name == "jaxglasso" else 1
        sizes, seconds = zip(*seconds_by_size.items(), strict=True)
        ax.loglog(sizes, seconds, "o-", label=solver_name, linewidth=line_width)
    ax.set(xlabel="variables, p", ylabel="seconds for one fit, warm")
    ax.legend(frameon=False)
    return figure

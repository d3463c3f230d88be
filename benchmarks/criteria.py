"""The section that measures module recovery and false positive rates of the selection criteria."""

import warnings

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

import jaxglasso as jg
from benchmarks.null_datasets import NULL_GENERATORS
from benchmarks.planted_modules import (
    DATASET_GENERATORS,
    generate_modules_among_independent_columns,
    generate_weak_sectors,
)
from benchmarks.tables import print_header, print_row
from benchmarks.workloads import find_dataset_path
from jaxglasso.datasets import make_modular

CRITERIA = ("contrast", "codelength", "bayes")
PLANTED_CONFIGURATIONS = [  # (df, c, n_samples) of make_modular
    (df, c, n_samples)
    for df in (100, 1000)
    for c, sample_counts in [(0.2, (100, 1000)), (0.4, (30, 100, 1000)), (0.6, (30, 100, 1000))]
    for n_samples in sample_counts
]
BASE_SEED = 700_000  # no seed at or above this value was used to design the contrast criterion


def benchmark_criteria(peers, quick):
    """Measure the mean AMI with the true modules, and the false positive rate on noise."""
    run_count = 1 if quick else 10
    with warnings.catch_warnings(action="ignore"):
        print_header("Data", *CRITERIA)
        configurations = PLANTED_CONFIGURATIONS[::8] if quick else PLANTED_CONFIGURATIONS
        _benchmark_planted_modules(configurations, run_count)
        for name, generate_dataset in DATASET_GENERATORS.items():
            datasets = map(generate_dataset, range(BASE_SEED, BASE_SEED + run_count))
            _print_ami_row(name, _compute_mean_ami(datasets))
        _benchmark_false_positives(2 if quick else 100)
        _benchmark_module_counts(2 if quick else 100)
        print()
        _benchmark_choice_of_lam(run_count)
        _benchmark_invariance(run_count)
        print()
        _benchmark_real_datasets(quick)


def _benchmark_planted_modules(configurations, run_count):
    mean_amis = []
    for index, (df, c, n_samples) in enumerate(configurations):
        seeds = (BASE_SEED + 100 * index + run_index for run_index in range(run_count))
        datasets = (make_modular(n_samples, c=c, df=df, seed=seed)[:2] for seed in seeds)
        mean_amis.append(_compute_mean_ami(datasets))
        _print_ami_row(f"df = {df}, c = {c}, n = {n_samples}", mean_amis[-1])
    print_row("**Mean**", *(f"**{ami:.2f}**" for ami in np.mean(mean_amis, axis=0)))


def _benchmark_false_positives(run_count):
    for name, generate_samples in NULL_GENERATORS.items():
        supported = [
            [selection.supported for selection in _select_with_each_criterion(X)]
            for X in map(generate_samples, range(BASE_SEED, BASE_SEED + run_count))
        ]
        rates = np.mean(supported, axis=0)
        print_row(f"False positives on {name}", *(f"{rate:.0%}" for rate in rates))


def _benchmark_module_counts(run_count):
    seeds = range(BASE_SEED, BASE_SEED + run_count)
    is_exact = [
        [
            _count_modules(item.labels) * item.supported == _count_modules(labels)
            for item in _select_with_each_criterion(X)
        ]
        for X, labels in map(generate_modules_among_independent_columns, seeds)
    ]
    rates = np.mean(is_exact, axis=0)
    print_row("Exact module count among independent columns", *(f"{rate:.0%}" for rate in rates))


def _benchmark_choice_of_lam(run_count):
    """Compare the default's AMI on weak sectors with that of Infomap at the best λ of its grid."""
    amis = []
    for X, labels in map(generate_weak_sectors, range(BASE_SEED, BASE_SEED + 3 * run_count)):
        selection = jg.select(X, progress=False)
        partitions = [selection.labels] + [
            jg.Network.from_fit(jg.glasso(selection.correlation, lam)).labels
            for lam in selection.lams
        ]
        chosen, *others = (adjusted_mutual_info_score(labels, item) for item in partitions)
        amis.append((chosen, max(others)))
    print_header("Check of the default", "Result")
    print_row("Weak sectors: AMI of the selection", f"{np.mean(amis, axis=0)[0]:.2f}")
    print_row("Weak sectors: AMI at the best λ", f"{np.mean(amis, axis=0)[1]:.2f}")


def _benchmark_invariance(run_count):
    """Measure what must not change the result, and the edges that EBIC finds in noise."""
    is_equal, has_edges = [], []
    for seed in range(BASE_SEED, BASE_SEED + 5 * run_count):
        X = make_modular(100, df=100 + 900 * (seed % 2), c=0.2, seed=seed).X
        order = np.random.default_rng(seed).permutation(X.shape[1])
        first = jg.select(X, progress=False)
        second = jg.select(X[::-1, order], seed=seed, progress=False)
        is_same_partition = (
            adjusted_mutual_info_score(first.labels[order], second.labels) > 1 - 1e-9
        )
        is_equal.append(first.lam == second.lam and is_same_partition)
        noise = NULL_GENERATORS["independent noise"](seed)
        has_edges.append(len(jg.select(noise, "ebic", progress=False).edges()) > 0)
    print_row(
        "Same result with another seed, row order and column order", f"{np.mean(is_equal):.0%}"
    )
    print_row("`ebic` finds edges in noise", f"{np.mean(has_edges):.0%}")


def _count_modules(labels):
    return np.count_nonzero(np.bincount(labels) > 1)


def _benchmark_real_datasets(quick):
    print_header("Real data", "Criterion", "λ", "Modules", "Variables in modules", "AMI")
    for name, X in _load_real_datasets(quick).items():
        for criterion in CRITERIA:
            selection = jg.select(X, criterion, progress=False)
            ami = ""
            if name == "bfi.csv":  # the first letter of an item's name identifies its factor
                ami = adjusted_mutual_info_score([item[0] for item in X], selection.labels)
            module_cells = _format_module_cells(selection, X.shape[1])
            print_row(name, criterion, selection.lam, *module_cells, ami)


def _load_real_datasets(quick):
    datasets = {"log Sachs": np.log(jg.datasets.load_sachs())}
    filenames = ["bfi.csv", "amgut.csv", "cold_vsd_data.csv", "leukemia_1000.csv"]
    for filename in filenames[:1] if quick else filenames:
        if path := find_dataset_path(filename):
            datasets[filename] = jg.read_table(path)
    if find_dataset_path("dfCovid.csv") and not quick:
        datasets["COVID"] = jg.datasets.fetch_covid()
    return datasets


def _format_module_cells(selection, n_variables):
    """Return the number of modules that are not singletons, and the number of their variables."""
    if not selection.supported:
        return "none", ""
    sizes = np.bincount(selection.labels)
    return (sizes > 1).sum(), f"{sizes[sizes > 1].sum()} of {n_variables}"


def _select_with_each_criterion(X):
    return [jg.select(X, criterion, progress=False) for criterion in CRITERIA]


def _compute_mean_ami(datasets):
    """Return each criterion's mean adjusted mutual information over (X, true_labels) pairs."""
    amis = [
        [
            adjusted_mutual_info_score(true_labels, selection.labels)
            for selection in _select_with_each_criterion(X)
        ]
        for X, true_labels in datasets
    ]
    return np.mean(amis, axis=0)


def _print_ami_row(name, amis):
    print_row(name, *(f"{ami:.2f}" for ami in amis))

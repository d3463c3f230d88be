"""Planted graphs, on which each model should beat the plain graphical lasso."""

import warnings

import numpy as np

import jaxglasso as jg
from benchmarks.tables import print_header, print_row

SEEDS = range(100, 110)  # the criteria were designed on other seeds


def create_random_precision(rng, p, mean_degree=3):
    """Return a random precision with signed edges, and a smallest eigenvalue of 0.3."""
    is_edge = np.triu(rng.random((p, p)) < mean_degree / (p - 1), 1)
    values = is_edge * rng.uniform(0.2, 0.5, (p, p)) * rng.choice([-1, 1], (p, p))
    values += values.T
    return values + (0.3 - np.linalg.eigvalsh(values)[0]) * np.eye(p)


def sample_rows(rng, precision, row_count):
    """Sample the centered Gaussian with this precision."""
    factor = np.linalg.cholesky(np.linalg.inv(precision))
    return rng.normal(size=(row_count, len(precision))) @ factor.T


def create_hidden_factor_data(seed, p=50, row_count=1000, factor_count=2):
    """Return samples of a random graph plus dense hidden factors, and the graph's precision."""
    rng = np.random.default_rng(seed)
    precision = create_random_precision(rng, p)
    loadings = rng.uniform(0.4, 0.8, (factor_count, p)) * rng.choice([-1, 1], (factor_count, p))
    factors = rng.normal(size=(row_count, factor_count))
    return sample_rows(rng, precision, row_count) + factors @ loadings, precision


def create_condition_data(seed, p=50, row_count=60, condition_count=6, removed_fraction=0.1):
    """Return tables and precisions of conditions that each lack a few edges of one graph."""
    rng = np.random.default_rng(seed)
    shared, precisions = create_random_precision(rng, p), []
    for _ in range(condition_count):
        is_removed = np.triu(rng.random((p, p)) < removed_fraction, 1)
        precisions.append(np.where(is_removed | is_removed.T, 0, shared))
    return [sample_rows(rng, precision, row_count) for precision in precisions], precisions


def score_edges(selection, precision):
    """Return the precision, the recall and the F1 of the selected edges."""
    is_edge = np.triu(precision != 0, 1)
    true_count = is_edge[selection.network.source, selection.network.target].sum()
    edge_count, planted_count = selection.network.n_edges, is_edge.sum()
    f1 = 2 * true_count / (edge_count + planted_count)
    return true_count / max(edge_count, 1), true_count / planted_count, f1


def _score_models(X, precision, models):
    return {
        model: score_edges(jg.select(X, "ebic", model=model, progress=False), precision)
        for model in models
    }


def _score_large_sample(seed):
    rng = np.random.default_rng(seed)
    precision = create_random_precision(rng, 50)
    return _score_models(sample_rows(rng, precision, 4000), precision, ["glasso", "adaptive"])


def _score_hidden_factors(seed):
    return _score_models(*create_hidden_factor_data(seed), ["glasso", "adaptive", "latent"])


def _score_conditions(seed):
    tables, precisions = create_condition_data(seed)
    results = {
        f"glasso for each table, by {criterion}": [
            jg.select(X, criterion, progress=False) for X in tables
        ]
        for criterion in ("ebic", "likelihood", "stars")
    }
    for penalty in ("group", "fused"):
        results[f"joint, {penalty}"] = jg.select_joint(tables, penalty=penalty, progress=False)
    return {
        name: np.mean(list(map(score_edges, selections, precisions)), axis=0)
        for name, selections in results.items()
    }


def benchmark_planted_edges(peers, quick):
    """Edge recovery of each model on random graphs of 50 variables, by EBIC"""
    cases = {
        "n = 4,000": _score_large_sample,
        "2 hidden factors, n = 1,000": _score_hidden_factors,
        "6 conditions, n = 60 each": _score_conditions,
    }
    print_header("Data", "Model", "Precision", "Recall", "F1")
    for name, score_case in cases.items():
        with warnings.catch_warnings(action="ignore", category=jg.DataWarning):
            results = [score_case(seed) for seed in SEEDS[: 3 if quick else None]]
        for model in results[0]:
            means = np.mean([result[model] for result in results], axis=0)
            print_row(name, model, *(f"{value:.2f}" for value in means))

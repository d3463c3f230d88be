"""The section that times the models, correlations, analyses and figures on three table shapes."""

import io
import warnings
from functools import partial
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np

import jaxglasso as jg
from benchmarks.interfaces import time_command, time_feature
from benchmarks.tables import print_header, print_row
from benchmarks.workloads import generate_factor_samples, standardize_columns

SHAPES = [(150, 18), (50_000, 70), (300, 400)]
RESAMPLE_COUNT = 10


def create_study(row_count, p):
    """Return one table in each form that a feature needs, with its default selection."""
    X = standardize_columns(generate_factor_samples(row_count, p, max(p // 20, 3), seed=7))
    rng = np.random.default_rng(7)
    return SimpleNamespace(
        X=X,
        halves=np.array_split(X, 2),
        items=np.digitize(X, [-1.2, -0.4, 0.4, 1.2]),
        counts=rng.poisson(np.exp(X + rng.normal(3, 0.5, (row_count, 1)))),
        covariates={
            "site": rng.choice(list("abcde"), row_count),
            "age": rng.normal(size=row_count),
        },
        selection=jg.select(X, progress=False),
    )


def save_figure(plot, *arguments):
    figure = plot(*arguments).figure
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


FEATURES = {
    "correlation, polychoric": lambda s: jg.correlation(s.items, "polychoric"),
    "correlation, polychoric, covariates": lambda s: jg.correlation(
        s.items, "polychoric", s.covariates
    ),
    "correlation, kendall": lambda s: jg.correlation(s.X, "kendall"),
    "correlation, clr": lambda s: jg.correlation(s.counts, "clr"),
    "select, ebic": lambda s: jg.select(s.X, "ebic", progress=False),
    "select, ebic, covariates": lambda s: jg.select(
        s.X, "ebic", covariates=s.covariates, progress=False
    ),
    **{
        f"select, {model}": lambda s, model=model: jg.select(s.X, model=model, progress=False)
        for model in ("adaptive", "latent", "neighborhood")
    },
    "select_joint, 2 tables": lambda s: jg.select_joint(s.halves, progress=False),
    "fit_latent_glasso": lambda s: jg.fit_latent_glasso(s.selection.correlation, 0.1, 2),
    "fit_joint_glasso, fused": lambda s: jg.fit_joint_glasso(
        list(map(jg.correlation, s.halves)), 0.1, 0.1, "fused"
    ),
    "compute_centrality": lambda s: jg.compute_centrality(s.selection),
    "detect_modules": lambda s: jg.detect_modules(s.selection, two_level=False),
    "compute_eigengenes": lambda s: jg.compute_eigengenes(s.X, s.selection),
    "bootstrap, with centralities": lambda s: jg.bootstrap(
        s.X, s.selection, RESAMPLE_COUNT, progress=False
    ).centrality(),
    "compute_stability": lambda s: jg.compute_stability(
        s.X, s.selection, 2 * RESAMPLE_COUNT, progress=False
    ),
    "compare_networks": lambda s: jg.compare_networks(*s.halves, RESAMPLE_COUNT, progress=False),
    "to_networkx": lambda s: s.selection.to_networkx(),
    **{
        f"plot.{name}": lambda s, name=name: save_figure(getattr(jg.plot, name), s.selection)
        for name in ("report", "module_network", "matrix", "centrality")
    },
}
COMMANDS = {
    "jaxglasso run": ["run"],
    "jaxglasso compare": ["compare", "--by", "half", "--permutations", str(RESAMPLE_COUNT)],
    "jaxglasso run --joint": ["run", "--joint", "half"],
}


def benchmark_analyses(peers, quick):
    """Time the models and analyses in seconds, as first call / warm call, by samples x variables.

    The bootstrap and the comparison have 10 resamples, and the stability has 20.
    """
    shapes = SHAPES[: 1 if quick else None]
    print_header("Feature", *("{:,} x {:,}".format(*shape) for shape in shapes))
    with warnings.catch_warnings(action="ignore"):
        studies = [create_study(*shape) for shape in shapes]
        for name, feature in FEATURES.items():
            print_row(name, *map(partial(time_feature, feature), studies))
    for name, arguments in COMMANDS.items():
        print_row(name, *(time_command(study.X, arguments) for study in studies))

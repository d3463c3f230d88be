"""Write the version-1 fixtures. Run it with release 0.1.0 (commit 5d6d30c) on the import path."""

import warnings
from pathlib import Path

import numpy as np

import jaxglasso as jg
from jaxglasso.cli import main

OUTPUT_DIRECTORY = Path(__file__).parent / "version-1"
BOOTSTRAP_LAM = 0.2
SPLIT_COUNT = 2
# Keyword arguments of `select` for each fixture.
SELECTION_CASES = {
    "contrast": {"criterion": "contrast"},
    "codelength": {"criterion": "codelength"},
    "bayes": {"criterion": "bayes"},
    "likelihood": {"criterion": jg.Likelihood(folds=3)},
    "ebic": {"criterion": jg.EBIC(gamma=0.25)},
    "stars": {"criterion": "stars"},
    "options": {
        "criterion": "codelength",
        "lams": [0.1, 0.3, 0.2],
        "covariance": "spearman",
        "weights": 1 + np.eye(11),
        "groups": np.arange(400) // 4,
        "threshold": 0.01,
        "seed": 7,
        "penalize_diagonal": False,
    },
}
COMPARED_CRITERIA = ["contrast", "likelihood", "ebic", "stars"]
COMPARED_LAMS = [0.05, 0.2, 0.4]
COMMAND_FLAGS = ["--criterion", "ebic", "--gamma", "0.25", "--lams", "0.1,0.2,0.3", "--seed", "3"]


def load_samples():
    return jg.datasets.load_sachs().iloc[:400]


def write_fixtures():
    X = load_samples()
    for name, options in SELECTION_CASES.items():
        directory = OUTPUT_DIRECTORY / name
        selection = jg.select(X, n_splits=SPLIT_COUNT, checkpoint=directory, **options)
        selection.save(OUTPUT_DIRECTORY / f"{name}.npz")
    directory = OUTPUT_DIRECTORY / "compare"
    jg.compare(X, COMPARED_CRITERIA, COMPARED_LAMS, SPLIT_COUNT, checkpoint=directory)
    jg.bootstrap(X, BOOTSTRAP_LAM, SPLIT_COUNT, checkpoint=OUTPUT_DIRECTORY / "bootstrap")

    table, directory = OUTPUT_DIRECTORY / "table.csv", OUTPUT_DIRECTORY / "command"
    X.to_csv(table, index=False)
    main(["run", str(table), "--out", str(directory), *COMMAND_FLAGS])
    for path in [table, *directory.iterdir()]:
        if path.name != "summary.json":
            path.unlink()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write_fixtures()

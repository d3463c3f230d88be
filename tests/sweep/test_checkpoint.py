"""Resuming from a checkpoint: missing and damaged splits, and mismatched settings."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxglasso as jg

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_larger_n_splits_computes_only_new_splits(planted, tmp_path, computed_splits):
    jg.modular_glasso(planted.X, n_splits=3, checkpoint=tmp_path)
    computed_splits.clear()
    resumed = jg.modular_glasso(planted.X, n_splits=5, checkpoint=tmp_path)
    assert sorted(computed_splits) == [3, 4]
    np.testing.assert_array_equal(resumed.scores, jg.modular_glasso(planted.X, n_splits=5).scores)


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
@pytest.mark.parametrize("criterion", ["contrast", "bayes", "likelihood", "ebic", "stars"])
def test_complete_checkpoint_computes_no_split(planted, tmp_path, computed_splits, criterion):
    expected = jg.select(planted.X, criterion, checkpoint=tmp_path)
    assert computed_splits
    computed_splits.clear()
    resumed = jg.select(planted.X, criterion, checkpoint=tmp_path)
    assert not computed_splits and resumed.lam == expected.lam
    np.testing.assert_array_equal(resumed.scores, expected.scores)


def test_bootstrap_computes_only_new_resamples(planted, tmp_path, computed_splits):
    jg.bootstrap(planted.X, 0.3, 4, checkpoint=tmp_path)
    computed_splits.clear()
    resumed = jg.bootstrap(planted.X, 0.3, 9, checkpoint=tmp_path)
    assert sorted(computed_splits) == [4, 5, 6, 7, 8]
    np.testing.assert_array_equal(resumed.upper, jg.bootstrap(planted.X, 0.3, 9).upper)


@pytest.mark.parametrize(
    ("changed_arguments", "message"),
    [
        ({"seed": 1}, "seed is 1 in this call and 0 in the checkpoint"),
        ({"threshold": 0.01}, "threshold"),
        ({"lams": [0.2, 0.3]}, "lams"),
        ({"covariance": "spearman"}, "covariance"),
        ({"weights": np.ones((26, 26)) + np.eye(26)}, "weights"),
        ({"groups": np.arange(120) // 2}, "groups"),
        ({"criterion": "stars"}, "criteria"),
        ({"X": np.random.default_rng(0).normal(size=(120, 26))}, "data is 120x26 sha256"),
    ],
)
def test_mismatched_checkpoint_raises_and_is_unmodified(
    planted, tmp_path, changed_arguments, message
):
    arguments = {"X": planted.X, "criterion": "codelength", "n_splits": 2, "checkpoint": tmp_path}
    jg.select(**arguments)
    expected_files = read_files(tmp_path)
    with pytest.raises(ValueError, match=message):
        jg.select(**arguments | changed_arguments)
    assert read_files(tmp_path) == expected_files


def test_empty_truncated_and_corrupted_splits_are_recomputed(planted, tmp_path, computed_splits):
    expected_scores = jg.modular_glasso(planted.X, n_splits=4, checkpoint=tmp_path).scores
    paths = sorted(tmp_path.rglob("split-*.npz"))
    content = paths[2].read_bytes()
    paths[0].write_bytes(b"")
    paths[1].write_bytes(content[: len(content) // 2])
    offset = content.index(expected_scores[2, 8].tobytes())
    paths[2].write_bytes(content[:offset] + bytes(8) + content[offset + 8 :])
    computed_splits.clear()
    resumed = jg.modular_glasso(planted.X, n_splits=4, checkpoint=tmp_path)
    np.testing.assert_array_equal(resumed.scores, expected_scores)
    assert sorted(computed_splits) == [0, 1, 2]


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
def test_version_1_checkpoint_resumes_and_unknown_version_raises(tmp_path, computed_splits):
    directory = shutil.copytree(STORED_DIRECTORY / "checkpoint-1", tmp_path / "checkpoint")
    X = jg.datasets.load_sachs()
    resumed = jg.modular_glasso(X, n_splits=3, checkpoint=directory)
    assert computed_splits == [2]
    np.testing.assert_allclose(resumed.scores, jg.modular_glasso(X, n_splits=3).scores, atol=1e-3)

    manifest = directory / "checkpoint.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(ValueError, match="version 99"):
        jg.modular_glasso(X, checkpoint=directory)

"""Files that release 0.1.0 wrote still load and resume. `write_version_1.py` wrote them."""

import json
import shutil

import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.cli import main
from tests.stored import write_version_1 as fixtures

pytestmark = pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
X = fixtures.load_samples()
FORMER_DEFAULTS = {"covariance": "pearson", "penalize_diagonal": True, "contiguous": False}
UNCHANGED_CASES = {
    name: FORMER_DEFAULTS | options
    for name, options in fixtures.SELECTION_CASES.items()
    if name != "contrast"
}


def copy_fixture(name, tmp_path):
    return shutil.copytree(fixtures.OUTPUT_DIRECTORY / name, tmp_path / name)


def list_files(directory):
    """Each file's inode, which changes when a split is recomputed and written again."""
    return {path: path.stat().st_ino for path in directory.rglob("*") if path.is_file()}


def assert_same_record_layout(checkpoint_directory):
    """The split that this version wrote has the keys, shapes and dtypes of the stored splits."""
    for path in checkpoint_directory.glob("*/split-000002.npz"):
        with np.load(path) as new, np.load(path.with_name("split-000000.npz")) as stored:
            assert sorted(new) == sorted(stored)
            for key in stored:
                assert new[key].dtype.kind == stored[key].dtype.kind, key
                assert new[key].shape == stored[key].shape or key in ("pair", "value"), key


@pytest.mark.parametrize("name", UNCHANGED_CASES)
def test_checkpoint_resumes_and_reproduces_the_saved_selection(name, tmp_path):
    directory, options = copy_fixture(name, tmp_path), UNCHANGED_CASES[name]
    stored_files = list_files(directory)
    resumed = jg.select(X, n_splits=fixtures.SPLIT_COUNT, checkpoint=directory, **options)
    assert list_files(directory) == stored_files

    saved = jg.load(fixtures.OUTPUT_DIRECTORY / f"{name}.npz")
    assert resumed.summary() == saved.summary() and resumed.settings == saved.settings
    assert resumed.names == saved.names
    for field in ("lams", "scores", "curve", "labels", "correlation"):
        np.testing.assert_allclose(getattr(resumed, field), getattr(saved, field), atol=1e-12)
    np.testing.assert_allclose(resumed.fit.precision, saved.fit.precision, atol=1e-3)


@pytest.mark.parametrize("name", UNCHANGED_CASES)
def test_recomputed_scores_match_the_saved_selection(name):
    selection = jg.select(X, n_splits=fixtures.SPLIT_COUNT, **UNCHANGED_CASES[name])
    saved = jg.load(fixtures.OUTPUT_DIRECTORY / f"{name}.npz")
    assert selection.lam == saved.lam
    np.testing.assert_allclose(selection.scores, saved.scores, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("name", ["codelength", "likelihood", "stars"])
def test_added_splits_are_written_in_the_stored_layout(name, tmp_path):
    directory = copy_fixture(name, tmp_path)
    stored_files = list_files(directory)
    jg.select(X, n_splits=3, checkpoint=directory, **UNCHANGED_CASES[name])
    assert list_files(directory).items() > stored_files.items()
    assert_same_record_layout(directory)


@pytest.mark.parametrize("name", ["contrast", "ebic", "stars", "compare", "bootstrap"])
def test_checkpoint_of_corrected_defaults_is_kept_and_recomputed(name, tmp_path):
    def run_analysis(**options):
        if name == "bootstrap":
            return jg.bootstrap(X, fixtures.BOOTSTRAP_LAM, 2, **options).upper
        if name == "compare":
            arguments = fixtures.COMPARED_CRITERIA, fixtures.COMPARED_LAMS, 2
            return jg.compare(X, *arguments, **options)["stars"].scores
        return jg.select(X, n_splits=2, **fixtures.SELECTION_CASES[name], **options).scores

    directory = copy_fixture(name, tmp_path)
    stored_files = list_files(directory)
    with pytest.warns(jg.DataWarning, match="files are kept, and this run recomputes"):
        scores = run_analysis(checkpoint=directory)
    np.testing.assert_array_equal(scores, run_analysis())
    all_files = list_files(directory)
    assert all_files.items() > stored_files.items()
    run_analysis(checkpoint=directory)
    assert list_files(directory) == all_files


def test_checkpoint_of_corrected_criterion_rejects_other_data(tmp_path):
    with pytest.raises(ValueError, match="other data"):
        jg.select(X[1:], checkpoint=copy_fixture("contrast", tmp_path))


def test_saved_selection_of_corrected_criterion_loads():
    saved = jg.load(fixtures.OUTPUT_DIRECTORY / "contrast.npz")
    assert saved.criterion == "contrast" and saved.scores.shape == (fixtures.SPLIT_COUNT, 20)


def test_bootstrap_checkpoint_resumes(tmp_path):
    directory = copy_fixture("bootstrap", tmp_path)
    stored_files = list_files(directory)
    resumed = jg.bootstrap(X, fixtures.BOOTSTRAP_LAM, 3, checkpoint=directory, covariance="pearson")
    written_files = list_files(directory).items() - stored_files.items()
    assert [path.name for path, _ in written_files] == ["split-000002.npz"]
    assert_same_record_layout(directory)
    expected = jg.bootstrap(X, fixtures.BOOTSTRAP_LAM, 3, covariance="pearson")
    np.testing.assert_allclose(resumed.upper, expected.upper, atol=2e-4)
    np.testing.assert_array_equal(resumed.same_module, expected.same_module)


def test_saved_selection_is_written_with_the_stored_keys(tmp_path):
    stored_path, new_path = fixtures.OUTPUT_DIRECTORY / "ebic.npz", tmp_path / "ebic.npz"
    jg.load(stored_path).save(new_path)
    with np.load(new_path) as new, np.load(stored_path) as stored:
        assert sorted(new) == sorted(stored)
        assert json.loads(new["header"].tobytes()) == json.loads(stored["header"].tobytes())
        for key in set(stored) - {"header"}:
            np.testing.assert_array_equal(new[key], stored[key], strict=True)


def test_command_recognizes_its_own_output_directory(tmp_path):
    directory = copy_fixture("command", tmp_path)
    stored_summary = json.loads((directory / "summary.json").read_bytes())
    X.to_csv(tmp_path / "table.csv", index=False)
    arguments = ["run", str(tmp_path / "table.csv"), "--out", str(directory)]
    assert main([*arguments, *fixtures.COMMAND_FLAGS]) == 0
    summary = json.loads((directory / "summary.json").read_bytes())
    assert set(summary) == {*stored_summary, "files"}
    new_defaults = {"covariance": "spearman", "penalize_diagonal": False}
    assert summary["settings"] == stored_summary["settings"] | new_defaults
    assert summary["request"] == stored_summary["request"]

"""Tables, checkpoints and results on an S3 server that these tests start on 127.0.0.1."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import fsspec
import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.cli.outputs import RESULT_FILENAMES
from jaxglasso.utils import filesystem
from tests.sweep.test_failures import wait_until

pytestmark = pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")

# Runs the command line, and blocks forever after the first six splits.
BLOCKED_SWEEP_SCRIPT = """
import sys, threading
from jaxglasso.cli import main
from jaxglasso.sweep import runner
run_locally = runner.run_locally
def run_first_splits(job, splits):
    yield from run_locally(job, splits[:6])
    threading.Event().wait()
runner.run_locally = run_first_splits
sys.exit(main())
"""


def is_listening(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def s3():
    """Yield the file system of a moto server that has the bucket `bucket`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    endpoint = f"http://127.0.0.1:{port}"
    environment = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "FSSPEC_S3_ENDPOINT_URL": endpoint,
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in environment.items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint})
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as server:
            try:
                wait_until(lambda: is_listening(port) or server.poll() is not None)
                assert server.poll() is None, "the moto server exited"
                store = fsspec.filesystem("s3", use_listings_cache=False)
                store.mkdir("bucket")
                yield store
            finally:
                server.kill()


def test_killed_job_resumes_from_the_bucket(s3, run_command, planted, computed_splits):
    np.save("w.npy", np.full((26, 26), 0.9))
    s3.put(["t.csv", "w.npy"], ["bucket/t.csv", "bucket/w.npy"])
    command_line = (
        "run s3://bucket/t.csv --weights s3://bucket/w.npy --out s3://bucket/out --checkpoint"
        " s3://bucket/saved --criterion codelength --lams 0.1,0.3,0.9 --splits 10 --bootstrap 3"
    )

    def count_stored_splits():
        names = [name for name in s3.find("bucket/saved") if "/halves-" in name]
        return sum(s3.cat_file(name).count(b"unconverged.npy") // 2 for name in names)

    command = [sys.executable, "-c", BLOCKED_SWEEP_SCRIPT, *command_line.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: count_stored_splits() == 6 or process.poll() is not None)
            exit_code, output = run_command(command_line)
            assert exit_code == 2 and f"in use by process {process.pid}" in output
        finally:
            process.kill()
    assert [Path(name).name[:16] for name in s3.find("bucket/out")] == [".jaxglasso-claim"]

    exit_code, output = run_command(command_line)
    assert exit_code == 0 and "Resuming: 6 of 10" in output, output
    assert sorted(computed_splits) == [0, 1, 2, 6, 7, 8, 9]  # the resamples, and the new splits
    assert s3.find("bucket/out") == sorted(f"bucket/out/{name}" for name in RESULT_FILENAMES)
    assert s3.glob("bucket/saved/bootstrap-*/checkpoint.json")
    assert json.loads(s3.cat_file("bucket/out/summary.json"))["n_splits"] == 10
    expected = jg.modular_glasso(planted.X, [0.1, 0.3, 0.9], weights=np.load("w.npy"))
    np.testing.assert_allclose(jg.load("s3://bucket/out/selection.npz").scores, expected.scores)
    assert sorted(os.listdir()) == ["t.csv", "w.npy"]


def test_selection_is_saved_to_a_key_with_wildcard_characters(s3, planted):
    selection = jg.select(planted.X, "ebic", [0.1, 0.3, 0.9])
    selection.save("s3://bucket/a[1]*.npz")
    selection.to_graphml("s3://bucket/a.graphml")
    np.testing.assert_array_equal(jg.load("s3://bucket/a[1]*.npz").scores, selection.scores)
    assert len(ElementTree.fromstring(s3.cat_file("bucket/a.graphml")).findall(".//{*}node")) == 26
    with pytest.raises(FileNotFoundError, match="s3://bucket/missing.npz"):
        jg.load("s3://bucket/missing.npz")


@pytest.mark.parametrize("flags", ["--out s3://absent/a", "--out a --checkpoint s3://absent/a"])
def test_missing_bucket_is_an_error_before_the_sweep(s3, run_command, computed_splits, flags):
    exit_code, output = run_command(f"run t.csv --criterion ebic {flags}")
    assert exit_code == 2 and "s3://absent/a" in output and not computed_splits
    assert not s3.exists("absent")


def test_input_object_is_never_overwritten(s3, run_command):
    exit_code, output = run_command("run s3://bucket/a/scores.csv --out s3://bucket/a/ --overwrite")
    assert exit_code == 2 and "would replace the input" in output


@pytest.mark.parametrize(
    ("run_arguments", "extra"),
    [
        ("s3://bucket/t.csv --out out", "s3"),
        ("t.csv --out s3://bucket/out", "s3"),
        ("t.csv --out out --checkpoint gs://bucket/saved", "gcs"),
        ("t.csv --out out --weights gcs://bucket/w.csv", "gcs"),
    ],
)
def test_missing_driver_names_the_extra_before_any_work(
    run_command, monkeypatch, run_arguments, extra
):
    for module in ("s3fs", "gcsfs"):
        monkeypatch.setitem(sys.modules, module, None)
    for scheme in filesystem.DRIVER_EXTRAS:
        monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, scheme, raising=False)
    exit_code, output = run_command(f"run {run_arguments}")
    assert exit_code == 2 and f"jaxglasso[{extra}]" in output and len(output.splitlines()) == 1
    assert os.listdir() == ["t.csv"]


@pytest.mark.parametrize("location", [Path("s3://bucket/out"), "gs:/bucket/out", "unknown://out"])
def test_malformed_url_is_not_a_local_directory(planted, tmp_path, monkeypatch, location):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((ValueError, OSError), match="is not a URL|Protocol not known"):
        jg.select(planted.X, "ebic", checkpoint=location)
    assert not os.listdir()


def test_local_names_are_literal_and_do_not_import_fsspec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "fsspec", None)
    for name in ("12:30.csv", "s3:t.csv", "a::b.csv", "*.csv"):
        Path(name).write_text(name)
        for location in (name, f"file://{tmp_path}/{name}"):
            assert filesystem.read_bytes(location).decode() == filesystem.get_name(location) == name

"""The synthetic, bundled and downloaded data sets."""

import functools
import hashlib
import http.server
import threading

import numpy as np
import pooch
import pytest

import jaxglasso as jg
from jaxglasso.datasets import downloads
from tests.reference import get_dataset_path_or_skip


def test_make_modular_covariance_has_planted_mean_and_wishart_variance():
    X, labels, covariance = jg.datasets.make_modular(20_000, [3, 2], c=0.5, df=20_000)
    expected = np.where(labels[:, None] == labels, 0.5, 0) + 0.5 * np.eye(5)
    np.testing.assert_allclose(covariance, expected, atol=0.04)
    np.testing.assert_allclose(np.cov(X.T), covariance, atol=0.04)
    between_module_covariances = [
        jg.datasets.make_modular(2, [3, 2], 0.5, 25, seed).covariance[0, 4] for seed in range(400)
    ]
    assert np.std(between_module_covariances) == pytest.approx(25**-0.5, rel=0.15)


def test_bundled_datasets_have_expected_shapes():
    assert jg.datasets.load_sachs().shape == (7466, 11)
    assert len(jg.datasets.load_sachs_edges()) == 18


def test_fetched_datasets_have_expected_shapes():
    for filename in downloads.SHA256_CHECKSUMS:
        get_dataset_path_or_skip(filename)
    assert jg.datasets.fetch_covid().shape == (777, 192)
    assert jg.datasets.fetch_arabidopsis().shape == (200, 100)


def test_downloads_are_verified_and_cached(tmp_path, monkeypatch):
    filename, content = "cold_vsd_data.csv", b",a,b\nr,1,2\n"
    (tmp_path / filename).write_bytes(content)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("JAXGLASSO_DATA", str(tmp_path))
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base_url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(downloads, "DATASET_BASE_URL", base_url)
        with pytest.raises(ValueError, match="fails its checksum"):
            jg.datasets.fetch_arabidopsis()
        monkeypatch.delenv("JAXGLASSO_DATA")
        with pytest.raises(ValueError, match="SHA256"):
            jg.datasets.fetch_arabidopsis()
        with pytest.raises(OSError, match="JAXGLASSO_DATA"):
            jg.datasets.fetch_covid()
        checksum = hashlib.sha256(content).hexdigest()
        monkeypatch.setitem(downloads.SHA256_CHECKSUMS, filename, checksum)
        jg.datasets.fetch_arabidopsis()
        server.shutdown()
    assert jg.datasets.fetch_arabidopsis().loc["r", "b"] == 2

"""The network, exports, refit and file format of a `Selection`."""

from pathlib import Path

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from tests.reference import compute_correlation

NAMES = ["NA", "007", "=SUM(A1)", "<b>&é", r"$\nonsense$", *(f"v{i}" for i in range(21))]


@pytest.fixture(scope="module")
def selection(planted):
    return jg.select(pd.DataFrame(planted.X * (-1) ** np.arange(26), columns=NAMES))


def test_exports_keep_signs_and_names(selection, tmp_path):
    expected = np.asarray(selection.fit.partial_correlation) - np.eye(26)
    assert expected[0, 1] < 0 < expected[0, 2]
    np.testing.assert_allclose(selection.to_scipy().toarray(), expected, atol=1e-6)
    for source, target, value in selection.edges().to_numpy():
        assert value == pytest.approx(expected[NAMES.index(source), NAMES.index(target)], abs=1e-6)
    selection.to_graphml(tmp_path / "network.graphml")
    for graph in (selection.to_networkx(), nx.read_graphml(tmp_path / "network.graphml")):
        assert dict(graph.nodes(data="module")) == dict(selection.modules().to_numpy())
        adjacency = nx.to_numpy_array(graph, NAMES, weight="partial_correlation")
        np.testing.assert_allclose(adjacency, expected, atol=1e-6)


def test_network_has_edges_of_fit_and_planted_modules(selection, planted):
    network = selection.network
    assert isinstance(network, jg.Network) and network.names == NAMES
    expected_edges = jg.Network.from_fit(selection.fit, NAMES).edges()
    pd.testing.assert_frame_equal(network.edges(), expected_edges)
    pd.testing.assert_frame_equal(selection.edges(), expected_edges)
    np.testing.assert_array_equal(network.labels, planted.labels)
    np.testing.assert_array_equal(selection.labels, planted.labels)


def test_repr_is_one_line_summary(selection):
    text = repr(selection)
    assert text.startswith(f"Selection(criterion='contrast', lam={selection.lam}")
    assert len(text) < 250 and "\n" not in text


def test_html_repr_escapes_names(selection):
    html = selection._repr_html_()
    assert "&lt;b&gt;&amp;é" in html and "<b>" not in html


@pytest.mark.filterwarnings("ignore::jaxglasso.DataWarning")
def test_refit_keeps_support_and_matches_correlation_on_it(planted):
    selection = jg.select(planted.X, "ebic")
    precision, support = selection.refit().precision, np.asarray(selection.fit.precision) != 0
    np.testing.assert_array_equal(np.asarray(precision) != 0, support)
    np.testing.assert_allclose(
        np.linalg.inv(precision)[support], compute_correlation(planted.X)[support], atol=1e-3
    )


def test_load_restores_every_saved_attribute(selection, tmp_path):
    selection.save(tmp_path / "selection")
    loaded = jg.load(tmp_path / "selection")
    np.testing.assert_equal(vars(loaded.network), vars(selection.network))
    for name in vars(selection).keys() - {"network"}:
        expected = jax.device_get(getattr(selection, name))
        np.testing.assert_equal(jax.device_get(getattr(loaded, name)), expected)


def test_load_of_truncated_file_raises(selection, tmp_path):
    path = tmp_path / "selection"
    selection.save(path)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(ValueError, match="corrupt"):
        jg.load(path)


def test_version_1_file_loads():
    loaded = jg.load(Path(__file__).parents[1] / "stored" / "selection-1.npz")
    assert loaded.names == list(jg.datasets.load_sachs()) and loaded.scores.shape == (2, 20)
    np.testing.assert_allclose(
        loaded.fit.precision, jg.glasso(loaded.correlation, loaded.lam).precision, atol=1e-3
    )
    assert loaded.summary()["n_edges"] == len(loaded.edges()) > 0

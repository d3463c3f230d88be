"""Subclasses of `Criterion` that use only public names select, plot, save and resume."""

import os
from dataclasses import dataclass

import numpy as np
import pytest

import jaxglasso as jg
from jaxglasso.execution.devices import get_cpu_count
from jaxglasso.sweep import process_pool
from jaxglasso.sweep.splitters import HalfSplitter, create_sampling_units
from tests.reference import compute_correlation

LAMS = [0.02, 0.1, 0.3, 0.5, 0.9]
SPLIT_COUNT = 3


class PenalizedLikelihood(jg.Criterion):
    """Maximize the held-out log-likelihood minus `edge_cost` for each edge."""

    name = "penalized_likelihood"

    def __init__(self, edge_cost):
        self.edge_cost = edge_cost

    def create_split_scorer(self, dataset):
        return jg.Scorer(score_fits=self.score_fits)

    def score_fits(self, fits):
        edge_counts = ((fits.precision != 0).sum(axis=(1, 2)) - fits.precision.shape[-1]) / 2
        return {"score": fits.compute_log_likelihood() - self.edge_cost * edge_counts}

    def choose_lam(self, statistics):
        scores = statistics.mask_unconverged(statistics.splits["score"])
        curve = statistics.compute_mean(scores)
        return jg.CriterionResult(int(np.nanargmax(curve)), True, scores, curve)


def compute_mean_degree(networks, seed):
    return {"degree": 2 * networks[0].n_edges / networks[0].n_nodes}


@dataclass(frozen=True)
class TargetDegree(jg.Criterion):
    """Minimize the distance between the training networks' mean degree and `degree`."""

    name = "target_degree"

    degree: float = 4.0

    def create_split_scorer(self, dataset):
        return jg.Scorer(score_networks=compute_mean_degree)

    def choose_lam(self, statistics):
        scores = statistics.mask_unconverged(statistics.splits["degree"])
        curve = np.abs(statistics.compute_mean(scores) - self.degree)
        return jg.CriterionResult(int(np.nanargmin(curve)), True, scores, curve)

    def get_curve_labels(self):
        return jg.CurveLabels("mean degree", "distance from target")


PARAMETERS = {PenalizedLikelihood: ("edge_cost", 0.002), TargetDegree: ("degree", 6.0)}


@pytest.fixture(params=["paths", "batched"])
def plan(request, monkeypatch):
    monkeypatch.setenv("JAXGLASSO_PLAN", request.param)


@pytest.fixture(params=PARAMETERS)
def criterion(request, plan):
    return request.param(PARAMETERS[request.param][1])


@pytest.fixture(scope="module")
def split_statistics(planted):
    """Return the held-out log-likelihoods and the edge counts, of shape (splits, lams)."""
    units = create_sampling_units(120, None, False)
    log_likelihoods, edge_counts = [], []
    for split in range(SPLIT_COUNT):
        subsets = HalfSplitter().get_rows(units, 0, split)
        train, test = (compute_correlation(planted.X[rows]) for rows in subsets)
        precision = np.asarray(jg.glasso_path(train, LAMS).precision, float)
        loss = (precision * test).sum(axis=(1, 2)) - np.linalg.slogdet(precision)[1]
        log_likelihoods.append(-(loss + 26 * np.log(2 * np.pi)) / 2)
        edge_counts.append(np.count_nonzero(np.triu(precision, 1), axis=(1, 2)))
    return np.array(log_likelihoods), np.array(edge_counts)


def test_fit_scorer_matches_numpy(planted, split_statistics, plan):
    log_likelihoods, edge_counts = split_statistics
    expected_scores = log_likelihoods - 0.002 * edge_counts
    selection = jg.select(planted.X, PenalizedLikelihood(0.002), LAMS, SPLIT_COUNT)
    # A partial correlation below tol can be zero in only one of two certified fits.
    np.testing.assert_allclose(selection.scores, expected_scores, atol=2.5 * 0.002)
    assert selection.lam == LAMS[expected_scores.mean(axis=0).argmax()]
    assert selection.criterion == "penalized_likelihood"


def test_network_scorer_matches_numpy(planted, split_statistics, plan):
    expected_scores = 2 * split_statistics[1] / 26
    selection = jg.select(planted.X, TargetDegree(6.0), LAMS, SPLIT_COUNT)
    np.testing.assert_allclose(selection.scores, expected_scores, atol=2.5 * 2 / 26)
    assert selection.lam == LAMS[np.abs(expected_scores.mean(axis=0) - 6).argmin()]
    np.testing.assert_array_equal(selection.labels, planted.labels)


def test_selection_plots_before_and_after_saving(planted, criterion, tmp_path):
    selection = jg.select(planted.X, criterion, LAMS, SPLIT_COUNT)
    selection.save(tmp_path / "selection.npz")
    loaded = jg.load(tmp_path / "selection.npz")
    parameter, value = PARAMETERS[type(criterion)]
    assert loaded.criterion == criterion.name and loaded.settings[parameter] == value
    assert loaded.summary() == selection.summary()
    np.testing.assert_array_equal(loaded.curve, selection.curve)
    np.testing.assert_array_equal(loaded.labels, selection.labels)
    for plotted in (selection, loaded):
        figure = jg.plot.report(plotted)
        figure.savefig(tmp_path / "report.png", dpi=30)
        mean_scores = figure.axes[0].lines[0].get_ydata()
        np.testing.assert_allclose(mean_scores, selection.scores.mean(axis=0))


def test_custom_curve_labels_are_plotted_before_and_after_saving(planted, tmp_path):
    selection = jg.select(planted.X, TargetDegree(6.0), LAMS, SPLIT_COUNT)
    assert jg.plot.report(selection).axes[0].get_ylabel() == "mean degree"
    selection.save(tmp_path / "selection.npz")
    loaded = jg.load(tmp_path / "selection.npz")
    assert jg.plot.report(loaded).axes[0].get_ylabel() == "mean degree"


def test_checkpoint_resumes_without_computing(planted, criterion, tmp_path, computed_splits):
    expected = jg.select(planted.X, criterion, LAMS, SPLIT_COUNT, checkpoint=tmp_path)
    assert sorted(computed_splits) == list(range(SPLIT_COUNT))
    computed_splits.clear()
    equal_criterion = type(criterion)(PARAMETERS[type(criterion)][1])
    resumed = jg.select(planted.X, equal_criterion, LAMS, SPLIT_COUNT, checkpoint=tmp_path)
    assert not computed_splits and resumed.lam == expected.lam
    np.testing.assert_array_equal(resumed.scores, expected.scores)


def test_checkpoint_with_other_parameter_raises(planted, criterion, tmp_path):
    jg.select(planted.X, criterion, LAMS, SPLIT_COUNT, checkpoint=tmp_path)
    parameter, value = PARAMETERS[type(criterion)]
    with pytest.raises(ValueError, match=f"{parameter}={2 * value}.* call .*{parameter}={value}"):
        jg.select(planted.X, type(criterion)(2 * value), LAMS, SPLIT_COUNT, checkpoint=tmp_path)


def test_checkpoint_with_other_array_parameter_raises(planted, tmp_path):
    class WeightedDegree(TargetDegree):
        def get_parameters(self):
            return {"pair_weights": pair_weights}

    # NumPy's repr omits the interior of an array with more than 1,000 entries.
    pair_weights = np.ones((40, 40))
    jg.select(planted.X, WeightedDegree(), LAMS, SPLIT_COUNT, checkpoint=tmp_path)
    pair_weights[20, 21] = 2
    with pytest.raises(ValueError, match="pair_weights"):
        jg.select(planted.X, WeightedDegree(), LAMS, SPLIT_COUNT, checkpoint=tmp_path)


def test_compare_accepts_custom_and_built_in_criteria(planted):
    criteria = [PenalizedLikelihood(0.002), TargetDegree(6.0), "codelength"]
    selections = jg.compare(planted.X, criteria, LAMS, SPLIT_COUNT)
    assert list(selections) == ["penalized_likelihood", "target_degree", "codelength"]
    for criterion, selection in zip(criteria, selections.values(), strict=True):
        expected = jg.select(planted.X, criterion, LAMS, SPLIT_COUNT)
        np.testing.assert_allclose(selection.scores, expected.scores, atol=1e-12)


@pytest.mark.skipif(get_cpu_count() < 2, reason="one core scores networks in the main process")
def test_lambda_network_scorer_runs_in_worker_process(planted, monkeypatch):
    class WorkerPid(TargetDegree):
        def create_split_scorer(self, dataset):
            return jg.Scorer(score_networks=lambda networks, seed: {"degree": os.getpid()})

    monkeypatch.setattr(process_pool, "MIN_NODES_TO_START", 0)
    monkeypatch.setattr(process_pool, "MIN_NODES_IF_RUNNING", 0)
    worker_pids = jg.select(planted.X, WorkerPid(), [0.3], SPLIT_COUNT).scores
    assert (worker_pids > 0).all() and (worker_pids != os.getpid()).all()


def test_incomplete_subclass_raises_type_error(planted):
    class WithoutChoice(jg.Criterion):
        name = "without_choice"

    class WithoutName(jg.Criterion):
        choose_lam = TargetDegree.choose_lam

    class WithoutScorer(WithoutName):
        name = "without_scorer"

    with pytest.raises(TypeError, match="choose_lam"):
        WithoutChoice()
    with pytest.raises(TypeError, match="WithoutName must define.*name"):
        jg.select(planted.X, WithoutName())
    with pytest.raises(TypeError, match="WithoutScorer must return a Scorer"):
        jg.select(planted.X, WithoutScorer())


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (jg.Scorer(lambda fits: {"converged": fits.log_det}), "reserved key"),
        (jg.Scorer(lambda fits: {"score": fits.log_det}, solves_test=True), "needs a test part"),
    ],
)
def test_invalid_scorer_raises(planted, scorer, message):
    class InvalidCriterion(jg.EBIC):
        def create_full_data_scorer(self, dataset):
            return scorer

    with pytest.raises(ValueError, match=message):
        jg.select(planted.X, InvalidCriterion())

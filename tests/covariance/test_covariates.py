"""Covariates against NumPy's least squares, in correlations, splits and selections."""

import jax
import numpy as np
import pandas as pd
import pytest

import jaxglasso as jg
from jaxglasso.covariance.estimation import estimate_correlation
from jaxglasso.selection.module_evidence import collect_evidence
from jaxglasso.sweep.dataset import prepare_dataset
from jaxglasso.sweep.options import Options
from jaxglasso.sweep.splitters import BootstrapSplitter, HalfSplitter, KFoldSplitter
from tests.reference import compute_correlation, generate_factor_samples

pytestmark = pytest.mark.filterwarnings("ignore:.*(end of the grid|support)")

rng = np.random.default_rng(1)
SUBJECTS = np.repeat(np.arange(8), 30)
COVARIATES = pd.DataFrame(
    {
        "subject": [f"s{index}" for index in SUBJECTS],
        "age": 1e6 + rng.normal(size=240),
        "site": pd.Categorical(rng.choice(list("abc"), 240), list("abcd")),
        "is_early": np.arange(240) < 4,
    }
)
NOISE = rng.normal(size=(240, 24))
SHIFTED = NOISE + 2 * rng.normal(size=(8, 24))[SUBJECTS]
X = generate_factor_samples(240, 6) + SHIFTED[:, :6] + COVARIATES[["age"]].to_numpy() - 1e6
X_MISSING = np.where(rng.random(X.shape) < 0.1, np.nan, X)
X_MISSING[:30, 0] = np.nan


def compute_expected_residuals(samples, covariates):
    terms = pd.get_dummies(covariates).to_numpy(float)
    terms = np.column_stack([np.ones(len(terms)), terms - terms.mean(axis=0)])
    residuals = samples.copy()
    for column in residuals.T:
        rows = ~np.isnan(column)
        column[rows] -= terms[rows] @ np.linalg.lstsq(terms[rows], column[rows], rcond=1e-9)[0]
    return residuals, np.linalg.matrix_rank(terms)


def compute_expected_correlation(samples, covariates):
    return pd.DataFrame(compute_expected_residuals(samples, covariates)[0]).corr()


@pytest.mark.parametrize("samples", [X, X_MISSING])
def test_each_split_matches_least_squares_on_its_rows(samples):
    options = Options(covariance="pairwise", covariates=COVARIATES, contiguous=True)
    dataset = prepare_dataset(samples, options)
    expected = compute_expected_correlation(samples, COVARIATES)
    np.testing.assert_allclose(dataset.S, expected, atol=1e-9)
    for splitter in (HalfSplitter(), BootstrapSplitter()):  # halves lack some levels
        source, parts = dataset.create_source(splitter), splitter.get_rows(dataset.units, 0, 0)
        results = zip(parts, source.compute_on_host([0]), source.count_samples([0]), strict=True)
        for rows, R, count in results:
            residuals, rank = compute_expected_residuals(samples[rows], COVARIATES.iloc[rows])
            np.testing.assert_allclose(R, pd.DataFrame(residuals).corr(), atol=1e-9)
            assert count == len(rows) - rank + 1


def test_collinear_and_constant_covariates_change_nothing():
    redundant = COVARIATES.assign(months=12 * COVARIATES.age, arm=SUBJECTS < 4, one=1, lab="x")
    datasets = [prepare_dataset(X, Options(covariates=item)) for item in (COVARIATES, redundant)]
    np.testing.assert_allclose(datasets[0].S, datasets[1].S, atol=1e-9)
    assert datasets[0].n_samples == datasets[1].n_samples == 240 - 7 - 1 - 2 - 1


def test_input_types_agree():
    frame = COVARIATES[["subject", "age"]]
    expected = compute_expected_correlation(X, frame)
    dates = pd.Timestamp("2020") + pd.to_timedelta(frame.age - 1e6, "D")
    for covariates in (
        frame.to_numpy(),
        frame.to_numpy().tolist(),
        frame.to_dict("list"),
        frame.convert_dtypes(),
        frame.assign(age=dates),
        frame.assign(subject=SUBJECTS),
    ):
        np.testing.assert_allclose(jg.correlation(X, covariates=covariates), expected, atol=1e-9)


def test_integers_with_a_linear_effect_are_numeric():
    samples = NOISE + SUBJECTS[:, None]
    expected = compute_expected_correlation(samples, pd.DataFrame(SUBJECTS))
    np.testing.assert_allclose(jg.correlation(samples, covariates=SUBJECTS), expected, atol=1e-9)


def test_rows_are_aligned_by_label():
    labels, expected = [f"r{i}" for i in range(240)], jg.correlation(X, covariates=COVARIATES)
    table, covariates = pd.DataFrame(X, labels), COVARIATES.set_axis(labels)
    for item in (covariates.sample(frac=1, random_state=0), COVARIATES):
        np.testing.assert_allclose(jg.correlation(table, covariates=item), expected, atol=1e-9)
    np.testing.assert_allclose(
        jg.correlation(pd.DataFrame(X)[20:], covariates=COVARIATES),
        jg.correlation(X[20:], covariates=COVARIATES[20:]),
    )
    with pytest.raises(ValueError, match="lacks 'r0'"):
        jg.correlation(table, covariates=covariates[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": COVARIATES[1:]}, "240 rows of X, not 239"),
        ({"covariates": "subject"}, "pass its values"),
        ({"covariates": COVARIATES.assign(dose=X_MISSING[:, 0])}, "'dose' is missing"),
        ({"covariates": COVARIATES.site.where(SUBJECTS > 0)}, "'site' is missing.* 30 row"),
        ({"covariates": {"id": list(map(str, range(240)))}}, "'id' take 239 degrees of freedom"),
        ({"covariates": COVARIATES, "n_samples": 100}, "covariates needs the samples"),
    ],
)
def test_invalid_covariates_raise(options, message):
    with pytest.raises(ValueError, match=message):
        jg.select(X, **options)


def test_split_without_degrees_of_freedom_raises():
    dataset = prepare_dataset(X, Options(covariates=(np.arange(240) // 2).astype(str)))
    with pytest.raises(ValueError, match="degrees of freedom in a part of 24 rows"):
        dataset.create_source(KFoldSplitter(10))


@pytest.mark.parametrize(
    "method", ["pearson", "spearman", "kendall", "polychoric", compute_correlation]
)
def test_explained_column_has_no_correlations(method):
    table = pd.DataFrame(X).assign(arm=SUBJECTS % 3, months=12 * COVARIATES.age)
    with pytest.warns(jg.DataWarning, match="explain these columns.*'arm', 'months'"):
        dataset = prepare_dataset(table, Options(covariance=method, covariates=COVARIATES))
    np.testing.assert_array_equal(dataset.S[-2:], np.eye(8)[-2:])


@pytest.mark.parametrize(
    ("method", "samples"),
    [
        (None, SHIFTED),
        (compute_correlation, SHIFTED),
        ("spearman", SHIFTED),
        ("nonparanormal", np.exp(SHIFTED)),
        ("kendall", np.exp(SHIFTED)),
        ("polychoric", np.digitize(SHIFTED / 2, [-1.5, -0.5, 0.5, 1.5])),
        ("clr", np.exp(SHIFTED + 8).round()),
    ],
)
def test_subjects_with_different_means_give_no_edges(method, samples):
    without, adjusted = (
        jg.select(samples, "ebic", covariance=method, covariates=covariates, progress=False)
        for covariates in (None, COVARIATES.subject)
    )
    assert len(without.edges()) > 30
    assert len(adjusted.edges()) <= 2


@pytest.mark.parametrize("method", ["spearman", "nonparanormal", "kendall"])
@pytest.mark.parametrize("transform", [np.positive, np.exp])
def test_rank_methods_remove_a_strong_numeric_effect(method, transform):
    rng = np.random.default_rng(0)
    dose, noise = rng.normal(size=(1000, 1)), rng.normal(size=(1000, 6))
    samples = np.hstack([transform(3 * dose + noise[:, :4]), noise[:, 4:] > 0])
    assert np.abs(jg.correlation(samples, method, dose) - np.eye(6)).max() < 0.12


def test_ebic_counts_the_remaining_degrees_of_freedom():
    options = {"lams": [0.05, 0.2, 0.9], "progress": False}
    selection = jg.select(X, "ebic", covariates=COVARIATES, **options)
    expected = jg.select(selection.correlation, "ebic", n_samples=229, **options)
    np.testing.assert_allclose(selection.curve, expected.curve, rtol=1e-5)
    assert selection.summary()["n_samples"] == 240


def test_diagnostics_use_the_residuals():
    pairs = np.arange(240) // 2
    samples = NOISE + 30 * np.random.default_rng(0).standard_cauchy((120, 24))[pairs]
    without, adjusted = (
        prepare_dataset(samples, Options(covariates=covariates), max_serial_dependence=0.01)
        for covariates in (None, pairs.astype(str))
    )
    assert (without.method, without.units.contiguous) == ("spearman", True)
    assert (adjusted.method, adjusted.units.contiguous) == ("pearson", False)
    assert [item.n for item in collect_evidence(adjusted)] == [pytest.approx(120, rel=0.1)]


def test_settings_identify_the_covariates_only_if_given():
    settings = [
        prepare_dataset(X, Options(covariates=covariates)).describe_settings()
        for covariates in (None, COVARIATES, COVARIATES.copy(), COVARIATES.subject)
    ]
    assert "covariates" not in settings[0]
    assert settings[1] == settings[2] != settings[3]


@pytest.mark.parametrize(("method", "covariates"), [("polychoric", None), ("clr", COVARIATES)])
def test_padded_subsets_under_jit_match_the_host(method, covariates):
    samples = np.where(np.arange(6) < 3, X_MISSING, np.clip(X_MISSING / 2, -1, 2).round())
    samples = np.exp(X_MISSING + 2).round() if method == "clr" else samples
    dataset = prepare_dataset(samples, Options(covariance=method, covariates=covariates))
    columns, subsets = (
        dataset.create_source(HalfSplitter()).columns,
        [np.arange(5, 100), np.arange(60) * 7 % 200],
    )
    rows = np.array([np.pad(item, (0, 96 - len(item)), constant_values=-1) for item in subsets])
    with jax.enable_x64(True):
        correlations = jax.jit(estimate_correlation, static_argnums=1)(columns, method, rows)
    expected = [estimate_correlation(columns, method, item) for item in subsets]
    np.testing.assert_allclose(correlations, expected, atol=1e-8)


@pytest.mark.parametrize("method", ["polychoric", "kendall"])
def test_subsets_with_covariates_can_be_traced(method):
    dataset = prepare_dataset(
        X_MISSING.round().clip(-2, 2), Options(covariance=method, covariates=COVARIATES)
    )
    with jax.enable_x64(True):
        result = jax.eval_shape(
            lambda columns, rows: estimate_correlation(columns, method, rows),
            dataset.columns,
            np.zeros((3, 96), np.int32),
        )
    assert (result.shape, result.dtype) == ((3, 6, 6), np.float64)

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from scipy.special import expit

from oncomart.stats.fitting import regression
from oncomart.stats.fitting.logistic_likelihood import LogisticLikelihood
from oncomart.stats.fitting.regression import fit_logistic
from oncomart.stats.fitting.stepwise import NestedModels
from oncomart.stats.splines import default_knots, restricted_cubic_basis
from oncomart.stats.types import NotEstimable

TWO_GROUPS = np.array([[1.0, 0], [1, 1]])


def errors(fit):
    return np.sqrt(fit.covariance.diagonal()).reshape(fit.beta.shape).T


def simulate(random, rows, coefficients):
    x = np.column_stack([np.ones(rows), random.normal(size=(rows, len(coefficients) - 1))])
    y = random.random(rows) < expit(x @ coefficients)
    return x, np.column_stack([~y, y]).astype(int)


def test_binary_fit_and_its_tests_match_r(model_of, r):
    x, counts = model_of("y", "age", "marker", "flag")
    fit, wanted = fit_logistic(x, counts), r["binary"]
    assert fit.method == "maximum_likelihood"
    assert_allclose(fit.coefficients[:, 0], wanted["coefficients"], rtol=1e-7)
    assert_allclose(fit.covariance, wanted["covariance"], rtol=1e-6)
    assert_allclose(fit.log_likelihood, wanted["log_likelihood"])
    assert_allclose(regression.nagelkerke_r2(fit), wanted["nagelkerke"])
    for name, test in regression.global_tests(fit).items():
        assert_allclose(test[:2], [wanted[name], 3], rtol=1e-6)
    ratio, p = regression.wald_ratio(fit.coefficients[3, 0], errors(fit)[3, 0])
    assert_allclose([*ratio, p], [*wanted["flag_odds_ratio"], wanted["flag_p"]], rtol=1e-5)
    assert_allclose(regression.wald_test(fit, [3]).p_value, p)


def test_score_test_of_added_columns_matches_r(model_of, r):
    x, counts = model_of("y", "age", "marker", "flag")
    models = NestedModels(LogisticLikelihood(x, counts), [np.array([1]), np.array([2, 3])])
    found = models.entry_tests([0], models.fit([0]), [1])[1]
    assert_allclose(found, r["binary"]["score_beyond_age"], rtol=1e-5)


def test_cluster_covariance_matches_r_and_ignores_empty_patterns(model_of, made_up, r):
    x, counts = model_of("y", "age", "marker", "flag")
    x, counts = np.vstack([x[:5], x]), np.vstack([0 * counts[:5], counts])
    patient = np.append(np.arange(900, 905), made_up["patient"]).astype(int)
    found = regression.cluster_covariance(fit_logistic(x, counts), patient)
    assert_allclose(found, r["binary"]["clustered"], rtol=1e-5)


def test_multinomial_fit_matches_r(model_of, r):
    x, counts = model_of("grade", "age", "marker", "flag")
    fit = fit_logistic(x, counts)
    assert_allclose(fit.coefficients, r["multinomial"]["coefficients"], rtol=1e-5)
    assert_allclose(fit.covariance, r["multinomial"]["covariance"], rtol=1e-4)
    assert_allclose(fit.log_likelihood, r["multinomial"]["log_likelihood"])
    assert regression.wald_test(fit, [1, 3]).df == 4
    predicted = regression.class_probabilities(x, fit.coefficients)
    assert_allclose(predicted.sum(axis=0), counts.sum(axis=0))


def test_firth_fits_match_brglm2(model_of, r):
    binary = fit_logistic(*model_of("y", "age", "marker", "rare"))
    three = fit_logistic(*model_of("grade", "age", "marker", "rare"))
    assert binary.method == three.method == "firth"
    assert_allclose(binary.coefficients[:, 0], r["firth"]["coefficients"], rtol=1e-6)
    assert_allclose(errors(binary)[:, 0], r["firth"]["standard_errors"], rtol=1e-6)
    assert_allclose(three.coefficients, r["firth_multinomial"]["coefficients"], rtol=1e-6)


def test_no_penalty_shrinks_an_odds_ratio():
    fit = fit_logistic(TWO_GROUPS, np.array([[8, 2], [2, 8]]))
    assert_allclose(np.exp(fit.coefficients[1, 0]), 16)


@pytest.mark.parametrize(
    "table",
    [
        [[4, 2], [0, 3]],
        [[1, 0], [0, 1]],
        [[11_000_000, 640_000], [1, 0]],
        [[3, 0], [11_000_000, 640_000]],
        [[11_000_000, 0], [500_000, 500_000]],
        [[90, 30, 9], [1, 0, 2]],
    ],
)
def test_an_empty_cell_gives_firths_half_a_row_in_every_cell(table):
    fit = fit_logistic(TWO_GROUPS, np.array(table))
    logs = np.log(np.array(table) + 0.5)
    log_odds = logs[:, 1:] - logs[:, :1]
    assert fit.method == "firth"
    assert_allclose(fit.coefficients, [log_odds[0], log_odds[1] - log_odds[0]], atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_firths_fit_reaches_its_maximum_on_splines_of_a_skewed_marker(seed):
    random = np.random.default_rng(seed)
    marker = random.lognormal(0, 1, 150)
    basis = restricted_cubic_basis(marker, default_knots(marker, np.ones(150), 5))
    x = np.column_stack([np.ones(150), basis, marker < 0.3])
    y = 1 * (random.random(150) < expit((1 + 3 * seed) * np.log(marker))) * (marker >= 0.3)
    fit = fit_logistic(x, np.eye(2)[y])
    risk = expit(x @ fit.coefficients[:, 0])
    leverage = np.square(np.linalg.qr(x * np.sqrt(risk * (1 - risk))[:, None])[0]).sum(axis=1)
    assert fit.method == "firth"
    assert_allclose((y - risk + leverage * (0.5 - risk)) @ np.linalg.qr(x)[0], 0, atol=1e-5)


def is_separated(x, counts):
    """By linear programming: does some direction fit no row worse, and one better?"""
    classes = np.eye(counts.shape[1])[:, 1:]
    margins = np.array(
        [np.kron(classes[own] - other, x[i]) for i, own in np.argwhere(counts) for other in classes]
    )
    best = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1))
    return best.fun < -1e-7


@pytest.mark.parametrize("classes", [2, 3])
def test_separation_is_found_exactly_when_linear_programming_finds_it(classes):
    random, verdicts = np.random.default_rng(classes), []
    for _ in range(150):
        rows = random.integers(8, 40)
        x = np.column_stack(
            [np.ones(rows), random.random((rows, 2)) < 0.3, random.lognormal(0, 1, rows).round(1)]
        )
        truth = regression.class_probabilities(x, random.normal(size=(4, classes - 1)))
        counts = random.multinomial(random.integers(0, 4, rows), truth)
        if counts.any(axis=0).all() and regression.independent_columns(x, counts.sum(1)).all():
            verdicts.append(is_separated(x, counts))
            fit = fit_logistic(x, counts)
            assert (fit.method == "firth") == verdicts[-1]
            assert np.isfinite(errors(fit)).all()
            warm = fit_logistic(x, counts, start=random.normal(0, 2, (4, classes - 1)))
            assert_allclose(warm.coefficients, fit.coefficients, atol=1e-6)
    assert 30 < sum(verdicts) < len(verdicts) - 20


@pytest.mark.parametrize("velocity", [139.538, 5_000, 1e6])
def test_an_extreme_risk_is_not_separation(velocity):
    x, counts = simulate(np.random.default_rng(1), 3_000, [-5, 1])
    fit = fit_logistic(np.vstack([[1, velocity], x]), np.vstack([[0, 1], counts]))
    assert fit.method == "maximum_likelihood"
    assert_allclose(fit.coefficients, fit_logistic(x, counts).coefficients, rtol=1e-6)


@pytest.mark.parametrize("predictors", [("age", "marker", "flag"), ("age", "marker", "rare")])
def test_units_and_origins_do_not_matter(model_of, predictors):
    x, counts = model_of("y", *predictors)
    scale = np.array([1, 1, 1e-9, 1e9])
    plain, awkward = fit_logistic(x, counts), fit_logistic(x * scale + [0, 1e9, 0, 0], counts)
    assert_allclose((awkward.coefficients.T * scale)[0, 1:], plain.coefficients[1:, 0], rtol=1e-6)
    assert_allclose(errors(awkward)[1:, 0] * scale[1:], errors(plain)[1:, 0], 1e-6)


@pytest.mark.parametrize("outcome", ["y", "grade"])
def test_patterns_equal_rows(model_of, outcome):
    x, counts = model_of(outcome, "age", "flag")
    distinct, pattern = np.unique(x, axis=0, return_inverse=True)
    totals = np.column_stack([np.bincount(pattern, column) for column in counts.T])
    on_rows, on_patterns = fit_logistic(x, counts), fit_logistic(distinct, totals)
    assert_allclose(on_patterns.coefficients, on_rows.coefficients)
    assert_allclose(on_patterns.covariance, on_rows.covariance)
    assert_allclose(on_patterns.log_likelihood, on_rows.log_likelihood)


def test_a_hopeless_start_changes_nothing(model_of):
    x, counts = model_of("y", "age", "marker")
    fit = fit_logistic(x, counts, start=np.full((3, 1), 500.0))
    assert fit.method == "maximum_likelihood"
    assert_allclose(fit.coefficients, fit_logistic(x, counts).coefficients)


def test_equal_rows_get_exactly_equal_probabilities():
    random = np.random.default_rng(0)
    x = np.tile(random.normal(size=13), (1_003, 1))
    for layout in (x, np.asfortranarray(x)):
        predicted = regression.class_probabilities(layout, random.normal(size=(13, 2)))
        assert len(np.unique(predicted, axis=0)) == 1


def test_constant_and_aliased_columns_are_dropped_and_never_fitted(model_of):
    x, counts = model_of("y", "age", "flag", "rare")
    counts[x[:, 3] == 1] = 0
    wide = np.column_stack([x, 0.1 * x[:, 1] - x[:, 2], np.full(len(x), 0.3), x[:, 1] ** 2])
    assert regression.independent_columns(wide, counts.sum(1)).tolist() == [1, 1, 1, 0, 0, 0, 1]
    for column in (3, 4, 5):
        with pytest.raises(NotEstimable, match="constant or a combination"):
            fit_logistic(wide[:, [0, 1, 2, column]], counts)


def test_what_cannot_be_fitted_says_why():
    with pytest.raises(NotEstimable, match="class has no rows"):
        fit_logistic(TWO_GROUPS, np.array([[3, 0], [4, 0]]))
    with pytest.raises(NotEstimable, match="missing or infinite"):
        fit_logistic(np.array([[1, 0], [1, 1], [1, np.nan]]), np.ones((3, 2)))
    with pytest.raises(NotEstimable, match="too extreme"):
        regression.wald_ratio(900, 10)


@pytest.mark.parametrize("df", [None, 4])
def test_an_interval_excludes_one_exactly_when_p_is_below_5_percent(df):
    for coefficient in np.linspace(-3, 3, 601):
        ratio, p = regression.wald_ratio(coefficient, 0.97, df)
        assert (p < 0.05) == (ratio.low > 1 or ratio.high < 1)


def test_odds_ratio_intervals_cover():
    random, covered = np.random.default_rng(2), []
    for _ in range(600):
        fit = fit_logistic(*simulate(random, 300, [-1, 0.7, -0.3]))
        ratio, _ = regression.wald_ratio(fit.coefficients[1, 0], errors(fit)[1, 0])
        covered.append(ratio.low < np.exp(0.7) < ratio.high)
    assert 0.925 < np.mean(covered) < 0.975


def test_heuristic_shrinkage_is_the_papers():
    assert round(regression.heuristic_shrinkage(207.736, 6), 3) == 0.976

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oncomart.learn.features.selection import select
from oncomart.learn.recipe import Recipe
from oncomart.stats.fitting.logistic_likelihood import LogisticLikelihood
from oncomart.stats.fitting.regression import fit_logistic, wald_test
from oncomart.stats.fitting.stepwise import NestedModels

NAMES = ["age", "band", "flag", "noise", "weight"]
BLOCKS = [np.array(block) for block in ([1], [2, 3], [4], [5, 6], [7])]


@pytest.fixture(scope="module")
def x(made_up):
    band = np.eye(3)[np.searchsorted([3, 6], made_up["marker"])][:, 1:]
    noise = np.eye(3)[made_up["patient"].astype(int) % 3][:, 1:]
    ones = np.ones(len(made_up))
    return np.column_stack([ones, made_up["age"], band, made_up["flag"], noise, made_up["weight"]])


def run(x, counts, start=None, **recipe):
    steps = []
    chosen, fit = select(
        NestedModels(LogisticLikelihood(x, counts), BLOCKS, start),
        [()] * 5,
        Recipe(**recipe),
        lambda *s: steps.append(s),
    )
    return chosen, fit, [(NAMES[position], action, p) for position, action, p in steps]


def test_forward_steps_match_r(x, model_of, r):
    counts, wanted = model_of("y")[1], r["stepwise"]
    chosen, fit, steps = run(x, counts, selection="forward")
    assert [step[:2] for step in steps] == [(name, "entered") for name in wanted["entered"]]
    assert_allclose([step[2] for step in steps], list(wanted["entered"].values()), rtol=1e-4)
    others = [position for position in range(5) if position not in chosen]
    left = NestedModels(LogisticLikelihood(x, counts), BLOCKS).entry_tests(chosen, fit, others)
    assert_allclose([test.p_value for test in left.values()], wanted["not_entered"], rtol=1e-4)


def test_wald_tests_of_whole_predictors_match_rms(x, model_of, r):
    models = NestedModels(LogisticLikelihood(x, model_of("y")[1]), BLOCKS)
    tests = models.wald_tests(range(5), models.fit(range(5))).values()
    assert_allclose([test.statistic for test in tests], r["stepwise"]["wald"], rtol=1e-5)
    assert [test.df for test in tests] == [1, 2, 1, 2, 1]


def test_three_class_tests_equal_those_made_one_at_a_time(x, model_of):
    counts = model_of("grade")[1]
    models = NestedModels(LogisticLikelihood(x, counts), BLOCKS)
    fit = models.fit([1, 2])
    assert_allclose(models.wald_tests([1, 2], fit)[1], wald_test(fit, [1, 2]))
    for other, test in models.entry_tests([1, 2], fit, [0, 3, 4]).items():
        padded = np.pad(fit.coefficients, ((0, len(BLOCKS[other])), (0, 0)))
        wide = LogisticLikelihood(x[:, models.columns([1, 2, other])], counts)
        score, information = wide.derivatives(wide.linear(wide.centred(padded)))
        assert_allclose(test.statistic, score @ np.linalg.solve(information, score), rtol=1e-6)


@pytest.mark.parametrize(
    "recipe", [{"selection": "backward"}, {"screen": 0.1}, {"screen": 0.1, "selection": "forward"}]
)
@pytest.mark.parametrize("outcome", ["y", "grade"])
def test_every_route_keeps_the_real_predictors_from_any_start(x, model_of, outcome, recipe):
    counts = model_of(outcome)[1]
    wanted = fit_logistic(x[:, :5], counts).coefficients
    for start in (None, np.full((8, counts.shape[1] - 1), 3.0)):
        chosen, fit, _ = run(x, counts, start, **recipe)
        assert chosen == [0, 1, 2]
        assert_allclose(fit.coefficients, wanted, atol=1e-6)


def test_a_separated_model_lends_no_evidence_to_an_unrelated_predictor():
    x = np.array([[1.0, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]])
    models = NestedModels(
        LogisticLikelihood(x, np.array([[9, 0], [9, 0], [2, 7], [2, 7]])), np.array([[1], [2]])
    )
    fit = models.fit([0])
    assert fit.method == "firth"
    assert models.entry_tests([0], fit, [1])[1].statistic == pytest.approx(0, abs=1e-9)

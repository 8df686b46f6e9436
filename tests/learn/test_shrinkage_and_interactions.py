import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pydantic import TypeAdapter
from scipy.special import expit

from oncomart.learn import estimates
from oncomart.learn.recipe import Predictor
from oncomart.stats.calibration import Calibration
from oncomart.studies.study_file import CheckedRecipe

RANDOM = np.random.default_rng(2)
PEOPLE = pd.DataFrame(
    {
        "age": RANDOM.integers(45, 86, 2_000) * 1.0,
        "marker": RANDOM.normal(5, 1, 2_000),
        "group": RANDOM.choice(["a", "b", "c"], 2_000),
    }
)
# Neither age nor the marker matters on average.
SICK = RANDOM.random(2_000) < expit(0.05 * (PEOPLE.age - 65) * (PEOPLE.marker - 5))
ROWS, BOTH = dict(PEOPLE.items()), [["age", "marker"], ["group", "marker"]]


def test_interactions_give_statsmodels_equation_and_tests(train):
    found = train(ROWS, SICK, interactions=BOTH)
    whole, without = (
        smf.logit(f"sick ~ {terms}", PEOPLE.assign(sick=1 * SICK)).fit(disp=0, tol=1e-12)
        for terms in ("age * marker + group * marker", "age * marker + group")
    )
    order = ["Intercept", "age", "marker", "group[T.b]", "group[T.c]", "age:marker"]
    order += ["group[T.b]:marker", "group[T.c]:marker"]
    rows = list(estimates.coefficients(found.model))
    assert_allclose([row.coefficient for row in rows], whole.params[order], rtol=1e-6)
    assert_allclose([row.standard_error for row in rows], whole.bse[order], rtol=1e-6)
    test = found.model.interaction_tests()["group:marker"]
    assert_allclose(test[:2], [2 * (whole.llf - without.llf), 2], rtol=1e-6)
    outputs = found.stored().outputs(found.columns)
    assert_allclose(outputs["probabilities"][:, 1], whole.predict())
    assert np.ptp(whole.fittedvalues - outputs["contributions"].sum(axis=1)) < 1e-6
    age = next(estimates.ratios(found.model, found.columns, np.ones(2_000)))
    at_average = whole.params["age"] + whole.params["age:marker"] * PEOPLE.marker.mean()
    assert age.level == "per 1 unit (at average marker)"
    assert age.ratio == pytest.approx(np.exp(at_average))


@pytest.mark.parametrize(
    "recipe", [{"selection": "backward"}, {"screen": 0.001}, {"penalty": "lasso", "lambda": 0.04}]
)
def test_an_interaction_keeps_its_main_effects(train, recipe):
    model = train(ROWS, SICK, interactions=BOTH[:1], **recipe).model
    kept = {row.predictor for row in estimates.coefficients(model) if row.coefficient}
    assert kept == {"(Intercept)", "age", "marker", "age:marker"}
    assert model.coefficients[1:3].all()


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_a_cross_validated_penalty_cures_overfitting_and_gives_no_intervals(train, penalty):
    random, names = np.random.default_rng(5), [f"x{number}" for number in range(25)]
    x, new = random.normal(size=(2, 25, 200))
    sick, truth = random.random(200) < expit(x[0] + x[1]), expit(new[0] + new[1])
    slopes = []
    for recipe in ({}, {"penalty": penalty}):
        found = train(dict(zip(names, x, strict=True)), sick, **recipe)
        risk = found.model.predict(dict(zip(names, new, strict=True)))[:, 1]
        slopes.append(Calibration(risk, truth, 1 - truth).slope().value)
    assert slopes[0] < 0.7 < slopes[1] < 1.5
    assert found.model.fit.method == penalty and found.model.strength > 0
    assert (found.model.coefficients == 0).any() == (penalty == "lasso")
    for row in estimates.ratios(found.model, found.columns, np.ones(200)):
        assert row.ratio and row.reason and row.ci_low is row.p_value is None
    assert "logit_error" not in found.stored().outputs(found.columns)


def test_the_lasso_may_choose_a_column_that_others_determine(train):
    a, b = np.random.default_rng(6).normal(size=(2, 2_000))
    sick = np.random.default_rng(7).random(2_000) < expit(a + b)
    model = train({"a": a, "b": b, "sum": a + b}, sick, penalty="lasso", **{"lambda": 0.03}).model
    assert model.coefficients[3, 0] > 0.5 > np.abs(model.coefficients[1:3]).sum() * 5


def test_listed_knots_are_in_the_predictors_own_unit(train):
    found = train(ROWS, SICK, {"age": {"transform": "log2", "spline": [50, 64, 80]}})
    assert found.model.terms[0].raw_knots == [50, 64, 80]
    assert_allclose(found.model.terms[0].knots, np.log2([50, 64, 80]))


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (CheckedRecipe, {"lambda": 0.1}, "lambda needs a penalty"),
        (CheckedRecipe, {"family": "tree", "penalty": "ridge"}, "family tree takes no `penalty`"),
        (CheckedRecipe, {"interactions": [["a", "a"]]}, "two different predictors"),
        (CheckedRecipe, {"interactions": [["a", "b"], ["b", "a"]]}, "listed once"),
        (Predictor, {"spline": [1, 2]}, "3 to 7 knots"),
        (Predictor, {"spline": 8}, "3 to 7 knots"),
        (Predictor, {"spline": [1, 3, 3]}, "knots must rise"),
        (Predictor, {"spline": [0, 1, 9], "transform": "log"}, "above 0"),
    ],
)
def test_settings_that_make_no_sense_are_named(kind, settings, message):
    with pytest.raises(ValueError, match=message):
        TypeAdapter(kind).validate_python(settings)


def test_picai_matches_glmnet_and_glm(train, public_data, expected):
    data, wanted = pd.read_csv(public_data / "picai_marksheet.csv"), expected["picai_extended"]
    data = data.dropna(subset=["histopath_type", "psa", "prostate_volume"])
    rows = {name: data[name] for name in ("patient_age", "psa", "prostate_volume")}
    logs = {name: {"transform": "log2"} for name in ("psa", "prostate_volume")}
    for answer, recipe in [
        (wanted["ridge_0.05"], {"penalty": "ridge", "lambda": 0.05}),
        (wanted["lasso_0.08"], {"penalty": "lasso", "lambda": 0.08}),
        (wanted["interaction"]["coefficients"], {"interactions": [list(logs)]}),
    ]:
        model = train(rows, data.case_ISUP >= 1, logs, **recipe).model
        found = [row.coefficient for row in estimates.coefficients(model)]
        assert_allclose(found, list(answer.values()), atol=1e-6)
    (test,) = model.interaction_tests().values()
    assert test.p_value == pytest.approx(wanted["interaction"]["likelihood_ratio_p"])

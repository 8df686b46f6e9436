"""Cox models against R's survival and riskRegression, through to their graphs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from oncomart.learn import bootstrap, estimates
from oncomart.learn.onnx.base_model import Base
from oncomart.stats.fitting.regression import global_tests
from oncomart.stats.survival import horizon_accuracy as accuracy
from oncomart.stats.survival.censoring import FollowUp
from oncomart.stats.survival.concordance import harrell_c
from oncomart.stats.types import NotEstimable
from tests.followed import HORIZON, PATIENT, ROWS, STATUS, R

PREDICTORS = ("age", "marker", "flag")
NEW = {name: np.array(values, float) for name, values in R["new"].items()}
ALONE = STATUS * (STATUS == 1)


@pytest.fixture(scope="module")
def cox(train):
    def fit(
        rows=PREDICTORS, status=ALONE, time=ROWS["months"], horizon=HORIZON, bases=(), **recipe
    ):
        rows = rows if isinstance(rows, dict) else {name: ROWS[name] for name in rows}
        data = {"time": np.minimum(np.array(time), horizon), "horizon": horizon, "bases": bases}
        return train(rows, status * (time <= horizon), data=data, **{"family": "cox", **recipe})

    return fit


def test_the_fit_and_its_tests_match_coxph(cox):
    found, wanted = cox(), R["cox"]
    model = found.model
    assert_allclose(model.coefficients[1:, 0], wanted["coefficients"], rtol=1e-6)
    assert_allclose(model.covariance[1:, 1:], wanted["covariance"], rtol=1e-6)
    for name, test in global_tests(model.fit).items():
        assert_allclose(test[:2], [wanted[name], 3], rtol=1e-6)
    tests = model.proportional_hazards()
    assert [name for _, name, _ in tests] == [*PREDICTORS, None]
    assert_allclose([test.statistic for *_, test in tests], wanted["proportional_hazards"], 1e-6)
    robust = found.trainer.with_patients(model, found.counts, PATIENT)
    assert_allclose(robust.covariance[1:, 1:], wanted["clustered"], rtol=1e-5)
    assert robust.covariance[0, 0] == pytest.approx(model.covariance[0, 0], rel=0.3)


def test_the_graph_gives_survfits_risks_and_their_errors(cox):
    outputs = cox().stored().outputs(NEW)
    risk = outputs["probabilities"][:, 1]
    assert_allclose(risk, R["cox"]["risks"], rtol=1e-6)
    assert_allclose(outputs["logit_error"][:, 0] * risk * (1 - risk), R["cox"]["risk_errors"], 1e-5)


def test_patterns_with_counts_equal_rows(cox):
    twice = cox({"flag": np.tile(ROWS["flag"], 2)}, np.tile(ALONE, 2), np.tile(ROWS["months"], 2))
    spread = {"flag": np.tile(ROWS["flag"], 2) + np.arange(800) * 1e-13}
    on_rows = cox(spread, np.tile(ALONE, 2), np.tile(ROWS["months"], 2))
    assert twice.trainer.size < 130 < on_rows.trainer.size
    assert_allclose(twice.model.coefficients, on_rows.model.coefficients, rtol=1e-6)


@pytest.mark.parametrize(
    ("time", "answer", "within"),
    [("months", "risks", 1e-7), ("exact", "risks_on_exact_times", 3e-4)],
)
def test_the_absolute_risk_matches_riskregression(cox, time, answer, within):
    found = cox(status=STATUS, time=ROWS[time])
    assert_allclose(found.stored().run(NEW).probability, R["competing"][answer], atol=within)
    if time == "months":
        assert_allclose(found.model.coefficients[1:], R["competing"]["coefficients"], rtol=1e-5)


def test_separation_is_fitted_by_firth_for_that_cause_alone(cox):
    model = cox(("marker", "flag", "rare")).model
    assert model.fit.method == "firth"
    assert_allclose(model.coefficients[1:, 0], R["firth"], atol=1e-5)
    both, other = (cox(("marker", "flag", "rare"), s).model for s in (STATUS, 1 * (STATUS == 2)))
    assert other.fit.method == "maximum_likelihood"
    assert_allclose(both.coefficients, np.hstack([model.coefficients, other.coefficients]), 1e-5)


def test_a_score_that_puts_every_event_in_order_still_gives_risks(cox):
    found = cox({"score": -(ROWS["exact"] // 10)}, ALONE, ROWS["exact"])
    assert found.model.fit.method == "firth"
    found.stored()


@pytest.mark.parametrize("selection", ["forward", "backward"])
def test_selection_keeps_what_matters_to_either_cause(cox, selection):
    for status, kept in [(ALONE, ["marker"]), (STATUS, ["age", "marker"])]:
        assert [t.name for t in cox(status=status, selection=selection).model.terms] == kept


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_penalties_match_glmnet(cox, train, penalty):
    recipe = {"penalty": penalty, "lambda": 0.05}
    model = cox(time=ROWS["exact"], **recipe).model
    assert_allclose(model.coefficients[1:, 0], R["glmnet"]["cox"][penalty], atol=2e-5)
    sick = ALONE * (ROWS["months"] <= HORIZON)
    model = train({name: ROWS[name] for name in PREDICTORS}, sick, **recipe).model
    assert_allclose(model.coefficients[:, 0], R["glmnet"]["logistic"][penalty], atol=1e-6)


@pytest.mark.parametrize("status", [ALONE, STATUS])
def test_a_unit_or_an_origin_changes_no_risk(cox, status):
    recipe = {"interactions": [["age", "marker"]], "penalty": "ridge"}
    moved = {"age": ROWS["age"] + 4e9, "marker": ROWS["marker"] * 1e10}
    found, wanted = cox(moved, status, **recipe), cox(("age", "marker"), status, **recipe)
    assert_allclose(found.stored().run(found.columns).probability, wanted.risk, atol=1e-7)


@pytest.mark.parametrize("status", [ALONE, STATUS])
@pytest.mark.parametrize("refit", ["intercept", "slope"])
def test_recalibration_puts_a_stored_models_risks_right(cox, status, refit):
    base = Base(cox(time=ROWS["months"] / 3).stored(), ("1",))
    found = cox(status=status, bases=[base], family="combined", of=["base"], refit=refit)
    follow_up = FollowUp(ROWS["months"], status, np.ones(400), HORIZON)
    risk = found.stored().run(found.columns).probability
    measure = getattr(accuracy.CalibrationByHorizon(risk, follow_up), refit)
    assert measure().value == pytest.approx(1 * (refit == "slope"), abs=1e-4)


@pytest.mark.parametrize("competing", [1e-9, 0.1])
def test_heavy_censoring_hides_none_of_the_true_risk(cox, competing):
    random, rows = np.random.default_rng(3), 40_000
    x = random.integers(-2, 3, rows) * 1.0
    rate = 0.04 * np.exp(0.6 * x)
    times = random.exponential([np.full(rows, 2.0), 1 / rate, np.full(rows, 1 / competing)])
    found = cox({"x": x}, times.argmin(axis=0), times.min(axis=0), 5)
    truth = rate / (rate + competing) * -np.expm1(-5 * (rate + competing))
    assert (times.argmin(axis=0) == 0).mean() > 0.7
    assert_allclose(found.risk, truth, rtol=0.06)


def test_the_bootstrap_finds_the_optimism_of_noise(cox):
    noise = dict(zip("abcdefgh", np.random.default_rng(4).normal(size=(8, 400)), strict=True))
    found = cox(noise)
    resampler = bootstrap.Resampler(found.trainer, found.counts, None)
    work = bootstrap.Bootstrap(found.trainer, resampler, found.model, np.array([[0.0], [1]]), 1)
    with bootstrap.running([work], 60) as results:
        (optimism,) = results
    gaps = dict(zip(optimism.metrics, optimism.mean[0], strict=True))
    apparent = harrell_c(found.risk, FollowUp(ROWS["months"], ALONE, np.ones(400), HORIZON)).value
    assert apparent > 0.54 > apparent - gaps["c_index"]
    assert gaps["auc"] > 0.02 and gaps["brier"] < 0 and gaps["calibration_slope"] > 0.3


def test_rotterdam_and_its_validation_on_gbsg(cox, public_data, expected):
    own, other = (pd.read_csv(public_data / f"{name}.csv") for name in ("rotterdam", "gbsg"))
    wanted = expected["rotterdam"]
    years = own.rtime.where((own.recur == 1) | (own.death == 0), own.dtime) / 365.25
    rows = {"size": own["size"].map({"<=20": 10, "20-50": 30, ">50": 60})}
    rows |= {"nodes": own.nodes.clip(upper=19), "grade": own.grade == 3}
    uses = {"size": {"bands": [20, 50], "closed": "right"}, "nodes": {"spline": [0, 1, 9]}}
    model = cox(rows, own.recur | own.death, years, 5, predictors=uses).model
    found = list(estimates.coefficients(model))[1:]
    assert_allclose([c.coefficient for c in found], [*wanted["coefficients"].values()], atol=1e-7)
    assert_allclose([c.standard_error for c in found], [*wanted["standard_errors"].values()], 1e-6)
    assert model.proportional_hazards()[-1][2].p_value == pytest.approx(
        wanted["proportional_hazards_p"], 1e-5
    )

    columns = {
        "size": other["size"],
        "nodes": other.nodes.clip(upper=19),
        "grade": other.grade == 3,
    }
    risk = model.predict({name: values.to_numpy(float) for name, values in columns.items()})[:, 1]
    follow_up = FollowUp(
        other.rfstime.to_numpy() / 365.25, other.status.to_numpy(), np.ones(686), 5
    )
    wanted = wanted["gbsg"]
    assert_allclose(risk[:3], wanted["first_three_risks"], atol=1e-7)
    assert follow_up.risk().value == pytest.approx(wanted["kaplan_meier_risk"])
    for name, measure in {
        "harrell_c": harrell_c,
        "observed_over_expected": lambda *on: accuracy.CalibrationByHorizon(
            *on
        ).observed_over_expected(),
        "slope": lambda *on: accuracy.CalibrationByHorizon(*on).slope(),
        "ipcw_auc": accuracy.auc_interval,
        "ipcw_brier": accuracy.brier,
    }.items():
        assert measure(risk, follow_up).value == pytest.approx(wanted[name], abs=1e-6)


def test_mgus2_with_death_competing(cox, public_data, expected):
    data, wanted = pd.read_csv(public_data / "mgus2.csv").dropna(subset="mspike"), expected["mgus2"]
    months = data.ptime.where(data.pstat == 1, data.futime).to_numpy(float)
    status = np.where(data.pstat == 1, 1, 2 * data.death)
    found = cox(
        {"age": data.age, "male": data.sex == "M", "spike": data.mspike}, status, months, 120
    )
    by_cause = [[*each.values()] for each in wanted["coefficients"].values()]
    assert_allclose(found.model.coefficients[1:].T, by_cause, atol=1e-6)
    assert_allclose(found.risk[:3], wanted["first_three_risks_product_limit"], atol=1e-4)
    risk = FollowUp(months, status, np.ones(len(data)), 120).risk()
    assert risk.value == pytest.approx(wanted["aalen_johansen_risk"])


def test_a_patients_copies_are_no_evidence_against_proportional_hazards(cox):
    rows, recipe = (
        {name: np.tile(ROWS[name], 4) for name in PREDICTORS},
        {"interactions": [["age", "flag"]]},
    )
    found, once = (
        cox(rows, np.tile(ALONE, 4), np.tile(ROWS["months"], 4), **recipe),
        cox(**recipe).model,
    )
    model = found.trainer.with_patients(found.model, found.counts, np.arange(1600) % 400)
    for tests in (
        lambda m: m.proportional_hazards()[-1][2],
        lambda m: m.interaction_tests()["age:flag"],
    ):
        assert tests(model).statistic == pytest.approx(tests(once).statistic, rel=0.25)


def test_a_penalised_model_is_tested_for_proportional_hazards(cox):
    tests = cox(penalty="ridge").model.proportional_hazards()
    assert_allclose(
        [test.statistic for *_, test in tests], R["cox"]["proportional_hazards"], atol=0.4
    )


def test_too_few_competing_events_are_named(cox):
    early = np.arange(8) < 2
    with pytest.raises(NotEstimable, match="Very few had the competing event"):
        cox({"early": early}, np.array([1, 0, 1, 2, 1, 0, 1, 0]), np.arange(1.0, 9), 8)

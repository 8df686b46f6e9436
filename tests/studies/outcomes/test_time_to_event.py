"""Time to event through study files, on made-up patients whose true risk is known."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import yaml
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from oncomart.studies.registry import model_versions
from tests.lab import Lab

OUTCOME = {"column": "sick", "time": "years", "horizon": 5}
COMPETING = OUTCOME | {"competing": "died"}
PREDICTORS = {"x": {}, "male": {}}


def followed(rows, seed=0, dying=0.0, censoring=0.25):
    """Constant hazards. By default, half are lost before the horizon."""
    rng = np.random.default_rng(seed)
    x, male = rng.normal(size=rows).clip(-2.5, 2.5).round(1), rng.random(rows) < 0.5
    own, other = 0.08 * np.exp(0.8 * x + 0.5 * male), dying * np.exp(-0.3 * x) + 1e-12
    times = rng.exponential(size=(3, rows)) / [np.full(rows, censoring), own, other]
    return pd.DataFrame(
        {
            "record_id": [f"r{seed}-{i}" for i in range(rows)],
            "x": x,
            "male": male,
            "site": rng.choice(["North", "South"], rows),
            "day": [date(2010, 1, 1) + timedelta(days=i % 2000) for i in range(rows)],
            "years": times.min(axis=0).round(2),
            "sick": times.argmin(axis=0) == 1,
            "died": times.argmin(axis=0) == 2,
            "truth": own / (own + other) * -np.expm1(-5 * (own + other)),
        }
    )


PEOPLE = followed(4000)


def study(lab, people, name="s", **settings):
    return lab.put(people).study(name, **{"outcome": OUTCOME, "predictors": PREDICTORS} | settings)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return study(
        Lab(tmp_path_factory.mktemp("timed")),
        PEOPLE,
        site="site",
        date="day",
        threshold={"sensitivity": 0.8},
        rule={"label": "Positive x", "where": "x > 0"},
        validation={"bootstrap": 20, "holdout": 0.3, "folds": 5},
    ).run()


def kaplan_meier(rows, at=5):
    curve = SurvfuncRight(rows.years, rows.sick)
    return 1 - curve.surv_prob[curve.surv_times <= at][-1]


def scores(lab):
    return lab.frame("from scores.current join marts.people using (record_id)")


def test_hazard_ratios_are_those_of_follow_up_cut_at_the_horizon(trained):
    x = PEOPLE[["x", "male"]].astype(float)
    event = PEOPLE.sick & (PEOPLE.years <= 5)
    fit = PHReg(PEOPLE.years.clip(upper=5), x, event, ties="efron").fit()
    found = trained.frame("from results.hazard_ratios where adjusted and cause = 'event'")
    assert list(found.hazard_ratio) == pytest.approx(np.exp(fit.params))
    assert list(found.ci_low) == pytest.approx(np.exp(fit.conf_int()[:, 0]))
    assert not trained.rows("from results.odds_ratios")
    assert trained.rows("select events, outcome_kind, horizon_label from results.studies") == [
        (event.sum(), "time_to_event", "within 5 years")
    ]


def test_heavy_censoring_does_not_move_the_risk(trained):
    found = scores(trained)
    assert found.outcome.isna().mean() > 0.5
    assert found.outcome.mean() > found.truth.mean() + 0.1  # as yes or no would have it
    assert np.nanmean(abs(found.probability - found.truth)) < 0.025


@pytest.mark.parametrize("evaluation", ["cross_validated", "holdout", "site_held_out", "temporal"])
def test_every_evaluation_allows_for_censoring(trained, evaluation):
    risk = PEOPLE.truth.to_numpy()
    pairs = np.outer(risk, 1 - risk)
    true_auc = (pairs * (1 + np.sign(risk[:, None] - risk)) / 2).sum() / pairs.sum()
    found = trained.frame(
        f"from results.metrics where evaluation = '{evaluation}' and subgroup = 'all'"
    ).set_index("metric")
    wanted = {"auc": true_auc, "brier": np.mean(risk * (1 - risk))}
    wanted |= {"observed_over_expected": 1, "calibration_slope": 1, "observed_risk": risk.mean()}
    for metric, value in wanted.items():
        row = found.loc[metric]
        assert abs(row.value - value) < 0.8 * (row.ci_high - row.ci_low), metric
    assert 0.68 < found.value.c_index < 0.77
    assert 0.68 < found.value.uno_c < 0.77


def test_optimism_is_taken_off_the_c_index(trained):
    corrected = trained.metric("c_index", "optimism_corrected")
    assert 0 < abs(trained.metric("c_index", "apparent") - corrected) < 0.01


def test_net_benefit_comes_from_the_risk_among_the_positives(trained):
    found = scores(trained)
    positives = found[found.probability >= 0.3]
    risk, share = kaplan_meier(positives), len(positives) / len(found)
    where = "evaluation = 'apparent' and threshold = 0.3"
    row = trained.frame(f"from results.decisions where {where}").iloc[0]
    assert row.net_benefit == pytest.approx(share * (risk - (1 - risk) * 3 / 7))
    assert row.avoided == pytest.approx(1 - share)
    assert row.tp + row.fn == round(kaplan_meier(PEOPLE) * len(PEOPLE))
    where = "evaluation = 'apparent' and policy = 'study'"
    assert 0.8 <= trained.one(f"select sensitivity from results.cutoffs where {where}") < 0.82


def test_curves_give_the_risk_and_the_numbers_at_risk(lab):
    study(lab, PEOPLE[:600]).run()
    curves = lab.frame("from results.survival_curves")
    whole = curves[curves.risk_group == "all"].set_index("time")
    for time in (1, 2.5, 5):
        assert whole.risk[time] == pytest.approx(kaplan_meier(PEOPLE[:600], time))
    assert list(whole.at_risk[[0, 2]]) == [600, (PEOPLE.years[:600] > 2).sum()]
    groups = curves[curves.risk_group != "all"]
    assert list(groups.groupby("time").at_risk.sum()) == list(whole.at_risk)
    assert groups[groups.time == 2].risk.is_monotonic_increasing


def test_the_nomogram_and_the_baseline_give_the_stored_risk(trained):
    wanted = trained.model().run({"x": np.zeros(1), "male": np.zeros(1)}).probability[0]
    ((base, scale, baseline),) = trained.rows(
        "select nomogram_base, nomogram_scale, baseline_risk from results.models"
    )
    points = trained.one("select sum(points) from results.nomogram where level in ('0', 'no')")
    assert (1 - np.exp(-np.exp(base + scale * points)), baseline) == pytest.approx((wanted, wanted))


def test_a_competing_event_gives_the_absolute_risk(lab):
    people = followed(4000, seed=1, dying=0.15, censoring=0.15)
    study(lab, people, outcome=COMPETING).run()
    found = scores(lab)
    assert np.nanmean(abs(found.probability - found.truth)) < 0.025
    incidence = CumIncidenceRight(people.years, people.sick + 2 * people.died)
    wanted = incidence.cinc[0][incidence.times <= 5][-1]
    assert lab.metric("observed_risk", "apparent") == pytest.approx(wanted)
    where = "adjusted and cause = 'competing' and predictor = 'x'"
    ratio = lab.one(f"select hazard_ratio from results.hazard_ratios where {where}")
    assert np.log(ratio) == pytest.approx(-0.3, abs=0.08)
    assert not found.outcome[found.died].any()
    assert list(found.followup_cause) == list((found.sick + 2 * found.died) * (found.years <= 5))


def test_hazards_that_are_not_proportional_are_said_to_be(trained, lab):
    note = "select message from results.notes where kind = 'proportional_hazards'"
    assert not trained.rows(note)
    early = PEOPLE.assign(years=PEOPLE.years.where(~PEOPLE.male, PEOPLE.years**2 / 5))
    assert "Male changes over time" in study(lab, early[:1500]).run().one(note)


def changed(**cells):
    people = PEOPLE[:200].copy()
    for name, value in cells.items():
        people.loc[:2, name] = value
    return people


@pytest.mark.parametrize(
    ("people", "settings", "said"),
    [
        (changed(years=-0.1), {}, "in 3 rows, the time years is negative"),
        (changed(years=np.inf), {}, "in 3 rows, the time years is not a finite number"),
        (changed(years=None, sick=True), {}, "in 3 rows, there is an event (sick) with no time"),
        (changed(sick=True, died=True), {"outcome": COMPETING}, "both sick and the competing died"),
        (changed(), {"outcome": OUTCOME | {"horizon": 60}}, "60 years is beyond all follow-up"),
        (changed(), {"outcome": OUTCOME | {"time": "day"}}, "day must be a number"),
        (changed(), {"outcome": {"column": "sick", "time": "years"}}, "time and horizon go"),
        (changed(), {"predictors": {"years": {}}}, "cannot also be a predictor"),
        (changed(), {"models": {"m": {"family": "tree"}}}, "would ignore the outcome's time"),
        (changed(), {"prevalence": 0.1}, "prevalence does not apply"),
        (
            changed(),
            {"outcome": {"column": "sick"}, "models": {"m": {"family": "cox"}}},
            "cox needs outcome.time",
        ),
    ],
)
def test_bad_times_and_settings_are_named(lab, people, settings, said):
    assert said in study(lab, people, **settings).run().outcomes["s"].message
    assert not model_versions.live(lab.workspace, "s")


def test_a_second_attempt_gives_the_first_ones_reason(lab):
    first = study(lab, changed(), outcome=OUTCOME | {"horizon": 60}).run().outcomes["s"]
    assert first.has_rows and first.bad_input
    assert lab.run(retrain=True).outcomes["s"] == first


def test_a_site_that_nobody_is_followed_long_enough_at_has_a_reason(lab):
    is_cut = (PEOPLE.site == "South") & (PEOPLE.years > 2)
    people = PEOPLE.assign(years=PEOPLE.years.mask(is_cut, 2), sick=PEOPLE.sick & ~is_cut)[:800]
    study(lab, people, site="site", threshold=0.3, rule={"label": "x", "where": "x > 0"}).run()
    found = lab.frame(
        "from results.metrics where evaluation = 'site_held_out' and subgroup = 'site=South'"
    ).set_index("metric")
    assert "horizon" in found.reason.auc
    assert found.value.c_index > 0.6


def test_a_cohort_that_looks_sampled_by_outcome_gives_no_risk(lab):
    study(lab, PEOPLE[:400], enriched_above=0.1, threshold={"specificity": 0.9}).run()
    assert lab.one("select count(probability) from scores.current") == 0
    assert lab.metric("observed_risk", "apparent") is None
    assert lab.metric("c_index", "cross_validated") > 0.6


def test_the_time_under_another_name_is_a_leak(lab):
    study(lab, PEOPLE[:600].assign(days=PEOPLE.years * 365), predictors={"days": {}}).run()
    assert "days alone separates the outcomes" in lab.outcomes["s"].message


def test_a_challenger_is_compared_and_promoted(lab):
    study(lab, PEOPLE[:1000], predictors={"male": {}}, threshold=0.3, promotion="if_better").run()
    model_versions.promote(lab.workspace, "s")
    study(lab, PEOPLE[:2500], threshold=0.3, promotion="if_better").run()
    assert lab.rows("select n, is_better from results.challenges") == [(1500, True)]
    found = scores(lab)
    assert set(found.model_version) == {"v2"}
    assert list(found.flagged) == list(found.probability >= 0.3)


def test_a_published_equation_needs_the_same_horizon_and_can_be_promoted(lab):
    lab.workspace.published.mkdir(parents=True)
    for name, months in (("right", 60), ("short", 36)):
        equation = {
            "title": name,
            "source": "Made up",
            "classes": ["no_sick", "sick"],
            "horizon": months,
            "horizon_unit": "months",
            "baseline_survival": float(np.exp(-0.4)),
            "inputs": {"x": {"label": "X"}, "male": {"label": "Male", "kind": "boolean"}},
            "variants": [{"scores": {"sick": {"x": 0.8, "male": 0.5}}}],
        }
        (lab.workspace.published / f"{name}.yml").write_text(yaml.safe_dump(equation))
    study(lab, PEOPLE[:1500], threshold=0.3).run()
    assert "36 months" in lab.one("select message from results.notes where model = 'short'")
    assert lab.metric("observed_over_expected", "external", "right") == pytest.approx(1, abs=0.1)
    refitted = "right_recalibrated_slope"
    assert lab.metric("calibration_slope", "apparent", refitted) == pytest.approx(1)
    model_versions.promote(lab.workspace, "s", model="right")
    found = scores(lab.run())
    assert list(found.probability) == pytest.approx(list(found.truth))


@pytest.mark.parametrize("as_step", [False, True])
def test_a_yes_or_no_study_says_how_many_it_drops_for_short_follow_up(lab, as_step):
    people = PEOPLE[:500].rename(columns={"years": "followup_years"})
    is_short = ~people.sick & (people.followup_years < 5)
    steps = [{"label": "Known at five years", "where": "sick or followup_years >= 5"}]
    if not as_step:
        people, steps = people.assign(sick=people.sick.astype("boolean").mask(is_short)), []
    study(lab, people, outcome={"column": "sick"}, include=steps).run()
    ((n, message),) = lab.rows(
        "select n, message from results.notes where kind = 'short_follow_up'"
    )
    assert n == is_short.sum()
    assert "time to event" in message


def test_an_outcome_that_is_missing_whatever_the_follow_up_is_not_put_down_to_it(lab):
    people = PEOPLE[:500].assign(male=PEOPLE.male.astype("boolean").mask(PEOPLE.index % 9 == 0))
    study(lab, people, outcome={"column": "male"}, predictors={"x": {}}).run()
    assert not lab.rows("from results.notes where kind = 'short_follow_up'")

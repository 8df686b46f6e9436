from datetime import date

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score
from statsmodels.duration.survfunc import SurvfuncRight

from oncomart.monitoring import alerts
from oncomart.monitoring.live_performance import performance
from oncomart.scoring.first_scores import extend_first_scores
from oncomart.studies.registry.model_versions import Live
from oncomart.studies.study_file import Study
from tests.studies.outcomes.test_time_to_event import followed

LIVE = Live(version="v1", model="m", status="promoted")


def monitor(nights, as_of=None, maturity_days=0, **timing):
    outcome = {"column": "sick", **timing}
    settings = {"table": "t", "date": "day", "outcome": outcome, "predictors": {"x": {}}}
    study = Study(name="s", file="s.yml", maturity_days=maturity_days, **settings)
    draft = nights.next(as_of)
    first = extend_first_scores(draft, "s", nights.scores)
    return performance(draft, study, nights.scores, first, draft.rows(first))


def follow(nights, risks, outcomes, day="2026-02-01", prefix=""):
    """Score records while pending; then their outcomes come, with a score that has seen them."""
    rows = [
        {"record_id": f"{prefix}{i}", "probability": risk, "record_date": day}
        for i, risk in enumerate(np.asarray(risks).tolist())
    ]
    nights.add(*rows)
    monitor(nights)
    known = zip(rows, np.asarray(outcomes).tolist(), strict=True)
    nights.add(*(row | {"outcome": y, "probability": float(bool(y))} for row, y in known))


def stream(seed, size, intercept=0.0, slope=1.0):
    random = np.random.default_rng(seed)
    log_odds = random.normal(-0.8, 1.3, size)
    truth = special.expit(intercept + slope * log_odds)
    return special.expit(log_odds), random.random(size) < truth


def findings(nights, table, auc=None):
    return {alert["name"] for alert in alerts.performance_alerts(nights.draft, table, LIVE, auc)}


def test_figures_are_of_first_scores_and_agree_with_other_libraries(nights):
    import statsmodels.api as sm

    risks, outcomes = stream(1, 400)
    follow(nights, risks, outcomes)
    columns = "auc, observed_over_expected, calibration_slope, events"
    slope = sm.Logit(outcomes, sm.add_constant(special.logit(risks))).fit(disp=0).params[1]
    answer = roc_auc_score(outcomes, risks), outcomes.sum() / risks.sum(), slope, outcomes.sum()
    assert nights.read(monitor(nights), columns, "period = 'all'")[0] == pytest.approx(answer)


def test_a_cancer_found_early_does_not_count_until_its_record_has_matured(nights):
    follow(nights, [0.2, 0.4, 0.6, 0.8], [False, True, None, None], "2026-03-31", "old")
    follow(nights, [0.3, 0.3], [True, None], "2026-04-01", "young")
    columns = "period, period_start, matured, verified_share, events"
    quarters = "period_start is not null"
    old = ("2026-Q1", date(2026, 1, 1), 4, 0.5, 1)
    assert nights.read(monitor(nights, "2026-06-29", 90), columns, quarters) == [old]
    young = ("2026-Q2", date(2026, 4, 1), 2, 0.5, 1)
    table = monitor(nights, "2026-06-30", 90)
    assert nights.read(table, columns, quarters) == [old, young]
    [(auc, reason)] = nights.read(table, "auc, reason", "period = '2026-Q2'")
    assert auc is None and "with and without the outcome" in reason


def test_outcomes_are_followed_without_reading_old_scores_again(nights):
    follow(nights, [0.2, 0.7], [False, None])
    monitor(nights)
    for part in nights.scores.parts:
        (nights.draft.workspace.root / part.path).unlink()
    nights.add({"record_id": "1", "outcome": True, "record_date": "2026-02-01"})
    assert nights.read(monitor(nights), "verified, auc", "period = 'all'") == [(2, 1.0)]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({}, set()),
        ({"intercept": 0.8}, {"observed_over_expected"}),
        ({"intercept": -0.8}, {"observed_over_expected"}),
        ({"intercept": -0.35, "slope": 0.4}, {"calibration_slope", "auc"}),
    ],
)
def test_a_loss_of_calibration_in_the_last_quarter_is_flagged(nights, fault, expected):
    follow(nights, *stream(1, 4000), "2025-11-01", "before")
    follow(nights, *stream(2, 600, **fault), "2026-02-01", "after")
    assert findings(nights, monitor(nights), auc=0.79) == expected


def test_a_replaced_model_raises_no_alert(nights):
    follow(nights, *stream(2, 600, intercept=1))
    table, newer = monitor(nights), LIVE.model_copy(update={"version": "v2"})
    assert findings(nights, table)
    assert not list(alerts.performance_alerts(nights.draft, table, newer, None))


@pytest.mark.parametrize(("times", "expected"), [(1, set()), (1.4, {"observed_over_expected"})])
def test_censoring_and_records_that_arrive_late_are_no_fault_of_the_model(nights, times, expected):
    people, timing = followed(3000), {"time": "years", "horizon": 5}
    rows = [
        {"record_id": each.record_id, "probability": 1 - (1 - each.truth) ** times**2}
        for each in people.itertuples()
    ]
    survivors = [{"record_id": str(n), "probability": 0.5, "followup_time": 4} for n in range(900)]
    nights.add(*rows, *survivors)
    monitor(nights, **timing)
    ended = [
        {"followup_time": min(years, 5), "followup_cause": int(sick and years <= 5)}
        | {"outcome": bool(sick and years <= 5) if sick or years >= 5 else None}
        for years, sick in zip(people.years.tolist(), people.sick.tolist(), strict=True)
    ]
    whole = {"followup_time": 5, "followup_cause": 0, "outcome": False}
    nights.add(*map(dict.__or__, rows, ended), *(row | whole for row in survivors))
    table = monitor(nights, **timing)
    curve = SurvfuncRight(people.years, people.sick)
    observed = 1 - curve.surv_prob[curve.surv_times <= 5][-1]
    [found] = nights.read(table, "verified, observed_over_expected", "period = 'all'")
    assert found == pytest.approx((3000, observed / np.mean([row["probability"] for row in rows])))
    assert findings(nights, table) == expected

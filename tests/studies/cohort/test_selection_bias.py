"""Records whose outcome is missing for a reason must not move anyone's risk."""

import numpy as np
import pandas as pd
import pytest

from oncomart.stats.survival.censoring import FollowUp
from oncomart.studies.validation import marker_rules
from tests.lab import cohort

MEAN_RISK = "select avg(probability) from scores.current"


def test_ungraded_cancers_do_not_lower_the_risk_of_a_high_grade(lab):
    men, rng = cohort(12_000), np.random.default_rng(1)
    high = men.sick & (rng.random(len(men)) < 0.6)
    ungraded = men.sick & (rng.random(len(men)) < np.where(men.site == "North", 0.8, 0.2))
    outcome = {"column": "high", "graded_among": "sick"}
    lab.put(men.assign(high=high.mask(ungraded))).study(outcome=outcome, site="site").run()
    assert high[~ungraded].mean() < high.mean() - 0.05
    assert lab.one(MEAN_RISK) == pytest.approx(high.mean(), abs=0.01)
    assert "ungraded" in lab.one("select arg_max(label, step) from results.attrition")


def test_the_risk_by_the_horizon_of_a_worked_case():
    # Of 10: a case, 5 lost, then a case among the 4 left.
    risk = FollowUp(*np.array([[1, 2, 3, 5], [1, 0, 1, 0], [1, 5, 1, 3]]), horizon=5).risk().value
    assert risk == pytest.approx(1 - 9 / 10 * 3 / 4)


@pytest.mark.parametrize("shortest_followup", [0, 365])
def test_short_followup_does_not_inflate_risk(lab, shortest_followup):
    rows, rng = 30_000, np.random.default_rng(2)
    value = np.round(np.exp(rng.normal(2.5, 0.5, rows)))
    onset = rng.exponential(365 * 200 / value)
    followed = rng.uniform(shortest_followup, 900, rows)
    is_found = onset <= followed
    tests = pd.DataFrame(dict.fromkeys(marker_rules.COLUMNS, rng.random(rows))).assign(
        record_id=range(rows),
        value=value,
        days_to_diagnosis=np.where(is_found, onset, np.nan),
        followup_days=followed,
        sick=pd.Series(onset <= 365, dtype="boolean").where(is_found | (followed >= 365)),
        undated=pd.NaT,
    )
    lab.put(tests).study(
        predictors={"value": {}},
        screening={"marker_cutoff": 35, "specificity": 0.9},
        date="undated",
        maturity_days=455,
    ).run()
    assert lab.one(MEAN_RISK) == pytest.approx((onset <= 365).mean(), rel=0.05)
    notes = lab.one("select count(*) from results.notes where kind = 'follow_up'")
    assert notes == (shortest_followup == 0)
    assert not lab.rows("from results.attrition where label like '%455 days%'")


def test_a_combiner_is_not_judged_on_those_whom_its_base_learnt_from(lab):
    noise = cohort(3000, strength=0)
    lab.put(noise[:2000], "first").put(noise).study("a", table="first")
    lab.study(predictors={}, models={"full": {"family": "combined", "of": ["a/full"]}}).run()
    left = "select n from results.attrition where label = 'Not used to train a/full'"
    assert lab.one(left) == 1000


@pytest.mark.parametrize("kind", ["float", "decimal(5, 1)"])
def test_a_narrow_number_on_a_bands_edge_stays_on_its_side(lab, kind):
    men = cohort(1000)
    men.loc[:200, "psa"] = 4.1
    lab.put(men).study(predictors={"psa": {"bands": [4.1]}}).run()
    wanted = lab.rows("select record_id, probability from scores.current order by 1")
    lab.put(
        lab.connection.sql(f"select * replace (psa::{kind} as psa) from marts.people")
        .pl()
        .to_pandas(use_pyarrow_extension_array=True)
    )
    assert lab.run().rows("select record_id, probability from scores.current order by 1") == wanted

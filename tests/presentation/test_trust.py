import pytest

from oncomart.presentation.findings import Findings
from oncomart.presentation.rows import Rows
from oncomart.presentation.trust import RATIO, SLOPE, judge

SOUND = {
    "auc": (0.82, 0.79, 0.85),
    "observed_over_expected": (1, 0.9, 1.1),
    "calibration_slope": (1, 0.8, 1.2),
}


def metrics(figures=(), evaluation="holdout", subgroup="all", events=80):
    view = {"model": "m", "evaluation": evaluation, "outcome_class": "cancer", "events": events}
    return [
        view
        | {"subgroup": subgroup, "metric": name, "value": value}
        | {"ci_low": low, "ci_high": high}
        for name, (value, low, high) in (SOUND | dict(figures)).items()
    ]


def findings(figures=(), elsewhere=(), **more):
    study = {"version": "v1", "outcome_class": "cancer", "probability_label": "Risk"}
    study |= {"enriched": False, "horizon_label": None}
    tables = {
        "studies": [study | {"source_table": "biopsies", "proposed_model": "m", "reason": None}],
        "live": [{"version": "v1", "model": "m"}],
        "models": [{"model": "m", "title": "M", "validated_by": "holdout"}],
        "metrics": [*metrics(figures), *elsewhere],
    } | more
    return Findings("s", lambda table, **equal: Rows(tables.get(table, ())).where(**equal))


def said(verdict):
    return " ".join(text for _, text in verdict.reasons).replace("\xa0", " ")


@pytest.mark.parametrize(
    ("figures", "label", "words"),
    [
        ({}, "Holds up here", "tells cases from others well"),
        ({"auc": (0.56, 0.48, 0.64)}, "Do not rely on it", "no better than chance"),
        ({"auc": (0.64, 0.60, 0.68)}, "Use with care", "only weakly"),
        ({"auc": (0.85, 0.70, 0.99)}, "Use with care", "uncertain"),
        ({"auc": (None, None, None)}, "Use with care", "too few cases"),
        ({"observed_over_expected": (1.5, 1.3, 1.7)}, "Use with care", "understates the risk"),
        ({"calibration_slope": (0.6, 0.4, 0.8)}, "Use with care", "too extreme"),
    ],
)
def test_the_verdict_follows_the_validated_figures(figures, label, words):
    verdict = judge(findings(figures), Rows())
    assert verdict.label == label
    assert words in said(verdict)


@pytest.mark.parametrize(
    ("evaluation", "subgroup", "place"),
    [
        ("site_held_out", "site=ZGT", "At site ZGT, held out,"),
        ("holdout", "site=ZGT", "At site ZGT"),
        ("temporal", "all", "On later patients"),
        ("holdout", "period=2021", "On later patients, of 2021,"),
    ],
)
@pytest.mark.parametrize(
    ("figures", "words"),
    [
        ({SLOPE: (0.64, 0.45, 0.83)}, "its risks are too extreme: calibration slope 0.640 (0.450"),
        ({SLOPE: (0.64, 0.2, 1.08)}, "its risks may be too extreme"),
        ({RATIO: (0.77, 0.65, 0.9)}, "it overstates the risk: observed over expected 0.770"),
        ({RATIO: (1.22, 0.98, 1.5)}, "it may understate the risk"),
        ({"auc": (0.7, 0.64, 0.76)}, "it ranks patients worse: AUC 0.700"),
    ],
)
def test_other_sites_and_later_patients_are_weighed(evaluation, subgroup, place, figures, words):
    pooled = metrics(evaluation="site_held_out") * (evaluation == "site_held_out")
    verdict = judge(findings(elsewhere=[*pooled, *metrics(figures, evaluation, subgroup)]), Rows())
    assert verdict.label == "Use with care"
    assert f"{place} {words}" in said(verdict)
    assert "about as well" not in said(verdict)


def test_a_handful_of_cases_at_one_site_raises_no_doubt():
    site = metrics({RATIO: (1.4, 0.6, 2.5)}, "site_held_out", "site=A", events=6)
    assert judge(findings(elsewhere=site), Rows()).label == "Holds up here"


def test_a_hidden_site_is_weighed_but_not_quoted():
    site = metrics({RATIO: (0.5, 0.3, 0.8)}, "site_held_out", "site=ZGT")
    verdict = judge(findings(), Rows(), stored=findings(elsewhere=site))
    assert verdict.label == "Use with care"
    assert said(verdict).endswith("it overstates the risk, by figures that are hidden here.")
    assert "ZGT" not in said(verdict)


@pytest.mark.parametrize(
    ("p", "label", "words"),
    [(1e-32, "Use with care", "p < 0.001"), (0.03, "Holds up here", "p = 0.030")],
)
def test_risks_are_not_called_close_beside_a_test_that_says_otherwise(p, label, words):
    test = metrics()[0] | {"test": "hosmer_lemeshow", "p_value": p}
    verdict = judge(findings(tests=[test]), Rows())
    assert verdict.label == label
    assert f"Hosmer-Lemeshow {words}" in said(verdict)
    assert "close to" not in said(verdict)
    assert "close to" in said(judge(findings(tests=[test | {"p_value": 0.4}]), Rows()))


@pytest.mark.parametrize(("model", "tone"), [(None, "care"), ("m", "care"), ("other", "good")])
def test_an_exclusion_that_depends_on_the_outcome_is_a_reason(model, tone):
    note = {"kind": "outcome_dependent_exclusion", "model": model, "message": "All are cancers."}
    verdict = judge(findings(notes=[note]), Rows())
    assert verdict.tone == tone
    assert (note["message"] in said(verdict)) == (tone == "care")


def test_a_failed_check_or_an_alert_outweighs_good_figures():
    failed = {"model": "m", "check_name": "events", "passed": False, "message": ""}
    assert judge(findings(checks=[failed]), Rows()).tone == "stop"
    assert judge(findings(), Rows([{"message": "PSA runs higher."}])).tone == "care"


@pytest.mark.parametrize(("velocity", "is_said"), [(0.70, True), (0.90, False)])
def test_it_says_when_velocity_does_worse_than_the_last_value(velocity, is_said):
    alone = [
        {"predictor": "value", "auc": 0.85},
        {"predictor": "velocity_per_year", "auc": velocity},
    ]
    reasons = judge(findings(predictor_aucs=alone), Rows()).reasons
    assert ("Velocity alone does worse" in str(reasons)) == is_said

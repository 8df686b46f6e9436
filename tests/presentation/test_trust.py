import pytest

from oncomart.presentation.findings import Findings
from oncomart.presentation.rows import Rows
from oncomart.presentation.trust import judge

SOUND = {
    "auc": (0.82, 0.79, 0.85),
    "observed_over_expected": (1, 0.9, 1.1),
    "calibration_slope": (1, 0.8, 1.2),
}


def findings(figures=(), **more):
    view = {"model": "m", "evaluation": "holdout", "outcome_class": "cancer", "subgroup": "all"}
    study = {"version": "v1", "outcome_class": "cancer", "probability_label": "Risk"}
    study["enriched"] = False
    tables = {
        "studies": [study | {"source_table": "biopsies", "proposed_model": "m", "reason": None}],
        "live": [{"version": "v1", "model": "m"}],
        "models": [{"model": "m", "validated_by": "holdout"}],
        "metrics": [
            view | {"metric": name, "value": value, "ci_low": low, "ci_high": high}
            for name, (value, low, high) in (SOUND | dict(figures)).items()
        ],
    } | more
    return Findings("s", lambda table, **equal: Rows(tables.get(table, ())).where(**equal))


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
    assert words in " ".join(text for _, text in verdict.reasons)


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

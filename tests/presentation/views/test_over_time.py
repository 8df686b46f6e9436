"""What is shown of an outcome that takes time."""

import math

import pytest

from oncomart.presentation.blocks import Figure, TextTable
from oncomart.presentation.numbers import count, ratio
from oncomart.presentation.reading import Reading
from oncomart.presentation.report import checklist
from oncomart.presentation.rows import Rows
from oncomart.presentation.trust import judge
from oncomart.presentation.views import decision, equation, model, over_time
from oncomart.presentation.views.ratios import ratios
from oncomart.scoring.prediction import predict
from oncomart.studies.registry.model_versions import open_model
from tests.presentation.disclosure.test_disclosure import changed
from tests.presentation.shown import parts, text_of


def tables(blocks):
    return [block for block in blocks if isinstance(block, TextTable)]


@pytest.mark.parametrize(
    ("study", "curve", "words"),
    [
        ("plain", "Kaplan-Meier risk", "From total points to risk within 5 years"),
        ("competing", "Cumulative incidence", "“Died” competes with it"),
    ],
)
def test_the_report_has_hazard_ratios_and_risk_groups(followed_up, study, curve, words):
    reading = Reading(followed_up, exact=False)
    blocks = list(checklist.items(reading, reading.findings(study)))
    titles = {part.title for part in parts(blocks) if isinstance(part, Figure)}
    assert {"Hazard ratios", f"{curve} by risk group"} <= titles
    text = text_of(blocks)
    for wanted in (words, "Numbers at risk", "Harrell's C 0.", "Are the hazards proportional?"):
        assert wanted in text
    assert "odds" not in text.replace("odds of the threshold", "").lower()


def test_ratios_and_numbers_at_risk_are_the_stored_ones(followed_up):
    findings = Reading(followed_up, exact=True).findings("competing")
    (table,) = tables(ratios(findings, "full"))
    stored = findings.rows("hazard_ratios", cause="competing", adjusted=True, predictor="x")[0]
    cell = table.rows[0][table.header.index("Died, adjusted")]
    assert cell.startswith(f"{ratio(stored['hazard_ratio'])} ({ratio(stored['ci_low'])}")
    at_risk, _ = tables(over_time.risk_groups(findings, "full"))
    curve = findings.rows("survival_curves", evaluation="cross_validated", risk_group="4")
    assert at_risk.rows[-1][1:] == [count(curve.first(time=t)["at_risk"]) for t in range(6)]


def test_a_penalised_ratio_has_no_interval_and_says_why(followed_up):
    blocks = list(ratios(Reading(followed_up, exact=False).findings("plain"), "shrunk"))
    assert "(" not in tables(blocks)[0].rows[0][1]
    assert "lasso penalty, so they have no interval" in text_of(blocks)
    assert "Hidden" not in text_of(blocks)


@pytest.mark.parametrize("x", [1.5, None])
def test_a_reader_can_rebuild_a_cox_model_with_an_interaction(followed_up, x):
    findings = Reading(followed_up, exact=False).findings("plain")
    blocks = list(equation.equation(findings, "crossed"))
    assert "The risk within 5 years is 1 − exp(−exp(L))." in text_of(blocks)
    intercept, own, male, both = tables(blocks)[-1].rows
    value = float(own[2]) if x is None else x
    total = float(intercept[1]) + float(male[1]) + value * (float(own[1]) + float(both[1]))
    stored = open_model(followed_up.release.workspace, "plain", "crossed")
    wanted = predict(stored, {"x": x, "male": True}).probability
    assert -math.expm1(-math.exp(total)) == pytest.approx(wanted, 1e-5)
    assert len(male[2]) <= len("0.49")  # the share of men, which would give their number


@pytest.mark.parametrize(
    ("study", "name", "why"),
    [("plain", "crossed", "an interaction"), ("competing", "full", "a competing event")],
)
def test_a_model_with_no_nomogram_says_why(followed_up, study, name, why):
    (text,) = model.nomogram(Reading(followed_up, exact=False).findings(study), name)
    assert text.text.startswith(f"With {why} the risk follows from no one sum")


def test_hazards_that_are_not_proportional_are_said_in_words(followed_up):
    findings = Reading(followed_up, exact=True).findings("competing")
    note = {"model": "full", "kind": "proportional_hazards", "message": "X changes over time."}
    failing = changed(findings, "notes", lambda row: row, added=[note])
    assert note["message"] in text_of(over_time.proportional_hazards(failing, "full"))
    assert ("care", note["message"]) in judge(failing, Rows()).reasons


def test_a_lead_can_filter_by_site_and_see_todays_rule(followed_up):
    findings = Reading(followed_up, exact=False).findings("plain")
    name = findings.headline
    threshold = decision.thresholds_to_choose(findings, name)[1]
    text = text_of(decision.consequences(findings, name, "site=North", threshold))
    assert "Today's rule: Men" in text
    assert "Counts are estimates" in text
    assert "procedures" not in text

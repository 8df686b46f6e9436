"""Whether a study's model can be trusted here, and why. Only stored figures are judged."""

from collections.abc import Iterator
from dataclasses import dataclass

from oncomart.monitoring.alerts import AUC_TOLERANCE, RATIO_TOLERANCE, SLOPE_TOLERANCE
from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import Tone
from oncomart.presentation.findings import ALL, Findings
from oncomart.presentation.rows import Row, Rows

Reason = tuple[Tone, str]

_WEAK_AUC, _GOOD_AUC = 0.7, 0.8
_WIDE_INTERVAL = 0.2


@dataclass(frozen=True)
class Verdict:
    tone: Tone
    label: str
    reasons: list[Reason]


def judge(findings: Findings, alerts: Rows) -> Verdict:
    study, model = findings.study, findings.headline
    if model is None:
        return Verdict("plain", "No model yet", [("plain", study["reason"])])
    if not findings.live:
        reasons: list[Reason] = [("stop", wording.why_no_model(study))]
        return Verdict("stop", "Scores nobody", reasons + list(velocity(findings)))
    reasons = [
        *_ranking(findings, model),
        *_calibration(findings, model),
        *_other_settings(findings, model),
        *velocity(findings),
    ]
    for check in findings.rows("checks", model=model, passed=False):
        start = "The cohort is too small for this model. " * (check["check_name"] == "events")
        reasons.append(("stop", start + check["message"]))
    reasons += [("care", wording.alert(findings, alert["message"])) for alert in alerts]
    tones = {tone for tone, _ in reasons}
    if "stop" in tones:
        return Verdict("stop", "Do not rely on it", reasons)
    if "care" in tones:
        return Verdict("care", "Use with care", reasons)
    return Verdict("good", "Holds up here", reasons)


def _ranking(findings: Findings, model: str) -> Iterator[Reason]:
    auc = findings.metric(model, "auc")
    if auc.get("ci_low") is None:
        yield "care", "There are too few cases to say how well it ranks patients."
        return
    figure = f"AUC {numbers.estimate(auc, 'value', numbers.decimal)}"
    if auc["ci_low"] <= 0.5:
        yield "stop", f"It may rank {wording.units(findings)} no better than chance: {figure}."
    elif auc["ci_high"] - auc["ci_low"] > _WIDE_INTERVAL:
        yield "care", f"How well it tells cases from others is still uncertain: {figure}."
    elif auc["value"] < _WEAK_AUC:
        yield "care", f"It tells cases from others only weakly: {figure}."
    else:
        how = "well" if auc["value"] >= _GOOD_AUC else "fairly well"
        yield "good", f"It tells cases from others {how} on new data: {figure}."


def _calibration(findings: Findings, model: str) -> Iterator[Reason]:
    word = wording.probability_name(findings.study)
    ratio = findings.metric(model, "observed_over_expected")
    slope = findings.metric(model, "calibration_slope")
    if ratio.get("ci_low") is None or slope.get("ci_low") is None:
        yield "care", f"Whether its {word}s match what happened could not be checked."
    elif side := _side(ratio, RATIO_TOLERANCE):
        verb, times = "understates" if side > 0 else "overstates", numbers.ratio(ratio["value"])
        yield "care", f"It {verb} the {word}: there were {times} times the expected cases."
    elif side := _side(slope, SLOPE_TOLERANCE):
        fault = "too close together" if side > 0 else "too extreme"
        yield "care", f"Its {word}s are {fault}: slope {numbers.decimal(slope['value'])}."
    else:
        yield "good", f"Its {word}s are in line with what happened."


def _side(row: Row, tolerance: float) -> int:
    """-1 or 1 where a figure that should be 1 is off by more than the tolerance and than chance."""
    is_high = row["value"] > 1 / tolerance and row["ci_low"] > 1
    return is_high - (row["value"] < tolerance and row["ci_high"] < 1)


def _other_settings(findings: Findings, model: str) -> Iterator[Reason]:
    own = findings.metric(model, "auc").get("value")
    places = {
        "site_held_out": "at a site that it was not fitted on",
        "temporal": "on later patients",
    }
    for evaluation, place in places.items():
        view = {"evaluation": evaluation, "subgroup": ALL, "metric": "auc"}
        auc = findings.validated("metrics", model, **view).first()
        if own and auc.get("ci_high") is not None:
            figure = f"AUC {numbers.decimal(auc['value'])}"
            if auc["value"] < own - AUC_TOLERANCE and auc["ci_high"] < own:
                yield "care", f"It does worse {place}: {figure}."
            elif evaluation == "site_held_out" and auc["value"] >= own - AUC_TOLERANCE:
                yield "good", f"It does about as well {place}: {figure}."


def velocity(findings: Findings) -> Iterator[Reason]:
    """Says so when a marker's rate of change is a worse guide than its last value."""
    alone = findings.rows("predictor_aucs").having("auc")
    last = alone.first(predictor="value")
    rate = next((row for row in alone if row["predictor"].startswith("velocity_")), None)
    if last and rate and rate["auc"] < last["auc"]:
        figures = " against ".join(numbers.decimal(row["auc"]) for row in (rate, last))
        yield "plain", f"Velocity alone does worse than the last value alone: AUC {figures}."

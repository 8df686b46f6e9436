"""Reading one person's series of marker tests, stored or typed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oncomart.errors import InputError
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.scoring.prediction import predict
from oncomart.stats.serial_markers import Baseline
from oncomart.studies.validation import marker_rules

DAYS_A_MONTH = 30.4375


@dataclass(frozen=True)
class JudgedTest:
    """What each rule makes of one test. None means that the rule cannot judge it."""

    day: float
    value: float
    velocity_per_month: float | None
    probability: float | None
    reason_not_scored: str | None
    above_cutoff: bool
    rule_positive: bool | None
    condition: str | None  # the one of the four that fired
    above_baseline: bool | None


def read_tests(
    tests: Sequence[Mapping[str, Any]], model: StoredModel | None, settings: Mapping[str, Any]
) -> list[JudgedTest]:
    """`tests` are rows of `marts.marker_tests`. `settings` is the model's row
    of `results.screening_settings`. With no model, only the rules that need none are read."""
    return [_read(test, model, settings) for test in tests]


def _read(
    test: Mapping[str, Any], model: StoredModel | None, settings: Mapping[str, Any]
) -> JudgedTest:
    columns = {name: np.array([test.get(name)], float) for name in marker_rules.COLUMNS}
    probability, reason = None, "the study has no model that gives probabilities"
    if test.get("previous_value") is None:
        reason = "a first test has no velocity"
    elif model:
        try:
            values = {item.name: test.get(item.name) for item in model.card.inputs}
            probability, reason = predict(model, values).probability, ""
        except InputError as refusal:
            reason = str(refusal)

    positive, fired = None, None
    if settings["velocity_cutoff"] and not np.isnan(columns["velocity_per_month"][0]):
        under = marker_rules.condition(
            columns, settings["marker_cutoff"], settings["velocity_cutoff"]
        )
        score = marker_rules.four_condition_score(under, np.array([probability], float))[0]
        cutoff = settings["probability_cutoff"]
        if not np.isnan(score):
            positive = bool(score >= (marker_rules.ALWAYS if cutoff is None else cutoff))
            fired = marker_rules.CONDITIONS[under[0]] if positive else None

    above_baseline = None
    if settings["baseline_z"] is not None:
        baseline = Baseline(*(settings[f"baseline_{name}"] for name in Baseline._fields))
        above_baseline = bool(
            marker_rules.baseline_score(columns, baseline)[0] >= settings["baseline_z"]
        )
    return JudgedTest(
        day=test["day"],
        value=test["value"],
        velocity_per_month=test.get("velocity_per_month"),
        probability=probability,
        reason_not_scored=reason or None,
        above_cutoff=test["value"] >= settings["marker_cutoff"],
        rule_positive=positive,
        condition=fired,
        above_baseline=above_baseline,
    )

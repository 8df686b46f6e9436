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

DAYS_A_MONTH, DAYS_A_YEAR = 30.4375, 365.25


@dataclass(frozen=True)
class Reading:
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


def typed_tests(
    series: Sequence[tuple[float, float]],
    *,
    baseline_age_years: float | None,
    family_history: bool | None,
    minimum_interval_days: float,
) -> list[dict[str, Any]]:
    """Rows like those of `marts.marker_tests`, from (days since baseline, result) pairs.

    Typed values never reach the warehouse, so this mirrors that mart; a test holds the two equal.
    """
    series = sorted(series)
    if len({np.floor(day) for day, _ in series}) < len(series):
        raise InputError("Give one result for each day.")
    if not all(np.isfinite(day) and 0 <= value < np.inf for day, value in series):
        raise InputError("Each test needs a day, and a result of 0 or more.")
    rows: list[dict[str, Any]] = []
    for position, (day, value) in enumerate(series):
        logs = np.log([earlier for _, earlier in series[:position] if earlier > 0])
        row = {
            "day": day,
            "value": value,
            "family_history": family_history,
            "baseline_age_years": baseline_age_years,
            "age_years": baseline_age_years and baseline_age_years + day / DAYS_A_YEAR,
            "earlier_count": len(logs),
            "earlier_log_mean": logs.mean() if len(logs) else None,
        }
        if position:
            previous_day, previous = series[position - 1]
            interval = day - previous_day
            row["previous_value"], row["interval_months"] = previous, interval / DAYS_A_MONTH
            row["months_from_baseline"] = previous_day / DAYS_A_MONTH
            if interval >= minimum_interval_days:
                row["velocity_per_month"] = (value - previous) / interval * DAYS_A_MONTH
                row["velocity_per_year"] = yearly = (value - previous) / interval * DAYS_A_YEAR
                if (before := rows[-1].get("velocity_per_year")) is not None:
                    row["three_test_velocity_per_year"] = (yearly + before) / 2
        rows.append(row)
    return rows


def read_tests(
    tests: Sequence[Mapping[str, Any]], model: StoredModel | None, settings: Mapping[str, Any]
) -> list[Reading]:
    """`tests` are rows of `marts.marker_tests` or of `typed_tests`. `settings` is the model's row
    of `results.screening_settings`. With no model, only the rules that need none are read."""
    return [_read(test, model, settings) for test in tests]


def _read(
    test: Mapping[str, Any], model: StoredModel | None, settings: Mapping[str, Any]
) -> Reading:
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
    return Reading(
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

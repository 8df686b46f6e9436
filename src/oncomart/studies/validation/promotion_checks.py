"""The two checks that a model must pass before it may flag anyone."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from oncomart.stats.roc import auc
from oncomart.stats.types import Flags, Floats, NotEstimable
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import sentence
from oncomart.studies.study_file import Study

EVENTS, LEAKAGE = "events", "leakage"
FEWEST_TO_SCORE = 10  # in each class; fewer, and even a provisional risk is noise

_FEWEST_TO_JUDGE = 20  # in each class; below that, chance separates outcomes too
_FEWEST_OTHERS = 100  # fewer, and a strong real finding may be absent from them by chance
_ALMOST_NONE, _MANY = 0.02, 0.3
_TOO_GOOD_AUC = 0.99


def _check(name: str, passed: bool, summary: str, detail: str = "", **size: int) -> dict[str, Any]:
    """A row of `results.checks`."""
    return {"check_name": name, "passed": passed, **sentence(summary, detail, **size)}


def check_events(
    study: Study, cohort: Cohort, members: Mapping[str, Flags], parameters: int
) -> dict[str, Any]:
    """Riley's criteria, for the class that falls furthest short against the reference."""
    (first, reference), *others = members.items()
    shortfalls = []
    for name, own in others:
        try:
            needed, events, who = study.kind.size_needed(
                parameters, cohort, own, reference, study.anticipated_r2
            )
        except NotEstimable as reason:
            return _check(EVENTS, False, f"The size that it takes is not known: {reason}.")
        rows = cohort.patients(own | reference)
        shortfalls.append((needed.rows / rows, name, events, rows, needed))
    ratio, name, events, rows, needed = max(shortfalls)
    work = f"Fitting {parameters} coefficient{'s' * (parameters > 1)}"
    pair = f" of {name} or {first}" if len(others) > 1 else ""
    return _check(
        EVENTS,
        bool(ratio <= 1),
        f"{work if parameters else 'Judging its risks'} takes about {needed.rows:,} "
        f"{cohort.units}{pair}, {needed.events:,} of them {who}.",
        "The cohort has {n:,} and {events:,}.",
        n=rows,
        events=events,
    )


def find_leaks(
    cohort: Cohort, names: Collection[str], outcome_columns: Collection[str]
) -> dict[str, str]:
    """The predictors that seem to be known only after the outcome, and why."""
    leaks = {}
    sides = cohort.count * cohort.is_event, cohort.count * cohort.is_control
    for name in names:
        values = cohort.columns[name]
        known = ~np.isnan(values)
        if name in outcome_columns and known.any():
            leaks[name] = f"{name} is an outcome in its contract"
        elif _too_few(cohort, True):
            continue
        elif any(_in_one_class_only(rows, sides) for rows in (known, ~known)):
            leaks[name] = f"whether {name} is recorded gives the outcome away"
        elif _has_level_of_cases_only(cohort, name, sides):
            leaks[name] = f"one value of {name} is common among cases and never seen in others"
        elif _separates(cohort, name, known, sides):
            leaks[name] = f"{name} alone separates the outcomes almost perfectly"
    return leaks


def check_leakage(predictors: Collection[str], leaks: dict[str, str]) -> dict[str, Any]:
    if found := [leaks[name] for name in predictors if name in leaks]:
        return _check(LEAKAGE, False, f"The outcome leaks into the model: {'; '.join(found)}.")
    return _check(LEAKAGE, True, "No predictor gives the outcome away.")


def _too_few(cohort: Cohort, rows: Flags | bool) -> bool:
    sides = cohort.is_event, cohort.is_control
    return min(cohort.patients(side & rows) for side in sides) < _FEWEST_TO_JUDGE


def _in_one_class_only(rows: Flags, sides: tuple[Floats, Floats]) -> bool:
    least, most = sorted(side @ rows / side.sum() for side in sides)
    return bool(least <= _ALMOST_NONE and most >= _MANY)


def _has_level_of_cases_only(cohort: Cohort, name: str, sides: tuple[Floats, Floats]) -> bool:
    """Such as a treatment. The reverse is no leak: a good test may well rule the outcome out."""
    if cohort.inputs[name].kind == "number" or cohort.patients(cohort.is_control) < _FEWEST_OTHERS:
        return False
    position = np.unique(cohort.columns[name], return_inverse=True)[1]
    events, others = (np.bincount(position, side) for side in sides)
    return bool(((others == 0) & (events >= _MANY * events.sum())).any())


def _separates(cohort: Cohort, name: str, known: Flags, sides: tuple[Floats, Floats]) -> bool:
    values, position = np.unique(cohort.columns[name][known], return_inverse=True)
    events, nonevents = (np.bincount(position, side[known], len(values)) for side in sides)
    if _too_few(cohort, known):
        return False
    if cohort.inputs[name].kind == "category":
        values = events / np.maximum(events + nonevents, 1)
    try:
        area = auc(values, events, nonevents)
    except NotEstimable:
        return False
    return max(area, 1 - area) >= _TOO_GOOD_AUC

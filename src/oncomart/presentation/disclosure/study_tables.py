"""A study's protected results. A table that is not named here is empty."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from oncomart.presentation.disclosure import cuts as cut_tables
from oncomart.presentation.disclosure import model_tables
from oncomart.presentation.disclosure.cells import Policy, size_of
from oncomart.presentation.disclosure.cohort_tables import ShownCohort
from oncomart.presentation.findings import Findings
from oncomart.presentation.rows import Rows, blanked

# The terms of NIS and SEER, which no workspace may relax.
LICENSED_LIMIT = 10

_WITHOUT_COUNTS = ("live", "selection", "points", "curves", "tests", "screening_settings")
_NAMING = {
    "decisions": ("subgroup", "threshold", "is_study_threshold"),
    "metrics": ("subgroup",),
    "cutoffs": ("policy",),
    "missed": ("severity",),
    "roc": ("outcome_class",),
}
_SO_MANY = re.compile(r"\b\d[\d,]*(?= (rows?|records?|patients?|tests?)\b)")
_COHORT_SIZE = re.compile(r"\s*The cohort has [\d,]+ and [\d,]+\.")


def policy_for(limit: int, formats: set[str]) -> Policy:
    """`formats` are those of the files that the figures come from."""
    least = LICENSED_LIMIT if formats & {"nis", "seer"} else 0
    return Policy(max(limit, least), two_hospitals="nis" in formats)


def protect(exact: Findings, policy: Policy) -> Findings:
    if not policy.limit:
        return exact
    tables = _tables(exact, policy)

    @cache
    def table(name: str) -> Rows:
        return tables[name]() if name in tables else Rows()

    def rows(name: str, /, **equal: Any) -> Rows:
        return table(name).where(**equal)

    @cache
    def outline(name: str, /, **equal: Any) -> Rows:
        if name not in _NAMING:
            return rows(name, **equal)
        return Rows({key: row[key] for key in _NAMING[name]} for row in exact.rows(name, **equal))

    return Findings(exact.name, rows, policy.limit, Findings(exact.name, outline))


def _tables(exact: Findings, policy: Policy) -> dict[str, Callable[[], Rows]]:
    cohort = ShownCohort(exact, policy)
    is_too_small = policy.is_small(size_of(exact.study)) or policy.is_lone(
        *exact.rows("attrition")[-1:]
    )
    always = {
        "studies": lambda: Rows([blanked(exact.study, ("n", "events") * is_too_small)]),
        "attrition": cohort.attrition,
        "models": lambda: exact.rows("models").without("n", "events"),
        "inputs": lambda: exact.rows("inputs").without("imputed"),
        "notes": lambda: _reworded(exact.rows("notes"), _SO_MANY, "some"),
        "checks": lambda: _reworded(exact.rows("checks"), _COHORT_SIZE, ""),
        "challenges": lambda: exact.rows("challenges").without("n", "events"),
        "live": lambda: exact.rows("live"),
    }
    if is_too_small or not exact.models:
        return always

    @cache
    def cut() -> tuple[cut_tables.Cuts, dict[str, Rows]]:
        """Always in this order, as what is admitted depends on what was admitted before."""
        cuts = cut_tables.Cuts(cohort)
        rules, stages = model_tables.screening(cuts)
        more = {"screening": rules, "screening_stages": stages}
        more["point_risks"] = model_tables.point_risks(cuts)
        return cuts, {name: cuts.tables[name] for name in cut_tables.TABLES} | more

    def nomogram() -> Rows:
        # The average patient's place on an axis is the share who have that finding.
        return Rows(row for row in exact.rows("nomogram") if row["level"] != "average patient")

    def stored(name: str) -> Callable[[], Rows]:
        return lambda: exact.rows(name)

    def from_cuts(name: str) -> Callable[[], Rows]:
        return lambda: cut()[1][name]

    def of_sound_models(read: Callable[[], Rows]) -> Callable[[], Rows]:
        return lambda: Rows(row for row in read() if row["model"] not in cohort.bare_models)

    cut_names = (*cut_tables.TABLES, "screening", "screening_stages", "point_risks")
    by_model = {
        **{name: stored(name) for name in _WITHOUT_COUNTS},
        **{name: from_cuts(name) for name in cut_names},
        "odds_ratios": cohort.odds_ratios,
        "coefficients": lambda: exact.rows("coefficients").without("standard_error"),
        "nomogram": nomogram,
        "metrics": lambda: model_tables.metrics(cut()[0]),
        "calibration": lambda: model_tables.calibration(cut()[0]),
        "trees": lambda: model_tables.trees(cut()[0]),
    }
    return {
        **{name: of_sound_models(read) for name, read in by_model.items()},
        "descriptives": lambda: cohort.descriptives,
        "descriptive_tests": cohort.descriptive_tests,
        "detection_rates": cohort.detection_rates,
        "predictor_aucs": cohort.predictor_aucs,
        "comparisons": cohort.comparisons,
        **always,
    }


def _reworded(rows: Rows, counts: re.Pattern[str], instead: str) -> Rows:
    """What a paper says of its own patients stands."""
    return Rows(
        row
        if row.get("kind") == "published"
        else row | {"message": counts.sub(instead, row["message"])}
        for row in rows
    )

"""The shipped suites, which hold each study's mart and scores to those of the last release.

They look for a broken delivery or dbt model, so their limits are wide. A drift among new patients
is monitoring's to report.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from oncomart.release.gate.holding import GateFinding
from oncomart.release.gate.validating import unmet_expectations
from oncomart.scoring.draft import Draft
from oncomart.scoring.score_tables import IN_COHORT
from oncomart.tables import Table

Limits = dict[str, dict[str, Any]]  # for each check, its expectation's bounds

SIZES = frozenset({"rows", "cohort"})
SHARES = frozenset({"flagged", "not_scored", "log_odds"})
MOST_LOST, FEW_RECORDS = 0.1, 10
FLAGGED_POINTS, FLAGGED_TIMES, FLAGGED_FEW_POINTS = 0.2, 4, 0.05
NOT_SCORED_POINTS = 0.15
ODDS_TIMES = 2
SAMPLED_ROWS = 100_000

_SUMMARIES = {
    "rows": "Many of a study's records have gone.",
    "cohort": "A study's cohort has shrunk.",
    "flagged": "The share of patients above the threshold has jumped.",
    "not_scored": "The share of patients who cannot be scored has jumped.",
    "log_odds": "The scores have shifted.",
}


class Figures(BaseModel):
    """Of a study's table, and of the scores in its cohort. The last three are means."""

    rows: int
    cohort: int
    flagged: float | None
    not_scored: float | None
    log_odds: float | None


@dataclass(frozen=True)
class JudgedStudy:
    draft: Draft
    name: str
    mart: Table
    scores: Table

    def figures(self) -> Figures:
        [found] = self.draft.records(f"""
            select (select count(*) from {self.draft.rows(self.mart)}) as "rows",
                count(*) as cohort, avg(columns(*))
            from {self._cohort}""")
        return Figures(**found)

    def findings(
        self, last: Figures, now: Figures, checks: Collection[str]
    ) -> Iterator[GateFinding]:
        limits = {check: each for check, each in _limits(last).items() if check in checks}
        for check in self._failed(limits, last, now):
            detail = _in_words(check, getattr(last, check), getattr(now, check))
            yield GateFinding(
                check=check,
                study=self.name,
                summary=_SUMMARIES[check],
                detail=f"{self.name}: {detail} since the last release.",
            )

    def _failed(self, limits: Limits, last: Figures, now: Figures) -> Iterator[str]:
        for check in sorted(SIZES & limits.keys(), reverse=True):
            if getattr(now, check) < getattr(last, check):
                import pandas as pd

                rows = pd.DataFrame(index=pd.RangeIndex(getattr(now, check)))  # needs no columns
                size = {"type": "expect_table_row_count_to_be_between", "kwargs": limits[check]}
                if unmet_expectations({"expectations": [size]}, rows):
                    yield check
        means = [
            {
                "type": "expect_column_mean_to_be_between",
                "kwargs": limits[check] | {"column": check},
            }
            for check in sorted(SHARES & limits.keys())
            if getattr(now, check) is not None
        ]
        if means:
            share = min(100, 100 * SAMPLED_ROWS / now.cohort)
            sample = f"from {self._cohort} using sample {share:f} percent (bernoulli, 1)"
            scores = self.draft.connection.execute(sample).df()
            for unmet in unmet_expectations({"expectations": means}, scores):
                yield str(unmet.column)

    @property
    def _cohort(self) -> str:
        risk = "greatest(1e-6, least(probability, 1 - 1e-6))"
        return f"""(
            select flagged::double as flagged, (probability is null)::double as not_scored,
                case when probability is not null then ln({risk} / (1 - {risk})) end as log_odds
            from {self.draft.rows(self.scores)} where {IN_COHORT})"""


def _limits(last: Figures) -> Limits:
    limits: Limits = {
        check: {"min_value": count - int(max(FEW_RECORDS, MOST_LOST * count))}
        for check, count in (("rows", last.rows), ("cohort", last.cohort))
        if count > FEW_RECORDS
    }
    if (share := last.flagged) is not None:
        fall = max(FLAGGED_FEW_POINTS, share - share / FLAGGED_TIMES)
        rise = max(FLAGGED_FEW_POINTS, share * FLAGGED_TIMES - share)
        limits["flagged"] = {
            "min_value": share - min(fall, FLAGGED_POINTS),
            "max_value": share + min(rise, FLAGGED_POINTS),
        }
    if last.not_scored is not None:
        limits["not_scored"] = {"max_value": last.not_scored + NOT_SCORED_POINTS}
    if last.log_odds is not None:
        shift = math.log(ODDS_TIMES)
        limits["log_odds"] = {
            "min_value": last.log_odds - shift,
            "max_value": last.log_odds + shift,
        }
    return limits


def _in_words(check: str, last: float, now: float) -> str:
    if check in SIZES:
        what = "table" if check == "rows" else "cohort"
        return f"its {what} shrank from {last:,} to {now:,} records"
    if check == "log_odds":
        before, after = (1 / (1 + math.exp(-each)) for each in (last, now))
        return f"its scores shifted, with the typical risk going from {before:.2%} to {after:.2%}"
    return f"the share {check.replace('_', ' ')} jumped from {last:.1%} to {now:.1%}"

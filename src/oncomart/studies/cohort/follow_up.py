"""Records that lack an outcome because follow-up stopped short of the horizon."""

import re
from itertools import pairwise

import numpy as np

from oncomart.stats.serial_markers import shift_to_prevalence
from oncomart.stats.survival.censoring import FollowUp
from oncomart.studies.cohort.exclusions import Remaining
from oncomart.studies.cohort.patterns_query import TrainingRows
from oncomart.studies.results.result_tables import Results
from oncomart.tables import identifier

_NEGLIGIBLE_LOG_ODDS = 0.02
_FOLLOW_UP = re.compile(r"follow|surviv|censor|time$|^(days|weeks|months|years)$", re.I)
_NEARLY_ALL = 0.9
_PAST_ALL_DAYS = 10**6


def report_short_follow_up(results: Results, training: TrainingRows, left: list[Remaining]) -> None:
    """Counts the rows that are too recent, that a step about follow-up leaves out, or whose outcome
    is unknown, if those stand out by a short length of follow-up."""
    records, lost = training.records, 0
    predictors = records.study.definitions()
    lengths = [n for n in records.columns if _FOLLOW_UP.search(n) and n not in predictors]
    for step, (before, after) in zip(training.steps, pairwise(left), strict=True):
        words = set(re.findall(r"\w+", step.where.lower()))
        if step is training.maturity or words.intersection(lengths):
            lost += before.n - after.n
    unknown = [_unknown_and_short(training, name) for name in lengths if records.is_number(name)]
    lost += max(unknown, default=0)
    if lost:
        results.note(
            "short_follow_up",
            "Some records are left out because their follow-up is too short to say yes or no. A "
            "study of time to event would use them: give its outcome a `time` and a `horizon`.",
            "There are {n:,}.",
            n=lost,
        )


def _unknown_and_short(training: TrainingRows, column: str) -> int:
    records, length = training.records, identifier(column)
    usual = f"select avg({length}) from {training.with_unknown} and not {records.is_positive}"
    ((rows, short),) = records.connection.execute(
        f"select count(own), count(*) filter (own < usual) from (select {length} as own, "
        f"({usual}) as usual from {training.with_unknown} and ({records.outcome}) is null)"
    ).fetchall()
    return rows if short >= _NEARLY_ALL * rows else 0


def odds_factor_for_losses(training: TrainingRows) -> float:
    """What takes the odds among tests with a known outcome to the odds among all tests.

    A cancer is known as soon as it is found, and its absence only at the horizon, so short
    follow-up leaves out more non-cases than cases.
    """
    records = training.records
    found = records.connection.sql(f"""
        select
            case when positive is false then {_PAST_ALL_DAYS}
                else coalesce(days_to_diagnosis, followup_days, -1) end as days,
            coalesce(positive, days_to_diagnosis is not null)::integer as status,
            count(*) as tests,
            count(positive) as known
        from (select *, {records.is_positive} as positive from {training.with_unknown})
        group by 1, 2 order by 1, 2""").to_arrow_table()
    days, status, tests, known = (column.to_numpy() for column in found.columns)
    cases, timed = known * status, days >= 0
    if not 0 < cases.sum() < known.sum() or cases[~timed].any():
        return 1.0
    risk = FollowUp(days[timed], status[timed], tests[timed], _PAST_ALL_DAYS).risk().value
    shift = shift_to_prevalence(cases.sum() / known.sum(), risk)
    return float(np.exp(shift)) if abs(shift) > _NEGLIGIBLE_LOG_ODDS else 1.0

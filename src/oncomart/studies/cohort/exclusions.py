"""The attrition table, and exclusions that depend on the outcome and so bias what is learnt."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from oncomart.stats.thresholds import exact_binomial_p
from oncomart.stats.types import Flags, NotEstimable
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import Results

_BEYOND_CHANCE = 0.01
_ODDS_RATIO_THAT_MATTERS = 1.5
_COMMON = 0.1  # a rarer outcome is absent from many a group that is rightly left out

# A step asks for data, says whom the model is for, keeps to another model's range, or is one that
# oncomart adds against bias.
# Those outside the population may well differ, so only leaving out a single class is suspect there.
Purpose = Literal["data", "population", "range", "ours"]


@dataclass(frozen=True)
class Remaining:
    """What is left after a step. `known` counts those whose outcome is."""

    label: str
    n: int
    known: int
    events: int
    one_hospital: bool = False
    purpose: Purpose = "data"

    @classmethod
    def of(
        cls, label: str, cohort: Cohort, kept: Flags, lost: Flags, purpose: Purpose
    ) -> "Remaining":
        n, events = (int(cohort.count @ rows) for rows in (kept, kept & cohort.is_event))
        return cls(label, n, n, events, cohort.from_one_hospital(lost), purpose)


def report_attrition(results: Results, steps: list[Remaining]) -> None:
    """Raises `NotEstimable` if nobody is left."""
    table = results.rows["attrition"]
    for step in steps:
        size = {"n": step.n, "events": step.events, "one_hospital": step.one_hospital}
        results.add("attrition", step=len(table), label=step.label, **size)
    if not table[0]["n"]:
        raise NotEstimable("there are no records yet")
    for step in steps:
        if not step.n:
            raise NotEstimable(f"no record is left after the step “{step.label}”")


def report_biased_steps(
    results: Results, by_file: list[Remaining], by_predictors: list[Remaining]
) -> None:
    """A gap that is spread over several predictors may show only when they are taken together."""
    for before, after in pairwise(by_file):
        report_if_biased(results, f"The step “{after.label}”", before, after)
    steps = [by_file[-1], *by_predictors]
    found = [report_if_biased(results, f"The step “{b.label}”", a, b) for a, b in pairwise(steps)]
    if len(found) > 1 and not any(found):
        report_if_biased(results, "What the predictors require", steps[0], steps[-1])


def report_if_biased(results: Results, cause: str, before: Remaining, after: Remaining) -> bool:
    n, events = before.known - after.known, before.events - after.events
    is_one_class = events == n or (not events and before.events >= _COMMON * before.known)
    is_meant = after.purpose == "ours" or (after.purpose == "population" and not is_one_class)
    if is_meant or not (n and after.known):
        return False
    # The two sides of the odds ratio between those left out and those kept.
    lost, kept = events * (after.known - after.events), after.events * (n - events)
    if (
        max(lost, kept) <= _ODDS_RATIO_THAT_MATTERS * min(lost, kept)
        or exact_binomial_p(events, n, before.events / before.known) >= _BEYOND_CHANCE
    ):
        return False
    often, side = ("more", "low") if lost > kept else ("less", "high")
    so = f"If that comes from how they were recorded, probabilities are too {side}."
    results.note(
        "outcome_dependent_exclusion",
        f"{cause} leaves out records that have the outcome {often} often than those it keeps. "
        + ("The figures say nothing of such patients." if after.purpose == "range" else so),
        "Of the {n:,} left out, {events:,} have the outcome.",
        n=n,
        events=events,
    )
    return True

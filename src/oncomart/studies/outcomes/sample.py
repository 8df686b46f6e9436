"""Predictions beside outcomes: what every figure of validation is computed from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from oncomart.learn.features.patterns import add_up
from oncomart.stats import roc, thresholds
from oncomart.stats.calibration import Calibration, brier, hosmer_lemeshow
from oncomart.stats.descriptive import quantile_groups
from oncomart.stats.types import Estimate, Flags, Floats, Ints, NotEstimable, Test
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import Results

Measures = dict[str, Callable[[], Estimate | float]]


@dataclass(frozen=True)
class Sampling:
    """How the cohort relates to the people who will be scored.

    `odds_factor` takes odds in the cohort to odds in that population. It is None for a cohort
    that was sampled by outcome when the study does not state the true prevalence.
    """

    enriched: bool = False
    odds_factor: float | None = 1.0

    def prevalence(self, share_of_events: float) -> float | None:
        """The one that risks are corrected to, if they are."""
        if not (self.enriched and self.odds_factor):
            return None
        return round(float(times_odds(np.asarray(share_of_events), self.odds_factor)), 12)

    @property
    def factor(self) -> float:
        if self.odds_factor is None:
            raise NotEstimable("the cohort is enriched with cases, and no prevalence is stated")
        return self.odds_factor


def times_odds(share: Floats, factor: float) -> Floats:
    return share if factor == 1 else share * factor / (share * factor + 1 - share)


@dataclass(frozen=True)
class Sample:
    """The patterns of `cohort` at `rows`, with a score for each and one view of the outcome.

    These are the figures of an outcome that is known for everyone. A kind may compute its own.
    """

    cohort: Cohort
    rows: Ints
    score: Floats
    is_event: Flags
    sampling: Sampling

    @classmethod
    def of(cls, cohort: Cohort, score: Floats, is_event: Flags, sampling: Sampling) -> Self:
        """The patterns that have a score."""
        rows = np.flatnonzero(~np.isnan(score))
        return cls(cohort, rows, score[rows], is_event[rows], sampling)

    def where(self, patterns: Flags) -> Self:
        """`patterns` has a flag for each of the cohort's."""
        return self.part(patterns[self.rows])

    def part(self, kept: Flags) -> Self:
        return replace(
            self, rows=self.rows[kept], score=self.score[kept], is_event=self.is_event[kept]
        )

    @cached_property
    def count(self) -> Floats:
        return self.cohort.count[self.rows]

    @cached_property
    def events(self) -> Floats:
        return self.count * self.is_event

    @cached_property
    def nonevents(self) -> Floats:
        return self.count - self.events

    @cached_property
    def cluster(self) -> Ints | None:
        if self.cohort.cluster is None:
            return None
        return np.unique(self.cohort.cluster[self.rows], return_inverse=True)[1]

    @cached_property
    def size(self) -> dict[str, int]:
        return {"n": int(self.count.sum()), "events": int(self.count @ self.is_event)}

    @property
    def described(self) -> dict[str, Any]:
        """Its size, and whether a class of it comes from one hospital."""
        return {**self.size, "one_hospital": self.cohort.from_one_hospital(self.rows)}

    @property
    def fewest_patients(self) -> int:
        """With the outcome, or without it."""
        return min(self.cohort.patients(self.rows[s]) for s in (self.is_event, self.is_control))

    @property
    def is_control(self) -> Flags:
        return ~self.is_event

    @cached_property
    def merged(self) -> tuple[Floats, Floats, Floats]:
        """Scores, events and non-events, with equal scores merged unless `cluster` is needed."""
        if self.cluster is not None:
            return self.score, self.events, self.nonevents
        score, position = np.unique(self.score, return_inverse=True)
        return score, add_up(position, self.events), add_up(position, self.nonevents)

    @property
    def as_sampled(self) -> tuple[Floats, Floats, Floats]:
        """`merged`, with risks at the cohort's own prevalence, where calibration can be judged."""
        risk, events, nonevents = self.merged
        return times_odds(risk, 1 / self.sampling.factor), events, nonevents

    def share(self, part: Flags, whole: Flags | bool = True) -> Estimate:
        trials = self.count * whole
        return thresholds.proportion(trials * part, trials, cluster=self.cluster)

    def population_share(self, part: Flags) -> Estimate:
        """In an enriched cohort, the shares among cases and others are mixed at the prevalence."""
        if not self.sampling.enriched:
            return self.share(part)
        prevalence = times_odds(self.events.sum() / self.count.sum(), self.sampling.factor)
        mixed = prevalence * np.array(self.share(part, self.is_event))
        if (part & ~self.is_event).any():
            mixed += (1 - prevalence) * np.array(self.share(part, ~self.is_event))
        return Estimate(*mixed.tolist())

    def share_of_records(self, part: Flags) -> Estimate:
        """Of a part that is chosen without the outcome, such as those below a threshold."""
        return self.population_share(part)

    def risk(self, among: Flags | bool = True) -> Estimate:
        """The observed share with the outcome, at the population's prevalence."""
        share = np.array(self.share(self.is_event, among))
        return Estimate(*times_odds(share, self.sampling.factor).tolist())

    def net_benefit(self, positive: Flags, threshold: float) -> float:
        others = self.nonevents / self.sampling.factor
        rows = self.events.sum() + others.sum()
        tp, fp = (float(side @ positive) for side in (self.events, others))
        return thresholds.net_benefit(tp, fp, rows, threshold)

    def auc(self) -> Estimate:
        return roc.auc_interval(*self.merged, cluster=self.cluster)

    def compare_aucs(self, rival: Floats) -> roc.AucComparison:
        return roc.compare_aucs(
            self.score, rival, self.events, self.nonevents, cluster=self.cluster
        )

    def measures_of_order(self) -> Measures:
        return {"auc": self.auc}

    def measures_of_risk(self) -> Measures:
        return {
            "brier": self.brier,
            "log_loss": self.log_loss,
            "calibration_slope": lambda: self.calibration().slope(),
            "calibration_intercept": lambda: self.calibration().intercept(),
            "observed_over_expected": lambda: self.calibration().observed_over_expected(),
        }

    def calibration(self) -> Calibration:
        """At the cohort's own prevalence."""
        return Calibration(*self.as_sampled, self.cluster)

    def brier(self) -> Estimate:
        return Estimate(brier(*self.as_sampled))

    def log_loss(self) -> float:
        risk, events, nonevents = self.as_sampled
        total = events @ np.log(risk) + nonevents @ np.log1p(-risk)
        return float(-total / (events.sum() + nonevents.sum()))

    def calibration_tests(self, *, fitted_here: bool) -> dict[str, Callable[[], Test]]:
        return {"hosmer_lemeshow": lambda: hosmer_lemeshow(*self.as_sampled, fitted=fitted_here)}

    def errors(self) -> Floats | None:
        return self.is_event - self.score

    def report_curves(self, results: Results, *, is_probability: bool) -> None:
        """Fills `results.survival_curves`, where there are times."""

    def by_score(self, groups: int) -> list[Self]:
        """Cut at quantiles, the lowest first. Equal scores stay together, so there may be fewer."""
        group = quantile_groups(self.score, self.count, groups)
        return [self.part(group == each) for each in np.flatnonzero(np.bincount(group))]

    def one_hospital(self, cell: Ints, cells: int) -> Flags:
        return self.cohort.one_hospital(cell, cells, self.rows)

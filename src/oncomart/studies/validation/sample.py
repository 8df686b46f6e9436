"""Predictions beside outcomes: what every figure of validation is computed from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oncomart.learn.features.patterns import add_up
from oncomart.stats.serial_markers import shift_to_prevalence
from oncomart.stats.thresholds import proportion
from oncomart.stats.types import Estimate, Flags, Floats, Ints, NotEstimable
from oncomart.studies.cohort.pattern_cohort import Cohort
from oncomart.studies.study_file import Study


@dataclass(frozen=True)
class Sampling:
    """How the cohort relates to the people who will be scored.

    `odds_factor` takes odds in the cohort to odds in that population. It is None for a cohort
    that was sampled by outcome when the study does not state the true prevalence.
    """

    enriched: bool = False
    odds_factor: float | None = 1.0

    @classmethod
    def of(cls, study: Study, share_of_events: float, for_losses: float = 1.0) -> "Sampling":
        """`for_losses` is the odds factor that allows for follow-up cut short."""
        if study.prevalence:
            return cls(True, float(np.exp(shift_to_prevalence(share_of_events, study.prevalence))))
        if study.enriched_above and share_of_events > study.enriched_above:
            return cls(True, None)
        return cls(for_losses != 1, for_losses)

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
    """The patterns of `cohort` at `rows`, with a score for each and one view of the outcome."""

    cohort: Cohort
    rows: Ints
    score: Floats
    is_event: Flags
    sampling: Sampling

    @classmethod
    def of(cls, cohort: Cohort, score: Floats, is_event: Flags, sampling: Sampling) -> "Sample":
        """The patterns that have a score."""
        rows = np.flatnonzero(~np.isnan(score))
        return cls(cohort, rows, score[rows], is_event[rows], sampling)

    def where(self, patterns: Flags) -> "Sample":
        kept = patterns[self.rows]
        return Sample(
            self.cohort, self.rows[kept], self.score[kept], self.is_event[kept], self.sampling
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
        return {"n": int(self.count.sum()), "events": int(self.events.sum())}

    @property
    def fewest_patients(self) -> int:
        """With the outcome, or without it."""
        return min(
            self.cohort.patients(self.rows[side]) for side in (self.is_event, ~self.is_event)
        )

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
        return proportion(trials * part, trials, cluster=self.cluster)

    def one_hospital(self, cell: Ints, cells: int) -> Flags:
        return self.cohort.one_hospital(cell, cells, self.rows)

"""Cox's partial likelihood with Efron's ties, for one cause or for each of several.

It has no intercept, so a fit leaves that coefficient alone. The uncentred one is made to be the log
of the baseline cumulative hazard at the last event, so that x @ coefficients is a patient's own.
"""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from oncomart.stats.fitting.likelihood import SEPARATION_TOLERANCE, Likelihood, invert
from oncomart.stats.types import Counts, Floats, Ints, NotEstimable

_LEAST_EXPONENT = -300  # its square still fits a float


class RiskSets:
    """Who is at risk at each event of one cause, among patterns in order of time.

    Of d tied events, the k-th has k/d of each of their patients taken out of its set.
    """

    def __init__(self, moment: Ints, totals: Floats, events: Floats) -> None:
        self.totals, self.events = totals, events
        at_moment = np.bincount(moment, events)
        self.moments = np.flatnonzero(at_moment)
        self.tied = np.rint(at_moment[self.moments]).astype(np.int64)
        self.starts = np.searchsorted(moment, self.moments)  # each set's first pattern
        self.passed = np.cumsum(at_moment > 0)[moment]  # how many of those moments a pattern sees
        self.cases = np.flatnonzero(events)
        self.case_starts = np.searchsorted(self.cases, self.starts)
        self.firsts = np.cumsum(self.tied) - self.tied
        order = np.arange(self.tied.sum()) - self.firsts.repeat(self.tied)
        self.gone = order / self.tied.repeat(self.tied)

    def sums(self, values: Floats, hazard: Floats) -> Floats:
        """For each event, its set's total of `values` × `hazard`. The last axis is of patterns."""
        between = np.add.reduceat(values * (self.totals * hazard), self.starts, axis=-1)
        found = between[..., ::-1].cumsum(axis=-1)[..., ::-1]
        if len(self.gone) == len(self.tied):
            return found
        of_cases = values.take(self.cases, -1) * (self.events * hazard)[self.cases]
        leaving = np.add.reduceat(of_cases, self.case_starts, axis=-1)
        return found.repeat(self.tied, -1) - self.gone * leaving.repeat(self.tied, -1)

    def exposure(self, values: Floats) -> Floats:
        """For each pattern, its patients' total of the `values` of the events that they face."""
        faced = self.totals * np.append(0, self.by_moment(values).cumsum())[self.passed]
        own = self.by_moment(values * self.gone)[self.passed[self.cases] - 1]
        faced[self.cases] -= self.events[self.cases] * own
        return faced

    def at_own_event(self, values: Floats) -> Floats:
        """For each pattern, its events' total of `values`, which tied events share equally."""
        return self.events * (self.by_moment(values) / self.tied)[self.passed - 1]

    def by_moment(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.firsts)


class Hazards:
    """One cause at given linear predictors. Hazards are relative to the greatest, `top`."""

    def __init__(self, sets: RiskSets, eta: Floats) -> None:
        self.sets, self.top = sets, eta.max()
        self.relative = np.exp(np.maximum(eta - self.top, _LEAST_EXPONENT))
        self.steps = 1 / sets.sums(np.ones(len(eta)), self.relative)  # of the baseline hazard

    def means(self, values: Floats) -> Floats:
        """In each event's risk set."""
        return self.sets.sums(values, self.relative) * self.steps

    def expected(self, values: Floats | float = 1.0) -> Floats:
        """Each pattern's expected events, each weighted by that event's value."""
        return self.relative * self.sets.exposure(self.steps * values)

    def information(self, design: Floats, means: Floats, weights: Floats | float = 1.0) -> Floats:
        return (design * self.expected(weights)) @ design.T - (means * weights) @ means.T


class PartialLikelihood(Likelihood):
    """`counts` has a column for the censored, then one for each cause, in whole numbers."""

    moves_apart = True
    corrects_for_few_clusters = False

    def __init__(
        self, x: Floats, counts: Counts, time: Floats, offset: Floats | None = None
    ) -> None:
        if not (np.ones(len(counts)) @ counts)[1:].all():
            raise NotEstimable("there are no events")
        rows = np.flatnonzero(counts @ np.ones(counts.shape[1]) > 0)
        rows = rows[np.argsort(time[rows], kind="stable")]
        super().__init__(x, counts, offset, rows)
        self._moment = np.append(0, np.cumsum(np.diff(time[rows]) > 0))
        self._causes = [RiskSets(self._moment, self.totals, each) for each in self.observed[1:]]

    def value(self, eta: Floats) -> float:
        return sum(
            float(each.sets.events @ (own - each.top) + np.log(each.steps).sum())
            for each, own in zip(self._hazards(eta), eta, strict=True)
        )

    def derivatives(self, eta: Floats) -> tuple[Floats, Floats]:
        design, width = self.design[1:], len(self.design)
        score, information = np.zeros(len(eta) * width), np.eye(len(eta) * width)
        for cause, each in enumerate(self._hazards(eta)):
            own, means = slice(cause * width + 1, (cause + 1) * width), each.means(design)
            score[own] = design @ each.sets.events - means.sum(axis=1)
            information[own, own] = each.information(design, means)
        return score, information

    def scores(self, eta: Floats) -> Iterator[Floats]:
        for each in self._hazards(eta):
            steps, sets = each.steps, each.sets
            yield (sets.at_own_event(steps) - each.expected(steps)) * steps.sum() / (steps @ steps)
            residuals = sets.events - each.expected()
            for column, mean in zip(self.design[1:], each.means(self.design[1:]), strict=True):
                yield column * residuals - sets.at_own_event(mean) + each.expected(mean)

    def prior(self, eta: Floats, information: Floats, inverse: Floats) -> tuple[Floats, Floats]:
        """Heinze and Schemper (2001): half the risk sets' third moments, against the covariance."""
        (each,), design, inverse = self._hazards(eta), self.design[1:], inverse[1:, 1:]
        means = each.means(design)
        pulled, length = inverse @ means, (design * (inverse @ design)).sum(axis=0)
        weight = length * each.expected()
        weight -= each.expected(each.means(length) - 2 * (means * pulled).sum(axis=0))
        for column, pull in zip(design, pulled, strict=True):
            weight -= 2 * column * each.expected(pull)
        return np.append(0, design @ weight / 2), information

    def is_separated_by(self, change: Floats, size: float) -> bool:
        for sets, own in zip(self._causes, change, strict=True):
            top = np.maximum.accumulate(own[::-1])[::-1][sets.starts]
            behind = top[sets.passed[sets.cases] - 1] - own[sets.cases]
            if behind.max() > SEPARATION_TOLERANCE * size:
                return False
        return True

    def apart(self) -> list[Self]:
        parts = [copy(self) for _ in self._causes]
        for part, sets in zip(parts, self._causes, strict=True):
            part._causes, part.outcomes = [sets], 1
        return parts

    def gram(self) -> Floats:
        at_risk = self.design[:, self._causes[0].starts[0] :]
        return at_risk @ at_risk.T

    def uncentred(self, beta: Floats) -> Floats:
        coefficients = super().uncentred(beta)
        coefficients[0] += [np.log(h.steps.sum()) - h.top for h in self._hazards(self.linear(beta))]
        return coefficients

    def sensitivity(self, beta: Floats) -> tuple[Floats, Floats]:
        """The baseline is independent of the slopes at the risk sets' mean (Tsiatis 1981)."""
        eta, centres = self.linear(beta), []
        information = self.derivatives(eta)[1]
        for cause, each in enumerate(self._hazards(eta)):
            shares, intercept = each.steps / each.steps.sum(), cause * len(self.design)
            information[intercept, intercept] = 1 / (shares @ shares)
            centres.append(self.centre + each.means(self.design) @ shares)
        return self._uncentring(centres) @ np.linalg.inv(information), information

    def baseline_shares(self, beta: Floats) -> Floats:
        """For each cause, the share of its cumulative hazard at each time with any event."""
        shares = np.zeros((len(beta), self._moment[-1] + 1))
        for own, each in zip(shares, self._hazards(self.linear(beta)), strict=True):
            own[each.sets.moments] = each.sets.by_moment(each.steps) / each.steps.sum()
        return shares[:, shares.any(axis=0)]

    def trends(self, beta: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each cause, the score for slopes that change with time, and its covariance.

        Time is on the scale of the Kaplan-Meier risk, as in R's cox.zph.
        """
        design = self.design[1:]
        for each in self._hazards(self.linear(beta)):
            sets, means = each.sets, each.means(design)
            free = np.cumprod(1 - sets.tied / self.totals[::-1].cumsum()[::-1][sets.starts])
            time = (1 - np.append(1, free[:-1])).repeat(sets.tied)
            time -= time.mean()
            plain, mixed, timed = (each.information(design, means, time**n) for n in range(3))
            if (inverse := invert(plain)) is None:
                raise NotEstimable("a predictor is a combination of the others")
            explained = mixed @ inverse
            score = design @ sets.at_own_event(time) - means @ time
            # The slopes' own score is not zero at a Firth or penalised fit.
            score -= explained @ (design @ sets.events - means.sum(axis=1))
            yield score, timed - explained @ mixed

    def _hazards(self, eta: Floats) -> Iterator[Hazards]:
        return map(Hazards, self._causes, eta)

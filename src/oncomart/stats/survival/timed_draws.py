"""Bootstrap draws of follow-up with one kind of event, as `ManyFits` takes them.

Given its baseline, Cox's model is Poisson's, whose Newton steps lead to the same fit. Arrays have a
row for each draw, and a column for each cell: a pattern of predictors with one time and status.
"""

import numpy as np

from oncomart.stats.survival.censoring import FollowUp
from oncomart.stats.survival.concordance import outranked
from oncomart.stats.survival.horizon_accuracy import risk_from
from oncomart.stats.types import Floats, Ints


class Timeline:
    """The cells, latest first and events last at each time, so that a risk set is a first few."""

    def __init__(self, follow_up: FollowUp, pattern: Ints) -> None:
        key = -2 * follow_up.moment + follow_up.is_event
        self.order = np.argsort(key)
        key, self.pattern, self.patterns = key[self.order], pattern[self.order], pattern.max() + 1
        self.is_event, self.is_lost = (
            f[self.order] for f in (follow_up.is_event, follow_up.is_lost)
        )
        self.cases = np.flatnonzero(self.is_event)
        self.ahead = np.searchsorted(key, key[self.cases])  # how many cells outlast each case
        self.opens = np.unique(self.ahead)  # each time's cases are the cells from here
        self.ends = np.searchsorted(key, key[self.opens], "right")  # to here
        latest_faced = np.searchsorted(self.ends, np.arange(len(key)), "right")
        self.exposure = latest_faced + self.is_event * (len(self.ends) + 1)

    def by_pattern(self, values: Floats) -> Floats:
        place = self.pattern + self.patterns * np.arange(len(values))[:, None]
        return np.asarray(np.bincount(place.ravel(), values.ravel()), float).reshape(
            len(values), -1
        )


class TimedDraws:
    def __init__(self, timeline: Timeline, count: Floats) -> None:
        self._line, self._count = timeline, count.take(timeline.order, axis=1)
        count, reached = self._count, _running(self._count)
        # Each loss hands its weight to the cells before it in this order.
        lost = timeline.is_lost & (count > 0)
        kept = np.divide(reached[:, 1:], reached[:, :-1], out=np.ones(count.shape), where=lost)
        weighted = count * ~timeline.is_lost * kept[:, ::-1].cumprod(axis=1)[:, ::-1]
        self.observed = timeline.by_pattern(count * timeline.is_event)
        self.events = timeline.by_pattern(weighted * timeline.is_event)
        self.totals = timeline.by_pattern(weighted)
        self._pairs = np.vecdot(count[:, timeline.cases], reached[:, timeline.ahead])
        tied = (reached[:, timeline.ends] - reached[:, timeline.opens]).astype(np.int64).ravel()
        self._moment = np.arange(len(tied)).repeat(tied)  # of each event, through all the draws
        turn = np.arange(len(self._moment)) - (tied.cumsum() - tied)[self._moment]
        self._gone = turn / tied[self._moment]  # Efron's share of the tied cases

    def expected(self, eta: Floats) -> tuple[Floats, Floats]:
        line, hazard = self._line, self._count * np.exp(eta).take(self._line.pattern, axis=1)
        reached, moment, gone = _running(hazard), self._moment, self._gone
        whole, rest = reached.take(line.ends, axis=1), reached.take(line.opens, axis=1)
        if len(whole) > len(self._count):
            moment = (moment + len(line.ends) * np.arange(len(whole))[:, None]).ravel()
            gone = np.tile(gone, len(whole))
        steps = 1 / (whole.take(moment) - gone * (whole - rest).take(moment))
        of_all, spared = (
            np.bincount(moment, each, whole.size).reshape(whole.shape)
            for each in (steps, steps * gone)
        )
        faced = _running(of_all[:, ::-1])[:, ::-1]
        self._baseline = faced[:, :1]
        hazard *= np.hstack([faced, faced[:, :-1] - spared]).take(line.exposure, axis=1)
        expected = line.by_pattern(hazard)
        return expected, expected

    def risk(self, eta: Floats) -> Floats:
        """With the baseline of the last Newton step, which that step's intercept allows for."""
        return risk_from(eta + np.log(self._baseline))

    def concordance_gaps(self, eta: Floats, original: "TimedDraws") -> Floats:
        """Harrell's C on each draw, less that on the original."""
        line, count = self._line, self._count
        rank = eta.argsort(axis=1).argsort(axis=1).take(line.pattern, axis=1)
        starts = np.arange(0, rank.size, rank.shape[1])[:, None]
        span = np.array(np.broadcast_arrays(starts, starts + line.ahead)).reshape(2, -1)
        both = count + 1j * original._count  # two weights in the passes of one
        beaten = outranked(rank.ravel(), both.ravel(), span, rank[:, line.cases].ravel())
        beaten, cases = beaten.reshape(len(eta), -1), both[:, line.cases]
        own, theirs = np.vecdot(cases.real, beaten.real), np.vecdot(cases.imag, beaten.imag)
        return own / self._pairs - theirs / original._pairs


def _running(values: Floats) -> Floats:
    """Each row's totals of its first none, one, two and so on."""
    found = np.zeros((len(values), values.shape[1] + 1))
    values.cumsum(axis=1, out=found[:, 1:])
    return found

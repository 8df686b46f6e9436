"""Follow-up to a horizon, and the weights that let known outcomes stand for the censored.

Censoring is taken to be unrelated to risk. Weighted shares then equal Kaplan and Meier's estimate,
or Aalen and Johansen's where events compete. Intervals come from each row's influence, which allows
for the weights being estimated.
"""

from functools import cached_property

import numpy as np

from oncomart.stats.thresholds import proportion
from oncomart.stats.types import Counts, Estimate, Flags, Floats, Ints, NotEstimable

CENSORED, EVENT, COMPETING = 0, 1, 2


class FollowUp:
    """Patterns with one status each. Whoever reaches the horizon without an event is free of it.

    >>> time, status, count = np.array([[1, 2, 3, 9], [1, 0, 1, 1], [1, 5, 1, 3]])
    >>> round(FollowUp(time, status, count, horizon=5).risk().value, 9)  # 1 - 9/10 * 3/4
    0.325
    """

    def __init__(
        self,
        time: Floats,
        status: Ints,
        count: Counts,
        horizon: float,
        cluster: Ints | None = None,
        *,
        moment: Ints | None = None,
    ) -> None:
        """`moment` numbers the times in order, where the caller has already sorted them."""
        if not (time >= 0).all():
            raise NotEstimable("a follow-up time is missing or negative")
        self.time, self.status = (
            np.minimum(time, horizon),
            np.where(time <= horizon, status, CENSORED),
        )
        self.count, self.horizon, self.cluster = np.asarray(count, np.float64), horizon, cluster
        self.moment = np.unique(self.time, return_inverse=True)[1] if moment is None else moment
        self.is_event = self.status == EVENT
        self.is_lost = (self.status == CENSORED) & (self.time < horizon)

    def recounted(self, count: Counts) -> "FollowUp":
        return FollowUp(
            self.time, self.status, count, self.horizon, self.cluster, moment=self.moment
        )

    @cached_property
    def has_competing(self) -> bool:
        return bool(self.count @ (self.status == COMPETING))

    @cached_property
    def followed(self) -> Floats:
        """The chance of still being followed just before each pattern's time."""
        lost, staying = self._losses
        chance = np.cumprod(_over(staying, staying + lost, otherwise=1))
        return np.append(1, chance)[self.moment]

    @cached_property
    def weights(self) -> Floats:
        """How many rows each row stands for: none if its outcome is unknown."""
        lost, staying = self._losses
        if not self.count.any() or lost[staying == 0].any():
            raise NotEstimable("nobody was followed up to the horizon")
        return _over(1.0 * ~self.is_lost, self.followed)

    @cached_property
    def weighted(self) -> tuple[Floats, Floats]:
        """Events and non-events by the horizon, as if nobody had been lost."""
        rows = self.count * self.weights
        return rows * self.is_event, rows * ~self.is_event

    def influence(self, values: Floats) -> Floats:
        """How the weighted total of `values` moves with one more row of each pattern."""
        (lost, staying), own = self._losses, self.weights * values
        later = _after(np.bincount(self.moment, self.count * own))
        handed_on = _over(later, staying)
        thinning = _over(handed_on * lost, staying + lost)
        before = (np.cumsum(thinning) - thinning)[self.moment]
        return own - before + self.is_lost * (handed_on - thinning)[self.moment]

    def variance(self, influence: Floats) -> float:
        return float(self.covariance(influence[None])[0, 0])

    def covariance(self, influences: Floats) -> Floats:
        """Of estimates that each have a row of influences."""
        totals = influences * self.count
        if self.cluster is None:
            return totals @ influences.T
        sums = np.array([np.bincount(self.cluster, each) for each in totals])
        return sums @ sums.T

    def mean(self, values: Floats | Flags, among: Flags | bool = True) -> tuple[float, Floats]:
        """The weighted mean, and each row's influence on it."""
        rows = self.count * self.weights * among
        if not rows.any():
            raise NotEstimable("there are no rows to take a share of")
        mean = float((rows * values).sum() / rows.sum())
        return mean, self.influence((values - mean) * among / rows.sum())

    def share(self, part: Flags, among: Flags | bool = True) -> Estimate:
        """With Wilson's interval, on the number of fully followed rows that these are worth."""
        share, influence = self.mean(part, among)
        if 0 < share < 1 and (variance := self.variance(influence)):
            rows = share * (1 - share) / variance
        else:
            weights = self.weights * among
            rows = float(self.count @ weights) ** 2 / self.variance(weights)
        return proportion(share * rows, rows)

    def risk(self) -> Estimate:
        """Of the event by the horizon."""
        return self.share(self.is_event)

    def curve(self, times: Floats) -> Floats:
        """A risk and its limits at each time up to the horizon: NaN once nobody is followed."""
        points = []
        for time in times:
            at_risk = self.time >= time
            moment = np.minimum(self.moment, self.moment[at_risk].min(initial=len(at_risk)))
            until = FollowUp(self.time, self.status, self.count, time, self.cluster, moment=moment)
            try:
                points.append(until.risk())
            except NotEstimable:
                points.append(Estimate(np.nan, np.nan, np.nan))
        return np.array(points, np.float64)

    @cached_property
    def _losses(self) -> tuple[Counts, Floats]:
        """At each time, who is lost and who stays. Events at that time come first."""
        lost = np.bincount(self.moment, self.count * self.is_lost)
        return lost, _after(np.bincount(self.moment, self.count))


def _after(values: Counts) -> Floats:
    """The total of those after each."""
    return np.append(np.cumsum(values[:0:-1])[::-1], 0.0)[: len(values)]


def _over(top: Floats, bottom: Floats, otherwise: float = 0) -> Floats:
    return np.divide(top, bottom, out=np.full(len(top), float(otherwise)), where=bottom > 0)

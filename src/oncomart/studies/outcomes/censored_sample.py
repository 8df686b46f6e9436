"""The figures of validation where follow-up can end before the horizon.

A record that is followed for long enough also stands for those like it that are not. So counts of
events and non-events are estimates, weighted by the inverse chance of being followed that far.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from oncomart.stats import roc, thresholds
from oncomart.stats.survival import concordance, horizon_accuracy
from oncomart.stats.survival.censoring import COMPETING, FollowUp
from oncomart.stats.types import Estimate, Flags, Floats, NotEstimable, Test
from oncomart.studies.outcomes.sample import Measures, Sample
from oncomart.studies.results.result_tables import Results, with_limits

_RISK_GROUPS = 4
_INTERVALS = (20, 12, 15, 16, 18, 14, 10)  # the first that gives round times is used


class CensoredSample(Sample):
    @cached_property
    def follow_up(self) -> FollowUp:
        time, cause, horizon = self.cohort.follow_up
        return FollowUp(time[self.rows], cause[self.rows], self.count, horizon, self.cluster)

    @cached_property
    def events(self) -> Floats:
        return self.follow_up.weighted[0]

    @cached_property
    def nonevents(self) -> Floats:
        return self.follow_up.weighted[1]

    @property
    def is_control(self) -> Flags:
        return self.cohort.is_control[self.rows]

    def share(self, part: Flags, whole: Flags | bool = True) -> Estimate:
        return self.follow_up.share(part, np.broadcast_to(whole, part.shape))

    def share_of_records(self, part: Flags) -> Estimate:
        return super().share(part)

    def risk(self, among: Flags | bool = True) -> Estimate:
        return self._representative.risk() if among is True else super().risk(among)

    @property
    def _representative(self) -> FollowUp:
        if self.sampling.enriched:
            raise NotEstimable("the cohort is enriched with cases, so it shows no true risk")
        return self.follow_up

    def net_benefit(self, positive: Flags, threshold: float) -> float:
        """From the risk among the positives alone, whose follow-up may differ from the rest's."""
        flagged = float(self.count @ positive)
        tp = flagged and self.follow_up.recounted(self.count * positive).weighted[0].sum()
        return thresholds.net_benefit(tp, flagged - tp, self.count.sum(), threshold)

    def auc(self) -> Estimate:
        return horizon_accuracy.auc_interval(self.score, self.follow_up)

    def compare_aucs(self, rival: Floats) -> roc.AucComparison:
        return horizon_accuracy.compare_aucs(self.score, rival, self.follow_up)

    def measures_of_order(self) -> Measures:
        return {
            "auc": self.auc,
            "c_index": lambda: concordance.harrell_c(self.score, self.follow_up),
            "uno_c": lambda: concordance.uno_c(self.score, self.follow_up),
            "observed_risk": self.risk,
        }

    def calibration(self) -> horizon_accuracy.CalibrationByHorizon:
        return horizon_accuracy.CalibrationByHorizon(self.score, self._representative)

    def brier(self) -> Estimate:
        return horizon_accuracy.brier(self.score, self._representative)

    def calibration_tests(self, *, fitted_here: bool) -> dict[str, Callable[[], Test]]:
        return {}

    def errors(self) -> Floats | None:
        return None

    def report_curves(self, results: Results, *, is_probability: bool) -> None:
        if self.sampling.enriched:
            return
        groups, named = self.by_score(_RISK_GROUPS), [("all", "Everyone", self)]
        for number, group in enumerate(groups if len(groups) > 1 else (), 1):
            end = {1: " (lowest risk)", len(groups): " (highest risk)"}.get(number, "")
            named.append((str(number), f"Group {number}{end}", group))
        for name, label, group in named:
            mean = np.average(group.score, weights=group.count) if is_probability else None
            here = results.within(risk_group=name, label=label, predicted=mean)
            here.add_columns("survival_curves", **group._curve())

    def _curve(self) -> dict[str, Any]:
        """At round times only, since each step of the exact curve is one patient's."""
        follow_up, horizon = self.follow_up, self.follow_up.horizon
        steps = next((n for n in _INTERVALS if (4 * horizon / n).is_integer()), _INTERVALS[0])
        times = np.append(np.round(np.arange(steps) * horizon / steps, 10), horizon)
        interval = np.maximum(np.searchsorted(times, follow_up.time), 1)
        ended = {"events": follow_up.is_event, "competing": follow_up.status == COMPETING}
        ended["censored"] = follow_up.is_lost
        exits = {k: np.bincount(interval, self.count * v, len(times)) for k, v in ended.items()}
        at_risk = self.count.sum() - np.cumsum(list(exits.values()), axis=1).sum(axis=0)
        risks = np.vstack([np.zeros(3), follow_up.curve(times[1:])])
        figures = with_limits("risk", risks.T)
        lone = self.one_hospital(interval, len(times)).tolist()
        return {"time": times, "at_risk": at_risk, **exits, **figures, "one_hospital": lone}

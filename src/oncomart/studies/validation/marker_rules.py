"""Screening rules for a serial marker, each as a score that a cut-off turns into a decision."""

from collections.abc import Mapping

import numpy as np

from oncomart.stats.serial_markers import Baseline, peb_z
from oncomart.stats.types import Floats, Ints

# What the rules read from a table shaped like `marker_tests`.
COLUMNS = (
    "value",
    "previous_value",
    "velocity_per_month",
    "earlier_count",
    "earlier_log_mean",
    "earlier_log_sum_squares",
    "days_to_diagnosis",
)
CONDITIONS = (
    "the earlier value was high and it is still rising",
    "the earlier value was high, it is not rising, and the risk is at or above the cut-off",
    "the earlier value was normal and it is rising fast",
    "the earlier value was normal, it is rising slowly, and the risk is at or above the cut-off",
)
ALWAYS, NEVER = 2.0, -1.0  # scores beyond any probability


def condition(columns: Mapping[str, Floats], marker_cutoff: float, velocity_cutoff: float) -> Ints:
    """Which of the four conditions a pair of tests falls under, or -1.

    A reconstruction of the rule of Xu et al. (2012), whose text we have only in part.
    """
    earlier, velocity = columns["previous_value"], columns["velocity_per_month"]
    high, normal = earlier >= marker_cutoff, earlier < marker_cutoff
    cases = [
        high & (velocity > 0),
        high & (velocity <= 0),
        normal & (velocity >= velocity_cutoff),
        normal & (velocity > 0),
    ]
    return np.select(cases, range(len(cases)), -1)


def four_condition_score(conditions: Ints, risk: Floats) -> Floats:
    """The first and third conditions hold whatever the risk."""
    return np.select([conditions == -1, conditions % 2 == 0], [NEVER, ALWAYS], risk)


def baseline_score(columns: Mapping[str, Floats], baseline: Baseline) -> Floats:
    """A result of 0 has no logarithm, and is as unremarkable as a result can be."""
    logged = np.log(np.maximum(columns["value"], np.finfo(float).tiny))
    return peb_z(baseline, logged, columns["earlier_count"], columns["earlier_log_mean"])

"""Whether a cohort is large enough to develop a model (Riley et al., Stat Med 2019;38:1276)."""

import math
from typing import NamedTuple

from oncomart.stats.types import NotEstimable

SHRINKAGE = 0.9
OPTIMISM_IN_R2 = 0.05
MARGIN_OF_OVERALL_RISK = 0.05
DEFAULT_NAGELKERKE_R2 = 0.15  # the authors' advice when none is known


class SampleSize(NamedTuple):
    rows: int
    events: int


def events_needed(
    parameters: int, prevalence: float, *, cox_snell_r2: float | None = None
) -> SampleSize:
    """The least cohort with little shrinkage, little optimism in R² and a precise overall risk.

    `parameters` counts every candidate coefficient but the intercept, selected or not. Events are
    rows of the rarer outcome.
    """
    if not 0 < prevalence < 1:
        raise NotEstimable("there must be rows both with and without the outcome")
    rarer = min(prevalence, 1 - prevalence)
    greatest_r2 = 1 - (rarer**rarer * (1 - rarer) ** (1 - rarer)) ** 2
    against_overfitting = _against_overfitting(parameters, greatest_r2, cox_snell_r2)
    for_overall_risk = (1.96 / MARGIN_OF_OVERALL_RISK) ** 2 * rarer * (1 - rarer)
    return _sized(max(against_overfitting, for_overall_risk), rarer)


def events_needed_by_horizon(
    parameters: int, share_with_event: float, follow_up: float, *, cox_snell_r2: float | None = None
) -> SampleSize:
    """The same for a time to an event. `follow_up` is its mean, as a share of the horizon."""
    if not (0 < share_with_event <= 1 and follow_up > 0):
        raise NotEstimable("there must be events, and some follow-up")
    greatest_r2 = -math.expm1(2 * share_with_event * (math.log(share_with_event) - 1))
    against_overfitting = _against_overfitting(parameters, greatest_r2, cox_snell_r2)
    hazard = share_with_event / follow_up  # by the horizon, were it constant
    margin = math.log1p(MARGIN_OF_OVERALL_RISK * math.exp(min(hazard, 50)))
    for_overall_risk = (1.96 / margin) ** 2 * hazard / follow_up
    return _sized(max(against_overfitting, for_overall_risk), share_with_event)


def _against_overfitting(parameters: int, greatest_r2: float, cox_snell_r2: float | None) -> float:
    r2 = cox_snell_r2 or DEFAULT_NAGELKERKE_R2 * greatest_r2
    if r2 >= greatest_r2:
        raise NotEstimable(
            f"anticipated_r2 is {r2:g}, but no model of an outcome this common or rare has a "
            f"Cox-Snell R² above {greatest_r2:.2g}"
        )
    shrinkage = max(SHRINKAGE, r2 / (r2 + OPTIMISM_IN_R2 * greatest_r2))
    return parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage))


def _sized(least: float, share_with_event: float) -> SampleSize:
    return SampleSize(math.ceil(least), math.ceil(math.ceil(least) * share_with_event))

"""Whether a cohort is large enough to develop a model (Riley et al., Stat Med 2019;38:1276)."""

import math
from typing import NamedTuple

from oncomart.stats.types import NotEstimable

SHRINKAGE = 0.9
OPTIMISM_IN_R2 = 0.05
MARGIN_OF_OVERALL_RISK = 0.05


class SampleSize(NamedTuple):
    rows: int
    events: int
    events_per_parameter: float


def events_needed(parameters: int, prevalence: float, *, nagelkerke_r2: float = 0.15) -> SampleSize:
    """The least cohort with little shrinkage, little optimism in R² and a precise overall risk.

    `parameters` counts every candidate coefficient but the intercept, selected or not. Events are
    rows of the rarer outcome. The default R² is the authors' advice when none is known.
    """
    if not 0 < prevalence < 1:
        raise NotEstimable("there must be rows both with and without the outcome")
    rarer = min(prevalence, 1 - prevalence)
    greatest_r2 = 1 - (rarer**rarer * (1 - rarer) ** (1 - rarer)) ** 2
    cox_snell = nagelkerke_r2 * greatest_r2
    shrinkage = max(SHRINKAGE, nagelkerke_r2 / (nagelkerke_r2 + OPTIMISM_IN_R2))
    against_overfitting = parameters / ((shrinkage - 1) * math.log(1 - cox_snell / shrinkage))
    for_overall_risk = (1.96 / MARGIN_OF_OVERALL_RISK) ** 2 * rarer * (1 - rarer)
    rows = math.ceil(max(against_overfitting, for_overall_risk))
    return SampleSize(rows, math.ceil(rows * rarer), rows * rarer / max(parameters, 1))

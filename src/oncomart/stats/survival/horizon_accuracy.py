"""Discrimination and calibration of risks by a horizon.

After McLernon et al. (Ann Intern Med 2023;176:105) and, where events compete, van Geloven et al.
(BMJ 2022;377:e069249). A competing event counts as not having the event.
"""

from functools import partial

import numpy as np

from oncomart.stats import roc
from oncomart.stats.calibration import NEAREST_TO_CERTAIN, Calibration, Recalibration
from oncomart.stats.fitting.likelihood import invert
from oncomart.stats.fitting.partial_likelihood import PartialLikelihood
from oncomart.stats.fitting.regression import fit_likelihood
from oncomart.stats.survival.censoring import FollowUp
from oncomart.stats.types import Estimate, Floats, NotEstimable

_MOST_CERTAIN = 50.0  # on the scale of log hazards


def log_hazard(risk: Floats) -> Floats:
    """The complementary log-log, finite even where a risk has rounded to 0 or 1."""
    return np.log(-np.log1p(-np.clip(risk, NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)))


def risk_from(eta: Floats) -> Floats:
    return -np.expm1(-np.exp(np.minimum(eta, _MOST_CERTAIN)))


def auc_interval(score: Floats, follow_up: FollowUp) -> Estimate:
    """The chance that a patient with the event by the horizon outscores one without."""
    area, influence = _area(score, follow_up)
    return roc.area_interval(area, follow_up.variance(influence))


def compare_aucs(a: Floats, b: Floats, follow_up: FollowUp) -> roc.AucComparison:
    (area_a, of_a), (area_b, of_b) = _area(a, follow_up), _area(b, follow_up)
    return roc.compared(area_a - area_b, follow_up.variance(of_a - of_b))


def brier(risk: Floats, follow_up: FollowUp) -> Estimate:
    mean, influence = follow_up.mean((follow_up.is_event - risk) ** 2)
    return roc.area_interval(mean, follow_up.variance(influence))


class CalibrationByHorizon(Calibration):
    link, risk_from = staticmethod(log_hazard), staticmethod(risk_from)
    too_orderly = "put every event in order"

    def __init__(self, risk: Floats, follow_up: FollowUp) -> None:
        cases, self.follow_up = follow_up.count * follow_up.is_event, follow_up
        super().__init__(risk, cases, follow_up.count - cases)

    def observed(self) -> Estimate:
        return self.follow_up.risk()

    def regress(self, x: Floats, **options: Floats) -> Recalibration:
        return recalibrate(x, self.follow_up, **options)


def recalibrate(
    x: Floats, follow_up: FollowUp, *, offset: Floats | None = None, start: Floats | None = None
) -> Recalibration:
    """Coefficients that give the log hazard of the risk by the horizon. `x` has an intercept.

    They are Cox's, or where events compete, those of least squares on pseudo-observations.
    """
    events, nonevents = follow_up.weighted
    if not (events.any() and nonevents.any()):
        raise NotEstimable("there must be rows both with and without the outcome")
    if follow_up.has_competing:
        return _on_pseudo_observations(x, follow_up, np.zeros(len(x)) if offset is None else offset)
    cases = follow_up.count * follow_up.is_event
    counts = np.column_stack([follow_up.count - cases, cases])
    fit = fit_likelihood(PartialLikelihood(x, counts, follow_up.time, offset), start)
    return Recalibration.of(fit, follow_up.cluster)


def _area(score: Floats, follow_up: FollowUp) -> tuple[float, Floats]:
    events, nonevents = follow_up.weighted
    area, of_events, of_nonevents = roc.placements(score, events, nonevents)
    own = np.where(follow_up.is_event, of_events / events.sum(), of_nonevents / nonevents.sum())
    return area, follow_up.influence(own)


def _on_pseudo_observations(x: Floats, follow_up: FollowUp, offset: Floats) -> Recalibration:
    """A row's pseudo-observation is its part in the overall risk: 0 or 1 if nobody is censored."""
    count, (overall, influence) = follow_up.count, follow_up.mean(follow_up.is_event)
    observed = overall + count.sum() * influence
    beta = np.zeros(x.shape[1])
    beta[0] = log_hazard(np.array(overall)) - count @ offset / count.sum()

    def squares(eta: Floats) -> float:
        return float(count @ (observed - risk_from(eta)) ** 2)

    for _ in range(200):
        eta = np.minimum(x @ beta + offset, _MOST_CERTAIN)
        residual, gradient = observed - risk_from(eta), x.T * np.exp(eta - np.exp(eta))
        if (inverse := invert((gradient * count) @ gradient.T)) is None:
            break
        moves = inverse @ gradient * residual  # each row's influence on the coefficients
        step, before = moves @ count, float(count @ residual**2)
        while (size := np.abs(x @ step).max()) > 1e-7 and (
            size > 4 or squares(eta + x @ step) > before
        ):
            step /= 2
        beta += step
        if size <= 1e-7:
            return Recalibration(beta, partial(follow_up.covariance, moves))
    raise NotEstimable("too few events to relate the observed risk to the predicted")

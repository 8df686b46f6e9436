"""Whether predicted risks are the risks observed."""

from typing import NamedTuple

import numpy as np

from oncomart.stats.descriptive import quantile_groups, quantiles
from oncomart.stats.fitting.regression import (
    Fit,
    cluster_covariance,
    fit_logistic,
    independent_columns,
)
from oncomart.stats.inference import Z_95, chi_square_test, wald_interval
from oncomart.stats.splines import default_knots, restricted_cubic_basis
from oncomart.stats.thresholds import proportion
from oncomart.stats.types import Counts, Estimate, Floats, Ints, NotEstimable, Test

NEAREST_TO_CERTAIN = 1e-15
EVENTS_FOR_FOUR_KNOTS = 100


class Curve(NamedTuple):
    risk: Floats
    observed: Floats
    low: Floats
    high: Floats


def logit(risk: Floats) -> Floats:
    """Log odds, finite even where a risk has rounded to 0 or 1."""
    risk = np.clip(risk, NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)
    return np.log(risk / (1 - risk))


def brier(risk: Floats, events: Counts, nonevents: Counts) -> float:
    rows = events.sum() + nonevents.sum()
    if not rows:
        raise NotEstimable("there are no rows")
    return float((events @ (1 - risk) ** 2 + nonevents @ risk**2) / rows)


def calibration_slope(
    risk: Floats, events: Counts, nonevents: Counts, *, cluster: Ints | None = None
) -> Estimate:
    """The coefficient of the predicted log odds: below 1, predictions are too extreme."""
    fit = _fit_slope(risk, events, nonevents)
    return wald_interval(fit.coefficients[1, 0], cluster_covariance(fit, cluster)[1, 1] ** 0.5)


def slope_alone(risk: Floats, events: Counts, nonevents: Counts) -> float:
    """The calibration slope without the cost of its interval."""
    return float(_fit_slope(risk, events, nonevents).coefficients[1, 0])


def _fit_slope(risk: Floats, events: Counts, nonevents: Counts) -> Fit:
    present = risk[events + nonevents > 0]
    if len(present) and present.min() == present.max():
        raise NotEstimable("every row has the same predicted risk")
    x, counts = np.array([np.ones(len(risk)), logit(risk)]).T, np.array([nonevents, events]).T
    fit = fit_logistic(x, counts, start=np.array([[0.0], [1.0]]))
    if fit.method == "firth":
        raise NotEstimable("the predictions separate the outcomes, so the slope is infinite")
    return fit


def calibration_intercept(
    risk: Floats, events: Counts, nonevents: Counts, *, cluster: Ints | None = None
) -> Estimate:
    """The intercept with the predicted log odds as an offset: above 0, predictions are too low."""
    x, counts = np.ones((len(risk), 1)), np.vstack([nonevents, events]).T
    fit = fit_logistic(x, counts, offset=logit(risk), start=np.zeros((1, 1)))
    return wald_interval(fit.coefficients[0, 0], cluster_covariance(fit, cluster)[0, 0] ** 0.5)


def observed_over_expected(
    risk: Floats, events: Counts, nonevents: Counts, *, cluster: Ints | None = None
) -> Estimate:
    """The interval is that of the observed share, with the expected share taken as known."""
    totals = events + nonevents
    observed = proportion(events, totals, cluster=cluster)
    expected = totals @ risk / totals.sum()
    if not expected > 0:
        raise NotEstimable("no events are expected")
    return Estimate(*(np.array(observed) / expected).tolist())


def hosmer_lemeshow(risk: Floats, events: Counts, nonevents: Counts, *, fitted: bool) -> Test:
    """`fitted` says the risks were fitted on these rows, which costs two degrees of freedom."""
    totals = events + nonevents
    tenth = quantile_groups(risk, totals, 10)
    sums = np.array([np.bincount(tenth, each) for each in (totals, events, totals * risk)])
    rows, observed, expected = sums[:, sums[0] > 0]
    df = len(rows) - 2 if fitted else len(rows)
    if df < 1:
        raise NotEstimable("there are fewer than three groups of risk")
    variance = expected * (1 - expected / rows)
    if not (variance > 0).all():
        raise NotEstimable("a group's predicted risk is exactly 0 or 1")
    return chi_square_test(np.sum((observed - expected) ** 2 / variance), df)


def calibration_curve(
    risk: Floats,
    events: Counts,
    nonevents: Counts,
    points: int = 50,
    *,
    cluster: Ints | None = None,
) -> Curve:
    """Observed risk as a spline in the predicted log odds, over the middle 99% of rows."""
    from scipy import special

    log_odds = logit(risk)
    grid, x, at = curve_design(log_odds, events, nonevents, points)
    fit = fit_logistic(x, np.vstack([nonevents, events]).T)
    band = curve_band(at, fit.coefficients[:, 0], cluster_covariance(fit, cluster))
    return Curve(*special.expit([grid, *band]))


def curve_design(
    score: Floats, events: Counts, nonevents: Counts, points: int
) -> tuple[Floats, Floats, Floats]:
    """The scores at which to draw a curve, and a spline's design at the patterns and at those."""
    totals = events + nonevents
    low, high = quantiles(score, totals, [0.005, 0.995])
    if low == high:
        raise NotEstimable("nearly every row has the same predicted risk")
    grid = np.linspace(low, high, points)
    both = np.append(score, grid)
    plenty = min(events.sum(), nonevents.sum()) >= EVENTS_FOR_FOUR_KNOTS
    try:
        basis = restricted_cubic_basis(both, default_knots(score, totals, 4 if plenty else 3))
    except NotEstimable:
        basis = both[:, None]
    design = np.column_stack([np.ones(len(both)), basis])
    design = design.compress(independent_columns(design[:-points], totals), axis=1)
    return grid, design[:-points], design[-points:]


def curve_band(at: Floats, coefficients: Floats, covariance: Floats) -> list[Floats]:
    """A curve and its pointwise 95% limits."""
    centre, margin = at @ coefficients, Z_95 * np.sqrt(np.sum(at @ covariance * at, axis=1))
    return [centre, centre - margin, centre + margin]

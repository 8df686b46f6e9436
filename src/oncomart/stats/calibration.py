"""Whether predicted risks are the risks observed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oncomart.stats.descriptive import quantile_groups, quantiles
from oncomart.stats.fitting.logistic_likelihood import logistic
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
CURVE_POINTS = 50


class Curve(NamedTuple):
    risk: Floats
    observed: Floats
    low: Floats
    high: Floats


class Recalibration(NamedTuple):
    coefficients: Floats
    covariance: Callable[[], Floats]
    is_finite: bool = True  # False where only Firth's prior keeps it so

    @classmethod
    def of(cls, fit: Fit, cluster: Ints | None) -> "Recalibration":
        return cls(
            fit.coefficients[:, 0], lambda: cluster_covariance(fit, cluster), fit.method != "firth"
        )

    def last(self) -> Estimate:
        return wald_interval(self.coefficients[-1], self.covariance()[-1, -1] ** 0.5)


def logit(risk: Floats) -> Floats:
    """Log odds, finite even where a risk has rounded to 0 or 1."""
    risk = np.clip(risk, NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)
    return np.log(risk / (1 - risk))


def brier(risk: Floats, events: Counts, nonevents: Counts) -> float:
    rows = events.sum() + nonevents.sum()
    if not rows:
        raise NotEstimable("there are no rows")
    return float((events @ (1 - risk) ** 2 + nonevents @ risk**2) / rows)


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


class Calibration:
    """Of risks whose outcomes are all known. They are regressed on the scale of the `link`."""

    link, risk_from = staticmethod(logit), staticmethod(logistic)
    too_orderly = "separate the outcomes"

    def __init__(
        self, risk: Floats, events: Counts, nonevents: Counts, cluster: Ints | None = None
    ) -> None:
        self.risk, self.events, self.nonevents, self.cluster = risk, events, nonevents, cluster
        self.totals = events + nonevents

    def observed(self) -> Estimate:
        return proportion(self.events, self.totals, cluster=self.cluster)

    def regress(self, x: Floats, **options: Floats) -> Recalibration:
        counts = np.array([self.nonevents, self.events]).T
        return Recalibration.of(fit_logistic(x, counts, **options), self.cluster)

    def observed_over_expected(self) -> Estimate:
        """The interval is that of the observed risk, with the expected risk taken as known."""
        observed, expected = self.observed(), self.totals @ self.risk / self.totals.sum()
        if not expected > 0:
            raise NotEstimable("no events are expected")
        return Estimate(*(np.array(observed) / expected).tolist())

    def intercept(self) -> Estimate:
        """With the predictions as an offset: above 0, they are too low."""
        ones = np.ones((len(self.risk), 1))
        return self.regress(ones, offset=self.link(self.risk), start=np.zeros((1, 1))).last()

    def slope(self) -> Estimate:
        """The coefficient of the predictions: below 1, they are too extreme."""
        return self.fit_slope().last()

    def fit_slope(self) -> Recalibration:
        present = self.risk[self.totals > 0]
        if len(present) and present.min() == present.max():
            raise NotEstimable("every row has the same predicted risk")
        x = np.array([np.ones(len(self.risk)), self.link(self.risk)]).T
        if not (fit := self.regress(x, start=np.array([[0.0], [1.0]]))).is_finite:
            raise NotEstimable(f"the predictions {self.too_orderly}, so the slope is infinite")
        return fit

    def curve(self) -> Curve:
        """Observed risk as a spline in the predictions, over the middle 99% of rows."""
        score, totals = self.link(self.risk), self.totals
        low, high = quantiles(score, totals, [0.005, 0.995])
        if low == high:
            raise NotEstimable("nearly every row has the same predicted risk")
        both = np.append(score, grid := np.linspace(low, high, CURVE_POINTS))
        plenty = min(self.events.sum(), self.nonevents.sum()) >= EVENTS_FOR_FOUR_KNOTS
        try:
            basis = restricted_cubic_basis(both, default_knots(score, totals, 4 if plenty else 3))
        except NotEstimable:
            basis = both[:, None]
        design = np.column_stack([np.ones(len(both)), basis])
        design = design.compress(independent_columns(design[: len(score)], totals), axis=1)
        fit, at = self.regress(design[: len(score)]), design[len(score) :]
        centre = at @ fit.coefficients
        margin = Z_95 * np.sqrt(np.sum(at @ fit.covariance() * at, axis=1))
        return Curve(*self.risk_from(np.array([grid, centre, centre - margin, centre + margin])))

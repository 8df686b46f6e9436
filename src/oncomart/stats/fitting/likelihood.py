"""The logistic likelihood for two or more classes, and Newton's method for its maximum.

Arrays here have one column a pattern, so that every pass runs over contiguous memory, and
coefficients have one row for each class but the reference.
"""

from copy import copy

import numpy as np

from oncomart.stats.types import Counts, Floats, Ints, NotEstimable

# Newton's error is about the square of its last change in the log odds.
NEWTON_TOLERANCE = 2e-4
# A Newton step that changes no log odds by more than this cannot lower the likelihood.
SAFE_CHANGE = 1.5
# A direction separates if what it misfits is this small beside what it moves.
SEPARATION_TOLERANCE = 1e-7
LARGEST_VARIANCE_INFLATION = 1e12


class Likelihood:
    """The patterns that have rows, with columns moved near zero to keep the algebra accurate."""

    def __init__(self, x: Floats, counts: Counts, offset: Floats | None = None) -> None:
        observed = np.array(counts.T, dtype=np.float64, order="C")
        totals = observed.sum(axis=0)
        if not totals.all():
            present = np.flatnonzero(totals > 0)
            x, observed, totals = x.take(present, 0), observed.take(present, 1), totals[present]
            offset = None if offset is None else offset[present]
        self.class_totals = observed.sum(axis=1)
        if not self.class_totals.all():
            raise NotEstimable("an outcome class has no rows")
        self.centre = typical_row(x)
        self.design = np.subtract(x.T, self.centre[:, None], order="C")
        self.observed, self.totals = observed, totals
        self.offset = None if offset is None else offset.T

    def of_columns(self, columns: Ints) -> "Likelihood":
        """That of a nested model, whose first column is still the intercept."""
        if columns.tolist() == list(range(len(self.design))):
            return self
        nested = copy(self)
        nested.design, nested.centre = self.design.take(columns, 0), self.centre[columns]
        return nested

    def centred(self, coefficients: Floats) -> Floats:
        beta = np.array(coefficients, dtype=np.float64).reshape(len(self.centre), -1).T.copy()
        beta[:, 0] += beta @ self.centre
        return beta

    def uncentred(self, beta: Floats) -> Floats:
        coefficients = beta.T.copy()
        coefficients[0] -= beta @ self.centre
        return coefficients

    def covariance(self, beta: Floats) -> Floats:
        """The inverse information of the uncentred coefficients."""
        shift, width = np.eye(beta.size), len(self.centre)
        for intercept in range(0, beta.size, width):
            shift[intercept, intercept : intercept + width] -= self.centre
        information = self.information(risks(self.log_odds(beta)), self.totals)
        return shift @ np.linalg.inv(information) @ shift.T

    def cold_start(self) -> Floats:
        beta = np.zeros((len(self.observed) - 1, len(self.design)))
        beta[:, 0] = np.log(self.class_totals[1:] / self.class_totals[0])
        if self.offset is not None:
            beta[:, 0] -= self.offset @ self.totals / self.totals.sum()
        return beta

    def log_odds(self, beta: Floats) -> Floats:
        eta = beta @ self.design
        return eta if self.offset is None else eta + self.offset

    def value(self, eta: Floats) -> float:
        if len(eta) == 1:
            log_sum = np.maximum(eta[0], 0) + np.log1p(np.exp(-np.abs(eta[0])))
        else:
            top = eta.max(axis=0, initial=0)
            log_sum = top + np.log(np.exp(-top) + np.exp(eta - top).sum(axis=0))
        return float(np.vdot(self.observed[1:], eta) - self.totals @ log_sum)

    def residuals(self, risk: Floats) -> Floats:
        expected = self.totals * risk
        return np.subtract(self.observed[1:], expected, out=expected)

    def score(self, risk: Floats) -> Floats:
        return (self.residuals(risk) @ self.design.T).ravel()

    def information(self, risk: Floats, totals: Floats) -> Floats:
        design = self.design
        if len(risk) == 1:
            weight = 1 - risk
            weight *= risk
            weight *= totals
            return (design * weight) @ design.T
        classes, width = len(risk), len(design)
        blocks = np.empty((classes, width, classes, width))
        for a in range(classes):
            for b in range(a + 1):
                weight = totals * risk[a] * ((a == b) - risk[b])
                blocks[a, :, b] = blocks[b, :, a] = (design * weight) @ design.T
        return blocks.reshape(classes * width, -1)

    def is_separated_by(self, change: Floats, size: float) -> bool:
        """Whether moving for ever in this direction would fit no row worse."""
        top = change.max(axis=0, initial=0)
        slack = SEPARATION_TOLERANCE * size
        if self.observed[0] @ (top > slack):
            return False
        return not np.vdot(self.observed[1:], top - change > slack)


def typical_row(x: Floats) -> Floats:
    """Values to subtract from all but the intercept: a median of three, which no outlier moves."""
    row = np.sort(x.take((0, len(x) // 2, -1), axis=0), axis=0)[1].astype(np.float64)
    row[0] = 0
    return row


def risks(eta: Floats) -> Floats:
    """The probability of each class but the reference."""
    if len(eta) == 1:
        risk = np.maximum(eta, -700)  # one buffer throughout: this is the bootstrap's hot loop
        np.exp(np.negative(risk, out=risk), out=risk)
        risk += 1
        return np.reciprocal(risk, out=risk)
    top = eta.max(axis=0, initial=0)
    odds = np.exp(eta - top)
    return odds / (np.exp(-top) + odds.sum(axis=0))


def invert(information: Floats) -> Floats | None:
    """The inverse, or None where it would be rounding error."""
    try:
        inverse = np.linalg.inv(information).astype(np.float64, copy=False)
    except np.linalg.LinAlgError:
        return None
    inflation = (inverse.diagonal() * information.diagonal()).tolist()
    return inverse if all(0 < each < LARGEST_VARIANCE_INFLATION for each in inflation) else None


class Separated(Exception):
    """The likelihood has no maximum."""


def maximise(likelihood: Likelihood, beta: Floats) -> Floats | None:
    """Newton's method; None if it breaks down.

    A step that moves every log odds by less than 1 proves that a maximum exists, and a step that
    fits no row worse proves that none does. So extreme risks alone are never called separation.
    """
    eta = likelihood.log_odds(beta)
    value = None
    for iteration in range(100):
        risk = risks(eta)
        inverse = invert(likelihood.information(risk, likelihood.totals))
        if inverse is None:
            return None
        step = (inverse @ likelihood.score(risk)).reshape(beta.shape)
        change = step @ likelihood.design
        size = float(max(change.max(), -change.min())) * min(
            len(beta), 2
        )  # two classes may move apart
        if size < NEWTON_TOLERANCE:
            return beta + step
        if iteration > 2 and size > 0.5 and likelihood.is_separated_by(change, size):
            raise Separated
        if not size < np.inf:
            return None
        if size > SAFE_CHANGE:
            before = likelihood.value(eta) if value is None else value
            while (value := likelihood.value(eta + change)) < before and size > SAFE_CHANGE:
                step, change, size = step / 2, change / 2, size / 2
        else:
            value = None
        beta = beta + step
        eta += change
    return None

"""What the regressions' likelihoods share, and Newton's method for their maximum.

Arrays here have one column a pattern, so that every pass runs over contiguous memory.
Coefficients have one row for each outcome: a class but the reference, or a cause.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from oncomart.stats.types import Counts, Floats, Ints

# Newton's error is about the square of its last change in the log odds.
NEWTON_TOLERANCE = 2e-4
# A Newton step that changes no log odds by more than this cannot lower the likelihood.
SAFE_CHANGE = 1.5
# A direction separates if what it misfits is this small beside what it moves.
SEPARATION_TOLERANCE = 1e-7
LARGEST_VARIANCE_INFLATION = 1e12


class Likelihood(ABC):
    """The patterns at `rows`, with columns moved near zero to keep the algebra accurate."""

    moves_apart: bool  # whether a step can raise one of two things compared and lower the other
    corrects_for_few_clusters: bool  # as R does for this model

    def __init__(self, x: Floats, counts: Counts, offset: Floats | None, rows: Ints) -> None:
        self.rows, self.observed = rows, np.array(counts.take(rows, 0).T, np.float64, order="C")
        self.totals, self.outcomes = self.observed.sum(axis=0), counts.shape[1] - 1
        x = x.take(rows, 0)
        self.centre = typical_row(x)
        self.design = np.subtract(x.T, self.centre[:, None], order="C")
        self.offset = None if offset is None else offset[rows].T

    @abstractmethod
    def value(self, eta: Floats) -> float: ...

    @abstractmethod
    def derivatives(self, eta: Floats) -> tuple[Floats, Floats]:
        """The score and the information, ordered by outcome and then by column."""

    @abstractmethod
    def scores(self, eta: Floats) -> Iterator[Floats]:
        """For each coefficient, every pattern's part of its score."""

    @abstractmethod
    def prior(self, eta: Floats, information: Floats, inverse: Floats) -> tuple[Floats, Floats]:
        """The gradient of Jeffreys' prior, and roughly the curvature with that prior."""

    @abstractmethod
    def is_separated_by(self, change: Floats, size: float) -> bool:
        """Whether moving for ever in this direction would fit no row worse."""

    def apart(self) -> list[Self]:
        """The parts that can be maximised each on its own."""
        return [self]

    def gram(self) -> Floats:
        """The columns' sums of products, over the patterns that the likelihood depends on."""
        return self.design @ self.design.T

    def of_columns(self, columns: Ints) -> Self:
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

    def cold_start(self) -> Floats:
        return np.zeros((self.outcomes, len(self.design)))

    def linear(self, beta: Floats) -> Floats:
        eta = beta @ self.design
        return eta if self.offset is None else eta + self.offset

    def size_of(self, change: Floats) -> float:
        """The most that a change in the linear predictors moves any comparison."""
        return float(max(change.max(), -change.min())) * (1 + self.moves_apart)

    def sensitivity(self, beta: Floats) -> tuple[Floats, Floats]:
        """How the uncentred coefficients move with the score, and the score's covariance."""
        information = self.derivatives(self.linear(beta))[1]
        return self._uncentring([self.centre] * len(beta)) @ np.linalg.inv(information), information

    def _uncentring(self, centres: list[Floats]) -> Floats:
        width = len(self.centre)
        shift = np.eye(width * len(centres))
        for intercept, centre in zip(range(0, len(shift), width), centres, strict=True):
            shift[intercept, intercept + 1 : intercept + width] -= centre[1:]
        return shift


def typical_row(x: Floats) -> Floats:
    """Values to subtract from all but the intercept: a median of three, which no outlier moves."""
    row = np.sort(x.take((0, len(x) // 2, -1), axis=0), axis=0)[1].astype(np.float64)
    row[0] = 0
    return row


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
    eta = likelihood.linear(beta)
    value = None
    for iteration in range(100):
        score, information = likelihood.derivatives(eta)
        if (inverse := invert(information)) is None:
            return None
        step = (inverse @ score).reshape(beta.shape)
        change = step @ likelihood.design
        size = likelihood.size_of(change)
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

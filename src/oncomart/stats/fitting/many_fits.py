"""Many bootstrap draws of one regression at once, with a matrix product for each Newton step.

Arrays have a row for each draw and a column for each pattern. A draw that needs more care, as when
it separates or empties a band, gets NaN, and is left to the fit of one draw at a time.
"""

from typing import Protocol

import numpy as np

from oncomart.stats.fitting.likelihood import SAFE_CHANGE
from oncomart.stats.fitting.logistic_likelihood import logistic
from oncomart.stats.types import Flags, Floats

_SETTLED = 1e-2  # a last change in a linear predictor, which leaves an error of about its square
_MOST_STEPS = 8
_LEAST_INFORMATION = 1e-3  # in any direction, as a share of the original's
_TIED = 1e-11


class Draws(Protocol):
    """Outcomes by pattern. With one row, they stand beside any number of draws."""

    observed: Floats  # the events that the likelihood counts
    events: Floats  # these two are what a risk is judged on
    totals: Floats

    def expected(self, eta: Floats) -> tuple[Floats, Floats]:
        """The expected events, and their variance."""

    def risk(self, eta: Floats) -> Floats: ...


class BinaryDraws:
    def __init__(self, counts: Floats) -> None:
        self.observed = self.events = counts[:, :, 1].copy()
        self.totals = self.events + counts[:, :, 0]

    def expected(self, eta: Floats) -> tuple[Floats, Floats]:
        risk = logistic(eta)
        expected = np.multiply(self.totals, risk, dtype=risk.dtype)
        return expected, expected * np.subtract(1, risk, out=risk)

    def risk(self, eta: Floats) -> Floats:
        return logistic(eta)


class ManyFits:
    """`x` has distinct rows and independent columns. `coefficients` are the original's."""

    def __init__(self, x: Floats, coefficients: Floats, original: Draws) -> None:
        self.original, self._eta = original, (x @ coefficients)[None]
        # On this basis the original's information is the identity.
        spread = np.sqrt(original.expected(self._eta)[1])
        self._x = np.linalg.solve(np.linalg.qr(x * spread.T).R.T, x.T)
        first, second = np.triu_indices(len(self._x))
        # Newton's steps mend their own rounding, and are twice as fast in float32.
        self._rough = self._x.astype(np.float32)
        self._products = self._rough[first] * self._rough[second]
        self._place = np.empty((len(self._x),) * 2, np.int64)
        self._place[first, second] = self._place[second, first] = np.arange(len(first))

    def optimism(self, drawn: Draws) -> tuple[Floats, Floats]:
        """Each refit's linear predictors; and its AUC, Brier score and calibration slope on its
        own draw, less those on the original."""
        eta, settled = self._refit(drawn)
        risk, order = drawn.risk(eta), np.argsort(eta, axis=1)
        flat = order + np.arange(0, eta.size, eta.shape[1])[:, None]
        gaps = [
            _areas(drawn, flat) - _areas(self.original, order),
            _briers(drawn, risk) - _briers(self.original, risk),
            1 - self._slopes(eta),
        ]
        is_untied = np.diff(eta.take(flat), axis=1).min(axis=1) > _TIED
        return eta, np.where(settled & is_untied, gaps, np.nan).T

    def _refit(self, drawn: Draws) -> tuple[Floats, Flags]:
        """Newton's method from the original's fit, and which draws it settled."""
        eta: np.ndarray = self._eta.astype(np.float32)
        observed = drawn.observed @ self._x.T
        moved = np.zeros(observed.shape)
        for _ in range(_MOST_STEPS):
            expected, variance = (np.asarray(each, np.float32) for each in drawn.expected(eta))
            # A product for each draw: BLAS would repack the long matrix for so few at once.
            score = observed - (self._rough @ expected[:, :, None])[:, :, 0]
            information = (self._products @ variance[:, :, None])[:, :, 0]
            information = np.nan_to_num(information[:, self._place], posinf=0, neginf=0)
            sound = np.linalg.eigvalsh(information)[:, 0] > _LEAST_INFORMATION
            information[~sound], score[~sound] = np.eye(len(self._x)), 0
            step = np.linalg.solve(information, score[:, :, None])[:, :, 0]
            change = step.astype(np.float32) @ self._rough
            size = np.maximum(change.max(axis=1), -change.min(axis=1))
            if size.max() > SAFE_CHANGE:
                damping = np.maximum(size / SAFE_CHANGE, 1)[:, None]
                step, change = step / damping, change / damping
            eta, moved = np.add(change, eta, out=change), moved + step
            if size.max() < _SETTLED:
                break
        return self._eta + moved @ self._x, sound & (size < _SETTLED)

    def _slopes(self, eta: Floats) -> Floats:
        """Of the original's outcomes on each draw's linear predictors."""
        (events,), squares, fitted = self.original.observed, eta * eta, eta
        intercept, slope = np.zeros(len(eta)), np.ones(len(eta))
        for _ in range(_MOST_STEPS):
            expected, variance = self.original.expected(fitted)
            a, b, c = variance.sum(axis=1), np.vecdot(variance, eta), np.vecdot(variance, squares)
            lift = (events.sum() - expected.sum(axis=1)) / a  # at the mean linear predictor
            turn = (eta @ events - np.vecdot(expected, eta) - b * lift) / (c - b * b / a)
            intercept, slope = intercept + lift - turn * b / a, slope + turn
            if not (moving := np.abs(turn) + np.abs(lift) > _SETTLED).any():
                break
            fitted = eta * slope[:, None] + intercept[:, None]
        return np.where(moving, np.nan, slope)


def _areas(draws: Draws, order: np.ndarray) -> Floats:
    """Mann and Whitney's, from the events' midranks. `order` puts each row's risks in order."""
    events, totals = draws.events.take(order), draws.totals.take(order)
    reached, cases = totals.cumsum(axis=1), events.sum(axis=1)
    ranks = np.vecdot(events, reached) - np.vecdot(events, totals) / 2
    return (ranks - cases**2 / 2) / (cases * (reached[:, -1] - cases))


def _briers(draws: Draws, risk: Floats) -> Floats:
    squares = np.vecdot(draws.totals * risk, risk) - 2 * np.vecdot(draws.events, risk)
    return (squares + draws.events.sum(axis=1)) / draws.totals.sum(axis=1)

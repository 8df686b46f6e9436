"""Ridge and lasso fits, on glmnet's scale.

They maximise the log likelihood a row, less strength × Σβ²/2 or strength × Σ|β|, where each β is
for a standard deviation of its column.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from oncomart.stats.fitting.likelihood import NEWTON_TOLERANCE, SAFE_CHANGE, Likelihood
from oncomart.stats.fitting.regression import Fit
from oncomart.stats.types import Flags, Floats, NotEstimable

PenaltyKind = Literal["ridge", "lasso"]

_STRENGTHS = 24
_PATIENCE = 4  # weaker strengths tried beyond the best so far
_SOLVABLE = 1e-10  # added to the curvature, since columns may repeat each other


class Penalty:
    """Under the lasso, the `kept` columns are shrunk as by ridge, so that none reaches zero."""

    def __init__(self, likelihood: Likelihood, kind: PenaltyKind, kept: Flags) -> None:
        self._whole, self._kind = likelihood, kind
        design, shares = likelihood.design, likelihood.totals / likelihood.totals.sum()
        spread = np.sqrt(np.square(design - (design @ shares)[:, None]) @ shares)
        is_slope = np.arange(len(design)) > 0
        self._unit = np.tile(np.where(is_slope & (spread > 0), spread, 1), likelihood.outcomes)
        self._squared = np.tile(is_slope & (kept | (kind == "ridge")), likelihood.outcomes)
        self._absolute = np.tile(is_slope, likelihood.outcomes) & ~self._squared

    def fit(self, strength: float) -> Fit:
        beta = self._whole.cold_start()
        for _ in range(200):
            beta, size = self._step(self._whole, beta, strength)
            if size < NEWTON_TOLERANCE:
                return Fit(self._whole, beta, self._kind)
        raise NotEstimable(f"the {self._kind} fit did not converge: raise lambda")

    def cross_validated(self, parts: Sequence[Likelihood]) -> float:
        """The strength that best predicts the rows which each of these parts leaves out.

        A fold is judged by what it adds to the likelihood (Verweij and van Houwelingen 1993), which
        suits Cox's as well. Strengths lie close, so one Newton step leads from each to the next.
        """
        whole, strengths, gains = self._whole, self._strengths(), []
        betas = [part.cold_start() for part in parts]
        for strength in strengths:
            gain = 0.0
            for fold, part in enumerate(parts):
                betas[fold] = beta = self._step(part, betas[fold], strength)[0]
                as_whole = whole.centred(Likelihood.uncentred(part, beta))
                gain += whole.value(whole.linear(as_whole)) - part.value(part.linear(beta))
            gains.append(gain)
            if len(gains) - np.argmax(gains) > _PATIENCE:
                break
        return float(strengths[np.argmax(gains)])

    def _strengths(self) -> list[float]:
        """From one that leaves next to nothing, to one that changes next to nothing."""
        score, information = self._derivatives(self._whole, self._whole.cold_start())
        if self._absolute.any():
            most, least = max(np.abs(score[self._absolute]).max() * 1.01, _SOLVABLE), 1e-3
        else:
            most, least = 20 * information.diagonal()[self._squared].mean(), 2e-5
        return [float(f"{most * share:.3g}") for share in np.geomspace(1, least, _STRENGTHS)]

    def _derivatives(self, likelihood: Likelihood, beta: Floats) -> tuple[Floats, Floats]:
        score, information = likelihood.derivatives(likelihood.linear(beta))
        scale = self._unit * likelihood.totals.sum()
        return score / scale, information / scale / self._unit[:, None]

    def _step(self, likelihood: Likelihood, beta: Floats, strength: float) -> tuple[Floats, float]:
        """Newton's, halved until it is safe or gains. Also how far it moved any comparison."""
        score, information = self._derivatives(likelihood, beta)
        here = beta.ravel() * self._unit
        information[np.diag_indices(len(here))] += _SOLVABLE
        curvature = information + np.diag(strength * self._squared)
        there = _least(
            curvature, score + information @ here, np.where(self._absolute, strength, 0.0), here
        )
        target = (there / self._unit).reshape(beta.shape)
        size = likelihood.size_of((target - beta) @ likelihood.design)

        def height(at: Floats) -> float:
            scaled = np.abs(at.ravel() * self._unit)
            cost = scaled @ self._absolute + scaled**2 @ self._squared / 2
            return (
                likelihood.value(likelihood.linear(at)) / likelihood.totals.sum() - strength * cost
            )

        while size > SAFE_CHANGE and height(target) < height(beta):
            target, size = (target + beta) / 2, size / 2
        return target, size


def _least(curvature: Floats, pull: Floats, price: Floats, start: Floats) -> Floats:
    """The minimum of b'·curvature·b/2 - pull·b + price·|b|, by adding and dropping one at a time.

    >>> _least(np.eye(2), np.array([3.0, 0.5]), np.ones(2), np.zeros(2))
    array([2., 0.])
    """
    here, sign = start.copy(), np.sign(start) * (price > 0)
    for _ in range(20 * len(here)):
        active, there = np.flatnonzero((sign != 0) | (price == 0)), np.zeros(len(here))
        there[active] = np.linalg.solve(curvature[active][:, active], (pull - price * sign)[active])
        if len(crossing := np.flatnonzero(there * sign < 0)):
            reach = here[crossing] / (here - there)[crossing]
            here += reach.min() * (there - here)
            here[crossing[reach.argmin()]] = sign[crossing[reach.argmin()]] = 0
            continue
        here, slope = there, pull - curvature @ there
        excess = np.abs(slope) - price * (1 + 1e-6)
        excess[active] = 0
        if excess.max() <= 0:
            break
        sign[excess.argmax()] = np.sign(slope[excess.argmax()])
    return here

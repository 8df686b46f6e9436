"""The logistic likelihood, for two classes or more."""

from collections.abc import Iterator

import numpy as np

from oncomart.stats.fitting.likelihood import SEPARATION_TOLERANCE, Likelihood
from oncomart.stats.types import Counts, Floats, NotEstimable


class LogisticLikelihood(Likelihood):
    corrects_for_few_clusters = True

    def __init__(self, x: Floats, counts: Counts, offset: Floats | None = None) -> None:
        self.class_totals = np.ones(len(counts)) @ counts
        if not self.class_totals.all():
            raise NotEstimable("an outcome class has no rows")
        super().__init__(x, counts, offset, np.flatnonzero(counts @ np.ones(counts.shape[1]) > 0))
        self.moves_apart = self.outcomes > 1

    def cold_start(self) -> Floats:
        beta = super().cold_start()
        beta[:, 0] = np.log(self.class_totals[1:] / self.class_totals[0])
        if self.offset is not None:
            beta[:, 0] -= self.offset @ self.totals / self.totals.sum()
        return beta

    def value(self, eta: Floats) -> float:
        if len(eta) == 1:
            log_sum = np.maximum(eta[0], 0) + np.log1p(np.exp(-np.abs(eta[0])))
        else:
            top = eta.max(axis=0, initial=0)
            log_sum = top + np.log(np.exp(-top) + np.exp(eta - top).sum(axis=0))
        return float(np.vdot(self.observed[1:], eta) - self.totals @ log_sum)

    def derivatives(self, eta: Floats) -> tuple[Floats, Floats]:
        risk = risks(eta)
        return (self._residuals(risk) @ self.design.T).ravel(), self._information(risk, self.totals)

    def scores(self, eta: Floats) -> Iterator[Floats]:
        return (each * column for each in self._residuals(risks(eta)) for column in self.design)

    def prior(self, eta: Floats, information: Floats, inverse: Floats) -> tuple[Floats, Floats]:
        design, totals, classes, risk = self.design, self.totals, self.outcomes, risks(eta)
        spread = (inverse.reshape(-1, len(design)) @ design).reshape(
            classes, len(design), classes, -1
        )
        variance = np.einsum("apbn,pn->abn", spread, design)  # of a pattern's log odds
        own, mixed = np.einsum("aan->an", variance), np.einsum("abn,bn->an", variance, risk)
        pull = risk * (own - 2 * mixed)
        of_prior = (totals / 2 * (pull - risk * pull.sum(axis=0))) @ design.T
        # The prior acts as extra rows. Without them the curvature overshoots in small groups.
        leverage = totals * (risk * (own - mixed)).sum(axis=0)
        with_prior = totals + leverage * (classes + 1) / (2 * classes)
        return of_prior.ravel(), self._information(risk, with_prior)

    def is_separated_by(self, change: Floats, size: float) -> bool:
        top = change.max(axis=0, initial=0)
        slack = SEPARATION_TOLERANCE * size
        if self.observed[0] @ (top > slack):
            return False
        return not np.vdot(self.observed[1:], top - change > slack)

    def _residuals(self, risk: Floats) -> Floats:
        expected = self.totals * risk
        return np.subtract(self.observed[1:], expected, out=expected)

    def _information(self, risk: Floats, totals: Floats) -> Floats:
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


def risks(eta: Floats) -> Floats:
    """The probability of each class but the reference."""
    if len(eta) == 1:
        return logistic(eta)
    top = eta.max(axis=0, initial=0)
    odds = np.exp(eta - top)
    return odds / (np.exp(-top) + odds.sum(axis=0))


def logistic(eta: Floats) -> Floats:
    risk = np.maximum(eta, -700)  # one buffer throughout: this is the bootstrap's hot loop
    np.exp(np.negative(risk, out=risk), out=risk)
    risk += 1
    return np.reciprocal(risk, out=risk)

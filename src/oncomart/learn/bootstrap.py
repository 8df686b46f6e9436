"""Harrell's optimism bootstrap: the whole recipe is repeated on each draw."""

from dataclasses import dataclass

import numpy as np

from oncomart.learn.patterns import add_up
from oncomart.learn.trainer import Fitted, Trainer, settled
from oncomart.stats.calibration import brier, calibration_slope
from oncomart.stats.roc import auc
from oncomart.stats.types import Floats, Ints, NotEstimable

METRICS = ("auc", "brier", "calibration_slope")


@dataclass(frozen=True)
class Optimism:
    """`mean` has a row for each view of the outcome and a column for each of `METRICS`."""

    mean: Floats
    draws: int
    failed: int


class Resampler:
    """Draws patients where they repeat, and rows otherwise, as counts on a trainer's rows."""

    def __init__(self, trainer: Trainer, counts: Floats, cluster: Ints | None) -> None:
        self.original = add_up(trainer.group, counts, trainer.size)
        self._cells = self.original.ravel()
        self._owner = None
        if cluster is not None:
            pattern, outcome = np.nonzero(counts)
            self._owner = np.unique(cluster[pattern], return_inverse=True)[1]
            self._cell = trainer.group[pattern] * counts.shape[1] + outcome
            self._count = counts[pattern, outcome]
        elif self._cells.sum() <= 4 * len(self._cells):  # picking rows beats a multinomial draw
            self._cell = np.repeat(np.arange(len(self._cells)), self._cells.astype(int))
        else:
            self._cell = np.empty(0, int)

    def draw(self, generator: np.random.Generator) -> Floats:
        if self._owner is not None:
            patients = self._owner.max() + 1
            times = np.bincount(generator.integers(patients, size=patients), minlength=patients)
            drawn = np.bincount(self._cell, self._count * times[self._owner], len(self._cells))
        elif rows := len(self._cell):
            picked = self._cell[generator.integers(rows, size=rows)]
            drawn = np.bincount(picked, minlength=len(self._cells))
        else:
            drawn = generator.multinomial(int(self._cells.sum()), self._cells / self._cells.sum())
        return drawn.reshape(self.original.shape).astype(float)


def optimism(
    trainer: Trainer,
    resampler: Resampler,
    apparent: Fitted,
    views: Floats,
    *,
    draws: int,
    seed: int,
) -> Optimism:
    """How much better each refit looks on its own draw than on the original cohort.

    `views` has a column for each view of the outcome, with 1 for the classes that it counts.
    """
    differences = []
    for number in range(draws):
        counts = resampler.draw(np.random.default_rng([seed, number]))
        try:
            if not counts.any(axis=0).all():
                raise NotEstimable("a class was not drawn")
            probabilities = trainer.fit(counts, like=apparent).probabilities()
            differences.append(
                [_gap(probabilities, view, counts, resampler.original) for view in views.T]
            )
        except NotEstimable:
            continue
    if not differences:
        raise NotEstimable("every bootstrap draw failed")
    found = np.ma.masked_invalid(differences)
    return Optimism(found.mean(axis=0).filled(np.nan), draws, draws - len(differences))


def _gap(probabilities: Floats, view: Floats, drawn: Floats, original: Floats) -> Floats:
    risk = settled(probabilities @ view)
    figures = []
    for counts in (drawn, original):
        sides = counts @ view, counts @ (1 - view)
        try:
            slope = calibration_slope(risk, *sides).value
        except NotEstimable:  # a draw in which selection keeps nothing has no slope
            slope = np.nan
        figures.append([auc(risk, *sides), brier(risk, *sides), slope])
    return np.subtract(figures[0], figures[1])

"""Harrell's optimism bootstrap: the whole recipe is repeated on each draw."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from oncomart.learn.families.cox import CoxTrainer
from oncomart.learn.features.patterns import add_up, group_rows
from oncomart.learn.onnx.fitted import Fitted, settled
from oncomart.learn.parallel import started
from oncomart.learn.regression_model import Regression
from oncomart.learn.regression_trainer import RegressionTrainer
from oncomart.learn.trainer import Trainer
from oncomart.stats.calibration import Calibration, brier
from oncomart.stats.fitting.many_fits import BinaryDraws, ManyFits
from oncomart.stats.roc import auc
from oncomart.stats.survival.censoring import FollowUp
from oncomart.stats.survival.concordance import harrell_c_alone
from oncomart.stats.survival.horizon_accuracy import CalibrationByHorizon
from oncomart.stats.survival.timed_draws import TimedDraws, Timeline
from oncomart.stats.types import Floats, Ints, NotEstimable

_DRAWS_A_TASK, _TRIAL_DRAWS = 100, 3
_CELLS_AT_ONCE = 60_000  # draws × patterns that stay in the processor's cache
_THREADS = 2  # they need no start-up, and NumPy lets them run side by side
_MOST_PRODUCTS = 10_000_000  # patterns × columns²
_SECONDS_WORTH_WORKERS = 1.5  # they take most of a second to start

METRICS = ("auc", "brier", "calibration_slope")


@dataclass(frozen=True)
class Optimism:
    """`mean` has a row for each view of the outcome and a column for each of `metrics`."""

    mean: Floats
    draws: int
    failed: int
    metrics: tuple[str, ...]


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


@dataclass(frozen=True)
class Bootstrap:
    """`views` has a column for each view of the outcome, with 1 for the classes that it counts."""

    trainer: Trainer
    resampler: Resampler
    apparent: Fitted
    views: Floats
    seed: int

    def gaps(self, draws: range) -> list[list[Floats]]:
        """How much better each refit looks on its own draw than on the original cohort."""
        found = []
        for number, quick in zip(draws, self._quick_gaps(draws), strict=True):
            if quick is not None:
                found.append([quick])
                continue
            counts = self._draw(number)
            with suppress(NotEstimable):
                found.append(self._gaps(self.trainer.fit(counts, like=self.apparent), counts))
        return found

    def seconds(self, draws: int) -> float:
        """How long one core would take over the draws that go one at a time, judged from a few."""
        if self._together:
            return 0
        begun = time.perf_counter()
        self.gaps(range(min(draws, _TRIAL_DRAWS)))
        return (time.perf_counter() - begun) * draws / _TRIAL_DRAWS

    def _draw(self, number: int) -> Floats:
        return self.resampler.draw(np.random.default_rng([self.seed, number]))

    def _quick_gaps(self, draws: range) -> list[Floats | None]:
        """None for each draw that must go through the whole recipe."""
        if (together := self._together) is None:
            return [None] * len(draws)

        def batch(numbers: Ints) -> Floats:
            with np.errstate(all="ignore"):
                return together(np.array([self._draw(number) for number in numbers.tolist()]))

        batches = min(
            2 * math.ceil(len(draws) * self.trainer.size / _CELLS_AT_ONCE / 2), len(draws)
        )
        with ThreadPoolExecutor(_THREADS) as pool:
            gaps = np.vstack(list(pool.map(batch, np.array_split(draws, batches))))
        return [gap if math.isfinite(gap.sum()) else None for gap in gaps]

    @cached_property
    def _together(self) -> Callable[[Floats], Floats] | None:
        """Where the recipe is one plain fit of one outcome, on columns that no draw changes."""
        model, trainer = self.apparent, self.trainer
        if not (isinstance(model, Regression) and isinstance(trainer, RegressionTrainer)):
            return None
        kind, examples = model.design.kinds
        x, coefficients = model.design.x[examples][:, model.columns], model.fit.coefficients[:, 0]
        varies = trainer.recipe.screen or trainer.recipe.selection or not trainer.designer.is_fixed
        if (
            varies
            or not (model.is_calibrated and self.views.shape[1] == 1)
            or x.size * x.shape[1] > _MOST_PRODUCTS
            or len(group_rows(x.T, len(x))[1]) < len(x)
        ):
            return None
        if self._follow_up is None:
            fits = ManyFits(x, coefficients, BinaryDraws(self.resampler.original[None]))
            return lambda drawn: fits.optimism(BinaryDraws(drawn))[1]
        cells, follow_up = self._follow_up
        present, pattern = np.unique(kind[cells[0]], return_inverse=True)
        line = Timeline(follow_up, pattern)
        original = TimedDraws(line, follow_up.count[None])
        timed = ManyFits(x[present], coefficients, original)

        def with_concordance(drawn: Floats) -> Floats:
            draws = TimedDraws(line, drawn[:, cells[0], cells[1]])
            eta, gaps = timed.optimism(draws)
            return np.column_stack([draws.concordance_gaps(eta, original), gaps])

        return with_concordance

    def _gaps(self, fitted: Fitted, drawn: Floats) -> list[Floats]:
        probabilities, gaps = fitted.probabilities(), []
        is_calibrated = isinstance(fitted, Regression) and fitted.is_calibrated
        if self._follow_up:
            cells, whole = self._follow_up
            risk = settled(probabilities[cells[0], 1])
            own = _timed_figures(risk, whole.recounted(drawn[cells]), is_calibrated)
            return [own - _timed_figures(risk, whole)]
        for view in self.views.T:
            risk = settled(probabilities @ view)
            order = np.argsort(risk)  # once: sorting what is sorted costs little
            risk, sides = risk[order], np.array([view, 1 - view])
            own, original = (
                sides @ each.take(order, axis=0).T for each in (drawn, self.resampler.original)
            )
            gaps.append(_figures(risk, own, is_calibrated) - _figures(risk, original))
        return gaps

    @cached_property
    def _follow_up(self) -> tuple[tuple[Ints, ...], FollowUp] | None:
        """For a time to an event: the occupied cells of the counts, and their follow-up."""
        trainer, counts = self.trainer, self.resampler.original
        if not (isinstance(trainer, CoxTrainer) and trainer.data.horizon):
            return None
        row, status = cells = np.nonzero(counts)
        return cells, FollowUp(trainer.time[row], status, counts[cells], trainer.data.horizon)

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("c_index", *METRICS) if self._follow_up else METRICS


@contextmanager
def running(bootstraps: Sequence[Bootstrap], draws: int) -> Iterator[Iterator[Optimism | None]]:
    """Start the draws on every core, and yield each bootstrap's result as it is asked for.

    Each draw has its own seed, so the number of cores changes nothing. None means all draws failed.
    """
    pieces = [
        range(start, min(start + _DRAWS_A_TASK, draws)) for start in range(0, draws, _DRAWS_A_TASK)
    ]
    tasks = [partial(each.gaps, piece) for each in bootstraps for piece in pieces]

    def results(done: Iterator[list[list[Floats]]]) -> Iterator[Optimism | None]:
        for each in bootstraps:
            gaps = [gap for _ in pieces for gap in next(done)]
            mean = np.ma.masked_invalid(gaps).mean(axis=0).filled(np.nan) if gaps else None
            yield None if mean is None else Optimism(mean, draws, draws - len(gaps), each.metrics)

    with started(
        tasks, worth_it=sum(each.seconds(draws) for each in bootstraps) > _SECONDS_WORTH_WORKERS
    ) as done:
        yield results(done)


def _figures(risk: Floats, sides: Floats, is_calibrated: bool = False) -> Floats:
    slope = 1.0 if is_calibrated else _slope(Calibration(risk, *sides))
    return np.array([auc(risk, *sides), brier(risk, *sides), slope])


def _timed_figures(risk: Floats, follow_up: FollowUp, is_calibrated: bool = False) -> Floats:
    slope = 1.0 if is_calibrated else _slope(CalibrationByHorizon(risk, follow_up))
    sides = follow_up.weighted
    return np.array(
        [harrell_c_alone(risk, follow_up), auc(risk, *sides), brier(risk, *sides), slope]
    )


def _slope(calibration: Calibration) -> float:
    """A draw in which selection keeps nothing has no slope."""
    try:
        return calibration.fit_slope().coefficients[1]
    except NotEstimable:
        return np.nan

"""Training patterns in an order of their own, and the splits that tuning may use."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oncomart.learn.features.patterns import add_up, group_rows
from oncomart.learn.tuning.ruler import Ruler
from oncomart.stats.types import Counts, Flags, Floats, Ints, NotEstimable

FOLDS = 5
# Further folds add little once this many rows of the rarest class have been judged.
ENOUGH_JUDGED = 500


@dataclass(frozen=True)
class Examples:
    """Distinct patterns, each with at least one row."""

    x: Floats
    counts: Floats

    @cached_property
    def totals(self) -> Floats:
        return self.counts @ np.ones(self.counts.shape[1])

    @cached_property
    def class_totals(self) -> Floats:
        return np.ones(len(self.counts)) @ self.counts

    @property
    def rows(self) -> float:
        return float(self.class_totals.sum())

    @property
    def prevalence(self) -> Floats:
        return self.class_totals / self.rows

    @cached_property
    def is_flag(self) -> Flags:
        return ((self.x == 0) | (self.x == 1)).all(axis=0)

    @cached_property
    def mean(self) -> Floats:
        return self.x[0] + self.totals @ (self.x - self.x[0]) / self.rows

    @cached_property
    def variance(self) -> Floats:
        return self.totals @ (self.x - self.mean) ** 2 / self.rows

    @cached_property
    def unit(self) -> Floats:
        """What counts as a distance of 1: a standard deviation, or a flag's step from 0 to 1."""
        return np.where(self.is_flag | (self.variance == 0), 1, np.sqrt(self.variance))

    def by_class(self) -> tuple[Floats, Ints, Floats]:
        """Features, classes and weights, as scikit-learn takes them."""
        pattern, outcome = np.nonzero(self.counts)
        return self.x.take(pattern, 0), outcome, self.counts[pattern, outcome]

    def thinned(self, limit: int | None, seed: int) -> "Examples":
        """About `limit` patterns, drawn evenly from the classes and weighted back to all rows."""
        if limit is None or len(self.x) <= limit:
            return self
        draws = np.random.default_rng(seed).random(self.counts.shape)
        priority = self.counts / (1 - draws)
        each = limit // self.counts.shape[1]
        bar = np.partition(priority, -each - 1, axis=0)[-each - 1]
        counts = np.where(priority > bar, np.maximum(self.counts, bar), 0)
        return _present(self.x, counts * self.class_totals / counts.sum(axis=0))


class Split(NamedTuple):
    training: Examples
    validation: Examples
    training_buckets: Ints


class Folded:
    """Patterns on their ruler and sorted, so that nothing learned depends on their order."""

    def __init__(self, x: Floats, counts: Counts, folds: Ints) -> None:
        present = np.flatnonzero(counts @ np.ones(counts.shape[1]))
        self._counts, self._folds = counts.take(present, 0), folds[present]
        if not self._counts.any(axis=0).all():
            raise NotEstimable("an outcome class has no rows")
        if not x.shape[1]:
            raise NotEstimable("there is no predictor to learn from")
        x = x.take(present, 0)
        if not np.isfinite(x).all():
            raise NotEstimable("a predictor is missing or infinite")
        self.ruler = Ruler(x, self._counts.sum(axis=1))
        self._x, self._pattern = distinct_rows(self.ruler(x))
        self.whole = self._gather(1.0)

    def of_buckets(self, buckets: Ints) -> Examples:
        return self._gather(np.isin(self._folds, buckets))

    @cached_property
    def splits(self) -> list[Split]:
        """Cross-validation over whole buckets, so a patient is never on both sides."""
        buckets, splits, judged = np.unique(self._folds), [], 0.0
        for fold in range(min(FOLDS, len(buckets))):
            held = buckets[fold::FOLDS]
            rest = np.setdiff1d(buckets, held)
            split = Split(self.of_buckets(rest), self.of_buckets(held), rest)
            if split.training.class_totals.all() and split.validation.class_totals.all():
                splits.append(split)
                judged += split.validation.class_totals.min()
            if judged >= ENOUGH_JUDGED:
                break
        if not splits:
            raise NotEstimable("too few rows of the rarest outcome to tune this model")
        return splits

    def _gather(self, chosen: Flags | float) -> Examples:
        return _present(self._x, add_up(self._pattern, (self._counts.T * chosen).T, len(self._x)))


def _present(x: Floats, counts: Floats) -> Examples:
    present = np.flatnonzero(counts @ np.ones(counts.shape[1]))
    return Examples(x.take(present, 0), counts.take(present, 0))


def distinct_rows(x: Floats) -> tuple[Floats, Ints]:
    """As np.unique(x, axis=0) with its inverse, and many times faster."""
    pattern, member = group_rows(np.ascontiguousarray(x.T), len(x))
    return x.take(member, 0), pattern

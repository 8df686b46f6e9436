"""Gradient-boosted trees on the log loss, with Newton steps at the leaves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import TYPE_CHECKING

import numpy as np

from oncomart.learn.classifier import TunedFamily
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.growth import Bins, Tree, grow, split_values
from oncomart.learn.tuning.log_odds import LogOddsModel, probabilities
from oncomart.learn.tuning.options import Grid, Option, Settings
from oncomart.learn.tuning.splits import Examples
from oncomart.stats.types import Floats

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph

MOST_BINS = 255
# Both are in units of information, rows × risk × (1 - risk): for a rare outcome, expected events.
RIDGE = 5.0
LEAST_IN_LEAF = 1.0
# Leaves are multiples of this, so that ONNX's float32 sums them exactly.
LEAF_STEP = 2.0**-16
LARGEST_STEP = 4.0


@dataclass(frozen=True)
class Ensemble(LogOddsModel):
    trees: Sequence[Tree]
    values: Sequence[Floats]
    base: float
    binned: list[str]

    def log_odds(self, x: Floats) -> Floats:
        total = np.zeros(len(x))
        for tree, values in zip(self.trees, self.values, strict=True):
            total += values[tree.leaves_of(x)]
        return total[:, None] + self.base

    def write_log_odds(self, graph: Graph, x: str) -> str:
        from oncomart.learn.tuning.graph_parts import sum_of_leaves

        return graph.op("Add", sum_of_leaves(graph, x, self.trees, self.values), self.base)

    def edges(self) -> dict[int, list[float]]:
        return split_values(self.trees)

    def bounds(self) -> list[str]:
        return self.binned


class Boosting(TunedFamily):
    options = {
        "max_depth": Option(int, 1, 8),
        "learning_rate": Option(float, 1e-3, 1),
        "rounds": Option(int, 1, 2000),
    }
    two_classes_only = True

    def grid(self, sample: Examples) -> Grid:
        return {"max_depth": [1, 3], "learning_rate": [0.2], "rounds": [5, 15, 40, 80, 150]}

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator:
        bins = Bins(sample, MOST_BINS)
        rounds = _boost(sample, bins, settings["max_depth"], settings["learning_rate"])
        trees, values = zip(*islice(rounds, settings["rounds"]), strict=True)
        return Ensemble(trees, values, _base(sample), bins.bounds)

    def trials(
        self, sample: Examples, candidates: Sequence[Settings], x: Floats, seed: int
    ) -> Iterator[Floats]:
        bins = Bins(sample, MOST_BINS)
        for shape, alike in groupby(candidates, lambda c: (c["max_depth"], c["learning_rate"])):
            rounds, done, at_x = _boost(sample, bins, *shape), 0, np.zeros(len(x))
            for settings in alike:
                for tree, leaves in islice(rounds, settings["rounds"] - done):
                    at_x += leaves[tree.leaves_of(x)]
                done = settings["rounds"]
                yield probabilities(at_x[:, None] + _base(sample))


def _base(sample: Examples) -> float:
    return np.log(sample.prevalence[1] / sample.prevalence[0])


def _boost(sample: Examples, bins: Bins, depth: int, rate: float) -> Iterator[tuple[Tree, Floats]]:
    """Without end: a tree and its nodes' values."""
    from scipy import special

    total = np.full(len(sample.x), _base(sample))
    while True:
        risk = special.expit(total)
        expected = sample.totals * risk
        targets = np.array([sample.counts[:, 1] - expected, expected * (1 - risk)])
        tree, leaf = grow(bins, targets, max_depth=depth, min_weight=LEAST_IN_LEAF, ridge=RIDGE)
        step = np.clip(tree.totals[0] / (tree.totals[1] + RIDGE), -LARGEST_STEP, LARGEST_STEP)
        values = np.round(rate * step / LEAF_STEP) * LEAF_STEP
        total += values[leaf]
        yield tree, values


FAMILY = Boosting()

"""The k nearest rows by Euclidean distance, and every row as near as the k-th.

Written here because scikit-learn's takes no counts, and breaks ties by the order of the rows. On
the ruler's whole numbers each distance is exact, so ties are the same in any order and runtime.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from oncomart.learn.features.patterns import add_up
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.tuning.classifier import TunedFamily
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.log_odds import shift_to_observed
from oncomart.learn.tuning.ruler import STEPS_A_DEVIATION
from oncomart.learn.tuning.search_options import Grid, Option, Settings, rounded
from oncomart.learn.tuning.splits import Examples, Folded
from oncomart.stats.types import Floats

MOST_STORED = 2_048
MOST_NEAR = 256  # stored patterns in one neighbourhood, before ties
AT_ONCE = 64


class Neighbours(Estimator):
    holds_patient_rows = True

    def __init__(self, sample: Examples, neighbours: int, seed: int) -> None:
        self.neighbours, self.prevalence = neighbours, sample.prevalence
        self.steps = np.where(sample.is_flag, STEPS_A_DEVIATION, 1.0)
        self.patterns, self.tilt = len(sample.x), np.ones(len(self.prevalence))
        draws = 1 - np.random.default_rng(seed).random(self.patterns)
        self.stored = sample.x[np.sort(np.argsort(draws / sample.totals)[:MOST_STORED])]
        stored = self.stored * self.steps
        self.directions, self.lengths = -2 * stored.T, np.square(stored).sum(axis=1)
        self.counts = sample.counts
        if self.patterns > MOST_STORED:
            nearest = np.concatenate([d.argmin(axis=1) for d in self._distances(sample.x)])
            self.counts = add_up(nearest, sample.counts, MOST_STORED)
        self.rows = self.counts.sum(axis=1)

    def predict(self, x: Floats) -> Floats:
        return self.predict_each(x, [self.neighbours])[0]

    def predict_each(self, x: Floats, sizes: Sequence[int]) -> Floats:
        """Class shares for each size of neighbourhood, with one average row added."""
        reach, found = self._reach(max(sizes)), []
        for distance in self._distances(x):
            near = np.argpartition(distance, reach - 1, axis=1)[:, :reach]
            line = np.arange(len(near))[:, None]
            near = near[line, np.argsort(distance[line, near], axis=1)]
            reached = np.cumsum(self.rows[near], axis=1)[:, :-1]
            last = np.column_stack([(reached < size).sum(axis=1) for size in sizes])
            radii = distance[line, near[line, last]].T
            found.append([(distance <= radius[:, None]) @ self.counts for radius in radii])
        counts = (np.concatenate(found, axis=1) + self.prevalence) * self.tilt
        return counts / counts.sum(axis=2, keepdims=True)

    def write(self, graph: Graph, x: str) -> str:
        points = graph.op("Mul", x, self.steps)
        return graph.in_blocks(points, self._write_block, len(self.steps), len(self.prevalence))

    def bounds(self) -> list[str]:
        bounds = []
        if self.patterns > MOST_STORED:
            bounds.append(
                f"{self.patterns:,} patterns were merged into the nearest of {MOST_STORED:,}"
            )
        if np.sort(self.rows)[: self._reach(self.neighbours)].sum() < self.neighbours:
            bounds.append(f"a neighbourhood ends at {self._reach(self.neighbours)} patterns")
        return bounds

    def _write_block(self, graph: Graph, points: str) -> str:
        distance = graph.affine(points, self.directions, self.lengths)
        ranked, near = graph.smallest(distance, self._reach(self.neighbours))
        across = graph.constant(1, np.int64)
        before = graph.op("CumSum", graph.op("Gather", self.rows, near), across, exclusive=1)
        needed = graph.op("Where", graph.op("Less", before, self.neighbours), ranked, -np.inf)
        radius = graph.op("ReduceMax", needed, axes=[1])
        inside = graph.number(graph.op("LessOrEqual", distance, radius))
        counts = graph.affine(inside, self.counts, self.prevalence)
        tilted = graph.op("Mul", counts, self.tilt)
        return graph.op("Div", tilted, graph.row_sums(tilted))

    def _reach(self, size: int) -> int:
        """The most patterns that a neighbourhood of this many rows can need."""
        needed = int(np.searchsorted(np.cumsum(np.sort(self.rows)), size)) + 1
        return min(needed, MOST_NEAR, len(self.rows))

    def _distances(self, x: Floats) -> Iterator[Floats]:
        """Squared distances, less each point's own squared length, which changes no order."""
        points = x * self.steps
        for start in range(0, max(len(x), 1), AT_ONCE):
            distance = points[start : start + AT_ONCE] @ self.directions
            distance += self.lengths
            yield distance


class NearestNeighbours(TunedFamily):
    options = {"neighbours": Option(int, 1, 10**9)}

    def grid(self, sample: Examples) -> Grid:
        sizes = (min(sample.rows**0.5 * 2**step, sample.rows / 2) for step in range(-1, 4))
        return {"neighbours": sorted({max(round(size), 1) for size in rounded(*sizes)})}

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Neighbours:
        return Neighbours(sample, settings["neighbours"], seed)

    def trials(
        self, sample: Examples, candidates: Sequence[Settings], x: Floats, seed: int
    ) -> Iterator[Floats]:
        sizes = [settings["neighbours"] for settings in candidates]
        return iter(self.fit(sample, candidates[0], seed).predict_each(x, sizes))

    def finish(self, model: Estimator, folded: Folded, settings: Settings, seed: int) -> Estimator:
        """Neighbourhoods lean towards common patterns, which moves the mean risk. Move it back."""
        assert isinstance(model, Neighbours)
        logs = np.log(model.predict(model.stored))
        shift = shift_to_observed(logs[:, 1:] - logs[:, :1], Examples(model.stored, model.counts))
        model.tilt = np.exp(np.append(0, shift))
        return model


FAMILY = NearestNeighbours()

"""The support vector machine with a Gaussian kernel, on Nyström's landmarks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.log_odds import Affine, probabilities
from oncomart.learn.tuning.margins import Margin, SupportVectors, fit_planes
from oncomart.learn.tuning.search_options import Grid, Option, Settings, rounded
from oncomart.learn.tuning.splits import Examples
from oncomart.stats.types import Floats

MOST_LANDMARKS = 200
# Directions of the kernel below this share of the largest would only amplify rounding.
SMALLEST_EIGENVALUE = 1e-8


@dataclass(frozen=True)
class Kernel:
    """exp(-|point - landmark|²), where a point is (x - centre) × scale."""

    centre: Floats
    scale: Floats
    landmarks: Floats

    def __call__(self, x: Floats) -> Floats:
        points = (x - self.centre) * self.scale
        exponent = points @ (2 * self.landmarks.T)
        exponent -= np.square(self.landmarks).sum(axis=1)
        exponent -= np.square(points).sum(axis=1, keepdims=True)
        return np.exp(exponent, out=exponent)

    def write(self, graph: Graph, x: str) -> str:
        points = graph.op("Mul", graph.op("Sub", x, self.centre), self.scale)
        cross = graph.affine(points, 2 * self.landmarks.T, -np.square(self.landmarks).sum(axis=1))
        lengths = graph.row_sums(graph.op("Mul", points, points))
        return graph.op("Exp", graph.op("Sub", cross, lengths))


@dataclass(frozen=True)
class KernelMargin(Margin):
    kernel: Kernel
    patterns: int

    holds_patient_rows = True

    def log_odds(self, x: Floats) -> Floats:
        return self.plane(self.kernel(x))

    def write_log_odds(self, graph: Graph, x: str) -> str:
        return graph.affine(self.kernel.write(graph, x), *self.plane)

    def bounds(self) -> list[str]:
        if self.patterns <= MOST_LANDMARKS:
            return []
        return [f"the kernel is centred on {MOST_LANDMARKS} of {self.patterns:,} patterns"]


class KernelMachine(SupportVectors):
    options = {"gamma": Option(float, 1e-6, 1e3), "penalty": Option(float, 1e-12, 1e6)}

    def grid(self, sample: Examples) -> Grid:
        spread = max(float(np.sum(sample.variance / sample.unit**2)), 0.1)
        rarer = sample.class_totals.min()
        return {
            "gamma": rounded(0.1 / spread, 0.5 / spread),
            "penalty": rounded(*(strength / rarer for strength in (0.03, 0.3, 3))),
        }

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator:
        return next(_models(sample, settings["gamma"], [settings["penalty"]], seed))

    def trials(
        self, sample: Examples, candidates: Sequence[Settings], x: Floats, seed: int
    ) -> Iterator[Floats]:
        for gamma, alike in groupby(candidates, lambda settings: settings["gamma"]):
            models = list(_models(sample, gamma, [each["penalty"] for each in alike], seed))
            similarity = models[0].kernel(x)
            yield from (probabilities(model.plane(similarity)) for model in models)


def _models(
    sample: Examples, gamma: float, penalties: Sequence[float], seed: int
) -> Iterator[KernelMargin]:
    # Drawn over patterns rather than rows, so that rare findings have landmarks too.
    drawn = sample.x[np.random.default_rng(seed).permutation(len(sample.x))[:MOST_LANDMARKS]]
    scale = gamma**0.5 / sample.unit
    kernel = Kernel(sample.mean, scale, (drawn - sample.mean) * scale)
    values, vectors = np.linalg.eigh(kernel(drawn))
    kept = values > SMALLEST_EIGENVALUE * values[-1]
    whiten = vectors[:, kept] / np.sqrt(values[kept])
    for plane in fit_planes(kernel(sample.x) @ whiten, sample, penalties):
        yield KernelMargin(Affine(whiten @ plane.weights, plane.bias), kernel, len(sample.x))


FAMILY = KernelMachine()

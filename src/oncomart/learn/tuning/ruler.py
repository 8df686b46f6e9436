"""Predictors as whole numbers, which no unit, origin, runtime or float32 changes."""

from typing import NamedTuple

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.stats.descriptive import mean_and_sd
from oncomart.stats.types import Floats

STEPS_A_DEVIATION = 2**14
FARTHEST = 2.0**22  # in steps: float32 still holds the quarters between such numbers


class Feature(NamedTuple):
    name: str
    base: float | None = None  # if it is the logarithm of what the name says


class Ruler:
    """A feature with two values becomes 0 and 1. Any other counts steps from its middle value."""

    def __init__(self, x: Floats, totals: Floats) -> None:
        self.origin, self.steps = np.zeros(x.shape[1]), np.ones(x.shape[1])
        for feature in np.flatnonzero(((x != 0) & (x != 1)).any(axis=0)):
            values = np.unique(x[:, feature])
            self.origin[feature], span = values[(len(values) - 1) // 2], np.ptp(values)
            if len(values) == 2:
                self.steps[feature] = 1 / span
            elif len(values) > 2:
                steps = STEPS_A_DEVIATION / (mean_and_sd(x[:, feature], totals)[1] or span)
                # Whole steps to the least gap keep a year older and a year younger equally far.
                gap = span / round(span / max(np.diff(values).min(), 1 / steps))
                self.steps[feature] = round(steps * gap) / gap

    def __call__(self, x: Floats) -> Floats:
        return np.clip(np.floor((x - self.origin) * self.steps + 0.5), -FARTHEST, FARTHEST)

    def write(self, graph: Graph, x: str) -> str:
        scaled = graph.op("Mul", graph.op("Sub", x, self.origin), self.steps)
        points = graph.op("Floor", graph.op("Add", scaled, 0.5))
        known = graph.op("Where", graph.op("IsNaN", points), 0.0, points)  # such a row is refused
        return graph.op("Clip", known, -FARTHEST, FARTHEST)

    def sides(self, feature: Feature, column: int, point: float) -> tuple[str, str]:
        """In words and in the input's own unit, the rows below a point and the rest."""
        (name, base), origin, steps = feature, self.origin[column], self.steps[column]
        if (origin, steps, base) == (0, 1, None):
            return f"not {name}", name
        near = origin + (point + np.array([0, 0.05 if point == 0.5 else 64])) / steps
        edge, beside = base**near if base else near
        edge = round(edge, -int(np.floor(np.log10(max(beside - edge, np.spacing(abs(edge)))))))
        return f"{name} < {edge:.15g}", f"{name} ≥ {edge:.15g}"

"""One predictor's columns in the design: in numpy and in ONNX."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import numpy as np

from oncomart.learn.features.transforms import BASES, transformed, transformed_in_graph
from oncomart.learn.onnx.card import Input, TimeUnit
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.recipe import Predictor
from oncomart.stats.splines import restricted_cubic_basis
from oncomart.stats.types import Floats, Ints

MISSING_LEVEL = "missing"


@dataclass(frozen=True)
class Term:
    """Bands, levels and booleans put each value in a class, with a column for each class but the
    reference. Other terms are a straight line or a spline."""

    input: Input
    predictor: Predictor
    edges: tuple[tuple[float, bool], ...] = ()  # each edge, and whether it is in the band above
    class_of_code: tuple[int, ...] = ()  # -1 for a level that training never saw
    class_labels: tuple[str, ...] = ()
    reference: int = 0
    knots: tuple[float, ...] = ()  # after the transform
    origin: float = 0.0  # taken from the straight line's column, to keep its digits
    flags_missing: bool = False
    fill: tuple[float, ...] = ()  # the columns of a missing value

    @property
    def name(self) -> str:
        return self.input.name

    @property
    def label(self) -> str:
        return self.input.label

    @property
    def levels(self) -> list[str]:
        """What each column stands for."""
        if self.class_labels:
            own = [label for c, label in enumerate(self.class_labels) if c != self.reference]
        elif self.knots:
            own = [f"spline {number}" for number in range(1, len(self.knots))]
        elif transform := self.predictor.transform:
            base = BASES[transform]
            own = ["per doubling" if base == 2 else f"per {base:.3g}-fold rise"]
        else:
            unit = self.input.unit or "unit"
            own = [f"per {unit[:-1]}" if unit in get_args(TimeUnit) else f"per 1 {unit}"]
        return own + [MISSING_LEVEL] * self.flags_missing

    @property
    def raw_knots(self) -> list[float]:
        """In the predictor's own unit."""
        spline, transform = self.predictor.spline, self.predictor.transform
        if isinstance(spline, tuple):
            return list(spline)
        return [BASES[transform] ** knot if transform else knot for knot in self.knots]

    def written(self, value: float, digits: int = 6) -> str:
        """Values far from zero differ only in their last digits."""
        return f"{value:.{15 if self.origin else digits}g}"

    def classes(self, values: Floats) -> Ints:
        """The class of each value, or -1 where it has none."""
        missing = np.isnan(values)
        if self.class_of_code:
            found = np.array(self.class_of_code)[np.where(missing, 0, values).astype(int)]
        else:
            found = np.zeros(len(values), np.int64)
            for edge, in_band_above in self.edges:
                found += values >= edge if in_band_above else values > edge
        return np.where(missing, -1, found)

    def of(self, columns: Mapping[str, Floats]) -> Floats:
        return self.design(columns[self.name])

    def design(self, values: Floats) -> Floats:
        if self.class_labels:
            return self.class_rows()[self.classes(values)]
        scale = transformed(values, self.predictor.transform, self.predictor.floor)
        own = restricted_cubic_basis(scale, np.array(self.knots)) if self.knots else scale[:, None]
        own = own - self.origin * np.eye(1, own.shape[1])
        if self.flags_missing:
            own = np.column_stack([own, np.zeros(len(own))])
        return np.where(np.isnan(values)[:, None], self.fill, own)

    def design_in_graph(self, graph: Graph) -> str:
        """Its columns, each running `across`."""
        value = graph.across(self.name)
        missing = graph.op("IsNaN", value)
        if self.class_labels:
            rows = self.class_rows()
            if self.class_of_code:
                flags = [graph.op("Equal", value, np.arange(len(self.class_of_code))[:, None])]
                rows = rows[[*self.class_of_code, -1]]
            else:  # each edge that is passed adds the step to the next band
                flags = [graph.op("Not", missing)]
                for edge, above in self.edges:
                    flags.append(graph.op("GreaterOrEqual" if above else "Greater", value, edge))
                rows[1:-1] = np.diff(rows[:-1], axis=0)
            return graph.op("MatMul", rows.T, graph.number(graph.stacked([*flags, missing])))
        scale = transformed_in_graph(graph, value, self.predictor.transform, self.predictor.floor)
        columns = [graph.op("Sub", scale, self.origin) if self.origin else scale]
        if self.knots:
            columns.append(spline_in_graph(graph, scale, np.array(self.knots)))
        if self.flags_missing:
            columns.append(graph.number(missing))
        return graph.op("Where", missing, np.array(self.fill)[:, None], graph.stacked(columns))

    def class_rows(self) -> Floats:
        """The design row of each class, then that of a missing value."""
        classes = len(self.class_labels)
        rows = np.delete(np.eye(classes, classes + self.flags_missing), self.reference, axis=1)
        return np.vstack([rows, self.fill])


def spline_in_graph(graph: Graph, scale: str, knots: Floats) -> str:
    """The non-linear columns `across`, as fixed combinations of each knot's truncated cube."""
    last, before_last = knots[-1], knots[-2]
    inner = knots[:-2]
    weights = np.vstack(
        [
            np.eye(len(inner)),
            -(last - inner) / (last - before_last),
            (before_last - inner) / (last - before_last),
        ]
    )
    past = graph.op("Max", graph.op("Sub", scale, knots[:, None]), 0)
    cubes = graph.op("Mul", past, graph.op("Mul", past, past))
    return graph.op("MatMul", weights.T / (last - knots[0]) ** 2, cubes)

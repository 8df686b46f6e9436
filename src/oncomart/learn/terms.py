"""One predictor's columns in the design: learned from training counts, then fixed."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from oncomart.learn.card import Input
from oncomart.learn.spec import Predictor
from oncomart.learn.transforms import BASES, transformed, transformed_in_graph
from oncomart.stats.descriptive import quantiles
from oncomart.stats.splines import default_knots, restricted_cubic_basis
from oncomart.stats.types import Floats, Ints, NotEstimable

if TYPE_CHECKING:
    from oncomart.learn.graph import Graph

MISSING_LEVEL = "missing"


@dataclass(frozen=True)
class Term:
    """Bands, levels and booleans put each value in a class, with a column for each class but the
    reference. Other terms are a straight line or a spline."""

    input: Input = field(compare=False)
    predictor: Predictor = field(compare=False)
    edges: tuple[tuple[float, bool], ...] = ()  # each edge, and whether it is in the band above
    class_of_code: tuple[int, ...] = ()  # -1 for a level that training never saw
    class_labels: tuple[str, ...] = ()
    reference: int = 0
    knots: tuple[float, ...] = ()
    flags_missing: bool = False
    fill: tuple[float, ...] = field(default=(), compare=False)  # the columns of a missing value

    @property
    def name(self) -> str:
        return self.input.name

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
            own = [f"per 1 {self.input.unit or 'unit'}".replace("1 years", "year")]
        return own + [MISSING_LEVEL] * self.flags_missing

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

    def design(self, values: Floats) -> Floats:
        if self.class_labels:
            return self.class_rows()[self.classes(values)]
        scale = transformed(values, self.predictor.transform, self.predictor.floor)
        own = restricted_cubic_basis(scale, np.array(self.knots)) if self.knots else scale[:, None]
        if self.flags_missing:
            own = np.column_stack([own, np.zeros(len(own))])
        return np.where(np.isnan(values)[:, None], self.fill, own)

    def design_in_graph(self, graph: "Graph") -> str:
        value = self.name
        missing = graph.op("IsNaN", value)
        if self.class_labels:
            rows = self.class_rows()
            if self.class_of_code:
                rows = rows[[*self.class_of_code, -1]]
                position = graph.op("Clip", value, 0, len(self.class_of_code) - 1)
            else:
                passed = [
                    graph.number(graph.op("GreaterOrEqual" if above else "Greater", value, edge))
                    for edge, above in self.edges
                ]
                position = graph.row_sums(graph.side_by_side(passed)) if passed else graph.constant(0)
            position = graph.op("Where", missing, len(rows) - 1, position)
            is_row = graph.number(graph.op("Equal", position, np.arange(len(rows))))
            return graph.op("MatMul", is_row, rows)
        scale = transformed_in_graph(graph, value, self.predictor.transform, self.predictor.floor)
        columns = [scale]
        if self.knots:
            columns.append(_spline_in_graph(graph, scale, np.array(self.knots)))
        if self.flags_missing:
            columns.append(graph.number(missing))
        return graph.op("Where", missing, self.fill, graph.side_by_side(columns))

    def class_rows(self) -> Floats:
        """The design row of each class, then that of a missing value."""
        classes = len(self.class_labels)
        rows = np.delete(np.eye(classes, classes + self.flags_missing), self.reference, axis=1)
        return np.vstack([rows, self.fill])


def fixed_edges(predictor: Predictor) -> tuple[tuple[float, bool], ...]:
    return _with_sides(predictor, predictor.bands) if isinstance(predictor.bands, tuple) else ()


def learn_term(
    item: Input,
    predictor: Predictor,
    values: Floats,
    totals: Floats,
    missing_total: float,
    *,
    fill_with_mean: bool,
) -> Term:
    """Learn from the distinct known `values` and the number of patients who have each.

    A missing value gets the mean of the term's columns, so that it adds the average patient's
    risk; for families that split or measure distance it gets the median or commonest class.
    """
    values, totals = values[totals > 0], totals[totals > 0]
    if not len(values):
        raise NotEstimable("it is never recorded")
    term = Term(item, predictor)
    if predictor.missing == "level" and missing_total > 0:
        term = Term(
            item.model_copy(update={"if_missing": "unknown"}), predictor, flags_missing=True
        )
    if item.kind != "number":
        term = _with_levels(term, values)
    elif predictor.bands:
        term = _with_bands(term, values, totals)
    elif predictor.spline:
        term = _with_knots(term, values, totals)
    constant = len(term.class_labels) == 1 or len(values) == 1
    if constant and not term.flags_missing:
        raise NotEstimable("it is the same for everyone")
    width = len(term.levels)
    rows = replace(term, fill=(0.0,) * width).design(values)
    if term.flags_missing:
        fill = np.eye(width)[-1]
    elif fill_with_mean:
        fill = totals @ rows / totals.sum()
    elif term.class_of_code:
        classes = term.classes(values)
        fill = rows[np.argmax(classes == np.argmax(np.bincount(classes, totals)))]
    else:
        fill = rows[np.searchsorted(np.cumsum(totals), totals.sum() / 2)]
    return replace(term, fill=tuple(fill))


def _with_levels(term: Term, seen: Floats) -> Term:
    if term.input.kind == "boolean":
        names: tuple[str, ...] = ("no", "yes")
        groups: list[tuple[str, ...]] = []
    else:
        names, groups = term.input.levels, term.predictor.level_groups
    listed = {level for group in groups for level in group}
    groups += [(name,) for name in names if name not in listed]
    seen_names = {names[int(code)] for code in seen}
    groups = [group for group in groups if seen_names.intersection(group)]
    class_of = {level: number for number, group in enumerate(groups) for level in group}
    return replace(
        term,
        class_of_code=tuple(class_of.get(name, -1) for name in names),
        class_labels=tuple(" or ".join(group) for group in groups),
        reference=0 if term.predictor.reference == "first" else len(groups) - 1,
    )


def _with_bands(term: Term, values: Floats, totals: Floats) -> Term:
    edges = fixed_edges(term.predictor) or _with_sides(
        term.predictor, tuple(quantiles(values, totals, np.array([0.25, 0.5, 0.75])))
    )
    # An empty band has no coefficient, so it joins a neighbour instead of the reference.
    occupied = np.unique(replace(term, edges=edges).classes(values))
    edges = tuple(edges[band - 1] for band in occupied[1:])
    return replace(
        term,
        edges=edges,
        class_labels=_band_labels(edges),
        reference=0 if term.predictor.reference == "first" else len(edges),
    )


def _with_sides(predictor: Predictor, edges: tuple[float, ...]) -> tuple[tuple[float, bool], ...]:
    closed = predictor.closed
    sides = closed if isinstance(closed, tuple) else (closed,) * len(edges)
    return tuple((float(edge), side == "left") for edge, side in zip(edges, sides, strict=True))


def _band_labels(edges: tuple[tuple[float, bool], ...]) -> tuple[str, ...]:
    if not edges:
        return ("recorded",)
    (first, first_above), (last, last_above) = edges[0], edges[-1]
    inner = [
        f"{'[' if low_in else '('}{low:g}, {high:g}{')' if high_out else ']'}"
        for (low, low_in), (high, high_out) in pairwise(edges)
    ]
    lowest = f"under {first:g}" if first_above else f"up to {first:g}"
    return (lowest, *inner, f"{last:g} or more" if last_above else f"above {last:g}")


def _with_knots(term: Term, values: Floats, totals: Floats) -> Term:
    """Too few distinct values for a spline leave a straight line."""
    scale = transformed(values, term.predictor.transform, term.predictor.floor)
    try:
        knots = np.unique(default_knots(scale, totals, term.predictor.spline or 3))
    except NotEstimable:
        return term
    return replace(term, knots=tuple(knots)) if 3 <= len(knots) < len(values) else term


def _spline_in_graph(graph: "Graph", scale: str, knots: Floats) -> str:
    """The non-linear columns, as fixed combinations of each knot's truncated cube."""
    last, before_last = knots[-1], knots[-2]
    inner = knots[:-2]
    weights = np.vstack(
        [
            np.eye(len(inner)),
            -(last - inner) / (last - before_last),
            (before_last - inner) / (last - before_last),
        ]
    )
    past = graph.op("Max", graph.op("Sub", scale, knots), 0)
    cubes = graph.op("Mul", past, graph.op("Mul", past, past))
    return graph.op("MatMul", cubes, weights / (last - knots[0]) ** 2)

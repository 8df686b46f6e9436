"""Learning a predictor's bands, knots and imputed value from the patients in a sample."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from oncomart.learn.features.patterns import add_up
from oncomart.learn.features.terms import Term
from oncomart.learn.features.transforms import transformed
from oncomart.learn.onnx.card import Input
from oncomart.learn.recipe import Predictor
from oncomart.stats.descriptive import quantiles
from oncomart.stats.splines import default_knots
from oncomart.stats.types import Floats, NotEstimable

# Values this many times their span from zero would lose digits in products. A year is nearer.
_FAR_FROM_ZERO = 2_500


class TermLearner:
    """Learns a term from many samples of one column, redoing only what a sample changes.

    A missing value gets the mean of the term's columns, so that it adds the average patient's
    risk. For families that split or measure distance, it gets the median or commonest class.
    """

    def __init__(
        self, item: Input, predictor: Predictor, column: Floats, *, fill_with_mean: bool
    ) -> None:
        self._item, self._predictor, self._fill_with_mean = item, predictor, fill_with_mean
        values, self._position = np.unique(column, return_inverse=True)
        self._values = values[~np.isnan(values)]
        self._has_missing = len(self._values) < len(values)
        self._origin = _origin(transformed(self._values, predictor.transform, predictor.floor))
        if not (fill_with_mean or predictor.bands):
            self._origin = 0.0  # these families measure from an origin of their own
        self._is_plain = item.kind == "number" and not predictor.bands
        self._follows_quantiles = predictor.bands == "quartiles" or isinstance(
            predictor.spline, int
        )
        # Fixed bands change only when a sample leaves one of them empty.
        edges = fixed_edges(predictor)
        self._band = Term(item, predictor, edges=edges).classes(self._values) if edges else None
        # Whether every sample that has all its classes gives the same columns, or ones as good.
        is_imputed = self._has_missing and predictor.missing != "level"
        self.is_fixed = not (self._follows_quantiles or is_imputed)
        self._key: object = None
        self._columns: Floats | None = None

    def learn(self, totals: Floats) -> tuple[Term, Floats]:
        """The term, and its columns: the same array as last time if they have not changed."""
        by_value = add_up(self._position, totals, len(self._values) + 1)
        by_value, missing = by_value[:-1], by_value[-1]
        seen = by_value > 0
        if not seen.any():
            raise NotEstimable("it is never recorded")
        flags_missing = bool(self._predictor.missing == "level" and missing)
        occupied = seen if self._band is None else np.bincount(self._band, seen) > 0
        variety = min(np.count_nonzero(seen), 2), None if self._is_plain else occupied.tobytes()
        if self._follows_quantiles or self._key != (variety, flags_missing):
            self._key = None
            self._reshape(self._values[seen], by_value[seen], flags_missing)
            self._key = variety, flags_missing
        term = replace(self._shape, fill=tuple(self._fill(by_value).tolist()))
        if self._columns is None or self._has_missing or -1 in term.class_of_code:
            rows = np.vstack([self._rows, term.fill])
            if -1 in term.class_of_code:
                rows[:-1][term.classes(self._values) == -1] = term.fill
            self._columns = rows.take(self._position, axis=0)
        return term, self._columns

    def _reshape(self, values: Floats, totals: Floats, flags_missing: bool) -> None:
        item = self._item
        if flags_missing:
            item = item.model_copy(update={"if_missing": "unknown"})
        term = Term(item, self._predictor, origin=self._origin, flags_missing=flags_missing)
        if item.kind != "number":
            term = _with_levels(term, values)
        elif self._predictor.bands:
            term = _with_bands(term, values, totals)
        elif self._predictor.spline:
            term = _with_knots(term, values, totals)
        if (len(term.class_labels) == 1 or len(values) == 1) and not flags_missing:
            raise NotEstimable("it is the same for everyone")
        self._shape = replace(term, fill=(0.0,) * len(term.levels))
        self._rows = self._shape.design(self._values)
        self._columns = None

    def _fill(self, totals: Floats) -> Floats:
        if not self._shape.flags_missing:
            return self._typical(totals)
        flag = np.eye(self._rows.shape[1])[-1]
        # A number's flag compares with the typical value, since zero depends on the unit.
        return flag if self._shape.class_labels else flag + self._typical(totals)

    def _typical(self, totals: Floats) -> Floats:
        if self._fill_with_mean:
            return totals @ self._rows / totals.sum()
        if self._shape.class_of_code:
            classes = self._shape.classes(self._values) + 1
            return self._rows[np.argmax(classes == np.argmax(add_up(classes, totals)))]
        return self._rows[np.searchsorted(np.cumsum(totals), totals.sum() / 2)]


def _origin(scale: Floats) -> float:
    """Zero, or a round number beside values that are far from it."""
    scale = scale[np.isfinite(scale)]
    span = float(np.ptp(scale)) if len(scale) else 0
    if not span or abs(scale[0]) < _FAR_FROM_ZERO * span:
        return 0.0
    return round(float(scale[0]), -math.ceil(math.log10(span)))


def fixed_edges(predictor: Predictor) -> tuple[tuple[float, bool], ...]:
    return _with_sides(predictor, predictor.bands) if isinstance(predictor.bands, tuple) else ()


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
    edges = fixed_edges(term.predictor) or _quartile_edges(term.predictor, values, totals)
    # An empty band has no coefficient, so it joins a neighbour instead of the reference.
    occupied = np.unique(replace(term, edges=edges).classes(values))
    edges = tuple(edges[band - 1] for band in occupied[1:])
    return replace(
        term,
        edges=edges,
        class_labels=_band_labels(term, edges),
        reference=0 if term.predictor.reference == "first" else len(edges),
    )


def _quartile_edges(
    predictor: Predictor, values: Floats, totals: Floats
) -> tuple[tuple[float, bool], ...]:
    """Tied edges merge. One at the least or greatest value gives that value a band of its own."""
    edges = _with_sides(predictor, tuple(quantiles(values, totals, [0.25, 0.5, 0.75])))
    cutting = {(at, at > values[0] and (above or at == values[-1])) for at, above in edges}
    return tuple(sorted(cutting, key=lambda edge: (edge[0], not edge[1])))


def _with_sides(predictor: Predictor, edges: tuple[float, ...]) -> tuple[tuple[float, bool], ...]:
    closed = predictor.closed
    sides = closed if isinstance(closed, tuple) else (closed,) * len(edges)
    return tuple((float(edge), side == "left") for edge, side in zip(edges, sides, strict=True))


def _band_labels(term: Term, edges: tuple[tuple[float, bool], ...]) -> tuple[str, ...]:
    if not edges:
        return ("recorded",)
    written = [(term.written(edge), above) for edge, above in edges]
    (first, first_above), (last, last_above) = written[0], written[-1]
    inner = [
        f"{'[' if low_in else '('}{low}, {high}{')' if high_out else ']'}"
        for (low, low_in), (high, high_out) in pairwise(written)
    ]
    lowest = f"under {first}" if first_above else f"up to {first}"
    return (lowest, *inner, f"{last} or more" if last_above else f"above {last}")


def _with_knots(term: Term, values: Floats, totals: Floats) -> Term:
    """Too few distinct values for a spline leave a straight line."""
    spline, transform = term.predictor.spline, term.predictor.transform
    if isinstance(spline, tuple):
        return replace(term, knots=tuple(transformed(np.array(spline), transform).tolist()))
    try:
        knots = default_knots(
            transformed(values, transform, term.predictor.floor), totals, spline or 3
        )
    except NotEstimable:
        return term
    return replace(term, knots=tuple(knots.tolist()))

"""What a regression says about its predictors: coefficients, and odds or hazard ratios.

`outcome` counts the model's columns of coefficients from 0.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from oncomart.learn.features.interactions import Interaction
from oncomart.learn.features.terms import MISSING_LEVEL, Term
from oncomart.learn.regression_model import Regression
from oncomart.stats.descriptive import quantiles
from oncomart.stats.fitting.regression import LARGEST_EXPONENT, SHRUNK, wald_ratio
from oncomart.stats.inference import two_sided_p
from oncomart.stats.types import Floats, NotEstimable

INTERCEPT = "(Intercept)"
_NO_COEFFICIENT = "it only repeats other predictors, or everyone who has it has the same outcome"


class Coefficient(NamedTuple):
    outcome: int
    predictor: str
    level: str | None
    coefficient: float
    standard_error: float | None
    label: str | None
    if_missing: float | None  # what the coefficient multiplies when the input is missing


class Ratio(NamedTuple):
    outcome: int
    predictor: str
    label: str
    level: str
    reference: str | None
    ratio: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    reason: str | None = None


def coefficients(model: Regression) -> Iterator[Coefficient]:
    """Of the plain equation. Cox's intercept is the log baseline hazard by the horizon."""
    rows: list[tuple[str, str | None, str | None, float | None]] = [(INTERCEPT, None, None, None)]
    for part in model.design.parts:
        fills = _fills(part) if isinstance(part, Term) else None
        for column, level in enumerate(part.levels):
            rows.append((part.name, level, part.label, fills[column] if fills else None))
    to_plain = model.design.to_plain()[:, model.columns]
    for outcome in range(len(model.fit.beta)):
        for (name, own_level, label, fill), weights in zip(rows, to_plain, strict=True):
            if weights.any():
                value, error = _combination(model, outcome, weights)
                yield Coefficient(outcome, name, own_level, value, error, label, fill)


def _fills(term: Term) -> list[float] | None:
    if term.input.if_missing == "refuse":
        return None
    if term.flags_missing:
        return [0.0] * (len(term.fill) - 1) + [1.0]
    return [term.fill[0] + term.origin * (not term.class_labels), *term.fill[1:]]


def ratios(
    model: Regression, columns: Mapping[str, Floats], count: Floats, df: int | None = None
) -> Iterator[Ratio]:
    """`columns` and `count` are the cohort's. `df` is that of a survey's design."""
    for part, level, reference, own in _comparisons(model, columns, count):
        contrast = np.zeros(model.design.x.shape[1])
        contrast[model.block(part)] = own
        for outcome in range(len(model.fit.beta)):
            row = Ratio(outcome, part.name, part.label, level, reference)
            yield _with_figures(row, model, contrast[model.columns], df)


def _comparisons(
    model: Regression, columns: Mapping[str, Floats], count: Floats
) -> Iterator[tuple[Term | Interaction, str, str | None, Floats]]:
    """An interaction's ratios say how one predictor's ratio changes with the other."""
    own = {term.name: list(_contrasts(term, columns[term.name], count)) for term in model.terms}
    for term in model.terms:
        others = [t for each in model.interactions if term in each.terms for t in each.terms]
        held = [_held(other) for other in others if other != term]
        for level, reference, contrast in own[term.name]:
            where = f" (at {', '.join(held)})" if held else ""
            yield term, level + where, reference, contrast
    for each in model.interactions:
        for (a, _, of_a), (b, _, of_b) in product(*(own[term.name] for term in each.terms)):
            yield each, f"{a} × {b}", None, np.outer(of_a, of_b).ravel()


def _held(term: Term) -> str:
    if term.class_labels:
        return f"{term.label}: {term.class_labels[term.reference]}"
    return f"average {term.label}"


def _with_figures(row: Ratio, model: Regression, contrast: Floats, df: int | None) -> Ratio:
    if not contrast.any():
        return row._replace(reason=_NO_COEFFICIENT)
    value, error = _combination(model, row.outcome, contrast)
    if error is None:
        ratio = math.exp(value) if abs(value) < LARGEST_EXPONENT else None
        return row._replace(ratio=ratio, reason=SHRUNK)
    try:
        (ratio, low, high), p_value = wald_ratio(value, error, df)
    except NotEstimable as reason:
        p = two_sided_p(value / error, df) if error > 0 else None  # which no unit changes
        return row._replace(p_value=p, reason=str(reason))
    return row._replace(ratio=ratio, ci_low=low, ci_high=high, p_value=p_value)


def _combination(model: Regression, outcome: int, weights: Floats) -> tuple[float, float | None]:
    """A weighted sum of one outcome's coefficients, and its standard error."""
    value = float(weights @ model.fit.coefficients[:, outcome])
    if model.fit.is_penalised:
        return value, None
    block = slice(outcome * len(weights), (outcome + 1) * len(weights))
    return value, float(np.sqrt(weights @ model.covariance[block, block] @ weights))


def _contrasts(
    term: Term, values: Floats, count: Floats
) -> Iterator[tuple[str, str | None, Floats]]:
    """A spline's own coefficients mean nothing, so it compares its upper and lower quartile."""
    reference = term.class_labels[term.reference] if term.class_labels else None
    plain = list(zip(term.levels, np.eye(len(term.levels)), strict=True))
    if term.knots:
        low, high = quantiles(values, count, [0.25, 0.75])
        names = "lower quartile", "upper quartile"
        if low == high:
            high = max(term.raw_knots, key=lambda knot: abs(knot - low))
            names = "most patients", "farthest knot"
        rows = term.design(np.array([low, high]))
        ends = [f"{term.written(v, 3)} ({n})" for v, n in zip((low, high), names, strict=True)]
        yield ends[1], ends[0], rows[1] - rows[0]
        plain = plain[len(term.knots) - 1 :]
    for level, contrast in plain:
        is_of_number = level == MISSING_LEVEL and not term.class_labels
        yield level, "the average value" if is_of_number else reference, contrast

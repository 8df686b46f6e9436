"""What a regression says about its predictors: coefficients, and odds or hazard ratios.

`outcome` counts the model's columns of coefficients from 0.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from oncomart.learn.features.terms import Term
from oncomart.learn.regression_model import Regression
from oncomart.stats.descriptive import quantiles
from oncomart.stats.fitting.regression import odds_ratio
from oncomart.stats.inference import two_sided_p
from oncomart.stats.types import Floats, NotEstimable

_NO_COEFFICIENT = "it only repeats other predictors, or everyone who has it has the same outcome"


class Coefficient(NamedTuple):
    outcome: int
    predictor: str
    level: str | None
    coefficient: float
    standard_error: float | None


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
    names = [("(Intercept)", None), *((t.name, v) for t in model.design.terms for v in t.levels)]
    to_plain = model.design.to_plain()[np.ix_(model.columns, model.columns)]
    for outcome in range(model.fit.coefficients.shape[1]):
        for column, weights in zip(model.columns, to_plain, strict=True):
            (name, level), (value, error) = names[column], _combination(model, outcome, weights)
            yield Coefficient(outcome, name, level, value, error)


def ratios(
    model: Regression, columns: Mapping[str, Floats], count: Floats, df: int | None = None
) -> Iterator[Ratio]:
    """`columns` and `count` are the cohort's. `df` is that of a survey's design."""
    for term in model.terms:
        for level, reference, own in _contrasts(term, columns[term.name], count):
            contrast = np.zeros(model.design.x.shape[1])
            contrast[model.block(term)] = own
            for outcome in range(model.fit.coefficients.shape[1]):
                row = Ratio(outcome, term.name, term.input.label, level, reference)
                yield _with_figures(row, model, contrast[model.columns], df)


def _with_figures(row: Ratio, model: Regression, contrast: Floats, df: int | None) -> Ratio:
    if not contrast.any():
        return row._replace(reason=_NO_COEFFICIENT)
    value, error = _combination(model, row.outcome, contrast)
    try:
        (ratio, low, high), p_value = odds_ratio(value, error, df)
    except NotEstimable as reason:
        p = two_sided_p(value / error, df) if error > 0 else None  # which no unit changes
        return row._replace(p_value=p, reason=str(reason))
    return row._replace(ratio=ratio, ci_low=low, ci_high=high, p_value=p_value)


def _combination(model: Regression, outcome: int, weights: Floats) -> tuple[float, float]:
    """A weighted sum of one outcome's coefficients, and its standard error."""
    block = slice(outcome * len(weights), (outcome + 1) * len(weights))
    error = np.sqrt(weights @ model.covariance[block, block] @ weights)
    return float(weights @ model.fit.coefficients[:, outcome]), float(error)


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
            low, *_, high = term.raw_knots
            names = "first knot", "last knot"
        rows = term.design(np.array([low, high]))
        ends = [f"{term.written(v, 3)} ({n})" for v, n in zip((low, high), names, strict=True)]
        yield ends[1], ends[0], rows[1] - rows[0]
        plain = plain[len(term.knots) - 1 :]
    for level, contrast in plain:
        yield level, reference, contrast

"""Models that can be read on paper: nomograms, point scores and trees."""

import math

import numpy as np

from oncomart.learn.features.terms import Term
from oncomart.learn.regression_model import Regression
from oncomart.learn.tuning.classifier import Classifier
from oncomart.stats.descriptive import quantiles
from oncomart.stats.types import Floats
from oncomart.studies.outcomes.sample import Sample
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import AVERAGE, TOTAL, Results, attempt, with_limits
from oncomart.studies.validation.validator import Validated, Validator

_RISK_TICKS = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99])


def report_nomogram(
    results: Results, cohort: Cohort, model: Regression, odds_factor: float
) -> dict[str, float]:
    """Axes on which the strongest predictor spans 100 points. Link = base + scale × points."""
    coefficients, totals = model.coefficients[:, 0], model.counts.sum(axis=1)
    axes = []
    for term in model.terms:
        block = model.block(term)
        levels, values, rows = _ticks(term, cohort)
        average = totals @ model.design.x[:, block] / totals.sum()
        effects = np.vstack([rows, average]) @ coefficients[block]
        axes.append((term, [*levels, AVERAGE], [*values, None], effects))
    scale = max((np.ptp(effects) for *_, effects in axes), default=0) / 100
    if not scale > 0:
        return {}
    base = coefficients[0] + math.log(odds_factor) + sum(effects.min() for *_, effects in axes)
    for term, levels, values, effects in axes:
        points = (effects - effects.min()) / scale
        results.within(predictor=term.name, label=term.label).add_columns(
            "nomogram", position=range(len(levels)), level=levels, value=values, points=points
        )
    most = sum(np.ptp(effects) for *_, effects in axes) / scale
    for position, risk in enumerate(_RISK_TICKS):
        if 0 <= (total := (model.link(risk) - base) / scale) <= most:
            row = {"level": f"{risk * 100:g}%", "value": risk, "points": total}
            results.add("nomogram", predictor=TOTAL, label="Total points", position=position, **row)
    return {"nomogram_base": base, "nomogram_scale": scale}


def _ticks(term: Term, cohort: Cohort) -> tuple[list[str], list[float | None], Floats]:
    """Each tick's text, its raw value on a continuous axis, and its design row."""
    values: list[float | None]
    if term.class_labels:
        levels, rows = list(term.class_labels), term.class_rows()[:-1]
        values = [None] * len(levels)
    else:
        low, high = quantiles(cohort.columns[term.name], cohort.count, [0.005, 0.995])
        ticks = _round_values(low, high, geometric=term.predictor.transform is not None)
        ticks = ticks[(ticks >= term.input.bounds[0]) & (ticks <= term.input.bounds[1])]
        levels, values, rows = list(map(term.written, ticks)), [*ticks], term.design(ticks)
    if term.flags_missing:
        return [*levels, "missing"], [*values, None], np.vstack([rows, term.fill])
    return levels, values, rows


def _round_values(low: float, high: float, *, geometric: bool) -> Floats:
    if geometric and high > max(8 * low, 0):
        decades = np.arange(-6, 2) + math.floor(math.log10(high))
        ticks = np.outer(10.0**decades, [1, 2, 5]).ravel()
        return ticks[(ticks > low / 2) & (ticks < high * 2)]
    rough = (high - low) / 8 or 1.0
    decade = math.floor(math.log10(rough))
    power = 10.0**decade
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
    return np.round(
        np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step, max(-decade, 0)
    )


def report_paper_tools(results: Results, validator: Validator, model: Validated) -> None:
    candidate, fitted = model.candidate, model.fitted
    if isinstance(fitted, Classifier):
        _report_learner(results, fitted, candidate.target.classes)
    elif not candidate.gives_probability:
        points = candidate.fixed_scores[validator.study.positive_name]
        _report_point_risks(results, validator.sample(model), points, predicted=False)
    elif isinstance(fitted, Regression) and candidate.recipe.points and candidate.trainer:
        totals = _report_points(results, fitted)
        if totals is not None:
            sample = validator.sample(model, "apparent")
            _report_point_risks(results, sample, totals[candidate.trainer.group], predicted=True)


def points_from(coefficients: Floats) -> Floats:
    """Each coefficient over the smallest, to the nearest half (Soonklang et al. 2021)."""
    return np.round(2 * coefficients / np.abs(coefficients).min()) / 2


def _report_points(results: Results, model: Regression) -> Floats | None:
    """The point score of a model on categories, and the total of each of its trainer's rows."""
    coefficients = model.fit.coefficients[1:]
    is_categorical = all(term.class_labels for term in model.terms)
    if not (model.has_one_scale and is_categorical and coefficients.size and coefficients.all()):
        needs = "a binary model on bands, levels or booleans, with no interactions"
        results.note("no_points", f"A point score needs {needs}.")
        return None
    points = np.zeros(model.design.x.shape[1])
    points[model.columns[1:]] = points_from(coefficients[:, 0])
    for term in model.terms:
        own = results.within(predictor=term.name, label=term.label)
        own.add_columns("points", level=term.levels, points=points[model.block(term)])
    return np.round(2 * model.design.x @ points) / 2  # an imputed value earns a share of its points


def _report_point_risks(
    results: Results, sample: Sample, points: Floats, *, predicted: bool
) -> None:
    """The risk observed at each total, beside the mean of `sample`'s scores if they are risks."""
    predicted &= sample.sampling.odds_factor is not None
    for total in np.unique(points[sample.rows]):
        own = sample.where(points == total)
        mean = own.count @ own.score / own.count.sum() if predicted else None
        observed = with_limits("observed", attempt(own.risk)[0])
        results.add("point_risks", points=total, **own.size, predicted=mean, **observed)


def _report_learner(results: Results, model: Classifier, classes: tuple[str, ...]) -> None:
    for point in model.learner.curves:
        results.add("curves", **point._asdict())
    for node in model.learner.tree:
        own = results.within(node=node.node, parent=node.parent, condition=node.condition)
        own.add_columns("trees", outcome_class=classes, n=node.counts)

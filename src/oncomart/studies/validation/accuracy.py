"""Discrimination and calibration of one set of predictions."""

import numpy as np

from oncomart.stats import roc
from oncomart.stats.descriptive import quantiles
from oncomart.stats.types import Floats, Ints
from oncomart.studies.outcomes.sample import Sample, times_odds
from oncomart.studies.results.result_tables import Results, attempt, with_limits

MOST_CURVE_POINTS = 5_000
_HISTOGRAM_BINS = 20
_RANGES = {"middle_90": [0.05, 0.95], "middle_50": [0.25, 0.75], "median": [0.5, 0.5]}


def report_metrics(results: Results, sample: Sample, *, is_probability: bool) -> None:
    results = results.within(**sample.described)
    measures = sample.measures_of_order() | (sample.measures_of_risk() if is_probability else {})
    for name, compute in measures.items():
        results.metric(name, compute)


def report_ranking(results: Results, sample: Sample) -> None:
    """The exact ROC and precision-recall curve, and the shares of concordant pairs."""
    curve, _ = attempt(lambda: roc.roc_curve(*sample.merged))
    if curve is None:
        return
    sized = results.within(**sample.size)
    for name, value in roc.concordance(*sample.merged)._asdict().items():
        sized.add("metrics", metric=name, value=value)
    if not sample.sampling.enriched:
        sized.add(
            "metrics", metric="average_precision", value=roc.average_precision(*sample.merged)
        )
    thresholds, true, false = curve
    factor = sample.sampling.odds_factor
    ppv = times_odds(true / (true + false), factor) if factor else np.full(len(true), np.nan)
    columns = {"threshold": thresholds, "tp": true.round(), "fp": false.round(), "ppv": ppv}
    columns |= {"sensitivity": true / true[-1], "specificity": 1 - false / false[-1]}
    kept = _curve_points(true, false)
    results.add_columns("roc", **{name: each[kept].tolist() for name, each in columns.items()})


def _curve_points(true: Floats, false: Floats) -> Ints:
    """Every point of a short curve, the corners of a longer one, or an even share of those."""
    points = np.arange(len(true))
    if len(points) > MOST_CURVE_POINTS:
        rise, run = np.diff(true, prepend=0), np.diff(false, prepend=0)
        points = points[np.append(rise[:-1] * run[1:] != run[:-1] * rise[1:], True)]
    return points[np.unique(np.linspace(0, len(points) - 1, MOST_CURVE_POINTS).astype(int))]


def report_calibration(results: Results, sample: Sample, *, fitted_here: bool) -> None:
    for name, compute in sample.calibration_tests(fitted_here=fitted_here).items():
        results.test(name, compute)
    if (factor := sample.sampling.odds_factor) is None:
        return
    for group in sample.by_score(10):
        predicted = group.count @ times_odds(group.score, 1 / factor) / group.count.sum()
        results.add(
            "calibration",
            kind="group",
            predicted=times_odds(predicted, factor),
            **with_limits("observed", attempt(group.risk)[0], "ci"),
            **group.described,
        )
    if curve := attempt(lambda: sample.calibration().curve())[0]:
        risk, *observed = times_odds(np.array(curve), factor)
        figures = with_limits("observed", observed, "ci")
        results.within(kind="curve").add_columns("calibration", predicted=risk, **figures)


def report_distribution(results: Results, sample: Sample, *, is_probability: bool) -> None:
    """Histograms and quartiles of the score in each true class, and a histogram of errors."""
    cohort = sample.cohort
    low, high = sample.score.min(), sample.score.max()
    if is_probability:
        # Rare outcomes have a few high risks, which would squeeze everyone else into one bar.
        low, high = 0.0, quantiles(sample.score, sample.count, [0.995])[0]
    edges = np.linspace(low, max(high, low + 1e-9), _HISTOGRAM_BINS + 1)
    for code, name in enumerate(cohort.classes):
        own = sample.where(cohort.outcome == code)
        if len(own.rows):
            by_class = results.within(true_class=name)
            _histogram(by_class.within(kind="histogram"), own, own.score, edges)
            for kind, ends in _RANGES.items():
                low, high = quantiles(own.score, own.count, ends)
                by_class.add("distributions", kind=kind, low=low, high=high, n=own.count.sum())
    sample.report_curves(results, is_probability=is_probability)
    if is_probability and (errors := sample.errors()) is not None:
        _histogram(
            results.within(kind="error"), sample, errors, np.linspace(-1, 1, _HISTOGRAM_BINS + 1)
        )


def _histogram(results: Results, sample: Sample, values: Floats, edges: Floats) -> None:
    """The last bar also holds everything above it."""
    bar = np.searchsorted(edges[1:-1], values, side="right")
    heights = np.bincount(bar, sample.count, len(edges) - 1)
    lone = sample.one_hospital(bar, len(heights)).tolist()
    results.add_columns(
        "distributions", low=edges[:-1], high=edges[1:], n=heights, one_hospital=lone
    )

"""Discrimination and calibration of one set of predictions."""

from functools import partial

import numpy as np

from oncomart.stats import calibration, roc
from oncomart.stats.descriptive import quantiles
from oncomart.stats.thresholds import proportion
from oncomart.stats.types import Floats, Ints
from oncomart.studies.results.result_tables import Results, attempt
from oncomart.studies.validation.sample import Sample, times_odds

MOST_CURVE_POINTS = 5_000
_HISTOGRAM_BINS = 20


def log_loss(risk: Floats, events: Floats, nonevents: Floats) -> float:
    total = events @ np.log(risk) + nonevents @ np.log1p(-risk)
    return float(-total / (events.sum() + nonevents.sum()))


def report_metrics(results: Results, sample: Sample, *, is_probability: bool) -> None:
    lone = bool(sample.one_hospital(np.zeros(len(sample.rows), np.int64), 1)[0])
    results = results.within(**sample.size, one_hospital=lone)
    results.metric("auc", lambda: roc.auc_interval(*sample.merged, cluster=sample.cluster))
    if not is_probability:
        return
    results.metric("brier", lambda: calibration.brier(*sample.as_sampled))
    results.metric("log_loss", lambda: log_loss(*sample.as_sampled))
    for measure in (
        calibration.calibration_slope,
        calibration.calibration_intercept,
        calibration.observed_over_expected,
    ):
        results.metric(
            measure.__name__,
            partial(lambda of: of(*sample.as_sampled, cluster=sample.cluster), measure),
        )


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
    columns = thresholds, true, false, true / true[-1], 1 - false / false[-1], ppv
    kept = _curve_points(true, false)
    names = ("threshold", "tp", "fp", "sensitivity", "specificity", "ppv")
    for row in zip(*(column[kept].tolist() for column in columns), strict=True):
        results.add("roc", **dict(zip(names, row, strict=True)))


def _curve_points(true: Floats, false: Floats) -> Ints:
    """Every point of a short curve, the corners of a longer one, or an even share of those."""
    points = np.arange(len(true))
    if len(points) > MOST_CURVE_POINTS:
        rise, run = np.diff(true, prepend=0), np.diff(false, prepend=0)
        points = points[np.append(rise[:-1] * run[1:] != run[:-1] * rise[1:], True)]
    return points[np.unique(np.linspace(0, len(points) - 1, MOST_CURVE_POINTS).astype(int))]


def report_calibration(results: Results, sample: Sample, *, fitted_here: bool) -> None:
    results.test(
        "hosmer_lemeshow",
        lambda: calibration.hosmer_lemeshow(*sample.as_sampled, fitted=fitted_here),
    )
    factor = sample.sampling.odds_factor
    if factor is None:
        return

    def add(kind: str, shares: list[float], **more: object) -> None:
        moved = times_odds(np.array(shares), factor).tolist()
        names = ("predicted", "observed", "ci_low", "ci_high")
        results.add("calibration", kind=kind, **dict(zip(names, moved, strict=True)), **more)

    groups = calibration.calibration_groups(*sample.as_sampled)
    risk = times_odds(sample.score, 1 / factor)
    lone = sample.one_hospital(np.searchsorted(groups.high_risk[:-1], risk), len(groups.n))
    for n, events, predicted, alone in zip(
        groups.n, groups.events, groups.mean_risk, lone, strict=True
    ):
        observed = np.array(proportion(events, n), float).tolist()
        add("group", [predicted, *observed], n=n, events=events, one_hospital=bool(alone))
    curve, _ = attempt(
        lambda: calibration.calibration_curve(*sample.as_sampled, cluster=sample.cluster)
    )
    for point in zip(*curve, strict=True) if curve else ():
        add("curve", list(point))


def report_distribution(results: Results, sample: Sample, *, is_probability: bool) -> None:
    """Histograms and quartiles of the score in each true class, and a histogram of errors."""
    cohort = sample.cohort
    low, high = sample.score.min(), sample.score.max()
    if is_probability:
        # Rare outcomes have a few high risks, which would squeeze everyone else into one bar.
        low, high = 0.0, quantiles(sample.score, sample.count, [0.995])[0]
    edges = np.linspace(low, max(high, low + 1e-9), _HISTOGRAM_BINS + 1)
    outcome = cohort.outcome[sample.rows]
    for code, name in enumerate(cohort.classes):
        own = sample.where(cohort.outcome == code)
        if len(own.rows):
            by_class = results.within(true_class=name)
            _histogram(by_class.within(kind="histogram"), own, own.score, edges)
            cuts = quantiles(own.score, own.count, [0.05, 0.25, 0.5, 0.75, 0.95])
            n = sample.count[outcome == code].sum()
            for kind, (a, b) in {
                "middle_90": (0, 4),
                "middle_50": (1, 3),
                "median": (2, 2),
            }.items():
                by_class.add("distributions", kind=kind, low=cuts[a], high=cuts[b], n=n)
    if is_probability:
        errors = sample.is_event - sample.score
        _histogram(
            results.within(kind="error"), sample, errors, np.linspace(-1, 1, _HISTOGRAM_BINS + 1)
        )


def _histogram(results: Results, sample: Sample, values: Floats, edges: Floats) -> None:
    """The last bar also holds everything above it."""
    bar = np.searchsorted(edges[1:-1], values, side="right")
    heights = np.bincount(bar, sample.count, len(edges) - 1)
    lone = sample.one_hospital(bar, len(heights))
    for low, high, n, alone in zip(edges, edges[1:], heights, lone, strict=False):
        results.add("distributions", low=low, high=high, n=n, one_hospital=bool(alone))

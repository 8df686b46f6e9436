"""What follows from acting at a threshold: errors, procedures avoided and cancers missed."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from oncomart.stats import thresholds
from oncomart.stats.types import Estimate, Flags
from oncomart.studies.cohort.patterns_query import SEVERITY
from oncomart.studies.outcomes.sample import Sample
from oncomart.studies.results.result_tables import Results, attempt, with_limits

_GRID = np.array(
    [0.0002, 0.0005, 0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05]
)
_GRID = np.append(_GRID, [0.075, 0.1, 0.125, *(np.arange(3, 20) / 20)])


def threshold_grid(prevalence: float) -> list[float]:
    """Round thresholds on the scale of the outcome: a 1% grid is useless at a risk of 0.2%."""
    return _GRID[(prevalence / 25 <= _GRID) & (prevalence * 100 >= _GRID)].tolist()


def cutoff_figures(sample: Sample, positive: Flags) -> dict[str, Any]:
    """The confusion matrix, with predictive values at the population's prevalence."""
    event = sample.is_event

    def npv() -> Estimate:
        value, low, high = 1 - np.array(sample.risk(~positive))
        return Estimate(value, high, low)

    figures = {
        "sensitivity": lambda: sample.share(positive, event),
        "specificity": lambda: sample.share(~positive, ~event),
        "ppv": lambda: sample.risk(positive),
        "npv": npv,
        "accuracy": lambda: sample.population_share(positive == event),
    }
    row, reasons = _cells(sample, positive), []
    for name, compute in figures.items():
        found, reason = attempt(compute)
        row |= with_limits(name, found)
        reasons += [f"{name}: {reason}"] if reason else []
    return {**row, "reason": "; ".join(reasons) or None}


def report_decisions(
    results: Results, sample: Sample, positives: Mapping[float | None, Flags], own: float | None
) -> None:
    """A row for each threshold. Shares are of all patients; None stands for a fixed rule."""
    if sample.sampling.odds_factor is None:
        return
    share, overall = sample.population_share, sample.risk().value
    severity = sample.cohort.labels.get(SEVERITY)
    grades = {}
    if severity and (codes := severity.codes[sample.rows][sample.is_event]).max(initial=-1) >= 0:
        names = [*severity.names, "unknown"]
        grades = {
            names[c]: sample.is_event & (severity.codes[sample.rows] == c) for c in np.unique(codes)
        }
    for threshold, positive in positives.items():
        row = _cells(sample, positive)
        if threshold is not None:
            row["net_benefit"] = attempt(partial(sample.net_benefit, positive, threshold))[0]
            row["net_benefit_of_all"] = thresholds.net_benefit(overall, 1 - overall, 1, threshold)
        row |= with_limits("avoided", attempt(partial(sample.share_of_records, ~positive))[0])
        row |= with_limits("missed", attempt(partial(share, ~positive & sample.is_event))[0])
        at = results.within(threshold=threshold)
        at.add("decisions", is_study_threshold=own is not None and threshold == own, **row)
        for name, graded in grades.items():
            at.add(
                "missed",
                severity=name,
                events=round(sample.events @ graded),
                missed_events=round(sample.events @ (graded & ~positive)),
                **with_limits("missed", attempt(partial(share, graded & ~positive))[0]),
            )


def _cells(sample: Sample, positive: Flags) -> dict[str, Any]:
    cells = thresholds.confusion(positive, sample.events, sample.nonevents)._asdict()
    return {**cells, "one_hospital": bool(sample.one_hospital(positive.astype(np.int64), 2).any())}

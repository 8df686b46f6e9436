"""Discrimination: the exact ROC curve and its area. A higher score means a likelier event."""

import math
from typing import NamedTuple

import numpy as np

from oncomart.stats.inference import Z_95, two_sided_p
from oncomart.stats.types import Counts, Estimate, Floats, Ints, NotEstimable


class Roc(NamedTuple):
    """Counts at or above each distinct score, highest first; the last counts are the totals."""

    thresholds: Floats
    true_positives: Floats
    false_positives: Floats


class AucComparison(NamedTuple):
    difference: float
    z: float
    p_value: float


class Concordance(NamedTuple):
    """Shares of all pairs of an event and a non-event."""

    concordant: float
    discordant: float
    tied: float


def roc_curve(score: Floats, events: Counts, nonevents: Counts) -> Roc:
    present = np.flatnonzero(events + nonevents > 0)
    order = present[np.argsort(score[present])[::-1]]
    ranked = score[order]
    true = np.cumsum(events[order], dtype=np.float64)
    false = np.cumsum(nonevents[order], dtype=np.float64)
    if not (len(order) and true[-1] and false[-1]):
        raise NotEstimable("there must be rows both with and without the outcome")
    if math.isnan(ranked[0]):
        raise NotEstimable("a score is missing")
    last = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return Roc(ranked[last], true[last], false[last])


def auc(score: Floats, events: Counts, nonevents: Counts) -> float:
    """The chance that an event outscores a non-event, ties counting half.

    >>> auc(np.array([0.2, 0.5, 0.9]), np.array([1, 1, 1]), np.array([2, 1, 0])) * 18
    13.0
    """
    _, true, false = roc_curve(score, events, nonevents)
    twice_area = true[0] * false[0] + (true[1:] + true[:-1]) @ (false[1:] - false[:-1])
    return float(twice_area / (2 * true[-1] * false[-1]))


def auc_interval(
    score: Floats, events: Counts, nonevents: Counts, *, cluster: Ints | None = None
) -> Estimate:
    """DeLong's interval, or Obuchowski's (1997) for clustered rows."""
    area, of_events, of_nonevents = placements(score, events, nonevents)
    return area_interval(area, _variance(of_events, of_nonevents, events, nonevents, cluster))


def area_interval(area: float, variance: float | None) -> Estimate:
    """A variance of zero, as at 1, is no evidence of precision, and gives no interval."""
    if not variance:
        return Estimate(area)
    margin = Z_95 * math.sqrt(variance)
    return Estimate(area, max(area - margin, 0.0), min(area + margin, 1.0))


def compare_aucs(
    a: Floats, b: Floats, events: Counts, nonevents: Counts, *, cluster: Ints | None = None
) -> AucComparison:
    """The paired test of the AUC of `a` less that of `b` on the same rows."""
    area_a, events_a, nonevents_a = placements(a, events, nonevents)
    area_b, events_b, nonevents_b = placements(b, events, nonevents)
    difference = area_a - area_b
    variance = _variance(events_a - events_b, nonevents_a - nonevents_b, events, nonevents, cluster)
    return compared(difference, variance)


def compared(difference: float, variance: float | None) -> AucComparison:
    if variance == 0 and difference == 0:
        return AucComparison(0.0, 0.0, 1.0)
    if not variance:
        raise NotEstimable("too few rows to compare the AUCs")
    z = difference / math.sqrt(variance)
    return AucComparison(difference, z, two_sided_p(z))


def concordance(score: Floats, events: Counts, nonevents: Counts) -> Concordance:
    _, true, false = roc_curve(score, events, nonevents)
    at_true, at_false = np.diff(true, prepend=0), np.diff(false, prepend=0)
    pairs = true[-1] * false[-1]
    return Concordance(
        float(at_true @ (false[-1] - false) / pairs),
        float(at_true @ (false - at_false) / pairs),
        float(at_true @ at_false / pairs),
    )


def average_precision(score: Floats, events: Counts, nonevents: Counts) -> float:
    """Precision averaged over the events, without interpolation."""
    _, true, false = roc_curve(score, events, nonevents)
    return float(true / (true + false) @ np.diff(true / true[-1], prepend=0))


def placements(score: Floats, events: Counts, nonevents: Counts) -> tuple[float, Floats, Floats]:
    """The AUC, and how far from it an event and a non-event of each pattern are placed."""
    distinct, rank = np.unique(score, return_inverse=True)
    at_true, at_false = np.bincount(rank, events), np.bincount(rank, nonevents)
    area = auc(distinct, at_true, at_false)
    beaten = (np.cumsum(at_false) - at_false / 2) / at_false.sum()
    beating = (at_true.sum() - np.cumsum(at_true) + at_true / 2) / at_true.sum()
    return area, beaten[rank] - area, beating[rank] - area


def _variance(
    of_events: Floats, of_nonevents: Floats, events: Counts, nonevents: Counts, cluster: Ints | None
) -> float | None:
    cases, controls = float(events.sum()), float(nonevents.sum())
    if cluster is None:
        if min(cases, controls) < 2:
            return None
        return float(
            events @ of_events**2 / (cases * (cases - 1))
            + nonevents @ of_nonevents**2 / (controls * (controls - 1))
        )
    with_cases, with_controls, with_either = (
        np.count_nonzero(np.bincount(cluster, rows))
        for rows in (events, nonevents, events + nonevents)
    )
    if min(with_cases, with_controls) < 2:
        return None
    case_sums = np.bincount(cluster, events * of_events) / cases
    control_sums = np.bincount(cluster, nonevents * of_nonevents) / controls
    variance = (
        case_sums @ case_sums * with_cases / (with_cases - 1)
        + control_sums @ control_sums * with_controls / (with_controls - 1)
        + 2 * case_sums @ control_sums * with_either / (with_either - 1)
    )
    return max(float(variance), 0.0)

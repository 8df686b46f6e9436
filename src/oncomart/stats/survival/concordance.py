"""How often, of two patients, the one with the earlier event had the higher score.

A patient whose competing event came first will never have the event, and so is compared with every
case (Wolbers et al. 2014). Tied scores count half. Time grows as rows × log(rows).
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from oncomart.stats.roc import area_interval
from oncomart.stats.survival.censoring import COMPETING, FollowUp
from oncomart.stats.types import Estimate, Floats, Ints, NotEstimable


class Pairing(NamedTuple):
    """A case is paired with each row of a greater key. A pair weighs the product of its two."""

    key: Ints
    as_case: Floats
    as_other: Floats


def harrell_c(score: Floats, follow_up: FollowUp) -> Estimate:
    """Over the pairs whose order is known, as R's `concordance`.

    >>> follow_up = FollowUp(np.array([1, 2, 3]), np.array([1, 1, 0]), np.ones(3), 5)
    >>> harrell_c(np.array([0.5, 0.9, 0.1]), follow_up).value * 3
    2.0
    """
    return _with_interval(score, follow_up, [_as_observed(follow_up)])


def harrell_c_alone(score: Floats, follow_up: FollowUp) -> float:
    """Without the cost of its interval."""
    rank = np.unique(score, return_inverse=True)[1]
    return _share(follow_up.count, _as_cases(rank, follow_up.count, _as_observed(follow_up)))[0]


def uno_c(score: Floats, follow_up: FollowUp) -> Estimate:
    """With pairs weighted for censoring, so that the length of follow-up does not move it."""
    weight, is_competing = follow_up.weights, follow_up.status == COMPETING
    key, cases = 2 * follow_up.moment + ~follow_up.is_event, weight * follow_up.is_event
    pairings = [Pairing(key, cases * weight, np.ones(len(key)))]
    if follow_up.has_competing:
        pairings.append(Pairing(-key, cases, weight * is_competing))
    return _with_interval(score, follow_up, pairings)


def _as_observed(follow_up: FollowUp) -> Pairing:
    key = 2 * follow_up.moment + ~follow_up.is_event
    key[follow_up.status == COMPETING] = key.max(initial=0) + 1
    return Pairing(key, 1.0 * follow_up.is_event, np.ones(len(key)))


def _with_interval(score: Floats, follow_up: FollowUp, pairings: list[Pairing]) -> Estimate:
    if not len(score) or np.isnan(score).any():
        raise NotEstimable("a score is missing")
    rank, count = np.unique(score, return_inverse=True)[1], follow_up.count
    with ThreadPoolExecutor(1) as beside:
        # Seen from the other side, every order is reversed.
        others = [Pairing(-key, as_other, as_case) for key, as_case, as_other in pairings]
        theirs = beside.map(partial(_as_cases, rank.max() - rank, count), others)
        own = np.sum([_as_cases(rank, count, pairing) for pairing in pairings], axis=0)
        value, pairs = _share(count, own)
        own += sum(theirs)
    return area_interval(value, follow_up.variance((own[0] - value * own[1]) / pairs))


def _share(count: Floats, own: Floats) -> tuple[float, float]:
    concordant, pairs = own @ count
    if not pairs:
        raise NotEstimable("no two rows' events can be put in order")
    return float(concordant / pairs), float(pairs)


def _as_cases(rank: Ints, count: Floats, pairing: Pairing) -> Floats:
    """For one row of each pattern, the weight of its concordant pairs and of all its pairs."""
    key, as_case, as_other = pairing
    order = np.argsort(-key)
    cases, others = (order[(count * each)[order] > 0] for each in (as_case, as_other))
    weight, end = (count * as_other)[others], np.searchsorted(-key[others], -key[cases])
    found = np.zeros((2, len(key)))
    found[0, cases] = outranked(rank[others], weight, np.array([0 * end, end]), rank[cases])
    found[1, cases] = np.append(0, weight.cumsum())[end]
    return found * as_case


def outranked(rank: Ints, weight: np.ndarray, span: Ints, own: Ints) -> np.ndarray:
    """For each `own` rank, the weight of lower ranks in its span of rows, and half that of equals.

    Rows are parted on one bit of their rank after another, and each span follows its own rank's
    side: a wavelet matrix, with every question asked at once.
    """
    rank, own = rank.astype(np.int32), own.astype(np.int32)
    found, running = np.zeros(len(own), weight.dtype), np.zeros(len(rank) + 1, weight.dtype)
    # Where a boundary between rows goes on the low side, and then where on the high.
    moved, edges = np.zeros((2, len(rank) + 1), np.int64), np.arange(len(rank) + 1)
    for bit in reversed(range(int(max(rank.max(initial=1), own.max(initial=1))).bit_length())):
        is_low, goes_high = rank & (1 << bit) == 0, own >> bit & 1
        order = np.concatenate([is_low.nonzero()[0], (~is_low).nonzero()[0]])
        rank, weight = rank.take(order), weight.take(order)
        is_low.cumsum(out=moved[0, 1:])
        np.subtract(edges + moved[0, -1], moved[0], out=moved[1])
        weight[: moved[0, -1]].cumsum(out=running[1 : moved[0, -1] + 1])
        before, through = running.take(moved[0].take(span))
        found += goes_high * (through - before)
        span = moved.take(span + goes_high * np.int64(len(edges)))
    weight.cumsum(out=running[1:])
    before, through = running.take(span)
    return found + (through - before) / 2

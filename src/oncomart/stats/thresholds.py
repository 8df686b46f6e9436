"""Choosing a cut-off, and what follows from one. A score at or above the cut-off is positive."""

import math
from typing import NamedTuple

import numpy as np

from oncomart.stats.inference import Z_95
from oncomart.stats.roc import Roc
from oncomart.stats.types import Counts, Estimate, Flags, Ints, NotEstimable


class Confusion(NamedTuple):
    tp: int
    fp: int
    fn: int
    tn: int


def youden_cutoff(roc: Roc) -> float:
    """The cut-off with the greatest sensitivity plus specificity; of equals, the most sensitive."""
    thresholds, true, false = roc
    index = true * false[-1] - false * true[-1]  # whole numbers, so that equals are equal
    return float(thresholds[::-1][np.argmax(index[::-1])])


def cutoff_for_sensitivity(roc: Roc, target: float) -> float:
    """The most specific cut-off whose sensitivity is at least the target."""
    thresholds, true, _ = roc
    enough = true / true[-1] >= target
    if not enough.any():
        raise NotEstimable(f"no cut-off reaches a sensitivity of {target:g}")
    return float(thresholds[np.argmax(enough)])


def cutoff_for_specificity(roc: Roc, target: float) -> float:
    """The lowest, so most sensitive, cut-off whose specificity is at least the target."""
    thresholds, _, false = roc
    enough = np.count_nonzero((false[-1] - false) / false[-1] >= target)
    if not enough:
        raise NotEstimable(f"no cut-off reaches a specificity of {target:g}")
    return float(thresholds[enough - 1])


def confusion(positive: Flags, events: Counts, nonevents: Counts) -> Confusion:
    """Weighted counts are rounded so that each side has the same total at every cut-off."""
    tp, fp = (round(float(side @ positive)) for side in (events, nonevents))
    return Confusion(tp, fp, round(float(events.sum())) - tp, round(float(nonevents.sum())) - fp)


def proportion(
    successes: float | Counts, trials: float | Counts, *, cluster: Ints | None = None
) -> Estimate:
    """Wilson's interval; for clustered rows, on the number of rows that they are worth."""
    rows = float(np.sum(trials))
    if not rows:
        raise NotEstimable("there are no rows to take a share of")
    share = float(np.sum(successes)) / rows
    if cluster is not None:
        rows = _effective_rows(np.asarray(successes), np.asarray(trials), cluster)
    pull = Z_95**2 / rows
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(
        share, 0.0 if share == 0 else centre - margin, 1.0 if share == 1 else centre + margin
    )


def exact_binomial_p(successes: int, trials: int, chance: float = 0.5) -> float:
    """Twice the smaller tail. On the pairs that disagree, this is McNemar's exact test.

    >>> round(exact_binomial_p(8, 9), 3)
    0.039
    """
    from scipy.special import bdtr

    tails = bdtr(successes, trials, chance), bdtr(trials - successes, trials, 1 - chance)
    return float(min(2 * min(tails), 1))


def _effective_rows(successes: Counts, trials: Counts, cluster: Ints) -> float:
    hits, sizes = np.bincount(cluster, successes), np.bincount(cluster, trials)
    rows, clusters = float(sizes.sum()), np.count_nonzero(sizes)
    share = hits.sum() / rows
    if share in (0, 1) or clusters < 2:
        # Nothing shows how alike a cluster's rows are, so take them to be copies.
        return rows**2 / float(sizes @ sizes)
    if clusters == rows:
        return rows
    variance = np.sum((hits - share * sizes) ** 2) * clusters / (clusters - 1)
    design_effect = variance / (rows * share * (1 - share))
    return rows / max(float(design_effect), 1.0)


def net_benefit(tp: float, fp: float, rows: float, threshold: float) -> float:
    """True positives a row, less false positives weighted by the threshold's odds."""
    return float((tp - fp * threshold / (1 - threshold)) / rows)

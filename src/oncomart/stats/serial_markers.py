"""Screening against a person's own baseline, and risks from an enriched cohort.

The baseline is the parametric empirical Bayes rule of McIntosh and Urban (2003), on log values.
"""

import math
from typing import NamedTuple

import numpy as np

from oncomart.stats.types import Counts, Floats, NotEstimable


class Baseline(NamedTuple):
    """Healthy people's mean, and their variance between and within persons."""

    mu: float
    tau2: float
    sigma2: float


def fit_baseline(results: Counts, means: Floats, squares: Floats) -> Baseline:
    """Analysis-of-variance estimates from each non-case's number of results, their mean, and
    their sum of squares about that mean."""
    tested = results > 0
    results, means, squares = results[tested], means[tested], squares[tested]
    people, total = len(results), float(results.sum())
    if people < 2 or total == people or not squares.sum() > 0:
        raise NotEstimable("a baseline needs several people, and repeated results that vary")
    sigma2 = float(squares.sum()) / (total - people)
    between = results @ (means - results @ means / total) ** 2 / (people - 1)
    typical_results = (total - results @ results / total) / (people - 1)
    tau2 = max(float((between - sigma2) / typical_results), 0.0)
    return Baseline(float(np.average(means, weights=1 / (tau2 + sigma2 / results))), tau2, sigma2)


def peb_z(
    baseline: Baseline, value: Floats, earlier_results: Counts, earlier_mean: Floats
) -> Floats:
    """How many standard deviations each result lies above what its person's history predicts."""
    mu, tau2, sigma2 = baseline
    trust = earlier_results * tau2 / (earlier_results * tau2 + sigma2)
    own = np.where(earlier_results > 0, earlier_mean, mu)
    return (value - mu - trust * (own - mu)) / np.sqrt(sigma2 + tau2 * (1 - trust))


def shift_to_prevalence(sample_prevalence: float, target_prevalence: float) -> float:
    """What to add to the log odds fitted on a cohort that was sampled by its outcome."""
    if not (0 < sample_prevalence < 1 and 0 < target_prevalence < 1):
        raise NotEstimable("both prevalences must lie between 0 and 1")
    target_odds = target_prevalence / (1 - target_prevalence)
    return math.log(target_odds * (1 - sample_prevalence) / sample_prevalence)

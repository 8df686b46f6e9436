import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

from oncomart.stats import thresholds
from oncomart.stats.roc import roc_curve
from oncomart.stats.thresholds import confusion, proportion
from oncomart.stats.types import NotEstimable

RISK = np.array([0.1, 0.2, 0.3, 0.4])
EVENTS, NONEVENTS = np.array([1, 2, 3, 4]), np.array([80, 18, 1, 1])


def test_youdens_cutoff_is_procs(made_up, r):
    score, y = made_up["marker"], made_up["y"]
    cutoff = thresholds.youden_cutoff(roc_curve(score, y, 1 - y))
    tp, fp, fn, tn = confusion(score >= cutoff, y, 1 - y)
    assert_allclose([tp / (tp + fn), tn / (tn + fp)], r["roc"]["youden"])


def test_a_target_that_is_met_exactly_counts_as_met():
    curve = roc_curve(RISK, EVENTS, NONEVENTS)
    assert thresholds.cutoff_for_sensitivity(curve, 0.9) == 0.2
    assert thresholds.cutoff_for_sensitivity(curve, 0.901) == 0.1
    assert thresholds.cutoff_for_specificity(curve, 0.98) == 0.3
    assert thresholds.cutoff_for_specificity(curve, 0.981) == 0.4
    with pytest.raises(NotEstimable, match="no cut-off reaches"):
        thresholds.cutoff_for_specificity(curve, 0.995)


def test_confusion_counts_rows():
    assert confusion(RISK >= 0.3, EVENTS, NONEVENTS) == (7, 2, 3, 98)


def test_net_benefit_by_hand():
    found = [
        thresholds.net_benefit(*confusion(at <= RISK, EVENTS, NONEVENTS)[:2], 110, at) * 110
        for at in (0, 0.2, 0.25, 0.5)
    ]
    assert_allclose(found, [10, 9 - 20 / 4, 7 - 2 / 3, 0])


def test_wilsons_interval_matches_r_and_stays_within_0_and_1(r):
    assert_allclose(proportion(7, 31)[1:], r["descriptive"]["wilson"])
    assert proportion(np.array([3, 4, 0]), np.array([11, 20, 0])) == proportion(7, 31)
    assert proportion(0, 10) == pytest.approx((0, 0, 0.2775328))
    assert proportion(10, 10) == pytest.approx((1, 0.7224672, 1))
    with pytest.raises(NotEstimable):
        proportion(0, 0)


@pytest.mark.parametrize("truth", [0.05, 0.5, 0.98])
def test_wilsons_interval_covers(truth):
    intervals = [proportion(k, 200) for k in range(201)]
    covers = [low <= truth <= high for _, low, high in intervals]
    assert 0.93 < binom.pmf(np.arange(201), 200, truth) @ covers < 0.975


def test_clustered_intervals_cover():
    random, covered = np.random.default_rng(4), []
    for _ in range(1_000):
        tests = random.integers(1, 8, 120)
        positive = random.binomial(tests, random.beta(0.2, 0.8, 120))
        _, low, high = proportion(positive, tests, cluster=np.arange(120))
        covered.append(low < 0.2 < high)
    assert 0.93 < np.mean(covered) < 0.975


def test_one_patients_many_tests_are_worth_one():
    tests = np.full(10, 4)
    assert proportion(tests, tests, cluster=np.arange(10)) == proportion(10, 10)

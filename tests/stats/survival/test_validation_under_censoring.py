"""Against R's survival and riskRegression, against counting pairs, and against known truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oncomart.stats import calibration, roc
from oncomart.stats.inference import Z_95
from oncomart.stats.survival import horizon_accuracy as accuracy
from oncomart.stats.survival.censoring import FollowUp
from oncomart.stats.survival.concordance import harrell_c, harrell_c_alone, uno_c
from oncomart.stats.thresholds import proportion
from oncomart.stats.types import NotEstimable
from tests.followed import HORIZON, PATIENT, ROWS, STATUS, R

RISK, ONES = ROWS["risk"], np.ones(len(ROWS))
FOLLOWED = {
    "alone": FollowUp(ROWS["months"], STATUS * (STATUS == 1), ONES, HORIZON),
    "with_competing": FollowUp(ROWS["months"], STATUS, ONES, HORIZON),
}


def observed_over_expected(*judged):
    return accuracy.CalibrationByHorizon(*judged).observed_over_expected()


def slope(*judged):
    return accuracy.CalibrationByHorizon(*judged).slope()


def intercept(*judged):
    return accuracy.CalibrationByHorizon(*judged).intercept()


MEASURES = [harrell_c, uno_c, accuracy.auc_interval, accuracy.brier]
MEASURES += [observed_over_expected, slope, intercept]


def assert_matches(found, wanted, error_within=1e-6):
    assert found.value == pytest.approx(wanted[0], abs=1e-8)
    assert (found.high - found.value) / Z_95 == pytest.approx(wanted[1], rel=error_within)


@pytest.mark.parametrize("kind", FOLLOWED)
def test_incidence_matches_survfit(kind):
    follow_up, wanted = FOLLOWED[kind], R[kind]
    risk, low, high = follow_up.curve(np.array([12, 30, HORIZON])).T
    assert_allclose(risk, wanted["incidence"])
    error = follow_up.variance(follow_up.mean(follow_up.is_event)[1]) ** 0.5
    assert error == pytest.approx(wanted["incidence_errors"][-1])
    assert_allclose((high - low) / 2 / Z_95, wanted["incidence_errors"], rtol=0.01)
    flagged = follow_up.recounted(follow_up.count * (RISK >= 0.3))
    assert flagged.risk().value * flagged.count.sum() == pytest.approx(wanted["true_positives"])


@pytest.mark.parametrize("kind", FOLLOWED)
def test_discrimination_and_brier_match_r(kind):
    follow_up, wanted = FOLLOWED[kind], R[kind]
    assert_matches(harrell_c(RISK, follow_up), wanted["harrell"])
    assert harrell_c_alone(RISK, follow_up) == pytest.approx(wanted["harrell"][0])
    assert_matches(accuracy.auc_interval(RISK, follow_up), wanted["auc"], 0.01)
    assert_matches(accuracy.brier(RISK, follow_up), wanted["brier"], 0.01)
    difference, z, _ = accuracy.compare_aucs(RISK, ROWS["other"], follow_up)
    assert_allclose([difference, difference / z], wanted["auc_difference"], rtol=0.01)


def test_unos_c_the_slope_and_repeated_patients_match_r():
    follow_up, wanted = FOLLOWED["alone"], R["alone"]
    assert_matches(uno_c(RISK, follow_up), wanted["uno"])
    assert_matches(accuracy.CalibrationByHorizon(RISK, follow_up).slope(), wanted["slope"])
    repeated = FollowUp(follow_up.time, follow_up.status, ONES, HORIZON, PATIENT)
    assert_matches(harrell_c(RISK, repeated), wanted["clustered_harrell"])


def test_calibration_with_a_competing_event_is_that_on_pseudo_observations():
    follow_up, wanted = FOLLOWED["with_competing"], R["with_competing"]
    for name in ("slope", "intercept"):
        found = getattr(accuracy.CalibrationByHorizon(RISK, follow_up), name)()
        assert found.value == pytest.approx(wanted[name], abs=1e-5)


def test_unos_c_with_a_competing_event_is_the_weighted_count_of_pairs():
    f = FOLLOWED["with_competing"]
    time, case = f.time[:, None], f.is_event[:, None] * f.weights[:, None]
    later = (f.time > time) | ((f.time == time) & (f.status == 0))
    pairs = case * np.where(later, f.weights[:, None], (f.status == 2) * f.weights)
    agree = (np.sign(RISK[:, None] - RISK) + 1) / 2
    assert uno_c(RISK, f).value == pytest.approx((pairs * agree).sum() / pairs.sum())


@pytest.mark.parametrize("kind", FOLLOWED)
@pytest.mark.parametrize("measure", MEASURES)
def test_patterns_equal_rows_and_a_patients_copies_add_no_precision(kind, measure):
    f, times = FOLLOWED[kind], np.random.default_rng(0).integers(0, 4, len(RISK))
    rows = np.repeat(np.arange(len(RISK)), times)
    on_rows = FollowUp(f.time[rows], f.status[rows], ONES[rows], HORIZON)
    assert_allclose(measure(RISK, f.recounted(times)), measure(RISK[rows], on_rows), atol=1e-6)
    once, copies = (FollowUp(f.time, f.status, n * ONES, HORIZON, PATIENT) for n in (1, 5))
    assert_allclose(measure(RISK, copies), measure(RISK, once), atol=0.02)


def test_without_censoring_the_figures_are_those_of_a_yes_or_no_outcome():
    sick = STATUS == 1
    follow_up = FollowUp(np.where(sick, 1, 9), 1 * sick, ONES, 5)
    assert_allclose(follow_up.risk(), proportion(sick.sum(), len(sick)))
    assert accuracy.auc_interval(RISK, follow_up).value == roc.auc(RISK, 1 * sick, 1 * ~sick)
    assert accuracy.brier(RISK, follow_up).value == pytest.approx(
        calibration.brier(RISK, sick, ~sick)
    )
    assert_allclose(follow_up.share(RISK > 1, sick), proportion(0, sick.sum()))


@pytest.mark.parametrize("competing", [0, 0.15])
def test_true_risks_look_calibrated_under_heavy_censoring(competing):
    random, rows = np.random.default_rng(1), 30_000
    rate = 0.05 * np.exp(random.normal(size=rows))
    times = random.exponential(
        [np.full(rows, 2.5), 1 / rate, np.full(rows, 1 / (competing + 1e-9))]
    )
    truth = rate / (rate + competing) * -np.expm1(-5 * (rate + competing))
    follow_up = FollowUp(times.min(axis=0), times.argmin(axis=0), np.ones(rows), 5)
    for measure, ideal in zip(MEASURES[-3:], (1, 1, 0), strict=True):
        value, low, high = measure(truth, follow_up)
        assert abs(value - ideal) < min(0.75 * (high - low), 0.08)
    curve = accuracy.CalibrationByHorizon(truth, follow_up).curve()
    assert_allclose(curve.observed, curve.risk, atol=0.05)


def test_what_follow_up_cannot_show_says_why():
    short = FollowUp(np.array([1, 2, 3]), np.array([1, 0, 0]), np.ones(3), 5)
    with pytest.raises(NotEstimable, match="nobody was followed up to the horizon"):
        short.risk()
    assert_allclose(short.curve(np.array([0, 3, 4]))[:, 0], [0, 1 / 3, np.nan])
    with pytest.raises(NotEstimable, match="missing or negative"):
        FollowUp(np.array([-1.0]), np.array([1]), np.ones(1), 5)
    for measure in MEASURES:
        for kept in (STATUS == 0, STATUS < 0):
            those = FollowUp(FOLLOWED["alone"].time[kept], STATUS[kept], ONES[kept], HORIZON)
            if measure not in (accuracy.brier, observed_over_expected) or not kept.any():
                with pytest.raises(NotEstimable):
                    measure(RISK[kept], those)

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from oncomart.stats import calibration
from oncomart.stats.descriptive import quantile_groups
from oncomart.stats.types import NotEstimable


@pytest.fixture(params=["rows", "patterns"])
def judged(request, made_up):
    risk, y = made_up["risk"], made_up["y"]
    if request.param == "rows":
        return risk, y, 1 - y
    distinct, pattern = np.unique(np.append(risk, [0, 1]), return_inverse=True)
    return distinct, *(np.bincount(pattern[:-2], rows, len(distinct)) for rows in (y, 1 - y))


def test_summaries_match_r(judged, r):
    wanted = r["calibration"]
    assert_allclose(calibration.brier(*judged), wanted["brier"])
    assert_allclose(calibration.Calibration(*judged).slope(), wanted["slope"], rtol=1e-6)
    assert_allclose(calibration.Calibration(*judged).intercept(), wanted["intercept"], rtol=1e-6)
    ratio = calibration.Calibration(*judged).observed_over_expected()
    assert_allclose(ratio.value, wanted["observed_over_expected"])
    assert ratio.low < ratio.value < ratio.high


def test_groups_and_hosmer_lemeshow_match_r(judged, r):
    risk, totals = judged[0], judged[1] + judged[2]
    group = quantile_groups(risk, totals, 10)
    assert np.bincount(group, totals).tolist() == r["calibration"]["group_sizes"]
    assert (np.diff(group[np.argsort(risk)]) >= 0).all()
    for fitted, df in ((True, 8), (False, 10)):
        test = calibration.hosmer_lemeshow(*judged, fitted=fitted)
        assert_allclose(test[:2], [r["calibration"]["hosmer_lemeshow"], df])


def test_the_smooth_curve_matches_r(judged, r):
    curve = calibration.Calibration(*judged).curve()
    assert_allclose(curve.observed[[0, -1]], r["calibration"]["curve_ends"], rtol=1e-6)
    assert_allclose(curve.low[[0, -1]], r["calibration"]["curve_lows"], rtol=1e-5)


def test_the_clustered_slope_matches_r(made_up, r):
    y, patient = made_up["y"], made_up["patient"].astype(int)
    slope = calibration.Calibration(made_up["risk"], y, 1 - y, cluster=patient).slope()
    assert_allclose(slope, r["calibration"]["clustered_slope"], rtol=1e-6)


def test_tied_risks_stay_in_one_group():
    risk = np.repeat([0.1, 0.3, 0.6], 20)
    y = np.concatenate([np.arange(20) < events for events in (2, 6, 12)]) * 1
    assert calibration.hosmer_lemeshow(risk, y, 1 - y, fitted=True) == pytest.approx((0, 1, 1))
    curve = calibration.Calibration(risk, y, 1 - y).curve()
    assert_allclose(curve.observed, curve.risk)


def test_two_risks_give_a_straight_curve_but_no_fitted_test():
    judged = np.array([0.1, 0.4]), np.array([10, 40]), np.array([90, 60])
    curve = calibration.Calibration(*judged).curve()
    assert_allclose(curve.observed, curve.risk)
    with pytest.raises(NotEstimable, match="fewer than three"):
        calibration.hosmer_lemeshow(*judged, fitted=True)


def test_a_constant_or_separating_risk_has_no_slope():
    y = np.array([0, 0, 1, 1])
    with pytest.raises(NotEstimable, match="same predicted risk"):
        calibration.Calibration(np.full(4, 0.3), y, 1 - y).slope()
    with pytest.raises(NotEstimable, match="infinite"):
        calibration.Calibration(np.array([0, 0.2, 0.6, 1]), y, 1 - y).slope()


def test_intervals_cover():
    random, covered = np.random.default_rng(5), []
    for _ in range(500):
        risk = expit(random.normal(-2, 1, 600))
        y = 1 * (random.random(600) < risk)
        estimates = (
            (calibration.Calibration(risk, y, 1 - y).slope(), 1),
            (calibration.Calibration(risk, y, 1 - y).intercept(), 0),
            (calibration.Calibration(risk, y, 1 - y).observed_over_expected(), 1),
        )
        covered.append([low < truth < high for (_, low, high), truth in estimates])
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.03)

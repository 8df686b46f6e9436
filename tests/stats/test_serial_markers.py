import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri

from oncomart.stats import serial_markers
from oncomart.stats.fitting.regression import fit_logistic
from oncomart.stats.types import NotEstimable

INVENTED = serial_markers.Baseline(mu=2.4, tau2=0.20, sigma2=0.05)


def test_the_worked_example():
    history = np.array([2, 0]), np.array([np.log([10, 12]).mean(), np.nan])
    at_0, at_1 = (serial_markers.peb_z(INVENTED, np.full(2, v), *history) for v in (0.0, 1.0))
    sd = 1 / (at_1 - at_0)
    expected = -at_0 * sd
    assert_allclose([expected[0], sd[0]], [2.394441, 0.268742], atol=1e-6)
    limits = np.exp(expected + ndtri(0.99) * sd)
    assert limits.round(2).tolist() == [20.48, 35.27]


def test_unbalanced_data_give_back_the_parameters_and_the_specificity():
    random, people = np.random.default_rng(6), 40_000
    results, own = random.integers(1, 7, people), random.normal(2.4, 0.20**0.5, people)
    person = np.repeat(np.arange(people), results)
    values = random.normal(own[person], 0.05**0.5)
    means = np.bincount(person, values) / results
    squares = np.bincount(person, (values - means[person]) ** 2)
    baseline = serial_markers.fit_baseline(results, means, squares)
    assert_allclose(baseline, INVENTED, rtol=0.02)
    z = serial_markers.peb_z(baseline, random.normal(own, 0.05**0.5), results, means)
    assert np.mean(z > ndtri(0.98)) == pytest.approx(0.02, abs=0.003)


def test_single_results_give_no_baseline():
    with pytest.raises(NotEstimable, match="repeated results"):
        serial_markers.fit_baseline(np.ones(3), np.array([1.0, 2, 3]), np.zeros(3))


def test_the_shift_undoes_case_control_sampling():
    x, population = np.array([[1.0, 0], [1, 1]]), np.array([[9_000, 30], [1_000, 70]])
    sample = population // [100, 1]
    shift = serial_markers.shift_to_prevalence(100 / 200, 100 / 10_100)
    corrected = fit_logistic(x, sample).coefficients + np.array([[shift], [0]])
    assert_allclose(corrected, fit_logistic(x, population).coefficients)

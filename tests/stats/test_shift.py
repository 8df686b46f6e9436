import numpy as np
import pytest
from scipy import stats

from oncomart.monitoring import drift
from oncomart.stats.shift import shift_between
from oncomart.stats.types import NotEstimable


def test_the_shift_agrees_with_a_worked_case_and_scipy():
    found = shift_between(np.array([50, 30, 20]), np.array([20, 30, 50]))
    assert found.stability_index == pytest.approx(2 * 0.3 * np.log(2.5))
    assert found.p_value == pytest.approx(stats.chi2_contingency([[50, 30, 20], [20, 30, 50]])[1])
    with pytest.raises(NotEstimable):
        shift_between(np.array([50, 50]), np.array([4, 5]))


@pytest.mark.parametrize(
    ("values", "reference", "recent"),
    [
        ([0, 1, 2], [950, 30, 20], [140, 30, 30]),  # nearly all at the lowest value
        ([0, 1, 2], [20, 30, 950], [30, 30, 140]),
        ([1, 2, np.nan], [500, 490, 10], [60, 60, 80]),  # a column goes missing
        ([1, 2, 30], [500, 500, 0], [0, 0, 200]),  # all beyond the reference's range
    ],
)
def test_ties_and_missing_values_do_not_hide_a_shift(values, reference, recent):
    found = shift_between(np.array(reference), np.array(recent), values=np.array(values, float))
    assert found.stability_index > drift.LARGE_INDEX and found.p_value < drift.BEYOND_CHANCE


@pytest.mark.parametrize("size", [12, 40, 200])
def test_p_values_hold_their_level_on_samples_from_one_source(size):
    random = np.random.default_rng(size)
    values = np.arange(60.0)
    shares = random.dirichlet(np.ones(60) / 2)
    p_values = np.array(
        [
            shift_between(*random.multinomial([1500, size], shares), values=values).p_value
            for _ in range(500)
        ]
    )
    assert 0.02 < (p_values < 0.05).mean() < 0.08 and p_values.min() > drift.BEYOND_CHANCE

import pytest

from oncomart.stats.sample_size import events_needed, events_needed_by_horizon
from oncomart.stats.types import NotEstimable


def test_riley_et_als_example_of_24_parameters():
    """A Cox-Snell R² of 0.288 at a prevalence of 0.174, where the greatest is 0.6032."""
    rows, events = events_needed(24, 0.174, cox_snell_r2=0.288)
    assert (rows, events, round(events / 24, 1)) == (662, 116, 4.8)


def test_a_tiny_model_still_needs_a_precise_overall_risk():
    assert events_needed(1, 0.5).rows == 385


def test_the_rarer_outcome_counts():
    assert events_needed(10, 0.8)[:2] == events_needed(10, 0.2)[:2] == (898, 180)
    with pytest.raises(NotEstimable):
        events_needed(10, 0)


def test_riley_et_als_example_of_a_time_to_an_event():
    """30 parameters, 0.065 events a year, 2.07 years' mean follow-up, and a horizon of 2."""
    found = events_needed_by_horizon(30, 0.065 * 2.07, 2.07 / 2, cox_snell_r2=0.051)
    assert (found.rows, round(found.events / 30, 2)) == (5143, 23.07)


def test_an_r2_that_no_model_can_reach_is_named():
    with pytest.raises(NotEstimable, match=r"anticipated_r2 is 0.2, .* above 0.11"):
        events_needed(5, 0.01, cox_snell_r2=0.2)

import pytest

from oncomart.stats.sample_size import events_needed
from oncomart.stats.types import NotEstimable


def test_riley_et_als_example_of_24_parameters():
    """A Cox-Snell R² of 0.288 at a prevalence of 0.174, where the greatest is 0.6032."""
    rows, events, per_parameter = events_needed(24, 0.174, nagelkerke_r2=0.288 / 0.60322)
    assert (rows, events, round(per_parameter, 1)) == (662, 116, 4.8)


def test_a_tiny_model_still_needs_a_precise_overall_risk():
    assert events_needed(1, 0.5).rows == 385


def test_the_rarer_outcome_counts():
    assert events_needed(10, 0.8)[:2] == events_needed(10, 0.2)[:2] == (898, 180)
    with pytest.raises(NotEstimable):
        events_needed(10, 0)

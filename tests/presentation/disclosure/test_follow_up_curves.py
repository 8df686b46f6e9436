from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oncomart.presentation.disclosure.follow_up_curves import protect_curves
from oncomart.presentation.numbers import tabled_times
from oncomart.presentation.rows import Rows
from tests.presentation.disclosure.test_disclosure import TEN, is_small


def curves(groups):
    """Each group has its events and its losses in each interval, and 200 who stay to the end."""
    rows = Rows()
    for name, steps in enumerate(groups, 1):
        left, free = 200 + int(np.sum(steps)), 1.0
        for time, (events, lost) in enumerate([(0, 0), *steps]):
            free, left = free * (1 - events / left), left - events - lost
            counts = {"events": events, "censored": lost, "at_risk": left}
            rows.append({"risk_group": str(name), "time": time, "risk": 1 - free, **counts})
    return rows


STEPS = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 7)), min_size=10, max_size=10)


@given(st.lists(STEPS, min_size=2, max_size=4))
def test_no_step_or_fall_in_the_number_at_risk_is_a_few_patients(groups):
    stored = curves(groups)
    shown = protect_curves(stored, TEN, lambda *_: True)
    assert not shown.having("events")
    for name, rows in shown.by("risk_group").items():
        for a, b in combinations(rows, 2):
            events, lost = np.sum(groups[int(name) - 1][a["time"] : b["time"]], axis=0)
            assert not is_small(events)
            assert None in (a["at_risk"], b["at_risk"]) or not is_small(lost)
    hidden = [row for row in stored if row["risk_group"] not in shown.distinct("risk_group")]
    assert not (shown and is_small(sum(row["events"] for row in hidden)))


def test_large_groups_keep_their_curves_unless_their_edge_is_near_a_threshold():
    stored = curves([[(12, 11)] * 5] * 4)
    shown = protect_curves(stored, TEN, lambda *_: True)
    assert sorted(row["at_risk"] for row in shown) == sorted(row["at_risk"] for row in stored)
    answers = iter([False, True, True])
    shown = protect_curves(stored, TEN, lambda *_: next(answers))
    assert sorted(shown.distinct("risk_group")) == ["1", "2"]


def test_numbers_at_risk_are_tabled_at_round_times():
    assert tabled_times([t / 4 for t in range(21)]) == [0, 1, 2, 3, 4, 5]
    assert tabled_times([0, 1, 2]) == [0, 1, 2]
    assert tabled_times(list(range(14))) == [0, 3, 6, 9, 12, 13]

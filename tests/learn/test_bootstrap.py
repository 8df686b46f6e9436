"""Draws that are fitted together give what they give one at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oncomart.learn.bootstrap import Bootstrap, Resampler
from tests.followed import PATIENT, ROWS, STATUS

SICK = STATUS == 1
GAPPY = np.where(np.arange(400) % 7, ROWS["marker"], np.nan)
RARE = np.isin(
    np.arange(400), [*np.flatnonzero(SICK & (ROWS["months"] < 30))[:2], *np.flatnonzero(~SICK)[:2]]
)
PLAIN = {"age": ROWS["age"], "marker": ROWS["marker"]}


def gaps(found, cluster=None):
    """Those of 60 draws, the same from the whole recipe, and how many draws needed that."""
    resampler = Resampler(found.trainer, found.counts, cluster)
    quick, slow = (
        Bootstrap(found.trainer, resampler, found.model, np.array([[0.0], [1]]), 1) for _ in "ab"
    )
    vars(slow)["_together"] = None
    wanted, fit, calls = slow.gaps(range(60)), found.trainer.fit, []
    found.trainer.fit = lambda *args, **options: calls.append(1) or fit(*args, **options)
    return quick.gaps(range(60)), wanted, len(calls)


@pytest.mark.parametrize(("cluster", "timed"), [(None, False), (PATIENT, False), (None, True)])
@pytest.mark.parametrize(
    ("rows", "uses", "recipe", "left_over"),
    [
        (PLAIN, {}, {}, range(3)),
        (PLAIN, {"age": {"bands": [60, 70]}, "marker": {"bands": [3]}}, {}, range(6)),
        (
            PLAIN,
            {"marker": {"spline": [1, 3, 6]}},
            {"interactions": [["age", "marker"]]},
            range(20),
        ),
        ({"marker": GAPPY}, {"marker": {"missing": "level"}}, {}, range(20)),
        (PLAIN | {"rare": RARE}, {}, {}, range(5, 40)),  # which many draws separate or lack
        ({"marker": GAPPY}, {}, {}, [60]),
        (PLAIN, {"age": {"spline": 3}}, {}, [60]),
        (PLAIN, {}, {"selection": "backward"}, [60]),
    ],
)
def test_the_quick_path_changes_no_figure(train, rows, uses, recipe, left_over, cluster, timed):
    if timed:
        time = {"time": np.minimum(ROWS["months"], 30), "horizon": 30}
        recipe = {**recipe, "family": "cox", "data": time}
    found, wanted, one_at_a_time = gaps(
        train(rows, SICK & (ROWS["months"] <= 30) if timed else SICK, uses, **recipe), cluster
    )
    assert_allclose(found, wanted, atol=2e-3 if timed else 3e-4)
    assert one_at_a_time in left_over

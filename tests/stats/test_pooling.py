import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from oncomart.stats.inference import Z_95
from oncomart.stats.pooling import can_pool, pool, random_effects
from oncomart.stats.types import Estimate, NotEstimable

METAFOR = json.loads((Path(__file__).parent / "answers" / "pooling.json").read_bytes())


@pytest.mark.parametrize("case", METAFOR, ids=lambda case: str(len(case["values"])))
def test_it_equals_metafor(case):
    found = random_effects(np.array(case["values"]), np.array(case["variances"]))
    assert found == pytest.approx(case["pooled"], abs=1e-6)


def test_each_figure_is_pooled_on_its_own_scale():
    case = METAFOR[3]
    values, margins = np.array(case["values"]), Z_95 * np.sqrt(case["variances"])
    aucs = expit(values)
    spread = margins * aucs * (1 - aucs)
    for metric, back, rows in [
        ("auc", expit, (aucs, aucs - spread, aucs + spread)),
        ("observed_over_expected", np.exp, np.exp([values, values - margins, values + margins])),
        ("calibration_slope", np.asarray, (values, values - margins, values + margins)),
    ]:
        found = pool(metric, [Estimate(*row) for row in zip(*rows, strict=True)])
        assert found == pytest.approx([*back(case["pooled"][:5]), case["pooled"][5]], abs=1e-6)


def test_what_cannot_be_pooled():
    assert can_pool("auc", Estimate(0.98, 0.94, 1.0))
    assert not can_pool("auc", Estimate(1.0, 0.9, 1.0))
    assert not can_pool("auc", Estimate(0.7))
    assert not can_pool("observed_over_expected", Estimate(0.0, 0.0, 0.4))
    with pytest.raises(NotEstimable):
        pool("auc", [Estimate(0.7, 0.6, 0.8)])


@given(st.lists(st.tuples(st.floats(-3, 3), st.floats(1e-4, 2)), min_size=2, max_size=8))
def test_the_order_is_nothing_and_a_new_hospital_is_less_certain_than_the_mean(hospitals):
    values, variances = np.array(hospitals).T
    found = random_effects(values, variances)
    assert found == pytest.approx(random_effects(values[::-1], variances[::-1]), abs=1e-4)
    assert found.prediction_low <= found.ci_low <= found.value <= found.ci_high
    assert values.min() - 1e-9 <= found.value <= values.max() + 1e-9

"""Units, origins, ties and redundancy change nothing that they should not."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from oncomart.learn import estimates

RANDOM = np.random.default_rng(1)
AGE, MARKER = RANDOM.integers(45, 86, 600) * 1.0, RANDOM.lognormal(1, 0.6, 600).round(1)
ARM = RANDOM.integers(0, 2, 600) * 1.0
SICK = RANDOM.random(600) < expit(-6 + 0.06 * AGE + 0.3 * MARKER + ARM)
GAPPY = np.where(np.arange(600) % 9, AGE, np.nan)
MOVES = [(1e9, 0), (1e-9, 0), (1, 3e9), (7, -1e12), (0.5, 300)]


def p_values(found):
    return [row.p_value for row in estimates.ratios(found.model, found.columns, np.ones(600))]


@pytest.mark.parametrize(("scale", "shift"), MOVES)
@pytest.mark.parametrize("use", [{}, {"spline": 4}, {"bands": "quartiles"}, {"missing": "level"}])
def test_a_unit_or_an_origin_changes_no_risk_interval_or_p_value(train, use, scale, shift):
    plain, moved = (
        train({"age": age, "marker": MARKER}, SICK, {"age": use})
        for age in (GAPPY, GAPPY * scale + shift)
    )
    wanted, found = (each.stored().outputs(each.columns) for each in (plain, moved))
    for name in wanted:
        assert_allclose(found[name], wanted[name], atol=1e-6)
    assert_allclose(p_values(moved), p_values(plain), rtol=1e-4)
    assert len(set(levels := moved.model.terms[0].levels)) == len(levels)


def test_the_reported_equation_takes_a_far_predictor_as_it_is(train):
    found = train({"age": GAPPY + 1e6}, SICK, {"age": {"missing": "level"}})
    intercept, slope, missing = (row.coefficient for row in estimates.coefficients(found.model))
    by_hand = intercept + np.where(np.isnan(GAPPY), missing, slope * (GAPPY + 1e6))
    assert_allclose(expit(by_hand), found.risk, atol=1e-8)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("zeros", [0.6, 0.8, 0.95])
@pytest.mark.parametrize(
    "use",
    [
        {"bands": "quartiles"},
        {"bands": "quartiles", "closed": "right"},
        {"spline": 3},
        {"spline": 5},
    ],
)
def test_a_count_that_is_mostly_zero_stays(train, use, zeros, sign):
    random = np.random.default_rng(2)
    count = (random.random(3_000) > zeros) * random.integers(1, 9, 3_000)
    sick = random.random(3_000) < np.where(count, 0.6, 0.1)
    found = train({"count": sign * 1.0 * count}, sick, {"count": use})
    (term,) = found.model.terms
    assert len(term.knots) == use.get("spline", 0)
    assert found.risk[count == 0] == pytest.approx(0.1, abs=0.03)
    assert all(row.ratio for row in estimates.ratios(found.model, found.columns, np.ones(3_000)))
    found.stored()


GROUP = np.repeat([0, 1, 2], 400)
REDUNDANT = {"first": GROUP == 0, "second": GROUP == 1, "third": GROUP == 2}


def with_risks(*risks):
    return np.concatenate([np.arange(400) < 400 * risk for risk in risks])


@pytest.mark.parametrize("order", list(permutations(REDUNDANT)))
@pytest.mark.parametrize("selection", ["forward", "backward"])
def test_redundancy_is_judged_within_the_model(train, selection, order):
    rows = {name: REDUNDANT[name] for name in order}
    found = train(rows, with_risks(0.1, 0.5, 0.3), selection=selection)
    assert_allclose(found.risk[::400], [0.1, 0.5, 0.3])
    assert len(found.model.terms) == found.model.parameters == 2
    found = train(rows, with_risks(0.2, 0.2, 0.5), selection=selection)
    assert [term.name for term in found.model.terms] == ["third"]


@pytest.mark.parametrize("recipe", [{"selection": "forward"}, {"selection": "backward"}])
def test_a_flag_that_repeats_one_level_can_stand_for_its_category(train, recipe):
    rows = {"group": np.array(["a", "b", "c"])[GROUP], "third": GROUP == 2}
    for risks, kept in [((0.2, 0.2, 0.5), "third"), ((0.1, 0.3, 0.6), "group")]:
        found = train(rows, with_risks(*risks), **recipe)
        assert [term.name for term in found.model.terms] == [kept]
        assert_allclose(found.risk[::400], risks)


def test_screening_sees_a_predictor_that_screened_out_ones_determine(train):
    found = train(REDUNDANT, with_risks(0.2, 0.2, 0.26), screen=0.05)
    assert [term.name for term in found.model.terms] == ["third"]

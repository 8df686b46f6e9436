import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from oncomart.stats import descriptive, splines
from oncomart.stats.types import NotEstimable


def grouped(values, classes):
    """Patterns, and one with a missing value that must change nothing."""
    distinct, pattern = np.unique(values, return_inverse=True)
    counts = np.zeros((len(distinct) + 1, int(classes.max()) + 1), dtype=int)
    np.add.at(counts, (pattern, classes.astype(int)), 1)
    counts[-1] = 9
    return np.append(distinct, np.nan), counts


def test_summaries_and_tests_match_r(made_up, r):
    wanted = r["descriptive"]
    marker, counts = grouped(made_up["marker"], made_up["y"])
    found = descriptive.quantiles(marker, counts.sum(1), [0, 0.025, 0.25, 0.5, 0.9, 1])
    assert_allclose(found, wanted["quantiles"])
    assert_allclose(descriptive.mean_and_sd(marker, counts.sum(1)), wanted["mean_and_sd"])
    assert_allclose(descriptive.t_test(marker, counts), wanted["t"])
    assert_allclose(descriptive.anova(*grouped(made_up["age"], made_up["grade"])), wanted["anova"])
    table = grouped(made_up["flag"], made_up["grade"])[1][:-1]
    assert_allclose(descriptive.chi_square(np.pad(table, 1)), wanted["chi_square"])


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.integers(0, 5)), max_size=10), st.floats(0, 1))
def test_quantiles_are_those_of_the_rows(patterns, probability):
    values, counts = map(np.array, zip((1.0, 1), *patterns, strict=True))
    wanted = np.quantile(np.repeat(values, counts), [probability])
    assert_allclose(descriptive.quantiles(values, counts, [probability]), wanted, atol=1e-8)


def test_what_does_not_vary_is_not_tested():
    constant, counts = np.full(3, 0.1), np.array([[3, 1], [4, 7], [1, 3]])
    assert descriptive.mean_and_sd(constant, np.array([0, 1, 0])) == (0.1, None)
    for test in (descriptive.t_test, descriptive.anova):
        with pytest.raises(NotEstimable, match="vary"):
            test(constant, counts)
    with pytest.raises(NotEstimable, match="two levels"):
        descriptive.chi_square(np.array([[3, 4], [0, 0]]))
    with pytest.raises(NotEstimable, match="no values"):
        descriptive.quantiles(constant, np.zeros(3), [0.5])


@pytest.mark.parametrize("k", range(3, 8))
def test_splines_match_rms(made_up, r, k):
    knots = splines.default_knots(*np.unique(made_up["marker"], return_counts=True), k)
    assert_allclose(knots, r["splines"][k - 3]["knots"], rtol=1e-4)
    basis = splines.restricted_cubic_basis(np.array([0, 3, 6.5, 50]), r["splines"][k - 3]["knots"])
    assert_allclose(basis, r["splines"][k - 3]["basis"], atol=1e-9)


def test_a_flag_has_no_spline():
    with pytest.raises(NotEstimable, match="too few distinct"):
        splines.default_knots(np.array([0.0, 1]), np.array([70, 30]), 4)

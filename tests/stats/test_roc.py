import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, ndtr
from sklearn.metrics import average_precision_score

from oncomart.stats import roc
from oncomart.stats.inference import Z_95
from oncomart.stats.types import NotEstimable

SCORES = st.sampled_from([-np.inf, -1.0, 0.0, 0.002, 0.0021, 5.0, np.inf])
PATTERNS = st.lists(st.tuples(SCORES, st.integers(0, 4), st.integers(0, 4)), max_size=12)


def test_delong_matches_proc(made_up, r):
    y = made_up["y"]
    assert_allclose(roc.auc_interval(made_up["marker"], y, 1 - y), r["roc"]["auc"])
    paired = roc.compare_aucs(made_up["risk"], made_up["marker"], y, 1 - y)
    assert_allclose(paired[1:], [r["roc"]["z"], r["roc"]["p"]])


def test_ties_count_half_and_the_direction_is_never_flipped():
    score, events, nonevents = np.array([0.2, 0.5, 0.9]), np.array([1, 1, 1]), np.array([2, 1, 0])
    area, low, high = roc.auc_interval(score, events, nonevents)
    assert_allclose([area, ((area - low) / Z_95) ** 2, high], [13 / 18, 17 / 324, 1])
    assert_allclose(roc.auc(-score, events, nonevents), 5 / 18)


def test_near_certain_risks_stay_apart_and_a_perfect_auc_has_no_interval():
    risk, y = expit(np.array([18.0, 19, 20, 21])), np.array([0, 0, 1, 1])
    assert roc.auc_interval(risk, y, 1 - y) == (1, None, None)


def test_the_curve_has_every_distinct_risk_however_small():
    risk = np.array([0.0021, 0.002, 0.0023, 0.002, 0.5])
    curve = roc.roc_curve(risk, np.array([1, 0, 2, 1, 0]), np.array([5, 9, 1, 2, 0]))
    assert np.array(curve).tolist() == [[0.0023, 0.0021, 0.002], [2, 3, 4], [1, 6, 17]]


@given(PATTERNS)
def test_patterns_give_what_all_pairs_of_rows_give(patterns):
    score, events, nonevents = map(np.array, zip((0.0, 2, 2), *patterns, strict=True))
    cases, controls = np.repeat(score, events), np.repeat(score, nonevents)
    shares = [np.mean(op(cases[:, None], controls)) for op in (np.greater, np.less, np.equal)]
    assert_allclose(roc.concordance(score, events, nonevents), shares)
    assert_allclose(roc.auc(score, events, nonevents), shares[0] + shares[2] / 2)
    rows, y = np.append(cases, controls), np.repeat([1, 0], [len(cases), len(controls)])
    assert roc.auc_interval(score, events, nonevents) == pytest.approx(
        roc.auc_interval(rows, y, 1 - y)
    )
    assert_allclose(
        roc.average_precision(score, events, nonevents),
        average_precision_score(y, np.clip(rows, -9, 9)),
    )


def test_a_billion_rows_do_not_overflow():
    events, nonevents = np.array([1, 3]) * 4 * 10**9, np.array([3, 1]) * 4 * 10**9
    assert roc.auc_interval(np.array([0.0, 1]), events, nonevents) == pytest.approx(
        (0.75, 0.75, 0.75), abs=1e-5
    )


def test_copies_of_a_patient_add_no_precision(made_up):
    y, patient = made_up["y"], np.arange(len(made_up))
    risk, marker = made_up["risk"], made_up["marker"]
    assert_allclose(
        roc.auc_interval(risk, 5 * y, 5 - 5 * y, cluster=patient), roc.auc_interval(risk, y, 1 - y)
    )
    assert_allclose(
        roc.compare_aucs(risk, marker, 5 * y, 5 - 5 * y, cluster=patient),
        roc.compare_aucs(risk, marker, y, 1 - y),
    )


def test_intervals_cover_and_need_clusters_when_patients_repeat():
    random, truth, covered = np.random.default_rng(3), ndtr(1 / np.sqrt(2)), []
    patient = np.repeat(np.arange(150), 4)
    for _ in range(500):
        y = 1 * (random.normal(size=150)[patient] + 0.5 * random.normal(size=600) > 0.5)
        alone = y + random.normal(size=600)
        shared = y + 0.9 * random.normal(size=150)[patient] + 0.19**0.5 * random.normal(size=600)
        intervals = (
            roc.auc_interval(alone, y, 1 - y),
            roc.auc_interval(shared, y, 1 - y, cluster=patient),
            roc.auc_interval(shared, y, 1 - y),
        )
        covered.append([low < truth < high for _, low, high in intervals])
    independent, clustered, naive = np.mean(covered, axis=0)
    assert 0.92 < independent < 0.975
    assert 0.92 < clustered < 0.975
    assert naive < 0.85


def test_equal_rankings_do_not_differ(made_up):
    y = made_up["y"]
    assert roc.compare_aucs(made_up["marker"], np.log(made_up["marker"]), y, 1 - y) == (0, 0, 1)


def test_what_has_no_auc_says_why():
    with pytest.raises(NotEstimable, match="with and without"):
        roc.auc(np.array([0.1, 0.2]), np.array([0, 0]), np.array([3, 1]))
    with pytest.raises(NotEstimable, match="with and without"):
        roc.auc(*np.empty((3, 0)))
    with pytest.raises(NotEstimable, match="missing"):
        roc.auc(np.array([0.1, np.nan]), np.array([1, 1]), np.array([3, 1]))

"""The shipped CA-125 study, on the demo's synthetic women."""

import numpy as np
import pytest
from scipy.stats import binomtest

from oncomart.release.reader import open_release
from oncomart.scoring.marker_series import read_tests
from oncomart.studies.registry import model_versions
from oncomart.studies.validation import marker_rules

STUDY = "study = 'ovarian_ca125'"
SETTINGS = {
    "marker_cutoff": 35,
    "velocity_cutoff": 2,
    "probability_cutoff": 0.5,
    "baseline_z": None,
}


@pytest.mark.parametrize(
    ("earlier", "velocity", "risk", "positive"),
    [
        (35, 0.1, 0.0, True),
        (35, 0, 0.49, False),
        (35, 0, 0.5, True),
        (34.9, 2, 0.0, True),
        (34.9, 1.9, 0.49, False),
        (34.9, 1.9, 0.5, True),
        (34.9, 0, 0.99, False),
    ],
)
def test_the_four_conditions_at_their_edges(earlier, velocity, risk, positive):
    columns = {"previous_value": np.array([earlier]), "velocity_per_month": np.array([velocity])}
    under = marker_rules.condition(columns, 35, 2)
    assert (marker_rules.four_condition_score(under, np.array([risk]))[0] >= 0.5) == positive


def later(value, velocity):
    return {"day": 335, "value": value, "previous_value": 50, "velocity_per_month": velocity}


def test_a_series_shows_which_condition_fired():
    first, second = read_tests([{"day": 0, "value": 50}, later(355, 27.7)], None, SETTINGS)
    assert (first.above_cutoff, first.rule_positive) == (True, None)
    assert second.condition == marker_rules.CONDITIONS[0]


def test_a_condition_that_needs_a_risk_is_not_guessed():
    assert read_tests([later(40, -0.9)], None, SETTINGS)[0].rule_positive is None


def test_the_personal_baseline_gives_the_worked_threshold():
    baseline = {"baseline_mu": 2.4, "baseline_tau2": 0.2, "baseline_sigma2": 0.05}
    settings = {**SETTINGS, **baseline, "baseline_z": 2.3263479}
    for value, wanted in ((20.47, False), (20.49, True)):
        earlier = {"earlier_count": 2, "earlier_log_mean": np.log([10, 12]).mean()}
        assert read_tests([later(value, 0) | earlier], None, settings)[0].above_baseline is wanted


@pytest.fixture(scope="module")
def query(demo_workspace):
    with open_release(demo_workspace).connect() as connection:
        yield lambda sql: connection.execute(sql).df()


@pytest.fixture(scope="module")
def cohort(query):
    return query("""
        from marts.marker_tests semi join (from scores.current where probability is not null
            and study = 'ovarian_ca125') as scored on test_id = scored.record_id
        where cancer is not null and test_date <= (
            select as_of::date - 455 from results.studies where study = 'ovarian_ca125')""")


@pytest.mark.slow
def test_rules_are_compared_at_equal_specificity(query, cohort):
    rules = query(f"from results.screening where {STUDY} and model = 'every_pair'")
    target = rules[rules.setting == "target specificity"]
    assert len(target) == 5
    assert list(target.specificity) == pytest.approx([0.98] * 5, abs=0.002)
    assert list(target.rule[target.is_reconstruction]) == ["four_conditions"]
    fixed = rules[(rules.rule == "single_cutoff") & (rules.cutoff == 35)].iloc[0]
    high, cancer = cohort.value >= 35, cohort.cancer.astype(bool)
    assert (fixed.tp, fixed.fp) == ((high & cancer).sum(), (high & ~cancer).sum())
    assert fixed.cancers_found == cohort.patient_id[high & cancer].nunique()
    assert fixed.lead_time_days >= cohort.days_to_diagnosis[high & cancer].mean()
    stages = query(f"from results.screening_stages where {STUDY} and model = 'every_pair'")
    assert set(stages.groupby(["rule", "setting"]).cancers.sum()) == {fixed.cancers}


@pytest.mark.slow
def test_the_last_pair_model_is_reported_and_never_scores(query, demo_workspace):
    models = query(f"from results.models where {STUDY}").set_index("model")
    assert not models.can_score["last_pair"]
    assert models.events["last_pair"] >= 0.95 * models.events["every_pair"]
    assert model_versions.live(demo_workspace, "ovarian_ca125").model.startswith("every_pair")
    where = f"{STUDY} and model = 'last_pair' and evaluation = 'apparent'"
    tests = query(f"from results.tests where {where}").set_index("test")
    assert set(tests.index) == {"likelihood_ratio", "score", "wald", "hosmer_lemeshow"}
    figures = query(f"from results.metrics where {where}").set_index("metric").value
    assert figures.concordant + figures.tied / 2 == pytest.approx(figures.auc)
    chi_square = tests.statistic["likelihood_ratio"]
    assert figures.heuristic_shrinkage == pytest.approx((chi_square - 5) / chi_square)


@pytest.mark.slow
def test_the_shipped_registry_study_is_caught_leaking(query, oncomart, demo_workspace):
    assert not query("from results.models where study = 'registry_prostate'").can_look_up.any()
    assert query("from scores.current where study = 'registry_prostate'").empty
    refused = oncomart(
        "predict", "registry_prostate/network", "age_years=60", "-w", demo_workspace.root, code=2
    )
    assert "gleason_score" in refused.stderr


@pytest.mark.slow
def test_two_rules_are_compared_on_the_same_women(query):
    pairs = query(f"from results.screening_pairs where {STUDY}")
    found = query(f"from results.screening where {STUDY}").set_index(["model", "setting", "rule"])
    assert len(pairs)
    for pair in pairs.itertuples():
        own = found.cancers_found.sort_index()[pair.model, pair.setting]
        assert pair.only_a - pair.only_b == own[pair.rule_a] - own[pair.rule_b]
        differing = pair.only_a + pair.only_b
        wanted = binomtest(pair.only_a, differing).pvalue if differing else 1
        assert pair.p_value == pytest.approx(wanted)

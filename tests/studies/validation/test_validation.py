"""Validation must never let a model be judged on what it learned from."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.metrics import roc_auc_score

from tests.lab import PREDICTORS, Lab, cohort

PEOPLE = cohort(1200).assign(day=[date(2020, 1, 1) + timedelta(days=i) for i in range(1200)])
FORMULA = "sick ~ age + np.log2(psa) + dre + group"
SETTINGS = {
    "site": "site",
    "date": "day",
    "subgroups": ["group"],
    "severity": "group",
    "rule": {"label": "PSA above 4", "where": "psa > 4"},
    "combinations": [{"label": "PSA", "where": "psa > 4"}, {"label": "DRE", "where": "dre"}],
    "threshold": {"sensitivity": 0.9},
    "models": {
        "full": {},
        "age_alone": {"predictors": ["age"]},
        "cart": {"family": "tree", "options": {"max_depth": 3, "min_leaf": 20, "complexity": 0}},
    },
    "validation": {"bootstrap": 30},
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("validated")).put(PEOPLE).study(**SETTINGS).run()


def held_out_auc(held):
    fit = smf.logit(FORMULA, PEOPLE[~held].astype({"sick": float})).fit(disp=0)
    return roc_auc_score(PEOPLE.sick[held].astype(int), fit.predict(PEOPLE[held]).round(12))


def test_each_site_is_predicted_by_the_others(trained):
    found = trained.metric("auc", "site_held_out", subgroup="site=South")
    assert found == pytest.approx(held_out_auc(PEOPLE.site == "South"))


def test_the_latest_quarter_is_predicted_by_the_rest(trained):
    start = date.fromisoformat(trained.one("select temporal_from from results.studies"))
    assert (PEOPLE.day >= start).mean() == pytest.approx(0.25, abs=0.01)
    assert trained.metric("auc", "temporal") == pytest.approx(held_out_auc(PEOPLE.day >= start))


def test_results_do_not_depend_on_row_order(trained, lab):
    lab.put(PEOPLE.sample(frac=1, random_state=1)).study(**SETTINGS).run()
    for table in ("metrics", "cutoffs", "odds_ratios", "comparisons", "trees"):
        assert lab.rows(f"from results.{table}") == trained.rows(f"from results.{table}")


def test_a_required_sensitivity_is_met_where_chosen_and_judged_elsewhere(trained):
    found = trained.frame(
        "from results.cutoffs where model = 'full' and policy = 'study' and subgroup = 'all'"
    ).set_index("evaluation")
    assert 0.9 <= found.sensitivity["apparent"] < 0.905
    assert (
        found.sensitivity_low["cross_validated"] < 0.9 < found.sensitivity_high["cross_validated"]
    )
    assert trained.one("select threshold from results.live") == found.threshold["apparent"]


def test_decisions_add_up(trained):
    rule = trained.frame(
        "from results.decisions where model = 'clinical_rule' and subgroup = 'all'"
    ).iloc[0]
    assert rule.fn == (PEOPLE.sick & (PEOPLE.psa <= 4)).sum()
    assert rule.avoided == pytest.approx((PEOPLE.psa <= 4).mean())
    where = "model = 'full' and evaluation = 'apparent' and threshold = 0.2"
    row = trained.frame(f"from results.decisions where {where}").iloc[0]
    positive = smf.logit(FORMULA, PEOPLE.astype({"sick": float})).fit(disp=0).predict() >= 0.2
    assert (row.tp, row.fp) == ((positive & PEOPLE.sick).sum(), (positive & ~PEOPLE.sick).sum())
    assert row.net_benefit == pytest.approx((row.tp - row.fp / 4) / 1200)
    assert trained.one(f"select sum(missed_events) from results.missed where {where}") == row.fn


def test_table_one_and_detection_rates(trained):
    row = trained.frame(
        "from results.descriptives where variable = 'psa' and outcome_class = 'sick'"
    ).iloc[0]
    sick = PEOPLE.psa[PEOPLE.sick]
    assert (row["mean"], row.sd, row["median"]) == pytest.approx(
        (sick.mean(), sick.std(), sick.median())
    )
    rate = trained.one(
        "select rate from results.detection_rates where combination = 'PSA: yes; DRE: no'"
    )
    assert rate == pytest.approx(PEOPLE.sick[(PEOPLE.psa > 4) & ~PEOPLE.dre].mean())


def test_the_best_validated_model_is_proposed_with_its_reason(trained):
    ((model, reason),) = trained.rows("select proposed_model, choice_reason from results.studies")
    assert model == "full"
    assert f"{trained.metric('log_loss', 'cross_validated'):.4f}" in reason
    where = "model_a = 'full' and evaluation = 'cross_validated'"
    assert trained.one(
        f"select list(model_b) from results.comparisons where {where} and z > 2"
    ) == ["age_alone", "cart", "age", "psa", "dre"]


def test_on_noise_only_the_apparent_auc_is_fooled(lab):
    rng = np.random.default_rng(5)
    noise = pd.DataFrame(rng.normal(size=(200, 20)), columns=[f"x{i}" for i in range(20)])
    people = noise.assign(sick=rng.random(200) < 0.4).reset_index(names="record_id")
    models = {"full": {"selection": "backward", "stay": 0.157}}
    lab.put(people).study(
        predictors=dict.fromkeys(noise), models=models, validation={"bootstrap": 100}
    ).run()
    apparent = lab.metric("auc", "apparent")
    assert apparent > 0.62
    assert lab.metric("auc", "cross_validated") == pytest.approx(0.5, abs=0.07)
    assert lab.metric("auc", "optimism_corrected") < min(0.58, apparent - 0.08)
    assert not lab.one("select passed from results.checks where check_name = 'events'")


def test_selection_keeps_whole_true_predictors(lab):
    people = cohort(4000, seed=2).assign(noise=np.random.default_rng(10).normal(size=4000))
    models = {
        "forward": {"screen": 0.1, "selection": "forward"},
        "backward": {"selection": "backward"},
    }
    lab.put(people).study(predictors={**PREDICTORS, "noise": {}}, models=models).run()
    for model in models:
        kept = lab.one(
            f"select list(predictor) from results.odds_ratios where adjusted and model = '{model}'"
        )
        assert kept == ["age", "psa", "dre", "group", "group"]
    assert (
        lab.one(
            "select predictor from results.selection where action = 'entered' order by step limit 1"
        )
        == "psa"
    )


def test_a_selection_that_keeps_nothing_gives_everyone_the_prevalence(lab):
    people = pd.DataFrame(
        {"record_id": range(200), "x": [0.5, 1.5] * 100, "sick": [1, 1] * 25 + [0, 0] * 75}
    )
    lab.put(people).study(predictors={"x": {}}, models={"full": {"selection": "forward"}}).run()
    assert lab.one("select distinct round(probability, 9) from scores.current") == 0.25


def test_failed_draws_are_counted(lab):
    people = cohort(40).assign(sick=[True] * 2 + [False] * 38)
    lab.put(people).study(predictors={"age": {}}, validation={"bootstrap": 100}).run()
    assert lab.metric("bootstrap_failed_draws", "optimism_corrected") == pytest.approx(13, abs=9)


def test_a_patients_rows_stay_on_one_side(lab):
    """Copies of a patient let a deep tree recognise them, unless the split keeps them together."""
    noise = cohort(300, strength=0)
    people = pd.concat([noise.assign(person=noise.record_id)] * 5).assign(record_id=range(1500))
    models = {
        "full": {"family": "tree", "options": {"max_depth": 16, "min_leaf": 1, "complexity": 0}}
    }
    lab.put(people).study("apart", patient="person", models=models).study(
        "mixed", models=models
    ).run()
    areas = dict(
        lab.rows(
            "select study, value from results.metrics where metric = 'auc' "
            "and evaluation = 'cross_validated'"
        )
    )
    assert areas["mixed"] > 0.9 > 0.6 > areas["apart"]


def test_recent_rows_wait_whatever_their_outcome(lab):
    lab.put(PEOPLE).study(date="day", maturity_days=365).run(as_of=date(2022, 1, 1))
    assert lab.one("select n from results.studies") == (PEOPLE.day <= date(2021, 1, 1)).sum()
    assert lab.one("select count(probability) from scores.current") > 1150


def test_an_enriched_cohort_is_corrected_or_gives_no_probability(lab):
    population = cohort(40_000, seed=4).query("age < 55 and psa < 6").assign(group="a")
    cases, others = population[population.sick], population[~population.sick]
    sampled = pd.concat([cases, others[: len(cases)]])
    prevalence = round(float(population.sick.mean()), 4)
    lab.put(sampled).study("stated", prevalence=prevalence, threshold=0.1).study(
        "unstated", enriched_above=0.2
    ).run()
    columns = {name: population[name].to_numpy(float) for name in ("age", "psa", "dre")}
    assert np.nanmean(lab.model(study="stated").run(columns).probability) == pytest.approx(
        prevalence, rel=0.05
    )
    row = lab.frame(
        "from results.cutoffs where study = 'stated' and policy = 'study' "
        "and evaluation = 'apparent'"
    ).iloc[0]
    true, false = prevalence * row.sensitivity, (1 - prevalence) * (1 - row.specificity)
    assert row.ppv == pytest.approx(true / (true + false))
    assert lab.one("select count(probability) from scores.current where study = 'unstated'") == 0
    assert lab.one("select count(ppv) from results.cutoffs where study = 'unstated'") == 0
    assert "prevalence" in lab.one("select reason from results.studies where study = 'unstated'")


def test_equations_are_validated_and_recalibrated_where_their_inputs_exist(lab):
    people = PEOPLE.rename(columns={"age": "age_years", "psa": "psa_ng_ml", "sick": "cancer"})
    people["african_ancestry"] = False
    lab.put(people).study(outcome={"column": "cancer"}, predictors={"age_years": {}}).run()
    external = lab.frame(
        "from results.metrics where evaluation = 'external' and subgroup = 'all' and metric = 'auc'"
    )
    assert dict(zip(external.model, external.n, strict=True)) == {
        "pbcg_2018": PEOPLE.psa.between(2, 50).sum(),
        "pcptrc_2": ((PEOPLE.psa <= 50) & (PEOPLE.age >= 55)).sum(),
    }
    moved, refitted = "pbcg_2018_recalibrated_intercept", "pbcg_2018_recalibrated_slope"
    assert lab.metric("observed_over_expected", "apparent", moved) == pytest.approx(1)
    assert lab.metric("calibration_slope", "apparent", moved) == pytest.approx(
        lab.metric("calibration_slope", "external", "pbcg_2018")
    )
    assert lab.metric("calibration_slope", "apparent", refitted) == pytest.approx(1)
    assert (
        lab.one("select count(distinct n) from results.metrics where subgroup = 'patients=common'")
        == 1
    )


def test_text_is_never_taken_for_an_equations_yes_or_no(lab):
    people = PEOPLE.rename(columns={"age": "age_years", "psa": "psa_ng_ml", "sick": "cancer"})
    people = people.assign(
        african_ancestry=False, family_history=np.where(people.dre, "father", "none")
    )
    lab.put(people).study(outcome={"column": "cancer"}, predictors={"age_years": {}}).run()
    assert lab.one("select count(*) from results.metrics where evaluation = 'external'") == 0
    assert lab.one("select count(*) from results.notes where kind = 'not_validated'") == 2


def test_a_combiner_is_fitted_on_other_studies_models(lab):
    lab.put(cohort(900, seed=7), "first").put(cohort(900, seed=8), "second").put(PEOPLE)
    lab.study("a", table="first", predictors={"age": {}, "group": {"levels": ["c", "b", "a"]}})
    lab.study("b", table="second", predictors={"psa": {"transform": "log2"}, "group": {}})
    lab.study(
        "both", predictors={}, models={"full": {"family": "combined", "of": ["a/full", "b/full"]}}
    ).run()
    areas = dict(
        lab.rows(
            "select study, value from results.metrics where metric = 'auc' "
            "and evaluation = 'cross_validated'"
        )
    )
    assert areas["both"] > max(areas["a"], areas["b"])
    scores = lab.frame("from scores.current where study = 'both' and probability is not null")
    wanted = lab.one(
        "select value from results.metrics where study = 'both' and metric = 'auc' "
        "and evaluation = 'apparent'"
    )
    assert roc_auc_score(scores.outcome, scores.probability.round(12)) == pytest.approx(wanted)


def test_slow_families_are_compared_on_one_holdout(lab):
    models = {"full": {}, "bayes": {"family": "naive_bayes"}, "knn": {"family": "knn"}}
    lab.put(PEOPLE).study(models=models).run()
    held = lab.frame("from results.metrics where evaluation = 'holdout' and metric = 'auc'")
    assert (len(held), held.n.nunique()) == (3, 1)
    assert held.n[0] == pytest.approx(180, abs=40)
    assert lab.one("select n from results.models where model = 'knn'") == 1200 - held.n[0]
    assert (
        lab.one(
            "select count(p_value) from results.comparisons where evaluation = 'holdout' "
            "and model_b in ('bayes', 'knn')"
        )
        == 3
    )

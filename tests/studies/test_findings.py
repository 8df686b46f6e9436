"""What a study must say about its own cohort, counts and threshold."""

import numpy as np
import pandas as pd
import pytest

from oncomart.errors import InputError
from oncomart.studies.cohort import patterns_query
from oncomart.studies.registry import model_versions
from tests.lab import PREDICTORS, cohort

PEOPLE = cohort(900)
BIASED = "from results.notes where kind = 'outcome_dependent_exclusion'"


def visits(patients, each, seed=0):
    rows = cohort(patients * each, seed)
    return rows.assign(person=np.arange(len(rows)) % patients)


@pytest.mark.parametrize(
    ("rows", "kept_apart"),
    [(visits(220, 8), 1000), (visits(220, 2)[:230], 1000), (visits(220, 8), 100)],
    ids=["many rows each", "few rows each", "too many patients to tell apart"],
)
def test_a_patient_with_both_outcomes_counts_once(lab, monkeypatch, rows, kept_apart):
    monkeypatch.setattr(patterns_query, "_MOST_PATIENTS_KEPT_APART", kept_apart)
    lab.put(rows).study(patient="person", predictors={"age": {}}, threshold=0.3).run()
    assert lab.one("select n from results.checks where check_name = 'events'") == 220
    assert lab.rows("select patients, patients_with_event from results.studies") == [
        (220, rows.person[rows.sick].nunique())
    ]
    with pytest.raises(InputError, match="The cohort has 220 "):
        model_versions.promote(lab.workspace, "s")


def test_a_challenger_needs_new_patients_and_not_new_rows(lab):
    lab.put(visits(400, 2)).study(patient="person").run()
    lab.append(visits(20, 30, seed=1).assign(person=lambda rows: rows.person + 1000))
    lab.run(retrain=True)
    assert lab.one("select verdict from results.challenges").startswith("Too few new patients")


def test_a_few_patients_repeated_rows_are_no_evidence_of_a_leak(lab):
    few = cohort(12, seed=3).assign(person=range(12), stay=lambda rows: rows.age + 100 * rows.sick)
    rows = pd.concat([few] * 30).assign(record_id=range(360))
    lab.put(rows).study(patient="person", predictors={"stay": {}}).run()
    assert lab.one("select passed from results.checks where check_name = 'leakage'")


@pytest.mark.parametrize("absent", [True, False])
def test_a_holdout_that_lacks_a_class_is_not_used(lab, absent):
    held = "(md5_number('1:' || record_id) >> 64)::ubigint % 20 < 3"
    lab.put(PEOPLE).study(
        include=[{"label": "Some", "where": f"not ({held} and sick = {absent})"}],
        models={"full": {}, "bayes": {"family": "naive_bayes"}},
    ).run()
    assert lab.rows("select distinct validated_by from results.models") == [("cross_validated",)]
    assert "cross-validated" in lab.one("select choice_reason from results.studies")
    assert not lab.rows("from results.metrics where evaluation = 'holdout'")
    assert "not used" in lab.one("select message from results.notes where kind = 'no_holdout'")


def groups(**cells):
    rows = [(x, y) for x, counts in cells.items() for y, n in enumerate(counts) for _ in range(n)]
    return pd.DataFrame(rows, columns=["x", "sick"]).reset_index(names="record_id")


@pytest.mark.parametrize(
    ("required", "flagged", "said"),
    [
        ({"sensitivity": 0.95}, (400, 600), "flags everyone"),
        ({"sensitivity": 0.5}, (300, 200), "overshoots"),
        ({"specificity": 0.98}, (150, 50), "falls short"),
    ],
)
def test_tied_scores_give_the_same_patients_everywhere(lab, required, flagged, said):
    lab.put(groups(a=(400, 100), b=(150, 150), c=(50, 150)))
    lab.study(predictors={"x": {}}, threshold=required).run()
    threshold = model_versions.promote(lab.workspace, "s").threshold
    assert set(
        lab.run().rows("""
            select threshold, tp, fp from results.cutoffs where policy = 'study'
            union all select threshold, tp, fp from results.decisions where is_study_threshold
            union all select threshold, count_if(outcome), count_if(not outcome)
            from scores.current where flagged group by all""")
    ) == {(threshold, *flagged)}
    message = lab.one("select message from results.notes where kind = 'threshold_ties'")
    assert said in message
    assert f"sensitivity of {flagged[0] / 400:.1%}" in message


def lacking(rows):
    return PEOPLE.assign(psa=PEOPLE.psa.mask(PEOPLE.index.isin(rows)))


CASES, OTHERS = PEOPLE.index[PEOPLE.sick], PEOPLE.index[~PEOPLE.sick]
REFUSED = {"predictors": PREDICTORS | {"psa": {"missing": "refuse"}}}


def included(where):
    return {"include": [{"label": "Step", "where": where}]}


@pytest.mark.parametrize(
    ("rows", "settings", "found"),
    [
        (lacking(CASES[:19]), REFUSED, [(19, 19)]),
        (lacking(OTHERS[:40]), REFUSED, [(40, 0)]),
        (lacking([*CASES[:40], *OTHERS[:10]]), included("psa is not null"), [(50, 40)]),
        (lacking([*CASES[:40], *OTHERS[:10]]), included("psa > 0"), [(50, 40)]),
        (PEOPLE.assign(gone=PEOPLE.index.isin(CASES[:19])), included("not gone"), [(19, 19)]),
        (lacking(range(90)), REFUSED, []),
        (PEOPLE, included("psa < 10"), []),  # a choice of population
    ],
)
def test_an_exclusion_that_depends_on_the_outcome_is_a_finding(lab, rows, settings, found):
    lab.put(rows).study(**settings).run()
    assert lab.rows(f"select n, events {BIASED}") == found


def test_a_combiner_is_described_and_judged_on_one_cohort(lab):
    lab.put(cohort(500, seed=7), "first").put(PEOPLE)
    lab.study("a", table="first", predictors={"psa": {"range": [0, 15]}})
    lab.study("b", predictors={}, models={"full": {"family": "combined", "of": ["a/full"]}}).run()
    within = PEOPLE[PEOPLE.psa <= 15]
    assert set(
        lab.rows("""
            select n, events from results.studies where study = 'b'
            union all select n, events from results.metrics where study = 'b' and metric = 'auc'
            union all (select n, events from results.attrition where study = 'b'
                order by step desc limit 1)""")
    ) == {(len(within), within.sick.sum())}
    assert lab.one(f"select n {BIASED} and study = 'b'") == len(PEOPLE) - len(within)


def test_a_splines_knots_are_stored(lab):
    lab.put(PEOPLE).study(predictors={"psa": {"transform": "log2", "spline": 3}}).run()
    knots = np.quantile(np.log2(PEOPLE.psa), [0.1, 0.5, 0.9])
    assert lab.rows("select transform, knots from results.terms") == [
        ("log2", pytest.approx(knots))
    ]


def test_a_stated_r2_sets_the_size_that_is_needed(lab):
    lab.put(PEOPLE[:500]).study("plain").study("weak", anticipated_r2=0.02)
    lab.study("strong", anticipated_r2=0.2).study("absurd", anticipated_r2=0.9).run()
    checks = lab.frame("from results.checks where check_name = 'events'").set_index("study")
    assert list(checks.passed[["strong", "weak", "absurd"]]) == [True, False, False]
    assert "anticipated_r2 is 0.9" in checks.message.absurd


def test_an_equation_of_three_classes_is_promoted_for_one_of_them(lab):
    men = PEOPLE.rename(
        columns={"age": "age_years", "psa": "psa_ng_ml", "sick": "significant_cancer"}
    )
    lab.put(men.assign(african_ancestry=False))
    lab.study(outcome={"column": "significant_cancer"}, predictors={"dre": {}}, threshold=0.3).run()
    assert model_versions.live(lab.workspace, "s").model == "full"
    model_versions.promote(lab.workspace, "s", model="pbcg_2018")
    scores = lab.run().frame("from scores.current where probability is not null")
    ratio = lab.metric("observed_over_expected", "external", "pbcg_2018")
    assert scores.outcome.mean() / scores.probability.mean() == pytest.approx(ratio)

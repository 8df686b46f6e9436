"""Which model scores, whom it may flag, and that nobody who needs attention drops out of sight."""

import numpy as np
import pandas as pd
import pytest

from oncomart.errors import InputError
from oncomart.scoring.scoring_stage import failures, slips, tables_by_study
from oncomart.studies.registry import model_versions
from oncomart.studies.registry.forgetting import drop_models_holding
from tests.lab import PREDICTORS, cohort

PEOPLE = cohort(1000)
RULE = {"label": "PSA above 4", "where": "psa > 4"}


def pending(**changes):
    man = {"record_id": "new", "age": 60, "psa": 6.0, "dre": False, "group": "a", "site": "West"}
    return pd.DataFrame([{**man, **changes}]).assign(sick=pd.array([None], "boolean"))


def live(lab):
    return lab.rows("select distinct model_version, model_status from scores.current")


def test_nobody_is_flagged_until_a_person_promotes(lab):
    lab.put(PEOPLE).study(threshold=0.3).run()
    assert live(lab) == [("v1", "provisional")]
    assert lab.one("select count(*) from scores.current where flagged") == 0
    model_versions.promote(lab.workspace, "s")
    lab.run()
    assert lab.one("select bool_and(flagged = (probability >= 0.3)) from scores.current")
    model_versions.rollback(lab.workspace, "s")
    assert live(lab.run()) == [("v1", "provisional")]


@pytest.mark.parametrize(
    ("people", "settings", "cause"),
    [
        (PEOPLE, {}, "no threshold"),
        (PEOPLE[:80], {"threshold": 0.3}, "takes about"),
        (
            PEOPLE.assign(gleason=PEOPLE.age.where(PEOPLE.sick)),
            {"threshold": 0.3, "predictors": {**PREDICTORS, "gleason": {}}},
            "whether gleason is recorded",
        ),
        (
            PEOPLE.assign(treated=PEOPLE.sick),
            {"threshold": 0.3, "predictors": {"treated": {}}},
            "one value of treated",
        ),
        (
            PEOPLE.assign(treated=PEOPLE.sick & PEOPLE.dre),
            {"threshold": 0.3, "predictors": {**PREDICTORS, "treated": {}}},
            "one value of treated",
        ),
        (
            PEOPLE.assign(stay=PEOPLE.age + 100 * PEOPLE.sick),
            {"threshold": 0.3, "predictors": {"stay": {}}},
            "stay alone separates",
        ),
        (
            pd.concat([PEOPLE[:80]] * 20).assign(
                patient=lambda f: f.record_id, record_id=range(1600)
            ),
            {"threshold": 0.3, "patient": "patient"},
            "patients, .* The cohort has 80",
        ),
    ],
)
def test_promotion_is_refused(lab, people, settings, cause):
    lab.put(people).study(**settings).run()
    with pytest.raises(InputError, match=cause):
        model_versions.promote(lab.workspace, "s", model="full")


def test_a_leaking_model_gives_nobody_a_number(lab):
    lab.put(PEOPLE.assign(treated=PEOPLE.sick)).study(predictors={"treated": {}}).run()
    assert lab.one("select count(probability) from scores.current") == 0
    assert not list(lab.workspace.versions.rglob("*.onnx"))
    with pytest.raises(InputError, match="leaks"):
        lab.model("full")


def test_patients_whom_no_model_scores_stay_in_sight(lab):
    waiting = [
        pending(),
        pending(record_id="extreme", psa=3000.0),
        pending(record_id="young", age=30),
        pending(record_id="young and well", age=30, psa=1.0),
    ]
    include = [{"label": "Over 40", "where": "age > 40 -- adults only"}]
    lab.put(pd.concat([PEOPLE, *waiting])).study(rule=RULE, include=include).run()
    found = lab.frame("from scores.current where outcome is null").set_index("record_id")
    assert set(found.index) == {"new", "extreme", "young"}
    assert found.rule_positive.all()
    assert 0 < found.probability["new"] < 1
    assert found.reason_not_scored["extreme"].startswith("psa is outside the model's range")
    assert found.reason_not_scored["young"] == "outside the cohort, which requires: Over 40"


def test_with_no_outcomes_yet_the_rule_still_speaks(lab):
    lab.put(pending(psa=300.0), "new").put(PEOPLE).study(
        "early", table="new", rule=RULE
    ).study().run()
    assert (lab.outcomes["early"].status, lab.outcomes["s"].status) == ("no_data", "trained")
    assert "Outcome known" in lab.one("select reason from results.studies where study = 'early'")
    assert lab.rows(
        "select rule_positive, flagged, reason_not_scored from scores.current where study = 'early'"
    ) == [(True, False, "the study has no model that may score")]


def test_retraining_makes_a_challenger_judged_on_new_patients(lab):
    weak = cohort(1000, strength=0)
    lab.put(weak).study(threshold=0.3).run()
    model_versions.promote(lab.workspace, "s")
    assert lab.run(retrain=True).outcomes["s"].status == "unchanged"
    lab.put(pd.concat([weak, cohort(2000, seed=1)]))
    assert lab.run().outcomes["s"].status == "unchanged"
    assert live(lab.run(retrain=True)) == [("v1", "promoted")]
    row = lab.frame("from results.challenges").iloc[0]
    assert row.is_better
    assert row.n == pytest.approx(2000, abs=10)
    assert lab.rows(
        "select version from results.studies union all select version from live_results.studies"
    ) == [("v2",), ("v1",)]
    model_versions.promote(lab.workspace, "s")
    assert live(lab.run()) == [("v2", "promoted")]


@pytest.mark.parametrize(("strength", "wanted"), [(0, "v2"), (1, "v1")])
def test_a_stated_rule_promotes_only_a_better_challenger(lab, strength, wanted):
    first = cohort(1500, strength=strength)
    lab.put(first).study(threshold=0.3, promotion="if_better").run()
    model_versions.promote(lab.workspace, "s")
    lab.put(pd.concat([first, cohort(1500, seed=1)]))
    assert live(lab.run(retrain=True)) == [(wanted, "promoted")]


def test_editing_a_study_replaces_a_provisional_model_only(lab):
    lab.put(PEOPLE).study().run()
    assert live(lab.study(threshold=0.3).run()) == [("v2", "provisional")]
    model_versions.promote(lab.workspace, "s")
    assert live(lab.study(threshold=0.5).run()) == [("v2", "promoted")]
    assert lab.one("select distinct threshold from scores.current") == 0.3


def test_a_slip_in_the_file_leaves_the_scores_in_place(lab):
    lab.put(PEOPLE).study().run()
    lab.study(treshold=0.3).run()
    assert "line" in lab.outcomes["s"].message
    assert "treshold: no such setting" in lab.outcomes["s"].message
    assert lab.one("select count(probability) from scores.current") == 1000


@pytest.mark.parametrize("promoted", [True, False])
def test_the_last_good_definition_scores_through_any_edit_that_cannot(lab, promoted):
    good = {"threshold": 0.3, "rule": RULE}
    lab.put(pd.concat([PEOPLE[:500], pending()])).put(PEOPLE[:0], "nobody").study(**good).run()
    if promoted:
        model_versions.promote(lab.workspace, "s")
    scores = "select record_id, probability, flagged from scores.current order by all"
    before = lab.run().rows(scores)
    for edit, cause in (
        ({"include": [{"label": "Old", "where": "age > 650"}]}, "as edited"),
        ({"include": [{"label": "New", "where": "sick is null"}]}, "cannot be trained"),
        ({"table": "nobody"}, "as edited"),
        ({"diagnosed": "sikc"}, "sikc"),
        ({"diagnosed": "site::int > 1"}, "failed on a row"),
    ):
        assert lab.study(**good | edit).run().rows(scores) == before
        assert cause in slips(lab.workspace)["s"]
    (lab.workspace.data / "scores" / "state.json").write_bytes(b"[")
    assert lab.run().rows(scores) == before
    lab.study(**good, include=[{"label": "Over 50", "where": "age > 50"}]).run()
    assert slips(lab.workspace) == {}
    assert len(lab.rows(scores)) < len(before)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"table": "nowhere"}, "no dbt model or seed named nowhere"),
        ({"predictors": {"agee": {}}}, "no column agee"),
        ({"predictors": {"probabilities": {}}}, "rename that column"),
        ({"key": "site"}, "must identify each row"),
        ({"outcome": {"column": "site"}}, "List its values as classes"),
        ({"predictors": {"site": {"bands": [1]}}}, "takes no bands"),
        ({"include": [{"label": "x", "where": "nothing > 1"}]}, "does not fit people"),
        ({"include": [{"label": "x", "where": "site::int > 1"}]}, "failed on a row"),
    ],
)
def test_a_faulty_study_is_named_and_stops_no_other(lab, settings, cause):
    lab.put(PEOPLE[:200]).study("bad", **settings).study().run()
    message = lab.outcomes["bad"].message
    assert "bad.yml" in message
    assert cause in message
    assert not any(site in message for site in ("North", "South", "West"))
    assert lab.outcomes["s"].status == "trained"
    assert "s" not in failures(lab.workspace)


def test_a_later_batch_is_scored_alone_and_equals_a_rebuild(lab, tmp_path_factory):
    settings = {"include": [{"label": "Over 40", "where": "age > 40"}], "worklist_days": None}
    lab.put(PEOPLE).study(**settings)
    lab.marts["marts.people"] = lab.marts["marts.people"].model_copy(update={"key": ("record_id",)})
    lab.run()
    corrected = PEOPLE[:3].assign(psa=9.0, age=[70, 30, 50])
    lab.append(pd.concat([corrected, pending()]))
    incremental = lab.run().rows("from scores.current order by record_id")
    assert len(tables_by_study(lab.workspace)["s"].parts) == 2
    assert len(incremental) == 1000
    (lab.workspace.data / "scores" / "state.json").unlink()
    assert lab.run().rows("from scores.current order by record_id") == incremental


def test_erasure_drops_only_the_models_that_keep_rows(lab):
    models = {"full": {}, "near": {"family": "knn"}}
    lab.put(PEOPLE).put(cohort(400, seed=1), "others").study(models=models, threshold=0.3)
    lab.study("knn", models={"near": {"family": "knn"}})
    combiner = {"full": {"family": "combined", "of": ["s/near"]}}
    lab.study("built_on", table="others", predictors={}, models=combiner).run()
    model_versions.promote(lab.workspace, "s")
    assert drop_models_holding(lab.workspace, ["nobody"]) == []
    dropped = drop_models_holding(lab.workspace, ["r0-7"])
    assert dropped == ["built_on/full (v1)", "knn/near (v1)", "s/near (v1)"]
    assert [path.name for path in lab.workspace.versions.rglob("*.onnx")] == ["full.onnx"]
    listed = pd.read_parquet(lab.workspace.versions / "s" / "v1" / model_versions.TRAINED_ON)
    assert np.setdiff1d(PEOPLE.record_id, listed.unit).tolist() == ["r0-7"]
    assert model_versions.live(lab.workspace, "knn") is None
    lab.put(PEOPLE.drop(7)).run()
    assert model_versions.live(lab.workspace, "s").status == "promoted"
    assert model_versions.live(lab.workspace, "knn").version == "v2"
    usable = "select model from results.models where study = 's' and can_look_up"
    assert lab.rows(usable) == [("full",)]


def test_a_promoted_model_keeps_its_own_outcome_when_the_study_changes_to_another(lab):
    lab.put(PEOPLE.assign(well=~PEOPLE.sick)).study(threshold=0.3).run()
    model_versions.promote(lab.workspace, "s")
    cases = "select count(*) from scores.current where outcome"
    lab.study(threshold=0.3, outcome={"column": "well"}).run()
    assert (live(lab), lab.one(cases)) == ([("v1", "promoted")], PEOPLE.sick.sum())
    model_versions.promote(lab.workspace, "s")
    assert (live(lab.run()), lab.one(cases)) == ([("v2", "promoted")], (~PEOPLE.sick).sum())


def test_a_handful_of_records_scores_nobody_until_there_are_more(lab):
    assert lab.put(PEOPLE[:12]).study().run().rows("from results.odds_ratios")
    assert lab.one("select count(probability) from scores.current") == 0
    assert live(lab.put(PEOPLE).run()) == [("v2", "provisional")]


def test_a_slip_in_a_condition_leaves_the_rules_patients_in_sight(lab):
    lab.put(pending(psa=300.0)).study(rule=RULE).run()
    lab.study(rule={"label": "PSA above 4", "where": "pssa > 4"}, include=[RULE | {"where": "x"}])
    assert lab.run().outcomes["s"].status == "failed"
    assert lab.rows("select rule_positive from scores.current") == [(True,)]


def test_an_outcome_that_is_no_class_leaves_its_patient_pending(lab, capsys):
    words = PEOPLE.assign(sick=np.where(PEOPLE.sick, "yes", "no"))
    lab.put(words).study(outcome={"column": "sick", "classes": ["no", "yes"]}).run()
    lab.put(pd.concat([words, pending().assign(sick="awaited")])).run()
    assert lab.rows("select record_id from scores.current where outcome is null") == [("new",)]
    assert "in 1 rows, sick is none of the study's classes" in capsys.readouterr().err


def test_retraining_notices_a_new_equation_and_a_changed_site(lab):
    lab.put(PEOPLE).study(site="site").run()
    assert lab.put(PEOPLE.assign(site="One")).run(retrain=True).outcomes["s"].status == "trained"
    lab.workspace.published.mkdir()
    (lab.workspace.published / "mine.yml").write_text("""
        title: Mine
        source: Made up
        classes: [no_sick, sick]
        predicts: {sick: [sick]}
        inputs: {age: {label: Age, range: [40, 90]}}
        variants: [{scores: {sick: {intercept: -4, age: 0.05}}}]""")
    assert lab.run(retrain=True).metric("auc", "external", "mine") > 0.5


def test_a_score_does_not_depend_on_who_is_scored_beside_it(lab):
    model = lab.put(PEOPLE).study().run().model()
    columns = {"age": PEOPLE.age, "psa": PEOPLE.psa, "dre": PEOPLE.dre, "group": PEOPLE.age % 3}

    def scores(rows):
        return model.run({n: v.to_numpy(float)[rows] for n, v in columns.items()}).probability

    assert scores(slice(200)).tolist() == [scores([row])[0] for row in range(200)]

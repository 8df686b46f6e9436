"""Cox models, penalties and interactions from study files, against R on public data."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

import oncomart
from tests.lab import Lab

pytestmark = pytest.mark.slow


def close(wanted, tolerance=1e-5):
    return pytest.approx(wanted, rel=tolerance, abs=tolerance)


def coefficients(lab, where, column="coefficient"):
    return lab.one(f"select list({column}) from results.coefficients where {where}")


def numbered(frame):
    return frame.reset_index(drop=True).reset_index(names="record_id")


def test_rotterdam_and_its_model_imported_where_gbsg_is(lab, public_data, expected, tmp_path):
    raw, wanted = pd.read_csv(public_data / "rotterdam.csv"), expected["rotterdam"]
    women = raw[["size"]].assign(
        years=raw.rtime.where((raw.recur == 1) | (raw.death == 0), raw.dtime) / 365.25,
        event=raw.recur | raw.death,
        nodes=raw.nodes.clip(upper=19),
        grade_3=raw.grade == 3,
    )
    study = """
        outcome: {column: event, time: years, horizon: 5}
        predictors:
          size: {levels: ["<=20", 20-50, ">50"]}
          nodes: {spline: [0, 1, 9]}
          grade_3: {}
        models: {full: {family: cox}}
    """
    lab.put(numbered(women)).study(**yaml.safe_load(study)).publish()
    assert lab.rows("select n, events from results.studies") == [(wanted["n"], wanted["events"])]
    terms = "predictor <> '(Intercept)'"
    assert coefficients(lab, terms) == close(list(wanted["coefficients"].values()))
    errors = coefficients(lab, terms, "standard_error")
    assert errors == close(list(wanted["standard_errors"].values()))
    assert lab.metric("c_index", "apparent") == close(wanted["harrell_c"])
    where = "test = 'proportional_hazards' and predictor is null"
    found = lab.one(f"select p_value from results.tests where {where}")
    assert found == pytest.approx(wanted["proportional_hazards_p"], rel=1e-5)
    assert lab.rows("from results.notes where kind = 'proportional_hazards'")

    raw, wanted, file = pd.read_csv(public_data / "gbsg.csv"), wanted["gbsg"], tmp_path / "m.onnx"
    german = pd.DataFrame(
        {
            "size": np.array(["<=20", "20-50", ">50"])[np.searchsorted([20, 50], raw["size"])],
            "years": raw.rfstime / 365.25,
            "event": raw.status,
            "nodes": raw.nodes.clip(upper=19),
            "grade_3": raw.grade == 3,
        }
    )
    lab.command("models", "export", "s", "--out", file)
    there = Lab(tmp_path / "germany").put(numbered(german)).study(**yaml.safe_load(study))
    there.study("sooner", **yaml.safe_load(study.replace("horizon: 5", "horizon: 3")))
    there.command("models", "import", file, "--as", "rotterdam")
    there.publish().command("models", "validation", "s", "rotterdam", "--out", tmp_path / "v.json")
    shared = json.loads((tmp_path / "v.json").read_bytes())
    assert (shared["n"], shared["events"]) == (wanted["n"], wanted["events"])
    names = {"c_index": "harrell_c", "calibration_slope": "slope"}
    names |= {"auc": "ipcw_auc", "brier": "ipcw_brier"}
    found = {names.get(name, name): each["value"] for name, each in shared["metrics"].items()}
    assert found == close({name: wanted[name] for name in (*names.values(), *found)})
    risks = oncomart.open(there.workspace.root).predict("rotterdam", german[:3]).probability
    assert list(risks) == close(wanted["first_three_risks"])
    refusal = there.one("select message from results.notes where kind = 'not_validated'")
    assert "its horizon is 5 years, and the study's is 3 years" in refusal


def test_mgus2(lab, public_data, expected):
    raw, wanted = pd.read_csv(public_data / "mgus2.csv"), expected["mgus2"]
    people = raw.assign(
        months=raw.ptime.where(raw.pstat == 1, raw.futime), died=raw.death * (1 - raw.pstat)
    )
    study = """
        outcome: {column: pstat, time: months, horizon: 120, competing: died}
        predictors: {age: {}, sex: {}, mspike: {missing: refuse}}
    """
    lab.put(numbered(people)).study(**yaml.safe_load(study)).run()
    assert lab.rows("select n, events from results.studies") == [(wanted["n"], wanted["events"])]
    for cause, own in zip(("event", "competing"), wanted["coefficients"].values(), strict=True):
        where = f"adjusted and cause = '{cause}'"
        found = lab.one(f"select list(ln(hazard_ratio)) from results.hazard_ratios where {where}")
        assert found == close(list(own.values()))
    assert lab.metric("observed_risk", "apparent") == close(wanted["aalen_johansen_risk"])
    risks = lab.frame("from scores.current order by record_id::int limit 3").probability
    assert list(risks) == pytest.approx(wanted["first_three_risks_product_limit"], rel=1e-3)


def test_penalties_and_an_interaction_on_picai(lab, public_data, expected):
    raw, wanted = pd.read_csv(public_data / "picai_marksheet.csv"), expected["picai_extended"]
    men = raw.dropna(subset=["histopath_type", "psa", "prostate_volume"])
    study = """
        predictors:
          patient_age: {}
          psa: {transform: log2}
          prostate_volume: {transform: log2}
        models:
          ridge: {penalty: ridge, lambda: 0.05}
          lasso: {penalty: lasso, lambda: 0.08}
          crossed: {interactions: [[psa, prostate_volume]]}
    """
    lab.put(numbered(men.assign(sick=men.case_ISUP >= 1))).study(**yaml.safe_load(study)).run()
    for model, own in {
        "ridge": wanted["ridge_0.05"],
        "lasso": wanted["lasso_0.08"],
        "crossed": wanted["interaction"]["coefficients"],
    }.items():
        assert coefficients(lab, f"model = '{model}'") == close(list(own.values()))
    found = lab.one("select p_value from results.tests where test = 'interaction'")
    assert found == pytest.approx(wanted["interaction"]["likelihood_ratio_p"], rel=1e-5)
    where = "adjusted and model in ('ridge', 'lasso')"
    assert (
        lab.one(f"select count(ci_low) + count(p_value) from results.odds_ratios where {where}")
        == 0
    )

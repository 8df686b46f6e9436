import json
import re

import pandas as pd
import pytest

from oncomart.errors import InputError
from tests.lab import Lab, cohort


def validation(lab, model, **options):
    file = lab.workspace.root.with_name(f"{lab.workspace.root.name}-{model}.json")
    more = [word for name, value in options.items() for word in (f"--{name}", value)]
    lab.command("models", "validation", "s", model, "--out", file, *more)
    return file


def test_validations_are_pooled_and_hold_no_patient(exported, hospital, tmp_path):
    south = hospital(cohort(400, seed=1), name="south")
    west = hospital(cohort(400, seed=2, strength=0.5), "columns: {age: age}", name="west")
    files = [
        validation(exported[0], "full"),
        validation(south, "north"),
        validation(west, "north", hospital="<b>West</b>"),
    ]
    for file in files:
        text = file.read_text(encoding="utf-8")
        assert not re.search(r"r\d-\d", text)
        assert all(int(count) > 10 for count in re.findall(r": (\d+)[,\n]", text))
    shared = json.loads(files[1].read_bytes())
    assert shared["metrics"]["auc"]["value"] == south.metric("auc", "external", "north")

    page = tmp_path / "pooled.html"
    found = json.loads(south.command("models", "pool", *files, "--json", "--out", page))["metrics"]
    assert set(found) == {"auc", "observed_over_expected", "calibration_slope"}
    slope = found["calibration_slope"]
    assert slope["prediction_low"] < slope["ci_low"] < slope["value"] < 1 < slope["ci_high"]
    html = page.read_text(encoding="utf-8")
    assert html.count("<svg") == 3 and "<b>West" not in html and "&lt;b&gt;West" in html
    assert f"{found['auc']['value']:.3f}" in south.command("models", "pool", *files)

    south.append(cohort(100, seed=3))
    (tmp_path / "earlier.json").write_bytes(files[1].read_bytes())
    (tmp_path / "other.json").write_text('{"auc": 0.7}', encoding="utf-8")
    for pair, cause in [
        ((files[1], files[1]), "same patients"),
        ((tmp_path / "earlier.json", validation(south.publish(retrain=True), "north")), "same pat"),
        ((files[0], validation(west, "full")), "different models"),
        ((files[0], validation(west, "north_recalibrated_slope")), "different models"),
        ((files[0], tmp_path / "other.json"), "other.json is not from"),
        (files[:1], "2 to"),
    ]:
        with pytest.raises(InputError, match=cause):
            south.command("models", "pool", *pair)


def test_picais_centres_give_rs_pooled_auc_in_one_workspace_and_in_three(
    public_data, expected, hospital, tmp_path
):
    exams = pd.read_csv(public_data / "picai_marksheet.csv")
    exams = exams.dropna(subset=["histopath_type", "psa", "prostate_volume"])
    exams = exams.assign(record_id=exams.study_id, sick=exams.case_ISUP >= 1)
    predictors = {
        "patient_age": {"bands": [65, 75], "closed": "right", "range": [0, 120]},
        "psa": {"bands": [7, 10, 24], "closed": "right", "range": [0, 1000]},
        "prostate_volume": {"transform": "log2", "range": [1, 1000]},
    }
    answer = expected["picai_extended"]["pooled_auc_reml_hartung_knapp"]
    wanted = pytest.approx([answer[k] for k in ("value", "ci_low", "ci_high", "tau2")], abs=1e-6)
    whole = Lab(tmp_path / "whole").put(exams).study(predictors=predictors, site="center").run()
    [row] = whole.rows(
        "select value, ci_low, ci_high, tau2 from results.pooled where metric = 'auc'"
    )
    assert row == wanted

    files = []
    for centre, own in exams.groupby("center"):
        others = Lab(tmp_path / f"without {centre}").put(exams.drop(own.index))
        file = tmp_path / f"{centre}.onnx"
        others.study(predictors=predictors).publish().command(
            "models", "export", "s", "--out", file
        )
        files.append(
            validation(hospital(own, name=centre, file=file, predictors=predictors), "north")
        )
    with pytest.raises(InputError, match="add --refitted"):
        whole.command("models", "pool", *files)
    found = json.loads(whole.command("models", "pool", *files, "--refitted", "--json"))["metrics"]
    assert [found["auc"][k] for k in ("value", "ci_low", "ci_high", "tau2")] == wanted

import json
import re

import numpy as np
import onnx
import pytest
from sklearn.metrics import roc_auc_score

import oncomart
from oncomart.errors import InputError
from oncomart.learn.families import FAMILY_NAMES
from oncomart.studies.registry import model_versions
from tests.lab import PREDICTORS, Lab, cohort
from tests.pages import ROOT

SOUTH = cohort(500, seed=5).query("psa < 40")


def card_of(file):
    [stored] = onnx.load(file).metadata_props
    return json.loads(stored.value)


def risks(lab, model, frame):
    return oncomart.open(lab.workspace.root).predict(model, frame)["probability"].to_numpy()


def note_on(lab):
    return lab.one("select message from results.notes where kind = 'not_validated'")


def test_the_card_says_what_the_model_is_and_holds_no_patient(exported):
    origin, file = exported
    card = card_of(file)
    assert (card["outcome"], card["predicts"]) == ("Sick", {"sick": ["sick"]})
    inputs = {item["name"]: item for item in card["inputs"]}
    assert inputs["psa"]["unit"] == "ng/ml" and inputs["group"]["levels"] == ["a", "b", "c"]
    assert card["validation"]["auc"]["value"] == origin.metric("auc", "cross_validated")
    written = [row["coefficient"] for row in card["equation"]["coefficients"]]
    assert written == [c for (c,) in origin.rows("select coefficient from results.coefficients")]
    assert not re.search(rb"r0-\d", file.read_bytes())
    assert not set(card["probe"]["inputs"]["psa"]) & set(cohort(900).psa)


def test_the_manuals_lines_score_with_onnxruntime_alone(biopsy_workspace, oncomart, tmp_path):
    page = (ROOT / "docs" / "sharing.md").read_text(encoding="utf-8")
    [lines] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    file, here = tmp_path / "biopsy.onnx", ("-w", biopsy_workspace.root)
    oncomart("models", "export", "prostate_biopsy", "continuous", "--out", file, *here)
    names = {}
    exec(lines.replace('"biopsy.onnx"', repr(str(file))), names)
    values = [f"{name}={value}" for name, value in names["patient"].items()]
    ours = json.loads(
        oncomart("predict", "prostate_biopsy/continuous", *values, "--json", *here).stdout
    )
    assert "oncomart" not in re.findall(r"import (\w+)", lines)
    assert names["risk"] == pytest.approx(ours["probability"], abs=1e-9)


@pytest.mark.slow
def test_every_family_travels_unless_it_describes_patients(tmp_path):
    quick = {
        "tree": {"min_leaf": 30},
        "boosting": {"max_depth": 2, "rounds": 10, "learning_rate": 0.2},
        "forest": {"trees": 5, "min_leaf": 30, "features": 0.5},
        "network": {"hidden": 2, "decay": 1, "iterations": 20},
    }
    others = [name for name in FAMILY_NAMES if name not in ("cox", "combined")]
    models = {name: {"family": name, "options": quick.get(name, {})} for name in others}
    models["twigs"] = {
        "family": "tree",
        "options": {"min_leaf": 2, "max_depth": 9, "complexity": 0},
    }
    origin = Lab(tmp_path / "north").put(cohort(500)).study(models=models).publish()
    south = Lab(tmp_path / "south").put(SOUTH).study()
    refused = {}
    for name in models:
        try:
            origin.command("models", "export", "s", name, "--out", tmp_path / f"{name}.onnx")
            south.command("models", "import", tmp_path / f"{name}.onnx", "--as", name)
        except InputError as error:
            refused[name] = re.search(
                "rows of the patients|a leaf describes|^(?!.*(rows of|a leaf)).*", str(error)
            )[0]
            assert not (tmp_path / f"{name}.onnx").exists(), error
    assert refused == {
        "knn": "rows of the patients",
        "svm_kernel": "rows of the patients",
        "twigs": "a leaf describes",
    }
    south.publish()
    for name in models.keys() - refused.keys():
        assert np.array_equal(risks(south, name, SOUTH), risks(origin, f"s/{name}", SOUTH), True)


def test_a_cohort_that_is_a_small_cell_stays_home_whatever_the_setting(lab, tmp_path):
    few = cohort(200).assign(sick=lambda frame: frame.index % 25 == 0)
    with (lab.workspace.root / "oncomart.yml").open("a", encoding="utf-8") as settings:
        settings.write("small_cell_limit: 0\n")
    lab.put(few).study(predictors={"age": {}}).publish()
    for command, name in (("export", "m.onnx"), ("validation", "v.json")):
        with pytest.raises(InputError, match="too few patients"):
            lab.command("models", command, "s", "full", "--out", tmp_path / name)


def test_an_imported_model_is_validated_recalibrated_promoted_and_used(exported, hospital):
    south, theirs = hospital(SOUTH), risks(exported[0], "s", SOUTH)
    assert south.metric("auc", "external", "north") == pytest.approx(
        roc_auc_score(SOUTH.sick.astype(bool), theirs)
    )
    assert south.metric("observed_over_expected", "apparent", "north_recalibrated_intercept") == (
        pytest.approx(1)
    )
    assert south.rows("from results.comparisons where 'north' in (model_a, model_b)")
    model_versions.promote(south.workspace, "s", model="north")
    scores = south.publish().frame("select record_id, probability from scores.current")
    assert scores.set_index("record_id").probability[SOUTH.record_id].tolist() == pytest.approx(
        theirs
    )
    first = SOUTH.iloc[0]
    values = [f"{name}={first[name]}" for name in PREDICTORS]
    printed = json.loads(south.command("predict", "north", *values, "--json"))
    assert printed["probability"] == pytest.approx(theirs[0])


def test_the_next_refresh_validates_an_import_and_leaves_the_live_model(exported, lab):
    lab.put(SOUTH).study(predictors={"age": {}, "psa": {"unit": "ng/ml"}}, threshold=0.2).run()
    model_versions.promote(lab.workspace, "s")
    assert "validates it in: s" in lab.command("models", "import", exported[1], "--as", "north")
    assert lab.run().metric("auc", "external", "north") > 0.6
    assert model_versions.live(lab.workspace, "s").version == "v1"
    assert lab.run().outcomes["s"].status == "unchanged"


def test_local_columns_units_and_words_are_mapped(exported, hospital):
    at_edges = SOUTH.assign(psa=np.resize([4.1, 10, 4.0, 9.9, 25], len(SOUTH)))
    local = at_edges.rename(columns={"psa": "antigen", "sick": "ill"}).assign(
        antigen=lambda frame: (frame.antigen / 1000).round(4),
        group=lambda frame: frame.group.replace({"a": "Alpha", "b": "Beta"}),
    )
    mapping = """
    outcome: ill
    columns:
      psa: {from: antigen, unit: mg/L}
      group: {values: {Alpha: a, Beta: b}}
    """
    south = hospital(local, mapping, predictors={"age": {}}, outcome={"column": "ill"})
    theirs = risks(exported[0], "s", at_edges)
    assert risks(south, "north", local).tolist() == theirs.tolist()
    assert south.metric("brier", "external", "north") == pytest.approx(
        ((theirs - local.ill) ** 2).mean()
    )


def test_a_unit_that_the_study_states_is_converted_unasked(exported, hospital):
    local = SOUTH.assign(psa=SOUTH.psa * 1000)
    south = hospital(local, predictors={"psa": {"unit": "pg/mL"}})
    assert risks(south, "s/north", local) == pytest.approx(risks(exported[0], "s", SOUTH))


@pytest.mark.parametrize(
    ("frame", "psa", "cause"),
    [
        (SOUTH, {"unit": "U/ml"}, "psa in ng/ml, not in U/ml"),
        (SOUTH, {}, "psa in ng/ml, and the table has no stated unit"),
        (SOUTH.replace({"group": {"a": "A"}}), {"unit": "ng/ml"}, "as a, b, c, and the table has"),
        (SOUTH.drop(columns="dre"), {"unit": "ng/ml"}, "no column dre"),
    ],
)
def test_nothing_is_assumed(hospital, tmp_path, frame, psa, cause):
    south = hospital(frame, predictors={"psa": psa})
    assert cause in note_on(south)
    assert south.rows("select model from results.models") == [("full",)]
    with pytest.raises(InputError, match=re.escape(cause)):
        south.command("models", "validation", "s", "north", "--out", tmp_path / "v.json")


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("columns: {psa: {unit: U/ml}}", "does not convert"),
        ("columns: {group: {values: {x: z}}}", "z is not a level"),
        ("columns: {pas: psa}", "none of the model's inputs"),
        ("columns: {psa: age}", "from one column"),
    ],
)
def test_a_wrong_mapping_is_refused(hospital, mapping, cause):
    with pytest.raises(InputError, match=cause):
        hospital(SOUTH, mapping)


def test_a_name_means_one_model(exported, lab, tmp_path):
    other = Lab(tmp_path / "west").put(cohort(400, seed=9)).study().publish()
    other.command("models", "export", "s", "--out", tmp_path / "other.onnx")
    lab.study().command("models", "import", exported[1], "--as", "north")
    lab.command("models", "import", exported[1], "--as", "north")
    for name in ("north", "pbcg_2018", "full", "s", "../x"):
        with pytest.raises(InputError, match="name"):
            lab.command("models", "import", tmp_path / "other.onnx", "--as", name)


def test_a_real_workspace_refuses_a_synthetic_model(biopsy_workspace, oncomart, lab, tmp_path):
    file = tmp_path / "m.onnx"
    done = oncomart(
        "models", "export", "prostate_biopsy", "--out", file, "-w", biopsy_workspace.root
    )
    assert "SYNTHETIC" in done.stdout and b"SYN-" not in file.read_bytes()
    with pytest.raises(InputError, match="synthetic"):
        lab.command("models", "import", file, "--as", "theirs")

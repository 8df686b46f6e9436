import json

import pytest

from oncomart.release.reader import open_release

pytestmark = pytest.mark.slow


def test_predict_gives_the_stored_score(oncomart, biopsy_workspace):
    with open_release(biopsy_workspace).connect() as connection:
        row = (
            connection.execute(
                "from scores.current join marts.biopsies using (record_id) "
                "where imputed is not null order by record_id limit 1"
            )
            .df()
            .iloc[0]
        )
        names = (
            connection.execute("select name from results.inputs where model = ?", [row.model])
            .df()
            .name
        )
    values = [f"{name}={value}" for name, value in row[names].dropna().items()]
    model = f"prostate_biopsy/{row.model}"
    found = json.loads(
        oncomart("predict", model, *values, "--json", "-w", biopsy_workspace.root).stdout
    )
    assert found["probability"] == pytest.approx(row.probability, abs=1e-12)
    assert ", ".join(found["imputed"]) == row.imputed
    assert found["synthetic"]


def test_rollback_and_promote_change_the_release(oncomart, biopsy_workspace, copy_workspace):
    folder = copy_workspace(biopsy_workspace).root

    def flagged():
        query = "select count_if(flagged) from scores.current"
        return int(oncomart("-w", folder, "sql", query).stdout.split()[-1])

    assert "LIVE, promoted" in oncomart("models", "-w", folder).stdout
    oncomart("models", "-w", folder, "rollback", "prostate_biopsy")
    assert flagged() == 0
    assert (
        "no model nope"
        in oncomart("models", "promote", "prostate_biopsy/nope", "-w", folder, code=2).stderr
    )
    oncomart("models", "promote", "prostate_biopsy", "wang_recipe", "-w", folder)
    assert flagged() > 0
    (study,) = json.loads(oncomart("models", "list", "--json", "-w", folder).stdout)
    assert study["live"]["model"] == "wang_recipe"
    assert "changed" in oncomart("train", "-w", folder).stderr
    oncomart("score", "prostate_biopsy", "-w", folder)
    oncomart("train", "nope", "-w", folder, code=2)


def test_training_that_gives_no_model_fails(oncomart, biopsy_workspace, copy_workspace):
    workspace = copy_workspace(biopsy_workspace)
    outcome = "{column: cancer, time: age_years, horizon: 500}"
    study = f"table: biopsies\noutcome: {outcome}\npredictors: {{psa_ng_ml: }}\n"
    (workspace.studies / "late.yml").write_text(study, encoding="utf-8")
    assert "beyond all follow-up" in oncomart("train", "late", "-w", workspace.root, code=2).stderr
    oncomart("refresh", "-w", workspace.root)  # a young cohort may only be waiting

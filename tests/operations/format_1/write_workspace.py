"""Run by the release that wrote format 1: a workspace with one of everything, through the commands
in that release's manual, and what it then answered.

Usage: write_workspace.py FOLDER, with that release's `src` on PYTHONPATH.
"""

import io
import json
import os
import re
import sys
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path

import polars as pl

from oncomart import assets
from oncomart.cli import app

AS_OF = "2026-12-18"
ERASED = "SYN-M1000000007"
QUESTIONS = [
    ["sql", "select source, batch_id, status, rows_loaded from quality.batches order by all"],
    ["sql", "select batch_id, line, column_name, action from quality.quarantine order by all"],
    ["sql", "select study, model, version, status, threshold from results.live order by all"],
    [
        "sql",
        """select study, record_id, patient_id, model, probability, flagged, source_line, release,
        scored_on from scores.first order by all""",
    ],
    [
        "sql",
        """select study, record_id, patient_id, probability, flagged, outcome, source_batch_id,
        source_line from scores.current order by all""",
    ],
    ["sql", "select study, rank, record_id, above_since from scores.worklist order by all"],
    ["sql", "select record_id, psa_ng_ml, cancer from marts.biopsies order by all"],
    ["sql", "select record_id, psa_density from marts.mri_cohort order by all"],
    ["sql", "select record_id, year, obesity from marts.discharge_risk_factors order by all"],
    ["sql", "select record_id from marts.colonoscopy_findings order by all"],
    ["sql", "select count(*) from marts.marker_windows"],
    ["sql", "select count(*) from marts.registry_tumours"],
    ["sql", "select count(*) from marts.survey_respondents"],
    [
        "sql",
        """select study, model, evaluation, subgroup, value from results.metrics
        where metric = 'auc' order by all""",
    ],
]
PREDICTIONS = {
    "prostate_biopsy": ["age_years=66", "psa_ng_ml=7.5"],
    "mri/full": ["pirads=4", "psa_density=0.2"],
    "mri/tree": ["pirads=4", "psa_density=0.2"],
}


def run(*arguments):
    with redirect_stdout(io.StringIO()) as printed:
        code = app(list(arguments), standalone_mode=False)
    assert not code, arguments
    return printed.getvalue()


def synthetic(source, rows):
    run("synth", source, "--rows", str(rows), "--out", "drawn.csv")
    frame = pl.read_csv("drawn.csv", infer_schema=False)
    Path("drawn.csv").unlink()
    return frame


def add_own_files():
    """The tutorial's contract, dbt model and study."""
    tutorial = (assets.DBT_PROJECT.parent / "docs" / "tutorial.md").read_text(encoding="utf-8")
    for name, body in re.findall(r"as `([^`]+)`:\n+```\w*\n(.*?)^```", tutorial, re.S | re.M):
        Path(name).write_text(body, encoding="utf-8")
    with Path("models_ml/studies/mri.yml").open("a", encoding="utf-8") as study:
        study.write("models: {full: {}, tree: {family: tree}}\nvalidation: {bootstrap: 20}\n")
    for study in Path("models_ml/studies").iterdir():
        if study.stem == "prostate_biopsy":
            study.write_bytes(study.read_bytes().replace(b"bootstrap: 1000", b"bootstrap: 20"))
        elif study.stem != "mri":
            study.unlink()


def main(folder):
    run("init", folder)
    os.chdir(folder)
    add_own_files()
    biopsies = synthetic("prostate_biopsies", 1500)
    for row, name in product((20, 21, 1220, 1221), ("record_id", "patient_id")):
        biopsies[row, name] += "\u200b"  # which that release stored, and today's spells away
    Path("inbox/mri_visits").mkdir()
    biopsies.write_csv("inbox/mri_visits/export.csv")
    biopsies[:1200].write_csv("inbox/prostate_biopsies/first.csv")
    others = ("discharges", "colonoscopies", "polyps", "marker_subjects", "marker_results")
    for source in (*others, "registry_cases", "survey_adults"):
        run("synth", source, "--rows", "200", "--out", f"inbox/{source}/export.csv")
    run("refresh", "--as-of", "2026-12-17")
    run("models", "promote", "prostate_biopsy")

    # Through a mapping, with a row to quarantine and no outcomes yet.
    later = biopsies[1200:1300].drop("cancer", "isup_grade").rename({"psa_ng_ml": "Wert"})
    later[3, "age_years"] = "sixty"
    later[4, "record_id"] = None
    Path("inbox/prostate_biopsies/north").mkdir()
    later.write_csv("inbox/prostate_biopsies/north/later.csv")
    Path("inbox/prostate_biopsies/north/mapping.yml").write_bytes(b"columns: {psa_ng_ml: Wert}\n")
    run("refresh", "--stage", "inbox")
    biopsies[1300:1340].write_csv("mistake.csv")
    run("ingest", "prostate_biopsies", "mistake.csv")
    run("batches", "withdraw", run("batches").splitlines()[-1].split(",")[0])
    run("erase", ERASED, "--yes")
    run("refresh", "--as-of", AS_OF)

    answers = {
        "as_of": AS_OF,
        "erased": ERASED,
        "printed": [[question, run(*question)] for question in QUESTIONS],
        "predicted": [
            [model, values, json.loads(run("predict", model, *values, "--json"))["probability"]]
            for model, values in PREDICTIONS.items()
        ],
    }
    Path("answers.json").write_text(json.dumps(answers), encoding="utf-8")
    biopsies[1340:].write_csv("undelivered.csv")


if __name__ == "__main__":
    main(sys.argv[1])

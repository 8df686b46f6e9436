"""A small synthetic hospital's files and studies, and ways to look at what it has published."""

import secrets
import tempfile
from functools import cache
from pathlib import Path

import polars as pl

from oncomart import synth
from oncomart.intake.ingest import ingest
from oncomart.intake.quality.repair import accept
from oncomart.release.reader import open_release

STUDIES = {
    "biopsy": """\
table: biopsies
patient: patient_id
date: exam_date
outcome: {column: cancer}
predictors: {age_years: {}, psa_ng_ml: {transform: log2, missing: refuse}, dre_abnormal: {}}
threshold: 0.2
rule: {label: PSA above 4, where: psa_above_4}
validation: {bootstrap: 0, folds: 5}
""",
    "inpatient": """\
table: discharge_risk_factors
key: [record_id, year]
include: [{label: Men, where: "sex = 'male'"}]
outcome: {column: essential_hypertension}
predictors: {age_years: {}, obesity: {}}
worklist_days: null
validation: {bootstrap: 0, folds: 2}
""",
}

# Each table, less the columns that record when something happened.
_CONTENT = {
    "marts.biopsies": "*",
    "marts.discharge_risk_factors": "*",
    "marts.discharge_code_quality": "*",
    "quality.batches": "* exclude (loaded_at)",
    "results.live": "study, model, version, status",
    "scores.current": "*",
    "scores.worklist": "* exclude (newly_above, above_since)",
}
_HISTORY = {"scores.first": "* exclude (release)", "monitoring.drift": "study, name, batch_id, n"}


@cache
def _cohort(source):
    with tempfile.TemporaryDirectory() as folder:
        synth.write(source, rows=8000, seed=1, out=Path(folder) / "cohort.csv")
        return pl.read_csv(Path(folder) / "cohort.csv", infer_schema=False)


def records(source, start, count):
    """Part of one synthetic cohort, as text."""
    return _cohort(source).slice(start, count)


def load(workspace, source, frame):
    """Ingest rows, overruling any alarm, and return the batch."""
    path = workspace.root.parent / f"{secrets.token_hex(4)}.csv"
    frame.write_csv(path)
    [batch] = ingest(workspace, source, path)
    return accept(workspace, batch.batch_id)


def query(workspace, text):
    with open_release(workspace).connect() as connection:
        return connection.execute(text).fetchall()


def content(workspace, *, history=True):
    """Each table's row count and a digest of its rows, all from one release."""
    digests = (
        f"select '{name}', (count(*), sum(hash(t))) from (select {columns} from {name}) as t"
        for name, columns in (_CONTENT | _HISTORY if history else _CONTENT).items()
    )
    return dict(query(workspace, " union all ".join(digests)))

"""A department's nightly deliveries, as increments or as full exports.

Training, scoring and monitoring are the product's own. Intake and dbt are replaced by a few lines,
so that years of nights take minutes.
"""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.special import expit

from oncomart import database
from oncomart.intake.batch_log import Batch, write_log
from oncomart.monitoring.watch import watch
from oncomart.operations.erasure import history_without
from oncomart.scoring.draft import Draft
from oncomart.scoring.first_scores import extend_first_scores
from oncomart.scoring.scoring_stage import score, tables_by_study
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import load_study
from oncomart.studies.training import train
from oncomart.tables import Part, Table
from tests.lab import Lab

PREDICTORS = {
    "age_years": {},
    "psa_ng_ml": {"transform": "log2"},
    "prostate_volume_ml": {"transform": "log2"},
    "dre_abnormal": {},
    "family_history": {},
    "prior_negative_biopsy": {},
}
MODELS = {"full": {}, "age_alone": {"predictors": {"age_years": None}}}
OUTCOME_DAYS = 14


class Department:
    def __init__(self, folder, *, full_exports, seed=1, trained_on=1500, maturity_days=0):
        self.lab = Lab(folder).study(
            patient="patient_id",
            date="exam_date",
            outcome={"column": "cancer"},
            predictors=PREDICTORS,
            models=MODELS,
            threshold=0.2,
            maturity_days=maturity_days,
            validation={"bootstrap": 0, "folds": 2},
        )
        self.workspace, self.full_exports = self.lab.workspace, full_exports
        self.random, self.day, self.count = np.random.default_rng(seed), date(2024, 1, 1), 0
        self.connection = database.connect(self.workspace)
        self.batches, self.files, self.progress, self.mart = [], {}, {}, None
        self.send(self.men(trained_on, days_ago=90).with_columns(cancer="truth"))
        self.retrain()
        self.night()

    def men(self, count, *, psa_times=1.0, risk_times=1.0, days_ago=0):
        """New men, pending. `psa_times` is an assay's error, which changes no true risk."""
        random, ids = self.random, np.arange(self.count, self.count + count).astype(str)
        self.count += count
        age, psa = random.integers(50, 82, count), random.normal(2.0, 0.75, count)
        volume = random.normal(3.8, 0.45, count)
        dre, family, prior = random.random((3, count)) < [[0.25], [0.15], [0.2]]
        effect = 0.05 * (age - 66) + (psa - 2) - 1.3 * (volume - 3.8) + dre + 0.4 * family
        return pl.DataFrame(
            {
                "record_id": np.char.add("r", ids),
                "patient_id": np.char.add("p", ids),
                "age_years": age,
                "psa_ng_ml": np.round(np.exp(psa) * psa_times, 1) + 0.1,
                "prostate_volume_ml": np.round(np.exp(volume)),
                "dre_abnormal": dre,
                "family_history": family,
                "prior_negative_biopsy": prior,
                "truth": random.random(count) < risk_times * expit(effect - 0.6 * prior - 0.9),
            }
        ).with_columns(
            exam_date=self.day - timedelta(days_ago), cancer=pl.lit(None, dtype=pl.Boolean)
        )

    def outcomes_due(self):
        due = pl.col("exam_date") <= self.day - timedelta(OUTCOME_DAYS)
        return self.mart.filter(due, pl.col("cancer").is_null()).with_columns(cancer="truth")

    def send(self, *changes, status="accepted", sequence=None):
        """One file: the changed rows, or every row."""
        every = [self.mart] if self.full_exports and self.mart is not None else []
        frames = [frame.drop("_batch_id", "_line", strict=False) for frame in (*every, *changes)]
        name = f"b{len(self.batches)}"
        rows = _last_of_each(frames).with_row_index("_line").with_columns(_batch_id=pl.lit(name))
        part = f"data/{name}.parquet"
        rows.select("record_id", "_batch_id", "_line").write_parquet(self.workspace.root / part)
        counts = dict.fromkeys(("rows_read", "rows_loaded", "rows_filtered", "rows_quarantined"), 0)
        batch = Batch(
            source="prostate_biopsies",
            batch_id=name,
            sequence=sequence or len(self.batches) + 1,
            status=status,
            file=f"export-{self.day}-{name}.csv",
            sha256="",
            loaded_at=f"{self.day}T02:00:00",
            columns=("record_id", *PREDICTORS),
            parts=(part,),
            **counts,
        )
        self.batches.append(batch)
        self.files[name] = rows
        if status == "accepted":
            self.mart = _last_of_each([self.mart, rows]) if len(self.batches) > 1 else rows
        return batch

    def mark(self, batch, status):
        position = int(batch.batch_id[1:])
        self.batches[position] = batch.model_copy(update={"status": status})
        self._rebuild()

    def erase(self, patient):
        theirs = pl.col("patient_id") == patient
        self.files = {name: rows.filter(~theirs) for name, rows in self.files.items()}
        self.mart = self.mart.filter(~theirs)
        self.progress = history_without(self._draft(), {patient}, {patient})

    def retrain(self, model="full"):
        write_log(self.workspace, self.batches)
        train(self.workspace, self._marts(), retrain=True, as_of=self.day)
        self.promote(model)

    def promote(self, model):
        model_versions.promote(self.workspace, "s", model=model)
        self.results = model_versions.result_tables(self.workspace)

    def night(self, days=1):
        """The alerts, as (kind, name, batch)."""
        self.day += timedelta(days)
        marts = self._marts()
        score(self.workspace, marts)
        scores = tables_by_study(self.workspace)["s"]
        self.draft = draft = self._draft(marts | self.results)
        self.first = extend_first_scores(draft, "s", scores)
        study = load_study(self.workspace, "s")
        self.tables = watch(draft, study, scores, self.first, self.batches, None)
        self.progress = draft.after
        return set(self.read("alerts", "kind, name, batch_id"))

    def usual_night(self, count, days=1, **shift):
        self.send(self.men(count, **shift), self.outcomes_due())
        return self.night(days)

    def read(self, table, columns, where="true"):
        rows = self.draft.rows(self.tables[f"monitoring.{table}"])
        return self.draft.fetch(f"select {columns} from {rows} where {where} order by all")

    def _rebuild(self):
        accepted = [batch for batch in self.batches if batch.status == "accepted"]
        accepted.sort(key=lambda batch: batch.sequence)
        self.mart = _last_of_each([self.files[batch.batch_id] for batch in accepted])

    def _draft(self, tables=None):
        release = str(self.day)
        return Draft(self.workspace, self.connection, release, self.day, tables, self.progress)

    def _marts(self):
        part = f"data/mart-{self.day}-{len(self.batches)}-{len(self.mart)}.parquet"
        for old in self.workspace.data.glob("mart-*"):
            old.unlink()
        named = {"_batch_id": "source_batch_id", "_line": "source_line"}
        self.mart.drop("truth").rename(named).write_parquet(self.workspace.root / part)
        columns = database.columns_of(self.connection, f"from '{self.workspace.root / part}'")
        return {"marts.people": Table(parts=(Part(path=part),), columns=tuple(columns.items()))}


def _last_of_each(frames):
    return pl.concat(frames, how="diagonal").unique("record_id", keep="last", maintain_order=True)


def years(department, nights, a_night=10, days=1):
    """Each night's alerts. Three times over, there is a promotion, an erasure, and a file sent in
    error that is withdrawn on the next day."""
    third = nights // 3
    for night in range(nights):
        if night % third == third // 4:
            department.erase(f"p{department.count - 3}")
        if night % third == third // 2:
            department.send(department.men(a_night))
            department.night(0)
            department.mark(department.batches[-1], "withdrawn")
        if night % third == third - 1:
            department.retrain()
        yield department.usual_night(a_night, days)

"""A marker cohort as a PLCO file: a row a participant, with days counted from the first test."""

from pathlib import Path

import polars as pl

from oncomart.intake.publishers import plco
from oncomart.synth.block import SyntheticCohort, Tables
from oncomart.synth.cohorts import first_records
from oncomart.synth.formats.fixed_lines import coded
from oncomart.synth.tabular import write_table


def write_plco(cohort: SyntheticCohort, rows: int | None, out: Path) -> list[Path]:
    """`rows` counts participants. The trial recorded screening tests only."""
    trial = next(trial for trial in plco.TRIALS if trial.marker == cohort.marker)
    drawn = first_records("marker_subjects", cohort, rows)
    write_table((_participants(tables, trial) for tables in drawn), out)
    return [out]


def _participants(tables: Tables, trial: plco.Trial) -> pl.DataFrame:
    screens = tables["marker_results"].filter(indication="screening")
    by_person = screens.group_by("patient_id").agg("day", "value")
    people = tables["marker_subjects"].join(by_person, "patient_id", "left", maintain_order="left")

    def days(date: pl.Expr) -> pl.Expr:
        origin = pl.coalesce(pl.col("day").list.first(), "last_followup_day")
        return (date - origin).dt.total_days()

    def in_round(column: str, number: int) -> pl.Expr:
        return pl.col(column).list.get(number, null_on_oob=True)

    diagnosed = pl.col("diagnosis_day").is_not_null()
    columns = {
        "plco_id": pl.col("patient_id"),
        "age": pl.col("baseline_age_years"),
        "arm": pl.lit(1),
        trial.family_history[0]: coded("family_history", plco.FAMILY_HISTORY, missing=9),
        trial.cancer[0]: diagnosed.cast(int),
        trial.diagnosis_day[0]: days(pl.col("diagnosis_day")),
        f"{trial.organ}_stage": coded("stage", plco.STAGES) * 100,
        f"{trial.organ}_exitdays": days(pl.col("last_followup_day")),
    }
    if trial.organ == "ovar":
        columns["ovar_cancer_site"] = pl.when(diagnosed).then(1)
        columns["ovariesr_f"] = coded("oophorectomy", plco.BOTH_OVARIES_REMOVED)
    for number in plco.ROUNDS:
        columns[f"{trial.marker}_level{number}"] = in_round("value", number).fill_null(".F")
        columns[f"{trial.marker}_days{number}"] = days(in_round("day", number))
    return people.select(**columns)

"""A hospital's linked tables: women with CA-125 results and men with PSA results, their visits
and their stays. They are drawn as flat files first, so the two forms hold the same facts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from oncomart.synth import discharges, markers
from oncomart.synth.block import SITES, YEAR, RowBlock, Tables, dates

SOURCES = ("patients", "encounters", "diagnoses", "lab_results")
FLAT_SOURCES = ("marker_subjects", "marker_results", "discharges")
FIRST_ICD10_DAY = pl.date(2015, 10, 1)
# LOINC code, unit and sex.
TESTS = {"ca125": ("10334-1", "U/mL", "female"), "psa": ("2857-1", "ng/mL", "male")}
# In ICD-9-CM and ICD-10-CM, by marker.
SCREENING = {"ca125": ("V7646", "Z1273"), "psa": ("V7644", "Z125")}
FAMILY_HISTORY = {"ca125": ("V1641", "Z8041"), "psa": ("V1642", "Z8042")}
OOPHORECTOMY = {"ca125": ("V4577", "Z90722")}
CANCER = {"ca125": ("1830", "C569"), "psa": ("185", "C61")}
RACES = {race: count for race, (count, _) in discharges.RACES.items()}


def draw(block: RowBlock) -> Tables:
    """`SOURCES`, and the same people as `FLAT_SOURCES`."""
    subjects, results = _marker_series(block)
    people = _people(block, subjects, results)
    stays = _stays(block, people)
    visits, coded = _visits(people)
    slots = [name for name in stays.columns if name.startswith("dx")]
    in_stays = (
        stays.unpivot(slots, index=["record_id", "patient_id", "end_date", "code_system"])
        .drop_nulls("value")
        .rename({"value": "code", "end_date": "date"})
        .with_columns(position=pl.col("variable").str.strip_prefix("dx").cast(pl.Int64))
    )
    as_encounters = stays.select(
        "record_id",
        "patient_id",
        "start_date",
        "end_date",
        setting=pl.lit("inpatient"),
        site="hospital_id",
    )
    by_patient = pl.col("patient_id").str.strip_prefix("SYN-").cast(pl.Int64)
    return {
        "patients": people.select(
            "patient_id",
            "sex",
            "race",
            "birth_date",
            observed_from="entry",
            observed_to="last_followup_day",
        ),
        "encounters": pl.concat([visits, as_encounters]).sort(by_patient, "record_id"),
        "diagnoses": pl.concat([coded, in_stays.select(coded.columns)]).sort(
            by_patient, "record_id", "position"
        ),
        "lab_results": results.sort(by_patient, "day").select(
            "patient_id",
            date="day",
            code=_of_marker(TESTS, 0),
            value="value",
            unit=_of_marker(TESTS, 1),
        ),
        "marker_subjects": people.select(subjects.columns),
        "marker_results": results,
        "discharges": stays.drop("start_date", "end_date"),
    }


def _of_marker(choices: Mapping[str, tuple[str, ...]], position: int) -> pl.Expr:
    chosen = {marker: each[position] for marker, each in choices.items()}
    return pl.col("marker").replace_strict(chosen, default=None)


def _marker_series(block: RowBlock) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Women and men take turns. Ordinary tables know no indication, stage or unknown history."""
    drawn = [
        markers.draw(replace(block, cohort=replace(block.cohort, marker=name, enriched=True)))
        for name in TESTS
    ]
    number = pl.col("patient_id").str.extract(r"(\d+)").cast(pl.Int64)
    subjects, results = (
        pl.concat(tables[source].filter(number % 2 == turn) for turn, tables in enumerate(drawn))
        .sort(number, maintain_order=True)
        .with_columns(patient_id="SYN-" + number.cast(str))
        for source in ("marker_subjects", "marker_results")
    )
    known = pl.col("family_history", "oophorectomy").fill_null(False)
    return subjects.drop("stage").with_columns(known), results.drop("indication")


def _people(block: RowBlock, subjects: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    first_tests = results.group_by("patient_id").agg(entry=pl.col("day").min())
    entry = pl.coalesce("entry", "last_followup_day")
    days_old = pl.col("baseline_age_years") * YEAR + block.integers(5, 360)
    return subjects.join(first_tests, "patient_id", "left", maintain_order="left").with_columns(
        entry=entry,
        # ICD-9-CM has no code that says both ovaries are gone.
        oophorectomy=pl.col("oophorectomy") & (entry >= FIRST_ICD10_DAY),
        birth_date=entry - pl.duration(days=days_old.cast(pl.Int64)),
        sex=_of_marker(TESTS, 2),
        race=block.label(RACES),
        site=block.label(SITES),
    )


def _stays(block: RowBlock, people: pl.DataFrame) -> pl.DataFrame:
    first, last = (people[name].to_physical().to_numpy() for name in ("entry", "last_followup_day"))
    start = block.random.integers(first, last + 1)
    end = dates(np.minimum(start + block.integers(1, 9), last))
    male = (people["sex"] == "male").to_numpy()
    concepts = discharges.draw_concepts(
        block, male, male & (people["diagnosis_day"] <= end).fill_null(False).to_numpy()
    )
    concepts["family_history_prostate_cancer"] = male & people["family_history"].to_numpy()
    concepts["family_history_other_cancer"] &= male
    system = pl.select(end >= FIRST_ICD10_DAY).to_series().to_numpy().astype(np.int16)
    admitted, born = pl.lit(dates(start)), pl.col("birth_date")
    age = (
        admitted.dt.strftime("%Y%m%d").cast(int) - born.dt.strftime("%Y%m%d").cast(int)
    ) // 10_000
    return people.select(
        record_id=pl.col("patient_id") + "3",
        year=end.dt.year(),
        code_system=pl.Series(discharges.SYSTEMS).gather(system),
        patient_id="patient_id",
        age_years=age,
        sex="sex",
        race="race",
        hospital_id="site",
        start_date=admitted,
        end_date=end,
        **discharges.diagnosis_columns(block, system, concepts),
    ).filter(block.chance(0.4))


def _visits(people: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Everyone's first visit, the visit at which a cancer is diagnosed, and their codes."""
    first = people.with_columns(record_id=pl.col("patient_id") + "1", date="entry")
    diagnosed = people.with_columns(record_id=pl.col("patient_id") + "2", date="diagnosis_day")
    diagnosed = diagnosed.drop_nulls("date")
    icd10 = pl.col("date") >= FIRST_ICD10_DAY
    coded = [
        visits.select(
            "patient_id",
            code=pl.when(icd10).then(_of_marker(codes, 1)).otherwise(_of_marker(codes, 0)),
            code_system=pl.when(icd10).then(pl.lit("icd10cm")).otherwise(pl.lit("icd9cm")),
            record_id="record_id",
            date="date",
            position=pl.lit(position, pl.Int64),
        )
        for visits, codes, position in (
            (first, SCREENING, 1),
            (first.filter("family_history"), FAMILY_HISTORY, 2),
            (first.filter("oophorectomy"), OOPHORECTOMY, 3),
            (diagnosed, CANCER, 1),
        )
    ]
    encounters = pl.concat([first, diagnosed]).select(
        "record_id",
        "patient_id",
        start_date="date",
        end_date="date",
        setting=pl.lit("outpatient"),
        site="site",
    )
    return encounters, pl.concat(coded)

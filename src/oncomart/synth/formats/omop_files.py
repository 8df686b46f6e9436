"""The synthetic hospital as an OMOP CDM 5.4 export: a CSV file a table, in a folder or a zip."""

import zipfile
from pathlib import Path

import polars as pl

from oncomart.errors import InputError
from oncomart.files import replacing, write_bytes
from oncomart.synth.block import SITES, SyntheticCohort, Tables
from oncomart.synth.cohorts import first_records
from oncomart.synth.hospital import SOURCES

FIRST_LOCAL_CONCEPT = 2_000_000_001
GENDERS = {"male": 8507, "female": 8532}
RACES = {"white": 8527, "black": 8516, "asian_pacific": 8515, "native_american": 8657}
VISITS = {"inpatient": 9201, "outpatient": 9202}
VOCABULARIES = {"icd9cm": "ICD9CM", "icd10cm": "ICD10CM"}
HISPANIC, NOT_HISPANIC, LESS_THAN = 38003563, 38003564, 4171756


def write_omop(cohort: SyntheticCohort, rows: int | None, out: Path) -> list[Path]:
    """`rows` counts patients."""
    drawn = list(first_records("patients", cohort, rows))
    tables = _as_cdm({source: pl.concat(part[source] for part in drawn) for source in SOURCES})
    texts = {f"{name.upper()}.csv": table.write_csv().encode() for name, table in tables.items()}
    if out.suffix.lower() == ".zip":
        with replacing(out) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, text in texts.items():  # undated, so that equal content gives equal bytes
                archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
        return [out]
    if out.is_file():
        raise InputError(f"{out} is a file; name a folder or a .zip")
    for name, text in texts.items():
        write_bytes(out / name, text)
    return [out / name for name in texts]


def _as_cdm(linked: Tables) -> Tables:
    patients, results = linked["patients"], linked["lab_results"]
    diagnoses = linked["diagnoses"].with_columns(
        vocabulary_id=pl.col("code_system").replace(VOCABULARIES)
    )
    results = results.with_columns(vocabulary_id=pl.lit("LOINC"))
    codes = pl.concat(table.select("vocabulary_id", "code") for table in (diagnoses, results))
    concepts = codes.unique().sort(pl.all()).with_row_index("concept_id", FIRST_LOCAL_CONCEPT)
    diagnoses, results = (
        table.join(concepts, codes.columns, maintain_order="left") for table in (diagnoses, results)
    )
    person = {"person_id": _number("patient_id"), "synthetic": pl.lit("SYN")}
    is_history = pl.col("code").str.contains("^[VZ]")

    def coded(kind: str, day: str, wanted: pl.Expr) -> pl.DataFrame:
        own = {
            day: "date",
            f"{kind}_source_concept_id": "concept_id",
            f"{kind}_source_value": "code",
        }
        return diagnoses.filter(wanted).select(
            **person, visit_occurrence_id=_number("record_id"), **own
        )

    return {
        "concept": concepts.rename({"code": "concept_code"}),
        "person": patients.select(
            **person,
            gender_concept_id=_concept("sex", GENDERS),
            year_of_birth=pl.col("birth_date").dt.year(),
            month_of_birth=pl.col("birth_date").dt.month(),
            day_of_birth=pl.col("birth_date").dt.day(),
            race_concept_id=_concept("race", RACES),
            race_source_value="race",
            ethnicity_concept_id=pl.when(race="hispanic").then(HISPANIC).otherwise(NOT_HISPANIC),
        ),
        "observation_period": patients.select(
            **person,
            observation_period_start_date="observed_from",
            observation_period_end_date="observed_to",
        ),
        "visit_occurrence": linked["encounters"].select(
            visit_occurrence_id=_number("record_id"),
            **person,
            visit_concept_id=_concept("setting", VISITS),
            visit_start_date="start_date",
            visit_end_date="end_date",
            care_site_id=_concept("site", {site: number for number, site in enumerate(SITES, 1)}),
        ),
        "condition_occurrence": coded("condition", "condition_start_date", ~is_history),
        "observation": coded("observation", "observation_date", is_history),
        "measurement": results.with_row_index("measurement_id", 1).select(
            "measurement_id",
            **person,
            measurement_concept_id="concept_id",
            measurement_date="date",
            operator_concept_id=pl.when(pl.col("value").str.starts_with("<")).then(LESS_THAN),
            value_as_number=pl.col("value").str.strip_prefix("<"),
            unit_source_value="unit",
        ),
    }


def _number(column: str) -> pl.Expr:
    return pl.col(column).str.strip_prefix("SYN-")


def _concept(column: str, concepts: dict[str, int]) -> pl.Expr:
    return pl.col(column).replace_strict(concepts, default=0)

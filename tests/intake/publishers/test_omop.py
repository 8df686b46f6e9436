from datetime import date

import polars as pl
import pytest

from oncomart.errors import InputError
from oncomart.intake.ingest import ingest

CONCEPTS = (
    "concept_id,vocabulary_id,concept_code,concept_name",
    "1,ICD9CM,V10.46,",
    "2,ICD10CM,C61,",
    "3,SNOMED,399068003,",
    "4,LOINC,2857-1,",
    "5,UCUM,ug/L,",
    "6,Read,B46,",
)


@pytest.fixture
def cdm(new_workspace, file):
    """Load tables given as lines, and return some columns of the last one's source."""

    def run(columns, **tables):
        for name, lines in tables.items():
            path = file(f"cdm/{name}.csv", *lines)
        workspace = new_workspace()
        batch = ingest(workspace, "omop", path.parent)[-1]
        rows = pl.read_parquet([workspace.root / part for part in batch.parts])
        return batch, rows.sort("_line").select(columns.split()).rows()

    return run


def test_a_person_is_observed_for_the_last_unbroken_run_of_periods(cdm):
    _, rows = cdm(
        "patient_id sex race birth_date birth_year death_date observed_from observed_to",
        PERSON=(
            "PERSON_ID,GENDER_CONCEPT_ID,YEAR_OF_BIRTH,MONTH_OF_BIRTH,DAY_OF_BIRTH,"
            "RACE_CONCEPT_ID,ETHNICITY_CONCEPT_ID,GENDER_SOURCE_VALUE",
            "9007199254740993,8507,1960,12,31,8527,38003563,",
            "9007199254740992,0,1950,,,8516.0,0,F",
        ),
        death=("person_id,death_date", "9007199254740993,2021-05-05"),
        observation_period=(
            "person_id,observation_period_start_date,observation_period_end_date",
            "9007199254740993,2016-01-01,2020-12-31",
            "9007199254740993,2001-01-01,2005-12-31",
            "9007199254740993,2010-01-01,2015-12-31",
        ),
    )
    dates = date(2021, 5, 5), date(2010, 1, 1), date(2020, 12, 31)
    assert rows == [
        ("9007199254740993", "male", "hispanic", date(1960, 12, 31), 1960, *dates),
        ("9007199254740992", "female", "black", None, 1950, None, None, None),
    ]


def test_a_condition_has_its_icd_code_or_else_its_snomed_concept(cdm):
    batch, rows = cdm(
        "code code_system _line",
        concept=CONCEPTS,
        condition_occurrence=(
            "person_id,condition_start_date,condition_concept_id,"
            "condition_source_concept_id,condition_source_value",
            "1,2020-01-01,3,2,local",
            "1,2020-01-02,3,6,B46",
            "1,2020-01-03,0,0,E11.9",
            "1,2010-01-04,0,NULL,V16.42",
            "1,2020-01-05,0,0,free text",
        ),
    )
    assert rows == [
        ("C61", "icd10cm", 2),
        ("399068003", "snomed", 3),
        ("E11.9", "icd10cm", 4),
        ("V16.42", "icd9cm", 5),
    ]
    assert batch.rows_quarantined == 1


def test_only_history_and_status_codes_come_from_observations(cdm):
    batch, rows = cdm(
        "code code_system",
        concept=CONCEPTS,
        observation=(
            "person_id,observation_date,observation_source_concept_id,observation_source_value",
            "1,2020-01-01,1,",
            "1,2020-01-01,0,Z80.42",
            "1,2020-01-01,0,185",
            "1,2020-01-01,4,",
        ),
    )
    assert (rows, batch.rows_filtered) == ([("V10.46", "icd9cm"), ("Z80.42", "icd10cm")], 2)


def test_a_measurement_keeps_its_bound_and_its_unit(cdm):
    batch, rows = cdm(
        "code qualifier value unit result_text",
        concept=CONCEPTS,
        measurement=(
            "measurement_id,person_id,measurement_date,measurement_concept_id,"
            "measurement_source_value,operator_concept_id,value_as_number,value_source_value,"
            "value_as_concept_id,unit_concept_id,unit_source_value",
            "1,1,2020-01-01,4,,4171754,0.1,,,5,",
            "2,1,2020-01-01,3013603,,0,,>100,,0,pg/mL",
            "3,1,2020-01-01,4,,4172703,4.5,,,0,",
            "4,1,2020-01-01,4,,,4.5,,,,",
            "5,1,2020-01-01,0,FIT,,,,9191,,",
            "6,1,2020-01-01,4,,77,4.5,,,,",
        ),
    )
    assert rows == [
        ("2857-1", "<=", 0.1, "ug/L", None),
        ("2857-1", ">", 100, "pg/mL", None),
        ("2857-1", None, 4.5, "not mapped", None),
        ("2857-1", None, 4.5, None, None),
        ("FIT", None, None, None, "positive"),
    ]
    assert batch.rows_quarantined == 1


def test_a_table_loads_again_only_when_it_or_one_that_it_joins_changes(new_workspace, file):
    workspace, folder = (
        new_workspace(),
        file("cdm/omop_person.tsv", "person_id\tsite", "1\ta").parent,
    )
    pl.DataFrame(
        {
            "visit_occurrence_id": [2**62 + 1],
            "person_id": [1],
            "visit_start_date": [date(2020, 1, 1)],
        }
    ).write_parquet(folder / "Visit_Occurrence.parquet")
    file("cdm/measurement.csv", "person_id,measurement_date")
    person, visit = ingest(workspace, "omop", folder)
    assert pl.read_parquet(workspace.root / visit.parts[0])["record_id"].item() == str(2**62 + 1)
    assert ingest(workspace, "omop", folder) == [person, visit]
    file("cdm/death.csv", "person_id,death_date", "1,2021-01-01")
    corrected, same = ingest(workspace, "omop", folder)
    assert (corrected.batch_id != person.batch_id, same) == (True, visit)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["notes.csv"], "holds no file named after an OMOP table"),
        (["person.csv", "PERSON.tsv"], "are both OMOP's person table"),
        (["measurement.csv"], "measurement table needs measurement_date"),
    ],
)
def test_what_is_no_export_is_refused_with_the_cause(new_workspace, file, names, cause):
    paths = [file(f"cdm/{name}", "person_id,x", "1,2") for name in names]
    with pytest.raises(InputError, match=cause):
        ingest(new_workspace(), "omop", paths[0].parent)


def test_a_mapping_applies_to_each_table_that_has_its_columns(new_workspace, file):
    folder = file("cdm/person.csv", "person_id,x", "1,2").parent
    prefixed = file("north.yml", "columns: {patient_id: {prefix: n-}, record_id: {prefix: n-}}")
    workspace = new_workspace()
    [batch] = ingest(workspace, "omop", folder, mapping=prefixed)
    assert pl.read_parquet(workspace.root / batch.parts[0])["patient_id"].item() == "n-1"
    with pytest.raises(InputError, match="names person, which no linked source has"):
        ingest(
            workspace, "omop", folder, mapping=file("typo.yml", "columns: {person: {prefix: n-}}")
        )

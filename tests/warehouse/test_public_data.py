"""The marts on real files, against what R computes from them."""

import pytest

from oncomart import assets
from oncomart.intake.ingest import ingest

pytestmark = pytest.mark.slow
EXAMPLES = assets.DBT_PROJECT.parent / "examples"


@pytest.fixture(scope="module")
def built(public_data, warehouse_at, tmp_path_factory):
    warehouse = warehouse_at(tmp_path_factory.mktemp("public") / "workspace")
    for source, file, mapping in [
        ("discharges", "nhds2010.csv.gz", "nhds.yml"),
        ("marker_subjects", "caret_psa.csv", "caret_subjects.yml"),
        ("marker_results", "caret_psa.csv", "caret_results.yml"),
    ]:
        ingest(warehouse.workspace, source, public_data / file, mapping=EXAMPLES / mapping)
    warehouse.build()
    return warehouse


def test_nhds_flags(built, expected):
    flagged = expected["nhds"]["flagged"]
    [(men, *counts)] = built.query(
        f"select count(*), {', '.join(f'count_if({concept})' for concept in flagged)} "
        "from marts.discharge_risk_factors where sex = 'male' and age_years >= 35"
    )
    assert (men, counts) == (expected["nhds"]["n"], list(flagged.values()))


def test_caret_windows(built, expected):
    [found] = built.query(
        """
        with last as (from marts.marker_windows where is_last)
        select
            (select count(*) from marts.marker_tests),
            (select count(*) from marts.marker_windows),
            (select count(*) from last),
            (select count_if(cancer_ever) from last),
            (select median(velocity_per_year) from last),
            avg(sign(a.velocity_per_year - b.velocity_per_year) + 1) / 2,
            avg(sign(a.value - b.value) + 1) / 2
        from last as a, last as b
        where a.cancer_ever and not b.cancer_ever
        """
    )
    names = ["draws", "pairs", "men", "cases", "median_velocity", "velocity_auc", "last_value_auc"]
    assert found == pytest.approx([expected["caret"][name] for name in names], abs=1e-8)


def test_mimic_loads_with_mappings_alone(public_data, expected, warehouse_at, tmp_path):
    warehouse = warehouse_at(tmp_path / "workspace")
    for source, file, mapping in [
        ("diagnoses", "diagnoses_icd.csv", "mimic_diagnoses.yml"),
        ("encounters", "admissions.csv", "mimic_admissions.yml"),
        ("patients", "patients.csv", "mimic_patients.yml"),
    ]:
        path = public_data / "mimic_iv_demo" / file
        ingest(warehouse.workspace, source, path, mapping=EXAMPLES / mapping)
    warehouse.build()
    flagged = expected["mimic"]["flagged"]
    [(stays, *counts)] = warehouse.query(
        f"select count(sex), {', '.join(f'count_if({concept})' for concept in flagged)} "
        "from marts.discharge_risk_factors"
    )
    assert (stays, counts) == (expected["mimic"]["stays"], list(flagged.values()))


def test_the_omop_sample_gives_its_counts(public_data, expected, warehouse_at, tmp_path):
    warehouse, wanted = warehouse_at(tmp_path / "workspace"), expected["omop"]
    batches = ingest(warehouse.workspace, "omop", public_data / "omop_synthea27_cdm54.zip")
    assert {(b.status, b.rows_quarantined, b.cells_blanked) for b in batches} == {
        ("accepted", 0, 0)
    }
    warehouse.build()
    [found] = warehouse.query(
        """
        from (select count(*), count_if(sex = 'male'), count(death_date) from marts.patients),
            (select count(*) from marts.encounters),
            (select count(*), count(obesity) from marts.discharge_risk_factors),
            (select count(*) from marts.diagnoses),
            (select count(*) from marts.lab_results),
            (select count(*), avg(value) from marts.lab_results where code = '39156-5')
        """
    )
    names = ["persons", "men", "deaths", "visits", "inpatient_visits"]
    counts = [*map(wanted.get, names), 0, wanted["conditions"], wanted["measurements"]]
    assert found == pytest.approx([*counts, *wanted["bmi"].values()])

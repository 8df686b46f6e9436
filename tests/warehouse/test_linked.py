"""The same people as flat files, as linked tables and as OMOP, and what analysts build on them."""

import random
from datetime import date, timedelta

import pytest

from oncomart import synth
from oncomart.intake.ingest import ingest
from oncomart.operations.refresh import refresh
from oncomart.release.reader import open_release
from oncomart.synth.block import SyntheticCohort
from oncomart.synth.cohorts import first_records
from oncomart.synth.hospital import FLAT_SOURCES, SOURCES
from oncomart.synth.tabular import write_table
from oncomart.warehouse.build import build

PEOPLE = 600
STUDY = """
table: marker_tests
key: test_id
patient: patient_id
include: [{label: PSA tests, where: "marker = 'psa'"}]
outcome: {column: cancer}
predictors: {age_years: {}, value: {transform: log2}, family_history: {}}
validation: {bootstrap: 0}
"""
AS_OF = """
select
    day,
    {{ oncomart.latest_result('patient_id', 'day', 'psa') }} as psa,
    {{ oncomart.latest_result('patient_id', 'day', 'psa', within_days=30) }} as recent_psa,
    {{ oncomart.latest_result('patient_id', 'day', 'FIT', column='result_text') }} as fit,
    {{ oncomart.diagnosed_before('patient_id', 'day', 'diabetes') }} as before,
    {{ oncomart.diagnosed_within('patient_id', 'day', 'diabetes', 31) }} as soon,
    patient_id
from (values ('a'), ('undated')) as people (patient_id),
    unnest(['2018-12-31', '2020-01-01', '2020-05-01',
        '2020-06-01', '2020-06-02', '2020-12-01']::date[]) as days (day)
"""


def same_rows(built, table, but):
    query = f"select * exclude (source_batch_id, source_line, {but}) from {table} order by all"
    first, *others = (warehouse.query(query) for warehouse in built)
    assert all(rows == first for rows in others)
    return first


@pytest.mark.slow
def test_flat_files_linked_tables_and_omop_give_the_same_marts_and_scores(warehouse_at, tmp_path):
    built = [warehouse_at(tmp_path / name) for name in ("flat", "linked", "omop")]
    [tables] = first_records("patients", SyntheticCohort(2), PEOPLE)
    for warehouse, sources in zip(built, (FLAT_SOURCES, SOURCES[::-1]), strict=False):
        for source in sources:
            write_table([tables[source]], tmp_path / f"{source}.csv")
            ingest(warehouse.workspace, source, tmp_path / f"{source}.csv")
    synth.write("omop", rows=PEOPLE, seed=2, out=tmp_path / "cdm.zip")
    batches = ingest(built[2].workspace, "omop", tmp_path / "cdm.zip")
    assert all(batch.synthetic for batch in batches)
    for warehouse in built:
        warehouse.workspace.studies.mkdir(parents=True)
        (warehouse.workspace.studies / "psa.yml").write_text(STUDY)
        assert not refresh(warehouse.workspace, as_of=date(2026, 12, 18)).problems
        warehouse.tables = open_release(warehouse.workspace).tables
        assert not warehouse.state().warnings

    assert len(same_rows(built, "scores.current", but="reason_not_scored")) > PEOPLE
    assert built[0].query("select count(distinct probability) > 100 from scores.current") == [
        (True,)
    ]
    assert len(same_rows(built, "marts.discharge_risk_factors", but="hospital_id")) > PEOPLE / 3
    assert len(same_rows(built, "marts.marker_tests", but="sample_id")) > 4 * PEOPLE
    assert built[1].query("select count(distinct cancer) from marts.marker_tests") == [(2,)]


@pytest.fixture(scope="module")
def hospital(warehouse_at, tmp_path_factory):
    warehouse = warehouse_at(tmp_path_factory.mktemp("linked") / "workspace")
    own = [f"c{n},icd10cm,A{n:02}" for n in range(40)]
    own += ["Diabetes,icd10cm,E11*", "order,icd10cm,E112", "diabetes,icd9cm,E11.9"]
    seed = (warehouse.project / "dbt_packages/oncomart/seeds/code_sets.csv").read_text()
    warehouse.write("seeds/code_sets.csv", seed + "".join(f"{row},,\n" for row in own))
    warehouse.write("models/known.sql", AS_OF)
    observed = {"observed_from": date(2019, 1, 1), "observed_to": date(2020, 12, 31)}
    warehouse.load("patients", [{"patient_id": name, **observed} for name in ("a", "undated")])
    stay = {"record_id": "s", "patient_id": "a", "setting": "inpatient"}
    warehouse.load(
        "encounters", [stay | {"end_date": date(2020, 6, 1)}, stay | {"record_id": "no year"}]
    )
    code = {"code": "E11.22", "code_system": "icd10cm"}
    warehouse.load("diagnoses", [stay | code, {"patient_id": "undated", **code}])
    results = [
        (1, "2857-1", 900, "pg/mL"),
        (5, "2857-1", 2, "ng/mL"),
        (5, "2857-1", 1, "ng/mL"),
        (6, "2857-1", 7, "U/mL"),
        (6, "FIT", None, None),
    ]
    warehouse.load(
        "lab_results",
        [
            {"patient_id": "a", "date": date(2020, month, 1), "code": code, "value": value}
            | {"unit": unit, "result_text": None if value else "positive"}
            for month, code, value, unit in results
        ],
    )
    flat = {"year": 2020, "code_system": "icd10cm"}
    codes = ["A39.0", "Z80.42", "E66", "E66.814"]
    warehouse.load("discharges", [{"record_id": code, "dx1": code, **flat} for code in codes])
    warehouse.build()
    return warehouse


def test_new_concepts_and_prefixes_become_flags(hospital):
    found = hospital.query(
        'select record_id, diabetes, "order", c0, c39, obesity, family_history_other_cancer '
        "from marts.discharge_risk_factors order by 1"
    )
    assert found == [
        ("A39.0", False, False, False, True, False, False),
        ("E66", False, False, False, False, None, False),
        ("E66.814", False, False, False, False, True, False),
        ("Z80.42", False, False, False, False, False, False),
        ("s", True, True, False, False, False, False),
    ]
    assert "diabetes" in dict(hospital.tables["marts.linked_biopsies"].columns)


def test_every_build_says_what_could_not_be_used(hospital, capsys):
    build(hospital.workspace)
    truncated, unit, stay, entry = capsys.readouterr().err.splitlines()
    assert "truncated" in truncated
    assert "Results of psa" in unit
    assert "Stays with no year" in stay
    assert all(line.endswith(": 1.") for line in (truncated, unit, stay))
    assert "diabetes,icd9cm,E11.9 can match nothing" in entry


def test_the_as_of_macros_see_no_later_fact(hospital):
    query = (
        "select * exclude (day, patient_id) from marts.known where patient_id = '{}' order by day"
    )
    assert hospital.query(query.format("a")) == [
        (None, None, None, None, None),
        (0.9, 0.9, None, False, False),
        (2, 2, None, False, True),
        (2, None, "positive", False, True),
        (2, None, "positive", True, False),
        (2, None, "positive", True, None),
    ]
    assert set(hospital.query(query.format("undated"))) == {(None,) * 5}


@pytest.mark.slow
def test_appending_to_linked_and_marker_marts_equals_a_rebuild(warehouse):
    rng = random.Random(5)
    marts = [*SOURCES, "discharge_risk_factors", "marker_tests", "marker_windows"]

    def day(latest=2000):
        return date(2015, 1, 1) + timedelta(100 * rng.randrange(latest // 100))

    def deliver(count, latest):
        def rows(source, make):
            numbers = (rng.randrange(120) for _ in range(count))
            warehouse.load(source, [{"patient_id": f"p{n % 40}", **make(str(n))} for n in numbers])

        rows(
            "patients",
            lambda _: {"birth_date": day() - timedelta(20_000), "observed_to": day(latest)},
        )
        rows(
            "encounters",
            lambda n: {
                "record_id": n,
                "setting": rng.choice(["inpatient", None]),
                "end_date": day(),
            },
        )
        rows(
            "diagnoses",
            lambda n: {
                "record_id": n,
                "code_system": "icd9cm",
                "code": rng.choice(["185", "4019", "V1642"]),
            },
        )
        rows("lab_results", lambda _: {"date": day(), "code": "2857-1", "value": rng.randrange(9)})
        rows(
            "marker_results",
            lambda _: {
                "marker": "psa",
                "day": 16_500 + rng.randrange(999),
                "day_is_date": True,
                "value": 3,
            },
        )
        rows(
            "registry_cases",
            lambda n: {"record_id": n[0], "primary_site": "C619", "diagnosis_date": day()},
        )
        rows("discharges", lambda n: {"record_id": n, "year": 2016, "code_system": "icd9cm"})

    def contents():
        return {mart: warehouse.query(f"from marts.{mart} order by all") for mart in marts}

    deliver(100, latest=600)
    warehouse.build()
    for latest in (600, 3000):
        deliver(4, latest)
        warehouse.build()
    assert all(len(warehouse.tables[f"marts.{mart}"].parts) == 3 for mart in marts)
    appended = contents()
    warehouse.tables = build(warehouse.workspace, full=True)
    assert appended == contents()

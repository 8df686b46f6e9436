"""The marts on the shipped seeds, and replaced records against a plain Python account of them."""

import math
import random

import pytest

CONTRACT = """
sources:
  - name: raw
    tables:
      - name: visits
        config: {meta: {key: [id, part]}}
        columns:
          - {name: id, data_type: varchar, config: {meta: {required: true}}}
          - {name: part, data_type: integer}
          - {name: order, data_type: integer}
          - {name: b, data_type: integer}
          - {name: c, data_type: varchar}
"""
AGES = [64.9, 65, 65.1, 71, 75, 75.5, 76]
PSAS = [6.7, 7, 7.1, 11.2, 24, 31.5, 50.1]
VOLUMES = [27.9, 28, 38.9, 39, 54, 54.1, None]


def draws(patient, *days_and_values):
    common = {"patient_id": patient, "marker": "ca125"}
    return [{**common, "day": day, "value": value} for day, value in days_and_values]


@pytest.fixture(scope="module")
def visits():
    """Files with different columns, in which keys repeat and have empty parts."""
    rng = random.Random(1)
    files = []
    for _ in range(12):
        names = [name for name in ("part", "order", "b", "c") if rng.random() < 0.6]
        values = {"part": [None, 1], "order": [None, *range(9)], "b": [None, 1, 2], "c": "xyz"}
        files.append(
            [
                {"id": str(rng.randrange(150)), **{n: rng.choice(values[n]) for n in names}}
                for _ in range(60)
            ]
        )
    return files


@pytest.fixture(scope="module")
def built(warehouse_at, tmp_path_factory, visits):
    warehouse = warehouse_at(tmp_path_factory.mktemp("marts") / "workspace")
    warehouse.write("models/visits.yml", CONTRACT)
    warehouse.write("models/my cohort/visits.sql", "{{ oncomart.current_records('visits') }}")
    warehouse.write("seeds/my_codes.csv", "code,n\n" + "1530,1\n" * 30_000 + "01882,2\n")
    for rows in visits:
        warehouse.load("visits", rows)
    warehouse.load("visits", [{"id": "1", "c": "held"}], status="held")

    measures = zip(AGES, PSAS, VOLUMES, strict=True)
    warehouse.load(
        "prostate_biopsies",
        [
            {"record_id": str(i), "age_years": a, "psa_ng_ml": p, "prostate_volume_ml": v}
            for i, (a, p, v) in enumerate(measures)
        ],
    )
    bound = {"record_id": "bound", "psa_ng_ml": 0.1, "psa_qualifier": "<", "race": "black"}
    warehouse.load("prostate_biopsies", [{**bound, "age_years": 55}])
    warehouse.load("prostate_biopsies", [{"record_id": "bound", "psa_ng_ml": 5}])

    discharge = {"year": 2015, "code_system": "icd10cm"}
    warehouse.load("discharges", [{"record_id": i, **discharge, "age_years": 84.9} for i in "ab"])
    warehouse.load("discharges", [{"record_id": "a", **discharge, "dx40": "z85.46", "dx2": "185"}])

    series = [(0, 10), (365, 12), (700, 30)]
    warehouse.load("marker_results", draws("only", *series) + draws("zero", (0, 0), (99, 0)))
    warehouse.load("marker_results", draws("more", *series, (701, 900), (1100, 5)))
    twice = draws("twice", (1, 40), (1, 9), (2, 9), (2, 40), (3, 40))
    amended = [row | {"sample_id": "s"} for row in draws("twice", (4, 40), (4, 9))]
    warehouse.load("marker_results", twice + amended)
    warehouse.load("marker_results", draws("twice", (3, 4)))
    subject = {"marker": "ca125", "baseline_age_years": 60, "family_history": True}
    warehouse.load(
        "marker_subjects",
        [
            {"patient_id": "only", **subject, "last_followup_day": 3000},
            {"patient_id": "more", **subject, "diagnosis_day": 800, "stage": "II"},
        ],
    )
    warehouse.build(wanted=["stg_marker_subjects", "no_such_model"])
    return warehouse


def test_a_later_row_wins_in_the_columns_that_its_file_has(built, visits):
    records = {}
    for number, rows in enumerate(visits, 1):
        for line, row in enumerate(rows, 2):
            record = records.setdefault((row["id"], row.get("part")), {})
            record.update(row, source_batch_id=f"b{number}", source_line=line)
    names = ["id", "part", "order", "b", "c", "source_batch_id", "source_line"]
    expected = [tuple(record.get(name) for name in names) for record in records.values()]
    assert sorted(built.query("from marts.visits"), key=str) == sorted(expected, key=str)


def test_a_corrected_value_loses_its_old_qualifier(built):
    found = built.query(
        "select psa_ng_ml, psa_qualifier, psa_limit, psa_above_limit "
        "from marts.biopsies where record_id = 'bound'"
    )
    assert found == [(5, None, 4, True)]


def test_the_shipped_bands_have_the_papers_edges(built):
    found = built.query(
        "select wang_age_band, kuo_age_band, wang_psa_band, kuo_psa_band, kuo_volume_band "
        "from marts.biopsies where record_id <> 'bound' order by record_id"
    )
    assert list(zip(*found, strict=True)) == [
        ("<=65", "<=65", ">65-75", ">65-75", ">65-75", ">75", ">75"),
        ("<65", "65-70", "65-70", "71-75", "71-75", "71-75", "76+"),
        ("<=7", "<=7", ">7-10", ">10-24", ">10-24", ">24-50", ">50"),
        ("6.7-11.2",) * 4 + (">11.2-31.5", ">11.2-31.5", ">31.5"),
        ("<28", "28-<39", "28-<39", "39-54", "39-54", ">54", None),
    ]


def test_flags_are_unknown_until_a_file_gives_diagnoses(built):
    found = built.query(
        "select age_band, prostate_cancer, obesity from marts.discharge_risk_factors "
        "order by record_id"
    )
    assert found == [("75-84", True, False), ("75-84", None, None)]
    counts = "sum(discharges), sum(discharges_without_diagnoses), sum(malformed_codes)"
    assert built.query(f"select {counts} from marts.discharge_code_quality") == [(2, 1, 1)]


def test_nothing_recorded_after_a_test_changes_its_predictors(built):
    hindsight = (
        "test_id, window_id, patient_id, source_batch_id, source_line, is_last, stage, "
        "diagnosis_day, last_followup_day, days_to_diagnosis, followup_days, followup_years, "
        "cancer, cancer_ever"
    )
    only, more = (
        built.query(
            f"select * exclude ({hindsight}) from marts.marker_tests "
            f"where patient_id = '{patient}' and day <= 700 order by day"
        )
        for patient in ("only", "more")
    )
    assert len(only) == 3
    assert only == more


def test_a_files_highest_result_of_a_day_stands_until_it_is_corrected(built):
    found = built.query(
        "select value from marts.marker_tests where patient_id = 'twice' order by day"
    )
    assert found == [(40,), (40,), (4,), (9,)]


def test_the_personal_baseline_sums_earlier_logarithms(built):
    [found] = built.query(
        "select earlier_count, earlier_log_mean, earlier_log_sum_squares "
        "from marts.marker_tests where test_id = 'only|ca125|700'"
    )
    logs = [math.log(10), math.log(12)]
    assert found == pytest.approx((2, sum(logs) / 2, sum(x * x for x in logs)), abs=1e-11)


def test_windows_are_the_pairs_and_are_stored_once(built):
    assert built.tables["marts.marker_windows"].parts == built.tables["marts.marker_tests"].parts
    assert built.query("select count(*), count(window_id) from marts.marker_windows") == [(9, 9)]


def test_codes_in_an_analysts_seed_stay_text(built):
    assert built.query("select code from marts.my_codes where n = 2") == [("01882",)]


def test_only_wanted_models_are_stored_beside_the_marts(built):
    assert built.query("select count(*) from marts.stg_marker_subjects") == [(2,)]
    assert "marts.stg_discharges" not in built.tables
    assert built.query("select count(*) from marts.registry_tumours") == [(0,)]

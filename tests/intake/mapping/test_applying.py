from datetime import date
from pathlib import Path

import pytest

from oncomart.errors import InputError

EXAMPLES = Path(__file__).parents[3] / "examples"
FILE = (
    "Study ID,Gender,BMI,Smoke,Seen,kind\n"
    "1,m,0,NO,02/03/2020,a\n2,F,25,010,03/03/2020,a\n3,m,2,NO,,b\n"
)


def test_each_kind_of_entry(desk):
    mapping = """
        columns:
          record_id: study_id
          sex: {from: Gender, values: {m: male, f: female}}
          bmi: {from: BMI, missing: ["0"]}
          site: {constant: North}
          smoker_ever: {from: Smoke, values: {NO: false, 010: true}}
          diabetes: {sql: "case when BMI <> '0' then gender = 'F' end"}
          exam_date: Seen
        where: "kind = 'a'"
        date_format: "%d/%m/%Y"
    """
    batch = desk.load(FILE, "colonoscopies", mapping)
    assert [tuple(row.values()) for row in desk.records(batch)] == [
        ("1", "North", date(2020, 3, 2), "male", None, False, None),
        ("2", "North", date(2020, 3, 3), "female", 25, True, True),
    ]
    assert (batch.rows_filtered, batch.cells_blanked, batch.constants) == (1, 0, {"site": "North"})


def test_a_row_on_which_an_expression_fails_is_quarantined_without_its_value(desk, capsys):
    mapping = """
        columns: {psa_ng_ml: {sql: "cast(a as double) * 2"}}
        where: "cast(b as integer) > 0"
    """
    rows = "1,2,1\n2,SECRET,1\n3,2,SECRET\n4,SECRET,0\n5,N/A,1\n6,-1,1\n"
    batch = desk.load("record_id,a,b\n" + rows, mapping=mapping)
    assert desk.column(batch, "psa_ng_ml") == [4, None]
    assert [fault[:2] for fault in desk.faults(batch)] == [
        (3, "psa_ng_ml"),
        (4, ""),
        (7, "psa_ng_ml"),
    ]
    assert "SECRET" not in capsys.readouterr().err + batch.model_dump_json() + str(
        desk.faults(batch)
    )


def test_sql_sees_points_where_the_mapping_declares_decimal_commas(desk):
    mapping = '{decimal: ",", columns: {psa_ng_ml: {sql: "cast(a as double) / 2"}}}'
    batch = desk.load("record_id;a\n1;4,5\n2;1.000,5\n3;2,468\n", mapping=mapping)
    assert desk.column(batch, "psa_ng_ml") == [2.25, 500.25, 1.234]


def test_age_counts_birthdays(desk):
    rows = "1,1960-12-31,2010-01-01\n2,1960-01-01,01 Jan 2010\n3,,2010-01-01\n"
    mapping = "columns: {age_years: {years_between: [born, exam_date]}}"
    batch = desk.load("record_id,born,exam_date\n" + rows, mapping=mapping)
    assert desk.column(batch, "age_years") == [49, 50, None]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("(select max(a) from file)", "no subquery"),
        ("lag(a) over ()", "no subquery or window"),
        ("max(a)", "age_years"),
        ("a, a", "one scalar expression"),
        ("a from file", "one scalar expression"),
        ("a; select 1", "one scalar expression"),
        ("read_text('notes.txt')", "age_years"),
        ("random()", "age_years"),
        ("year(current_date)", "clock"),
        ("absent", "no column absent"),
        ("a * 2", r"cast\(name as double\)"),
        ("date_diff('year', cast(a as date), date '2010-01-01')", "years_between"),
        ("(" * 3000 + "a" + ")" * 3000, "age_years"),
    ],
    ids=lambda text: text[:30],
)
def test_sql_is_one_scalar_expression_over_the_row(desk, sql, cause):
    with pytest.raises(InputError, match=cause):
        desk.load("record_id,a\n1,60\n", mapping=f'columns: {{age_years: {{sql: "{sql}"}}}}')


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("columns:\n  psa_ngml: a", "Is it `psa_ng_ml`"),
        ("columns:\n  psa_ng_ml: totl_psa", "the file lacks. Is it `total_psa`"),
        ("columns:\n  site: {form: a}", "line 2: columns.site.form: no such setting"),
        ("columns:\n  site: {from: a, constant: b}", "only one of"),
        ("date_format: '%Y'", "a day, month and year"),
        ("[a]", "expected settings"),
    ],
)
def test_a_mistake_in_a_mapping_is_named(desk, mapping, cause):
    with pytest.raises(InputError, match=cause):
        desk.load("record_id,total_psa\n1,4\n", mapping=mapping)


def test_picai_outcomes_are_unknown_without_tissue(desk):
    header = "patient_id,study_id,mri_date,histopath_type,lesion_PIRADS,case_ISUP\n"
    rows = '1,11,2019-07-02,MRBx,"3,N/A,5",2\n2,12,2019-07-02,,2,0\n3,13,2019-07-02,SysBx,N/A,0\n'
    batch = desk.load(header + rows, mapping=EXAMPLES / "picai.yml")
    found = [(row["pirads"], row["cancer"], row["isup_grade"]) for row in desk.rows(batch)]
    assert found == [(5, True, 2), (2, None, None), (None, False, 0)]


def test_the_public_files_load_as_r_reads_them(desk, public_data, expected):
    def load(source, file, mapping):
        batch = desk.load(public_data / file, source, EXAMPLES / f"{mapping}.yml")
        assert (batch.status, batch.reasons) == ("accepted", ())
        return desk.rows(batch)

    exams = load("prostate_biopsies", "picai_marksheet.csv", "picai")
    assert sum(row["cancer"] is not None for row in exams) == expected["picai"]["sampled"]

    people = load("colonoscopies", "baxter2016_metadata.tsv", "baxter")
    findings = [row["finding"] for row in people if row["bmi"] and row["smoker_ever"] is not None]
    assert {name: findings.count(name) for name in findings} == expected["baxter"]["classes"]

    assert (
        len(load("marker_results", "caret_psa.csv", "caret_results")) == expected["caret"]["draws"]
    )
    men = {row["patient_id"] for row in load("marker_subjects", "caret_psa.csv", "caret_subjects")}
    assert len(men) == expected["caret"]["draws"] - expected["caret"]["pairs"]

    stays = load("discharges", "nhds2010.csv.gz", "nhds")
    cohort = [row for row in stays if row["sex"] == "male" and row["age_years"] >= 35]
    assert len(cohort) == expected["nhds"]["n"]
    codes = [{row[f"dx{n}"] for n in range(1, 16)} for row in cohort]
    assert (
        sum("3051" in own for own in codes) == expected["nhds"]["flagged"]["tobacco_use_disorder"]
    )
    cancers = sum(not own.isdisjoint({"185", "2334", "V1046"}) for own in codes)
    assert cancers == expected["nhds"]["flagged"]["prostate_cancer"]


def test_numbered_rows_of_two_files_never_share_an_id(desk):
    mapping = "columns: {record_id: {row_number: true}}"
    batches = [desk.load(f"age,psa\n60,{psa}\n60,{psa}\n", mapping=mapping) for psa in (4, 5)]
    assert len({id for batch in batches for id in desk.column(batch, "record_id")}) == 4


def test_a_prefix_goes_before_ids_as_they_are_spelt(desk):
    mapping = "columns: {record_id: {prefix: north-}, patient_id: {from: mrn, prefix: north-}}"
    batch = desk.load("record_id,mrn\n1.0,007\n2,NA\n3,1.2E+11\nSYN-4,\n", mapping=mapping)
    assert [tuple(row.values()) for row in desk.records(batch)] == [
        ("north-1", "north-007"),
        ("north-2", None),
        ("SYN-north-4", None),
    ]

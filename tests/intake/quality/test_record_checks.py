import re

import pytest

from oncomart.database import connect
from oncomart.errors import InputError
from oncomart.intake.batch_log import read_log
from oncomart.intake.inspecting.inspection import inspect
from oncomart.intake.quality.quality_tables import quality_tables
from oncomart.intake.quality.repair import accept, withdraw


def table(header, row, numbers=range(1, 9)):
    return "".join([f"{header}\n", *(f"{row(n)}\n" for n in numbers)])


def failed(batch):
    return {(check.check_name, check.column_name) for check in batch.checks if not check.passed}


def suggested(batch):
    return re.search("`(columns: .*?)`", batch.alarms[0])[1]


@pytest.mark.parametrize(
    ("header", "north", "south", "alarm"),
    [
        ("Biopsy ID,mrn", "{n},N{n}", "{n},S{n}", ("key_owner", "patient_id")),
        ("record_id,hospital", "{n},North", "{n}.0,South", ("key_owner", "site")),
        ("record_id,age,psa", "{n},6{n},4.{n}", "{n},7{n},5.{n}", ("other_records", None)),
    ],
)
def test_two_hospitals_keys_are_not_merged_and_the_message_keeps_both(
    desk, header, north, south, alarm
):
    desk.load(table(header, lambda n: north.format(n=n)))
    path = desk.save(table(header, lambda n: south.format(n=n)), "St Mary's.csv")
    held = desk.load(path)
    assert failed(held) == {alarm}
    assert set(desk.current("_batch_id").values()) == {read_log(desk.workspace)[0].batch_id}
    assert desk.load(path, mapping=suggested(held)).status == "accepted"
    assert len(desk.current("record_id")) == 16


def test_other_birth_dates_are_other_patients_but_a_later_observed_period_is_not(desk):
    def patients(born, seen):
        header = "patient_id,birth_date,observed_from,observed_to"
        cells = f"{seen}-01-01,{seen}-12-31"
        return desk.load(table(header, lambda n: f"{n},{born + n}-01-01,{cells}"), "patients")

    assert not failed(patients(1950, 2020)) | failed(patients(1950, 2021))
    assert failed(patients(1960, 2022)) == {("other_records", None)}


def test_one_key_for_two_patients_within_a_file_is_held_but_a_repeat_is_not(desk):
    assert not failed(desk.load("record_id,mrn,site\n1,A,North\n1,A,NORTH\n1,,\n"))
    held = desk.load("record_id,mrn\n2,A\n3,B\n2,SECRET\n")
    assert held.alarms[0].startswith("the record_id of line 4 has another patient_id elsewhere")
    assert "SECRET" not in held.alarms[0]


def test_a_corrected_patient_is_the_new_normal_once_accepted(desk):
    desk.load("record_id,mrn\n1,A\n")
    accept(desk.workspace, desk.load("record_id,mrn\n1,B\n").batch_id)
    assert not failed(desk.load("record_id,mrn\n1,B\n2,A\n"))


def test_accepting_says_once_that_a_key_was_taken_meanwhile(desk):
    first = withdraw(desk.workspace, desk.load("record_id,mrn\n1,A\n").batch_id)
    desk.load("record_id,mrn\n1,B\n")
    with pytest.raises(InputError, match="has another patient_id"):
        accept(desk.workspace, first.batch_id)
    assert accept(desk.workspace, first.batch_id).status == "accepted"


@pytest.mark.parametrize(
    ("stored", "written"), [("00123", "123"), ("123", "0123"), ("0123", "000123"), ("AB1", "ab1")]
)
def test_an_id_that_differs_only_in_zeros_or_case_is_held(desk, stored, written):
    desk.load(f"record_id,mrn\n1,{stored}\n")
    path = desk.save(f"record_id,MRN\n1,{written}\n2,7654321\n")
    held = desk.load(path, "colonoscopies")
    assert failed(held) == {("id_spelling", "patient_id")}
    assert ("case" if stored == "AB1" else "leading zeros") in held.alarms[0]
    mended = desk.load(path, "colonoscopies", suggested(held))
    assert (mended.status, desk.column(mended, "patient_id")) == ("accepted", [stored, "7654321"])


def test_ids_that_one_file_tells_apart_are_two(desk):
    desk.load("record_id\n007\n")
    assert not failed(desk.load("record_id\n007\n7\n")) | failed(desk.load("record_id\n7\n8\n"))
    assert failed(desk.load("record_id,cancer\n08,yes\n")) == {("id_spelling", "record_id")}


@pytest.mark.parametrize(
    ("known", "again", "cells", "alarms"),
    [
        (8, range(8), lambda n: f"4.{n},", {("cleared", "cancer")}),
        (900, range(25), lambda n: f"4.{n},", {("cleared", "cancer")}),
        (8, range(8), lambda n: f",{n % 2}", {("cleared", "psa_ng_ml")}),
        (12, range(12), lambda n: f"4.{n},{1 - n % 2}", {("reversed", "cancer")}),
        (900, range(12), lambda n: f"4.{n},{1 - n % 2}", set()),
        (8, range(8), lambda n: f"5.{n},{n % 2 if n else ''}", set()),
        (8, range(8, 16), lambda n: f"4.{n},", set()),
        (2, range(2), lambda n: f"4.{n},", {("cleared", "cancer")}),
        (900, range(6), lambda n: f"4.{n},", {("cleared", "cancer")}),
        (900, range(2), lambda n: f"4.{n},", set()),
        (4, range(4), lambda n: f"4.{n},{1 - n % 2}", {("reversed", "cancer")}),
    ],
    ids=[
        "blank",
        "a month blank",
        "predictor",
        "flipped",
        "corrections",
        "one",
        "pending",
        "both blank",
        "a day blank",
        "two retracted",
        "all of a few flipped",
    ],
)
def test_a_batch_that_would_clear_or_reverse_much_is_held(desk, known, again, cells, alarms):
    desk.load(table("record_id,psa,cancer", lambda n: f"R{n},4.{n},{n % 2}", range(known)))
    path = desk.save(table("record_id,psa,cancer", lambda n: f"R{n},{cells(n)}", again))
    (foreseen,) = inspect(desk.workspace, path, source="prostate_biopsies")
    assert failed(desk.load(path)) == failed(foreseen.batch) == alarms


def test_a_join_that_mostly_fails_is_held_until_its_parents_come_and_is_counted(desk):
    def polyps(numbers):
        text = table("record_id,polyp_number,histology", lambda n: f"C{n},1,tubular", numbers)
        return desk.load(text, "polyps")

    def exams(numbers):
        return desk.load(table("record_id,age", lambda n: f"C{n},60", numbers), "colonoscopies")

    assert not failed(polyps(range(8)))
    wrong = exams(range(100, 110))
    assert failed(wrong) == {("join", "polyps")}
    withdraw(desk.workspace, wrong.batch_id)
    assert not failed(exams(range(1, 20)))
    assert failed(polyps(range(18, 30))) == {("join", "colonoscopies")}
    exams(range(20, 28))
    assert [b.status for b in read_log(desk.workspace)].count("accepted") == 4
    counts = quality_tables(desk.workspace)["quality.joins"].select(desk.workspace.root)
    assert connect().sql(counts).fetchall() == [("polyps", "colonoscopies", 20, 3, 27, 10)]


@pytest.mark.parametrize(
    ("system", "codes", "is_held"),
    [
        ("icd9cm", ["C61", "I10", "E78.0"], True),
        ("icd9cm", ["185", "V1046", "E8490"] * 9 + ["c61", "Z8042", "N400"] * 2, True),
        ("icd10cm", ["185", "401.9", "V1046"], True),
        ("icd9cm", ["185", "V1046", "E849.0"] * 9 + ["C61"], False),
        ("icd10cm", ["C61", "E780", "V1046"], False),
    ],
)
def test_codes_of_another_system_are_held(desk, system, codes, is_held):
    header, numbers = "record_id,year,code_system,dx1", range(len(codes))
    batch = desk.load(
        table(header, lambda n: f"{n},2016,{system},{codes[n]}", numbers), "discharges"
    )
    assert failed(batch) == ({("code_system", "code_system")} if is_held else set())


def test_the_message_keeps_both_sites_of_one_file(desk):
    path = desk.save("Biopsy ID,Centre,psa\n1,North,4\n1,South,5\n2,,6\n")
    desk.load(path, mapping=suggested(desk.load(path)))
    assert desk.current("psa_ng_ml") == {"North-1": 4, "South-1": 5, "2": 6}


def test_a_few_strangers_are_held_and_a_few_corrections_are_not(desk):
    def patients(rows):
        return failed(desk.load(f"patient_id,sex,dob\n{rows}", "patients"))

    assert not patients("1,M,1950-01-02\n2,F,1960-01-02\n")
    assert not patients("1,M,1950-02-01\n2,F,1960-02-01\n")
    assert not patients("1,M,1956-02-01\n")
    assert patients("1,F,1971-03-02\n2,M,1944-07-02\n") == {("other_records", None)}
    assert patients("2,F,1944-07-02\n") == {("other_records", None)}


def test_the_few_diagnoses_of_a_large_cohort_are_not_wiped(desk):
    def subjects(day):
        header = "patient_id,marker,baseline_age,diagnosis_day"
        text = table(header, lambda n: f"{n},psa,60,{day if n < 3 else ''}", range(200))
        return failed(desk.load(text, "marker_subjects"))

    assert not subjects(400)
    assert subjects("") == {("cleared", "diagnosis_day")}


@pytest.mark.parametrize(
    ("header", "known", "again", "is_held"),
    [
        ("age,psa", "1,61,4.1 2,62,4.2", "1,75,9 3,70,5", True),
        ("age,psa", "1,61,4.1 2,62,4.2 3,63,4.3", "1,61,8 2,71,9 3,72,7", True),
        ("psa,cancer", "1,4.1,no 2,4.2,no", "1,8,yes 2,9,no", True),
        ("age,psa,prostate_volume", "1,61,4,30 2,62,5,40", "1,61,4,30 2,75,9,55", True),
        ("age,psa", "1,61,4.1 2,62,4.2", "1,61,4.1 2,71,9", False),
        ("age,psa,cancer", "1,61,40,no", "1,61,0.4,yes", False),
        ("psa,cancer", "1,40, 2,5,no", "1,0.4,yes 2,6,no", False),
        ("age,psa,mrn", "1,61,4.1,A", "1,75,9,A", False),
    ],
)
def test_one_clash_of_ids_is_held_and_a_correction_is_not(desk, header, known, again, is_held):
    for rows in (known, again):
        batch = desk.load(table(f"record_id,{header}", str, rows.split()))
    assert failed(batch) == ({("other_records", None)} if is_held else set())


def test_an_amended_result_of_the_same_patient_and_day_is_a_correction(desk):
    for result in ("41,ng/dL", "4.1,ng/mL"):
        rows = f"patient_id,date,code,value,unit\nP1,2020-01-02,2857-1,{result}\n"
        assert not failed(desk.load(rows, "lab_results"))

import pytest

from oncomart.intake.batch_log import read_log
from oncomart.intake.quality.repair import withdraw
from oncomart.intake.raw_erasure import erase_rows

pytestmark = pytest.mark.usefixtures("no_batch_checks")

EXAMS = (
    "record_id,patient_id,age\n"
    "ZQEXAM1,ZQPERSON,61\nkept1,other,62\nZQEXAM2, ZQPERSON ,old\n"
    "ZQEXAM3,ZQPERSON,6,3\nkept2,other,old\n"
)


def ids(desk):
    return [row["record_id"] for batch in read_log(desk.workspace) for row in desk.rows(batch)]


def test_no_byte_of_the_patient_is_left_and_none_comes_back(desk):
    original = desk.save(EXAMS)
    desk.load(original, "colonoscopies")
    desk.load("record_id,finding\nZQEXAM1,advanced\nkept1,average\n", "colonoscopies")
    polyps = "record_id,polyp_number,histology\nZQEXAM1,1,tubular\nZQEXAM2,1,tubular\n"
    withdraw(desk.workspace, desk.load(polyps, "polyps").batch_id)
    desk.save("ZQPERSON", "workspace/data/raw/polyps/left-by-a-crash.parquet.unfinished")
    assert b"ZQPERSON" in desk.stored_bytes()

    erased = erase_rows(desk.workspace, "ZQPERSON")
    assert (erased.rows, erased.quarantined_rows) == (4, 2)
    assert erased.ids == {"ZQPERSON", "ZQEXAM1", "ZQEXAM2"}
    assert (erased.originals[0], len(erased.originals)) == (original, 3)
    for batch in read_log(desk.workspace):
        assert batch.rows_loaded == len(desk.rows(batch))
        assert batch.rows_read == batch.rows_loaded + batch.rows_filtered + batch.rows_quarantined
    assert ids(desk) == ["kept1", "kept1"]

    assert desk.load(EXAMS + "\n", "colonoscopies").rows_filtered == 3
    assert desk.load(polyps + "\n", "polyps").rows_filtered == 2
    stored = desk.stored_bytes()
    assert (b"ZQPERSON" in stored, b"ZQEXAM" in stored, b"kept2" in stored) == (False, False, True)
    assert erase_rows(desk.workspace, "ZQPERSON").rows == 0


def test_other_peoples_records_with_the_same_id_are_kept(desk):
    desk.load("record_id,patient_id\n7,P1\n8,P1\n70,P10\n")
    desk.load("record_id,patient_id\n8,P2\n")
    desk.load("record_id,cancer\n8,yes\n")
    desk.load("record_id\n7\nP1\n", "colonoscopies")
    assert erase_rows(desk.workspace, "P1").keys == {"prostate_biopsies": {("7",)}}
    assert ids(desk) == ["70", "8", "8", "7", "P1"]


def test_a_discharge_of_another_year_is_another_persons(desk):
    desk.load(
        "record_id,year,code_system,patient_id\n7,2010,icd9cm,P1\n7,2011,icd9cm,\n", "discharges"
    )
    erase_rows(desk.workspace, "P1")
    assert desk.column(read_log(desk.workspace)[0], "year") == [2011]


def test_a_record_is_erased_where_files_name_no_patient(desk):
    desk.load("record_id,psa\n7,4\n8,5\n")
    assert erase_rows(desk.workspace, "7", record_of="prostate_biopsies").rows == 1
    assert ids(desk) == ["8"]

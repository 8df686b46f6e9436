import pytest

from oncomart.errors import InputError
from oncomart.intake.batch_log import read_log
from oncomart.intake.erasing.raw_erasure import erase_rows, unblock
from oncomart.intake.quality.repair import accept, withdraw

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
    accept(desk.workspace, desk.load("record_id,patient_id\n8,P2\n").batch_id)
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


@pytest.mark.parametrize("typed", ["55501", "0055501", " 55501.0"])
def test_no_spelling_of_the_id_survives_or_returns(desk, typed):
    desk.load('record_id,mrn,age\n1,="0055501",60\n2,55501.00,old\nkept,555010,61\n')
    erased = erase_rows(desk.workspace, typed)
    assert (erased.rows, erased.quarantined_rows) == (1, 1)
    spellings = ["55501.0", '="0055501"', "'055501", "５５５０１", '"55,501"', "5.5501E+04"]
    again = "record_id,mrn\n" + "".join(f"R{n},{id}\n" for n, id in enumerate(spellings))
    assert desk.load(again).rows_filtered == len(spellings)
    assert desk.load("record_id,cancer\n1.0,yes\n001,no\n").rows_filtered == 2
    assert ids(desk) == ["kept"]


def test_another_patient_whose_id_has_other_zeros_is_spared(desk):
    desk.load("record_id,mrn\n01,007\n1,7\n")
    with pytest.raises(InputError, match="exactly as it is stored"):
        erase_rows(desk.workspace, "07")
    assert [erase_rows(desk.workspace, "007").rows for _ in range(2)] == [1, 0]
    desk.load("record_id,mrn\n2,7\n3,007\n")
    desk.load("record_id,cancer\n01,yes\n1,no\n")
    assert ids(desk) == ["1", "2", "1"]
    assert erase_rows(desk.workspace, "7").rows == 3


def test_a_dry_run_changes_nothing(desk):
    desk.load(EXAMS, "colonoscopies")
    before = desk.stored_bytes()
    found = erase_rows(desk.workspace, "ZQPERSON", dry_run=True)
    assert (found.rows_by_source, desk.stored_bytes()) == ({"colonoscopies": 1}, before)


def test_what_is_derived_from_the_rows_is_erased_too(desk, monkeypatch):
    monkeypatch.setattr("oncomart.intake.records.packs.FEWEST_BATCHES", 2)
    desk.load("record_id,mrn,psa\nZQ1,ZQPERSON,4\nkept,other,5\n", mapping="complete: true")
    desk.load("record_id,mrn,psa\nkept,other,5\n", mapping="complete: true")
    desk.load("record_id,mrn,cancer\nZQ2,ZQPERSON,yes\n")
    erase_rows(desk.workspace, "ZQPERSON")
    assert b"ZQ" not in desk.stored_bytes()


def test_only_an_id_that_matched_nothing_can_be_unblocked(desk):
    desk.load("record_id,mrn\n1,A\n")
    for id in ("A", "A", "stranger"):
        erase_rows(desk.workspace, id)
    path = desk.save("record_id,mrn\n2,stranger\n3,A\n")
    assert desk.load(path).rows_loaded == 0
    for id, cause in (("A", "stays blocked"), ("B", "not blocked")):
        with pytest.raises(InputError, match=cause):
            unblock(desk.workspace, id)
    unblock(desk.workspace, "stranger")
    assert desk.column(desk.load(path), "patient_id") == ["stranger"]

import random

from polars.testing import assert_frame_equal

from oncomart import synth

HEADER = "encounter_id,year,icd_version,age,seq_num,icd_code"


def test_rows_are_gathered_by_key_in_their_stated_order(file, load):
    lines = [
        "A,2014,9,70,10,01882",
        "B,2016,10,60,1,C61",
        "A,2014,9,,2,185",
        "A,2016,10,72,1,I10",
        " A ,2014,9,70,11,185",
        "C,2016,10,50,,",
    ]
    batch, rows = load("discharges", file("dx.csv", HEADER, *lines))
    assert rows.select("record_id", "code_system", "age_years", "dx1", "dx2", "dx3").rows() == [
        ("A", "icd9cm", 70, "185", "01882", None),
        ("B", "icd10cm", 60, "C61", None, None),
        ("A", "icd10cm", 72, "I10", None, None),
        ("C", "icd10cm", 50, None, None, None),
    ]
    assert (batch.file_rows, batch.rows_read) == (6, 4)


def test_letter_case_is_no_disagreement(file, load):
    lines = ["A,2020,icd10cm,M,C61", "A,2020,ICD10CM,m,I10"]
    _, rows = load("discharges", file("dx.csv", "record_id,year,code_system,sex,dx", *lines))
    assert rows.select("sex", "dx1", "dx2").rows() == [("male", "C61", "I10")]


def test_what_cannot_be_gathered_is_quarantined(file, load):
    crowded = [f"C,2016,10,50,{number},A{number + 10}" for number in range(41)]
    lines = ["A,2015,9,70,1,185", "A,2015,10,70,2,C61", ",2016,10,60,1,C61", "D,2016,10,1,1,C61"]
    batch, rows = load("discharges", file("dx.csv", HEADER, *lines, *crowded))
    assert rows["record_id"].to_list() == ["D"]
    found = {(reason.first_line, reason.column_name) for reason in batch.reasons}
    assert found == {(2, "code_system"), (4, "record_id"), (6, "dx40")}


def test_a_mapping_names_the_code_column_and_filters_single_diagnoses(file, load):
    data = file("dx.csv", "stay,kind,Diagnose", "1,final,I10", "1,suspected,C61", "1,final,E669")
    mapping = file(
        "m.yml",
        "where: kind = 'final'",
        "columns: {record_id: stay, dx1: Diagnose, year: {constant: 2020},",
        "  code_system: {constant: icd10cm}}",
    )
    batch, rows = load("discharges", data, mapping=mapping)
    assert rows.select("dx1", "dx2", "dx3").rows() == [("I10", "E669", None)]
    assert batch.rows_filtered == 1


def test_a_code_column_may_be_computed_or_ignored(file, load):
    lines = ["1,2020,icd10cm,I10 Hypertension", "1,2020,icd10cm,C61 Prostate"]
    data = file("dx.csv", "record_id,year,code_system,diagnosis", *lines)
    computed = file("a.yml", "columns:", "  dx1:", "    sql: left(diagnosis, 3)")
    _, rows = load("discharges", data, mapping=computed)
    assert rows.select("dx1", "dx2").rows() == [("I10", "C61")]
    batch, _ = load("discharges", data, mapping=file("b.yml", "columns: {dx1: {ignore: true}}"))
    assert "dx1" not in batch.columns


def test_a_principal_diagnosis_alone_is_no_list(file, load):
    data = file("dx.csv", "record_id,year,code_system,DIAG1", "1,2020,icd10cm,I10")
    batch, _ = load("discharges", data, mapping=file("m.yml", "columns: {dx1: DIAG1}"))
    assert "dx2" not in batch.columns


def test_rows_scattered_over_many_chunks_give_the_same_discharges(tmp_path, load, monkeypatch):
    path = tmp_path / "dx.csv"
    synth.write("discharges", rows=200, seed=1, out=path, format="long")
    _, together = load("discharges", path)
    header, *lines = path.read_text().splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    path.write_text("".join([header, *lines]))
    monkeypatch.setattr("oncomart.intake.read.text_blocks.BLOCK_CHARACTERS", 20_000)
    assert_frame_equal(load("discharges", path)[1], together, check_row_order=False)


def test_a_bad_code_is_reported_at_its_own_line(file, load):
    lines = [f"A,2019,10,{code}" for code in ("C61", "C61", "I10", "?x")]
    batch, _ = load("discharges", file("a.csv", "encounter_id,year,icd_version,icd_code", *lines))
    assert [(reason.first_line, reason.column_name) for reason in batch.reasons] == [(5, "dx3")]

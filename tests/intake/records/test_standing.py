import pytest

from oncomart.intake.quality.repair import accept, quarantined_rows, withdraw
from oncomart.intake.records.accepted import read_accepted
from oncomart.spreadsheets import write_table

COMPLETE = "complete: true"


def export(*ids, header="record_id,psa", cell="4"):
    return "".join([f"{header}\n", *(f"{id},{cell}\n" for id in ids)])


def records(desk):
    return "".join(sorted(desk.current("record_id")))


@pytest.mark.parametrize("header", ["record_id,cancer,mrn", "record_id,cancer,psa"])
def test_outcomes_wait_for_their_record_and_then_join_it(desk, header, capsys):
    desk.load(export("a"))
    pathology = desk.load(export(*"abcd", header=header, cell="yes,"))
    assert "3 of its rows match no record" in capsys.readouterr().err
    assert desk.current("cancer") == {"a": True}
    assert desk.faults(pathology) == [(line, "", "no record has its key") for line in (3, 4, 5)]

    arrival = desk.load("record_id,psa,cancer\nb,5,\nc,6,no\n")
    assert desk.current("cancer") == {"a": True, "b": True, "c": False}
    assert read_accepted(desk.workspace).rows_waiting(pathology) == 1
    withdraw(desk.workspace, pathology.batch_id)
    assert desk.current("cancer") == {"a": None, "b": None, "c": False}
    accept(desk.workspace, pathology.batch_id)
    withdraw(desk.workspace, arrival.batch_id)
    assert desk.current("cancer") == {"a": True}


def test_records_that_come_after_their_outcomes_clear_nothing_but_a_later_blank_would(desk):
    desk.load(export(*"abcdefgh", header="record_id,cancer", cell="yes"))
    for psa, status in ((4, "accepted"), (5, "held")):
        text = export(*"abcdefgh", header="record_id,psa,cancer", cell=f"{psa},")
        assert desk.load(text).status == status
        assert set(desk.current("cancer").values()) == {True}


def test_a_complete_file_removes_only_what_an_earlier_one_had(desk):
    desk.load(export(*"abc"), mapping=COMPLETE)
    desk.load(export("x"))
    second = desk.load(export(*"ab"), mapping=COMPLETE)
    assert records(desk) == "abx"
    desk.load("record_id,cancer\nc,yes\n")
    assert records(desk) == "abx"
    withdraw(desk.workspace, second.batch_id)
    assert records(desk) == "abcx"
    desk.load(export(*"ac"), mapping=COMPLETE)
    assert (records(desk), desk.current("cancer")["c"]) == ("acx", True)


def test_a_record_whose_row_is_quarantined_is_not_removed(desk):
    desk.load(export(*"abcdefg"), mapping=COMPLETE)
    desk.load(export(*"abcd") + " e ,high\nf,4,5\n", mapping=COMPLETE)
    assert records(desk) == "abcdef"
    assert desk.load(export(*"abcde", "1.2E+11"), mapping=COMPLETE).status == "held"


@pytest.mark.parametrize("kept", ["", "abc"])
def test_a_large_removal_is_held(desk, kept):
    desk.load(export(*"abcdefghij"), mapping=COMPLETE)
    held = desk.load(export(*kept), mapping=COMPLETE)
    assert held.alarms == [
        f"it would remove {10 - len(kept)} of the 10 records of the last complete file"
    ]
    assert len(records(desk)) == 10
    accept(desk.workspace, held.batch_id)
    assert records(desk) == kept


def test_each_mapping_has_its_own_series_which_survives_a_new_name(desk):
    north, south = (desk.save(COMPLETE, f"{name}.yml") for name in ("north", "south"))
    desk.load(export(*"abcd"), mapping=north)
    desk.load(export(*"wxyz"), mapping=south)
    desk.load(export(*"wxya"), mapping=south)
    desk.load(export(*"bc"), mapping=north.rename(north.with_stem("renamed")))
    assert records(desk) == "abcwxy"


def test_repaired_rows_are_no_complete_file(desk):
    batch = desk.load(export(*"abc") + "d,high\n", mapping=COMPLETE)
    header, rows = quarantined_rows(desk.workspace, batch)
    write_table(desk.folder / "bad.csv", header, [[id, 7, *rest] for id, _, *rest in rows])
    desk.load(desk.folder / "bad.csv", mapping=COMPLETE)
    assert records(desk) == "abcd"


def test_a_complete_file_of_numbered_rows_replaces_the_last(desk):
    mapping = "{complete: true, columns: {record_id: {row_number: true}}}"
    for rows in (10, 11, 3):
        desk.load("age,psa\n" + "60,4\n" * rows, mapping=mapping)
    assert len(desk.current("psa_ng_ml")) == 11


def test_what_is_derived_is_made_again(desk):
    desk.load("record_id,cancer\na,yes\n")
    before = read_accepted(desk.workspace)
    (desk.workspace.root / before.absent["prostate_biopsies"]).unlink()
    assert (read_accepted(desk.workspace), records(desk)) == (before, "")
    (desk.workspace.data / "accepted.json").write_text("{")
    assert read_accepted(desk.workspace) == before

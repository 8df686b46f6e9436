import shutil

import pytest

from oncomart.errors import OncomartError
from oncomart.intake import ingest
from oncomart.intake.batch_log import read_log
from oncomart.intake.erasing.raw_erasure import erase_rows
from oncomart.intake.quality.repair import accept, recover, withdraw
from oncomart.intake.records.accepted import read_accepted


@pytest.mark.parametrize("fault", ["missing", "older", "damaged"])
def test_the_log_is_rebuilt_from_the_journal(desk, fault):
    path = desk.workspace.data / "batches.json"
    first = desk.load("record_id,psa\n1,4\n")
    older = path.read_bytes()
    desk.load("record_id,mrn,psa\n2,A,5\n3,B,6\n")
    withdraw(desk.workspace, first.batch_id)
    erase_rows(desk.workspace, "A")
    log, written = read_log(desk.workspace), path.read_bytes()
    path.unlink()
    if fault != "missing":
        path.write_bytes(older if fault == "older" else written[:50])
    assert read_log(desk.workspace) == log
    assert (desk.current("psa_ng_ml"), path.read_bytes()) == ({"3": 6}, written)


def test_parts_that_nothing_knows_stop_the_line_until_they_are_recovered(desk):
    desk.load("record_id,psa\n1,4\n2,high\n")
    desk.load("record_id,cancer\n1,yes\n9,no\n")
    shutil.rmtree(desk.workspace.data / "journal")
    (desk.workspace.data / "batches.json").unlink()
    for command in (read_accepted, lambda workspace: erase_rows(workspace, "1")):
        with pytest.raises(OncomartError, match=r"Nothing was deleted.*batches recover"):
            command(desk.workspace)
    found = recover(desk.workspace)
    assert [(b.status, b.rows_read, b.rows_loaded) for b in found] == [
        ("held", 2, 1),
        ("held", 2, 2),
    ]
    for batch in found:
        accept(desk.workspace, batch.batch_id)
    assert (desk.current("psa_ng_ml"), desk.current("cancer")) == ({"1": 4}, {"1": True})


def test_a_lost_journal_starts_afresh(desk):
    desk.load("record_id\n1\n")
    shutil.rmtree(desk.workspace.data / "journal")
    desk.load("record_id\n2\n")
    (desk.workspace.data / "batches.json").unlink()
    assert len(read_log(desk.workspace)) == 2


def test_the_parts_of_a_load_that_was_cut_short_are_cleared(desk, monkeypatch):
    def killed(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ingest, "admit", killed)
        desk.load("record_id\nSECRET\n")
    assert b"SECRET" in desk.stored_bytes()
    assert read_accepted(desk.workspace).batches == ()
    assert b"SECRET" not in desk.stored_bytes()


def test_a_lost_blocklist_stops_loads(desk):
    desk.load("record_id,mrn\n1,A\n")
    erase_rows(desk.workspace, "A")
    (desk.workspace.data / "erased.json").unlink()
    with pytest.raises(OncomartError, match=r"erased\.json is missing"):
        desk.load("record_id,mrn\n2,A\n")

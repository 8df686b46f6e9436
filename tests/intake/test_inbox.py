import subprocess
import sys

import pytest

from oncomart.intake import copying, inbox
from oncomart.intake.inbox import InboxReport, load_inbox
from oncomart.intake.quality.repair import withdraw

pytestmark = pytest.mark.usefixtures("no_batch_checks")


@pytest.fixture
def drop(desk, monkeypatch):
    monkeypatch.setattr(copying, "QUIET_SECONDS", 0)
    return lambda name, text: desk.save(text, f"workspace/inbox/prostate_biopsies/{name}")


def test_one_bad_file_stops_no_other_and_is_reported_until_mended(desk, drop):
    drop("a.csv", "id,psa\n1,4\n")
    drop("b.csv", "record_id\n2\n")
    drop("~$b.xlsx", "an Office lock")
    drop("../nowhere/c.csv", "record_id\n3\n")
    first, second = load_inbox(desk.workspace), load_inbox(desk.workspace)
    assert [batch.file for batch in first.batches] == ["b.csv"]
    assert (second.batches, repr(second.refused)) == ([], repr(first.refused))
    assert [each.file for each in first.refused] == [
        "inbox/nowhere/c.csv",
        "inbox/prostate_biopsies/a.csv",
    ]
    drop("a.yml", "columns: {record_id: id}")
    mended = load_inbox(desk.workspace)
    assert ([batch.file for batch in mended.batches], len(mended.refused)) == (["a.csv"], 1)


def test_a_folders_mapping_applies_unless_a_file_has_its_own(desk, drop):
    for name, site in (("hospital.yml", "A"), ("own.yml", "B"), ("west/mapping.yml", "C")):
        drop(name, f"columns: {{site: {{constant: {site}}}}}")
    names = ("plain.csv", "own.csv", "west/w.csv", "east/e.csv")
    paths = [drop(name, f"record_id\n{number}\n") for number, name in enumerate(names)]
    sites = {batch.file: batch.constants["site"] for batch in load_inbox(desk.workspace).batches}
    assert sites == {"plain.csv": "A", "own.csv": "B", "w.csv": "C", "e.csv": "A"}
    paths[1].unlink()
    assert load_inbox(desk.workspace) == InboxReport()


def test_a_file_loaded_by_hand_is_not_loaded_again_without_its_mapping(desk, drop):
    path = drop("a.csv", "id,psa\n1,4\n")
    assert load_inbox(desk.workspace).refused
    desk.load(path, mapping="columns: {record_id: id}")
    assert load_inbox(desk.workspace) == InboxReport()


def test_a_new_mapping_does_not_bring_a_withdrawn_file_back_unasked(desk, drop):
    drop("a.csv", "record_id\n1\n")
    withdraw(desk.workspace, load_inbox(desk.workspace).batches[0].batch_id)
    drop("mapping.yml", "columns: {site: {constant: A}}")
    assert [batch.status for batch in load_inbox(desk.workspace).batches] == ["held"]


def test_a_file_that_is_still_growing_waits(desk, drop, monkeypatch):
    drop("a.csv", "record_id,psa\n1,4")
    with monkeypatch.context() as patch:
        patch.setattr(inbox, "wait_for_quiet", lambda _: drop("a.csv", "record_id,psa\n1,45\n"))
        assert load_inbox(desk.workspace) == InboxReport(waiting=["prostate_biopsies/a.csv"])
    assert desk.column(load_inbox(desk.workspace).batches[0], "psa_ng_ml") == [45]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who is writing")
def test_a_stalled_copy_waits(desk, drop):
    with drop("a.csv", "record_id,psa\n1,4").open("a"):
        assert load_inbox(desk.workspace).waiting
    assert load_inbox(desk.workspace).batches


def test_with_nothing_new_no_file_is_hashed_and_nothing_heavy_is_imported(desk, drop):
    drop("a.csv", "record_id\n1\n")
    load_inbox(desk.workspace)
    script = """if True:
        import hashlib, pathlib, sys
        from oncomart.intake.inbox import load_inbox
        from oncomart.workspace import Workspace
        del hashlib.file_digest
        load_inbox(Workspace.open(pathlib.Path(sys.argv[1])))
        print({"pyarrow", "polars", "pandera", "great_expectations", "duckdb"} & set(sys.modules))
    """
    assert (
        subprocess.check_output([sys.executable, "-c", script, desk.workspace.root]).strip()
        == b"set()"
    )


@pytest.mark.parametrize("written", ["record_id,psa\n1,4", "record_id,psa\n1,4\n"])
def test_a_stalled_copy_waits_where_there_are_no_leases(desk, drop, monkeypatch, written):
    monkeypatch.setattr(copying, "_refuses_a_lease", lambda path: None)
    with drop("a.csv", written).open("a") as copy:
        if not written.endswith("\n"):
            copy.close()  # as if another machine wrote it
        assert load_inbox(desk.workspace).waiting
    drop("a.csv", "record_id,psa\n1,45\n")
    assert desk.column(load_inbox(desk.workspace).batches[0], "psa_ng_ml") == [45]


def test_a_linked_folder_is_read_and_a_broken_link_is_reported(desk, drop):
    share = desk.save("id\n1\n", "share/a.csv").parent
    desk.save("columns: {record_id: id}", "share/mapping.yml")
    (share / "circle").symlink_to(share)
    desk.workspace.inbox.mkdir()
    (desk.workspace.inbox / "prostate_biopsies").symlink_to(share)
    (batch,) = load_inbox(desk.workspace).batches
    assert batch.original == "inbox/prostate_biopsies/a.csv"
    share.rename(desk.folder / "unmounted")
    ((error, source, _),) = load_inbox(desk.workspace).refused
    assert str(error) == f"inbox/{source}: a link to something that is not there"


def test_a_renamed_mapping_or_a_reverted_export_leaves_the_latest_values(desk, drop):
    mapping = drop("north.yml", "columns: {record_id: id}")
    for name, psa in (("export", 40), ("export", 0.4), ("export", 40), ("fix", 4)):
        drop(f"{name}.csv", f"id,psa\n1,{psa}\n")
        load_inbox(desk.workspace)
        assert desk.current("psa_ng_ml") == {"1": psa}
    mapping = mapping.rename(mapping.with_stem("mapping"))
    assert load_inbox(desk.workspace) == InboxReport()
    drop("export.yml", "columns: {record_id: id, site: {constant: A}}")
    assert load_inbox(desk.workspace).batches[0].sequence == 3
    assert desk.current("psa_ng_ml") == {"1": 4}

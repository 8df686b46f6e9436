import pytest

from oncomart.operations.refresh import refresh
from oncomart.operations.status import read_status
from oncomart.release.damage import note_checksums
from oncomart.release.reader import open_release
from tests.operations.conftest import hospital as hospital
from tests.operations.hospital import content, query


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


def flip_a_byte(path):
    held = bytearray(path.read_bytes())
    held[len(held) // 3] ^= 1
    path.write_bytes(held)


def remove(path):
    path.unlink()


@pytest.fixture
def workspace(hospital, copy_workspace):
    copy = copy_workspace(hospital)
    assert note_checksums(copy) == set()
    return copy


def part_of(workspace, table):
    return workspace.root / open_release(workspace).tables[table].parts[0].path


def refreshed(workspace):
    return refresh(workspace, as_of=open_release(workspace).as_of)


@pytest.mark.parametrize("damage", [cut_short, flip_a_byte, remove])
def test_what_is_derived_is_made_again(workspace, damage):
    before = content(workspace)
    for table in ("scores.current", "scores.worklist", "results.live"):
        damage(part_of(workspace, table))
    if damage is not flip_a_byte:
        assert "oncomart refresh" in read_status(workspace).attention[0]
    assert refreshed(workspace).problems == []
    assert content(workspace) == before


@pytest.mark.slow
def test_damaged_marts_and_state_files_are_made_again(workspace):
    before = content(workspace)
    flip_a_byte(part_of(workspace, "marts.biopsies"))
    (workspace.data / "scores" / "state.json").write_bytes(b"")
    (workspace.data / "runs.json").write_bytes(b"[1]")
    assert refreshed(workspace).problems == []
    assert content(workspace) == before


@pytest.mark.parametrize("damage", [cut_short, remove])
@pytest.mark.parametrize("what", ["raw", "scores.first", "results.metrics", "state", "model"])
def test_damage_to_the_rest_is_named_and_nothing_is_deleted(workspace, what, damage):
    if what == "raw":
        path = next((workspace.data / "raw").rglob("*.parquet"))
    elif what == "model":
        path = workspace.versions / "biopsy" / "v1" / "full.onnx"
    elif what == "state":
        path = workspace.versions / "biopsy" / "state.json"
    else:
        path = part_of(workspace, what)
    whole = path.read_bytes()
    damage(path)
    stored = set(workspace.root.rglob("*.parquet"))
    run = refreshed(workspace)
    assert run.status == "failed" and str(path) in run.problems[0].message
    assert set(workspace.root.rglob("*.parquet")) == stored
    path.write_bytes(whole)
    assert refreshed(workspace).problems == []
    assert query(workspace, "select status from results.live where study = 'biopsy'") == [
        ("promoted",)
    ]

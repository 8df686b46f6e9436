import json
import os
import subprocess
import sys

import pytest

from oncomart.errors import InputError, OncomartError
from oncomart.files import write_json
from oncomart.release import catalogue
from oncomart.release.reader import current_release_id, open_release
from oncomart.release.retention import apply_retention


def value(connection):
    return connection.execute("from marts.t").fetchall()[0][0]


def kept(workspace):
    return [entry.id for entry in catalogue.kept_releases(workspace)]


def test_a_workspace_without_a_release_says_what_to_run(workspace):
    assert current_release_id(workspace) is None
    with pytest.raises(InputError, match="oncomart refresh"):
        open_release(workspace)


def test_a_new_reader_sees_the_new_release_while_an_old_one_keeps_its_own(workspace, publish_rows):
    publish_rows("select 1")
    old = open_release(workspace).connect()
    newest = publish_rows("select 2")
    assert (value(old), value(open_release(workspace).connect())) == (1, 2)
    assert current_release_id(workspace) == newest


def test_retention_spares_a_release_until_its_last_connection_is_gone(workspace, publish_rows):
    first = publish_rows("select 1")
    connection = open_release(workspace).connect()
    later = [publish_rows(f"select {n}") for n in range(2, 6)]
    apply_retention(workspace)
    assert kept(workspace) == [first, *later[-2:]]
    assert value(connection) == 1
    del connection
    apply_retention(workspace)
    assert kept(workspace) == later[-2:]
    assert len(list(workspace.data.rglob("*.parquet"))) == 2


def test_a_killed_reader_pins_nothing(workspace, publish_rows):
    first = publish_rows("select 1")
    script = (
        "import sys, pathlib; from oncomart.release.reader import *\n"
        "held = open_release(Workspace.open(pathlib.Path(sys.argv[1])))\n"
        "print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, workspace.root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        publish_rows("select 2"), publish_rows("select 3")
        apply_retention(workspace)
        assert first in kept(workspace)
        reader.kill()
    apply_retention(workspace)
    assert first not in kept(workspace)


def test_idle_nights_do_not_push_out_the_release_worth_going_back_to(workspace, publish_rows):
    good = publish_rows("select 1")
    nights = [publish_rows("select 2") for _ in range(5)]
    assert catalogue.roll_back(workspace).id == good
    apply_retention(workspace)
    assert kept(workspace) == [good, nights[-1]]
    assert value(open_release(workspace).connect()) == 1
    with pytest.raises(InputError, match="no earlier release"):
        catalogue.roll_back(workspace)
    catalogue.roll_back(workspace, nights[-1])
    assert not catalogue.read_index(workspace).rolled_back


def test_retention_keeps_what_a_stage_lists_and_sweeps_what_a_killed_run_left(workspace):
    data = workspace.data
    stays = [
        data / "marts/a.parquet",
        data / "raw/unlisted.parquet",
        data / "spill-reading/.list.xlsx.unfinished",
        workspace.versions / "s/v1/m.onnx",
    ]
    goes = [
        data / "marts/orphan.parquet",
        data / "raw/.b.parquet.1234.unfinished",
        data / "spill-dead/x.tmp",
        workspace.versions / "s/.v2.unfinished/m.onnx",
    ]
    for path in stays + goes:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    for path in (goes[2], goes[2].parent):
        os.utime(path, (0, 0))
    write_json(data / "warehouse/state.json", {"stored": [{"path": "data/marts/a.parquet"}]})
    apply_retention(workspace)
    assert [path for path in stays + goes if path.exists()] == stays


@pytest.mark.parametrize("fault", ["missing", "older", "", "[]", '{"format_version": 2'])
def test_the_index_is_rebuilt_from_the_manifests(workspace, publish_rows, fault):
    index = workspace.releases / "index.json"
    first = publish_rows("select 1")
    older = index.read_bytes()
    second = publish_rows("select 2")
    index.write_bytes(older if fault == "older" else fault.encode())
    if fault == "missing":
        index.unlink()
    assert value(open_release(workspace).connect()) == 2
    apply_retention(workspace)
    assert kept(workspace) == [first, second]
    assert json.loads(index.read_bytes())["current"] == second
    assert publish_rows("select 3").startswith("00003-")


@pytest.mark.parametrize("lost", ["release-*.json", "*.json"])
def test_first_scores_outlast_the_loss_of_what_lists_them(workspace, publish_rows, lost):
    publish_rows("select 1")
    history = workspace.releases / "parts" / "first.parquet"
    history.parent.mkdir()
    history.touch()
    for path in workspace.releases.glob(lost):
        path.unlink()
    with pytest.raises(OncomartError, match="from a backup"):
        apply_retention(workspace)
    assert len(list(workspace.data.rglob("*.parquet"))) == 2


def test_a_damaged_state_file_makes_retention_delete_nothing(workspace):
    part = workspace.data / "scores" / "a.parquet"
    part.parent.mkdir(parents=True)
    part.touch()
    part.with_name("state.json").write_text('{"studies": [')
    with pytest.raises(OncomartError, match=r"state\.json is damaged"):
        apply_retention(workspace)
    assert part.exists()


@pytest.mark.parametrize("file", ["index.json", "release-*.json"])
def test_stored_files_are_stamped_and_a_newer_format_is_refused(workspace, publish_rows, file):
    publish_rows("select 1")
    [path] = workspace.releases.glob(file)
    content = json.loads(path.read_text())
    assert content["format_version"] == 2
    write_json(path, {"format_version": 3, "something": "else"})
    with pytest.raises(InputError, match=r"format version 3.*Upgrade oncomart"):
        open_release(workspace)


def test_a_release_id_is_never_taken_for_a_path(workspace, publish_rows):
    publish_rows("select 1")
    with pytest.raises(InputError, match="No kept release"):
        open_release(workspace, "../../oncomart")

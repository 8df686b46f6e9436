import grp
import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from oncomart import assets
from oncomart.errors import InputError
from oncomart.operations.create import create_workspace
from oncomart.operations.demo import AS_OF, demo_workspace
from oncomart.operations.refresh import refresh
from oncomart.release.audit import read_accesses, record_access
from oncomart.workspace import Settings, Workspace


def modes(workspace):
    return {stat.S_IMODE(path.stat().st_mode) for path in workspace.root.rglob("*")}


def test_init_lays_out_a_private_workspace_beside_the_users_files(oncomart, tmp_path):
    (tmp_path / "export.csv").write_text("mine")
    oncomart("init", tmp_path)
    workspace = Workspace.open(tmp_path)
    assert (workspace.inbox / "prostate_biopsies").is_dir()
    assert {p.name for p in workspace.studies.iterdir()} == {
        p.name for p in assets.STUDIES.iterdir()
    }
    assert (tmp_path / "export.csv").read_text() == "mine"
    (tmp_path / "export.csv").unlink()
    assert modes(workspace) == {0o600, 0o700}
    assert "already a workspace" in oncomart("init", tmp_path, code=2).stderr
    assert "There is no release" in oncomart("status", "--check", cwd=tmp_path, code=1).stdout


def test_init_and_demo_take_over_nothing(tmp_path):
    (tmp_path / "a" / "data").mkdir(parents=True)
    with pytest.raises(InputError, match="already holds data"):
        create_workspace(tmp_path / "a")
    with pytest.raises(InputError, match="no group named"):
        create_workspace(tmp_path / "b", group="no-such-group")
    assert not (tmp_path / "b").exists()
    create_workspace(tmp_path / "b")
    with pytest.raises(InputError, match="for real patients"):
        demo_workspace(tmp_path / "b")


def test_the_settings_file_shows_every_setting_with_its_default(tmp_path):
    workspace = create_workspace(tmp_path)
    path = tmp_path / "oncomart.yml"
    text = re.sub(r"(?m)^# ( *[a-z_]+:( \S+)?)$", r"\1", path.read_text())
    path.write_text(text)
    assert Workspace.open(tmp_path).settings == workspace.settings
    assert set(re.findall(r"(?m)^(\w+):", text)) == set(Settings.model_fields)


def test_a_newer_workspace_is_refused_before_its_settings_are_judged(oncomart, tmp_path):
    (tmp_path / "oncomart.yml").write_text("format_version: 3\na_future_setting: 1\n")
    assert "Upgrade oncomart" in oncomart("refresh", "-w", tmp_path, code=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["oncomart.yml"]


def test_all_that_a_refresh_writes_is_private(hospital):
    assert modes(hospital) == {0o600, 0o700}


def test_naming_a_group_shares_the_files_and_removing_it_takes_them_back(hospital, copy_workspace):
    groups = [g.gr_gid for g in grp.getgrall()] if os.geteuid() == 0 else os.getgroups()
    group = grp.getgrgid(max([*groups, os.getegid()]))
    root = copy_workspace(hospital).root
    private = (root / "oncomart.yml").read_text()

    (root / "oncomart.yml").write_text(private.replace("group: null", f"group: {group.gr_name}"))
    shared = Workspace.open(root)
    assert refresh(shared).published
    record_access(shared, "someone", "lookup", patient="1")
    assert modes(shared) == {0o660, 0o2770}
    assert {path.stat().st_gid for path in (root, *root.rglob("*"))} == {group.gr_gid}

    (root / "oncomart.yml").write_text(private)
    assert refresh(Workspace.open(root), as_of=AS_OF).problems == []
    assert modes(shared) == {0o600, 0o700}


def test_the_audit_log_loses_no_concurrent_entry_and_holds_no_id(tmp_path):
    workspace = create_workspace(tmp_path)
    (workspace.data / "audit.log").write_text('{"cut short by a full di')
    with ThreadPoolExecutor(8) as pool:
        readers = [f"reader {number}\n" for number in range(40)]
        list(
            pool.map(lambda who: record_access(workspace, who, "lookup", patient="MRN-1"), readers)
        )
    assert sorted(entry["who"] for entry in read_accesses(workspace, "MRN-1")) == sorted(readers)
    assert "MRN-1" not in (workspace.data / "audit.log").read_text()

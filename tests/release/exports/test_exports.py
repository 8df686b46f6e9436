import csv
import os
import signal
import stat
import subprocess
import sys
import time
from datetime import date

import duckdb
import pytest
import sqlalchemy as sa

from oncomart.errors import InputError
from oncomart.release.audit import read_accesses
from oncomart.release.catalogue import retract_all
from oncomart.release.exports import to_files, to_server
from oncomart.release.exports.exporting import export_release, update_standing
from oncomart.release.exports.ledger import out_of_reach
from oncomart.release.reader import open_release
from oncomart.servers import connected
from oncomart.workspace import Export, Workspace
from tests.databases import PASSWORD, execute

SERVERS = [pytest.param(name, marks=pytest.mark.slow) for name in ("postgresql", "mariadb")]
AWKWARD = '=Müller, "Jo"\n\\N 100% 🙂'


class Target:
    """Reads an export as another program would."""

    def __init__(self, kind, to):
        self.kind, self.to = kind, str(to)

    def export(self, workspace, *tables):
        format = "csv" if self.kind == "csv" else None
        return export_release(
            open_release(workspace), Export(to=self.to, tables=tables, format=format)
        )

    def rows(self, table):
        if "://" in self.to:
            return execute(self.to, f"select * from {table.replace('.', '_')}")
        if self.kind == "duckdb":
            with duckdb.connect(self.to, read_only=True) as connection:
                return connection.execute(f"from {table}").fetchall()
        return duckdb.execute(f"from '{self.to}/{table}.{self.kind}'").fetchall()

    def add(self, table):
        """Someone else's table, which holds 7."""
        if "://" in self.to:
            execute(self.to, f"create table {table.replace('.', '_')} as select 7 as n")
        elif self.kind == "duckdb":
            with duckdb.connect(self.to) as connection:
                connection.execute(f"create schema if not exists {table.partition('.')[0]}")
                connection.execute(f"create table {table} as select 7 as n")
        else:
            duckdb.execute(f"copy (select 7 as n) to '{self.to}/{table}.{self.kind}'")


@pytest.fixture(params=["duckdb", "parquet", "csv", "sqlite", *SERVERS])
def target(request, tmp_path):
    local = {"duckdb": tmp_path / "bi.duckdb", "sqlite": f"sqlite:///{tmp_path}/bi.db"}
    local |= dict.fromkeys(("parquet", "csv"), tmp_path / "bi")
    return Target(request.param, local.get(request.param) or request.getfixturevalue(request.param))


@pytest.fixture
def publish(publish_rows):
    def run(night, patients="select 'MRN-4471' as id", **others):
        others["results.metrics"] = f"select {night} as night"
        return publish_rows(patients, str(night), others=others)

    return run


def test_patients_go_only_by_name_and_only_our_tables_are_replaced(workspace, publish, target):
    first = publish(1)
    assert target.export(workspace) == ["results.metrics"]
    assert [row[0] for row in target.rows("oncomart_release")] == [first]
    assert read_accesses(workspace) == out_of_reach(workspace) == []

    target.add("own.notes")
    publish(2)
    target.export(workspace, "marts.t")
    assert (target.rows("results.metrics"), target.rows("marts.t")) == ([(2,)], [("MRN-4471",)])
    [logged] = read_accesses(workspace)
    assert (logged["action"].split()[:2], logged["rows"]) == (["export", "marts.t"], 1)
    assert len(out_of_reach(workspace)) == 1

    for patients, rows in ("'a' as id, 1 as more", [("a", 1)]), ("2.5::double as id", [(2.5,)]):
        publish(3, f"select {patients}")
        target.export(workspace, "marts.t")
        assert target.rows("marts.t") == rows

    target.export(workspace)
    target.add("marts.t")  # ours has gone, so the name is free
    publish(4)
    with pytest.raises(InputError, match=r"marts.t.*did not make"):
        target.export(workspace, "marts.t")
    assert [target.rows(t) for t in ("marts.t", "own.notes", "results.metrics")] == [
        [(7,)],
        [(7,)],
        [(3,)],
    ]
    stored = [p for p in workspace.root.parent.rglob("*") if p.is_file() and "marts" not in p.parts]
    assert not [
        p for p in stored if b"MRN-4471" in p.read_bytes() or PASSWORD.encode() in p.read_bytes()
    ]

    (workspace.data / "exports" / "owner").unlink()
    with pytest.raises(InputError, match="another workspace"):
        target.export(workspace)


def test_values_arrive_exactly(workspace, publish, target):
    text = AWKWARD.replace("'", "''")
    publish(
        1,
        f"""select '{text}' as "select %", '00123' as id, '' as blank, null::varchar as none,
        9007199254740993 as big, 0.1::double + 0.2::double as risk, date '2026-02-03' as day""",
    )
    target.export(workspace, "marts.t")
    if target.kind == "csv":
        with open(f"{target.to}/marts.t.csv", encoding="utf-8", newline="") as file:  # noqa: PTH123
            [_, row] = csv.reader(file)
        assert row == [
            "'" + AWKWARD,
            "00123",
            "",
            "",
            str(2**53 + 1),
            repr(0.1 + 0.2),
            "2026-02-03",
        ]
    else:
        [(*row, day)] = target.rows("marts.t")
        assert row == [AWKWARD, "00123", "", None, 2**53 + 1, 0.1 + 0.2]
        assert str(day) == str(date(2026, 2, 3))


def test_an_export_that_fails_midway_leaves_the_last_one_whole(
    workspace, publish, target, monkeypatch
):
    first = publish(1)
    target.export(workspace, "marts.t")
    publish(2, "select 'other' as id")

    def interrupt(plain):
        def step(*arguments):
            plain(*arguments)
            if (calls.append(1) or len(calls)) == (1 if target.kind == "duckdb" else 3):
                raise KeyboardInterrupt

        return step

    calls = []
    monkeypatch.setattr(to_server, "_insert", interrupt(to_server._insert))
    monkeypatch.setattr(to_files, "_keep_access", interrupt(to_files._keep_access))
    with pytest.raises(KeyboardInterrupt):
        target.export(workspace, "marts.t")
    assert (target.rows("results.metrics"), target.rows("marts.t")) == ([(1,)], [("MRN-4471",)])
    assert target.rows("oncomart_release")[0][0] == first


@pytest.mark.slow
def test_postgresql_survives_a_kill_and_keeps_views_and_snapshots(workspace, publish, postgresql):
    many = "select i::varchar as id, {} as night from range(100000) as rows(i)"
    seen = (
        "select max(t.night), max(m.night), count(*) from bi.marts_t as t, bi.results_metrics as m"
    )
    export = Export(to=postgresql, tables=("marts.t",), schema="bi")
    publish(1, many.format(1))
    export_release(open_release(workspace), export)
    execute(postgresql, f"create view mine(a, b, c) as {seen}")
    publish(2, many.format(2))
    command = [sys.executable, "-m", "oncomart", "export", postgresql, "-w", workspace.root]
    with connected(postgresql) as engine, engine.begin() as blocker:
        # The export has rewritten the patients by the time that it comes to wait for this.
        blocker.execute(sa.text("lock table bi.results_metrics in share mode"))
        with subprocess.Popen([*command, "--schema", "bi", "--table", "marts.t"]) as exporting:
            while not execute(postgresql, "select 1 from pg_locks where not granted"):
                assert exporting.poll() is None
                time.sleep(0.05)
            assert execute(postgresql, "select * from mine") == [(1, 1, 100000)]
            exporting.send_signal(signal.SIGKILL)
    with connected(postgresql, isolation_level="REPEATABLE READ") as engine, engine.begin() as old:
        assert old.execute(sa.text("select night from bi.results_metrics")).all() == [(1,)]
        export_release(open_release(workspace), export)
        assert old.execute(sa.text(seen)).all() == [(1, 1, 100000)]
    assert execute(postgresql, "select * from mine") == [(2, 2, 100000)]


def test_a_standing_export_follows_releases_and_is_emptied_without_one(workspace, publish):
    with (workspace.root / "oncomart.yml").open("a", encoding="utf-8") as settings:
        settings.write("exports: [{to: bi.duckdb, tables: [marts.t]}]\n")
    workspace = Workspace.open(workspace.root)
    [export], path = workspace.settings.exports, workspace.root / "bi.duckdb"
    assert not update_standing(workspace, export)
    publish(1)
    assert [update_standing(workspace, export) for _ in range(2)] == [True, False]
    assert (stat.S_IMODE(path.stat().st_mode), out_of_reach(workspace)) == (0o600, [])
    with duckdb.connect(path) as connection:
        connection.execute("create view mine as select id from marts.t")
    path.chmod(0o640)
    killed = path.with_name(".bi.duckdb.0a1b2c3d.unfinished")
    os.link(path, killed)
    retract_all(workspace, {})
    update_standing(workspace, export)
    assert Target("duckdb", path).rows("mine") == []
    assert b"MRN-4471" not in path.read_bytes() and not killed.exists()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"to": "out", "tables": ["marts.tt"]}, "Did you mean marts.t"),
        ({"to": "out.csv"}, "several tables"),
        ({"to": "data/out"}, "own folders"),
        ({"to": ".."}, "own folders"),
        ({"to": "letters"}, "nor hold other folders"),
        ({"to": "letter.duckdb"}, "not a DuckDB file"),
        ({"to": "out.duckdb", "format": "csv"}, "only for a folder"),
    ],
)
def test_an_unfit_target_is_refused(workspace, publish, settings, cause):
    publish(1)
    (workspace.root / "letters" / "2026").mkdir(parents=True)
    (workspace.root / "letter.duckdb").write_bytes(b"Dear colleague")
    with pytest.raises(InputError, match=cause):
        export_release(open_release(workspace), Export(**settings))
    assert (workspace.root / "letter.duckdb").read_bytes() == b"Dear colleague"

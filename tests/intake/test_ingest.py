import sys

import pytest

from oncomart.database import columns_of, connect, create_views
from oncomart.errors import InputError
from oncomart.intake import batching
from oncomart.intake.batch_log import read_log
from oncomart.intake.quality.quality_tables import QUALITY_TABLES, quality_tables
from oncomart.intake.quality.repair import accept, withdraw

FILE = "record_id,a,b\n1,4,40\n2,SECRET,50\n"


def states(desk):
    return [(batch.sequence, batch.status) for batch in read_log(desk.workspace)]


def test_loading_twice_changes_nothing_under_any_name(desk):
    first = desk.load(FILE, mapping="columns: {psa_ng_ml: a}")
    before = desk.stored_bytes()
    assert desk.load(FILE, mapping="# The same.\ncolumns:\n  psa_ng_ml: {from: a}") == first
    assert desk.stored_bytes() == before


def test_an_edited_mapping_replaces_the_earlier_reading_in_its_place(desk):
    desk.load(FILE, mapping="columns: {psa_ng_ml: a}")
    desk.load("record_id,cancer\n1,yes\n")
    corrected = desk.load(FILE, mapping="columns: {psa_ng_ml: b}")
    assert desk.column(corrected, "psa_ng_ml") == [40, 50]
    assert states(desk) == [(1, "withdrawn"), (2, "accepted"), (1, "accepted")]
    reverted = desk.load(FILE, mapping="columns: {psa_ng_ml: a}")
    assert desk.column(reverted, "psa_ng_ml") == [4]
    accept(desk.workspace, corrected.batch_id)
    assert states(desk) == [(1, "withdrawn"), (2, "accepted"), (1, "accepted"), (1, "withdrawn")]


def test_two_mappings_may_take_different_rows_from_one_file(desk):
    for name in "12":
        desk.load(FILE, mapping=desk.save(f"where: record_id = '{name}'", f"{name}.yml"))
    assert states(desk) == [(1, "accepted"), (2, "accepted")]


def test_a_withdrawn_file_stays_withdrawn_until_accepted(desk):
    batch = desk.load(FILE)
    withdraw(desk.workspace, batch.batch_id[:6])
    assert desk.load(FILE).status == "withdrawn"
    assert accept(desk.workspace, batch.batch_id) == batch
    with pytest.raises(InputError, match="No batch has the id"):
        accept(desk.workspace, "zz")


def test_repeated_keys_are_kept_and_reported(desk):
    batch = desk.load("record_id,psa\n1,4\n1,5\n2,6\n")
    assert (batch.rows_loaded, batch.repeated_keys) == (3, 1)


def test_quality_tables_have_their_declared_columns_and_no_values(desk, monkeypatch):
    def read():
        connection = connect()
        create_views(connection, desk.workspace.root, quality_tables(desk.workspace))
        for name, schema in QUALITY_TABLES.items():
            assert columns_of(connection, f"from quality.{name}") == dict(schema.columns)
        return {n: connection.sql(f"from quality.{n}").fetchall() for n in QUALITY_TABLES}

    assert not any(read().values())
    batch = desk.load(FILE, mapping="columns: {psa_ng_ml: a, site: {constant: North}}")
    tables, own = read(), ("prostate_biopsies", batch.batch_id)
    assert tables["quarantine"] == [
        (*own, batch.file, 3, "psa_ng_ml", "not a number", "quarantined")
    ]
    assert tables["constants"] == [(*own, "site", "North")]
    assert "SECRET" not in str(tables)

    monkeypatch.setattr("oncomart.intake.quality.quality_tables._RECENT_BATCHES", 2)
    batches = [batch, *(desk.load(f"record_id,psa\n{id},high\n") for id in "xy")]
    assert [row[1] for row in read()["quarantine"]] == [each.batch_id for each in batches]
    withdraw(desk.workspace, batch.batch_id)
    assert [row[3] for row in read()["batches"]] == ["withdrawn", "accepted", "accepted"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_files_are_private(desk):
    desk.load(FILE)
    assert {path.stat().st_mode & 0o077 for path in desk.workspace.data.rglob("*")} == {0}


def test_synthetic_and_real_data_are_told_apart(desk, new_desk):
    assert desk.load("record_id\nSYN-1\n").synthetic
    assert not desk.load("record_id\nSYNNOTT1\n").synthetic
    demo = new_desk("synthetic: true")
    with pytest.raises(InputError, match="workspace is synthetic"):
        demo.load("record_id\nSYN-1\nREAL-2\n")
    assert b"REAL-2" not in demo.stored_bytes()
    assert demo.load("record_id\nSYN-1\n").status == "accepted"


def test_a_file_that_grows_while_it_is_read_is_refused(desk, monkeypatch):
    path, load = desk.save(FILE), batching.load

    def load_then_grow(*arguments):
        loaded = load(*arguments)
        path.write_text(FILE + "3,5,60\n")
        return loaded

    monkeypatch.setattr(batching, "load", load_then_grow)
    with pytest.raises(InputError, match="changed while"):
        desk.load(path)
    assert not list(desk.workspace.data.rglob("*.parquet"))


def test_a_workspace_adds_its_own_source_and_a_changed_contract_loads_again(desk):
    contract = """
        sources:
          - name: raw
            tables:
              - name: scans
                config: {meta: {key: [scan]}}
                columns:
                  - {name: scan, data_type: bigint, config: {meta: {required: true}}}
                  - {name: size, data_type: double, config: {meta: {max: LIMIT}}}
    """
    for limit, sizes in (("10", [5]), ("100", [5, 50])):
        desk.save(contract.replace("LIMIT", limit), "workspace/dbt_project/models/scans.yml")
        assert desk.column(desk.load("scan,size\n1,5\n2,50\n", "scans"), "size") == sizes
    assert states(desk) == [(1, "withdrawn"), (1, "accepted")]

import sqlite3
from contextlib import closing
from datetime import date

import pytest
import yaml

from oncomart.intake.batch_log import read_log
from oncomart.intake.erasing.raw_erasure import erase_rows, unblock
from oncomart.intake.pulls import cursors, fetching, pulling
from oncomart.intake.pulls.pulling import run_pulls
from oncomart.servers import connected
from tests.databases import PASSWORD, PASSWORD_VARIABLE, execute

SERVERS = [pytest.param(name, marks=pytest.mark.slow) for name in ("postgresql", "mariadb")]


@pytest.fixture(params=["sqlite", *SERVERS])
def url(request, tmp_path):
    is_file = request.param == "sqlite"
    return f"sqlite:///{tmp_path}/urology.db" if is_file else request.getfixturevalue(request.param)


@pytest.fixture
def biopsy(url):
    columns = "id bigint, mrn char(12), psa decimal(9, 3), changed_at timestamp null"
    execute(url, f"create table biopsy ({columns})")

    def insert(*rows):
        for id, psa, minute in rows:
            moment = f"'2026-01-01 10:{minute:02}:00'" if minute is not None else "null"
            execute(url, f"insert into biopsy values ({id}, 'M{id}', {psa}, {moment})")

    return insert


def write_pull(desk, url, name="urology", **settings):
    usual = {"source": "prostate_biopsies", "url": url, "query": "select * from biopsy;"}
    usual["mapping"] = {"columns": {"record_id": "id"}}
    desk.save(yaml.safe_dump(usual | settings), f"workspace/pulls/{name}.yml")


def pull(desk, **options):
    """The ids in each new batch."""
    known = len(read_log(desk.workspace))
    assert run_pulls(desk.workspace, **options) == []
    return [sorted(desk.column(b, "record_id")) for b in read_log(desk.workspace)[known:]]


def failure(desk):
    (found,) = run_pulls(desk.workspace)
    return str(found.error)


def test_values_arrive_exactly(desk, url):
    execute(url, "create table t (id bigint, mrn char(12), psa decimal(9, 3), site text, day date)")
    first = """9007199254740993, '007', 1.234, 'Zürich, "Süd"\n50%:a', '2021-03-04'"""
    execute(url, f"insert into t values ({first}), (2, null, 20001, '', null)")
    query = "select id, mrn, psa, site, day as exam_date from t where site not like ':x%' -- all"
    write_pull(desk, url, query=query)
    pull(desk)
    (batch,) = read_log(desk.workspace)
    assert desk.records(batch) == [
        {"record_id": "9007199254740993", "patient_id": "007", "site": 'Zürich, "Süd" 50%:a'}
        | {"exam_date": date(2021, 3, 4), "psa_ng_ml": 1.234, "psa_qualifier": None}
    ]
    assert desk.faults(batch) == [(2, "psa_ng_ml", "above the maximum of 20000 ng/ml")]


def test_an_unchanged_result_makes_no_batch_but_a_revert_or_removal_does(desk, url, biopsy):
    biopsy((1, 40, 0), (2, 5, 0))
    write_pull(desk, url, complete=True)
    assert pull(desk) == [["1", "2"]]
    write_pull(desk, url, complete=True, query="select * from biopsy order by id desc")
    assert pull(desk) == []
    for psa in (0.4, 40):
        execute(url, f"update biopsy set psa = {psa} where id = 1")
        pull(desk)
        assert desk.current("psa_ng_ml") == {"1": psa, "2": 5}
    execute(url, "delete from biopsy where id = 2")
    pull(desk)
    assert desk.current("psa_ng_ml") == {"1": 40}


@pytest.mark.parametrize("span_rows", [2, 100])
def test_a_cursor_misses_no_tie_late_row_or_row_without_one(
    desk, url, biopsy, monkeypatch, span_rows
):
    monkeypatch.setattr(cursors, "SPAN_ROWS", span_rows)
    write_pull(desk, url, cursor="Changed_At")
    assert pull(desk) == []
    biopsy(*((id, 4, 5 * id) for id in range(1, 7)))
    assert (pull(desk), pull(desk)) == ([[*"123456"]], [])

    fetched, written = [], fetching._written
    monkeypatch.setattr(fetching, "_written", lambda cell: fetched.append(cell) or written(cell))
    biopsy((7, 4, 30), (8, 4, None))
    assert (pull(desk), "M3" in fetched) == ([["7", "8"]], False)
    execute(url, "update biopsy set psa = 9, changed_at = '2026-01-01 11:00:00' where id = 1")
    biopsy((9, 4, 17))
    assert (pull(desk), pull(desk)) == ([["1", "9"]], [])
    for psa in (6, 9):
        execute(url, f"update biopsy set psa = {psa} where id = 1")
        assert (pull(desk), desk.current("psa_ng_ml")["1"]) == ([["1"]], psa)
    (desk.workspace.pulls / "urology.yml").rename(desk.workspace.pulls / "renamed.yml")
    assert (pull(desk), pull(desk, full=True)) == ([], [[*"123456789"]])


def test_a_cursor_counts_only_the_spans_that_changed(desk, url, biopsy, monkeypatch):
    monkeypatch.setattr(cursors, "SPAN_ROWS", 4)
    write_pull(desk, url, cursor="changed_at")
    biopsy(*((id, 4, 2 * id) for id in range(22)))
    pull(desk)
    read, real = [], cursors.pl.read_parquet
    monkeypatch.setattr(cursors.pl, "read_parquet", lambda path: read.append(path) or real(path))
    execute(url, "update biopsy set changed_at = '2026-01-01 11:00:00' where id = 5")
    assert (pull(desk), len(set(read))) == ([["5"]], 2)
    execute(url, "delete from biopsy where id = 9")
    biopsy((30, 4, 19))  # late, and its span has as many rows as before
    assert (pull(desk), pull(desk)) == ([["30"]], [])
    biopsy((31, 4, 10))  # at the value that row 5 left
    assert pull(desk) == [["31"]]


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_no_erased_id_stays_as_the_end_of_a_span(desk, url, biopsy, monkeypatch):
    monkeypatch.setattr(cursors, "SPAN_ROWS", 1)
    write_pull(desk, url, cursor="mrn")
    biopsy((1, 4, 0), (77001, 4, 0))
    pull(desk)
    pulling.forget_cursors_at(desk.workspace, erase_rows(desk.workspace, "M77001").ids)
    assert b"M77001" not in desk.stored_bytes()


def test_a_pull_only_reads(desk, url, biopsy):
    biopsy((1, 4, 0))
    for query in (
        "delete from biopsy returning *",
        "select * from biopsy; commit; delete from biopsy; commit",
        "with gone as (delete from biopsy returning *) select * from gone",
        "with one as (select 1) delete from biopsy returning *",
    ):
        write_pull(desk, url, query=query)
        assert failure(desk).count("pulls/urology.yml") == 1
    assert (execute(url, "select count(*) from biopsy"), read_log(desk.workspace)) == ([(1,)], [])


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_a_kill_moves_no_cursor_and_erasure_holds(desk, url, biopsy, monkeypatch):
    def killed(*arguments, **facts):
        raise KeyboardInterrupt

    write_pull(desk, url, cursor="id")
    biopsy((1, 4, 0), (2, 4, 0), (3, 4, 0))
    pull(desk)
    for patient in ("M1", "M5"):
        erase_rows(desk.workspace, patient)
    biopsy((4, 4, 0), (5, 4, 0))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pulling, "load_delivery", killed)
        run_pulls(desk.workspace)
    assert pull(desk) == [["4"]]
    unblock(desk.workspace, "M5")
    assert pull(desk) == [[*"2345"]]
    assert b"'M1'" not in desk.stored_bytes()


@pytest.mark.slow
def test_a_transaction_that_commits_after_the_pull_is_not_missed(desk, postgresql):
    execute(
        postgresql,
        "create table biopsy (id serial, psa real, changed_at timestamptz default now())",
    )
    write_pull(desk, postgresql, cursor="changed_at")
    with connected(postgresql) as engine, engine.begin() as slow:
        slow.exec_driver_sql("insert into biopsy (psa) values (6.7)")
        for _ in range(3):
            execute(postgresql, "insert into biopsy (psa) values (4)")
        assert pull(desk) == [["2", "3", "4"]]
    assert (pull(desk), desk.current("psa_ng_ml")["1"]) == ([["1"]], 6.7)


@pytest.mark.slow
def test_a_moment_falls_on_its_day_in_the_databases_zone(desk, postgresql):
    name = postgresql.rpartition("/")[2]
    execute(postgresql, f"alter database {name} set timezone = 'America/Chicago'")
    execute(postgresql, f"alter database {name} set datestyle = 'SQL, DMY'")
    query = "select 1::int8 as id, timestamptz '2021-03-05 04:30:00.5Z' as exam_date, true as dre"
    write_pull(desk, postgresql, query=query)
    pull(desk)
    assert desk.current("exam_date") == {"1": date(2021, 3, 4)}
    assert desk.current("dre_abnormal") == {"1": True}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("pg_terminate_backend(pg_backend_pid())::text", "terminating connection"),
        ("('SECRET' || id)::int::text", "invalid input syntax for type integer"),
    ],
)
def test_a_result_that_breaks_off_keeps_nothing(desk, postgresql, monkeypatch, cell, cause):
    monkeypatch.setattr("oncomart.intake.pulls.postgresql._CHUNK_BYTES", 1000)
    rows = "generate_series(1, 9000) as id"
    query = f"select id, case when id = 5000 then {cell} else 'North' end as site from {rows}"
    write_pull(desk, postgresql, query=query, cursor="id")
    message = failure(desk)
    assert cause in message and "SECRET" not in message
    assert [path.name for path in desk.workspace.data.iterdir()] == ["writer.lock"]


@pytest.mark.parametrize("url", SERVERS, indirect=True)
def test_no_password_reaches_a_file_or_message(desk, url, biopsy, monkeypatch, capsys):
    biopsy((1, 4, 0))
    write_pull(desk, url, cursor="id")
    pull(desk)
    monkeypatch.setenv(PASSWORD_VARIABLE, PASSWORD + " wrong")
    said = [failure(desk), *capsys.readouterr(), str(desk.stored_bytes())]
    assert "oncomart" in said[0]
    assert not any("s3cret" in text for text in said)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "postgresql://me:SECRET@127.0.0.1/db"}, "url: give the password as ${VARIABLE}"),
        ({"url": "sqlite:///absent.db"}, "absent.db: no such file"),
        ({"url": "postgresql://me:${NOT_SET}@127.0.0.1/db"}, "NOT_SET is not set"),
        ({"cursor": "id", "complete": True}, "cannot be complete"),
        ({"cursor": "modified"}, "cursor modified must be one of the query's columns"),
        ({"query": "select * from nothing_here"}, "no such table"),
        ({"query": "select id, 4 as psa, 5 as psa from biopsy"}, "psa"),
        ({"source": "omop"}, "takes a schema"),
        ({"source": "biopsy"}, "No source is named biopsy"),
    ],
)
def test_a_pull_that_fails_says_why_and_stops_no_other(desk, settings, cause):
    with closing(sqlite3.connect(desk.workspace.root / "urology.db")) as database:
        database.executescript("create table biopsy as select 1 as id")
    write_pull(desk, **{"url": "sqlite:///urology.db", "name": "broken"} | settings)
    write_pull(desk, "sqlite:///urology.db")
    message = failure(desk)
    assert cause in message and "pulls/broken.yml" in message and "SECRET" not in message
    assert [batch.file for batch in read_log(desk.workspace)] == ["pull urology"]

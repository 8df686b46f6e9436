import os
import pty
import subprocess
import sys

import pytest

from oncomart.database import DatabaseError
from oncomart.errors import InputError
from oncomart.release.query import check_single_query, confined_connection
from oncomart.release.reader import open_release

ROWS = """select * from (values (1, 'a,"b"', true, 0.1), (-2, '=1+1', null, null))
    as t(n, text, flag, share)"""


@pytest.fixture
def connection(workspace, publish_rows):
    publish_rows(ROWS)
    return confined_connection(open_release(workspace))


@pytest.mark.parametrize(
    "query",
    [
        "from marts.t;",
        "select 1 -- a comment",
        "describe marts.t",
        "summarize marts.t",
        "show all tables",
        "pivot marts.t on flag in (true) using count(*)",
        "pivot marts.t on text using count(*)",
    ],
)
def test_queries_that_only_read_are_answered(connection, query):
    check_single_query(connection, query)
    assert connection.execute(query).fetchall()


@pytest.mark.parametrize(
    "query",
    [
        "",
        "select 1; select 2",
        "copy (select 1) to 'out.csv'",
        "select 1; copy (select 1) to 'out.csv'",
        "explain analyze copy (select 1) to 'out.csv'",
        "copy (pivot marts.t on text using count(*)) to 'out.csv'",
        "attach 'other.duckdb'",
        "install httpfs",
        "set enable_external_access = true",
        "drop view marts.t",
        "create table t as select 1; select 1",
        "export database 'out'",
        "selec 1",
    ],
)
def test_anything_else_is_refused_before_it_runs(connection, query):
    with pytest.raises(InputError):
        check_single_query(connection, query)


@pytest.mark.parametrize("function", ["read_text", "read_csv", "read_blob", "glob"])
def test_no_file_outside_the_release_can_be_read(connection, tmp_path, function):
    (tmp_path / "other.csv").write_text("a\n1\n")
    with pytest.raises(DatabaseError, match="disabled by configuration"):
        connection.execute(f"from {function}('{tmp_path}/other.csv')")


def test_piped_output_is_csv_in_which_text_stays_text(oncomart, workspace, connection):
    done = oncomart("sql", "from marts.t", "-w", workspace.root)
    assert done.stdout.splitlines() == ["n,text,flag,share", '1,"a,""b""",true,0.1', "-2,'=1+1,,"]


def test_a_wrong_query_is_bad_input(oncomart, workspace, connection):
    done = oncomart("sql", "-", "-w", workspace.root, code=2, input="select nope from marts.t")
    assert "nope" in done.stderr


def test_output_streams_and_a_closed_pipe_is_no_error(workspace, connection):
    command = [sys.executable, "-m", "oncomart", "sql", "from range(100_000_000_000)"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=workspace.root, **pipes) as process:
        assert process.stdout.readline().strip() == b"range"
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_a_terminal_gets_a_table_without_control_characters(workspace, connection):
    ours, theirs = pty.openpty()
    query = "select n, chr(27) || '[2J' as text from marts.t"
    command = [sys.executable, "-m", "oncomart", "sql", query]
    subprocess.run(command, cwd=workspace.root, stdout=theirs, check=True)
    shown = os.read(ours, 1000).decode().splitlines()
    os.close(ours), os.close(theirs)
    assert shown == ["n   text", "--  -------", r"1   \x1b[2J", r"-2  \x1b[2J"]

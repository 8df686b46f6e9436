import shutil

import pytest

from oncomart import synth
from oncomart.intake import copying
from oncomart.intake.batch_log import read_log
from oncomart.intake.inbox import load_inbox
from oncomart.intake.pulls.pulling import run_pulls
from oncomart.servers import connected

TYPES = {"_date": "date", "_datetime": "timestamp", "_concept_id": "integer", "_number": "numeric"}


def copy_into(url, files):
    with connected(url) as engine, engine.begin() as connection:
        cursor = connection.connection.cursor()
        cursor.execute('create schema "CDM"')
        for file in files:
            header = file.read_text("utf-8").partition("\n")[0].split(",")
            kinds = (next((TYPES[end] for end in TYPES if h.endswith(end)), "text") for h in header)
            columns = ", ".join(map(" ".join, zip(header, kinds, strict=True)))
            table = f'"CDM"."{file.stem.upper()}"'
            cursor.execute(f"create table {table} ({columns})")
            with cursor.copy(f"copy {table} from stdin csv header") as copy:
                copy.write(file.read_bytes())


@pytest.mark.slow
def test_a_schema_gives_the_rows_of_its_export(new_desk, postgresql, tmp_path, monkeypatch):
    def rows(desk):
        log = read_log(desk.workspace)
        assert {batch.status for batch in log} == {"accepted"}
        return {(b.source, b.sheet): sorted(map(repr, desk.records(b))) for b in log}

    synth.write("omop", rows=150, seed=1, out=tmp_path / "cdm")
    pulled, dropped = new_desk(), new_desk()
    monkeypatch.setattr(copying, "QUIET_SECONDS", 0)
    shutil.make_archive(dropped.workspace.inbox / "omop" / "export", "zip", tmp_path / "cdm")
    assert load_inbox(dropped.workspace).refused == []

    copy_into(postgresql, (tmp_path / "cdm").glob("*.csv"))
    pull = f"source: omop\nurl: {postgresql}\nschema: CDM\ncomplete: true"
    pulled.save(pull, "workspace/pulls/cdm.yml")
    assert run_pulls(pulled.workspace) == []
    log = read_log(pulled.workspace)
    assert {batch.source for batch in log} == {"patients", "encounters", "diagnoses", "lab_results"}
    assert rows(pulled) == rows(dropped)
    assert (run_pulls(pulled.workspace), read_log(pulled.workspace)) == ([], log)

import csv
import io

import openpyxl
import pytest
import yaml
from typer.testing import CliRunner

from oncomart.cli import app
from oncomart.contracts.contract import load_contracts
from oncomart.intake.batch_log import read_log


@pytest.fixture
def run(desk):
    def invoke(*arguments):
        environment = {"ONCOMART_WORKSPACE": str(desk.workspace.root)}
        done = CliRunner().invoke(app, map(str, arguments), env=environment, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return invoke


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_export_correct_and_load_again(desk, run):
    export = desk.save("Id,Name,Where,PSA\n007,Ann,=1+1,high\n8,Bob,North,4\n9,Cy,South,4,5\n")
    mapping = desk.save("columns: {record_id: Id, site: Where}", "m.yml")
    run("ingest", "prostate_biopsies", export, "--mapping", mapping)
    (batch,) = table(run("batches"))
    assert [row["line"] for row in table(run("quarantine"))] == ["2", "4"]

    run("quarantine", "export", batch["batch_id"], desk.folder / "bad.xlsx")
    book = openpyxl.load_workbook(desk.folder / "bad.xlsx")
    header, first, second = book.active.values
    assert header[:3] == ("Id", "Where", "PSA")
    assert first[:5] == ("007", "=1+1", "high", 2, "psa_ng_ml: not a number")
    assert (book.active["B2"].data_type, second[5]) == ("s", "9,Cy,South,4,5")

    run("quarantine", "export", batch["batch_id"], desk.folder / "bad.csv")
    corrected = desk.save((desk.folder / "bad.csv").read_bytes().replace(b"high", b"6.5"))
    (row,) = desk.records(desk.load(corrected, mapping=mapping))
    assert tuple(row.values()) == ("007", "=1+1", 6.5, None)


def test_withdraw_and_accept(desk, run):
    batch = desk.load("record_id\n1\n")
    for command, status in (("withdraw", "withdrawn"), ("accept", "accepted")):
        run("batches", command, batch.batch_id)
        assert table(run("batches", "list"))[0]["status"] == status


def test_inspect_changes_nothing_and_its_draft_loads(desk, run):
    rows = "".join(f"{n},6{n},4.{n},{'firm' if n else 'no'},Secret{n}\n" for n in range(7))
    export = desk.save("StudyID,Age,PSA (ng/mL),DRE,Name\n" + rows)
    shown = run("inspect", export, "--save", desk.folder / "draft.yml")
    assert not desk.workspace.data.exists()
    for text in ("prostate_biopsies", "1 loaded, 0 filtered, 6 quarantined", "#   firm: ..."):
        assert text in shown
    assert "Secret" not in shown
    draft = (desk.folder / "draft.yml").read_text()
    edited = draft.replace("# values:", "values:").replace("#   firm: ...", "  firm: true")
    assert desk.load(export, mapping=edited).rows_loaded == 7


def test_contracts_are_exported_one_document_each(run):
    assert [d["name"] for d in yaml.safe_load_all(run("contracts", "--odcs"))] == [
        *load_contracts()
    ]


def test_a_refused_file_exits_with_2_after_the_others_load(desk, oncomart):
    files = [desk.folder / "absent.csv", desk.save("record_id\n1\n")]
    done = oncomart("ingest", "prostate_biopsies", *files, "-w", desk.workspace.root, code=2)
    assert "absent.csv: no such file" in done.stderr
    assert "Warning" not in done.stderr
    assert len(read_log(desk.workspace)) == 1


def test_loading_a_file_does_not_wait_for_pandas(desk, oncomart, monkeypatch):
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    export = desk.save("record_id,psa\n1,4\n")
    log = oncomart("ingest", "prostate_biopsies", export, "-w", desk.workspace.root).stderr
    assert "import 'pandera'" in log
    assert "import 'pandas'" not in log

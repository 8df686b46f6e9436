"""What users stored with the first release opens whole, and work carries on."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from oncomart.cli import app
from oncomart.release.reader import open_release
from oncomart.workspace import Workspace
from tests.dashboards.visits import visit as visit
from tests.pages import ROOT

pytestmark = pytest.mark.slow
RELEASED = "bd37b70"


@pytest.fixture(scope="session")
def format_1_workspace(built_once):
    def build(folder):
        archive = subprocess.run(
            ["git", "archive", RELEASED], cwd=ROOT, stdout=subprocess.PIPE, check=True
        )
        with tempfile.TemporaryDirectory() as old:
            with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
                files.extraction_filter = getattr(tarfile, "data_filter", None)
                files.extractall(old)
            subprocess.run(
                [sys.executable, Path(__file__).with_name("write_workspace.py"), folder],
                env=os.environ | {"PYTHONPATH": str(Path(old) / "src")},
                check=True,
            )

    workspace = built_once("format-1", build)
    assert workspace.settings.format_version == 1
    return workspace


@pytest.fixture
def old(format_1_workspace, copy_workspace):
    return copy_workspace(format_1_workspace)


@pytest.fixture
def answers(old):
    return json.loads((old.root / "answers.json").read_bytes())


@pytest.fixture
def run(old):
    def command(*arguments):
        done = CliRunner().invoke(app, [*map(str, arguments), "-w", str(old.root)])
        assert done.exit_code == 0, (done.output, done.exception)
        return done.stdout

    return command


def assert_same_answers(run, answers, invisible="\u200b"):
    for question, printed in answers["printed"]:
        expected = printed.replace("\u200b", invisible)
        assert run(*question).splitlines() == expected.splitlines(), question
    for model, values, probability in answers["predicted"]:
        found = json.loads(run("predict", model, *values, "--json"))["probability"]
        assert found == pytest.approx(probability, rel=0, abs=1e-12)  # rounded as scores are


def test_it_opens_whole_before_any_refresh(old, run, answers, tmp_path):
    status = json.loads(run("status", "--json"))
    assert Workspace.open(old.root).settings.format_version == 2
    assert {each["study"]: each["model_status"] for each in status["studies"]} == {
        "mri": "provisional",
        "prostate_biopsy": "promoted",
    }
    assert_same_answers(run, answers)

    waiting = pl.read_csv(run("worklist", "prostate_biopsy").encode())
    traced = json.loads(
        run("trace", "prostate_biopsy", waiting.drop_nulls("probability")["record_id"][0], "--json")
    )
    assert [score["score"] for score in traced] == ["current", "first"]
    assert "later.csv" in run("quarantine", "list")
    assert "tree" in run("models", "list")
    run("report", "prostate_biopsy", "--out", tmp_path / "report.html")
    assert "Continuous predictors" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_every_page_shows_an_old_release(old, visit):
    shown = visit(old)
    for page in list(shown.pages):
        assert shown.walk(page, "prostate_biopsy")
    assert Workspace.open(old.root).settings.format_version == 1  # readers write nothing


def test_it_carries_on(old, run, answers, visit, tmp_path):
    first_release = open_release(old).id
    idle = json.loads(run("refresh", "--as-of", answers["as_of"], "--json"))
    assert (idle["batches"], set(idle["studies"].values())) == ([], {"unchanged"})
    assert_same_answers(run, answers, invisible="")
    trained_on = pl.read_parquet(old.versions / "prostate_biopsy/v1/trained_on.parquet")["unit"]
    assert not trained_on.str.contains("\u200b").any() and "SYN-M1000000020" in trained_on

    # New patients, and the erased one again.
    new = pl.read_csv(old.root / "undelivered.csv", infer_schema=False)
    new[0, "patient_id"] = answers["erased"]
    new.write_csv(tmp_path / "new.csv")
    shutil.copy(tmp_path / "new.csv", old.inbox / "prostate_biopsies")
    count = "select count(*), count_if(patient_id = '{erased}') from marts.biopsies".format(
        **answers
    )
    before = int(run("sql", count).splitlines()[1].split(",")[0])
    run("refresh", "--as-of", answers["as_of"], "--retrain")
    assert run("sql", count).splitlines()[1] == f"{before + len(new) - 1},0"
    assert "v2" in run("models", "promote", "prostate_biopsy")
    run("models", "rollback", "prostate_biopsy")
    shown = visit(Workspace.open(old.root))
    for page in list(shown.pages):
        assert shown.walk(page, "prostate_biopsy")

    run("releases", "rollback", first_release)
    assert_same_answers(run, answers)

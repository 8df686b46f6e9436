import csv
import errno
import json
import os
import stat
import subprocess
import sys
import tarfile
from datetime import timedelta

import openpyxl
import polars as pl
import pytest
from typer.testing import CliRunner

from oncomart.cli import app
from oncomart.errors import InputError
from oncomart.intake.batch_log import read_log
from oncomart.intake.quality.repair import withdraw
from oncomart.operations import refresh as refreshing
from oncomart.operations.attention import needs_attention
from oncomart.operations.demo import AS_OF
from oncomart.operations.refresh import (
    Request,
    publish_current,
    refresh,
    refresh_folder,
    train_studies,
)
from oncomart.operations.runs import read_runs, save_run
from oncomart.operations.status import read_status
from oncomart.release.audit import read_accesses
from oncomart.release.catalogue import roll_back
from oncomart.release.patient_reads import read_worklist, trace_scores
from oncomart.release.reader import current_release_id, open_release
from oncomart.studies.registry import model_versions
from oncomart.workspace import Workspace
from tests.operations.hospital import STUDIES, content, load, query, records

TOMORROW = AS_OF + timedelta(days=1)


@pytest.fixture
def workspace(hospital, copy_workspace, monkeypatch):
    monkeypatch.setattr("oncomart.intake.copying.QUIET_SECONDS", 0)
    return copy_workspace(hospital)


def with_settings(workspace, text):
    with (workspace.root / "oncomart.yml").open("a") as settings:
        settings.write(text)
    return Workspace.open(workspace.root)


@pytest.mark.parametrize(("day", "published"), [(AS_OF, False), (TOMORROW, True)])
def test_an_idle_refresh_starts_no_process_and_imports_nothing_heavy(workspace, day, published):
    script = (
        "import sys, atexit; from oncomart.cli import main\n"
        "sys.addaudithook(lambda event, _: event == 'subprocess.Popen' and sys.exit('started'))\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", script, "refresh", "--json", "--as-of", str(day)]
    done = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True, check=True)
    heavy = {"dbt", "great_expectations", "onnxruntime", "pandas", "pandera", "scipy", "sklearn"}
    assert not heavy & set(done.stderr.split())
    run = json.loads(done.stdout)
    assert (run["status"], run["published"]) == ("ok", published)
    assert open_release(workspace).as_of == day
    assert read_status(workspace).attention == []


def test_a_refused_file_and_a_broken_study_stop_nothing_else_and_are_reported(oncomart, workspace):
    keep = "import sys; open('failed.json', 'w').write(sys.argv[1] + sys.stdin.read())"
    with_settings(workspace, f"on_failure: {json.dumps([sys.executable, '-c', keep, '$HOME;'])}\n")
    (workspace.inbox / "prostate_biopsies" / "menu.csv").write_text("dish,price\nsoup,3\n")
    (workspace.studies / "broken.yml").write_text(STUDIES["biopsy"].replace("cancer", "cnacer"))
    before, scores = current_release_id(workspace), content(workspace)["scores.current"]

    done = oncomart("refresh", "-w", workspace.root, "--as-of", TOMORROW, "--quiet", code=2)
    assert done.stdout == "" and [line[:6] for line in done.stderr.splitlines()] == ["Error:"] * 2
    assert current_release_id(workspace) != before
    assert content(workspace)["scores.current"] == scores
    told = json.loads((workspace.root / "failed.json").read_text().removeprefix("$HOME;"))
    assert (told["status"], len(told["problems"])) == ("partial", 2)
    checked = oncomart("status", "--check", "-w", workspace.root, code=1).stdout
    assert "menu.csv" in checked and "cnacer" in checked

    (workspace.inbox / "prostate_biopsies" / "menu.csv").unlink()
    (workspace.studies / "broken.yml").unlink()
    assert refresh(workspace, as_of=TOMORROW).status == "ok"
    assert read_status(workspace).attention == []


def test_a_promoted_study_outlives_its_file_until_it_is_retired(workspace):
    scores = content(workspace)["scores.worklist"]
    with pytest.raises(InputError, match="first remove"):
        model_versions.retire(workspace, "biopsy")
    for study in workspace.studies.iterdir():
        study.unlink()
    assert [problem.study for problem in refresh(workspace, as_of=AS_OF).problems] == ["biopsy"]
    assert content(workspace)["scores.worklist"] == scores
    assert "oncomart models retire biopsy" in read_status(workspace).attention[0]
    done = CliRunner().invoke(app, ["models", "retire", "biopsy", "-w", str(workspace.root)])
    assert (done.exit_code, query(workspace, "from scores.current")) == (0, [])
    assert read_status(workspace).attention == []


@pytest.mark.parametrize("broken", ["keep_releases: [", "keep_relaeses: 3", None])
def test_on_failure_runs_from_the_last_good_settings(workspace, broken):
    keep = "import sys; open('failed.json', 'w').write(sys.stdin.read())"
    with_settings(workspace, f"on_failure: {json.dumps([sys.executable, '-c', keep])}\n")
    assert refresh_folder(workspace.root, Request(as_of=AS_OF)).problems == []
    settings = workspace.root / "oncomart.yml"
    if broken:
        settings.write_bytes(settings.read_bytes() + broken.encode())
    else:
        settings.unlink()
    assert refresh_folder(workspace.root, Request(as_of=AS_OF)).exit_code == 2
    told = json.loads((workspace.root / "failed.json").read_bytes())
    assert told["status"] == "failed" and "oncomart.yml" in told["problems"][0]["message"]


def test_train_score_and_refresh_agree(workspace, copy_workspace):
    edited = STUDIES["biopsy"].replace("table: ", "table: marts.").replace("0.2", "0.3")
    (workspace.studies / "biopsy.yml").write_text(edited)
    other = copy_workspace(workspace, "other")
    assert refresh(workspace, as_of=TOMORROW, retrain=True).studies["biopsy"] == "trained"
    assert train_studies(other, "biopsy", TOMORROW).studies == {"biopsy": "trained"}
    assert not publish_current(other, "biopsy").published
    assert content(other) == content(workspace)
    assert open_release(other).as_of == TOMORROW

    for each in (workspace, other):
        (each.studies / "biopsy.yml").write_text(edited + "diagnosed: typo\n")
    for run in (refresh(workspace, as_of=TOMORROW), train_studies(other, "biopsy", TOMORROW)):
        assert (run.exit_code, [problem.study for problem in run.problems]) == (2, ["biopsy"])
    assert content(other) == content(workspace)
    assert publish_current(other, "biopsy").exit_code == 2
    assert publish_current(other, "inpatient").exit_code == 0  # and says nothing of the other
    assert [(each.kind, each.study) for each in needs_attention(other)] == [("study", "biopsy")]


@pytest.mark.slow
def test_the_gate_holds_a_faulty_dbt_model_until_it_is_overridden(oncomart, workspace):
    model = workspace.dbt_project / "models" / "own.sql"
    model.write_text("select * from {{ ref('biopsies') }}")
    (workspace.studies / "own.yml").write_text(STUDIES["biopsy"].replace("biopsies", "own"))
    before = refresh(workspace, as_of=AS_OF).release
    model.write_text("select * from {{ ref('biopsies') }} where age_years > 65")
    run = refresh(workspace, as_of=TOMORROW)
    assert (run.status, run.exit_code, run.release) == ("failed", 2, before)
    assert "own: its cohort shrank from 600" in read_status(workspace).attention[1]
    oncomart("releases", "accept", "-w", workspace.root)
    assert open_release(workspace).as_of == TOMORROW
    assert read_status(workspace).attention == []
    assert [entry["action"] for entry in read_accesses(workspace)] == ["override the gate"]


def test_a_crash_keeps_the_release_and_its_message_stays_out_of_the_history(workspace, monkeypatch):
    def crash(*_):
        raise ValueError("could not convert 'MRN-4471'")

    monkeypatch.setattr(refreshing, "score", crash)
    before = current_release_id(workspace)
    run = refresh(workspace, as_of=TOMORROW)
    assert (run.status, run.exit_code, current_release_id(workspace)) == ("failed", 1, before)
    assert "ValueError" in run.problems[0].message
    assert b"MRN-4471" not in (workspace.data / "runs.json").read_bytes()
    refresh(workspace, as_of=TOMORROW, stages=["inbox"])
    assert read_status(workspace).attention == [run.problems[0].message]


@pytest.mark.slow
def test_a_model_trained_on_a_withdrawn_batch_needs_attention_until_it_is_replaced(workspace):
    load(workspace, "prostate_biopsies", records("prostate_biopsies", 600, 600))
    withdraw(workspace, read_log(workspace)[0].batch_id)
    assert refresh(workspace, as_of=AS_OF, retrain=True).problems == []
    assert query(workspace, "select study, kind from monitoring.alerts") == [
        ("biopsy", "training_data")
    ]
    model_versions.promote(workspace, "biopsy")
    publish_current(workspace)
    assert read_status(workspace).attention == []


@pytest.mark.parametrize("stage", ["load_inbox", "train"])
def test_a_full_disk_in_a_stage_that_may_fail_alone_publishes_nothing(
    workspace, monkeypatch, stage
):
    def fill(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(refreshing, stage, fill)
    run = refresh(workspace, as_of=TOMORROW)
    assert (run.status, run.published) == ("failed", False)
    assert "disk is full" in run.problems[0].message


def test_runs_never_overlap(oncomart, workspace):
    with workspace.writing():
        done = oncomart("refresh", "-w", workspace.root, "--wait", 0, code=1)
    assert "Another oncomart command is writing" in done.stderr


def test_a_scheduler_that_has_stopped_needs_attention(workspace):
    last = read_runs(workspace)[-1]
    (workspace.data / "runs.json").unlink()
    save_run(workspace, last.model_copy(update={"started_at": last.started_at - timedelta(days=2)}))
    assert read_status(workspace).attention == ["No refresh has reached its end for 36 hours."]


def test_only_the_publish_stage_changes_what_readers_see(workspace):
    model_versions.rollback(workspace, "biopsy")
    status = "select distinct model_status from scores.current where study = 'biopsy'"
    for stage in ("inbox", "build", "train", "score"):
        assert not refresh(workspace, as_of=AS_OF, stages=[stage]).problems
        assert query(workspace, status) == [("promoted",)]
    assert refresh(workspace, as_of=AS_OF, stages=["publish"]).published
    assert query(workspace, status) == [("provisional",)]


def test_a_rollback_outlasts_idle_nights_and_ends_with_a_real_change(workspace):
    earlier = roll_back(workspace).id
    assert query(workspace, "select count_if(flagged) from scores.current") == [(0,)]
    for day in (AS_OF, TOMORROW):
        run = refresh(workspace, as_of=day)
        assert (run.release, run.rolled_back, run.published) == (earlier, True, False)
    assert "rolled back" in read_status(workspace).attention[0]
    model_versions.rollback(workspace, "biopsy")
    publish_current(workspace)
    assert current_release_id(workspace) > earlier and read_status(workspace).attention == []


def test_a_score_leads_back_to_its_line_contract_model_and_release(hospital, workspace):
    [(record,)] = query(workspace, "select record_id from scores.worklist where rank = 5")
    current, first = trace_scores(open_release(workspace), "biopsy", record)
    lines = (hospital.root.parent / current["file"]).read_text().splitlines()
    assert lines[current["line"] - 1].startswith(f"{record},")
    assert current["contract"] and current["sha256"] and current["model_version"] == "v1"
    assert (current["model_status"], current["release"]) == (
        "promoted",
        current_release_id(workspace),
    )
    assert (first["model_status"], first["release"][:5]) == ("provisional", "00001")
    assert [entry["action"] for entry in read_accesses(workspace, record)] == ["trace"]
    assert read_accesses(workspace, "someone else") == []


def test_a_worklist_is_not_empty_for_the_wrong_reason(workspace):
    with pytest.raises(InputError, match="has no worklist"):
        read_worklist(open_release(workspace), "inpatient", action="export")
    with pytest.raises(InputError, match="No study is named biopsi"):
        read_worklist(open_release(workspace), "biopsi", action="export")


@pytest.mark.slow
def test_worklist_exports_are_private_logged_and_keep_text_as_text(oncomart, workspace, tmp_path):
    urgent = records("prostate_biopsies", 0, 1).with_columns(
        record_id=pl.lit("007"), patient_id=pl.lit("=1+1")
    )
    urgent = urgent.with_columns(psa_ng_ml=pl.lit("19000"), exam_date=pl.lit(str(AS_OF)))
    load(workspace, "prostate_biopsies", urgent.drop("cancer", "isup_grade"))
    assert refresh(workspace, as_of=AS_OF).problems == []
    for name in ("list.csv", "list.xlsx"):
        oncomart("worklist", "biopsy", "-w", workspace.root, "--out", tmp_path / name)
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    rows = list(csv.DictReader((tmp_path / "list.csv").read_text("utf-8-sig").splitlines()))
    assert [rows[0][c] for c in ("patient_id", "rule_positive", "probability", "synthetic")] == [
        "'=1+1",
        "true",
        "",
        "true",
    ]
    cells = openpyxl.load_workbook(tmp_path / "list.xlsx").active[2][2:4]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), ("007", "s")]
    assert [(e["action"], e["rows"]) for e in read_accesses(workspace)] == [
        ("export", len(rows))
    ] * 2


@pytest.mark.slow
def test_a_backup_restored_elsewhere_serves_and_goes_on(oncomart, workspace, tmp_path):
    oncomart("backup", tmp_path / "backup.tar", "-w", workspace.root)
    assert stat.S_IMODE((tmp_path / "backup.tar").stat().st_mode) == 0o600
    published = content(workspace)
    workspace.root.rename(tmp_path / "lost")
    with tarfile.open(tmp_path / "backup.tar") as archive:
        archive.extractall(tmp_path / "it's back [2]", filter="tar")
    restored = Workspace.open(tmp_path / "it's back [2]")
    assert content(restored) == published
    assert not refresh(restored, as_of=AS_OF).published
    load(restored, "discharges", records("discharges", 3000, 500))
    assert refresh(restored, as_of=AS_OF).problems == []
    assert content(restored)["marts.discharge_risk_factors"][0] == 3500

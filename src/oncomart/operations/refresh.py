"""The refresh: inbox, build, train, score, publish."""

import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import date

from oncomart.errors import InputError, OncomartError
from oncomart.intake.inbox import InboxReport, load_inbox
from oncomart.operations import Stage
from oncomart.operations.erasure import finish_erasure
from oncomart.operations.permissions import secure
from oncomart.operations.runs import Run, read_runs, save_run
from oncomart.operations.status import held_message
from oncomart.release.catalogue import read_index
from oncomart.release.publishing import publish_tables
from oncomart.release.retention import apply_retention
from oncomart.scoring.scoring_stage import failures, score
from oncomart.studies.study_file import load_studies
from oncomart.studies.training import train, warming_up
from oncomart.tables import Table
from oncomart.warehouse.build import build
from oncomart.warehouse.process import DbtProcess
from oncomart.workspace import Workspace

ON_FAILURE_SECONDS = 300


def refresh(
    workspace: Workspace,
    *,
    retrain: bool = False,
    as_of: date | None = None,
    stages: Collection[str] = tuple(Stage),
    wait_seconds: float = 0,
) -> Run:
    """Bring the release up to date. Failures are reported in the run, not raised."""
    run = Run(as_of=as_of or date.today())
    with _stage(run, "start"), workspace.writing(wait_seconds):
        if any(last.status == "unfinished" for last in read_runs(workspace)[-1:]):
            apply_retention(workspace)  # what that run left may be what has filled the disk
        save_run(workspace, run)
        secure(workspace)
        finish_erasure(workspace)
        _run_stages(workspace, run, stages, retrain)
        save_run(workspace, run)
    if run.problems and workspace.settings.on_failure:
        _report_failure(workspace, run)
    return run


def publish_current(workspace: Workspace) -> None:
    """Publish after a change of model, at the last release's date. Marts and scores are brought
    up to date first, so that a release never mixes new data with old scores."""
    with workspace.writing():
        finish_erasure(workspace)
        marts = _build(workspace)
        score(workspace, marts)
        publish_tables(workspace, marts, _last_date(workspace))
        apply_retention(workspace)


def rebuild_after_erasure(workspace: Workspace) -> Run:
    """At the last release's date, and without taking in new files."""
    stages = set(Stage) - {Stage.INBOX}
    return refresh(workspace, as_of=_last_date(workspace), stages=stages)


def _last_date(workspace: Workspace) -> date:
    releases = read_index(workspace).releases
    return releases[-1].as_of if releases else date.today()


def _run_stages(workspace: Workspace, run: Run, stages: Collection[str], retrain: bool) -> None:
    builds = bool(set(stages) - {"inbox"})
    with closing(DbtProcess(workspace)) as dbt:
        if "inbox" in stages:
            with _stage(run, "inbox", fatal=False):
                _record_inbox(run, load_inbox(workspace, dbt.start if builds else lambda: None))
        if builds and run.status != "failed":
            trains = warming_up(workspace, retrain=retrain) if "train" in stages else nullcontext()
            with _stage(run, "build"), trains:
                marts = _build(workspace, dbt)
    if "train" in stages and run.status != "failed":
        with _stage(run, "train", fatal=False):
            _train(workspace, run, marts, retrain)
    if {"score", "publish"} & set(stages) and run.status != "failed":
        with _stage(run, "score"):
            _score(workspace, run, marts)
    if "publish" in stages and run.status != "failed":
        with _stage(run, "publish"):
            run.published = publish_tables(workspace, marts, run.as_of)
    with _stage(run, "retention", fatal=False):
        apply_retention(workspace)
    index = read_index(workspace)
    run.release, run.rolled_back = index.current, index.rolled_back
    if run.status != "failed":
        run.status = "partial" if run.problems else "ok"


def _record_inbox(run: Run, report: InboxReport) -> None:
    run.waiting = list(report.waiting)
    for refusal in report.refused:
        run.add_problem("inbox", InputError(refusal))
    for batch in report.batches:
        run.batches.append(batch.batch_id)
        run.rows_quarantined += batch.rows_quarantined
        if batch.status == "held":
            run.add_problem("held", InputError(held_message(batch)))
        else:
            run.rows_loaded += batch.rows_loaded


def _build(workspace: Workspace, dbt: DbtProcess | None = None) -> dict[str, Table]:
    return build(
        workspace,
        {study.table.removeprefix("marts.") for study in load_studies(workspace).values()},
        dbt,
    )


def _train(workspace: Workspace, run: Run, marts: dict[str, Table], retrain: bool) -> None:
    for outcome in train(workspace, marts, retrain=retrain, as_of=run.as_of):
        run.studies[outcome.study] = outcome.status
        if outcome.status == "failed":
            kind = InputError if outcome.bad_input else OncomartError
            run.add_problem("train", kind(f"{outcome.study}: {outcome.message}"))


def _score(workspace: Workspace, run: Run, marts: dict[str, Table]) -> None:
    score(workspace, marts)
    for study, cause in failures(workspace).items():
        if not any(cause in problem.message for problem in run.problems):
            run.add_problem("score", OncomartError(f"{study} was not scored: {cause}"))


@contextmanager
def _stage(run: Run, name: str, *, fatal: bool = True) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    except Exception as error:
        run.add_problem(name, error)
        if fatal:
            run.status = "failed"
    if name != "start":
        run.seconds[name] = round(time.perf_counter() - started, 2)


def _report_failure(workspace: Workspace, run: Run) -> None:
    try:
        subprocess.run(
            workspace.settings.on_failure,
            input=run.model_dump_json().encode(),
            stdout=2,  # standard output is kept for the summary
            cwd=workspace.root,
            timeout=ON_FAILURE_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        run.add_problem("on_failure", OncomartError(f"The on_failure command failed: {error}"))

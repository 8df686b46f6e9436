"""The one place where stages are called in order: inbox, build, train, score, publish."""

import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import Protocol

from oncomart.errors import InputError, OncomartError, describe
from oncomart.hidden_imports import hiding
from oncomart.intake.batch_log import read_log
from oncomart.intake.inbox import load_inbox
from oncomart.intake.pulls.pulling import run_pulls
from oncomart.operations import Stage
from oncomart.operations.attention import held_message
from oncomart.operations.erasure import finish_erasure
from oncomart.operations.permissions import secure
from oncomart.operations.runs import (
    Run,
    last_good_settings,
    raise_alarm,
    read_runs,
    remember_settings,
    save_run,
)
from oncomart.operations.upgrade import open_upgraded
from oncomart.progress import note
from oncomart.release.audit import local_account, record_access
from oncomart.release.catalogue import read_index, restore_index
from oncomart.release.damage import clear_damage, note_checksums
from oncomart.release.exports.exporting import update_standing
from oncomart.release.exports.ledger import target_of
from oncomart.release.gate.holding import GateClosedError, held_release
from oncomart.release.gate.judging import will_judge
from oncomart.release.gate.validating import warm_up
from oncomart.release.publishing import publish_tables
from oncomart.release.retention import apply_retention
from oncomart.scoring.scoring_stage import failures, score, scoring_definitions, slips
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import load_studies, load_study
from oncomart.studies.training import likely_imports, train
from oncomart.tables import Table
from oncomart.warehouse.build import build, prepare
from oncomart.warehouse.process import DbtProcess
from oncomart.workspace import Workspace

AFTER_INBOX = (Stage.BUILD, Stage.TRAIN, Stage.SCORE, Stage.PUBLISH)


class RemoteStages(Protocol):
    """Building and scoring for studies whose rows stay in another engine."""

    def build(self) -> dict[str, Table]: ...

    def score(self) -> None: ...


@dataclass(frozen=True)
class Request:
    """What a command asks for. Building, and scoring before publishing, are never skipped, so
    that a release cannot mix new data with old scores."""

    command: str = "refresh"
    stages: Collection[str] = tuple(Stage)
    as_of: date = field(default_factory=date.today)
    studies: tuple[str, ...] = ()  # those to train and report on; by default all
    retrain: bool = False
    override_gate: bool = False
    full: bool = False  # build every mart afresh
    wait_seconds: float = 0
    remote: RemoteStages | None = None
    dbt: DbtProcess = field(default_factory=DbtProcess)  # which the command may have started
    # Libraries that Arrow and pandera would import for the inbox, and that can wait until dbt is
    # at work. Those two then never find them, so this is only for a command's own process.
    put_off: tuple[str, ...] = ()


def refresh(
    workspace: Workspace,
    *,
    retrain: bool = False,
    as_of: date | None = None,
    stages: Collection[str] = tuple(Stage),
) -> Run:
    request = Request(stages=stages, as_of=as_of or date.today(), retrain=retrain)
    return carry_out(workspace, request)


def refresh_folder(folder: Path, request: Request) -> Run:
    """For a scheduler, which must also hear of a workspace that cannot be opened."""
    run = Run(as_of=request.as_of)
    with _stage(run, "start"):
        workspace = open_upgraded(folder)
    if not run.problems:
        return carry_out(workspace, request)
    if settings := last_good_settings(folder):
        raise_alarm(Workspace(folder, settings), run)
    return run


def train_studies(workspace: Workspace, study: str | None, as_of: date | None = None) -> Run:
    """`refresh --retrain` for one study or all, without taking in new files."""
    studies = _named(workspace, study)
    return carry_out(workspace, Request("train", AFTER_INBOX, as_of or date.today(), studies, True))


def publish_current(workspace: Workspace, study: str | None = None) -> Run:
    """Score and publish, as after a change of model."""
    return rerun(workspace, "score", [Stage.PUBLISH], study)


def rerun(
    workspace: Workspace,
    command: str,
    stages: Collection[str] = AFTER_INBOX,
    study: str | None = None,
) -> Run:
    """At the last release's date, and without taking in new files."""
    releases = read_index(workspace).releases
    day = releases[-1].as_of if releases else date.today()
    return carry_out(workspace, Request(command, stages, day, _named(workspace, study)))


def change_live_model(
    workspace: Workspace, study: str, change: Callable[[Workspace, str], model_versions.Live]
) -> tuple[model_versions.Live, Run]:
    with workspace.writing():
        live = change(workspace, load_study(workspace, study).name)
        return live, publish_current(workspace, study)


def retire_study(workspace: Workspace, study: str) -> Run:
    with workspace.writing():
        model_versions.retire(workspace, load_study(workspace, study).name)
        return rerun(workspace, "retire")  # with training, which reported its file missing


def accept_held_release(workspace: Workspace) -> Run:
    """Publish in spite of what the gate last found, and record who decided so."""
    with workspace.writing():
        day = held_release(workspace).as_of
        if day is None:
            raise InputError("The gate is holding no release.")
        record_access(workspace, local_account(), "override the gate")
        return carry_out(workspace, Request("accept", [Stage.PUBLISH], day, override_gate=True))


def carry_out(workspace: Workspace, request: Request) -> Run:
    """Failures are reported in the run, not raised."""
    run = Run(command=request.command, only=request.studies, as_of=request.as_of)
    with _stage(run, "start"), workspace.writing(request.wait_seconds):
        if any(last.status == "unfinished" for last in read_runs(workspace)[-1:]):
            with suppress(OncomartError):  # the checks below name the cause
                apply_retention(workspace)  # what that run left may be what has filled the disk
        save_run(workspace, run)
        with _stage(run, "start"):
            remember_settings(workspace)
            secure(workspace)
            restore_index(workspace)
            clear_damage(workspace)
            finish_erasure(workspace)
        if run.status != "failed":
            _run_stages(workspace, run, request)
        if {"publish", "export"} & set(request.stages):
            _export(workspace, run)
        index = read_index(workspace)
        run.release, run.rolled_back = index.current, index.rolled_back
        if run.status != "failed":
            run.status = "partial" if run.problems else "ok"
        save_run(workspace, run)
    if run.problems and run.is_refresh:
        raise_alarm(workspace, run)
    return run


def _named(workspace: Workspace, study: str | None) -> tuple[str, ...]:
    return (load_study(workspace, study).name,) if study else ()


def _run_stages(workspace: Workspace, run: Run, request: Request) -> None:
    stages, remote = request.stages, request.remote
    builds = bool(set(stages) & set(AFTER_INBOX))
    with closing(request.dbt) as dbt:
        if "inbox" in stages:
            with _stage(run, "inbox", fatal=False), hiding(*request.put_off):
                _take_in(workspace, run, lambda: prepare(workspace, dbt) if builds else None)
        if builds and run.status != "failed":
            with _stage(run, "build"):
                with _loading_libraries(workspace, request):
                    marts = build(workspace, _tables_of_studies(workspace), dbt, full=request.full)
                trained_on = remote.build() if remote else marts
    if "train" in stages and run.status != "failed":
        with _stage(run, "train", fatal=False):
            _train(workspace, run, trained_on, request.retrain)
    if {"score", "publish"} & set(stages) and run.status != "failed":
        with _stage(run, "score"):
            if remote:
                remote.score()
            _score(workspace, run, marts)
    if "publish" in stages and run.status != "failed":
        with _stage(run, "publish"):
            _publish(workspace, run, marts, request.override_gate)
    with _stage(run, "retention", fatal=False):
        apply_retention(workspace)
        note_checksums(workspace)


def _take_in(workspace: Workspace, run: Run, on_news: Callable[[], None]) -> None:
    """Pulls, then the inbox. A batch is reported last, as a later one may have let it in."""
    known = len(read_log(workspace))
    refused = run_pulls(workspace, on_news=on_news)
    report = load_inbox(workspace, on_news)
    run.waiting = list(report.waiting)
    for error, source, file in (*refused, *report.refused):
        run.add_problem("inbox", error, source=source, file=file)
    for batch in read_log(workspace)[known:]:
        run.batches.append(batch.batch_id)
        run.rows_quarantined += batch.rows_quarantined
        if batch.status == "held":
            run.add_problem("held", InputError(held_message(batch)))
        else:
            run.rows_loaded += batch.rows_loaded


@contextmanager
def _loading_libraries(workspace: Workspace, request: Request) -> Iterator[None]:
    """Load what the later stages are likely to need, while this thread waits for dbt."""
    with ThreadPoolExecutor(1) as loader:
        if "train" in request.stages:
            loader.map(import_module, likely_imports(workspace, retrain=request.retrain))
        if "publish" in request.stages and will_judge(workspace):
            loader.map(import_module, ["oncomart.scoring.score_parts", "scipy.special"])
            loader.submit(warm_up)
        yield


def _tables_of_studies(workspace: Workspace) -> set[str]:
    studies = [*load_studies(workspace).values(), *scoring_definitions(workspace).values()]
    return {study.mart for study in studies}


def _train(workspace: Workspace, run: Run, marts: dict[str, Table], retrain: bool) -> None:
    for only in run.only or [None]:
        for outcome in train(workspace, marts, only=only, retrain=retrain, as_of=run.as_of):
            run.studies[outcome.study] = outcome.status
            if outcome.status == "failed" or (outcome.has_rows and run.command == "train"):
                kind = InputError if outcome.bad_input else OncomartError
                run.add_problem("train", kind(f"{outcome.study}: {outcome.message}"), outcome.study)
            elif outcome.has_rows or (outcome.status != "trained" and run.command == "train"):
                note(f"{outcome.study}: {outcome.message or 'nothing has changed'}")


def _score(workspace: Workspace, run: Run, marts: dict[str, Table]) -> None:
    score(workspace, marts)
    for causes, effect in (
        (failures(workspace), "was not scored"),
        (slips(workspace), "is scored by its last good definition"),
    ):
        for study, cause in causes.items():
            reported = any(cause in problem.message for problem in run.problems)
            if run.covers(study) and not reported:
                run.add_problem("score", InputError(f"{study} {effect}. {cause}"), study)


def _publish(workspace: Workspace, run: Run, marts: dict[str, Table], override: bool) -> None:
    try:
        run.published = publish_tables(workspace, marts, run.as_of, override=override)
    except GateClosedError as closed:
        run.status = "failed"
        for finding in closed.findings:
            run.add_problem("gate", InputError(finding.message), finding.study)


def _export(workspace: Workspace, run: Run) -> None:
    """Also after a failure, as an erasure must reach the exports even with no release to follow."""
    with _stage(run, "export", fatal=False):
        for export in workspace.settings.exports:
            target = target_of(workspace, export)
            try:
                if update_standing(workspace, export):
                    run.exported.append(target)
            except Exception as error:
                kind = InputError if isinstance(error, InputError) else OncomartError
                left = "may still hold the patient" if run.command == "erase" else "is behind"
                cause = describe(error).removeprefix(f"{target}: ")
                run.add_problem("export", kind(f"The export to {target} {left}: {cause}"))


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

"""A workspace at a glance, and what in it needs a person's attention."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from oncomart.errors import OncomartError
from oncomart.intake.batch_log import Batch, read_log
from oncomart.operations import Stage
from oncomart.operations.erasure import is_erasing
from oncomart.operations.runs import Run, read_runs
from oncomart.release.catalogue import Entry, read_index
from oncomart.release.reader import Release, open_release
from oncomart.workspace import Workspace


class SourceStatus(BaseModel):
    batches: int
    rows_loaded: int
    rows_quarantined: int


class StudyStatus(BaseModel):
    study: str
    model: str | None
    version: str | None
    model_status: str | None
    waiting: int | None  # None where the study has no worklist
    flagged: int | None
    reason: str | None  # why it has no live model


class Status(BaseModel):
    workspace: str
    synthetic: bool
    release: Entry | None
    last_run: Run | None
    running: bool
    sources: dict[str, SourceStatus]
    studies: list[StudyStatus]
    attention: list[str]

    def lines(self) -> Iterator[str]:
        yield f"Workspace     {self.workspace}" + " (synthetic patients)" * self.synthetic
        if release := self.release:
            published = f"{release.published_at:%Y-%m-%d %H:%M} UTC"
            yield f"Release       {release.id}, as of {release.as_of}, published {published}"
        if run := self.last_run:
            state = "running" if self.running else run.status
            yield f"Last refresh  {run.started_at:%Y-%m-%d %H:%M} UTC, {state}"
        width = max(map(len, [*self.sources, *(each.study for each in self.studies)]), default=0)
        yield "\nSources" if self.sources else "\nNo data has been loaded."
        for name, source in self.sources.items():
            yield (
                f"  {name:{width}}  {source.rows_loaded:,} rows loaded, "
                f"{source.rows_quarantined:,} quarantined; batches: {source.batches}"
            )
        if self.studies:
            yield "\nStudies"
        for study in self.studies:
            live = f"{study.model} {study.version}, {study.model_status}"
            text = live if study.model else f"no model. {study.reason or ''}".strip()
            if study.waiting is not None:
                text += f"; {study.waiting:,} waiting"
            if study.waiting and study.model_status == "promoted":
                text += f", {study.flagged:,} above the threshold"
            yield f"  {study.study:{width}}  {text}"
        yield "\nNeeds attention" if self.attention else "\nNothing needs attention."
        yield from (f"  - {item}" for item in self.attention)


def held_message(batch: Batch) -> str:
    return (
        f"{batch.file} is held out of the marts: {'; '.join(batch.alarms)}. "
        f"Run `oncomart batches accept {batch.batch_id}` or withdraw it."
    )


def read_status(workspace: Workspace) -> Status:
    index, batches, runs = read_index(workspace), read_log(workspace), read_runs(workspace)
    running = bool(runs) and runs[-1].status == "unfinished" and _is_locked(workspace)
    attention = list(_run_problems(workspace, runs[:-1] if running else runs))
    attention += [held_message(batch) for batch in batches if batch.status == "held"]
    entry = None
    studies: list[StudyStatus] = []
    if index.current is None:
        attention.append("There is no release. Run `oncomart refresh`.")
    else:
        release = open_release(workspace)
        entry = next(each for each in read_index(workspace).releases if each.id == release.id)
        studies, alerts = _read_release(release)
        attention += alerts
    if is_erasing(workspace) and not _is_locked(workspace):
        attention.append("An erasure was cut short. Run `oncomart refresh` to finish it.")
    if index.rolled_back:
        attention.append(f"Readers were rolled back to release {index.current}.")
    return Status(
        workspace=str(workspace.root),
        synthetic=workspace.settings.synthetic or bool(entry and entry.synthetic),
        release=entry,
        last_run=runs[-1] if runs else None,
        running=running,
        sources=_sources([batch for batch in batches if batch.status == "accepted"]),
        studies=studies,
        attention=list(dict.fromkeys(attention)),
    )


def _is_locked(workspace: Workspace) -> bool:
    try:
        with workspace.writing():
            return False
    except OncomartError:
        return True


def _run_problems(workspace: Workspace, runs: list[Run]) -> Iterator[str]:
    """A stage's problems stand until that stage runs again, as stages may be run one by one."""
    if runs and runs[-1].status == "unfinished":
        yield "The last refresh was cut short. The next one will finish its work."
    seen = {"held"}  # the batch log says which batches still are
    for run in reversed([run for run in runs if run.status != "unfinished"]):
        yield from (p.message for p in run.problems if p.stage not in seen)
        seen |= {"start", *run.seconds}
    published = [run.started_at for run in runs if Stage.PUBLISH in run.seconds]
    limit = timedelta(hours=workspace.settings.stale_after_hours)
    if runs and datetime.now(UTC) - max(published, default=runs[0].started_at) > limit:
        yield f"No refresh has reached its end for {workspace.settings.stale_after_hours:g} hours."


def _sources(batches: list[Batch]) -> dict[str, SourceStatus]:
    return {
        source: SourceStatus(
            batches=len(own),
            rows_loaded=sum(batch.rows_loaded for batch in own),
            rows_quarantined=sum(batch.rows_quarantined for batch in own),
        )
        for source in sorted({batch.source for batch in batches})
        for own in [[batch for batch in batches if batch.source == source]]
    }


def _read_release(release: Release) -> tuple[list[StudyStatus], list[str]]:
    with release.connect() as connection:
        studies = connection.execute("""
            select found from (
                select study, live.model, live.version, live.status as model_status,
                    coalesce(waiting, 0) as waiting, coalesce(flagged, 0) as flagged,
                    coalesce(studies.reason, studies.choice_reason) as reason
                from results.studies
                left join results.live using (study)
                left join (
                    select study, count(*) as waiting, count_if(flagged) as flagged
                    from scores.worklist group by study
                ) using (study)
            ) as found order by study""").fetchall()
        alerts = connection.execute("select study, message from monitoring.alerts").fetchall()
    for (study,) in studies:
        if study["study"] not in release.worklists:
            study.update(waiting=None, flagged=None)
        if study["model"]:
            study["reason"] = None
    return [StudyStatus(**study) for (study,) in studies], [": ".join(row) for row in alerts]

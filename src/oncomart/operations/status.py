"""A workspace at a glance, and what in it needs a person's attention."""

from collections.abc import Iterator

from pydantic import BaseModel

from oncomart.errors import OncomartError
from oncomart.intake.batch_log import Batch, in_use, read_log
from oncomart.operations.attention import is_running, needs_attention
from oncomart.operations.runs import Run, read_runs
from oncomart.release.catalogue import Entry, read_index
from oncomart.release.reader import Release, open_release
from oncomart.workspace import Workspace


class SourceStatus(BaseModel):
    batches: int = 0
    rows_loaded: int = 0
    rows_quarantined: int = 0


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


def read_status(workspace: Workspace) -> Status:
    runs = read_runs(workspace)
    attention = [concern.message for concern in needs_attention(workspace)]
    entry = None
    studies: list[StudyStatus] = []
    if read_index(workspace).current:
        try:
            release = open_release(workspace)
            entry = next(each for each in read_index(workspace).releases if each.id == release.id)
            studies, alerts = _read_release(release)
            attention += alerts
        except OncomartError as error:
            attention.append(str(error))
    refreshes = [run for run in runs if run.is_refresh]
    return Status(
        workspace=str(workspace.root),
        synthetic=workspace.settings.synthetic or bool(entry and entry.synthetic),
        release=entry,
        last_run=refreshes[-1] if refreshes else None,
        running=is_running(workspace, runs) and runs[-1].is_refresh,
        sources=_sources(in_use(read_log(workspace))),
        studies=studies,
        attention=list(dict.fromkeys(attention)),
    )


def _sources(batches: list[Batch]) -> dict[str, SourceStatus]:
    sources = {name: SourceStatus() for name in sorted({batch.source for batch in batches})}
    for batch in batches:
        source = sources[batch.source]
        source.batches += 1
        source.rows_loaded += batch.rows_loaded
        source.rows_quarantined += batch.rows_quarantined
    return sources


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

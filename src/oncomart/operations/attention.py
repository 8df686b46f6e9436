"""What needs a person's attention: the one list behind `status --check` and the dashboard."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from oncomart.errors import InputError, OncomartError
from oncomart.intake.batch_log import Batch, read_log
from oncomart.intake.records.freshness import overdue
from oncomart.lakehouse.prefixes import read_prefixes
from oncomart.operations import Stage
from oncomart.operations.erasure import is_erasing
from oncomart.operations.runs import Problem, Run, read_runs
from oncomart.release.catalogue import read_index
from oncomart.release.gate.holding import held_release
from oncomart.workspace import Workspace

# For each kind: what any reader may be told, and whether patients may be missing from the release.
_KINDS = {
    "no_release": ("Nothing has been published yet.", True),
    "failed_run": ("The last refresh did not finish, so new patients may be missing.", True),
    "refused_file": ("A delivery could not be read, so its patients are missing.", True),
    "held_batch": ("A delivery is held for checking, so its patients are missing.", True),
    "study": ("A study's settings need correcting.", False),
    "rolled_back": ("An earlier release is shown, so newer patients are missing.", True),
    "gate": ("The newest data was not published, so new patients are missing.", True),
    "stale_refresh": ("The data has not been refreshed lately.", True),
    "stale_source": ("A source has gone quiet, so its newest patients may be missing.", True),
    "export": ("An export to another tool is out of date.", False),
    "erasure": ("The erasure of a patient is unfinished.", False),
    "damage": ("Stored data is damaged, so new patients may be missing.", True),
}


@dataclass(frozen=True)
class Concern:
    """`message` is for analysts, and may name files. `summary` names nothing."""

    kind: str
    message: str
    study: str | None = None
    source: str | None = None
    batch_id: str | None = None
    file: str | None = None
    cause: str = ""  # as free of names as `summary`, which it ends

    @property
    def summary(self) -> str:
        return f"{_KINDS[self.kind][0]} {self.cause}".strip()

    @property
    def serious(self) -> bool:
        return _KINDS[self.kind][1]


def needs_attention(workspace: Workspace) -> list[Concern]:
    """Reads only small state files. Monitoring's alerts are in the release itself."""
    found: list[Concern] = []
    for check in (_of_releases, _of_runs, _of_batches):
        try:
            found += check(workspace)
        except OncomartError as error:
            found.append(Concern("damage", str(error)))
    return list({concern.message: concern for concern in found}.values())


def held_message(batch: Batch) -> str:
    return (
        f"{batch.file} is held out of the marts: {'; '.join(batch.alarms)}. "
        f"Run `oncomart batches accept {batch.batch_id}` or withdraw it."
    )


def is_running(workspace: Workspace, runs: list[Run]) -> bool:
    return bool(runs) and runs[-1].status == "unfinished" and _is_locked(workspace)


def _of_releases(workspace: Workspace) -> Iterator[Concern]:
    index = read_index(workspace)
    findings = held_release(workspace).findings
    for finding in findings:
        yield Concern("gate", finding.message, finding.study, cause=finding.summary)
    if index.current is None and not findings:
        yield Concern("no_release", "There is no release. Run `oncomart refresh`.")
    if index.rolled_back:
        yield Concern("rolled_back", f"Readers were rolled back to release {index.current}.")
    if is_erasing(workspace) and not _is_locked(workspace):
        yield Concern("erasure", "An erasure was cut short. Run `oncomart refresh` to finish it.")
    if unfinished := read_prefixes(workspace).unfinished():
        yield Concern("erasure", unfinished)


def _of_batches(workspace: Workspace) -> Iterator[Concern]:
    for batch in read_log(workspace):
        if batch.status == "held":
            where = batch.source, batch.batch_id, batch.file
            yield Concern("held_batch", held_message(batch), None, *where)
    for supply in overdue(workspace, datetime.now(UTC)):
        message = (
            f"{supply.source} has had nothing new through {supply.file} since "
            f"{supply.last:%Y-%m-%d %H:%M} UTC, and expects it every {supply.every_days:g} days."
        )
        yield Concern("stale_source", message, source=supply.source)


def _of_runs(workspace: Workspace) -> Iterator[Concern]:
    runs = read_runs(workspace)
    if is_running(workspace, runs):
        runs.pop()
    if runs and runs[-1].status == "unfinished":
        cut_short = "The last refresh was cut short. The next one will finish its work."
        yield Concern("failed_run", cut_short)
    for problem in _standing([run for run in runs if run.status != "unfinished"]):
        kind = _kind_of(problem)
        yield Concern(kind, problem.message, problem.study, problem.source, file=problem.file)
    refreshes = [run for run in runs if run.is_refresh]
    ended = [run for run in refreshes if Stage.PUBLISH in run.seconds][-1:] or refreshes[:1]
    hours = workspace.settings.stale_after_hours
    if ended and datetime.now(UTC) - ended[0].started_at > timedelta(hours=hours):
        yield Concern("stale_refresh", f"No refresh has reached its end for {hours:g} hours.")


def _kind_of(problem: Problem) -> str:
    if problem.stage == Stage.INBOX and (problem.file or problem.exit_code == InputError.exit_code):
        return "refused_file"
    return "study" if problem.study else "export" if problem.stage == "export" else "failed_run"


def _standing(runs: list[Run]) -> list[Problem]:
    """A problem stands until its stage runs again for its study, as each may be run alone."""
    standing: list[Problem] = []
    for run in runs:
        ran = {"start", *run.seconds}
        standing = [p for p in standing if not (p.stage in ran and run.covers(p.study))]
        # The batch log and the gate say themselves what they still hold.
        standing += [p for p in run.problems if p.stage not in ("held", "gate")]
    return standing


def _is_locked(workspace: Workspace) -> bool:
    try:
        with workspace.writing():
            return False
    except (OncomartError, OSError):  # a reader who may not write cannot tell
        return True

"""What each refresh did and what went wrong: its history, and the `on_failure` alarm."""

import re
import subprocess
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from oncomart.errors import OncomartError, describe
from oncomart.files import read_model, write_model
from oncomart.workspace import FORMAT_VERSION, Settings, Workspace

KEPT_RUNS = 500
ON_FAILURE_SECONDS = 300

_LAST_GOOD = Path("data") / "last_settings.json"
_FULL_DISK = re.compile("No space left|Disk quota|File too large|not enough space")


class Problem(BaseModel):
    stage: str
    message: str
    exit_code: int
    study: str | None = None
    source: str | None = None
    file: str | None = None


class Run(BaseModel):
    """`partial` means that a file or a study failed and the rest went on. A run that was killed
    stays `unfinished`."""

    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    status: Literal["unfinished", "ok", "partial", "failed"] = "unfinished"
    command: str = "refresh"
    only: tuple[str, ...] = ()  # the studies that it was for, if not all
    as_of: date
    seconds: dict[str, float] = {}  # for each stage that ran
    batches: list[str] = []
    rows_loaded: int = 0
    rows_quarantined: int = 0
    waiting: list[str] = []
    studies: dict[str, str] = {}
    release: str | None = None
    published: bool = False
    rolled_back: bool = False
    exported: list[str] = []
    problems: list[Problem] = []

    @property
    def is_refresh(self) -> bool:
        """Other commands run stages too, but with a person there to read the outcome."""
        return self.command in ("refresh", "spark")

    def covers(self, study: str | None) -> bool:
        return not self.only or study is None or study in self.only

    def add_problem(
        self, stage: str, error: Exception, study: str | None = None, **where: str | None
    ) -> None:
        code = error.exit_code if isinstance(error, OncomartError) else 1
        if code == 1 and _FULL_DISK.search(str(error)):
            self.status = "failed"  # no file's or study's own fault, so half a night is not shown
            error = OncomartError("The disk is full. Free some space and refresh again.")
        self.problems.append(
            Problem(stage=stage, message=describe(error), exit_code=code, study=study, **where)
        )

    @property
    def exit_code(self) -> int:
        """2 only if the user's input is behind every problem."""
        return min((problem.exit_code for problem in self.problems), default=0)

    def summary(self) -> Iterator[str]:
        if self.batches:
            yield (
                f"Batches: {len(self.batches)} new, with {self.rows_loaded:,} rows loaded and "
                f"{self.rows_quarantined:,} quarantined."
            )
        for file in self.waiting:
            yield f"Waiting, as it may still be being copied: {file}"
        if trained := [name for name, status in self.studies.items() if status == "trained"]:
            yield f"Trained: {', '.join(trained)}."
        if lacking := sum(status == "no_data" for status in self.studies.values()):
            yield f"Studies with too little data to train: {lacking}. See `oncomart status`."
        if self.published:
            yield f"Published release {self.release}, as of {self.as_of}."
        elif self.status == "failed":
            yield "The refresh failed. Nothing was published."
        elif "publish" not in self.seconds:
            yield f"Finished: {', '.join(self.seconds)}. Nothing was published."
        elif self.rolled_back:
            yield f"Nothing new. Readers stay on release {self.release}, after a rollback."
        else:
            yield f"Nothing new. Release {self.release} is up to date."
        yield from (f"Exported to {target}." for target in self.exported)


class History(BaseModel):
    format_version: int = FORMAT_VERSION
    runs: list[Run] = []


def read_runs(workspace: Workspace) -> list[Run]:
    """Oldest first. A damaged history starts afresh, as the next run meets any problem again."""
    return read_model(workspace.data / "runs.json", History, derived=True).runs


def save_run(workspace: Workspace, run: Run) -> None:
    """Add `run`, or bring its earlier record up to date. Needs the writer's lock."""
    others = [other for other in read_runs(workspace) if other.started_at != run.started_at]
    write_model(workspace.data / "runs.json", History(runs=[*others, run][-KEPT_RUNS:]))


def remember_settings(workspace: Workspace) -> None:
    """So that the alarm runs even when the settings that name it have been broken."""
    kept = workspace.settings.model_copy(update={"exports": ()})  # a URL may hold a password
    write_model(workspace.root / _LAST_GOOD, kept)


def last_good_settings(folder: Path) -> Settings | None:
    try:
        return Settings.model_validate_json((folder / _LAST_GOOD).read_bytes())
    except (OSError, ValueError):
        return None


def raise_alarm(workspace: Workspace, run: Run) -> None:
    if not workspace.settings.on_failure:
        return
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

"""The history of refreshes: what each did, and what went wrong."""

import re
import traceback
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from oncomart.errors import OncomartError
from oncomart.files import read_json, write_json
from oncomart.settings import FORMAT_VERSION
from oncomart.workspace import Workspace

KEPT_RUNS = 500

_FULL_DISK = re.compile("No space left|Disk quota|File too large|not enough space")


class Problem(BaseModel):
    stage: str
    message: str
    exit_code: int


class Run(BaseModel):
    """`partial` means that a file or a study failed and the rest went on. A run that was killed
    stays `unfinished`."""

    started_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    status: Literal["unfinished", "ok", "partial", "failed"] = "unfinished"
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
    problems: list[Problem] = []

    def add_problem(self, stage: str, error: Exception) -> None:
        code = error.exit_code if isinstance(error, OncomartError) else 1
        if code == 1 and _FULL_DISK.search(str(error)):
            self.status = "failed"  # no file's or study's own fault, so half a night is not shown
            error = OncomartError("The disk is full. Free some space and refresh again.")
        self.problems.append(Problem(stage=stage, message=describe(error), exit_code=code))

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


def describe(error: Exception) -> str:
    """A message that is safe to store: a library's own may quote a patient's values."""
    if isinstance(error, OncomartError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ImportError):
        return f"{error}. Install oncomart again."
    if "Out of Memory" in str(error):
        return "Out of memory. Raise memory_limit_mb in oncomart.yml."
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{Path(f.filename).name}:{f.lineno}" for f in frames if "oncomart" in f.filename]
    return f"Unexpected {type(error).__name__} at {' > '.join(places[-4:])}"


def read_runs(workspace: Workspace) -> list[Run]:
    """Oldest first."""
    path = workspace.data / "runs.json"
    try:
        return [Run.model_validate(run) for run in read_json(path, {"runs": []})["runs"]]
    except ValueError:
        raise OncomartError(f"{path} is damaged. Delete it to start a new history.") from None


def save_run(workspace: Workspace, run: Run) -> None:
    """Add `run`, or bring its earlier record up to date. Needs the writer's lock."""
    others = [other for other in read_runs(workspace) if other.started_at != run.started_at]
    runs = [each.model_dump(mode="json") for each in [*others, run][-KEPT_RUNS:]]
    write_json(workspace.data / "runs.json", {"format_version": FORMAT_VERSION, "runs": runs})

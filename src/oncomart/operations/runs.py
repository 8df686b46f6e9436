"""The history of refreshes: what each did, and what went wrong."""

from datetime import UTC, date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from oncomart.files import read_json, write_json
from oncomart.settings import FORMAT_VERSION
from oncomart.workspace import Workspace

KEPT_RUNS = 500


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

    @property
    def exit_code(self) -> int:
        """2 only if the user's input is behind every problem."""
        return min((problem.exit_code for problem in self.problems), default=0)


def read_runs(workspace: Workspace) -> list[Run]:
    """Oldest first."""
    stored = read_json(workspace.data / "runs.json", {"runs": []})
    return [Run.model_validate(run) for run in stored["runs"]]


def save_run(workspace: Workspace, run: Run) -> None:
    """Add `run`, or bring its earlier record up to date. Needs the writer's lock."""
    others = [other for other in read_runs(workspace) if other.started_at != run.started_at]
    runs = [each.model_dump(mode="json") for each in [*others, run][-KEPT_RUNS:]]
    write_json(workspace.data / "runs.json", {"format_version": FORMAT_VERSION, "runs": runs})

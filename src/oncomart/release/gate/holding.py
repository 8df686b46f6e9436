"""Why the gate last refused to publish, kept until a release passes or a person overrides it."""

from datetime import date
from pathlib import Path

from pydantic import BaseModel

from oncomart.errors import InputError
from oncomart.files import read_model, write_model
from oncomart.workspace import Workspace


class GateFinding(BaseModel):
    check: str  # the same each night, whatever the figures
    study: str | None = None
    summary: str  # for any reader: no counts, and no names of files or columns
    detail: str

    @property
    def message(self) -> str:
        return (
            f"Not published. {self.detail} Correct the cause, or run `oncomart releases accept` "
            "to publish as it is."
        )


class HeldRelease(BaseModel):
    as_of: date | None = None
    findings: list[GateFinding] = []


class GateClosedError(InputError):
    def __init__(self, findings: list[GateFinding]) -> None:
        super().__init__("\n".join(finding.message for finding in findings))
        self.findings = findings


def held_release(workspace: Workspace) -> HeldRelease:
    return read_model(_path(workspace), HeldRelease, derived=True)


def hold(workspace: Workspace, held: HeldRelease) -> None:
    write_model(_path(workspace), held)


def lift_hold(workspace: Workspace) -> None:
    _path(workspace).unlink(missing_ok=True)


def _path(workspace: Workspace) -> Path:
    return workspace.releases / "held.json"

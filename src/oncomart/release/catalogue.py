"""The stored form of releases: one manifest each, and one index that points at the current one."""

import secrets
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from oncomart.errors import InputError, OncomartError
from oncomart.files import write_bytes
from oncomart.settings import FORMAT_VERSION
from oncomart.tables import Table
from oncomart.workspace import Workspace


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class _Stamp(_Stored):
    format_version: int


S = TypeVar("S", bound=_Stored)


class Entry(_Stored):
    """What is remembered of a release for good, also once its tables have been removed."""

    id: str
    as_of: date
    published_at: datetime
    synthetic: bool
    # A digest of the data and models. Releases that differ only in their date share it.
    inputs: str


class Manifest(Entry):
    format_version: int = FORMAT_VERSION
    tables: dict[str, Table]
    worklists: tuple[str, ...] = ()  # the studies that have one, even if it is empty
    studies: dict[str, dict[str, Any]] = {}  # each definition by which patients were scored
    # What the tables derived while publishing have seen, so that the next release extends them.
    progress: dict[str, Any] = {}


class Index(_Stored):
    format_version: int = FORMAT_VERSION
    current: str | None = None
    releases: tuple[Entry, ...] = ()  # oldest first

    @property
    def rolled_back(self) -> bool:
        return self.current is not None and self.current != self.releases[-1].id


def stored_definitions(studies: Mapping[str, BaseModel]) -> dict[str, dict[str, Any]]:
    return {
        name: study.model_dump(mode="json", by_alias=True, exclude_unset=True)
        for name, study in studies.items()
    }


def manifest_path(workspace: Workspace, release_id: str) -> Path:
    return workspace.releases / f"release-{release_id}.json"


def read_index(workspace: Workspace) -> Index:
    path = workspace.releases / "index.json"
    return parse(Index, path, path.read_bytes()) if path.exists() else Index()


def read_manifest(workspace: Workspace, release_id: str) -> Manifest:
    path = manifest_path(workspace, release_id)
    return parse(Manifest, path, path.read_bytes())


def newest_manifest(workspace: Workspace) -> Manifest | None:
    """The last release published, which after a rollback is not the current one."""
    releases = read_index(workspace).releases
    return read_manifest(workspace, releases[-1].id) if releases else None


def kept_releases(workspace: Workspace) -> list[Entry]:
    """The releases that can still be read, oldest first."""
    releases = read_index(workspace).releases
    stored = [entry for entry in releases if manifest_path(workspace, entry.id).exists()]
    return [entry for entry in stored if read_manifest(workspace, entry.id).tables]


def next_release_id(workspace: Workspace) -> str:
    """Ordered by its number; the random part keeps a restored workspace from reusing a name."""
    return f"{len(read_index(workspace).releases) + 1:05d}-{secrets.token_hex(3)}"


def publish(workspace: Workspace, manifest: Manifest) -> None:
    """Make `manifest` current. Until the index is replaced, readers see the release before."""
    write_bytes(manifest_path(workspace, manifest.id), manifest.model_dump_json().encode())
    entry = Entry(**manifest.model_dump(include=set(Entry.model_fields)))
    _write_index(workspace, manifest.id, (*read_index(workspace).releases, entry))


def retract_all(workspace: Workspace, progress: dict[str, Any]) -> None:
    """Leave readers with no release, even those that hold one, and keep only `progress`."""
    releases = read_index(workspace).releases
    if releases:
        _write_index(workspace, None, releases)
        emptied = Manifest(**releases[-1].model_dump(), tables={}, progress=progress)
        newest = manifest_path(workspace, emptied.id)
        write_bytes(newest, emptied.model_dump_json().encode())
    for path in workspace.releases.glob("release-*.json"):
        if not releases or path != newest:
            path.unlink()


def roll_back(workspace: Workspace, to: str | None = None) -> Entry:
    """Point readers at release `to`, or at the last one with other data or models."""
    with workspace.writing():
        index, kept = read_index(workspace), kept_releases(workspace)
        if to:
            choices = [entry for entry in kept if entry.id == to]
            problem = f"No kept release is named {to}. See `oncomart releases list`."
        else:
            now = next((entry for entry in kept if entry.id == index.current), None)
            choices = [e for e in kept if now and e.id < now.id and e.inputs != now.inputs]
            problem = "There is no earlier release to go back to."
        if not choices:
            raise InputError(problem)
        _write_index(workspace, choices[-1].id, index.releases)
        return choices[-1]


def parse(model: type[S], path: Path, content: bytes) -> S:
    try:
        version = _Stamp.model_validate_json(content).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this oncomart reads up to "
                f"{FORMAT_VERSION}. Upgrade oncomart."
            )
        return model.model_validate_json(content)
    except ValidationError:
        raise OncomartError(f"{path} is damaged. Restore the workspace from a backup.") from None


def _write_index(workspace: Workspace, current: str | None, releases: tuple[Entry, ...]) -> None:
    index = Index(current=current, releases=releases)
    write_bytes(workspace.releases / "index.json", index.model_dump_json().encode())

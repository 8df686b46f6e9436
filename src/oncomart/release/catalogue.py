"""The stored form of releases: one manifest each, and one index that points at the current one."""

import secrets
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from oncomart.errors import DamagedFileError, InputError, OncomartError
from oncomart.files import write_model
from oncomart.progress import note
from oncomart.tables import Table
from oncomart.workspace import FORMAT_VERSION, Workspace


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

    @property
    def number(self) -> int:
        return int(self.id.partition("-")[0])


class Manifest(Entry):
    format_version: int = FORMAT_VERSION
    tables: dict[str, Table]
    worklists: tuple[str, ...] = ()  # the studies that have one, even if it is empty
    studies: dict[str, dict[str, Any]] = {}  # each definition by which patients were scored
    # The content of the workspace's own published equations, and the digest of imported ones.
    equations: dict[str, Any] = {}
    yardstick: dict[str, Any] = {}  # what the gate holds the next release to
    # What the tables derived while publishing have seen, so that the next release extends them.
    progress: dict[str, Any] = {}

    def is_whole(self, workspace: Workspace) -> bool:
        """False once an erasure has retracted it, or a damaged part has been deleted."""
        return bool(self.tables) and all(t.is_stored(workspace.root) for t in self.tables.values())


class Index(_Stored):
    format_version: int = FORMAT_VERSION
    current: str | None = None
    releases: tuple[Entry, ...] = ()  # oldest first

    @property
    def rolled_back(self) -> bool:
        return self.current is not None and self.current != self.releases[-1].id


def manifest_path(workspace: Workspace, release_id: str) -> Path:
    return workspace.releases / f"release-{release_id}.json"


def read_index(workspace: Workspace) -> Index:
    """Writing a manifest is what publishes a release. So an index that is missing, damaged or
    an older copy is completed from the manifests, and never makes a release count as gone."""
    index, stored = _stored_index(workspace) or Index(), stored_ids(workspace)
    unknown = []
    for release_id in stored - {entry.id for entry in index.releases}:
        with suppress(FileNotFoundError):  # retention has just removed it
            unknown.append(_load(workspace, release_id))
    releases = sorted(
        [*index.releases, *map(_entry, unknown)], key=lambda e: (e.number, e.published_at)
    )
    current = index.current
    for manifest in unknown:
        if manifest.id == releases[-1].id:
            current = manifest.id if manifest.tables else None
    if current and current not in stored:
        current = releases[-1].id
    return Index(current=current, releases=tuple(releases))


def restore_index(workspace: Workspace) -> None:
    """Store the index as `read_index` completes it. Needs the writer's lock."""
    index, stored = read_index(workspace), _stored_index(workspace)
    if stored is None and not index.releases and any(workspace.releases.glob("parts/*.parquet")):
        raise OncomartError(
            f"{workspace.releases} holds first scores, but no release that lists them. Restore "
            "that folder from a backup, or move it away to start their history afresh."
        )
    if stored is None or (stored.current, stored.releases) != (index.current, index.releases):
        if index.releases:
            note("Rebuilt the index of releases from their manifests.")
        _write_index(workspace, index.current, index.releases)


def stored_ids(workspace: Workspace) -> set[str]:
    """Of the releases that have a manifest."""
    return {
        path.stem.removeprefix("release-") for path in workspace.releases.glob("release-*.json")
    }


def read_manifest(workspace: Workspace, release_id: str) -> Manifest:
    try:
        return _load(workspace, release_id)
    except FileNotFoundError:
        raise missing_manifest(workspace, release_id) from None


def missing_manifest(workspace: Workspace, release_id: str) -> DamagedFileError:
    return DamagedFileError(
        manifest_path(workspace, release_id),
        "Restore it from a backup, or delete index.json beside it to go on from the release "
        "before, without the first scores since then.",
    )


def newest_manifest(workspace: Workspace) -> Manifest | None:
    """The last release published, which after a rollback is not the current one."""
    releases = read_index(workspace).releases
    return read_manifest(workspace, releases[-1].id) if releases else None


def kept_releases(workspace: Workspace) -> list[Entry]:
    """The releases that can still be read, oldest first."""
    stored = stored_ids(workspace)
    listed = (entry for entry in read_index(workspace).releases if entry.id in stored)
    return [entry for entry in listed if read_manifest(workspace, entry.id).is_whole(workspace)]


def next_release_id(workspace: Workspace) -> str:
    """Ordered by its number; the random part keeps a restored workspace from reusing a name."""
    last = max((entry.number for entry in read_index(workspace).releases), default=0)
    return f"{last + 1:05d}-{secrets.token_hex(3)}"


def publish(workspace: Workspace, manifest: Manifest) -> None:
    earlier = read_index(workspace).releases
    write_manifest(workspace, manifest)
    _write_index(workspace, manifest.id, (*earlier, _entry(manifest)))


def write_manifest(workspace: Workspace, manifest: Manifest) -> None:
    write_model(manifest_path(workspace, manifest.id), manifest)


def retract_all(workspace: Workspace, progress: dict[str, Any]) -> None:
    """Leave readers with no release, even those that hold one, and keep only `progress`."""
    index = read_index(workspace)
    if releases := index.releases:
        yardstick = read_manifest(workspace, index.current or releases[-1].id).yardstick
        _write_index(workspace, None, releases)
        emptied = Manifest(
            **releases[-1].model_dump(), tables={}, yardstick=yardstick, progress=progress
        )
        write_manifest(workspace, emptied)
    for release_id in stored_ids(workspace) - {entry.id for entry in releases[-1:]}:
        manifest_path(workspace, release_id).unlink()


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
        raise DamagedFileError(path, "Restore it from a backup, or else delete it.") from None


def _stored_index(workspace: Workspace) -> Index | None:
    path = workspace.releases / "index.json"
    try:
        return parse(Index, path, path.read_bytes())
    except (FileNotFoundError, DamagedFileError):
        return None


def _load(workspace: Workspace, release_id: str) -> Manifest:
    path = manifest_path(workspace, release_id)
    return parse(Manifest, path, path.read_bytes())


def _entry(manifest: Manifest) -> Entry:
    return Entry(**manifest.model_dump(include=set(Entry.model_fields)))


def _write_index(workspace: Workspace, current: str | None, releases: tuple[Entry, ...]) -> None:
    write_model(workspace.releases / "index.json", Index(current=current, releases=releases))

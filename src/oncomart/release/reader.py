"""Reading a published release. Readers never touch the working warehouse or wait for a writer."""

import weakref
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from oncomart.assets import equation_files
from oncomart.errors import InputError, OncomartError
from oncomart.files import sha256_of
from oncomart.release.catalogue import Manifest, manifest_path, missing_manifest, parse, read_index
from oncomart.release.leases import Lease
from oncomart.tables import Table
from oncomart.workspace import Workspace

if TYPE_CHECKING:
    from oncomart.database import Connection
    from oncomart.learn.onnx.runtime import StoredModel
    from oncomart.learn.published import Equation
    from oncomart.studies.study_file import Study


@dataclass(frozen=True)
class Release:
    """Retention keeps its files for as long as this object, or a connection from it, lives."""

    workspace: Workspace = field(repr=False)
    id: str
    as_of: date
    published_at: datetime
    synthetic: bool
    tables: dict[str, Table] = field(repr=False)
    worklists: tuple[str, ...]  # the studies that have one, even if it is empty
    _manifest: Manifest = field(repr=False)
    _lease: Lease = field(repr=False, compare=False)

    @cached_property
    def studies(self) -> dict[str, "Study"]:
        """As they were when their patients were scored, whatever has been edited since."""
        from oncomart.studies.study_file import Study

        stored = self._manifest.studies
        return {name: Study.from_stored(self.workspace, each) for name, each in stored.items()}

    @cached_property
    def equations(self) -> dict[str, "Equation"]:
        """The shipped published equations, and the workspace's own as they then were."""
        from oncomart.learn.published import Equation, load_equation

        found = {name: load_equation(path) for name, path in equation_files().items()}
        for name, content in self._manifest.equations.items():
            with suppress(TypeError, ValueError):  # training reports a faulty one
                found[name] = Equation.model_validate({**content, "name": name})
        return found

    @property
    def equation_names(self) -> list[str]:
        return list(equation_files() | self._manifest.equations)

    def equation(self, name: str) -> "StoredModel | None":
        """A published or imported model, ready to run."""
        from oncomart.learn.published import compile_equation, open_equation

        if not isinstance(digest := self._manifest.equations.get(name), str):
            return compile_equation(self.equations[name]) if name in self.equations else None
        path = self.workspace.published / f"{name}.onnx"
        if not (path.is_file() and sha256_of(path) == digest):
            raise InputError(f"{name} has been removed or imported again since release {self.id}.")
        return open_equation(path)

    def connect(self) -> "Connection":
        """An in-memory database in which each table is a view under its `schema.name`."""
        from oncomart import database

        connection = database.connect(self.workspace)
        weakref.finalize(connection, id, self._lease)  # holds the lease until the connection goes
        try:
            database.create_views(connection, self.workspace.root, self.tables)
        except database.DatabaseError:
            raise OncomartError(
                f"Release {self.id} has a damaged or missing part. `oncomart refresh` rebuilds "
                "it, or names it."
            ) from None
        return connection


def current_release_id(workspace: Workspace) -> str | None:
    return read_index(workspace).current


def open_release(workspace: Workspace, release_id: str | None = None) -> Release:
    """The current release, or a kept one by its id."""
    index = read_index(workspace)
    wanted = release_id or index.current
    if wanted is None:
        raise InputError(f"{workspace.root} has no release yet. Run `oncomart refresh`.")
    unknown = InputError(f"No kept release is named {wanted}. See `oncomart releases list`.")
    if all(entry.id != wanted for entry in index.releases):
        raise unknown
    path = manifest_path(workspace, wanted)
    try:
        lease = Lease(path)
    except FileNotFoundError:
        if release_id:
            raise unknown from None
        if current_release_id(workspace) != wanted:  # it was replaced and removed just now
            return open_release(workspace)
        raise missing_manifest(workspace, wanted) from None
    found = parse(Manifest, path, lease.content)
    if not found.tables:  # retracted by an erasure
        raise unknown
    if found.format_version == 1:
        from oncomart.release.format_1 import completed

        found = completed(workspace, found)
    facts = found.id, found.as_of, found.published_at, found.synthetic
    return Release(workspace, *facts, found.tables, found.worklists, found, lease)

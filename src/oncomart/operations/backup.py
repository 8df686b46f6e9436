"""A consistent copy of a workspace in one tar file. Unpacking it anywhere restores it."""

import tarfile
from pathlib import Path

from oncomart.errors import InputError
from oncomart.files import replacing
from oncomart.operations.erasure import finish_erasure
from oncomart.release.retention import apply_retention
from oncomart.warehouse.project import dbt_output
from oncomart.workspace import Workspace, own_paths


def write_backup(workspace: Workspace, path: Path, wait_seconds: float = 0) -> None:
    """Holds the writer's lock, as a copy taken during a refresh can list parts that it lacks."""
    if path.suffix != ".tar":
        raise InputError(f"{path}: the name must end in .tar")
    if path.resolve().is_relative_to(workspace.root):
        raise InputError(f"{path} is inside the workspace, and would be lost with it.")
    left_out = {*dbt_output(workspace.dbt_project), *workspace.data.glob("spill-*")}

    def wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if workspace.root / member.name in left_out else member

    with workspace.writing(wait_seconds), replacing(path) as scratch:
        finish_erasure(workspace)
        apply_retention(workspace)
        with tarfile.open(scratch, "w", dereference=True) as archive:
            for own in own_paths(workspace.root):
                archive.add(own, own.name, filter=wanted)

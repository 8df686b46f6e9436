"""Where a workspace has exported to: what a refresh brings up to date, and an erasure lists."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from oncomart.errors import OncomartError
from oncomart.files import fingerprint, read_model, write_bytes, write_model
from oncomart.servers import is_url, shown
from oncomart.workspace import Export, Workspace

_WAIT_SECONDS = 60


class Exported(BaseModel):
    """`patient_tables` are noted before they are written, and the rest afterwards."""

    target: str = ""
    patient_tables: list[str] = []
    stamp: str = ""
    columns: dict[str, dict[str, str]] = {}


def path_of(workspace: Workspace, export: Export) -> Path | None:
    return None if is_url(export.to) else (workspace.root / Path(export.to).expanduser()).resolve()


def target_of(workspace: Workspace, export: Export) -> str:
    schema = f", schema {export.schema_name}" if export.schema_name else ""
    return str(path_of(workspace, export) or shown(export.to) + schema)


def read_entry(workspace: Workspace, target: str) -> Exported:
    return read_model(_entry_path(workspace, target), Exported, derived=True)


def write_entry(workspace: Workspace, target: str, **fields: Any) -> None:
    write_model(_entry_path(workspace, target), Exported(target=target, **fields))


def out_of_reach(workspace: Workspace) -> list[str]:
    """The targets that were given patients, and that no refresh keeps up to date."""
    standing = {target_of(workspace, export) for export in workspace.settings.exports}
    entries = [read_model(path, Exported) for path in sorted(_folder(workspace).glob("*.json"))]
    return [
        f"{entry.target} ({', '.join(entry.patient_tables)})"
        for entry in entries
        if entry.patient_tables and entry.target not in standing
    ]


def owner(workspace: Workspace) -> str:
    """Tells this workspace's exports from another's, wherever it is moved or restored."""
    path = _folder(workspace) / "owner"
    with exporting_to(workspace, path.name):
        if not path.exists():
            write_bytes(path, f"w{secrets.token_hex(8)}".encode())
    return path.read_text(encoding="ascii")


@contextmanager
def exporting_to(workspace: Workspace, target: str) -> Iterator[None]:
    """One export to a target at a time. An export only reads, so it holds up no refresh."""
    from filelock import FileLock, Timeout

    _folder(workspace).mkdir(exist_ok=True)
    try:
        with FileLock(_entry_path(workspace, target).with_suffix(".lock"), timeout=_WAIT_SECONDS):
            yield
    except Timeout:
        raise OncomartError(f"Another export to {target} is running.") from None


def _folder(workspace: Workspace) -> Path:
    return workspace.data / "exports"


def _entry_path(workspace: Workspace, target: str) -> Path:
    return _folder(workspace) / f"{fingerprint(target)}.json"

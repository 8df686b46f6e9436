"""The record of who looked at or exported patients.

A patient appears only as a keyed hash, so the log answers "who saw this patient?" for someone who
knows the id, and holds nothing that erasure would have to remove.
"""

import getpass
import hmac
import json
import os
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oncomart.workspace import Workspace


def local_account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's account may have no name
        return f"uid {os.getuid()}"


def record_access(
    workspace: Workspace,
    who: str,
    action: str,
    study: str | None = None,
    *,
    patient: str | None = None,
    rows: int | None = None,
    release: str | None = None,
) -> None:
    """Append one line. Call it before showing the data, so that no access goes unrecorded."""
    entry = {
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "who": who,
        "action": action,
        "study": study,
        "patient": None if patient is None else _pseudonym(workspace, patient),
        "rows": rows,
        "release": release,
    }
    # The line break comes first, so that a line cut short by a full disk spoils no other.
    _append(workspace, workspace.data / "audit.log", b"\n" + json.dumps(entry).encode())


def read_accesses(workspace: Workspace, patient: str | None = None) -> list[dict[str, Any]]:
    """Every entry, oldest first, or those about one patient."""
    path = workspace.data / "audit.log"
    entries = []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError):
            entries.append(json.loads(line))
    if patient is None:
        return entries
    wanted = _pseudonym(workspace, patient)
    return [entry for entry in entries if entry["patient"] == wanted]


def _pseudonym(workspace: Workspace, patient: str) -> str:
    path = workspace.data / "audit.key"
    if not path.exists():
        # Readers hold no lock. Linking lets exactly one of several racing keys win.
        draft = path.with_name(f".audit.key.{secrets.token_hex(4)}")
        _append(workspace, draft, secrets.token_bytes(32))
        with suppress(FileExistsError):
            os.link(draft, path)
        draft.unlink()
    return hmac.new(path.read_bytes(), patient.encode(), "sha256").hexdigest()[:24]


def _append(workspace: Workspace, path: Path, content: bytes) -> None:
    """One appending write, which concurrent readers cannot interleave."""
    mode = 0o660 if workspace.settings.group else 0o600
    created = not path.exists()
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if created:
            path.chmod(mode)  # whatever the reader's umask
        file.write(content)
        file.flush()
        os.fsync(file.fileno())

"""The record of who looked at or exported patients.

A patient appears only as a keyed hash, so the log answers "who saw this patient?" for someone who
knows the id, and holds nothing that erasure would have to remove.
"""

import getpass
import hmac
import json
import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oncomart.contracts.ids import bare_id, spell_id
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
    listed: Iterable[str] = (),
    rows: int | None = None,
    release: str | None = None,
) -> None:
    """Append one line. Call it before showing the data, so that no access goes unrecorded.

    It is about one `patient`, or about a list that shows the patients who are `listed`.
    """
    entry = {
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "who": who,
        "action": action,
        "study": study,
        "patient": None if patient is None else _pseudonyms(workspace, [bare_id(patient)])[0],
        "listed": " ".join(_pseudonyms(workspace, set(map(bare_id, listed)))),
        "rows": rows,
        "release": release,
    }
    # The line break comes first, so that a line cut short by a full disk spoils no other.
    _append(workspace, workspace.data / "audit.log", b"\n" + json.dumps(entry).encode())


def read_accesses(workspace: Workspace, patient: str | None = None) -> list[dict[str, Any]]:
    """Every entry, oldest first, or those that showed one patient, however the id is spelt."""
    path = workspace.data / "audit.log"
    if not path.exists():
        return []
    # Format 1 hashed an id as it was written.
    spellings = {patient, spell_id(patient), bare_id(patient)} if patient is not None else ()
    wanted = [name.encode() for name in _pseudonyms(workspace, spellings)]
    entries = []
    with path.open("rb") as lines:
        for line in lines:
            if patient is None or any(name in line for name in wanted):
                with suppress(ValueError):
                    entries.append(json.loads(line))
                    entries[-1].pop("listed", None)
    return entries


def _pseudonyms(workspace: Workspace, patients: Iterable[str]) -> list[str]:
    path = workspace.data / "audit.key"
    if not path.exists():
        # Readers hold no lock. Linking lets exactly one of several racing keys win.
        draft = path.with_name(f".audit.key.{secrets.token_hex(4)}")
        _append(workspace, draft, secrets.token_bytes(32))
        with suppress(FileExistsError):
            os.link(draft, path)
        draft.unlink()
    key = path.read_bytes()
    return [hmac.digest(key, patient.encode(), "sha256").hex()[:24] for patient in patients]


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

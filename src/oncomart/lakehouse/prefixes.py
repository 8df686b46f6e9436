"""Which lakehouse schemas a workspace has written, and which still hold an erased patient.

It imports no Spark, as `erase` may run where there is none.
"""

from pydantic import BaseModel

from oncomart.files import read_json, read_model, write_model
from oncomart.workspace import Workspace

_FILE = "lakehouse.json"


class Prefixes(BaseModel):
    used: set[str] = set()
    erasing: set[str] = set()

    def unfinished(self) -> str | None:
        if not self.erasing:
            return None
        commands = ", then ".join(
            f"`oncomart spark TABLE --prefix {p}`" for p in sorted(self.erasing)
        )
        return (
            "The erasure is unfinished: Spark's lakehouse may still hold the patient. Delete them "
            f"from your own table there, then run {commands}."
        )


def read_prefixes(workspace: Workspace) -> Prefixes:
    return read_model(workspace.data / _FILE, Prefixes)


def note_use(workspace: Workspace, prefix: str) -> None:
    known = read_prefixes(workspace)
    known.used.add(prefix)
    write_model(workspace.data / _FILE, known)


def begin_erasure(workspace: Workspace) -> Prefixes:
    # Format 1 recorded its schemas only in the names of its models' training lists.
    lists = (read_json(path)["table"] for path in workspace.versions.glob("*/*/trained_on.json"))
    used = read_prefixes(workspace).used | {name.partition("_models.")[0] for name in lists}
    known = Prefixes(used=used, erasing=used)
    if used:
        write_model(workspace.data / _FILE, known)
    return known


def end_erasure(workspace: Workspace, prefix: str) -> None:
    known = read_prefixes(workspace)
    known.erasing.discard(prefix)
    write_model(workspace.data / _FILE, known)

"""The batch log, `data/batches.json`: what was loaded, from where, and how it was judged.

Each change is first written to `data/journal/`, which is never rewritten. So a log that is lost,
damaged or an older copy is brought up to date from there.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from oncomart.errors import DamagedFileError, InputError
from oncomart.files import read_model, write_bytes, write_model
from oncomart.workspace import FORMAT_VERSION, Workspace

ID_LENGTH = 12
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"  # in UTC
Status = Literal["accepted", "held", "withdrawn"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Check(Record):
    """`passed` is None only in format 1, where a check that could not run held no batch."""

    check_name: str
    column_name: str | None = None
    passed: bool | None
    observed: float
    expected_min: float | None = None
    expected_max: float | None = None
    message: str

    @classmethod
    def failed(cls, name: str, why: str) -> Self:
        return cls(check_name=name, passed=False, observed=1, message=why)


class Reason(Record):
    column_name: str | None
    reason: str
    action: Literal["quarantined", "blanked"]
    count: int
    first_line: int


class Summary(Record):
    """A statistic of a batch, with its standard error. Never of a handful of patients."""

    kind: Literal["log_median", "share_true", "association", "foreign_codes"]
    column: str
    within: str = ""  # a median's group, an association's other column, or a code system
    value: float
    error: float


class Batch(Record):
    source: str
    batch_id: str
    sequence: int
    status: Status
    file: str
    sha256: str
    columns: tuple[str, ...]
    parts: tuple[str, ...]
    rows_read: int
    rows_loaded: int
    rows_filtered: int
    rows_quarantined: int
    cells_blanked: int = 0
    rows_blocked: int = 0  # those of the filtered rows that are erased patients'
    repeated_keys: int = 0  # within the first chunk
    may_repeat_keys: bool = True
    file_rows: int = 0  # differs from rows_read where a format reshapes its rows
    synthetic: bool = False
    format: str = ""
    corrects: bool = False  # of no regular size: a few corrections, or what a cursor found
    amends: bool = False  # it has outcomes and no predictor, so it makes no record
    scope: str = ""  # of a complete file: the series whose other records it removes
    loaded_at: str = ""
    modified: float = 0  # the file's own time, in seconds since 1970
    expect_every_days: float | None = None
    original: str = ""  # the user's own file: relative inside the workspace, else absolute
    sheet: str | None = None
    mapping: str | None = None
    layout: str | None = None
    recipe: str = ""  # fingerprint of the mapping, layout and companion files
    contract: str = ""  # fingerprint of the contract's rules
    stands_under: str = ""  # the rules under which a refresh need not read the file again
    types: dict[str, str] = {}  # each column's, as the contract had them
    units: dict[str, str] = {}
    replaced_by: str | None = None
    origins: dict[str, str] = {}
    constants: dict[str, str] = {}
    ignored: tuple[str, ...] = ()
    missing: dict[str, int] = {}
    summaries: tuple[Summary, ...] = ()
    checks: tuple[Check, ...] = ()
    reasons: tuple[Reason, ...] = ()
    reasons_part: str | None = None  # each bad cell's line, column and reason
    quarantine_part: str | None = None  # the quarantined rows' cells: patient data

    @property
    def alarms(self) -> list[str]:
        return [check.message for check in self.checks if check.passed is False]

    @property
    def is_pulled(self) -> bool:
        return self.mapping == self.original

    def files(self) -> list[str]:
        return [*self.parts, *filter(None, (self.reasons_part, self.quarantine_part))]


class _Log(Record):
    """The whole log as of a journal entry, or that entry's changed batches."""

    format_version: int = FORMAT_VERSION
    revision: int = 0
    batches: tuple[Batch, ...] = ()


# The log's bytes and what they say, as each stage reads it and years of batches are slow to parse.
_last_read: list[tuple[bytes, _Log] | None] = [None]


def read_log(workspace: Workspace) -> list[Batch]:
    return list(_read(workspace)[0].batches)


def in_use(batches: Iterable[Batch], source: str | None = None) -> list[Batch]:
    """The accepted batches, of one source or of all, in load order."""
    found = (b for b in batches if b.status == "accepted" and source in (None, b.source))
    return sorted(found, key=lambda batch: batch.sequence)


def next_sequence(batches: Iterable[Batch]) -> int:
    return 1 + max((batch.sequence for batch in batches), default=0)


def find_batch(batches: Sequence[Batch], batch_id: str) -> Batch:
    """The batch with this id, or the only one whose id starts so."""
    found = [batch for batch in batches if batch_id and batch.batch_id.startswith(batch_id)]
    if len(found) != 1:
        how_many = "More than one batch" if found else "No batch"
        raise InputError(f"{how_many} has the id {batch_id}. `oncomart batches` lists them.")
    return found[0]


def write_log(workspace: Workspace, batches: Sequence[Batch]) -> None:
    """Commit the log. To change it, call `records.accepted.commit`, which derives the rest."""
    log, is_written = _read(workspace)
    # A journal that does not reach this revision starts afresh, with every batch.
    known = log.batches if _entry(workspace, log.revision).exists() else ()
    by_id = {batch.batch_id: batch for batch in known}
    changed = tuple(b for b in batches if (old := by_id.get(b.batch_id)) is not b and old != b)
    if changed:
        log = _Log(revision=log.revision + 1, batches=tuple(batches))
        write_model(_entry(workspace, log.revision), log.but(batches=changed))
    if changed or not is_written:
        _write(workspace, log)


def with_batch(batches: Iterable[Batch], batch: Batch) -> list[Batch]:
    """The log with `batch` added or changed. It displaces other readings of its file."""
    displaced = {"accepted": ("accepted", "held"), "held": ("held",), "withdrawn": ()}[batch.status]
    by_id = {
        other.batch_id: other.but(status="withdrawn", replaced_by=batch.batch_id)
        if other.sequence == batch.sequence and other.status in displaced
        else other
        for other in batches
    }
    return list((by_id | {batch.batch_id: batch}).values())


def _path(workspace: Workspace) -> Path:
    return workspace.data / "batches.json"


def _entry(workspace: Workspace, revision: int) -> Path:
    return workspace.data / "journal" / f"{revision:06}.json"


def _write(workspace: Workspace, log: _Log) -> None:
    content = log.model_dump_json().encode()
    write_bytes(_path(workspace), content)
    _last_read[0] = content, log


def _parsed(content: bytes) -> _Log:
    known = _last_read[0]
    if not known or known[0] != content:
        known = _last_read[0] = content, _Log.model_validate_json(content)
    return known[1]


def _read(workspace: Workspace) -> tuple[_Log, bool]:
    """The log with every entry of the journal, and whether `batches.json` says the same."""
    path, journal = _path(workspace), _entry(workspace, 0).parent
    names = os.listdir(journal) if journal.is_dir() else []  # noqa: PTH208
    revisions = [int(name[:-5]) for name in names if name[:-5].isdigit()]
    try:
        log = _parsed(path.read_bytes())
    except FileNotFoundError:
        log = _Log()
    except ValueError:
        if not revisions:
            remedy = "Restore it from a backup, or move it away and run `oncomart batches recover`."
            raise DamagedFileError(path, remedy) from None
        log = _Log()
    newer = sorted(revision for revision in revisions if revision > log.revision)
    if not newer:
        return log, True
    batches = {batch.batch_id: batch for batch in log.batches}
    for entry in (_entry(workspace, revision) for revision in newer):
        batches |= {batch.batch_id: batch for batch in read_model(entry, _Log).batches}
    return _Log(revision=newer[-1], batches=tuple(batches.values())), False

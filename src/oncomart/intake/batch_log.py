"""The batch log, `data/batches.json`: what was loaded, from where, and how it was judged."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from oncomart.errors import InputError, OncomartError
from oncomart.files import fingerprint, read_json, replacing, write_json
from oncomart.settings import FORMAT_VERSION
from oncomart.tables import Part, Table
from oncomart.workspace import Workspace

Status = Literal["accepted", "held", "withdrawn"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Check(Record):
    """`passed` is None only in format 1, where a check that could not run held no batch."""

    check_name: str
    column_name: str | None = None
    passed: bool | None
    observed: float
    expected_min: float | None = None
    expected_max: float | None = None
    message: str


class Reason(Record):
    column_name: str | None
    reason: str
    action: Literal["quarantined", "blanked"]
    count: int
    first_line: int


class Summary(Record):
    """A statistic of a batch, with its standard error. Never of a handful of patients."""

    kind: Literal["log_median", "share_true", "association"]
    column: str
    within: str = ""  # the group for a median, the other column for an association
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
    repeated_keys: int = 0  # within the first chunk
    file_rows: int = 0  # differs from rows_read where a format reshapes its rows
    synthetic: bool = False
    format: str = ""
    corrects: bool = False  # a small file that mostly repeats recent records
    loaded_at: str = ""
    original: str = ""  # the user's own file: relative inside the workspace, else absolute
    sheet: str | None = None
    mapping: str | None = None
    layout: str | None = None
    recipe: str = ""  # fingerprint of the mapping, layout and companion files
    contract: str = ""  # fingerprint of the contract's rules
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

    def files(self) -> list[str]:
        return [*self.parts, *filter(None, (self.reasons_part, self.quarantine_part))]


def _columns(text: str) -> tuple[tuple[str, str], ...]:
    pairs = (entry.partition(":") for entry in f"source batch_id {text}".split())
    return tuple((name, (kind or "varchar").upper()) for name, _, kind in pairs)


QUALITY_COLUMNS = {
    "batches": _columns(
        "sequence:bigint status file format sha256 rows_read:bigint rows_loaded:bigint "
        "rows_filtered:bigint rows_quarantined:bigint cells_blanked:bigint file_rows:bigint "
        "synthetic:boolean loaded_at:timestamp mapping layout contract replaced_by alarms"
    ),
    "checks": _columns(
        "check_name column_name passed:boolean observed:double expected_min:double "
        "expected_max:double message"
    ),
    "missingness": _columns("column_name rows_loaded:bigint missing:bigint missing_share:double"),
    "constants": _columns("column_name value"),
    "quarantine": _columns("file line:bigint column_name reason action"),
}


def read_log(workspace: Workspace) -> list[Batch]:
    return [Batch.model_validate(batch) for batch in _read(workspace)["batches"]]


def find_batch(batches: Sequence[Batch], batch_id: str) -> Batch:
    """The batch with this id, or the only one whose id starts so."""
    found = [batch for batch in batches if batch_id and batch.batch_id.startswith(batch_id)]
    if len(found) != 1:
        how_many = "More than one batch" if found else "No batch"
        raise InputError(f"{how_many} has the id {batch_id}. `oncomart batches` lists them.")
    return found[0]


def write_log(workspace: Workspace, batches: Sequence[Batch]) -> None:
    """Commit a change. Call it only after every part that the batches name is written."""
    tables = {
        name: [_write_quality(workspace, name, rows)] if rows else []
        for name, rows in _quality_rows(batches).items()
    }
    tables["quarantine"] = [batch.reasons_part for batch in batches if batch.reasons_part]
    content: dict[str, Any] = {
        "batches": [batch.model_dump(mode="json") for batch in batches],
        "quality": tables,
    }
    content["format_version"] = FORMAT_VERSION
    write_json(_path(workspace), content)


def quality_tables(workspace: Workspace) -> dict[str, Table]:
    paths = _read(workspace).get("quality", {})
    return {
        f"quality.{name}": Table(
            parts=tuple(Part(path=path) for path in paths.get(name, ())), columns=columns
        )
        for name, columns in QUALITY_COLUMNS.items()
    }


def stored_files(workspace: Workspace) -> set[str]:
    """Every part that the log still needs, a withdrawn batch's too."""
    files = {path for table in quality_tables(workspace).values() for path in table.files()}
    return files.union(*(batch.files() for batch in read_log(workspace)))


def with_batch(batches: Iterable[Batch], batch: Batch) -> list[Batch]:
    """The log with `batch` added or changed. It displaces other readings of its file."""
    displaced = {"accepted": ("accepted", "held"), "held": ("held",), "withdrawn": ()}[batch.status]
    withdrawn = {"status": "withdrawn", "replaced_by": batch.batch_id}
    by_id = {
        other.batch_id: other.model_copy(update=withdrawn)
        if other.sequence == batch.sequence and other.status in displaced
        else other
        for other in batches
    }
    return list((by_id | {batch.batch_id: batch}).values())


def _path(workspace: Workspace) -> Path:
    return workspace.data / "batches.json"


def _read(workspace: Workspace) -> dict[str, Any]:
    try:
        return read_json(_path(workspace), {"batches": []})
    except ValueError:
        raise OncomartError(f"{_path(workspace)} is damaged. Restore it from a backup.") from None


def _quality_rows(batches: Sequence[Batch]) -> dict[str, list[dict[str, Any]]]:
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in QUALITY_COLUMNS}
    for batch in batches:
        own = {"source": batch.source, "batch_id": batch.batch_id}
        facts = {name: getattr(batch, name) for name, _ in QUALITY_COLUMNS["batches"]}
        rows["batches"].append(facts | {"alarms": "; ".join(batch.alarms) or None})
        rows["checks"] += [own | dict(check) for check in batch.checks]
        rows["constants"] += [
            own | {"column_name": name, "value": value} for name, value in batch.constants.items()
        ]
        rows["missingness"] += [
            {
                **own,
                "column_name": name,
                "rows_loaded": batch.rows_loaded,
                "missing": missing,
                "missing_share": missing / batch.rows_loaded if batch.rows_loaded else None,
            }
            for name, missing in batch.missing.items()
        ]
    return rows


def _write_quality(workspace: Workspace, name: str, rows: list[dict[str, Any]]) -> str:
    import pyarrow as pa
    import pyarrow.parquet as pq

    path = workspace.data / "quality" / f"{name}-{fingerprint(rows)}.parquet"
    if not path.exists():
        aliases = {"VARCHAR": "string", "BIGINT": "int64", "TIMESTAMP": "timestamp[us]"}
        columns = {
            column: pa.array([row[column] for row in rows]).cast(aliases.get(kind, kind.lower()))
            for column, kind in QUALITY_COLUMNS[name]
        }
        with replacing(path) as scratch:
            pq.write_table(pa.table(columns), scratch)
    return workspace.relative(path)

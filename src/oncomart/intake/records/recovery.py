"""Keeping the batch log and the raw parts in step, without ever deleting what the log forgot."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from oncomart.contracts.contract import load_contracts
from oncomart.contracts.ids import SYNTHETIC_PREFIX
from oncomart.errors import InputError, OncomartError
from oncomart.files import UNFINISHED_SUFFIX, write_bytes
from oncomart.intake.batch_log import (
    ID_LENGTH,
    TIME_FORMAT,
    Batch,
    Check,
    next_sequence,
    read_log,
    write_log,
)
from oncomart.intake.batch_messages import some
from oncomart.workspace import Workspace

_TYPES = {"string": "varchar", "int32": "integer", "int64": "bigint", "bool": "boolean"}


def restored_log(workspace: Workspace) -> list[Batch]:
    """The log, once it is known to match the parts. Needs the writer's lock."""
    log = _tidied_log(workspace)
    stored, known = _stored_parts(workspace), {batch.batch_id for batch in log}
    if unknown := [path for path, id in stored.items() if id not in known]:
        raise OncomartError(
            f"The batch log does not know {some(unknown)}. Nothing was deleted. Restore "
            "data/batches.json or data/journal from a backup, or run `oncomart batches recover`."
        )
    return log


@contextmanager
def loading(workspace: Workspace, batch_id: str) -> Iterator[None]:
    """Mark a batch's parts as unfinished until it is in the log. Only such parts are deleted."""
    write_bytes(_marker(workspace), batch_id.encode())
    try:
        yield
    except Exception:
        _tidied_log(workspace)
        raise
    _marker(workspace).unlink(missing_ok=True)


def remove_replaced_parts(workspace: Workspace, log: Sequence[Batch]) -> None:
    """Delete the earlier copies of parts that were rewritten, and half-written files."""
    stored = _stored_parts(workspace)
    whole = {b.batch_id: b.files() for b in log if stored.keys() >= set(b.files())}
    for path, batch_id in stored.items():
        if batch_id in whole and path not in whole[batch_id]:
            (workspace.root / path).unlink()
    for folder in _folders(workspace):
        for unfinished in folder.glob(f"*{UNFINISHED_SUFFIX}"):
            unfinished.unlink()


def recovered_batches(workspace: Workspace) -> list[Batch]:
    """A held batch for each set of parts that the log does not know, oldest first.

    Whether it had been held or withdrawn is lost with the log, so a person must decide again.
    """
    log = _tidied_log(workspace)
    known, unknown = {batch.batch_id for batch in log}, dict[str, list[Path]]()
    paths = {workspace.root / path: id for path, id in _stored_parts(workspace).items()}
    for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns):
        if paths[path] not in known:
            unknown.setdefault(paths[path], []).append(path)
    return [
        _from_parts(workspace, batch_id, parts, sequence)
        for sequence, (batch_id, parts) in enumerate(unknown.items(), next_sequence(log))
    ]


def _from_parts(workspace: Workspace, batch_id: str, paths: list[Path], sequence: int) -> Batch:
    import pyarrow.parquet as pq

    kinds = {
        "reasons" if path.stem.endswith("-reasons") else path.parent.parent.name: path
        for path in paths
    }
    try:
        sizes = {kind: pq.read_metadata(path).num_rows for kind, path in kinds.items()}
        first = next(pq.ParquetFile(kinds["raw"]).iter_batches(1)) if "raw" in kinds else None
    except ValueError:
        raise InputError(f"{some(list(map(str, paths)))}: damaged. Move it elsewhere.") from None
    names = {kind: workspace.relative(path) for kind, path in kinds.items()}
    cells = first.to_pylist()[0] if first else {}
    written = datetime.fromtimestamp(paths[0].stat().st_mtime, UTC)
    why = "it was recovered from its parts, and may have been held or withdrawn"
    batch = Batch(
        source=paths[0].parent.name,
        batch_id=batch_id,
        sequence=sequence,
        status="held",
        file=f"recovered, of {written:%Y-%m-%d}",
        sha256="",
        loaded_at=written.strftime(TIME_FORMAT),
        columns=tuple(name for name in cells if not name.startswith("_")),
        parts=(names["raw"],) if first else (),
        quarantine_part=names.get("quarantine"),
        reasons_part=names.get("reasons"),
        rows_read=sizes.get("raw", 0) + sizes.get("quarantine", 0),
        rows_loaded=sizes.get("raw", 0),
        rows_filtered=0,
        rows_quarantined=sizes.get("quarantine", 0),
        synthetic=any(str(cell).startswith(SYNTHETIC_PREFIX) for cell in cells.values()),
        checks=(Check.failed("recovered", why),),
    )
    return described(workspace, batch)


def described(workspace: Workspace, batch: Batch) -> Batch:
    """With what its parts show, and a log of format 1 does not say."""
    import pyarrow.parquet as pq

    contract = load_contracts(workspace).get(batch.source)
    fields = [field for part in batch.parts for field in pq.read_schema(workspace.root / part)]
    kinds = {field.name: str(field.type).removesuffix("32[day]") for field in fields}
    filled = [name for name in batch.columns if batch.missing.get(name, -1) < batch.rows_loaded]
    loaded_at = datetime.strptime(batch.loaded_at, TIME_FORMAT).replace(tzinfo=UTC)
    return batch.but(
        types={name: _TYPES.get(kind, kind) for name, kind in kinds.items() if name[0] != "_"},
        amends=bool(contract and contract.only_amends(batch.columns, filled)),
        modified=loaded_at.timestamp(),
    )


def _tidied_log(workspace: Workspace) -> list[Batch]:
    """Write back what only the journal had, and clear up after a load that was cut short."""
    log = read_log(workspace)
    write_log(workspace, log)
    if _marker(workspace).exists():
        batch_id = _marker(workspace).read_text("ascii", "replace")
        if all(batch.batch_id != batch_id for batch in log):
            for path, owner in _stored_parts(workspace).items():
                if owner == batch_id:
                    (workspace.root / path).unlink()
        _marker(workspace).unlink()
    return log


def _marker(workspace: Workspace) -> Path:
    return workspace.data / "loading"


def _folders(workspace: Workspace) -> list[Path]:
    tops = (workspace.data / "raw", workspace.data / "quarantine")
    return [folder for top in tops for folder in top.glob("*") if folder.is_dir()]


def _stored_parts(workspace: Workspace) -> dict[str, str]:
    """The batch id that begins the name of each raw or quarantined part, by its stored path."""
    found = {}
    for folder in _folders(workspace):
        within = workspace.relative(folder)
        for name in sorted(os.listdir(folder)):  # noqa: PTH208 (thousands of Paths are slow)
            if name.endswith(".parquet") and not name.startswith("."):
                found[f"{within}/{name}"] = name.removesuffix(".parquet")[:ID_LENGTH]
    return found

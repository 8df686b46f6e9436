"""Removing one patient from every raw and quarantined part, for good."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.contracts.contract import Contract, load_contract, load_contracts
from oncomart.errors import InputError
from oncomart.files import replacing
from oncomart.intake.batch_log import Batch, read_log, stored_files, write_log
from oncomart.intake.blocklist import PATIENT, Blocklist, record_key
from oncomart.intake.read.stream import RAW_TEXT, plain
from oncomart.workspace import Workspace

Key = tuple[str, ...]


@dataclass
class Erased:
    rows: int = 0
    quarantined_rows: int = 0
    patient_ids: set[str] = field(default_factory=set)
    keys: dict[str, set[Key]] = field(default_factory=dict)  # of the records, by source
    originals: list[Path] = field(default_factory=list)  # the user's files, which are untouched

    @property
    def ids(self) -> set[str]:
        """Every patient and record id, as text."""
        return self.patient_ids | {key[0] for keys in self.keys.values() for key in keys}


def erase_rows(
    workspace: Workspace,
    patient_id: str,
    *,
    record_of: str | None = None,
    before_commit: Callable[[Erased], None] | None = None,
) -> Erased:
    """Safe to run again after a crash. An id that is not found is still blocked from loading.

    For files without patient ids, `record_of` names the source in which the id is a record's.
    `before_commit` can note the records' keys, which a second run would no longer find.
    """
    wanted = patient_id.strip()
    if not wanted:
        raise InputError("The id to erase is empty.")
    with workspace.writing():
        log, contracts = read_log(workspace), load_contracts(workspace)
        erased = Erased(patient_ids=set() if record_of else {wanted})
        if record_of:
            contract = load_contract(record_of, workspace)
            for _, key, patient in _rows_of(workspace, log, contract, contract.key[0], {wanted}):
                erased.keys.setdefault(contract.belongs_to or record_of, set()).add(key)
                erased.patient_ids.update([patient] if patient else [])
        for contract in contracts.values():
            if keys := _records_of(workspace, log, contract, erased.patient_ids):
                erased.keys.setdefault(contract.name, set()).update(keys)

        blocklist = Blocklist.read(workspace).adding(PATIENT, [[id] for id in erased.patient_ids])
        for source, keys in erased.keys.items():
            blocklist = blocklist.adding(source, keys)
        blocklist.write(workspace)
        log = [_without(workspace, batch, contracts, blocklist, erased) for batch in log]
        if before_commit:
            before_commit(erased)
        write_log(workspace, log)
        _delete_unlisted(workspace)
    return erased


def _records_of(
    workspace: Workspace, log: Sequence[Batch], contract: Contract, patients: set[str]
) -> set[Key]:
    """A record that a later file gave to another patient is no longer this one's."""
    if not record_key(contract):
        return set()
    keys = {key for _, key, _ in _rows_of(workspace, log, contract, PATIENT, patients)}
    ids = {key[0] for key in keys}
    owners = {
        key: patient
        for counts, key, patient in _rows_of(workspace, log, contract, record_key(contract)[0], ids)
        if counts and patient
    }
    return {key for key in keys if key not in owners or owners[key] in patients}


def _rows_of(
    workspace: Workspace, log: Sequence[Batch], contract: Contract, column: str, ids: set[str]
) -> Iterator[tuple[bool, Key, str | None]]:
    """In load order, for each row with one of these ids: whether it counts, its key and patient."""
    names = record_key(load_contract(contract.belongs_to or contract.name, workspace))
    for batch in sorted(log, key=lambda batch: batch.sequence) if ids else ():
        if batch.source != contract.name or not {column, *names} <= set(batch.columns):
            continue
        for part in filter(None, (*batch.parts, batch.quarantine_part)):
            for rows in _read(workspace.root / part, [PATIENT, column, *names]):
                texts = {n: pc.utf8_trim_whitespace(plain(rows[n])) for n in rows.column_names}
                found = pa.table(texts).filter(pc.is_in(texts[column], pa.array(sorted(ids))))
                for row in found.to_pylist():
                    counts = batch.status == "accepted" and part in batch.parts
                    if all(row[name] for name in names):
                        yield counts, tuple(row[name] for name in names), row.get(PATIENT)


def _without(
    workspace: Workspace,
    batch: Batch,
    contracts: dict[str, Contract],
    blocklist: Blocklist,
    erased: Erased,
) -> Batch:
    contract = contracts.get(batch.source)
    owner = contracts.get(contract.belongs_to or contract.name) if contract else None
    missing = dict(batch.missing)

    def rewritten(part: str) -> tuple[list[str], int]:
        path = workspace.root / part
        named = [PATIENT, RAW_TEXT, *(record_key(owner) if owner else ())]
        blocked = np.concatenate([blocklist.blocks(rows, owner) for rows in _read(path, named)])
        if not blocked.any():
            return [part], 0
        new_path = path.with_name(f"{batch.batch_id}-{secrets.token_hex(4)}.parquet")
        with replacing(new_path) as scratch, pq.ParquetWriter(scratch, pq.read_schema(path)) as out:
            done = 0
            for rows in _read(path):
                gone = blocked[done : done + len(rows)]
                done += len(rows)
                out.write_table(rows.filter(~gone))
                for name in missing if part in batch.parts else ():
                    missing[name] -= rows[name].filter(gone).null_count
        return [] if blocked.all() else [workspace.relative(new_path)], int(blocked.sum())

    raw = [rewritten(part) for part in batch.parts]
    rows = sum(count for _, count in raw)
    quarantine, quarantined = rewritten(batch.quarantine_part) if batch.quarantine_part else ([], 0)
    erased.rows += rows
    erased.quarantined_rows += quarantined
    if (rows or quarantined) and workspace.root / batch.original not in erased.originals:
        erased.originals.append(workspace.root / batch.original)
    changes = {
        "parts": tuple(part for parts, _ in raw for part in parts),
        "quarantine_part": quarantine[0] if quarantine else None,
        "rows_loaded": batch.rows_loaded - rows,
        "rows_filtered": batch.rows_filtered + rows,
        "missing": missing,
    }
    return batch.model_copy(update=changes)


def _read(path: Path, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(path) as part:
        present = columns and [name for name in part.schema_arrow.names if name in columns]
        for group in range(part.num_row_groups):
            yield part.read_row_group(group, present)


def _delete_unlisted(workspace: Workspace) -> None:
    """The parts just replaced, and whatever a load that was killed left behind."""
    listed = stored_files(workspace)
    for folder in (workspace.data / "raw", workspace.data / "quarantine"):
        for path in folder.rglob("*"):
            if path.is_file() and workspace.relative(path) not in listed:
                path.unlink()

"""Removing one patient from every raw and quarantined part, for good."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from oncomart.contracts.contract import load_contracts
from oncomart.contracts.ids import PATIENT, bare_id, spell_id
from oncomart.errors import InputError
from oncomart.files import remove, replacing
from oncomart.intake.batch_log import Batch
from oncomart.intake.erasing.blocklist import Blocklist, record_key
from oncomart.intake.erasing.finding import Subject, find_subject, row_groups
from oncomart.intake.pull_file import cursors_folder
from oncomart.intake.read.stream import RAW_TEXT
from oncomart.intake.records.accepted import commit
from oncomart.intake.records.packs import records_folder
from oncomart.intake.records.recovery import remove_replaced_parts, restored_log
from oncomart.workspace import Workspace


@dataclass
class Erased(Subject):
    rows_by_source: Counter[str] = field(default_factory=Counter)
    quarantined_rows: int = 0
    originals: list[Path] = field(default_factory=list)  # the user's files, which are untouched

    @property
    def rows(self) -> int:
        return self.rows_by_source.total()

    @property
    def ids(self) -> set[str]:
        """Every patient and record id, as text."""
        return self.patient_ids | {key[0] for keys in self.keys.values() for key in keys}


def erase_rows(
    workspace: Workspace,
    patient_id: str,
    *,
    record_of: str | None = None,
    dry_run: bool = False,
    before_commit: Callable[[Erased], None] | None = None,
) -> Erased:
    """Safe to run again after a crash. An id that is not found is still blocked from loading.

    For files without patient ids, `record_of` names the source in which the id is a record's.
    `before_commit` can note the records' keys, which a second run would no longer find.
    """
    with workspace.writing():
        log = restored_log(workspace)
        subject = find_subject(workspace, log, patient_id, record_of)
        blocklist, erased = subject.blocklist, Erased(**vars(subject))
        gone = {}
        for batch, part, rows in blocked_rows(workspace, log, blocklist):
            gone[part] = rows
            if part in batch.parts:
                erased.rows_by_source[batch.source] += int(rows.sum())
            else:
                erased.quarantined_rows += int(rows.sum())
            if batch.original and workspace.root / batch.original not in erased.originals:
                erased.originals.append(workspace.root / batch.original)
        if dry_run:
            return erased

        known = Blocklist.read(workspace).hashes.get(PATIENT, ())
        new = set(blocklist.hashes.get(PATIENT, ())).difference(known)
        erasing = {blocklist.digest(PATIENT, (bare_id(id),)) for id in erased.patient_ids}
        unmatched = set(blocklist.unmatched) - erasing if gone else new.union(blocklist.unmatched)
        blocklist.but(unmatched=sorted(unmatched)).write(workspace)
        log = [_without(workspace, batch, gone) for batch in log]
        if before_commit:
            before_commit(erased)
        accepted = commit(workspace, log)
        remove_replaced_parts(workspace, log)
        needed = accepted.files()
        for path in records_folder(workspace).glob("*"):
            if workspace.relative(path) not in needed:
                path.unlink()
    return erased


def unblock(workspace: Workspace, typed: str) -> int:
    """Undo an erasure that matched no row. Returns how many batches may have left rows out, whose
    files can now be read again."""
    with workspace.writing():
        log, blocklist = restored_log(workspace), Blocklist.read(workspace)
        forms = (typed.strip(), spell_id(typed), bare_id(typed))
        digests = {blocklist.digest(PATIENT, (form,)) for form in forms}
        blocked = blocklist.hashes.get(PATIENT, [])
        if digests.isdisjoint(blocked):
            raise InputError("That id is not blocked.")
        if digests.isdisjoint(blocklist.unmatched):
            raise InputError("That patient's rows were erased, so the id stays blocked.")
        # First, so that a crash leaves the id blocked and this command to be run again.
        remove(cursors_folder(workspace))
        commit(workspace, [b.but(stands_under="") if b.rows_blocked else b for b in log])
        blocklist.but(
            hashes=blocklist.hashes | {PATIENT: sorted(set(blocked) - digests)},
            unmatched=sorted(set(blocklist.unmatched) - digests),
        ).write(workspace)
        return sum(batch.rows_blocked > 0 and batch.status != "withdrawn" for batch in log)


def blocked_rows(
    workspace: Workspace, log: Sequence[Batch], blocklist: Blocklist
) -> Iterator[tuple[Batch, str, np.ndarray]]:
    """Each part that has rows of the erased, and which they are."""
    contracts = load_contracts(workspace)
    for batch in log:
        contract = contracts.get(batch.source)
        owner = contracts.get(contract.belongs_to or contract.name) if contract else None
        named = [PATIENT, RAW_TEXT, *(record_key(owner) if owner else ())]
        for part in filter(None, (*batch.parts, batch.quarantine_part)):
            groups = row_groups(workspace.root / part, named)
            if (rows := np.concatenate([blocklist.blocks(each, owner) for each in groups])).any():
                yield batch, part, rows


def rewrite(workspace: Workspace, batch: Batch, part: str, groups: Iterable[pa.Table]) -> str:
    """Write a part's successor. A part never changes, as marts are known by their parts."""
    path = workspace.root / part
    new_path = path.with_name(f"{batch.batch_id}-{secrets.token_hex(4)}.parquet")
    with replacing(new_path) as scratch, pq.ParquetWriter(scratch, pq.read_schema(path)) as out:
        for rows in groups:
            out.write_table(rows)
    return workspace.relative(new_path)


def _without(workspace: Workspace, batch: Batch, gone: dict[str, np.ndarray]) -> Batch:
    if gone.keys().isdisjoint(batch.files()):
        return batch
    missing = dict(batch.missing)

    def kept_rows(part: str) -> Iterator[pa.Table]:
        done = 0
        for rows in row_groups(workspace.root / part):
            theirs = gone[part][done : done + len(rows)]
            done += len(rows)
            for name in missing if part in batch.parts else ():
                missing[name] -= rows[name].filter(theirs).null_count
            yield rows.filter(~theirs)

    def successor(part: str | None) -> str | None:
        if part not in gone:
            return part
        return None if gone[part].all() else rewrite(workspace, batch, part, kept_rows(part))

    rows = sum(int(gone[part].sum()) for part in batch.parts if part in gone)
    parts = tuple(filter(None, map(successor, batch.parts)))
    return batch.but(
        parts=parts,
        quarantine_part=successor(batch.quarantine_part),
        rows_loaded=batch.rows_loaded - rows,
        rows_filtered=batch.rows_filtered + rows,
        rows_blocked=batch.rows_blocked + rows,
        missing=missing if parts else dict.fromkeys(missing, 0),
    )

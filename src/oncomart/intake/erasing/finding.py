"""Whose rows an erasure covers: the stored spellings of an id, and that patient's records."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.contracts.contract import Contract, load_contract, load_contracts
from oncomart.contracts.ids import PATIENT, bare_id, bare_ids, spell_id, spell_ids
from oncomart.errors import InputError
from oncomart.intake.batch_log import Batch
from oncomart.intake.erasing.blocklist import Blocklist, Key, record_key
from oncomart.intake.read.stream import plain
from oncomart.intake.read.vocabulary import NOT_KNOWN
from oncomart.workspace import Workspace


@dataclass
class Subject:
    """Every stored spelling that is to go, and the blocklist that covers them."""

    blocklist: Blocklist
    patient_ids: set[str] = field(default_factory=set)
    keys: dict[str, set[Key]] = field(default_factory=dict)  # of the records, by source


class _Row(NamedTuple):
    counts: bool  # it is a loaded row of an accepted batch
    id: str
    key: Key | None
    patient: str | None


def find_subject(
    workspace: Workspace, log: Sequence[Batch], typed: str, record_of: str | None
) -> Subject:
    wanted = spell_id(typed)
    if not wanted:
        raise InputError("The id to erase is empty.")
    search = _Search(workspace, log, load_contracts(workspace))
    subject, patients = Subject(Blocklist.read(workspace)), {wanted}
    if record_of:
        contract = load_contract(record_of, workspace)
        rows = list(search.rows(contract, contract.key[0], {wanted}))
        theirs = _spellings(wanted, rows)
        rows = [row for row in rows if row.id in theirs]
        patients = {row.patient for row in rows if row.patient}
        # A held file may give the key to another patient, who is not the one meant.
        patients = {row.patient for row in rows if row.patient and row.counts} or patients
        if keys := {row.key for row in rows if row.key}:
            subject.keys[contract.belongs_to or record_of] = keys

    for patient in patients:
        contracts = search.contracts.values()
        rows = [row for each in contracts for row in search.rows(each, PATIENT, {patient})]
        again = subject.blocklist.has_patient(patient)
        theirs = {row.id for row in rows if again and subject.blocklist.has_patient(row.id)}
        theirs = theirs | {patient} if again else _spellings(patient, rows)
        others = [(row.id,) for row in rows if row.id not in theirs]
        subject.patient_ids |= theirs
        subject.blocklist = subject.blocklist.adding(PATIENT, [(id,) for id in theirs], others)

    for contract in search.contracts.values():
        if record_key(contract):
            _add_records(search, contract, subject)
    return subject


def _spellings(wanted: str, rows: Sequence[_Row]) -> set[str]:
    """`00123` and `123` are one id, unless both were accepted, and so are two people's."""
    accepted = {row.id for row in rows if row.counts}
    if wanted not in accepted and len(accepted) > 1:
        raise InputError(
            f"{len(accepted)} stored ids differ from that one only in leading zeros or case. "
            "Type it exactly as it is stored."
        )
    others = accepted - {wanted} if wanted in accepted else set()
    return {wanted, *(row.id for row in rows)} - others


def _add_records(search: "_Search", contract: Contract, subject: Subject) -> None:
    """A record that a later file gave to another patient is no longer this one's."""
    named = search.rows(contract, PATIENT, subject.patient_ids)
    keys = {row.key for row in named if row.key and row.id in subject.patient_ids}
    asked = subject.keys.get(contract.name, set())
    alike = list(search.rows(contract, record_key(contract)[0], {key[0] for key in keys | asked}))
    owners = {row.key: row.patient for row in alike if row.counts and row.patient}
    keys = asked | {key for key in keys if key not in owners or owners[key] in subject.patient_ids}
    accepted = {row.key for row in alike if row.key and row.counts}
    in_use = {tuple(map(bare_id, key)) for key in keys & accepted}
    others = [
        key
        for key in accepted - keys
        if tuple(map(bare_id, key)) in in_use or owners.get(key) not in (None, *subject.patient_ids)
    ]
    if keys:
        subject.keys[contract.name] = keys
        subject.blocklist = subject.blocklist.adding(contract.name, keys, others)


@dataclass(frozen=True)
class _Search:
    workspace: Workspace
    log: Sequence[Batch]
    contracts: Mapping[str, Contract]

    def rows(self, contract: Contract, column: str, ids: Collection[str]) -> Iterator[_Row]:
        """In load order, each row whose `column` may be one of these ids."""
        names = record_key(self.contracts.get(contract.belongs_to or "", contract))
        wanted = pa.array(sorted(map(bare_id, ids)), pa.string())
        for batch in sorted(self.log, key=lambda batch: batch.sequence) if ids else ():
            if batch.source != contract.name or column not in batch.columns:
                continue
            for part in filter(None, (*batch.parts, batch.quarantine_part)):
                counts = batch.status == "accepted" and part in batch.parts
                for rows in row_groups(self.workspace.root / part, [PATIENT, column, *names]):
                    found = pc.is_in(bare_ids(spell_ids(plain(rows[column]))), wanted)
                    for row in rows.filter(found).to_pylist():
                        cells = {name: _known(cell) for name, cell in row.items()}
                        key = tuple(cells.get(name) or "" for name in names)
                        whole = key if key and all(key) else None
                        yield _Row(counts, spell_id(row[column]), whole, cells.get(PATIENT))


def _known(cell: object) -> str | None:
    text = "" if cell is None else spell_id(cell)
    return None if text.casefold() in NOT_KNOWN else text


def row_groups(path: Path, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    with pq.ParquetFile(path) as part:
        present = columns and [name for name in part.schema_arrow.names if name in columns]
        for group in range(part.num_row_groups):
            yield part.read_row_group(group, present)

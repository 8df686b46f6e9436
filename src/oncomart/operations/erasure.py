"""Erasing one patient from everything that oncomart has written.

Raw parts and score history are rewritten. All that can be built again is deleted, because a
database's `delete` leaves the bytes. A journal lets the next writer finish an erasure that was
cut short, and is itself deleted last.
"""

import shutil
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from oncomart import database
from oncomart.contracts.ids import PLAIN_ID, spell_id
from oncomart.errors import InputError, OncomartError
from oncomart.files import write_model
from oncomart.intake.pulls.pulling import forget_cursors_at
from oncomart.lakehouse.prefixes import begin_erasure
from oncomart.progress import note
from oncomart.release.catalogue import newest_manifest, retract_all
from oncomart.release.publishing import HISTORY, stored_progress
from oncomart.release.retention import remove_leftovers, remove_unlisted_parts
from oncomart.scoring import worklists
from oncomart.scoring.draft import Derived, Draft
from oncomart.studies.registry.forgetting import drop_models_holding
from oncomart.studies.registry.model_versions import TRAINED_ON
from oncomart.tables import literal, read_parquet
from oncomart.warehouse.build import reset
from oncomart.workspace import Workspace

if TYPE_CHECKING:
    from oncomart.intake.erasing.raw_erasure import Erased

_HISTORY = (*HISTORY, worklists.PREFIX)


class Erasure(BaseModel):
    """What was asked for, and all that has been found so far."""

    id: str
    record_of: str | None = None
    patients: set[str] = set()
    ids: set[str] = set()  # of the patients and of their records
    rows: int = 0
    originals: set[str] = set()
    dropped_models: list[str] = []
    unfinished: str | None = None  # what is beyond this command's reach

    def lines(self) -> Iterator[str]:
        yield f"Erased {self.rows:,} loaded or quarantined rows, their scores and all releases."
        if self.dropped_models:
            yield f"Dropped the models that held them: {', '.join(self.dropped_models)}."
        yield "Your own files still hold the patient, as do backups and saved worklists:"
        yield from (f"  {path}" for path in sorted(self.originals))


def preview(workspace: Workspace, patient: str, record_of: str | None) -> tuple[bool, list[str]]:
    """Whether the id matches anything, and what erasing it would remove. Nothing is changed."""
    from oncomart.intake.erasing.raw_erasure import erase_rows

    found = erase_rows(workspace, patient, record_of=record_of, dry_run=True)
    counts = {**found.rows_by_source, "quarantine": found.quarantined_rows}
    lines = [f"  {place}: {rows:,} rows" for place, rows in counts.items() if rows]
    if not lines:
        return False, ["The id matches no stored row."]
    if len(found.patient_ids) > 1:
        lines.append(f"  The id has {len(found.patient_ids)} spellings, by leading zeros or case.")
    files = (f"  from {path}" for path in found.originals)
    return True, ["To be erased, with their scores and every release:", *lines, *files]


def erase_patient(workspace: Workspace, patient: str, record_of: str | None = None) -> Erasure:
    """Leaves the workspace without a release until the next refresh."""
    request = Erasure(id=spell_id(patient), record_of=record_of)
    with workspace.writing():
        resumed = finish_erasure(workspace)
        if resumed and (resumed.id, resumed.record_of) == (request.id, record_of):
            return resumed
        erasure = _erase(workspace, request)
    if erasure.unfinished and not erasure.rows:
        raise OncomartError(erasure.unfinished)
    if not erasure.rows:
        blocked = " A patient with that id will not be loaded. `oncomart unblock ID` undoes that."
        raise InputError(
            "No stored row has that id, so nothing was erased. Check its spelling, or use "
            f"--record-of SOURCE for a record's id.{'' if record_of else blocked}"
        )
    return erasure


def finish_erasure(workspace: Workspace) -> Erasure | None:
    """Complete an erasure that was cut short. Needs the writer's lock."""
    if not is_erasing(workspace):
        return None
    note("Finishing an erasure that was cut short.")
    erasure = _erase(workspace, Erasure.model_validate_json(_journal(workspace).read_bytes()))
    note("\n".join(erasure.lines()))
    return erasure


def is_erasing(workspace: Workspace) -> bool:
    return _journal(workspace).exists()


def _journal(workspace: Workspace) -> Path:
    return workspace.data / "erasing.json"


def _erase(workspace: Workspace, erasure: Erasure) -> Erasure:
    from oncomart.intake.erasing.raw_erasure import erase_rows

    def remember(found: "Erased") -> None:
        """Once the raw rows are gone, nothing else says which records were the patient's."""
        erasure.patients |= found.patient_ids
        erasure.ids |= found.ids
        erasure.rows = max(erasure.rows, found.rows + found.quarantined_rows)
        erasure.originals |= set(map(str, found.originals))
        write_model(_journal(workspace), erasure)

    erase_rows(workspace, erasure.id, record_of=erasure.record_of, before_commit=remember)
    forget_cursors_at(workspace, erasure.ids)
    erasure.unfinished = begin_erasure(workspace).unfinished()
    if erasure.rows:
        with database.connect(workspace) as connection:
            before = stored_progress(workspace, newest_manifest(workspace))
            draft = Draft(workspace, connection, "", date.min, {}, before)
            _add_old_spellings(workspace, draft, erasure)
            retract_all(workspace, history_without(draft, erasure.patients, erasure.ids))
        erasure.dropped_models = drop_models_holding(workspace, erasure.ids)
        reset(workspace)
        if (workspace.data / "scores").exists():
            shutil.rmtree(workspace.data / "scores")
        remove_leftovers(workspace, spill_idle=0)
        remove_unlisted_parts(workspace)
    _journal(workspace).unlink()
    return erasure


def _add_old_spellings(workspace: Workspace, draft: Draft, erasure: Erasure) -> None:
    """What format 1 scored and trained on keeps the ids that its raw rows then had."""
    lists = [
        f"select unnest([patient_id, record_id]) as id from {draft.rows(known.table)}"
        for name, known in draft.before.items()
        if name.startswith(_HISTORY) and known.table.parts
    ]
    if trained_on := list(workspace.versions.glob(f"*/*/{TRAINED_ON}")):
        lists.append(f"select unit as id from {read_parquet(trained_on)}")
    for query in lists:
        odd = f"select distinct id from ({query}) where not regexp_matches(id, '{PLAIN_ID}')"
        found = [id for (id,) in draft.connection.execute(odd).fetchall()]
        erasure.patients |= {id for id in found if spell_id(id) in erasure.patients}
        erasure.ids |= {id for id in found if spell_id(id) in erasure.ids}


def history_without(draft: Draft, patients: set[str], ids: set[str]) -> dict[str, Derived]:
    """What no rebuild could restore of the other patients, such as their first scores."""
    people, records = (f"[{', '.join(map(literal, each))}]::varchar[]" for each in (patients, ids))
    # A row that names no patient is known by its record's id, which a mart may have joined up.
    theirs = f"""
        case when patient_id is not null then list_contains({people}, patient_id)
        else list_has_any({records}, [record_id] || string_split_regex(record_id, '[|:]')) end"""
    return {
        name: Derived(table=draft.write(f"from {draft.rows(known.table)} where not {theirs}"))
        for name, known in draft.before.items()
        if name.startswith(_HISTORY) and known.table.parts
    }

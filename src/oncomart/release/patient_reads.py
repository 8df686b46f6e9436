"""Reading patients out of a release. Each reading is written to the audit log first."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oncomart.contracts.ids import same_id_sql
from oncomart.errors import InputError
from oncomart.progress import note
from oncomart.release.audit import local_account, record_access
from oncomart.release.reader import Release
from oncomart.spreadsheets import write_table
from oncomart.studies.study_file import Study
from oncomart.tables import literal
from oncomart.workspace import Workspace

Listing = tuple[list[str], list[Any]]


def read_worklist(
    release: Release, study: str, *, action: str, who: str | None = None, where: str = "true"
) -> Listing:
    """The header and rows of a study's worklist, with the release's date and id on each row."""
    # An empty list must mean that nobody is waiting, never that nobody was looked for.
    if study not in release.worklists:
        if (defined := _definition(release, study)).worklist_days is None:
            raise InputError(f"{defined.file}: worklist_days is null, so {study} has no worklist.")
        raise InputError(f"Release {release.id} has no scores for {study}. See `oncomart status`.")
    with release.connect() as connection:
        result = connection.execute(f"""
            select *, date '{release.as_of}' as as_of, {literal(release.id)} as release
            from scores.worklist where study = {literal(study)} and {where} order by rank""")
        header, rows = [column[0] for column in result.description], result.fetchall()
    patient, record = header.index("patient_id"), header.index("record_id")
    record_access(
        release.workspace,
        who or local_account(),
        action,
        study,
        listed=(row[patient] or row[record] for row in rows),
        rows=len(rows),
        release=release.id,
    )
    return header, rows


def export_worklist(
    workspace: Workspace, path: Path, header: Sequence[str], rows: list[Any]
) -> None:
    """The file is as private as the workspace's own."""
    with workspace.private_files():
        write_table(path, header, rows)


def trace_scores(release: Release, study: str, record: str) -> list[dict[str, Any]]:
    """Where the current and first scores of a record, or of all a patient's records, came from."""
    _definition(release, study)
    same = f"{same_id_sql('record_id', record)} or {same_id_sql('patient_id', record)}"
    chosen = f"study = {literal(study)} and ({same})"
    with release.connect() as connection:
        found = connection.execute(f"""
            with scored as (
                select 'current' as score, *, {literal(release.id)} as release
                from scores.current where {chosen}
                union all by name
                select 'first' as score, * from scores.first where {chosen}
            )
            select traced from (
                select
                    score, scored.study, record_id, record_qualifier, patient_id, probability,
                    flagged, reason_not_scored, imputed, outcome,
                    source, file, source_line as line, sha256, batch_id,
                    batches.status as batch_status, mapping, contract,
                    model, model_version, model_status, release, scored_on,
                    {release.synthetic} as synthetic
                from scored left join quality.batches on source_batch_id = batch_id
            ) as traced
            order by record_id, record_qualifier, score""").fetchall()
    traced = [row for (row,) in found]
    people = {row["patient_id"] or row["record_id"] for row in traced}
    what: dict[str, Any] = {"patient": record, "listed": people, "release": release.id}
    record_access(release.workspace, local_account(), "trace", study, **what)
    if not traced:
        raise InputError(f"{study} has no score for a record or patient with that id.")
    if len(people) > 1:
        note(f"That id fits {len(people)} different patients. Each score names its own.")
    return traced


def _definition(release: Release, name: str) -> Study:
    if name not in release.studies:
        known = ", ".join(release.studies) or "none"
        raise InputError(f"No study is named {name} in release {release.id}. Choose from: {known}.")
    return release.studies[name]

"""Choosing a release's tables for an export, auditing it, and keeping standing ones current."""

from collections.abc import Mapping
from datetime import UTC
from difflib import get_close_matches
from pathlib import Path

from oncomart import database
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.release.audit import local_account, record_access
from oncomart.release.exports import ledger
from oncomart.release.exports.cargo import RELEASE_TABLE, Cargo
from oncomart.release.exports.to_files import write_duckdb, write_folder
from oncomart.release.reader import Release, current_release_id, open_release
from oncomart.tables import Table, literal
from oncomart.workspace import Export, Workspace, own_paths

# Any other table, such as a new one, counts as patient-level.
_AGGREGATES = (
    "results.",
    "live_results.",
    "monitoring.",
    *(f"quality.{name}" for name in ("batches", "checks", "constants", "joins", "missingness")),
)
_DUCKDB_SUFFIXES = (".duckdb", ".ddb")
_SINGLE_FILE_SUFFIXES = (".csv", ".parquet", ".xlsx", ".db", ".sqlite", ".json", ".zip", ".tar")


def export_release(release: Release, export: Export) -> list[str]:
    """Returns the names of the tables written."""
    tables = _chosen(release, export)
    published = release.published_at.astimezone(UTC).replace(tzinfo=None)
    facts = f"""
        select {literal(release.id)} as release, date '{release.as_of}' as as_of,
            timestamp '{published}' as published_at, {release.synthetic} as synthetic"""
    queries = {name: table.select(release.workspace.root) for name, table in tables.items()}
    patients = [name for name in tables if not name.startswith(_AGGREGATES)]
    _write(release.workspace, export, queries | {RELEASE_TABLE: facts}, patients, release.id)
    return list(tables)


def update_standing(workspace: Workspace, export: Export) -> bool:
    """Give a target the current release, if it lacks it. While an erasure has left none, the
    target's tables are emptied."""
    release_id, path = current_release_id(workspace), ledger.path_of(workspace, export)
    last = ledger.read_entry(workspace, ledger.target_of(workspace, export))
    if last.stamp == _stamp(export, release_id) and (path is None or path.exists()):
        return False
    if release_id:
        export_release(open_release(workspace), export)
    elif last.patient_tables:
        empty = {
            name: Table(columns=tuple(columns.items())).select(workspace.root)
            for name, columns in last.columns.items()
        }
        _write(workspace, export, empty, [], None)
    return bool(release_id)


def _stamp(export: Export, release_id: str | None) -> str:
    return fingerprint(export.model_dump(exclude={"to"}), release_id)


def _chosen(release: Release, export: Export) -> dict[str, Table]:
    for name in export.tables:
        if name not in release.tables:
            close = get_close_matches(name, release.tables, n=1, cutoff=0.5)
            raise InputError(
                f"Release {release.id} has no table {name}. "
                + (f"Did you mean {close[0]}?" if close else "Name one such as scores.worklist.")
            )
    return {
        name: table
        for name, table in release.tables.items()
        if name in export.tables or (export.aggregates and name.startswith(_AGGREGATES))
    }


def _write(
    workspace: Workspace,
    export: Export,
    queries: Mapping[str, str],
    patients: list[str],
    release_id: str | None,
) -> None:
    target, path = ledger.target_of(workspace, export), ledger.path_of(workspace, export)
    _check_target(workspace, export, path)
    with (
        workspace.private_files(),
        ledger.exporting_to(workspace, target),
        database.connect(workspace) as connection,
    ):
        last = ledger.read_entry(workspace, target)
        held = sorted({*last.patient_tables, *patients})
        ledger.write_entry(workspace, target, patient_tables=held, columns=last.columns)
        for name in patients:
            _audit(workspace, connection, name, queries[name], target, release_id)

        columns = {name: database.columns_of(connection, query) for name, query in queries.items()}
        cargo = Cargo(target, ledger.owner(workspace), connection, queries, columns).with_list()
        if path is None:
            from oncomart.release.exports.to_server import write_to_server

            write_to_server(cargo, export.to, export.schema_name)
        elif path.suffix.lower() in _DUCKDB_SUFFIXES:
            write_duckdb(cargo, path)
        else:
            write_folder(cargo, path, export.format or "parquet")
        stamp = _stamp(export, release_id)
        ledger.write_entry(workspace, target, patient_tables=patients, stamp=stamp, columns=columns)


def _audit(
    workspace: Workspace,
    connection: database.Connection,
    table: str,
    query: str,
    target: str,
    release_id: str | None,
) -> None:
    """A worklist picks patients out, so they are noted. Any other table holds them all."""
    [(rows,)] = connection.execute(f"select count(*) from ({query})").fetchall()
    picked = f"select coalesce(patient_id, record_id) from ({query})"
    listed = connection.execute(picked).fetchall() if table == "scores.worklist" else []
    record_access(
        workspace,
        local_account(),
        f"export {table} to {target}",
        listed=(patient for (patient,) in listed),
        rows=rows,
        release=release_id,
    )


def _check_target(workspace: Workspace, export: Export, path: Path | None) -> None:
    is_folder = path is not None and path.suffix.lower() not in _DUCKDB_SUFFIXES
    if export.format and not is_folder:
        raise InputError("A format is chosen only for a folder.")
    if path is None:
        return
    if export.schema_name:
        raise InputError("A schema is chosen only for a database URL.")
    if path.suffix.lower() in _SINGLE_FILE_SUFFIXES:
        raise InputError(
            f"{path}: an export has several tables. Name a folder, a .duckdb file or a URL."
        )
    if workspace.root.is_relative_to(path) or any(
        map(path.is_relative_to, own_paths(workspace.root))
    ):
        raise InputError(f"{path} is one of the workspace's own folders, or in one. Name another.")

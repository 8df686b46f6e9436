"""Exports to one DuckDB file or to a folder. Each is made beside its target, then swapped in."""

import ctypes
import glob
import os
import re
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path

from oncomart import database
from oncomart.errors import InputError, OncomartError
from oncomart.files import UNFINISHED_SUFFIX, remove, replacing
from oncomart.release.exports.cargo import LIST_TABLE, Cargo
from oncomart.spreadsheets import guarded_sql
from oncomart.tables import identifier, literal

FOLDER_FORMATS = ("parquet", "csv")
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def write_duckdb(cargo: Cargo, path: Path) -> None:
    """Always a new file, as one that is changed in place keeps the bytes of deleted rows."""
    connection = cargo.connection
    _remove_leftovers(path)
    with replacing(path) as scratch:
        connection.execute(f"attach {literal(scratch)} as new_export (storage_version 'v1.0.0')")
        try:
            if path.exists():
                _carry_other_tables(cargo, path)
            for name, query in cargo.queries.items():
                schema, table = map(
                    identifier, name.split(".", 1) if "." in name else ("main", name)
                )
                connection.execute(f"create schema if not exists new_export.{schema}")
                connection.execute(f"create table new_export.{schema}.{table} as {query}")
            connection.execute("checkpoint new_export")
        finally:
            connection.execute("detach new_export")
        _keep_access(path, scratch)
    path.with_name(f"{path.name}.wal").unlink(missing_ok=True)  # it belongs to the old file


def _carry_other_tables(cargo: Cargo, path: Path) -> None:
    connection = cargo.connection
    try:
        connection.execute(f"attach {literal(path)} as old_export (type duckdb, read_only)")
    except database.DatabaseError as error:
        if "lock" in str(error) or "another process" in str(error):
            raise OncomartError(
                f"{path} is open for writing in another program. Readers must open it read-only."
            ) from None
        raise InputError(f"{path} exists, and is not a DuckDB file that can be read.") from None
    found = connection.execute("""
        select schema_name, table_name from duckdb_tables()
        where database_name = 'old_export' order by table_oid""").fetchall()
    tables = {".".join(row).removeprefix("main."): ".".join(map(identifier, row)) for row in found}
    listed = f"select listed from old_export.{LIST_TABLE} as listed"
    rows = connection.execute(listed).fetchall() if LIST_TABLE in tables else []
    ours = cargo.replaceable(row for (row,) in rows)
    others = [name for name in tables if name not in ours]
    cargo.refuse_to_replace(name for name in others if name.lower() in cargo.queries)
    connection.execute("copy from database old_export to new_export (schema)")
    for name, table in tables.items():
        if name in ours:
            connection.execute(f"drop table new_export.{table}")
        else:
            connection.execute(f"insert into new_export.{table} from old_export.{table}")
    connection.execute("detach old_export")


def write_folder(cargo: Cargo, folder: Path, format: str) -> None:
    _remove_leftovers(folder)
    others = _other_files(cargo, folder, format) if folder.exists() else []
    scratch = folder.with_name(f".{folder.name}.new{UNFINISHED_SUFFIX}")
    scratch.mkdir(parents=True)
    try:
        _keep_access(folder, scratch)
        for name, query in cargo.queries.items():
            path = scratch / f"{name}.{format}"
            write = database.write_parquet if format == "parquet" else _write_csv
            write(cargo.connection, query, path)
            _keep_access(folder / path.name, path)
        for other in others:
            try:
                os.link(other, scratch / other.name, follow_symlinks=False)
            except (OSError, NotImplementedError):
                shutil.copy2(other, scratch, follow_symlinks=False)
        _swap(scratch, folder)
    finally:
        remove(scratch)


def _other_files(cargo: Cargo, folder: Path, format: str) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder, or a file that ends in .duckdb.")
    entries = list(folder.iterdir())
    if os.path.ismount(folder) or folder == Path.cwd() or any(map(Path.is_dir, entries)):
        raise InputError(
            f"An export swaps its whole folder, so {folder} must not be a mount point or the "
            f"current folder, nor hold other folders. Name a new one, such as {folder / 'export'}."
        )
    ours = set()
    for earlier in FOLDER_FORMATS:
        if (path := folder / f"{LIST_TABLE}.{earlier}").exists():
            listed = (
                f"select listed from read_{earlier}({literal(glob.escape(str(path)))}) as listed"
            )
            rows = cargo.connection.execute(listed).fetchall()
            ours |= {f"{name}.{earlier}" for name in cargo.replaceable(row for (row,) in rows)}
    others = [entry for entry in entries if entry.name not in ours]
    cargo.refuse_to_replace({e.name for e in others} & {f"{n}.{format}" for n in cargo.queries})
    return others


def _write_csv(connection: database.Connection, query: str, path: Path) -> None:
    cells = ", ".join(
        f"{guarded_sql(name) if kind == 'VARCHAR' else name} as {name}"
        for column, kind in database.columns_of(connection, query).items()
        for name in [identifier(column)]
    )
    with replacing(path) as scratch:
        options = "format csv, header, use_tmp_file false"
        connection.execute(
            f"copy (select {cells} from ({query})) to {literal(scratch)} ({options})"
        )


def _swap(new: Path, folder: Path) -> None:
    """Leaves the old content at `new`. Where the system cannot exchange two names, the folder is
    absent for a moment."""
    if not folder.exists():
        new.rename(folder)
        return
    exchange = sys.platform == "linux" and getattr(ctypes.CDLL(None), "renameat2", None)
    if exchange and not exchange(_AT_FDCWD, bytes(new), _AT_FDCWD, bytes(folder), _RENAME_EXCHANGE):
        return
    folder.rename(_set_aside(folder))
    new.rename(folder)
    _set_aside(folder).rename(new)


def _set_aside(target: Path) -> Path:
    return target.with_name(f".{target.name}.old{UNFINISHED_SUFFIX}")


def _remove_leftovers(target: Path) -> None:
    """A killed export's files hold patients whom an erasure must not miss."""
    if _set_aside(target).exists() and not target.exists():
        _set_aside(target).rename(target)
    ours = re.compile(rf"\.{re.escape(target.name)}\.\w+{re.escape(UNFINISHED_SUFFIX)}(\.wal)?")
    for entry in target.parent.glob(".*"):
        if ours.fullmatch(entry.name):
            remove(entry)


def _keep_access(old: Path, new: Path) -> None:
    """Whoever was allowed to read the last export may read this one."""
    with suppress(FileNotFoundError):
        found = old.stat()
        if sys.platform != "win32":
            with suppress(PermissionError):
                os.chown(new, -1, found.st_gid)
        new.chmod(stat.S_IMODE(found.st_mode))

"""The one module that opens DuckDB."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb

from oncomart.files import replacing
from oncomart.tables import Table, identifier, literal
from oncomart.workspace import Workspace

Connection = duckdb.DuckDBPyConnection
Relation = duckdb.DuckDBPyRelation
DatabaseError = duckdb.Error

# Giving up early on the dictionary of a column of ids or measurements saves time.
PARQUET_OPTIONS = (
    "format parquet, use_tmp_file false, dictionary_size_limit 4096, write_bloom_filter false"
)


def connect(workspace: Workspace | None = None, *, file: Path | None = None) -> Connection:
    """A connection that fetches no extension and spills only inside the workspace."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": "",
    }
    if workspace:
        config["memory_limit"] = f"{workspace.settings.memory_limit_mb}MB"
        config["temp_directory"] = str(workspace.data / f"spill-{secrets.token_hex(4)}")
    connection = duckdb.connect(file or ":memory:", config=config)
    connection.execute("set enable_progress_bar = false")
    return connection


def create_views(connection: Connection, root: Path, tables: Mapping[str, Table]) -> None:
    """Make each table readable under its `schema.name`."""
    for qualified_name, table in tables.items():
        schema, name = map(identifier, qualified_name.split(".", 1))
        connection.execute(f"create schema if not exists {schema}")
        connection.execute(f"create or replace view {schema}.{name} as {table.select(root)}")


def columns_of(connection: Connection, query: str) -> dict[str, str]:
    """The name and DuckDB type of each column of a query."""
    return {row[0]: row[1] for row in connection.execute(f"describe {query}").fetchall()}


def write_parquet(connection: Connection, query: str, path: Path) -> int:
    """Write a query's rows as one whole file, and return their number."""
    with replacing(path) as scratch:
        copy = f"copy ({query}) to {literal(scratch)} ({PARQUET_OPTIONS})"
        return connection.execute(copy).fetchall()[0][0]

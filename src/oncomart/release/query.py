"""Running a user's query over a release, with no way to write or to read other files."""

import glob
from contextlib import suppress

from oncomart.database import Connection, DatabaseError
from oncomart.errors import InputError
from oncomart.release.reader import Release
from oncomart.tables import literal


def confined_connection(release: Release) -> Connection:
    """A connection that can open the release's own parts and nothing else."""
    connection = release.connect()
    root = release.workspace.root
    parts = [str(root / file) for table in release.tables.values() for file in table.files()]
    # A view names its files as escaped patterns, and DuckDB checks both spellings.
    allowed = {*parts, *map(glob.escape, parts)}
    connection.execute(f"set allowed_paths = [{', '.join(map(literal, allowed))}]")
    connection.execute("set enable_external_access = false")
    connection.execute("set lock_configuration = true")
    return connection


def check_single_query(connection: Connection, text: str) -> None:
    try:
        kinds = [statement.type.name for statement in connection.extract_statements(text)]
    except DatabaseError as error:
        raise InputError(str(error)) from None
    if kinds == ["MULTI"]:  # whatever holds a pivot; only a query can also be a subquery
        with suppress(DatabaseError):
            connection.extract_statements(f"from ({text.strip().rstrip(';')}\n)")
            return
    if kinds != ["SELECT"]:
        raise InputError(
            "Give exactly one query that only reads: select, describe, summarize or show."
        )

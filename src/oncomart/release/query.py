"""Running a user's query over a release, with no way to write or to read other files."""

from oncomart.database import Connection, DatabaseError
from oncomart.errors import InputError
from oncomart.release.reader import Release


def confined_connection(release: Release) -> Connection:
    """A connection that can open the release's own parts and nothing else."""
    connection = release.connect()
    root = release.workspace.root
    parts = [root / file for table in release.tables.values() for file in table.files()]
    connection.execute("set allowed_paths = ?", [[str(part) for part in parts]])
    connection.execute("set enable_external_access = false")
    connection.execute("set lock_configuration = true")
    return connection


def check_single_query(connection: Connection, text: str) -> None:
    try:
        statements = connection.extract_statements(text)
    except DatabaseError as error:
        raise InputError(str(error)) from None
    if [statement.type.name for statement in statements] != ["SELECT"]:
        raise InputError(
            "Give exactly one query that only reads: select, describe, summarize or show."
        )

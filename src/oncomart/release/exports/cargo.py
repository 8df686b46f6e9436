"""What one export writes, and the list by which a target says which tables are oncomart's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from oncomart.database import Connection
from oncomart.errors import InputError
from oncomart.tables import literal

RELEASE_TABLE = "oncomart_release"
LIST_TABLE = "oncomart_tables"
LIST_COLUMNS = ("name", "workspace", "column_types")


@dataclass(frozen=True)
class Cargo:
    """`queries` has each table by its `schema.name`, and they run on `connection`."""

    target: str  # as it may be shown
    owner: str
    connection: Connection
    queries: Mapping[str, str]

    def replaceable(self, listed: Iterable[Mapping[str, Any]]) -> dict[str, str]:
        """From the rows of a target's list: the column types of each table that is ours."""
        rows = list(listed)
        if any(row["workspace"] != self.owner for row in rows):
            raise InputError(
                f"{self.target} holds another workspace's export. Name another target, or remove "
                "that export first."
            )
        return {row["name"]: row["column_types"] for row in rows}

    def refuse_to_replace(self, names: Iterable[str]) -> None:
        if taken := sorted(names):
            raise InputError(
                f"{self.target} already holds {', '.join(taken[:5])}, which oncomart did not "
                "make. Nothing was changed. Rename it, or name another target."
            )


def column_types(columns: Mapping[str, str]) -> str:
    return "\n".join(f"{name} {kind}" for name, kind in columns.items())


def list_query(owner: str, tables: Mapping[str, Mapping[str, str]]) -> str:
    rows = ", ".join(
        f"({literal(name)}, {literal(owner)}, {literal(column_types(columns))})"
        for name, columns in tables.items()
    )
    return f"from (values {rows}) as listed({', '.join(LIST_COLUMNS)})"

"""What one export writes, and the list by which a target says which tables are oncomart's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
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
    columns: Mapping[str, Mapping[str, str]]  # the DuckDB type of each, by table

    def replaceable(self, listed: Iterable[Mapping[str, Any]]) -> dict[str, str]:
        """From the rows of a target's list: the column types of each table that is ours."""
        rows = list(listed)
        if any(row["workspace"] != self.owner for row in rows):
            raise InputError(
                f"{self.target} holds another workspace's export. Name another target, or remove "
                "that export first."
            )
        return {row["name"]: row["column_types"] for row in rows}

    def column_types(self, table: str) -> str:
        return "\n".join(f"{name} {kind}" for name, kind in self.columns[table].items())

    def with_list(self) -> "Cargo":
        """With the table that lists them all."""
        whole = replace(
            self, columns={**self.columns, LIST_TABLE: dict.fromkeys(LIST_COLUMNS, "VARCHAR")}
        )
        rows = ", ".join(
            f"({literal(name)}, {literal(self.owner)}, {literal(whole.column_types(name))})"
            for name in whole.columns
        )
        listing = f"from (values {rows}) as listed({', '.join(LIST_COLUMNS)})"
        return replace(whole, queries={**self.queries, LIST_TABLE: listing})

    def refuse_to_replace(self, names: Iterable[str]) -> None:
        if taken := sorted(names):
            raise InputError(
                f"{self.target} already holds {', '.join(taken[:5])}, which oncomart did not "
                "make. Nothing was changed. Rename it, or name another target."
            )

"""A release in the making, and the means to derive its own tables without redoing work."""

import json
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from pydantic import BaseModel

from oncomart import __version__, database
from oncomart.files import fingerprint
from oncomart.tables import Part, Table, identifier, literal
from oncomart.workspace import Workspace

MAX_PARTS = 32  # a history gains a part each night; past this they are merged

Columns = tuple[tuple[str, str], ...]


class Derived(BaseModel):
    """A table, what it was made from, and a digest of all else that it depends on."""

    table: Table
    source: Table = Table()
    stamp: str = ""
    deliveries: tuple[int, ...] = ()  # those that `source` covers, where it matters


@dataclass
class Draft:
    """`before` is stored with the last release and `after` with this one, so history is committed
    by the same atomic step that publishes it."""

    workspace: Workspace
    connection: database.Connection
    release_id: str
    as_of: date
    tables: Mapping[str, Table]
    before: dict[str, Derived]
    after: dict[str, Derived] = field(default_factory=dict)

    def rows(self, table: Table) -> str:
        """A `from` item."""
        return f"({table.select(self.workspace.root)})"

    def fetch(self, query: str) -> list[Any]:
        return self.connection.execute(query).fetchall()

    def records(self, query: str) -> list[dict[str, Any]]:
        return [row for (row,) in self.fetch(f"select found from ({query}) as found")]

    def write(self, query: str) -> Table:
        """Store a query's rows. An empty result has no part."""
        path = self.workspace.releases / "parts" / f"{secrets.token_hex(8)}.parquet"
        columns = tuple(database.columns_of(self.connection, query).items())
        written = database.write_parquet(self.connection, query, path)
        parts = (Part(path=self.workspace.relative(path)),) if written else ()
        return Table(parts=parts, columns=columns)

    def write_records(self, columns: Columns, records: Sequence[Mapping[str, Any]]) -> Table:
        if not records:
            return Table(columns=columns)
        content = literal(json.dumps(records, default=str))
        shape = literal(json.dumps([dict(columns)]))
        return self.write(f"select unnest(from_json({content}, {shape}), recursive := true)")

    def derive(self, name: str, depends_on: Sequence[Any], make: Callable[[], Table]) -> Table:
        """The last release's table of this name if nothing that it depends on has changed."""
        stamp = fingerprint(__version__, *depends_on)
        known = self.before.get(name)
        fresh = known if known and known.stamp == stamp else Derived(table=make(), stamp=stamp)
        self.after[name] = fresh
        return fresh.table


def appended_parts(before: Table, now: Table) -> tuple[Part, ...] | None:
    """What `now` adds to `before`, or None if it was rebuilt and has to be read whole."""
    count = len(before.parts)
    return now.parts[count:] if count and now.parts[:count] == before.parts else None


def unseen_rows(before: Table, now: Table) -> Table:
    added = appended_parts(before, now)
    return now if added is None else now.model_copy(update={"parts": added})


def stacked(columns: Columns, tables: Iterable[Table]) -> Table:
    return Table(parts=tuple(part for table in tables for part in table.parts), columns=columns)


def extended(draft: Draft, history: Table, query: str) -> Table:
    """A table with a query's rows added."""
    added = draft.write(f"select {typed(history.columns)} from ({query})")
    whole = stacked(history.columns, [history, added])
    return draft.write(f"from {draft.rows(whole)}") if len(whole.parts) > MAX_PARTS else whole


def typed(columns: Columns) -> str:
    """A select list of exactly these columns."""
    return ", ".join(f"{identifier(name)}::{kind} as {identifier(name)}" for name, kind in columns)

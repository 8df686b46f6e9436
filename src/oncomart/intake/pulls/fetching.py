"""A query's result as chunks of text, read in a transaction that cannot write.

Text is exact for decimals and 64-bit ids, and meets the same rules as a file's cells.
"""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy

from oncomart.errors import InputError
from oncomart.servers import connected

_ROWS = 100_000
_READ_ONLY = {
    "postgresql": (
        "set transaction isolation level repeatable read, read only",
        "set datestyle = iso",
        "set extra_float_digits = 3",
        "set client_encoding = utf8",
        "set jit = off",  # it would take longer to compile a cursor's spans than to count them
        "set idle_in_transaction_session_timeout = 0",
    ),
    "mysql": ("set session transaction read only",),
    "mariadb": ("set session transaction read only",),
    "oracle": ("set transaction read only",),
    "sqlite": ("pragma query_only = true",),
    "mssql": (),  # it has no such setting, but the transaction is never committed
}
_CHECKSUMS = {
    "postgresql": "hash_array(array[{}])",
    "oracle": "ora_hash({})",
    "mssql": "cast(checksum({}) as bigint)",
}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    # SQLite keeps whole numbers and fractions in one column, whose kind is that of its first.
    "int": lambda text: int(text) if text.lstrip("-").isdigit() else float(text),
    **{kind.__name__: kind for kind in (float, Decimal)},
    **{kind.__name__: kind.fromisoformat for kind in (date, datetime)},
}
_MARK = "\0"

Bound = tuple[str, str]  # a cell that was fetched, and the name of its kind


@dataclass(frozen=True)
class Fetched:
    """A chunk's columns are named by position, as a query's own names may repeat."""

    names: list[str]
    kinds: dict[int, type]  # of each column's values. Some are known only once they are read
    chunks: Iterator[pa.Table]

    def whole(self) -> pa.Table:
        return pa.concat_tables([_by_position(self.names).empty_table(), *self.chunks])


@contextmanager
def reading(url: str, folder: Path) -> Iterator["Session"]:
    """`folder` is where a relative path to an SQLite file starts."""
    options = {}
    if url.startswith("sqlite") and ":///" in url:
        options["creator"] = partial(_open_sqlite, url, folder)
    with connected(url, **options) as engine, engine.connect() as connection:
        for statement in (statements := _READ_ONLY[engine.dialect.name]):
            connection.exec_driver_sql(statement)
        if engine.dialect.driver != "psycopg" or not find_spec("adbc_driver_postgresql"):
            yield Session(connection)
            return
        from oncomart.intake.pulls.postgresql import arrow_cursor

        own: Any = connection.connection.driver_connection
        with arrow_cursor(own, statements) as cursor:
            yield Session(connection, cursor)


def _open_sqlite(url: str, folder: Path) -> Any:
    """SQLite would make a file that is not there."""
    path = folder / os.path.expandvars(url.partition(":///")[2].partition("?")[0])
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=30)
    connection.create_function("crc32", 1, lambda cell: zlib.crc32(repr(cell).encode()))
    return connection


@dataclass(frozen=True)
class Session:
    connection: sqlalchemy.Connection
    arrow: Any = None  # a cursor that fetches in Arrow, where there is a driver for that
    _bounds: dict[Bound, str] = field(default_factory=dict)

    def quote(self, name: str) -> str:
        dialect = self.connection.dialect
        quoted = dialect.identifier_preparer.quote_identifier(name)
        return quoted.replace("%%", "%") if "format" in dialect.paramstyle else quoted

    def columns_of(self, query: str) -> list[str]:
        """Under the database's own names."""
        return [column[0] for column in self._describe(query)]

    def checksum(self, cell: str) -> str:
        return _CHECKSUMS.get(self.connection.dialect.name, "crc32({})").format(cell)

    def mark(self, bound: Bound) -> str:
        """What stands for a value in a query."""
        if self.arrow:
            from psycopg.sql import quote

            return quote(bound[0])
        return _MARK + self._bounds.setdefault(bound, f"bound{len(self._bounds)}_")

    def fetch(self, query: str) -> Fetched:
        if self.arrow:
            return self._fetch_arrow(query)
        result = self.connection.execute(self._text(query), execution_options={"yield_per": _ROWS})
        names, kinds = list(result.keys()), dict[int, type]()

        def chunks() -> Iterator[pa.Table]:
            for rows in result.partitions(_ROWS):
                columns = list(zip(*rows, strict=True))
                for place, cells in enumerate(columns):
                    if (first := next((c for c in cells if c is not None), None)) is not None:
                        kinds.setdefault(place, type(first))
                yield pa.table(list(map(_as_text, columns)), schema=_by_position(names))

        return Fetched(names, kinds, chunks())

    def _text(self, query: str) -> sqlalchemy.TextClause:
        """A colon in the user's own SQL is no parameter."""
        values = {
            name: _FROM_TEXT.get(kind, str)(cell)
            for (cell, kind), name in self._bounds.items()
            if _MARK + name in query
        }
        return sqlalchemy.text(query.replace(":", r"\:").replace(_MARK, ":")).bindparams(**values)

    def _describe(self, query: str) -> Sequence[Any]:
        with self.connection.execute(
            self._text(f"select * from (\n{query}\n) q where 1 = 0")
        ) as result:
            return result.cursor.description or ()

    def _fetch_arrow(self, query: str) -> Fetched:
        from oncomart.intake.pulls.postgresql import KINDS, text_chunks

        columns = self._describe(query)
        names = [column.name for column in columns]
        kinds = {place: KINDS.get(column.type_code, str) for place, column in enumerate(columns)}
        return Fetched(names, kinds, text_chunks(self.arrow, query, _by_position(names)))


def _by_position(names: list[str]) -> pa.Schema:
    return pa.schema({str(place): pa.string() for place in range(len(names))})


def _as_text(cells: tuple[Any, ...]) -> pa.Array:
    return pa.array([cell if cell is None else _written(cell) for cell in cells], pa.string())


def _written(cell: Any) -> str:
    if isinstance(cell, Decimal):
        return format(cell, "f")
    if isinstance(cell, bytes):  # MySQL's bit, or SQL Server's row version
        return str(int.from_bytes(cell)) if len(cell) <= 8 else cell.hex()
    return str(cell)

"""A query's result as chunks of text, read in a transaction that cannot write.

Text is exact for decimals and 64-bit ids, and meets the same rules as a file's cells.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from io import BytesIO
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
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
    ),
    "mysql": ("set session transaction read only",),
    "mariadb": ("set session transaction read only",),
    "oracle": ("set transaction read only",),
    "sqlite": ("pragma query_only = true",),
    "mssql": (),  # it has no such setting, but the transaction is never committed
}
# By PostgreSQL's type id.
_KINDS: dict[int, type] = {
    **dict.fromkeys((20, 21, 23, 700, 701, 1700), Decimal),
    **dict.fromkeys((1114, 1184), datetime),
}
_FROM_TEXT: dict[type, Callable[[str], Any]] = {
    **{kind: kind for kind in (int, float, Decimal)},
    **{kind: kind.fromisoformat for kind in (date, datetime)},
}


@dataclass(frozen=True)
class Fetched:
    """A chunk's columns are named by position, as a query's own names may repeat."""

    names: list[str]
    kinds: dict[int, type]  # of each column's values. Some are known only once they are read
    chunks: Iterator[pa.Table]

    @property
    def schema(self) -> pa.Schema:
        return _by_position(self.names)


@contextmanager
def reading(url: str, folder: Path) -> Iterator["Session"]:
    """`folder` is where a relative path to an SQLite file starts."""
    options = {}
    if url.startswith("sqlite") and ":///" in url:
        options["creator"] = partial(_open_sqlite, url, folder)
    with connected(url, **options) as engine, engine.connect() as connection:
        for statement in _READ_ONLY[engine.dialect.name]:
            connection.exec_driver_sql(statement)
        yield Session(connection)


def _open_sqlite(url: str, folder: Path) -> Any:
    """SQLite would make a file that is not there."""
    path = folder / os.path.expandvars(url.partition(":///")[2].partition("?")[0])
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=30)


@dataclass(frozen=True)
class Session:
    connection: sqlalchemy.Connection

    def quote(self, name: str) -> str:
        dialect = self.connection.dialect
        quoted = dialect.identifier_preparer.quote_identifier(name)
        return quoted.replace("%%", "%") if "format" in dialect.paramstyle else quoted

    def columns_of(self, query: str) -> list[str]:
        """Under the database's own names."""
        with self.connection.execute(_text(f"select * from (\n{query}\n) q where 1 = 0")) as result:
            return [column[0] for column in result.cursor.description or ()]

    def fetch(self, query: str, value: tuple[str, type] | None = None) -> Fetched:
        """`value` is a cell that was fetched, with its kind. It stands for the query's last `?`."""
        head, _, tail = query.rpartition("?") if value else (query, "", "")
        if self.connection.dialect.driver == "psycopg":
            from psycopg.sql import quote

            return self._copy(f"{head}{quote(value[0])}{tail}" if value else query)
        statement = _text(head)
        if value:
            statement = _text(head, ":bound ", tail)
            statement = statement.bindparams(bound=_FROM_TEXT.get(value[1], str)(value[0]))
        result = self.connection.execute(statement, execution_options={"yield_per": _ROWS})
        names, kinds = list(result.keys()), dict[int, type]()

        def chunks() -> Iterator[pa.Table]:
            for rows in result.partitions(_ROWS):
                columns = list(zip(*rows, strict=True))
                for place, cells in enumerate(columns):
                    if (first := next((c for c in cells if c is not None), None)) is not None:
                        kinds.setdefault(place, type(first))
                yield pa.table(list(map(_as_text, columns)), schema=_by_position(names))

        return Fetched(names, kinds, chunks())

    def _copy(self, query: str) -> Fetched:
        """PostgreSQL writes CSV that Arrow parses, so no cell becomes a Python object."""
        from psycopg import pq

        server = self.connection.connection.driver_connection.pgconn  # type: ignore[union-attr]
        # With parameters, even none, a string can hold only one statement.
        shape = _checked(server.exec_params(f"select * from (\n{query}\n) q limit 0".encode(), []))
        names = [shape.fname(place).decode() for place in range(shape.nfields)]
        kinds = {place: _KINDS.get(shape.ftype(place), str) for place in range(shape.nfields)}
        schema = _by_position(names)

        def chunks() -> Iterator[pa.Table]:
            _checked(server.exec_params(f"copy (\n{query}\n) to stdout (format csv)".encode(), []))
            # The driver's own loop over these takes several times as long.
            lines = map(itemgetter(1), iter(partial(server.get_copy_data, 0), (-1, b"")))
            try:
                while block := b"".join(islice(lines, _ROWS)):
                    yield _parsed(block, schema)
                while result := server.get_result():
                    _checked(result)
            finally:
                if server.transaction_status == pq.TransactionStatus.ACTIVE:
                    self.connection.invalidate()  # it cannot roll back in the middle of a copy

        return Fetched(names, kinds, chunks())


def _checked(result: Any) -> Any:
    from psycopg import DatabaseError, DataError, pq

    if result.status != pq.ExecStatus.FATAL_ERROR:
        return result
    state = result.error_field(pq.DiagnosticField.SQLSTATE) or b""
    words = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or result.error_message
    is_about_a_row = state.startswith((b"22", b"23", b"P0"))
    raise (DataError if is_about_a_row else DatabaseError)(words.decode(errors="replace"))


def _parsed(block: bytes, schema: pa.Schema) -> pa.Table:
    return pyarrow.csv.read_csv(
        BytesIO(block),
        pyarrow.csv.ReadOptions(column_names=schema.names, block_size=len(block) + 1),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=schema, strings_can_be_null=True, null_values=[""]),
    )


def _by_position(names: list[str]) -> pa.Schema:
    return pa.schema({str(place): pa.string() for place in range(len(names))})


def _text(query: str, parameter: str = "", rest: str = "") -> sqlalchemy.TextClause:
    """A colon in the user's own SQL is no parameter."""
    return sqlalchemy.text(parameter.join(part.replace(":", r"\:") for part in (query, rest)))


def _as_text(cells: tuple[Any, ...]) -> pa.Array:
    return pa.array([cell if cell is None else _written(cell) for cell in cells], pa.string())


def _written(cell: Any) -> str:
    if isinstance(cell, Decimal):
        return format(cell, "f")
    if isinstance(cell, bytes):  # MySQL's bit, or SQL Server's row version
        return str(int.from_bytes(cell)) if len(cell) <= 8 else cell.hex()
    return str(cell)

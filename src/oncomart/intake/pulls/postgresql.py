"""PostgreSQL's rows straight into Arrow, through ADBC, so that no cell becomes a Python object."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from typing import Any

import psycopg
import pyarrow as pa
from adbc_driver_postgresql import StatementOptions, dbapi
from psycopg.conninfo import make_conninfo

# By PostgreSQL's type id. Any other is text.
KINDS: dict[int, type] = {
    **dict.fromkeys((20, 21, 23, 700, 701, 1700), Decimal),
    **dict.fromkeys((1114, 1184), datetime),
}
_CHUNK_BYTES = 8 << 20


@contextmanager
def arrow_cursor(beside: psycopg.Connection, statements: Sequence[str]) -> Iterator[Any]:
    """A second connection like the one given, after `statements`. It is never committed."""
    password = {"password": beside.info.password} if beside.info.password else {}
    address = make_conninfo(beside.info.dsn, **password)
    with _as_psycopg_errors(), dbapi.connect(address) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.executescript(statement)
        size = {StatementOptions.BATCH_SIZE_HINT_BYTES.value: str(_CHUNK_BYTES)}
        cursor.adbc_statement.set_options(**size)
        yield cursor


def text_chunks(cursor: Any, query: str, schema: pa.Schema) -> Iterator[pa.Table]:
    """The server writes each value as text, so every type is exact, and in the server's zone."""
    names = [f"c{place}" for place in schema.names]
    cells = ", ".join(f"{name}::text" for name in names)
    with _as_psycopg_errors(OSError, pa.ArrowException):
        cursor.execute(f"select {cells} from (\n{query}\n) q({', '.join(names)})")
        for batch in cursor.fetch_record_batch():
            yield pa.table(batch.columns, schema=schema)


@contextmanager
def _as_psycopg_errors(*others: type[Exception]) -> Iterator[None]:
    """Which `servers.connected` reports. The server's words may quote a row, from the first
    quotation mark or colon on."""
    try:
        yield
    except (dbapi.Error, *others) as error:
        said = re.search(r"(?:ERROR|FATAL):  ([^:\"'\n]*)", str(error))
        cause = said[1].strip() if said else "the connection was lost"
        raise psycopg.OperationalError(f"the result broke off: {cause}") from None

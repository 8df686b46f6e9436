"""Exports to a database server.

Rows are deleted and inserted in one transaction. Unlike a swap of tables, that blocks no reader,
is right for one who holds a snapshot, and keeps the grants and views on each table.
"""

import re
from collections.abc import Iterator, Mapping
from io import BytesIO
from typing import Any

import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa

from oncomart.release.exports.cargo import LIST_COLUMNS, LIST_TABLE, Cargo
from oncomart.servers import connected
from oncomart.tables import identifier

_ROWS_AT_ONCE = 50_000
_TEXT = (
    sa.UnicodeText().with_variant(sa.Unicode(4000), "oracle").with_variant(sa.Unicode(), "mssql")
)
_TYPES: list[tuple[str, str, sa.types.TypeEngine[Any]]] = [
    # A pattern of DuckDB's types, the type that they are sent as, and the server's.
    ("BOOLEAN", "boolean", sa.Boolean()),
    ("(U?(TINY|SMALL)INT|U?INTEGER|BIGINT)", "bigint", sa.BigInteger()),
    ("(UBIGINT|U?HUGEINT)", "decimal(38, 0)", sa.Numeric(38, 0)),
    (r"(FLOAT|DOUBLE|DECIMAL\(.*\))", "double", sa.Double()),
    ("DATE", "date", sa.Date()),
    (r"TIMESTAMP[\w ]*", "timestamp", sa.DateTime()),
    (".*", "varchar", _TEXT),
]


def write_to_server(cargo: Cargo, url: str, schema: str | None) -> None:
    with connected(url) as engine, engine.begin() as server:
        if server.dialect.name == "sqlite":  # its driver would commit each change of a table
            server.exec_driver_sql("pragma secure_delete = on")
            server.exec_driver_sql("begin immediate")
        tables = {name: _table(name, columns, schema) for name, columns in cargo.columns.items()}
        _prepare(server, cargo, tables)
        for name, table in tables.items():
            server.execute(table.delete())
            _insert(server, table, _batches(cargo, name))


def _table(name: str, columns: Mapping[str, str], schema: str | None) -> sa.Table:
    return sa.Table(
        name.replace(".", "_").lower(),
        sa.MetaData(schema=schema),
        *(sa.Column(column, _type(kind)[1]) for column, kind in columns.items()),
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
    )


def _type(kind: str) -> tuple[str, sa.types.TypeEngine[Any]]:
    return next((sent, own) for pattern, sent, own in _TYPES if re.fullmatch(pattern, kind, re.S))


def _prepare(server: sa.Connection, cargo: Cargo, tables: dict[str, sa.Table]) -> None:
    """Give the target exactly these tables. MySQL and Oracle commit each such change, so a table
    is listed as ours before it is made, and no row is touched until all are made."""
    listing, inspector = tables[LIST_TABLE], sa.inspect(server)
    schema = listing.schema
    if schema and not inspector.has_schema(schema):
        server.execute(sa.schema.CreateSchema(schema))
    present = {*inspector.get_table_names(schema), *inspector.get_view_names(schema)}
    ours: dict[str, str] = {}
    if listing.name in present:
        found = {column["name"] for column in inspector.get_columns(listing.name, schema)}
        cargo.refuse_to_replace([] if found == set(LIST_COLUMNS) else [listing.name])
        ours = cargo.replaceable(server.execute(listing.select()).mappings())  # type: ignore[arg-type]
    new = [name for name in tables if name not in ours]
    cargo.refuse_to_replace({tables[name].name for name in new} & present - {listing.name})
    listing.create(server, checkfirst=True)
    for name in new:
        server.execute(listing.insert().values((name, cargo.owner, cargo.column_types(name))))
    for name in ours.keys() - tables.keys():
        _table(name, {}, schema).drop(server, checkfirst=True)
    for name, table in tables.items():
        if name == LIST_TABLE:
            continue
        if table.name not in present:
            table.create(server)
        elif ours[name] != cargo.column_types(name):
            kept = set(ours[name].split("\n")) <= set(cargo.column_types(name).split("\n"))
            _reshape(server, table, only_adds=kept)


def _reshape(server: sa.Connection, table: sa.Table, *, only_adds: bool) -> None:
    if not only_adds:
        table.drop(server)
        table.create(server)
        return
    has = {column["name"] for column in sa.inspect(server).get_columns(table.name, table.schema)}
    name = server.dialect.identifier_preparer.format_table(table)
    for column in table.columns:
        if column.name not in has:
            added = sa.schema.CreateColumn(column).compile(dialect=server.dialect)
            server.exec_driver_sql(f"alter table {name} add {added}", ())


def _batches(cargo: Cargo, name: str) -> Iterator[pa.RecordBatch]:
    cells = []
    for column, kind in cargo.columns[name].items():
        cell, sent = identifier(column), _type(kind)[0]
        value = f"{cell}::{sent}"
        if sent == "double":  # most servers have no infinity
            value = f"case when isfinite({value}) then {value} end"
        cells.append(f"{value} as {cell}")
    query = f"select {', '.join(cells)} from ({cargo.queries[name]})"
    return iter(cargo.connection.sql(query).to_arrow_reader(_ROWS_AT_ONCE))


def _insert(server: sa.Connection, table: sa.Table, batches: Iterator[pa.RecordBatch]) -> None:
    if server.dialect.driver != "psycopg":
        for batch in batches:
            server.execute(table.insert(), batch.to_pylist())
        return
    quoted = server.dialect.identifier_preparer
    names = ", ".join(quoted.quote(column.name) for column in table.columns)
    statement = f"copy {quoted.format_table(table)} ({names}) from stdin (format csv)"
    cursor: Any = server.connection.cursor()
    with cursor.copy(statement.replace("%%", "%")) as copy:
        for batch in batches:
            text = BytesIO()
            pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
            copy.write(text.getbuffer())

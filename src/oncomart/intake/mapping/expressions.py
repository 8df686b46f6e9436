"""A mapping's `sql` and `where`: one scalar expression over the file's text columns."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.database import Connection, DatabaseError, connect
from oncomart.errors import InputError
from oncomart.intake.mapping.headers import find_header
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.read.stream import encoded, plain, whole
from oncomart.intake.read.vocabulary import NOT_KNOWN
from oncomart.tables import identifier

_NOT_SCALAR = {"SUBQUERY", "WINDOW", "STAR", "PARAMETER", "POSITIONAL_REFERENCE", "DEFAULT"}
_CLOCK_OR_SYSTEM = re.compile(
    r"now|today|ago|local(time|timestamp)|(get_)?current_\w+|transaction_timestamp|getvariable"
    r"|getenv|txid_current|pg_\w+"
)
_CALENDAR_YEARS = re.compile(r"date_?diff\s*\(\s*'(y|yrs?|years?)'", re.IGNORECASE)


@dataclass(frozen=True)
class Expression:
    connection: Connection
    setting: str
    sql: str
    kind: str
    headers: dict[str, str]  # by the name that the expression uses
    decimal_comma: bool

    def evaluate(self, chunk: pa.Table) -> tuple[pa.Array, pa.Array]:
        """Each row's result, and whether the expression failed on that row."""
        # An empty cell is null however it is spelt, unless the expression names that spelling.
        empty = pa.array([w for w in NOT_KNOWN if not w or f"'{w}'" not in self.sql.lower()])
        cells = {name: self._cleaned(chunk[header], empty) for name, header in self.headers.items()}
        self.connection.register("file", pa.table(cells or {"nothing": pa.nulls(len(chunk))}))
        try:
            result = whole(self.connection.sql(self._query()).to_arrow_table()[0])
        except DatabaseError as error:
            # DuckDB's message could quote a cell.
            raise InputError(f"{self.setting}: cannot be run ({type(error).__name__})") from None
        return result.flatten()[0], result.is_null()

    def _cleaned(self, cells: pa.ChunkedArray, empty: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(cells.type):
            cells = encoded(cells)
            return self._cleaned(cells.dictionary, empty).take(cells.indices)
        text = pc.utf8_trim_whitespace(plain(cells))
        if self.decimal_comma:
            text = pc.replace_substring_regex(text, r"^([-+]?\d{1,3})\.(\d{3}(,\d+)?)$", r"\1\2")
            text = pc.replace_substring_regex(text, r"^([-+]?\d*),(\d+)$", r"\1.\2")
        return pc.if_else(pc.is_in(pc.utf8_lower(text), empty), None, text)

    def _query(self) -> str:
        return f"select try({{'result': cast((\n{self.sql}\n) as {self.kind})}}) from file"


def compile_mapping(mapping: Mapping, headers: Sequence[str]) -> dict[str, Expression]:
    """Each `sql` by its column's name, and `where` by the empty name."""
    sandbox = connect()
    sandbox.execute(
        "set memory_limit = '500MB'; set enable_external_access = false; "
        "set python_enable_replacements = false; set lock_configuration = true"
    )
    compiled = partial(_compiled, sandbox, headers, mapping.decimal == ",")
    found = {
        name: compiled(f"the sql of {name}", entry.sql, "varchar")
        for name, entry in mapping.columns.items()
        if entry.sql
    }
    if mapping.where:
        found[""] = compiled("the mapping's where", mapping.where, "boolean")
    return found


def _compiled(
    connection: Connection, headers: Sequence[str], commas: bool, setting: str, sql: str, kind: str
) -> Expression:
    """Check an expression before any row is read, when DuckDB's messages can quote none."""
    nodes = list(_walk(_parse(connection, setting, sql)))
    lambda_names = {
        name
        for node in nodes
        if node.get("class") == "LAMBDA"
        for part in _walk(node["lhs"])
        for name in part.get("column_names", ())
    }
    used = {}
    for node in nodes:
        if node.get("class") in _NOT_SCALAR:
            hint = ". To number the rows, write `row_number: true`" * ("row_number" in sql.lower())
            raise InputError(
                f"{setting}: must be one scalar expression, with no subquery or window{hint}"
            )
        name = node["column_names"][0] if "column_names" in node else None
        header = find_header(headers, name) if name else None
        if _CLOCK_OR_SYSTEM.fullmatch(node.get("function_name") or (not header and name) or ""):
            raise InputError(f"{setting}: may depend on the row alone, not on the clock or system")
        if name and header:
            used[name.lower()] = header
        elif name and name not in lambda_names:
            raise InputError(f"{setting}: the file has no column {name}")
    if re.search(r"[ _]age(_|$)", setting) and _CALENDAR_YEARS.search(sql):
        raise InputError(
            f"{setting}: date_diff counts New Year's Days, so it makes half of all ages a year "
            "too high. Write `years_between: [birth column, exam column]`."
        )
    expression = Expression(connection, setting, sql, kind, used, commas)
    columns = ", ".join(f"null::varchar as {identifier(name)}" for name in used or ["nothing"])
    try:
        no_rows = f"with file as (select {columns} limit 0) "
        if connection.execute(no_rows + expression._query()).fetchall():
            raise InputError(f"{setting}: must be about one row, not a summary of many")
    except DatabaseError as error:
        hint = ""
        if "VARCHAR" in str(error):
            hint = " Every column is text: write `cast(name as double)` for a number."
        raise InputError(f"{setting}: {str(error).splitlines()[0]}{hint}") from None
    return expression


def _parse(connection: Connection, setting: str, sql: str) -> Any:
    def tree_of(query: str) -> Any:
        return json.loads(
            connection.execute("select json_serialize_sql(?)", [query]).fetchall()[0][0]
        )

    try:
        # Whatever parses both bare and in brackets cannot reach outside the brackets.
        trees = [tree_of(f"select {sql}"), tree_of(f"select cast((\n{sql}\n) as varchar)")]
    except (RecursionError, DatabaseError):
        raise InputError(f"{setting}: is nested too deeply") from None
    for tree in trees:
        if tree["error"]:
            raise InputError(f"{setting}: must be one scalar expression: {tree['error_message']}")
    if len(trees[0]["statements"][0]["node"].get("select_list", ())) != 1:
        raise InputError(f"{setting}: must be one scalar expression")
    return trees[1]


def _walk(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting.extend(node.values())
        elif isinstance(node, list):
            waiting.extend(node)

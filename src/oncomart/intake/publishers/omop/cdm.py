"""Reading a CDM's tables, wherever they are kept, in the columns of the linked sources."""

from collections.abc import Callable, Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.ids import SYNTHETIC_PREFIX
from oncomart.database import Connection
from oncomart.errors import InputError
from oncomart.intake.publishers import OMOP
from oncomart.intake.publishers.omop.cdm_queries import LOOKUPS, MACROS, TABLES, CdmTable
from oncomart.intake.publishers.recoding import SYNTHETIC_FIELD, Headers
from oncomart.intake.read.stream import (
    FILTERED,
    LINE,
    PROBLEM,
    Stream,
    mark_filtered,
    mark_problem,
    marks_of,
    plain,
)
from oncomart.intake.read.vocabulary import Spelling

# How databases' own exports write a null.
_NULLS = ["", "NULL", "null", r"\N", "NA"]
# The columns that are worked out, and the table's column whose spelling each keeps.
_SPELT_AS = {"value": "value_as_number"}


class Cdm:
    """`open_table` gives a table by its lower-case name, or None if there is no such table."""

    def __init__(self, connection: Connection, open_table: Callable[[str], Stream | None]) -> None:
        self._connection, self._open_table = connection, open_table
        self._looked_up: set[str] = set()
        connection.execute(MACROS)

    def stream(self, name: str) -> Stream:
        """One of `TABLES` that the CDM has, a row for each of its own, with its line numbers."""
        table, stream = TABLES[name], self._open_table(name)
        assert stream
        for lookup in table.lookups:
            self._look_up(lookup)
        headers = _headers(stream, name, table)
        copied = {column: own for column, own in table.copied.items() if headers[own]}
        self._connection.register("rows", _cells(None, headers))
        made = [c for c in self._connection.sql(table.query).columns if not c.startswith("_")]

        def read(_: Collection[str]) -> Iterator[pa.Table]:
            for chunk in stream.read([*filter(None, headers.values())]):
                yield self._convert(table, chunk, _cells(chunk, headers), copied, made)

        spellings = {
            column: stream.spellings.get(headers.get(own) or "", Spelling())
            for column, own in (copied | _SPELT_AS).items()
        }
        # The code's system is known, so a short code has not lost its zeros.
        spellings["code"] = Spelling(zeros_kept=True)
        return Stream(stream.file, (*copied, *made), read, spellings, format=OMOP)

    def _convert(
        self,
        table: CdmTable,
        chunk: pa.Table,
        cells: pa.Table,
        copied: dict[str, str],
        made: list[str],
    ) -> pa.Table:
        self._connection.register("rows", cells)
        found = self._connection.sql(f"from ({table.query}) order by {LINE}").to_arrow_table()
        columns = {column: cells[own] for column, own in copied.items()}
        for column in {"patient_id", "record_id"} & columns.keys():
            marked = pc.binary_join_element_wise(SYNTHETIC_PREFIX, columns[column], "")
            is_synthetic = pc.equal(cells[SYNTHETIC_FIELD], "SYN").fill_null(False)
            columns[column] = pc.if_else(is_synthetic, marked, columns[column])
        rows = pa.table(columns | {name: plain(found[name]) for name in made} | marks_of(chunk))
        if FILTERED in found.column_names:
            rows = mark_filtered(rows, found[FILTERED].combine_chunks())
        if PROBLEM in found.column_names:
            problems = plain(found[PROBLEM])
            for problem in problems.drop_null().unique().to_pylist():
                rows = mark_problem(rows, pc.equal(problems, problem), None, problem)
        return rows

    def _look_up(self, name: str) -> None:
        """Load a table that others join, once. One that the CDM lacks is empty."""
        if name in self._looked_up:
            return
        table, stream, connection = LOOKUPS[name], self._open_table(name), self._connection
        headers = _headers(stream, name, table)
        connection.register("chunk", _cells(None, headers))
        connection.execute("create or replace table looked_up as from chunk")
        for chunk in stream.read([*filter(None, headers.values())]) if stream else ():
            has_faults = name != "concept" and PROBLEM in chunk.column_names
            if stream and has_faults and (lines := chunk[LINE].filter(chunk[PROBLEM].is_valid())):
                raise InputError(f"{stream.file.name}, line {lines[0]}: cannot be split into cells")
            connection.register("chunk", _cells(chunk, headers))
            connection.execute("insert into looked_up from chunk")
        rows = "with rows as (from looked_up)"
        connection.execute(
            f"create table {name} as {rows} from ({table.query}); drop table looked_up"
        )
        self._looked_up.add(name)


def _headers(stream: Stream | None, name: str, table: CdmTable) -> dict[str, str | None]:
    """Each column that the table's query reads, with its header if the site fills it."""
    names = (*table.required, *table.optional, SYNTHETIC_FIELD)
    if stream is None:
        return dict.fromkeys(names)
    header_of = Headers(stream)
    if lacking := [column for column in table.required if not header_of(column)]:
        raise InputError(f"{stream.file.name}: OMOP's {name} table needs {', '.join(lacking)}")
    return {column: header_of(column) for column in names}


def _cells(chunk: pa.Table | None, headers: dict[str, str | None]) -> pa.Table:
    """Text under the CDM's names, with each row's position in place of its line."""
    size = len(chunk) if chunk else 0
    columns = {LINE: pa.arange(0, size)}
    for column, header in headers.items():
        cells = plain(chunk[header]) if chunk and header else pa.nulls(size, pa.string())
        columns[column] = pc.if_else(pc.is_in(cells, pa.array(_NULLS)), None, cells)
    return pa.table(columns)

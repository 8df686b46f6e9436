"""Judging rows against a contract. Each distinct value is read and checked only once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts import schema
from oncomart.contracts.contract import Column, Contract
from oncomart.contracts.ids import PATIENT
from oncomart.intake.parse.cell_reader import CellReader
from oncomart.intake.parse.numerals import BOUNDS
from oncomart.intake.parse.values import read_values
from oncomart.intake.read.stream import (
    FILTERED,
    LINE,
    PROBLEM,
    PROBLEM_COLUMN,
    Stream,
    encoded,
    lines_of,
    plain,
    whole,
    with_values,
)
from oncomart.intake.read.vocabulary import Spelling

_REMEMBERED_VALUES = 100_000
REASONS = pa.schema(
    {"line": pa.int64(), "column_name": pa.string(), "reason": pa.string(), "action": pa.string()}
)


@dataclass(frozen=True)
class Judged:
    loaded: pa.Table  # typed, with `_line`
    quarantined: pa.Table  # text, as it came
    reasons: pa.Table
    filtered: int


class _ValueJudge:
    """Reads texts, has pandera check the values, and remembers the verdicts."""

    def __init__(self, reader: CellReader) -> None:
        self._reader = reader
        self._texts = pa.array([], pa.string())
        self._verdicts: pa.Table | None = None

    @cached_property
    def _schema(self) -> "schema.pandera.Column":
        return schema.column_schema(self._reader.column)

    def judge(self, texts: pa.StringArray) -> pa.Table:
        verdicts = read_values(self._reader, texts)
        broken = schema.reasons(self._schema, pl.Series(whole(verdicts["value"])))
        if broken.null_count() == len(broken):
            return verdicts
        reason = pc.coalesce(whole(verdicts["reason"]), plain(broken.to_arrow()))
        kept = {
            name: pc.if_else(reason.is_null(), verdicts[name], None)
            for name in verdicts.column_names
        }
        return pa.table(kept | {"reason": reason})

    def recall(self, distinct: pa.StringArray) -> pa.Table:
        if self._verdicts is None or len(self._texts) > _REMEMBERED_VALUES:
            self._texts, self._verdicts = distinct, self.judge(distinct)
            return self._verdicts
        places = pc.index_in(distinct, self._texts)
        if places.null_count:
            new = distinct.filter(places.is_null())
            self._verdicts = pa.concat_tables([self._verdicts, self.judge(new)]).combine_chunks()
            self._texts = pa.concat_arrays([self._texts, new])
            places = pc.index_in(distinct, self._texts)
        return self._verdicts.take(places)


class Judge:
    def __init__(self, stream: Stream, contract: Contract, *, surveyed: bool) -> None:
        self._contract = contract
        columns = contract.columns.values()
        self.columns = tuple(
            c.name for c in columns if c.name in stream.columns or c.derived_from in stream.columns
        )
        # Columns with the same rules, such as dx1 to dx40, share their verdicts.
        shared: dict[str, _ValueJudge] = {}
        self._judges = {}
        for name in stream.columns:
            column, spelling = contract.columns[name], stream.spellings.get(name, Spelling())
            if column.qualifier_of:
                column = column.model_copy(update={"values": BOUNDS})
            bounds = any(c.qualifier_of == name for c in columns)
            dates = any(c.date_flag_of == name for c in columns)
            reader = CellReader(column, spelling, surveyed, bounds, dates)
            rules = repr((column.model_dump(exclude={"name"}), spelling, bounds, dates))
            self._judges[name] = shared.setdefault(rules, _ValueJudge(reader))

    def judge(self, chunk: pa.Table) -> Judged:
        rows = len(chunk)
        if FILTERED in chunk.column_names:
            chunk = _without(chunk, pc.fill_null(chunk[FILTERED], False))
        filtered = rows - len(chunk)
        set_aside, reasons = chunk.slice(0, 0), [REASONS.empty_table()]
        if PROBLEM in chunk.column_names:
            has_problem = chunk[PROBLEM].is_valid()
            set_aside, chunk = chunk.filter(has_problem), _without(chunk, has_problem)
            at_fault = set_aside[PROBLEM_COLUMN] if PROBLEM_COLUMN in chunk.column_names else None
            reasons.append(_reasons(set_aside[LINE], at_fault, set_aside[PROBLEM], "quarantined"))

        typed: dict[str, pa.Array] = {}
        # A column whose unit depends on another comes after it.
        in_order = sorted(self._judges, key=lambda name: bool(self._contract.columns[name].units))
        faults = {name: self._judge_column(name, chunk[name], typed) for name in in_order}
        rejected = np.zeros(len(chunk), bool)
        for action, rule in (("quarantined", "quarantine"), ("blanked", "blank")):
            for name, why in faults.items():
                if why is not None and self._contract.columns[name].on_invalid == rule:
                    bad = np.asarray(why.is_valid())
                    if action == "quarantined":
                        rejected |= bad
                        lines = chunk[LINE]
                    else:
                        bad, lines = bad & ~rejected, lines_of(chunk, name)
                    reasons.append(_reasons(lines.filter(bad), name, why.filter(bad), action))

        loaded = pa.table({**{name: typed[name] for name in self.columns}, LINE: chunk[LINE]})
        if rejected.any():
            loaded = loaded.filter(~rejected)
            set_aside = pa.concat_tables([set_aside, chunk.filter(rejected)])
        return Judged(loaded, set_aside, pa.concat_tables(reasons).sort_by("line"), filtered)

    def _judge_column(
        self, name: str, cells: pa.ChunkedArray, typed: dict[str, pa.Array]
    ) -> pa.Array | None:
        """Add the column and those derived from it to `typed`; return each row's fault, if any."""
        column = self._contract.columns[name]
        is_text = column.data_type == "varchar"
        if column.required and cells.null_count:
            cells = pc.fill_null(plain(cells), "")
        if is_text and (column.identifies or name in (self._contract.key[0], PATIENT)):
            # Never as a dictionary, which would keep the ids of rows that are left out.
            verdicts = self._judges[name].judge(pc.fill_null(plain(cells), ""))
            typed[name] = whole(verdicts["value"])
            return whole(verdicts["reason"]) if verdicts["reason"].null_count < len(cells) else None

        cells = encoded(cells)
        verdicts = self._judges[name].recall(cells.dictionary)

        def spread(field: str) -> pa.Array:
            values = whole(verdicts[field])
            if values.type == pa.string():
                return with_values(cells, values)
            return values.take(cells.indices)

        _merge(typed, name, spread("value"))
        for other in self._contract.columns.values():
            if other.derived_from == name:
                _merge(typed, other.name, spread("qualifier" if other.qualifier_of else "is_date"))
        why = spread("reason") if verdicts["reason"].null_count < len(verdicts) else None
        kinds = typed.get(self._contract.compare_by or "")
        if column.units and kinds is not None and verdicts["unit"].null_count < len(verdicts):
            wrong = _in_another_unit(column, encoded(kinds), spread("unit"))
            typed[name] = pc.if_else(wrong.is_null(), typed[name], None)
            why = wrong if why is None else pc.coalesce(plain(why), wrong)
        return why


def _in_another_unit(column: Column, kinds: pa.DictionaryArray, units: pa.Array) -> pa.Array:
    """The fault of each row, such as a PSA in the unit of CA-125."""
    own = pa.array(map(column.units.get, kinds.dictionary.to_pylist()), pa.string())
    wanted = own.take(kinds.indices)
    wrong = pc.if_else(pc.not_equal(wanted, plain(units)), wanted, None)
    return pc.binary_join_element_wise("not a number in ", wrong, "")


def _merge(typed: dict[str, pa.Array], name: str, values: pa.Array) -> None:
    """A file may give a qualifier or date flag in its own column as well as in the cell."""
    if name not in typed:
        typed[name] = values
    elif values.type == pa.bool_():
        typed[name] = pc.coalesce(pc.or_(typed[name], values), typed[name], values)
    else:
        typed[name] = encoded(pc.coalesce(plain(typed[name]), plain(values)))


def _without(chunk: pa.Table, rows: pa.ChunkedArray) -> pa.Table:
    return chunk.filter(pc.invert(rows)) if pc.any(rows).as_py() else chunk


def _reasons(
    lines: pa.Array, column: pa.Array | str | None, why: pa.Array, action: str
) -> pa.Table:
    def repeated(text: str | None) -> pa.Array:
        return pa.repeat(pa.scalar(text, pa.string()), len(lines))

    names = repeated(column) if isinstance(column, str | None) else plain(column)
    return pa.table([whole(lines), names, plain(why), repeated(action)], schema=REASONS)

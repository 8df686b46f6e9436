"""Applying a mapping: from a file's columns to a contract's, still as text."""

import difflib
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Column, Contract
from oncomart.contracts.units import conversion
from oncomart.errors import InputError
from oncomart.intake.mapping.cell_units import with_units_apart
from oncomart.intake.mapping.code_replacement import (
    all_labels,
    labels_in_use,
    mapped_codes,
    prefixed,
    recoded,
)
from oncomart.intake.mapping.companion_columns import Companions, UnitColumn, with_hispanic_origin
from oncomart.intake.mapping.headers import find_header, match_headers, split_unit
from oncomart.intake.mapping.mapping_file import ColumnEntry, Mapping
from oncomart.intake.read.grids.header_rows import unit_of_label
from oncomart.intake.read.stream import (
    ORIGINAL,
    Stream,
    mark_filtered,
    mark_problem,
    marks_of,
    plain,
    row_ids,
    with_column,
)
from oncomart.intake.read.vocabulary import DATE_PAIR, Spelling

if TYPE_CHECKING:
    from oncomart.intake.mapping.expressions import Expression

BY_ROW_NUMBER = "the file's hash and the line"
RECODED = "recoded "  # begins the header of a column that a publisher's rule has made


@dataclass(frozen=True)
class _Origin:
    """How one contract column is made."""

    entry: ColumnEntry
    headers: tuple[str, ...] = ()
    expression: "Expression | None" = None
    codes: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    units: UnitColumn | None = None
    ethnicity: str | None = None

    @property
    def copied(self) -> str | None:
        """The header, if the column is one of the file's as it stands."""
        return self.headers[0] if len(self.headers) == 1 and not self.expression else None

    @property
    def unscaled(self) -> str | None:
        """The header, if the values are still in the file's own terms: no rule or sum made them."""
        computes = self.expression and re.search(r"[*/]|\b(pow|power|exp)\b", self.expression.sql)
        is_own = len(self.headers) == 1 and not self.headers[0].startswith(RECODED)
        return self.headers[0] if is_own and not computes else None

    @property
    def companions(self) -> list[str]:
        return list(filter(None, (self.units.header if self.units else None, self.ethnicity)))

    def describe(self) -> str:
        if self.entry.constant is not None:
            return f"constant {self.entry.constant}"
        if self.entry.row_number:
            return BY_ROW_NUMBER
        if self.expression:
            return "sql"
        return " with ".join([" to ".join(self.headers), *self.companions])


def apply_mapping(
    stream: Stream, contract: Contract, mapping: Mapping, *, keep_originals: bool = False
) -> Stream:
    """`keep_originals` carries the cells that were read along, to be exported for repair."""
    try:
        origins, where = _plan(stream, contract, mapping)
        origins = _with_companions(stream, contract, origins, mapping)
    except InputError as error:
        raise InputError(f"{stream.file.name}: {error}") from None
    used = {
        header for origin in origins.values() for header in (*origin.headers, *origin.companions)
    }
    used.update(where.headers.values() if where else ())
    labels = {origin.headers[0]: origin.labels for origin in origins.values() if origin.labels}
    labels |= {h: all_labels(stream, h) for origin in origins.values() for h in origin.companions}

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        for chunk in stream.read(used):
            mapped = pa.table(marks_of(chunk))
            if where:
                keep, failed = where.evaluate(chunk)
                mapped = mark_problem(mapped, failed, None, "the mapping's `where` fails on it")
                mapped = mark_filtered(mapped, pc.invert(pc.fill_null(keep, False)))
            for name in (name for name in origins if name in wanted):
                origin = origins[name]
                if origin.expression:
                    cells, failed = origin.expression.evaluate(chunk)
                    mapped = mark_problem(mapped, failed, name, "the mapping's `sql` fails on it")
                else:
                    cells = _cells(stream, origin, chunk)
                cells = _finished(stream, origin, contract.columns[name], cells, chunk)
                mapped = with_column(mapped, name, cells)
            for header in (h for h in stream.columns if h in used) if keep_originals else ():
                cells = recoded(chunk[header], labels.get(header, {}))
                mapped = mapped.append_column(ORIGINAL + header, cells)
            yield mapped

    constants = {n: o.entry.constant for n, o in origins.items() if o.entry.constant is not None}
    result = Stream(
        stream.file,
        tuple(origins),
        read,
        spellings={
            n: _spelling(stream, mapping, o, contract.columns[n]) for n, o in origins.items()
        },
        origins={name: origin.describe() for name, origin in origins.items()},
        constants={**stream.constants, **constants},
        format=stream.format,
        ignored=tuple(header for header in stream.columns if header not in used),
    )
    for column in contract.columns.values():
        if column.unit_of and column.unit_of in origins:
            result = with_units_apart(result, column.unit_of, column.name)
    return result


def _plan(
    stream: Stream, contract: Contract, mapping: Mapping
) -> tuple[dict[str, _Origin], "Expression | None"]:
    for name in mapping.columns:
        if name not in contract.columns:
            hint = _nearest(name, list(contract.columns))
            raise InputError(f"the mapping names {name}, which {contract.name} lacks.{hint}")
    compiled = _compile(stream, mapping)
    settled = {name for name, entry in mapping.columns.items() if entry.has_source}
    # A header that the mapping gives to one column is no alias of another.
    taken = {find_header(stream.columns, e.header) for e in mapping.columns.values() if e.header}
    free = [h for h in stream.columns if h not in taken or h in contract.columns]
    matched = match_headers(free, contract, settled)
    origins = {}
    for name, column in contract.columns.items():
        entry = mapping.columns.get(name, ColumnEntry())
        if entry.ignore or (name not in mapping.columns and name not in matched):
            continue
        if entry.unit and not conversion(entry.unit, column.own_units):
            own = f"is in {column.unit}" if column.unit else "has no unit"
            raise InputError(f"{name} {own}, so the mapping's unit {entry.unit} does not convert.")
        headers: Sequence[str] = ()
        if expression := compiled.get(name):
            headers = list(expression.headers.values())
        elif entry.constant is None and not entry.row_number:
            wanted = entry.years_between or [entry.header or matched.get(name, name)]
            headers = [_existing(stream, name, header) for header in wanted]
        labels = stream.value_labels.get(headers[0], {}) if headers and not entry.sql else {}
        codes = mapped_codes(entry, mapping)
        labels = labels_in_use(column, labels, codes)
        origins[name] = _Origin(entry, tuple(headers), expression, codes, labels)
    return origins, compiled.get("")


def _compile(stream: Stream, mapping: Mapping) -> dict[str, "Expression"]:
    if not (mapping.where or any(entry.sql for entry in mapping.columns.values())):
        return {}
    from oncomart.intake.mapping.expressions import compile_mapping  # it loads DuckDB

    return compile_mapping(mapping, stream.columns)


def _existing(stream: Stream, name: str, wanted: str) -> str:
    header = find_header(stream.columns, wanted)
    if header is None:
        hint = _nearest(wanted, stream.columns)
        raise InputError(f"the mapping takes {name} from `{wanted}`, which the file lacks.{hint}")
    return header


def _nearest(name: str, names: Sequence[str]) -> str:
    return "".join(f" Is it `{near}`?" for near in difflib.get_close_matches(name, names, 1, 0.75))


def _cells(stream: Stream, origin: _Origin, chunk: pa.Table) -> pa.Array:
    if origin.entry.row_number:
        return row_ids(stream.file, chunk)
    if origin.entry.constant is not None:
        first = np.zeros(len(chunk), np.int32)
        return pa.DictionaryArray.from_arrays(first, pa.array([origin.entry.constant]))
    if origin.entry.years_between:
        return pc.binary_join_element_wise(*(plain(chunk[h]) for h in origin.headers), DATE_PAIR)
    return recoded(chunk[origin.headers[0]], origin.labels)


def _finished(
    stream: Stream, origin: _Origin, column: Column, cells: pa.Array, chunk: pa.Table
) -> pa.Array:
    cells = recoded(cells, origin.codes)
    if origin.units:
        cells = origin.units.attach(cells, chunk, column)
    if header := origin.ethnicity:
        cells = with_hispanic_origin(
            cells, recoded(chunk[header], all_labels(stream, header)), header
        )
    return prefixed(cells, origin.entry.prefix) if origin.entry.prefix else cells


def _with_companions(
    stream: Stream, contract: Contract, origins: dict[str, _Origin], mapping: Mapping
) -> dict[str, _Origin]:
    """What a mapping converts, or gives a unit for, is taken as it comes."""
    taken = {name: origin.unscaled for name, origin in origins.items() if origin.unscaled}
    beside = Companions(stream, contract, taken)
    found = {}
    unit_kept_in = {column.unit_of: name for name, column in contract.columns.items()}
    for name, column in contract.columns.items():
        origin = origins.get(name)
        if origin and (named := origin.entry.unit_from):
            if name in unit_kept_in:
                line = f'`columns: {{{unit_kept_in[name]}: "{named}"}}`'
                raise InputError(f"{name} is stored unconverted. For `unit_from`, write {line}.")
            header = _existing(stream, f"the unit of {name}", named)
            origin = replace(origin, units=beside.unit_column(column, header))
        elif origin and origin.unscaled and not origin.entry.unit:
            ethnicity = beside.ethnicity(column) if origin.copied else None
            origin = replace(origin, units=beside.unit_column(column), ethnicity=ethnicity)
        elif not origin and name not in mapping.columns:
            if companion := beside.signs(column) or beside.written_units(column):
                origin = _Origin(ColumnEntry(), (companion,), labels=all_labels(stream, companion))
            elif unit := _stated_unit(stream, taken.get(column.unit_of or "", "")):
                origin = _Origin(ColumnEntry(constant=unit))
        if origin:
            found[name] = origin
    return found


def _stated_unit(stream: Stream, header: str) -> str | None:
    """A name in SAS, SPSS or Stata has no room for its unit, so its description gives that."""
    return split_unit(header)[1] or unit_of_label(stream.descriptions.get(header, ""))


def _spelling(stream: Stream, mapping: Mapping, origin: _Origin, column: Column) -> Spelling:
    entry, header = origin.entry, origin.copied or ""
    stored = stream.spellings.get(header, Spelling())
    # SQL writes its numbers with a point, whatever the file does.
    decimal = entry.decimal or stored.decimal or (mapping.decimal if header else None)
    unit = _stated_unit(stream, origin.unscaled or "")
    if converts := unit and conversion(unit, column.own_units):
        says_more = converts.factor != 1 or len(column.own_units) > 1
    else:  # matching has judged a header's unit, but not a description's
        is_described = not split_unit(origin.unscaled or "")[1]
        says_more = bool(is_described and column.unit and unit and "/" in unit)
    return replace(
        stored,
        date_format=entry.date_format or mapping.date_format or stored.date_format,
        decimal=decimal,
        unit=entry.unit or (unit if says_more else None),
        zeros_kept=stored.zeros_kept or bool(entry.leading_zeros or mapping.leading_zeros),
    )

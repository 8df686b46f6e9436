"""Applying a mapping: from a file's columns to a contract's, still as text."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Column, Contract
from oncomart.errors import InputError
from oncomart.intake.mapping.code_replacement import labels_in_use, mapped_codes, recoded
from oncomart.intake.mapping.headers import (
    find_header,
    match_headers,
    plain_name,
    unit_header,
    unit_spellings,
)
from oncomart.intake.mapping.mapping_file import Entry, Mapping
from oncomart.intake.read.stream import (
    ORIGINAL,
    Stream,
    encoded,
    mark_filtered,
    mark_problem,
    marks_of,
    plain,
    with_column,
)
from oncomart.intake.read.vocabulary import DATE_PAIR, NOT_KNOWN, Spelling

if TYPE_CHECKING:
    from oncomart.intake.mapping.expressions import Expression


@dataclass(frozen=True)
class _Origin:
    """How one contract column is made."""

    entry: Entry
    headers: tuple[str, ...] = ()
    expression: "Expression | None" = None
    codes: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)

    def describe(self) -> str:
        if self.entry.constant is not None:
            return f"constant {self.entry.constant}"
        return "sql" if self.expression else " to ".join(self.headers)


def apply_mapping(
    stream: Stream, contract: Contract, mapping: Mapping, *, keep_originals: bool = False
) -> Stream:
    """`keep_originals` carries the cells that were read along, to be exported for repair."""
    try:
        origins, where = _plan(stream, contract, mapping)
    except InputError as error:
        raise InputError(f"{stream.file.name}: {error}") from None
    used = {header for origin in origins.values() for header in origin.headers}
    used.update(where.headers.values() if where else ())
    units = _unit_headers(stream, contract, origins, used)
    used.update(units.values())
    labels = {origin.headers[0]: origin.labels for origin in origins.values() if origin.labels}

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        sandbox = None
        if where or any(origin.expression for origin in origins.values()):
            from oncomart.intake.mapping.expressions import open_sandbox

            sandbox = open_sandbox()
        for chunk in stream.read(used):
            mapped = pa.table(marks_of(chunk))
            if where and sandbox:
                keep, failed = where.evaluate(sandbox, chunk)
                mapped = mark_problem(mapped, failed, None, "the mapping's `where` fails on it")
                mapped = mark_filtered(mapped, pc.invert(pc.fill_null(keep, False)))
            for name in (name for name in origins if name in wanted):
                origin = origins[name]
                if origin.expression and sandbox:
                    cells, failed = origin.expression.evaluate(sandbox, chunk)
                    mapped = mark_problem(mapped, failed, name, "the mapping's `sql` fails on it")
                else:
                    cells = _cells(origin, chunk)
                mapped = with_column(mapped, name, recoded(cells, origin.codes))
            for name, header in units.items():
                mapped = _mark_other_units(mapped, chunk[header], contract.columns[name])
            for header in (h for h in stream.columns if h in used) if keep_originals else ():
                cells = recoded(chunk[header], labels.get(header, {}))
                mapped = mapped.append_column(ORIGINAL + header, cells)
            yield mapped

    constants = {n: o.entry.constant for n, o in origins.items() if o.entry.constant is not None}
    return Stream(
        stream.file,
        tuple(origins),
        read,
        spellings={name: _spelling(stream, mapping, origin) for name, origin in origins.items()},
        origins={name: origin.describe() for name, origin in origins.items()},
        constants={**stream.constants, **constants},
        format=stream.format,
        ignored=tuple(header for header in stream.columns if header not in used),
    )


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
        entry = mapping.columns.get(name, Entry())
        if entry.ignore or (name not in mapping.columns and name not in matched):
            continue
        headers: Sequence[str] = ()
        if name in compiled:
            headers = list(compiled[name].headers.values())
        elif entry.constant is None:
            wanted = entry.years_between or [entry.header or matched.get(name, name)]
            headers = [_existing(stream, name, header) for header in wanted]
        labels = stream.value_labels.get(headers[0], {}) if headers and not entry.sql else {}
        codes = mapped_codes(entry, mapping)
        labels = labels_in_use(column, labels, codes)
        origins[name] = _Origin(entry, tuple(headers), compiled.get(name), codes, labels)
    return origins, compiled.get("")


def _compile(stream: Stream, mapping: Mapping) -> dict[str, "Expression"]:
    """By column name; `where` has the empty name."""
    written = {
        n: (f"the sql of {n}", e.sql, "varchar") for n, e in mapping.columns.items() if e.sql
    }
    if mapping.where:
        written[""] = ("the mapping's where", mapping.where, "boolean")
    if not written:
        return {}
    from oncomart.intake.mapping.expressions import compile_expression, open_sandbox

    commas = mapping.decimal == ","
    with open_sandbox() as sandbox:
        return {
            name: replace(compile_expression(sandbox, *parts, stream.columns), decimal_comma=commas)
            for name, parts in written.items()
        }


def _existing(stream: Stream, name: str, wanted: str) -> str:
    header = find_header(stream.columns, wanted)
    if header is None:
        hint = _nearest(wanted, stream.columns)
        raise InputError(f"the mapping takes {name} from `{wanted}`, which the file lacks.{hint}")
    return header


def _nearest(name: str, names: Sequence[str]) -> str:
    return "".join(f" Is it `{near}`?" for near in difflib.get_close_matches(name, names, 1, 0.75))


def _cells(origin: _Origin, chunk: pa.Table) -> pa.Array:
    if origin.entry.constant is not None:
        first = np.zeros(len(chunk), np.int32)
        return pa.DictionaryArray.from_arrays(first, pa.array([origin.entry.constant]))
    if origin.entry.years_between:
        return pc.binary_join_element_wise(*(plain(chunk[h]) for h in origin.headers), DATE_PAIR)
    return recoded(chunk[origin.headers[0]], origin.labels)


def _unit_headers(
    stream: Stream, contract: Contract, origins: dict[str, _Origin], used: set[str]
) -> dict[str, str]:
    """Unit columns that the mapping does not deal with itself, by the column that they qualify."""
    unread = [header for header in stream.columns if header not in used]
    found = {
        name: unit_header(unread, origin.headers[0], contract.columns[name])
        for name, origin in origins.items()
        if len(origin.headers) == 1 and not origin.expression
    }
    return {name: header for name, header in found.items() if header}


def _mark_other_units(mapped: pa.Table, units: pa.Array, column: Column) -> pa.Table:
    units = encoded(units)
    same = unit_spellings(column)
    other = [
        plain_name(unit) not in same and unit.strip().casefold() not in NOT_KNOWN
        for unit in units.dictionary.to_pylist()
    ]
    rows = pa.array(other, pa.bool_()).take(units.indices)
    return mark_problem(mapped, rows, column.name, f"its unit column does not say {column.unit}")


def _spelling(stream: Stream, mapping: Mapping, origin: _Origin) -> Spelling:
    entry = origin.entry
    copied = len(origin.headers) == 1 and not origin.expression
    stored = stream.spellings.get(origin.headers[0], Spelling()) if copied else Spelling()
    # SQL writes its numbers with a point, whatever the file does.
    decimal = entry.decimal or stored.decimal or (mapping.decimal if copied else None)
    return replace(
        stored,
        date_format=entry.date_format or mapping.date_format or stored.date_format,
        decimal=decimal,
        zeros_kept=stored.zeros_kept or bool(entry.leading_zeros or mapping.leading_zeros),
    )

"""Columns that no contract names, but that change what another means: unit, bound, ethnicity."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Column, Contract
from oncomart.contracts.units import conversion, read_unit
from oncomart.errors import InputError
from oncomart.intake.mapping.code_replacement import all_labels, recoded
from oncomart.intake.mapping.headers import split_unit, stems
from oncomart.intake.parse.demographics import is_race, says_hispanic
from oncomart.intake.parse.numerals import BOUNDS, read_bound
from oncomart.intake.read.stream import HEAD_ROWS, Stream, each_value, encoded, plain
from oncomart.intake.read.vocabulary import NOT_KNOWN, UNIT_MARK, plain_name

_CONCENTRATION = "concentration"
_PER_VOLUME = re.compile(
    r"[^\s\d][^\s]* ?/ ?[mdµμu]?l|10[*^e]\d+/\w+|ratio|index|tit(er|re)", re.IGNORECASE
)
_UNIT_WORD = re.compile("units?|uom|einheit|unit[eéà]|unidad|eenheid")
# Numbers that stand between a result and its unit, and are no results themselves.
_BESIDE_A_RESULT = re.compile(
    "ref|range|limit|norm|low|high|upper|min|max|id$|code|date|time|year|number|flag"
)
_ETHNICITY = re.compile("ethnic|hispanic|latino")


@dataclass(frozen=True)
class UnitColumn:
    header: str
    labels: Mapping[str, str]
    blank_is_usual: bool = True  # not where the others are all in another unit

    def attach(self, cells: pa.Array, chunk: pa.Table, column: Column) -> pa.Array:
        """Each cell with its row's unit, for the reader of values."""
        units = each_value(recoded(chunk[self.header], self.labels), known_cell, pa.string())
        are_own = _are_own(units.dictionary.to_pylist(), column)
        if len(column.own_units) == 1 and self.blank_is_usual and are_own:
            return cells
        named = plain(units) if self.blank_is_usual else plain(units).fill_null("no unit")
        cells = plain(cells)
        return pc.coalesce(pc.binary_join_element_wise(cells, named, UNIT_MARK), cells)


class Companions:
    """`copied` gives the header of each contract column that is read as it stands."""

    def __init__(self, stream: Stream, contract: Contract, copied: Mapping[str, str]) -> None:
        units = (unit for name in copied for unit in contract.columns[name].own_units)
        in_any_unit = any(column.unit_of in copied for column in contract.columns.values())
        self._has_assay = in_any_unit or _CONCENTRATION in map(unit_family, units)
        self._stream, self._copied = stream, copied
        self._free = [header for header in stream.columns if header not in copied.values()]

    def ethnicity(self, column: Column) -> str | None:
        found = (header for header in self._free if _ETHNICITY.search(plain_name(header)))
        return next(found, None) if is_race(column.values or ()) else None

    def signs(self, qualifier: Column) -> str | None:
        """A column of `<` and `>` beside the value that a qualifier is of, or named for it."""
        own = self._copied.get(qualifier.qualifier_of or "")
        if not own:
            return None
        place = self._stream.columns.index(own)
        neighbours = self._stream.columns[max(place - 1, 0) : place + 2]
        for header, cells in self._cells.items():
            is_of_signs = cells and all(read_bound(cell) in (None, *BOUNDS) for cell in set(cells))
            named_for = self._named_for(header) if is_of_signs else None
            if is_of_signs and (named_for == own or (header in neighbours and not named_for)):
                return header
        return None

    def written_units(self, column: Column) -> str | None:
        """The header for a column that keeps another's units, whatever they are."""
        own = self._copied.get(column.unit_of or "")
        if not own:
            return None
        found = [
            header
            for header, families in self._families.items()
            if self._named_for(header) in (None, own)
            if _CONCENTRATION in families or self._is_surely_of_units(header)
        ]
        found = [header for header in found if _UNIT_WORD.search(plain_name(header))] or found
        if len(found) > 1:
            raise InputError(
                f"both `{found[0]}` and `{found[1]}` hold units. Say which is that of `{own}` "
                f'with the mapping line `columns: {{{column.name}: "{found[0]}"}}`.'
            )
        return found[0] if found else None

    def unit_column(self, column: Column, header: str | None = None) -> UnitColumn | None:
        header = header or (self._unit_header(column) if column.unit else None)
        if not header:
            return None
        units = self._cells.get(header, [])
        converts = [conversion(unit, column.own_units) for unit in set(units)]
        factors = {found.factor for found in converts if found}
        labels = all_labels(self._stream, header)
        return UnitColumn(header, labels, blank_is_usual=not factors or 1 in factors)

    def _unit_header(self, column: Column) -> str | None:
        """By its name, or else by its cells and its place."""
        own, headers = self._copied[column.name], self._stream.columns
        names = {plain_name(own), plain_name(split_unit(own)[0]), *stems(column)}
        families = {unit_family(unit) for unit in column.own_units}
        following = headers[headers.index(own) + 1 :][:1]
        for header in self._free:
            name, words = _UNIT_WORD.subn("", plain_name(header))
            # With no unit that is known in it, a bare `unit` may be a ward.
            is_sure = column.units or (header in following and plain_name(header) != "unit")
            is_bare = not name and is_sure and _CONCENTRATION in families and not self._families
            if words and (name in names or is_bare):
                return header
        alike = [
            header
            for header, found in self._families.items()
            if found & families and self._named_for(header) in (None, own)
        ]
        for header in alike:
            if header in following or self._named_for(header):
                return header
        if _CONCENTRATION not in families:
            alike = [h for h in alike if self._is_surely_of_units(h) and not self._rival(h)]
        if len(alike) == 1 and (column.units or not self._rival(alike[0])):
            return alike[0]
        for header in alike:
            if not _are_own(self._cells[header], column):
                raise InputError(
                    f"`{header}` holds units, and may give that of `{own}`. If it does, add the "
                    f'mapping line `columns: {{{column.name}: {{unit_from: "{header}"}}}}`; if '
                    f"not, `columns: {{{column.name}: {{unit: {column.own_units[0]}}}}}`."
                )
        return alike[0] if alike and column.units else None

    def _is_surely_of_units(self, header: str) -> bool:
        """`MM` and `IN` are also initials and states, and `week` may be how often."""
        cells = set(self._cells[header])
        are_plain = all(c.islower() and unit_family(c) not in (None, "time") for c in cells)
        return bool(_UNIT_WORD.search(plain_name(header))) or (are_plain and cells != {"in"})

    def _named_for(self, header: str) -> str | None:
        """The column of numbers that it names, as `fpsa_unit` does `fpsa` or `fpsa_value`."""
        name = plain_name(header)
        stem = _UNIT_WORD.sub("", name)

        def is_named(other: str) -> bool:
            if len(stem) > 2 and other.startswith(stem):
                return not _BESIDE_A_RESULT.search(other.removeprefix(stem))
            # OMOP's unit_source_value names no `value`.
            return len(other) > 2 and other in name and other not in ("value", "result")

        named = [h for h in self._measures if h != header and is_named(plain_name(h))]
        return max(named, key=len, default=None)

    def _rival(self, header: str) -> bool:
        """Whether it follows a measurement that is not loaded, and so may be that one's."""
        place = self._stream.columns.index(header)
        before = self._stream.columns[place - 1] if place else ""
        is_measure = before in self._free and before in self._measures
        return is_measure and not _BESIDE_A_RESULT.search(plain_name(before))

    @cached_property
    def _measures(self) -> list[str]:
        numbers = [h for h, cells in self._cells.items() if cells and cells[0][-1].isdigit()]
        return [*self._copied.values(), *numbers]

    @cached_property
    def _families(self) -> dict[str, set[str]]:
        """The columns of units, with the families of unit in each."""
        found = {}
        for header, cells in self._cells.items():
            units = {cell: family for cell in set(cells) if (family := unit_family(cell))}
            if _CONCENTRATION in units.values() or 2 * sum(c in units for c in cells) > len(cells):
                found[header] = set(units.values())
        return found

    @cached_property
    def _cells(self) -> dict[str, list[str]]:
        """Each free column's first filled cells, however far down they begin."""
        head = self._stream.first_rows() if self._free else {}
        cells = {h: self._filled(h, head[h]) for h in self._free if h in head}
        empty = [h for h in cells if not cells[h] and len(head[h]) >= HEAD_ROWS // 10]
        # Looking further reads the file again, which an age alone is not worth.
        empty = [h for h in empty if self._has_assay or _UNIT_WORD.search(plain_name(h))]
        for chunk in self._stream.read(empty) if empty else ():
            for header in (h for h in empty if not cells[h]):
                distinct = encoded(chunk[header]).dictionary[:HEAD_ROWS].to_pylist()
                cells[header] = self._filled(header, distinct)
            if all(cells[header] for header in empty):
                break
        return cells

    def _filled(self, header: str, cells: Sequence[str | None]) -> list[str]:
        labels = all_labels(self._stream, header)
        return [known for cell in cells if cell and (known := known_cell(labels.get(cell, cell)))]


def with_hispanic_origin(races: pa.Array, origins: pa.Array, header: str) -> pa.Array:
    says = each_value(origins, lambda text: says_hispanic(header, text), pa.bool_())
    return pc.if_else(says.fill_null(False), "hispanic", plain(races))


def known_cell(cell: str) -> str | None:
    return None if cell.strip().casefold() in NOT_KNOWN else cell.strip()


def _are_own(units: Sequence[str | None], column: Column) -> bool:
    converts = (conversion(unit, column.own_units) for unit in set(units) if unit)
    return all(found and found.factor == 1 for found in converts)


def unit_family(cell: str) -> str | None:
    """Units among which a file's column may vary. One letter is more often a flag or a sex."""
    if len(cell) > 40 or (cell[0].isdigit() and not cell.startswith("10")):
        return None
    unit = read_unit(cell) if len(cell) > 1 or cell == "%" else None
    if unit is None:
        return _CONCENTRATION if _PER_VOLUME.fullmatch(cell) else None
    per_amount = unit.kind == "share" or unit.kind.endswith(("/volume", "/mass"))
    return _CONCENTRATION if per_amount else unit.kind

"""A unit written in a result's own cell, where the contract keeps units in a column apart."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.units import conversion
from oncomart.intake.mapping.companion_columns import known_cell, unit_family
from oncomart.intake.parse.numerals import split_number
from oncomart.intake.read.stream import Stream, each_value, encoded, plain, with_column
from oncomart.intake.read.vocabulary import UNIT_MARK

# Units that no contract converts, as of a blood pressure, a clotting time or a clearance.
_NOT_CONVERTED = re.compile(r"mm ?hg|kpa|s|sec|seconds|min|bpm|°[cf]|[^\W\d]+/\S+")
_PARTS = pa.struct({"number": pa.string(), "unit": pa.string()})


def with_units_apart(stream: Stream, value: str, unit: str) -> Stream:
    """`4.1 ng/mL` under `value` becomes `4.1` there, and `ng/mL` under `unit`.

    A file with no units gains no column, since its empty cells would correct the known ones.
    """
    if unit not in stream.columns:
        written = (_split(encoded(chunk[value]).dictionary)[1] for chunk in stream.read([value]))
        if all(units.null_count == len(units) for units in written):
            return stream
        stream = replace(stream, origins={**stream.origins, unit: stream.origins[value]})

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        for chunk in stream.read({*wanted, value, unit}):
            if unit not in stream.columns:
                chunk = with_column(chunk, unit, pa.nulls(len(chunk), pa.string()))
            yield _moved(chunk, value, unit)

    return replace(stream, columns=tuple(stream.origins), read=read)


def _moved(chunk: pa.Table, value: str, unit: str) -> pa.Table:
    """A cell whose row gives another unit stays as it is, and so is no number."""
    cells = encoded(chunk[value])
    numbers, units = _split(cells.dictionary)
    if units.null_count == len(units):
        return chunk
    own, given = units.take(cells.indices), plain(chunk[unit])
    pairs = pc.binary_join_element_wise(own, given.fill_null(""), UNIT_MARK)
    agree = each_value(pairs, _agree, pa.bool_()).fill_null(False)
    chunk = with_column(chunk, unit, pc.if_else(agree, own, given))
    return with_column(chunk, value, pc.if_else(agree, numbers.take(cells.indices), plain(cells)))


def _agree(pair: str) -> bool:
    own, given = pair.split(UNIT_MARK, 1)
    converts = conversion(own, [given])
    return not known_cell(given) or bool(converts and converts.factor == 1)


def _split(texts: pa.StringArray) -> list[pa.Array]:
    """Each text without its unit, and that unit; both null where it has none."""
    worded = pc.if_else(pc.match_substring_regex(texts, r"[0-9].*[\pL%]"), texts, None)
    return each_value(worded, _number_and_unit, _PARTS).flatten()


def _number_and_unit(text: str) -> tuple[str, str] | None:
    text = " ".join(text.split())
    number = split_number(text)
    unit = known_cell(number.unit or "") if number else None
    is_unit = unit and (unit_family(unit) or _NOT_CONVERTED.fullmatch(unit))
    parts = unit and is_unit and re.fullmatch(rf"(.*)({re.escape(unit)})(.*)", text, re.IGNORECASE)
    if not parts:
        return None
    return parts[1] + parts[3], re.sub(r"^[(\[]([^(\[]*)[)\]]$", r"\1", parts[2])

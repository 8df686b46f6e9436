"""A column of text to typed values. Common spellings go through Arrow, and the rest one by one."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.parse.cell_reader import Cell, CellReader
from oncomart.intake.parse.moments import read_ages, read_days
from oncomart.intake.read.vocabulary import DATE_PAIR, UNIT_MARK

ARROW_TYPES = {
    "varchar": pa.string(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
}


def read_values(reader: CellReader, texts: pa.StringArray) -> pa.Table:
    """A row for each text, with the fields of `Cell`."""
    if reader.column.unit and pc.match_substring(texts, UNIT_MARK).true_count:
        return _read_by_unit(reader, texts)
    texts = pc.utf8_rtrim(pc.utf8_trim_whitespace(texts), "\0 -" if reader.column.code else "\0 ")
    converts = reader.conversion(reader.spelling.unit)
    values, is_date = _usual(reader, texts, as_written=bool(converts and converts.factor == 1))
    nothing = pa.nulls(len(texts), pa.string())
    units = pa.repeat(converts.unit, len(texts)) if converts and converts.unit else nothing
    columns = [values, nothing, is_date, nothing, units]
    unusual = values.is_null()
    if unusual.true_count:
        found = zip(*map(reader.read, texts.filter(unusual).to_pylist()), strict=True)
        columns = [
            pc.replace_with_mask(cells, unusual, pa.array(others, cells.type))
            for cells, others in zip(columns, found, strict=True)
        ]
    if reader.column.data_type == "double" and not reader.takes_dates:
        columns[0] = _before_widening(columns[0])
    return pa.table(columns, names=list(Cell._fields))


def _read_by_unit(reader: CellReader, texts: pa.StringArray) -> pa.Table:
    parts = pc.split_pattern(pc.binary_join_element_wise(texts, "", UNIT_MARK), UNIT_MARK)
    numbers, units = pc.list_element(parts, 0), pc.list_element(parts, 1).dictionary_encode()
    read = []
    for code, unit in enumerate(units.dictionary.to_pylist()):
        own = replace(reader, spelling=replace(reader.spelling, unit=unit or reader.spelling.unit))
        read.append(read_values(own, numbers.filter(pc.equal(units.indices, code))))
    return pa.concat_tables(read).take(pc.sort_indices(pc.sort_indices(units.indices)))


def _before_widening(values: pa.DoubleArray) -> pa.DoubleArray:
    """6.7 for 6.699999809265137, which is a 32-bit 6.7 that some program has widened."""
    narrow = values.cast(pa.float32())
    error = pc.abs(pc.subtract(narrow.cast(pa.float64()), values))
    was_narrow = pc.less_equal(error, pc.multiply(pc.abs(values), 1e-14))
    shortest = pc.if_else(was_narrow, narrow, None).cast(pa.string())
    is_short = pc.match_substring_regex(shortest, r"^-?[0.]*([0-9]\.?){1,6}$")
    return pc.coalesce(pc.if_else(is_short, shortest, None).cast(pa.float64()), values)


def _usual(
    reader: CellReader, texts: pa.StringArray, *, as_written: bool
) -> tuple[pa.Array, pa.Array]:
    """The values of the commonest spellings, just as the reader would give them."""
    column, spelling = reader.column, reader.spelling
    kind = ARROW_TYPES[column.data_type]
    values = pa.nulls(len(texts), kind)
    if column.is_number and as_written and not (reader.takes_dates and spelling.date_format):
        digits = 4 if reader.takes_dates else 7
        decimals = column.data_type == "double" and spelling.decimal != ","
        fraction = r"(\.[0-9]{1,30})?" if decimals else ""
        values = _matching(texts, rf"^-?[0-9]{{1,{digits}}}{fraction}$").cast(kind)
    elif column.data_type == "varchar" and not reader.meanings:
        # Each word for "not known" lacks a digit.
        values = _matching(texts, r"^[-A-Za-z_/]*[0-9][-0-9A-Za-z_/:]*$")
    is_date = pc.if_else(values.is_valid(), False, None)
    if column.data_type == "date":
        values = pc.floor(read_days(reader, texts)).cast(pa.int32()).cast(kind)
    elif column.is_number and pc.match_substring(texts, DATE_PAIR).true_count:
        values = read_ages(reader, texts).cast(kind)
    elif reader.takes_dates and values.null_count:
        days = read_days(reader, pc.if_else(values.is_null(), texts, None))
        values, is_date = pc.coalesce(values, days), pc.if_else(days.is_valid(), True, is_date)
    return values, is_date


def _matching(texts: pa.StringArray, pattern: str) -> pa.StringArray:
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)

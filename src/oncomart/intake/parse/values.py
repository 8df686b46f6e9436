"""A column of text to typed values. Common spellings go through Arrow, and the rest one by one."""

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.parse.cells import Cell, CellReader

ARROW_TYPES = {
    "varchar": pa.string(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
}
_ISO = r"^(19[7-9]|20\d)\d-\d\d-\d\d([T ]\d\d:[0-5]\d(:[0-5]\d(\.\d+)?)?)?$"


def read_values(reader: CellReader, texts: pa.StringArray) -> pa.Table:
    """A row for each text, with the fields of `Cell`."""
    texts = pc.utf8_rtrim(pc.utf8_trim_whitespace(texts), "\0 -" if reader.column.code else "\0 ")
    values, is_date = _usual(reader, texts)
    nothing = pa.nulls(len(texts), pa.string())
    columns = [values, nothing, is_date, nothing]
    unusual = values.is_null()
    if unusual.true_count:
        found = zip(*map(reader.read, texts.filter(unusual).to_pylist()), strict=True)
        columns = [
            pc.replace_with_mask(cells, unusual, pa.array(others, cells.type))
            for cells, others in zip(columns, found, strict=True)
        ]
    return pa.table(columns, names=list(Cell._fields))


def _usual(reader: CellReader, texts: pa.StringArray) -> tuple[pa.Array, pa.Array]:
    """The values of the commonest spellings, just as the reader would give them."""
    column, spelling = reader.column, reader.spelling
    kind = ARROW_TYPES[column.data_type]
    values = pa.nulls(len(texts), kind)
    as_written = reader.scale(spelling.unit) == 1
    if column.is_number and as_written and not (reader.takes_dates and spelling.date_format):
        digits = 4 if reader.takes_dates else 7
        decimals = column.data_type == "double" and spelling.decimal != ","
        fraction = r"(\.[0-9]{1,30})?" if decimals else ""
        values = _matching(texts, rf"^-?[0-9]{{1,{digits}}}{fraction}$").cast(kind)
    elif column.data_type == "varchar" and not reader.meanings:
        # Each word for "not known" lacks a digit.
        values = _matching(texts, r"^[-A-Za-z_/]*[0-9][-0-9A-Za-z_/:]*$")
    is_date = pc.if_else(values.is_valid(), False, None)
    if column.data_type == "date" and not spelling.date_format:
        values = _iso_moments(texts).cast(kind, safe=False)
    elif reader.takes_dates and not spelling.date_format:
        days = pc.divide(_iso_moments(texts).cast(pa.int64()).cast(kind), 86_400)
        values, is_date = pc.coalesce(values, days), pc.if_else(days.is_valid(), True, is_date)
    return values, is_date


def _matching(texts: pa.StringArray, pattern: str) -> pa.StringArray:
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)


def _iso_moments(texts: pa.StringArray) -> pa.TimestampArray:
    """To the second. Arrow's own parser would take 30 February for 2 March."""
    written = pl.DataFrame({"text": pl.Series(_matching(texts, _ISO))})
    text = pl.col("text").str.replace("T", " ").str.slice(0, 19)
    forms = ("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S")
    parsed = (text.str.to_datetime(form, strict=False, time_unit="ms") for form in forms)
    moments = written.select(pl.coalesce(parsed)).to_series()
    return moments.to_arrow().cast(pa.timestamp("s"))

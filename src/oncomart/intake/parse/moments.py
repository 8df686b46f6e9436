"""A column of dates and times. Days repeat, so each is read once, and its clock in bulk."""

import re

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.parse.cell_reader import DAY_ZERO, CellReader
from oncomart.intake.read.stream import each_value
from oncomart.intake.read.vocabulary import DATE_PAIR

_ZONE = r"(?:\.[0-9]+)?(?P<half> ?[AP]M)?(?: ?Z| ?[+-][0-9]{2}:?[0-9]{2}| UTC| [A-Z]{2,3}T)?$"
_CLOCK = r"[T ](?P<h>[01]?[0-9]|2[0-3]):(?P<m>[0-5][0-9])(?::(?P<s>[0-5][0-9]))?" + _ZONE
_COMPACT = r"^((?:19|20)[0-9]{6})T?([0-9]{2})([0-9]{2})([0-9]{2})([-+.Z]|$)"


def split_clocks(texts: pa.StringArray) -> tuple[pa.StringArray, pa.Array]:
    """Each text without a clock of the usual kinds, and that clock in seconds."""
    cells = pl.Series(texts)
    if cells.str.contains(_COMPACT).any():
        cells = cells.str.replace(_COMPACT, "$1 $2:$3:$4$5")
    clock = cells.str.extract_groups(f"(?P<whole>{_CLOCK})").struct.unnest()
    hours, half = pl.col("h").cast(pl.Int32), pl.col("half")
    hours = pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * half.str.contains("P"))
    seconds = (
        hours * 3600 + pl.col("m").cast(pl.Int32) * 60 + pl.col("s").cast(pl.Int32).fill_null(0)
    )
    found = clock.select(
        day=pl.lit(cells).str.strip_suffix(pl.col("whole").fill_null("")),
        clock=seconds.fill_null(0),
    ).to_arrow()
    return found["day"].combine_chunks().cast(pa.string()), found["clock"].combine_chunks()


def read_days(reader: CellReader, texts: pa.StringArray) -> pa.DoubleArray:
    """Days from 1970, with the time as their fraction. Null where the reader must look closer."""
    day_texts, clocks = split_clocks(texts)

    def seconds(text: str) -> float | None:
        moment = reader.moment(text)
        return (moment - DAY_ZERO).total_seconds() if moment else None

    return pc.divide(pc.add(each_value(day_texts, seconds, pa.float64()), clocks), 86_400)


def read_ages(reader: CellReader, pairs: pa.StringArray) -> pa.DoubleArray:
    """Null where a year has two digits, since its century depends on the other date."""
    both = pc.split_pattern(pc.binary_join_element_wise(pairs, "", DATE_PAIR), DATE_PAIR)

    def stamp(text: str) -> int | None:
        day = reader.moment(text) if re.search("[0-9]{4}", text) else None
        return day.year * 10_000 + day.month * 100 + day.day if day else None

    days = (split_clocks(pc.list_element(both, side))[0] for side in (0, 1))
    born, seen = (each_value(texts, stamp, pa.float64()) for texts in days)
    return pc.floor(pc.divide(pc.subtract(seen, born), 10_000))

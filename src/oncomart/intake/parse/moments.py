"""A column of dates and times. Days repeat, so each is read once, and its clock in bulk."""

from datetime import timedelta

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.parse.cell_reader import DAY_ZERO, CellReader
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
    days = day_texts.dictionary_encode()
    moments = map(reader.moment, days.dictionary.to_pylist())
    seconds = [moment and (moment - DAY_ZERO) / timedelta(seconds=1) for moment in moments]
    return pc.divide(pc.add(pa.array(seconds, pa.float64()).take(days.indices), clocks), 86_400)


def read_ages(reader: CellReader, pairs: pa.StringArray) -> pa.DoubleArray:
    """Null where a year has two digits, since its century depends on the other date."""
    both = pc.split_pattern(pc.binary_join_element_wise(pairs, "", DATE_PAIR), DATE_PAIR)
    stamps = []
    for side in (0, 1):
        days = split_clocks(pc.list_element(both, side))[0].dictionary_encode()
        is_whole = pc.match_substring_regex(days.dictionary, "[0-9]{4}")
        texts = pc.if_else(is_whole, days.dictionary, "").to_pylist()
        read = [m and m.year * 10_000 + m.month * 100 + m.day for m in map(reader.moment, texts)]
        stamps.append(pa.array(read, pa.float64()).take(days.indices))
    return pc.floor(pc.divide(pc.subtract(stamps[1], stamps[0]), 10_000))

"""SAS, SPSS and Stata files. Missing codes arrive empty, and labels are kept beside the codes."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat

from oncomart.errors import InputError
from oncomart.intake.read.grids import grid
from oncomart.intake.read.stream import (
    CHUNK_ROWS,
    HEAD_ROWS,
    DataFile,
    Head,
    Stream,
    head_of,
    whole,
)
from oncomart.intake.read.typed_files import NUMBERS, numbered, reading, text_chunk

# pyreadstat finds a chunk by reading past the rows before it, so chunks are large.
_CHUNK_CELLS = 10_000_000
_XPORT_RECORD_BYTES = 80
_ERRORS = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
_DAY = 86_400


class _Clock(NamedTuple):
    """The display formats under which a number is a date or a time, and how it counts."""

    formats: str
    zero: str | None  # None for a time of day
    seconds: float


# pyreadstat knows only the commonest formats, and leaves the rest as counts.
_CLOCKS = {
    "SAS": (
        _Clock(
            r"(datetime|dateampm|mdyampm|dt(date|monyy|wkdatx|year|yyqc)|nldatm[a-z]*|...dfdt"
            r"|(e|b|is)8601(dt|dn|dx|dz|lx))[\d.]*",
            "1960-01-01",
            1,
        ),
        _Clock(
            r"(date|day|(ddmmyy|mmddyy|yymmdd|mmyy|yymm|yyqr?)[bcdnps]?|(e|b|is)8601da|downame"
            r"|jul(day|ian)|mon(name|th|yy)|qtrr?|week(dat[ex]|day|[uvw])|worddat[ex]|year|yymon"
            r"|yyweek[uvw]|nldate[a-z]*|...df(dd|de|dn|dwn|mn|my|wdx|wkx)|nengo|minguo|hdate"
            r"|hebdate|pdjul[gi]|anydtdte)[\d.]*",
            "1960-01-01",
            _DAY,
        ),
        _Clock(r"(time|timeampm|tod|hhmm|(e|b|is)8601(tm|tz))[\d.]*", None, 1),
    ),
    "SPSS": (
        _Clock(r"([aejs]?date|qyr|moyr|wkyr|datetime|ymdhms)[\d.]*", "1582-10-14", 1),
        _Clock(r"time[\d.]*", None, 1),
    ),
    "Stata": (
        _Clock(r"%-?tchh[:!.]*mm[:!.s_]*(am)?", None, 0.001),
        _Clock(r"%-?tc.*", "1960-01-01", 0.001),
        _Clock(r"%-?t?d.*", "1960-01-01", _DAY),
    ),
}
_STATA_PERIOD = re.compile(r"%-?t([wmqh]).*")
_PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


def open_statistical(file: DataFile, maker: str, kind: str) -> Stream:
    """`kind` names pyreadstat's reader."""
    options = {"encoding": file.encoding} if file.encoding and kind != "por" else {}

    def fetch(**more: Any) -> Any:
        with reading(file, maker, *_ERRORS):
            return getattr(pyreadstat, f"read_{kind}")(
                file.path, output_format="dict", disable_datetime_conversion=True, **options, **more
            )

    if kind == "xport" and file.path.stat().st_size % _XPORT_RECORD_BYTES:
        raise InputError(f"{file.name}: the file is cut short")  # it states no number of rows
    _, meta = fetch(metadataonly=True)
    names = grid.column_names(file, meta.column_names)
    own = dict(zip(names, meta.column_names, strict=True))
    labels = meta.variable_value_labels
    if kind == "sas7bdat" and (catalog := _sas_catalog(file.path)):
        with reading(file, "SAS format catalog", *_ERRORS):
            formats = pyreadstat.read_sas7bcat(catalog, output_format="dict")[1].value_labels
        labels = {n: formats[f] for n, f in meta.variable_to_label.items() if f in formats}

    def rows(columns: list[str], start: int, limit: int) -> pa.Table:
        cells, _ = fetch(usecols=[own[n] for n in columns], row_offset=start, row_limit=limit)
        return pa.table({n: _values(cells.pop(own[n]), maker, meta, own[n]) for n in columns})

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        columns = [name for name in names if name in wanted] or [names[0]]
        limit = max(1000, _CHUNK_CELLS // len(columns))
        done = 0
        while True:
            table = rows(columns, done, limit)
            for lines, batch in numbered(iter(table.to_batches(CHUNK_ROWS)), done):
                yield text_chunk(columns, batch.columns, lines)
            done += len(table)
            if len(table) < limit or done == meta.number_rows:
                return

    def head(columns: Sequence[str] = names) -> Head:
        try:
            table = rows(list(columns), 0, HEAD_ROWS)
        except InputError:  # text in a wrong encoding matters only if its column is loaded
            each = (head([name]) for name in columns if len(columns) > 1)
            return {name: cells for own in each for name, cells in own.items()}
        return head_of(text_chunk(columns, table.columns, np.arange(len(table))))

    return Stream(
        file,
        names,
        read,
        spellings={n: NUMBERS for n in names if meta.readstat_variable_types[own[n]] != "string"},
        descriptions={n: text for n, text in zip(names, meta.column_labels, strict=False) if text},
        value_labels={
            name: {str(code): label for code, label in labels[own[name]].items()}
            for name in names
            if own[name] in labels
        },
        format=maker.lower(),
        head=head,
    )


def _values(cells: Any, maker: str, meta: Any, name: str) -> pa.Array:
    """A variable's values as they were entered."""
    stored = meta.readstat_variable_types[name]
    if stored == "string":
        return pa.array(cells, pa.string())
    numbers = pa.array(cells, pa.float64(), from_pandas=True)
    shown = (meta.original_variable_types.get(name) or "").lower()
    for clock in _CLOCKS[maker]:
        if re.fullmatch(clock.formats, shown):
            return _moments(numbers, clock)
    if period := _STATA_PERIOD.fullmatch(shown):  # no day, and it must not pass for a count of them
        count = _PERIODS_A_YEAR[period[1]]
        return _each(numbers, lambda n: f"{1960 + n // count:.0f}{period[1]}{n % count + 1:.0f}")
    if stored == "float":
        return numbers.cast(pa.float32())
    if maker == "SAS" and 0 < (width := meta.variable_storage_width.get(name, 8)) < 8:
        return _each(numbers, lambda number: before_cutting(number, width))
    return numbers


def before_cutting(number: float, width: int) -> float:
    """The shortest decimal that SAS stores as this number in a variable of `width` bytes.

    >>> before_cutting(6.699996948242188, 4)
    6.7
    """
    lost = abs(number) * 2.0 ** (12 - 8 * width)
    shorter = (float(f"{number:.{digits}g}") for digits in range(1, 16))
    fits = (short for short in shorter if 0 <= abs(short) - abs(number) < lost)
    return number if number.is_integer() else next(fits, number)


def _each(numbers: pa.Array, function: Any) -> pa.Array:
    distinct = whole(numbers).dictionary_encode()
    return pa.array(map(function, distinct.dictionary.to_pylist())).take(distinct.indices)


def _moments(numbers: pa.Array, clock: _Clock) -> pa.Array:
    zero = np.datetime64(clock.zero or "1970-01-01", "s").astype(np.int64)
    seconds = pc.round(pc.add(pc.multiply(numbers, clock.seconds), float(zero)))
    # What is no date at all stays far outside the years that a contract allows.
    seconds = pc.max_element_wise(
        pc.min_element_wise(seconds, 2e11, skip_nulls=False), -6e10, skip_nulls=False
    )
    moments = seconds.cast(pa.int64()).cast(pa.timestamp("s"))
    if clock.zero is None:
        return moments.cast(pa.time32("s"))
    at_midnight = pc.all(pc.equal(pc.floor_temporal(moments, unit="day"), moments)).as_py()
    return moments.cast(pa.date32()) if at_midnight else moments


def _sas_catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    candidates = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next(filter(Path.is_file, candidates), None)

"""What a number in a SAS, SPSS or Stata file stands for, by its format and its storage."""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.read.cell_lists import text_array
from oncomart.intake.read.stream import each_value

_DAY = 86_400


class _Clock(NamedTuple):
    """The display formats under which a number is a date or a time, and how it counts."""

    formats: str
    zero: str | None  # None for a time of day
    seconds: float
    shows_day: bool = True  # if not, it may hold a time of day or a whole moment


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
        _Clock(r"(tod|timeampm)[\d.]*", "1960-01-01", 1, shows_day=False),
        _Clock(r"(time|hhmm|(e|b|is)8601(tm|tz))[\d.]*", None, 1),
    ),
    "SPSS": (
        _Clock(r"([aejs]?date|qyr|moyr|wkyr|datetime|ymdhms)[\d.]*", "1582-10-14", 1),
        _Clock(r"time[\d.]*", None, 1),
    ),
    "Stata": (
        _Clock(r"%-?tchh[:!._]*mm[:!.s_]*(a\.?m\.?)?", "1960-01-01", 0.001, shows_day=False),
        _Clock(r"%-?tc.*", "1960-01-01", 0.001),
        _Clock(r"%-?t?d.*", "1960-01-01", _DAY),
    ),
}
_STATA_PERIOD = re.compile(r"%-?t([wmqh]).*")
_PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}


def as_entered(cells: Any, maker: str, meta: Any, name: str) -> pa.Array:
    """A variable's cells, as pyreadstat gave them with its `meta`."""
    stored = meta.readstat_variable_types[name]
    if stored == "string":
        try:
            return text_array(cells)
        except TypeError:  # SPSS has missing codes for text too
            return pa.array(cells, pa.string())
    numbers = pa.array(cells, pa.float64(), from_pandas=True)
    shown = (meta.original_variable_types.get(name) or "").lower()
    for clock in _CLOCKS[maker]:
        if re.fullmatch(clock.formats, shown):
            return _moments(numbers, clock)
    if period := _STATA_PERIOD.fullmatch(shown):  # no day, and it must not pass for a count of them
        kind, many = period[1], _PERIODS_A_YEAR[period[1]]
        return each_value(
            numbers, lambda n: f"{1960 + n // many:.0f}{kind}{n % many + 1:.0f}", pa.string()
        )
    if stored == "float":
        return numbers.cast(pa.float32())
    if maker == "SAS" and 0 < (width := meta.variable_storage_width.get(name, 8)) < 8:
        return each_value(numbers, lambda number: before_cutting(number, width), pa.float64())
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
    if not clock.shows_day:  # a time of day is stored as one of day zero
        return pc.replace_substring(moments.cast(pa.string()), f"{clock.zero} ", "")
    at_midnight = pc.all(pc.equal(pc.floor_temporal(moments, unit="day"), moments)).as_py()
    return moments.cast(pa.date32()) if at_midnight else moments

"""How numbers are written, the same on every page and in the report."""

import math
from collections.abc import Callable, Sequence
from datetime import date, datetime

from oncomart.presentation.rows import Row

ABSENT = "–"
Format = Callable[[float | None], str]


def count(n: float | None) -> str:
    return ABSENT if n is None else f"{n:,.0f}"


def rough_count(n: int | None, width: int) -> str:
    """A count that was rounded up to a multiple of `width`. A width of 0 means exact."""
    if not n or width < 2:
        return count(n)
    return f"{n - width + 1}–{n}" if n <= 10 * width else f"about {n:,}"


def measure(value: float | None) -> str:
    """Three significant digits, and no exponent in the range that people read."""
    if value is None:
        return ABSENT
    if value == 0 or not 1e-5 <= abs(value) < 1e9:
        return f"{value:.3g}"
    digits = max(2 - math.floor(math.log10(abs(float(f"{value:.3g}")))), 0)
    text = f"{value:,.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text


def decimal(value: float | None) -> str:
    return ABSENT if value is None else f"{round(value, 3) + 0:.3f}"


def percent(share: float | None) -> str:
    """Never 0% or 100% for something that is merely unlikely or likely."""
    if share is None:
        return ABSENT
    if share in (0, 1):
        return f"{share:.0%}"
    if share < 0.00005:
        return "<0.01%"
    return ">99.9%" if share >= 0.9995 else f"{share:.2%}" if share < 0.01 else f"{share:.1%}"


def threshold(share: float | None) -> str:
    return ABSENT if share is None else f"{measure(share * 100)}%"


def per_thousand(share: float | None) -> str:
    if share is None:
        return ABSENT
    people = share * 1000
    if people == 0 or 10 <= people < 999.5 or people == 1000:
        return count(people)
    return "<0.1" if people < 0.05 else f"{people:.1f}"


def ratio(value: float | None) -> str:
    if value is None:
        return ABSENT
    if 0 < value < 0.001 or value >= 1000:
        return "<0.001" if value < 1 else ">999"
    return f"{value:.{3 if 0 < value < 0.1 else 2 if value < 10 else 1}f}"


def p_value(p: float | None) -> str:
    if p is None:
        return ABSENT
    if p < 0.001:
        return "<0.001"
    if 0.0495 <= p < 0.05:  # rounding must not move it across the usual line
        return "0.049"
    return f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_is(p: float) -> str:
    """For running text."""
    return f"p = {p_value(p)}".replace("= <", "< ")


def _ends(row: Row, name: str) -> tuple[float | None, float | None]:
    """The 95% interval of a column, which is in `name_low` and `name_high`, or else `ci_…`."""
    prefix = name if f"{name}_low" in row else "ci"
    return row.get(f"{prefix}_low"), row.get(f"{prefix}_high")


def limits(row: Row, name: str, write: Format) -> str:
    low, high = _ends(row, name)
    return "" if low is None or high is None else f"{write(low)}\xa0to\xa0{write(high)}"


def estimate(row: Row, name: str, write: Format) -> str:
    interval = limits(row, name, write)
    return write(row.get(name)) + (f" ({interval})" if interval else "")


def plotted(row: Row, name: str, write: Format, along: str = "x") -> Row:
    """A figure and its interval, as a chart takes them."""
    low, high = _ends(row, name)
    return {along: row[name], "low": low, "high": high, "tip": estimate(row, name, write)}


def tabled_times(times: Sequence[float]) -> list[float]:
    """At most seven of a curve's times, evenly spaced if possible, with the first and last."""
    steps = len(times) - 1
    least = max(math.ceil(steps / 6), 1)
    every = next((k for k in range(least, 2 * least) if steps % k == 0), least)
    return sorted({*sorted(times)[::every], max(times)})


def day(when: date | datetime | None) -> str:
    return ABSENT if when is None else f"{when.day}\xa0{when:%b}\xa0{when.year}"

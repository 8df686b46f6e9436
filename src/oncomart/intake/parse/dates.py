"""Dates as people write them."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from oncomart.intake.mapping.mapping_file import EXCEL_DAYS
from oncomart.intake.read.stream import Spelling

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES, 1) for n in (3, 4, len(name))}
_TIME = re.compile(
    r"[t :,]+(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)?"
    r" ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d)\2(\d\d)|(\d{4})[-/.](\d\d?)[-/.](\d\d?)", re.ASCII)
_NUMERIC = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", re.ASCII)
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_NAMED = [
    re.compile("[-/., ]*".join(parts), re.ASCII)
    for parts in (
        (_DAY, "(?P<m>[a-z]{3,9})", r"(?P<y>\d{4}|\d\d)"),
        ("(?P<m>[a-z]{3,9})", _DAY + "[-/., ]", r"(?P<y>\d{4}|\d\d)"),
        (r"(?P<y>\d{4})", "(?P<m>[a-z]{3,9})", _DAY),
    )
]
_EXCEL_DAY_ZERO = datetime(1899, 12, 30)


def read_moment(text: str, spelling: Spelling) -> datetime | None:
    """The date and any time as written, or None. Time zones are not converted."""
    if spelling.date_format == EXCEL_DAYS and re.fullmatch(r"[0-9]{1,5}(\.[0-9]+)?", text):
        return _EXCEL_DAY_ZERO + timedelta(days=float(text))
    day_text, time = split_time(text)
    if spelling.date_format:
        for candidate, extra in ((text, timedelta()), (day_text, time)):
            with suppress(ValueError, OverflowError):
                return (
                    datetime.strptime(candidate, spelling.date_format).replace(tzinfo=None) + extra
                )
    options = readings(day_text)
    if options:
        chosen = {options.get(spelling.date_order)} if spelling.date_order else {*options.values()}
        day = chosen.pop() if len(chosen) == 1 and not spelling.date_format else None
    else:
        day = _plain_date(day_text)
    return datetime(day.year, day.month, day.day) + time if day else None


def split_time(text: str) -> tuple[str, timedelta]:
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    time = _TIME.search(text)
    if not time or int(time[1]) > 23 or int(time[2]) > 59 or int(time[3] or 0) > 59:
        return text, timedelta()
    hours = int(time[1]) % 12 + 12 * (time[4] == "pm") if time[4] else int(time[1])
    return text[: time.start()], timedelta(0, hours * 3600 + int(time[2]) * 60 + int(time[3] or 0))


def readings(day_text: str) -> dict[str, date]:
    """What a date such as 03/04/2012 means under each order in which it is valid."""
    parts = _NUMERIC.fullmatch(day_text)
    if not parts:
        return {}
    first, second, third = parts[1], parts[3], parts[4]
    orders = {"dmy": _date(third, second, first), "mdy": _date(third, first, second)}
    if len(first) == len(third):
        orders["ymd"] = _date(first, second, third)
    return {order: day for order, day in orders.items() if day}


def whole_years(born: date, seen: date) -> int:
    return seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day))


def _plain_date(text: str) -> date | None:
    if parts := _YEAR_FIRST.fullmatch(text):
        return _date(*(part for part in parts.groups() if part and part.isdigit()))
    for pattern in _NAMED:
        if (parts := pattern.fullmatch(text)) and parts["m"] in _MONTHS:
            return _date(parts["y"], str(_MONTHS[parts["m"]]), parts["d"])
    return None


def _date(year: str, month: str, day: str) -> date | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
    try:
        return date(century + int(year), int(month), int(day))
    except ValueError:
        return None

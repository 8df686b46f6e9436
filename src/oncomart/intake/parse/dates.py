"""Dates as people and their systems write them."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache, lru_cache

from oncomart.intake.read.vocabulary import EXCEL_DAYS, Spelling

_ENGLISH = ("en",)
# Not Croatian, whose names are those of other months in Polish and Czech.
_EUROPEAN = (
    *("de", "de_AT", "fr", "es", "ca", "it", "pt", "nl", "sv", "da", "nb", "fi"),
    *("pl", "cs", "sk", "hu", "ro", "el", "bg", "ru", "uk", "tr"),
)
_YEARS_AHEAD = 10  # how far ahead a two-digit year may lie: visits are planned
_OFFSET = r"[+-]\d\d?(?::?\d\d)?"
_ZONE = (
    rf"(?: ?(?:z|utc|gmt))?(?: ?{_OFFSET})?"
    r"(?: ?[(\[]?(?:[a-z]{1,3}[tz]|msk|utc|uhr|h|[a-z]+(?:/[a-z_-]+)+|[a-z ]+ time)[)\]]?)?"
)
_TIME = re.compile(
    r"(?:[t :,_]+| (?:at|um|om|a|kl\.?) )(\d\d?)(?:[:h]|(?<= \d\d)\.)(\d\d)"
    r"(?:[:.](\d\d)(?:[.,:]\d+)?)?"
    rf" ?(?:([ap])\.? ?m\.?)?{_ZONE}(?P<year> \d{{4}})?$"
)
# HL7's and DICOM's form, and ISO's without its punctuation.
_COMPACT = re.compile(
    rf"((?:19|20)\d{{6}})(?:[t _]?(\d\d)(\d\d)?(\d\d)?(?:\.\d+)?{_ZONE}|[+-]\d{{4}})"
)
_YEAR_FIRST = re.compile(
    r"(\d{4})(\d\d)(\d\d)|(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)(?:\.|z|[+-]\d\d:\d\d)?", re.ASCII
)
_NUMERIC = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", re.ASCII)
_DAY, _MONTH = r"(?P<d>[0-9]{1,2})(?:st|nd|rd|th|er|o)?", r"(?P<m>[^\W\d_]{3,15})"
_YEAR = r"(?P<y>[0-9]{4}|[0-9]{2})(?: ?[rгр]\.?)?"
_NAMED = [
    re.compile(r"(?:(?P<weekday>[^\W\d]+)(?:-feira)?[.,]* (?:den )?)??" + joint.join(parts))
    for joint in [r"[-/., ]*(?:(?:de|del|of) |d['’])?"]
    for parts in (
        (_DAY, _MONTH, _YEAR),
        (_MONTH, _DAY + "[-/., ]", _YEAR),
        (r"(?P<y>[0-9]{4})", _MONTH, _DAY + r"\.?"),
    )
]
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
# Stata writes 2021m3, 2021w11, 2021q1 and 2021h1.
_PERIOD = re.compile(
    r"(19|20)\d\d([- ]?[mwqh]|[-/])\d\d?|(q?\d\d?[-/]|(q\d|[^\W\d]{3,9})[- ])(19|20)\d\d",
    re.IGNORECASE,
)
_ORDERS = [Spelling(date_order=order) for order in ("dmy", "mdy", "ymd")]
_EXCEL_DAY_ZERO = datetime(1899, 12, 30)


@lru_cache(maxsize=100_000)
def read_moment(text: str, spelling: Spelling, latest: date | None = None) -> datetime | None:
    """The date and any time as written, or None. Time zones are not converted.

    A two-digit year is the last that does not put the date after `latest`.
    """
    if spelling.date_format == EXCEL_DAYS and re.fullmatch(r"[0-9]{1,5}(\.[0-9]+)?", text):
        return _EXCEL_DAY_ZERO + timedelta(days=float(text))
    day_text, time = split_time(text)
    if pattern := spelling.date_format:
        of_day = re.sub(r"[ T,]+%[HI][^dmYybB]*$", "", pattern)
        for candidate, form, extra in ((text, pattern, timedelta()), (day_text, of_day, time)):
            with suppress(ValueError, OverflowError):
                moment = datetime.strptime(candidate, form).replace(tzinfo=None) + extra
                if "%y" not in pattern:
                    return moment
                return moment.replace(_year(moment.year % 100, moment.month, moment.day, latest))
    if options := readings(day_text, latest):
        order = spelling.date_order
        chosen = {options.get(order)} if order else {*options.values()}
        day = chosen.pop() if len(chosen) == 1 and not pattern else None
    else:
        day = _plain_date(day_text, latest)
    return datetime(day.year, day.month, day.day) + time if day else None


def why_no_day(text: str) -> str | None:
    """Of what tells a time, but not the day. None is assumed: a marker's rise is by the day."""
    if _PERIOD.fullmatch(text):
        return "a week, month or quarter, where a day is needed"
    is_time = re.fullmatch(r"\d\d?(:\d\d){1,2}( ?[ap]m)?", text, re.IGNORECASE)
    return "a time of day, where a day is needed" if is_time else None


def split_time(text: str) -> tuple[str, timedelta]:
    text = _WEEKDAY.sub("", " ".join(_folded(text).split()))
    if compact := _COMPACT.fullmatch(text):
        day, clock, half = compact[1], compact.groups()[1:], None
    elif time := _TIME.search(text):
        day, clock, half = text[: time.start()] + (time["year"] or ""), time.groups()[:3], time[4]
    else:
        return text, timedelta()
    hours, minutes, seconds = (int(part or 0) for part in clock)
    if hours > 23 or minutes > 59 or seconds > 59:
        return text, timedelta()
    hours = hours % 12 + 12 * (half == "p") if half else hours
    return day, timedelta(hours=hours, minutes=minutes, seconds=seconds)


def readings(day_text: str, latest: date | None = None) -> dict[str, date]:
    """What a date such as 03/04/2012 means under each order in which it is valid."""
    parts = _NUMERIC.fullmatch(day_text)
    if not parts:
        return {}
    first, second, third = parts[1], parts[3], parts[4]
    orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
    if len(first) == len(third):
        orders["ymd"] = (first, second, third)
    return {order: day for order, fields in orders.items() if (day := _date(*fields, latest))}


def ages(born_text: str, seen_text: str, spelling: Spelling) -> set[int]:
    """Completed years, under each order of day and month that the spelling leaves open."""
    is_settled = spelling.date_format or spelling.date_order
    found = set()
    for own in [spelling] if is_settled else _ORDERS:
        if (seen := read_moment(seen_text, own)) and (born := read_moment(born_text, own, seen)):
            found.add(seen.year - born.year - ((seen.month, seen.day) < (born.month, born.day)))
    return found


def _plain_date(text: str, latest: date | None) -> date | None:
    if parts := _YEAR_FIRST.fullmatch(text):
        year, month, day = filter(None, parts.groups())
        return _date(year, month, day, latest)
    for parts in filter(None, (pattern.fullmatch(text) for pattern in _NAMED)):
        for months, weekdays in map(_calendar, (_ENGLISH, _EUROPEAN)):
            if parts["m"] in months and parts["weekday"] in (None, *weekdays):
                return _date(parts["y"], str(months[parts["m"]]), parts["d"], latest)
    return None


def names_a_day_or_month(word: str) -> bool:
    name = _folded(word)
    return any(
        name in months or any(day.startswith(name) if name[2:] else day == name for day in weekdays)
        for months, weekdays in map(_calendar, (_ENGLISH, _EUROPEAN))
    )


@cache
def _calendar(languages: tuple[str, ...]) -> tuple[dict[str, int], set[str]]:
    """Months by their names and the starts of them, unless two months share one; and weekdays."""
    from babel import Locale

    meanings, weekdays = defaultdict(set, mrz={3}, maerz={3}), set()  # März, where there is no ä
    for locale in map(Locale.parse, languages):
        for use in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for month, written in locale.months[use][width].items():
                    name = re.split("[ ’]", _folded(written).strip("."))[-1]
                    for start in (name, name[:3], name[:4]):
                        meanings[start].add(month)
                names = locale.days[use][width].values()
                weekdays |= {re.split("[-.]", _folded(name))[0] for name in names}
    return {name: min(months) for name, months in meanings.items() if len(months) == 1}, weekdays


def _folded(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _date(year: str, month: str, day: str, latest: date | None) -> date | None:
    whole_year = int(year) if len(year) == 4 else _year(int(year), int(month), int(day), latest)
    try:
        return date(whole_year, int(month), int(day))
    except ValueError:
        return None


def _year(two_digits: int, month: int, day: int, latest: date | None) -> int:
    latest = latest or date(date.today().year + _YEARS_AHEAD, 12, 31)
    year = latest.year - (latest.year - two_digits) % 100
    return year - 100 if (year, month, day) > (latest.year, latest.month, latest.day) else year

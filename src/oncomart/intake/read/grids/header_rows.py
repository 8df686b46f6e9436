"""A header that takes several rows, as one: `PSA` over `free` and `total`, or over its unit."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from oncomart.contracts.units import read_unit
from oncomart.intake.read.vocabulary import NOT_KNOWN

Row = Sequence[str]

_MOST_ROWS_BELOW = 2  # parts, and then their units
_RECORDS_SEEN = 50
_NUMBER = re.compile(r"[<>≤≥=]* ?[-+]?[.,]?[0-9]")
# A name that means nothing without the one above it.
_PART = re.compile(
    r"(% ?)?(free|total|complexed|bound|ratio|frei|gesamt|libre)( ?%)?( [(\[].*)?|%", re.IGNORECASE
)
_ALSO_NAMES = ("unit", "units", "day", "days", "week", "month", "year")
# What stands among units under a column that has none.
_NO_UNIT = re.compile(
    r"[(\[]?(|none|units?|id|text|string|number|numeric|integer|no\.|n|#|count|score|grade|code"
    r"|category|boolean|date|[dmyjt]+([-/.][dmyjt]+){2}|[0-9] ?[-–/] ?[0-9]{1,2}|[01] ?= ?\w+.*"
    r"|y(es)?/no?|[mf]/[mf]|true/false|pos/neg|unnamed: .*)[)\]]?",
    re.IGNORECASE,
)


def whole_header(rows: Sequence[Row], at: int) -> tuple[list[str], int]:
    """The names of the header found at row `at`, and the index of its last row."""
    names = [cell.strip() for cell in rows[at]]
    if at and _divides(rows[at - 1], names):
        names = _under_groups(rows[at - 1], names)
    for _ in range(_MOST_ROWS_BELOW):
        records = rows[at + 2 : at + 2 + _RECORDS_SEEN]
        if not records or not (joined := _with_row_below(names, rows[at + 1], records)):
            break
        names, at = joined, at + 1
    return names, at


def _is_unit(cell: str) -> bool:
    return (len(cell) > 1 or cell == "%") and read_unit(cell) is not None


def _groups(above: Row, names: Row) -> list[str]:
    """The group that each name needs. What starts in the first column is a title."""
    counts, group, groups = Counter(map(str.casefold, names)), "", []
    for place, (upper, name) in enumerate(zip_longest(map(str.strip, above), names, fillvalue="")):
        group = upper if upper and (place or not _is_title(above)) else group
        repeated = counts[name.casefold()] > 1
        is_unit = _is_unit(name) and name.lower() not in _ALSO_NAMES
        needs = repeated or is_unit or _PART.fullmatch(name) or _PART.fullmatch(upper)
        groups.append(group if name and needs and group != name else "")
    return groups


def _is_title(row: Row) -> bool:
    return not any(map(str.strip, row[1:])) or any(_NUMBER.match(cell.strip()) for cell in row)


def _divides(above: Row, names: Row) -> bool:
    return not _is_title(above) and any(_groups(above, names))


def _under_groups(above: Row, names: Row) -> list[str]:
    columns = zip_longest(_groups(above, names), above, names, fillvalue="")
    return [_joined(group, name) or upper for group, upper, name in columns]


def _with_row_below(names: Row, below: Row, records: Sequence[Row]) -> list[str] | None:
    """None if the row below is a record."""
    cells = [cell.strip() for cell in below]
    cells += [""] * (len(names) - len(cells))
    names = [*names, *[""] * (len(cells) - len(names))]
    words = [
        "" if cell == name or cell.casefold() in NOT_KNOWN or _NO_UNIT.fullmatch(cell) else cell
        for name, cell in zip(names, cells, strict=True)
    ]
    if any(_NUMBER.match(word) for word in words):
        return None
    over_numbers = [bool(word) and _holds_numbers(records, n) for n, word in enumerate(words)]
    spanned = [
        bool(n and words[n] and words[n - 1] and names[n] in ("", names[n - 1]))
        for n in range(len(names))
    ]
    has_units = any(_is_unit(word) for word, over in zip(words, over_numbers, strict=True) if over)
    # A record would have its id, and a record's word over numbers is a bad value.
    has_id = any(re.search("[0-9]", word) and not _is_unit(word) for word in words)
    has_parts = any(over and (not words[0] or spanned[n]) for n, over in enumerate(over_numbers))
    if has_id or not (has_units or has_parts):
        return None
    joined, group = [], ""
    for n, (name, word) in enumerate(zip(names, words, strict=True)):
        group = name or (group if spanned[n] else "")
        is_part = over_numbers[n] or any(spanned[n : n + 2]) or not name
        joined.append(_joined(group, word) if is_part else name)
    return joined


def _holds_numbers(records: Sequence[Row], place: int) -> bool:
    cells = [row[place].strip() for row in records if place < len(row)]
    known = [cell for cell in cells if cell.casefold() not in NOT_KNOWN]
    return 2 * sum(bool(_NUMBER.match(cell)) for cell in known) > len(known)


def _joined(upper: str, lower: str) -> str:
    if not (upper and lower):
        return upper or lower
    return f"{upper} {lower}" if lower[0] in "([" else f"{upper} ({lower})"

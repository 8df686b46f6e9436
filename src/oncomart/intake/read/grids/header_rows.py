"""A header that takes several rows, as one: `PSA` over `free` and `total`, or over its unit."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from oncomart.contracts.units import read_unit
from oncomart.intake.read.grids.grid import Row, filled, is_unit
from oncomart.intake.read.vocabulary import NOT_KNOWN, plain_name

_MOST_ROWS_BELOW = 2  # parts, and then their units
_RECORDS_SEEN = 50
_NUMBER = re.compile(r"[<>≤≥=]* ?[-+]?[.,]?[0-9]")
# A name that means nothing without the one above it.
_PART = re.compile(
    r"(% ?)?(free|total|complexed|bound|ratio|frei|gesamt|libre)( ?%)?( [(\[].*)?|%", re.IGNORECASE
)
_NOT_THE_WHOLE = re.compile(
    r"\b(free|complexed|ratio|density|velocity|frei|libre)\b", re.IGNORECASE
)
# What stands among units under a column that has none.
_NO_UNIT = re.compile(
    r"[(\[]?(|none|units?|id|text|number|#|[dmyjt]+([-/.][dmyjt]+){2}|[0-9] ?[-–/] ?[0-9]{1,2}"
    r"|[01] ?= ?\w+.*|y(es)?/no?|[mf]/[mf]|true/false|pos/neg|unnamed: .*)[)\]]?",
    re.IGNORECASE,
)


def whole_header(rows: Sequence[Row], at: int) -> tuple[list[str], int]:
    """The names of the header found at row `at`, and the index of its last row."""
    names = [cell.strip() for cell in rows[at]]
    if at:
        names = _with_row_above([cell.strip() for cell in rows[at - 1]], names)
    later = [index for index in range(at + 1, len(rows)) if filled(rows[index])]
    for number, index in enumerate(later[:_MOST_ROWS_BELOW], 1):
        records = [rows[i] for i in later[number : number + _RECORDS_SEEN]]
        if not records or not (joined := _with_row_below(names, rows[index], records)):
            break
        names, at = joined, index
    return names, at


def unit_of_label(label: str) -> str | None:
    """The unit that ends a label, as in `Total PSA (pg/mL)` or `Age in months`."""
    last = re.split(r"[(\[,]| in ", label)[-1].strip(" )]")
    return last if is_unit(last) else None


def _with_row_above(above: Row, names: Row) -> list[str]:
    """Only a name that needs it takes the group above, because that row may be a title."""
    if not any(above[1:]) or any(map(_NUMBER.match, above)):
        return list(names)
    counts, group, joined = Counter(map(str.casefold, names)), "", []
    for upper, name in zip_longest(above, names, fillvalue=""):
        group = upper or group
        is_part = counts[name.casefold()] > 1 or is_unit(name) or _PART.fullmatch(name)
        if name and is_unit(upper):
            joined.append(_joined(name, upper))
        elif name and group != name and (is_part or _PART.fullmatch(upper)):
            joined.append(_joined(group, name))
        else:
            joined.append(name)
    if joined == list(names):
        return joined
    return [name or upper for name, upper in zip_longest(joined, above, fillvalue="")]


def _with_row_below(names: Row, below: Row, records: Sequence[Row]) -> list[str] | None:
    """None if the row below is a record."""
    names, cells = zip(*zip_longest(names, map(str.strip, below), fillvalue=""), strict=True)
    if re.search("[0-9]", cells[0]) and cells[0] != names[0] and "nnamed" not in cells[0]:
        return None
    words = [
        "" if cell == name or cell.casefold() in NOT_KNOWN or _NO_UNIT.fullmatch(cell) else cell
        for name, cell in zip(names, cells, strict=True)
    ]
    follows = [
        bool(n and words[n] and words[n - 1] and names[n] in ("", names[n - 1]))
        for n in range(len(names))
    ]
    spanned = [any(follows[n : n + 2]) for n in range(len(names))]
    numbers = [n for n, word in enumerate(words) if _NUMBER.match(word)]
    if numbers and (words[0] or not all(spanned[n] for n in numbers)):
        return None
    # Over numbers, a record's word would be a bad value.
    odd = [n for n, word in enumerate(words) if word and _holds_numbers(records, n)]
    echoes = [n for n, name in enumerate(names) if _describes(cells[n], name)]
    if len({*echoes} & {0, *odd}) > 1 and not any(spanned):
        return [_labelled(name, words[n]) if n in odd else name for n, name in enumerate(names)]
    has_units = any(len(words[n]) > 1 and read_unit(words[n]) for n in odd)
    has_parts = any(not words[0] or spanned[n] for n in odd)
    says_nothing = cells[0] in ("", "-") and not any(words)
    if not (has_units or has_parts or says_nothing):
        return None
    joined, group = [], ""
    for n, (name, word) in enumerate(zip(names, words, strict=True)):
        group = name or (group if follows[n] else "")
        matters = not has_units or "/" in word or read_unit(word) or _PART.fullmatch(word)
        is_part = spanned[n] or not name or (n in odd and matters)
        joined.append(_joined(group, word) if is_part else name)
    return joined


def _describes(label: str, name: str) -> bool:
    first_word = plain_name(name.partition("_")[0])
    return len(first_word) > 1 and first_word in plain_name(label)


def _labelled(name: str, label: str) -> str:
    """A name with what its label says of the quantity: `Free PSA (pg/mL)` under `psa`."""
    if (part := _NOT_THE_WHOLE.search(label)) and part[0].casefold() not in name.casefold():
        name = _joined(name, part[0])
    unit = unit_of_label(label)
    return _joined(name, unit) if unit and unit not in name else name


def _holds_numbers(records: Sequence[Row], place: int) -> bool:
    cells = [row[place].strip() for row in records if place < len(row)]
    known = [cell for cell in cells if cell.casefold() not in NOT_KNOWN and not is_unit(cell)]
    return 2 * sum(bool(_NUMBER.match(cell)) for cell in known) > len(known)


def _joined(upper: str, lower: str) -> str:
    """With any unit last: `PSA (total) (ng/mL)`."""
    if not (upper and lower):
        return upper or lower
    name, *unit = re.split(r" ?(?=[(\[][^(\[]*$)", upper, maxsplit=1)
    if unit and name and is_unit(unit[0]):
        return f"{_joined(name, lower)} {unit[0]}"
    return f"{upper} {lower}" if lower[0] in "([" else f"{upper} ({lower})"

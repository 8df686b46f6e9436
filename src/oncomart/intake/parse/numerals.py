"""Numbers as people and laboratories write them: with a bound, a unit and a flag."""

import math
import re
from decimal import Decimal
from typing import NamedTuple

BOUNDS = ("<", "<=", ">", ">=")
_SIGNS = {
    **dict.fromkeys(["<", "&lt;", "less than", "under", "below"], "<"),
    **dict.fromkeys([">", "&gt;", "greater than", "more than", "older than", "over", "above"], ">"),
    **dict.fromkeys(["<=", "=<", "< =", "</=", "<or=", "< or =", "≤", "≦", "⩽", "at most"], "<="),
    **dict.fromkeys([">=", "=>", "> =", ">/=", ">or=", "> or =", "≥", "≧", "⩾", "at least"], ">="),
    "=": None,
}
_SIGN = "|".join(map(re.escape, sorted(_SIGNS, key=len, reverse=True)))
# What a laboratory adds to a result that is outside, or inside, its reference range.
_FLAG_WORD = (
    r"c?hh?|c?ll?|aa?|c|n|hi|lo|(?:ab)?normal|abn|elevated|raised|hoch|niedrig"
    r"|(?:crit|critical|panic)|(?:crit |critical |panic )?(?:high|low)"
)
_MARKS = "*!#^†↑↓▲▼"
_FLAG = (
    rf"(?:[{_MARKS}]|[(\[](?:{_FLAG_WORD}|[{_MARKS}]+)[)\]]"
    rf"|(?<![a-zµμ/])(?:{_FLAG_WORD})(?![a-z/]))"
)
_WRITTEN = re.compile(
    rf"(?:{_FLAG} ?){{0,2}}(?P<bound>{_SIGN})?[ ^]?(?P<sign>[-+−])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?\.?)(?P<exponent>e[-+]?[0-9]{1,3})?"
    r"(?P<plus> ?\+)? ?(?P<tail>.*)"
)
_TAIL = re.compile(
    rf"(?:{_FLAG} ?)*(?P<unit>[^\s\d.,+{_MARKS}-].*?)??(?: ?{_FLAG})*"
    r"(?: ?(?:or|and) (?:(?P<more>more|older|over|above|greater)|(?P<less>less|under|below)))?"
)
_FORMS = {
    mark: re.compile(rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}'’ ][0-9]{{3}})+)(?:[{mark}][0-9]*)?")
    for mark, other in ((".", ","), (",", "."))
}


class Numeral(NamedTuple):
    readings: dict[str, Decimal]  # by the decimal mark under which the text is a number
    bound: str | None
    unit: str | None
    flag: str | None  # all that follows the number, if it is no unit: `L` might be litres


def read_bound(text: str) -> str | None:
    """One of `BOUNDS`, or None for `=`. Anything else is returned as it is."""
    return _SIGNS.get(text.lower(), text)


def split_number(text: str) -> Numeral | None:
    """`1,234` has two readings; `1,5`, `1.5` and `1,234.5` have one each."""
    parts = _WRITTEN.fullmatch(" ".join(text.lower().split())) if len(text) < 60 else None
    tail = parts and _TAIL.fullmatch(parts["tail"])
    if not parts or not tail:
        return None
    sign = "-" if parts["sign"] in ("-", "−") else ""
    readings = {}
    for mark, form in _FORMS.items():
        if form.fullmatch(parts["digits"]):
            digits = re.sub(f"[^0-9{mark}]", "", parts["digits"]).replace(mark, ".")
            value = Decimal(sign + digits + (parts["exponent"] or ""))
            if math.isfinite(value):
                readings[mark] = value
    after = ">=" if parts["plus"] or tail["more"] else "<=" if tail["less"] else None
    if not readings or (parts["bound"] and after):
        return None
    flag = None if tail["unit"] else parts["tail"]
    return Numeral(readings, after or _SIGNS.get(parts["bound"]), tail["unit"], flag)

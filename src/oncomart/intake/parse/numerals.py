"""Numbers as people and laboratories write them."""

import math
import re
from decimal import Decimal
from typing import NamedTuple

_BOUNDS = {"<": "<", "<=": "<", "≤": "<", ">": ">", ">=": ">", "≥": ">"}
_WRITTEN = re.compile(
    r"(?P<bound>[<>]=?|[≤≥])? ?(?P<sign>[-+−])?(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?\.?)"
    r"(?P<exponent>[eE][-+]?[0-9]{1,3})? ?(?P<unit>[^\W\d_].*)?"
)
_FORMS = {
    mark: re.compile(rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}'’ ][0-9]{{3}})+)(?:[{mark}][0-9]*)?")
    for mark, other in ((".", ","), (",", "."))
}


class Number(NamedTuple):
    readings: dict[str, Decimal]  # by the decimal mark under which the text is a number
    bound: str | None
    unit: str | None


def split_number(text: str) -> Number | None:
    """`1,234` has two readings; `1,5`, `1.5` and `1,234.5` have one each."""
    parts = _WRITTEN.fullmatch(" ".join(text.split())) if len(text) < 100 else None
    if not parts:
        return None
    sign = "-" if parts["sign"] in ("-", "−") else ""
    readings = {}
    for mark, form in _FORMS.items():
        if form.fullmatch(parts["digits"]):
            digits = re.sub(f"[^0-9{mark}]", "", parts["digits"]).replace(mark, ".")
            value = Decimal(sign + digits + (parts["exponent"] or ""))
            if math.isfinite(value):
                readings[mark] = value
    return Number(readings, _BOUNDS.get(parts["bound"]), parts["unit"]) if readings else None

"""Units as laboratories write them, and the exact factor between two of one kind."""

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_PREFIXES = {
    "": 0,
    **{"k": 3, "d": -1, "c": -2, "m": -3, "u": -6, "mc": -6, "n": -9, "p": -12, "f": -15},
    **{"kilo": 3, "deci": -1, "centi": -2, "milli": -3, "micro": -6, "nano": -9, "pico": -12},
}
_METRIC = {
    "mass": "g gm gram grams gramme",
    "volume": "l liter liters litre litres",
    "length": "m meter meters metre metres",
    "amount": "mol mole moles",
    "activity": "u iu ui ie e arbu au unit units internationalunit internationalunits",
}
_YEAR = Fraction(1461, 4)
_OTHERS = {
    "cc ccm cm3 cubiccentimeter": ("volume", Fraction(1, 1000)),
    "mm3": ("volume", Fraction(1, 10**6)),
    "m2 sqm squaremeter": ("area", Fraction(1)),
    "in inch inches": ("length", Fraction(254, 10**4)),
    "lb lbs pound pounds": ("mass", Fraction(45359237, 10**5)),
    "h hr hrs hour hours": ("time", Fraction(1, 24)),
    "d day days tage jours": ("time", Fraction(1)),
    "wk wks week weeks": ("time", Fraction(7)),
    "mo mos month months monate mois": ("time", _YEAR / 12),
    "a y yo yr yrs year years yearsold jahre ans": ("time", _YEAR),
    "% percent pct": ("share", Fraction(1)),
}


class Unit(NamedTuple):
    kind: str  # such as mass/volume
    size: Fraction


class Conversion(NamedTuple):
    unit: str | None
    factor: Fraction


_SIMPLE = {
    prefix + name: Unit(kind, Fraction(10) ** power)
    for kind, names in _METRIC.items()
    for name in names.split()
    for prefix, power in _PREFIXES.items()
} | {name: Unit(*unit) for names, unit in _OTHERS.items() for name in names.split()}


@lru_cache(maxsize=10_000)
def read_unit(text: str) -> Unit | None:
    """`ng/mL`, `NG_ML`, `ng·ml⁻¹`, `k[IU]/L` or `nanogram per milliliter`; None if no unit."""
    text = re.sub(r"[\[\]()'^]|\.$|\{.*\}", "", _folded(text))
    if simple := _SIMPLE.get(text.replace(" ", "")):
        return simple
    above, *below = re.split(r" ?/ ?|[ _]per[ _]|[ _.·*](?=\w+-1$)|_|(?<=[gu])(?=[md]?l$)", text)
    parts = [_SIMPLE.get(part.removesuffix("-1").replace(" ", "")) for part in (above, *below)]
    if len(parts) == 2 and parts[0] and parts[1]:
        return Unit(f"{parts[0].kind}/{parts[1].kind}", parts[0].size / parts[1].size)
    return None


def conversion(written: str, wanted: Sequence[str]) -> Conversion | None:
    """The first of the wanted units that a written one converts to, if any.

    >>> conversion("pg/mL", ["U/ml", "ng/ml"])
    Conversion(unit='ng/ml', factor=Fraction(1, 1000))
    """
    for unit in wanted:
        if _letters(written) == _letters(unit):
            return Conversion(unit, Fraction(1))
        have, want = read_unit(written), read_unit(unit)
        if have and want and have.kind == want.kind:
            return Conversion(unit, have.size / want.size)
    return None


def _folded(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u").replace("−", "-")
    return " ".join(text.split())


def _letters(text: str) -> str:
    return re.sub(r"[^\w%]|_", "", _folded(text))

"""Which of a file's headers stands for which column of a contract."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from oncomart.contracts.contract import Column, Contract
from oncomart.errors import InputError

# Spellings of one unit, in plain form. 1 µg/L is 1 ng/ml, and 1 kU/L is 1 U/ml.
_SAME_UNITS = (
    {"ngml", "ugl", "mcgl"},
    {"uml", "kul", "iuml", "kiul", "unitsml"},
    {"ml", "cc", "cm3"},
    {"years", "year", "yrs", "yr", "y", "yo"},
    {"days", "day", "d"},
)
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^(\[]*)[)\]]\s*")


@lru_cache(maxsize=20_000)
def plain_name(header: str) -> str:
    """A header without its case, spacing, punctuation and padding zeros: `DX 01` is `dx1`."""
    text = (
        unicodedata.normalize("NFKC", header).casefold().replace("μ", "u").replace("%", "percent")
    )
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", re.sub(r"[\W_]+", "", text))


def unit_spellings(column: Column) -> set[str]:
    spellings = {plain_name(unit) for unit in (column.unit or "").split(" or ") if unit}
    return spellings.union(*(same for same in _SAME_UNITS if same & spellings))


def find_header(headers: Sequence[str], wanted: str) -> str | None:
    """The header that a mapping names, whatever its case and spacing."""
    found = [header for header in headers if plain_name(_unnumbered(header)) == plain_name(wanted)]
    if wanted in headers and f"{wanted} #2" not in headers:
        return wanted
    if len(found) > 1:
        raise InputError(f"more than one column is headed {wanted}. Rename or remove one.")
    return found[0] if found else None


def match_headers(
    headers: Sequence[str], contract: Contract, settled: Collection[str] = ()
) -> dict[str, str]:
    """The header for each column that is not `settled`. Its own name beats an alias."""
    by_plain_name: dict[str, list[str]] = {}
    for header in headers:
        by_plain_name.setdefault(plain_name(_unnumbered(header)), []).append(header)
    matched = {}
    for name, column in contract.columns.items():
        if name in settled:
            continue
        found = by_plain_name.get(plain_name(name)) or [
            header for other in _other_names(column) for header in by_plain_name.get(other, ())
        ]
        if len(found) > 1:
            raise InputError(
                f"both `{found[0]}` and `{found[1]}` could be {name}. Remove one, or choose with "
                f'the mapping line `columns: {{{name}: "{found[1]}"}}`.'
            )
        if found:
            matched[name] = found[0]
    for name, column in contract.columns.items():
        if column.unit and name not in matched and name not in settled:
            _refuse_other_unit((h for h in headers if h not in matched.values()), column)
    return matched


def unit_header(headers: Sequence[str], header: str, column: Column) -> str | None:
    """The column in which a file gives each row's unit: `age_unit`, or a laboratory's `units`."""
    stems = {plain_name(header), *_stems(column)}
    if column.name == "value":
        stems.add("")
    names = {stem + word for stem in stems for word in ("unit", "units", "uom")}
    return next((h for h in headers if plain_name(h) in names), None) if column.unit else None


def _unnumbered(header: str) -> str:
    return re.sub(r" #[0-9]+$", "", header)


def _stems(column: Column) -> set[str]:
    return {plain_name(name) for name in (column.name, *column.aliases)}


def _other_names(column: Column) -> list[str]:
    """Aliases, alone or with the column's unit in any spelling: `PSA (µg/L)`."""
    units = unit_spellings(column)
    stems = _stems(column)
    names = {stem + joint + unit for stem in stems for unit in units for joint in ("", "in")}
    return sorted(names | stems)


def _refuse_other_unit(headers: Iterable[str], column: Column) -> None:
    for header in headers:
        parts = _BRACKETED.fullmatch(header)
        if parts and plain_name(parts[1]) in _stems(column):
            raise InputError(
                f"`{header}` may be {column.name}, but that is in {column.unit}. If it is the "
                f'same, say so with the mapping line `columns: {{{column.name}: "{header}"}}`; '
                f"otherwise convert it with `sql`, or write `{column.name}: {{ignore: true}}`."
            )

"""Which of a file's headers stands for which column of a contract."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import permutations

from oncomart.contracts.contract import Column, Contract
from oncomart.contracts.units import conversion, read_unit
from oncomart.errors import InputError
from oncomart.intake.read.vocabulary import plain_name

_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^(\[]*)[)\]]\s*")
# Not after a number: `age at 6 months` is in years.
_WORD_BREAK = re.compile(
    r"(?<![0-9])[\s_,.]+(?:in[\s_]+)?|(?<=[a-z]{3})(?=[A-Z])|(?<=[0-9]{3})[\s_,]+"
)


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
    """The header for each column that is not `settled`.

    Its own name beats an alias, which beats other orders of words and other units.
    """
    by_plain_name: dict[str, list[str]] = {}
    for header in headers:
        by_plain_name.setdefault(plain_name(_unnumbered(header)), []).append(header)
    matched: dict[str, str] = {}
    in_any_unit = {column.unit_of for column in contract.columns.values()}
    for find in (_by_name, _by_alias, _by_words, _with_any_unit):
        for name, column in contract.columns.items():
            if name in settled or name in matched:
                continue
            if find is _with_any_unit and name not in in_any_unit:
                continue
            found = find(column, by_plain_name)
            found = [h for h in found if find is not _by_words or h not in matched.values()]
            if len(found) > 1:
                raise InputError(
                    f"both `{found[0]}` and `{found[1]}` could be {name}. Remove one, or choose "
                    f'with the mapping line `columns: {{{name}: "{found[1]}"}}`.'
                )
            if found:
                matched[name] = found[0]
    for name, column in contract.columns.items():
        if column.unit and name not in matched and name not in settled:
            _refuse_doubtful((h for h in headers if h not in matched.values()), column)
    return matched


def split_unit(header: str) -> tuple[str, str | None]:
    """A header's name and the unit that ends it: `PSA (pg/mL)`, `psa_pg_ml`, `Age in months`."""
    header = _unnumbered(header)
    if parts := _BRACKETED.fullmatch(header):
        unit = parts[2].removeprefix("in ")
        return (parts[1], unit) if read_unit(unit) else (header, None)
    for gap in _WORD_BREAK.finditer(header):
        unit = header[gap.end() :]
        if gap.start() and len(unit) > 1 and unit.lower() != "in" and read_unit(unit):
            return header[: gap.start()], unit
    return header, None


def stems(column: Column) -> set[str]:
    """The column's names in plain form, with and without their unit."""
    return {plain_name(name) for name in _names(column)}


def _names(column: Column) -> list[str]:
    return [column.name, *column.aliases, *([split_unit(column.name)[0]] if column.unit else ())]


def _by_name(column: Column, headers: dict[str, list[str]]) -> list[str]:
    return headers.get(plain_name(column.name), [])


def _by_alias(column: Column, headers: dict[str, list[str]]) -> list[str]:
    """Alone, or with the column's own unit in any spelling: `PSA (µg/L)`."""
    names = {plain_name(name) for name in (column.name, *column.aliases)}
    units = [plain_name(unit) for unit in column.own_units]
    spelt = sorted(names | {name + unit for name in names for unit in units})
    found = [header for name in spelt for header in headers.get(name, ())]
    return list(dict.fromkeys([*found, *_with_unit(column, headers, names, same=True)]))


def _by_words(column: Column, headers: dict[str, list[str]]) -> list[str]:
    """`PSA (total)` for total_psa, and `PSA (pg/mL)`."""

    def orders(names: Iterable[str]) -> set[str]:
        words = (name.split("_") for name in names if name.count("_") < 3)
        return {plain_name("".join(order)) for own in words for order in permutations(own)}

    reordered = sorted(orders((column.name, *column.aliases)))
    found = [header for name in reordered for header in headers.get(name, ())]
    # `date_year` is part of a date, and no count of days.
    return found or _with_unit(column, headers, orders(_names(column)), same=column.unit == "days")


def _with_unit(
    column: Column, headers: dict[str, list[str]], names: set[str], *, same: bool
) -> list[str]:
    found = []
    for plain, alike in headers.items() if column.unit else ():
        for header in alike if plain.startswith(tuple(names)) else ():
            name, unit = split_unit(header)
            converts = unit and conversion(unit, column.own_units)
            if converts and plain_name(name) in names and (converts.factor == 1 or not same):
                found.append(header)
    return found


def _with_any_unit(column: Column, headers: dict[str, list[str]]) -> list[str]:
    every = (header for alike in headers.values() for header in alike)
    return [header for header in every if plain_name(split_unit(header)[0]) in stems(column)]


def _unnumbered(header: str) -> str:
    return re.sub(r" #[0-9]+$", "", header)


def _refuse_doubtful(headers: Iterable[str], column: Column) -> None:
    names = {plain_name(name) for name in (column.name, *column.aliases)}
    bracketed = (
        (header, parts)
        for header in headers
        for parts in map(_BRACKETED.fullmatch, (header, split_unit(header)[0]))
    )
    found = list(
        dict.fromkeys(h for h, parts in bracketed if parts and plain_name(parts[1]) in names)
    )
    if found:
        what = " ".join(column.description.split()).rstrip(".") or column.name
        chosen = found[0] if len(found) == 1 else "HEADER"
        raise InputError(
            f"`{'` or `'.join(found)}` may be {column.name} ({what}, in {column.unit}). If it is "
            f'that, say so with the mapping line `columns: {{{column.name}: "{chosen}"}}`; '
            f"otherwise convert it with `sql`, or write `{column.name}: {{ignore: true}}`."
        )

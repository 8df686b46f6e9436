"""Turning a known format's fields and codes into a contract's columns.

A format is a set of rules, one for each column. A code that its rule does not know quarantines
the row; it is never read as missing.
"""

import re
from collections.abc import Callable, Collection, Iterator
from collections.abc import Mapping as Lookup
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Contract
from oncomart.contracts.ids import FULL_WIDTH, SYNTHETIC_PREFIX
from oncomart.errors import InputError
from oncomart.intake.mapping.applying import BY_ROW_NUMBER, RECODED, apply_mapping
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.read.stream import (
    LINE,
    Stream,
    encoded,
    in_parallel,
    mark_problem,
    plain,
    row_ids,
    with_values,
)
from oncomart.intake.read.vocabulary import plain_name

Label = TypeVar("Label")

SYNTHETIC_FIELD = "synthetic"  # `oncomart synth` adds it to formats whose ids are numbers
# How SAS, Stata and R write a missing number: `.`, `.A`, a lone letter, `NA`.
MISSING = r"(?i)^(\.?[a-z]?|na|n/a|nan|null)$"
FEW_ROWS = 5


@dataclass(frozen=True)
class Rule:
    """`make` gives a column from a chunk, and the rows on which it failed, if any."""

    fields: tuple[str, ...]
    make: Callable[[pa.Table], tuple[pa.Array, pa.Array | None]]
    note: str = ""
    fault: str = ""  # why it fails, where that is not an unknown code


class Headers:
    """A file's headers, looked up whatever their case and spacing."""

    def __init__(self, stream: Stream) -> None:
        self._headers = {plain_name(header): header for header in reversed(stream.columns)}

    def __call__(self, *names: str) -> str | None:
        """The header of the first of these names that the file has."""
        return next(filter(None, (self._headers.get(plain_name(name)) for name in names)), None)

    def matching(self, pattern: str) -> list[str]:
        """The headers that start so, in lower case and with underscores for any punctuation."""
        start = re.compile(pattern.replace("_", ""))
        return [self._headers[name] for name in sorted(self._headers) if start.match(name)]


def number(text: str | None) -> float | None:
    if text is None or re.match(MISSING, text):
        return None
    may_be_thousands = re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text)
    if may_be_thousands or not re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", text):
        raise ValueError
    return float(text.replace(",", "."))


def code(text: str | None) -> int | None:
    value = number(text)
    if value is not None and not value.is_integer():
        raise ValueError
    return None if value is None else int(value)


def labelled(labels: Lookup[int, Label]) -> Callable[[str | None], Label | None]:
    return lambda text: None if (key := code(text)) is None else labels[key]


def decoded(decode: Callable[..., object], *fields: str | None, note: str = "") -> Rule | None:
    """Call `decode` once for each distinct combination of cells. It gets None for an empty cell
    or an absent field, and raises KeyError or ValueError for a code that it does not know."""
    present = tuple(field for field in fields if field)
    if fields and not present:
        return None

    @lru_cache(maxsize=100_000)
    def outcome(*cells: str | None) -> tuple[str | None, bool]:
        tidy = (" ".join((cell or "").translate(FULL_WIDTH).split()) or None for cell in cells)
        try:
            value = decode(*(next(tidy) if field else None for field in fields))
        except (KeyError, ValueError, OverflowError):
            return " ".join(filter(None, cells)), True
        if isinstance(value, bool):
            return str(value).lower(), False
        return None if value is None else str(value), False

    def make(chunk: pa.Table) -> tuple[pa.Array, pa.Array | None]:
        columns = [encoded(chunk[field]) for field in present]
        combination, examples = _combinations(columns, chunk.num_rows)
        cells = [column.take(examples).to_pylist() for column in columns]
        outcomes = [outcome(*(column[row] for column in cells)) for row in range(len(examples))]
        values = pa.array([value for value, _ in outcomes], pa.string()).dictionary_encode()
        failed = np.array([failed for _, failed in outcomes], bool)
        return values.take(combination), pa.array(failed[combination]) if failed.any() else None

    return Rule(present, make, note)


def _combinations(columns: list[pa.DictionaryArray], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct combinations: each row's number, and a row that shows each."""
    combination = np.zeros(rows, np.int64)
    for column in columns:
        size = len(column.dictionary)
        joint = combination * (size + 1) + column.indices.fill_null(size).to_numpy()
        combination = pa.array(joint).dictionary_encode().indices.to_numpy().astype(np.int64)
    examples = np.zeros(combination.max(initial=-1) + 1, np.int64)
    examples[combination] = np.arange(rows)
    return combination, examples


def constant(value: object) -> Rule | None:
    return decoded(lambda: value, note=f"always {value}")


def copied(field: str | None, *, missing: str = MISSING) -> Rule | None:
    """The field as written, for the contract to parse, without the cells that match `missing`."""
    return Rule((field,), lambda chunk: (blanked(chunk[field], missing), None)) if field else None


def blanked(cells: pa.ChunkedArray, missing: str) -> pa.Array:
    distinct = encoded(cells)
    text = pc.ascii_trim_whitespace(distinct.dictionary)
    return with_values(distinct, pc.if_else(pc.match_substring_regex(text, missing), None, text))


def digits(field: str | None) -> Rule | None:
    """A number used as a name, without the zeros that only some containers keep before it."""
    if not field:
        return None

    def make(chunk: pa.Table) -> tuple[pa.Array, pa.Array | None]:
        text = plain(chunk[field])
        failed = None
        if not pc.all(pc.ascii_is_decimal(text), min_count=0).as_py():
            text = pc.replace_substring_regex(pc.ascii_trim_whitespace(text), r"\.0{0,2}$", "")
            text = pc.if_else(pc.match_substring_regex(text, rf"{MISSING}|^-\d+$"), None, text)
            # A key that a spreadsheet has rounded to 4.2E+13 would merge many records.
            failed = pc.invert(pc.ascii_is_decimal(text))
        return pc.ascii_lpad(pc.ascii_ltrim(text, "0"), 1, "0"), failed

    return Rule((field,), make)


def identity(headers: Headers, *parts: Rule | None, within: Rule | None = None) -> Rule | None:
    """An id joined from parts, all of which the file must have, after `within` if it has that."""
    rules = [part for part in parts if part]
    if len(rules) < len(parts):
        return None
    mark = decoded(
        lambda text: SYNTHETIC_PREFIX * ((text or "").upper() == "SYN"), headers(SYNTHETIC_FIELD)
    )

    def make(chunk: pa.Table) -> tuple[pa.Array, pa.Array | None]:
        made = [rule.make(chunk) for rule in rules]
        failures = [rows for _, rows in made if rows is not None]
        ids = pc.binary_join_element_wise(*(plain(cells) for cells, _ in made), "-")
        if within:
            ids = pc.coalesce(
                pc.binary_join_element_wise(plain(within.make(chunk)[0]), ids, "-"), ids
            )
        if mark:
            ids = pc.binary_join_element_wise(plain(mark.make(chunk)[0]), ids, "")
        return ids, reduce(pc.or_kleene, failures) if failures else None

    return Rule(
        tuple(field for rule in [*rules, within, mark] if rule for field in rule.fields), make
    )


def record_id(stream: Stream, *parts: Rule | None) -> Rule | None:
    """From the parts if the file has them all, and else from its hash and the line."""
    has = Headers(stream)
    if parts and all(parts):
        return identity(has, *parts)
    rule = identity(has, Rule((), lambda chunk: (row_ids(stream.file, chunk), None)))
    return rule and replace(rule, note=BY_ROW_NUMBER)


def recode(
    stream: Stream,
    contract: Contract,
    mapping: Mapping,
    format_name: str,
    rules: dict[str, Rule | None],
) -> Stream:
    """Apply the rules, and then the user's mapping, which may filter rows or replace a rule."""
    active = {
        RECODED + column: (column, rule)
        for column, rule in rules.items()
        if rule and column in contract.columns and not is_mapped(mapping, column)
    }

    def translate(names: list[str], numbered: tuple[int, pa.Table]) -> pa.Table:
        position, chunk = numbered
        for name in names:
            column, rule = active[name]
            cells, failed = rule.make(chunk)
            chunk = chunk.append_column(name, cells)
            if failed is not None:
                fields = " or ".join(rule.fields)
                reason = rule.fault or (
                    f"{fields} holds a value that the {format_name} format does not define"
                )
                if position == 0:
                    _refuse_if_usual(stream, chunk, failed, reason)
                chunk = mark_problem(chunk, failed, column, reason)
        return chunk

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        fields = {
            f for name in wanted for f in (active[name][1].fields if name in active else [name])
        }
        # A fault is blamed on the narrowest rule: on the year, not on the id that holds it.
        ordered = sorted(
            filter(wanted.__contains__, active), key=lambda n: len(active[n][1].fields)
        )
        return in_parallel(partial(translate, ordered), enumerate(stream.read(fields)))

    spellings = {
        name: stream.spellings[rule.fields[0]]
        for name, (_, rule) in active.items()
        if rule.fields and rule.fields[0] in stream.spellings
    }
    extended = replace(
        stream,
        columns=(*stream.columns, *active),
        read=read,
        spellings={**stream.spellings, **spellings},
    )
    mapped = apply_mapping(
        extended, contract, with_columns(mapping, {c: name for name, (c, _) in active.items()})
    )
    used = {field for _, rule in active.values() for field in rule.fields}
    origins = {
        column: ", ".join(filter(None, [*rule.fields, rule.note]))
        for column, rule in active.values()
    }
    return replace(
        mapped,
        format=format_name,
        origins={**mapped.origins, **origins},
        ignored=tuple(header for header in mapped.ignored if header not in used),
    )


def with_columns(mapping: Mapping, columns: dict[str, object]) -> Mapping:
    """The mapping with a source for each of these columns that it gives none."""
    entries = dict(mapping.columns)
    for name, added in Mapping.model_validate({"columns": columns}).columns.items():
        if not is_mapped(mapping, name):
            entries[name] = entries.get(name, added).model_copy(update={"header": added.header})
    return mapping.model_copy(update={"columns": entries})


def is_mapped(mapping: Mapping, column: str) -> bool:
    return column in mapping.columns and mapping.columns[column].has_source


def _refuse_if_usual(stream: Stream, chunk: pa.Table, failed: pa.Array, reason: str) -> None:
    lines = chunk[LINE].filter(failed)
    if len(lines) >= FEW_ROWS and len(lines) > chunk.num_rows / 2:
        raise InputError(
            f"{stream.file.name}, line {lines[0]} and most others: {reason}. Check that the "
            "layout is the file's own and that the column is as its publisher wrote it, or "
            "give the column in a mapping."
        )

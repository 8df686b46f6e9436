"""Drafting a contract and a staging model for a file that fits no source."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
import yaml

from oncomart.contracts.contract import Column, Contract
from oncomart.contracts.ids import PATIENT
from oncomart.database import connect
from oncomart.intake.inspecting.mapping_draft import FEWEST_REPEATS, MOST_WORDS, looks_like_id
from oncomart.intake.mapping.headers import split_unit
from oncomart.intake.parse.cell_reader import CellReader
from oncomart.intake.parse.dates import readings, split_time
from oncomart.intake.read.stream import Stream, plain, unfiltered
from oncomart.intake.read.vocabulary import NOT_KNOWN, Spelling, plain_name

KEY = "record_id"
_MOST_DISTINCT = 2_000  # of a column's values, tried against each type
_READABLE = 0.95
_PERSON = re.compile(r"mrn|pid|(patient|pat|pt|person|subject|participant)(id|no|nr|number|key)?")
_PERSONAL = re.compile(
    r"^(patient|pt|full|first|last|given|family|middle|maiden|sur|fore)?name$|address|street|ssn"
    r"|socialsecurity|phone|email|^zip|postcode|postalcode"
)
_CODES = re.compile(r"code|icd|(^|_)(dx|diag|diagnosis)_?[0-9]*$")
_MODEL = """with records as (
    {{ oncomart.current_records('%s') }}
)

select
    %s
from records
"""


@dataclass(frozen=True)
class TableDraft:
    contract: Contract
    left_out: tuple[str, ...]  # headers that would name or find a person
    has_key: bool

    @property
    def contract_yaml(self) -> str:
        def described(column: Column) -> dict[str, Any]:
            meta = column.model_dump(mode="json", exclude_defaults=True)
            own = {name: meta.pop(name) for name in ("name", "data_type")}
            return own | ({"config": {"meta": meta}} if meta else {})

        table = {
            "name": self.contract.name,
            "description": "Say what one row is.",
            "config": {"meta": {"key": [KEY]}},
            "columns": [described(column) for column in self.contract.columns.values()],
        }
        notes = ["A draft. Check each type, and add `min`, `max`, `unit` and `outcome: true`."]
        if self.left_out:
            notes.append(f"Left out, as they identify people: {', '.join(self.left_out)}.")
        document = {"version": 2, "sources": [{"name": "raw", "tables": [table]}]}
        body = yaml.safe_dump(
            document, sort_keys=False, allow_unicode=True, default_flow_style=None
        )
        return "".join(f"# {note}\n" for note in notes) + body

    @property
    def model_name(self) -> str:
        return f"stg_{self.contract.name}.sql"

    @property
    def model_sql(self) -> str:
        names = (*self.contract.columns, "source_batch_id", "source_line")
        return _MODEL % (self.contract.name, ",\n    ".join(names))


def draft_table(stream: Stream, taken: set[str]) -> TableDraft:
    """`taken` are the names of the sources that exist."""
    left_out = tuple(h for h in stream.columns if _PERSONAL.search(plain_name(h)))
    headers = [h for h in stream.columns if h not in left_out and not h.startswith("(column ")]
    counts, rows = _counts(stream, headers)
    reserved = _reserved_words()
    person = next((h for h in headers if _PERSON.fullmatch(plain_name(h))), None)
    unique = [h for h in headers if len(counts[h]) == rows and (looks_like_id(h) or h == person)]
    key = min(unique, key=lambda h: (plain_name(h) != "recordid", h == person), default=None)
    columns = {KEY: _column(KEY, key, "varchar", required=True, identifies=True)}
    if person:
        columns[PATIENT] = _column(PATIENT, person, "varchar", identifies=True)
    for header in (h for h in headers if h not in (key, person)):
        name = _sql_name(header, {*columns, *reserved, "source_batch_id", "source_line"})
        columns[name] = _described(name, header, counts[header], stream)
    name = _sql_name(Path(stream.file.name).name.partition(".")[0], taken | reserved)
    return TableDraft(Contract(name=name, columns=columns), left_out, has_key=bool(key))


def _counts(stream: Stream, headers: list[str]) -> tuple[dict[str, Counter[str]], int]:
    """How often each value comes in the first chunk, and its number of rows."""
    counts: dict[str, Counter[str]] = {header: Counter() for header in headers}
    for chunk in map(unfiltered, stream.read(headers)):
        for header in headers:
            found = pc.value_counts(pc.utf8_trim_whitespace(plain(chunk[header])).drop_null())
            for text, count in zip(*(part.to_pylist() for part in found.flatten()), strict=True):
                if text.casefold() not in NOT_KNOWN:
                    counts[header][text] = count
        return counts, len(chunk)
    return counts, 0


def _described(name: str, header: str, counts: Counter[str], stream: Stream) -> Column:
    labels = {code.removesuffix(".0"): t for code, t in stream.value_labels.get(header, {}).items()}
    if labels and counts.keys() <= labels.keys():
        counts = Counter({labels[code]: count for code, count in counts.items()})
    has_zeros = any(re.fullmatch(r"0[0-9]+", text) for text in counts)
    if re.search(r"(^|_)(id|key|mrn)$", name):
        return _column(name, header, "varchar", identifies=True)
    texts = dict(counts.most_common(_MOST_DISTINCT))

    def readable(kind: str) -> float:
        reader = CellReader(_column(name, None, kind), Spelling(), surveyed=True)
        read = sum(count for text, count in texts.items() if _is_read(reader, text))
        return read / (sum(texts.values()) or 1)

    if readable("boolean") == 1 and len(texts) > 1:
        return _column(name, header, "boolean")
    if readable("date") >= _READABLE:
        return _column(name, header, "date", identifies=True)
    if not (has_zeros or _CODES.search(name)) and (share := readable("double")) >= _READABLE:
        unit = split_unit(header)[1]
        is_count = readable("integer") == share and not unit and len(texts) <= MOST_WORDS
        return _column(name, header, "integer" if is_count else "double", unit=unit)
    is_category = 1 < len(counts) <= MOST_WORDS and min(counts.values()) >= FEWEST_REPEATS
    words = {text.casefold(): text for text in reversed(texts)}
    return _column(name, header, "varchar", values=sorted(words.values()) if is_category else None)


def _is_read(reader: CellReader, text: str) -> bool:
    """The order of a date's parts is for the load to settle."""
    if reader.column.data_type == "date" and readings(split_time(text)[0]):
        return True
    return not reader.read(text).reason


def _column(name: str, header: str | None, kind: str, **rules: Any) -> Column:
    aliases = [header] if header and plain_name(header) != plain_name(name) else []
    return Column.model_validate({"name": name, "data_type": kind, "aliases": aliases, **rules})


def _sql_name(text: str, taken: set[str]) -> str:
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", "_", text.replace("%", " percent "))
    letters = unicodedata.normalize("NFKD", text.replace("µ", "u")).encode("ascii", "ignore")
    name = "_".join(re.findall("[a-z0-9]+", letters.decode().lower()))
    name = name if name[:1].isalpha() else f"x{name}"
    return next(
        n for n in (name, *(f"{name}_{i}" for i in range(2, len(taken) + 3))) if n not in taken
    )


def _reserved_words() -> set[str]:
    with connect() as connection:
        words = connection.sql("select keyword_name, keyword_category from duckdb_keywords()")
        return {word for word, kind in words.fetchall() if kind in ("reserved", "type_function")}

"""Replacing a column's codes: by a mapping's `values` and `missing`, and by a file's labels."""

import re
from collections.abc import Mapping as Lookup

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Column
from oncomart.contracts.ids import SYNTHETIC_PREFIX, spell_ids
from oncomart.intake.mapping.mapping_file import ColumnEntry, Mapping
from oncomart.intake.read.stream import Stream, each_value, plain
from oncomart.intake.read.vocabulary import NOT_KNOWN, ROUNDED_ID

_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")


def mapped_codes(entry: ColumnEntry, mapping: Mapping) -> dict[str, str]:
    codes = {_code(written): meant for written, meant in entry.values.items()}
    # Codes that differ only in case keep their own meanings.
    codes |= {text: meant for text, meant in entry.values.items() if codes[_code(text)] != meant}
    return codes | dict.fromkeys(map(_code, (*mapping.missing, *entry.missing)), "")


def labels_in_use(
    column: Column, labels: Lookup[str, str], codes: Lookup[str, str]
) -> dict[str, str]:
    """The labels that are read in place of their codes."""

    # R's factors and Stata's `encode` number a column's values from 1, afresh in each file.
    numbering = {str(number) for number in range(1, len(labels) + 1)}
    is_numbered = {*map(_code, labels)} == numbering
    is_renumbered = is_numbered and all(map(_NUMBER.search, labels.values()))
    codes_are_ranks = is_numbered and column.is_number and _name_other_numbers(labels)

    def is_used(code: str, label: str) -> bool:
        if codes_are_ranks or _code(label) in codes or _code(label) in NOT_KNOWN:
            return True
        if column.data_type == "double":
            # 85 labelled "85 or older" is an age. 999 labelled "Sample lost" is no PSA.
            return code not in _NUMBER.findall(label)
        if column.is_number:  # 1 labelled "Gleason 3+3" is a grade
            return bool(_NUMBER.fullmatch(label.strip()))
        is_category = not (column.identifies or column.pattern or column.data_type == "date")
        return is_category or is_renumbered

    unmapped = {_code(code): label for code, label in labels.items() if _code(code) not in codes}
    return {code: label for code, label in unmapped.items() if is_used(code, label)}


def _name_other_numbers(labels: Lookup[str, str]) -> bool:
    """Whether labels such as `3` or `PI-RADS 3` show that no code is the value. A grade's labels,
    such as `Gleason 6` and `Gleason 3+4`, are not all one wording around one number."""
    wordings = {_NUMBER.sub("#", label.strip()) for label in labels.values()}
    is_one_wording = [wording.count("#") for wording in wordings if "#" in wording] == [1]
    return any(
        _code(found[0].lstrip("-")) != _code(code) and (is_one_wording or found[0] == label.strip())
        for code, label in labels.items()
        if (found := _NUMBER.search(label))
    )


def all_labels(stream: Stream, header: str) -> dict[str, str]:
    return {_code(code): label for code, label in stream.value_labels.get(header, {}).items()}


def prefixed(cells: pa.Array, prefix: str) -> pa.Array:
    """What is no id stays as it is, to be judged so. A synthetic id keeps its mark in front."""
    ids = spell_ids(pc.utf8_trim_whitespace(plain(cells)))
    is_empty = pc.is_in(pc.utf8_lower(ids), pa.array(NOT_KNOWN))
    is_no_id = pc.or_(is_empty, pc.match_substring_regex(ids, ROUNDED_ID))
    literal = prefix.replace("\\", "\\\\")
    named = pc.replace_substring_regex(ids, f"^({SYNTHETIC_PREFIX})?(.*)$", rf"\1{literal}\2")
    return pc.if_else(is_no_id, ids, named)


def recoded(cells: pa.Array, codes: Lookup[str, str]) -> pa.Array:
    if not codes:
        return cells

    def meaning(text: str) -> str | None:
        return codes.get(text.strip(), codes.get(_code(text), text)) or None

    replaced = each_value(cells, meaning, pa.string())
    return pc.if_else(cells.is_null(), codes[""], plain(replaced)) if codes.get("") else replaced


def _code(text: str) -> str:
    """A cell in any case, and `1.0` as `1`."""
    return re.sub(r"^(-?[0-9]+)[.,]0+$", r"\1", text.strip().casefold())

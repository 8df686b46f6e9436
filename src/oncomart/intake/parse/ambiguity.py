"""Settling what a cell cannot show by itself from its whole column, or refusing to guess."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Column, Contract
from oncomart.errors import InputError
from oncomart.intake.parse.cell_reader import Unsettled
from oncomart.intake.parse.dates import ages, readings, split_time
from oncomart.intake.parse.moments import split_clocks
from oncomart.intake.parse.numerals import split_number
from oncomart.intake.read.stream import LINE, Result, Stream, encoded, lines_of, plain, unfiltered
from oncomart.intake.read.vocabulary import DATE_PAIR, MINUS, NO, UNIT_MARK, YES, Spelling

# Real ICD-9 data have a leading zero in about one code in fourteen.
_MANY_CODES = 500


@dataclass
class _Evidence:
    """What one column has shown, with the first line of each kind of doubtful cell."""

    marks: set[str] = field(default_factory=set)
    orders: set[str] = field(default_factory=lambda: {"dmy", "mdy", "ymd"})
    date_conflicts: set[frozenset[str]] = field(default_factory=set)
    date_separator: str = "/"
    short_years: bool = False
    are_pairs: bool = False
    words: set[str] = field(default_factory=set)
    doubts: dict[str, int] = field(default_factory=dict)

    def see_all(self, column: Column, texts: pa.StringArray, lines: pa.ChunkedArray) -> None:
        texts = pc.list_element(pc.split_pattern(texts, UNIT_MARK), 0)
        parts = pc.split_pattern(texts, DATE_PAIR)
        own = pc.utf8_trim_whitespace(parts.flatten())
        if pc.match_substring(own, ":").true_count:
            own = split_clocks(own)[0]
        # Computed values never repeat, and all show the same.
        own = pc.replace_substring_regex(own, r"^[0-9]+([.,])[0-9]{4,}$", r"0\15")
        for text, line in _distinct(own, lines.take(parts.value_parent_indices())):
            self.see(column, text, line)
        if len(own) > len(texts) - texts.null_count:
            self.are_pairs = True
            # A date's order is of no matter if its age is the same in each.
            for text, line in _distinct(texts, lines) if len(self.orders) > 1 else ():
                born, _, seen = map(str.strip, text.partition(DATE_PAIR))
                if len(ages(born, seen, Spelling())) > 1:
                    self.doubts.setdefault("age", line)

    def see(self, column: Column, text: str, line: int) -> None:
        if column.data_type == "boolean":
            word = text.casefold()
            kind = "-" if word in MINUS else "no" if word in NO else word if word in YES else ""
            self.words.add(kind)
            if kind == "-":
                self.doubts.setdefault("minus", line)
        elif dates := readings(day := split_time(text)[0]):
            self.date_separator = day.strip("0123456789")[0]
            self.short_years = not day[-4:].isdigit()
            self.orders &= dates.keys()
            for pair in ({"dmy", "mdy"}, {"dmy", "ymd"}, {"mdy", "ymd"}):
                if len({dates[order] for order in pair if order in dates}) > 1:
                    self.date_conflicts.add(frozenset(pair))
                    self.doubts.setdefault("date", line)
        elif column.is_number and (number := split_number(text)):
            if len(number.readings) == 1:
                self.marks.update(number.readings)
            elif len(set(number.readings.values())) > 1:
                self.doubts.setdefault("," if "," in text else ".", line)


def settling(
    stream: Stream, contract: Contract, one_pass: Callable[[Stream, bool], Result]
) -> Result:
    """Make a pass, and if it meets a doubtful cell, make it again on the surveyed stream."""
    try:
        return one_pass(stream, False)
    except Unsettled:
        return one_pass(survey(stream, contract), True)


def survey(stream: Stream, contract: Contract) -> Stream:
    """Read the whole file once, and return it with every column's spelling settled."""
    evidence = {
        name: _Evidence()
        for name in stream.columns
        if contract.columns[name].data_type != "varchar"
    }
    for chunk in map(unfiltered, stream.read(evidence)):
        for name, seen in evidence.items():
            seen.see_all(contract.columns[name], plain(chunk[name]), chunk[LINE])
    commas_in_file = any("," in seen.marks for seen in evidence.values())
    spellings = dict(stream.spellings)
    for name, seen in evidence.items():
        spelling = spellings.get(name, Spelling())
        spellings[name] = replace(
            spelling,
            decimal=spelling.decimal or _decimal(stream, name, seen, commas_in_file),
            date_order=None if spelling.date_format else _date_order(stream, name, seen),
            minus_means_no=_minus_means_no(stream, name, seen),
        )
    return replace(stream, spellings=spellings)


def _distinct(texts: pa.StringArray, lines: pa.ChunkedArray) -> Iterator[tuple[str, int]]:
    cells = pa.table({"text": texts, LINE: lines}).drop_null()
    first = cells.group_by("text").aggregate([(LINE, "min")]).sort_by(f"{LINE}_min")
    return zip(*(column.to_pylist() for column in first.columns), strict=True)


def _refusal(stream: Stream, name: str, line: int | None, cause: str) -> InputError:
    place = f", line {line}" if line else ""
    return InputError(f"{stream.file.name}{place}, column {name}: {cause}")


def _decimal(stream: Stream, name: str, seen: _Evidence, commas_in_file: bool) -> str | None:
    if len(seen.marks) == 1:
        return next(iter(seen.marks))
    computed = stream.origins.get(name) == "sql"
    line = seen.doubts.get(",") or (commas_in_file and not computed and seen.doubts.get("."))
    if line:
        raise _refusal(
            stream,
            name,
            line,
            "a number written like 1,234 or 1.234 may have three decimals or be in the thousands, "
            'and the column does not show which. Add the mapping line `decimal: ","` or '
            '`decimal: "."`.',
        )
    return None


def _date_order(stream: Stream, name: str, seen: _Evidence) -> str | None:
    if "date" not in seen.doubts:
        return None
    if seen.orders and not any(pair <= seen.orders for pair in seen.date_conflicts):
        return min(seen.orders)
    if seen.orders and seen.are_pairs and "age" not in seen.doubts:
        return None
    shows = "does not show which" if seen.orders else "has dates of both kinds"
    year = "%y" if seen.short_years else "%Y"
    fields = {"d": "%d", "m": "%m", "y": year}
    orders = sorted(seen.orders or ("dmy", "mdy"))
    formats = [seen.date_separator.join(map(fields.__getitem__, order)) for order in orders]
    lines = " or ".join(f'`date_format: "{pattern}"`' for pattern in formats)
    raise _refusal(
        stream,
        name,
        seen.doubts.get("age", seen.doubts["date"]),
        "a date written like 03/04/2012 can be read in more than one order of day, month and "
        f"year, and the column {shows}. Add the mapping line {lines}.",
    )


def _minus_means_no(stream: Stream, name: str, seen: _Evidence) -> bool:
    if "minus" in seen.doubts and ("+" in seen.words) == ("no" in seen.words):
        raise _refusal(
            stream,
            name,
            seen.doubts["minus"],
            "a dash may mean no or not known, and the column does not show which. Add the mapping "
            f'line `columns: {{{name}: {{values: {{"-": "no"}}}}}}` or '
            f'`columns: {{{name}: {{missing: ["-"]}}}}`.',
        )
    return "+" in seen.words


class ZeroWatch:
    """Watches columns of codes for signs that a spreadsheet read them as numbers.

    01882 is tuberculosis and 1882 is bladder cancer, so no single cell can show it.
    """

    def __init__(self, stream: Stream, contract: Contract) -> None:
        self._stream = stream
        self._spellings = {
            name: spelling
            for name in stream.columns
            if contract.columns[name].code
            and not (spelling := stream.spellings.get(name, Spelling())).zeros_kept
        }
        self._unproven = list(self._spellings)
        self._signs: dict[str, tuple[int, str]] = {}
        self._numeric_codes: set[str] = set()

    def see(self, chunk: pa.Table) -> None:
        for name in list(self._unproven):
            cells = encoded(chunk[name])
            codes = pc.utf8_trim_whitespace(cells.dictionary)
            if pc.match_substring_regex(codes, r"^0[0-9]{2}").true_count:
                self._unproven.remove(name)
                continue
            numeric = pc.match_substring_regex(codes, r"^[1-9][0-9.]*$")
            if len(self._numeric_codes) < _MANY_CODES:
                self._numeric_codes.update(codes.filter(numeric)[:_MANY_CODES].to_pylist())
            sign = "its codes are stored as numbers"
            if not self._spellings[name].stored_as_number:
                sign = "a code has too few or too many digits, and none begins with 0"
                numeric = pc.match_substring_regex(
                    codes, r"^([1-9][0-9]?(\.[0-9]+)?|[0-9]{4,5}\.0)$"
                )
            if numeric.true_count and name not in self._signs:
                lines = lines_of(chunk, name).filter(numeric.take(cells.indices))
                if len(lines):
                    self._signs[name] = (lines[0].as_py(), sign)

    def conclude(self) -> None:
        signs: list[tuple[str, int | None, str]]
        signs = [(name, *self._signs[name]) for name in self._unproven if name in self._signs]
        none_proven = len(self._unproven) == len(self._spellings)
        if none_proven and len(self._numeric_codes) >= _MANY_CODES:
            signs.append((self._unproven[0], None, "of its many codes none begins with 0"))
        if signs:
            name, line, sign = signs[0]
            raise _refusal(
                self._stream,
                name,
                line,
                f"{sign}, so a spreadsheet may have stripped leading zeros, which turns one "
                "disease into another. Export the codes as text. If no zero was lost, add the "
                "mapping line `leading_zeros: kept`.",
            )

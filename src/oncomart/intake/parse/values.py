"""From text to typed values. Common spellings go through Arrow, and the rest one by one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Column
from oncomart.intake.mapping.applying import DATE_PAIR
from oncomart.intake.mapping.headers import plain_name, unit_spellings
from oncomart.intake.parse.dates import read_moment, readings, split_time, whole_years
from oncomart.intake.parse.numerals import split_number
from oncomart.intake.read.stream import Spelling
from oncomart.intake.read.vocabulary import MINUS, NO, NOT_KNOWN, YES
from oncomart.spreadsheets import FORMULA_START

ARROW_TYPES = {
    "varchar": pa.string(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
}
_DAY_ZERO = datetime(1970, 1, 1)
_ISO = r"^(19[7-9]|20\d)\d-\d\d-\d\d([T ]\d\d:[0-5]\d(:[0-5]\d(\.\d+)?)?)?$"
# As East Asian keyboards type them. Unicode's own folding would also turn 10² into 102.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_ROUNDED_ID = r"^[0-9][.,][0-9]+[eE]\+[0-9]+$"

# Quotes that came after a space, Excel's ="007", and the apostrophe that an export puts first.
_GUARDED = re.compile(rf"""=?"([^"]*)"|'({FORMULA_START}.*)""", re.DOTALL)
# Excel's day numbers for 1982 onwards. As a count from baseline this would be 82 years.
_EXCEL_DAYS = 30_000
_EXCEL_DATE = "looks like Excel's number for a date; if so, map `date_format: excel`"


class Unsettled(Exception):
    """A value was met whose meaning depends on the rest of its column."""


class Reading(NamedTuple):
    value: Any = None
    qualifier: str | None = None
    is_date: bool | None = None
    reason: str | None = None


@dataclass(frozen=True)
class ValueReader:
    column: Column
    spelling: Spelling
    surveyed: bool  # the whole column has been seen, and `spelling` says what it showed
    takes_bounds: bool = False
    takes_dates: bool = False

    def read(self, texts: pa.StringArray) -> pa.Table:
        """A row for each text, with the fields of `Reading`."""
        texts = pc.utf8_rtrim(pc.utf8_trim_whitespace(texts), "\0 -" if self.column.code else "\0 ")
        values, is_date = self._usual(texts)
        nothing = pa.nulls(len(texts), pa.string())
        columns = [values, nothing, is_date, nothing]
        unusual = values.is_null()
        if unusual.true_count:
            found = zip(*map(self._read_one, texts.filter(unusual).to_pylist()), strict=True)
            columns = [
                pc.replace_with_mask(cells, unusual, pa.array(others, cells.type))
                for cells, others in zip(columns, found, strict=True)
            ]
        return pa.table(columns, names=list(Reading._fields))

    def _usual(self, texts: pa.StringArray) -> tuple[pa.Array, pa.Array]:
        """The values of the commonest spellings, just as `_read_one` would give them."""
        kind = ARROW_TYPES[self.column.data_type]
        values = pa.nulls(len(texts), kind)
        if self.column.is_number and not (self.takes_dates and self.spelling.date_format):
            digits = 4 if self.takes_dates else 7
            decimals = self.column.data_type == "double" and self.spelling.decimal != ","
            fraction = r"(\.[0-9]{1,30})?" if decimals else ""
            values = _matching(texts, rf"^-?[0-9]{{1,{digits}}}{fraction}$").cast(kind)
        elif self.column.data_type == "varchar" and not self._meanings:
            # Each word for "not known" lacks a digit.
            values = _matching(texts, r"^[-A-Za-z_/]*[0-9][-0-9A-Za-z_/:]*$")
        is_date = pc.if_else(values.is_valid(), False, None)
        if self.column.data_type == "date" and not self.spelling.date_format:
            values = _iso_moments(texts).cast(kind, safe=False)
        elif self.takes_dates and not self.spelling.date_format:
            days = pc.divide(_iso_moments(texts).cast(pa.int64()).cast(kind), 86_400)
            values, is_date = pc.coalesce(values, days), pc.if_else(days.is_valid(), True, is_date)
        return values, is_date

    def _read_one(self, text: str) -> Reading:
        text = text.translate(_FULL_WIDTH)
        if guarded := _GUARDED.fullmatch(text):
            text = (guarded[1] or guarded[2] or "").strip()
        word = text.casefold()
        if meaning := self._meanings.get(_plain_word(text)):
            text = word = meaning
        elif word in NOT_KNOWN and not (self.column.data_type == "boolean" and word in MINUS):
            return Reading()
        readers: dict[str, Callable[[str], Reading]] = {
            "varchar": self._text,
            "boolean": self._boolean,
            "date": self._date,
        }
        return readers.get(self.column.data_type, self._number)(text)

    @cached_property
    def _meanings(self) -> dict[str, str]:
        meanings = {**self.column.synonyms, **{value: value for value in self.column.values or ()}}
        return {_plain_word(written): meant for written, meant in meanings.items()}

    def _text(self, text: str) -> Reading:
        if self.column.identifies and re.match(_ROUNDED_ID, text):
            return Reading(reason="a spreadsheet has rounded it to the form 1.2E+11")
        if not self.column.code and re.fullmatch(r"[0-9]+\.0", text):
            return Reading(text[:-2])  # as pandas writes a column of ids that has a gap
        return Reading(" ".join(text.split()))

    def _boolean(self, text: str) -> Reading:
        word = text.casefold()
        if word in MINUS:
            self._needs_survey()
            return Reading(False if self.spelling.minus_means_no else None)
        if word in YES or word in NO:
            return Reading(word in YES)
        return Reading(reason="not yes or no")

    def _date(self, text: str) -> Reading:
        if moment := self._moment(text):
            return Reading(moment.date())
        if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", text):
            return Reading(reason=_EXCEL_DATE)
        return Reading(reason="not a date")

    def _moment(self, text: str) -> datetime | None:
        if not self.spelling.date_format and readings(split_time(text)[0]):
            self._needs_survey()
        return read_moment(text, self.spelling)

    def _number(self, text: str) -> Reading:
        if DATE_PAIR in text:
            return self._age(*(part.strip() for part in text.split(DATE_PAIR, 1)))
        if self.takes_dates and (moment := self._moment(text)):
            return Reading((moment - _DAY_ZERO) / timedelta(days=1), is_date=True)
        number = split_number(text)
        if not number:
            return Reading(reason="not a number or a date" if self.takes_dates else "not a number")
        if number.unit and plain_name(number.unit) not in unit_spellings(self.column):
            unit = f" in {self.column.unit}" if self.column.unit else ""
            return Reading(reason=f"not a number{unit}")
        if number.bound and not self.takes_bounds:
            return Reading(reason="a bound such as <5, where an exact number is needed")
        mark = self.spelling.decimal
        if not mark and "," in text:
            self._needs_survey()
        value = number.readings.get(mark or ".", None if mark else number.readings.get(","))
        if value is None:
            return Reading(reason=f"not a number with the decimal mark '{mark}'")
        if self.takes_dates and _EXCEL_DAYS <= value < 2 * _EXCEL_DAYS:
            return Reading(reason=_EXCEL_DATE)
        if self.column.data_type == "double":
            return Reading(float(value), number.bound, is_date=False)
        if value != value.to_integral_value():
            return Reading(reason="not a whole number")
        if abs(value) >= 2 ** (ARROW_TYPES[self.column.data_type].bit_width - 1):
            return Reading(reason="too large a number")
        return Reading(int(value), number.bound, is_date=False)

    def _age(self, born_text: str, seen_text: str) -> Reading:
        if born_text.casefold() in NOT_KNOWN or seen_text.casefold() in NOT_KNOWN:
            return Reading()
        born, seen = self._moment(born_text), self._moment(seen_text)
        if not born or not seen:
            return Reading(reason="made from a cell that is not a date")
        return Reading(whole_years(born, seen))

    def _needs_survey(self) -> None:
        if not self.surveyed:
            raise Unsettled


def _matching(texts: pa.StringArray, pattern: str) -> pa.StringArray:
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)


def _iso_moments(texts: pa.StringArray) -> pa.TimestampArray:
    """To the second. Arrow's own parser would take 30 February for 2 March."""
    written = pl.DataFrame({"text": pl.Series(_matching(texts, _ISO))})
    text = pl.col("text").str.replace("T", " ").str.slice(0, 19)
    forms = ("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S")
    parsed = (text.str.to_datetime(form, strict=False, time_unit="ms") for form in forms)
    moments = written.select(pl.coalesce(parsed)).to_series()
    return moments.to_arrow().cast(pa.timestamp("s"))


def _plain_word(text: str) -> str:
    """A category without its case or spacing. Signs stay: `ER+` is not `ER-`."""
    return re.sub(
        r"[\s_]+|\.$|(?<=[^\W\d])[-/](?=\w)|(?<=[0-9])-(?=[^\W\d])|\.0$", "", text.casefold()
    )

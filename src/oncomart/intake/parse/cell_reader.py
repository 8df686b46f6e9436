"""What one cell means. Files and values that a person types both come here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from oncomart.contracts.contract import Column
from oncomart.contracts.ids import FULL_WIDTH, spell_id
from oncomart.contracts.units import Conversion, conversion, read_unit
from oncomart.intake.parse.dates import ages, read_moment, readings, split_time, why_no_day
from oncomart.intake.parse.demographics import read_category
from oncomart.intake.parse.numerals import read_bound, split_number
from oncomart.intake.read.vocabulary import (
    DATE_PAIR,
    MINUS,
    NO,
    NOT_KNOWN,
    ROUNDED_ID,
    YES,
    Spelling,
)
from oncomart.spreadsheets import FORMULA_START

DAY_ZERO = datetime(1970, 1, 1)
# Quotes that came after a space, Excel's ="007", and the apostrophe that an export puts first.
_GUARDED = re.compile(rf"""=?"([^"]*)"|'({FORMULA_START}.*)""", re.DOTALL)
# Padding, the marks of dual coding, and a description: `185--`, `C61†`, `C61 - Prostate`.
_AFTER_CODE = re.compile(r"(?<=[\w.])([-†*+! ]+|(?: [-–] |: )[^\W\d]{3}.*)$")
# Excel's day numbers for 1982 onwards. As a count from baseline this would be 82 years.
_EXCEL_DAYS = 30_000
_EXCEL_DATE = "looks like Excel's number for a date; if so, map `date_format: excel`"
_LOWEST_TOP_AGE = 80  # files hide ages from 80, 85 or 90 up; `65+` is an age group
_BITS = {"integer": 31, "bigint": 63}


class Unsettled(Exception):
    """A value was met whose meaning depends on the rest of its column."""


class Cell(NamedTuple):
    value: Any = None
    qualifier: str | None = None
    is_date: bool | None = None
    reason: str | None = None
    unit: str | None = None  # the column's unit that it was converted to, if it named one


@dataclass(frozen=True)
class CellReader:
    column: Column
    spelling: Spelling
    surveyed: bool  # the whole column has been seen, and `spelling` says what it showed
    takes_bounds: bool = False
    takes_dates: bool = False

    def read(self, text: str) -> Cell:
        text = text.translate(FULL_WIDTH)
        if self.column.is_id:
            text = spell_id(text)
        elif guarded := _GUARDED.fullmatch(text):
            text = (guarded[1] or guarded[2] or "").strip()
        word = text.casefold()
        if meaning := self.meanings.get(_plain_word(text)):
            text = word = meaning
        elif word in NOT_KNOWN and not (self.column.data_type == "boolean" and word in MINUS):
            return Cell()
        readers: dict[str, Callable[[str], Cell]] = {
            "varchar": self._text,
            "boolean": self._boolean,
            "date": self._date,
        }
        return readers.get(self.column.data_type, self._number)(text)

    @cached_property
    def meanings(self) -> dict[str, str]:
        meanings = {**self.column.synonyms, **{value: value for value in self.column.values or ()}}
        return {_plain_word(written): meant for written, meant in meanings.items()}

    def conversion(self, unit: str | None) -> Conversion | None:
        """What takes a number in this unit to the column's, if anything does."""
        return conversion(unit, self.column.own_units) if unit else Conversion(None, Fraction(1))

    def _text(self, text: str) -> Cell:
        if self.column.identifies and re.match(ROUNDED_ID, text):
            return Cell(reason="a spreadsheet has rounded it to the form 1.2E+11")
        text = " ".join(text.split())
        if self.column.code:
            return Cell(_AFTER_CODE.sub("", text))
        if self.column.qualifier_of:
            return Cell(read_bound(text))
        if self.column.values and text not in self.column.values:
            return Cell(read_category(text, self.column.values) or None)
        if re.fullmatch(r"[0-9]+\.0", text):
            return Cell(text[:-2])  # as pandas writes a column of codes that has a gap
        return Cell(text)

    def _boolean(self, text: str) -> Cell:
        word = text.casefold()
        if word in MINUS:
            self._needs_survey()
            return Cell(False if self.spelling.minus_means_no else None)
        if word in YES or word in NO:
            return Cell(word in YES)
        return Cell(reason="not yes or no")

    def _date(self, text: str) -> Cell:
        if moment := self.moment(text):
            return Cell(moment.date())
        if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", text):
            return Cell(reason=_EXCEL_DATE)
        return Cell(reason=why_no_day(text) or "not a date")

    def moment(self, text: str) -> datetime | None:
        if not self.spelling.date_format and readings(split_time(text)[0]):
            self._needs_survey()
        latest = date.today() if "birth" in self.column.name else None
        return read_moment(text, self.spelling, latest)

    def _number(self, text: str) -> Cell:
        if DATE_PAIR in text:
            return self._age(*(part.strip() for part in text.split(DATE_PAIR, 1)))
        if self.takes_dates and (moment := self.moment(text)):
            return Cell((moment - DAY_ZERO) / timedelta(days=1), is_date=True)
        if self.takes_dates and (reason := why_no_day(text)):
            return Cell(reason=reason)
        number = split_number(text)
        if not number:
            return Cell(reason="not a number or a date" if self.takes_dates else "not a number")
        if number.flag and self.conversion(number.flag):
            return Cell(reason="followed by a letter that may be a unit or a laboratory's flag")
        converts = self.conversion(number.unit or self.spelling.unit)
        if not converts:
            if unit := self.column.unit:
                return Cell(reason=f"not a number in {unit}")
            has_unit = read_unit(number.unit or "")
            return Cell(reason="in a unit that is not its row's" if has_unit else "not a number")
        if self.spelling.unit and converts != self.conversion(self.spelling.unit):
            return Cell(reason="its unit is not the one that its header or unit column gives")
        mark = self.spelling.decimal
        if not mark and "," in text:
            self._needs_survey()
        value = number.readings.get(mark or ".", None if mark else number.readings.get(","))
        if value is None:
            return Cell(reason=f"not a number with the decimal mark '{mark}'")
        return self._quantity(Fraction(value) * converts.factor, number.bound)._replace(
            unit=converts.unit
        )

    def _quantity(self, value: Fraction, bound: str | None) -> Cell:
        if bound and not self.takes_bounds:
            if bound[0] == "<" or not self.column.is_age or value < _LOWEST_TOP_AGE - 1:
                return Cell(reason="a bound such as <5, where an exact number is needed")
            value, bound = value + (bound == ">"), None  # over 89 is 90 or older
        if self.takes_dates and _EXCEL_DAYS <= value < 2 * _EXCEL_DAYS:
            return Cell(reason=_EXCEL_DATE)
        if abs(value) >= 2 ** _BITS.get(self.column.data_type, 1023):
            return Cell(reason="too large a number")
        if self.column.data_type == "double":
            return Cell(float(value), bound, is_date=False)
        if value.denominator > 1:
            return Cell(reason="not a whole number")
        return Cell(int(value), bound, is_date=False)

    def _age(self, born_text: str, seen_text: str) -> Cell:
        if born_text.casefold() in NOT_KNOWN or seen_text.casefold() in NOT_KNOWN:
            return Cell()
        found = ages(born_text, seen_text, self.spelling)
        if len(found) > 1:
            self._needs_survey()
        return (
            Cell(min(found))
            if len(found) == 1
            else Cell(reason="made from a cell that is not a date")
        )

    def _needs_survey(self) -> None:
        if not self.surveyed:
            raise Unsettled


def _plain_word(text: str) -> str:
    """A category without its case or spacing. Signs stay: `ER+` is not `ER-`."""
    return re.sub(
        r"[\s_]+|\.$|(?<=[^\W\d])[-/](?=\w)|(?<=[0-9])-(?=[^\W\d])|\.0$", "", text.casefold()
    )

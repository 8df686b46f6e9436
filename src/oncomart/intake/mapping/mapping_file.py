"""A mapping: the YAML that says how a user's file meets a contract."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, Field, field_validator, model_validator

from oncomart.documents import D, Document, read_yaml, validate
from oncomart.errors import InputError
from oncomart.intake.read.vocabulary import EXCEL_DAYS

# A cell's text, where YAML's ~ is an empty one.
_Written = Annotated[str, AfterValidator(lambda text: "" if text == "~" else text)]


class _Spelt(Document):
    """Settings for the whole file that a column may override."""

    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    leading_zeros: Literal["kept"] | None = None
    missing: tuple[_Written, ...] = ()

    @field_validator("missing", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("date_format")
    @classmethod
    def _reads_whole_dates(cls, pattern: str | None) -> str | None:
        if pattern is not None and pattern != EXCEL_DAYS:
            probe = datetime(2012, 11, 23)
            try:
                whole = datetime.strptime(probe.strftime(pattern), pattern) == probe
            except Exception:  # a repeated directive fails inside `re`
                whole = False
            if not whole:
                raise ValueError(
                    f'must give a day, month and year, as "%d/%m/%Y", or be {EXCEL_DAYS}'
                )
        return pattern


class ColumnEntry(_Spelt):
    """Where one contract column comes from. With no source, it is the matching header."""

    header: str | None = Field(default=None, alias="from")
    constant: _Written | None = None
    sql: str | None = None
    years_between: tuple[str, str] | None = None
    row_number: bool = False
    ignore: bool = False
    prefix: str | None = None
    unit: str | None = None
    unit_from: str | None = None
    values: dict[_Written, _Written] = {}

    @model_validator(mode="before")
    @classmethod
    def _header_alone(cls, given: Any) -> Any:
        return {"from": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_source(self) -> "ColumnEntry":
        if self._sources > 1:
            raise ValueError(
                "give only one of from, constant, sql, years_between, row_number and ignore"
            )
        if self.unit and self.unit_from:
            raise ValueError("give only one of unit and unit_from")
        return self

    @property
    def has_source(self) -> bool:
        return self._sources > 0

    @property
    def _sources(self) -> int:
        texts = (self.header, self.constant, self.sql, self.years_between)
        return sum(text is not None for text in texts) + self.row_number + self.ignore


class Mapping(_Spelt):
    columns: dict[str, ColumnEntry] = {}
    where: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = Field(default=None, pattern=r"^[\t !#-/:-@\[-`{-~]$")
    header_line: int | None = Field(default=None, ge=1)
    complete: bool = False  # the file holds every record that this mapping covers
    expect_every_days: float | None = Field(default=None, gt=0)


def load_mapping(path: Path | None) -> Mapping:
    return load_as_text(path, Mapping) if path else Mapping()


def load_as_text(path: Path, model: type[D]) -> D:
    """Every scalar stays text: YAML would read the code 010 as 8, and NO as false."""
    content = {} if read_yaml(path) is None else yaml.load(path.read_bytes(), yaml.BaseLoader)
    if not isinstance(content, dict):
        raise InputError(f"{path}, line 1: expected settings of the form `name: value`")
    return validate(path, model, content)

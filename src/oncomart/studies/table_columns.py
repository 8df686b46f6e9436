"""The columns of a study's table: their types, and SQL for their values."""

from collections.abc import Mapping
from pathlib import Path

from oncomart.errors import InputError
from oncomart.tables import identifier

_FRACTIONAL = ("DOUBLE", "FLOAT", "DECIMAL")


class TableColumns:
    """`file` is the study's, which a mistake names."""

    def __init__(self, file: Path, table: str, types: Mapping[str, str]) -> None:
        self.file, self._name = file, table
        self._types = {name.lower(): kind for name, kind in types.items()}

    @property
    def columns(self) -> list[str]:
        return list(self._types)

    def has(self, column: str) -> bool:
        return column.lower() in self._types

    def type_of(self, column: str) -> str:
        if not self.has(column):
            raise InputError(
                f"{self.file}: {self._name} has no column {column}. "
                f"Its columns are: {', '.join(self._types)}."
            )
        return self._types[column.lower()]

    def is_number(self, column: str) -> bool:
        return self.type_of(column).startswith(_FRACTIONAL) or self.is_integer(column)

    def is_integer(self, column: str) -> bool:
        return self.type_of(column).endswith(("INT", "INTEGER"))

    def text(self, column: str | None) -> str:
        """A column as text, with 3.0 written as 3; null where the study names no column."""
        if column is None:
            return "cast(null as string)"
        cast = f"cast({identifier(column)} as string)"
        fractional = self.type_of(column).startswith(_FRACTIONAL)
        return f"regexp_replace({cast}, '[.]0+$', '')" if fractional else cast

    def value(self, column: str, *, as_text: bool) -> str:
        """A model's input, in the form that `input_values` takes."""
        if as_text:
            return self.text(column)
        if not (self.is_number(column) or self.type_of(column) == "BOOLEAN"):
            raise InputError(f"{self.file}: {column} must be a number or a boolean")
        if self.type_of(column).startswith(("FLOAT", "DECIMAL")):
            # Widened directly, 4.1 becomes 4.0999999 and falls in the band below.
            return f"cast(cast({identifier(column)} as string) as double)"
        return identifier(column)

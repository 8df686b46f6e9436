"""Where the fields of a fixed-width line are."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

MAX_FIELDS = 10_000
MAX_POSITION = 32_767
MAX_DECIMALS = 18


class LayoutError(Exception):
    """A fault in a layout file, at a line of it."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


@dataclass(frozen=True)
class Field:
    """Positions count from 1 and include `end`. `decimals` are implied: they apply to a number
    that is written without a point. `line` is where the layout file declares the field."""

    name: str
    start: int
    end: int
    line: int
    numeric: bool = False
    decimals: int = 0

    def __post_init__(self) -> None:
        if self.start < 1:
            raise LayoutError(self.line, f"{self.name} starts at 0, but positions count from 1")
        if self.end < self.start:
            raise LayoutError(self.line, f"{self.name} ends before it starts")
        if self.end > MAX_POSITION:
            raise LayoutError(self.line, f"{self.name} ends past the limit of {MAX_POSITION:,}")
        if self.decimals > MAX_DECIMALS:
            raise LayoutError(self.line, f"{self.name} has more than {MAX_DECIMALS} decimals")

    @property
    def width(self) -> int:
        return self.end - self.start + 1

    def __str__(self) -> str:
        return f"{self.name} (positions {self.start}-{self.end})"


@dataclass(frozen=True)
class Layout:
    """`nis_year` is the year of the NIS file that the layout says it describes."""

    fields: tuple[Field, ...]
    declared_length: int | None = None
    skipped_lines: int = 0
    nis_year: int | None = None

    def __post_init__(self) -> None:
        if not self.fields:
            raise LayoutError(1, "the layout names no field")
        if len(self.fields) > MAX_FIELDS:
            raise LayoutError(self.fields[-1].line, f"more than the limit of {MAX_FIELDS:,} fields")
        seen = set()
        for field in self.fields:
            if field.name.casefold() in seen:
                raise LayoutError(field.line, f"{field.name} is given twice")
            seen.add(field.name.casefold())
        # A field may lie within another, as a date's month does, but never across its edge.
        for before, field in pairwise(self._in_order):
            if field.start <= before.end < field.end:
                raise LayoutError(field.line, f"{field} overlaps {before}")
        if self.declared_length is not None and self.last.end > self.declared_length:
            cause = f"{self.last} ends past the record length of {self.declared_length}"
            raise LayoutError(self.last.line, cause)

    @cached_property
    def last(self) -> Field:
        return max(self.fields, key=lambda field: field.end)

    @property
    def longest_line(self) -> int:
        """A layout with gaps and no stated length picks some fields from a line of any length."""
        if self.declared_length is not None:
            return self.declared_length
        covered = 0
        for field in self._in_order:
            if field.start > covered + 1:
                return MAX_POSITION
            covered = max(covered, field.end)
        return covered

    @property
    def _in_order(self) -> list[Field]:
        return sorted(self.fields, key=lambda field: (field.start, -field.end))

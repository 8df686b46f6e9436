"""Small tables as lists of dictionaries, in which a missing number is None."""

from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]


class Rows(list[Row]):
    def where(self, **equal: Any) -> "Rows":
        return Rows(row for row in self if all(row[name] == v for name, v in equal.items()))

    def having(self, column: str) -> "Rows":
        return Rows(row for row in self if row[column] is not None)

    def first(self, **equal: Any) -> Row:
        """Empty if there is none."""
        return next(iter(self.where(**equal)), {})

    def distinct(self, column: str) -> list[Any]:
        return list(dict.fromkeys(row[column] for row in self))

    def ordered(self, column: str) -> "Rows":
        return Rows(sorted(self, key=lambda row: row[column]))

    def total(self, column: str) -> Any:
        return sum(row[column] for row in self)

    def by(self, column: str) -> dict[Any, "Rows"]:
        groups: dict[Any, Rows] = {}
        for row in self:
            groups.setdefault(row[column], Rows()).append(row)
        return groups


def blanked(row: Row, columns: Iterable[str]) -> Row:
    return row | dict.fromkeys(columns)


def with_limits(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]

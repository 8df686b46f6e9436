"""A stored table, defined once: each column's type, meaning and disclosure class."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa


class TypedColumn(NamedTuple):
    type: str  # DuckDB's name for it
    disclosure: "Disclosure"
    meaning: str


class Disclosure(Enum):
    """What a reader who may not see patients is given of a column. A column starts from its
    class, as in `COUNT.whole("Records")`, so none can lack one."""

    OPEN = "Names, labels and settings. Always shown"
    COUNT = "A count of patients or records. Hidden if it is small, or gives a small one away"
    SHARE = "A figure from which counts follow. Hidden with its row's counts"
    ESTIMATE = "A fitted or summary figure. Shown when enough records are behind it"
    PRIVATE = "Never shown"

    def of(self, kind: str, meaning: str) -> TypedColumn:
        return TypedColumn(kind, self, meaning)

    def text(self, meaning: str) -> TypedColumn:
        return self.of("VARCHAR", meaning)

    def whole(self, meaning: str) -> TypedColumn:
        return self.of("BIGINT", meaning)

    def real(self, meaning: str) -> TypedColumn:
        return self.of("DOUBLE", meaning)

    def flag(self, meaning: str) -> TypedColumn:
        return self.of("BOOLEAN", meaning)

    def interval(self, name: str, meaning: str, limits: str | None = None) -> "Fields":
        """A figure and its 95% limits, which are `<name>_low` and `<name>_high` by default."""
        return {
            name: self.real(meaning),
            f"{limits or name}_low": self.real("Its lower 95% limit"),
            f"{limits or name}_high": self.real("Its upper 95% limit"),
        }


OPEN, COUNT, SHARE, ESTIMATE, PRIVATE = Disclosure
Fields = dict[str, TypedColumn]


class TableSchema:
    def __init__(self, meaning: str, /, **fields: TypedColumn) -> None:
        if bare := [name for name, field in fields.items() if not isinstance(field, TypedColumn)]:
            raise TypeError(f"column {bare[0]} has no disclosure class")
        self.meaning, self.fields = meaning, fields

    @property
    def columns(self) -> tuple[tuple[str, str], ...]:
        """Names and types, as `Table.columns` takes them."""
        return tuple((name, field.type) for name, field in self.fields.items())

    def named(self, *classes: Disclosure) -> list[str]:
        return [name for name, field in self.fields.items() if field.disclosure in classes]

    def arrow(self, rows: Sequence[Mapping[str, Any]], **constants: Any) -> "pa.Table":
        """A column that a row lacks is null, and so is NaN. Counts may arrive as floats."""
        import pyarrow as pa

        types = {"VARCHAR": pa.string(), "BIGINT": pa.int64(), "DOUBLE": pa.float64()}
        types |= {"BOOLEAN": pa.bool_(), "DOUBLE[]": pa.list_(pa.float64())}
        types |= {"DATE": pa.date32(), "TIMESTAMP": pa.timestamp("us")}
        columns = {}
        for name, (kind, _, _) in self.fields.items():
            given = constants.get(name)
            values = [given] * len(rows) if given else [row.get(name) for row in rows]
            loose = types[kind.replace("BIGINT", "DOUBLE")]
            columns[name] = pa.array(values, loose, from_pandas=True).cast(types[kind])
        return pa.table(columns)

"""A stored table: its immutable Parquet parts, the SQL that reads them, and its schema, which
gives each column's type, meaning and disclosure class."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    import pyarrow as pa


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str | Path) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def read_parquet(paths: Iterable[Path]) -> str:
    """A `from` item over exactly these files: DuckDB would take `[`, `*` and `?` as a glob."""
    escape = str.maketrans({"[": "[[]", "*": "[*]", "?": "[?]"})
    files = ", ".join(literal(str(path).translate(escape)) for path in paths)
    return f"read_parquet([{files}], union_by_name = true, hive_partitioning = false)"


class Part(BaseModel):
    """Paths are relative to the workspace. `replaces` names a Parquet file of the keys whose
    rows in earlier parts no longer count."""

    model_config = ConfigDict(frozen=True)

    path: str
    replaces: str | None = None


class Table(BaseModel):
    """Equal tables hold equal rows, because a part never changes once written."""

    model_config = ConfigDict(frozen=True)

    parts: tuple[Part, ...] = ()
    key: tuple[str, ...] = ()
    # (name, DuckDB type) of each column. One that the parts lack, as older ones may, is null.
    columns: tuple[tuple[str, str], ...] = ()
    # Makes the table a selection of another's rows, which saves storing them twice.
    where: str | None = None

    def files(self) -> Iterator[str]:
        for part in self.parts:
            yield part.path
            if part.replaces:
                yield part.replaces

    def is_stored(self, root: Path) -> bool:
        return all((root / path).is_file() for path in self.files())

    def select(self, root: Path) -> str:
        """A query for the table's current rows, given the workspace's folder."""
        nulls = ", ".join(f"null::{kind} as {identifier(name)}" for name, kind in self.columns)
        if not self.parts:
            return f"select {nulls} limit 0"
        paths_by_later_keys: dict[tuple[Path, ...], list[Path]] = {}
        for index, part in enumerate(self.parts):
            later = tuple(root / p.replaces for p in self.parts[index + 1 :] if p.replaces)
            paths_by_later_keys.setdefault(later, []).append(root / part.path)
        same_key = " and ".join(
            f"kept.{name} is not distinct from gone.{name}" for name in map(identifier, self.key)
        )
        rows = " union all by name ".join(
            f"select kept.* from {read_parquet(paths)} as kept"
            + (f" anti join {read_parquet(later)} as gone on {same_key}" if later else "")
            for later, paths in paths_by_later_keys.items()
        )
        if self.columns:
            rows = f"select {nulls} where false union all by name {rows}"
        return f"select * from ({rows}) where {self.where}" if self.where else rows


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

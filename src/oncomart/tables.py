"""A stored table: a list of immutable Parquet parts, and the SQL that reads them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict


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

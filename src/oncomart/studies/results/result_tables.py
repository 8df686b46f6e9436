"""The tables of the `results` schema, and the collecting of their rows."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from oncomart.files import replacing
from oncomart.stats.types import Estimate, NotEstimable, Test
from oncomart.studies.results import study_schemas, validation_schemas
from oncomart.tables import OPEN, TableSchema

T = TypeVar("T")

ALL, COMMON = "all", "patients=common"  # subgroups: everyone, and those whom every model can score
CLINICAL_RULE = "clinical_rule"  # today's rule, where a model's name would stand
TOTAL, AVERAGE = "total", "average patient"  # a nomogram's last axis, and a mark on each other
SIGNIFICANCE = 0.05

STUDY_AND_VERSION = {"study": OPEN.text("The study"), "version": OPEN.text("Its version")}
TABLES = {
    name: TableSchema(own.meaning, **STUDY_AND_VERSION, **own.fields)
    for name, own in (study_schemas.SCHEMAS | validation_schemas.SCHEMAS).items()
}


class Results:
    """Rows by table. `within` gives a view that adds the same columns to every row."""

    def __init__(self, rows: dict[str, list[dict[str, Any]]] | None = None, **context: Any) -> None:
        self.rows = {table: [] for table in TABLES} if rows is None else rows
        self.context = context

    def within(self, **context: Any) -> "Results":
        return Results(self.rows, **{**self.context, **context})

    def add(self, table: str, **row: Any) -> None:
        if unknown := row.keys() - TABLES[table].fields.keys():
            raise KeyError(f"results.{table} has no column {unknown}")
        self.rows[table].append({**self.context, **row})

    def add_columns(self, table: str, **columns: Iterable[Any]) -> None:
        for row in zip(*columns.values(), strict=True):
            self.add(table, **dict(zip(columns, row, strict=True)))

    def note(self, kind: str, summary: str, detail: str = "", **fields: int | str) -> None:
        self.add("notes", kind=kind, **sentence(summary, detail, **fields))

    def metric(self, name: str, compute: Callable[[], Estimate | float]) -> None:
        found, reason = attempt(compute)
        value, low, high = found if isinstance(found, tuple) else (found, None, None)
        self.add("metrics", metric=name, value=value, ci_low=low, ci_high=high, reason=reason)

    def test(self, name: str, compute: Callable[[], Test], table: str = "tests") -> None:
        found, reason = attempt(compute)
        self.add(table, test=name, reason=reason, **(found._asdict() if found else {}))

    def write(self, folder: Path, **constants: str) -> None:
        """One Parquet file for each table that has rows."""
        import pyarrow.parquet as pq

        for table, rows in self.rows.items():
            if rows:
                with replacing(folder / f"{table}.parquet") as scratch:
                    pq.write_table(TABLES[table].arrow(rows, **constants), scratch)


def sentence(summary: str, detail: str = "", **fields: int | str) -> dict[str, Any]:
    """Anyone may read `summary`. Counts of patients and names of files go in `fields`, and reach
    the message through the template `detail`."""
    return {"summary": summary, "message": f"{summary} {detail.format(**fields)}".strip(), **fields}


def attempt(compute: Callable[[], T]) -> tuple[T | None, str | None]:
    """A result, or the reason why the data cannot give it."""
    try:
        return compute(), None
    except NotEstimable as reason:
        return None, str(reason)


def with_limits(
    name: str, estimate: Iterable[Any] | None, limits: str | None = None
) -> dict[str, Any]:
    names = name, f"{limits or name}_low", f"{limits or name}_high"
    return dict(zip(names, (None,) * 3 if estimate is None else estimate, strict=True))

"""Fetching only what is new, without missing a row that ties with the cursor or commits late.

No single value could promise that. So the database first counts its rows at each value of the
cursor, and the fetch starts before the first value that has more rows than last time. Rows that
were fetched before are then dropped. All that is kept of values and rows is their hashes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl
import pyarrow as pa

from oncomart.errors import InputError
from oncomart.files import replacing
from oncomart.intake.pulls.fetching import Fetched, Session

# `row` is null in the lines that give a value's count.
_SEEN = {"value": pl.UInt64, "row": pl.UInt64, "count": pl.UInt32}


def row_hashes(chunk: pa.Table) -> pl.Series:
    return pl.DataFrame(chunk).hash_rows()


@dataclass
class Cursor:
    """`path` holds what the last pull saw. Without it, every row is new."""

    column: str
    path: Path
    _seen: list[pl.DataFrame] = field(default_factory=list)

    def new_rows(self, session: Session, query: str) -> Fetched:
        names = session.columns_of(query)
        place = self._place(names)
        cell, rows = f"pulled.{session.quote(names[place])}", f"(\n{query}\n) pulled"
        before = pl.read_parquet(self.path) if self.path.exists() else pl.DataFrame(schema=_SEEN)
        known, start = before.drop_nulls("row"), None
        if len(before):
            census = f"select {cell}, count(*) from {rows} where {cell} is not null group by {cell}"
            start, settled = _start(session.fetch(f"{census} order by 1"), before)
            self._seen += [settled, known.filter(pl.col("value").is_in(settled["value"].implode()))]
        where = f"where {cell} is null or {cell} >= ?" if start else ""
        fetched = session.fetch(f"select * from {rows} {where} order by {cell}", start)
        return replace(fetched, chunks=self._unseen(fetched.chunks, place, known["row"].sort()))

    def save(self, path: Path) -> None:
        """Call it once the new rows are in the log."""
        with replacing(path) as scratch:
            pl.concat([pl.DataFrame(schema=_SEEN), *self._seen], how="diagonal").write_parquet(
                scratch, compression="lz4"
            )

    def _place(self, names: list[str]) -> int:
        alike = [name for name in names if name.casefold() == self.column.casefold()]
        if self.column not in names and len(alike) != 1:
            raise InputError(f"the cursor {self.column} must be one of the query's columns")
        return names.index(self.column if self.column in names else alike[0])

    def _unseen(
        self, chunks: Iterator[pa.Table], place: int, known: pl.Series
    ) -> Iterator[pa.Table]:
        values = [pl.Series("value", [], pl.UInt64)]
        for chunk in chunks:
            values.append(row_hashes(chunk.select([place])).alias("value"))
            rows = row_hashes(chunk)
            self._seen.append(pl.DataFrame({"value": values[-1], "row": rows}))
            if len(known):
                nearest = known.gather(known.search_sorted(rows).clip(0, len(known) - 1))
                chunk = chunk.filter((nearest != rows).to_arrow())
            yield chunk
        self._seen.append(pl.concat(values).value_counts())


def _start(census: Fetched, before: pl.DataFrame) -> tuple[tuple[str, type] | None, pl.DataFrame]:
    """The value to fetch from, and the counts at the values before it."""
    found = pa.concat_tables([census.schema.empty_table(), *census.chunks])
    counts = pl.DataFrame(
        {"value": row_hashes(found.select([0])), "count": pl.Series(found[1]).cast(pl.UInt32)}
    )
    earlier = before.filter(pl.col("row").is_null()).select("value", earlier="count")
    both = counts.join(earlier, "value", "left", maintain_order="left")
    grown = (both["count"] > both["earlier"].fill_null(0)).arg_true()
    # One value earlier, as a row may change in place at the last one that was seen.
    first = (grown[0] if len(grown) else len(counts)) - 1
    if first < 1:
        return None, counts.clear()
    return (found[0][first].as_py(), census.kinds[0]), counts[:first]

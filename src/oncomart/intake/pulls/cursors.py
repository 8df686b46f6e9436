"""Fetching only what is new, without missing a row that ties with the cursor or commits late.

No single value could promise that. So the database first counts its rows at each value of the
cursor, and the fetch starts before the first value that has more rows than last time. Rows that
were fetched before are then dropped. The values are cut into spans, and a span whose checksum is
unchanged needs no count. Of rows and values only hashes are kept, but for the spans' ends.
"""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from oncomart.contracts.ids import spell_id
from oncomart.errors import InputError
from oncomart.files import replacing
from oncomart.intake.batch_log import Record
from oncomart.intake.pulls.fetching import Bound, Fetched, Session

SPAN_ROWS = 100_000
# `row` is null in the lines that give a value's count.
_SEEN = pl.DataFrame(schema={"value": pl.UInt64, "row": pl.UInt64, "count": pl.UInt32})


class Span(Record):
    """The values from the end of the span before, and below this one's."""

    end: Bound
    file: str
    checksum: tuple[int, int] | None = None  # the database's, with its count of rows


_SPANS = TypeAdapter(list[Span])


def row_hashes(chunk: pa.Table) -> pl.Series:
    return pl.DataFrame(chunk).hash_rows()


def _spans_before(path: Path) -> list[Span]:
    return _SPANS.validate_json((pq.read_schema(path).metadata or {}).get(b"spans", "[]"))


def may_name(path: Path, ids: set[str]) -> bool:
    """A cursor may be a column of ids, and so keep one as the end of a span."""
    try:
        return any(spell_id(span.end[0]) in ids for span in _spans_before(path))
    except ValueError:
        return True


class Cursor:
    """`path` holds what the last pull saw after its last span, and lists the spans. Without it,
    every row is new."""

    def __init__(self, session: Session, query: str, column: str, path: Path) -> None:
        names = session.columns_of(query)
        alike = [name for name in names if name.casefold() == column.casefold()]
        if column not in names and len(alike) != 1:
            raise InputError(f"the cursor {column} must be one of the query's columns")
        self._place = names.index(column if column in names else alike[0])
        self._cell = f"pulled.{session.quote(names[self._place])}"
        self._session, self._rows, self.path = session, f"(\n{query}\n) pulled", path
        self._spans = _spans_before(path) if path.exists() else []
        self._unsaved: dict[str, pl.DataFrame] = {}
        self._latest = _SEEN

    def new_rows(self) -> Fetched:
        start, known = self._find_start() if self.path.exists() else (None, _SEEN)
        cell = self._cell
        where = f"where {cell} is null or {cell} >= {self._session.mark(start)}" if start else ""
        fetched = self._session.fetch(f"select * from {self._rows} {where} order by {cell}")
        return replace(fetched, chunks=self._unseen(fetched, known["row"].drop_nulls().sort()))

    def save(self, path: Path) -> None:
        """Call it once the new rows are in the log."""
        listed = {"spans": _SPANS.dump_json(self._spans)}
        for name, seen in (*self._unsaved.items(), (path.name, self._latest)):
            with replacing(path.with_name(name)) as scratch:
                rows = seen.to_arrow().replace_schema_metadata(listed if name == path.name else {})
                pq.write_table(rows, scratch, compression="lz4", use_dictionary=False)
        for older in path.parent.iterdir():
            if older.name not in (path.name, *(span.file for span in self._spans)):
                older.unlink()

    def _find_start(self) -> tuple[Bound | None, pl.DataFrame]:
        """The value to fetch from, and what was seen from its span on. Forgets those spans."""
        spans = self._spans
        checksums = {} if self._none_changed() else self._checksums(0)
        files = [*(self.path.with_name(span.file) for span in spans), self.path]
        changed = [n for n, found in checksums.items() if spans[n].checksum != found]
        seen = {n: pl.read_parquet(files[n]) for n in (*changed, len(spans))}
        census = self._session.fetch(f"""
            select cell, count(*), min(span) from {self._by_span(min(seen))}
            where span in ({", ".join(map(str, seen))}) group by cell order by 1""")
        found = census.whole()
        counts = pl.DataFrame(found.select([1, 2]), ["count", "span"]).cast(pl.UInt32)
        counts = counts.with_columns(value=row_hashes(found.select([0])))
        earlier = pl.concat(seen.values()).drop_nulls("count").select("value", earlier="count")
        both = counts.join(earlier.unique("value"), "value", "left", maintain_order="left")
        grown = (both["count"] > both["earlier"].fill_null(0)).arg_true()
        # One value earlier, as a row may change in place at the last one that was seen.
        first = max(0, (grown[0] if len(grown) else len(counts)) - 1)
        last = counts["span"][first] if first else min(seen)

        def settled(n: int) -> pl.DataFrame:
            own = counts[:first].filter(span=n).drop("span")
            rows = seen[n].drop_nulls("row").join(own, "value", "semi")
            return pl.concat([rows, own], how="diagonal")

        self._spans, self._latest = spans[:last], settled(last)
        for n in (n for n in changed if n < last):
            self._spans[n] = self._span(spans[n].end, settled(n)).but(checksum=checksums[n])
        known = pl.concat(map(pl.read_parquet, files[last:]))
        if first:
            return (found[0][first].as_py(), census.kinds[0].__name__), known
        return (spans[last - 1].end if last else None), known

    def _unseen(self, fetched: Fetched, known: pl.Series) -> Iterator[pa.Table]:
        """Notes each row as it passes, and a value at which to end a span every so often."""
        seen, ends = [_SEEN.drop("count")], {}
        room = max(0, SPAN_ROWS - self._latest["row"].count())
        for chunk in fetched.chunks:
            cells, rows = chunk[self._place], row_hashes(chunk)
            values = row_hashes(chunk.select([self._place]))
            seen.append(
                pl.DataFrame({"value": values.set(pl.Series(cells.is_null()), None), "row": rows})
            )
            for place in range(room, len(chunk), SPAN_ROWS):
                if (end := cells[place].as_py()) is not None:
                    ends[values[place]] = end, fetched.kinds[self._place].__name__
            room = room - len(chunk) if room >= len(chunk) else (room - len(chunk)) % SPAN_ROWS
            if len(known):
                nearest = known.gather(known.search_sorted(rows).clip(0, len(known) - 1))
                chunk = chunk.filter((nearest != rows).to_arrow())
            yield chunk
        self._cut(pl.concat(seen), ends)

    def _cut(self, fetched: pl.DataFrame, ends: dict[int, Bound]) -> None:
        """Rows with no value come after every span, as they are always fetched."""
        rows, first, sizes = fetched.drop_nulls("value"), len(self._spans), {}
        for value, end in (*ends.items(), (None, None)):
            size = len(rows) if value is None else rows["value"].index_of(pl.lit(value, pl.UInt64))
            own, rows = rows[:size], rows[size:]
            self._latest = pl.concat(
                [self._latest, own, own["value"].value_counts()], how="diagonal"
            )
            if end and len(self._latest):
                sizes[len(self._spans)] = self._latest["count"].sum()
                self._spans.append(self._span(end, self._latest))
                self._latest = _SEEN
        self._latest = pl.concat(
            [self._latest, fetched.filter(pl.col("value").is_null())], how="diagonal"
        )
        checksums = self._checksums(first)
        for n, count in sizes.items():
            if checksums[n][0] == count:  # or else it would vouch for a row that came just now
                self._spans[n] = self._spans[n].but(checksum=checksums[n])

    def _span(self, end: Bound, seen: pl.DataFrame) -> Span:
        span = Span(end=end, file=f"{secrets.token_hex(8)}.span")
        self._unsaved[span.file] = seen
        return span

    def _none_changed(self) -> bool:
        """One sum over all the spans costs the database far less than one for each."""
        known = [span.checksum for span in self._spans if span.checksum]
        if not known or len(known) < len(self._spans):
            return False
        below = f"{self._rows} where {self._cell} < {self._session.mark(self._spans[-1].end)}"
        sums = self._numbers(
            f"select count(*), sum({self._session.checksum(self._cell)}) from {below}"
        )
        return sums == [tuple(map(sum, zip(*known, strict=True)))]

    def _checksums(self, first: int) -> dict[int, tuple[int, int]]:
        """Of each span from this one on."""
        numbers, checksum = range(first, len(self._spans)), self._session.checksum("cell")
        query = f"select span, count(*), sum({checksum}) from {self._by_span(first)} group by span"
        found = {n: (count, total) for n, count, total in self._numbers(query)} if numbers else {}
        return {n: found.get(n, (0, 0)) for n in numbers}

    def _numbers(self, query: str) -> list[tuple[int, ...]]:
        rows = self._session.fetch(query).whole().to_pylist()
        return [tuple(int(cell or 0) for cell in row.values()) for row in rows]

    def _by_span(self, first: int) -> str:
        """A `from` item with each row's `cell` and `span`, from this span on."""
        cell, ends = self._cell, [self._session.mark(span.end) for span in self._spans]

        def among(low: int, high: int) -> str:
            if low == high:
                return str(low)
            middle = (low + high) // 2
            below, above = among(low, middle), among(middle + 1, high)
            return f"case when {cell} < {ends[middle]} then {below} else {above} end"

        where = f"{cell} >= {ends[first - 1]}" if first else f"{cell} is not null"
        spans = among(first, len(ends))
        return f"(select {cell} as cell, {spans} as span from {self._rows} where {where}) spans"

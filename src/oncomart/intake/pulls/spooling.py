"""A query's result as a delivery. It is first written whole, so a lost connection loads nothing."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from hashlib import sha256
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.intake.delivery import Delivery, recipe_of, stamp_of
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.pulls.cursors import row_hashes
from oncomart.intake.pulls.fetching import Fetched
from oncomart.intake.read.containers import Member
from oncomart.intake.read.stream import DataFile, Stream
from oncomart.intake.read.typed.as_text import NUMBERS
from oncomart.intake.read.typed.parquet_files import open_parquet

FORMAT = "database"


def spool(
    fetched: Fetched, path: Path, name: str, pull_file: Path, mapping: Mapping
) -> tuple[Delivery, int]:
    """The delivery, and its number of rows."""
    names = _distinct(fetched.names)
    schema, rows, total = pa.schema(dict.fromkeys(names, pa.string())), 0, 0

    def write(chunk: pa.Table) -> None:
        nonlocal rows, total
        rows, total = rows + len(chunk), total + int(row_hashes(chunk).to_numpy().sum())
        cells = [
            _on_the_clock(column) if fetched.kinds.get(place) is datetime else column
            for place, column in enumerate(chunk.columns)
        ]
        writer.write_table(pa.table(cells, schema=schema))

    options = {
        "compression": "lz4",
        "write_statistics": False,
        "dictionary_pagesize_limit": 1 << 17,
    }
    with pq.ParquetWriter(path, schema, **options) as writer, ThreadPoolExecutor(1) as thread:
        writing: Future[None] = thread.submit(lambda: None)
        for chunk in filter(len, fetched.chunks):
            writing.result()
            writing = thread.submit(write, chunk)
        writing.result()
    # The same whatever the order of the rows, which a database does not promise.
    digest = sha256(repr((names, rows, total % 2**64)).encode()).hexdigest()
    numbers = [place for place, kind in fetched.kinds.items() if kind in (int, float, Decimal)]

    def ready() -> Stream:
        stream = open_parquet(DataFile(path, name, digest))
        return replace(
            stream, spellings={stream.columns[n]: NUMBERS for n in numbers}, format=FORMAT
        )

    member, recipe = Member(path, name, pull_file), recipe_of(mapping, [])
    return Delivery(member, mapping, pull_file, None, digest, recipe, stamp_of(path), ready), rows


def _on_the_clock(moments: pa.ChunkedArray) -> pa.ChunkedArray:
    """A time is read as written, so its offset from UTC would only slow the reading."""
    return pc.replace_substring_regex(moments, r"(:\d\d(\.\d+)?)[+-][\d:]+$", r"\1")


def _distinct(names: list[str]) -> list[str]:
    """Numbered as a file's repeated headers are, so that matching refuses to choose."""
    return [
        name if name not in names[:place] else f"{name} #{names[:place].count(name) + 1}"
        for place, name in enumerate(names)
    ]

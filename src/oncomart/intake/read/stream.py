"""What every reader yields: a file's cells as text, in chunks, with their true line numbers.

A chunk is an Arrow table of text columns (plain or dictionary-encoded; null is an empty cell)
and `_line`. No step drops a row, so that counts reconcile: it marks the row instead.
"""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.files import fingerprint
from oncomart.intake.read.vocabulary import Spelling, plain_name

LINE = "_line"  # int64
FILTERED = "_filtered"  # optional boolean: true leaves the row out on purpose
PROBLEM = "_problem"  # optional text: why the row is quarantined; never a patient's value
PROBLEM_COLUMN = "_problem_column"  # optional text: the column at fault
RAW_TEXT = "_text"  # optional text: a line that could not be split into cells
MARKS = (LINE, FILTERED, PROBLEM, PROBLEM_COLUMN, RAW_TEXT)
ORIGINAL = "_file:"  # prefix of a file's own column, carried beside the contract's for repair

CHUNK_ROWS = 200_000
HEAD_ROWS = 1000

Head = Mapping[str, Sequence[str | None]]
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class DataFile:
    """A file on disk, and how to read it. `name` is what messages call it."""

    path: Path
    name: str
    sha256: str
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    header_line: int | None = None


@dataclass(frozen=True)
class Stream:
    """`read(wanted)` starts afresh at each call. Its chunks hold at least the wanted columns."""

    file: DataFile
    columns: tuple[str, ...]
    read: Callable[[Collection[str]], Iterator[pa.Table]]
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    # Of a SAS, SPSS or Stata file: each column's description, and the labels of its codes.
    descriptions: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Once mapped to a contract: where each column came from, and what was assumed or left out.
    origins: Mapping[str, str] = field(default_factory=dict)
    constants: Mapping[str, str] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()
    format: str = ""  # the special format that it was read as, such as nis
    head: Callable[[], Head] | None = None  # where there is a quicker way than to read a chunk

    def first_rows(self) -> Head:
        """The first cells of each column, up to `HEAD_ROWS`."""
        if self.head:
            return self.head()
        return head_of(next(self.read(self.columns), pa.table({})))


def head_of(chunk: pa.Table) -> Head:
    names = (name for name in chunk.column_names if name not in MARKS)
    return {name: plain(chunk[name][:HEAD_ROWS]).to_pylist() for name in names}


def row_ids(file: DataFile, chunk: pa.Table) -> pa.Array:
    """For a file without ids: its content and a line name a record, so no other file's can."""
    own = fingerprint(file.sha256, plain_name(file.sheet)) if file.sheet else file.sha256
    return pc.binary_join_element_wise(own[:12], plain(chunk[LINE]), "-")


def marks_of(chunk: pa.Table) -> dict[str, pa.ChunkedArray]:
    """The line numbers and marks, for a step that builds a new chunk from the same rows."""
    return {name: chunk[name] for name in MARKS if name in chunk.column_names}


def lines_of(chunk: pa.Table, column: str) -> pa.ChunkedArray:
    """A row that was gathered from several lines gives each cell's own, as `_line:dx2`."""
    own = f"{LINE}:{column}"
    return pc.coalesce(chunk[own], chunk[LINE]) if own in chunk.column_names else chunk[LINE]


def mark_filtered(chunk: pa.Table, rows: pa.Array) -> pa.Table:
    """Leave out the rows where `rows` is true. A row that already has a problem keeps it."""
    rows = pc.fill_null(rows, False)
    if PROBLEM in chunk.column_names:
        rows = pc.and_(rows, pc.is_null(chunk[PROBLEM]))
    if FILTERED in chunk.column_names:
        rows = pc.or_(rows, pc.fill_null(chunk[FILTERED], False))
    return with_column(chunk, FILTERED, rows)


def unfiltered(chunk: pa.Table) -> pa.Table:
    if FILTERED not in chunk.column_names:
        return chunk
    return chunk.filter(pc.invert(chunk[FILTERED].fill_null(False)))


def mark_problem(chunk: pa.Table, rows: pa.Array, column: str | None, reason: str) -> pa.Table:
    """Quarantine the rows where `rows` is true, unless filtered. The first problem stands."""
    rows = pc.fill_null(rows, False)
    if not pc.any(rows).as_py():
        return chunk
    if PROBLEM in chunk.column_names:
        rows = pc.and_(rows, pc.is_null(chunk[PROBLEM]))
    for name, text in ((PROBLEM, reason), (PROBLEM_COLUMN, column)):
        before = plain(chunk[name]) if name in chunk.column_names else pa.scalar(None, pa.string())
        chunk = with_column(chunk, name, pc.if_else(rows, pa.scalar(text, pa.string()), before))
    return chunk


def with_column(chunk: pa.Table, name: str, cells: pa.Array) -> pa.Table:
    if name in chunk.column_names:
        return chunk.set_column(chunk.column_names.index(name), name, cells)
    return chunk.append_column(name, cells)


def whole(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(cells, pa.ChunkedArray):
        return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    return cells


def plain(cells: pa.Array | pa.ChunkedArray) -> pa.StringArray:
    """Text of any Arrow type, as one ordinary string array."""
    cells = whole(cells)
    if pa.types.is_dictionary(cells.type):
        return cells.dictionary.cast(pa.string()).take(cells.indices)
    return cells.cast(pa.string())


def encoded(cells: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    """Text as its distinct values and an index to them, so that work is done once a value."""
    cells = whole(cells)
    if pa.types.is_dictionary(cells.type):
        return pa.DictionaryArray.from_arrays(
            cells.indices.cast(pa.int32()), cells.dictionary.cast(pa.string()), safe=False
        )
    return cells.cast(pa.string()).dictionary_encode()


def with_values(cells: pa.DictionaryArray, values: pa.Array) -> pa.DictionaryArray:
    """Put `values`, which may repeat or be null, in the place of the distinct values."""
    if values.equals(cells.dictionary):
        return cells
    distinct = values.dictionary_encode()
    one_for_one = len(distinct.dictionary) == len(values)
    indices = cells.indices if one_for_one else distinct.indices.take(cells.indices)
    return pa.DictionaryArray.from_arrays(indices, distinct.dictionary, safe=False)


def each_value(cells: pa.Array, work: Callable[[Any], Any], kind: pa.DataType) -> pa.Array:
    """`work` of each cell that is not null, done once a value. Text stays dictionary-encoded."""
    distinct = whole(cells).dictionary_encode()
    results = pa.array([*map(work, distinct.dictionary.to_pylist())], kind)
    return (encoded(results) if kind == pa.string() else results).take(distinct.indices)


def cells_of_unsplit(lines: pa.Array | pa.ChunkedArray) -> pa.ListArray:
    """What might be the cells of lines that could not be split: any of them may be an id."""
    return pc.split_pattern_regex(plain(lines), r'[,;|\t"]')


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on a few threads, in order, with only a few results in memory at a time."""
    workers = min(os.cpu_count() or 1, 4)
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

"""Parquet files, and how typed cells of any file become text, to meet the same rules."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.errors import InputError
from oncomart.intake.read.grids import grid
from oncomart.intake.read.stream import (
    CHUNK_ROWS,
    HEAD_ROWS,
    LINE,
    DataFile,
    Head,
    Stream,
    encoded,
    head_of,
    in_parallel,
    whole,
    with_values,
)
from oncomart.intake.read.vocabulary import Spelling

NUMBERS = Spelling(decimal=".", stored_as_number=True)


def open_parquet(file: DataFile) -> Stream:
    with reading(file, "Parquet", pa.ArrowException, OSError):
        schema = pq.read_schema(file.path)
    names = grid.column_names(file, schema.names)
    stored = dict(zip(names, schema, strict=True))

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        columns = [name for name in names if name in wanted]
        for name in columns:
            if pa.types.is_nested(stored[name].type):
                raise InputError(f"{file.name}, column {name}: holds lists or records, not values")
        own_names = [stored[name].name for name in columns]
        with reading(file, "Parquet", pa.ArrowException, OSError):
            repeating = _dictionary_columns(pq.read_metadata(file.path))
            parquet = pq.ParquetFile(
                file.path,
                read_dictionary=[name for name in own_names if name in repeating],
                pre_buffer=False,
                buffer_size=1 << 20,
            )
            batches = numbered(parquet.iter_batches(CHUNK_ROWS, columns=own_names))
            yield from in_parallel(
                lambda item: text_chunk(columns, item[1].columns, item[0]), batches
            )

    spellings = {name: NUMBERS for name, field in stored.items() if _is_number(field.type)}

    def head() -> Head:
        columns = [name for name in names if _has_text(stored[name].type)]
        with reading(file, "Parquet", pa.ArrowException, OSError):
            parquet = pq.ParquetFile(file.path, pre_buffer=False, buffer_size=1 << 16)
            batches = parquet.iter_batches(HEAD_ROWS, columns=[stored[n].name for n in columns])
            for lines, batch in numbered(batches):
                return head_of(text_chunk(columns, batch.columns, lines))
        return {}

    return Stream(file, names, read, spellings, format="parquet", head=head)


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    cells = whole(cells)
    kind = cells.type
    if pa.types.is_dictionary(kind):
        if kind.value_type == pa.string():
            return encoded(cells)
        return as_text(cells.dictionary_decode())
    if pa.types.is_float16(kind):
        shortest = cells.to_numpy(zero_copy_only=False).astype(str)
        return pa.array(shortest, mask=np.asarray(cells.is_null()))
    if not (_is_number(kind) or pa.types.is_temporal(kind)):
        return cells.cast(pa.string())
    cells = cells.dictionary_encode()
    text = cells.dictionary.cast(pa.string())
    if pa.types.is_floating(kind):
        # An id of 12 digits must not become 1.23e+11.
        values = cells.dictionary.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**53))
        integers = pc.if_else(is_whole, values, None).cast(pa.int64()).cast(pa.string())
        text = pc.coalesce(integers, text)
    return with_values(pa.DictionaryArray.from_arrays(cells.indices, text), text)


def text_chunk(names: Sequence[str], columns: Sequence[pa.Array], lines: np.ndarray) -> pa.Table:
    return pa.table({**dict(zip(names, map(as_text, columns), strict=True)), LINE: lines})


def numbered(
    batches: Iterator[pa.RecordBatch], done: int = 0
) -> Iterator[tuple[np.ndarray, pa.RecordBatch]]:
    """These files have no lines, so a row's line is its number, from 1."""
    for batch in batches:
        yield np.arange(done + 1, done + 1 + len(batch)), batch
        done += len(batch)


def _dictionary_columns(metadata: pq.FileMetaData) -> set[str]:
    """Those whose values repeat, as their few bytes a row show."""
    if not metadata.num_row_groups:
        return set()
    group = metadata.row_group(0)
    return {
        column.path_in_schema
        for column in map(group.column, range(group.num_columns))
        if column.has_dictionary_page and column.total_uncompressed_size < 4 * group.num_rows
    }


def _has_text(kind: pa.DataType) -> bool:
    """Not lists, nor bytes, which need not be UTF-8."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return _is_number(kind) or kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


@contextmanager
def reading(file: DataFile, kind: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors:
        raise InputError(f"{file.name}: not a readable {kind} file; it may be cut short") from None

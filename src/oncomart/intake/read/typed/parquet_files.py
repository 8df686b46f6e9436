"""Parquet files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from oncomart.errors import InputError
from oncomart.intake.read.grids import grid
from oncomart.intake.read.stream import (
    CHUNK_ROWS,
    HEAD_ROWS,
    DataFile,
    Head,
    Stream,
    head_of,
    in_parallel,
)
from oncomart.intake.read.typed.as_text import NUMBERS, is_number, text_chunk, unreadable


def open_parquet(file: DataFile) -> Stream:
    with _reading(file):
        schema, repeating = pq.read_schema(file.path), _repeating(pq.read_metadata(file.path))
    stored = dict(zip(grid.column_names(file, schema.names), schema, strict=True))
    texts = [name for name, field in stored.items() if _has_text(field.type)]

    def parts(columns: list[str], rows: int) -> Iterator[tuple[int, list[pa.Array]]]:
        """Each batch's columns, with the number of rows before it."""
        own, before = [stored[name].name for name in columns], 0
        parquet = pq.ParquetFile(
            file.path, read_dictionary=repeating & {*own}, pre_buffer=False, buffer_size=1 << 18
        )
        for batch in parquet.iter_batches(rows, columns=own):
            yield before, batch.columns
            before += len(batch)

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        columns = [name for name in stored if name in wanted] or (texts or [*stored])[:1]
        for name in columns:
            if pa.types.is_nested(stored[name].type):
                raise InputError(f"{file.name}, column {name}: holds lists or records, not values")
        with _reading(file):
            yield from in_parallel(lambda p: text_chunk(columns, *p), parts(columns, CHUNK_ROWS))

    def head() -> Head:
        with _reading(file):
            first = next(parts(texts, HEAD_ROWS), None) if texts else None
            return head_of(text_chunk(texts, *first)) if first else {}

    spellings = {name: NUMBERS for name, field in stored.items() if is_number(field.type)}
    return Stream(file, tuple(stored), read, spellings, format="parquet", head=head)


def _repeating(metadata: pq.FileMetaData) -> set[str]:
    """The columns whose values repeat, as their few bytes a row show."""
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
    return is_number(kind) or kind in (pa.string(), pa.large_string(), pa.string_view())


@contextmanager
def _reading(file: DataFile) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if "UTF8" in str(error):
            raise InputError(f"{file.name}: a column holds bytes that are not UTF-8 text") from None
        raise unreadable(file, "Parquet") from None

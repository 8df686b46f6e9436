"""Parquet, SAS, SPSS and Stata files. Their typed cells become text, to meet the same rules."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.errors import InputError
from oncomart.intake.read import grid
from oncomart.intake.read.stream import (
    CHUNK_ROWS,
    LINE,
    DataFile,
    Spelling,
    Stream,
    encoded,
    in_parallel,
    whole,
    with_values,
)

NUMBERS = Spelling(decimal=".", stored_as_number=True)
_STATISTICAL = {
    ".sas7bdat": ("sas", "read_sas7bdat"),
    ".xpt": ("sas", "read_xport"),
    ".sav": ("spss", "read_sav"),
    ".zsav": ("spss", "read_sav"),
    ".por": ("spss", "read_por"),
    ".dta": ("stata", "read_dta"),
}
# pyreadstat finds a chunk by reading past the rows before it, so chunks are large.
_CHUNK_CELLS = 10_000_000
_XPORT_RECORD_BYTES = 80


def open_parquet(file: DataFile) -> Stream:
    with _reading(file, "Parquet", pa.ArrowException, OSError):
        schema = pq.read_schema(file.path)
    names = grid.column_names(file, schema.names)
    stored = dict(zip(names, schema, strict=True))

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        columns = [name for name in names if name in wanted]
        for name in columns:
            if pa.types.is_nested(stored[name].type):
                raise InputError(f"{file.name}, column {name}: holds lists or records, not values")
        own_names = [stored[name].name for name in columns]
        with _reading(file, "Parquet", pa.ArrowException, OSError):
            repeating = _dictionary_columns(pq.read_metadata(file.path))
            parquet = pq.ParquetFile(
                file.path,
                read_dictionary=[name for name in own_names if name in repeating],
                pre_buffer=False,
                buffer_size=1 << 20,
            )
            batches = _numbered(parquet.iter_batches(CHUNK_ROWS, columns=own_names))
            yield from in_parallel(lambda item: _chunk(columns, item[1].columns, item[0]), batches)

    spellings = {name: NUMBERS for name, field in stored.items() if _is_number(field.type)}
    return Stream(file, names, read, spellings, format="parquet")


def open_statistical(file: DataFile) -> Stream:
    """User-defined and special missing values arrive empty; labels are kept beside the codes."""
    import pyreadstat

    kind, function = _STATISTICAL[file.path.suffix.lower()]
    errors = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
    options = {"encoding": file.encoding} if file.encoding and function != "read_por" else {}

    def fetch(**more: Any) -> Any:
        with _reading(file, kind.upper() if kind != "stata" else "Stata", *errors):
            reader = getattr(pyreadstat, function)
            return reader(file.path, output_format="polars", **options, **more)

    if function == "read_xport" and file.path.stat().st_size % _XPORT_RECORD_BYTES:
        raise InputError(f"{file.name}: the file is cut short")  # it states no number of rows
    _, meta = fetch(metadataonly=True)
    names = grid.column_names(file, meta.column_names)
    own = dict(zip(names, meta.column_names, strict=True))
    labels = meta.variable_value_labels
    if function == "read_sas7bdat" and (catalog := _sas_catalog(file)):
        with _reading(file, "SAS format catalog", *errors):
            formats = pyreadstat.read_sas7bcat(catalog)[1].value_labels
        labels = {n: formats[f] for n, f in meta.variable_to_label.items() if f in formats}

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        columns = [name for name in names if name in wanted] or [names[0]]
        limit = max(1000, _CHUNK_CELLS // len(columns))
        done = 0
        while True:
            frame, _ = fetch(usecols=[own[n] for n in columns], row_offset=done, row_limit=limit)
            rows = frame.select(frame[own[name]] for name in columns).to_arrow()
            for lines, batch in _numbered(iter(rows.to_batches(CHUNK_ROWS)), done):
                yield _chunk(columns, batch.columns, lines)
            done += len(rows)
            if len(rows) < limit or done == meta.number_rows:
                return

    return Stream(
        file,
        names,
        read,
        spellings={n: NUMBERS for n in names if meta.readstat_variable_types[own[n]] != "string"},
        descriptions={n: text for n, text in zip(names, meta.column_labels, strict=False) if text},
        value_labels={
            name: {str(code): label for code, label in labels[own[name]].items()}
            for name in names
            if own[name] in labels
        },
        format=kind,
    )


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    cells = whole(cells)
    kind = cells.type
    if pa.types.is_dictionary(kind):
        if kind.value_type == pa.string():
            return encoded(cells)
        return as_text(cells.dictionary_decode())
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


def _chunk(names: Sequence[str], columns: Sequence[pa.Array], lines: np.ndarray) -> pa.Table:
    return pa.table({**dict(zip(names, map(as_text, columns), strict=True)), LINE: lines})


def _numbered(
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


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _sas_catalog(file: DataFile) -> Any:
    """SAS keeps value labels in a file of their own."""
    candidates = (file.path.with_suffix(".sas7bcat"), file.path.with_name("formats.sas7bcat"))
    return next((path for path in candidates if path.is_file()), None)


@contextmanager
def _reading(file: DataFile, kind: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors:
        raise InputError(f"{file.name}: not a readable {kind} file; it may be cut short") from None

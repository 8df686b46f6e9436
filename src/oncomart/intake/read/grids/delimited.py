"""CSV and its kin: finding the separator and the header, and splitting records into cells."""

import io
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv

from oncomart.errors import InputError
from oncomart.intake.read.grids import grid
from oncomart.intake.read.grids.header_rows import whole_header
from oncomart.intake.read.grids.record_bounds import (
    RecordBlock,
    Shape,
    record_blocks,
    record_span,
    split_line,
)
from oncomart.intake.read.limits import MAX_LINE_CHARACTERS
from oncomart.intake.read.stream import (
    FILTERED,
    HEAD_ROWS,
    LINE,
    PROBLEM,
    RAW_TEXT,
    DataFile,
    Stream,
    in_parallel,
)
from oncomart.intake.read.text_blocks import line_blocks

SEPARATORS = (",", "\t", ";", "|")
_HEAD_CHARACTERS = 200_000
_PARSED_BYTES = 4 * MAX_LINE_CHARACTERS  # stays in the processor's cache, and holds any record


def open_delimited(
    file: DataFile, separator: str | None = None, names: Sequence[str] | None = None
) -> Stream:
    """`names` is for a file without a header row."""
    shape, records = _find_shape(file, separator or file.separator, names)

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        columns = [name for name in shape.names if name in wanted] or [shape.names[0]]
        blocks = record_blocks(file, shape)
        for chunks in in_parallel(lambda records: _split(records, shape, columns), blocks):
            yield from chunks

    head = partial(grid.by_column, shape.names, records)
    return Stream(file, shape.names, read, format="delimited", head=head)


def _find_shape(
    file: DataFile, separator: str | None, names: Sequence[str] | None
) -> tuple[Shape, list[list[str]]]:
    """With the first records."""
    head = next((lines.text for lines in line_blocks(file, _HEAD_CHARACTERS)), b"").decode()
    lines = io.StringIO(head, newline="\n").readlines()
    if not head.strip():
        raise InputError(f"{file.name}: the file is empty")
    skipped = (file.header_line or 1) - 1
    if skipped >= len(lines):
        raise InputError(f"{file.name}: header_line {file.header_line} is not near its top")
    separator = separator or max(
        SEPARATORS, key=lambda mark: _fit(_rows(lines[skipped:], mark, grid.TOP_ROWS)[0])
    )
    rows, ends = _rows(lines[skipped:], separator, HEAD_ROWS)
    if names:
        return Shape(separator, grid.column_names(file, names), skipped + 1, "", frozenset()), rows
    first = 0 if file.header_line else grid.find_header(rows[: grid.TOP_ROWS])
    header, at = whole_header(rows, first)
    data = [row for row in rows[at + 1 :] if grid.filled(row)]
    # A separator may end every data row, or only the header.
    width, count = grid.usual_width(data)
    if count < len(data) - 1 or any(grid.filled(row[len(header) :]) for row in data):
        width = len(header)
    if count and not grid.filled(header[width:]):
        header = header[:width]
    columns = grid.column_names(file, header, width)
    unique = frozenset(
        name
        for name, cells in zip(columns, zip(*data, strict=False), strict=False)
        if len(cells) > 100 and len(set(cells)) == len(cells)
    )
    header_text = lines[skipped + ends[first] - 1]
    return Shape(separator, columns, skipped + ends[at] + 1, header_text, unique), data


def _rows(lines: list[str], separator: str, count: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    rows: list[list[str]] = []
    ends = [0]
    while ends[-1] < len(lines) and len(rows) < count:
        start = ends[-1]
        span, sound = record_span(lines[start : start + 100], separator)
        span = span if sound else 1
        rows.append(split_line("".join(lines[start : start + span]).rstrip("\n"), separator))
        ends.append(start + span)
    return rows, ends[1:]


def _fit(rows: list[list[str]]) -> int:
    width, count = grid.usual_width(rows)
    return count * max(1, min(width, grid.count_names(rows[grid.find_header(rows)])))


def _split(records: RecordBlock, shape: Shape, columns: list[str]) -> list[pa.Table]:
    chunks = []
    ragged: list[int] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row.number - 1)
        reason = f"has {row.actual_columns} cells where the header has {row.expected_columns}"
        records.broken.append((int(records.lines[row.number - 1]), row.text, reason))
        return "skip"

    if len(records.lines):
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(records.text),
            pyarrow.csv.ReadOptions(
                column_names=shape.names, use_threads=False, block_size=_PARSED_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=shape.separator, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(columns, pa.string()),
                include_columns=columns,
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        read = {c: cells[c] if c in shape.unique else cells[c].dictionary_encode() for c in columns}
        lines_read = pa.array(np.delete(records.lines, ragged))
        chunks.append(pa.table(read | {LINE: lines_read}).combine_chunks())
    if records.broken:
        lines, texts, reasons = zip(*sorted(records.broken), strict=True)
        chunks.append(_without_cells(columns, lines, {RAW_TEXT: texts, PROBLEM: reasons}))
    if records.left_out:
        marks = {FILTERED: [True] * len(records.left_out)}
        chunks.append(_without_cells(columns, records.left_out, marks))
    return chunks


def _without_cells(columns: list[str], lines: Sequence[int], marks: dict) -> pa.Table:
    empty = pa.nulls(len(lines), pa.string())
    return pa.table({**dict.fromkeys(columns, empty), LINE: pa.array(lines, pa.int64()), **marks})

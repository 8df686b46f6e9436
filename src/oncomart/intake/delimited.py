"""CSV and its kin. Records are found first, so that each keeps its true line; Arrow splits them."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from oncomart.errors import InputError
from oncomart.intake import grid
from oncomart.intake.limits import MAX_LINE_CHARACTERS
from oncomart.intake.stream import (
    FILTERED,
    LINE,
    PROBLEM,
    RAW_TEXT,
    DataFile,
    Stream,
    in_parallel,
)
from oncomart.intake.text import line_blocks, line_offsets

SEPARATORS = (",", "\t", ";", "|")
_HEAD_CHARACTERS = 200_000
_BAD_QUOTE = "a quotation mark is not closed, or text follows it"


@dataclass(frozen=True)
class _Shape:
    separator: str
    names: tuple[str, ...]
    first_line: int  # of the data
    header_text: str
    unique: frozenset[str]  # columns whose values do not repeat, so a dictionary would not pay


@dataclass
class _Records:
    """A block's whole records with the line of each, and the lines that are none."""

    text: pa.Buffer
    lines: np.ndarray
    left_out: list[int] = field(default_factory=list)
    broken: list[tuple[int, str, str]] = field(default_factory=list)  # line, text, reason


def open_delimited(
    file: DataFile, separator: str | None = None, names: Sequence[str] | None = None
) -> Stream:
    """`names` is for a file without a header row."""
    shape = _find_shape(file, separator or file.separator, names)

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        columns = [name for name in shape.names if name in wanted] or [shape.names[0]]
        blocks = _record_blocks(file, shape)
        for chunks in in_parallel(lambda records: _split(records, shape, columns), blocks):
            yield from chunks

    return Stream(file, shape.names, read, format="delimited")


def split_line(text: str, separator: str) -> list[str]:
    """A line's cells, as well as they can be told."""
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=separator), [])
    return text.split(separator)


def _find_shape(file: DataFile, separator: str | None, names: Sequence[str] | None) -> _Shape:
    head = next(line_blocks(file, _HEAD_CHARACTERS), (1, b""))[1].decode()
    lines = io.StringIO(head, newline="\n").readlines()
    if not head.strip():
        raise InputError(f"{file.name}: the file is empty")
    skipped = (file.header_line or 1) - 1
    if skipped >= len(lines):
        raise InputError(f"{file.name}: header_line {file.header_line} is not near its top")
    separator = separator or max(
        SEPARATORS, key=lambda mark: _fit(_rows(lines[skipped:], mark, grid.HEAD_ROWS)[0])
    )
    rows, ends = _rows(lines[skipped:], separator, 1000)
    if names:
        return _Shape(separator, grid.column_names(file, names), skipped + 1, "", frozenset())
    at = 0 if file.header_line else grid.find_header(rows[: grid.HEAD_ROWS])
    header, data = rows[at], [row for row in rows[at + 1 :] if grid.filled(row)]
    # A separator may end every data row, or only the header.
    width, count = grid.usual_width(data)
    if count < len(data) - 1 or any(grid.filled(row[len(header) :]) for row in data):
        width = len(header)
    if count and not grid.filled(header[width:]):
        header = header[:width]
    columns = grid.column_names(file, header, width)
    unique = frozenset(
        name
        for name, cells in zip(columns, zip(*data[:1000], strict=False), strict=False)
        if len(cells) > 100 and len(set(cells)) == len(cells)
    )
    last_line = skipped + ends[at]
    return _Shape(separator, columns, last_line + 1, lines[last_line - 1], unique)


def _rows(lines: list[str], separator: str, count: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    rows: list[list[str]] = []
    ends = [0]
    while ends[-1] < len(lines) and len(rows) < count:
        start = ends[-1]
        span = _record_span(iter(lines[start : start + 100]), separator) or 1
        rows.append(split_line("".join(lines[start : start + span]).rstrip("\n"), separator))
        ends.append(start + span)
    return rows, ends[1:]


def _fit(rows: list[list[str]]) -> int:
    width, count = grid.usual_width(rows)
    return count * max(1, min(width, grid.count_names(rows[grid.find_header(rows)])))


def _record_span(lines: Iterator[str], separator: str) -> int | None:
    """How many lines the first record takes. 0: its quoting is broken. None: it is unfinished."""
    cell = rf'"(?:[^"]|"")*+" *|(?:[^"{re.escape(separator)}\n][^{re.escape(separator)}\n]*+)?'
    cells = rf"(?:(?:{cell}){re.escape(separator)})*+"
    closed, still_open = re.compile(rf"{cells}(?:{cell})\n"), re.compile(rf'{cells}"(?:[^"]|"")*+')
    size = 0
    for count, line in enumerate(lines, 1):
        text = line if count == 1 else '"' + line
        size += len(line)
        if closed.fullmatch(text):
            return count
        if size > MAX_LINE_CHARACTERS or not still_open.fullmatch(text):
            return 0
    return None


def _record_blocks(file: DataFile, shape: _Shape) -> Iterator[_Records]:
    blocks = line_blocks(file)
    current = next(blocks, None)
    while current:
        following = next(blocks, None)
        records, unfinished = _find_records(*current, shape, is_last=following is None)
        yield records
        if following and unfinished:
            following = following[0] - unfinished.count(b"\n"), unfinished + following[1]
        current = following


def _find_records(
    first_line: int, block: bytes, shape: _Shape, *, is_last: bool
) -> tuple[_Records, bytes]:
    """Also returns the start of a record that goes on in the next block."""
    offsets = line_offsets(block)
    count = len(offsets) - 1
    lines = pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(block))
    numbers = np.arange(first_line, first_line + count)
    kept = numbers >= shape.first_line
    continues = np.zeros(count, bool)
    broken, unfinished = [], b""

    for index in _open_quotes(lines, shape.separator) if b'"' in block else ():
        if not kept[index] or continues[index]:
            continue
        span = _record_span((lines[i].as_py() for i in range(index, count)), shape.separator)
        if span is None and not is_last:
            kept[index:], unfinished = False, block[offsets[index] :]
            break
        if span and not _are_whole_rows(lines[index : index + span], shape):
            continues[index + 1 : index + span] = True
        else:
            kept[index] = False
            broken.append((int(numbers[index]), lines[index].as_py().rstrip("\n"), _BAD_QUOTE))

    first_bytes = np.frombuffer(block, np.uint8)[offsets[:-1]]
    maybe_blank = np.flatnonzero(
        np.isin(first_bytes, list(f'\n\t "\x1a{shape.separator}'.encode()))
    )
    blank = pc.match_substring_regex(
        lines.take(maybe_blank), rf'^([\s\x1a{re.escape(shape.separator)}]|"")*$'
    )
    kept[maybe_blank[np.asarray(blank) & ~continues[maybe_blank]]] = False

    left_out = kept & ~continues & np.asarray(pc.equal(lines, shape.header_text))
    if is_last:
        last = np.flatnonzero(kept)[-grid.FOOT_ROWS :]
        # A record that spans lines is no footer, nor is anything above it.
        last = last[last > np.flatnonzero(continues).max(initial=-1)]
        rows = [
            split_line(text.rstrip("\n"), shape.separator) for text in lines.take(last).tolist()
        ]
        left_out[last[len(last) - grid.count_footer(rows, len(shape.names)) :]] = True
    kept &= ~left_out

    text = pa.py_buffer(block)
    if not kept.all():
        lines = lines.filter(kept)
        text = lines.buffers()[2][: int(np.diff(offsets)[kept].sum())]
    return _Records(
        text, numbers[kept & ~continues], numbers[left_out].tolist(), broken
    ), unfinished


def _open_quotes(lines: pa.StringArray, separator: str) -> list[int]:
    """The lines that are not a well-quoted record by themselves."""
    mark = re.escape(separator)
    cell = rf'("([^"]|"")*" *|([^"{mark}\n][^{mark}\n]*)?)'
    sound = pc.match_substring_regex(lines, rf"^{cell}({mark}{cell})*\n$")
    return np.flatnonzero(~np.asarray(sound)).tolist()


def _are_whole_rows(lines: pa.StringArray, shape: _Shape) -> bool:
    """Two stray quotation marks would swallow the rows between them."""
    separators = pc.min(pc.count_substring(lines, shape.separator)).as_py()
    return len(lines) > 1 and separators >= len(shape.names) - 1


def _split(records: _Records, shape: _Shape, columns: list[str]) -> list[pa.Table]:
    chunks = []
    ragged: list[int] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row.number - 1)
        reason = f"has {row.actual_columns} cells where the header has {row.expected_columns}"
        records.broken.append((int(records.lines[row.number - 1]), row.text, reason))
        return "skip"

    if len(records.lines):
        repeating = pa.dictionary(pa.int32(), pa.string())
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(records.text),
            pyarrow.csv.ReadOptions(
                column_names=shape.names, use_threads=False, block_size=len(records.text) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=shape.separator, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(
                column_types={c: pa.string() if c in shape.unique else repeating for c in columns},
                include_columns=columns,
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        chunks.append(cells.append_column(LINE, pa.array(np.delete(records.lines, ragged))))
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

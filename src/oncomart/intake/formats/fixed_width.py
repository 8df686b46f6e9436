"""Cutting fixed-width lines into cells, and refusing a layout that does not fit them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.errors import InputError
from oncomart.intake.formats.fit import LineRule, check_fit
from oncomart.intake.formats.layout import Field, Layout
from oncomart.intake.stream import (
    CHUNK_ROWS,
    LINE,
    PROBLEM,
    RAW_TEXT,
    DataFile,
    Spelling,
    Stream,
    in_parallel,
    mark_problem,
    with_values,
)
from oncomart.intake.text import line_blocks

FORMAT = "fixed_width"
SAMPLE_LINES = 2_000
SAMPLE_CHARACTERS = 2_000_000
WORD_BYTES = 8
NEWLINE, SPACE = ord("\n"), ord(" ")


@dataclass(frozen=True)
class _Cut:
    """Some lines' marks, and the untrimmed bytes of each wanted field."""

    marks: pa.Table
    cells: list[pa.Array]


def open_fixed_width(file: DataFile, layout: Layout, layout_name: str) -> Stream:
    try:
        rule = check_fit(layout, _sample(file, layout))
    except ValueError as error:
        raise InputError(f"{file.name} does not fit the layout {layout_name}: {error}") from None

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        fields = [field for field in layout.fields if field.name in wanted]
        cuts = in_parallel(partial(_cut, fields, rule, layout.skipped_lines), line_blocks(file))
        return in_parallel(partial(_chunk, fields), _grouped(cuts))

    names = tuple(field.name for field in layout.fields)
    spelling = Spelling(decimal=".", zeros_kept=True)
    spellings = {
        field.name: spelling if field.numeric else Spelling(zeros_kept=True)
        for field in layout.fields
    }
    return Stream(file, names, read, spellings=spellings, format=FORMAT)


def _sample(file: DataFile, layout: Layout) -> list[tuple[int, str]]:
    for first_line, block in line_blocks(file, SAMPLE_CHARACTERS):
        lines = block.split(b"\n", SAMPLE_LINES + layout.skipped_lines)[:-1]
        return [
            (number, text)
            for number, line in enumerate(lines, first_line)
            if number > layout.skipped_lines and (text := line.decode().rstrip("\x1a")).strip()
        ]
    return []


def _cut(fields: list[Field], rule: LineRule, skipped: int, block: tuple[int, bytes]) -> _Cut:
    first_line, content = block
    grid = _as_grid(content, rule) if first_line > skipped else None
    if grid is not None:
        numbers = np.arange(first_line, first_line + len(grid))
        return _Cut(pa.table({LINE: numbers}), [_grid_cells(grid, field) for field in fields])

    lines = pc.utf8_rtrim(pa.array(content.decode().split("\n")[:-1], pa.string()), "\x1a")
    numbers = np.arange(first_line, first_line + len(lines))
    used = pc.binary_length(pc.ascii_rtrim_whitespace(lines)).to_numpy() > 0
    kept = used & (numbers > skipped)
    lines, marks = lines.filter(kept), pa.table({LINE: numbers[kept]})
    for misfits, reason in rule.misfits(lines):
        marks = mark_problem(marks, misfits, None, reason)
    if PROBLEM in marks.column_names:
        faulty = pc.is_valid(marks[PROBLEM]).combine_chunks()
        marks = marks.append_column(RAW_TEXT, pc.if_else(faulty, lines, None))
        lines = pc.if_else(faulty, "", lines)
    if content.isascii():
        data = lines.cast(pa.binary())
        return _Cut(marks, [pc.binary_slice(data, f.start - 1, f.end) for f in fields])
    return _Cut(marks, [pc.utf8_slice_codeunits(lines, f.start - 1, f.end) for f in fields])


def _as_grid(content: bytes, rule: LineRule) -> np.ndarray | None:
    """The usual block, whose lines are ASCII, filled and of one length, as a row for each."""
    if len(content) % (rule.length + 1):
        return None
    grid = np.frombuffer(content, np.uint8).reshape(-1, rule.length + 1)
    text = grid[:, :-1]
    highest = text.max(axis=1)
    regular = (grid[:, -1] == NEWLINE).all() and text.min() > NEWLINE
    return grid if regular and highest.min() > SPACE and highest.max() < 128 else None


def _grid_cells(grid: np.ndarray, field: Field) -> pa.Array:
    """A narrow field becomes one integer a line, which is far quicker to gather and to hash."""
    width = field.end - field.start + 1
    if width <= WORD_BYTES <= field.end:
        words = grid[:, field.end - WORD_BYTES : field.end].view("<u8")[:, 0]
        return pa.array(words >> np.uint64(8 * (WORD_BYTES - width)))
    cells = np.ascontiguousarray(grid[:, field.start - 1 : field.end])
    return _binary(pa.py_buffer(cells), width, len(grid))


def _binary(content: pa.Buffer, width: int, count: int) -> pa.Array:
    return pa.Array.from_buffers(pa.binary(width), count, [None, content]).cast(pa.binary())


def _grouped(cuts: Iterator[_Cut]) -> Iterator[list[_Cut]]:
    """Wide lines make short blocks; a long chunk repeats its values, so less is done for each."""
    group: list[_Cut] = []
    for cut in cuts:
        alike = not group or [c.type for c in cut.cells] == [c.type for c in group[0].cells]
        if not alike or sum(earlier.marks.num_rows for earlier in group) >= CHUNK_ROWS:
            yield group
            group = []
        if cut.marks.num_rows:
            group.append(cut)
    if group:
        yield group


def _chunk(fields: list[Field], cuts: list[_Cut]) -> pa.Table:
    chunk = pa.concat_tables([cut.marks for cut in cuts], promote_options="default")
    for number, field in enumerate(fields):
        cells = pa.concat_arrays([cut.cells[number] for cut in cuts]).dictionary_encode()
        chunk = chunk.append_column(field.name, with_values(cells, _text(cells.dictionary, field)))
    return chunk


def _text(values: pa.Array, field: Field) -> pa.Array:
    if values.type == pa.uint64():
        width = field.end - field.start + 1
        content = values.to_numpy().view(np.uint8).reshape(-1, WORD_BYTES)[:, :width]
        values = _binary(pa.py_buffer(np.ascontiguousarray(content)), width, len(values))
    text = pc.ascii_trim_whitespace(values.cast(pa.string()))
    if field.decimals:
        padded = pc.replace_substring_regex(text, r"^(-?)(\d+)$", rf"\1{'0' * field.decimals}\2")
        text = pc.replace_substring_regex(
            padded, rf"^(-?)0*(\d+)(\d{{{field.decimals}}})$", r"\1\2.\3"
        )
    empty = pc.is_in(text, pa.array(["", "."] if field.numeric else [""]))
    return pc.if_else(empty, None, text)

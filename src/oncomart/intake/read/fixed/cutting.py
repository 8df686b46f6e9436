"""Cutting fixed-width lines into cells, and refusing a layout that does not fit them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.errors import InputError
from oncomart.intake.read.fixed.field_cells import Cells, as_text, grid_cells
from oncomart.intake.read.fixed.layout import Field, Layout
from oncomart.intake.read.fixed.layout_fit import LineRule, check_fit
from oncomart.intake.read.stream import (
    HEAD_ROWS,
    LINE,
    PROBLEM,
    RAW_TEXT,
    DataFile,
    Head,
    Stream,
    in_parallel,
    mark_problem,
)
from oncomart.intake.read.text_blocks import Lines, line_blocks
from oncomart.intake.read.vocabulary import Spelling

FORMAT = "fixed_width"
SAMPLE_LINES = 2_000
CHUNK_ROWS = 100_000
BLOCK_CHARACTERS = 2_000_000  # stays in the processor's cache while its fields are gathered
NEWLINE, SPACE = ord("\n"), ord(" ")


@dataclass(frozen=True)
class _Cut:
    """Some lines' marks, and the untrimmed cells of each wanted field."""

    marks: pa.Table
    cells: list[Cells]


def open_fixed_width(file: DataFile, layout: Layout, layout_name: str) -> Stream:
    sample = _sample(file, layout)
    try:
        rule = check_fit(layout, sample)
    except ValueError as error:
        raise InputError(f"{file.name} does not fit the layout {layout_name}: {error}") from None

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        fields = [field for field in layout.fields if field.name in wanted]
        blocks = line_blocks(file, BLOCK_CHARACTERS)
        cuts = in_parallel(partial(_cut, fields, rule, layout.skipped_lines), blocks)
        return in_parallel(partial(_chunk, fields), _grouped(cuts))

    names = tuple(field.name for field in layout.fields)
    spelling = Spelling(decimal=".", zeros_kept=True)
    spellings = {
        field.name: spelling if field.numeric else Spelling(zeros_kept=True)
        for field in layout.fields
    }

    def head() -> Head:
        lines = [text for _, text in sample[:HEAD_ROWS]]
        return {f.name: [line[f.start - 1 : f.end] for line in lines] for f in layout.fields}

    return Stream(file, names, read, spellings=spellings, format=FORMAT, head=head)


def _sample(file: DataFile, layout: Layout) -> list[tuple[int, str]]:
    for first_line, block, _ in line_blocks(file, BLOCK_CHARACTERS):
        lines = block.split(b"\n", SAMPLE_LINES + layout.skipped_lines)[:-1]
        return [
            (number, text)
            for number, line in enumerate(lines, first_line)
            if number > layout.skipped_lines and (text := line.decode().rstrip("\x1a")).strip()
        ]
    return []


def _cut(fields: list[Field], rule: LineRule, skipped: int, block: Lines) -> _Cut:
    first_line, content, _ = block
    grid = _as_grid(content, rule) if first_line > skipped else None
    if grid is not None:
        numbers = np.arange(first_line, first_line + len(grid))
        return _Cut(pa.table({LINE: numbers}), [grid_cells(grid, field) for field in fields])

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


def _grouped(cuts: Iterator[_Cut]) -> Iterator[list[_Cut]]:
    """Wide lines make short blocks; a long chunk repeats its values, so less is done for each."""
    group: list[_Cut] = []
    for cut in cuts:
        if cut.marks.num_rows:
            group.append(cut)
        if sum(earlier.marks.num_rows for earlier in group) >= CHUNK_ROWS:
            yield group
            group = []
    if group:
        yield group


def _chunk(fields: list[Field], cuts: list[_Cut]) -> pa.Table:
    chunk = pa.concat_tables([cut.marks for cut in cuts], promote_options="default")
    for number, field in enumerate(fields):
        chunk = chunk.append_column(field.name, as_text([cut.cells[number] for cut in cuts], field))
    return chunk

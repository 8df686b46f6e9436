"""Where each record of a delimited file begins and ends, so that it keeps its true line."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.read.grids import grid
from oncomart.intake.read.limits import MAX_LINE_CHARACTERS
from oncomart.intake.read.stream import DataFile
from oncomart.intake.read.text_blocks import Lines, line_blocks

_BAD_QUOTE = "a quotation mark is not closed, or text follows it"


@dataclass(frozen=True)
class Shape:
    separator: str
    names: tuple[str, ...]
    first_line: int  # of the data
    header_text: str
    unique: frozenset[str]  # columns whose values do not repeat, so a dictionary would not pay


@dataclass
class RecordBlock:
    """A block's whole records with the line of each, and the lines that are none."""

    text: pa.Buffer
    lines: np.ndarray
    left_out: list[int]
    broken: list[tuple[int, str, str]]  # line, text, reason


def split_line(text: str, separator: str) -> list[str]:
    """A line's cells, as well as they can be told."""
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=separator), [])
    return text.split(separator)


def record_span(lines: Iterable[str], separator: str) -> tuple[int, bool | None]:
    """How many lines the first record takes, and whether it is sound. None: it is unfinished."""
    mark = re.escape(separator)
    cell = rf'"(?:[^"]|"")*+" *|(?:[^"{mark}\n][^{mark}\n]*+)?'
    cells = rf"(?:(?:{cell}){mark})*+"
    closed, still_open = re.compile(rf"{cells}(?:{cell})\n"), re.compile(rf'{cells}"(?:[^"]|"")*+')
    count = size = 0
    for count, line in enumerate(lines, 1):
        text = line if count == 1 else '"' + line
        size += len(line)
        if closed.fullmatch(text):
            return count, True
        if size > MAX_LINE_CHARACTERS or not still_open.fullmatch(text):
            return count, False
    return count, None


def record_blocks(file: DataFile, shape: Shape) -> Iterator[RecordBlock]:
    blocks = line_blocks(file)
    current = next(blocks, None)
    while current:
        following = next(blocks, None)
        block = _Block(current, shape, is_last=following is None)
        yield block.records()
        if following and (rest := block.unfinished):
            following = Lines.of(following.first - rest.count(b"\n"), rest + following.text)
        current = following


class _Block:
    def __init__(self, lines: Lines, shape: Shape, *, is_last: bool) -> None:
        first_line, self._text, self._offsets = lines
        self._shape, self._is_last = shape, is_last
        count = len(self._offsets) - 1
        buffers = pa.py_buffer(self._offsets), pa.py_buffer(self._text)
        self._lines = pa.StringArray.from_buffers(count, *buffers)
        self._numbers = np.arange(first_line, first_line + count)
        self._kept = self._numbers >= shape.first_line
        self._continues = np.zeros(count, bool)  # the record of the line above
        self._broken: list[tuple[int, str, str]] = []
        self.unfinished = b""  # the start of a record that goes on in the next block

    def records(self) -> RecordBlock:
        if b'"' in self._text:
            self._follow_quotes()
        self._drop_blank_lines()
        left_out = self._headers_and_footer()
        kept = self._kept & ~left_out
        text = pa.py_buffer(self._text)
        if not kept.all():
            size = int(np.diff(self._offsets)[kept].sum())
            text = self._lines.filter(kept).buffers()[2][:size]
        starts = self._numbers[kept & ~self._continues]
        return RecordBlock(text, starts, self._numbers[left_out].tolist(), self._broken)

    def _follow_quotes(self) -> None:
        lines, mark = self._lines, re.escape(self._shape.separator)
        cell = rf'("([^"]|"")*" *|([^"{mark}\n][^{mark}\n]*)?)'
        whole_records = np.asarray(pc.match_substring_regex(lines, rf"^{cell}({mark}{cell})*\n$"))
        searched = 0  # a quote that opens above this line would fail as the last one did
        for index in np.flatnonzero(~whole_records & self._kept).tolist():
            if self._continues[index]:
                continue
            if index >= searched:
                rest = (lines[i].as_py() for i in range(index, len(lines)))
                span, sound = record_span(rest, self._shape.separator)
                if sound is None and not self._is_last:
                    self._kept[index:] = False
                    self.unfinished = self._text[self._offsets[index] :]
                    return
                if sound and not self._are_whole_rows(lines[index : index + span]):
                    self._continues[index + 1 : index + span] = True
                    continue
                searched = index + span - 1
            self._kept[index] = False
            self._broken.append((int(self._numbers[index]), lines[index].as_py()[:-1], _BAD_QUOTE))

    def _are_whole_rows(self, lines: pa.StringArray) -> bool:
        """Two stray quotation marks would swallow the rows between them."""
        separators = pc.min(pc.count_substring(lines, self._shape.separator)).as_py()
        return separators >= len(self._shape.names) - 1

    def _drop_blank_lines(self) -> None:
        separator = self._shape.separator
        text, starts = np.frombuffer(self._text, np.uint8), self._offsets[:-1]
        first_bytes = text[starts + (text[starts] == ord('"'))]  # past an opening quotation mark
        may_be_blank = np.isin(first_bytes, list(f'\n\t "\x1a{separator}'.encode()))
        places = np.flatnonzero(may_be_blank & ~self._continues)
        pattern = rf'^([\s\x1a{re.escape(separator)}]|"")*$'
        blank = pc.match_substring_regex(self._lines.take(places), pattern)
        self._kept[places[np.asarray(blank)]] = False

    def _headers_and_footer(self) -> np.ndarray:
        """Exports that were joined together repeat their header."""
        starts = self._kept & ~self._continues
        found = starts & np.asarray(pc.equal(self._lines, self._shape.header_text))
        if self._is_last:
            last = np.flatnonzero(starts)[-grid.FOOT_ROWS :]
            # A record that spans lines is no footer, nor is anything above it.
            last = last[last > np.flatnonzero(self._continues).max(initial=-1)]
            texts = self._lines.take(last).to_pylist()
            rows = [split_line(text[:-1], self._shape.separator) for text in texts]
            found[last[len(last) - grid.count_footer(rows, len(self._shape.names)) :]] = True
        return found

"""A text file, plain or gzipped, as blocks of whole UTF-8 lines."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import chardet
import numpy as np

from oncomart.errors import InputError
from oncomart.intake.read.limits import MAX_LINE_CHARACTERS, check_expansion
from oncomart.intake.read.stream import DataFile

BLOCK_CHARACTERS = 32_000_000
BLOCK_LINES = 400_000
_PIECE_CHARACTERS = 2_000_000  # stays in the processor's cache while it is decoded
_SAMPLE_BYTES = 4_000_000
_DETECTED = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


class Lines(NamedTuple):
    first: int  # the number of the first line
    text: bytes
    offsets: np.ndarray  # where each line starts, and then where the last one ends

    @classmethod
    def of(cls, first: int, text: bytes) -> "Lines":
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
        return cls(first, text, np.concatenate([[0], ends]).astype(np.int32))


@contextmanager
def unpacked(file: DataFile) -> Iterator[tuple[Any, Callable[[], None]]]:
    """The file's bytes, gzipped or not, and a check to call as they are read."""
    try:
        with file.path.open("rb") as packed:
            gzipped = packed.peek(2)[:2] == b"\x1f\x8b"
            content: Any = gzip.GzipFile(fileobj=packed) if gzipped else packed
            yield content, lambda: check_expansion(file.name, packed.tell(), content.tell())
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{file.name}: the gzip file is damaged or cut short") from None


def line_blocks(file: DataFile, size: int | None = None) -> Iterator[Lines]:
    """Blocks of about `size` characters, in which every line ends in a line feed."""
    size = size or BLOCK_CHARACTERS
    held: list[Lines] = []
    for piece in _pieces(file, min(size, _PIECE_CHARACTERS)):
        held.append(piece)
        if sum(len(each.text) for each in held) >= size:
            yield from _blocks_of(held)
            held = []
    yield from _blocks_of(held)


def _blocks_of(pieces: list[Lines]) -> Iterator[Lines]:
    """One block, unless that would have more than `BLOCK_LINES`."""
    starts = np.cumsum([0, *(len(piece.text) for piece in pieces)], dtype=np.int32)
    shifted = [piece.offsets[:-1] + start for piece, start in zip(pieces, starts, strict=False)]
    offsets, text = np.concatenate([*shifted, starts[-1:]]), b"".join(p.text for p in pieces)
    for first in range(0, len(offsets) - 1, BLOCK_LINES):
        own = offsets[first : first + BLOCK_LINES + 1]
        yield Lines(pieces[0].first + first, text[own[0] : own[-1]], own - own[0])


def _pieces(file: DataFile, size: int) -> Iterator[Lines]:
    line = 1
    try:
        with unpacked(file) as (content, check_size):
            encoding = file.encoding or _detect(file, content)
            text = io.TextIOWrapper(content, encoding, "surrogateescape", newline=None)
            while piece := text.read(size):
                piece += text.readline(MAX_LINE_CHARACTERS + 1)
                check_size()
                block = (piece.removeprefix("\ufeff") if line == 1 else piece).encode()
                lines = Lines.of(line, block if block.endswith(b"\n") else block + b"\n")
                _check_lengths(file, line, lines.offsets)
                yield lines
                line += len(lines.offsets) - 1
    except LookupError:
        raise InputError(f"{file.name}: no text encoding is named {file.encoding}") from None
    except UnicodeError as error:
        # A byte that could not be decoded is kept until here, so that its line is known.
        place = (
            line + error.object.count("\n", 0, error.start)
            if isinstance(error, UnicodeEncodeError)
            else f"{line} or later"
        )
        raise InputError(
            f"{file.name}, line {place}: not {encoding} text. Name the encoding, as in "
            "`--encoding cp1252` or the mapping line `encoding: cp1252`."
        ) from None


def _detect(file: DataFile, content: Any) -> str:
    encoding = chardet.detect(
        content.read(_SAMPLE_BYTES).removesuffix(b"\x1a"),  # DOS ended its text files so
        max_bytes=_SAMPLE_BYTES,
        include_encodings=_DETECTED,
        no_match_encoding="utf-8",
    )["encoding"]
    if not encoding:
        raise InputError(
            f"{file.name}: not a kind of file that can be loaded. Those are delimited text, "
            "Excel, Parquet, SAS, SPSS, Stata, NAACCR XML, and fixed-width text with --layout."
        )
    content.seek(0)
    return encoding


def _check_lengths(file: DataFile, first_line: int, offsets: np.ndarray) -> None:
    too_long = np.diff(offsets) > MAX_LINE_CHARACTERS
    if too_long.any():
        raise InputError(
            f"{file.name}, line {first_line + too_long.argmax()}: longer than the limit of "
            f"{MAX_LINE_CHARACTERS:,} characters"
        )

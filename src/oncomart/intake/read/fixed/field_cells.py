"""One fixed-width field's cells, from bytes to trimmed text that is stored once a value.

A narrow field of regular lines travels as one integer a line, which is far quicker to gather
and to hash than text.
"""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.read.fixed.layout import Field
from oncomart.intake.read.stream import with_values

WORD_BYTES = 8

Cells: TypeAlias = np.ndarray | pa.Array


def grid_cells(grid: np.ndarray, field: Field) -> Cells:
    if field.width > WORD_BYTES or grid.shape[1] < WORD_BYTES:
        return _binary(grid[:, field.start - 1 : field.end])
    first = min(field.start - 1, grid.shape[1] - WORD_BYTES)
    words = grid[:, first : first + WORD_BYTES].view("<u8")[:, 0] >> 8 * (field.start - 1 - first)
    words &= (1 << 8 * field.width) - 1
    return words


def as_text(parts: list[Cells], field: Field) -> pa.Array:
    if all(isinstance(part, np.ndarray) for part in parts):
        words = np.concatenate(parts)
        blank = int.from_bytes(b" " * field.width)
        numbered = pa.array(words, mask=words == blank).dictionary_encode()
        return with_values(numbered, _text(_as_bytes(numbered.dictionary.to_numpy(), field), field))
    cells = pa.concat_arrays([_as_bytes(part, field) for part in parts])
    if len(cells[:1000].unique()) > 900:  # a key, on which a dictionary would be wasted
        return _text(cells, field)
    cells = cells.dictionary_encode()
    return with_values(cells, _text(cells.dictionary, field))


def _as_bytes(cells: Cells, field: Field) -> pa.Array:
    if isinstance(cells, np.ndarray):
        return _binary(cells.view(np.uint8).reshape(-1, WORD_BYTES)[:, : field.width])
    return cells.cast(pa.binary())


def _binary(grid: np.ndarray) -> pa.Array:
    content = pa.py_buffer(np.ascontiguousarray(grid))
    return pa.Array.from_buffers(pa.binary(grid.shape[1]), len(grid), [None, content]).cast(
        pa.binary()
    )


def _text(values: pa.Array, field: Field) -> pa.Array:
    text = pc.ascii_trim_whitespace(values.cast(pa.string()))
    if field.decimals:
        padded = pc.replace_substring_regex(text, r"^(-?)(\d+)$", rf"\1{'0' * field.decimals}\2")
        text = pc.replace_substring_regex(
            padded, rf"^(-?)0*(\d+)(\d{{{field.decimals}}})$", r"\1\2.\3"
        )
    empty = pc.is_in(text, pa.array(["", "."] if field.numeric else [""]))
    return pc.if_else(empty, None, text)

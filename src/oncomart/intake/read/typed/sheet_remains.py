"""A table that was imported from a sheet keeps that sheet's units, empty rows and totals."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.intake.read.grids import grid
from oncomart.intake.read.grids.header_rows import whole_header
from oncomart.intake.read.stream import LINE, Head, Stream, head_of, mark_filtered


def without_remains(stream: Stream) -> Stream:
    """Units go into the header, as a text file's do. The rows that are no records are filtered."""
    head = stream.first_rows()
    joined, header_rows = whole_header([[*head], *_rows(head)], 0)
    renamed = dict(zip(head, joined, strict=True)) if header_rows else {}
    columns = grid.column_names(stream.file, [renamed.get(own, own) for own in stream.columns])
    names = dict(zip(stream.columns, columns, strict=True))

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        held = None  # a chunk that ends like a footer, until it is known to be the last
        # The first column is where a sheet says `Total`.
        for chunk in stream.read([own for own in names if names[own] in wanted] + [*head][:1]):
            yield from () if held is None else (held,)
            chunk = chunk.rename_columns([names.get(own, own) for own in chunk.column_names])
            held = _filtered(chunk, _is_empty(chunk) | (chunk[LINE].to_numpy() <= header_rows))
            if not _footer(held).any():
                yield held
                held = None
        yield from () if held is None else (_filtered(held, _footer(held)),)

    def by_name(by_own: Mapping[str, Any]) -> dict[str, Any]:
        return {names[own]: item for own, item in by_own.items()}

    return replace(
        stream,
        columns=columns,
        read=read,
        spellings=by_name(stream.spellings),
        descriptions=by_name(stream.descriptions),
        value_labels=by_name(stream.value_labels),
        head=lambda: {names[own]: cells[header_rows:] for own, cells in head.items()},
    )


def _rows(head: Head) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in zip(*head.values(), strict=True)]


def _is_empty(chunk: pa.Table) -> np.ndarray:
    empty = np.ones(len(chunk), bool)
    for cells in chunk.drop_columns(LINE).columns:
        if empty.any():
            empty &= pc.equal(cells, "").fill_null(True).to_numpy()
    return empty


def _footer(chunk: pa.Table) -> np.ndarray:
    last = head_of(chunk[-grid.FOOT_ROWS :])
    return np.arange(len(chunk)) >= len(chunk) - grid.count_footer(_rows(last), len(last))


def _filtered(chunk: pa.Table, rows: np.ndarray) -> pa.Table:
    return mark_filtered(chunk, pa.array(rows)) if rows.any() else chunk

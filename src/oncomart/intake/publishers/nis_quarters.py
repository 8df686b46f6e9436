"""The 2015 NIS keeps its diagnoses in two files beside the Core file, one for each code system.

The keys are read first, so the join holds only the rows that a later Core row still needs:
a chunk or two when the files are in the same order.
"""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.errors import InputError
from oncomart.intake.publishers.recoding import Headers
from oncomart.intake.read.opening import open_file
from oncomart.intake.read.siblings import QUARTER_FILES, quarter_files
from oncomart.intake.read.stream import PROBLEM, Stream, encoded, mark_problem, plain, whole

KEY = "KEY_NIS"
NO_KEY = -1
NOWHERE = np.iinfo(np.int32).max


def with_diagnoses(core: Stream) -> Stream:
    """The Core file with the quarter files' DXn and I10_DXn columns."""
    found = quarter_files(core.file.path)
    if len(found) < len(QUARTER_FILES) or not Headers(core)(KEY):
        raise InputError(
            f"{core.file.name}: this NIS file has no diagnoses (DX1 or I10_DX1). For 2015, name it "
            f"NIS_2015_Core and keep {' and '.join(QUARTER_FILES)} beside it, each with its layout."
        )
    quarters = [_open(core, path, layout) for path, layout in found]
    slots = [Headers(quarter).matching(r"(i10_)?dx\d+$") for quarter in quarters]

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        core_keys = _keys(core)
        joins = [
            _Join(quarter, [name for name in names if name in wanted], core_keys)
            for quarter, names in zip(quarters, slots, strict=True)
        ]
        matches = sum((join.positions != NOWHERE).astype(np.int8) for join in joins)
        start = 0
        for chunk in core.read([name for name in wanted if name in core.columns]):
            rows = slice(start, start + chunk.num_rows)
            start = rows.stop
            for join in joins:
                for name, cells in join.take(rows).items():
                    chunk = chunk.append_column(name, cells)
            reason = "the discharge is not in exactly one of the two diagnosis files"
            yield mark_problem(chunk, pa.array(np.asarray(matches)[rows] != 1), "dx1", reason)

    return replace(
        core,
        columns=(*core.columns, *slots[0], *slots[1]),
        read=read,
        spellings={**quarters[0].spellings, **quarters[1].spellings, **core.spellings},
    )


def _open(core: Stream, path: Path, layout: Path | None) -> Stream:
    file = replace(core.file, path=path, name=path.name)
    stream = open_file(file, layout)
    has = Headers(stream)
    first_slot = "I10_DX1" if "q4" in path.name.lower() else "DX1"
    if not (has(KEY) and has(first_slot)):
        raise InputError(f"{path.name}: expected the fields {KEY} and {first_slot}")
    return stream


def _keys(stream: Stream) -> np.ndarray:
    header = Headers(stream)(KEY) or KEY
    keys = [np.empty(0, np.int64)]
    for chunk in stream.read([header]):
        text = pc.ascii_trim_whitespace(plain(chunk[header]))
        usable = pc.and_(pc.ascii_is_decimal(text), pc.less(pc.binary_length(text), 19))
        if PROBLEM in chunk.column_names:
            usable = pc.and_(usable, whole(pc.is_null(chunk[PROBLEM])))
        keys.append(pc.if_else(usable, text, None).cast(pa.int64()).fill_null(NO_KEY).to_numpy())
    return np.concatenate(keys)


class _Join:
    """One quarter file's cells for successive slices of the Core file's rows."""

    def __init__(self, quarter: Stream, columns: list[str], core_keys: np.ndarray) -> None:
        keys = np.append(_keys(quarter), np.iinfo(np.int64).max)
        order = np.argsort(keys, kind="stable").astype(np.int32)
        nearest = order[np.searchsorted(keys, core_keys, sorter=order)]
        found = (keys[nearest] == core_keys) & (core_keys != NO_KEY)
        self.positions = np.where(found, nearest, NOWHERE)
        self._first_needed = np.minimum.accumulate(self.positions[::-1])[::-1]
        self._columns = columns
        self._chunks = quarter.read(columns)
        self._held: deque[pa.Table] = deque()
        self._start = self._stop = 0

    def take(self, rows: slice) -> dict[str, pa.Array]:
        positions = self.positions[rows]
        absent = positions == NOWHERE
        if absent.all():
            return dict.fromkeys(self._columns, pa.nulls(len(positions), pa.string()))
        while self._stop <= positions[~absent].max():
            chunk = next(self._chunks)
            self._stop += chunk.num_rows
            self._held.append(chunk)
            while self._held and self._start + len(self._held[0]) <= self._first_needed[rows.start]:
                self._start += len(self._held.popleft())
        indices = pa.array(positions - self._start, mask=absent)
        return {
            name: pa.chunked_array([encoded(chunk[name]) for chunk in self._held])
            .combine_chunks()
            .take(indices)
            for name in self._columns
        }

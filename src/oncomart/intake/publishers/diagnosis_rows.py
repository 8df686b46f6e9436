"""Diagnoses given one a row, as hospital systems export them, gathered into dx1 to dx40.

A discharge's rows need not be together. A first pass notes the chunk in which each discharge
ends, so only unfinished discharges are held: next to none when the file is in order.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import polars as pl
import pyarrow as pa

from oncomart.contracts.contract import Contract
from oncomart.intake.mapping.applying import apply_mapping
from oncomart.intake.mapping.headers import match_headers
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.publishers.recoding import Headers, blanked, is_mapped, with_columns
from oncomart.intake.read.stream import FILTERED, LINE, PROBLEM, PROBLEM_COLUMN, Stream, marks_of
from oncomart.intake.read.vocabulary import plain_name

FORMAT = "long_diagnoses"
CODE_HEADERS = (
    *(f"{stem}_code" for stem in ("diagnosis", "diag", "dx", "icd", "icd9", "icd10")),
    *("diagnosis", "dx", "icd"),
)
ORDER_HEADERS = (
    *(f"{stem}_{word}" for stem in ("diagnosis", "dx") for word in ("sequence", "seq", "number")),
    *("seq_num", "sequence", "seq", "position", "rank"),
)
# The mapped stream carries each row's code and its rank in these two columns.
CODE, RANK = "dx1", "dx2"
KEY = ("record_id", "year")


def convert(stream: Stream, contract: Contract, mapping: Mapping) -> Stream | None:
    has = Headers(stream)
    slots = [name for name in contract.columns if re.fullmatch(r"dx\d+", name)]
    given = {slot for slot in slots if slot in mapping.columns or has(slot)}
    header = None if has(CODE) else has(*CODE_HEADERS)
    if is_mapped(mapping, CODE):
        entry = mapping.columns[CODE]
        header = entry.header or (None if has(CODE) else entry.sql)
    is_first_slot = re.search(r"\D1$|princ|prim|main", plain_name(header or ""))
    if given - {CODE} or not header or is_first_slot:
        return None

    columns: dict[str, object] = {CODE: header}
    if order := has(*ORDER_HEADERS):
        columns[RANK] = order
    settled = set(contract.columns) - {"code_system"}
    if (version := has("icd_version")) and not match_headers(stream.columns, contract, settled):
        columns["code_system"] = {"from": version, "values": {"9": "icd9cm", "10": "icd10cm"}}
    long = apply_mapping(stream, contract, with_columns(mapping, columns))
    facts = [name for name in long.columns if name not in slots]
    key = [name for name in KEY if name in facts]

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        for rows in _whole_discharges(long, key):
            usable = _is_usable(rows, key)
            gathered = _gather(rows.filter(usable), key, facts, slots)
            chunk = pl.concat([gathered, rows.filter(~usable).drop(RANK)], how="diagonal")
            yield chunk.sort(LINE).to_arrow()

    return replace(
        long,
        columns=(*facts, *slots),
        read=read,
        format=FORMAT,
        spellings={**long.spellings, **dict.fromkeys(slots, long.spellings[CODE])},
        origins={**long.origins, **dict.fromkeys(slots, f"{header}, one a row")},
    )


def _frames(long: Stream, columns: Collection[str], key: list[str]) -> Iterator[pl.DataFrame]:
    """Chunks with trimmed cells, and a hash of the key."""
    for chunk in long.read(columns):
        cells = {name: _series(blanked(chunk[name], "^$")) for name in columns}
        frame = pl.DataFrame(pa.table(marks_of(chunk))).with_columns(**cells)
        for name, kind in ((FILTERED, pl.Boolean), (PROBLEM, pl.String), (RANK, pl.String)):
            if name not in frame.columns:
                frame = frame.with_columns(pl.lit(None, kind).alias(name))
        yield frame.with_columns(hash=pl.struct(key or [LINE]).hash())


def _series(cells: pa.DictionaryArray) -> pl.Series:
    return pl.Series(cells.dictionary).gather(pl.Series(cells.indices))


def _whole_discharges(long: Stream, key: list[str]) -> Iterator[pl.DataFrame]:
    """Keys that share a hash only wait for each other; they are never merged."""
    seen = [
        frame.select(pl.col("hash").unique(), due=pl.lit(number, pl.Int32))
        for number, frame in enumerate(_frames(long, key, key))
    ]
    if not seen:
        return
    ends = pl.concat(seen).sort("hash", "due")
    del seen
    waiting: dict[int, list[pl.DataFrame]] = defaultdict(list)
    for number, frame in enumerate(_frames(long, long.columns, key)):
        due = ends["due"].gather(ends["hash"].search_sorted(frame["hash"], side="right") - 1)
        parts = (
            frame.drop("hash")
            .with_columns(due)
            .partition_by("due", as_dict=True, include_key=False)
        )
        for (chunk_number,), rows in parts.items():
            waiting[chunk_number].append(rows)
        if number in waiting:
            yield pl.concat(waiting.pop(number), how="diagonal")


def _is_usable(rows: pl.DataFrame, key: list[str]) -> pl.Series:
    unmarked = pl.col(PROBLEM).is_null() & ~pl.col(FILTERED).fill_null(False)
    has_key = pl.col(KEY[0]).is_not_null() if KEY[0] in key else pl.lit(False)
    return rows.select(unmarked & has_key).to_series()


def _gather(rows: pl.DataFrame, key: list[str], facts: list[str], slots: list[str]) -> pl.DataFrame:
    others = [name for name in facts if name not in key]
    digests = [(name, pl.col(f"{name} digest")) for name in others]
    rank = pl.col(RANK).cast(pl.Float64, strict=False)
    discharges = (
        rows.sort(rank, LINE, nulls_last=True)
        .with_columns(_digest(name).alias(f"{name} digest") for name in others)
        .with_columns(
            is_new=pl.struct(*(key or [LINE]), CODE).is_first_distinct()
            & pl.col(CODE).is_not_null()
        )
        .group_by(key or [LINE])
        .agg(
            *(pl.col(name).first(ignore_nulls=True) for name in others),
            *((digest.min() != digest.max()).alias(f"{name} differs") for name, digest in digests),
            codes=pl.col(CODE).filter("is_new"),
            lines=pl.col(LINE).filter("is_new"),
            first_line=pl.col(LINE).min(),
        )
    )
    too_many = pl.col("codes").list.len() > len(slots)
    differing = [pl.when(pl.col(f"{name} differs")).then(pl.lit(name)) for name in others]
    at_fault = pl.coalesce(*differing, pl.when(too_many).then(pl.lit(slots[-1])))
    reason = (
        pl.when(at_fault == slots[-1])
        .then(pl.lit(f"the discharge has more than {len(slots)} different diagnoses"))
        .when(at_fault.is_not_null())
        .then(pl.lit("the rows of this discharge disagree"))
    )
    return discharges.select(
        pl.col("first_line").alias(LINE),
        *facts,
        *(
            pl.col(own).list.get(n, null_on_oob=True).alias(prefix + slot)
            for own, prefix in (("codes", ""), ("lines", f"{LINE}:"))
            for n, slot in enumerate(slots)
        ),
        reason.alias(PROBLEM),
        at_fault.alias(PROBLEM_COLUMN),
    )


def _digest(column: str) -> pl.Expr:
    """Numbers are far quicker than text to compare within groups."""
    return pl.when(pl.col(column).is_not_null()).then(pl.col(column).str.to_lowercase().hash())

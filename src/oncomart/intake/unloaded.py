"""A file's rows under a contract's rules, for use at once and without a batch."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Column, Contract
from oncomart.errors import InputError
from oncomart.intake.delivery import data_members, deliver
from oncomart.intake.mapping.applying import apply_mapping
from oncomart.intake.parse.ambiguity import settling
from oncomart.intake.quality.row_checks import Judge
from oncomart.intake.read.stream import FILTERED, LINE, Result, Stream, plain, whole, with_column


@dataclass(frozen=True)
class RowsRead:
    """Some of a file's rows, in its order. Titles, totals and filtered rows are left out."""

    originals: pa.Table  # all of the file's own columns, as text
    typed: pa.Table  # the contract's columns that were found, and `_line`; null in a bad row
    reason: pa.Array  # null in a sound row. It holds no value


def read_rows(
    path: Path,
    contract: Contract,
    mapping_path: Path | None,
    use: Callable[[Iterator[RowsRead]], Result],
    *,
    other_columns: Collection[str] = (),
) -> Result:
    """`use` is called afresh if a late cell changes what earlier ones mean.

    The mapping's entries for `other_columns` are passed over, so one made for loading will do.
    """
    with data_members(path, None) as members:
        if len(members) > 1:
            raise InputError(f"{path}: holds {len(members)} data files. Give one at a time.")
        delivery = deliver(members[0], mapping_path, None)
        entries = {
            name: entry
            for name, entry in delivery.mapping.columns.items()
            if name in contract.columns or name not in other_columns
        }
        mapping = delivery.mapping.model_copy(update={"columns": entries})
        stream, contract = delivery.open(), _taking_bounds(contract)
        latest = pa.table({})

        def every_column(_: Collection[str]) -> Iterator[pa.Table]:
            nonlocal latest
            for chunk in _in_order(stream):
                latest = chunk
                yield chunk

        def rows(mapped: Stream, surveyed: bool) -> Iterator[RowsRead]:
            judge = Judge(mapped, contract, surveyed=surveyed)
            for chunk in mapped.read(mapped.columns):
                yield _rows_read(latest.select(stream.columns), chunk, judge)

        mapped = apply_mapping(replace(stream, read=every_column), contract, mapping)
        return settling(mapped, contract, lambda own, surveyed: use(rows(own, surveyed)))


def _taking_bounds(contract: Contract) -> Contract:
    """As a value that is typed does. An age is read as a top code instead."""
    qualified = {column.qualifier_of for column in contract.columns.values()}
    added = [
        Column(name=f"{name.lower()}_qualifier", data_type="varchar", qualifier_of=name)
        for name, column in contract.columns.items()
        if column.is_number and not column.is_age and name not in qualified
    ]
    return contract.model_copy(update={"columns": {c.name: c for c in added} | contract.columns})


def _in_order(stream: Stream) -> Iterator[pa.Table]:
    """Lines that could not be split come in a chunk of their own, after their neighbours."""
    held = None
    for chunk in filter(len, stream.read(stream.columns)):
        if held is not None and chunk[LINE][0].as_py() < held[LINE][-1].as_py():
            both = [_as_text(table, stream.columns) for table in (held, chunk)]
            chunk = pa.concat_tables(both, promote_options="default").sort_by(LINE)
        elif held is not None:
            yield held
        held = chunk
    yield from () if held is None else (held,)


def _as_text(chunk: pa.Table, columns: Collection[str]) -> pa.Table:
    return pa.table({n: plain(chunk[n]) if n in columns else chunk[n] for n in chunk.column_names})


def _rows_read(originals: pa.Table, chunk: pa.Table, judge: Judge) -> RowsRead:
    if FILTERED in chunk.column_names:
        kept = pc.invert(chunk[FILTERED].fill_null(False))
        originals, chunk = originals.filter(kept), chunk.filter(kept)
    judged, lines = judge.judge(chunk), whole(chunk[LINE])
    faults = judged.reasons
    why = pc.binary_join_element_wise(faults["column_name"], faults["reason"], ": ")
    reason = plain(pc.coalesce(why, faults["reason"])).take(pc.index_in(lines, faults["line"]))
    typed = judged.loaded
    if len(faults):
        places = pc.index_in(lines, whole(typed[LINE]))
        typed = with_column(typed.take(pc.if_else(reason.is_null(), places, None)), LINE, lines)
    typed = _as_text(typed, [f.name for f in typed.schema if pa.types.is_dictionary(f.type)])
    return RowsRead(_as_text(originals, originals.column_names), typed, reason)

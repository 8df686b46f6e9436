"""One pass over a file: map it, drop the erased, judge the rows, and write the parts."""

import time
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from oncomart.contracts.contract import Contract
from oncomart.errors import InputError
from oncomart.files import replacing
from oncomart.intake.erasing.blocklist import Blocklist
from oncomart.intake.mapping.applying import apply_mapping
from oncomart.intake.mapping.mapping_file import Mapping
from oncomart.intake.parse.ambiguity import ZeroWatch, settling
from oncomart.intake.publishers.known import convert
from oncomart.intake.quality.profile import Profile
from oncomart.intake.quality.row_checks import Judge, Judged
from oncomart.intake.read.stream import LINE, ORIGINAL, RAW_TEXT, Stream, plain
from oncomart.progress import note

_SECONDS_BETWEEN_NOTES = 5


@dataclass(frozen=True)
class Destination:
    batch_id: str
    rows: Path
    reasons: Path
    quarantine: Path


@dataclass
class Loaded:
    stream: Stream
    columns: tuple[str, ...]
    profile: Profile
    file_rows: int = 0
    rows_blocked: int = 0


def to_contract(stream: Stream, contract: Contract, mapping: Mapping) -> Stream:
    """The file's rows under the contract's columns, by a known format or by the mapping."""
    mapped = convert(stream, contract, mapping)
    mapped = mapped or apply_mapping(stream, contract, mapping, keep_originals=True)
    absent = contract.lacking(mapped.columns)
    if absent:
        numbering = " If it has no ids, write `columns: {record_id: {row_number: true}}`."
        raise InputError(
            f"{stream.file.name}: {contract.name} requires {', '.join(absent)}, and no header "
            f"matches. Say which it is with the mapping line `columns: {{{absent[0]}: HEADER}}`; "
            f"`oncomart inspect FILE` drafts a mapping.{numbering if 'record_id' in absent else ''}"
        )
    return mapped


def load(
    stream: Stream,
    contract: Contract,
    mapping: Mapping,
    erased: tuple[Blocklist, Contract] | None,
    destination: Destination | None,
) -> Loaded:
    """With no destination it only counts. Nothing is left behind if the file is refused."""
    file_rows = 0

    def counting(wanted: Collection[str]) -> Iterator[pa.Table]:
        nonlocal file_rows
        file_rows = 0
        for chunk in stream.read(wanted):
            file_rows += len(chunk)
            yield chunk

    mapped = to_contract(replace(stream, read=counting), contract, mapping)
    loaded = settling(mapped, contract, partial(_pass, contract, erased, destination))
    loaded.file_rows = file_rows
    return loaded


def _pass(
    contract: Contract,
    erased: tuple[Blocklist, Contract] | None,
    destination: Destination | None,
    stream: Stream,
    surveyed: bool,
) -> Loaded:
    judge = Judge(stream, contract, surveyed=surveyed)
    zeros = ZeroWatch(stream, contract)
    loaded = Loaded(stream, judge.columns, Profile(contract, judge.columns))
    noted, rows = time.monotonic(), 0
    with ExitStack() as stack:
        parts = _Parts(stack, contract, destination) if destination else None
        for chunk in stream.read(stream.columns):
            rows += len(chunk)
            zeros.see(chunk)
            if erased and (blocked := erased[0].blocks(chunk, erased[1])).any():
                loaded.profile.filtered += int(blocked.sum())
                loaded.rows_blocked += int(blocked.sum())
                chunk = chunk.filter(~blocked)
            judged = judge.judge(chunk)
            loaded.profile.add(judged)
            if parts:
                parts.write(judged, stream.file.name)
            if time.monotonic() > noted + _SECONDS_BETWEEN_NOTES:
                note(f"{stream.file.name}: {rows:,} rows read")
                noted = time.monotonic()
        zeros.conclude()
        if parts:
            parts.wait()
    return loaded


class _Parts:
    """A batch's three Parquet files, each begun at its first row, written on another thread."""

    def __init__(self, stack: ExitStack, contract: Contract, destination: Destination) -> None:
        self._contract = contract
        self._destination = destination
        self._files = stack.enter_context(ExitStack())
        self._thread = stack.enter_context(ThreadPoolExecutor(1))
        self._writers: dict[Path, pq.ParquetWriter] = {}
        self._writing: Future[None] | None = None

    def write(self, judged: Judged, file_name: str) -> None:
        self.wait()
        self._writing = self._thread.submit(self._write, judged, file_name)

    def wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, judged: Judged, file_name: str) -> None:
        to = self._destination
        rows = judged.loaded
        self._append(
            to.rows, rows.add_column(rows.num_columns - 1, "_batch_id", _same(to.batch_id, rows))
        )
        labels = {"source": self._contract.name, "batch_id": to.batch_id, "file": file_name}
        reasons = {name: _same(label, judged.reasons) for name, label in labels.items()}
        reasons |= zip(judged.reasons.column_names, judged.reasons.columns, strict=True)
        self._append(to.reasons, pa.table(reasons))
        self._append(to.quarantine, self._for_repair(judged.quarantined))

    def _for_repair(self, rows: pa.Table) -> pa.Table:
        names = [
            n for n in rows.column_names if n in self._contract.columns or n.startswith(ORIGINAL)
        ]
        has_text = RAW_TEXT in rows.column_names
        text = plain(rows[RAW_TEXT]) if has_text else pa.nulls(len(rows), pa.string())
        return pa.table({**{n: plain(rows[n]) for n in names}, LINE: rows[LINE], RAW_TEXT: text})

    def _append(self, path: Path, rows: pa.Table) -> None:
        if not len(rows):
            return
        if path not in self._writers:
            scratch = self._files.enter_context(replacing(path))
            self._writers[path] = self._files.enter_context(open_writer(scratch, rows.schema))
        self._writers[path].write_table(rows)


def open_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Arrow's dictionaries go to disk as they are, which is most of intake's speed."""
    repeating = [f.name for f in schema if f.type != pa.string() and f.name != LINE]
    return pq.ParquetWriter(
        path,
        schema,
        store_schema=False,
        use_dictionary=repeating,
        column_encoding={LINE: "DELTA_BINARY_PACKED"} if LINE in schema.names else None,
        write_statistics=[f.name for f in schema if not pa.types.is_dictionary(f.type)],
    )


def _same(text: str, rows: pa.Table) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int32), pa.array([text]))

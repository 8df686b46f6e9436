"""The rows that count, for dbt and for the build alike.

`data/accepted_batches.json` lists each batch, and `data/accepted.json` the few files from which dbt
can make the same records. Both are derived from the batch log after each change, and again whenever
they are out of date.
"""

import secrets
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from oncomart.contracts.contract import Contract, load_contracts
from oncomart.files import UNFINISHED_SUFFIX, fingerprint, read_model, sha256_of, write_model
from oncomart.intake.batch_log import Batch, Record, in_use, write_log
from oncomart.intake.records.contract_changes import require_same_meaning
from oncomart.intake.records.packs import Pack, records_folder, write_packs
from oncomart.intake.records.raw_rows import listed
from oncomart.intake.records.recovery import restored_log
from oncomart.workspace import Workspace

if TYPE_CHECKING:
    from oncomart.database import Connection


class AcceptedRows(Record):
    """What decides a batch's share of its source's rows."""

    source: str
    batch_id: str
    sequence: int
    columns: tuple[str, ...]
    types: dict[str, str] = {}
    parts: tuple[str, ...]
    rows_loaded: int
    absent: str | None = None  # its source's
    pack: str | None = None  # a quicker file that has all its rows

    @cached_property
    def digest(self) -> str:
        return fingerprint(self.model_dump(exclude={"pack"}))


class Standing(Record):
    """What `standing` found for one source. Each file is named after its content."""

    inputs: str
    absent: str | None = None
    waiting: str | None = None
    rows_waiting: dict[str, int] = {}  # by batch
    joined: AcceptedRows | None = None

    def files(self) -> list[str]:
        joined = self.joined.parts if self.joined else ()
        return [*filter(None, (self.absent, self.waiting)), *joined]


class Accepted(Record):
    batches: tuple[AcceptedRows, ...] = ()  # in load order
    absent: dict[str, str] = {}  # by source: a Parquet file of the keys that are not records
    standing: dict[str, Standing] = {}
    packs: tuple[str, ...] = ()

    def files(self) -> set[str]:
        """Those that are derived."""
        packs = {*self.packs, *(batch.pack for batch in self.batches if batch.pack)}
        return packs.union(*(found.files() for found in self.standing.values()))

    def rows_waiting(self, batch: Batch) -> int:
        found = self.standing.get(batch.source)
        return found.rows_waiting.get(batch.batch_id, 0) if found else 0


class _Packed(Record):
    """A pack takes the place of its first batch, and the others are left out."""

    batches: list[AcceptedRows]
    absent: dict[str, str]
    thinned: list[str]  # the sources whose packs leave out repeated rows


def read_accepted(workspace: Workspace) -> Accepted:
    """What a build may rely on. It stops if data are missing or would change their meaning."""
    with workspace.writing():
        log, contracts = restored_log(workspace), load_contracts(workspace)
        for contract in contracts.values():
            require_same_meaning(workspace, contract, in_use(log, contract.name))
        return _derive(workspace, log, contracts)


def commit(workspace: Workspace, log: Sequence[Batch]) -> Accepted:
    """Change the log. Call it only after every part that the batches name is written."""
    write_log(workspace, log)
    return _derive(workspace, log, load_contracts(workspace))


def last_accepted(workspace: Workspace) -> Accepted:
    """As the last writer left it, for those who hold no lock."""
    # Before there were two files, the second was the first.
    path = _path(workspace) if _path(workspace).exists() else workspace.data / "accepted.json"
    return read_model(path, Accepted, derived=True)


def _path(workspace: Workspace) -> Path:
    return workspace.data / "accepted_batches.json"


def _derive(workspace: Workspace, log: Sequence[Batch], contracts: dict[str, Contract]) -> Accepted:
    used, standing = in_use(log), {}
    packs = write_packs(workspace, used)
    for name, contract in contracts.items():
        batches = [batch for batch in used if batch.source == name]
        scopes = [batch.scope for batch in batches if batch.scope]
        if len(set(scopes)) == len(scopes) and not any(batch.amends for batch in batches):
            continue
        inputs = fingerprint(contract.key, contract.rules(), [b.files() for b in batches], scopes)
        known = last_accepted(workspace).standing.get(name)
        is_whole = known and all((workspace.root / path).is_file() for path in known.files())
        if not (known and is_whole and known.inputs == inputs):
            known = _find_standing(workspace, contract, batches, inputs)
        standing[name] = known
    absent = {name: found.absent for name, found in standing.items() if found.absent}
    used = [batch for batch in used if batch.parts]
    loaded = {batch.parts[0]: batch.rows_loaded for batch in used}
    whole = {
        part: pack.path
        for pack in packs
        if pack.rows == sum(map(loaded.__getitem__, pack.parts))
        for part in pack.parts
    }
    rows = [
        AcceptedRows(**vars(batch), absent=absent.get(batch.source), pack=whole.get(batch.parts[0]))
        for batch in used
    ]
    rows += [s.joined.but(absent=s.absent) for s in standing.values() if s.joined]
    rows.sort(key=lambda batch: batch.sequence)
    paths = tuple(pack.path for pack in packs)
    accepted = Accepted(batches=tuple(rows), absent=absent, standing=standing, packs=paths)
    write_model(_path(workspace), accepted)
    write_model(workspace.data / "accepted.json", _packed(accepted, packs))
    return accepted


def _packed(accepted: Accepted, packs: list[Pack]) -> _Packed:
    pack_of = {part: pack.path for pack in packs for part in pack.parts}
    first: dict[str, AcceptedRows] = {}
    for batch in accepted.batches:
        first.setdefault(pack_of.get(batch.parts[0], batch.parts[0]), batch)
    return _Packed(
        batches=[batch.but(pack=pack_of.get(batch.parts[0])) for batch in first.values()],
        absent=accepted.absent,
        thinned=sorted({b.source for b in first.values() if b.parts[0] in pack_of and not b.pack}),
    )


def _find_standing(
    workspace: Workspace, contract: Contract, batches: list[Batch], inputs: str
) -> Standing:
    from oncomart.database import connect
    from oncomart.intake.records import standing

    with connect(workspace) as connection:
        standing.find_absent(connection, workspace, contract, batches)
        keys = f"select {listed(contract.key)} from absent order by all"
        absent, _ = _store(connection, workspace, keys)
        if not any(batch.amends for batch in batches):
            return Standing(inputs=inputs, absent=absent)
        query = standing.waiting_rows(workspace, contract, batches)
        connection.execute(f"create temp table waiting as {query}")
        counts = connection.sql("select batch_id, count(*) from waiting group by 1 order by 1")
        part, rows = _store(
            connection, workspace, standing.joined_rows(workspace, contract, batches)
        )
        # Listed after the source's last batch, so that its rows win.
        joined = AcceptedRows(
            source=contract.name,
            batch_id=f"joined-{contract.name}",
            sequence=batches[-1].sequence,
            columns=tuple(standing.joined_columns(contract, batches)),
            parts=(part or "",),
            rows_loaded=rows,
        )
        return Standing(
            inputs=inputs,
            absent=absent,
            waiting=_store(connection, workspace, "from waiting")[0],
            rows_waiting=dict(counts.fetchall()),
            joined=joined if rows else None,
        )


def _store(connection: "Connection", workspace: Workspace, query: str) -> tuple[str | None, int]:
    """The file and the number of a query's rows, if it has any."""

    from oncomart.database import write_parquet

    scratch = records_folder(workspace) / f"{secrets.token_hex(4)}{UNFINISHED_SUFFIX}"
    if rows := write_parquet(connection, query, scratch):
        path = scratch.replace(scratch.with_name(f"{sha256_of(scratch)[:16]}.parquet"))
        return workspace.relative(path), rows
    scratch.unlink()
    return None, 0

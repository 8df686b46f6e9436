"""Intake's share of the upgrade from format 1: the log, stored ids and the blocklist."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.contracts.contract import Contract, load_contracts
from oncomart.contracts.ids import PATIENT, spell_id, spell_ids
from oncomart.intake.batch_log import Batch, read_log
from oncomart.intake.erasing.blocklist import Blocklist, blocklist_path, record_key
from oncomart.intake.erasing.finding import row_groups
from oncomart.intake.erasing.raw_erasure import blocked_rows, rewrite
from oncomart.intake.read.stream import LINE, plain, with_column
from oncomart.intake.records.accepted import commit
from oncomart.intake.records.recovery import described, remove_replaced_parts
from oncomart.workspace import Workspace


def upgrade_batches(workspace: Workspace) -> Iterator[str]:
    contracts, has_erased = load_contracts(workspace), blocklist_path(workspace).exists()
    log, upgraded = read_log(workspace), {}
    for old, contract in _due(workspace, log):
        batch, respelt = _respelt(workspace, contract, old)
        upgraded[batch.batch_id] = batch.but(
            stands_under=contract.rules(),  # so that no refresh reads an old file anew
            rows_blocked=batch.rows_filtered if has_erased else 0,
        )
        if respelt:
            yield f"{batch.file}: {respelt:,} ids lost their quotes or number formatting."
    log = [upgraded.get(batch.batch_id, batch) for batch in log]
    if not log and not has_erased:
        return
    if has_erased:
        yield from _upgrade_blocklist(workspace, contracts, log)
    accepted = commit(workspace, log)
    remove_replaced_parts(workspace, log)
    for batch in log:
        if rows := accepted.rows_waiting(batch):
            yield f"{batch.file}: {rows:,} outcomes match no record, and now wait for theirs."


def respellings(workspace: Workspace) -> dict[str, str]:
    """The new spelling of each stored id that `upgrade_batches` has yet to change."""
    return {
        id: spell_id(id)
        for batch, contract in _due(workspace, read_log(workspace))
        for part in batch.parts
        for id in _misspelt(workspace.root / part, _id_columns(contract, batch))
    }


def _due(workspace: Workspace, log: Sequence[Batch]) -> Iterator[tuple[Batch, Contract]]:
    contracts = load_contracts(workspace)
    for batch in log:
        is_whole = all((workspace.root / part).exists() for part in batch.parts)
        if batch.source in contracts and is_whole and not batch.stands_under:
            yield described(workspace, batch), contracts[batch.source]


def _id_columns(contract: Contract, batch: Batch) -> list[str]:
    return [n for n, c in contract.columns.items() if c.is_id and batch.types.get(n) == "varchar"]


def _misspelt(part: Path, ids: list[str]) -> list[str]:
    columns = (plain(cells) for rows in row_groups(part, ids) for cells in rows.columns)
    changed = (cells.filter(pc.not_equal(cells, spell_ids(cells))) for cells in columns)
    return [id for cells in changed for id in cells.to_pylist()]


def _respelt(workspace: Workspace, contract: Contract, batch: Batch) -> tuple[Batch, int]:
    ids = _id_columns(contract, batch)

    def spelt(rows: pa.Table) -> pa.Table:
        for name in ids:
            rows = with_column(rows, name, spell_ids(plain(rows[name])))
        return rows

    parts, count = [], 0
    for part in batch.parts:
        path = workspace.root / part
        changed, groups = len(_misspelt(path, ids)), map(spelt, row_groups(path))
        parts.append(rewrite(workspace, batch, part, groups) if changed else part)
        count += changed
    return batch.but(parts=tuple(parts)), count


def _upgrade_blocklist(
    workspace: Workspace, contracts: dict[str, Contract], log: Sequence[Batch]
) -> Iterator[str]:
    """Hashes cannot be respelt. Instead an id is tried in each form that might have been typed."""
    blocklist = Blocklist.read(workspace)
    if blocklist.old_widths is None:
        keys = list(_stored_keys(workspace, contracts, log))
        padded = (key[0].filter(pc.starts_with(key[0], "0")) for _, key in keys)
        widths = {n for ids in padded for n in pc.unique(pc.utf8_length(ids)).to_pylist()}
        # Which of them matched nothing was not recorded.
        unmatched = blocklist.hashes.get(PATIENT, [])
        blocklist, spared = blocklist.but(old_widths=sorted(widths), unmatched=unmatched), set()
        for scope, key in keys:
            alike = blocklist.holds(scope, key)
            if alike.any():
                alike &= ~blocklist.among(scope, key, blocklist.hashes[scope])
                others = zip(*(part.filter(alike).to_pylist() for part in key), strict=True)
                spared |= {blocklist.digest(scope, other) for other in others}
        blocklist = blocklist.but(spared=sorted(spared))
        blocklist.write(workspace)
        if spared:
            yield (
                f"{len(spared):,} stored ids differ from an erased one only in leading zeros or "
                "case. They are kept as other people's."
            )
    for batch, part, rows in blocked_rows(workspace, log, blocklist):
        line = pq.read_table(workspace.root / part, columns=[LINE])[LINE].filter(rows)[0]
        yield (
            f"{batch.file}, line {line}: an erased patient was loaded again under another spelling "
            "of the id. Run `oncomart erase` for them again."
        )


def _stored_keys(
    workspace: Workspace, contracts: dict[str, Contract], log: Sequence[Batch]
) -> Iterator[tuple[str, list[pa.StringArray]]]:
    for batch in log:
        scopes = {PATIENT: [PATIENT]}
        if batch.source in contracts:
            scopes[batch.source] = record_key(contracts[batch.source])
        for scope, names in scopes.items():
            for part in batch.parts if names and set(names) <= set(batch.columns) else ():
                for rows in row_groups(workspace.root / part, names):
                    yield scope, [plain(rows[name]) for name in names]

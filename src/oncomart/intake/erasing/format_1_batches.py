"""Intake's share of the upgrade from format 1: the log, stored ids and the blocklist."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.contracts.contract import Contract, load_contracts
from oncomart.contracts.ids import PATIENT, spell_ids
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
    log = read_log(workspace)
    for index, batch in enumerate(log):
        contract = contracts.get(batch.source)
        is_whole = all((workspace.root / part).exists() for part in batch.parts)
        if contract and is_whole and not batch.stands_under:
            batch, respelt = _respelt(workspace, contract, described(workspace, batch))
            log[index] = batch.but(
                stands_under=contract.rules(),  # so that no refresh reads an old file anew
                rows_blocked=batch.rows_filtered if has_erased else 0,
            )
            if respelt:
                yield f"{batch.file}: {respelt:,} ids lost their quotes or number formatting."
    if not log and not has_erased:
        return
    if has_erased:
        yield from _upgrade_blocklist(workspace, contracts, log)
    accepted = commit(workspace, log)
    remove_replaced_parts(workspace, log)
    for batch in log:
        if rows := accepted.rows_waiting(batch):
            yield f"{batch.file}: {rows:,} outcomes match no record, and now wait for theirs."


def _respelt(workspace: Workspace, contract: Contract, batch: Batch) -> tuple[Batch, int]:
    ids = [name for name, column in contract.columns.items() if column.is_id]
    ids = [name for name in ids if batch.types.get(name) == "varchar"]

    def spelt(rows: pa.Table) -> pa.Table:
        for name in ids:
            rows = with_column(rows, name, spell_ids(plain(rows[name])))
        return rows

    parts, count = [], 0
    for part in batch.parts:
        path = workspace.root / part
        changed = sum(
            pc.not_equal(plain(cells), spell_ids(plain(cells))).true_count
            for rows in (row_groups(path, ids) if ids else ())
            for cells in rows.columns
        )
        parts.append(
            rewrite(workspace, batch, part, map(spelt, row_groups(path))) if changed else part
        )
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

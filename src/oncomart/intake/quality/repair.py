"""What an analyst does about a batch: accept it, withdraw it, or take its bad rows to correct."""

from collections.abc import Iterator
from typing import Any

from oncomart.errors import InputError
from oncomart.intake.batch_log import Batch, find_batch, read_log
from oncomart.intake.quality.admission import admit
from oncomart.intake.records.accepted import commit, last_accepted
from oncomart.intake.records.recovery import recovered_batches
from oncomart.tables import identifier, read_parquet
from oncomart.workspace import Workspace

REPAIR_HEADERS = ("quarantine_line", "quarantine_reason", "quarantine_unsplit_line")


def accept(workspace: Workspace, batch_id: str) -> Batch:
    """Let a held or withdrawn batch into the marts, in its original place in the load order.

    Other people's records may have taken its keys meanwhile. That is said once, and recorded.
    """
    from oncomart.intake.quality.record_checks import record_checks

    with workspace.writing():
        log = read_log(workspace)
        batch = find_batch(log, batch_id)
        if batch.status == "accepted":
            return batch
        said = {(check.check_name, check.column_name) for check in batch.checks if not check.passed}
        news = tuple(
            check
            for check in record_checks(workspace, batch, log, only_identity=True)
            if not check.passed and (check.check_name, check.column_name) not in said
        )
        if news:
            admit(workspace, log, batch.but(checks=batch.checks + news))
            raise InputError(
                f"{batch.file} was not accepted: {'; '.join(check.message for check in news)}. "
                "To accept it all the same, run this command again."
            )
        batch = batch.but(status="accepted", replaced_by=None)
        admit(workspace, log, batch)
        return batch


def withdraw(workspace: Workspace, batch_id: str) -> Batch:
    """Take a batch out of the marts. Its parts are kept, so `accept` undoes this."""
    with workspace.writing():
        log = read_log(workspace)
        batch = find_batch(log, batch_id).but(status="withdrawn")
        admit(workspace, log, batch)
        return batch


def recover(workspace: Workspace) -> list[Batch]:
    """Put the raw parts that the log has lost back in it, as held batches."""
    with workspace.writing():
        found = recovered_batches(workspace)
        commit(workspace, [*read_log(workspace), *found])
        return found


def faults(workspace: Workspace, batch: Batch) -> Iterator[dict[str, Any]]:
    """Each bad cell's line, column_name, reason and action, then each waiting row's. No values."""
    yield from _rows(workspace, batch.reasons_part)
    accepted = last_accepted(workspace)
    if accepted.rows_waiting(batch):
        why = {"column_name": None, "reason": "no record has its key", "action": "waiting"}
        waiting = _rows(workspace, accepted.standing[batch.source].waiting)
        yield from (row | why for row in waiting if row["batch_id"] == batch.batch_id)


def quarantined_rows(workspace: Workspace, batch: Batch) -> tuple[list[str], Iterator[list[Any]]]:
    """A header and rows that, once corrected, load with the batch's own mapping."""
    import pyarrow.parquet as pq

    from oncomart.database import connect
    from oncomart.intake.read.stream import LINE, ORIGINAL, RAW_TEXT

    if not batch.quarantine_part or not batch.reasons_part:
        raise InputError(f"Batch {batch.batch_id} has no quarantined rows.")
    stored = pq.read_schema(workspace.root / batch.quarantine_part).names
    names = [name for name in stored if name.startswith(ORIGINAL)]
    names = names or [name for name in stored if name not in (LINE, RAW_TEXT)]
    # The row's own columns come first, where a reader looks for a footer.
    query = f"""
        select {", ".join(f"cells.{identifier(name)}" for name in names)},
            cells.{LINE}, faults.reasons, cells.{RAW_TEXT}
        from {read_parquet([workspace.root / batch.quarantine_part])} as cells
        left join (
            select line, string_agg(distinct concat_ws(': ', column_name, reason), '; '
                order by concat_ws(': ', column_name, reason)) as reasons
            from {read_parquet([workspace.root / batch.reasons_part])}
            where action = 'quarantined' group by line
        ) as faults on cells.{LINE} = faults.line
        order by cells.{LINE}
    """

    def rows() -> Iterator[list[Any]]:
        with connect(workspace) as connection:
            result = connection.execute(query)
            while some := result.fetchmany(10_000):
                yield from map(list, some)

    header = [name.removeprefix(ORIGINAL) for name in names]
    return [*header, *REPAIR_HEADERS], rows()


def _rows(workspace: Workspace, part: str | None) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet as pq

    for rows in pq.ParquetFile(workspace.root / part).iter_batches(10_000) if part else ():
        yield from rows.to_pylist()

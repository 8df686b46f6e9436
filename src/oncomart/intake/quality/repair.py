"""What an analyst does about a batch: accept it, withdraw it, or take its bad rows to correct."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from oncomart.errors import InputError
from oncomart.intake.batch_log import Batch, Status, find_batch, read_log, with_batch, write_log
from oncomart.workspace import Workspace

if TYPE_CHECKING:
    import pyarrow as pa


def accept(workspace: Workspace, batch_id: str) -> Batch:
    """Let a held or withdrawn batch into the marts, in its original place in the load order."""
    return _set_status(workspace, batch_id, "accepted")


def withdraw(workspace: Workspace, batch_id: str) -> Batch:
    """Take a batch out of the marts. Its parts are kept, so `accept` undoes this."""
    return _set_status(workspace, batch_id, "withdrawn")


def _set_status(workspace: Workspace, batch_id: str, status: Status) -> Batch:
    with workspace.writing():
        log = read_log(workspace)
        batch = find_batch(log, batch_id)
        if batch.status != status:
            batch = batch.model_copy(update={"status": status, "replaced_by": None})
            write_log(workspace, with_batch(log, batch))
        return batch


def faults(workspace: Workspace, batch: Batch) -> Iterator[dict[str, Any]]:
    """Each bad cell's line, column_name, reason and action, and no values."""
    for rows in _chunks(workspace, batch.reasons_part):
        yield from rows.to_pylist()


def quarantined_rows(workspace: Workspace, batch: Batch) -> tuple[list[str], Iterator[list[Any]]]:
    """A header and rows that, once corrected, load with the batch's own mapping."""
    import pyarrow.parquet as pq

    from oncomart.database import connect
    from oncomart.intake.read.stream import LINE, ORIGINAL, RAW_TEXT
    from oncomart.tables import identifier, read_parquet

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
    return [*header, "quarantine_line", "quarantine_reason", "quarantine_unsplit_line"], rows()


def _chunks(workspace: Workspace, part: str | None) -> Iterator["pa.RecordBatch"]:
    import pyarrow.parquet as pq

    if part:
        yield from pq.ParquetFile(workspace.root / part).iter_batches(10_000)

"""Which keys are not records: outcomes that wait for theirs, and what a complete file removed.

Both depend on which other batches are accepted, so they are derived and never stored in a batch.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.contracts.contract import Contract
from oncomart.contracts.ids import spell_ids
from oncomart.database import Connection
from oncomart.intake.batch_log import Batch
from oncomart.intake.read.stream import RAW_TEXT, cells_of_unsplit, plain
from oncomart.intake.records.raw_rows import (
    LOAD_ORDER,
    among,
    columns_given,
    from_file_with,
    listed,
    rows_of,
    same_key,
)
from oncomart.tables import identifier, literal
from oncomart.workspace import Workspace


def find_absent(
    connection: Connection, workspace: Workspace, contract: Contract, batches: Sequence[Batch]
) -> None:
    """Make the table `absent` from a source's accepted batches, in load order.

    It has the key, and `_removed_by`: the complete file's sequence, or null if no record came.
    """
    latest = {batch.scope: batch for batch in batches if batch.scope}
    replaced_by = "".join(
        f"when {among(b for b in batches if b.scope == scope)} then {last.sequence} "
        for scope, last in latest.items()
    )
    connection.register("set_aside", _quarantined_keys(workspace, contract, [*latest.values()]))
    connection.execute(f"""
        create or replace temp table absent as
        with keys as (
            select
                {listed(contract.key)},
                max(_sequence) filter ({among(b for b in batches if not b.amends)}) as _last,
                max(case {replaced_by} when false then 0 end) as _removed_by,
                bool_or({among(latest.values())}) as _in_latest
            from {rows_of(workspace, contract, batches)}
            group by all
            having _last is null or (_last < _removed_by and not _in_latest)
        )
        select {listed(contract.key)}, _removed_by from keys
        where _last is null or not exists (from set_aside where {_may_be_same(contract)})""")


def waiting_rows(workspace: Workspace, contract: Contract, batches: Sequence[Batch]) -> str:
    """A query for where each row is that waits for its record. It reads `absent`."""
    amending = [batch for batch in batches if batch.amends]
    files = ", ".join(f"({literal(b.batch_id)}, {literal(b.file)})" for b in amending)
    return f"""
        select {literal(contract.name)} as source, batch_id, file, _line as line
        from {rows_of(workspace, contract, amending)} as given
        inner join (values {files}) as files(batch_id, file) on _batch_id = batch_id
        semi join absent
            on {same_key(contract, "given", "absent")} and _sequence > coalesce(_removed_by, 0)
        order by _sequence, _line"""


def joined_columns(contract: Contract, batches: Sequence[Batch]) -> list[str]:
    given = columns_given(batch for batch in batches if batch.amends)
    return [name for name in contract.columns if name in given or name in contract.key]


def joined_rows(workspace: Workspace, contract: Contract, batches: Sequence[Batch]) -> str:
    """A query for the values that waited, where their record then came with an empty cell."""
    values, changes = [], ["false"]
    for name in joined_columns(contract, batches):
        if name not in contract.key:
            values.append(f"{known_value(name, batches)} as {identifier(name)}, ")
            changes.append(
                f"{known_value(name, batches)} is distinct from {last_cell(name, batches)}"
            )
    rows = rows_of(workspace, contract, batches)
    return f"""
        with late as (
            select
                {listed(contract.key)},
                {came_in(batches)} as _came
            from {rows} group by all having min(_sequence) < _came
        ),
        history as (
            select given.*, _came
            from {rows} as given inner join late on {same_key(contract, "given", "late")}
        )
        select
            {listed(contract.key)}, {"".join(values)}
            arg_max(_batch_id, {LOAD_ORDER}) as _batch_id, arg_max(_line, {LOAD_ORDER}) as _line
        from history group by {listed(contract.key)} having {" or ".join(changes)}
        order by all"""


def came_in(batches: Sequence[Batch]) -> str:
    """An aggregate: the sequence of the first batch that made the record, or null."""
    return f"min(_sequence) filter ({among(batch for batch in batches if not batch.amends)})"


def last_cell(name: str, batches: Sequence[Batch], also: str = "true") -> str:
    """An aggregate: the cell in the record's last row whose file had the column."""
    given = from_file_with(name, batches)
    return f"arg_max_null({identifier(name)}, {LOAD_ORDER}) filter ({given} and {also})"


def known_value(name: str, batches: Sequence[Batch]) -> str:
    """As `last_cell`, over rows with `_came`. An empty cell clears what was known, but not in the
    record's first row, which was written before the result that waited for it was in."""
    return last_cell(name, batches, f"(_sequence <> _came or {identifier(name)} is not null)")


def _quarantined_keys(workspace: Workspace, contract: Contract, batches: list[Batch]) -> pa.Table:
    """A record whose row was set aside is still in its file, and so is not removed."""
    found = [pa.schema(dict.fromkeys(contract.key, pa.string())).empty_table()]
    for part in filter(None, (batch.quarantine_part for batch in batches)):
        rows = pq.read_table(workspace.root / part)
        keys = {n: spell_ids(plain(rows[n])) for n in contract.key if n in rows.column_names}
        cells = spell_ids(pc.list_flatten(cells_of_unsplit(rows[RAW_TEXT])))
        found += [pa.table(keys), pa.table({contract.key[0]: cells})]
    return pa.concat_tables(found, promote_options="default")


def _may_be_same(contract: Contract) -> str:
    """Quarantined cells are text as it came. One that cannot be read here rules nothing out."""
    conditions = []
    for name in contract.key:
        cell, column = identifier(name), contract.columns[name]
        equal = f"try_cast(set_aside.{cell} as {column.data_type}) = keys.{cell}"
        if name == contract.key[0]:
            conditions.append(equal)
        elif column.data_type in ("integer", "bigint"):
            conditions.append(f"coalesce({equal}, true)")
    return " and ".join(conditions)

"""SQL over batches' stored rows, for comparing one batch with the others."""

from collections.abc import Iterable, Sequence

from oncomart.contracts.contract import Contract
from oncomart.intake.batch_log import Batch
from oncomart.intake.records.packs import packs_within, stored_rows
from oncomart.tables import identifier
from oncomart.workspace import Workspace

LOAD_ORDER = "(_sequence, _line)"


def rows_of(workspace: Workspace, contract: Contract, batches: Iterable[Batch]) -> str:
    """A `from` item with the contract's columns, `_batch_id`, `_line` and `_sequence`. Of a row
    that several batches repeat, it may have only the first and the last."""
    stored = [batch for batch in batches if batch.parts]
    given = columns_given(stored)
    cells = ", ".join(
        f"try_cast({identifier(name) if name in given else 'null'} as {column.data_type})"
        f" as {identifier(name)}"
        for name, column in contract.columns.items()
    )
    if not stored:
        return f"(select {cells}, '' as _batch_id, 0 as _line, 0 as _sequence limit 0)"
    packs = packs_within(workspace, stored) if len(stored) > 1 else []
    packed = {part for pack in packs for part in pack.parts}
    rows = stored_rows(workspace, packs, (b for b in stored if b.parts[0] not in packed))
    return f"(select {cells}, _batch_id, _line, _sequence from {rows})"


def columns_given(batches: Iterable[Batch]) -> set[str]:
    return set().union(*{batch.columns for batch in batches})


def among(batches: Iterable[Batch]) -> str:
    """A condition: the row is of one of these batches, all accepted or of different files."""
    return f"_sequence in ({', '.join(str(batch.sequence) for batch in batches) or 'null'})"


def from_file_with(name: str, batches: Sequence[Batch]) -> str:
    """A condition: the row's file had the column, so that an empty cell clears a value."""
    having = [batch for batch in batches if name in batch.columns]
    return "true" if len(having) == len(batches) else among(having)


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def same_key(contract: Contract, left: str, right: str) -> str:
    return " and ".join(
        f"{left}.{name} is not distinct from {right}.{name}"
        for name in map(identifier, contract.key)
    )
